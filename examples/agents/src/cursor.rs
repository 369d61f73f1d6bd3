//! How far one file has been read.

use std::{
    fs::{self, File},
    io::{self, BufRead, BufReader, Read, Seek, SeekFrom},
    path::{Path, PathBuf},
};

use ruzstd::decoding::StreamingDecoder;

use crate::{Line, LineSource, Lines, text_of};

const CHUNK: usize = 64 << 10;
/// So many bytes before the cursor are read again, to tell a file that has grown from one that was replaced.
const OVERLAP: usize = 64;

#[derive(Debug)]
pub(crate) struct Cursor {
    path: PathBuf,
    offset: u64,
    last_bytes: Vec<u8>,
    lines: Lines,
}

impl Cursor {
    pub(crate) fn new(path: &Path) -> Self {
        Self { path: path.to_owned(), offset: 0, last_bytes: Vec::new(), lines: Lines::default() }
    }
}

impl LineSource for Cursor {
    fn position(&self) -> u64 {
        self.offset
    }

    fn is_stale(&self) -> io::Result<bool> {
        if self.offset == 0 {
            return Ok(false);
        }
        let (mut file, mut found) = (open(&self.path)?, Vec::new());
        if is_compressed(&self.path) {
            return Ok(file.metadata()?.len() != self.offset);
        }
        file.seek(SeekFrom::Start(self.offset - self.last_bytes.len() as u64))?;
        file.take(self.last_bytes.len() as u64).read_to_end(&mut found)?;
        Ok(found != self.last_bytes)
    }

    fn read(&mut self, until: u64, mut each: &mut dyn FnMut(Line<'_>)) -> io::Result<()> {
        let mut file = open(&self.path)?;
        if is_compressed(&self.path) {
            // Nothing is added to such a file, so it is read whole or not at all.
            if self.offset == 0 && until > 0 {
                self.offset = file.metadata()?.len();
                let mut compressed = BufReader::new(file);
                while !compressed.fill_buf()?.is_empty() {
                    let frame = StreamingDecoder::new(&mut compressed).map_err(io::Error::other)?;
                    for_each_chunk(frame, |chunk| self.lines.push(chunk, &mut each))?;
                }
            }
            return Ok(());
        }
        file.seek(SeekFrom::Start(self.offset))?;
        for_each_chunk(file.take(until.saturating_sub(self.offset)), |chunk| {
            self.offset += chunk.len() as u64;
            self.last_bytes = chunk[chunk.len().saturating_sub(OVERLAP)..].to_vec();
            self.lines.push(chunk, &mut each);
        })
    }

    fn finish(&mut self, each: &mut dyn FnMut(Line<'_>)) {
        self.lines.finish(each);
    }
}

fn for_each_chunk(reader: impl Read, mut each: impl FnMut(&[u8])) -> io::Result<()> {
    let mut reader = BufReader::with_capacity(CHUNK, reader);
    while let chunk @ [_, ..] = reader.fill_buf()? {
        let length = chunk.len();
        each(chunk);
        reader.consume(length);
    }
    Ok(())
}

pub(crate) fn is_compressed(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "zst")
}

/// The first line of a file, or its first MiB.
pub(crate) fn first_line(path: &Path) -> Option<String> {
    let file = open(path).ok()?;
    let reader: Box<dyn Read> =
        if is_compressed(path) { Box::new(StreamingDecoder::new(BufReader::new(file)).ok()?) } else { Box::new(file) };
    let mut line = Vec::new();
    BufReader::new(reader.take(1 << 20)).read_until(b'\n', &mut line).ok()?;
    Some(text_of(&line).into_owned())
}

/// The first `most` bytes of a plain file.
pub(crate) fn start_of(path: &Path, most: u64) -> Option<String> {
    let mut bytes = Vec::new();
    open(path).ok()?.take(most).read_to_end(&mut bytes).ok()?;
    Some(text_of(&bytes).into_owned())
}

/// Opening a named pipe would wait for ever.
pub(crate) fn open(path: &Path) -> io::Result<File> {
    if fs::metadata(path)?.is_file() { File::open(path) } else { Err(io::Error::other("it is no plain file")) }
}
