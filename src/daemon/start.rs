//! Starts a daemon: makes its parts, joins them by channels, and gives each its thread.

use std::{io, path::PathBuf, sync::Arc, time::Duration};

use anyhow::Result;
use tokio::sync::{broadcast, mpsc, watch};

use super::{
    Daemon, Observer, Options, assembly,
    config::Config,
    http, links,
    net::{Clock, Inlet, Outlet},
    output,
    sockets::{Sockets, UdpAndTcp},
    tasks::{OwnTraffic, Threads, Throttle, disk, feed, monitor, owner, router},
};
use crate::{core::router::Router, files::capture::Recorder};

/// Requests that may wait for a task.
const REQUESTS: usize = 64;
/// The owner's bursts that may wait for the router: some 16,000 PDUs.
const BURSTS: usize = 256;
/// Batches of feeds' lines that may wait for the owner. The rest wait in their sockets.
const LINES: usize = 2;
/// Events and entities' ends that may wait for an output's client: enough for all the entities to go at once.
const NEWS: usize = 1 << 18;

impl Daemon {
    /// Reads the files and opens the sockets that `config` names, and then starts every task.
    pub fn start(config: Config, options: Options) -> Result<Self> {
        let links = links::plan(&config, options)?;
        let fleet = config.fleet(config.is_served(false) || options.interactive)?;
        assembly::check_capture(&config)?;
        let sockets = Sockets::open(&config, options, &links)?;
        let recorder = config.capture.clone().map(Recorder::create).transpose()?;
        let page = sockets.http.as_ref().map(std::net::TcpListener::local_addr).transpose()?;

        let clock = Clock::start();
        let mut threads = Threads::default();
        let (to_router, router_requests) = mpsc::channel(REQUESTS);
        let (to_owner, owner_requests) = mpsc::channel(REQUESTS);
        let (bursts_out, bursts_in) = mpsc::channel(BURSTS);
        let (spare_out, spare_in) = mpsc::channel(BURSTS);
        let (lines_out, lines_in) = mpsc::channel(LINES);
        let router_status =
            watch::Sender::new(router::Status { links: vec![Default::default(); links.len()], ..Default::default() });
        let owner_status = watch::Sender::new(owner::Status { owned: fleet.count(), ..Default::default() });
        let routing = links::routing(&config, options, &links);
        let news = broadcast::Sender::new(if routing.tells_news { NEWS } else { 1 });
        let disk_status = watch::Sender::default();
        let monitor_status = watch::Sender::default();
        let observer = Observer {
            clock,
            hears_itself: options.hears_itself,
            links: sockets.links.iter().zip(&links).map(|(sockets, link)| sockets.label(link)).collect(),
            router: to_router.clone(),
            owner: to_owner,
            news: news.clone(),
            router_status: router_status.subscribe(),
            owner_status: owner_status.subscribe(),
            disk_status: disk_status.subscribe(),
            monitor_status: monitor_status.subscribe(),
        };
        announce(&config, &sockets, &observer);
        let monitor = make_monitor(&config, &sockets, &observer, monitor_status, &threads);

        let (disk, disk_queue) = recorder.map(|recorder| disk::Task::new(recorder, disk_status)).unzip();
        if let Some(disk) = disk {
            threads.spawn("disk", |_| disk.run())?;
        }
        let router = router::Parts {
            router: Router::new(routing, fleet.registry().strategies.clone()),
            clock,
            links: sockets.links,
            hears_itself: options.hears_itself,
            requests: router_requests,
            own: OwnTraffic::new(bursts_in, spare_out),
            disk: disk_queue,
            news,
            status: router_status,
        };
        threads.spawn("router", |_| router::run(router))?;
        let owner = owner::Parts {
            fleet,
            clock,
            period: config.owns().then(|| config.rate.period()),
            requests: owner_requests,
            lines: lines_in,
            bursts: bursts_out,
            spare: spare_in,
            router: to_router,
            status: owner_status,
            stop: threads.stop.clone(),
        };
        spawn_owner(&mut threads, owner, sockets.feeds, lines_out)?;
        spawn_services(&mut threads, &config, &observer, monitor, sockets.outputs, sockets.http)?;
        Ok(Self { config, options, links, observer, threads, page })
    }
}

