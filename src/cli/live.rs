//! `demo`, `run`, `check`, `watch` and `record`: each is the daemon, with a config of its own.

use std::{
    io::{IsTerminal, stdout},
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use anyhow::Result;
use futures_util::future::OptionFuture;

use super::{Lost, board, edits::Edits, show};
use crate::{
    core::{
        motion::{OrOff, Seconds},
        predict::Strategy,
        receiver,
    },
    daemon::{
        Daemon, Options,
        config::{Config, Endpoint},
        net::{
            self,
            service::{Request, Signals, notify_ready},
        },
        status::{EntitySnapshot, Report, Status},
    },
    files::capture,
};

/// Entities listed in the closing JSON.
const MAX_LISTED: usize = 1000;
/// Signals this close together are one request. Programs such as `timeout` signal both a process and its group.
const SIGNAL_ECHO: Duration = Duration::from_millis(300);

#[derive(Debug, clap::Args)]
#[group(skip)]
pub struct Live<N: clap::Args = net::Settings> {
    /// Stop after this long, such as 10s (default: at Ctrl-C)
    #[arg(long, value_name = "TIME")]
    pub duration: Option<Seconds>,
    /// Print one closing JSON object, and nothing else, on standard output
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub network: N,
}

/// The networks of a command that only listens.
#[derive(Debug, clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Network")]
pub struct Networks {
    /// A multicast, broadcast or unicast address; repeat it to listen to several (default: 239.1.2.3:3000)
    #[arg(long, value_name = "IP:PORT", value_delimiter = ',')]
    address: Vec<net::Destination>,
    /// The interface to use, or "any" to listen on all (default: loopback)
    #[arg(long, value_name = "NAME|IP|any")]
    interface: Option<net::Interface>,
    /// Nothing is sent, but one set of network flags should serve every command.
    #[arg(long, hide = true)]
    ttl: Option<u8>,
}

/// Network flags, which win over a config.
pub trait Overlay: clap::Args {
    fn overlay(&self, config: &mut Config);
}

impl Overlay for net::Settings {
    fn overlay(&self, config: &mut Config) {
        net::Settings::overlay(&mut config.network, self);
    }
}

impl Overlay for Networks {
    fn overlay(&self, config: &mut Config) {
        config.network.interface = self.interface.clone();
        let mut networks = self
            .address
            .iter()
            .map(|address| net::Settings { address: Some(address.clone()), ..config.network.clone() });
        let first = networks.next();
        config.more_networks = networks.collect();
        config.network = first.unwrap_or(config.network.clone());
    }
}

#[derive(Debug, clap::Args)]
#[group(skip)]
pub struct Served<N: Overlay = net::Settings> {
    /// Serve the live page, JSON and metrics here (demo and watch: 127.0.0.1:8278, or a free port)
    #[arg(long, value_name = "IP:PORT|off")]
    http: Option<OrOff<Endpoint>>,
    #[command(flatten)]
    live: Live<N>,
}

#[derive(Debug, clap::Args)]
pub struct Demo {
    /// adaptive, paper, phbdr, fpw, rpw, rvw or fvw
    #[arg(long, default_value = "adaptive")]
    strategy: Strategy,
    /// Picks the manoeuvres
    #[arg(long, default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    served: Served,
}

#[derive(Debug, clap::Args)]
pub struct Run {
    /// The TOML file. SIGHUP reads its thresholds and filter again
    config: PathBuf,
    /// Also read them again whenever the file is saved. Windows has no other way
    #[arg(long)]
    auto_reload: bool,
    #[command(flatten)]
    served: Served,
}

#[derive(Debug, clap::Args)]
pub struct Watch {
    #[command(flatten)]
    served: Served<Networks>,
    #[command(flatten)]
    receiver: receiver::Settings,
}

#[derive(Debug, clap::Args)]
pub struct Record {
    #[command(flatten)]
    capture: capture::Settings,
    #[command(flatten)]
    served: Served<Networks>,
}

impl Demo {
    pub fn run(self) -> Result<()> {
        let mut config =
            self.served.apply(Config::parse(include_str!("../../config/demo.toml"), Path::new("demo.toml"))?);
        (config.learning.strategy, config.learning.seed) = (self.strategy, self.seed);
        if config.network == net::Settings::default() && !net::has_multicast(&config.network) {
            tracing::warn!("this host has no multicast, so the demo uses loopback unicast");
            config.network.address =
                Some(net::Destination::Address(([127, 0, 0, 1], config.network.address().port()).into()));
        }
        self.served.serve(config, Options { hears_itself: true, interactive: true }, None)
    }
}

impl Run {
    pub fn run(self) -> Result<()> {
        let source = Source { path: &self.config, edits: self.auto_reload.then(|| Edits::watch(&self.config)) };
        self.served.serve(self.served.apply(Config::read(&self.config)?), Options::default(), Some(source))
    }
}

impl Watch {
    pub fn run(self) -> Result<()> {
        let mut config = self.served.apply(Config::default());
        config.receiver = Some(self.receiver);
        self.served.serve(config, Options { interactive: true, ..Options::default() }, None)
    }
}

impl Record {
    pub fn run(self) -> Result<()> {
        self.capture.check()?;
        let mut config = self.served.apply(Config::default());
        config.capture = Some(self.capture);
        self.served.serve(config, Options::default(), None)
    }
}

/// The file that a config came from, for reloading.
struct Source<'a> {
    path: &'a Path,
    edits: Option<Edits>,
}

