//! Turning a stream of rows into a body.

use std::future::ready;

use axum::body::Body;
use futures_util::{Stream, StreamExt, stream};
use loupe_runs::Result;

use crate::memory::KIB;

/// Rows are joined into one chunk until it has this size.
const CHUNK_SIZE: usize = 64 * KIB;

/// A body of `start`, then `rows`, then `end`. It breaks off at the first row that fails.
pub(super) fn body(start: String, rows: impl Stream<Item = Result<String>> + Send + 'static, end: String) -> Body {
    let chunks = stream::unfold(Box::pin(rows.peekable()), |mut rows| async {
        let mut chunk = rows.next().await?;
        while let Ok(text) = &mut chunk
            && text.len() < CHUNK_SIZE
            && let Some(Ok(row)) = rows.as_mut().next_if(Result::is_ok).await
        {
            text.push_str(&row);
        }
        if let Err(cause) = &chunk {
            tracing::warn!(%cause, "breaking a download off");
        }
        Some((chunk, rows))
    });
    Body::from_stream(stream::once(ready(Ok(start))).chain(chunks).chain(stream::once(ready(Ok(end)))))
}