fn announce(config: &Config, sockets: &Sockets, observer: &Observer) {
    for (link, label) in sockets.links.iter().zip(observer.links.iter()) {
        if let Some(inlet) = &link.inlet {
            tracing::info!(
                link = label.name,
                buffer = inlet.buffer,
                "listening to {} on {}",
                inlet.address,
                inlet.interface
            );
        }
        if link.tunnel.is_some() {
            tracing::info!(link = label.name, "a tunnel is ready to {}", label.address);
        }
        if link.outlet.is_some() {
            tracing::info!(link = label.name, "sending to {}", label.address);
        }
    }
    if !config.entities.is_empty() {
        tracing::info!("starting {} entities", observer.status().owned);
    }
    for feed in config.feeds.iter().map(|feed| feed.get_ref()) {
        for (kind, at) in [("UDP", feed.udp), ("TCP", feed.tcp)] {
            at.inspect(|at| tracing::info!("waiting for a feed at {} by {kind}", at.0));
        }
    }
}

fn make_monitor(
    config: &Config,
    sockets: &Sockets,
    observer: &Observer,
    status: watch::Sender<monitor::Status>,
    threads: &Threads,
) -> monitor::Task {
    let inlets = sockets.links.iter().map(|link| &link.inlet).chain(sockets.feeds.iter().map(|feed| &feed.udp));
    let expected = sockets.links[0].inlet.as_ref().filter(|_| !config.owns()).map(|inlet| monitor::Expected {
        network: observer.links[0].address.clone(),
        interface: inlet.interface.clone(),
    });
    let drops = monitor::KernelDrops::new(inlets.flatten());
    // The first look finds, and reports, any that there have been already.
    status.send_modify(|status| status.kernel_drops = drops.total().map(|_| 0));
    monitor::Task {
        clock: observer.clock,
        drops,
        expected,
        router: observer.router.clone(),
        router_status: observer.router_status.clone(),
        status,
        stop: threads.stop.clone(),
    }
}

fn spawn_owner(
    threads: &mut Threads,
    parts: owner::Parts,
    feeds: Vec<UdpAndTcp<Inlet>>,
    lines: mpsc::Sender<feed::Lines>,
) -> io::Result<()> {
    threads.spawn("owner", move |helpers| {
        for (feed, UdpAndTcp { udp, tcp }) in feeds.into_iter().enumerate() {
            let reader = feed::Reader {
                feed,
                syntax: parts.fleet.syntax(feed).clone(),
                clock: parts.clock,
                owner: lines.clone(),
            };
            udp.map(|inlet| helpers.spawn_local(reader.clone().udp(inlet)));
            tcp.map(|listener| helpers.spawn_local(reader.tcp(listener)));
        }
        owner::run(parts)
    })
}

/// Everything that is slow, or that serves people, shares one thread.
fn spawn_services(
    threads: &mut Threads,
    config: &Config,
    observer: &Observer,
    monitor: monitor::Task,
    outputs: Vec<UdpAndTcp<Outlet>>,
    http: Option<std::net::TcpListener>,
) -> io::Result<()> {
    let outputs: Vec<_> = config.outputs.iter().map(|output| *output.get_ref()).zip(outputs).collect();
    let saving = config.learning.save.clone().map(|path| (path, config.learning.save_interval.0));
    let hosts = config.http_hosts.clone();
    let observer = observer.clone();
    threads.spawn("services", move |helpers| {
        for (output, sockets) in outputs {
            helpers.spawn_local(output::run(observer.clone(), output, sockets));
        }
        saving.map(|(path, interval)| helpers.spawn_local(keep_saving(observer.clone(), path, interval)));
        let page =
            |listener| http::serve(listener, Arc::new(observer), Default::default(), hosts, Throttle::reporter());
        http.map(|listener| helpers.spawn_local(page(listener)));
        monitor.run()
    })
}

/// Saves the rule base at intervals. The last save is the daemon's, as it stops.
#[tracing::instrument(name = "saving", skip_all)]
async fn keep_saving(observer: Observer, path: PathBuf, interval: Duration) -> io::Result<()> {
    loop {
        tokio::time::sleep(interval.max(Duration::from_secs(1))).await;
        let path = path.clone();
        if let Err(error) = observer.ask(move |observer| super::save(observer, &path)).await {
            tracing::error!("{error:#}");
        }
    }
}
