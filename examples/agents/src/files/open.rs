//! Opening a file safely, and reading its beginning.

use std::{
    fs::{self, File},
    io::{self, BufRead, BufReader, Read},
    path::Path,
};

use ruzstd::decoding::StreamingDecoder;

use super::lines::text_of;

pub(crate) fn is_compressed(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "zst")
}

/// The first line of a plain or compressed file, cut at 1 MiB.
pub(crate) fn first_line(path: &Path) -> Option<String> {
    let file = open(path).ok()?;
    let reader: Box<dyn Read> =
        if is_compressed(path) { Box::new(StreamingDecoder::new(BufReader::new(file)).ok()?) } else { Box::new(file) };
    let mut line = Vec::new();
    BufReader::new(reader.take(1 << 20)).read_until(b'\n', &mut line).ok()?;
    Some(text_of(&line).into_owned())
}

/// The first `max_bytes` of a file, as text.
pub(crate) fn read_start(path: &Path, max_bytes: u64) -> Option<String> {
    let mut bytes = Vec::new();
    open(path).ok()?.take(max_bytes).read_to_end(&mut bytes).ok()?;
    Some(text_of(&bytes).into_owned())
}

/// Opens a regular file, and refuses any other. Opening a named pipe would wait for ever.
pub(crate) fn open(path: &Path) -> io::Result<File> {
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("it is no plain file"));
    }
    File::open(path)
}
