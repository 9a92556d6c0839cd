use std::{
    future::poll_fn,
    io,
    net::{IpAddr, SocketAddr},
    ops::Range,
    task::{Context, Poll, ready},
    time::Duration,
};

use futures_util::{StreamExt, stream::BoxStream};
use socket2::SockRef;
use tokio::{io::Interest, net::UdpSocket};

use super::{
    Clock, Inlet,
    clock::{Arrivals, Reading},
    inlet::{self, Bound},
    interface::Subnet,
    route::{Binding, Route, Updates},
    table::Drops,
};
use crate::core::motion::Time;

/// Datagrams in one system call.
pub const BATCH: usize = 64;
/// Room for any datagram. The odd size keeps the slots from sharing cache sets.
pub(super) const SLOT: usize = (64 << 10) + 320;

/// Single reads that may go into a batch. Some may bring datagrams that are not for this listener.
const MAX_READS: usize = 8 * BATCH;
/// Bytes of socket buffer that a small datagram takes.
const FOOTPRINT: usize = 1024;

/// Where and when a datagram came.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Arrived {
    /// By the listener's [`Clock`]. On Linux it is within 3 ms of when the kernel got the datagram,
    /// however late that is read. It never goes backward for one sender and destination.
    pub time: Time,
    /// By the wall clock, for captures; the kernel's own reading for a detailed listener on Linux.
    pub wall: Time,
    /// Its sender.
    pub source: SocketAddr,
    /// The address listened to; on Linux, the true one only for a detailed listener.
    pub destination: SocketAddr,
}

/// A datagram in the listener's buffer.
#[derive(Debug)]
pub(super) struct Slot {
    bytes: Range<usize>,
    label: Arrived,
}

impl Slot {
    #[inline]
    pub fn new(index: usize, length: usize, label: Arrived) -> Self {
        Self { bytes: index * SLOT..index * SLOT + length, label }
    }
}

/// Receives datagrams in batches. It opens new sockets when its interface or its peer's address changes.
pub struct Listener {
    queues: Vec<Queue>,
    /// The queue that was read last. They take turns.
    turn: usize,
    options: Options,
    /// Only the pages that datagrams touch take memory.
    buffer: Vec<u8>,
    slots: Vec<Slot>,
    routes: BoxStream<'static, Result<Route, String>>,
    /// Whether the last route could not be listened on.
    is_broken: bool,
    /// The bindings that are left to another program or link.
    ceded: Vec<Binding>,
    drops: Drops,
    /// When the rate was last estimated, and the datagrams since.
    recent: (Time, usize),
    /// Whether that rate would fill much of a socket during a pause.
    is_flooded: bool,
    /// Datagrams that a socket holds.
    capacity: usize,
}

#[derive(Debug, Clone, Copy)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
struct Options {
    clock: Clock,
    detailed: bool,
    portable: bool,
}

impl Listener {
    /// The usual pause for [`is_streaming`](Self::is_streaming).
    pub const PAUSE: Duration = Duration::from_millis(1);

    /// Takes the sockets into the current runtime. `detailed` is for a recording: see [`Arrived`].
    pub fn new(inlet: Inlet, clock: Clock, detailed: bool) -> io::Result<Self> {
        let portable = inlet.network.as_ref().is_some_and(|(settings, _)| settings.portable);
        let options = Options { clock, detailed, portable };
        let updates = inlet.network.map(|(settings, route)| route.watch(&settings)).transpose()?;
        let next_route = async |updates: Option<Updates>| {
            let mut updates = updates?;
            updates.changed().await.ok()?;
            let route = updates.borrow_and_update().clone();
            Some((route, Some(updates)))
        };
        Ok(Self {
            queues: inlet.sockets.into_iter().map(|bound| Queue::new(bound, options)).collect::<io::Result<_>>()?,
            turn: 0,
            options,
            buffer: vec![0; BATCH * SLOT],
            slots: Vec::with_capacity(BATCH),
            routes: futures_util::stream::unfold(updates, next_route).fuse().boxed(),
            is_broken: false,
            ceded: inlet.ceded,
            drops: inlet.drops,
            recent: (clock.now(), 0),
            is_flooded: false,
            capacity: inlet.buffer / FOOTPRINT,
        })
    }

