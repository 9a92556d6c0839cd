//! The tasks. Each owns its state, is reached by a bounded channel, and publishes its status.

mod bursts;
pub mod disk;
pub mod feed;
pub mod monitor;
mod own_traffic;
pub mod owner;
mod port;
pub mod router;
mod thread;
mod throttle;
mod tunnel;

pub use self::{own_traffic::OwnTraffic, thread::Threads, throttle::Throttle};
