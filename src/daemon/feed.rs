//! The tasks that read simulators' lines. They share the owner's thread.

use std::{io, net::SocketAddr, sync::Arc};

use tokio::{io::AsyncReadExt, net::TcpStream};

use super::{clients, shared::Shared};
use crate::{
    net::{Inlet, Listener},
    text::printable,
};

/// Bytes in a line: room for the most articulations, generously spaced.
const MAX_LINE: usize = 16 << 10;

pub(super) async fn udp(shared: Arc<Shared>, feed: usize, inlet: Inlet) -> io::Result<()> {
    let mut listener = Listener::new(inlet, false)?;
    loop {
        if let Err(error) = listener.receive().await {
            shared.counts.mishaps.report(shared.clock.now(), 1, format_args!("cannot read a feed: {error}"));
        }
        take(&shared, feed, listener.datagrams().map(|(arrived, text)| (arrived.source, text)));
        // Lets the owner send before the next batch.
        tokio::task::yield_now().await;
    }
}

pub(super) async fn tcp(shared: Arc<Shared>, feed: usize, listener: std::net::TcpListener) -> io::Result<()> {
    clients::accept(&shared, listener, |stream, peer| read_lines(shared.clone(), feed, stream, peer)).await
}

async fn read_lines(shared: Arc<Shared>, feed: usize, mut stream: TcpStream, peer: SocketAddr) -> io::Result<()> {
    let mut text = Vec::with_capacity(4 * MAX_LINE);
    // Whether the start of `text` is the rest of a line that was too long.
    let mut overlong = false;
    while stream.read_buf(&mut text).await? > 0 {
        if overlong {
            let end = text.iter().position(|&byte| byte == b'\n');
            overlong = end.is_none();
            text.drain(..end.unwrap_or(text.len()));
        }
        let whole = text.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1);
        overlong |= text.len() - whole > MAX_LINE;
        let taken = if overlong { text.len() } else { whole };
        take(&shared, feed, [(peer, &text[..taken])].into_iter());
        text.drain(..taken);
        tokio::task::yield_now().await;
    }
    take(&shared, feed, [(peer, &text[..])].into_iter());
    Ok(())
}

fn take<'a>(shared: &Shared, feed: usize, texts: impl Iterator<Item = (SocketAddr, &'a [u8])>) {
    let (now, mut owning) = (shared.clock.now(), shared.owning.lock());
    // A late line would bring back an entity that has been deactivated.
    if shared.stop.is_cancelled() {
        return;
    }
    let mut taken = 0;
    for (peer, text) in texts {
        let text = encoding_rs::UTF_8.decode(text).0;
        for line in text.lines().map(|line| line.trim_matches(['\0', ' ', '\r', '\t'])).filter(|line| !line.is_empty())
        {
            let result = match line.len() {
                ..=MAX_LINE => owning.run(now, |fleet, out| fleet.handle_line(feed, now, line, out)),
                _ => Err(format!("a line is longer than the limit of {MAX_LINE} bytes")),
            };
            match result {
                Ok(()) => {
                    if taken == 0 && shared.counts.feed_lines.get() == 0 {
                        tracing::info!("the feed from {peer} has begun");
                    }
                    taken += 1;
                }
                Err(cause) => shared.counts.bad_lines.report(
                    now,
                    1,
                    format_args!("bad line from {peer}: {:.500}", printable(&cause)),
                ),
            }
        }
    }
    shared.counts.feed_lines.add(taken);
    if owning.outbox.has_news() {
        shared.mail.notify_one();
    }
}