    /// Waits for a batch. Nothing is lost if the wait is cancelled.
    pub async fn receive(&mut self) -> io::Result<()> {
        poll_fn(|cx| self.poll_receive(cx)).await
    }

    /// Forgets the last batch, and reads the next if there is one. An error is for the log: the
    /// listener stays usable, and mends itself when it can.
    pub fn poll_receive(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.slots.clear();
        while let Poll::Ready(Some(route)) = self.routes.poll_next_unpin(cx) {
            self.follow(route)?;
        }
        for _ in 0..self.queues.len() {
            self.turn = (self.turn + 1) % self.queues.len();
            let queue = &mut self.queues[self.turn];
            if queue.poll_read(cx, self.options, &mut self.buffer, &mut self.slots)?.is_ready() {
                self.recent.1 += self.slots.len();
                return Poll::Ready(Ok(()));
            }
        }
        Poll::Pending
    }

    /// The last batch.
    pub fn datagrams(&self) -> impl Iterator<Item = (&Arrived, &[u8])> {
        self.slots.iter().map(|slot| (&slot.label, &self.buffer[slot.bytes.clone()]))
    }

    /// Whether the last batch had no room for more.
    pub fn is_full(&self) -> bool {
        self.slots.len() == BATCH
    }

    /// After a batch: whether datagrams come so steadily that the thread should sleep for `pause`
    /// while the next batch gathers. Waking for each datagram costs ten times as much. A task with
    /// several listeners sleeps if any is streaming and none [is full](Self::is_full).
    ///
    /// An async sleep would leave the socket in the poller, to wake it for every datagram. So the
    /// task needs a thread of its own.
    pub fn is_streaming(&mut self, pause: Duration) -> bool {
        if self.is_full() {
            return false;
        }
        let now = self.options.clock.now();
        let (since, count) = std::mem::replace(&mut self.recent, (now, 0));
        let expected = count as f64 * pause.as_secs_f64() / now.since(since);
        // A few datagrams that happen to come close together are no flood.
        self.is_flooded = expected >= self.capacity as f64 / 4.0 && count > 2;
        expected > 2.0 && expected < self.capacity as f64 / 4.0
    }

    /// Whether a pause for any cause might lose datagrams, by the last [`is_streaming`](Self::is_streaming).
    pub fn is_flooded(&self) -> bool {
        self.is_flooded
    }

    /// Brings the sockets into line with the route. Only the first of a run of failures is an error.
    fn follow(&mut self, route: Result<Route, String>) -> io::Result<()> {
        if route.is_err() {
            self.queues.clear();
        }
        let result = route.map_err(io::Error::other).and_then(|route| self.rebind(&route));
        let was_broken = std::mem::replace(&mut self.is_broken, result.is_err());
        if was_broken { Ok(()) } else { result }
    }

    /// Keeps the sockets that are still right, with the datagrams that they hold.
    fn rebind(&mut self, route: &Route) -> io::Result<()> {
        let mut missing = route.bindings();
        self.queues.retain(|queue| missing.contains(&queue.binding));
        missing.retain(|binding| !self.ceded.contains(binding));
        for queue in &self.queues {
            missing.retain(|binding| *binding != queue.binding);
            // With "any" there may be a new interface. On the others this fails, and does no harm.
            let _ = inlet::join(&SockRef::from(&queue.socket), route);
        }
        for binding in missing {
            let Some(bound) = Bound::open(route, &binding, &mut self.ceded)? else { continue };
            tracing::info!("now listening on {}", binding.local);
            self.drops.include(&bound.socket);
            self.queues.push(Queue::new(bound, self.options)?);
        }
        Ok(())
    }
}

