//! `convert`: any input to any output, as a stream of datagrams.

use std::{
    collections::HashMap,
    io::{BufWriter, Write},
    net::SocketAddr,
    path::PathBuf,
};

use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;

use super::{
    Misuse,
    input::{Offline, refuse_to_overwrite, warn_of},
    show,
};
use crate::{
    capture::{self, Datagram, Export, Reader, replay::Span},
    config::rules,
    eval,
    filter::Filter,
    format::Trajectory,
    gateway::Gateway,
    motion::Time,
    net,
    owner::Owner,
    predict::Strategies,
    wire::EntityId,
};

type Sink<'a> = &'a mut dyn FnMut(&Datagram<'_>) -> Result<()>;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Captures (.pcap, .pcapng), or tracks (.csv, .acmi, .gpx, or a built-in motion such as aircraft)
    #[arg(required = true, value_name = "IN")]
    inputs: Vec<PathBuf>,
    /// A .pcap, .pcapng, .jsonl, .csv or .acmi file
    #[arg(value_name = "OUT")]
    output: PathBuf,
    /// Replace OUT if it exists
    #[arg(long)]
    overwrite: bool,
    /// Thin a capture's Entity States, as a gateway would
    #[arg(long)]
    thin: bool,
    #[command(flatten)]
    span: Span,
    #[command(flatten)]
    offline: Offline,
}

impl Args {
    pub fn run(self) -> Result<()> {
        refuse_to_overwrite(&self.output, self.overwrite)?;
        let span = self.span.checked()?;
        let strategies = self.offline.strategies()?;
        let written = rules::replace(&self.output, |file| {
            let cannot = || format!("cannot write {}", self.output.display());
            let mut out = BufWriter::with_capacity(1 << 18, file);
            let mut export = Export::new(&self.output, &mut out).with_context(cannot)?;
            let mut write = |datagram: &Datagram<'_>| export.write(datagram).with_context(cannot);
            match self.inputs.iter().filter(|path| capture::is_capture(path)).count() {
                0 if self.thin => bail!(Misuse("--thin is for captures; a track is always sent by the thresholds")),
                0 => self.publish(&strategies, span, &mut write)?,
                _ if !self.thin
                    && (self.offline.owner != Default::default() || self.offline.learning != Default::default()) =>
                {
                    bail!(Misuse("thresholds and learning apply to a capture only with --thin"))
                }
                count if count == self.inputs.len() => self.copy(strategies, span, &mut write)?,
                _ => bail!(Misuse("give captures or tracks, not both")),
            }
            let written = export.finish().with_context(cannot)?;
            out.flush().with_context(cannot)?;
            Ok(written)
        })?;
        match written {
            (0, unit) => tracing::warn!(
                "{} has no {unit}: nothing in the input fits the times and the filter",
                self.output.display()
            ),
            (count, unit) => tracing::info!("wrote {count} {unit} to {}", self.output.display()),
        }
        Ok(())
    }

    /// The PDUs that owners would send for the tracks, each at its sample's time.
    fn publish(&self, strategies: &Strategies, span: Span, write: Sink<'_>) -> Result<()> {
        let mut tracks = self.offline.read(&self.inputs)?.tracks;
        let first = tracks.iter().map(|track| track.samples[0].time).min().unwrap_or_default();
        tracks.iter_mut().for_each(|track| track.samples.retain(|sample| span.contains(sample.time - first)));
        let own = |(number, track): (usize, &Trajectory)| {
            let id = EntityId::nth(1, 1, number as u64);
            let mut owner = Owner::new(
                id,
                &track.description,
                &self.offline.owner,
                strategies.predictor(track.description.entity_type, 0),
            );
            let mut pdus = Vec::new();
            eval::drive(&mut owner, track, self.offline.learning.lookahead.0, |owner, sample, cause| {
                pdus.extend(cause.map(|_| (sample.time, owner.pdu().to_vec())))
            });
            let end = track.samples.last().map(|last| last.time);
            pdus.extend(end.filter(|&end| owner.deactivate(end).is_some()).map(|end| (end, owner.pdu().to_vec())));
            pdus
        };
        let mut pdus: Vec<(Time, Vec<u8>)> = tracks.par_iter().enumerate().flat_map_iter(own).collect();
        ensure!(!pdus.is_empty(), "no sample lies between --from and --to");
        tracing::info!(
            "{} samples became {} PDUs",
            tracks.iter().map(|track| track.samples.len()).sum::<usize>(),
            pdus.len()
        );
        pdus.sort_by_key(|(time, _)| *time);
        // A capture cannot hold times before the epoch. Whole hours leave the stamps true.
        let lift = ((Time::ZERO - first).as_secs_f64() / 3600.0).ceil() * 3600.0;
        let (source, destination) = (SocketAddr::from(([127, 0, 0, 1], 3000)), net::Settings::default().address());
        let mut filter = Filter::new(self.offline.filter.clone());
        for (time, pdu) in &pdus {
            let Some(payload) = filter.apply(pdu) else { continue };
            write(&Datagram { time: time.shifted(lift), source, destination, payload })?;
        }
        Ok(())
    }

