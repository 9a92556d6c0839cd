//! The router: on a virtual clock, and then in the daemon.

mod daemons;
mod second_paths;
mod shapes;

use std::net::SocketAddr;

use reckond::{
    ghost::Extrapolation,
    internals::router::{Command, Event, LinkId, OWN_SENDER, Query},
    wire::DEACTIVATED,
};

use crate::{support::*, thinning::greatest_gap};

const GATEWAY: &str = "[[gateway]]\naddress = '239.1.2.4:3000'\n";
const SECOND_GATEWAY: &str = "[[gateway]]\naddress = '239.1.2.5:3000'\n";

fn host(number: u8) -> SocketAddr {
    ([10, 0, 0, number], 3000).into()
}

/// A Fire from entity 1:1:`shooter`, with an event number.
fn fire(shooter: u8, event: u16) -> Vec<u8> {
    let [high, low] = event.to_be_bytes();
    other_pdu(2, &[&[0, 1, 0, 1, 0, shooter][..], &[0; 12], &[0, 1, 0, 1, high, low], &[0; 60]].concat())
}

fn thinned(keys: &str, traffic: &Traffic) -> Traffic {
    let mut node = Node::new(&format!("{GATEWAY}{keys}"));
    traffic.iter().for_each(|(time, datagram)| node.hear(*time, 0, SENDER, datagram));
    node.wait_until(traffic.last().unwrap().0.shifted(100.0));
    node.sent_on(1)
}

fn convert_thin(input: &std::path::Path, flags: &str) -> Traffic {
    let folder = Folder::new();
    folder.run(&format!("reckond convert {} out.pcap --thin {flags}", input.display()));
    read_capture(&folder.path("out.pcap"))
}

/// Checks that each state is one that the source sent, or the source's last carried forward. Returns how many there are.
pub fn assert_not_rewritten(near: &Traffic, far: &Traffic) -> usize {
    let sent: Vec<_> =
        far.iter().flat_map(|(time, payload)| states(payload).into_iter().map(|state| (*time, state))).collect();
    for (time, state) in &sent {
        let earlier = || near.iter().filter(|(arrival, _)| arrival <= time).flat_map(|(_, payload)| states(payload));
        if earlier().any(|source| source == *state) {
            continue;
        }
        let source = earlier().rfind(|source| source.id == state.id).unwrap();
        let later = at(state.header.stamp.since(source.header.stamp));
        let mut expected = source;
        Extrapolation::new(&source, Time::ZERO).advance_pdu(&mut expected, later);
        assert_near(state.position(), expected.position(), 0.01);
        assert_near(state.velocity.get(), expected.velocity.get(), 0.001);
        assert_eq!(
            (state.algorithm, state.acceleration, state.spin, state.model()),
            (expected.algorithm, expected.acceleration, expected.spin, source.model())
        );
    }
    sent.len()
}

#[test]
#[ignore = "needs ../shared"]
fn real_traffic_is_thinned_with_no_rate_rewritten() {
    for (name, most) in [("two-entities-v6", 1000), ("vrforces-v7-city-blocks", 200)] {
        let path = shared(&format!("captures/{name}.pcap"));
        let count = assert_not_rewritten(&read_capture(&path), &convert_thin(&path, ""));
        assert!(count <= most, "{name}: {count}");
    }
}

#[test]
fn other_parameters_agree_with_the_algorithm_and_rates_are_fitted_only_when_asked() {
    let path = project("tests/fixtures/quaternion.pcap");
    assert!(assert_not_rewritten(&read_capture(&path), &convert_thin(&path, "")) < 100);
    let fitted: Vec<_> =
        convert_thin(&path, "--rates fitted --strategy fvw").iter().flat_map(|(_, payload)| states(payload)).collect();
    assert!(fitted.iter().any(|state| state.algorithm != Algorithm::RVW));
    for state in fitted.iter().skip(1) {
        let mut expected = *state;
        expected.other_parameters[0] = if state.algorithm.rotates() { 2 } else { 1 };
        expected.refresh_other_parameters(state.pose());
        assert_eq!(state.other_parameters[0], expected.other_parameters[0]);
        let words = |state: &wire::EntityState| {
            DVec3::from_array(
                [3, 7, 11].map(|at| f32::from_be_bytes(state.other_parameters[at..at + 4].try_into().unwrap()).into()),
            )
        };
        assert_near(words(state), words(&expected), 1e-5);
    }
}

