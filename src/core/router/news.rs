//! What happens once, and so cannot be seen in a snapshot.

use std::net::SocketAddr;

use super::{
    Event, LinkId, Router,
    item::{self, Parsed},
    loops::Origin,
};
use crate::core::{motion::Time, receiver::Key};

/// Something that has happened in the exercise.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct News {
    /// When it was heard.
    pub time: Time,
    /// Whether it is one of our own entities' doing.
    pub is_own: bool,
    /// What it is.
    pub what: Happening,
}

/// The kinds of [`News`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Happening {
    /// An event PDU, such as a Fire, and its sender.
    Event(Vec<u8>, SocketAddr),
    /// An entity's sender has ended it.
    Deactivated(Key),
    /// An entity has been silent for too long.
    TimedOut(Key),
}

impl Router {
    /// Tells of a PDU that the receiver has just been given, if it is news. `living` is how many ghosts lived before.
    #[inline]
    pub(super) fn tell(&mut self, time: Time, origin: Origin, pdu: &Parsed<'_>, living: usize) {
        if self.settings.tells_news {
            self.find_news(time, origin, pdu, living);
        }
    }

    fn find_news(&mut self, time: Time, origin: Origin, pdu: &Parsed<'_>, living: usize) {
        let what = match (item::key(pdu), pdu) {
            (Some(key), _) if self.receiver.count() < living => Happening::Deactivated(key),
            (None, Ok(pdu)) if pdu.is_event() && self.settings.receiver.keeps(pdu.header.exercise) => {
                Happening::Event(pdu.bytes.into(), origin.sender)
            }
            _ => return,
        };
        self.events.push_back(Event::News(News { time, is_own: origin.link == LinkId::OWN, what }));
    }
}
