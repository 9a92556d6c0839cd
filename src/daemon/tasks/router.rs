//! The router task: every link's sockets, around the one [`Router`].

use std::{
    collections::VecDeque,
    future::poll_fn,
    io,
    net::SocketAddr,
    sync::Arc,
    task::{Context, Poll},
    time::Duration,
};

use tokio::sync::{broadcast, mpsc, oneshot, watch};

use super::{
    disk,
    own_traffic::{Next, OwnTraffic},
    port::Port,
    tunnel::TunnelPort,
};
use crate::{
    core::{
        batch::Batch,
        diagnosis::{Finding, Kind},
        motion::Time,
        predict::RuleBase,
        router::{
            Command, Counts, Event, GhostSnapshot, LinkCounts, LinkId, News, OWN_SENDER, PeerStatus, Query, Router,
        },
    },
    daemon::{
        net::{Clock, Listener, Timer},
        sockets::LinkSockets,
    },
};

/// How long a steady stream may gather when it is forwarded. The delay adds to every path through us.
const FORWARDING_PAUSE: Duration = Duration::from_micros(500);
/// The owner's bursts that are sent before the listeners have their turn.
const BURSTS: usize = 8;
/// How long the end may take, to record what had come and send what waits. A flood must not hold it up.
const WIND_DOWN: Duration = Duration::from_millis(200);
/// How often the findings in the status are renewed, unless one is new.
const FINDINGS_PERIOD: Duration = Duration::from_millis(100);

/// What other tasks can ask of it.
#[derive(Debug)]
pub enum Request {
    /// A command that has no answer.
    Command(Command),
    /// See [`Command::Snapshot`].
    Snapshot(Query, Vec<GhostSnapshot>, oneshot::Sender<Vec<GhostSnapshot>>),
    Learned(oneshot::Sender<RuleBase>),
}

/// What it publishes.
#[derive(Debug, Clone, Default)]
pub struct Status {
    pub counts: Counts,
    pub links: Vec<LinkStatus>,
    pub findings: Vec<Finding>,
    /// Datagrams that were to be recorded, and those that found the disk's queue full.
    pub offered_to_disk: u64,
    pub refused_by_disk: u64,
}

#[derive(Debug, Clone, Default)]
pub struct LinkStatus {
    pub counts: LinkCounts,
    /// Datagrams that could not be sent.
    pub unsent: u64,
    pub peers: Vec<PeerStatus>,
}

/// All that the task needs to start.
#[derive(Debug)]
pub struct Parts {
    pub router: Router,
    pub clock: Clock,
    pub links: Vec<LinkSockets>,
    /// Whether to route what we sent ourselves, when it comes back.
    pub hears_itself: bool,
    pub requests: mpsc::Receiver<Request>,
    /// The task ends when this closes, so that it outlasts the owner's last PDU.
    pub own: OwnTraffic,
    pub disk: Option<disk::Queue>,
    pub news: broadcast::Sender<Arc<News>>,
    pub status: watch::Sender<Status>,
}

#[tracing::instrument(name = "router", skip_all)]
pub async fn run(mut parts: Parts) -> io::Result<()> {
    let tunnels =
        parts.links.iter_mut().enumerate().filter_map(|(index, link)| Some((LinkId(index), link.tunnel.take()?)));
    let tunnels = tunnels.map(|(link, opened)| TunnelPort::new(link, opened)).collect::<io::Result<_>>()?;
    let ports = parts.links.drain(..).map(|sockets| Port::new(sockets, parts.clock)).collect::<io::Result<_>>()?;
    let mut task = Task::new(parts, ports, tunnels);
    while !task.is_ending {
        poll_fn(|cx| task.poll(cx)).await;
        task.work().await;
    }
    task.parts.router.handle_command(task.parts.clock.now(), Command::Stop);
    let _ = tokio::time::timeout(WIND_DOWN, task.wind_down()).await;
    task.renew_findings = Time::ZERO;
    task.publish(task.parts.clock.now());
    Ok(())
}

struct Task {
    parts: Parts,
    ports: Vec<Port>,
    tunnels: Vec<TunnelPort>,
    /// The source addresses of what we send.
    sources: Vec<SocketAddr>,
    pause: Duration,
    timer: Timer,
    /// Who waits for each answer, in the order asked.
    snapshots: VecDeque<oneshot::Sender<Vec<GhostSnapshot>>>,
    learned: VecDeque<oneshot::Sender<RuleBase>>,
    renew_findings: Time,
    is_ending: bool,
}

