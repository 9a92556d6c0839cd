//! Joins any number of links: the local network, gateways, tunnels and the daemon's own entities.
//!
//! What is heard on one link goes through its filter, past the loop guard, into the one [`Receiver`],
//! and on to every other link. Input goes in by the `handle_` methods. After any of them, drain
//! [`poll_transmit`](Router::poll_transmit), [`poll_packet`](Router::poll_packet) and [`poll_event`](Router::poll_event),
//! and call [`handle_timeout`](Router::handle_timeout) when [`poll_timeout`](Router::poll_timeout) says.

mod delay;
mod item;
mod learner;
mod link;
mod loops;
mod news;
mod relay;
mod reload;
mod routing;
mod settings;
mod snapshot;
mod thinner;
mod tunnels;

use std::{
    collections::VecDeque,
    net::{IpAddr, Ipv4Addr, SocketAddr},
    time::Duration,
};

use foldhash::HashSet;

use self::{
    link::{Context, Link},
    loops::{LoopGuard, Origin},
    reload::Refiltering,
    snapshot::Job,
    tunnels::Tunnels,
};
pub use self::{
    link::{LinkCounts, Traffic},
    news::{Happening, News},
    settings::{Direction, LinkSettings, Role, Settings, Thinning},
    snapshot::{GhostSnapshot, Query},
    thinner::ThinningCounts,
    tunnels::PeerStatus,
};
use crate::core::{
    diagnosis::{Diagnosis, Finding, Kind},
    filter::Filter,
    motion::Time,
    predict::{RuleBase, Strategies},
    receiver::{self, Key, Receiver, SweepPlace},
};

/// How often ghosts are checked for time-outs.
const SWEEP: Duration = Duration::from_secs(1);
/// Ghosts checked at a time, so that forwarding never waits for a large table.
const SWEEP_SLICE: usize = 1024;
/// Seconds for which a finding stands after its last case.
const FINDING_LIFE: f64 = 60.0;

/// One of a router's links. They are numbered in the order of [`Settings::links`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LinkId(pub usize);

impl LinkId {
    /// The daemon's own entities, which only send.
    pub const OWN: Self = Self(usize::MAX);
}

/// The sender to give with [`LinkId::OWN`].
pub const OWN_SENDER: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::UNSPECIFIED), 0);

/// A datagram to send.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Transmit<'a> {
    /// Where.
    pub link: LinkId,
    /// Whose datagram it passes on or stands for.
    pub sender: SocketAddr,
    /// Its bytes.
    pub payload: &'a [u8],
}

/// Something for a router to do.
#[derive(Debug)]
pub enum Command {
    /// Take new filters, thresholds and receiver settings for the same links, and keep ghosts and learning.
    Reconfigure(Box<Settings>),
    /// Answer with [`Event::Snapshot`]. Answers come in the order asked. The ghosts replace those in the
    /// list that is given: the memory of a new one costs more than filling it.
    Snapshot(Query, Vec<GhostSnapshot>),
    /// Answer with [`Event::Learned`].
    Learned,
    /// Count cases of a finding that only the caller can see, with its detail.
    Report(Kind, u64, String),
    /// Send now what look-ahead holds back and no later PDU would make up for.
    Stop,
}

/// Something that a router has to tell.
#[derive(Debug)]
pub enum Event {
    /// A finding that is new.
    Finding(Finding),
    /// An event or an entity's end, if [`Settings::tells_news`].
    News(News),
    /// Ghosts, all at one instant.
    Snapshot(Vec<GhostSnapshot>),
    /// What each type of entity has learned on links with fitted rates.
    Learned(RuleBase),
}

/// What a router has heard from others, on all links together.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Counts {
    /// PDUs that passed the filters and could be read, and their bytes.
    pub received: Traffic,
    /// PDUs that could not be read.
    pub malformed: u64,
    /// Entities heard of.
    pub appeared: u64,
    /// Ghosts that live.
    pub ghosts: usize,
    /// When a datagram last came.
    pub heard: Option<Time>,
    /// When one last came from the local network.
    pub heard_locally: Option<Time>,
}

