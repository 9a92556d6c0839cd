use std::{io, net::SocketAddr, time::Duration};

use tokio::{
    net::{TcpListener, TcpStream},
    task::JoinSet,
};

use super::shared::Shared;

/// Clients of one feed or output at once.
const MAX_CLIENTS: usize = 64;

/// Runs `serve` for each client, up to the limit. A client's failure ends that client only.
pub(super) async fn accept<F>(
    shared: &Shared,
    listener: std::net::TcpListener,
    serve: impl Fn(TcpStream, SocketAddr) -> F,
) -> io::Result<()>
where
    F: Future<Output = io::Result<()>> + 'static,
{
    listener.set_nonblocking(true)?;
    let (listener, mut clients) = (TcpListener::from_std(listener)?, JoinSet::new());
    let mishap = |message: String| shared.counts.mishaps.report(shared.clock.now(), 1, message);
    loop {
        tokio::select! {
            biased;
            Some(ended) = clients.join_next() => match ended {
                Ok((peer, Err::<(), io::Error>(error))) if error.kind() == io::ErrorKind::TimedOut => mishap(format!("dropped {peer}, which is too slow")),
                _ => {}
            },
            accepted = listener.accept() => match accepted {
                Ok((_, peer)) if clients.len() >= MAX_CLIENTS => mishap(format!("refused {peer}: there are already {MAX_CLIENTS} clients")),
                Ok((stream, peer)) => {
                    let _ = stream.set_nodelay(true);
                    let client = serve(stream, peer);
                    clients.spawn_local(async move { (peer, client.await) });
                }
                Err(error) => {
                    mishap(format!("cannot accept a client: {error}"));
                    tokio::time::sleep(Duration::from_millis(100)).await;
                }
            },
        }
    }
}
