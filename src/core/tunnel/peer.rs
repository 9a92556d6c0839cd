//! One connection to another daemon.

use std::{collections::VecDeque, net::SocketAddr};

use bytes::Bytes;
use quinn_proto::{Connection, ConnectionEvent, Dir, Event as QuicEvent, StreamId, VarInt};

use super::{
    Bandwidth, Failure, Settings, Statistics,
    capacity::Capacity,
    codec::Malformed,
    outbound::{Class, Outbound},
    pacer::{MAX_PACKET, Pacer, headers},
    quic::{self, Clock},
    session::Session,
    statistics::LossMeter,
};
use crate::core::{
    motion::Time,
    receiver::{Ghost, Key},
    wire,
};

/// After these seconds without a packet, which is two keep-alives, the far site's entities are not restated.
const SILENCE: f64 = 4.5;
/// QUIC's own bytes in a packet: header, tag, an acknowledgement and the heads of two frames.
const QUIC_OVERHEAD: f64 = 36.0;
/// Seconds of the bandwidth that the stream may have unacknowledged. More would only go stale in a break.
const STREAM_WINDOW: f64 = 3.0;

/// A UDP datagram to send.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Packet {
    /// Where to.
    pub to: SocketAddr,
    /// Its payload.
    pub bytes: Vec<u8>,
}

/// The link to one other daemon. What it is given goes out when its endpoint is next polled.
#[derive(Debug)]
pub struct Peer {
    pub(super) connection: Connection,
    clock: Clock,
    pub(super) pacer: Pacer,
    /// It is made only once the far end has shown the key.
    session: Option<Box<Session>>,
    settings: Settings,
    sending: Option<StreamId>,
    receiving: Option<StreamId>,
    /// Whether the pacer held back QUIC, which may have more to send.
    paced: bool,
    pub(super) packets: VecDeque<Packet>,
    pub(super) failure: Option<Failure>,
    /// When an authentic packet last came, and the count of QUIC frames that shows it.
    pub(super) heard: Time,
    frames_heard: u64,
    /// Events that it has been given since, which are lost if the connection ends.
    pub(super) unanswered_events: u64,
    /// Whether that was recent, as of the last timeout.
    alive: bool,
    quic_timeout: Time,
    /// When it last made packets. Traffic is dated by its arrival, which may be earlier.
    transmitted: Time,
    loss: LossMeter,
    capacity: Capacity,
    statistics: Statistics,
}

impl Peer {
    pub(super) fn new(now: Time, connection: Connection, clock: Clock, settings: Settings, pacer: Pacer) -> Self {
        let mut peer = Self {
            connection,
            clock,
            pacer,
            session: None,
            settings,
            sending: None,
            receiving: None,
            paced: true,
            packets: VecDeque::new(),
            failure: None,
            heard: now,
            frames_heard: 0,
            unanswered_events: 0,
            alive: true,
            quic_timeout: now,
            transmitted: now,
            loss: LossMeter::default(),
            capacity: Capacity::default(),
            statistics: Statistics::default(),
        };
        peer.reconfigure(now, settings);
        peer
    }

    pub(super) fn reconfigure(&mut self, now: Time, settings: Settings) {
        self.settings = settings;
        self.keep_to(settings.bandwidth);
        if let Some(Session { outbound, .. }) = self.session.as_deref_mut() {
            outbound.set_tolerance(now, settings.tolerance());
        }
    }

    fn keep_to(&mut self, bandwidth: Option<Bandwidth>) {
        self.pacer.set_bandwidth(bandwidth);
        self.connection.set_send_window(((self.pacer.rate() * STREAM_WINDOW) as u64).min(quic::WINDOW.into()));
        self.statistics.bandwidth = bandwidth.map(|bandwidth| bandwidth.0);
    }

    pub(super) fn has_answered(&self) -> bool {
        self.frames_heard > 0
    }

    /// Whether the far end has shown that it holds the key.
    pub(super) fn is_authentic(&self) -> bool {
        self.session.is_some()
    }

    /// Where the far end is now.
    pub fn address(&self) -> SocketAddr {
        self.connection.remote_address()
    }

    /// Takes the state that `ghost` has just been given, with the Attribute PDUs coupled to it.
    /// This also catches a new peer up.
    pub fn handle_state(&mut self, now: Time, ghost: &Ghost, attributes: &[u8]) {
        self.send_event_of(now, ghost.key());
        self.statistics.sent.count_plain(ghost.pdu().size() + attributes.len());
        if let Some(outbound) = self.outbound() {
            outbound.handle_state(now, ghost, attributes);
        }
    }

    /// Whether it answers for an entity's far ghost.
    pub fn carries(&self, key: Key) -> bool {
        self.session.as_ref().is_some_and(|session| session.outbound.carries(key))
    }

    /// Takes the state or update that deactivates an entity which it [carries](Self::carries).
    pub fn handle_last(&mut self, now: Time, bytes: &[u8], attributes: &[u8]) {
        let Some((key, pdu)) = wire::split(bytes).flatten().find_map(|pdu| Some((Key::of(&pdu)?, pdu))) else { return };
        self.send_event_of(now, key);
        self.statistics.sent.count_plain(bytes.len() + attributes.len());
        if let Some(outbound) = self.outbound() {
            outbound.handle_last(now, key, &pdu.body, attributes);
        }
    }

