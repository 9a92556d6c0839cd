//! The real program, with its defaults, between network namespaces.

use reckond::{
    capture::Reader,
    config::Config,
    daemon::Daemon,
    net::Outlet,
    wire::{self, Stamp},
};
use serde_json::Value;

use crate::{
    ALLOCATOR, Running,
    hosts::Hosts,
    load::{self, CLOCK_MASK},
    measure::{cpu, load, myself, number, pause, peak_memory, percentile, report},
    process::free_port,
};

/// Updates in each tick of the sending benchmark.
pub const TICK_ENTITIES: u64 = 1000;
const WATCH: &str = "reckond watch --json --interface e0";
const FLAT_OUT: f64 = 1e9;

struct Trial {
    sent: f64,
    closing: Value,
    /// Nanoseconds for each PDU received.
    cost: f64,
    megabytes: f64,
}

fn trial(hosts: &Hosts, receiver: &str, entities: u32, rate: f64, seconds: u32) -> Trial {
    let mut receiver = hosts.start(2, receiver, "listening");
    let before = cpu(&receiver);
    let sent = hosts.run(1, &format!("{} load {entities} {rate} {seconds}", myself())).trim().parse().unwrap();
    pause(0.3);
    let (used, megabytes, closing) = (cpu(&receiver) - before, peak_memory(&receiver), receiver.stop());
    Trial { sent, cost: used / number(&closing["pdus_received"]) * 1e9, closing, megabytes }
}

fn against_peer(what: &str, ours: f64, theirs: f64, share: f64) {
    report(
        what,
        format!("{ours:.0} ns: {:.2} of the peer's", ours / theirs),
        format!("{theirs:.0} ns"),
        &share.to_string(),
        ours <= share * theirs,
    );
}

pub fn receiving() {
    let (hosts, peer) = (Hosts::new(2), format!("{} peer-receive", myself()));
    let idle = hosts.start(2, WATCH, "listening");
    let (share, idle_megabytes) = (100.0 * load(&idle, 5.0), peak_memory(&idle));
    drop(idle);
    report(
        "Idle",
        format!("{share:.2}% of a core, {idle_megabytes:.0} MB"),
        String::new(),
        "0.5%, 20 MB",
        share < 0.5 && idle_megabytes < 20.0,
    );

    let [ours, theirs] = [WATCH, &peer].map(|receiver| trial(&hosts, receiver, 10_000, FLAT_OUT, 5));
    against_peer("CPU to receive a PDU, flat out", ours.cost, theirs.cost, 0.5);

    let [ours, theirs] = [WATCH, &peer].map(|receiver| trial(&hosts, receiver, 10_000, 100_000.0, 5));
    against_peer("The same, at an even 100,000 a second", ours.cost, theirs.cost, 0.25);
    let delay = |ghost: &Value| {
        ((((number(&ghost["time"]) - number(&ghost["age"])) * 1e6) as i64 - number(&ghost["appearance"]) as i64)
            & CLOCK_MASK) as f64
            / 1000.0
    };
    let millis = percentile(ours.closing["alive"].as_array().unwrap().iter().map(delay).collect(), 0.99);
    report(
        "Its delay from sender to ghost, 99th percentile",
        format!("{millis:.2} ms"),
        String::new(),
        "2 ms",
        millis <= 2.0,
    );

    let [large, theirs] = [WATCH, &peer].map(|receiver| trial(&hosts, receiver, 100_000, 500_000.0, 30));
    let lost = |trial: &Trial| trial.sent - number(&trial.closing["pdus_received"]);
    let ours = format!("{} lost of {:.1} million", lost(&large), large.sent / 1e6);
    report(
        "100,000 entities at 500,000 PDUs a second for 30 s",
        ours,
        format!("{} lost", lost(&theirs)),
        "none lost",
        lost(&large) == 0.0 && large.sent >= 14.99e6,
    );
    let bytes = (large.megabytes - idle_megabytes) * 10.0;
    report("Memory for each of those ghosts", format!("{bytes:.0} B"), String::new(), "1 kB", bytes <= 1000.0);
    let small = trial(&hosts, WATCH, 10_000, 50_000.0, 5);
    growth("Receiving ten times the entities", 10.0 * large.cost / small.cost, large.megabytes / small.megabytes);
    allocations();
}

fn growth(what: &str, cpu: f64, memory: f64) {
    report(
        what,
        format!("{cpu:.1}× the CPU, {memory:.1}× the memory"),
        String::new(),
        "13×, 10×",
        cpu <= 13.0 && memory <= 10.0,
    );
}

