//! A tunnel's socket, in the router task.

use std::{
    io,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs},
    task::{Context, Poll},
    time::Duration,
};

use socket2::SockRef;
use tokio::{io::ReadBuf, net::UdpSocket, sync::mpsc};

use super::Throttle;
use crate::{
    core::{
        router::{LinkId, Router},
        tunnel::Packet,
    },
    daemon::{
        net::{Clock, Destination},
        sockets::tunnel::{Opened, bind},
    },
};

/// Packets read before the other sockets have their turn.
const BATCH: usize = 16;
/// More than any packet of a tunnel.
const MAX_PACKET: usize = 2048;
/// How often a host name is looked up. A new address is used from the next call on.
const LOOKUP_INTERVAL: Duration = Duration::from_secs(10);

pub(super) struct TunnelPort {
    pub link: LinkId,
    /// A dialler has none until it knows the address, and so its family.
    socket: Option<UdpSocket>,
    addresses: Option<mpsc::Receiver<SocketAddr>>,
    /// Whether the last poll may have left packets in the socket.
    pub is_behind: bool,
    pub trouble: Throttle,
}

impl TunnelPort {
    pub fn new(link: LinkId, opened: Opened) -> io::Result<Self> {
        let (socket, addresses) = match opened {
            Opened::Accepting(socket) => (Some(UdpSocket::from_std(socket)?), None),
            Opened::Dialling(destination) => (None, Some(follow(destination)?)),
        };
        Ok(Self { link, socket, addresses, is_behind: false, trouble: Throttle::default() })
    }

    /// Gives the router the packets that have come. Returns whether anything happened.
    pub fn poll(&mut self, cx: &mut Context<'_>, router: &mut Router, clock: Clock) -> bool {
        self.is_behind = false;
        if let Some(Poll::Ready(Some(address))) = self.addresses.as_mut().map(|addresses| addresses.poll_recv(cx)) {
            match self.open_towards(address) {
                Ok(()) => router.set_address(self.link, address),
                Err(error) => self.trouble.warn(1, format_args!("cannot dial {address}: {error}")),
            }
            return true;
        }
        let Some(socket) = &self.socket else { return false };
        let mut bytes = [0; MAX_PACKET];
        for count in 0..BATCH {
            let mut packet = ReadBuf::new(&mut bytes);
            match socket.poll_recv_from(cx, &mut packet) {
                Poll::Ready(Ok(from)) => router.handle_packet(clock.now(), self.link, from, packet.filled()),
                // Some systems report here that an earlier packet found no one listening.
                Poll::Ready(Err(error)) => tracing::debug!("a tunnel's socket failed to receive: {error}"),
                Poll::Pending => return count > 0,
            }
        }
        self.is_behind = true;
        true
    }

    /// Has a socket that can reach `address`. It is on loopback if that will do.
    fn open_towards(&mut self, address: SocketAddr) -> io::Result<()> {
        let local: IpAddr = match address.ip() {
            IpAddr::V4(ip) => if ip.is_loopback() { Ipv4Addr::LOCALHOST } else { Ipv4Addr::UNSPECIFIED }.into(),
            IpAddr::V6(ip) => if ip.is_loopback() { Ipv6Addr::LOCALHOST } else { Ipv6Addr::UNSPECIFIED }.into(),
        };
        if self.socket.as_ref().and_then(|socket| socket.local_addr().ok()).is_none_or(|bound| bound.ip() != local) {
            self.socket = Some(UdpSocket::from_std(bind((local, 0).into())?)?);
        }
        Ok(())
    }

    /// A packet that the socket refuses is lost, and the tunnel repairs that.
    pub fn send(&self, packet: &Packet) {
        // This goes round tokio, which takes a new socket to be full until it has polled it.
        let sent = self.socket.as_ref().map(|socket| SockRef::from(socket).send_to(&packet.bytes, &packet.to.into()));
        if let Some(Err(error)) = sent {
            self.trouble.warn(1, format_args!("cannot send to {}: {error}", packet.to));
        }
    }
}

/// The addresses of a destination as time goes on. The resolver may block, so it has a thread of its own.
fn follow(destination: Destination) -> io::Result<mpsc::Receiver<SocketAddr>> {
    let (found, addresses) = mpsc::channel(1);
    let look_up = move || {
        let trouble = Throttle::default();
        while !found.is_closed() {
            match destination.to_string().to_socket_addrs().map(|found| found.min_by_key(SocketAddr::is_ipv6)) {
                Ok(address) => _ = address.map(|address| found.try_send(address)),
                Err(error) => trouble.warn(1, format_args!("cannot find the host of {destination}: {error}")),
            }
            std::thread::sleep(LOOKUP_INTERVAL);
        }
    };
    std::thread::Builder::new().name("lookup".into()).spawn(look_up)?;
    Ok(addresses)
}
