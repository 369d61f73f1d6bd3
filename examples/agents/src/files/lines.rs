//! Cutting a stream of bytes into lines, in bounded memory.

use std::borrow::Cow;

/// The lines that hold usage are a few KiB long. Only one with a tool's output can reach this.
const MAX_LINE_BYTES: usize = 4 << 20;

/// The capacity that the buffer keeps between lines. Most lines fit into it, and a session may have many files.
const KEPT_CAPACITY: usize = 16 << 10;

/// One line of a stream.
#[derive(Debug, Clone, Copy)]
#[expect(clippy::exhaustive_enums, reason = "a line is read, or it is not")]
pub enum Line<'a> {
    /// A line without its line feed.
    Whole(&'a [u8]),
    /// A line of over 4 MiB, which is passed over.
    TooLong,
}

/// Cuts a stream into lines, and buffers the line that has begun but not ended.
#[derive(Debug, Default)]
pub struct Lines {
    partial_line: Vec<u8>,
    /// Whether the present line is too long, so that its bytes are dropped.
    is_skipping: bool,
}

impl Lines {
    /// Takes the next `bytes` of the stream, and passes `each` the lines that they complete.
    pub fn push(&mut self, mut bytes: &[u8], mut each: impl FnMut(Line<'_>)) {
        while let Some(end) = memchr::memchr(b'\n', bytes) {
            if self.is_between_lines() {
                each(Line::Whole(&bytes[..end]));
            } else {
                self.buffer(&bytes[..end], &mut each);
                self.finish(&mut each);
            }
            bytes = &bytes[end + 1..];
        }
        self.buffer(bytes, &mut each);
    }

    /// Passes on a last line that has no line feed.
    pub fn finish(&mut self, mut each: impl FnMut(Line<'_>)) {
        if !self.is_skipping && !self.partial_line.is_empty() {
            each(Line::Whole(&self.partial_line));
        }
        self.is_skipping = false;
        self.partial_line.clear();
        self.partial_line.shrink_to(KEPT_CAPACITY);
    }

    fn is_between_lines(&self) -> bool {
        self.partial_line.is_empty() && !self.is_skipping
    }

    /// Adds to the partial line. If that makes it too long, it is reported and dropped.
    fn buffer(&mut self, bytes: &[u8], mut each: impl FnMut(Line<'_>)) {
        if self.partial_line.len() + bytes.len() > MAX_LINE_BYTES {
            *self = Self { partial_line: Vec::new(), is_skipping: true };
            each(Line::TooLong);
        } else if !self.is_skipping {
            self.partial_line.extend_from_slice(bytes);
        }
    }
}

/// Bytes that an agent wrote, as text. A byte order mark is dropped, and what is no UTF-8 is replaced.
pub fn text_of(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode_with_bom_removal(bytes).0
}
