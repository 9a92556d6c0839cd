//! Feeds, outputs, the gateway and the page, on loopback.

use std::{
    fmt::Write as _,
    io::{Read, Write},
    net::TcpStream,
    time::{Duration, Instant},
};

use reckond::{motion::Time, net::Clock, wire};

use crate::{
    Folder, eventually,
    load::Traffic,
    measure::{cpu, load, number, pause, percentile, report},
    process::{free_port, get, socket},
};

pub fn feeds() {
    json_states();
    gateway_delay();
}

/// 4,000 entities on circles at 50 Hz, with time, velocity and attitude, over TCP.
fn json_states() {
    const FRAMES: u32 = 250;
    let frame = |frame: u32| {
        let (t, mut text) = (f64::from(frame) / 50.0, String::new());
        for id in 0..4000 {
            let (sin, cos) = (t / 4.0 + f64::from(id)).sin_cos();
            let (lat, lon, heading) = (43.0 + sin / 1111.0, 1.0 + cos / 815.0, (-sin).atan2(cos).to_degrees());
            let _ = writeln!(
                text,
                r#"{{"id":{id},"time":{t},"lat":{lat:.9},"lon":{lon:.9},"alt":200,"velocity":[{:.3},{:.3},0],"heading":{heading:.2},"pitch":0,"roll":-20}}"#,
                -25.0 * sin,
                25.0 * cos
            );
        }
        text
    };
    let (frames, folder, (_sink, address), port) =
        ((0..FRAMES).map(frame).collect::<Vec<String>>(), Folder::new(), socket(), free_port());
    folder.write("feed.toml", format!("[network]\naddress = '{address}'\n[[feed]]\ntcp = {port}"));
    let mut daemon = folder.start("taskset -c 0 reckond run feed.toml --json", "sending");
    let (mut stream, start) = (TcpStream::connect(("127.0.0.1", port)).unwrap(), Instant::now());
    for (count, frame) in (0..).zip(&frames) {
        std::thread::sleep((Duration::from_millis(20) * count).saturating_sub(start.elapsed()));
        stream.write_all(frame.as_bytes()).unwrap();
    }
    pause(0.1);
    let (seconds, used, lines) = (start.elapsed().as_secs_f64(), cpu(&daemon), number(&daemon.stop()["feed_lines"]));
    let ours = format!("{:.0}% of a core", 100.0 * used / 5.0);
    report("Taking in 200,000 JSON states a second", ours, String::new(), "one core", lines == 1e6 && seconds < 5.2);
}

/// 1,000 entities at 10 Hz, timed from their stamps to their arrival on the far side.
fn gateway_delay() {
    let (folder, (far, address), port, clock) = (Folder::new(), socket(), free_port(), Clock::start());
    folder.write("gateway.toml", format!("[network]\naddress = '127.0.0.1:{port}'\n[gateway]\naddress = '{address}'"));
    let _daemon = folder.start("reckond run gateway.toml", "listening");
    far.set_read_timeout(Some(Duration::from_secs(1))).unwrap();
    let delays = std::thread::scope(|scope| {
        scope.spawn(|| {
            let (near, start, mut datagram) = (socket().0, clock.now(), Vec::new());
            let mut traffic = Traffic::new(1000, start);
            for count in 0..100_000 {
                std::thread::sleep(start.shifted(f64::from(count) / 10_000.0) - clock.now());
                datagram.clear();
                traffic.write(clock.now(), &mut datagram);
                // Nine in ten of the entities keep their appearance, and are thinned.
                if datagram[2] == 1 && count % 10 != 0 {
                    datagram[85] &= 0x80;
                    datagram[86..88].fill(0);
                }
                near.send_to(&datagram, ("127.0.0.1", port)).unwrap();
            }
        });
        let (mut buffer, mut delays) = ([0; 1500], Vec::new());
        while let Ok(length) = far.recv(&mut buffer) {
            let now: Time = clock.now();
            delays.extend(
                wire::split(&buffer[..length])
                    .flatten()
                    .filter(|pdu| pdu.is_state())
                    .map(|pdu| 1e3 * wire::Stamp::new(now, false).since(pdu.header.stamp)),
            );
        }
        delays
    });
    let millis = percentile(delays, 0.99);
    report(
        "The gateway's delay at 10,000 PDUs a second, 99th percentile",
        format!("{millis:.2} ms"),
        String::new(),
        "2 ms",
        millis < 2.0,
    );
}

pub fn page() {
    let (folder, (_sink, address), output) = (Folder::new(), socket(), free_port());
    let config = format!(
        "[network]\naddress = '{address}'\n[[entity]]\nmotion = 'vehicle'\ncount = 10000\n[[output]]\ntcp = {output}\nown = true\nrate = 10"
    );
    let (daemon, port) = folder.daemon(&config);
    eventually("entities", || (get(port, "/api/status")["causes"]["first"] == 10_000).then_some(()));
    pause(8.0);
    let extra = |port: u16, request: &'static [u8]| {
        let (before, mut stream) = (load(&daemon, 5.0), TcpStream::connect(("127.0.0.1", port)).unwrap());
        stream.write_all(request).unwrap();
        let closer = stream.try_clone().unwrap();
        std::thread::spawn(move || while stream.read(&mut [0; 65_536]).is_ok_and(|length| length > 0) {});
        let during = load(&daemon, 5.0);
        closer.shutdown(std::net::Shutdown::Both).unwrap();
        100.0 * (during - before)
    };
    let streaming = extra(port, b"GET /api/stream HTTP/1.0\r\n\r\n");
    report(
        "The page's stream, with 10,000 entities",
        format!("{streaming:.1}% of a core more"),
        String::new(),
        "10%",
        streaming < 10.0,
    );
    report(
        "A JSON output of 100,000 states a second",
        format!("{:.1}% of a core more", extra(output, b"")),
        String::new(),
        "",
        true,
    );
}
