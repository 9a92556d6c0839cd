use std::{collections::VecDeque, time::Duration};

use crate::motion::{Sample, Time};

/// Holds samples back until their look-ahead is known.
#[derive(Debug, Clone, Default)]
pub struct Window {
    samples: VecDeque<Sample>,
}

impl Window {
    /// Adds a sample, newer than the rest.
    pub fn push(&mut self, sample: Sample) {
        // With half the buffer spare, making the samples contiguous costs O(1) a sample.
        self.samples.reserve(self.samples.len() + 1);
        self.samples.push_back(sample);
    }

    /// How many samples wait.
    pub fn len(&self) -> usize {
        self.samples.len()
    }

    /// Whether none waits.
    pub fn is_empty(&self) -> bool {
        self.samples.is_empty()
    }

    /// The times of the oldest and the newest sample.
    pub fn span(&self) -> Option<(Time, Time)> {
        Some((self.samples.front()?.time, self.samples.back()?.time))
    }

    /// Drops the samples up to `time`.
    pub fn drop_until(&mut self, time: Time) {
        while self.samples.pop_front_if(|sample| sample.time <= time).is_some() {}
    }

    /// Drops the samples up to `time`, and lends the rest.
    pub fn after(&mut self, time: Time) -> &[Sample] {
        self.drop_until(time);
        self.samples.make_contiguous()
    }

    /// Takes the oldest sample, with those that follow it within `lookahead`.
    pub fn pop(&mut self, lookahead: Duration) -> Option<(Sample, &[Sample])> {
        let sample = self.samples.pop_front()?;
        Some((sample, known_future(self.samples.make_contiguous(), sample.time, lookahead)))
    }
}

/// Those of the `later` samples that are within `lookahead` of `now`.
#[inline]
pub fn known_future(later: &[Sample], now: Time, lookahead: Duration) -> &[Sample] {
    if lookahead.is_zero() { &[] } else { &later[..later.partition_point(|sample| sample.time <= now + lookahead)] }
}
