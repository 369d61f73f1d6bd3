//! Cutting a stream of bytes into lines, in bounded memory.

use std::borrow::Cow;

/// The lines that hold usage are a few KiB long. Only one with a tool's output can reach this.
const LONGEST_LINE: usize = 4 << 20;

/// Most lines fit into this, and a session may have many files.
const KEPT_CAPACITY: usize = 16 << 10;

/// One line of a stream.
#[derive(Debug, Clone, Copy)]
#[expect(clippy::exhaustive_enums, reason = "a line is read, or it is not")]
pub enum Line<'a> {
    /// Without its line feed.
    Whole(&'a [u8]),
    /// A line of over 4 MiB, which is passed over.
    TooLong,
}

/// The line that a stream has begun and not ended.
#[derive(Debug, Default)]
pub struct Lines {
    begun: Vec<u8>,
    is_skipping: bool,
}

impl Lines {
    /// Hands over each line that `bytes` ends.
    pub fn push(&mut self, mut bytes: &[u8], mut each: impl FnMut(Line<'_>)) {
        while let Some(end) = memchr::memchr(b'\n', bytes) {
            if self.is_between_lines() {
                each(Line::Whole(&bytes[..end]));
            } else {
                self.keep(&bytes[..end], &mut each);
                self.finish(&mut each);
            }
            bytes = &bytes[end + 1..];
        }
        self.keep(bytes, &mut each);
    }

    /// Hands over a last line that has no line feed.
    pub fn finish(&mut self, mut each: impl FnMut(Line<'_>)) {
        if !self.is_skipping && !self.begun.is_empty() {
            each(Line::Whole(&self.begun));
        }
        self.is_skipping = false;
        self.begun.clear();
        self.begun.shrink_to(KEPT_CAPACITY);
    }

    fn is_between_lines(&self) -> bool {
        self.begun.is_empty() && !self.is_skipping
    }

    fn keep(&mut self, bytes: &[u8], mut each: impl FnMut(Line<'_>)) {
        if self.begun.len() + bytes.len() > LONGEST_LINE {
            *self = Self { begun: Vec::new(), is_skipping: true };
            each(Line::TooLong);
        } else if !self.is_skipping {
            self.begun.extend_from_slice(bytes);
        }
    }
}

/// Bytes that an agent wrote, as text. A byte order mark is dropped, and what is no UTF-8 is replaced.
pub fn text_of(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode_with_bom_removal(bytes).0
}
