//! A PDU as a track: the nine dead reckoning algorithms, and the blend from one track to the next.

mod blend;
mod track;

pub use blend::Blend;
pub use track::Track;
