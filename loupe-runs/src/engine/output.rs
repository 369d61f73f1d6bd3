//! What a piece of output adds.

use crate::{
    record::{OutputHead, OutputPiece},
    report::OutputReport,
};

/// A reader that begins within a piece reads all of it.
const LONGEST_PIECE: usize = 16 << 10;

/// Adds as much of the text as there is room for, if its offset is the stored length.
pub(crate) fn append(head: &mut OutputHead, report: &OutputReport) -> Vec<OutputPiece> {
    if head.is_capped || report.offset.get() != u64::from(head.length) {
        return Vec::new();
    }
    let room = OutputReport::MOST_BYTES.saturating_sub(head.length as usize);
    let (mut rest, mut pieces) = (&report.text[..report.text.floor_char_boundary(room)], Vec::new());
    head.is_capped = report.is_cut || report.text.len() >= room;
    while !rest.is_empty() {
        let text;
        (text, rest) = rest.split_at(rest.floor_char_boundary(LONGEST_PIECE));
        head.length += text.len() as u32;
        pieces.push(OutputPiece { of: head.of, end: head.length, text: text.into() });
    }
    pieces
}
