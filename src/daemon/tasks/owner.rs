//! The owner task: steps the fleet, takes in its feeds' lines, and hands the PDUs to the router.

use std::{
    collections::{BTreeMap, VecDeque},
    io,
    net::SocketAddr,
    time::Duration,
};

use tokio::sync::{mpsc, oneshot, watch};
use tokio_util::sync::CancellationToken;

use super::{
    Throttle,
    bursts::Bursts,
    feed::{self, Lines},
    router,
};
use crate::{
    core::{
        batch::Batch,
        diagnosis::Kind,
        motion::Time,
        owner::{Overrides, Policy},
        predict::{Cause, RuleBase, RuleInWords},
        receiver::Key,
        router::Command,
        text::printable,
        wire::EntityPdu,
    },
    daemon::{
        net::{Clock, Ticks},
        status::EntitySnapshot,
    },
    files::format::Syntax,
    sim::fleet::{Fleet, Outbox, Read},
};

/// Entities deactivated at a time at the end, when there is no hurry, and the time between.
const FAREWELLS: usize = 64;
const FAREWELL_PERIOD: Duration = Duration::from_millis(3);
/// A larger fleet goes in this many rounds, since a system that is shutting down may allow only five seconds.
const FAREWELL_ROUNDS: usize = 1400;
/// Ticks whose times are kept: half a minute, at the usual rate.
const TIMED_TICKS: usize = 1800;
/// Late ticks that make an overload. Each that is on time takes one off the count.
const OVERLOAD_TICKS: u32 = 3;
/// The wait of a feed's lines that makes an overload.
const OVERLOAD_BACKLOG: Duration = Duration::from_secs(1);
/// How often the figures that take some work are renewed in the status.
const FIGURES_PERIOD: Duration = Duration::from_millis(250);
/// Members searched for those that are compared with the fixed algorithms, which are among the first.
const COMPARED_WITHIN: usize = 1000;
/// PDUs below which a saving is mostly luck.
const MIN_COMPARED_PDUS: u64 = 50;
/// Rules shown for an entity.
const RULES: usize = 6;

/// What other tasks can ask of it.
#[derive(Debug)]
pub enum Request {
    /// New thresholds for each type, and perhaps for each section of the config.
    Reconfigure(Policy, Option<Vec<Overrides>>),
    /// Up to so many entities.
    Entities(usize, oneshot::Sender<Vec<EntitySnapshot>>),
    Entity(Key, oneshot::Sender<Option<(EntitySnapshot, Vec<RuleInWords>)>>),
    Learned(oneshot::Sender<RuleBase>),
}

/// What it publishes. [`Status`](crate::daemon::status::Status) explains the fields.
#[derive(Debug, Clone, Default)]
pub struct Status {
    pub owned: usize,
    pub enrolled: u64,
    pub causes: BTreeMap<Cause, u64>,
    pub saving: Option<f64>,
    pub ticks: u64,
    pub late_ticks: u64,
    pub tick_p99: Option<f64>,
    pub feed_lines: u64,
    pub bad_lines: u64,
}

/// All that the task needs to start.
#[derive(Debug)]
pub struct Parts {
    pub fleet: Fleet,
    pub clock: Clock,
    /// The time between ticks, unless there is nothing to step.
    pub period: Option<Duration>,
    pub requests: mpsc::Receiver<Request>,
    pub lines: mpsc::Receiver<Lines>,
    /// Its PDUs on their way to the router, and the emptied batches that come back.
    pub bursts: mpsc::Sender<Batch>,
    pub spare: mpsc::Receiver<Batch>,
    pub router: mpsc::Sender<router::Request>,
    pub status: watch::Sender<Status>,
    pub stop: CancellationToken,
}

#[tracing::instrument(name = "owner", skip_all)]
pub async fn run(mut parts: Parts) -> io::Result<()> {
    parts.fleet.start(parts.clock.now());
    let period = parts.period.unwrap_or(Duration::from_secs(1));
    let mut ticks = Ticks::new(parts.clock, period);
    let mut task = Task::new(parts);
    loop {
        // Taken at random, so that ticks which are always due still leave room for the rest.
        tokio::select! {
            () = task.parts.stop.cancelled() => break,
            () = ticks.tick(), if task.parts.period.is_some() => task.tick(period).await,
            Some(request) = task.parts.requests.recv() => task.answer(request),
            Some(lines) = task.parts.lines.recv() => task.take(&lines).await,
        }
        task.publish();
    }
    task.renew_figures = Time::ZERO;
    task.publish();
    task.queue_events(Time::MAX);
    task.deactivate_all().await;
    Ok(())
}

