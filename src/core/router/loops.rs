//! Stops traffic from going round a loop, with no help from the other daemons in it.
//!
//! Each entity is taken from one *origin*, a link and a sender, and any other PDU from the origin that
//! brought it first. So the paths that are used form a tree, whatever the shape of the network.

use std::{hash::BuildHasher, net::SocketAddr, time::Duration};

use foldhash::{HashMap, quality::RandomState};

use super::{
    LinkId,
    item::{Parsed, Piece},
};
use crate::core::{
    clock::REORDER_WINDOW,
    motion::Time,
    receiver::{Ghost, Key},
    wire::{Pdu, Stamp},
};

/// How long a PDU is remembered: longer than a trip round a loop of satellite links.
const MEMORY: Duration = Duration::from_secs(3);
/// PDUs remembered in each of two generations. Past this they are remembered for less long.
const MAX_PDUS: usize = 200_000;
/// Seconds for which an origin that has sent an echo is known as a second path: two slow heartbeats.
const SECOND_PATH_LIFE: f64 = 130.0;
const MAX_SECOND_PATHS: usize = 4096;
/// Seconds by which a tunnel's rounding may make an echo's stamp newer than the original's.
const STAMP_ROUNDING: f64 = 0.002;
/// An entity that has changed links this often, never resting for [`SETTLING`], stays where it then is.
/// The count is even, so that is the link it began on. A transfer of ownership takes three at most.
const MAX_MOVES: u8 = 4;
/// Seconds without a change of link after which the changes are forgotten.
const SETTLING: f64 = 130.0;
/// Seconds after a time-out for which a ring of tunnels may still restate an entity.
const HOLD_DOWN: f64 = 20.0;
/// Seconds within which a home that lives has been heard: a heartbeat and its tolerance.
const ALIVE: f64 = 5.5;
/// Seconds for which an old owner may seem alive after a transfer, if a tunnel restates it.
const HANDOVER: f64 = 12.0;
/// Metres within which a restated entity lies on its source's path, after several tunnels' rounding.
const ON_PATH: f64 = 1.0;

/// Where a datagram came from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Origin {
    pub link: LinkId,
    pub sender: SocketAddr,
}

/// What to do with a state.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Verdict {
    Accept,
    /// Accept it. The entity was on another link until now.
    Moved,
    /// Drop it: the entity is taken from another origin.
    Echo,
}

/// The origin that an entity is taken from.
#[derive(Debug)]
struct Home {
    origin: Origin,
    /// Whether that was a tunnel's peer that has gone. Any origin may then take its place.
    is_vacant: bool,
    /// Whether that is a tunnel's peer which has said that the source is silent.
    is_paused: bool,
    contest: Option<Box<Contest>>,
}

/// An entity that has just gone. Copies of its states may still be on their way.
#[derive(Debug, Clone, Copy)]
struct Grave {
    origin: Origin,
    /// The stamp of its deactivation, unless it timed out.
    stamp: Option<Stamp>,
    until: Time,
}

/// What is known of an entity that has come from more than one origin.
#[derive(Debug, Default)]
struct Contest {
    moves: u8,
    moved: Time,
    /// A state that came by a second path before it came from home.
    early: Option<(Origin, Stamp)>,
    /// A tunnel's peer that has been restating it, and since when.
    rival: Option<(Origin, Time)>,
    /// Whether the home has changed since its last state.
    is_new: bool,
}

#[derive(Debug)]
pub(super) struct LoopGuard {
    homes: HashMap<Key, Home>,
    graves: HashMap<Key, Grave>,
    /// The origins that have sent an echo, and when they last did.
    second_paths: HashMap<Origin, Time>,
    /// For the hash of each recent PDU, the hash of its origin and when it came. The newer half is first.
    recent: [HashMap<u64, (u64, Time)>; 2],
    /// When the newer half was begun.
    begun: Time,
    memory: Duration,
    hasher: RandomState,
}

impl LoopGuard {
    /// Our own `lookahead` lengthens any loop through us, and another daemon in it is likely to have the same.
    pub fn new(lookahead: Duration) -> Self {
        Self {
            homes: HashMap::default(),
            graves: HashMap::default(),
            second_paths: HashMap::default(),
            recent: Default::default(),
            begun: Time::ZERO,
            memory: MEMORY + 2 * lookahead,
            hasher: RandomState::default(),
        }
    }

