//! The path of a datagram that has passed the filters.

use std::net::SocketAddr;

use super::{
    Event, LinkId, Router, Settings, Traffic,
    item::{self, Item, Parsed, Piece, State},
    link::{Context, Link},
    loops::{self, Origin},
};
use crate::core::{
    diagnosis::Kind,
    motion::Time,
    receiver::{Ghost, Key, Notice},
    wire,
};

impl Router {
    #[inline]
    pub(super) fn route(&mut self, now: Time, origin: Origin, datagram: &[u8]) {
        if origin.link != LinkId::OWN && self.destinations(origin.link).next().is_none() {
            self.take_in(now, origin.link, origin.sender, datagram);
        } else {
            self.pass_on(now, origin, datagram);
        }
    }

    /// A datagram that has nowhere to go is only for the ghosts, and cannot be in a loop.
    fn take_in(&mut self, now: Time, link: LinkId, sender: SocketAddr, datagram: &[u8]) {
        let origin = Origin { link, sender };
        for pdu in wire::split(datagram) {
            self.count(link, Traffic::of_pdu(&pdu));
            if !self.refuses_own_id(now, origin, &pdu) {
                let living = self.receiver.count();
                self.update_ghost(now, sender, &pdu);
                self.tell(now, origin, &pdu, living);
            }
        }
    }

    fn pass_on(&mut self, now: Time, origin: Origin, datagram: &[u8]) {
        for piece in item::pieces(datagram) {
            match origin.link {
                LinkId::OWN => self.route_own(now, origin, &piece),
                _ => self.route_heard(now, origin, &piece),
            }
        }
        if datagram.is_empty() && !self.guard.is_repeat(now, origin, datagram) {
            self.forward(now, origin, Item::Other(datagram));
        }
        self.forward(now, origin, Item::End);
    }

    #[inline]
    fn count(&mut self, link: LinkId, traffic: Traffic) {
        self.links[link.0].counts.received += traffic;
        self.counts.received += traffic;
    }

    fn route_own(&mut self, now: Time, origin: Origin, piece: &Piece<'_>) {
        let living = self.receiver.count();
        let Some(key) = piece.key().filter(|_| self.settings.keeps_own) else {
            self.tell(now, origin, &piece.pdu, living);
            self.remember_own(now, origin, piece);
            return self.forward(now, origin, Item::Other(piece.bytes));
        };
        // Our own entities take none of the room that is meant for other people's.
        self.make_room(self.own.len() + 1);
        let taken = self.receiver.handle_pdu(now, origin.sender, &piece.pdu, |_| ()).is_some();
        match self.receiver.ghost(key) {
            Some(_) => self.own.insert(key),
            None => self.own.remove(&key),
        };
        self.make_room(self.own.len());
        self.tell(now, origin, &piece.pdu, living);
        if !taken || self.receiver.ghost(key).is_none() {
            self.remember_own(now, origin, piece);
        }
        self.forward_state(now, origin, key, piece, taken);
    }

    /// Lets the guard know our own bytes, should they come back.
    fn remember_own(&mut self, now: Time, origin: Origin, piece: &Piece<'_>) {
        if self.links.len() > 1 {
            self.guard.is_repeat(now, origin, piece.bytes);
        }
    }

    fn route_heard(&mut self, now: Time, origin: Origin, piece: &Piece<'_>) {
        self.count(origin.link, piece.traffic());
        if self.refuses_own_id(now, origin, &piece.pdu) {
            return;
        }
        let key = piece.key();
        let mut is_new = false;
        if let Some(key) = key {
            let ghost = self.receiver.ghost(key);
            is_new = ghost.is_none();
            let restates = self.links[origin.link.0].peer.is_some();
            match self.guard.judge(now, origin, restates, piece, ghost) {
                loops::Verdict::Accept => {}
                loops::Verdict::Moved => {
                    self.links[origin.link.0].forget(now, key, &mut self.strategies, &mut self.tunnels)
                }
                loops::Verdict::Echo => return self.refuse_echo(now, origin, key),
            }
        }
        let living = self.receiver.count();
        let ghost = self.update_ghost(now, origin.sender, &piece.pdu);
        let taken = ghost.is_some();
        let lives = ghost.is_some_and(|ghost| !ghost.pdu().state.is_deactivated());
        // Only a living ghost's states are known by their stamps.
        if !lives && self.guard.is_repeat(now, origin, piece.bytes) {
            return self.report_loop(now, origin, || "a PDU".into());
        }
        self.tell(now, origin, &piece.pdu, living);
        if let Some(key) = key.filter(|_| is_new && lives) {
            self.guard.admit(key, origin);
        }
        match key {
            Some(key) => self.forward_state(now, origin, key, piece, taken),
            None => self.forward(now, origin, Item::Other(piece.bytes)),
        }
    }

