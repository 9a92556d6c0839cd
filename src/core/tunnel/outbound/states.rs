//! Keeps the far end's ghosts within tolerance, worst first.

use foldhash::HashMap;
use zerocopy::IntoBytes;

use super::{
    due::{Candidate, Due},
    echo::Senders,
    entity::{Conditions, Entity, Far, Heard, Need},
    frames::Frames,
    horizon::Horizons,
    source::{Reading, Report, Tracked},
    widening::Widening,
};
use crate::core::{
    receiver::Key,
    tunnel::codec::{
        Base, DESCRIPTION_WORDS, FrameWriter, Heading, MAX_SLOTS, Malformed, Slot, State, Ticks, Tolerance,
        envelope::ShortNumber,
    },
    wire::{EntityPdu, EntityState, EntityType},
};

/// A source has missed a heartbeat halfway to going stale, but not within these seconds.
const LEAST_SILENCE: f64 = 6.0;
/// Seconds between the standard's default heartbeats, with its tolerance.
const USUAL_HEARTBEAT: std::ops::RangeInclusive<f64> = 4.5..=5.5;
/// Below this many records a flush, the packets' own cost outweighs the records'.
const LIGHT: f64 = 3.0;
/// The weight of the latest flush in running means.
const SMOOTHING: f64 = 0.25;
/// A first description costs about as much as this many later records.
const DESCRIPTION_COST: f64 = 3.0;

/// The frames of one flush.
#[derive(Debug)]
struct Batch {
    heading: Heading,
    max_size: usize,
    open: Option<FrameWriter>,
    finished: Vec<Vec<u8>>,
}

#[derive(Debug)]
pub struct States {
    tolerance: Tolerance,
    slots: HashMap<Key, Slot>,
    entities: Vec<Entity>,
    /// When each entity must next be looked at. It lies apart from them, to be quick to scan.
    wake: Vec<Ticks>,
    next_wake: Ticks,
    free: Vec<Slot>,
    /// Whether the last flush left a record unsent.
    left_waiting: bool,
    frames: Frames,
    horizons: Horizons,
    widening: Widening,
    /// An entity of each type, for new ones to be described by.
    examples: HashMap<EntityType, Slot>,
    last_reading: Option<Reading>,
    /// Running means of records in a flush, and of bytes in a record with a base.
    records_per_flush: f64,
    record_size: f64,
}

/// When a source will have missed a heartbeat, if its last two states were `gap` seconds apart.
fn silent_at(report: Report<'_>, gap: Option<f64>) -> Ticks {
    let until_stale = report.stale_at.since(report.heard);
    // A source that has just shown the usual heartbeat is held to it, even at rest.
    let is_beating = gap.is_some_and(|gap| USUAL_HEARTBEAT.contains(&gap));
    let silence = if is_beating { LEAST_SILENCE } else { (until_stale / 2.0).max(LEAST_SILENCE) };
    Ticks::at(report.heard.shifted(silence.min(until_stale)))
}

impl States {
    pub fn new(tolerance: Tolerance) -> Self {
        Self {
            tolerance,
            slots: HashMap::default(),
            entities: Vec::new(),
            wake: Vec::new(),
            next_wake: Ticks::NEVER,
            free: Vec::new(),
            left_waiting: false,
            frames: Frames::default(),
            horizons: Horizons::default(),
            widening: Widening::default(),
            examples: HashMap::default(),
            last_reading: None,
            records_per_flush: 0.0,
            record_size: 10.0,
        }
    }

    pub fn set_tolerance(&mut self, tolerance: Tolerance, now: Ticks) {
        self.tolerance = tolerance;
        self.slots.values().for_each(|&slot| self.wake[slot] = now);
        self.next_wake = now;
    }

    /// The tolerance that every far ghost now meets.
    pub fn tolerance_in_force(&self) -> Tolerance {
        self.tolerance.widened(self.widening.level_in_force())
    }

    pub fn is_congested(&self) -> bool {
        self.widening.level() > 0
    }

    /// Whether states need more of the bandwidth than they have had.
    pub fn is_behind(&self) -> bool {
        self.left_waiting || self.is_congested()
    }

    pub fn next_wake(&self) -> Ticks {
        self.next_wake
    }

    pub fn frames(&self) -> &Frames {
        &self.frames
    }