/// One socket, and the datagrams that wait in it.
struct Queue {
    socket: UdpSocket,
    binding: Binding,
    senders: Option<Vec<Subnet>>,
    arrivals: Arrivals,
    #[cfg(target_os = "linux")]
    batched: Option<super::linux::Receiver>,
    #[cfg(not(target_os = "linux"))]
    sieve: super::sieve::Sieve,
}

impl Queue {
    fn new(bound: Bound, options: Options) -> io::Result<Self> {
        #[cfg(target_os = "linux")]
        if options.detailed {
            super::linux::report_destinations(&bound.socket)?;
        }
        Ok(Self {
            #[cfg(target_os = "linux")]
            batched: (!options.portable).then(|| super::linux::Receiver::new(bound.binding.local)),
            #[cfg(not(target_os = "linux"))]
            sieve: bound.sieve,
            socket: UdpSocket::from_std(bound.socket)?,
            arrivals: Arrivals::new(Reading::take(&options.clock)),
            binding: bound.binding,
            senders: bound.senders,
        })
    }

    fn poll_read(
        &mut self,
        cx: &mut Context<'_>,
        options: Options,
        buffer: &mut [u8],
        slots: &mut Vec<Slot>,
    ) -> Poll<io::Result<()>> {
        use io::ErrorKind::{ConnectionRefused, ConnectionReset, WouldBlock};
        while slots.is_empty() {
            ready!(self.socket.poll_recv_ready(cx))?;
            let started = Reading::take(&options.clock);
            match self.read(started, options, buffer, slots) {
                Ok(()) if slots.len() == BATCH => {}
                Ok(()) => self.arrivals.found_empty(started),
                // The last two are a peer's answer to something that was sent from this port.
                Err(error) if matches!(error.kind(), WouldBlock | ConnectionRefused | ConnectionReset) => {}
                Err(error) => return Poll::Ready(Err(error)),
            }
            if let Some(senders) = &self.senders {
                slots.retain(|slot| senders.iter().any(|subnet| subnet.contains(slot.label.source.ip())));
            }
        }
        Poll::Ready(Ok(()))
    }

    #[cfg_attr(not(target_os = "linux"), allow(unused_variables))]
    fn read(&mut self, started: Reading, options: Options, buffer: &mut [u8], slots: &mut Vec<Slot>) -> io::Result<()> {
        let local = self.binding.local;
        #[cfg(target_os = "linux")]
        if let Some(batched) = &mut self.batched {
            let usual = Arrived { time: started.steady, wall: started.wall, source: local, destination: local };
            let stamped = options.detailed || self.arrivals.may_be_old(started);
            self.socket.try_io(Interest::READABLE, || batched.receive(&self.socket, buffer, usual, stamped, slots))?;
            if stamped {
                let now = Reading::take(&options.clock);
                slots.iter_mut().for_each(|slot| slot.label.time = self.arrivals.date(slot.label.wall, now));
            } else {
                self.arrivals.dated_unstamped(started);
            }
            return Ok(());
        }
        for _ in 0..MAX_READS {
            let index = slots.len();
            let Some(room) = buffer.get_mut(index * SLOT..(index + 1) * SLOT) else { break };
            match self.read_one(room) {
                Ok(Some((length, source, destination))) => {
                    let source = (source.ip(), source.port()).into();
                    let destination = (destination, local.port()).into();
                    let Reading { steady: time, wall } = Reading::take(&options.clock);
                    slots.push(Slot::new(index, length, Arrived { time, wall, source, destination }));
                }
                Ok(None) => {}
                Err(error) if slots.is_empty() => return Err(error),
                Err(_) => break,
            }
        }
        Ok(())
    }

    /// The length, source and destination of the next datagram, unless it is not for this listener.
    fn read_one(&mut self, room: &mut [u8]) -> io::Result<Option<(usize, SocketAddr, IpAddr)>> {
        #[cfg(target_os = "linux")]
        return self.socket.try_recv_from(room).map(|(length, source)| Some((length, source, self.binding.local.ip())));
        #[cfg(not(target_os = "linux"))]
        self.socket.try_io(Interest::READABLE, || self.sieve.receive(room))
    }
}