#[test]
fn a_detonation_does_not_revive_a_silent_target() {
    for flags in ["", "--rates fitted"] {
        let far = convert_thin(&project("tests/fixtures/silent-target.pcap"), flags);
        let last_state = far.iter().rfind(|(_, payload)| !states(payload).is_empty()).unwrap();
        assert!(last_state.0.since(far[0].0) < 6.0 && far.last().unwrap().1[2] == 3, "{flags}");
    }
}

#[test]
fn old_absolute_stamps_are_thinned_as_fresh_ones_are() {
    let counts = [0.0, 0.3].map(|age| {
        let state = |step: u32| {
            let t = f64::from(step) / 10.0;
            let (sin, cos) = (t / 2.0).sin_cos();
            let circling = |state: &mut wire::EntityState| {
                state.header.stamp = Stamp::new(at(t), true);
                state.set_position(P + DVec3::new(cos, sin, 0.0) * 8.0);
                state.velocity = (DVec3::new(-sin, cos, 0.0) * 4.0).into();
            };
            (at(t + age), edited(mover(1, t, 0.0), circling).to_vec())
        };
        thinned("", &(0..300).map(state).collect()).len()
    });
    assert!(counts[0] < 40 && counts[1] == counts[0], "{counts:?}");
}

#[test]
fn a_creeping_vehicle_that_stops_rests_in_the_right_place_with_long_heartbeats() {
    let state = |t: f64, x: f64, speed: f64| {
        (at(t), edited(mover(1, t, speed), |state| state.set_position(P + DVec3::X * x)).to_vec())
    };
    for last_speed in [0.0, 0.001] {
        let near =
            vec![state(0.0, 0.0, 0.07), state(4.0, 0.28, last_speed), state(64.0, 0.28 + 60.0 * last_speed, 0.0)];
        let gap = greatest_gap(&near, &thinned("heartbeat = 60", &near), 0.0).0;
        assert!(gap <= 1.0, "{gap} m");
    }
}

#[test]
fn stopping_with_look_ahead_moves_no_ghost_and_loses_no_event() {
    let mut node = Node::new(&format!("{GATEWAY}[learning]\nlookahead = 5"));
    for t in (0..100).map(|step| f64::from(step) / 10.0) {
        let weaving = |state: &mut wire::EntityState| state.set_position(P + DVec3::new(100.0 * t, 5.0 * t.sin(), 0.0));
        node.hear(at(t), 0, SENDER, &edited(mover(1, t, 100.0), weaving).to_vec());
    }
    node.hear(at(9.95), 0, SENDER, &fire(1, 1));
    node.command(at(10.0), Command::Stop);
    let far = node.sent_on(1);
    assert_eq!(far.last().unwrap().1, fire(1, 1));
    let mut ear = Ear::default();
    far.iter().for_each(|(time, payload)| ear.hear(time.secs(), payload));
    assert_near(ear.raw(10.0), P + DVec3::new(500.0, 5.0 * 5f64.sin(), 0.0), 1.5);
}

#[test]
fn everything_reaches_every_other_link_once_our_own_entities_too() {
    let mut node = Node::new(&format!("[[entity]]\nmotion = 'boat'\n{GATEWAY}{SECOND_GATEWAY}"));
    let from = |link: u8| [mover(link.into(), 0.0, 1.0).to_vec(), fire(link, link.into())];
    for link in 0..3 {
        from(link + 1).iter().for_each(|datagram| node.hear(at(0.0), link.into(), host(link), datagram));
    }
    node.hear(at(0.0), LinkId::OWN.0, OWN_SENDER, &from(9)[0]);
    for (link, others) in [(0, [2, 3]), (1, [1, 3]), (2, [1, 2])] {
        assert_eq!(payloads(&node.sent_on(link)), [&others.map(from).concat()[..], &from(9)[..1]].concat());
    }
    assert_eq!((node.router.counts().ghosts, node.router.counts().received.pdus), (3, 6));
}

