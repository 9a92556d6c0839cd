//! Under overload the daemon says so, builds no backlog, and recovers.

use reckond::{config::Config, fleet::Fleet, ghost::Track};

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
    folder.write("a.csv", to_csv(&built_in(reckond::source::Motion::Vehicle, 1, 50.0, 200.0)));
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

#[test]
fn a_short_delay_loses_no_sample_of_a_track() {
    let folder = Folder::new();
    folder.write("a.csv", to_csv(&built_in(reckond::source::Motion::Vehicle, 1, 50.0, 10.0)));
    let config = format!("[[entity]]\ntrack = 'a.csv'\n{EVERY_SAMPLE}");
    let mut fleet = Config::parse(&config, &folder.path("a.toml")).unwrap().fleet(false).unwrap();
    assert_eq!([0.001, 0.901].map(|t| tick(&mut fleet, t).len()), [1, 45]);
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
                assert_eq!(Track::new(&state, at(t)).sample(at(t)).check(), Ok(()), "{config}");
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