impl Task {
    fn new(parts: Parts, ports: Vec<Port>, tunnels: Vec<TunnelPort>) -> Self {
        let forwards = ports.len() > 1 && ports.iter().any(|port| port.source().is_some());
        Self {
            timer: Timer::new(parts.clock),
            parts,
            ports,
            tunnels,
            sources: Vec::new(),
            pause: if forwards { FORWARDING_PAUSE } else { Listener::PAUSE },
            snapshots: VecDeque::new(),
            learned: VecDeque::new(),
            renew_findings: Time::ZERO,
            is_ending: false,
        }
    }

    /// Takes in whatever is ready, from every source in turn so that none can starve another.
    fn poll(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        let mut is_ready = false;
        self.ports.iter_mut().for_each(|port| is_ready |= port.poll(cx));
        self.tunnels
            .iter_mut()
            .for_each(|tunnel| is_ready |= tunnel.poll(cx, &mut self.parts.router, self.parts.clock));
        if let Poll::Ready(Some(request)) = self.parts.requests.poll_recv(cx) {
            self.take_request(request);
            is_ready = true;
        }
        is_ready |= self.send_own(cx);
        if is_ready {
            return Poll::Ready(());
        }
        self.parts.router.poll_timeout().map_or(Poll::Pending, |due| self.timer.poll(cx, due))
    }

    async fn work(&mut self) {
        self.hear();
        let now = self.parts.clock.now();
        let is_behind = self.listeners().any(|listener| listener.is_full());
        // After a suspension, time-outs wait for the datagrams that would have prevented them.
        let has_backlog = is_behind && self.parts.router.counts().heard.is_some_and(|heard| now.since(heard) > 1.0);
        if !has_backlog && self.is_due(now) {
            self.parts.router.handle_timeout(now);
        }
        self.transmit(now);
        self.publish(now);

        let is_behind = is_behind || self.tunnels.iter().any(|tunnel| tunnel.is_behind);
        let rests_until = self.rests_until().filter(|_| !is_behind);
        if let Some(end) = rests_until {
            self.rest(end);
        }
        if rests_until.is_some() || is_behind || self.parts.own.held_until().is_some() || self.is_due(now) {
            // Lets the runtime learn which other sockets have become ready.
            tokio::task::yield_now().await;
        }
    }

    /// When a rest should end, if a stream or the pacer calls for one and every socket can afford it.
    fn rests_until(&mut self) -> Option<Time> {
        let pause = self.pause;
        let is_streaming = self.listeners().fold(false, |any, listener| listener.is_streaming(pause) | any);
        let is_flooded = self.listeners().any(|listener| listener.is_flooded());
        let end = self.parts.own.held_until().or(is_streaming.then_some(Time::MAX)).filter(|_| !is_flooded)?;
        Some(end.min(self.parts.clock.now() + pause))
    }

    /// Waits for a batch to gather, or for the pacer. The time goes to any sweep or snapshot that is due, and else to sleep.
    ///
    /// The sleep blocks the thread on purpose. An async one would leave the sockets in the poller, to wake it
    /// for every datagram at ten times the cost, and would end a millisecond late, which is longer than it lasts.
    fn rest(&mut self, end: Time) {
        let mut now = self.parts.clock.now();
        while now < end && self.is_due(now) {
            self.parts.router.handle_timeout(now);
            self.transmit(now);
            now = self.parts.clock.now();
        }
        std::thread::sleep(end - now);
    }

    fn is_due(&self, now: Time) -> bool {
        self.parts.router.poll_timeout().is_some_and(|due| due <= now)
    }

    fn listeners(&mut self) -> impl Iterator<Item = &mut Listener> {
        self.ports.iter_mut().filter(|port| port.has_batch).filter_map(|port| port.listener.as_mut())
    }

    fn take_request(&mut self, request: Request) {
        let command = match request {
            Request::Command(command) => command,
            Request::Snapshot(query, list, reply) => {
                self.snapshots.push_back(reply);
                Command::Snapshot(query, list)
            }
            Request::Learned(reply) => {
                self.learned.push_back(reply);
                Command::Learned
            }
        };
        self.parts.router.handle_command(self.parts.clock.now(), command);
    }

    /// Sends the owner's bursts, as fast as the pacer allows. Returns whether there is work.
    fn send_own(&mut self, cx: &mut Context<'_>) -> bool {
        for count in 0..BURSTS {
            let now = self.parts.clock.now();
            match self.parts.own.poll_next(cx, now) {
                Poll::Pending => return count > 0,
                Poll::Ready(Next::Burst(burst)) => self.send_burst(now, burst),
                Poll::Ready(Next::Held) => break,
                Poll::Ready(Next::End) => {
                    self.is_ending = true;
                    break;
                }
            }
        }
        true
    }

