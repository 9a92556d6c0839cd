//! How the page, the outputs and the commands see a running daemon. None of them touches its live state.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use tokio::sync::{broadcast, mpsc, oneshot, watch};

use super::{
    net::Clock,
    status::{EntitySnapshot, LinkLabel, LinkStatus, Status},
    tasks::{disk, monitor, owner, router},
};
use crate::core::{
    motion::Time,
    predict::{RuleBase, RuleInWords},
    receiver::Key,
    router::{GhostSnapshot, News, Query, ThinningCounts},
};

/// A handle on a running daemon.
///
/// [`status`](Self::status) reads what the tasks have published. The other methods ask the tasks
/// and block until they answer, so async code calls them through [`ask`](Self::ask).
#[derive(Debug, Clone)]
pub struct Observer {
    pub(super) clock: Clock,
    /// Whether our own PDUs come back as anyone else's would.
    pub(super) hears_itself: bool,
    /// The local network is the first.
    pub(super) links: Arc<[LinkLabel]>,
    pub(super) router: mpsc::Sender<router::Request>,
    pub(super) owner: mpsc::Sender<owner::Request>,
    pub(super) news: broadcast::Sender<Arc<News>>,
    pub(super) router_status: watch::Receiver<router::Status>,
    pub(super) owner_status: watch::Receiver<owner::Status>,
    pub(super) disk_status: watch::Receiver<disk::Status>,
    pub(super) monitor_status: watch::Receiver<monitor::Status>,
}

impl Observer {
    /// Runs a blocking `question` on another thread.
    pub async fn ask<T: Send + 'static>(&self, question: impl FnOnce(&Self) -> T + Send + 'static) -> T {
        let observer = self.clone();
        tokio::task::spawn_blocking(move || question(&observer)).await.expect("a question does not panic")
    }

    /// The daemon's time.
    pub fn now(&self) -> Time {
        self.clock.now()
    }

    /// Its counts and findings.
    pub fn status(&self) -> Status {
        let router = self.router_status.borrow().clone();
        let owner = self.owner_status.borrow().clone();
        let disk = *self.disk_status.borrow();
        let monitor = self.monitor_status.borrow().clone();
        let link = |(index, (label, link)): (usize, (&LinkLabel, &router::LinkStatus))| {
            LinkStatus::new(
                label.clone(),
                link.counts,
                link.unsent,
                monitor.rates.get(index).copied().unwrap_or_default(),
            )
            .with_peers(&link.peers)
        };
        let links: Vec<LinkStatus> = self.links.iter().zip(&router.links).enumerate().map(link).collect();
        let mut thinning = ThinningCounts::default();
        links.iter().for_each(|link| thinning += link.thinning);
        let appeared = router.counts.appeared;
        Status {
            uptime: self.clock.now().since(self.clock.epoch()),
            network: self.links[0].address.clone(),
            pdus_sent: links.iter().map(|link| link.sent.pdus).sum(),
            bytes_sent: links.iter().map(|link| link.sent.bytes).sum(),
            causes: owner.causes,
            send_errors: links.iter().map(|link| link.send_errors).sum(),
            pdus_received: router.counts.received.pdus,
            bytes_received: router.counts.received.bytes,
            malformed: router.counts.malformed,
            kernel_drops: monitor.kernel_drops,
            entities: if self.hears_itself { owner.enrolled.max(appeared) } else { owner.enrolled + appeared },
            owned: owner.owned,
            ghosts: router.counts.ghosts,
            saving: owner.saving,
            ticks: owner.ticks,
            late_ticks: owner.late_ticks,
            tick_p99: owner.tick_p99,
            feed_lines: owner.feed_lines,
            bad_lines: owner.bad_lines,
            recorded: disk.written,
            unrecorded: disk.lost + router.refused_by_disk,
            gateway: self.links.iter().any(LinkLabel::is_gateway).then_some(thinning),
            links,
            findings: router.findings,
        }
    }

    /// Datagrams that were to be recorded and are not in a file, those that still wait included.
    pub fn unwritten(&self) -> u64 {
        let written = self.disk_status.borrow().written;
        let dropped = self.monitor_status.borrow().kernel_drops.unwrap_or(0);
        self.router_status.borrow().offered_to_disk.saturating_sub(written) + dropped
    }

    /// Ghosts, all at one instant. A daemon that has stopped has none.
    pub fn ghosts(&self, query: Query) -> Vec<GhostSnapshot> {
        self.ghosts_in(query, Vec::new())
    }

    /// As [`ghosts`](Self::ghosts), in the memory of an earlier answer, which spares the router most of its work.
    pub(super) fn ghosts_in(&self, query: Query, mut list: Vec<GhostSnapshot>) -> Vec<GhostSnapshot> {
        // The router would clear it too, but must not spend its time on freeing the old ghosts' parts.
        list.clear();
        request(&self.router, |reply| router::Request::Snapshot(query, list, reply)).unwrap_or_default()
    }

    /// Up to `limit` entities, its own first.
    pub fn entities(&self, limit: usize) -> Vec<EntitySnapshot> {
        let mut entities = request(&self.owner, |reply| owner::Request::Entities(limit, reply)).unwrap_or_default();
        self.smooth(&mut entities);
        let own: HashSet<Key> = entities.iter().filter(|_| self.hears_itself).map(|own| own.ghost.key()).collect();
        let heard = self.ghosts(Query::First { limit, own: false }).into_iter();
        entities.extend(heard.filter(|ghost| !own.contains(&ghost.key())).map(EntitySnapshot::from));
        entities.truncate(limit);
        entities
    }

    /// One entity, and the rules behind its choice of model if it is owned.
    pub fn entity(&self, key: Key) -> Option<(EntitySnapshot, Vec<RuleInWords>)> {
        match request(&self.owner, |reply| owner::Request::Entity(key, reply)).flatten() {
            Some((mut entity, rules)) => {
                self.smooth(std::slice::from_mut(&mut entity));
                Some((entity, rules))
            }
            None => self.ghosts(Query::These(vec![key])).pop().map(|ghost| (ghost.into(), Vec::new())),
        }
    }

    /// What the owner and the links have learned, unless either task has ended.
    pub(super) fn learned(&self) -> Option<RuleBase> {
        let mut learned = request(&self.owner, owner::Request::Learned)?;
        let of_links = request(&self.router, router::Request::Learned)?;
        of_links.sets.iter().for_each(|(&entity_type, known)| learned.offer(entity_type, known));
        Some(learned)
    }

    /// Adds a receiver's smoothing to our own entities, which their owner knows nothing of.
    fn smooth(&self, entities: &mut [EntitySnapshot]) {
        if entities.is_empty() {
            return;
        }
        let ghosts = self.ghosts(Query::These(entities.iter().map(|entity| entity.ghost.key()).collect()));
        let smoothing: HashMap<Key, glam::Vec3> = ghosts.iter().map(|ghost| (ghost.key(), ghost.smoothing)).collect();
        for EntitySnapshot { ghost, .. } in entities {
            ghost.smoothing = smoothing.get(&ghost.key()).copied().unwrap_or_default();
            ghost.shown.position += ghost.smoothing.as_dvec3();
        }
    }
}

/// Asks a task, and waits for its answer.
fn request<R, T>(task: &mpsc::Sender<R>, request: impl FnOnce(oneshot::Sender<T>) -> R) -> Option<T> {
    let (reply, answer) = oneshot::channel();
    task.blocking_send(request(reply)).ok()?;
    answer.blocking_recv().ok()
}
