//! Keys, replays, breaks, restarts and moves.

use proptest::prelude::*;
use reckond::internals::router::Command;

use super::*;

#[path = "../../fuzz/src/tunnel.rs"]
mod fuzz;

#[test]
fn a_wrong_key_carries_nothing_and_both_ends_say_so() {
    let mut exercise = Exercise::new(1, Settings::default(), LINK);
    exercise.key = new_key();
    let stranger = exercise.start(NEAR);
    exercise.network.sites.push(stranger);
    exercise.circle(&[HUB, NEAR], 0..10);
    for site in [HUB, NEAR] {
        assert_eq!((exercise.heard(site).count(), exercise.network.sites[site].peers().len()), (0, 0));
        assert_has(exercise.findings(site, Kind::Tunnel), "different keys");
    }
}

#[test]
fn a_key_file_must_be_whole_and_of_one_piece() {
    let [ours, theirs] = [(); 2].map(|()| Credentials::generate().unwrap());
    let private = |text: &str| text.find("-----BEGIN PRIVATE").unwrap();
    let (certificate, key) = ours.split_at(private(&ours));
    assert!(Credentials::parse(&format!("\u{feff}{}", ours.replace('\n', "\r\n"))).is_ok());
    for bad in ["", certificate, key, &[certificate, &theirs[private(&theirs)..]].concat()] {
        assert!(Credentials::parse(bad).is_err());
    }
}

#[test]
fn packets_show_nothing_and_replayed_or_altered_ones_do_nothing() {
    let mut exercise = Exercise::new(1, Settings::default(), LINK);
    let mut near = exercise.start(NEAR);
    near.path.tap = Some(Vec::new());
    exercise.network.sites.push(near);
    let secret = other_pdu(22, b"The attack begins at dawn");
    exercise.send(NEAR, 1.0, &secret);
    exercise.run(2.0);
    let tapped = exercise.network.sites[NEAR].path.tap.take().unwrap();
    assert!(!tapped.iter().any(|(_, packet)| packet.bytes.windows(6).any(|bytes| bytes == b"attack")));

    // To the hub that heard them, and then to a new one with the same key.
    for (t, fresh) in [(2.0, false), (10.0, true)] {
        if fresh {
            exercise.network.sites = vec![exercise.start(HUB)];
        }
        for (from, flip) in [(NEAR, 0), (NEAR, 1), (7, 0)] {
            for (_, packet) in &tapped {
                let mut bytes = packet.bytes.clone();
                bytes[packet.bytes.len() / 2] ^= flip;
                exercise.network.sites[HUB].router.handle_packet(at(t), Site::TUNNEL, address(from), &bytes);
            }
        }
        exercise.run(t + 8.0);
        let expected = if fresh { vec![] } else { vec![&secret[..]] };
        assert_eq!(exercise.others(HUB), expected);
        assert_eq!(exercise.network.sites[HUB].peers().len(), usize::from(!fresh));
    }
}

#[test]
fn a_lost_state_is_repaired_within_a_few_round_trips() {
    let mut exercise = Exercise::pair();
    exercise.send(NEAR, 0.0, &mover(1, 0.0, 10.0).to_vec());
    exercise.run(3.0);
    exercise.set_loss(1.0);
    exercise.send(NEAR, 3.0, &circler(1, 3.0).to_vec());
    exercise.run(3.05);
    exercise.set_loss(0.0);
    assert_eq!(exercise.states_of(HUB, 1).len(), 1);
    exercise.run(3.8);
    exercise.assert_follows(HUB, 1);
}

#[test]
fn a_lost_packet_holds_up_no_other_entity() {
    let mut exercise = Exercise::new(2, Settings::default(), Conditions { latency: 0.3, ..LINK });
    exercise.set_loss(1.0);
    exercise.send(NEAR, 0.0, &[circler(1, 0.0).to_vec(), fire(1, 0)].concat());
    exercise.run(0.05);
    exercise.set_loss(0.0);
    exercise.send(NEAR, 0.1, &circler(2, 0.1).to_vec());
    exercise.run(0.5);
    assert_eq!((exercise.states_of(HUB, 1).len(), exercise.states_of(HUB, 2).len()), (0, 1));
}