    /// Sends any waiting event that names an entity, so that its next state does not come first.
    fn send_event_of(&mut self, now: Time, key: Key) {
        if self.outbound().is_some_and(|outbound| outbound.hurry_event_of(now, key)) {
            self.transmit(now.max(self.transmitted));
        }
    }

    /// Takes any other PDU, or a piece of a datagram that cannot be read.
    pub fn handle_other(&mut self, now: Time, bytes: &[u8]) {
        self.statistics.sent.count_plain(bytes.len());
        self.unanswered_events += wire::events(bytes).count() as u64;
        if let Some(outbound) = self.outbound() {
            outbound.handle_other(now, bytes);
        }
    }

    /// Takes word that an entity has timed out, or no longer goes this way.
    pub fn handle_gone(&mut self, now: Time, key: Key) {
        if let Some(outbound) = self.outbound() {
            outbound.handle_gone(now, key);
        }
    }

    /// Takes word that an entity's source has missed a heartbeat, so the far end must stop restating it.
    pub fn handle_silence(&mut self, now: Time, key: Key) {
        if let Some(outbound) = self.outbound() {
            outbound.handle_silence(now, key);
        }
    }

    /// How the link is doing.
    pub fn statistics(&self) -> Statistics {
        let mut statistics = Statistics {
            round_trip: self.connection.rtt().as_secs_f64(),
            loss: self.loss.share(),
            saving: self.statistics.sent.saving(),
            ..self.statistics
        };
        if let Some(Session { outbound, .. }) = self.session.as_deref() {
            let (set, in_force) = (self.settings.tolerance(), outbound.tolerance_in_force());
            statistics.position_threshold =
                self.settings.position_threshold.0 * f64::from(in_force.metres / set.metres);
            statistics.orientation_threshold =
                self.settings.orientation_threshold.0 * f64::from(in_force.radians / set.radians);
            statistics.dropped_audio = outbound.dropped(Class::Audio);
            statistics.dropped_other = outbound.dropped(Class::Other);
            statistics.dropped_events = outbound.dropped(Class::Event) + outbound.dropped(Class::Management);
        }
        statistics
    }

    fn outbound(&mut self) -> Option<&mut Outbound> {
        self.session.as_deref_mut().map(|Session { outbound, .. }| outbound)
    }

    pub(super) fn handle_packet(&mut self, now: Time, event: ConnectionEvent, size: usize) {
        self.connection.handle_event(event);
        let frames = self.connection.stats().frame_rx;
        let frames = frames.acks + frames.ping + frames.datagram + frames.stream + frames.crypto;
        if frames != std::mem::replace(&mut self.frames_heard, frames) {
            self.heard = now;
            self.unanswered_events = 0;
            self.statistics.received.wire_bytes += (size + headers(self.address())) as u64;
        }
        self.receive(now);
        self.quic_timeout = now;
    }

    fn receive(&mut self, now: Time) {
        while let Some(event) = self.connection.poll() {
            match event {
                QuicEvent::Connected => {
                    self.session = Some(Box::new(Session::new(self.settings)));
                }
                QuicEvent::ConnectionLost { reason } => _ = self.failure.get_or_insert(reason.into()),
                _ => {}
            }
        }
        if let Err(error) = self.read(now) {
            self.close(now, Failure::Other(error.to_string()), error.0);
        }
    }

    fn read(&mut self, now: Time) -> Result<(), Malformed> {
        let Some(session) = self.session.as_deref_mut().filter(|_| self.failure.is_none()) else { return Ok(()) };
        while let Some(datagram) = self.connection.datagrams().recv() {
            session.handle_datagram(now, &datagram)?;
        }
        self.receiving = self.receiving.or_else(|| self.connection.streams().accept(Dir::Uni));
        session.read_stream(now, || {
            let mut stream = self.connection.recv_stream(self.receiving?);
            let mut chunks = stream.read(true).ok()?;
            let chunk = chunks.next(usize::MAX).ok().flatten();
            self.paced |= chunks.finalize().should_transmit();
            chunk.map(|chunk| chunk.bytes)
        })
    }

    /// The next plain DIS datagram from the far site.
    pub(super) fn poll_datagram(&mut self, now: Time) -> Option<Vec<u8>> {
        let Session { inbound, .. } = self.session.as_deref_mut()?;
        let datagram = inbound.poll_datagram()?;
        if inbound.is_drained() {
            self.receive(now);
        }
        self.statistics.received.count_plain(datagram.len());
        Some(datagram)
    }

    /// The next of the far site's entities whose source has missed a heartbeat.
    pub(super) fn poll_silence(&mut self) -> Option<Key> {
        self.session.as_deref_mut()?.inbound.poll_silence()
    }

    /// Has the far end show that it is still there.
    pub(super) fn ping(&mut self, now: Time) {
        self.connection.ping();
        self.quic_timeout = now;
    }

