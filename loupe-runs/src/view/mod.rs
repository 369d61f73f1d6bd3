//! The derived view: a project's runs in columns, from which every sum, count, filter and search is answered.
//!
//! A [`Segment`] holds the runs of one range of sequences, and never changes. It has several [`Part`]s, so that a
//! question reads only the columns that it needs. A project's [`Manifest`] lists its segments. This module has the
//! format and the scans; `service::view` reads and writes it.

mod attention;
mod block;
mod cache;
mod draft;
mod layout;
mod manifest;
mod search;
mod segment;
mod selection;
mod sieve;

pub(crate) use attention::Attention;
pub(crate) use block::Column;
pub(crate) use cache::Cache;
pub(crate) use draft::Draft;
pub(crate) use layout::{Field, Flag, Part, Parts, VERSION, number_of, time_of};
pub(crate) use manifest::{Entry, Manifest};
pub(crate) use search::TextSearch;
pub(crate) use segment::Segment;
pub(crate) use selection::{Matches, Selection};

/// Reads a fuzzer's bytes as each part of a segment and as a manifest, and goes through what they claim to hold.
#[cfg(feature = "testkit")]
#[doc(hidden)]
pub fn fuzz(bytes: &[u8]) {
    let _ = Manifest::decode(bytes.to_vec());
    for part in Parts::ALL.iter() {
        let mut segment = Draft::new(Parts::ALL).finish();
        if segment.decode(part, bytes.to_vec()).is_ok() {
            let mut copy = Draft::new(Parts::ALL);
            (0..4).for_each(|row| copy.copy(&segment, row));
            copy.finish();
        }
    }
}