    /// Takes in a state. It returns false if the link has no room for another entity.
    pub fn handle_state(&mut self, now: Ticks, key: Key, report: Report<'_>, coupled: bool) -> bool {
        let known = self.slots.get(&key).copied();
        let last = known.map(|slot| &self.entities[slot].latest.source);
        let source = Tracked::of(report, coupled, last, self.last_reading);
        self.last_reading = Some(source.reading());
        let heard = Heard::new(source, Ticks::at(report.heard).min(now));
        let gap = known.map(|slot| heard.since(&self.entities[slot].latest));
        // A reload offers the latest state again, which says nothing of its source's life since.
        let is_repeat = known.map(|slot| &self.entities[slot]).is_some_and(|entity| {
            gap == Some(0.0) && !entity.gone && heard.source.has_motion_of(&entity.latest.source)
        });
        let (slot, shows_life) = match known {
            Some(slot) => (slot, self.entities[slot].hear(heard, report.sender)),
            None if self.slots.len() == MAX_SLOTS => return false,
            None => (self.insert(Entity::new(key, heard, Senders::new(report.sender))), true),
        };
        if shows_life && !is_repeat {
            self.entities[slot].silent_at = silent_at(report, gap);
        }
        self.wake_at(slot, now);
        true
    }

    fn insert(&mut self, entity: Entity) -> Slot {
        let slot = self.free.pop().unwrap_or(self.entities.len());
        self.slots.insert(entity.key, slot);
        if slot == self.entities.len() {
            self.entities.push(entity);
            self.wake.push(Ticks::NEVER);
        } else {
            self.entities[slot] = entity;
        }
        slot
    }

    pub fn handle_gone(&mut self, now: Ticks, key: Key) {
        if let Some(&slot) = self.slots.get(&key) {
            let entity = &mut self.entities[slot];
            (entity.gone, entity.silent_at) = (true, now);
            self.wake_at(slot, now);
        }
    }

    pub fn handle_silence(&mut self, now: Ticks, key: Key) {
        if let Some(&slot) = self.slots.get(&key) {
            self.entities[slot].silent_at = self.entities[slot].silent_at.min(now);
            self.wake_at(slot, now);
        }
    }

    /// Has the next flush bring an entity within the set tolerance, whatever the budget.
    pub fn name(&mut self, now: Ticks, key: Key) {
        if let Some(&slot) = self.slots.get(&key) {
            self.entities[slot].named = true;
            self.wake_at(slot, now);
        }
    }

    /// The last state of an entity that has not gone.
    pub fn latest(&self, key: Key) -> Option<&EntityPdu> {
        let entity = &self.entities[*self.slots.get(&key)?];
        (!entity.gone).then_some(&entity.latest.source.state.pdu)
    }

    /// An entity's slot, and the frame of its last record.
    pub fn last_record(&self, key: Key) -> Option<(Slot, u64)> {
        self.slots.get(&key).map(|&slot| (slot, self.entities[slot].frame))
    }

    /// Marks for repair each entity whose last record was lost.
    pub fn handle_receipt(&mut self, now: Ticks, after: ShortNumber, runs: &[u64]) -> Result<(), Malformed> {
        self.frames.settle(after, runs, |frame, slot| {
            if self.entities[slot].frame == frame {
                self.entities[slot].far = Far::Unknown;
                self.wake[slot] = now;
                self.next_wake = self.next_wake.min(now);
            }
        })
    }

    fn wake_at(&mut self, slot: Slot, time: Ticks) {
        self.wake[slot] = time;
        self.next_wake = self.next_wake.min(time);
    }

    /// Frames of about `budget` bytes in all. If a `probe` is wanted, there is at least one.
    pub fn flush(&mut self, now: Ticks, budget: f64, max_size: usize, probe: bool) -> Vec<Vec<u8>> {
        let level = self.widening.level();
        let mut conditions =
            Conditions { now, tolerance: self.tolerance.widened(level), congested: level > 0, light: false };
        let choice = self.find_due(&conditions).choose(budget / self.record_size);
        let count = choice.slots.len();
        self.left_waiting = !choice.is_all;
        if count > 0 {
            self.records_per_flush += (count as f64 - self.records_per_flush) * SMOOTHING;
        }
        conditions.light = self.records_per_flush < LIGHT && level == 0;

        let heading = Heading { time: now, tolerance: self.tolerance, level };
        let mut batch = Batch { heading, max_size, open: None, finished: Vec::new() };
        for slot in choice.slots {
            if self.frames.has_room(true) {
                self.write_entity(&mut batch, slot, &conditions);
            }
        }
        if probe && batch.open.is_none() && self.frames.has_room(false) {
            batch.open = Some(self.frames.start(heading, max_size));
        }
        batch.finished.extend(batch.open.map(|writer| self.frames.finish(writer)));
        self.next_wake = self.wake.iter().copied().min().unwrap_or(Ticks::NEVER);

        let bytes = batch.finished.iter().map(Vec::len).sum::<usize>() as f64;
        if count > 0 && bytes > 0.0 {
            self.record_size += (bytes / choice.cost - self.record_size) * SMOOTHING;
        }
        self.widening.adapt(now, choice.demand, choice.worst_left);
        batch.finished
    }

