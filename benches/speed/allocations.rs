//! The daemon's own tasks, in this process so that its allocator can count.

use reckond::internals::{
    Daemon,
    config::Config,
    net::{Outlet, Settings},
    status::Status,
};

use crate::{
    ALLOCATOR, load,
    measure::{pause, report},
    owning::crowd,
    process::{free_port, socket},
};

/// How long traffic is sent for.
const SECONDS: f64 = 3.0;

fn allocations(work: impl FnOnce()) -> usize {
    let before = ALLOCATOR.stats();
    work();
    let change = ALLOCATOR.stats() - before;
    change.allocations + change.reallocations
}

/// Counts the allocations of the second of two runs of `work`. The first fills the buffers.
fn count(what: &str, config: &str, work: impl Fn(), pdus: fn(Status) -> u64) {
    let config = Config::parse(config, "a.toml".as_ref()).unwrap();
    let daemon = Daemon::start(config.clone(), Default::default()).unwrap();
    work();
    let pdus_before = pdus(daemon.observer().status());
    let count = allocations(work);
    let pdus = pdus(daemon.observer().status()) - pdus_before;
    // A listener looks at the host's interfaces twice a second, whatever the traffic.
    let chores = if config.entities.is_empty() { allocations(|| pause(SECONDS)) } else { 0 };
    daemon.stop().1.unwrap();
    // The sender's set-up makes some too.
    let met = count < chores + 150;
    report(
        &format!("Allocations while {what}"),
        format!("{count} for {pdus} PDUs, and {chores} for none"),
        String::new(),
        "none for a PDU",
        met,
    );
}

pub fn steady() {
    let (_sink, far) = socket();
    let address = format!("address = '127.0.0.1:{}'\n", free_port());
    let near = format!("[network]\n{address}");
    // Both runs come from one port. A second sender of the same PDUs would be a finding, which is copied to the status.
    let sender: Settings = toml::from_str(&format!("{address}source-port = {}", free_port())).unwrap();
    let send = |entities: u64, rate: f64| {
        let sender = &sender;
        move || _ = load::send(Outlet::open(sender).unwrap(), entities, rate, SECONDS)
    };
    count("receiving", &near, send(10_000, 300_000.0), |status| status.pdus_received);
    // With so few entities, none comes and goes: each new one needs a learner.
    let gateway = format!("{near}[gateway]\naddress = '{far}'");
    count("thinning", &gateway, send(99, 10_000.0), |status| status.pdus_received);
    let owner = format!("[network]\naddress = '{far}'\n{}", crowd("adaptive", 4000));
    count("owning", &owner, || pause(15.0), |status| status.pdus_sent);
}
