//! PDUs in, smoothed ghosts out.

mod ghost;
mod lifetime;
mod prefetch;
mod settings;
mod sweep;

use std::{fmt, net::SocketAddr};

use foldhash::fast::RandomState;
use indexmap::{IndexMap, map::Entry};

#[cfg(feature = "daemon")]
pub(crate) use self::sweep::SweepPlace;
pub use self::{
    ghost::Ghost,
    lifetime::SLOWEST as SLOWEST_HEARTBEAT,
    settings::{Settings, Smoothing},
};
use self::{
    ghost::{Arrival, Life},
    lifetime::{Gap, Lifetimes},
    prefetch::Prefetch,
};
use crate::core::{
    motion::Time,
    wire::{self, EntityId, ParseError, Pdu},
};

/// What tells one ghost from another.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    /// The exercise.
    pub exercise: u8,
    /// The entity.
    pub id: EntityId,
}

impl Key {
    /// The entity that a state is about. For other types, see [`Pdu::entities`].
    pub fn of(pdu: &Pdu<'_>) -> Option<Self> {
        pdu.id(0).map(|id| Self { exercise: pdu.header.exercise, id })
    }

    /// The key as one number, in the same order.
    pub fn number(self) -> u64 {
        self.id.parts().iter().fold(self.exercise.into(), |number, &part| number << 16 | u64::from(part))
    }
}

impl std::hash::Hash for Key {
    fn hash<H: std::hash::Hasher>(&self, hasher: &mut H) {
        hasher.write_u64(self.number());
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.id.fmt(f)
    }
}

/// Something amiss in the traffic, for [`diagnosis`](crate::core::diagnosis) to explain.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Notice {
    /// Bytes that could not be read.
    Unreadable(ParseError),
    /// A state with NaN, infinity or an absurd value.
    Absurd(Key),
    /// A PDU of an exercise that is not the one wanted.
    OtherExercise(u8),
    /// This entity is also sent from the address given.
    SharedId(Key, SocketAddr),
    /// Stamps that do not advance.
    StuckClock(Key),
    /// Stamps that advance, but not with real time.
    WaywardClock(Key),
    /// Absolute stamps this many seconds ahead of our clock.
    SkewedClock(Key, f64),
    /// A silence of this many seconds.
    LateHeartbeat(Key, f64),
    /// A correction of this many metres.
    Jump(Key, f64),
    /// A new entity, refused because there are this many.
    Full(usize),
}

/// What a receiver has been given.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Serialize)]
pub struct Counts {
    /// PDUs of any type that could be read.
    pub pdus: u64,
    /// Their bytes.
    pub bytes: u64,
    /// PDUs that could not be read.
    pub malformed: u64,
    /// PDUs with a length field of zero, which were read all the same.
    pub quirks: u64,
    /// States that were late copies, absurd, or past the limit of entities.
    pub ignored: u64,
    /// Entities heard of.
    pub appeared: u64,
}

type Ghosts = IndexMap<Key, Ghost, RandomState>;

/// Keeps a ghost of every entity that it hears. It does no I/O and reads no clock.
#[derive(Debug, Clone, Default)]
pub struct Receiver {
    settings: Settings,
    ghosts: Ghosts,
    prefetch: Prefetch,
    lifetimes: Lifetimes,
    counts: Counts,
    living: usize,
    /// When [`handle_frame`](Self::handle_frame) last looked for time-outs.
    swept: Time,
}

impl Receiver {
    /// A receiver with no ghosts.
    pub fn new(settings: Settings) -> Self {
        Self { settings, ..Self::default() }
    }

    /// Changes the settings and keeps the ghosts.
    pub fn reconfigure(&mut self, settings: Settings) {
        self.settings = settings;
    }

