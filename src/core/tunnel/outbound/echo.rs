//! Keeps tunnels from restating a dead entity to each other for ever.
//!
//! Where the sites form a ring, or two daemons share a network, a far end's heartbeat can come back to the near end.
//! It looks like a new sender that has nothing new to say. So such a sender does not prolong an entity's life until
//! the far end has been silent for long enough for any echo to have ended.
//!
//! A *pause* is when the near end, having missed a heartbeat, tells the far end to stop restating an entity.

use std::net::SocketAddr;

use super::source::Tracked;
use crate::core::motion::angle_between;

/// Seconds after a pause within which an echo may still come: a trip round a loop of satellite links.
const ECHO_TIME: f64 = 3.0;
/// Metres within which an echo lies on its source's path, after several tunnels' rounding.
const ON_PATH: f64 = 1.0;

/// The same for its orientation and its parts' angles, in radians, and for its velocity, in metres a second.
const ON_HEADING: f64 = 0.1;
const ON_PACE: f64 = 2.0;

/// A sender that may be an echo, and the last state from before it began.
#[derive(Debug)]
struct Suspect {
    sender: Option<SocketAddr>,
    course: Tracked,
}

/// Who has been sending one entity.
#[derive(Debug, Default)]
pub struct Senders {
    trusted: Option<SocketAddr>,
    suspect: Option<Box<Suspect>>,
}

impl Senders {
    pub fn new(first: Option<SocketAddr>) -> Self {
        Self { trusted: first, suspect: None }
    }

    /// Whether `state`, which follows `last`, shows that the source lives. It came `since_pause` seconds after the pause
    /// that was or will be due.
    pub fn shows_life(
        &mut self,
        sender: Option<SocketAddr>,
        state: &Tracked,
        last: &Tracked,
        since_pause: f64,
    ) -> bool {
        // A script may open a socket for each state, but an echo keeps to one.
        let is_suspect = sender.is_some()
            && sender != self.trusted
            && since_pause < ECHO_TIME
            && self.suspect.as_ref().is_none_or(|suspect| suspect.sender == sender)
            && carries_forward(state, self.suspect.as_ref().map_or(last, |suspect| &suspect.course));
        if is_suspect {
            self.suspect.get_or_insert_with(|| Suspect { sender, course: last.clone() }.into());
        } else {
            *self = Self::new(sender);
        }
        !is_suspect
    }
}

/// Whether a state says no more than an earlier one foretold. They are compared by their stamps, which an echo keeps true.
fn carries_forward(state: &Tracked, earlier: &Tracked) -> bool {
    let [new, old] = [state, earlier].map(|tracked| &tracked.state.pdu.state);
    let then = earlier.track.time.shifted(new.header.stamp.since(old.header.stamp));
    let (expected, pose) = (earlier.track.pose(then), new.pose());
    let velocity = state.track.world_rates(state.track.time).velocity;
    state.has_description_of(earlier)
        && pose.position.distance(expected.position) < ON_PATH
        && angle_between(pose.orientation, expected.orientation) < ON_HEADING
        && velocity.distance(earlier.track.world_rates(then).velocity) < ON_PACE
        && state.articulation_from(earlier).is_some_and(|moved| f64::from(moved) < ON_HEADING)
}
