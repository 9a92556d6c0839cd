use std::{collections::VecDeque, time::Duration};

use crate::core::motion::Time;

/// The time that an ordinary receiver is taken to need for each datagram.
const READ_TIME: Duration = Duration::from_micros(5);
/// Datagrams that may wait for it. Its socket holds 230 to 256, and one more burst must fit.
const BACKLOG: u32 = 128;
/// Bursts that may wait without pauses being rationed: so short a queue does not hold the rate back.
const SHORT_QUEUE: usize = 16;
/// Traffic is light while its datagrams are this far apart on average. It is then spaced by as much, which
/// lets a receiver be kept from its processor for 4 to 6 ms, by the size of the bursts.
const LIGHT_SPACING: Duration = Duration::from_micros(32);
/// About the time over which that average is taken, which is longer than a tick.
const LIGHT_MEMORY: Duration = Duration::from_millis(20);
/// Bursts that may wait while traffic still counts as light.
const LIGHT_QUEUE: usize = 3;
/// The most time spent in pauses at a stretch. Past this, being late is worse than a loss.
const MAX_PAUSING: Duration = Duration::from_millis(100);
/// While a longer queue lasts, pauses take at most one part in this many, so they set no limit on the rate.
const PAUSE_SHARE: u32 = 3;
/// A pause may end this late on any system. If it ends later, its lateness counts as time spent in pauses.
const USUAL_LATENESS: Duration = Duration::from_millis(2);

/// A token bucket whose tokens are time, and so refill at one second each second.
#[derive(Debug)]
struct Bucket {
    capacity: Duration,
    full_at: Time,
}

impl Bucket {
    fn new(capacity: Duration) -> Self {
        Self { capacity, full_at: Time::ZERO }
    }

    fn has(&self, now: Time, tokens: Duration) -> bool {
        self.full_at - now + tokens <= self.capacity
    }

    /// Takes tokens, whether or not it has them. An earlier overdraft is forgiven.
    fn take(&mut self, now: Time, tokens: Duration) {
        self.full_at = now + (self.full_at - now).min(self.capacity) + tokens;
    }
}

/// The last bursts, back to the one that makes them more than a [`BACKLOG`]: when each went, and its datagrams.
#[derive(Debug, Default)]
struct Recent {
    bursts: VecDeque<(Time, u32)>,
    datagrams: u32,
}

impl Recent {
    fn push(&mut self, now: Time, datagrams: u32) {
        self.bursts.push_back((now, datagrams));
        self.datagrams += datagrams;
        while let Some((_, oldest)) = self.bursts.pop_front_if(|(_, oldest)| self.datagrams - *oldest > BACKLOG) {
            self.datagrams -= oldest;
        }
    }

    /// If they are more than a backlog, when they will all have been read, at `spacing` each.
    fn read_by(&self, spacing: Duration) -> Option<Time> {
        let &(oldest, _) = self.bursts.front().filter(|_| self.datagrams > BACKLOG)?;
        Some(oldest + spacing * self.datagrams)
    }
}

/// Spaces bursts of datagrams, so that they do not overflow a receiver with the usual socket buffer.
///
/// Light traffic is spaced for a receiver that stalls, and heavier traffic for one that keeps reading.
/// Traffic that no such receiver could read is not held back for long.
#[derive(Debug)]
pub struct Pacer {
    /// The time that may still be spent in pauses.
    pauses: Bucket,
    /// It runs dry when the traffic is not light.
    light: Bucket,
    recent: Recent,
}

impl Default for Pacer {
    fn default() -> Self {
        Self {
            pauses: Bucket::new(MAX_PAUSING * (PAUSE_SHARE - 1)),
            light: Bucket::new(LIGHT_MEMORY),
            recent: Recent::default(),
        }
    }
}

impl Pacer {
    /// Counts a burst of up to [`BATCH`](super::BATCH) `datagrams` that has just been sent, with so many
    /// more bursts `waiting`. Returns the time before which the next should not go, if it must wait.
    pub fn sent(&mut self, now: Time, datagrams: u32, waiting: usize) -> Option<Time> {
        self.light.take(now, LIGHT_SPACING * datagrams);
        self.recent.push(now, datagrams);
        let deadline = self.recent.read_by(READ_TIME).filter(|&deadline| deadline > now)?;
        if waiting <= SHORT_QUEUE {
            return Some(deadline);
        }
        let cost = (deadline - now) * PAUSE_SHARE;
        self.pauses.has(now, cost).then(|| {
            self.pauses.take(now, cost);
            deadline
        })
    }

    /// A later time for the next burst, which stands only while the traffic stays light. So ask again during the wait.
    pub fn light_deadline(&self, now: Time, waiting: usize) -> Option<Time> {
        let is_light = waiting <= LIGHT_QUEUE && self.light.has(now, Duration::ZERO);
        self.recent.read_by(LIGHT_SPACING).filter(|_| is_light)
    }

    /// Notes the end of a pause, so that a coarse timer makes pauses fewer and does not limit the rate.
    pub fn resumed(&mut self, now: Time, deadline: Time) {
        let lateness = now - deadline;
        if lateness > USUAL_LATENESS {
            self.pauses.full_at = self.pauses.full_at.max(deadline) + lateness.min(MAX_PAUSING) * PAUSE_SHARE;
        }
    }
}
