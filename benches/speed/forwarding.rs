//! A gateway on loopback: its CPU beside a plain relay's, and its delay.

use std::{
    io::{Read, Write},
    net::{TcpStream, UdpSocket},
    time::Duration,
};

use reckond::{
    internals::net::{Clock, Inlet, Listener, Outlet},
    motion::Time,
    wire,
};

use crate::{
    Folder, Running, load,
    measure::{against_peer, cpu, median_round, myself, note, number, percentile, report, scaling},
    process::{free_port, socket},
};

const RATE: f64 = 50_000.0;

fn outlet(port: u16) -> Outlet {
    Outlet::open(&toml::from_str(&format!("address = '127.0.0.1:{port}'")).unwrap()).unwrap()
}

/// Nanoseconds of CPU for each PDU that a forwarder hears. `start` gets the port to hear and the address to send to.
fn cost(entities: u32, looks_change: bool, start: impl Fn(&Folder, u16, &str) -> Running) -> f64 {
    let (folder, (_far, address), port) = (Folder::new(), socket(), free_port());
    let mut forwarder = start(&folder, port, &address);
    let before = cpu(&forwarder);
    let traffic = |start: Time| load::Traffic::new(entities.into(), start).with_clock(looks_change);
    load::send_traffic(outlet(port), traffic, RATE, 4.0);
    1e9 * (cpu(&forwarder) - before) / number(&forwarder.stop()["pdus_received"])
}

fn gateway(keys: &'static str) -> impl Fn(&Folder, u16, &str) -> Running {
    move |folder, port, far| {
        folder.write(
            "gateway.toml",
            format!("[network]\naddress = '127.0.0.1:{port}'\n[gateway]\naddress = '{far}'\n{keys}"),
        );
        folder.start("reckond run gateway.toml --json", "listening")
    }
}

pub fn costs() {
    let relay = |folder: &Folder, port: u16, far: &str| {
        folder.start(&format!("{} peer-relay {port} {far}", myself()), "listening")
    };
    let round = || {
        [
            cost(10_000, true, gateway("thin = false")),
            cost(10_000, true, relay),
            cost(10_000, true, gateway("")),
            cost(1000, true, gateway("")),
            cost(10_000, false, gateway("")),
            cost(10_000, false, gateway("rates = 'fitted'")),
        ]
    };
    let [passing, relaying, large, small, thinning, fitting] = median_round(3, round, |&cost| cost);
    against_peer("CPU to pass a PDU on, at 50,000 a second from 10,000 entities", passing, relaying, 0.5);
    against_peer("The same, thinning, when every state must pass", large, relaying, 0.5);
    against_peer("The same, thinning, when most states are dropped", thinning, relaying, 0.5);
    note("The same, with fitted rates", format!("{fitting:.0} ns: {:.2} of the peer's", fitting / relaying));
    scaling("Thinning, a PDU at 50,000 a second: 1,000 and 10,000 entities", [small / 1e9, large / 1e9]);
}

pub fn delays() {
    delay("at 10,000 PDUs a second", 1000, 10_000.0, false);
    delay("at 50,000 PDUs a second", 10_000, RATE, false);
    delay("with 100,000 ghosts, the page and an output open", 100_000, RATE, true);
}

/// From the sender's clock in each state to the kernel's time of its arrival on the far side.
fn delay(what: &str, entities: u32, rate: f64, is_watched: bool) {
    let (folder, [near, far, output]) = (Folder::new(), [(); 3].map(|()| free_port()));
    let inlet = Inlet::bind(([127, 0, 0, 1], far).into()).unwrap();
    let (_daemon, page) = folder.daemon(&format!(
        "[network]\naddress = '127.0.0.1:{near}'\n[gateway]\naddress = '127.0.0.1:{far}'\n[[output]]\ntcp = {output}"
    ));
    if is_watched {
        watch(page, "GET /api/stream HTTP/1.0\r\n\r\n");
        watch(output, "");
    }
    // The first round, in which each entity is new, is left out.
    let first_round = f64::from(entities) / rate;
    let delays = std::thread::scope(|scope| {
        scope.spawn(|| send_sparingly(near, entities, rate, first_round + 8.0));
        arrivals(inlet, first_round + 0.5)
    });
    let millis = percentile(delays, 0.99);
    report(
        &format!("A gateway's delay {what}, 99th percentile"),
        format!("{millis:.2} ms"),
        String::new(),
        "2 ms",
        millis < 2.0,
    );
}

/// Connects, and reads all that comes until the daemon ends.
fn watch(port: u16, request: &str) {
    let mut stream = TcpStream::connect(("127.0.0.1", port)).unwrap();
    stream.write_all(request.as_bytes()).unwrap();
    std::thread::spawn(move || while stream.read(&mut [0; 65_536]).is_ok_and(|length| length > 0) {});
}

/// Sleeps between datagrams, and so leaves the processors to the daemon.
fn send_sparingly(port: u16, entities: u32, rate: f64, seconds: f64) {
    let (clock, socket) = (Clock::start(), UdpSocket::bind("127.0.0.1:0").unwrap());
    let (mut traffic, mut datagram) = (load::Traffic::new(entities.into(), clock.epoch()), Vec::new());
    for count in 0..(rate * seconds) as u32 {
        std::thread::sleep(clock.epoch().shifted(f64::from(count) / rate) - clock.now());
        datagram.clear();
        traffic.write(clock.now(), &mut datagram);
        socket.send_to(&datagram, ("127.0.0.1", port)).unwrap();
    }
}

/// The milliseconds that each state took, after the first `skipped` seconds.
fn arrivals(inlet: Inlet, skipped: f64) -> Vec<f64> {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
        let (clock, mut delays) = (Clock::start(), Vec::new());
        let mut listener = Listener::new(inlet, clock, true).unwrap();
        while tokio::time::timeout(Duration::from_secs(1), listener.receive()).await.is_ok() {
            for (arrived, datagram) in
                listener.datagrams().filter(|(arrived, _)| arrived.time.since(clock.epoch()) > skipped)
            {
                let Some(Ok(wire::Pdu { body: wire::Body::State(state, _), .. })) = wire::split(datagram).next() else {
                    continue;
                };
                delays.push(load::millis_since(state.appearance.get(), arrived.wall.nanos() / 1000));
            }
            if !listener.is_full() {
                std::thread::sleep(Duration::from_millis(10));
            }
        }
        delays
    })
}
