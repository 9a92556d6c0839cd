//! Many datagrams in one system call.

use std::{
    io::{self, IoSlice, IoSliceMut},
    net::{IpAddr, Ipv4Addr, SocketAddr, UdpSocket},
    ops::Range,
    os::{
        fd::{AsFd, AsRawFd},
        unix::fs::MetadataExt,
    },
    time::Duration,
};

use nix::{
    libc,
    sys::{
        socket::{self, ControlMessage, ControlMessageOwned, MsgFlags, MultiHeaders, SockaddrStorage, sockopt},
        time::TimeSpec,
    },
};

use super::{
    Batch,
    listener::{Arrived, BATCH, SLOT},
};
use crate::motion::Time;

/// Fewer equal datagrams than this go one by one, because a sniffer on the sending host sees a
/// segmented batch as one frame.
const MIN_SEGMENTS: usize = 16;

/// Takes a buffer beyond `net.core.rmem_max`, if the process is allowed to.
pub fn force_buffer(socket: &impl AsFd, bytes: usize) {
    let _ = socket::setsockopt(socket, sockopt::RcvBufForce, &bytes);
}

/// Reads the count from `/proc`. `SO_RXQ_OVFL` tells only with the next datagram, and makes the
/// control messages vary in length, which reused [`MultiHeaders`] cannot bear.
pub fn drop_counter(socket: &UdpSocket, ipv6: bool) -> impl Fn() -> u64 + use<> {
    let inode =
        std::fs::metadata(format!("/proc/self/fd/{}", socket.as_raw_fd())).map_or(0, |file| file.ino()).to_string();
    move || {
        let table = std::fs::read_to_string(if ipv6 { "/proc/self/net/udp6" } else { "/proc/self/net/udp" })
            .unwrap_or_default();
        let row = table.lines().find(|row| row.split_whitespace().nth(9) == Some(&inode));
        row.and_then(|row| row.split_whitespace().last()?.parse().ok()).unwrap_or(0)
    }
}

#[derive(Debug)]
pub struct Receiver {
    headers: MultiHeaders<SockaddrStorage>,
    detailed: bool,
}

impl Receiver {
    /// With `detailed`, each datagram comes with the kernel's time and its true destination.
    pub fn new(socket: &UdpSocket, detailed: bool) -> io::Result<Self> {
        if detailed {
            socket::setsockopt(socket, sockopt::ReceiveTimestampns, &true)?;
            if socket.local_addr()?.is_ipv4() {
                socket::setsockopt(socket, sockopt::Ipv4PacketInfo, &true)?;
            } else {
                socket::setsockopt(socket, sockopt::Ipv6RecvPacketInfo, &true)?;
            }
        }
        Ok(Self {
            headers: MultiHeaders::preallocate(BATCH, detailed.then(|| nix::cmsg_space!(TimeSpec, libc::in6_pktinfo))),
            detailed,
        })
    }

    /// Fills slots of `buffer`, and lists them in `arrived`. `usual` holds what the kernel does not say.
    pub fn receive(
        &mut self,
        socket: &impl AsRawFd,
        buffer: &mut [u8],
        usual: Arrived,
        arrived: &mut Vec<(usize, Arrived)>,
    ) -> io::Result<()> {
        let mut slots = buffer.chunks_exact_mut(SLOT);
        let mut slices: [[IoSliceMut<'_>; 1]; BATCH] =
            std::array::from_fn(|_| [IoSliceMut::new(slots.next().unwrap_or_default())]);
        for message in socket::recvmmsg(socket.as_raw_fd(), &mut self.headers, &mut slices, MsgFlags::empty(), None)? {
            let mut label =
                Arrived { source: message.address.as_ref().and_then(standard).unwrap_or(usual.source), ..usual };
            for detail in self.detailed.then(|| message.cmsgs().ok()).flatten().into_iter().flatten() {
                match detail {
                    ControlMessageOwned::ScmTimestampns(time) => label.time = Time::ZERO + Duration::from(time),
                    ControlMessageOwned::Ipv4PacketInfo(info) => {
                        label.destination.set_ip(Ipv4Addr::from(info.ipi_addr.s_addr.to_ne_bytes()).into())
                    }
                    ControlMessageOwned::Ipv6PacketInfo(info) => {
                        label.destination.set_ip(IpAddr::from(info.ipi6_addr.s6_addr))
                    }
                    _ => {}
                }
            }
            arrived.push((message.bytes, label));
        }
        Ok(())
    }
}

#[inline]
fn standard(address: &SockaddrStorage) -> Option<SocketAddr> {
    match address.as_sockaddr_in() {
        Some(v4) => Some((v4.ip(), v4.port()).into()),
        None => address.as_sockaddr_in6().map(|v6| (v6.ip(), v6.port()).into()),
    }
}

#[derive(Debug)]
pub struct Sender {
    plain: MultiHeaders<SockaddrStorage>,
    segmented: MultiHeaders<SockaddrStorage>,
    destinations: [Option<SockaddrStorage>; BATCH],
    /// Whether the kernel takes UDP segmentation offload.
    segments: bool,
}

impl Sender {
    pub fn new(destination: SocketAddr) -> Self {
        Self {
            plain: MultiHeaders::preallocate(BATCH, None),
            segmented: MultiHeaders::preallocate(1, Some(nix::cmsg_space!(u16))),
            destinations: [Some(destination.into()); BATCH],
            segments: true,
        }
    }

    /// Sends some datagrams from the start of `rest`, and says how many.
    pub fn send(&mut self, socket: &impl AsRawFd, batch: &Batch, rest: Range<usize>) -> io::Result<usize> {
        let (fd, first, flags) = (socket.as_raw_fd(), rest.start, MsgFlags::empty());
        let datagram = |index: usize| batch.span(index..index + 1);
        let run = |from: usize| {
            (from..rest.end).take(BATCH).take_while(|&index| datagram(index).len() == datagram(from).len()).count()
        };
        let (size, equal) = (datagram(first).len(), run(first));
        let segmenting = self.segments && equal >= MIN_SEGMENTS && (1..=1000).contains(&size);
        if segmenting {
            let whole = [[IoSlice::new(batch.span(first..first + equal))]];
            match socket::sendmmsg(
                fd,
                &mut self.segmented,
                &whole,
                self.destinations,
                [ControlMessage::UdpGsoSegments(&(size as u16))],
                flags,
            ) {
                Ok(_) => return Ok(equal),
                Err(error @ nix::Error::EAGAIN) => return Err(error.into()),
                Err(_) => {}
            }
        }
        // Up to the next run that is worth segmenting.
        let mut count = equal;
        while count < BATCH.min(rest.len()) && !(self.segments && run(first + count) >= MIN_SEGMENTS) {
            count += run(first + count);
        }
        let count = count.min(BATCH);
        let slices: [[IoSlice<'_>; 1]; BATCH] =
            std::array::from_fn(|i| [IoSlice::new(if i < count { datagram(first + i) } else { &[] })]);
        let sent = socket::sendmmsg(fd, &mut self.plain, &slices[..count], self.destinations, [], flags)?.count();
        // Had the link been down, this would have failed too. So it was the offload that was refused.
        self.segments &= !segmenting;
        Ok(sent)
    }
}
