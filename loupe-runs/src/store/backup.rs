//! A whole store as bytes, which any kind of store can be filled from.
//!
//! After the line `loupe-runs backup` come frames: a length, that many bytes, and a CRC-32 of all frames' lengths and
//! bytes so far. Numbers have four bytes, big-endian. The first frame holds the [`FORMAT`] of the records, and the last is
//! empty. Each of the others holds a block of LZ4, with its size before it, of lines of JSON: `[sequence, record]`.

use std::{io, pin::Pin};

use crc32fast::Hasher;
use futures_util::{Stream, StreamExt, TryStreamExt, stream};

use super::{
    CopyError, FORMAT, Store, StoreError, Stored,
    copy::{Page, fill, pages_of},
};
use crate::record::AnyFormat;

const HEADER: &[u8] = b"loupe-runs backup\n";
/// A frame ends with the record that takes it past this.
const FULL_FRAME: usize = 1 << 20;
/// Far above a full frame and the largest record, so that only damage gives more.
const LONGEST_FRAME: usize = 64 << 20;

/// Why a backup cannot be restored.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RestoreError {
    /// The bytes are something else.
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
    /// Its bytes could not be had.
    #[error("it cannot be read: {0}")]
    Read(#[from] io::Error),
    /// The store is not empty, or failed.
    #[error(transparent)]
    Target(#[from] CopyError),
}

/// Every record of `store` as it is now, in pieces of bytes. It reads a [snapshot](Store::snapshot), so the store may be
/// in use, and holds one page in memory.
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
    let (pages, mut sum) = (pages_of(store).await?, Hasher::new());
    let first = [HEADER, &frame(&FORMAT.to_be_bytes(), &mut sum)].concat();
    let rest = stream::try_unfold(Some((pages, sum)), |state| async {
        let Some((mut pages, mut sum)) = state else { return Ok(None) };
        Ok(Some(match pages.try_next().await? {
            Some(page) => (frames_of(&page, &mut sum)?, Some((pages, sum))),
            None => (frame(&[], &mut sum), None),
        }))
    });
    Ok(stream::iter([Ok(first)]).chain(rest))
}

fn frames_of(page: &[Stored], sum: &mut Hasher) -> Result<Vec<u8>, StoreError> {
    let (mut frames, mut lines) = (Vec::new(), Vec::new());
    for (stored, left) in page.iter().zip((0..page.len()).rev()) {
        serde_json::to_writer(&mut lines, &(stored.sequence, &stored.record))
            .map_err(|cause| StoreError::corrupt(format!("a record cannot be encoded: {cause}")))?;
        lines.push(b'\n');
        if lines.len() >= FULL_FRAME || left == 0 {
            frames.append(&mut frame(&lz4_flex::block::compress_prepend_size(&lines), sum));
            lines.clear();
        }
    }
    Ok(frames)
}

fn frame(bytes: &[u8], sum: &mut Hasher) -> Vec<u8> {
    let mut frame = [&(bytes.len() as u32).to_be_bytes(), bytes].concat();
    sum.update(&frame);
    frame.extend(sum.clone().finalize().to_be_bytes());
    frame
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
    let pages = stream::try_unfold(Frames::open(bytes).await?, |mut frames| async {
        let Some(frame) = frames.next().await? else { return Ok(None) };
        Ok(Some((page_of(&frame).ok_or(RestoreError::Damaged)?, frames)))
    });
    fill(to, pages, progress).await
}

/// Reads a [backup] to its end, and returns how many records it has if it is whole.
///
/// # Errors
/// See [`RestoreError`].
pub async fn verify_backup(bytes: impl Stream<Item = io::Result<impl AsRef<[u8]>>>) -> Result<u64, RestoreError> {
    let mut frames = Frames::open(bytes).await?;
    let mut count = 0;
    while let Some(frame) = frames.next().await? {
        let lines = lines_of(&frame).ok_or(RestoreError::Damaged)?;
        count += lines.iter().filter(|&&byte| byte == b'\n').count() as u64;
    }
    Ok(count)
}