    /// Whether the same bytes have lately come from another origin. One sender may repeat itself.
    pub fn is_repeat(&mut self, now: Time, origin: Origin, bytes: &[u8]) -> bool {
        if now >= self.begun + self.memory || self.recent[0].len() >= MAX_PDUS {
            self.recent.swap(0, 1);
            self.recent[0].clear();
            self.begun = now;
        }
        let (pdu, from) = (self.hasher.hash_one(bytes), self.hasher.hash_one(origin));
        let earlier = self.recent.iter().find_map(|recent| recent.get(&pdu));
        let is_repeat = earlier.is_some_and(|&(first, then)| first != from && now < then + self.memory);
        if is_repeat {
            self.note_second_path(now, origin);
        } else {
            self.recent[0].insert(pdu, (from, now));
        }
        is_repeat
    }

    /// Judges a state, before the entity's `ghost` takes it. A tunnel `restates` entities unasked.
    pub fn judge(
        &mut self,
        now: Time,
        origin: Origin,
        restates: bool,
        piece: &Piece<'_>,
        ghost: Option<&Ghost>,
    ) -> Verdict {
        let Ok(pdu) = &piece.pdu else { return Verdict::Accept };
        let stamp = pdu.header.stamp;
        let Some(ghost) = ghost else {
            let grave = piece.key().and_then(|key| self.graves.get(&key));
            let is_echo =
                grave.is_some_and(|grave| grave.bars(now, origin, stamp, restates, self.is_second_path(now, origin)));
            return if is_echo { Verdict::Echo } else { Verdict::Accept };
        };
        let Some(home) = self.homes.get_mut(&ghost.key()) else { return Verdict::Accept };
        let is_vacant = std::mem::take(&mut home.is_vacant);
        if home.origin == origin {
            home.is_paused = false;
            return home.confirm(stamp);
        }
        let changes_link = home.origin.link != origin.link;
        let is_pinned = changes_link && home.moves(now) >= MAX_MOVES;
        let is_echo = match (is_vacant, ghost.is_stale(now)) {
            (true, _) => false,
            (_, true) => restates && self.is_second_path(now, origin),
            (_, false) => {
                self.is_echo(now, origin, &piece.pdu, ghost)
                    || is_pinned
                    || restates && self.is_restated(now, origin, pdu, ghost)
            }
        };
        let Some(home) = self.homes.get_mut(&ghost.key()) else { return Verdict::Accept };
        if is_echo {
            if stamp.since(ghost.pdu().state.header.stamp) > STAMP_ROUNDING {
                home.contest.get_or_insert_default().early = Some((origin, stamp));
            }
            return Verdict::Echo;
        }
        (home.origin, home.is_paused) = (origin, false);
        if !changes_link {
            return Verdict::Accept;
        }
        let moves = home.moves(now).saturating_add(1);
        **home.contest.get_or_insert_default() = Contest { moves, moved: now, ..Contest::default() };
        Verdict::Moved
    }

    /// Whether a state from an origin that is not its entity's is a copy, and not a new sender's.
    pub fn is_echo(&mut self, now: Time, origin: Origin, pdu: &Parsed<'_>, ghost: &Ghost) -> bool {
        let Ok(pdu) = pdu else { return false };
        let known = &ghost.pdu().state;
        let step = pdu.header.stamp.since(known.header.stamp);
        // A sender whose stamps stand still may use a new socket for each state.
        let is_new_state = step == 0.0 && {
            let state = ghost.pdu().merged(&pdu.body);
            state.appearance != known.appearance || state.location != known.location
        };
        let is_copy = now.since(ghost.heard()) <= REORDER_WINDOW
            && is_no_newer(step)
            && !(is_new_state && origin.sender.ip() == ghost.sender().ip());
        let silence = now.since(ghost.heard());
        let is_echo = is_copy || self.is_second_path(now, origin) && !self.has_woken(silence, ghost, pdu);
        // A tunnel's heartbeats have stamps of their own, so they alone may show that a second path lasts.
        if is_echo && silence <= ALIVE {
            self.note_second_path(now, origin);
        }
        is_echo
    }

    /// Whether a state only carries forward what a living home has said, as a tunnel does for a new peer.
    /// A new owner may begin so too, but then the old one falls silent.
    fn is_restated(&mut self, now: Time, origin: Origin, pdu: &Pdu<'_>, ghost: &Ghost) -> bool {
        let (known, state, path) = (&ghost.pdu().state, ghost.pdu().merged(&pdu.body), ghost.extrapolation());
        let expected = path.position(path.time.shifted(pdu.header.stamp.since(known.header.stamp)));
        let is_restated = now.since(ghost.heard()) <= ALIVE
            && state.appearance == known.appearance
            && state.position().distance(expected) < ON_PATH;
        if let Some(home) = self.homes.get_mut(&ghost.key()).filter(|_| is_restated) {
            let rival = &mut home.contest.get_or_insert_default().rival;
            rival.take_if(|(other, since)| *other != origin || now.since(*since) > SETTLING);
            if now.since(rival.get_or_insert((origin, now)).1) > HANDOVER {
                self.note_second_path(now, origin);
            }
        }
        is_restated
    }

