//! The derived view: a project's runs in columns, from which every sum, count, filter and search is answered.
//!
//! A run's *sequence* is its number in the order of arrival. A [`Segment`] holds the runs of one range of sequences,
//! and never changes. It has several [`Part`]s, so that a question reads only the columns that it needs. A project's
//! [`Manifest`] lists its segments. This module has the format and the scans, and does no I/O: `service::view` reads
//! and writes the view.
//!
//! Three kinds of index occur throughout:
//!
//! - A *row* is the index of a run in its segment.
//! - An *item* is the index of an element in a part that is a list, such as the labels of all runs of the segment.
//! - A *code* is the index of a text in the sorted dictionary of its column.

mod attention;
mod block;
mod bloom;
mod cache;
mod draft;
mod entry;
mod layout;
mod manifest;
mod packing;
mod search;
mod segment;
mod selection;

pub(crate) use attention::{Attention, AttentionCall};
pub(crate) use block::Column;
pub(crate) use cache::SegmentCache;
pub(crate) use draft::Draft;
pub(crate) use entry::SegmentEntry;
pub(crate) use layout::{Field, Flag, Part, Parts, VERSION, decode_time, encode_time};
pub(crate) use manifest::{Manifest, Target};
pub(crate) use search::TextSearch;
pub(crate) use segment::{Matches, Segment};
pub(crate) use selection::Selection;

/// Reads a fuzzer's bytes as a manifest and as each part of a segment, and copies the first rows that they claim to
/// hold.
#[cfg(feature = "testkit")]
#[doc(hidden)]
pub fn fuzz(bytes: &[u8]) {
    let _ = Manifest::decode(bytes.to_vec());
    for part in Parts::ALL.iter() {
        let mut segment = Draft::new(Parts::ALL).finish();
        if segment.decode(part, bytes.to_vec()).is_ok() {
            let mut copy = Draft::new(Parts::ALL);
            for row in 0..4 {
                copy.copy_row(&segment, row);
            }
            copy.finish();
        }
    }
}
