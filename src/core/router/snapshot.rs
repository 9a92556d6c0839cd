//! Copies ghosts out for observers, a few at a time, so that forwarding never waits for a large copy.

use std::net::SocketAddr;

use super::OWN_SENDER;
use crate::core::{
    motion::{DVec3, Pose, Time},
    receiver::{Ghost, Key, Receiver},
    wire::{EntityState, Record},
};

/// Ghosts copied at a time, which takes some 30 µs.
const SLICE: usize = 256;

/// Which ghosts an observer wants.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Query {
    /// The first so many.
    First {
        /// How many at most.
        limit: usize,
        /// Whether our own entities count.
        own: bool,
    },
    /// Those of these entities that live.
    These(Vec<Key>),
}

/// A ghost at one instant.
#[derive(Debug, Clone)]
pub struct GhostSnapshot {
    /// Its last PDU.
    pub state: EntityState,
    /// Its articulated and attached parts.
    pub records: Box<[Record]>,
    /// The instant.
    pub time: Time,
    /// The smoothed ghost.
    pub shown: Pose,
    /// How far smoothing has moved it from the plain extrapolation.
    pub smoothing: glam::Vec3,
    /// Its ECEF velocity.
    pub velocity: DVec3,
    /// Whether its heartbeats have stopped.
    pub stale: bool,
    /// Seconds since its last PDU.
    pub age: f64,
    /// Its PDUs so far.
    pub pdus: u64,
    /// Who sends it, unless it is our own.
    pub sender: Option<SocketAddr>,
}

impl GhostSnapshot {
    pub(crate) fn new(ghost: &Ghost, time: Time) -> Self {
        let shown = ghost.smoothed(time);
        let raw = ghost.extrapolation().position(time.min(ghost.stale_at()));
        Self {
            state: ghost.pdu().state,
            records: ghost.pdu().records[..].into(),
            time,
            shown,
            smoothing: (shown.position - raw).as_vec3(),
            velocity: ghost.rates(time).velocity,
            stale: ghost.is_stale(time),
            age: time.since(ghost.heard()).max(0.0),
            pdus: ghost.updates().into(),
            sender: Some(ghost.sender()).filter(|&sender| sender != OWN_SENDER),
        }
    }

    /// Its exercise and ID.
    pub fn key(&self) -> Key {
        Key { exercise: self.state.header.exercise, id: self.state.id }
    }
}

/// A snapshot in the making.
#[derive(Debug)]
pub(super) struct Job {
    query: Query,
    /// When it was asked for, until it begins. Then the instant that it shows.
    time: Time,
    /// The index of the next slot or key to copy.
    next: usize,
    ghosts: Vec<GhostSnapshot>,
}

impl Job {
    pub fn new(query: Query, mut ghosts: Vec<GhostSnapshot>, now: Time) -> Self {
        ghosts.clear();
        Self { query, time: now, next: 0, ghosts }
    }

    pub fn asked(&self) -> Time {
        self.time
    }

    pub fn has_begun(&self) -> bool {
        self.next > 0
    }

    /// Copies the next slice, and says whether that was the last.
    pub fn advance(&mut self, now: Time, receiver: &Receiver) -> bool {
        let (end, limit) = match &self.query {
            Query::First { limit, .. } => (receiver.slots(), *limit),
            Query::These(keys) => (keys.len(), keys.len()),
        };
        if !self.has_begun() {
            self.time = now;
            // Growing the list would copy it all at once. The spare room is for ghosts that appear meanwhile.
            if self.ghosts.capacity() < limit.min(end + end / 16) {
                self.ghosts = Vec::with_capacity(limit.min(end + end / 8));
            }
        }
        let slice = self.next..end.min(self.next + SLICE);
        self.next += SLICE;
        let found = slice.filter_map(|index| match &self.query {
            Query::First { own, .. } => receiver.slot(index).filter(|ghost| *own || ghost.sender() != OWN_SENDER),
            Query::These(keys) => receiver.ghost(keys[index]),
        });
        let room = limit - self.ghosts.len();
        self.ghosts.extend(found.take(room).map(|ghost| GhostSnapshot::new(ghost, self.time)));
        self.next >= end || self.ghosts.len() == limit
    }

    pub fn finish(self) -> Vec<GhostSnapshot> {
        self.ghosts
    }
}
