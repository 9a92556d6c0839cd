//! The owner task: steps the fleet, and sends what it and its feeds make.
//!
//! An ordinary receiver buffers 256 datagrams, so none of this sends many more at once.

use std::{io, sync::Arc, time::Duration};

use tokio::time::{Instant, MissedTickBehavior};

use super::shared::Shared;
use crate::net::{Batch, Outlet, Sender};

/// PDUs that go out as soon as a tick has made them: enough for one segmented send.
const BURST: usize = 48;
/// Entities deactivated at a time, and the pause after.
const FAREWELLS: (usize, Duration) = (100, Duration::from_millis(1));

pub(super) async fn run(shared: Arc<Shared>, outlet: Outlet, period: Duration) -> io::Result<()> {
    let mut publisher = Publisher { shared: &shared, sender: Sender::new(outlet)?, batch: Batch::default() };
    shared.owning.lock().fleet.start(shared.clock.now());
    let mut ticks = tokio::time::interval(period);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Skip);
    loop {
        tokio::select! {
            biased;
            () = shared.stop.cancelled() => break,
            _ = ticks.tick() => publisher.tick(period).await,
            () = shared.mail.notified() => publisher.send().await,
        }
    }
    publisher.deactivate_all().await;
    Ok(())
}

struct Publisher<'a> {
    shared: &'a Shared,
    sender: Sender,
    batch: Batch,
}

impl Publisher<'_> {
    async fn tick(&mut self, period: Duration) {
        let (shared, started) = (self.shared, Instant::now());
        let now = shared.clock.now();
        while !shared.owning.lock().run(now, |fleet, out| fleet.advance_tick(now, out)) {
            if shared.owning.lock().outbox.len() >= BURST {
                self.send().await;
            }
        }
        self.send().await;
        let took = started.elapsed();
        shared.counts.ticks.lock().add(took);
        if took > period {
            overrun(shared, took, period).await;
        }
    }

    async fn send(&mut self) {
        std::mem::swap(&mut self.batch, &mut self.shared.owning.lock().outbox);
        self.shared.send(&mut self.sender, &mut self.batch).await;
    }

    async fn deactivate_all(&mut self) {
        loop {
            let now = self.shared.clock.now();
            let more = self.shared.owning.lock().run(now, |fleet, out| fleet.shut_down(now, FAREWELLS.0, out));
            self.send().await;
            if !more {
                return;
            }
            tokio::time::sleep(FAREWELLS.1).await;
        }
    }
}

async fn overrun(shared: &Shared, took: Duration, period: Duration) {
    let message = format!(
        "overloaded: a tick took {took:.1?} of {period:.1?}; if this goes on, lower the rate or own fewer entities"
    );
    shared.counts.late_ticks.report(shared.clock.now(), 1, message);
    // The feeds share this thread, and other threads wait for the lock.
    tokio::time::sleep(Duration::from_millis(1)).await;
}
