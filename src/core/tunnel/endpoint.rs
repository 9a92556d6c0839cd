//! One UDP socket's end of a tunnel, which dials one peer or accepts many.

use std::{
    collections::{BTreeMap, VecDeque},
    net::SocketAddr,
};

use bytes::BytesMut;
use quinn_proto::{ClientConfig, Connection, ConnectionHandle, DatagramEvent, EndpointEvent, Incoming};

use super::{
    End, Failure, LONG_AGO, Packet, Peer, Settings,
    credentials::SERVER_NAME,
    pacer::{Pacer, headers},
    quic::{self, Clock},
};
use crate::core::{motion::Time, receiver::Key};

/// The most peers of one endpoint.
const MAX_PEERS: usize = 256;
/// With this many handshakes under way, a caller must first prove its address.
const BUSY_HANDSHAKES: usize = 16;
/// Seconds that a handshake may hear nothing, beyond the time that its packets take.
const HANDSHAKE_SILENCE: f64 = 10.0;
/// QUIC waits ever longer between tries, so a call with no answer after these seconds is made afresh.
const CALL_SILENCE: f64 = 2.2;
/// One call in so many waits as long as any handshake, in case the link is very slow.
const PATIENT_CALL: u64 = 8;
/// Seconds that a dialler waits after a refusal.
const REDIAL_AFTER: f64 = 2.0;
/// Seconds, beyond three round trips, in which a peer must answer when another calls from its host.
const ROLL_CALL: f64 = 1.5;

/// One connection of an endpoint. No number is used twice.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PeerId(u64);

/// Something that happened at an endpoint.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Event {
    /// A peer has shown the key. Give it every living ghost, and then all that should go to it.
    Up(PeerId, SocketAddr),
    /// A plain DIS datagram from a peer's site.
    Datagram(PeerId, Vec<u8>),
    /// The source of one of a peer's entities has missed a heartbeat, and the entity is not being restated.
    Silence(PeerId, Key),
    /// A peer is no more. So many events were given to it after it was last heard.
    Down(PeerId, Failure, u64),
    /// A handshake with this address failed.
    Refused(SocketAddr, Failure),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Stage {
    Handshake,
    /// Authentic since this time. It may be a restart of a peer on the same host, and must not be
    /// sent that one's entities, so it waits for those peers to answer or be closed.
    RollCall(Time),
    Up,
    /// Reported, and kept until QUIC has finished with it.
    Ended,
}

#[derive(Debug)]
struct Entry {
    handle: ConnectionHandle,
    peer: Peer,
    stage: Stage,
}

#[derive(Debug)]
struct Dialler {
    config: ClientConfig,
    address: Option<SocketAddr>,
    /// When to call, if no call is under way.
    call_at: Option<Time>,
    /// Each call goes on from the last one's, so that redialling keeps to the cap too.
    pacer: Pacer,
}

/// One end of a tunnel. It does no I/O, and time is an argument.
///
/// Give it packets and timeouts, and give its [peers](Self::peer_mut) traffic. After each, take its
/// [events](Self::poll_event) and its [packets](Self::poll_transmit).
#[derive(Debug)]
pub struct Endpoint {
    quic: quinn_proto::Endpoint,
    /// It starts at the first time given.
    clock: Option<Clock>,
    settings: Settings,
    dialler: Option<Dialler>,
    entries: BTreeMap<PeerId, Entry>,
    connections: u64,
    /// Answers that belong to no connection, which share one cap.
    answers: VecDeque<Packet>,
    answer_pacer: Pacer,
    events: VecDeque<Event>,
}

impl Endpoint {
    /// An end that dials does so once it has an [address](Self::set_address), and redials for ever.
    pub fn new(End { credentials, dials, settings }: &End) -> Self {
        let pacer = Pacer::new(settings.bandwidth);
        let accepting = Some(credentials).filter(|_| !dials);
        let dialler = || Dialler { config: quic::client(credentials), address: None, call_at: Some(LONG_AGO), pacer };
        Self {
            quic: quinn_proto::Endpoint::new(quic::endpoint(accepting), accepting.map(quic::server), false, None),
            clock: None,
            settings: *settings,
            dialler: dials.then(dialler),
            entries: BTreeMap::new(),
            connections: 0,
            answers: VecDeque::new(),
            answer_pacer: pacer,
            events: VecDeque::new(),
        }
    }

    fn clock(&mut self, now: Time) -> Clock {
        *self.clock.get_or_insert_with(|| Clock::new(now))
    }

    /// Sets where the next call goes.
    pub fn set_address(&mut self, address: SocketAddr) {
        if let Some(dialler) = &mut self.dialler {
            dialler.address = Some(address);
        }
    }

    /// Changes the settings and keeps the connections.
    pub fn reconfigure(&mut self, now: Time, settings: Settings) {
        self.settings = settings;
        self.answer_pacer.set_bandwidth(settings.bandwidth);
        self.entries.values_mut().for_each(|entry| entry.peer.reconfigure(now, settings));
    }

