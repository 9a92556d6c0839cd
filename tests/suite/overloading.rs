//! Under overload the daemon says so, builds no backlog, and recovers.

use reckond::{
    ghost::Extrapolation,
    internals::{config::Config, fleet::Fleet, net::Pacer, source::Motion},
};

use crate::support::*;

/// Makes an entity send a PDU for every sample.
const EVERY_SAMPLE: &str = "heartbeat = 0";

/// The PDUs of one tick.
fn tick(fleet: &mut Fleet, t: f64) -> Vec<wire::EntityState> {
    let mut sent = Vec::new();
    fleet.handle_tick(at(t), &mut |pdu, _| sent.push(pdu.state));
    sent
}

#[test]
fn a_stalled_source_skips_to_the_present_and_then_keeps_its_rate() {
    let folder = Folder::new();
    folder.write("a.csv", to_csv(&built_in(Motion::Vehicle, 1, 50.0, 200.0)));
    for source in ["motion = 'vehicle'", "track = 'a.csv'"] {
        for (lookahead, stall) in [(0, 2.0), (0, 100.0), (5, 2.0), (5, 100.0)] {
            let case = format!("rate = 50\n[learning]\nlookahead = {lookahead}\n[[entity]]\n{source}\n{EVERY_SAMPLE}");
            let mut fleet = Config::parse(&case, &folder.path("a.toml")).unwrap().fleet(false).unwrap();
            (0..50).for_each(|step| _ = tick(&mut fleet, f64::from(step) / 50.0));
            for step in 0..400 {
                let t = 1.001 + stall + f64::from(step) / 50.0;
                let sent = tick(&mut fleet, t);
                assert_eq!(sent.len(), 1, "{case} at {t}");
                assert!((-1e-5..0.02).contains(&Stamp::new(at(t), false).since(sent[0].header.stamp)), "{case} at {t}");
            }
        }
    }
}

/// A fleet of one track at 50 Hz.
fn playing(seconds: f64, rate: f64, keys: &str) -> Fleet {
    let folder = Folder::new();
    folder.write("a.csv", to_csv(&built_in(Motion::Vehicle, 1, 50.0, seconds)));
    let config = format!("rate = {rate}\n[[entity]]\ntrack = 'a.csv'\n{EVERY_SAMPLE}\n{keys}");
    Config::parse(&config, &folder.path("a.toml")).unwrap().fleet(false).unwrap()
}

#[test]
fn neither_slow_ticks_nor_a_short_delay_loses_a_sample_of_a_track() {
    for (rate, next_tick, due) in [(60.0, 0.901, 45), (0.2, 5.901, 295)] {
        let mut fleet = playing(10.0, rate, "");
        assert_eq!([0.001, next_tick].map(|t| tick(&mut fleet, t).len()), [1, due]);
    }
}

#[test]
fn a_repeated_track_keeps_up_with_slow_ticks_and_skips_the_laps_of_a_stall() {
    // Each lap takes half a second.
    let mut fleet = playing(0.42, 1.0, "repeat = true");
    for (t, due) in [(0.001, 1), (1.001, 42), (2.001, 42), (900.201, 1), (901.201, 42)] {
        let sent = tick(&mut fleet, t);
        assert_eq!(sent.len(), due, "at {t}");
        assert!(Stamp::new(at(t), false).since(sent[due - 1].header.stamp).abs() < 0.002, "at {t}");
    }
}

/// Sends `count` bursts of 64, at a microsecond each datagram. Gives the seconds that this takes,
/// and the most datagrams that wait for a receiver which needs five microseconds for each.
fn pace(pacer: &mut Pacer, start: f64, count: u32) -> (f64, f64) {
    let (mut t, mut waiting, mut most) = (start, 0f64, 0f64);
    for left in (0..count as usize).rev() {
        waiting += 64.0;
        most = most.max(waiting);
        let gap = 64e-6 + pacer.sent(at(t), 64, left).map_or(0.0, |deadline| deadline.since(at(t)));
        (t, waiting) = (t + gap, (waiting - gap / 5e-6).max(0.0));
    }
    (t - start, most)
}