/// The daemon's own tasks, in this process so that its allocator can count.
fn allocations() {
    let config =
        Config::parse(&format!("[network]\naddress = '127.0.0.1:{}'", free_port()), "a.toml".as_ref()).unwrap();
    let daemon = Daemon::start(config.clone(), Default::default()).unwrap();
    let send = || load::send(Outlet::open(&config.network).unwrap(), 10_000, 300_000.0, 2.0);
    let (_, before, sent) = (send(), ALLOCATOR.stats().allocations, send());
    let count = ALLOCATOR.stats().allocations - before;
    daemon.stop().1.unwrap();
    report(
        "Allocations while receiving",
        format!("{count} for {sent} PDUs"),
        String::new(),
        "none for a PDU",
        count < sent as usize / 1000,
    );
}

fn owner(hosts: &Hosts, prefix: &str, config: &str) -> Running {
    hosts.folder.write("owner.toml", config);
    hosts.start(1, &format!("{prefix} reckond run owner.toml --json --interface e0"), "sending")
}

pub fn sending() {
    let hosts = Hosts::new(2);
    let cost = |mut sender: Running| {
        pause(5.0);
        cpu(&sender) / number(&sender.stop()["pdus_sent"]) * 1e9
    };
    let entities = |count: u64, parts: &str| {
        format!("[[entity]]\nmotion = 'vehicle'\nheartbeat = 0\ncount = {count}\narticulations = [{parts}]\n")
    };
    let config = "[learning]\nstrategy = 'rvw'\n".to_string()
        + &entities(TICK_ENTITIES * 9 / 10, "")
        + &entities(TICK_ENTITIES / 10, &"{ type = 4107, value = 0.5 },".repeat(2));
    let ours = cost(owner(&hosts, "", &config));
    against_peer(
        "CPU to send a PDU, 1,000 to a tick",
        ours,
        cost(hosts.start(1, &format!("{} peer-send", myself()), "sending")),
        0.25,
    );
}

fn crowd(strategy: &str, count: u32) -> String {
    let entities = ["aircraft", "helicopter", "vehicle", "person"]
        .map(|motion| format!("[[entity]]\nmotion = '{motion}'\ncount = {}\n", count / 4));
    format!("[learning]\nstrategy = '{strategy}'\n{}", entities.concat())
}

pub fn owning() {
    let hosts = Hosts::new(2);
    for (strategy, count) in [("rvw", 100_000), ("adaptive", 20_000)] {
        let [small, large] = [count / 10, count].map(|count| {
            let mut owner = owner(&hosts, "taskset -c 0", &crowd(strategy, count));
            pause(if count > 10_000 { 15.0 } else { 8.0 });
            (load(&owner, 10.0), peak_memory(&owner), owner.stop())
        });
        let late = 100.0 * number(&large.2["late_ticks"]) / number(&large.2["ticks"]);
        let ours = format!("{:.1} ms a tick; {late:.1}% took over 16.7 ms", large.0 * 1000.0 / 60.0);
        report(
            &format!("One core owning {count} {strategy} entities at 60 Hz"),
            ours,
            String::new(),
            "1%",
            late <= 1.0,
        );
        growth(&format!("Owning ten times the {strategy} entities"), large.0 / small.0, large.1 / small.1);
    }
}

pub fn recording() {
    let hosts = Hosts::new(2);
    let trial = trial(&hosts, "reckond record all.pcapng --json --interface e0", 10_000, 300_000.0, 10);
    let lost = trial.sent - number(&hosts.folder.json("reckond inspect all.pcapng --json")["pdus"]);
    report(
        "Recording 300,000 PDUs a second for 10 s",
        format!("{lost} lost"),
        String::new(),
        "none lost",
        lost == 0.0 && trial.sent >= 2.99e6,
    );

    // A re-stamped PDU bears the time at which it was due.
    crate::files::write_capture(&hosts.folder.path("sparse.pcap"), 100, 2500, 500.0);
    let mut recorder = hosts.start(2, "reckond record again.pcapng --json --interface e0", "listening");
    hosts.run(1, "reckond replay sparse.pcap --interface e0");
    recorder.stop();
    let (mut reader, mut lateness) = (Reader::open(&[hosts.folder.path("again.pcapng")]).unwrap(), Vec::new());
    while let Some(datagram) = reader.next_dis().unwrap() {
        lateness.extend(
            wire::split(datagram.payload)
                .flatten()
                .filter(|pdu| pdu.is_state())
                .map(|pdu| 1e3 * Stamp::new(datagram.time, false).since(pdu.header.stamp)),
        );
    }
    let millis = percentile(lateness, 0.5);
    report(
        "Replay's median lateness",
        format!("{millis:.3} ms"),
        String::new(),
        "0.2 ms",
        (0.0..0.2).contains(&millis),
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
