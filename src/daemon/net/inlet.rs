use std::{
    io,
    net::{IpAddr, Ipv4Addr, SocketAddr, UdpSocket},
};

use socket2::{SockRef, Socket};

#[cfg(not(target_os = "linux"))]
use super::sieve::Sieve;
use super::{
    OpenError, Settings,
    interface::Subnet,
    outlet,
    route::{Binding, Delivery, Route},
    socket::{self, Sharing},
    table::{self, Drops},
};

/// The sockets that are ready to become a [`Listener`](super::Listener).
#[derive(Debug)]
pub struct Inlet {
    pub(super) sockets: Vec<Bound>,
    /// The network that they listen to. A feed's socket has none.
    pub(super) network: Option<(Settings, Route)>,
    /// The bindings that are left to another program or link.
    pub(super) ceded: Vec<Binding>,
    pub(super) drops: Drops,
    /// What it listens to.
    pub address: SocketAddr,
    /// The name of its interface, or "any".
    pub interface: String,
    /// The bytes of buffer that the kernel granted.
    pub buffer: usize,
}

/// One open socket.
#[derive(Debug)]
pub(super) struct Bound {
    pub socket: UdpSocket,
    pub binding: Binding,
    /// The only senders to heed, if not all.
    pub senders: Option<Vec<Subnet>>,
    #[cfg(not(target_os = "linux"))]
    pub sieve: Sieve,
}

impl Inlet {
    /// Listens to a DIS network. Other programs can share the port, but not a unicast address on it.
    /// A host name is looked up, which may block.
    pub fn open(settings: &Settings) -> Result<Self, OpenError> {
        let route = Route::find(settings, settings.destination().look_up(None)?)?;
        outlet::check_loopback_group(&route)?;
        let address = SocketAddr::new(route.address.ip(), route.listen_port);
        let interface = if route.any { "any".into() } else { route.interfaces[0].name.clone() };
        let mut ceded = Vec::new();
        let mut open = || {
            let bindings = route.bindings();
            let sockets = bindings.iter().filter_map(|binding| Bound::open(&route, binding, &mut ceded).transpose());
            Self::new(sockets.collect::<io::Result<_>>()?, address)
        };
        let inlet = open().map_err(|error| OpenError::Socket("listen on", address, error))?;
        Ok(Self { interface, ceded, network: Some((settings.clone(), route)), ..inlet })
    }

    /// Listens at exactly one unicast address, alone.
    pub fn bind(address: SocketAddr) -> Result<Self, OpenError> {
        let binding = Binding { local: address, device: None, peer: None, senders: None };
        Bound::new(address, Sharing::None, &binding, &[])
            .and_then(|bound| Self::new(vec![bound], address))
            .map_err(|error| OpenError::Socket("listen on", address, error))
    }

    fn new(sockets: Vec<Bound>, address: SocketAddr) -> io::Result<Self> {
        let buffer = SockRef::from(&sockets.first().ok_or_else(taken)?.socket).recv_buffer_size()?;
        let drops = Drops::default();
        sockets.iter().for_each(|bound| drops.include(&bound.socket));
        Ok(Self { sockets, network: None, ceded: Vec::new(), drops, address, interface: "any".into(), buffer })
    }

    /// Counts the datagrams that the kernel has dropped for want of buffer. Only Linux tells.
    pub fn drop_counter(&self) -> Box<dyn Fn() -> Option<u64> + Send + Sync> {
        let drops = self.drops.clone();
        let address = self.address;
        Box::new(move || drops.total(address))
    }
}

