//! Tunnels as links.
//!
//! A tunnel's configured link carries nothing itself. Each of its peers is a further link with the
//! same settings, after the configured ones, so that a hub routes between its peers.

use std::net::SocketAddr;

use serde::Serialize;

use super::{
    Event, LinkCounts, LinkId, LinkSettings, OWN_SENDER, Role, Router, Traffic,
    item::{Item, State},
    link::{Context, Link},
    loops::Origin,
};
use crate::core::{
    diagnosis::Kind,
    motion::Time,
    receiver::{Ghost, Key},
    tunnel::{self, Endpoint, Failure, Packet, Peer, PeerId, Statistics},
};

/// Seconds between looks for a tunnel that is short of bandwidth.
const CHECK_PERIOD: f64 = 1.0;
/// Looks in a row that must find its thresholds widened. A catch-up widens them for a moment.
const LASTING: u32 = 5;

/// One of a tunnel's peers.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct PeerStatus {
    /// Where it is.
    pub address: SocketAddr,
    /// How its link is doing.
    #[serde(flatten)]
    pub statistics: Statistics,
}

/// What makes a link a peer's.
#[derive(Debug, Clone, Copy)]
pub(super) struct PeerLink {
    /// Its tunnel's configured link.
    tunnel: LinkId,
    id: PeerId,
    /// Its address and the time when it came up. It is known by that address even after it moves.
    address: SocketAddr,
    since: Time,
    /// The PDUs that it had dropped at the last look, and the looks in a row that found it widened.
    dropped: u64,
    widened: u32,
}

/// The endpoint of each configured link that is a tunnel.
#[derive(Debug)]
pub(super) struct Tunnels {
    endpoints: Vec<(LinkId, Endpoint)>,
    next_check: Time,
}

impl Tunnels {
    pub fn new(links: &[LinkSettings]) -> Self {
        let endpoint = |(index, link): (usize, &LinkSettings)| match &link.role {
            Role::Tunnel(end) => Some((LinkId(index), Endpoint::new(end))),
            _ => None,
        };
        Self { endpoints: links.iter().enumerate().filter_map(endpoint).collect(), next_check: Time::ZERO }
    }

    pub fn endpoint(&mut self, link: LinkId) -> Option<&mut Endpoint> {
        self.endpoints.iter_mut().find(|(id, _)| *id == link).map(|(_, endpoint)| endpoint)
    }

    fn peer(&self, link: PeerLink) -> Option<&Peer> {
        self.endpoints.iter().find(|(id, _)| *id == link.tunnel)?.1.peer(link.id)
    }

    fn peer_mut(&mut self, link: Option<PeerLink>) -> Option<&mut Peer> {
        link.and_then(|link| self.endpoint(link.tunnel)?.peer_mut(link.id))
    }

    /// Gives an item to a link's peer, if it has one. Returns the PDUs given.
    pub fn send(&mut self, now: Time, link: Option<PeerLink>, item: Item<'_>) -> Traffic {
        let Some(peer) = self.peer_mut(link) else { return Traffic::default() };
        match item {
            Item::State(state, source) if source.is_described() => peer.handle_state(now, source, state.attributes),
            Item::Last(state) if peer.carries(state.key) => peer.handle_last(now, state.bytes, state.attributes),
            // A late copy would move a far ghost that the tunnel answers for.
            Item::Refused(state) if peer.carries(state.key) => return Traffic::default(),
            Item::State(..) | Item::Last(_) | Item::Refused(_) => peer.handle_other(now, &item.bytes().concat()),
            Item::Other(bytes) => peer.handle_other(now, bytes),
            Item::End => {}
        }
        let [mut traffic, attributes] = item.bytes().map(Traffic::of);
        traffic += attributes;
        traffic
    }

    pub fn forget(&mut self, now: Time, link: Option<PeerLink>, key: Key) {
        if let Some(peer) = self.peer_mut(link) {
            peer.handle_gone(now, key);
        }
    }

    pub fn poll_timeout(&self) -> Option<Time> {
        self.endpoints.iter().filter_map(|(_, endpoint)| endpoint.poll_timeout()).min()
    }

    pub fn stop(&mut self, now: Time) {
        self.endpoints.iter_mut().for_each(|(_, endpoint)| endpoint.stop(now));
    }
}

impl Router {
    /// Takes in a UDP packet from a tunnel's socket.
    pub fn handle_packet(&mut self, now: Time, link: LinkId, from: SocketAddr, packet: &[u8]) {
        if let Some(endpoint) = self.tunnels.endpoint(link) {
            endpoint.handle_packet(now, from, packet);
            self.take_tunnel_events(now, link);
        }
    }