    /// Whether a state changes an entity that has rested for longer than any echo takes, and so is news.
    fn has_woken(&self, silence: f64, ghost: &Ghost, pdu: &Pdu<'_>) -> bool {
        let (known, state) = (&ghost.pdu().state, ghost.pdu().merged(&pdu.body));
        silence > self.memory.as_secs_f64()
            && ghost.extrapolation().is_still()
            && !state.is_deactivated()
            && (state.location, state.velocity, state.appearance) != (known.location, known.velocity, known.appearance)
    }

    fn is_second_path(&self, now: Time, origin: Origin) -> bool {
        self.second_paths.get(&origin).is_some_and(|&then| now.since(then) < SECOND_PATH_LIFE)
    }

    /// Notes where an entity that has just appeared came from.
    pub fn admit(&mut self, key: Key, origin: Origin) {
        self.homes.insert(key, Home { origin, is_vacant: false, is_paused: false, contest: None });
    }

    /// Where an entity is taken from.
    pub fn origin(&self, key: Key) -> Option<Origin> {
        self.homes.get(&key).map(|home| home.origin)
    }

    /// Where an entity is taken from, unless it is known to be silent there.
    pub fn home(&self, key: Key) -> Option<Origin> {
        self.homes.get(&key).filter(|home| !home.is_paused).map(|home| home.origin)
    }

    /// Notes that a tunnel's peer has stopped restating an entity. Returns whether the entity was taken from it.
    pub fn pause(&mut self, key: Key, link: LinkId) -> bool {
        let home = self.homes.get_mut(&key).filter(|home| home.origin.link == link);
        home.map(|home| home.is_paused = true).is_some()
    }

    /// Notes an entity's last state.
    pub fn deactivate(&mut self, now: Time, key: Key, origin: Origin, stamp: Stamp) {
        self.homes.remove(&key);
        self.bury(key, Grave { origin, stamp: Some(stamp), until: now + self.memory });
    }

    /// Notes that an entity's ghost has timed out.
    pub fn time_out(&mut self, now: Time, key: Key) {
        if let Some(home) = self.homes.remove(&key).filter(|home| !home.is_vacant && !self.second_paths.is_empty()) {
            self.bury(key, Grave { origin: home.origin, stamp: None, until: now.shifted(HOLD_DOWN) });
        }
    }

    /// Frees the entities of a tunnel's peer that has gone, so that they can come by another way at once.
    pub fn vacate(&mut self, link: LinkId) {
        self.homes.values_mut().filter(|home| home.origin.link == link).for_each(|home| home.is_vacant = true);
        self.graves.retain(|_, grave| grave.origin.link != link || grave.stamp.is_some());
    }

    /// Forgets the entities that no echo can now follow.
    pub fn sweep(&mut self, now: Time) {
        self.graves.retain(|_, grave| now < grave.until);
    }

    fn bury(&mut self, key: Key, grave: Grave) {
        if self.graves.len() >= MAX_PDUS {
            self.graves.clear();
        }
        self.graves.insert(key, grave);
    }

    fn note_second_path(&mut self, now: Time, origin: Origin) {
        if self.second_paths.len() >= MAX_SECOND_PATHS {
            self.second_paths.clear();
        }
        self.second_paths.insert(origin, now);
    }
}

impl Grave {
    /// Whether a state is a late copy, which would bring the entity back to life.
    fn bars(&self, now: Time, origin: Origin, stamp: Stamp, restates: bool, is_second_path: bool) -> bool {
        let is_copy = match self.stamp {
            Some(last) => is_second_path || is_no_newer(stamp.since(last)),
            None => is_second_path && restates,
        };
        is_copy && origin != self.origin && now < self.until
    }
}

/// Whether a stamp that is `step` seconds after an entity's last could be that of a copy.
fn is_no_newer(step: f64) -> bool {
    (-REORDER_WINDOW..=STAMP_ROUNDING).contains(&step)
}

impl Home {
    fn moves(&self, now: Time) -> u8 {
        self.contest.as_ref().filter(|contest| now.since(contest.moved) < SETTLING).map_or(0, |contest| contest.moves)
    }

    /// Takes a state from home. If another origin brought it sooner, that one is nearer the source.
    fn confirm(&mut self, stamp: Stamp) -> Verdict {
        let Some(contest) = &mut self.contest else { return Verdict::Accept };
        let verdict = if std::mem::take(&mut contest.is_new) { Verdict::Moved } else { Verdict::Accept };
        if let Some((nearer, _)) = contest.early.take_if(|(_, early)| *early == stamp) {
            contest.is_new = true;
            self.origin = nearer;
        }
        verdict
    }
}