pub fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(work)
}

#[derive(serde::Serialize)]
struct Closing {
    #[serde(flatten)]
    status: Status,
    /// The entities that were alive at the end.
    alive: Vec<Report>,
}

impl<N: Overlay> Served<N> {
    /// Lets the flags win over a config.
    fn apply(&self, mut config: Config) -> Config {
        self.live.network.overlay(&mut config);
        config.http = self.http.or(config.http);
        config
    }

    fn serve(&self, config: Config, options: Options, source: Option<Source<'_>>) -> Result<()> {
        let records = config.capture.is_some();
        let tabled = options.interactive && !self.live.json;
        let Ending { closing, board, stopped } = block_on(async {
            let mut signals = Signals::listen()?;
            let mut daemon = Daemon::start(config, options)?;
            daemon.page().inspect(|page| tracing::info!("live page: http://{page}/"));
            notify_ready();
            self.attend(&mut daemon, &mut signals, source, tabled).await;
            stop(daemon, &mut signals, tabled, records).await
        })?;
        let status = &closing.status;
        let lost = if records { status.unrecorded + status.kernel_drops.unwrap_or(0) } else { 0 };
        let recorded = if records { format!(", recorded {} datagrams", status.recorded) } else { String::new() };
        tracing::info!(
            "sent {} PDUs, received {}{recorded}; {} entities",
            status.pdus_sent,
            status.pdus_received,
            status.entities
        );
        if records && status.kernel_drops.is_none() {
            tracing::info!("whether the system dropped datagrams before they were read is unknown");
        }
        if self.live.json {
            show::json(&closing)?;
        } else if let Some(board) = board.filter(|_| !stdout().is_terminal()) {
            show::text(board)?;
        }
        stopped?;
        if lost > 0 { Err(Lost(lost).into()) } else { Ok(()) }
    }

    /// Draws the table and answers signals, until it is time to stop.
    async fn attend(&self, daemon: &mut Daemon, signals: &mut Signals, source: Option<Source<'_>>, tabled: bool) {
        let terminal = show::Stream::Out.takes_escapes();
        let path = source.as_ref().map(|source| source.path);
        let mut edits = source.and_then(|source| source.edits);
        let period = if terminal { Duration::from_millis(500) } else { Duration::from_secs(2) };
        let mut over =
            std::pin::pin!(tokio::time::sleep(self.live.duration.map_or(Duration::MAX, |duration| duration.0)));
        loop {
            let request = async {
                let saved = OptionFuture::from(edits.as_mut().map(Edits::saved));
                tokio::select! { request = signals.next() => request, Some(()) = saved => Request::Reload }
            };
            tokio::select! {
                biased;
                () = &mut over => return,
                () = daemon.failed() => return,
                request = request => match (request, path) {
                    (Request::Stop, _) => return,
                    (Request::Reload, Some(path)) => self.reload(daemon, path).await,
                    (Request::Reload, None) => tracing::info!("going on after a hang-up"),
                },
                () = tokio::time::sleep(period), if tabled => {
                    let clear = if terminal { "\x1b[H\x1b[J" } else { "" };
                    let page = daemon.page();
                    let board = daemon.observer().ask(move |observer| board::draw(observer, page, terminal)).await;
                    if show::text(format_args!("{clear}{board}")).is_err() {
                        return;
                    }
                }
            }
        }
    }

    async fn reload(&self, daemon: &mut Daemon, path: &Path) {
        let reloaded = async { daemon.reload(&self.apply(Config::read(path)?)).await };
        match reloaded.await {
            Ok(keys) if keys.is_empty() => tracing::info!("reloaded {}", path.display()),
            Ok(keys) => {
                let keys = show::safe_lines(&keys.join(", "));
                tracing::warn!("reloaded {}, but these changes need a restart: {keys}", path.display());
            }
            Err(error) => tracing::error!("the old config stays: {}", show::safe_lines(&error.to_string())),
        }
    }
}

/// How a daemon was at its end.
struct Ending {
    closing: Closing,
    board: Option<String>,
    stopped: Result<()>,
}

/// Stops a daemon in good order, unless another signal comes first: a stalled disk can hold that up for ever.
async fn stop(daemon: Daemon, signals: &mut Signals, tabled: bool, records: bool) -> Result<Ending> {
    let observer = daemon.observer().clone();
    let (done, ending) = tokio::sync::oneshot::channel();
    // The runtime would wait for one of its own blocking threads at the exit.
    std::thread::spawn(move || {
        let alive = daemon.observer().entities(MAX_LISTED).iter().map(EntitySnapshot::report).collect();
        let board = tabled.then(|| board::draw(daemon.observer(), daemon.page(), false));
        let (status, stopped) = daemon.stop();
        let _ = done.send(Ending { closing: Closing { status, alive }, board, stopped });
    });
    let began = Instant::now();
    let second_signal = async { while signals.next().await != Request::Stop || began.elapsed() < SIGNAL_ECHO {} };
    tokio::select! {
        biased;
        ending = ending => Ok(ending?),
        () = second_signal => match observer.unwritten() {
            lost if records && lost > 0 => Err(Lost(lost).into()),
            _ => anyhow::bail!("stopped by a second signal, before it had finished"),
        },
    }
}