#[test]
fn each_link_has_its_own_direction_filters_and_thresholds() {
    let mut node = Node::new(&format!(
        "{GATEWAY}direction = 'out'\nposition-threshold = 50\nout = {{ entity = ['1:1:1'], except = {{ pdu-type = [26] }} }}\n\
         {SECOND_GATEWAY}thin = false\nin = {{ pdu-type = [2] }}"
    ));
    let radio = other_pdu(26, &[0, 1, 0, 1, 0, 1]);
    for t in (0..20).map(|step| f64::from(step) / 10.0) {
        let swerving = |state: &mut wire::EntityState| state.set_position(P + DVec3::new(10.0 * t, 10.0 * t * t, 0.0));
        for datagram in [edited(mover(1, t, 10.0), swerving).to_vec(), mover(2, t, 10.0).to_vec()] {
            node.hear(at(t), 0, host(1), &datagram);
        }
    }
    node.hear(at(2.0), 0, host(1), &radio);
    node.hear(at(2.0), 1, host(2), &fire(7, 1));
    [mover(3, 2.0, 0.0).to_vec(), fire(3, 2)].iter().for_each(|datagram| node.hear(at(2.0), 2, host(3), datagram));
    assert_eq!([0, 1, 2].map(|link| node.sent_on(link).len()), [1, 1, 41]);
    let counts: Vec<_> = node.router.links().map(|(_, counts)| (counts.filtered_in, counts.filtered_out)).collect();
    assert_eq!(counts, [(0, 0), (0, 22), (1, 0)]);
}

#[test]
fn an_entity_can_move_to_another_site_and_a_sender_can_repeat_itself_or_change_its_port() {
    let mut node = Node::new(&format!("{GATEWAY}thin = false"));
    for step in 0..20u16 {
        let (t, link) = (f64::from(step) / 5.0, usize::from(step >= 10));
        node.hear(at(t), link, SocketAddr::new(host(link as u8).ip(), 4000 + step), &mover(1, t, 10.0).to_vec());
        node.hear(at(t), 0, host(9), &fire(2, 1));
    }
    assert_eq!([0, 1].map(|link| node.sent_on(link).len()), [10, 30]);
    assert!(!node.findings().contains(&"loop"));
}

#[test]
fn someone_elses_state_never_moves_one_of_our_own_entities() {
    let mut node = Node::new(&format!("[[entity]]\nmotion = 'boat'\n{GATEWAY}"));
    node.hear(at(0.0), LinkId::OWN.0, OWN_SENDER, &mover(1, 0.0, 1.0).to_vec());
    node.hear(at(0.1), 1, host(1), &mover(1, 0.0, 1.0).to_vec());
    node.hear(at(0.2), 1, host(2), &edited(mover(1, 90.0, 1.0), |state| state.appearance |= DEACTIVATED).to_vec());
    assert_eq!((node.sent_on(0).len(), node.findings()), (1, vec!["shared-id", "loop"]));
}

#[test]
fn outputs_are_told_only_of_events_in_the_exercise_that_is_kept() {
    for (exercise, told) in [(1, 1), (2, 0)] {
        let mut node = Node::new(&format!("[receiver]\nexercise = {exercise}\n[[output]]\ntcp = 47320\nevents = true"));
        node.hear(at(0.0), 0, SENDER, &fire(1, 1));
        let events = std::iter::from_fn(|| node.router.poll_event());
        assert_eq!(events.filter(|event| matches!(event, Event::News(_))).count(), told);
    }
}