/// Passes traffic between links, and keeps its ghosts. It does no I/O and reads no clock.
#[derive(Debug)]
pub struct Router {
    settings: Settings,
    /// The configured links, then those of tunnels' peers.
    links: Vec<Link>,
    tunnels: Tunnels,
    filter: Filter,
    guard: LoopGuard,
    receiver: Receiver,
    /// Those of the receiver's ghosts that are our own entities'.
    own: HashSet<Key>,
    strategies: Strategies,
    diagnosis: Diagnosis,
    counts: Counts,
    events: VecDeque<Event>,
    jobs: VecDeque<Job>,
    next_sweep: Time,
    sweeping: Option<SweepPlace>,
    refiltering: Refiltering,
    /// What is left of a filtered datagram.
    filtered: Vec<u8>,
}

impl Router {
    /// A router that has heard nothing. `strategies` serve the links with fitted rates.
    pub fn new(settings: Settings, strategies: Strategies) -> Self {
        let lookahead = strategies.settings().lookahead.0;
        Self {
            links: settings.links.iter().map(|link| Link::new(link.clone(), lookahead)).collect(),
            tunnels: Tunnels::new(&settings.links),
            filter: Filter::new(settings.filter.clone()),
            guard: LoopGuard::new(lookahead),
            receiver: Receiver::new(settings.receiver.clone()),
            own: HashSet::default(),
            strategies,
            diagnosis: Diagnosis::default(),
            counts: Counts::default(),
            events: VecDeque::new(),
            jobs: VecDeque::new(),
            next_sweep: Time::ZERO,
            sweeping: None,
            refiltering: Refiltering::default(),
            filtered: Vec::new(),
            settings,
        }
    }