    /// Sets where a tunnel dials.
    pub fn set_address(&mut self, link: LinkId, address: SocketAddr) {
        self.tunnels.endpoint(link).into_iter().for_each(|endpoint| endpoint.set_address(address));
    }

    /// The next packet for a tunnel's socket.
    pub fn poll_packet(&mut self) -> Option<(LinkId, Packet)> {
        self.tunnels.endpoints.iter_mut().find_map(|(link, endpoint)| Some((*link, endpoint.poll_transmit()?)))
    }

    /// The peers of a tunnel.
    pub fn peers(&self, link: LinkId) -> impl Iterator<Item = PeerStatus> {
        let peers = self.peer_links(link).filter_map(|link| self.tunnels.peer(link.peer?));
        peers.map(|peer| PeerStatus { address: peer.address(), statistics: peer.statistics() })
    }

    fn peer_links(&self, tunnel: LinkId) -> impl Iterator<Item = &Link> {
        let links = self.links[self.settings.links.len()..].iter();
        links.filter(move |link| link.peer.is_some_and(|peer| peer.tunnel == tunnel))
    }

    /// A configured link's counts, with those of its peers.
    pub(super) fn counts_of(&self, link: LinkId) -> LinkCounts {
        let mut counts = self.links[link.0].counts();
        self.peer_links(link).for_each(|peer| add(&mut counts, peer.counts));
        counts
    }

    /// Passes new settings on to the endpoints and their peers.
    pub(super) fn reconfigure_tunnels(&mut self, now: Time) {
        for (link, endpoint) in &mut self.tunnels.endpoints {
            if let Role::Tunnel(end) = &self.settings.links[link.0].role {
                endpoint.reconfigure(now, end.settings);
            }
        }
        for link in &mut self.links {
            if let Some(peer) = link.peer {
                link.reconfigure(self.settings.links[peer.tunnel.0].clone(), &self.receiver);
            }
        }
    }

    pub(super) fn handle_tunnel_timeouts(&mut self, now: Time) {
        for index in 0..self.tunnels.endpoints.len() {
            let (link, endpoint) = &mut self.tunnels.endpoints[index];
            let link = *link;
            endpoint.handle_timeout(now);
            self.take_tunnel_events(now, link);
        }
        if now >= self.tunnels.next_check {
            self.tunnels.next_check = now.shifted(CHECK_PERIOD);
            (self.settings.links.len()..self.links.len()).for_each(|index| self.check_bandwidth(now, index));
        }
    }

    fn take_tunnel_events(&mut self, now: Time, tunnel: LinkId) {
        while let Some(event) = self.tunnels.endpoint(tunnel).and_then(|endpoint| endpoint.poll_event(now)) {
            match event {
                tunnel::Event::Up(id, address) => {
                    self.add_peer(now, PeerLink { tunnel, id, address, since: now, dropped: 0, widened: 0 });
                }
                tunnel::Event::Datagram(id, datagram) => {
                    if let Some((link, peer)) = self.find_peer(tunnel, id) {
                        self.handle_datagram(now, link, peer.address, &datagram);
                    }
                }
                tunnel::Event::Silence(id, key) => self.pass_silence_on(now, tunnel, id, key),
                tunnel::Event::Down(id, failure, missed_events) => {
                    self.links[tunnel.0].counts.missed_events += missed_events;
                    self.remove_peer(now, tunnel, id, &failure);
                }
                tunnel::Event::Refused(address, failure) => {
                    let name = &self.settings.links[tunnel.0].name;
                    self.report_tunnel(now, Kind::Tunnel, address, 1, format!("{name} cannot connect: {failure}"));
                }
            }
        }
    }

    /// Tells the other peers at once. Each hop would otherwise keep a dead entity for another heartbeat.
    fn pass_silence_on(&mut self, now: Time, tunnel: LinkId, id: PeerId, key: Key) {
        if self.find_peer(tunnel, id).is_some_and(|(link, _)| self.guard.pause(key, link)) {
            for link in &self.links {
                self.tunnels.peer_mut(link.peer).into_iter().for_each(|peer| peer.handle_silence(now, key));
            }
        }
    }

    fn find_peer(&self, tunnel: LinkId, id: PeerId) -> Option<(LinkId, PeerLink)> {
        let mut peers = self.links.iter().enumerate().filter_map(|(index, link)| Some((LinkId(index), link.peer?)));
        peers.find(|(_, peer)| (peer.tunnel, peer.id) == (tunnel, id))
    }

