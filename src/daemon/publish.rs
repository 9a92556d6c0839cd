//! The owner task: steps the fleet, and sends what it and its feeds make.

use std::{io, sync::Arc, time::Duration};

use tokio::time::{Instant, MissedTickBehavior};

use super::shared::Shared;
use crate::net::{Batch, Outlet, Sender};

/// Entities deactivated at a time, and the pause after. An ordinary receiver buffers 256 datagrams.
const FAREWELLS: (usize, Duration) = (100, Duration::from_millis(1));

pub(super) async fn run(shared: Arc<Shared>, outlet: Outlet, period: Duration) -> io::Result<()> {
    let (mut sender, mut batch) = (Sender::new(outlet)?, Batch::default());
    let mut send = async || {
        std::mem::swap(&mut batch, &mut shared.owning.lock().outbox);
        shared.send(&mut sender, &mut batch).await;
    };
    shared.owning.lock().fleet.start(shared.clock.now());
    let mut ticks = tokio::time::interval(period);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Skip);
    loop {
        tokio::select! {
            biased;
            () = shared.stop.cancelled() => break,
            _ = ticks.tick() => {
                let (started, now) = (Instant::now(), shared.clock.now());
                shared.owning.lock().run(now, |fleet, out| fleet.handle_tick(now, out));
                send().await;
                let took = started.elapsed();
                shared.counts.ticks.lock().add(took);
                if took > period {
                    overrun(&shared, took, period).await;
                }
            }
            () = shared.mail.notified() => send().await,
        }
    }
    loop {
        let now = shared.clock.now();
        let more = shared.owning.lock().run(now, |fleet, out| fleet.shut_down(now, FAREWELLS.0, out));
        send().await;
        if !more {
            return Ok(());
        }
        tokio::time::sleep(FAREWELLS.1).await;
    }
}

async fn overrun(shared: &Shared, took: Duration, period: Duration) {
    let message = format!(
        "overloaded: a tick took {took:.0?} of {period:.0?}; if this goes on, lower the rate or own fewer entities"
    );
    shared.counts.late_ticks.report(shared.clock.now(), 1, message);
    // The feeds share this thread, and other threads wait for the lock.
    tokio::time::sleep(Duration::from_millis(1)).await;
}