fn lines_of(frame: &[u8]) -> Option<Vec<u8>> {
    let (size, block) = frame.split_first_chunk()?;
    let size = Some(u32::from_le_bytes(*size) as usize).filter(|&size| size <= LONGEST_FRAME)?;
    lz4_flex::block::decompress(block, size).ok()
}

fn page_of(frame: &[u8]) -> Option<Page> {
    let lines = lines_of(frame)?;
    let mut records = Vec::new();
    for line in serde_json::Deserializer::from_slice(&lines).into_iter::<(i64, AnyFormat)>() {
        let (sequence, record) = line.ok()?;
        records.extend(record.into_record().map(|record| (sequence, record)));
    }
    Some(Page { records, bytes: lines.len() })
}

struct Frames<S> {
    bytes: Pin<Box<stream::Fuse<S>>>,
    unread: Vec<u8>,
    sum: Hasher,
}

impl<B: AsRef<[u8]>, S: Stream<Item = io::Result<B>>> Frames<S> {
    async fn open(bytes: S) -> Result<Self, RestoreError> {
        let mut frames = Self { bytes: Box::pin(bytes.fuse()), unread: Vec::new(), sum: Hasher::new() };
        match frames.take(HEADER.len()).await {
            Ok(header) if header == HEADER => {}
            Ok(_) | Err(RestoreError::Cut) => return Err(RestoreError::NoBackup),
            Err(error) => return Err(error),
        }
        let format = frames.next().await?.and_then(|format| format.try_into().ok()).ok_or(RestoreError::Damaged)?;
        match u32::from_be_bytes(format) {
            ..=FORMAT => Ok(frames),
            later => Err(RestoreError::TooNew(later)),
        }
    }

    /// `None` at the last, behind which there may be nothing.
    async fn next(&mut self) -> Result<Option<Vec<u8>>, RestoreError> {
        let length = self.number().await?;
        if length as usize > LONGEST_FRAME {
            return Err(RestoreError::Damaged);
        }
        let frame = self.take(length as usize).await?;
        self.sum.update(&length.to_be_bytes());
        self.sum.update(&frame);
        if self.number().await? != self.sum.clone().finalize() {
            return Err(RestoreError::Damaged);
        }
        if !frame.is_empty() {
            return Ok(Some(frame));
        }
        match self.take(1).await {
            Err(RestoreError::Cut) => Ok(None),
            more => more.and(Err(RestoreError::Damaged)),
        }
    }

    async fn number(&mut self) -> Result<u32, RestoreError> {
        self.take(4).await?.try_into().map(u32::from_be_bytes).map_err(|_| RestoreError::Cut)
    }

    async fn take(&mut self, length: usize) -> Result<Vec<u8>, RestoreError> {
        while self.unread.len() < length {
            self.unread.extend_from_slice(self.bytes.next().await.ok_or(RestoreError::Cut)??.as_ref());
        }
        Ok(self.unread.drain(..length).collect())
    }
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
        let pieces = |bytes: &[u8]| stream::iter(bytes.chunks(7).map(|piece| Ok(piece.to_vec())).collect::<Vec<_>>());
        verify_backup(pieces(&whole)).await.unwrap();

        let flipped = |at: usize| [&whole[..at], &[whole[at] ^ 1], &whole[at + 1..]].concat();
        let spoilt = (0..whole.len()).flat_map(|at| [whole[..at].to_vec(), flipped(at)]);
        for bytes in spoilt.chain([whole.repeat(2)]) {
            let target = MemoryStore::new();
            verify_backup(pieces(&bytes)).await.unwrap_err();
            restore(pieces(&bytes), &target, |_| ()).await.unwrap_err();
            assert!(is_empty(&target).await.unwrap() || check(&target, drop, drop).await.is_err());
        }
        let later = [HEADER, &frame(&(FORMAT + 1).to_be_bytes(), &mut Hasher::new())].concat();
        assert!(matches!(verify_backup(pieces(&later)).await, Err(RestoreError::TooNew(_))));
    }
}