    fn send_burst(&mut self, now: Time, burst: Batch) {
        burst
            .iter()
            .for_each(|(_, datagram)| self.parts.router.handle_datagram(now, LinkId::OWN, OWN_SENDER, datagram));
        self.transmit(now);
        self.parts.own.sent(self.parts.clock.now(), burst);
    }

    /// Records and routes each listener's batch.
    fn hear(&mut self) {
        self.sources.clear();
        self.sources.extend(self.ports.iter().filter(|_| !self.parts.hears_itself).filter_map(Port::source));
        let Parts { router, disk, .. } = &mut self.parts;
        for (index, port) in self.ports.iter().enumerate().filter(|(_, port)| port.has_batch) {
            let Some(listener) = &port.listener else { continue };
            disk.iter_mut().filter(|_| port.is_recorded).for_each(|disk| disk.add(listener));
            let foreign = || listener.datagrams().filter(|(arrived, _)| !self.sources.contains(&arrived.source));
            router.anticipate(foreign().map(|(_, datagram)| datagram));
            for (arrived, datagram) in foreign() {
                router.handle_datagram(arrived.time, LinkId(index), arrived.source, datagram);
            }
        }
    }

    /// Sends what the router has made, and passes on its events.
    fn transmit(&mut self, now: Time) {
        let mut overflow = None;
        while let Some(transmit) = self.parts.router.poll_transmit() {
            if !self.ports[transmit.link.0].push(transmit.payload) {
                overflow = Some(transmit.link);
            }
        }
        self.ports.iter_mut().for_each(Port::flush);
        while let Some((link, packet)) = self.parts.router.poll_packet() {
            self.tunnels.iter().filter(|tunnel| tunnel.link == link).for_each(|tunnel| tunnel.send(&packet));
        }
        if let Some((link, _)) = overflow.and_then(|link| self.parts.router.links().nth(link.0)) {
            let detail = format!("link {} is slower than the traffic for it, and datagrams are being lost", link.name);
            self.parts.router.handle_command(now, Command::Report(Kind::Overloaded, 1, detail));
        }
        while let Some(event) = self.parts.router.poll_event() {
            // Whoever asked may have stopped waiting.
            match event {
                Event::Snapshot(ghosts) => _ = self.snapshots.pop_front().map(|reply| reply.send(ghosts)),
                Event::Learned(rules) => _ = self.learned.pop_front().map(|reply| reply.send(rules)),
                Event::News(news) => _ = self.parts.news.send(news.into()),
                Event::Finding(finding) => {
                    tracing::warn!("{finding}");
                    self.renew_findings = now;
                }
            }
        }
    }

    fn publish(&mut self, now: Time) {
        let renews_findings = now >= self.renew_findings;
        if renews_findings {
            self.renew_findings = now + FINDINGS_PERIOD;
        }
        let Parts { router, disk, status, .. } = &self.parts;
        status.send_modify(|status| {
            status.counts = router.counts();
            status.links.clear();
            let links = router.links().zip(&self.ports);
            status.links.extend(links.map(|((_, counts), port)| LinkStatus {
                counts,
                unsent: port.unsent.count(),
                peers: Vec::new(),
            }));
            for tunnel in &self.tunnels {
                let link = &mut status.links[tunnel.link.0];
                link.unsent = tunnel.trouble.count();
                link.peers.extend(router.peers(tunnel.link));
            }
            status.offered_to_disk = disk.as_ref().map_or(0, |disk| disk.offered);
            status.refused_by_disk = disk.as_ref().map_or(0, |disk| disk.refused.count());
            if renews_findings && !status.findings.iter().eq(router.findings()) {
                status.findings = router.findings().cloned().collect();
            }
        });
    }

    /// Sends what waits, and records what came before the stop.
    async fn wind_down(&mut self) {
        loop {
            self.transmit(self.parts.clock.now());
            tokio::task::yield_now().await;
            poll_fn(|cx| Poll::Ready(self.ports.iter_mut().for_each(|port| _ = port.poll(cx)))).await;
            self.ports.iter_mut().for_each(|port| port.has_batch &= port.is_recorded);
            if self.ports.iter().all(|port| port.is_flushed() && !port.has_batch) {
                return;
            }
            self.hear();
        }
    }
}
