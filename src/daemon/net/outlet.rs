use std::{
    io,
    net::{IpAddr, SocketAddr, UdpSocket},
    time::Duration,
};

use socket2::Socket;

use super::{
    Destination, Inlet, OpenError, Settings, interface,
    route::{Delivery, Route},
    socket,
};

/// A socket that is ready to become a [`Sender`](super::Sender).
#[derive(Debug)]
pub struct Outlet {
    pub(super) socket: UdpSocket,
    pub(super) settings: Settings,
    pub(super) route: Route,
    /// Where it sends.
    pub destination: SocketAddr,
    /// The source address of what it sends.
    pub source: SocketAddr,
    /// The name of its interface.
    pub interface: String,
}

impl Outlet {
    /// Sends to a DIS network, by one interface only. A host name is looked up, which may block.
    pub fn open(settings: &Settings) -> Result<Self, OpenError> {
        settings.check_sending()?;
        let route = Route::find(settings, settings.destination().look_up(None)?)?;
        check_loopback_group(&route)?;
        Self::open_route(settings, route)
    }

    pub(super) fn open_route(settings: &Settings, route: Route) -> Result<Self, OpenError> {
        let address = route.address;
        settings.check_sending_to(address)?;
        let open = || {
            let socket = open_socket(&route, settings)?;
            let interface = &route.interfaces[0];
            Ok(Self {
                source: socket::scoped((interface.ip(), socket.local_addr()?.port()).into(), interface.index),
                destination: socket::scoped(address, interface.index),
                interface: interface.name.clone(),
                settings: settings.clone(),
                socket,
                route,
            })
        };
        open().map_err(|error| OpenError::Socket("send to", address, error))
    }
}

fn open_socket(route: &Route, settings: &Settings) -> io::Result<UdpSocket> {
    let interface = &route.interfaces[0];
    let socket = socket::udp(route.address)?;
    socket::enlarge(&socket, Socket::set_send_buffer_size, socket::SEND_BUFFER);
    if route.delivery != Delivery::Local {
        socket::confine(&socket, interface::device(interface));
    }
    // Otherwise macOS sends a broadcast to 255.255.255.255 by its default interface.
    #[cfg(target_os = "macos")]
    if matches!(route.delivery, Delivery::Broadcast(_)) {
        socket.bind_device_by_index_v4(interface.index.and_then(std::num::NonZero::new))?;
    }
    aim(&socket, interface, settings.ttl)?;
    let source = socket::scoped((interface.ip(), settings.source_port.unwrap_or(0)).into(), interface.index);
    match source.port() {
        0 => socket.bind(&source.into())?,
        _ => bind_beside_listeners(&socket, source, route.delivery)?,
    }
    Ok(socket.into())
}

/// A fixed source port is often the port that is listened on too, and this socket, which is never
/// read, must not be given the listener's datagrams.
fn bind_beside_listeners(socket: &Socket, source: SocketAddr, delivery: Delivery) -> io::Result<()> {
    socket::share_port(socket)?;
    if cfg!(target_os = "linux") {
        // Connected to itself, it hears nobody else. Only Linux lets it still send elsewhere.
        socket.bind(&source.into())?;
        socket.connect(&source.into())
    } else if cfg!(windows) && delivery == Delivery::Broadcast(None) {
        // Only its source address keeps a datagram to 255.255.255.255 on the interface that was named.
        socket.bind(&source.into())
    } else {
        // A listener that is bound to the very address comes before this.
        socket.bind(&socket::wildcard(source).into())
    }
}

fn aim(socket: &Socket, interface: &if_addrs::Interface, ttl: Option<u8>) -> io::Result<()> {
    let (hops, unicast_hops) = (u32::from(ttl.unwrap_or(1)), ttl.map(|ttl| u32::from(ttl.max(1))));
    if let IpAddr::V4(local) = interface.ip() {
        socket.set_broadcast(true)?;
        socket.set_multicast_if_v4(&local)?;
        socket.set_multicast_ttl_v4(hops)?;
        unicast_hops.map_or(Ok(()), |hops| socket.set_ttl_v4(hops))
    } else {
        socket.set_multicast_if_v6(interface.index.unwrap_or(0))?;
        socket.set_multicast_hops_v6(hops)?;
        unicast_hops.map_or(Ok(()), |hops| socket.set_unicast_hops_v6(hops))
    }
}

/// Linux has no route for IPv6 multicast on loopback, unless one is added by hand. On another
/// interface a missing route is no error, because the link may yet come up.
pub(super) fn check_loopback_group(route: &Route) -> Result<(), OpenError> {
    let interface = &route.interfaces[0];
    if !(route.delivery == Delivery::Multicast && route.address.is_ipv6() && route.is_loopback()) {
        return Ok(());
    }
    let probe = open_socket(route, &Settings::default());
    probe
        .and_then(|probe| probe.connect(socket::scoped(route.address, interface.index)))
        .map_err(|error| OpenError::NoLoopbackRoute(route.address, error))
}

/// Whether multicast to the settings' group comes back to this host. It is tried on a spare port.
pub fn has_multicast(settings: &Settings) -> bool {
    let attempt = || -> Result<(), Box<dyn std::error::Error>> {
        let at = |port: u16| Settings {
            address: Some(Destination::Address((settings.address().ip(), port).into())),
            ..settings.clone()
        };
        let inlet = Inlet::open(&at(0))?.sockets.swap_remove(0).socket;
        let outlet = Outlet::open(&at(inlet.local_addr()?.port()))?;
        outlet.socket.send_to(&[0], outlet.destination)?;
        inlet.set_nonblocking(false)?;
        inlet.set_read_timeout(Some(Duration::from_millis(300)))?;
        Ok(inlet.recv(&mut [0]).map(drop)?)
    };
    attempt().is_ok()
}
