//! A whole store as bytes, which any kind of store can be filled from.
//!
//! After the line `loupe-runs backup` come frames: a length, that many bytes, and a CRC-32 of all frames' lengths and
//! bytes so far. Numbers have four bytes, big-endian. The first frame holds the [`FORMAT`] of the records, and the last
//! is empty. Each of the others holds a block of LZ4, with its size before it, of lines of JSON: `[sequence, record]`.

mod frames;

use std::io;

use futures_util::{Stream, StreamExt, TryStreamExt, stream};

use self::frames::{FrameReader, FrameWriter, MAX_FRAME_BYTES};
use super::{
    CopyError, FORMAT, Store, StoreError, Stored,
    copy::{Page, fill, pages_of},
};
use crate::record::AnyFormat;

/// A frame ends with the record that takes its JSON to this size.
const TARGET_FRAME_BYTES: usize = 1 << 20;

/// Why a backup cannot be restored.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RestoreError {
    /// The bytes do not begin as a backup does.
    #[error("it is no backup of loupe-runs")]
    NoBackup,
    /// A later release made it.
    #[error("it has format {0}, which needs a later release")]
    TooNew(u32),
    /// Its end is missing.
    #[error("it is cut short")]
    Cut,
    /// It is not as it was written.
    #[error("it is damaged")]
    Damaged,
    /// Reading its bytes failed.
    #[error("it cannot be read: {0}")]
    Read(#[from] io::Error),
    /// The store is not empty, or failed.
    #[error(transparent)]
    Target(#[from] CopyError),
}

/// Every record of `store` as it is now, in pieces of bytes. It reads a [snapshot](Store::snapshot), so the store may
/// be in use, and holds one page in memory.
///
/// ```
/// # use loupe_runs::{Runs, store::{MemoryStore, backup, restore}};
/// use futures_util::TryStreamExt;
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let (live, other) = (std::sync::Arc::new(MemoryStore::new()), MemoryStore::new());
/// Runs::new(live.clone()).upkeep().update_flags(|flags| flags.run_retention_days = 30).await?;
///
/// let bytes = backup(&live).await?.map_err(std::io::Error::other);
/// assert_eq!(restore(bytes, &other, |_| ()).await?, 1);
/// assert_eq!(Runs::new(other).flags().await?.run_retention_days, 30);
/// # Ok(()) }
/// ```
///
/// # Errors
/// The store failed, or has a damaged record. An error ends the stream, and what came before it does not restore.
pub async fn backup(
    store: &dyn Store,
) -> Result<impl Stream<Item = Result<Vec<u8>, StoreError>> + Send + 'static + use<>, StoreError> {
    let pages = pages_of(store).await?;
    let mut writer = FrameWriter::default();
    let start = writer.start(FORMAT);
    // The state is `None` once the last frame is written.
    let rest = stream::try_unfold(Some((pages, writer)), |state| async {
        let Some((mut pages, mut writer)) = state else { return Ok(None) };
        match pages.try_next().await? {
            Some(page) => Ok(Some((encode_page(&page, &mut writer)?, Some((pages, writer))))),
            None => Ok(Some((writer.end(), None))),
        }
    });
    Ok(stream::iter([Ok(start)]).chain(rest))
}

/// Fills the empty store `to` from a [backup] of this or any earlier format, and returns how many records it had. It
/// tells `progress` that count as it grows. After a failure the store does not open, unless it is still empty.
///
/// # Errors
/// See [`RestoreError`].
pub async fn restore(
    bytes: impl Stream<Item = io::Result<impl AsRef<[u8]>>>,
    to: &dyn Store,
    progress: impl FnMut(u64),
) -> Result<u64, RestoreError> {
    let pages = stream::try_unfold(FrameReader::open(bytes).await?, |mut frames| async {
        let Some(frame) = frames.next().await? else { return Ok(None) };
        Ok(Some((decode_page(&frame).ok_or(RestoreError::Damaged)?, frames)))
    });
    fill(to, pages, progress).await
}

