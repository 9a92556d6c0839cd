//! One link's way out: its filter, its thinning and its queue.

use std::{net::SocketAddr, ops::AddAssign, time::Duration};

use serde::Serialize;

use super::{
    LinkId, LinkSettings, Role,
    delay::Delay,
    item::{Item, Parsed, State},
    loops::Origin,
    thinner::{Step, Thinner, ThinningCounts},
    tunnels::{PeerLink, Tunnels},
};
use crate::core::{
    batch::Batch,
    filter::{Filter, Verdict},
    motion::Time,
    predict::Strategies,
    receiver::{Key, Receiver},
    wire::{self, PduMut},
};

/// A count of PDUs.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Traffic {
    /// How many.
    pub pdus: u64,
    /// Their bytes.
    pub bytes: u64,
}

impl Traffic {
    /// The PDUs of a datagram that can be read.
    #[inline]
    pub(super) fn of(datagram: &[u8]) -> Self {
        let mut traffic = Self::default();
        wire::split(datagram).for_each(|pdu| traffic += Self::of_pdu(&pdu));
        traffic
    }

    /// One PDU, if it could be read.
    #[inline]
    pub(super) fn of_pdu(pdu: &Parsed<'_>) -> Self {
        pdu.as_ref().map_or(Self::default(), |pdu| Self { pdus: 1, bytes: pdu.bytes.len() as u64 })
    }
}

impl AddAssign for Traffic {
    fn add_assign(&mut self, more: Self) {
        self.pdus += more.pdus;
        self.bytes += more.bytes;
    }
}

/// What has crossed a link, and what has not.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct LinkCounts {
    /// What was heard on it, and passed the filters.
    pub received: Traffic,
    /// What was sent on it.
    pub sent: Traffic,
    /// PDUs that were heard on it, and that a filter dropped.
    pub filtered_in: u64,
    /// PDUs that its filter kept from going out.
    pub filtered_out: u64,
    /// PDUs that were heard on it after they had come by another path.
    pub looped: u64,
    /// Events that a tunnel had no peer for, or gave to one that was not heard again.
    pub missed_events: u64,
    /// The states that were thinned on their way out.
    pub thinning: ThinningCounts,
}

/// What a link needs of its router.
#[derive(Debug)]
pub(super) struct Context<'a> {
    pub now: Time,
    pub receiver: &'a Receiver,
    pub strategies: &'a mut Strategies,
    pub tunnels: &'a mut Tunnels,
}

/// Datagrams that wait to be sent, and the one being built.
#[derive(Debug, Default)]
pub(super) struct Queue {
    pub building: Vec<u8>,
    datagrams: Batch<SocketAddr>,
    /// How many have been taken.
    taken: usize,
}

impl Queue {
    /// Adds an item as it came.
    pub fn pass(&mut self, sender: SocketAddr, item: Item<'_>) {
        match item {
            Item::End => self.end_datagram(sender),
            Item::Other([]) => self.datagrams.push(sender, &[]),
            _ => item.bytes().into_iter().for_each(|bytes| self.building.extend_from_slice(bytes)),
        }
    }

    /// Queues the datagram being built, unless it is empty.
    pub fn end_datagram(&mut self, sender: SocketAddr) {
        if !self.building.is_empty() {
            self.datagrams.push(sender, &self.building);
            self.building.clear();
        }
    }

    /// Takes the oldest datagram.
    pub fn pop(&mut self) -> Option<(SocketAddr, &[u8])> {
        if self.taken == self.datagrams.len() {
            self.datagrams.clear();
            self.taken = 0;
            return None;
        }
        self.taken += 1;
        self.datagrams.get(self.taken - 1).map(|(&sender, datagram)| (sender, datagram))
    }
}

#[derive(Debug)]
pub(super) struct Link {
    pub settings: LinkSettings,
    pub inbound: Filter,
    pub counts: LinkCounts,
    /// The tunnel's peer that it leads to, if any.
    pub peer: Option<PeerLink>,
    /// Whether it is a tunnel with no peers. Each peer has a link of its own.
    pub is_down: bool,
    outbound: Filter,
    /// What the filter leaves of a state and its Attribute PDUs.
    filtered: Vec<u8>,
    thinner: Thinner,
    /// The way that states with fitted rates take, if there is look-ahead.
    delay: Option<Delay>,
    queue: Queue,
}

impl Link {
    pub fn new(settings: LinkSettings, lookahead: Duration) -> Self {
        Self {
            inbound: Filter::new(settings.inbound.clone()),
            counts: LinkCounts::default(),
            peer: None,
            is_down: matches!(settings.role, Role::Tunnel(_)),
            outbound: Filter::new(settings.outbound.clone()),
            filtered: Vec::new(),
            thinner: Thinner::default(),
            delay: (!lookahead.is_zero()).then(|| Delay::new(lookahead)),
            queue: Queue::default(),
            settings,
        }
    }

    pub fn reconfigure(&mut self, settings: LinkSettings, receiver: &Receiver) {
        self.inbound.reconfigure(settings.inbound.clone(), receiver.ghosts());
        self.outbound.reconfigure(settings.outbound.clone(), receiver.ghosts());
        self.settings = settings;
    }

    pub fn counts(&self) -> LinkCounts {
        let mut thinning = self.thinner.counts();
        self.delay.iter().for_each(|delay| thinning += delay.thinner.counts());
        LinkCounts { thinning, ..self.counts }
    }

