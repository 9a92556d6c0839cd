//! Behaviour, through the library's public interface and the built program.
//!
//! Plain tests use only loopback unicast. Those that need outside tools, network namespaces or the
//! reference data in `../shared` are ignored; `.ci/run` runs them.

mod support;

mod adapting;
mod bad_input;
mod capturing;
mod configuring;
mod diagnosing;
mod documents;
mod evaluating;
mod feeding;
mod hosts;
mod learning;
mod overloading;
mod peers;
mod reading_tracks;
mod receiving;
mod reference_data;
mod replaying;
mod sending;
mod serving;
mod thinning;
