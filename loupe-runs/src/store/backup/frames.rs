//! The framing of a backup: its header, and the length and the checksum of each frame.

use std::{io, pin::Pin};

use crc32fast::Hasher;
use futures_util::{Stream, StreamExt, stream};

use super::RestoreError;
use crate::store::FORMAT;

const HEADER: &[u8] = b"loupe-runs backup\n";
/// Far above a full frame and the largest record, so that only a damaged length exceeds it.
pub(super) const MAX_FRAME_BYTES: usize = 64 << 20;

/// Gives the bytes of a backup, piece by piece.
#[derive(Default)]
pub(super) struct FrameWriter {
    /// The checksum of all frames so far.
    checksum: Hasher,
}

impl FrameWriter {
    /// The header, and the first frame, which holds `format`.
    pub(super) fn start(&mut self, format: u32) -> Vec<u8> {
        [HEADER, &self.frame(&format.to_be_bytes())].concat()
    }

    pub(super) fn frame(&mut self, content: &[u8]) -> Vec<u8> {
        let mut frame = [&(content.len() as u32).to_be_bytes(), content].concat();
        self.checksum.update(&frame);
        frame.extend(self.checksum.clone().finalize().to_be_bytes());
        frame
    }

    /// The last frame, which is empty.
    pub(super) fn end(mut self) -> Vec<u8> {
        self.frame(&[])
    }
}

/// Reads and checks the frames of a backup whose bytes come in pieces of any size.
pub(super) struct FrameReader<S> {
    source: Pin<Box<stream::Fuse<S>>>,
    buffer: Vec<u8>,
    /// The checksum of all frames so far.
    checksum: Hasher,
}

impl<B: AsRef<[u8]>, S: Stream<Item = io::Result<B>>> FrameReader<S> {
    /// Reads the header and the format.
    pub(super) async fn open(source: S) -> Result<Self, RestoreError> {
        let mut reader = Self { source: Box::pin(source.fuse()), buffer: Vec::new(), checksum: Hasher::new() };
        match reader.read_bytes(HEADER.len()).await {
            Ok(header) if header == HEADER => {}
            Ok(_) | Err(RestoreError::Cut) => return Err(RestoreError::NoBackup),
            Err(error) => return Err(error),
        }

        let first_frame = reader.next().await?.ok_or(RestoreError::Damaged)?;
        let format = u32::from_be_bytes(first_frame.try_into().map_err(|_| RestoreError::Damaged)?);
        if format > FORMAT {
            return Err(RestoreError::TooNew(format));
        }
        Ok(reader)
    }

    /// The content of the next frame, or `None` at the last frame. Any byte after that one is damage.
    pub(super) async fn next(&mut self) -> Result<Option<Vec<u8>>, RestoreError> {
        let length = self.read_u32().await?;
        if length as usize > MAX_FRAME_BYTES {
            return Err(RestoreError::Damaged);
        }
        let content = self.read_bytes(length as usize).await?;

        self.checksum.update(&length.to_be_bytes());
        self.checksum.update(&content);
        if self.read_u32().await? != self.checksum.clone().finalize() {
            return Err(RestoreError::Damaged);
        }

        if !content.is_empty() {
            return Ok(Some(content));
        }
        match self.read_bytes(1).await {
            Ok(_) => Err(RestoreError::Damaged),
            Err(RestoreError::Cut) => Ok(None),
            Err(error) => Err(error),
        }
    }

    async fn read_u32(&mut self) -> Result<u32, RestoreError> {
        let bytes = self.read_bytes(4).await?.try_into().map_err(|_| RestoreError::Cut)?;
        Ok(u32::from_be_bytes(bytes))
    }

    /// The next `length` bytes. It fails with [`RestoreError::Cut`] if fewer are left.
    async fn read_bytes(&mut self, length: usize) -> Result<Vec<u8>, RestoreError> {
        while self.buffer.len() < length {
            let Some(piece) = self.source.next().await else { return Err(RestoreError::Cut) };
            self.buffer.extend_from_slice(piece?.as_ref());
        }
        Ok(self.buffer.drain(..length).collect())
    }
}
