//! Mixed traffic: a tenth with articulations, a twentieth of other types, and entities that come and go.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;
use reckond::{
    internals::net::{Batch, Clock, Outlet, Sender},
    motion::{DVec3, Rates, Time},
    wire::{Algorithm, Articulation, DEACTIVATED, EntityId, EntityPdu, Stamp},
};

/// An entity's appearance holds the microsecond at which its PDU was sent, modulo this.
const CLOCK_MASK: i64 = (1 << 21) - 1;
/// PDUs in a row of one kind.
const RUN: u64 = 64;
/// Ten runs, of which the first has articulations.
const BLOCK: u64 = 10 * RUN;

/// The milliseconds from the clock in an appearance to a time in microseconds. They can be just under zero, for a
/// datagram that came during a read and is dated by its start.
pub fn millis_since(appearance: u32, micros: i64) -> f64 {
    const EARLIEST: i64 = -1000;
    (((micros - i64::from(appearance) - EARLIEST) & CLOCK_MASK) + EARLIEST) as f64 / 1000.0
}

pub struct Traffic {
    entities: u64,
    start: Time,
    count: u64,
    pdu: EntityPdu,
    has_clock: bool,
}

impl Traffic {
    pub fn new(entities: u64, start: Time) -> Self {
        let mut pdu = EntityPdu::new(EntityId::default());
        pdu.state.algorithm = Algorithm::RVW;
        pdu.state.marking = "LOAD".parse().unwrap();

        pdu.state.set_rates(Rates { velocity: DVec3::Y * 20.0, acceleration: DVec3::X * 0.1, spin: DVec3::Z * 0.01 });
        Self { entities, start, count: 0, pdu, has_clock: true }
    }

    /// Whether the appearance holds the clock. With it, no state can be thinned away.
    pub fn with_clock(self, has_clock: bool) -> Self {
        Self { has_clock, ..self }
    }

    /// The entity whose turn it is. Each round has a new order, so that no cache can foresee the next
    /// ghost. An entity keeps its place in a block, and so PDUs of one size stay in runs.
    fn shuffle(&self, turn: u64, round: u64) -> u64 {
        let (blocks, block, place) = (self.entities / BLOCK, turn / BLOCK, turn % BLOCK);
        let shift = FixedState::default().hash_one((place, round)) >> 1;
        if block < blocks { (block + shift) % blocks * BLOCK + place } else { turn }
    }

    pub fn write(&mut self, now: Time, out: &mut Vec<u8>) {
        let (round, kind) = (self.count / self.entities, self.count / RUN % 20);
        let entity = self.shuffle(self.count % self.entities, round);
        self.count += 1;
        if kind == 19 && round % 3 == 2 || kind == 18 && round % 3 == 1 || kind == 17 && round % 3 == 0 && round > 0 {
            out.extend([7, 1, 2, 2, 0, 0, 0, 0, 0, 96]);
            return out.extend([0; 86]);
        }
        let state = &mut self.pdu.state;
        state.id = EntityId::new(1, 1 + (entity / 50_000) as u16, 1 + (entity % 50_000) as u16);
        state.header.stamp = Stamp::new(now, false);
        state.set_position(DVec3::new(
            4_627_000.0,
            119_000.0 + 20.0 * now.since(self.start),
            4_373_000.0 + entity as f64,
        ));
        let turn = 0.01 * now.since(self.start);
        state.angles =
            DVec3::new((entity % 61) as f64 / 10.0 - 3.0 + turn, (entity % 29) as f64 / 10.0 - 1.4, 1.1).into();
        let leaves = entity % 100 == 99 && round % 2 == 1;
        let clock = if self.has_clock { (now.nanos() / 1000) & CLOCK_MASK } else { 0 };
        state.appearance.set(clock as u32 | if leaves { DEACTIVATED } else { 0 });
        self.pdu.records.resize(
            if entity % BLOCK < RUN { 2 } else { 0 },
            Articulation { parameter: 4107, value: 0.5, parent: 0 }.into(),
        );
        self.pdu.write(out);
    }
}

/// Sends evenly at `rate` a second, or as near as it can, and prints how many it sent.
pub fn run(entities: u64, rate: f64, seconds: f64) {
    let outlet = Outlet::open(&toml::from_str("interface = 'e0'").unwrap()).unwrap();
    println!("{}", send(outlet, entities, rate, seconds));
}

pub fn send(outlet: Outlet, entities: u64, rate: f64, seconds: f64) -> u64 {
    send_traffic(outlet, |start| Traffic::new(entities, start), rate, seconds)
}

pub fn send_traffic(outlet: Outlet, traffic: impl FnOnce(Time) -> Traffic, rate: f64, seconds: f64) -> u64 {
    // Above this rate, one core cannot make a system call for each datagram.
    let burst = if rate > 150_000.0 { RUN } else { 1 };
    tokio::runtime::Builder::new_current_thread().enable_io().build().unwrap().block_on(async {
        let (clock, mut sender, mut batch) = (Clock::start(), Sender::new(outlet).unwrap(), Batch::default());
        let mut traffic = traffic(clock.epoch());
        loop {
            let now = clock.now();
            if now.since(clock.epoch()) >= seconds {
                return traffic.count;
            }
            if (traffic.count as f64) < now.since(clock.epoch()) * rate {
                (0..burst).for_each(|_| batch.push_with((), |out| traffic.write(now, out)));
                sender.send(&mut batch).await.unwrap();
            }
        }
    })
}
