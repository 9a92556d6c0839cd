//! Keeps a listener to its own datagrams, on systems whose kernel will not.
//!
//! Linux can bind a socket to a group or a broadcast address, and tie it to an interface. Elsewhere
//! a socket hears more than it was meant to, so each datagram's destination and interface are checked.

use std::{
    io,
    net::{IpAddr, Ipv4Addr, SocketAddr, UdpSocket},
};

use socket_pktinfo::{PktInfo, PktInfoUdpSocket};
use socket2::{Domain, SockRef, Socket};

use super::{
    route::Binding,
    socket::{self, Sharing},
};

/// Reads one socket, and passes over what belongs to another address or interface.
#[derive(Debug)]
pub(super) struct Sieve {
    socket: PktInfoUdpSocket,
    /// The destination to hear. A wildcard stands for all but multicast.
    local: SocketAddr,
    /// The index of the interface to hear, if not all.
    index: Option<u32>,
    /// That interface's addresses.
    addresses: Vec<IpAddr>,
    has_warned: bool,
}

impl Sieve {
    /// Binds as near to `local` as the system allows. It also gives a second handle on the socket,
    /// for joining groups and for the poller.
    pub fn bind(
        local: SocketAddr,
        sharing: Sharing,
        binding: &Binding,
        interfaces: &[if_addrs::Interface],
    ) -> io::Result<(UdpSocket, Self)> {
        let socket = PktInfoUdpSocket::new(Domain::for_address(local))?;
        socket.set_nonblocking(true)?;
        if local.is_ipv6() {
            SockRef::from(&socket.try_clone_std()?).set_only_v6(true)?;
        }
        // This option lets a socket bind beside a wildcard. On Windows, which allows that anyway, it
        // would let the socket take another's very address.
        socket.set_reuse_address(sharing == Sharing::All || sharing == Sharing::Port && cfg!(unix))?;
        #[cfg(unix)]
        socket.set_reuse_port(sharing == Sharing::All)?;
        // Windows binds only to the host's own addresses, and macOS not to 255.255.255.255.
        let can_bind = if cfg!(windows) { sharing != Sharing::All } else { local.ip() != Ipv4Addr::BROADCAST };
        socket.bind(&if can_bind { local } else { socket::wildcard(local) }.into())?;
        if cfg!(windows) && sharing == Sharing::Port {
            // Wine needs it on both sockets, for a wildcard that is bound later.
            let _ = socket.set_reuse_address(true);
        }
        // Windows copies a socket's state into a new handle, so this is made last.
        let handle = socket.try_clone_std()?;
        handle.set_nonblocking(true)?;
        socket::enlarge(&SockRef::from(&handle), Socket::set_recv_buffer_size, socket::RECEIVE_BUFFER);
        let index = binding.device.as_ref().and_then(|(_, index)| *index);
        let addresses = interfaces.iter().map(if_addrs::Interface::ip).collect();
        Ok((handle, Self { socket, local: binding.local, index, addresses, has_warned: false }))
    }

    /// Reads one datagram. If it is ours, gives its length, its source and its destination.
    pub fn receive(&mut self, room: &mut [u8]) -> io::Result<Option<(usize, SocketAddr, IpAddr)>> {
        let (length, PktInfo { if_index, addr_src: source, addr_dst: destination }) = self.socket.recv(room)?;
        let is_ours = match self.local.ip() {
            ip if ip.is_unspecified() => !destination.is_multicast(),
            ip => ip == destination,
        };
        if !is_ours {
            self.warn_if_unicast(destination);
        }
        // What this host sends to itself may be said to come by loopback.
        let is_on_interface =
            self.index.is_none_or(|index| u64::from(index) == if_index) || self.addresses.contains(&source.ip());
        Ok((is_ours && is_on_interface).then_some((length, source, destination)))
    }

    /// Every socket on a port gets its own copy of multicast and broadcast, but only one gets unicast.
    fn warn_if_unicast(&mut self, destination: IpAddr) {
        if !self.has_warned && self.addresses.contains(&destination) {
            self.has_warned = true;
            tracing::warn!(
                "unicast to {} is reaching the listener for {}, which ignores it; \
                 a program that wants it must bind to that address, or use another port",
                SocketAddr::new(destination, self.local.port()),
                self.local.ip(),
            );
        }
    }
}