struct Task {
    parts: Parts,
    bursts: Bursts,
    causes: BTreeMap<Cause, u64>,
    ticks: u64,
    late_ticks: u64,
    /// Late ticks, less those on time since.
    lateness: u32,
    tick_times: VecDeque<Duration>,
    feed_lines: u64,
    bad_lines: Throttle,
    renew_figures: Time,
}

impl Task {
    fn new(parts: Parts) -> Self {
        Self {
            parts,
            bursts: Bursts::default(),
            causes: BTreeMap::new(),
            ticks: 0,
            late_ticks: 0,
            lateness: 0,
            tick_times: VecDeque::with_capacity(TIMED_TICKS),
            feed_lines: 0,
            bad_lines: Throttle::default(),
            renew_figures: Time::ZERO,
        }
    }

    /// Works on the fleet, with its PDUs going into the bursts.
    fn with_fleet<T>(&mut self, work: impl FnOnce(&mut Fleet, Outbox<'_>) -> T) -> T {
        work(&mut self.parts.fleet, &mut |pdu: &EntityPdu, cause: Cause| {
            let state = &pdu.state;
            tracing::debug!(
                entity = %state.id,
                %cause,
                model = state.model().map(crate::core::predict::model_name),
                algorithm = %state.algorithm,
                speed = state.velocity.get().length(),
                "sent an update",
            );
            *self.causes.entry(cause).or_default() += 1;
            self.bursts.push(pdu);
        })
    }

    /// Sends between the parts of a tick, which spreads a large fleet's PDUs through it.
    async fn tick(&mut self, period: Duration) {
        let now = self.parts.clock.now();
        let mut waited = Duration::ZERO;
        self.queue_events(now);
        while !self.with_fleet(|fleet, out| fleet.advance_tick(now, out)) {
            waited += self.send_ready().await;
        }
        waited += self.send_all().await;
        let worked = (self.parts.clock.now() - now).saturating_sub(waited);
        self.ticks += 1;
        self.tick_times.truncate(TIMED_TICKS - 1);
        self.tick_times.push_front(worked);
        if worked <= period {
            self.lateness = self.lateness.saturating_sub(1);
            return;
        }
        self.late_ticks += 1;
        self.lateness = (self.lateness + 1).min(OVERLOAD_TICKS);
        if self.lateness == OVERLOAD_TICKS {
            self.report_overload(format!("a tick took {worked:.1?} of {period:.1?}"));
        }
        // The next tick is due already, and the feeds share this thread.
        tokio::task::yield_now().await;
    }

    async fn take(&mut self, lines: &Lines) {
        let now = self.parts.clock.now();
        for (&(peer, since), text) in lines.texts.iter() {
            let read = Read { now, backlog: now - since };
            if *self.parts.fleet.syntax(lines.feed) == Syntax::Mavlink {
                let outcome = self.with_fleet(|fleet, out| fleet.handle_mavlink(lines.feed, read, text, out));
                self.count_line(peer, "datagram", outcome);
                continue;
            }
            for line in feed::split(&encoding_rs::UTF_8.decode(text).0) {
                let outcome =
                    line.and_then(|line| self.with_fleet(|fleet, out| fleet.handle_line(lines.feed, read, line, out)));
                self.count_line(peer, "line", outcome);
                self.queue_events(now);
            }
        }
        if lines.texts.iter().any(|(&(_, since), _)| now - since > OVERLOAD_BACKLOG) {
            self.report_overload("a feed's lines come faster than they are read".into());
        }
        self.send_all().await;
    }

    fn count_line(&mut self, peer: SocketAddr, noun: &str, outcome: Result<(), String>) {
        if let Err(cause) = outcome {
            return self.bad_lines.warn(1, format_args!("bad {noun} from {peer}: {:.500}", printable(&cause)));
        }
        if self.feed_lines == 0 {
            tracing::info!("the feed from {peer} has begun");
        }
        self.feed_lines += 1;
    }

    fn queue_events(&mut self, now: Time) {
        while let Some(event) = self.with_fleet(|fleet, out| fleet.poll_event(now, out)) {
            self.bursts.push_event(&event);
        }
    }

    fn report_overload(&self, detail: String) {
        // If the router is too busy to be told now, the next case will tell it.
        let _ = self.parts.router.try_send(router::Request::Command(Command::Report(Kind::Overloaded, 1, detail)));
    }

    /// Whoever asked may have stopped waiting.
    fn answer(&mut self, request: Request) {
        let fleet = &mut self.parts.fleet;
        match request {
            Request::Reconfigure(policy, groups) => fleet.set_thresholds(policy, groups),
            Request::Entities(limit, reply) => {
                _ = reply.send(fleet.members().filter_map(EntitySnapshot::owned).take(limit).collect());
            }
            Request::Entity(key, reply) => {
                let found = fleet.members().find(|member| member.key() == key).and_then(|member| {
                    let rules = member.owner().predictor().knowledge().unwrap_or_default().rules;
                    let mut rules = RuleInWords::list(fleet.registry().strategies.design(), &rules);
                    rules.truncate(RULES);
                    Some((EntitySnapshot::owned(member)?, rules))
                });
                _ = reply.send(found);
            }
            Request::Learned(reply) => _ = reply.send(fleet.learned().clone()),
        }
    }

    /// Hands over the bursts that are full, and says how long it waited for the router to take them.
    async fn send_ready(&mut self) -> Duration {
        let mut waited = Duration::ZERO;
        while let Some(burst) = self.bursts.pop() {
            let start = self.parts.clock.now();
            // The router outlasts this task, unless it has failed and is stopping the daemon.
            let _ = self.parts.bursts.send(burst).await;
            waited += self.parts.clock.now() - start;
            while let Ok(spare) = self.parts.spare.try_recv() {
                self.bursts.recycle(spare);
            }
        }
        waited
    }

    async fn send_all(&mut self) -> Duration {
        self.bursts.flush();
        self.send_ready().await
    }

    async fn deactivate_all(&mut self) {
        let count = self.parts.fleet.count();
        if count > 100 * FAREWELLS {
            tracing::info!("deactivating {count} entities, slowly enough for every receiver");
        }
        let each_round = FAREWELLS.max(count.div_ceil(FAREWELL_ROUNDS));
        let mut rounds = Ticks::new(self.parts.clock, FAREWELL_PERIOD);
        let mut any_left = true;
        while any_left {
            rounds.tick().await;
            let now = self.parts.clock.now();
            any_left = self.with_fleet(|fleet, out| fleet.shut_down(now, each_round, out));
            self.send_all().await;
        }
        // The last status shows the entities as they were before this.
        self.parts.status.send_modify(|status| status.causes.clone_from(&self.causes));
    }

    fn publish(&mut self) {
        let now = self.parts.clock.now();
        let figures = (now >= self.renew_figures).then(|| (self.saving(), self.tick_p99()));
        if figures.is_some() {
            self.renew_figures = now + FIGURES_PERIOD;
        }
        self.parts.status.send_modify(|status| {
            status.owned = self.parts.fleet.count();
            status.enrolled = self.parts.fleet.registry().enrolled();
            self.causes.iter().for_each(|(&cause, &count)| _ = status.causes.insert(cause, count));
            status.ticks = self.ticks;
            status.late_ticks = self.late_ticks;
            status.feed_lines = self.feed_lines;
            status.bad_lines = self.bad_lines.count();
            (status.saving, status.tick_p99) = figures.unwrap_or((status.saving, status.tick_p99));
        });
    }

    fn saving(&self) -> Option<f64> {
        let members = self.parts.fleet.members().take(COMPARED_WITHIN);
        let compared = members.filter_map(|member| Some((member.fixed()?.0, member.sent())));
        let (fixed, ours) = compared.reduce(|a, b| (a.0 + b.0, a.1 + b.1))?;
        (ours >= MIN_COMPARED_PDUS).then(|| fixed as f64 / ours as f64)
    }

    fn tick_p99(&self) -> Option<f64> {
        let mut times: arrayvec::ArrayVec<Duration, TIMED_TICKS> = self.tick_times.iter().copied().collect();
        let rank = (times.len() * 99).div_ceil(100).checked_sub(1)?;
        Some(times.select_nth_unstable(rank).1.as_secs_f64())
    }
}