    /// A peer that is up.
    pub fn peer(&self, id: PeerId) -> Option<&Peer> {
        self.entries.get(&id).filter(|entry| entry.stage == Stage::Up).map(|entry| &entry.peer)
    }

    /// A peer that is up, to be given traffic.
    pub fn peer_mut(&mut self, id: PeerId) -> Option<&mut Peer> {
        self.entries.get_mut(&id).filter(|entry| entry.stage == Stage::Up).map(|entry| &mut entry.peer)
    }

    /// Takes in a UDP datagram.
    pub fn handle_packet(&mut self, now: Time, from: SocketAddr, packet: &[u8]) {
        let mut answer = Vec::new();
        let instant = self.clock(now).instant(now);
        match self.quic.handle(instant, from, None, None, BytesMut::from(packet), &mut answer) {
            Some(DatagramEvent::ConnectionEvent(handle, event)) => {
                if let Some(entry) = self.entries.values_mut().find(|entry| entry.handle == handle) {
                    entry.peer.handle_packet(now, event, packet.len());
                }
            }
            Some(DatagramEvent::NewConnection(incoming)) => self.accept(now, incoming, &mut answer),
            Some(DatagramEvent::Response(_)) | None => {}
        }
        if !answer.is_empty() && self.answer_pacer.free_at() <= now {
            self.answer_pacer.spend(now, answer.len() + headers(from));
            self.answers.push_back(Packet { to: from, bytes: answer });
        }
        self.advance_stages(now);
    }

    fn accept(&mut self, now: Time, incoming: Incoming, answer: &mut Vec<u8>) {
        let from = incoming.remote_address();
        let handshakes = self.entries.values().filter(|entry| !entry.peer.is_authentic()).count();
        if self.entries.len() - handshakes >= MAX_PEERS || handshakes >= MAX_PEERS {
            _ = self.quic.refuse(incoming, answer);
        } else if handshakes >= BUSY_HANDSHAKES && incoming.may_retry() {
            if let Err(error) = self.quic.retry(incoming, answer) {
                self.quic.ignore(error.into_incoming());
            }
        } else {
            let instant = self.clock(now).instant(now);
            match self.quic.accept(incoming, instant, answer, None) {
                Ok(accepted) => self.add(now, accepted, Pacer::new(self.settings.bandwidth)),
                Err(error) => self.events.push_back(Event::Refused(from, error.cause.into())),
            }
        }
    }

    fn add(&mut self, now: Time, (handle, connection): (ConnectionHandle, Connection), pacer: Pacer) {
        self.connections += 1;
        let peer = Peer::new(now, connection, self.clock(now), self.settings, pacer);
        self.entries.insert(PeerId(self.connections), Entry { handle, peer, stage: Stage::Handshake });
    }

    /// When [`handle_timeout`](Self::handle_timeout) is next needed. Traffic for a peer may bring it forward.
    pub fn poll_timeout(&self) -> Option<Time> {
        let call = self.dialler.as_ref().and_then(|dialler| dialler.address.and(dialler.call_at));
        let peers = self.entries.values().map(|entry| entry.peer.poll_timeout().min(self.stage_deadline(entry)));
        peers.chain(call).min().filter(|&time| time != Time::MAX)
    }

    /// Dials, flushes, repairs and restates, as each falls due.
    pub fn handle_timeout(&mut self, now: Time) {
        self.dial(now);
        for entry in self.entries.values_mut().filter(|entry| entry.peer.poll_timeout() <= now) {
            entry.peer.handle_timeout(now);
        }
        self.advance_stages(now);
    }

    fn dial(&mut self, now: Time) {
        let instant = self.clock(now).instant(now);
        let Some(dialler) = &mut self.dialler else { return };
        let Some(address) = dialler.address.filter(|_| dialler.call_at.is_some_and(|time| time <= now)) else { return };
        match self.quic.connect(instant, dialler.config.clone(), address, SERVER_NAME) {
            Ok(connected) => {
                dialler.call_at = None;
                let pacer = dialler.pacer;
                self.add(now, connected, pacer);
            }
            Err(error) => {
                dialler.call_at = Some(now.shifted(REDIAL_AFTER));
                self.events.push_back(Event::Refused(address, Failure::Other(error.to_string())));
            }
        }
    }

    fn stage_deadline(&self, entry: &Entry) -> Time {
        match entry.stage {
            Stage::Handshake => {
                let is_brief = self.dialler.is_some()
                    && !entry.peer.has_answered()
                    && !self.connections.is_multiple_of(PATIENT_CALL);
                let silence = if is_brief { CALL_SILENCE } else { HANDSHAKE_SILENCE };
                entry.peer.heard.shifted(silence + entry.peer.pacer.exchange_seconds())
            }
            Stage::RollCall(since) => {
                let slowest = self.unanswering(entry, since).map(|(_, other)| other.peer.connection.rtt()).max();
                slowest.map_or(since, |round_trip| since.shifted(ROLL_CALL) + 3 * round_trip)
            }
            Stage::Up | Stage::Ended => Time::MAX,
        }
    }

