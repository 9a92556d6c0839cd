//! The owner's bursts on their way through the router task.

use std::task::{Context, Poll, ready};

use tokio::sync::mpsc;

use crate::{
    core::{batch::Batch, motion::Time},
    daemon::net::Pacer,
};

/// What the owner has for the router.
#[derive(Debug)]
pub(super) enum Next {
    /// A burst to send now, and then to give to [`OwnTraffic::sent`].
    Burst(Batch),
    /// A burst that must wait: see [`OwnTraffic::held_until`].
    Held,
    /// The owner has sent its last.
    End,
}

/// Takes the owner's bursts as fast as the pacer allows, and gives the emptied batches back.
#[derive(Debug)]
pub struct OwnTraffic {
    bursts: mpsc::Receiver<Batch>,
    spare: mpsc::Sender<Batch>,
    pacer: Pacer,
    /// The next burst may not go before then.
    paced_until: Option<Time>,
    /// The next burst, if it came too soon, and when it may go.
    held: Option<(Batch, Time)>,
}

impl OwnTraffic {
    pub fn new(bursts: mpsc::Receiver<Batch>, spare: mpsc::Sender<Batch>) -> Self {
        Self { bursts, spare, pacer: Pacer::default(), paced_until: None, held: None }
    }

    pub(super) fn poll_next(&mut self, cx: &mut Context<'_>, now: Time) -> Poll<Next> {
        let (burst, waited_for) = match self.held.take() {
            Some((burst, until)) => (burst, Some(until)),
            None => match ready!(self.bursts.poll_recv(cx)) {
                Some(burst) => (burst, None),
                None => return Poll::Ready(Next::End),
            },
        };
        let until = self.paced_until.max(self.pacer.light_deadline(now, self.bursts.len()));
        if let Some(until) = until.filter(|&until| now < until) {
            self.held = Some((burst, until));
            return Poll::Ready(Next::Held);
        }
        if let Some(until) = waited_for {
            self.pacer.resumed(now, until);
        }
        Poll::Ready(Next::Burst(burst))
    }

    /// When the burst that waits may go, if one does. More bursts can bring that forward.
    pub(super) fn held_until(&self) -> Option<Time> {
        self.held.as_ref().map(|&(_, until)| until)
    }

    pub(super) fn sent(&mut self, now: Time, mut burst: Batch) {
        self.paced_until = self.pacer.sent(now, burst.len() as u32, self.bursts.len());
        burst.clear();
        // An owner that has spares enough can do without this one.
        let _ = self.spare.try_send(burst);
    }
}

#[cfg(test)]
mod tests {
    use std::{task::Waker, time::Duration};

    use super::*;
    use crate::daemon::net::Listener;

    /// When full bursts come and when they leave, if `lump` of them come every `period`, so many `times`.
    fn departures(lump: usize, period: f64, times: u32) -> Vec<(Time, Time)> {
        let arrivals: Vec<_> =
            (0..times).flat_map(|n| vec![Time::from_secs(1.0 + f64::from(n) * period); lump]).collect();
        let ((owner, bursts), (spare, _spares)) = (mpsc::channel(1000), mpsc::channel(1));
        let (mut own, mut owner) = (OwnTraffic::new(bursts, spare), Some(owner));
        let (mut now, mut come, mut left) = (Time::ZERO, 0, Vec::new());
        loop {
            while arrivals.get(come).is_some_and(|&time| time <= now) {
                let mut burst = Batch::default();
                (0..64).for_each(|_| burst.push((), &come.to_be_bytes()));
                owner.as_ref().unwrap().try_send(burst).unwrap();
                come += 1;
            }
            owner.take_if(|_| come == arrivals.len());
            match own.poll_next(&mut Context::from_waker(Waker::noop()), now) {
                Poll::Ready(Next::Burst(burst)) => {
                    assert_eq!(burst.span(0..1), left.len().to_be_bytes(), "out of order");
                    left.push(now);
                    own.sent(now, burst);
                    now += Duration::from_micros(20);
                }
                Poll::Ready(Next::Held) => now = own.held_until().unwrap().min(now + Listener::PAUSE),
                Poll::Ready(Next::End) => break,
                Poll::Pending => now = arrivals[come],
            }
        }
        assert_eq!(left.len(), arrivals.len(), "the end came before the last burst");
        arrivals.into_iter().zip(left).collect()
    }

    #[test]
    fn traffic_that_a_receiver_can_read_outlasts_its_stalls_and_waits_little() {
        for (what, lump, period, stall, wait) in [
            ("the heartbeats of 100,000 entities", 6, 1.0 / 60.0, 0.0059, 0.007),
            ("a thousand updates a tick", 16, 1.0 / 60.0, 0.0009, 0.007),
            ("160,000 a second, from an owner that shares a core", 10, 0.004, 0.0009, 0.007),
            ("6,400 at once, at 200,000 a second", 100, 1.0, 0.0009, 0.033),
        ] {
            let times = departures(lump, period, (5.0 / period) as u32);
            assert!(times.windows(4).all(|four| four[3].1.since(four[0].1) > stall), "{what}: too close together");
            let longest = times.iter().map(|(came, left)| left.since(*came)).fold(0.0, f64::max);
            assert!(longest < wait, "{what}: a wait of {longest} s");
        }
    }

    #[test]
    fn traffic_that_no_receiver_could_read_is_not_held_back() {
        let times = departures(100, 1.0 / 60.0, 300);
        assert!(times[times.len() / 2..].iter().all(|(came, left)| left.since(*came) < 0.03));
    }
}
