//! The running daemon: its sockets, its tasks, and the channels between them.
//!
//! `docs/architecture.md` has a diagram. A module imports only those in the groups above its own.

pub mod net;

mod clients;
pub mod config;
pub mod status;
mod yielding;

mod entities;
pub mod links;

pub mod assembly;
mod sockets;

mod tasks;

mod observer;

mod http;
mod output;

pub mod review;
mod start;

use std::{net::SocketAddr, path::Path};

use anyhow::{Context, Result};

use self::{
    config::Config,
    links::Link,
    status::Status,
    tasks::{Threads, owner, router},
};
pub use self::{links::Options, observer::Observer, sockets::obstacles};
use crate::{core::router::Command, files::rules};

/// A running daemon.
#[derive(Debug)]
pub struct Daemon {
    config: Config,
    options: Options,
    links: Vec<Link>,
    observer: Observer,
    threads: Threads,
    page: Option<SocketAddr>,
}

impl Daemon {
    /// A handle on its status and its entities.
    pub fn observer(&self) -> &Observer {
        &self.observer
    }

    /// Where the page is served.
    pub fn page(&self) -> Option<SocketAddr> {
        self.page
    }

    /// Waits for a task to fail, which stops them all.
    pub async fn failed(&self) {
        self.threads.stop.cancelled().await;
    }

    /// Takes the thresholds, filters and receiver settings of a new config, and keeps ghosts and
    /// learning. Returns the keys whose changes need a restart.
    pub async fn reload(&mut self, new: &Config) -> Result<Vec<String>> {
        let mut has_new_key = false;
        let mut planned = links::plan(new, self.options)?;
        for link in &mut self.links {
            match planned.iter().position(|new| link.leads_to_the_same_place(new)) {
                Some(index) => has_new_key |= link.reload(planned.remove(index).routing),
                // Settings that were meant for another address could let through what this one must not have.
                None => tracing::warn!(
                    "the config has no link at the address of {}, so it keeps its old filters and thresholds until a restart",
                    link.routing.name
                ),
            }
        }
        let routing = Command::Reconfigure(links::routing(new, self.options, &self.links).into());
        let groups = self.config.has_same_groups(new).then(|| new.groups());
        let stopped = "the daemon is stopping";
        self.observer.router.send(router::Request::Command(routing)).await.ok().context(stopped)?;
        self.observer.owner.send(owner::Request::Reconfigure(new.policy(), groups)).await.ok().context(stopped)?;
        let mut keys = self.config.keys_that_need_a_restart(new);
        keys.extend(has_new_key.then(|| "tunnel.key".to_owned()).filter(|key| !keys.contains(key)));
        Ok(keys)
    }

    /// Saves the rules, deactivates its entities, and finishes the recording. It blocks until then.
    pub fn stop(self) -> (Status, Result<()>) {
        let before = self.observer.status();
        let saved = self.config.learning.save.as_deref().map_or(Ok(()), |path| save(&self.observer, path));
        let ended = self.threads.join();
        (Status { ghosts: before.ghosts, ..self.observer.status() }, ended.and(saved))
    }
}

fn save(observer: &Observer, path: &Path) -> Result<()> {
    let learned = observer.learned().context("a task has failed");
    learned.and_then(|learned| rules::save(path, &learned)).context("cannot save what was learned")
}