    /// The peers on a caller's host that have not been heard since it called.
    fn unanswering(&self, caller: &Entry, since: Time) -> impl Iterator<Item = (&PeerId, &Entry)> {
        let host = caller.peer.address().ip();
        let is_suspect = move |other: &Entry| other.stage == Stage::Up && other.peer.address().ip() == host;
        self.entries
            .iter()
            .filter(move |(_, other)| is_suspect(other) && other.peer.heard < since && other.peer.failure.is_none())
    }

    fn advance_stages(&mut self, now: Time) {
        for entry in self.entries.values_mut() {
            while let Some(event) = entry.peer.connection.poll_endpoint_events() {
                if let Some(event) = self.quic.handle_event(entry.handle, event) {
                    entry.peer.connection.handle_event(event);
                }
            }
        }
        while let Some(id) = self.entries.iter().find(|(_, entry)| self.is_ripe(entry, now)).map(|(id, _)| *id) {
            self.advance(now, id);
        }
    }

    /// Whether an entry should leave its stage.
    fn is_ripe(&self, entry: &Entry, now: Time) -> bool {
        match entry.stage {
            Stage::Ended => entry.peer.is_finished(),
            Stage::Handshake if entry.peer.is_authentic() => true,
            _ => entry.peer.failure.is_some() || self.stage_deadline(entry) <= now,
        }
    }

    fn advance(&mut self, now: Time, id: PeerId) {
        let entry = &self.entries[&id];
        let since = if let Stage::RollCall(since) = entry.stage { since } else { now };
        let unanswering: Vec<PeerId> = self.unanswering(entry, since).map(|(id, _)| *id).collect();
        let stage = match (entry.stage, entry.peer.failure.clone()) {
            (Stage::Ended, _) => return drop(self.entries.remove(&id)),
            (Stage::Handshake, None) if entry.peer.is_authentic() => {
                unanswering.into_iter().for_each(|other| self.entry(other).peer.ping(now));
                Stage::RollCall(now)
            }
            (Stage::RollCall(_), None) => {
                unanswering.into_iter().for_each(|other| self.end(now, other, Failure::Stopped));
                let address = self.entries[&id].peer.address();
                self.events.push_back(Event::Up(id, address));
                Stage::Up
            }
            (_, failure) => return self.end(now, id, failure.unwrap_or(Failure::Silence)),
        };
        self.entry(id).stage = stage;
    }

    fn entry(&mut self, id: PeerId) -> &mut Entry {
        self.entries.get_mut(&id).expect("the ID was just taken from the entries")
    }

    fn end(&mut self, now: Time, id: PeerId, failure: Failure) {
        let Entry { peer, stage, .. } = self.entries.get_mut(&id).expect("the ID was just taken from the entries");
        let was_up = std::mem::replace(stage, Stage::Ended) == Stage::Up;
        while let Some(datagram) = peer.poll_datagram(now).filter(|_| was_up) {
            self.events.push_back(Event::Datagram(id, datagram));
        }
        peer.close(now, failure.clone(), "");
        if let Some(dialler) = &mut self.dialler {
            let at_once = failure == Failure::Silence || was_up && failure == Failure::Stopped;
            (dialler.call_at, dialler.pacer) =
                (Some(now.shifted(if at_once { 0.0 } else { REDIAL_AFTER })), peer.pacer);
        }
        let is_unanswered = self.dialler.is_some() && !peer.has_answered() && !peer.connection.is_drained();
        self.events.push_back(match was_up {
            true => Event::Down(id, failure, peer.unanswered_events),
            false => Event::Refused(peer.address(), failure),
        });
        // There is no one to say goodbye to.
        if is_unanswered && let Some(entry) = self.entries.remove(&id) {
            self.quic.handle_event(entry.handle, EndpointEvent::drained());
        }
    }

    /// The next thing that happened.
    pub fn poll_event(&mut self, now: Time) -> Option<Event> {
        self.events.pop_front().or_else(|| {
            let mut up = self.entries.iter_mut().filter(|(_, entry)| entry.stage == Stage::Up);
            up.find_map(|(&id, Entry { peer, .. })| match peer.poll_datagram(now) {
                Some(datagram) => Some(Event::Datagram(id, datagram)),
                None => peer.poll_silence().map(|key| Event::Silence(id, key)),
            })
        })
    }

    /// The next packet to send.
    pub fn poll_transmit(&mut self) -> Option<Packet> {
        self.answers.pop_front().or_else(|| self.entries.values_mut().find_map(|entry| entry.peer.packets.pop_front()))
    }

    /// Sends what waits and tells each peer that this end is stopping. Take the packets, then drop it.
    pub fn stop(&mut self, now: Time) {
        self.dialler = None;
        self.quic.set_server_config(None);
        for entry in self.entries.values_mut() {
            entry.peer.stop(now);
            entry.stage = Stage::Ended;
        }
    }
}