impl Bound {
    /// Gives `None` for a socket that the listener can do without, and cannot have. If that is
    /// because another listener has it, it is added to `ceded`.
    pub fn open(route: &Route, binding: &Binding, ceded: &mut Vec<Binding>) -> io::Result<Option<Self>> {
        let has_peer = route.delivery == Delivery::Peer && !route.any;
        // A peer may have no route yet, a further IPv6 address may still be on trial, and some
        // kernels cannot bind to 255.255.255.255.
        let is_optional = binding.peer.is_some()
            || has_peer && binding.local.ip() != route.interfaces[0].ip()
            || binding.local.ip() == Ipv4Addr::BROADCAST;
        match Self::bind_alone(route, binding) {
            Ok(bound) => Ok(Some(bound)),
            // Our peer has a socket of its own, so other senders can be left to whoever came first.
            Err(error)
                if error.kind() == io::ErrorKind::AddrInUse
                    && has_peer
                    && binding.peer.is_none()
                    && cfg!(target_os = "linux") =>
            {
                ceded.push(binding.clone());
                Ok(None)
            }
            Err(error) if error.kind() != io::ErrorKind::AddrInUse && is_optional => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Refuses a unicast address that another socket has. Linux would allow it, so its table is read
    /// before binding, so as to take none of that socket's datagrams, and after, in case both started at once.
    fn bind_alone(route: &Route, binding: &Binding) -> io::Result<Self> {
        if !matches!(route.delivery, Delivery::Local | Delivery::Peer) {
            return Self::bind(route, binding, Sharing::All).map_err(explain_refusal);
        }
        let check = |ours: usize| if table::count(binding.local, binding.peer) > ours { Err(taken()) } else { Ok(()) };
        check(0)?;
        let explain = |error: io::Error| if error.kind() == io::ErrorKind::AddrInUse { taken() } else { error };
        let bound = Self::bind(route, binding, Sharing::Port).map_err(explain)?;
        check(1).map(|()| bound)
    }

    fn bind(route: &Route, binding: &Binding, sharing: Sharing) -> io::Result<Self> {
        let index = binding.device.as_ref().and_then(|(_, index)| *index);
        let mut local = socket::scoped(binding.local, index);
        // A group of link scope can be bound only on one interface.
        if route.any && local.ip().is_multicast() && socket::has_link_scope(local.ip()) {
            local = socket::wildcard(local);
        }
        let bound = Self::new(local, sharing, binding, &route.interfaces)?;
        if let Some(peer) = binding.peer {
            // Port 0 stands for any of the peer's ports.
            bound.socket.connect(socket::scoped((peer, 0).into(), index))?;
        }
        join(&SockRef::from(&bound.socket), route)?;
        Ok(bound)
    }

    #[cfg(target_os = "linux")]
    fn new(
        mut local: SocketAddr,
        sharing: Sharing,
        binding: &Binding,
        interfaces: &[if_addrs::Interface],
    ) -> io::Result<Self> {
        let socket = socket::udp(local)?;
        socket::enlarge(&socket, Socket::set_recv_buffer_size, socket::RECEIVE_BUFFER);
        super::linux::force_buffer(&socket, socket::RECEIVE_BUFFER);
        super::linux::stamp_arrivals(&socket)?;
        if sharing != Sharing::None {
            socket::share_port(&socket)?;
        }
        let is_confined = binding.device.as_ref().is_none_or(|(name, _)| socket::confine(&socket, name));
        if local.ip().is_unspecified() && !is_confined {
            local.set_ip(interfaces[0].ip());
        }
        socket.bind(&local.into())?;
        // Where the kernel will not keep other interfaces' broadcasts out, their senders give them away.
        let subnets: Vec<Subnet> = interfaces.iter().filter_map(Subnet::of).collect();
        let is_broadcast = local.ip() == Ipv4Addr::BROADCAST || subnets.iter().any(|one| one.broadcast == local.ip());
        let senders = binding.senders.map(|subnet| vec![subnet]).or((is_broadcast && !is_confined).then_some(subnets));
        Ok(Self { socket: socket.into(), binding: binding.clone(), senders })
    }

    #[cfg(not(target_os = "linux"))]
    fn new(
        local: SocketAddr,
        sharing: Sharing,
        binding: &Binding,
        interfaces: &[if_addrs::Interface],
    ) -> io::Result<Self> {
        let (socket, sieve) = Sieve::bind(local, sharing, binding, interfaces)?;
        Ok(Self { socket, binding: binding.clone(), senders: binding.senders.map(|subnet| vec![subnet]), sieve })
    }
}

fn taken() -> io::Error {
    let cause = "another program or link already listens there, and unicast reaches only one; use another port";
    io::Error::new(io::ErrorKind::AddrInUse, cause)
}

/// Windows reports a port that is not shared as a want of permission, which sends people the wrong way.
fn explain_refusal(error: io::Error) -> io::Error {
    if !(cfg!(windows) && matches!(error.kind(), io::ErrorKind::PermissionDenied | io::ErrorKind::AddrInUse)) {
        return error;
    }
    let cause = "another program has the port and does not share it, or Windows has reserved it";
    io::Error::new(io::ErrorKind::AddrInUse, cause)
}

/// Joins the route's group, if it is one. One interface that cannot do multicast does not spoil the rest.
pub(super) fn join(socket: &Socket, route: &Route) -> io::Result<()> {
    let join_on = |interface: &if_addrs::Interface| match (route.address.ip(), interface.ip()) {
        (IpAddr::V4(group), IpAddr::V4(local)) if group.is_multicast() => socket.join_multicast_v4(&group, &local),
        (IpAddr::V6(group), _) if group.is_multicast() => {
            socket.join_multicast_v6(&group, interface.index.unwrap_or(0))
        }
        _ => Ok(()),
    };
    route.interfaces.iter().map(join_on).reduce(Result::or).unwrap_or(Ok(()))
}
