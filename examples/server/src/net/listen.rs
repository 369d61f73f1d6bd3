//! Accepts and serves connections, with limits on their number and their time.
//!
//! `axum::serve` would wait for ever on a client that never finishes its headers, or never reads.

use std::{collections::VecDeque, convert::Infallible, pin::pin, time::Duration};

use axum::{Router, extract::Request, response::Response, serve::Listener};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::{
    io::AsyncWriteExt,
    net::{TcpListener, TcpStream},
    task::JoinSet,
    time::timeout,
};
use tokio_io_timeout::TimeoutWriter;
use tokio_util::sync::CancellationToken;
use tower::ServiceExt;

/// How long a client may take to send a request's headers, and so also how long an idle connection stays open.
const HEADER_TIMEOUT: Duration = Duration::from_secs(30);
/// How long a client may leave its answer unread.
const WRITE_TIMEOUT: Duration = Duration::from_secs(60);
/// How long the rest of a request is read and discarded before its connection is closed.
const LINGER_TIMEOUT: Duration = Duration::from_secs(5);
/// The most that one connection buffers, and so the limit on a request's headers.
const MAX_BUFFER_BYTES: usize = 64 * 1024;
/// Each connection costs memory, even if it has no token and sends no request.
const MAX_CONNECTIONS: usize = 2000;

/// Serves until `stop`, and then finishes the requests under way.
pub(crate) async fn serve(mut listener: TcpListener, router: Router, stop: CancellationToken) {
    let mut connections = Connections::default();
    // axum's `accept` waits and tries again if the process is out of file descriptors.
    while let Some((stream, _)) = stop.run_until_cancelled(Listener::accept(&mut listener)).await {
        connections.make_room().await;
        let close = stop.child_token();
        connections.oldest_first.push_back(close.clone());
        connections.tasks.spawn(serve_connection(stream, router.clone(), close));
    }
    drop(listener);
    while connections.tasks.join_next().await.is_some() {}
}

#[derive(Default)]
struct Connections {
    tasks: JoinSet<()>,
    /// The token that closes each connection. It is also cancelled when its connection ends.
    oldest_first: VecDeque<CancellationToken>,
}

impl Connections {
    /// Waits until one more connection is within the limit.
    ///
    /// The oldest connections are closed once their requests are answered, so that nobody can keep the others out.
    async fn make_room(&mut self) {
        // Forget the connections that have ended. Their tokens take a whole pass, so those are only pruned now and then.
        while self.tasks.try_join_next().is_some() {}
        if self.oldest_first.len() >= 2 * MAX_CONNECTIONS || self.tasks.len() >= MAX_CONNECTIONS {
            self.oldest_first.retain(|close| !close.is_cancelled());
        }

        while self.tasks.len() >= MAX_CONNECTIONS {
            if let Some(oldest) = self.oldest_first.pop_front() {
                oldest.cancel();
            }
            let _ = timeout(Duration::from_millis(1), self.tasks.join_next()).await;
        }
    }
}

/// Serves one connection, until it ends or `close` is cancelled. Its errors are ignored, since they are the client's,
/// who has hung up or speaks no HTTP.
async fn serve_connection(mut stream: TcpStream, router: Router, close: CancellationToken) {
    let _cancel_at_end = close.clone().drop_guard();
    let _ = stream.set_nodelay(true);
    {
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(HEADER_TIMEOUT).max_buf_size(MAX_BUFFER_BYTES);
        let mut stream = TimeoutWriter::new(&mut stream);
        stream.set_timeout(Some(WRITE_TIMEOUT));
        let service = service_fn(|request| answer(router.clone(), request));

        let mut connection = pin!(http.serve_connection(TokioIo::new(Box::pin(stream)), service));
        let has_ended = close.run_until_cancelled(connection.as_mut()).await.is_some();
        if !has_ended {
            connection.as_mut().graceful_shutdown();
            let _ = connection.await;
            return;
        }
    }
    // Closing with a refused body unread resets the connection, and the client would never see the refusal.
    let _ = stream.shutdown().await;
    close.run_until_cancelled(timeout(LINGER_TIMEOUT, tokio::io::copy(&mut stream, &mut tokio::io::sink()))).await;
}

/// Answers one request, and logs its status.
async fn answer(router: Router, request: Request<Incoming>) -> Result<Response, Infallible> {
    let method = request.method().clone();
    let uri = request.uri().clone();
    let response = router.oneshot(request).await?;
    tracing::debug!(%method, path = ?uri.path(), status = response.status().as_u16());
    Ok(response)
}