    /// Shows it the datagrams that it will get next: see [`Receiver::anticipate`].
    pub fn anticipate<'a>(&mut self, datagrams: impl Iterator<Item = &'a [u8]>) {
        self.receiver.anticipate(datagrams);
    }

    /// Takes in a datagram that arrived at `now`.
    #[inline]
    pub fn handle_datagram(&mut self, now: Time, link: LinkId, sender: SocketAddr, datagram: &[u8]) {
        let origin = Origin { link, sender };
        let Some(from) = self.links.get_mut(link.0) else { return self.route(now, origin, datagram) };
        self.counts.heard = Some(now);
        if matches!(from.settings.role, Role::Network) {
            self.counts.heard_locally = Some(now);
        }
        self.receiver.prefetch_next();
        if !from.settings.direction.receives() {
            return;
        }
        if from.inbound.is_open() && self.filter.is_open() {
            self.route(now, origin, datagram);
        } else {
            self.filter_and_route(now, origin, datagram);
        }
    }

    fn filter_and_route(&mut self, now: Time, origin: Origin, datagram: &[u8]) {
        let from = &mut self.links[origin.link.0];
        let dropped = from.inbound.dropped() + self.filter.dropped();
        let kept = from.inbound.apply(datagram).and_then(|kept| self.filter.apply(kept));
        let mut filtered = std::mem::take(&mut self.filtered);
        kept.unwrap_or_default().clone_into(&mut filtered);
        from.counts.filtered_in += from.inbound.dropped() + self.filter.dropped() - dropped;
        if !filtered.is_empty() {
            self.route(now, origin, &filtered);
        }
        self.filtered = filtered;
    }

    /// Carries out a command.
    pub fn handle_command(&mut self, now: Time, command: Command) {
        match command {
            Command::Reconfigure(settings) => self.reconfigure(now, *settings),
            Command::Snapshot(query, list) => self.jobs.push_back(Job::new(query, list, now)),
            Command::Learned => {
                self.links.iter().for_each(|link| link.share_knowledge(&mut self.strategies));
                self.events.push_back(Event::Learned(self.strategies.learned().clone()));
            }
            Command::Report(kind, count, detail) => {
                let finding = self.diagnosis.report(now, kind, None, count, || detail);
                self.events.extend(finding.cloned().map(Event::Finding));
            }
            Command::Stop => {
                self.links.iter_mut().for_each(|link| link.stop(now, &mut self.strategies));
                self.tunnels.stop(now);
            }
        }
    }

    /// Does what is due by `now`.
    pub fn handle_timeout(&mut self, now: Time) {
        // A sweep moves ghosts, and a snapshot that has begun would miss some.
        if now >= self.next_sweep && self.jobs.front().is_none_or(|job| !job.has_begun()) {
            self.sweep(now);
        }
        if self.refiltering.poll_timeout().is_some_and(|due| due <= now) {
            self.refilter(now);
        }
        self.handle_tunnel_timeouts(now);
        let mut context =
            Context { now, receiver: &self.receiver, strategies: &mut self.strategies, tunnels: &mut self.tunnels };
        self.links.iter_mut().for_each(|link| link.handle_timeout(&mut context));
        if let Some(job) = self.jobs.pop_front_if(|job| self.sweeping.is_none() && job.advance(now, &self.receiver)) {
            self.events.push_back(Event::Snapshot(job.finish()));
        }
    }

    /// The next datagram to send.
    pub fn poll_transmit(&mut self) -> Option<Transmit<'_>> {
        self.links.iter_mut().enumerate().find_map(|(index, link)| {
            link.poll_transmit().map(|(sender, payload)| Transmit { link: LinkId(index), sender, payload })
        })
    }

    /// The next thing to tell.
    pub fn poll_event(&mut self) -> Option<Event> {
        self.events.pop_front()
    }

    /// When [`handle_timeout`](Self::handle_timeout) is next needed.
    pub fn poll_timeout(&self) -> Option<Time> {
        let has_memory = self.receiver.slots() > 0 || self.findings().next().is_some();
        let job = self.jobs.front().map(Job::asked);
        self.links
            .iter()
            .filter_map(Link::poll_timeout)
            .chain(self.tunnels.poll_timeout())
            .chain(self.refiltering.poll_timeout())
            .chain(job)
            .chain(has_memory.then_some(self.next_sweep))
            .min()
    }

    /// What it has heard.
    pub fn counts(&self) -> Counts {
        Counts { ghosts: self.receiver.count() - self.own.len(), ..self.counts }
    }

    /// Each link's settings and counts.
    pub fn links(&self) -> impl Iterator<Item = (&LinkSettings, LinkCounts)> {
        self.settings.links.iter().enumerate().map(|(index, link)| (link, self.counts_of(LinkId(index))))
    }

    /// What is wrong now.
    pub fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.diagnosis.findings()
    }

    fn make_room(&mut self, own: usize) {
        let settings = &self.settings.receiver;
        let max_entities = settings.max_entities.saturating_add(own);
        self.receiver.reconfigure(receiver::Settings { max_entities, ..settings.clone() });
    }

    fn sweep(&mut self, now: Time) {
        self.sweeping = self.receiver.sweep_slots(now, self.sweeping, SWEEP_SLICE, |key| {
            tracing::debug!(entity = %key, "timed out");
            let news = News { time: now, is_own: self.own.remove(&key), what: Happening::TimedOut(key) };
            self.events.extend(self.settings.tells_news.then_some(Event::News(news)));
            self.guard.time_out(now, key);
            self.links.iter_mut().for_each(|link| link.forget(now, key, &mut self.strategies, &mut self.tunnels));
        });
        if self.sweeping.is_some() {
            return;
        }
        self.next_sweep = now + SWEEP;
        self.guard.sweep(now);
        let heard = self.counts.heard_locally;
        self.diagnosis.retain(|finding| {
            now.since(finding.last) < FINDING_LIFE && (finding.kind != Kind::Silence || heard < Some(finding.last))
        });
    }
}