#[test]
fn a_large_snapshot_is_taken_in_slices_and_misses_no_ghost() {
    let mut node = Node::new(GATEWAY);
    (1..=5000).for_each(|number| node.hear(at(0.0), 0, SENDER, &mover(number, 0.0, 1.0).to_vec()));
    let last = edited(mover(1, 0.1, 1.0), |state| state.appearance |= DEACTIVATED);
    node.hear(at(0.1), 0, SENDER, &last.to_vec());
    node.router.handle_command(at(1.0), Command::Snapshot(Query::First { limit: usize::MAX, own: false }, Vec::new()));
    let (slices, ghosts) = (1..)
        .find_map(|slice| {
            // The deactivated ghost is due to be swept away meanwhile.
            node.router.handle_timeout(at(f64::from(slice) / 2.0 + 0.5));
            node.router.poll_event().map(|event| (slice, event))
        })
        .unwrap();
    let Event::Snapshot(ghosts) = ghosts else { panic!("{ghosts:?}") };
    let mut numbers: Vec<u16> = ghosts.iter().map(|ghost| ghost.state.id.parts()[2]).collect();
    numbers.sort();
    assert!(slices > 10 && numbers.into_iter().eq(2..=5000));
    // All show one instant, though the clock ran on meanwhile.
    let instant = ghosts[0].time;
    assert!(instant >= at(1.0) && ghosts.iter().all(|ghost| ghost.time == instant));
    let expected = P + DVec3::X * instant.since(at(0.0));
    ghosts.iter().for_each(|ghost| assert_near(ghost.shown.position, expected, 1e-6));
}

#[test]
fn a_reload_that_removes_thousands_of_parked_entities_spaces_their_deactivations() {
    let mut node = Node::new(GATEWAY);
    (1..=5000).for_each(|number| node.hear(at(0.0), 0, SENDER, &mover(number, 0.0, 0.0).to_vec()));
    node.sent.clear();
    // The second reload comes in the midst of the first, and changes no link.
    let narrower = format!("{GATEWAY}out = {{ entity = ['1:1:1'] }}");
    for t in [10.0, 10.1] {
        node.wait_until(at(t));
        node.command(at(t), Command::Reconfigure(Node::settings(&narrower).into()));
    }
    node.wait_until(at(11.0));
    let sent = node.sent_on(1);
    let ended = sent.iter().flat_map(|(_, datagram)| states(datagram)).filter(|state| state.is_deactivated());
    assert!(ended.map(|state| state.id.parts()[2]).eq(2..=5000));
    assert!(sent.windows(200).all(|run| run[199].0.since(run[0].0) > 0.005));
}

#[test]
fn a_reloaded_filter_reaches_parked_entities_at_once() {
    let only = |number: u8| format!("{{ entity = ['1:1:{number}'] }}");
    let out = |keys: &str, number| format!("{GATEWAY}{keys}out = {}", only(number));
    let swapped = vec![(1, true), (2, false)];
    for (before, after, expected) in [
        (out("", 1), out("", 2), swapped.clone()),
        (out("thin = false\n", 1), out("thin = false\n", 2), swapped),
        (GATEWAY.into(), format!("filter = {}\n{GATEWAY}", only(2)), vec![(1, true)]),
        (out("", 1), out("", 1), vec![]),
    ] {
        let mut node = Node::new(&before);
        [1, 2].into_iter().for_each(|number| node.hear(at(0.0), 0, SENDER, &mover(number, 0.0, 0.0).to_vec()));
        node.sent.clear();
        node.command(at(10.0), Command::Reconfigure(Node::settings(&after).into()));
        let sent = node.sent_on(1).into_iter().flat_map(|(_, datagram)| states(&datagram));
        assert_eq!(
            sent.map(|state| (state.id.parts()[2], state.is_deactivated())).collect::<Vec<_>>(),
            expected,
            "{after}"
        );
        assert!(node.sent_on(0).is_empty());
    }
}
