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
    /// The next burst, if it came sooner.
    held: Option<Batch>,
}

impl OwnTraffic {
    pub fn new(bursts: mpsc::Receiver<Batch>, spare: mpsc::Sender<Batch>) -> Self {
        Self { bursts, spare, pacer: Pacer::default(), paced_until: None, held: None }
    }

    pub(super) fn poll_next(&mut self, cx: &mut Context<'_>, now: Time) -> Poll<Next> {
        let was_held = self.held.is_some();
        if !was_held {
            self.held = ready!(self.bursts.poll_recv(cx));
        }
        match self.held_until() {
            Some(until) if now < until => return Poll::Ready(Next::Held),
            Some(until) if was_held => self.pacer.resumed(now, until),
            _ => {}
        }
        Poll::Ready(self.held.take().map_or(Next::End, Next::Burst))
    }

    /// When the burst that waits may go, if one does.
    pub(super) fn held_until(&self) -> Option<Time> {
        self.paced_until.filter(|_| self.held.is_some())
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
    use std::task::Waker;

    use super::*;

    #[test]
    fn a_flood_of_bursts_is_spaced_and_goes_whole_and_in_order_before_the_end() {
        let ((owner, bursts), (spare, _spares)) = (mpsc::channel(100), mpsc::channel(100));
        for number in 0..100 {
            let mut burst = Batch::default();
            (0..64).for_each(|_| burst.push((), &[number]));
            owner.try_send(burst).unwrap();
        }
        drop(owner);
        let (mut own, mut now, mut sent) = (OwnTraffic::new(bursts, spare), Time::from_secs(1.0), Vec::new());
        loop {
            match own.poll_next(&mut Context::from_waker(Waker::noop()), now) {
                Poll::Ready(Next::Burst(burst)) => {
                    sent.push((burst.span(0..1)[0], now));
                    own.sent(now, burst);
                }
                Poll::Ready(Next::Held) => now = own.held_until().unwrap(),
                Poll::Ready(Next::End) => break,
                Poll::Pending => panic!("nothing would wake it"),
            }
        }
        assert!(sent.iter().map(|(number, _)| *number).eq(0..100));
        assert!(sent.windows(4).all(|four| four[3].1.since(four[0].1) > 0.0009), "{sent:?}");
        assert!(now.secs() < 1.033, "6,400 PDUs at 200,000 a second");
        assert_eq!(own.held_until(), None);
    }
}
