//! Reading the next records of an export while the present ones are turned into text.

use futures_util::{
    StreamExt, TryStreamExt,
    stream::{self, Chunks},
};
use tokio::task::JoinHandle;

use crate::store::{Rows, StoreError};

/// How many records are read ahead.
const CHUNK: usize = 256;

/// The same `rows`, each chunk of which is read and decoded on another task while the chunk before it is in use.
pub(super) fn read_ahead<T: Send + 'static>(rows: Rows<T>) -> Rows<T> {
    let chunks = stream::once(async move {
        stream::try_unfold(begin_read(rows.chunks(CHUNK)), |reading| async move {
            let Read { chunk, rest } = reading.await.map_err(StoreError::unavailable)?;
            match chunk {
                Some(chunk) => Ok::<_, StoreError>(Some((stream::iter(chunk), begin_read(rest)))),
                None => Ok(None),
            }
        })
    });
    chunks.flatten().try_flatten().boxed()
}

struct Read<T> {
    /// `None` at the end.
    chunk: Option<Vec<Result<T, StoreError>>>,
    rest: Chunks<Rows<T>>,
}

fn begin_read<T: Send + 'static>(mut chunks: Chunks<Rows<T>>) -> JoinHandle<Read<T>> {
    tokio::spawn(async move { Read { chunk: chunks.next().await, rest: chunks } })
}
