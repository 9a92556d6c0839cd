//! What a daemon shows of itself.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::{
    core::{
        diagnosis::Finding,
        motion::Pose,
        predict::{Cause, RuleInWords, model_name},
        router::{Direction, GhostSnapshot, LinkCounts, LinkSettings, PeerStatus, Role, ThinningCounts, Traffic},
    },
    files::format::{Parts, View},
    sim::fleet::Member,
};

/// Counts since the start, and what is wrong now.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Status {
    /// Seconds since the start.
    pub uptime: f64,
    /// The address and interface in use.
    pub network: String,
    /// PDUs sent, for its own entities and on behalf of others, on all links together.
    pub pdus_sent: u64,
    /// Their bytes.
    pub bytes_sent: u64,
    /// Those for its own entities, by cause.
    pub causes: BTreeMap<Cause, u64>,
    /// Datagrams that the system refused to send.
    pub send_errors: u64,
    /// PDUs received and read.
    pub pdus_received: u64,
    /// Their bytes.
    pub bytes_received: u64,
    /// PDUs that could not be read.
    pub malformed: u64,
    /// Datagrams that the kernel dropped for want of buffer, if the system tells.
    pub kernel_drops: Option<u64>,
    /// Entities owned or heard of since the start.
    pub entities: u64,
    /// Entities owned now.
    pub owned: usize,
    /// Ghosts kept now.
    pub ghosts: usize,
    /// PDUs of the best fixed algorithm for each of ours, on a sample of the owned entities.
    pub saving: Option<f64>,
    /// The owner's ticks.
    pub ticks: u64,
    /// Those whose work took longer than a tick.
    pub late_ticks: u64,
    /// Seconds within which the work of 99% of the last 1,800 was done.
    pub tick_p99: Option<f64>,
    /// Lines taken from feeds.
    pub feed_lines: u64,
    /// Lines refused.
    pub bad_lines: u64,
    /// Datagrams recorded.
    pub recorded: u64,
    /// Datagrams that the disk could not take.
    pub unrecorded: u64,
    /// What thinning has done, on all links together.
    pub gateway: Option<ThinningCounts>,
    /// Each link, the local network first.
    pub links: Vec<LinkStatus>,
    /// What is wrong.
    pub findings: Vec<Finding>,
}

/// What tells a link from the others.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct LinkLabel {
    /// Its name.
    pub name: String,
    /// `network`, `gateway` or `tunnel`.
    pub kind: &'static str,
    /// Its address and interface.
    pub address: String,
    /// Which way traffic crosses it.
    pub direction: Direction,
}

impl LinkLabel {
    pub(crate) fn new(link: &LinkSettings, address: String) -> Self {
        let kind = match link.role {
            Role::Network => "network",
            Role::Gateway(_) => "gateway",
            Role::Tunnel(_) => "tunnel",
        };
        Self { name: link.name.clone(), kind, address, direction: link.direction }
    }

    pub(super) fn is_gateway(&self) -> bool {
        self.kind == "gateway"
    }
}

/// Traffic each second, over the last five.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct Rate {
    /// PDUs.
    pub pdus_per_second: f64,
    /// Their bytes.
    pub bytes_per_second: f64,
}

impl Rate {
    pub(super) fn between(before: Traffic, after: Traffic, seconds: f64) -> Self {
        Self {
            pdus_per_second: after.pdus.saturating_sub(before.pdus) as f64 / seconds,
            bytes_per_second: after.bytes.saturating_sub(before.bytes) as f64 / seconds,
        }
    }
}

/// One way of a link.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct Flow {
    /// PDUs that crossed.
    pub pdus: u64,
    /// Their bytes.
    pub bytes: u64,
    /// How fast they cross now.
    #[serde(flatten)]
    pub rate: Rate,
    /// PDUs that a filter kept from crossing.
    pub filtered: u64,
}

/// One link's counts and rates.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct LinkStatus {
    /// Which link.
    #[serde(flatten)]
    pub label: LinkLabel,
    /// What has come in.
    pub received: Flow,
    /// What has gone out.
    pub sent: Flow,
    /// PDUs that came in after they had come by another path, and were dropped.
    pub looped: u64,
    /// Datagrams that could not be sent.
    pub send_errors: u64,
    /// Events that did not cross a tunnel because it was down.
    pub missed_events: u64,
    /// What became of the states that were thinned on their way out.
    pub thinning: ThinningCounts,
    /// The daemons that a tunnel is connected to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub peers: Option<Vec<PeerStatus>>,
}