#[test]
fn a_burst_is_spaced_for_an_ordinary_receiver_but_a_high_rate_is_not_held_back() {
    let mut pacer = Pacer::default();
    assert!(pace(&mut pacer, 1.0, 2).0 < 129e-6, "a small burst waits for nothing");
    for start in [5.0, 10.0] {
        let (seconds, most) = pace(&mut pacer, start, 20_000 / 64);
        assert!(seconds < 0.12 && most < 256.0, "{seconds} s, {most} waiting");
    }
    let (seconds, _) = pace(&mut pacer, 15.0, 2_000_000 / 64);
    assert!(seconds < 3.2, "{seconds} s");
}

#[test]
fn a_coarse_timer_makes_pauses_fewer_and_sets_no_limit_on_the_rate() {
    const TICK: f64 = 0.0156;
    let (mut pacer, mut t) = (Pacer::default(), 1.0);
    for left in (0..2_000_000 / 64).rev() {
        if let Some(deadline) = pacer.sent(at(t), 64, left) {
            t = (deadline.secs() / TICK).ceil() * TICK;
            pacer.resumed(at(t), deadline);
        }
        t += 64e-6;
    }
    assert!(t - 1.0 < 3.3, "{} s", t - 1.0);
}

proptest::proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn built_in_entities_send_sane_states_however_the_ticks_fall(
        motion in proptest::sample::select(&["aircraft", "aerobatic", "helicopter", "vehicle", "person", "boat"][..]),
        rate in proptest::sample::select(&[0.2, 7.0, 60.0, 1000.0][..]),
        waypoints in proptest::collection::vec([-2..3, -2..3, 0..2], 0..4),
        gaps in proptest::collection::vec(-3.0..1.5f64, 200),
    ) {
        let waypoints: Vec<_> = waypoints.iter().map(|point| point.map(|step| 500 * step)).collect();
        let config = format!("rate = {rate}\n[[entity]]\nmotion = '{motion}'\nwaypoints = {waypoints:?}");
        let (mut fleet, mut t) = (Config::parse(&config, "a.toml".as_ref()).unwrap().fleet(false).unwrap(), 0.0);
        for gap in gaps {
            t += 10f64.powf(gap);
            for state in tick(&mut fleet, t) {
                assert_eq!(Extrapolation::new(&state, at(t)).sample(at(t)).check(), Ok(()), "{config}");
            }
        }
    }
}

#[test]
fn an_owner_with_too_many_entities_says_so_and_still_answers_and_stops() {
    let (folder, (_sink, address)) = (Folder::new(), socket());
    let (mut daemon, port) = folder.daemon(&format!(
        "rate = 1000\n[network]\naddress = '{address}'\n[learning]\nstrategy = 'rvw'\n[[entity]]\nmotion = 'boat'\ncount = 40000"
    ));
    daemon.wait_for("overloaded: a tick took");
    eventually("the count of late ticks", || (get(port, "/api/status")["late_ticks"].as_u64()? > 5).then_some(()));
    assert!(daemon.stop()["tick_p99"].as_f64().unwrap() > 0.001);
}

#[test]
#[cfg(target_os = "linux")]
fn a_flooded_receiver_counts_what_the_kernel_dropped_and_then_hears_again() {
    let (folder, port, (socket, _)) = (Folder::new(), free_port(), socket());
    let mut watch = folder.start(&format!("reckond watch --json --address 127.0.0.1:{port} --http off"), "listening");
    watch.signal("STOP");
    let big = other_pdu(200, &[0; 60_000]);
    (0..1000).for_each(|_| _ = socket.send_to(&big, ("127.0.0.1", port)).unwrap());
    watch.signal("CONT");
    watch.wait_for("kernel-drops");
    // The finding that this one earns shows when it has been read.
    socket.send_to(&[mover(1, 0.0, 0.0).to_vec(), vec![7; 12]].concat(), ("127.0.0.1", port)).unwrap();
    watch.wait_for("malformed");
    let closing = watch.stop();
    assert_eq!(closing["kernel_drops"].as_u64().unwrap() + closing["pdus_received"].as_u64().unwrap(), 1001);
    assert_eq!(closing["ghosts"], 1);
}
