//! The tasks that write smoothed ghosts at a set rate.

mod subscription;

use std::{cell::Cell, io, net::SocketAddr, rc::Rc, time::Duration};

use foldhash::HashSet;
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::{TcpStream, tcp::WriteHalf},
    sync::watch,
    time::timeout,
};

use self::subscription::{Frame, Subscription, Update, write_line, write_news};
use super::{
    Observer, clients,
    config::{Output, OutputFormat},
    net::{Outlet, Sender, Ticks},
    sockets::UdpAndTcp,
    status,
    tasks::Throttle,
    yielding::yielding,
};
use crate::{
    core::{batch::Batch, receiver::Key, router::Query},
    files::format::{View, acmi},
};

/// Ghosts written at a time, some 64 kB of JSON. A whole frame can be a thousand times that.
const PIECE: usize = 128;
/// A client that cannot take a piece in this time is dropped.
const STALL: Duration = Duration::from_secs(3);
const TACVIEW_GREETING: &[u8] = b"XtraLib.Stream.0\nTacview.RealTimeTelemetry.0\nreckond\n\0";

#[tracing::instrument(name = "output", skip_all)]
pub(super) async fn run(
    observer: Observer,
    output: Output,
    UdpAndTcp { udp, tcp }: UdpAndTcp<Outlet>,
) -> io::Result<()> {
    let frames = watch::Sender::new(Frame::default());
    let wanted = Rc::new(Cell::new(false));
    let subscribe = {
        let (frames, wanted, news) = (frames.clone(), wanted.clone(), observer.news.clone());
        move || Subscription {
            frames: frames.subscribe(),
            is_frame_wanted: wanted.clone(),
            news: output.events.then(|| news.subscribe()),
            own: output.own,
            gone: Default::default(),
        }
    };
    let datagrams = async {
        let Some(outlet) = udp else { return Ok(()) };
        send_datagrams(Sender::new(outlet)?, subscribe()).await
    };
    let streams = async {
        let Some(listener) = tcp else { return Ok(()) };
        let subscribe = subscribe.clone();
        clients::accept(listener, clients::Limits::OUTPUT, Throttle::reporter(), move |stream, _: SocketAddr| {
            write_stream(stream, output.format, subscribe())
        })
        .await
    };
    tokio::try_join!(take_frames(&observer, output, &frames, &wanted), datagrams, streams).map(drop)
}

async fn take_frames(
    observer: &Observer,
    output: Output,
    frames: &watch::Sender<Frame>,
    wanted: &Cell<bool>,
) -> io::Result<()> {
    let mut ticks = Ticks::new(observer.clock, output.rate.period());
    let mut list = Vec::new();
    loop {
        ticks.tick().await;
        if wanted.get() {
            let take = move |observer: &Observer| {
                let asked = observer.now();
                let ghosts = observer.ghosts_in(Query::First { limit: usize::MAX, own: output.own }, list);
                (Frame::new((asked, yielding(&ghosts).map(status::view).collect())), ghosts)
            };
            let frame;
            (frame, list) = observer.ask(take).await;
            frames.send_replace(frame);
            wanted.set(false);
        } else if frames.is_closed() {
            list = Vec::new();
        }
    }
}

async fn send_datagrams(mut sender: Sender, mut subscription: Subscription) -> io::Result<()> {
    let mut batch = Batch::default();
    let failures = Throttle::default();
    loop {
        match subscription.next().await? {
            Update::Frame(frame) => {
                let shown = yielding(&frame.1).filter(|view| subscription.shows(view));
                shown.for_each(|view| batch.push_with((), |out| write_line(view, out)));
            }
            Update::News(news) => batch.push_with((), |out| write_news(&news, out)),
            Update::Missed(count) => failures.warn(count, "an output is too slow, and has lost events"),
        }
        if let Err((error, count)) = sender.send(&mut batch).await {
            failures.warn(count, format_args!("cannot send an output: {error}"));
        }
    }
}

async fn write_stream(mut stream: TcpStream, format: OutputFormat, mut subscription: Subscription) -> io::Result<()> {
    let mut text = Vec::new();
    let mut tacview = None;
    if format == OutputFormat::Tacview {
        timeout(STALL, greet(&mut stream)).await??;
    }
    let (mut input, mut output) = stream.split();
    // Reading is the only way to see a client leave while there are no ghosts to write.
    let mut listening = true;
    loop {
        let mut ignored = [0; 256];
        let update = tokio::select! {
            update = subscription.next() => update?,
            read = input.read(&mut ignored), if listening => {
                listening = read? > 0;
                continue;
            }
        };
        match update {
            Update::Frame(frame) => {
                if format == OutputFormat::Tacview && tacview.is_none() {
                    tacview = Some(acmi::Writer::new(frame.0, &mut text)?);
                }
                // A client that has closed only its own half still reads; an empty line finds out which.
                if frame.1.is_empty() && !listening {
                    text.push(b'\n');
                }
                write_frame(&mut output, &frame, &subscription, &mut tacview, &mut text).await?;
            }
            Update::News(news) => write_news(&news, &mut text),
            // A client that stays must have had every event.
            Update::Missed(_) => return Err(io::ErrorKind::TimedOut.into()),
        }
        flush(&mut output, &mut text).await?;
    }
}

/// Writes a frame as JSON, or else for Tacview. `text` is room to work in, and may be left with the frame's end.
async fn write_frame(
    output: &mut WriteHalf<'_>,
    frame: &Frame,
    subscription: &Subscription,
    tacview: &mut Option<acmi::Writer>,
    text: &mut Vec<u8>,
) -> io::Result<()> {
    let (now, views) = &**frame;
    for (index, view) in yielding(views).enumerate() {
        match tacview {
            Some(writer) => writer.write(view, text)?,
            None if subscription.shows(view) => write_line(view, text),
            None => {}
        }
        if (index + 1).is_multiple_of(PIECE) {
            flush(output, text).await?;
        }
    }
    if let Some(writer) = tacview {
        let living: HashSet<Key> = views.iter().map(View::key).collect();
        writer.retain(*now, |key| living.contains(&key), text)?;
    }
    Ok(())
}

async fn flush(output: &mut WriteHalf<'_>, text: &mut Vec<u8>) -> io::Result<()> {
    timeout(STALL, output.write_all(text)).await??;
    text.clear();
    Ok(())
}

/// Each side sends a greeting that ends in a zero byte. Any user name and password will do.
async fn greet(stream: &mut TcpStream) -> io::Result<()> {
    stream.write_all(TACVIEW_GREETING).await?;
    BufReader::new(stream.take(1024)).read_until(0, &mut Vec::new()).await.map(drop)
}