    fn add_peer(&mut self, now: Time, peer: PeerLink) {
        let mut link = Link::new(self.settings.links[peer.tunnel.0].clone(), Default::default());
        tracing::info!(link = link.settings.name, "connected to {}", peer.address);
        link.peer = Some(peer);
        link.is_down = false;
        self.links[peer.tunnel.0].is_down = false;
        let is_mended = |sender: SocketAddr| sender.ip() == peer.address.ip();
        self.diagnosis.retain(|finding| finding.kind != Kind::Tunnel || !finding.sender.is_some_and(is_mended));
        let vacant = (self.settings.links.len()..self.links.len()).find(|&index| self.links[index].peer.is_none());
        match vacant {
            Some(index) => self.links[index] = link,
            None => self.links.push(link),
        }
        self.catch_up(now, vacant.unwrap_or(self.links.len() - 1));
    }

    /// Sends a new peer every living entity.
    fn catch_up(&mut self, now: Time, index: usize) {
        if !self.links[index].settings.direction.sends() {
            return;
        }
        for ghost in self.receiver.ghosts().filter(|ghost| !ghost.is_stale(now)) {
            let Some(origin) = self.live_origin(ghost) else { continue };
            let bytes = if ghost.is_described() { ghost.pdu().to_vec() } else { ghost.pdu().to_update() };
            let item = Item::State(State { key: ghost.key(), bytes: &bytes, attributes: &[] }, ghost);
            let mut context =
                Context { now, receiver: &self.receiver, strategies: &mut self.strategies, tunnels: &mut self.tunnels };
            self.links[index].send(origin, None, item, &mut context);
        }
    }

    /// Where a ghost comes from, unless that was a peer that has gone. A site that reconnects must not
    /// be sent its own entities.
    pub(super) fn live_origin(&self, ghost: &Ghost) -> Option<Origin> {
        if self.own.contains(&ghost.key()) {
            return Some(Origin { link: LinkId::OWN, sender: OWN_SENDER });
        }
        self.guard.home(ghost.key()).filter(|origin| {
            origin.link.0 < self.settings.links.len()
                || self.links[origin.link.0].peer.is_some_and(|peer| peer.since < ghost.heard())
        })
    }

    fn remove_peer(&mut self, now: Time, tunnel: LinkId, id: PeerId, failure: &Failure) {
        let Some((link, peer)) = self.find_peer(tunnel, id) else { return };
        self.links[link.0].peer = None;
        let has_peers = self.peer_links(tunnel).next().is_some();
        self.links[tunnel.0].is_down = !has_peers;
        self.guard.vacate(link);
        let counts = self.links[link.0].counts;
        add(&mut self.links[tunnel.0].counts, counts);
        let detail = format!("{} has lost its peer: {failure}", self.settings.links[tunnel.0].name);
        self.report_tunnel(now, Kind::Tunnel, peer.address, 1, detail);
    }

    fn check_bandwidth(&mut self, now: Time, index: usize) {
        let Link { peer: Some(peer), settings: LinkSettings { name, role: Role::Tunnel(end), .. }, .. } =
            &mut self.links[index]
        else {
            return;
        };
        let Some(statistics) = self.tunnels.peer(*peer).map(Peer::statistics) else { return };
        let dropped = statistics.dropped() - std::mem::replace(&mut peer.dropped, statistics.dropped());
        let is_widened = statistics.position_threshold > end.settings.position_threshold.0;
        peer.widened = if is_widened { peer.widened + 1 } else { 0 };
        if dropped > 0 || peer.widened >= LASTING {
            let detail = format!("{name} is full, so its thresholds widen and PDUs that wait too long are dropped");
            let address = peer.address;
            self.report_tunnel(now, Kind::Bandwidth, address, dropped.max(1), detail);
        }
    }

    fn report_tunnel(&mut self, now: Time, kind: Kind, address: SocketAddr, count: u64, detail: String) {
        let finding = self.diagnosis.report(now, kind, Some(address), count, || detail);
        self.events.extend(finding.cloned().map(Event::Finding));
    }
}

fn add(counts: &mut LinkCounts, more: LinkCounts) {
    counts.received += more.received;
    counts.sent += more.sent;
    counts.filtered_in += more.filtered_in;
    counts.filtered_out += more.filtered_out;
    counts.looped += more.looped;
}
