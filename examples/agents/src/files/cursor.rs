//! Reading a file of lines as it grows.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read, Seek, SeekFrom},
    path::{Path, PathBuf},
};

use ruzstd::decoding::StreamingDecoder;

use super::{
    Line, LineSource, Lines,
    open::{is_compressed, open},
};

/// How much is read at once. A line that spans two chunks must be copied, and a larger chunk would not stay in the cache.
const CHUNK_BYTES: usize = 256 << 10;
/// How many bytes before the cursor are read again, to tell a file that has grown from one that was replaced.
const OVERLAP_BYTES: usize = 64;

/// The [`LineSource`] of a file that is plain or compressed with Zstandard.
#[derive(Debug)]
pub(crate) struct Cursor {
    path: PathBuf,
    /// The number of bytes that have been read from the file.
    offset: u64,
    /// Up to [`OVERLAP_BYTES`] bytes that end at `offset`.
    last_bytes: Vec<u8>,
    lines: Lines,
}

impl Cursor {
    pub(crate) fn new(path: &Path) -> Self {
        Self { path: path.to_owned(), offset: 0, last_bytes: Vec::new(), lines: Lines::default() }
    }

    /// Reads all of a compressed file, which may have several frames.
    fn read_compressed(&mut self, file: File, mut each: &mut dyn FnMut(Line<'_>)) -> io::Result<()> {
        self.offset = file.metadata()?.len();
        let mut compressed = BufReader::new(file);
        while !compressed.fill_buf()?.is_empty() {
            let frame = StreamingDecoder::new(&mut compressed).map_err(io::Error::other)?;
            for_each_chunk(frame, |chunk| self.lines.push(chunk, &mut each))?;
        }
        Ok(())
    }
}

impl LineSource for Cursor {
    fn position(&self) -> u64 {
        self.offset
    }

    /// Whether the file was replaced: a compressed one has another length, or a plain one other bytes before the
    /// cursor.
    fn is_stale(&self) -> io::Result<bool> {
        if self.offset == 0 {
            return Ok(false);
        }
        let mut file = open(&self.path)?;
        if is_compressed(&self.path) {
            return Ok(file.metadata()?.len() != self.offset);
        }

        let mut present_bytes = Vec::new();
        file.seek(SeekFrom::Start(self.offset - self.last_bytes.len() as u64))?;
        file.take(self.last_bytes.len() as u64).read_to_end(&mut present_bytes)?;
        Ok(present_bytes != self.last_bytes)
    }

    fn read(&mut self, until: u64, mut each: &mut dyn FnMut(Line<'_>)) -> io::Result<()> {
        let mut file = open(&self.path)?;
        if is_compressed(&self.path) {
            // Nothing is added to such a file, so it is read whole or not at all.
            if self.offset == 0 && until > 0 {
                self.read_compressed(file, each)?;
            }
            return Ok(());
        }

        file.seek(SeekFrom::Start(self.offset))?;
        for_each_chunk(file.take(until.saturating_sub(self.offset)), |chunk| {
            self.offset += chunk.len() as u64;
            self.last_bytes = chunk[chunk.len().saturating_sub(OVERLAP_BYTES)..].to_vec();
            self.lines.push(chunk, &mut each);
        })
    }

    fn finish(&mut self, each: &mut dyn FnMut(Line<'_>)) {
        self.lines.finish(each);
    }
}

fn for_each_chunk(reader: impl Read, mut each: impl FnMut(&[u8])) -> io::Result<()> {
    let mut reader = BufReader::with_capacity(CHUNK_BYTES, reader);
    loop {
        let chunk = reader.fill_buf()?;
        if chunk.is_empty() {
            return Ok(());
        }
        let length = chunk.len();
        each(chunk);
        reader.consume(length);
    }
}