    /// The DIS datagrams of a capture: cut, filtered and perhaps thinned.
    fn copy(&self, strategies: Strategies, span: Span, write: Sink<'_>) -> Result<()> {
        let (mut reader, mut filter) = (Reader::open(&self.inputs)?, Filter::new(self.offline.filter.clone()));
        let mut thinner = self.thin.then(|| Thinner {
            gateway: Gateway::new(self.offline.owner.into(), strategies),
            destinations: HashMap::new(),
            end: Time::ZERO,
        });
        let (progress, mut first) = (show::progress("converting"), None);
        for count in 0u64.. {
            let Some(datagram) = reader.next_dis()? else { break };
            let inside = span.contains(datagram.time - *first.get_or_insert(datagram.time));
            match (filter.apply(datagram.payload).filter(|_| inside), &mut thinner) {
                (Some(payload), Some(thinner)) => thinner.pass(&Datagram { payload, ..datagram }, write)?,
                (Some(payload), None) => write(&Datagram { payload, ..datagram })?,
                (None, _) => {}
            }
            if count.is_multiple_of(4096) {
                progress(reader.progress());
            }
        }
        warn_of(reader.damage());
        thinner.map_or(Ok(()), |thinner| thinner.finish(self.offline.learning.lookahead.0, write))
    }
}

/// A gateway on a capture's clock.
struct Thinner {
    gateway: Gateway,
    /// Where each sender's last datagram went.
    destinations: HashMap<SocketAddr, SocketAddr>,
    end: Time,
}

impl Thinner {
    fn pass(&mut self, datagram: &Datagram<'_>, write: Sink<'_>) -> Result<()> {
        self.run_until(datagram.time, write)?;
        self.destinations.insert(datagram.source, datagram.destination);
        self.end = datagram.time;
        self.step(datagram.time, Some(datagram), write)
    }

    fn finish(mut self, delay: std::time::Duration, write: Sink<'_>) -> Result<()> {
        self.run_until(self.end + delay, write)?;
        let counts = self.gateway.counts();
        tracing::info!("{} states became {}", counts.heard, counts.heard - counts.dropped + counts.added);
        Ok(())
    }

    fn run_until(&mut self, end: Time, write: Sink<'_>) -> Result<()> {
        while let Some(time) = self.gateway.poll_timeout().filter(|&time| time <= end) {
            self.step(time, None, write)?;
        }
        Ok(())
    }

    fn step(&mut self, time: Time, datagram: Option<&Datagram<'_>>, write: Sink<'_>) -> Result<()> {
        let mut result = Ok(());
        let mut send = |source: SocketAddr, payload: &[u8]| {
            if result.is_ok() {
                result = write(&Datagram { time, source, destination: self.destinations[&source], payload });
            }
        };
        match datagram {
            Some(datagram) => self.gateway.handle_datagram(time, datagram.source, datagram.payload, &mut send),
            None => self.gateway.handle_timeout(time, &mut send),
        }
        result
    }
}
