//! The real program as a receiver, with its defaults, between network namespaces.

use reckond::{
    internals::capture::Reader,
    wire::{self, Stamp},
};
use serde_json::Value;

use crate::{
    hosts::Hosts,
    load::millis_since,
    measure::{
        against_peer, cpu, growth, load, median_round, myself, note, number, pause, peak_memory, percentile, report,
        scaling,
    },
};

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

/// Ours, the peer and the limit, from the round whose ratio of ours to the peer is the median.
fn contest(hosts: &Hosts, rate: f64) -> [Trial; 3] {
    let rivals = [WATCH.into(), format!("{} peer-receive", myself()), format!("{} bare-receive", myself())];
    median_round(5, || rivals.each_ref().map(|rival| trial(hosts, rival, 10_000, rate, 2)), |trial| trial.cost)
}

pub fn cost() {
    let hosts = Hosts::new(2);
    let rows = |what: &str, [ours, theirs, limit]: &[Trial; 3], goal: f64| {
        against_peer(what, ours.cost, theirs.cost, goal);
        let share = format!("{:.0} ns: {:.2} of ours", limit.cost, limit.cost / ours.cost);
        note("Its limit: reading the socket, and nothing else", share);
    };
    rows("CPU to receive a PDU, flat out", &contest(&hosts, FLAT_OUT), 0.5);
    let even = contest(&hosts, 100_000.0);
    rows("The same, at an even 100,000 a second", &even, 0.25);
    let delay = |ghost: &Value| {
        let heard = ((number(&ghost["time"]) - number(&ghost["age"])) * 1e6) as i64;
        millis_since(number(&ghost["appearance"]) as u32, heard)
    };
    let millis = percentile(even[0].closing["alive"].as_array().unwrap().iter().map(delay).collect(), 0.99);
    report(
        "Its delay from sender to ghost, 99th percentile",
        format!("{millis:.2} ms"),
        String::new(),
        "2 ms",
        millis <= 2.0,
    );
}

pub fn scale() {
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
}

pub fn million() {
    let hosts = Hosts::new(2);
    let bare = format!("{} bare-receive", myself());
    let [ours, limit] = [WATCH, &bare].map(|receiver| trial(&hosts, receiver, 100_000, 1e6, 10));
    let lost = |trial: &Trial| trial.sent - number(&trial.closing["pdus_received"]);
    let figure =
        |trial: &Trial| format!("{} lost of {:.1} million; {:.0} ns each", lost(trial), trial.sent / 1e6, trial.cost);
    let what = "100,000 entities at a million PDUs a second for 10 s";
    report(what, figure(&ours), String::new(), "none lost", lost(&ours) == 0.0 && ours.sent >= 9.99e6);
    note("Its limit: reading the socket, and nothing else", figure(&limit));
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

    let small = self::trial(&hosts, "reckond record some.pcapng --json --interface e0", 1000, 30_000.0, 5);
    scaling("`record`, a PDU: 30,000 and 300,000 a second", [small.cost / 1e9, trial.cost / 1e9]);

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