    fn find_due(&mut self, conditions: &Conditions) -> Due {
        let mut due = Due::default();
        for slot in 0..self.wake.len() {
            if self.wake[slot] > conditions.now {
                continue;
            }
            let entity = &mut self.entities[slot];
            if conditions.congested {
                entity.earlier.clear();
            }
            let tolerance = if entity.named { self.tolerance } else { conditions.tolerance };
            let (kind, urgency) = match entity.need(&Conditions { tolerance, ..*conditions }) {
                Need::Motion(urgency) => (&mut due.motion, urgency),
                Need::News => (&mut due.news, entity.waited(conditions.now)),
                Need::Nothing(_) if !entity.earlier.is_empty() => (&mut due.motion, 0.0),
                Need::Nothing(until) => {
                    self.sleep(slot, until, conditions);
                    continue;
                }
            };
            let cost = if self.frames.common.base(slot).is_some() { 1.0 } else { DESCRIPTION_COST };
            if entity.named { &mut due.named } else { kind }.push(Candidate { slot, urgency, cost });
        }
        due
    }

    /// Leaves an entity alone until `until`, and frees the slot of one that the far end knows has gone.
    fn sleep(&mut self, slot: Slot, until: Ticks, conditions: &Conditions) {
        let entity = &mut self.entities[slot];
        entity.named = false;
        if entity.gone && self.frames.is_settled(entity.frame) {
            self.slots.remove(&entity.key);
            self.free.push(slot);
            self.wake[slot] = Ticks::NEVER;
        } else if entity.gone || conditions.congested {
            // The receipt may have come by then, or the tolerance narrowed.
            self.wake[slot] = until.min(conditions.now.shifted(1.0));
        } else {
            self.wake[slot] = until;
        }
    }

    fn write_entity(&mut self, batch: &mut Batch, slot: Slot, conditions: &Conditions) {
        let earlier = std::mem::take(&mut self.entities[slot].earlier);
        for heard in &earlier {
            if self.entities[slot].needs_earlier(heard, conditions) {
                self.write_state(batch, slot, Some(heard), conditions);
            }
        }
        let entity = &mut self.entities[slot];
        if earlier.is_empty() || !matches!(entity.need(conditions), Need::Nothing(_)) {
            if entity.is_silent(conditions.now) {
                self.write(batch, slot, |_, writer| writer.pause(slot).map(|()| None));
            } else {
                self.write_state(batch, slot, None, conditions);
                self.entities[slot].latest.sent = true;
            }
        }
        match self.entities[slot].need(conditions) {
            Need::Nothing(until) => self.sleep(slot, until, conditions),
            Need::Motion(_) | Need::News => self.entities[slot].named = false,
        }
    }

    /// Writes an `earlier` state, or else the latest.
    fn write_state(&mut self, batch: &mut Batch, slot: Slot, earlier: Option<&Heard>, conditions: &Conditions) {
        self.entities[slot].note_stage(earlier, &mut self.horizons, self.tolerance);
        self.write(batch, slot, |states, writer| {
            let entity = &states.entities[slot];
            let heard = earlier.unwrap_or(&entity.latest);
            let like = |last_new: &Base| states.example_for(&heard.source.state.pdu.state, last_new);
            let make =
                |base: &Base, heading: &Heading| entity.record(heard, base, heading, &states.horizons, conditions);
            writer.state(&states.frames.common, slot, like, make).map(|state| Some(state.clone()))
        });
        self.note_example(slot);
    }

    /// Adds a record to the open frame, or to a new one if that is full.
    fn write(&mut self, batch: &mut Batch, slot: Slot, add: impl Fn(&Self, &mut FrameWriter) -> Option<Option<State>>) {
        loop {
            let mut writer = batch.open.take().unwrap_or_else(|| self.frames.start(batch.heading, batch.max_size));
            if let Some(state) = add(self, &mut writer) {
                batch.open = Some(writer);
                return self.entities[slot].told(self.frames.next_number(), state);
            }
            batch.finished.push(self.frames.finish(writer));
        }
    }

    fn note_example(&mut self, slot: Slot) {
        if self.entities[slot].records == 1 {
            if self.examples.len() > self.entities.len() {
                self.examples.clear();
            }
            let entity_type = self.entities[slot].latest.source.state.pdu.state.entity_type;
            self.examples.entry(entity_type).or_insert(slot);
        }
    }

    /// A slot whose description is much more like `state` than that of the frame's last new entity is.
    fn example_for(&self, state: &EntityState, last_new: &Base) -> Option<Slot> {
        /// Naming a slot costs about as much as this many differing bytes.
        const NAMING_COST: usize = 2;
        let unlikeness = |base: &Base| {
            let bytes = DESCRIPTION_WORDS.iter().flat_map(|word| word * 4..word * 4 + 4);
            bytes.filter(|&n| state.as_bytes()[n] != base.state.pdu.state.as_bytes()[n]).count()
        };
        let slot = *self.examples.get(&state.entity_type)?;
        (unlikeness(self.frames.common.base(slot)?) + NAMING_COST < unlikeness(last_new)).then_some(slot)
    }
}