    /// Whether nothing is left to send or to wait for.
    pub(super) fn is_finished(&self) -> bool {
        self.connection.is_drained() && self.packets.is_empty()
    }

    /// Ends the connection, and tells the far end `reason`.
    pub(super) fn close(&mut self, now: Time, failure: Failure, reason: &'static str) {
        if !self.connection.is_closed() {
            self.connection.close(self.clock.instant(now), VarInt::from_u32(0), Bytes::from_static(reason.as_bytes()));
        }
        self.failure.get_or_insert(failure);
        self.paced = true;
    }

    /// Sends at once whatever waits, cap or no cap, and says goodbye.
    pub(super) fn stop(&mut self, now: Time) {
        self.keep_to(None);
        // It ends when nothing is left, or when QUIC's window is full.
        while self.flush(now) && self.poll_quic(now) {}
        while self.poll_quic(now) {}
        self.close(now, Failure::Stopped, "");
        while self.poll_quic(now) {}
    }

    pub(super) fn poll_timeout(&self) -> Time {
        let free_at = self.pacer.free_at();
        let mut due = if self.paced { self.quic_timeout.min(free_at) } else { self.quic_timeout };
        if let Some(Session { outbound, inbound }) = self.session.as_deref().filter(|_| self.failure.is_none()) {
            let sending = outbound.next_flush(self.pacer.rate()).min(inbound.receipt_at());
            due = due.min(inbound.poll_timeout(self.alive)).min(sending.max(free_at));
        }
        due
    }

    pub(super) fn handle_timeout(&mut self, now: Time) {
        self.connection.handle_timeout(self.clock.instant(now));
        self.receive(now);
        if let Some(Session { outbound, inbound }) = self.session.as_deref_mut().filter(|_| self.failure.is_none()) {
            self.alive = now < self.heard.shifted(SILENCE);
            inbound.handle_timeout(now, self.alive);
            let path = self.connection.stats().path;
            if self.loss.observe(path.sent_packets, path.lost_packets) {
                outbound.probe_by(now);
            }
            if self.settings.bandwidth.is_none() && self.capacity.is_due(now) {
                let rate = self.capacity.judge(quic::totals(now, &self.connection));
                self.keep_to(rate.map(|bytes| Bandwidth(bytes * 8.0)));
            }
        }
        self.transmit(now);
    }

    /// Makes packets for as long as the pacer allows. Nothing new is flushed until QUIC has sent all
    /// that it holds, so what waits does so in our queues, where it can be ranked and replaced.
    fn transmit(&mut self, now: Time) {
        self.transmitted = now;
        loop {
            self.paced = self.pacer.free_at() > now;
            if self.paced || !(self.poll_quic(now) || self.queue_due(now)) {
                break;
            }
        }
        self.quic_timeout = self.connection.poll_timeout().map_or(Time::MAX, |instant| self.clock.time(instant));
    }

    /// Hands QUIC the flush and the receipt, if they are due. It returns whether either was.
    fn queue_due(&mut self, now: Time) -> bool {
        let rate = self.pacer.rate();
        let Some(Session { outbound, .. }) = self.session.as_deref().filter(|_| self.failure.is_none()) else {
            return false;
        };
        let due = outbound.next_flush(rate) <= now;
        let sent = due && self.flush(now);
        let receipt = self.session.as_deref_mut().and_then(|Session { inbound, .. }| inbound.poll_receipt(now, sent));
        let receipted = receipt.map(|receipt| self.connection.datagrams().send(receipt.into(), true)).is_some();
        due || receipted
    }

    /// Hands QUIC a tick's worth of frames and stream. It returns whether there was any.
    fn flush(&mut self, now: Time) -> bool {
        let Some(Session { outbound, .. }) = self.session.as_deref_mut() else { return false };
        let max_frame = self.connection.datagrams().max_size().unwrap_or_default();
        let wire = self.pacer.rate() * outbound.tick(self.pacer.rate());
        let overhead = headers(self.connection.remote_address()) as f64 + QUIC_OVERHEAD;
        let budget = (wire - (wire / MAX_PACKET).ceil() * overhead).max(overhead);
        let mut written = 0;
        let frames = outbound.flush(now, budget, max_frame, self.loss.is_lossy(), |bytes| {
            self.sending = self.sending.or_else(|| self.connection.streams().open(Dir::Uni));
            written = self.sending.and_then(|id| self.connection.send_stream(id).write(bytes).ok()).unwrap_or(0);
            written
        });
        let any = !frames.is_empty() || written > 0;
        for frame in frames {
            // A frame that QUIC refuses is repaired like one that was lost.
            _ = self.connection.datagrams().send(frame.into(), true);
        }
        any
    }

    /// Makes one packet, if QUIC has anything to send.
    fn poll_quic(&mut self, now: Time) -> bool {
        let mut bytes = Vec::new();
        let Some(transmit) = self.connection.poll_transmit(self.clock.instant(now), 1, &mut bytes) else {
            return false;
        };
        let size = bytes.len() + headers(transmit.destination);
        self.pacer.spend(now, size);
        self.statistics.sent.wire_bytes += size as u64;
        self.packets.push_back(Packet { to: transmit.destination, bytes });
        true
    }
}
