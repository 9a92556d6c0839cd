//! The real program as an owner, with its defaults, between network namespaces.

use reckond::motion::DVec3;

use crate::{
    Running,
    hosts::Hosts,
    measure::{against_peer, cpu, growth, load, median_round, myself, note, number, pause, peak_memory, report},
};

/// Updates in each tick of the sending benchmark.
pub const TICK_ENTITIES: u64 = 1000;
const TURRET: &str = "articulations = [{ type = 4107, value = 0.5 }, { type = 4429, value = 0.1 }]\n";

fn owner(hosts: &Hosts, prefix: &str, config: &str) -> Running {
    hosts.folder.write("owner.toml", config);
    hosts.start(1, &format!("{prefix} reckond run owner.toml --json --interface e0"), "sending")
}

/// Every tenth entity has articulations. A receiver listens, so the kernel has to part each batch.
pub fn sending() {
    let hosts = Hosts::new(2);
    let _receiver = hosts.start(2, &format!("{} bare-receive", myself()), "listening");
    let cost = |mut sender: Running| {
        pause(5.0);
        cpu(&sender) / number(&sender.stop()["pdus_sent"]) * 1e9
    };
    let section = "[[entity]]\nmotion = 'vehicle'\nheartbeat = 0\n";
    let ten = format!("{section}count = 9\n{section}{TURRET}");
    let config = "[learning]\nstrategy = 'rvw'\n".to_string() + &ten.repeat(TICK_ENTITIES as usize / 10);
    let peer = format!("{} peer-send", myself());
    let round = || [cost(owner(&hosts, "", &config)), cost(hosts.start(1, &peer, "sending"))];
    let [ours, theirs] = median_round(5, round, |&cost| cost);
    against_peer("CPU to send a PDU, 1,000 to a tick", ours, theirs, 0.25);
}

pub fn crowd(strategy: &str, count: u32) -> String {
    let entities = [("aircraft", ""), ("helicopter", ""), ("vehicle", TURRET), ("person", "")]
        .map(|(motion, keys)| format!("[[entity]]\nmotion = '{motion}'\ncount = {}\n{keys}", count / 4));
    format!("[learning]\nstrategy = '{strategy}'\n{}", entities.concat())
}

/// Vehicles nose to tail, a thousand to each of some winding circuits, so that nearly every update has precedents.
fn columns(count: u32) -> String {
    const CORNERS: [[u32; 2]; 8] =
        [[20, 0], [110, 0], [140, 70], [240, 50], [260, 160], [150, 150], [100, 230], [0, 140]];
    let vehicle = |number: u32| {
        let (circuit, place) = (number / 1000, f64::from(number % 1000) / 125.0);
        let corner = |ahead: usize| {
            let [x, y] = CORNERS[(place as usize + ahead) % CORNERS.len()];
            DVec3::new(f64::from(2 * x + 1000 * circuit), f64::from(2 * y), 0.0)
        };
        let start = corner(0).lerp(corner(1), place.fract()).to_array();
        let waypoints: Vec<[f64; 3]> = (1..=CORNERS.len()).map(|ahead| corner(ahead).to_array()).collect();
        format!("[[entity]]\nmotion = 'vehicle'\nstart = {start:?}\nwaypoints = {waypoints:?}\n")
    };
    (0..count).map(vehicle).collect()
}

pub fn owning() {
    let hosts = Hosts::new(2);
    type Config = fn(u32) -> String;
    let cases: [(&str, u32, Config); 3] = [
        ("`rvw` entities", 100_000, |count| crowd("rvw", count)),
        ("`adaptive` entities", 20_000, |count| crowd("adaptive", count)),
        ("`adaptive` vehicles in columns", 20_000, columns),
    ];
    for (what, count, config) in cases {
        let [small, large] = [count / 10, count].map(|count| {
            let mut owner = owner(&hosts, "taskset -c 0", &config(count));
            pause(8.0);
            (load(&owner, if count > 10_000 { 30.0 } else { 8.0 }), peak_memory(&owner), owner.stop())
        });
        let millis = 1e3 * number(&large.2["tick_p99"]);
        report(
            &format!("One core owning {},000 {what} at 60 Hz", count / 1000),
            format!("{:.1} ms a tick; 99% within {millis:.1} ms", large.0 * 1000.0 / 60.0),
            String::new(),
            "16 ms",
            millis < 16.0,
        );
        growth(&format!("Owning ten times the {what}"), large.0 / small.0, large.1 / small.1);
    }
}

/// What a receiver with the usual socket buffer misses, from the start of a crowd to its end.
pub fn starting() {
    let hosts = Hosts::new(2);
    let lost = |config: String| {
        let mut receiver = hosts.start(2, &format!("taskset -c 1 {} ordinary-receive", myself()), "listening");
        let mut owner = owner(&hosts, "taskset -c 0", &config);
        pause(11.0);
        let sent = number(&owner.stop()["pdus_sent"]);
        pause(0.2);
        let lost = sent - number(&receiver.stop()["pdus_received"]);
        (format!("{lost} lost of {sent}"), lost == 0.0)
    };
    let (figure, whole) =
        lost(crowd("fpw", 100_000) + "[owner]\nposition-threshold = 1e6\norientation-threshold = 'off'");
    let what = "First updates and heartbeats of 100,000 entities, at an ordinary receiver";
    report(what, figure, String::new(), "none lost", whole);
    note("The same, with all their `rvw` updates", lost(crowd("rvw", 100_000)).0);
    let row = |row: u32| format!("{},{},{},0\n", row / 10_000, row % 10_000, row % 10_000);
    hosts.folder.write("still.csv", "t,entity,x,y\n".to_string() + &(0..200_000).map(row).collect::<String>());
    note("The same for 10,000 tracks, whose samples fall together", lost("[[entity]]\ntrack = 'still.csv'".into()).0);
}

/// Five times as many entities as one core can step.
pub fn overload() {
    let hosts = Hosts::new(2);
    let mut owner = owner(&hosts, "taskset -c 0", &crowd("rvw", 500_000));
    pause(30.0);
    let before = peak_memory(&owner);
    pause(15.0);
    let (after, warned) = (peak_memory(&owner), owner.log().contains("overloaded"));
    owner.stop();
    report(
        "Overload: 500,000 entities on one core",
        format!("{}; {before:.0} MB, and {after:.0} MB 15 s later", if warned { "says so" } else { "silent" }),
        String::new(),
        "says so; no growth",
        warned && after < 1.02 * before,
    );
}

/// Ten minutes of owning, receiving, thinning and serving, with the peak memory at each minute.
pub fn soak() {
    let hosts = Hosts::new(2);
    let mut daemon = hosts
        .daemon(2, &format!("[gateway]\naddress = '239.1.2.4:3000'\ninterface = 'e0'\n{}", crowd("adaptive", 1000)));
    let _load = hosts.start(1, &format!("nice -n 19 {} load 2000 5000 600", myself()), "");
    for minute in 1..=10 {
        pause(60.0);
        hosts.get(2, "/api/entities");
        println!("minute {minute}: {:.1} MB", peak_memory(&daemon));
    }
    let closing = daemon.stop();
    println!(
        "{} PDUs received, {} sent, {} dropped by the kernel",
        closing["pdus_received"], closing["pdus_sent"], closing["kernel_drops"]
    );
}
