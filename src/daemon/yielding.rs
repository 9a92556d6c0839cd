//! Long work for viewers, which must not keep the router from a processor.
//!
//! When every processor is busy, a router that wakes can wait for the system's next tick, some 4 ms. So such work
//! offers its processor often. That costs next to nothing while no other thread wants it.

/// Entities between two offers, which take some 0.2 ms.
const ENTITIES: usize = 256;

/// The same entities, with the processor offered to other threads now and then.
pub(super) fn yielding<T>(entities: impl IntoIterator<Item = T>) -> impl Iterator<Item = T> {
    entities.into_iter().enumerate().map(|(index, entity)| {
        if (index + 1).is_multiple_of(ENTITIES) {
            std::thread::yield_now();
        }
        entity
    })
}
