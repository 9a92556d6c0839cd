//! Drops the states that a link's far side can do without.
//!
//! The far ghost stays within the thresholds of the source's own ghost. A dropped state may have to
//! be made up for later by an added one, so a thinner never sends more states than it is given.

use std::{
    cmp::Reverse,
    collections::{BTreeSet, BinaryHeap},
    net::SocketAddr,
    ops::AddAssign,
};

use foldhash::fast::RandomState;
use indexmap::IndexMap;

use super::{
    item::{Item, State},
    link::Queue,
    relay::{Fate, Relay},
};
use crate::core::{
    motion::{Sample, Time},
    owner,
    predict::Strategies,
    receiver::{Ghost, Key},
    wire,
};

/// Entities with a learner on one link, at some 15 kB each. Any more keep their source's rates.
const MAX_LEARNERS: usize = 100_000;

/// What thinning has done with states.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Serialize)]
pub struct ThinningCounts {
    /// States given to it.
    pub heard: u64,
    /// Those not sent on.
    pub dropped: u64,
    /// States added, to make up for dropped ones.
    pub added: u64,
}

impl AddAssign for ThinningCounts {
    fn add_assign(&mut self, more: Self) {
        self.heard += more.heard;
        self.dropped += more.dropped;
        self.added += more.added;
    }
}

/// The circumstances of one item.
#[derive(Debug)]
pub(super) struct Step<'a> {
    pub now: Time,
    pub sender: SocketAddr,
    /// The thresholds of a state's entity.
    pub settings: owner::Settings,
    /// If its rates may be fitted, the states that are known to follow it.
    pub ahead: Option<&'a [Sample]>,
}

#[derive(Debug, Default)]
pub(super) struct Thinner {
    relays: IndexMap<Key, Relay, RandomState>,
    /// When to look at each entity again, soonest first. One that is not its relay's alarm is void.
    alarms: BinaryHeap<Reverse<(Time, Key)>>,
    counts: ThinningCounts,
}

impl Thinner {
    pub fn counts(&self) -> ThinningCounts {
        self.counts
    }

    /// Queues what is to be sent for an item. `sources` gives the source's ghost of any entity.
    pub fn send<'a>(
        &mut self,
        item: Item<'_>,
        step: &Step<'_>,
        sources: impl Fn(Key) -> Option<&'a Ghost>,
        strategies: &mut Strategies,
        queue: &mut Queue,
    ) {
        self.counts.heard += u64::from(matches!(item, Item::State(..) | Item::Last(_) | Item::Refused(_)));
        match item {
            Item::State(state, source) if source.is_described() => self.thin(state, source, step, strategies, queue),
            Item::Last(state) => {
                let start = queue.building.len();
                queue.pass(step.sender, item);
                self.relays.get(&state.key).inspect(|relay| relay.keep_in_order(&mut queue.building[start..]));
                self.forget(state.key, strategies);
            }
            // A late copy would move a far ghost that we answer for.
            Item::Refused(state) if self.relays.contains_key(&state.key) => self.counts.dropped += 1,
            Item::Other(bytes) => {
                self.update_named(bytes, step.now, sources, queue);
                queue.pass(step.sender, item);
            }
            _ => queue.pass(step.sender, item),
        }
    }

    /// Brings up to date the living entities that an event in `bytes` names.
    pub fn update_named<'a>(
        &mut self,
        bytes: &[u8],
        now: Time,
        sources: impl Fn(Key) -> Option<&'a Ghost>,
        queue: &mut Queue,
    ) {
        for event in wire::events(bytes) {
            let named = event.entities().filter_map(|id| sources(Key { exercise: event.header.exercise, id }));
            for source in named.filter(|source| !source.is_stale(now)) {
                self.make_up(source, now, false, queue);
            }
        }
    }

    /// Makes up for dropped states where a far ghost is about to stray or miss a heartbeat.
    pub fn handle_timeout<'a>(&mut self, now: Time, sources: impl Fn(Key) -> Option<&'a Ghost>, queue: &mut Queue) {
        while let Some(&Reverse((time, key))) = self.alarms.peek().filter(|Reverse((time, _))| *time <= now) {
            self.alarms.pop();
            let Some(relay) = self.relays.get_mut(&key).filter(|relay| relay.alarm == Some(time)) else { continue };
            relay.alarm = None;
            let Some(source) = sources(key) else { continue };
            match relay.next_check(source, now) {
                Some(check) if check <= now => self.make_up(source, now, true, queue),
                check => set_alarm(&mut self.alarms, key, relay, check),
            }
        }
    }

    pub fn poll_timeout(&self) -> Option<Time> {
        self.alarms.peek().map(|Reverse((time, _))| *time)
    }

    pub fn forget(&mut self, key: Key, strategies: &mut Strategies) {
        self.relays.swap_remove(&key).inspect(|relay| relay.share_knowledge(strategies));
    }

    /// Gives each type what one of its entities has learned.
    pub fn share_knowledge(&self, strategies: &mut Strategies) {
        let mut types = BTreeSet::new();
        let learners = self.relays.values().filter(|relay| relay.learns() && types.insert(relay.entity_type()));
        learners.for_each(|relay| relay.share_knowledge(strategies));
    }

    fn thin(&mut self, state: State<'_>, source: &Ghost, step: &Step<'_>, strategies: &Strategies, queue: &mut Queue) {
        let learns = step.ahead.is_some() && self.relays.len() < MAX_LEARNERS;
        let relay = self.relays.entry(state.key).or_insert_with(|| {
            let predictor = learns.then(|| strategies.predictor(source.pdu().state.entity_type, state.key.number()));
            Relay::new(source, &step.settings, predictor)
        });
        let check = match relay.judge(state, source, step) {
            Fate::Drop { check } => {
                self.counts.dropped += 1;
                Some(check)
            }
            Fate::Pass => {
                queue.pass(step.sender, Item::State(state, source));
                None
            }
            Fate::Replace => {
                relay.write(&mut queue.building);
                relay.next_check(source, step.now)
            }
        };
        set_alarm(&mut self.alarms, state.key, relay, check);
    }

    /// Brings a far ghost up to date, in a datagram of its own, after what is waiting to go.
    fn make_up(&mut self, source: &Ghost, now: Time, may_fit: bool, queue: &mut Queue) {
        let Some(relay) = self.relays.get_mut(&source.key()).filter(|relay| relay.has_diverged()) else { return };
        queue.end_datagram(source.sender());
        relay.make_up(source, now, may_fit);
        relay.write(&mut queue.building);
        queue.end_datagram(source.sender());
        self.counts.added += 1;
        let check = relay.next_check(source, now);
        set_alarm(&mut self.alarms, source.key(), relay, check);
    }
}

/// An alarm that is set for sooner will do, since each one leads to the next.
fn set_alarm(alarms: &mut BinaryHeap<Reverse<(Time, Key)>>, key: Key, relay: &mut Relay, check: Option<Time>) {
    if let Some(check) = check.filter(|&check| relay.alarm.is_none_or(|alarm| check < alarm)) {
        relay.alarm = Some(check);
        alarms.push(Reverse((check, key)));
    }
}
