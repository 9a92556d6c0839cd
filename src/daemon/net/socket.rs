//! Socket options that listening and sending share.

use std::{
    io,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
};

use socket2::{Domain, Socket, Type};

/// The receive buffer to ask for. It holds the first states of 100,000 entities that appear at once,
/// which take longest to handle. It takes memory only while datagrams wait in it.
pub const RECEIVE_BUFFER: usize = 64 << 20;
/// The send buffer to ask for.
pub const SEND_BUFFER: usize = 16 << 20;

/// What a listening socket lets other sockets have.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sharing {
    /// Nothing.
    None,
    /// Its port, but not its address. Unicast reaches only one socket.
    Port,
    /// Both.
    All,
}

pub fn udp(address: SocketAddr) -> io::Result<Socket> {
    let socket = Socket::new(Domain::for_address(address), Type::DGRAM, None)?;
    socket.set_nonblocking(true)?;
    if address.is_ipv6() {
        socket.set_only_v6(true)?;
    }
    // Otherwise a socket also gets the groups that other sockets have joined.
    #[cfg(target_os = "linux")]
    let _ = if address.is_ipv4() { socket.set_multicast_all_v4(false) } else { socket.set_multicast_all_v6(false) };
    Ok(socket)
}

/// Asks for a large buffer. Linux grants what it can, but macOS refuses a size that is past its limit.
pub fn enlarge(socket: &Socket, set_size: fn(&Socket, usize) -> io::Result<()>, bytes: usize) {
    let _ = (0..10).find(|halvings| set_size(socket, bytes >> halvings).is_ok());
}

/// Ties a socket to one interface, where the system allows it.
pub fn confine(socket: &Socket, name: &str) -> bool {
    #[cfg(target_os = "linux")]
    return socket.bind_device(Some(name.as_bytes())).is_ok();
    #[cfg(not(target_os = "linux"))]
    {
        let _ = (socket, name);
        false
    }
}

/// Lets other programs use the port too, whichever of the two options they set.
pub fn share_port(socket: &Socket) -> io::Result<()> {
    #[cfg(unix)]
    socket.set_reuse_port(true)?;
    socket.set_reuse_address(true)
}

/// The same port on every address of the family.
pub fn wildcard(like: SocketAddr) -> SocketAddr {
    match like {
        SocketAddr::V4(_) => (Ipv4Addr::UNSPECIFIED, like.port()).into(),
        SocketAddr::V6(_) => (Ipv6Addr::UNSPECIFIED, like.port()).into(),
    }
}

/// Whether an IPv6 address or group reaches no further than one link.
pub fn has_link_scope(ip: IpAddr) -> bool {
    matches!(ip, IpAddr::V6(ip) if ip.is_unicast_link_local() || ip.is_multicast() && ip.octets()[1] & 0xf <= 2)
}

/// An address of link scope means nothing without the index of its interface. Windows refuses any
/// other address that has one.
pub fn scoped(mut address: SocketAddr, index: Option<u32>) -> SocketAddr {
    let index = index.filter(|_| has_link_scope(address.ip()));
    if let SocketAddr::V6(address) = &mut address {
        address.set_scope_id(index.unwrap_or(0));
    }
    address
}