#[test]
fn events_outlast_a_short_break() {
    let mut exercise = Exercise::pair();
    exercise.circle(&[NEAR], 0..2);
    exercise.set_loss(1.0);
    exercise.send(NEAR, 2.0, &fire(2, 0));
    exercise.circle(&[NEAR], 2..12);
    exercise.set_loss(0.0);
    exercise.circle(&[NEAR], 12..15);
    exercise.assert_follows(HUB, 2);
    assert_eq!(exercise.others(HUB), [&fire(2, 0)[..]]);
}

#[test]
fn every_event_either_crosses_a_long_break_or_is_counted_as_missed() {
    let mut exercise = Exercise::pair();
    let missed =
        |exercise: &Exercise| exercise.network.sites[NEAR].router.links().nth(Site::TUNNEL.0).unwrap().1.missed_events;
    for second in 0..50u16 {
        exercise.set_loss(if (10..40).contains(&second) { 1.0 } else { 0.0 });
        exercise.send(NEAR, second.into(), &other_pdu(2, &[second as u8; 84]));
        exercise.run(f64::from(second + 1));
        assert!(second >= 20 || missed(&exercise) == 0, "a short break loses none");
    }
    assert!((30..35).contains(&missed(&exercise)), "{}", missed(&exercise));
    assert_eq!(exercise.others(HUB).len() as u64 + missed(&exercise), 50);
}

#[test]
fn ghosts_time_out_in_a_30_second_break_and_come_back_after_it() {
    let mut exercise = Exercise::pair();
    exercise.circle(&[HUB, NEAR], 0..10);
    exercise.set_loss(1.0);
    exercise.circle(&[HUB, NEAR], 10..40);
    for site in [HUB, NEAR] {
        assert!(exercise.heard(site).last().unwrap().0 < 15.0);
        assert_has(exercise.findings(site, Kind::Tunnel), "does not answer");
    }
    exercise.set_loss(0.0);
    exercise.circle(&[HUB, NEAR], 40..44);
    exercise.assert_follows(HUB, 2);
    exercise.assert_follows(NEAR, 1);
    assert!(exercise.states_of(HUB, 1).is_empty() && exercise.states_of(NEAR, 2).is_empty());
    assert_eq!(exercise.findings(NEAR, Kind::Tunnel), "");
}

#[test]
fn either_end_may_stop_or_crash_and_restart() {
    for (site, crashes) in [(HUB, true), (HUB, false), (NEAR, true), (NEAR, false)] {
        let mut exercise = Exercise::pair();
        exercise.circle(&[HUB, NEAR], 0..10);
        if !crashes {
            exercise.network.sites[site].router.handle_command(at(10.0), Command::Stop);
            exercise.run(10.2);
            assert_has(exercise.findings(1 - site, Kind::Tunnel), "stopped");
        }
        exercise.network.sites[site] = exercise.start(site);
        if site == NEAR {
            exercise.network.sites[NEAR].address.set_port(50_000);
        }
        // The restarted end has yet to hear its own site's entity, and must not be told of it.
        exercise.circle(&[1 - site], 11..14);
        exercise.assert_follows(site, 2 - site as u16);
        exercise.circle(&[HUB, NEAR], 14..16);
        exercise.assert_follows(1 - site, 1 + site as u16);
        assert!(exercise.states_of(site, 1 + site as u16).is_empty(), "{site} {crashes}");
        assert_eq!(exercise.network.sites[HUB].peers().len(), 1);
    }
}

