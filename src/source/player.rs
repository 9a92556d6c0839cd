//! Plays a source against a clock. One that falls far behind skips to the present, so that
//! overload cannot build up.

use std::time::Duration;

use super::BuiltIn;
use crate::{
    motion::{Sample, Time},
    owner::{Window, known_future},
};

/// How far a built-in entity may fall behind.
const BUILT_IN_BACKLOG: Duration = Duration::from_millis(100);
/// How far a track may. It is longer, so that a busy host still sends what `convert` writes.
const TRACK_BACKLOG: Duration = Duration::from_secs(1);

/// A source whose future is known, played against a clock.
#[derive(Debug, Clone)]
#[expect(clippy::large_enum_variant, reason = "built-in entities come by the thousand, and step fastest inline")]
pub enum Player {
    /// A built-in entity, and its samples ahead.
    BuiltIn(BuiltIn, Window),
    /// A recorded track.
    Track {
        /// Its samples, already at the times to play them.
        samples: Vec<Sample>,
        /// How many have been played.
        played: usize,
        /// The time after which it starts again, if it does.
        period: Option<Duration>,
    },
}

impl Player {
    /// Plays a recording, with its time `origin` at time zero.
    pub fn track(mut samples: Vec<Sample>, origin: Time, period: Option<Duration>) -> Self {
        samples.iter_mut().for_each(|sample| sample.time = Time::ZERO + (sample.time - origin));
        Self::Track { samples, played: 0, period }
    }

    /// Plays a built-in entity.
    pub fn built_in(entity: BuiltIn) -> Self {
        Self::BuiltIn(entity, Window::default())
    }

    /// Makes every sample that is yet to be made later.
    pub fn delay(&mut self, by: Duration) {
        match self {
            Self::BuiltIn(entity, _) => entity.next += by,
            Self::Track { samples, .. } => samples.iter_mut().for_each(|sample| sample.time += by),
        }
    }

    /// Whether it has no more samples.
    pub fn is_over(&self) -> bool {
        matches!(self, Self::Track { samples, played, period: None } if *played == samples.len())
    }

    /// Gives `visit` each sample that is due by `now`, with those known to follow it.
    #[inline(always)]
    pub fn play(&mut self, now: Time, lookahead: Duration, mut visit: impl FnMut(&Sample, &[Sample])) {
        match self {
            // A large fleet spends its time here, and so only this case is inlined.
            Self::BuiltIn(entity, _) if lookahead.is_zero() => {
                catch_up(entity, now);
                while entity.next <= now {
                    visit(&entity.sample(), &[]);
                }
            }
            Self::BuiltIn(entity, window) => play_ahead(entity, window, now, lookahead, &mut visit),
            Self::Track { samples, played, period } => {
                *played += play_track(&samples[*played..], now, lookahead, &mut visit);
                if let Some(period) = period.filter(|_| *played == samples.len()) {
                    *played = 0;
                    self.delay(period);
                }
            }
        }
    }
}

#[inline(always)]
fn catch_up(entity: &mut BuiltIn, now: Time) {
    if entity.next + BUILT_IN_BACKLOG < now {
        entity.skip_to(now);
    }
}

#[inline(never)]
fn play_ahead(
    entity: &mut BuiltIn,
    window: &mut Window,
    now: Time,
    lookahead: Duration,
    visit: &mut impl FnMut(&Sample, &[Sample]),
) {
    catch_up(entity, now);
    if window.span().is_some_and(|(oldest, _)| oldest + BUILT_IN_BACKLOG < now) {
        window.after(now - entity.step);
    }
    while entity.next <= now + lookahead {
        window.push(entity.sample());
    }
    while window.span().is_some_and(|(oldest, _)| oldest <= now) {
        window.pop(lookahead).into_iter().for_each(|(sample, ahead)| visit(&sample, ahead));
    }
}

/// Plays those of `samples` that are due, and says how many those are.
#[inline(never)]
fn play_track(samples: &[Sample], now: Time, lookahead: Duration, visit: &mut impl FnMut(&Sample, &[Sample])) -> usize {
    let due = samples.iter().take_while(|sample| sample.time <= now).count();
    let behind = due > 0 && samples[0].time + TRACK_BACKLOG < now;
    for index in if behind { due - 1 } else { 0 }..due {
        visit(&samples[index], known_future(&samples[index + 1..], samples[index].time, lookahead));
    }
    due
}