    /// Sends an item on, if the filter keeps it. `from` is the link that it came by, unless it is our own.
    pub fn send(&mut self, origin: Origin, from: Option<&LinkSettings>, item: Item<'_>, context: &mut Context<'_>) {
        if self.outbound.is_open() {
            return self.encode(origin, from, item, context);
        }
        let mut filtered = std::mem::take(&mut self.filtered);
        match (self.filter(item, &mut filtered), item) {
            (Some(kept), _) => self.encode(origin, from, kept, context),
            (None, Item::State(state, _) | Item::Last(state)) => {
                tracing::debug!(entity = %state.key, link = self.settings.name, "the filter dropped a state");
                self.forget(context.now, state.key, context.strategies, context.tunnels);
            }
            (None, _) => {}
        }
        self.filtered = filtered;
    }

    /// Stops answering for an entity's far ghost.
    pub fn forget(&mut self, now: Time, key: Key, strategies: &mut Strategies, tunnels: &mut Tunnels) {
        tunnels.forget(now, self.peer, key);
        self.thinner.forget(key, strategies);
        self.delay.iter_mut().for_each(|delay| delay.forget(now, key));
    }

    pub fn handle_timeout(&mut self, context: &mut Context<'_>) {
        self.thinner.handle_timeout(context.now, |key| context.receiver.ghost(key), &mut self.queue);
        self.delay.iter_mut().for_each(|delay| delay.handle_timeout(context.now, context.strategies, &mut self.queue));
    }

    pub fn poll_timeout(&self) -> Option<Time> {
        self.thinner.poll_timeout().into_iter().chain(self.delay.as_ref().and_then(Delay::poll_timeout)).min()
    }

    pub fn poll_transmit(&mut self) -> Option<(SocketAddr, &[u8])> {
        self.queue.pop().inspect(|(_, datagram)| self.counts.sent += Traffic::of(datagram))
    }

    pub fn stop(&mut self, now: Time, strategies: &mut Strategies) {
        self.delay.iter_mut().for_each(|delay| delay.stop(now, strategies, &mut self.queue));
    }

    pub fn share_knowledge(&self, strategies: &mut Strategies) {
        self.thinner.share_knowledge(strategies);
        self.delay.iter().for_each(|delay| delay.thinner.share_knowledge(strategies));
    }

    fn encode(&mut self, origin: Origin, from: Option<&LinkSettings>, item: Item<'_>, context: &mut Context<'_>) {
        if let Role::Tunnel(_) = self.settings.role {
            if let (true, Item::Other(bytes)) = (self.is_down, item) {
                self.counts.missed_events += wire::events(bytes).count() as u64;
            }
            return self.counts.sent += context.tunnels.send(context.now, self.peer, item);
        }
        let Some(thinning) = self.settings.thinning(from) else {
            if let Item::Other(bytes) = item {
                // An event may name entities that came by a link that does thin.
                self.thinner.update_named(bytes, context.now, |key| context.receiver.ghost(key), &mut self.queue);
            }
            return self.queue.pass(origin.sender, item);
        };
        // Our own entities' rates have been through the learner already.
        let fitted = thinning.fitted && origin.link != LinkId::OWN;
        match &mut self.delay {
            Some(delay) if fitted => delay.push(context.now, origin.sender, item, &thinning.policy),
            _ => {
                let step = Step {
                    now: context.now,
                    sender: origin.sender,
                    settings: item.settings(&thinning.policy),
                    ahead: fitted.then_some(&[]),
                };
                self.thinner.send(item, &step, |key| context.receiver.ghost(key), context.strategies, &mut self.queue);
            }
        }
    }

    /// What the filter leaves of an item. A state's bytes are built in `buffer`.
    fn filter<'a>(&mut self, item: Item<'a>, buffer: &'a mut Vec<u8>) -> Option<Item<'a>> {
        let [bytes, attributes] = item.bytes();
        let verdict = match item {
            Item::End => return Some(item),
            _ => self.judge(bytes),
        };
        buffer.clear();
        match verdict {
            Verdict::Deactivate => PduMut::append(buffer, bytes).deactivate(),
            _ => buffer.extend_from_slice(bytes),
        }
        for (_, attribute) in wire::pieces(attributes) {
            if self.judge(attribute) == Verdict::Keep {
                buffer.extend_from_slice(attribute);
            }
        }
        let (bytes, attributes) = buffer.split_at(bytes.len());
        let kept = |state: State<'_>| State { key: state.key, bytes, attributes };
        match (verdict, item) {
            (Verdict::Drop, _) => None,
            (Verdict::Deactivate, Item::State(state, _) | Item::Refused(state)) | (_, Item::Last(state)) => {
                Some(Item::Last(kept(state)))
            }
            (_, Item::State(state, source)) => Some(Item::State(kept(state), source)),
            (_, Item::Refused(state)) => Some(Item::Refused(kept(state))),
            (_, Item::Other(_) | Item::End) => Some(item),
        }
    }

    fn judge(&mut self, bytes: &[u8]) -> Verdict {
        let verdict = wire::split(bytes).flatten().next().map_or(Verdict::Drop, |pdu| self.outbound.judge(&pdu));
        self.counts.filtered_out += u64::from(verdict == Verdict::Drop);
        verdict
    }
}