#[test]
fn parked_entities_outlast_a_crash_and_a_quick_restart_of_the_dialler() {
    for crash in [11, 12, 15, 16] {
        let mut exercise = Exercise::pair();
        for second in 0..60 {
            let t = f64::from(second);
            if second == crash {
                exercise.run(t);
                exercise.network.sites[NEAR] = exercise.start(NEAR);
                exercise.network.sites[NEAR].address.set_port(50_000);
            }
            (1..=20).filter(|number| number % 5 == second % 5).for_each(|number| {
                exercise.send(NEAR, t, &mover(number, t - 0.3, 0.0).to_vec());
            });
        }
        for number in 1..=20 {
            let times: Vec<f64> = exercise.states_of(HUB, number).iter().map(|(t, _)| *t).chain([59.0]).collect();
            assert!(times.windows(2).all(|pair| pair[1] - pair[0] < 12.0), "{crash} {number}: {times:?}");
        }
    }
}

#[test]
fn a_parked_entity_whose_heartbeats_stop_is_not_kept_alive() {
    let (last, _) = *with_a_silent_entity(100.0).states_of(HUB, 1).last().unwrap();
    assert!((10.0..16.2).contains(&last), "{last}");
}

/// A tunnel whose parked entity, at the dialler's site, had its last heartbeat at 10 s.
fn with_a_silent_entity(until: f64) -> Exercise {
    let mut exercise = Exercise::pair();
    [0.0, 5.0, 10.0].into_iter().for_each(|t| exercise.send(NEAR, t, &mover(1, t, 0.0).to_vec()));
    exercise.run(until);
    exercise
}

#[test]
fn a_reload_does_not_revive_a_silent_entity() {
    for reloaded in [12.0, 30.0] {
        let mut exercise = with_a_silent_entity(reloaded);
        let mut settings = Site::settings(exercise.end(NEAR));
        settings.links[1].outbound = toml::from_str("pdu-type = [1]").unwrap();
        exercise.network.sites[NEAR].router.handle_command(at(reloaded), Command::Reconfigure(settings.into()));
        exercise.run(100.0);
        assert!(exercise.states_of(HUB, 1).last().unwrap().0 < 16.2, "{reloaded}");
    }
}

#[test]
fn a_silent_entity_that_a_reload_filters_out_ends_here_and_not_at_its_own_site() {
    let mut exercise = with_a_silent_entity(30.0);
    let mut settings = Site::settings(exercise.end(HUB));
    settings.filter = toml::from_str("entity = ['1:1:2']").unwrap();
    exercise.network.sites[HUB].router.handle_command(at(30.0), Command::Reconfigure(settings.into()));
    exercise.run(32.0);
    assert!(exercise.states_of(HUB, 1).last().unwrap().1.is_deactivated());
    assert_eq!(exercise.heard(NEAR).count(), 0);
}

#[test]
fn a_simulator_that_restarts_with_its_entity_in_the_same_place_but_changed_is_no_echo() {
    let turned = edited(mover(1, 17.0, 0.0), |state| state.angles = DVec3::Z.into());
    let mut armed = mover(1, 17.0, 0.0);
    armed.records.push(wire::Articulation { parameter: 4107, value: 1.0, parent: 0 }.into());
    let moving = edited(mover(1, 17.0, 0.0), |state| state.velocity = (DVec3::X * 5.0).into());
    for changed in [turned, armed, moving] {
        let mut exercise = with_a_silent_entity(17.0);
        let restarted = SocketAddr::new(SENDER.ip(), SENDER.port() + 1);
        exercise.network.sites[NEAR].router.handle_datagram(at(17.0), Site::NETWORK, restarted, &changed.to_vec());
        exercise.run(17.5);
        assert!(exercise.states_of(HUB, 1).last().unwrap().0 > 17.0, "{changed:?}");
    }
}

