//! PDU bytes, read and written in place. `proto/pdu.md` is the contract.

mod appearance;
mod attachment;
mod events;
mod fields;
mod ids;
mod layout;
mod pdu;
mod stamp;

pub use appearance::{Appearance, Damage, Light, Lights, NoSuchField, Posture};
pub use attachment::Attachment;
pub use events::{Collision, Descriptor, Detonation, DetonationResult, Event, Fire, Location, ShotIds};
pub use fields::{Algorithm, EntityId, EntityType, Force, IdPattern, Marking, ModelId, Pattern, TypePattern};
pub use layout::{Articulation, EntityState, EntityStateUpdate, Header, Record, Vector};
#[cfg(feature = "daemon")]
pub(crate) use pdu::events;
pub use pdu::{Body, EntityPdu, ParseError, Pdu, PduMut, pieces, split};
pub use stamp::Stamp;

/// The PDU types that reckond looks into.
pub mod pdu_type {
    /// Entity State.
    pub const ENTITY_STATE: u8 = 1;
    /// Fire.
    pub const FIRE: u8 = 2;
    /// Detonation.
    pub const DETONATION: u8 = 3;
    /// Collision.
    pub const COLLISION: u8 = 4;
    /// Collision-Elastic.
    pub const COLLISION_ELASTIC: u8 = 66;
    /// Entity State Update.
    pub const ENTITY_STATE_UPDATE: u8 = 67;
    /// Attribute.
    pub const ATTRIBUTE: u8 = 72;
}

/// The appearance bit of an entity that must not be extrapolated.
pub const FROZEN: u32 = 1 << 21;
/// The appearance bit of an entity's last PDU.
pub const DEACTIVATED: u32 = 1 << 23;
/// The status bit, in version 7, of a PDU that an Attribute PDU extends.
pub const COUPLED: u8 = 0x08;
