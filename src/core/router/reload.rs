//! New settings for a running router.
//!
//! A moving entity meets new filters with its next state, but a parked one may be silent for a minute. So each parked
//! entity is put through them unasked, a few at a time, lest the states that this sends overflow their receivers.

use std::{
    collections::{BTreeSet, VecDeque},
    time::Duration,
};

use super::{
    LinkId, Router, Settings,
    item::{Item, State},
    link::Context,
    loops::Origin,
};
use crate::core::{
    motion::Time,
    receiver::{Ghost, Key},
    wire,
};

/// Parked entities that are filtered again at a time, and the time between.
const SLICE: usize = 64;
const PERIOD: Duration = Duration::from_millis(3);

/// The parked entities that have yet to meet new filters.
#[derive(Debug, Default)]
pub(super) struct Refiltering {
    keys: VecDeque<Key>,
    /// The links whose outbound filters have changed.
    links: BTreeSet<usize>,
    next: Time,
}

impl Refiltering {
    pub fn poll_timeout(&self) -> Option<Time> {
        (!self.keys.is_empty()).then_some(self.next)
    }
}

impl Router {
    pub(super) fn reconfigure(&mut self, now: Time, settings: Settings) {
        let outbound_before: Vec<_> = self.links.iter().map(|link| link.settings.outbound.clone()).collect();
        self.filter.reconfigure(settings.filter.clone(), self.receiver.ghosts());
        for (link, new) in self.links.iter_mut().zip(&settings.links) {
            link.reconfigure(new.clone(), &self.receiver);
        }
        self.settings =
            Settings { keeps_own: self.settings.keeps_own, tells_news: self.settings.tells_news, ..settings };
        self.make_room(self.own.len());
        self.reconfigure_tunnels(now);

        for (index, (link, before)) in self.links.iter().zip(&outbound_before).enumerate() {
            if link.settings.direction.sends() && link.settings.outbound != *before {
                self.refiltering.links.insert(index);
            }
        }
        self.refiltering.keys = self.receiver.ghosts().filter(|ghost| is_parked(ghost, now)).map(Ghost::key).collect();
        self.refilter(now);
    }

    /// Puts the next few parked entities through the filters.
    pub(super) fn refilter(&mut self, now: Time) {
        let links = std::mem::take(&mut self.refiltering.links);
        for _ in 0..SLICE {
            let Some(key) = self.refiltering.keys.pop_front() else { return };
            self.remove_if_unwanted(now, key);
            links.iter().for_each(|&link| self.offer(now, key, link));
        }
        self.refiltering.links = links;
        self.refiltering.next = now + PERIOD;
    }

    /// Deactivates someone else's parked entity, if the filters no longer let it in.
    fn remove_if_unwanted(&mut self, now: Time, key: Key) {
        let ghost = self.receiver.ghost(key).filter(|ghost| is_parked(ghost, now) && !self.own.contains(&key));
        let Some(ghost) = ghost else { return };
        // The first link's entities have no origin if they go nowhere.
        let origin = self.guard.origin(key).unwrap_or(Origin { link: LinkId(0), sender: ghost.sender() });
        let state = ghost.restated(now).to_vec();
        let kept = self.links[origin.link.0].inbound.apply(&state).and_then(|kept| self.filter.apply(kept));
        let last = kept.filter(|kept| wire::split(kept).flatten().any(|pdu| pdu.is_deactivation()));
        if let Some(last) = last.map(<[u8]>::to_vec) {
            self.route(now, origin, &last);
        }
    }

    /// Restates a parked entity to a link, whose filter then passes, drops or deactivates it.
    fn offer(&mut self, now: Time, key: Key, link: usize) {
        let Some(ghost) = self.receiver.ghost(key).filter(|ghost| is_parked(ghost, now)) else { return };
        let Some(origin) = self.live_origin(ghost).filter(|origin| origin.link.0 != link) else { return };
        let bytes = ghost.restated(now).to_vec();
        let state = Item::State(State { key, bytes: &bytes, attributes: &[] }, ghost);
        let mut context =
            Context { now, receiver: &self.receiver, strategies: &mut self.strategies, tunnels: &mut self.tunnels };
        for item in [state, Item::End] {
            self.links[link].send(origin, self.settings.links.get(origin.link.0), item, &mut context);
        }
    }
}

fn is_parked(ghost: &Ghost, now: Time) -> bool {
    ghost.is_described() && ghost.extrapolation().is_still() && !ghost.is_stale(now)
}
