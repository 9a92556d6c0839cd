//! Datagrams split into PDUs, and whole PDUs written.

use bytes::BufMut;
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use super::{Algorithm, COUPLED, DEACTIVATED, EntityId, EntityState, EntityStateUpdate, Header, Record, pdu_type};

/// Why some bytes are not a PDU that reckond can read.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum ParseError {
    /// The PDU is cut short.
    #[error("{needed} bytes needed, {present} present")]
    Short {
        /// What the header or the record count asks for.
        needed: usize,
        /// What there is.
        present: usize,
    },
    /// Another version of DIS, or not DIS at all.
    #[error("protocol version {0} is not one of 4 to 7")]
    Version(u8),
}

/// One PDU, borrowed from its datagram.
#[derive(Debug, Clone, Copy)]
pub struct Pdu<'a> {
    /// All its bytes.
    pub bytes: &'a [u8],
    /// Its header.
    pub header: &'a Header,
    /// The rest, where reckond understands it.
    pub body: Body<'a>,
}

/// What a PDU holds.
#[derive(Debug, Clone, Copy)]
pub enum Body<'a> {
    /// An Entity State.
    State(&'a EntityState, &'a [Record]),
    /// An Entity State Update.
    Update(&'a EntityStateUpdate, &'a [Record]),
    /// Any other type.
    Other,
}

impl Pdu<'_> {
    /// The `n`th six bytes after the header, as an ID. [`entities`](Self::entities) knows where each type has them.
    pub fn id(&self, n: usize) -> Option<EntityId> {
        let rest = self.bytes.get(size_of::<Header>() + n * size_of::<EntityId>()..)?;
        EntityId::read_from_prefix(rest).ok().map(|(id, _)| id)
    }

    /// Whether this is an Entity State or an Entity State Update.
    pub fn is_state(&self) -> bool {
        !matches!(self.body, Body::Other)
    }

    /// Whether this is a state or an update that ends its entity.
    pub fn is_deactivation(&self) -> bool {
        match self.body {
            Body::State(state, _) => state.is_deactivated(),
            Body::Update(update, _) => update.appearance.get() & DEACTIVATED != 0,
            Body::Other => false,
        }
    }

    /// Whether this PDU and an Attribute PDU next to it belong together.
    pub fn is_coupled(&self) -> bool {
        self.header.version >= 7 && self.header.status & COUPLED != 0
    }
}

/// The PDUs of a datagram, in order. A bad PDU spoils the rest only if its length is lost.
#[inline]
pub fn split(datagram: &[u8]) -> impl Iterator<Item = Result<Pdu<'_>, ParseError>> {
    pieces(datagram).map(|(pdu, _)| pdu)
}

/// The [events](Pdu::is_event) of a datagram.
#[cfg(feature = "daemon")]
pub(crate) fn events(datagram: &[u8]) -> impl Iterator<Item = Pdu<'_>> {
    split(datagram).flatten().filter(Pdu::is_event)
}

/// As [`split`], with the bytes of each and its padding. Joined, they are the datagram again.
#[inline]
pub fn pieces(datagram: &[u8]) -> impl Iterator<Item = (Result<Pdu<'_>, ParseError>, &[u8])> {
    Pieces { rest: datagram }
}

struct Pieces<'a> {
    rest: &'a [u8],
}

impl<'a> Iterator for Pieces<'a> {
    type Item = (Result<Pdu<'a>, ParseError>, &'a [u8]);

    // Returned through memory, a PDU stalls the processor until the last ghost has been written.
    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        if self.rest.is_empty() {
            return None;
        }
        let (result, used) = read(self.rest);
        let piece;
        (piece, self.rest) = self.rest.split_at(self.rest.len() - skip_padding(&self.rest[used..], used).len());
        Some((result, piece))
    }
}

