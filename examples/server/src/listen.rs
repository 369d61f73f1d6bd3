//! Connections. `axum::serve` would wait for ever on a client that never finishes its headers, or never reads.

use std::{collections::VecDeque, pin::pin, time::Duration};

use axum::{Router, extract::Request, serve::Listener};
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

/// Also how long an idle connection stays open.
const HEADERS_WITHIN: Duration = Duration::from_secs(30);
/// How long a client may leave its answer unread.
const READS_WITHIN: Duration = Duration::from_secs(60);
/// The most that one connection buffers, and so the limit on a request's headers.
const BUFFER: usize = 64 * 1024;
/// Each costs memory, with no token and no request.
const MOST_CONNECTIONS: usize = 2000;
const LINGER: Duration = Duration::from_secs(5);

/// Serves until `stop`, and then finishes the requests under way.
pub(crate) async fn serve(mut listener: TcpListener, router: Router, stop: CancellationToken) {
    let (mut connections, mut by_age) = (JoinSet::new(), VecDeque::<CancellationToken>::new());
    // axum's `accept` waits and tries again where the process is out of file descriptors.
    while let Some((stream, _)) = stop.run_until_cancelled(Listener::accept(&mut listener)).await {
        while connections.try_join_next().is_some() {}
        if by_age.len() >= 2 * MOST_CONNECTIONS || connections.len() >= MOST_CONNECTIONS {
            by_age.retain(|end| !end.is_cancelled());
        }
        // The oldest give way once their requests are answered, so that nobody can keep the others out.
        while connections.len() >= MOST_CONNECTIONS {
            by_age.pop_front().inspect(CancellationToken::cancel);
            let _ = timeout(Duration::from_millis(1), connections.join_next()).await;
        }
        let end = stop.child_token();
        by_age.push_back(end.clone());
        connections.spawn(converse(stream, router.clone(), end));
    }
    drop(listener);
    while connections.join_next().await.is_some() {}
}

async fn converse(mut stream: TcpStream, router: Router, stop: CancellationToken) {
    let _ended = stop.clone().drop_guard();
    let answer = service_fn(|request: Request<Incoming>| {
        let (method, uri, router) = (request.method().clone(), request.uri().clone(), router.clone());
        async move {
            let response = router.oneshot(request).await;
            response
                .inspect(|response| tracing::debug!(%method, path = ?uri.path(), status = response.status().as_u16()))
        }
    });
    // Errors below are the client's, who has hung up or speaks no HTTP.
    let _ = stream.set_nodelay(true);
    {
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(HEADERS_WITHIN).max_buf_size(BUFFER);
        let mut stream = TimeoutWriter::new(&mut stream);
        stream.set_timeout(Some(READS_WITHIN));
        let mut connection = pin!(http.serve_connection(TokioIo::new(Box::pin(stream)), answer));
        if stop.run_until_cancelled(connection.as_mut()).await.is_none() {
            connection.as_mut().graceful_shutdown();
            let _ = connection.await;
            return;
        }
    }
    // Closing with a refused body unread resets the connection, and the client would never see the refusal.
    let _ = stream.shutdown().await;
    stop.run_until_cancelled(timeout(LINGER, tokio::io::copy(&mut stream, &mut tokio::io::sink()))).await;
}