impl LinkStatus {
    pub(super) fn new(label: LinkLabel, counts: LinkCounts, unsent: u64, [rate_in, rate_out]: [Rate; 2]) -> Self {
        let LinkCounts { received, sent, filtered_in, filtered_out, looped, missed_events, thinning } = counts;
        Self {
            label,
            received: Flow { pdus: received.pdus, bytes: received.bytes, rate: rate_in, filtered: filtered_in },
            sent: Flow {
                pdus: sent.pdus.saturating_sub(unsent),
                bytes: sent.bytes,
                rate: rate_out,
                filtered: filtered_out,
            },
            looped,
            send_errors: unsent,
            missed_events,
            thinning,
            peers: None,
        }
    }

    /// Adds a tunnel's peers.
    pub(super) fn with_peers(self, peers: &[PeerStatus]) -> Self {
        Self { peers: (self.label.kind == "tunnel").then(|| peers.to_vec()), ..self }
    }
}

/// An entity at one instant: now, or an owned entity's last sample.
#[derive(Debug, Clone)]
pub struct EntitySnapshot {
    /// What any receiver has of it.
    pub ghost: GhostSnapshot,
    /// What only its owner knows.
    pub owned: Option<Owned>,
}

impl From<GhostSnapshot> for EntitySnapshot {
    fn from(ghost: GhostSnapshot) -> Self {
        Self { ghost, owned: None }
    }
}

/// An owned entity's truth.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Owned {
    /// Where it is, in ECEF metres.
    pub truth: [f64; 3],
    /// Where its ghost is before smoothing.
    pub ghost: [f64; 3],
    /// The distance between the two.
    pub error: f64,
    /// The distance at which an update is sent.
    pub threshold: f64,
    /// PDUs that the best fixed algorithm would have sent, if it is compared.
    pub best_fixed: Option<u64>,
    /// And the best at constant velocity.
    pub best_linear: Option<u64>,
}

/// A snapshot as JSON.
#[derive(Debug, Serialize)]
pub struct Report {
    #[serde(flatten)]
    view: View,
    model_name: Option<String>,
    age: f64,
    pdus: u64,
    sender: Option<std::net::SocketAddr>,
    owned: Option<Owned>,
    /// The rules behind an owned entity's choice of model.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<RuleInWords>,
}

impl EntitySnapshot {
    /// One of our own entities, with no smoothing, once it has sent anything.
    pub(super) fn owned(member: &Member) -> Option<Self> {
        let reckoner = member.owner().reckoner();
        let path = reckoner.ghost()?;
        let (time, truth) = reckoner.truth()?;
        let state = member.owner().pdu().state;
        let shown: Pose = path.pose(time);
        let ghost = GhostSnapshot {
            state,
            records: member.owner().pdu().records[..].into(),
            time,
            shown,
            smoothing: Default::default(),
            velocity: path.world_rates(time).velocity,
            stale: false,
            age: time.since(path.time),
            pdus: member.sent(),
            sender: None,
        };
        let owned = Owned {
            truth: truth.position.into(),
            ghost: shown.position.into(),
            error: shown.position.distance(truth.position),
            threshold: reckoner.thresholds().position,
            best_fixed: member.fixed().map(|fixed| fixed.0),
            best_linear: member.fixed().map(|fixed| fixed.1),
        };
        // A repeated track is gone between its laps.
        (!state.is_deactivated()).then_some(Self { ghost, owned: Some(owned) })
    }

    /// The name of its model, or else of its algorithm.
    pub fn model(&self) -> String {
        let state = &self.ghost.state;
        state.model().map_or_else(|| state.algorithm.to_string(), model_name)
    }

    /// Everything about it.
    pub fn report(&self) -> Report {
        let GhostSnapshot { state, age, pdus, sender, .. } = self.ghost;
        let model_name = state.model().map(model_name);
        Report { view: view(&self.ghost), model_name, age, pdus, sender, owned: self.owned, rules: Vec::new() }
    }
}

/// A smoothed ghost, with its place and attitude worked out.
pub fn view(ghost: &GhostSnapshot) -> View {
    View {
        stale: ghost.stale,
        parts: Parts::new(&ghost.records, ghost.state.header.version),
        ..View::new(&ghost.state, ghost.time, ghost.shown, ghost.velocity)
    }
}