/// A PDU to be changed in place.
#[derive(Debug)]
pub enum PduMut<'a> {
    /// An Entity State.
    State(&'a mut EntityState),
    /// An Entity State Update.
    Update(&'a mut EntityStateUpdate),
    /// The header of any other type.
    Other(&'a mut Header),
}

impl<'a> PduMut<'a> {
    /// Appends the bytes of a PDU to `out`, and lends the copy.
    ///
    /// # Panics
    /// If [`split`] would not read them.
    pub fn append(out: &'a mut Vec<u8>, pdu: &[u8]) -> Self {
        let start = out.len();
        out.extend_from_slice(pdu);
        let copy = &mut out[start..];
        let lent = match copy[std::mem::offset_of!(Header, pdu_type)] {
            pdu_type::ENTITY_STATE => EntityState::mut_from_prefix(copy).ok().map(|(state, _)| Self::State(state)),
            pdu_type::ENTITY_STATE_UPDATE => {
                EntityStateUpdate::mut_from_prefix(copy).ok().map(|(update, _)| Self::Update(update))
            }
            _ => Header::mut_from_prefix(copy).ok().map(|(header, _)| Self::Other(header)),
        };
        lent.expect("the bytes are a whole PDU")
    }

    /// Its header.
    pub fn header(&mut self) -> &mut Header {
        match self {
            Self::State(state) => &mut state.header,
            Self::Update(update) => &mut update.header,
            Self::Other(header) => header,
        }
    }

    /// Makes a state or an update the entity's last.
    pub fn deactivate(&mut self) {
        match self {
            Self::State(state) => state.appearance |= DEACTIVATED,
            Self::Update(update) => update.appearance |= DEACTIVATED,
            Self::Other(_) => {}
        }
    }
}

/// Reads the first PDU, and says how many bytes to move on by.
#[inline(always)]
fn read(bytes: &[u8]) -> (Result<Pdu<'_>, ParseError>, usize) {
    let present = bytes.len();
    let header = match Header::ref_from_prefix(bytes) {
        Ok((header, _)) if (4..=7).contains(&header.version) => header,
        Ok((header, _)) => return (Err(ParseError::Version(header.version)), present),
        Err(_) => return (Err(ParseError::Short { needed: size_of::<Header>(), present }), present),
    };
    let length = match usize::from(header.length.get()) {
        // Some senders never fill in the length.
        0 => implied_length(header, bytes),
        stated => stated,
    };
    let Some(bytes) = bytes.get(..length) else {
        return (Err(ParseError::Short { needed: length, present }), present);
    };
    if length < size_of::<Header>() {
        return (Err(ParseError::Short { needed: size_of::<Header>(), present: length }), present);
    }
    let body = match header.pdu_type {
        pdu_type::ENTITY_STATE => with_records(bytes).map(|(fixed, records)| Body::State(fixed, records)),
        pdu_type::ENTITY_STATE_UPDATE => with_records(bytes).map(|(fixed, records)| Body::Update(fixed, records)),
        _ => Ok(Body::Other),
    };
    (body.map(|body| Pdu { bytes, header, body }), length)
}

fn implied_length(header: &Header, bytes: &[u8]) -> usize {
    match header.pdu_type {
        pdu_type::ENTITY_STATE => needed::<EntityState>(bytes),
        pdu_type::ENTITY_STATE_UPDATE => needed::<EntityStateUpdate>(bytes),
        _ => bytes.len(),
    }
}

/// Both state PDUs count their records in the same octet.
#[inline]
fn record_count(bytes: &[u8]) -> usize {
    bytes.get(std::mem::offset_of!(EntityState, record_count)).map_or(0, |&count| count.into())
}

fn needed<T>(bytes: &[u8]) -> usize {
    size_of::<T>() + record_count(bytes) * size_of::<Record>()
}

#[inline]
fn with_records<T: FromBytes + KnownLayout + Immutable>(bytes: &[u8]) -> Result<(&T, &[Record]), ParseError> {
    let short = || ParseError::Short { needed: needed::<T>(bytes), present: bytes.len() };
    let (fixed, rest) = T::ref_from_prefix(bytes).map_err(|_| short())?;
    let (records, _) = <[Record]>::ref_from_prefix_with_elems(rest, record_count(bytes)).map_err(|_| short())?;
    Ok((fixed, records))
}

/// Some senders start each PDU of a bundle on an 8-byte boundary, and some end with zeros.
#[inline]
fn skip_padding(rest: &[u8], used: usize) -> &[u8] {
    let starts_pdu = || {
        Header::ref_from_prefix(rest)
            .is_ok_and(|(next, _)| (4..=7).contains(&next.version) && usize::from(next.length.get()) <= rest.len())
    };
    if rest.iter().all(|&byte| byte == 0) {
        &[]
    } else if starts_pdu() {
        rest
    } else {
        rest.get(used.next_multiple_of(8) - used..).unwrap_or_default()
    }
}

/// A whole Entity State PDU, kept to be changed and sent.
#[derive(Debug, PartialEq)]
pub struct EntityPdu {
    /// The fixed part. Its length and record count are set when it is written.
    pub state: EntityState,
    /// Articulated parts and other records. A PDU carries the first 255.
    pub records: Vec<Record>,
}

/// A derived `clone_from` would allocate the records afresh.
impl Clone for EntityPdu {
    fn clone(&self) -> Self {
        Self { state: self.state, records: self.records.clone() }
    }

    fn clone_from(&mut self, source: &Self) {
        self.state = source.state;
        self.records.clone_from(&source.records);
    }
}

impl EntityPdu {
    /// A blank entity that moves at constant velocity.
    pub fn new(id: EntityId) -> Self {
        Self { state: EntityState { algorithm: Algorithm::FPW, ..EntityState::new(id) }, records: Vec::new() }
    }

    /// The fixed part as `body` would leave it. An update keeps what it does not mention.
    #[inline]
    pub fn merged(&self, body: &Body<'_>) -> EntityState {
        match *body {
            Body::State(state, _) => *state,
            Body::Update(update, _) => {
                let mut state = EntityState {
                    header: Header { pdu_type: pdu_type::ENTITY_STATE, ..update.header },
                    velocity: update.velocity,
                    location: update.location,
                    angles: update.angles,
                    appearance: update.appearance,
                    ..self.state
                };
                state.refresh_other_parameters(state.pose());
                state
            }
            Body::Other => self.state,
        }
    }

    /// Takes in a state or an update.
    #[inline]
    pub fn apply(&mut self, body: &Body<'_>) {
        self.state = self.merged(body);
        if let Body::State(_, records) | Body::Update(_, records @ [_, ..]) = *body {
            records.clone_into(&mut self.records);
        }
    }

    /// Bytes on the wire.
    #[inline]
    pub fn size(&self) -> usize {
        size_of::<EntityState>() + size_of_val(self.carried())
    }

    /// Appends the PDU to `out`.
    #[inline]
    pub fn write(&self, out: &mut impl BufMut) {
        let mut state = self.state;
        state.header.length.set(self.size() as u16);
        state.record_count = self.carried().len() as u8;
        out.put_slice(state.as_bytes());
        out.put_slice(self.carried().as_bytes());
    }

    /// The bytes of an Entity State Update that says as much of it as one can.
    pub fn to_update(&self) -> Vec<u8> {
        let update = EntityStateUpdate::from(&EntityState { record_count: self.carried().len() as u8, ..self.state });
        [update.as_bytes(), self.carried().as_bytes()].concat()
    }

    /// The PDU's bytes.
    pub fn to_vec(&self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(self.size());
        self.write(&mut bytes);
        bytes
    }

    #[inline]
    fn carried(&self) -> &[Record] {
        &self.records[..self.records.len().min(u8::MAX.into())]
    }
}
