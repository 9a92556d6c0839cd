//! Fetches ghosts from memory before their PDUs are handled. A large exercise does not fit the
//! processor's caches, and waiting for a ghost costs as much as updating it.

use std::hash::BuildHasher;

use indexmap::map::RawEntryApiV1;
use zerocopy::FromBytes;

use super::{Ghost, Ghosts, Key};
use crate::core::wire::{EntityId, Header};

/// How many datagrams ahead a ghost is fetched: about as long as memory takes to answer.
const LEAD: usize = 3;
/// Bytes in a cache line, on nearly every processor.
const LINE: usize = 64;

/// Guesses at the ghosts of the coming datagrams. A wrong one costs only time.
#[derive(Debug, Clone, Default)]
pub(super) struct Prefetch {
    guesses: Vec<Option<usize>>,
    fetched: usize,
}

impl Prefetch {
    /// Starts on a batch. Its lookups come first, in a loop short enough for them to overlap.
    #[inline]
    pub fn start<'a>(&mut self, ghosts: &Ghosts, datagrams: impl Iterator<Item = &'a [u8]>) {
        self.guesses.clear();
        self.guesses.extend(datagrams.map(|datagram| guess(ghosts, datagram)));
        self.fetched = 0;
        (0..LEAD).for_each(|_| self.advance(ghosts));
    }

    /// Starts to fetch the next ghost, and does not wait for it.
    #[inline]
    pub fn advance(&mut self, ghosts: &Ghosts) {
        let Some(&guess) = self.guesses.get(self.fetched) else { return };
        self.fetched += 1;
        let Some((key, ghost)) = guess.and_then(|index| ghosts.get_index(index)) else { return };
        let start = std::ptr::from_ref(ghost).cast::<u8>();
        for line in 0..=size_of::<Ghost>().div_ceil(LINE) {
            let offset = (line * LINE).min(size_of::<Ghost>() - 1);
            branches::prefetch_read_data::<u8, 0>(start.wrapping_add(offset));
        }
        branches::prefetch_read_data::<Key, 0>(key);
    }
}

/// Reads the key unchecked, to keep the loop short, and goes by its hash alone, because comparing
/// keys would wait for the ghost.
#[inline]
fn guess(ghosts: &Ghosts, datagram: &[u8]) -> Option<usize> {
    let (header, rest) = Header::ref_from_prefix(datagram).ok()?;
    let key = Key { exercise: header.exercise, id: EntityId::read_from_prefix(rest).ok()?.0 };
    ghosts.raw_entry_v1().index_from_hash(ghosts.hasher().hash_one(key), |_| true)
}
