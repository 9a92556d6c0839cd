//! One remote entity.

mod senders;

use std::net::SocketAddr;

use self::senders::Senders;
use super::{Key, Notice, Settings};
use crate::core::{
    clock::{ClockMap, REORDER_WINDOW},
    ghost::{Blend, Extrapolation},
    motion::{Pose, Rates, Time},
    wire::{Body, EntityPdu, EntityState, ModelId, Stamp},
};

/// An absolute stamp this many seconds old on arrival, or less, comes from a synchronised clock.
const SYNCHRONISED: std::ops::Range<f64> = -0.1..1.0;
/// A correction is a teleport if it is beyond this many metres, and also beyond [`TELEPORT_TRAVEL`].
const TELEPORT_DISTANCE: f64 = 50.0;
/// Seconds of travel at the entity's speed.
const TELEPORT_TRAVEL: f64 = 0.5;

/// What a receiver knows of one entity.
#[derive(Debug, Clone)]
pub struct Ghost {
    pub(super) key: Key,
    pdu: EntityPdu,
    track: Extrapolation,
    blend: Blend,
    clock: ClockMap,
    senders: Senders,
    pub(super) heard: Time,
    pub(super) stale_at: Time,
    pub(super) life: Life,
    mean_interval: f32,
    updates: u32,
    described: bool,
}

/// A gone entity is remembered for a while, to refuse late PDUs and to learn slow heartbeats.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Life {
    Alive,
    TimedOut,
    Deactivated,
}

/// A PDU as it came in.
#[derive(Debug, Clone, Copy)]
pub(super) struct Arrival<'a> {
    pub time: Time,
    pub sender: SocketAddr,
    pub body: &'a Body<'a>,
}

impl Ghost {
    /// A ghost that is yet to take its first PDU.
    pub(super) fn unborn(key: Key, arrival: &Arrival<'_>) -> Self {
        let pdu = EntityPdu::new(key.id);
        let track = Extrapolation::new(&pdu.state, arrival.time);
        Self {
            key,
            pdu,
            track,
            blend: Blend::new(track, arrival.time, 0.0),
            clock: ClockMap::new(arrival.time),
            senders: Senders::new(arrival.sender),
            heard: arrival.time,
            stale_at: Time::MAX,
            life: Life::TimedOut,
            mean_interval: 0.0,
            updates: 0,
            described: false,
        }
    }

    /// Exercise and entity ID.
    pub fn key(&self) -> Key {
        self.key
    }

    /// The last Entity State, with any later updates applied.
    pub fn pdu(&self) -> &EntityPdu {
        &self.pdu
    }

    /// Whether a whole Entity State has come. From updates alone, most of [`pdu`](Self::pdu) is blank.
    pub fn is_described(&self) -> bool {
        self.described
    }

    /// The track of the last PDU.
    pub fn extrapolation(&self) -> &Extrapolation {
        &self.track
    }

    /// The model that the last PDU was tagged with.
    pub fn model(&self) -> Option<ModelId> {
        self.pdu.state.model()
    }

    /// Where the last PDU came from.
    pub fn sender(&self) -> SocketAddr {
        self.senders.present()
    }

    /// When the last PDU arrived.
    pub fn heard(&self) -> Time {
        self.heard
    }

    /// How many PDUs it has taken.
    pub fn updates(&self) -> u32 {
        self.updates
    }

    /// Whether the last PDU was its first, and it lives.
    pub(crate) fn has_just_appeared(&self) -> bool {
        self.updates == 1 && self.life == Life::Alive
    }

    /// When it goes stale, unless another PDU comes first.
    pub fn stale_at(&self) -> Time {
        self.stale_at
    }

    /// Whether heartbeats have been missed. A stale ghost stops where it was.
    pub fn is_stale(&self, time: Time) -> bool {
        time >= self.stale_at
    }

    /// The pose at `time` by dead reckoning alone.
    pub fn raw(&self, time: Time) -> Pose {
        self.track.pose(time.min(self.stale_at))
    }

    /// The pose to show at `time`.
    pub fn smoothed(&self, time: Time) -> Pose {
        self.blend.pose(&self.track, time.min(self.stale_at))
    }

    /// The rates at `time`, in ECEF.
    pub fn rates(&self, time: Time) -> Rates {
        if self.is_stale(time) { Rates::default() } else { self.track.world_rates(time) }
    }

    /// A PDU that states this ghost's path afresh from `time`, in its sender's time base.
    pub fn restated(&self, time: Time) -> EntityPdu {
        let mut pdu = EntityPdu::new(self.key.id);
        self.restate_into(&mut pdu, time);
        pdu
    }