/// Reads a [backup] to its end, and returns how many records it has if it is whole.
///
/// # Errors
/// See [`RestoreError`].
pub async fn verify_backup(bytes: impl Stream<Item = io::Result<impl AsRef<[u8]>>>) -> Result<u64, RestoreError> {
    let mut frames = FrameReader::open(bytes).await?;
    let mut count = 0;
    while let Some(frame) = frames.next().await? {
        let lines = decompress(&frame).ok_or(RestoreError::Damaged)?;
        count += lines.iter().filter(|&&byte| byte == b'\n').count() as u64;
    }
    Ok(count)
}

/// The frames that hold the records of `page`.
fn encode_page(page: &[Stored], writer: &mut FrameWriter) -> Result<Vec<u8>, StoreError> {
    let mut frames = Vec::new();
    let mut lines = Vec::new();
    for (index, stored) in page.iter().enumerate() {
        serde_json::to_writer(&mut lines, &(stored.sequence, &stored.record))
            .map_err(|cause| StoreError::corrupt(format!("a record cannot be encoded: {cause}")))?;
        lines.push(b'\n');

        let is_last = index + 1 == page.len();
        if is_last || lines.len() >= TARGET_FRAME_BYTES {
            frames.append(&mut writer.frame(&lz4_flex::block::compress_prepend_size(&lines)));
            lines.clear();
        }
    }
    Ok(frames)
}

/// The records in a frame, or `None` if it is malformed.
fn decode_page(frame: &[u8]) -> Option<Page> {
    let lines = decompress(frame)?;
    let mut records = Vec::new();
    for line in serde_json::Deserializer::from_slice(&lines).into_iter::<(i64, AnyFormat)>() {
        let (sequence, record) = line.ok()?;
        // A record whose table a later format has dropped is left out.
        if let Some(record) = record.into_record() {
            records.push((sequence, record));
        }
    }
    Some(Page { records, bytes: lines.len() })
}

/// The lines of JSON in a frame, or `None` if it is malformed.
fn decompress(frame: &[u8]) -> Option<Vec<u8>> {
    let (size, compressed) = frame.split_first_chunk()?;
    let size = u32::from_le_bytes(*size) as usize;
    if size > MAX_FRAME_BYTES {
        return None;
    }
    lz4_flex::block::decompress(compressed, size).ok()
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::{
        Runs,
        store::{MemoryStore, check, is_empty},
    };

    #[tokio::test]
    async fn no_backup_that_is_cut_or_changed_anywhere_fills_a_store_that_opens() {
        let live = Arc::new(MemoryStore::new());
        Runs::new(Arc::clone(&live)).upkeep().update_flags(|flags| flags.run_retention_days = 30).await.unwrap();
        let whole: Vec<u8> = backup(&live).await.unwrap().try_concat().await.unwrap();
        // Pieces of seven bytes end in the middle of lengths and checksums.
        let pieces = |bytes: &[u8]| stream::iter(bytes.chunks(7).map(|piece| Ok(piece.to_vec())).collect::<Vec<_>>());
        verify_backup(pieces(&whole)).await.unwrap();

        let flipped = |at: usize| [&whole[..at], &[whole[at] ^ 1], &whole[at + 1..]].concat();
        let corrupted = (0..whole.len()).flat_map(|at| [whole[..at].to_vec(), flipped(at)]);
        for bytes in corrupted.chain([whole.repeat(2)]) {
            let target = MemoryStore::new();
            verify_backup(pieces(&bytes)).await.unwrap_err();
            restore(pieces(&bytes), &target, |_| ()).await.unwrap_err();
            // `check` fails on a store that is marked as an unfinished copy, as the service does.
            assert!(is_empty(&target).await.unwrap() || check(&target, |_damage| (), |_count| ()).await.is_err());
        }
        let later = FrameWriter::default().start(FORMAT + 1);
        assert!(matches!(verify_backup(pieces(&later)).await, Err(RestoreError::TooNew(_))));
    }
}