#[test]
fn a_stop_sends_every_deactivation_through_a_narrow_tunnel() {
    let mut exercise = Exercise::new(2, capped("64kbit"), LINK);
    (1..=300).for_each(|number| exercise.send(NEAR, 0.0, &mover(number, 0.0, 1.0).to_vec()));
    exercise.run(4.0);
    for number in 1..=300 {
        let last = edited(mover(number, 4.0, 1.0), |state| state.appearance |= wire::DEACTIVATED);
        exercise.network.sites[NEAR].router.handle_datagram(at(4.0), Site::NETWORK, SENDER, &last.to_vec());
    }
    exercise.network.sites[NEAR].router.handle_command(at(4.0), Command::Stop);
    exercise.run(6.0);
    let ended = (1..=300).filter(|&number| exercise.states_of(HUB, number).last().unwrap().1.is_deactivated());
    assert_eq!(ended.count(), 300);
}

#[test]
fn a_second_path_that_comes_up_late_never_sends_an_entity_back_to_its_source() {
    let mut exercise = Exercise::pair();
    for t in (0..40).step_by(5).map(f64::from) {
        exercise.send(NEAR, t, &mover(1, t, 10.0).to_vec());
        if t == 5.0 {
            exercise.run(7.5);
            let late = exercise.start(2);
            exercise.network.sites.push(late);
        }
        // The late site hears the source's network by another way, 2.5 s behind.
        if t >= 5.0 {
            exercise.send(2, t + 2.5, &mover(1, t + 2.5, 10.0).to_vec());
        }
    }
    exercise.run(100.0);
    assert_eq!(exercise.states_of(NEAR, 1).len(), 0);
    assert_has(exercise.findings(HUB, Kind::Loop), "second path");
}

#[test]
fn an_entity_that_changes_sites_on_a_straight_course_is_never_lost() {
    let mut exercise = Exercise::new(3, Settings::default(), LINK);
    for t in (0..60).step_by(5).map(f64::from) {
        exercise.send(if t < 20.0 { NEAR } else { 2 }, t, &mover(1, t, 10.0).to_vec());
    }
    let times: Vec<f64> = exercise.states_of(HUB, 1).iter().map(|(t, _)| *t).chain([55.0]).collect();
    assert!(times.windows(2).all(|pair| pair[1] - pair[0] < 12.0), "{times:?}");
}

#[test]
fn two_sites_may_dial_from_one_host() {
    let mut exercise = Exercise::pair();
    let mut second = exercise.start(2);
    second.address.set_ip(address(NEAR).ip());
    exercise.network.sites.push(second);
    exercise.circle(&[1, 2], 0..5);
    exercise.assert_follows(1, 3);
    exercise.assert_follows(2, 2);
    assert_eq!(exercise.findings(HUB, Kind::Tunnel), "");
}

#[test]
fn the_dialler_may_change_its_address_and_lose_no_event() {
    let mut exercise = Exercise::pair();
    exercise.circle(&[HUB, NEAR], 0..5);
    exercise.network.sites[NEAR].address = address(20);
    [HUB, NEAR].into_iter().for_each(|site| exercise.send(site, 5.0, &fire(1, site as u32)));
    exercise.circle(&[HUB, NEAR], 5..8);
    for site in [HUB, NEAR] {
        exercise.assert_follows(site, 2 - site as u16);
        assert_eq!(exercise.others(site), [&fire(1, 1 - site as u32)[..]]);
        assert_eq!(exercise.findings(site, Kind::Tunnel), "");
    }
    assert_eq!(exercise.network.sites[HUB].peers()[0].address, address(20));
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn the_decoder_takes_any_bytes(pieces in prop::collection::vec((prop_oneof![any::<u8>(), Just(0xff)], prop::collection::vec(any::<u8>(), 0..60)), 1..8)) {
        let piece = |(kind, bytes): (u8, Vec<u8>)| [vec![kind, bytes.len() as u8], bytes].concat();
        fuzz::decode(&pieces.into_iter().flat_map(piece).collect::<Vec<u8>>());
    }
}
