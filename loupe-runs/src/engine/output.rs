//! How a report adds to the output that a run prints while it goes.

use crate::{
    record::{OutputHead, OutputPiece},
    report::OutputReport,
};

/// The size of a stored piece is bounded, since a reader that begins within a piece reads all of it.
const MAX_PIECE_BYTES: usize = 16 << 10;

/// Appends the report's text, if its offset is the stored length, which `head` keeps. Returns the pieces to store.
///
/// Text beyond the most that a run keeps is cut off, and the output is then capped: it takes no more.
pub(crate) fn append(head: &mut OutputHead, report: &OutputReport) -> Vec<OutputPiece> {
    if head.is_capped || report.offset.get() != u64::from(head.length) {
        return Vec::new();
    }
    let free_bytes = OutputReport::MAX_BYTES.saturating_sub(head.length as usize);
    head.is_capped = report.is_cut || report.text.len() >= free_bytes;

    let mut pieces = Vec::new();
    let mut remaining = &report.text[..report.text.floor_char_boundary(free_bytes)];
    while !remaining.is_empty() {
        let (text, after) = remaining.split_at(remaining.floor_char_boundary(MAX_PIECE_BYTES));
        head.length += text.len() as u32;
        pieces.push(OutputPiece { of: head.of, end: head.length, text: text.into() });
        remaining = after;
    }
    pieces
}