    /// Shows it the datagrams that [`handle_datagram`](Self::handle_datagram) will get next. That
    /// changes no result, and is faster with thousands of entities.
    pub fn anticipate<'a>(&mut self, datagrams: impl Iterator<Item = &'a [u8]>) {
        self.prefetch.start(&self.ghosts, datagrams);
    }

    /// For a caller that splits datagrams itself: says that the next one [anticipated](Self::anticipate) has come.
    #[cfg(feature = "daemon")]
    #[inline]
    pub(crate) fn prefetch_next(&mut self) {
        self.prefetch.advance(&self.ghosts);
    }

    /// Takes in every PDU of a datagram that arrived at `now`.
    pub fn handle_datagram(&mut self, now: Time, sender: SocketAddr, datagram: &[u8], mut notify: impl FnMut(Notice)) {
        self.prefetch.advance(&self.ghosts);
        for pdu in wire::split(datagram) {
            self.handle_pdu(now, sender, &pdu, &mut notify);
        }
    }

    /// Takes in one result of [`wire::split`]. Returns the ghost that it changed or deactivated.
    pub fn handle_pdu(
        &mut self,
        now: Time,
        sender: SocketAddr,
        pdu: &Result<Pdu<'_>, ParseError>,
        mut notify: impl FnMut(Notice),
    ) -> Option<&Ghost> {
        let pdu = match pdu {
            Ok(pdu) => pdu,
            Err(error) => {
                self.counts.malformed += 1;
                notify(Notice::Unreadable(*error));
                return None;
            }
        };
        self.counts.pdus += 1;
        self.counts.bytes += pdu.bytes.len() as u64;
        self.counts.quirks += u64::from(pdu.header.length == 0);
        if !self.settings.keeps(pdu.header.exercise) {
            notify(Notice::OtherExercise(pdu.header.exercise));
            return None;
        }
        let key = Key::of(pdu).filter(|_| pdu.is_state())?;
        let taken = self.handle_state(key, &Arrival { time: now, sender, body: &pdu.body }, &mut notify);
        self.counts.ignored += u64::from(taken.is_none());
        Some(&self.ghosts[taken?])
    }

    fn handle_state(&mut self, key: Key, arrival: &Arrival<'_>, notify: &mut impl FnMut(Notice)) -> Option<usize> {
        let held = self.ghosts.len();
        let (index, ghost) = match self.ghosts.entry(key) {
            Entry::Occupied(entry) => (entry.index(), entry.into_mut()),
            Entry::Vacant(_) if held >= self.settings.max_entities => {
                notify(Notice::Full(held));
                return None;
            }
            Entry::Vacant(entry) => (held, entry.insert(Ghost::unborn(key, arrival))),
        };
        let life = ghost.life;
        let gap = Gap::of(ghost, arrival.time).filter(|_| life != Life::Deactivated);
        if !ghost.update(arrival, &self.settings, notify) {
            return None;
        }
        self.living = self.living + usize::from(ghost.life == Life::Alive) - usize::from(life == Life::Alive);
        self.counts.appeared += u64::from(ghost.has_just_appeared());
        if let Some(gap) = gap
            && self.lifetimes.learn(gap, arrival.time)
        {
            notify(Notice::LateHeartbeat(key, gap.seconds));
        }
        ghost.stale_at = arrival.time.shifted(self.lifetimes.stale_after(ghost, &self.settings));
        Some(index)
    }

    /// One more than the highest index of a [`slot`](Self::slot).
    pub fn slots(&self) -> usize {
        self.ghosts.len()
    }

    /// The ghost at an index, if a living one is there: for walking the ghosts a few at a time.
    /// New ghosts go at the end, and only the search for time-outs moves any.
    pub fn slot(&self, index: usize) -> Option<&Ghost> {
        self.ghosts.get_index(index).map(|(_, ghost)| ghost).filter(|ghost| ghost.life == Life::Alive)
    }

    /// The ghosts that are stale or timed out at `now`, but whose sender may yet prove to have a slow heartbeat.
    pub fn overdue(&self, now: Time) -> impl Iterator<Item = &Ghost> {
        self.ghosts.values().filter(move |ghost| {
            ghost.life != Life::Deactivated && ghost.is_stale(now) && now.since(ghost.heard) <= SLOWEST_HEARTBEAT
        })
    }

    /// The living ghosts, in the order first heard.
    pub fn ghosts(&self) -> impl Iterator<Item = &Ghost> {
        self.ghosts.values().filter(|ghost| ghost.life == Life::Alive)
    }

    /// How many ghosts live.
    pub fn count(&self) -> usize {
        self.living
    }

    /// One living ghost.
    pub fn ghost(&self, key: Key) -> Option<&Ghost> {
        self.ghosts.get(&key).filter(|ghost| ghost.life == Life::Alive)
    }

    /// About how many bytes a copy of it takes.
    #[cfg(feature = "daemon")]
    pub(crate) fn memory(&self) -> usize {
        // Beside each ghost are its key, its hash and its place in the table.
        let slot = size_of::<(Key, Ghost)>() + 3 * size_of::<usize>();
        let records: usize = self.ghosts.values().map(|ghost| size_of_val(&ghost.pdu().records[..])).sum();
        size_of::<Self>() + self.ghosts.len() * slot + records + self.lifetimes.memory()
    }

    /// What has been received.
    pub fn counts(&self) -> Counts {
        self.counts
    }
}