    /// Gives the receiver someone else's PDU. Returns the ghost that it changed or deactivated.
    #[inline]
    fn update_ghost(&mut self, now: Time, sender: SocketAddr, pdu: &Parsed<'_>) -> Option<&Ghost> {
        let notify = |notice: Notice| {
            self.events.extend(self.diagnosis.handle_notice(now, sender, notice).cloned().map(Event::Finding));
        };
        let ghost = self.receiver.handle_pdu(now, sender, pdu, notify);
        self.counts.appeared += u64::from(ghost.is_some_and(Ghost::has_just_appeared));
        self.counts.malformed += u64::from(pdu.is_err());
        ghost
    }

    /// `taken` is whether the receiver took the state.
    fn forward_state(&mut self, now: Time, origin: Origin, key: Key, piece: &Piece<'_>, taken: bool) {
        let state = State { key, bytes: piece.bytes, attributes: piece.attributes };
        let item = match self.receiver.ghost(key) {
            _ if !taken => Item::Refused(state),
            Some(source) => Item::State(state, source),
            None => {
                piece.pdu.iter().for_each(|pdu| self.guard.deactivate(now, key, origin, pdu.header.stamp));
                Item::Last(state)
            }
        };
        let mut context =
            Context { now, receiver: &self.receiver, strategies: &mut self.strategies, tunnels: &mut self.tunnels };
        Self::send_on(&mut self.links, &self.settings, origin, item, &mut context);
    }

    fn forward(&mut self, now: Time, origin: Origin, item: Item<'_>) {
        let mut context =
            Context { now, receiver: &self.receiver, strategies: &mut self.strategies, tunnels: &mut self.tunnels };
        Self::send_on(&mut self.links, &self.settings, origin, item, &mut context);
    }

    fn send_on(links: &mut [Link], settings: &Settings, origin: Origin, item: Item<'_>, context: &mut Context<'_>) {
        let from = settings.links.get(origin.link.0);
        for (index, link) in links.iter_mut().enumerate() {
            if index != origin.link.0 && link.settings.direction.sends() {
                link.send(origin, from, item, context);
            }
        }
    }

    fn destinations(&self, from: LinkId) -> impl Iterator<Item = &Link> {
        let others = self.links.iter().enumerate().filter(move |(index, _)| *index != from.0);
        others.map(|(_, link)| link).filter(|link| link.settings.direction.sends())
    }

    /// Whether someone else has sent a state of one of our own entities, which is then reported.
    #[inline]
    fn refuses_own_id(&mut self, now: Time, origin: Origin, pdu: &Parsed<'_>) -> bool {
        let key = item::key(pdu).filter(|key| !self.own.is_empty() && self.own.contains(key));
        key.inspect(|&key| self.refuse_own_id(now, origin, key, pdu)).is_some()
    }

    #[cold]
    fn refuse_own_id(&mut self, now: Time, origin: Origin, key: Key, pdu: &Parsed<'_>) {
        if self.receiver.ghost(key).is_some_and(|ghost| self.guard.is_echo(now, origin, pdu, ghost)) {
            return self.refuse_echo(now, origin, key);
        }
        let detail = || format!("entity {key} is also one of this daemon's own");
        let finding = self.diagnosis.report_entity(now, Kind::SharedId, origin.sender, key, detail);
        self.events.extend(finding.cloned().map(Event::Finding));
    }

    fn refuse_echo(&mut self, now: Time, origin: Origin, key: Key) {
        tracing::debug!(entity = %key, sender = %origin.sender, "dropped a state that came by a second path");
        self.report_loop(now, origin, || format!("entity {key}"));
    }

    fn report_loop(&mut self, now: Time, origin: Origin, what: impl FnOnce() -> String) {
        let link = &mut self.links[origin.link.0];
        link.counts.looped += 1;
        let detail = || format!("{} came by a second path, on link {}, and was dropped", what(), link.settings.name);
        let finding = self.diagnosis.report(now, Kind::Loop, Some(origin.sender), 1, detail);
        self.events.extend(finding.cloned().map(Event::Finding));
    }
}
