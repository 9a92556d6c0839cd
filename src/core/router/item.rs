//! A datagram's parts, as they pass from link to link.

use super::Traffic;
use crate::core::{
    owner::{self, Policy},
    receiver::{Ghost, Key},
    wire::{self, ParseError, Pdu, pdu_type},
};

/// A PDU, or why some bytes are not one.
pub(super) type Parsed<'a> = Result<Pdu<'a>, ParseError>;

/// A PDU's entity, if it is a state.
#[inline]
pub(super) fn key(pdu: &Parsed<'_>) -> Option<Key> {
    Key::of(pdu.as_ref().ok().filter(|pdu| pdu.is_state())?)
}

/// A PDU, or bytes that could not be read.
#[derive(Debug, Clone, Copy)]
pub(super) struct Piece<'a> {
    pub pdu: Parsed<'a>,
    /// With any padding.
    pub bytes: &'a [u8],
    /// The Attribute PDUs that are coupled to a state, and must stay with it.
    pub attributes: &'a [u8],
}

impl Piece<'_> {
    /// Its entity, if it is a state.
    #[inline]
    pub fn key(&self) -> Option<Key> {
        key(&self.pdu)
    }

    /// The PDUs in it that could be read.
    #[inline]
    pub fn traffic(&self) -> Traffic {
        let mut traffic = Traffic::of_pdu(&self.pdu);
        if !self.attributes.is_empty() {
            traffic += Traffic::of(self.attributes);
        }
        traffic
    }
}

/// The pieces of a datagram, in order.
#[inline]
pub(super) fn pieces(datagram: &[u8]) -> impl Iterator<Item = Piece<'_>> {
    let mut rest = datagram;
    std::iter::from_fn(move || {
        let (pdu, bytes) = wire::pieces(rest).next()?;
        rest = &rest[bytes.len()..];
        let mut attributes: &[u8] = &[];
        if pdu.is_ok_and(|pdu| pdu.is_state() && pdu.is_coupled()) {
            let coupled = wire::pieces(rest)
                .take_while(|(next, _)| next.is_ok_and(|next| next.header.pdu_type == pdu_type::ATTRIBUTE));
            (attributes, rest) = rest.split_at(coupled.map(|(_, bytes)| bytes.len()).sum());
        }
        Some(Piece { pdu, bytes, attributes })
    })
}

/// An Entity State or an Entity State Update, as it came.
#[derive(Debug, Clone, Copy)]
pub(super) struct State<'a> {
    pub key: Key,
    pub bytes: &'a [u8],
    pub attributes: &'a [u8],
}

/// What the router gives a link to send.
#[derive(Debug, Clone, Copy)]
pub(super) enum Item<'a> {
    /// A living entity's state, and the source's ghost that has just taken it.
    State(State<'a>, &'a Ghost),
    /// A state that deactivates its entity.
    Last(State<'a>),
    /// A state that the receiver did not take: a late copy, or absurd, or beyond what it keeps.
    Refused(State<'a>),
    /// Any other PDU, or bytes that could not be read.
    Other(&'a [u8]),
    /// The end of a datagram.
    End,
}

impl<'a> Item<'a> {
    /// The thresholds of its entity.
    pub fn settings(self, policy: &Policy) -> owner::Settings {
        match self {
            Self::State(_, source) => policy.of(source.pdu().state.entity_type),
            _ => policy.settings,
        }
    }

    /// Its bytes as they came, in two parts.
    pub fn bytes(self) -> [&'a [u8]; 2] {
        match self {
            Self::State(state, _) | Self::Last(state) | Self::Refused(state) => [state.bytes, state.attributes],
            Self::Other(bytes) => [bytes, &[]],
            Self::End => [&[], &[]],
        }
    }
}