    /// As [`restated`](Self::restated), in the memory of another PDU.
    pub fn restate_into(&self, pdu: &mut EntityPdu, time: Time) {
        pdu.clone_from(&self.pdu);
        self.track.advance_pdu(&mut pdu.state, time);
        pdu.state.header.stamp = pdu.state.header.stamp.shifted(time.since(self.track.time));
    }

    /// Takes in a PDU, unless it is a late copy or absurd.
    pub(super) fn update(
        &mut self,
        arrival: &Arrival<'_>,
        settings: &Settings,
        notify: &mut impl FnMut(Notice),
    ) -> bool {
        // Nearly every PDU is a whole state, and is read where it lies.
        let state = match arrival.body {
            Body::State(state, _) => state,
            body => &self.pdu.merged(body),
        };
        let step = state.header.stamp.since(self.pdu.state.header.stamp);
        self.note_sender(arrival, notify);
        if self.is_late_copy(state, step, arrival.time) {
            return false;
        }
        if state.is_deactivated() {
            // Such a PDU often has no real position, so the track stays as it was.
            self.life = Life::Deactivated;
        } else {
            let mut track = Extrapolation::new(state, arrival.time);
            if !track.is_sane() {
                notify(Notice::Absurd(self.key));
                return false;
            }
            track.time = self.date(state, step, arrival.time, notify);
            self.switch_to(track, arrival.time, settings, notify);
        }
        self.pdu.apply(arrival.body);
        self.described |= matches!(arrival.body, Body::State(..));
        self.heard = arrival.time;
        self.updates = self.updates.saturating_add(1);
        true
    }

    fn note_sender(&mut self, arrival: &Arrival<'_>, notify: &mut impl FnMut(Notice)) {
        if self.life != Life::Alive {
            self.senders = Senders::new(arrival.sender);
        } else if let Some(other) = self.senders.note(arrival.time, arrival.sender) {
            notify(Notice::SharedId(self.key, other));
        }
    }

    fn is_late_copy(&self, state: &EntityState, step: f64, arrival: Time) -> bool {
        if self.updates == 0 || arrival.since(self.heard) > REORDER_WINDOW {
            return false;
        }
        match self.life {
            Life::Deactivated => (-REORDER_WINDOW..=0.0).contains(&step),
            _ if step == 0.0 => *state == self.pdu.state && !self.track.is_still() && !self.clock.is_adrift(),
            _ => self.clock.is_late_copy(step),
        }
    }

    /// Our time at which a PDU's state was true.
    fn date(&mut self, state: &EntityState, step: f64, arrival: Time, notify: &mut impl FnMut(Notice)) -> Time {
        if self.life != Life::Alive {
            self.clock = ClockMap::new(arrival);
        }
        let mapped = if self.life == Life::Alive { self.clock.map(step, arrival) } else { arrival };
        if self.clock.is_wayward() {
            notify(if step == 0.0 { Notice::StuckClock(self.key) } else { Notice::WaywardClock(self.key) });
        }
        if !state.header.stamp.is_absolute() {
            return mapped;
        }
        let age = Stamp::new(arrival, true).since(state.header.stamp);
        if !SYNCHRONISED.contains(&age) {
            notify(Notice::SkewedClock(self.key, -age));
            return mapped;
        }
        if step == 0.0 && self.clock.is_adrift() { arrival } else { arrival.shifted(-age) }
    }

    /// Starts the blend to a new track from what is being shown, or snaps to it.
    fn switch_to(&mut self, track: Extrapolation, now: Time, settings: &Settings, notify: &mut impl FnMut(Notice)) {
        let mut period = 0.0;
        if self.life == Life::Alive {
            let interval = now.since(self.heard) as f32;
            self.mean_interval += (interval - self.mean_interval) / self.updates.clamp(1, 16) as f32;
            let jump = track.position(now) - self.track.position(now.min(self.stale_at));
            let within = |metres: f64| jump.length_squared() <= metres * metres;
            if within(TELEPORT_DISTANCE) || within(TELEPORT_TRAVEL * track.world_rates(now).velocity.length()) {
                period = settings.period(self.mean_interval.into());
            } else if !self.is_stale(now) {
                notify(Notice::Jump(self.key, jump.length()));
            }
        }
        let from = match period > 0.0 {
            true if self.is_stale(now) => Extrapolation::still(self.smoothed(now), now),
            true if self.blend.is_active(now) => self.track.moved_to(self.smoothed(now), now),
            _ => self.track,
        };
        self.blend = Blend::new(from, now, period);
        self.track = track;
        self.life = Life::Alive;
    }
}
