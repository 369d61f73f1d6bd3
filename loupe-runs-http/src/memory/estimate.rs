//! The most memory that each kind of request can need, in bytes.

use loupe_runs::query::PageRequest;

use super::{KIB, MIB};

/// For a page of the groups of spend, with what it takes to sum them. A page of a download needs the same.
pub(crate) const SUMS: usize = 8 * MIB;

/// For any other response: one that has no `limit`, or whose rows are small.
pub(crate) const OTHER: usize = 4 * MIB;

/// For a body of `length` bytes: the body itself, two more copies of its texts, and the tree of up to a million values
/// that it is parsed into.
///
/// A body that is too large for any size class is never held whole, so it needs only its tree.
pub(crate) fn body(length: usize) -> usize {
    let tree = (20 * length).min(48 * MIB);
    16 * KIB + 3 * length + tree
}

/// For a page of runs. `limit` is the text of the request's parameter.
pub(crate) fn runs(limit: Option<&str>) -> usize {
    rows(limit) * 64 * KIB
}

/// For a page of tool calls. `limit` is the text of the request's parameter.
pub(crate) fn tool_calls(limit: Option<&str>, has_full_text: bool) -> usize {
    let per_call = if has_full_text { 160 * KIB } else { 32 * KIB };
    rows(limit) * per_call
}

fn rows(limit: Option<&str>) -> usize {
    match limit.unwrap_or_default().trim().parse() {
        Ok(limit) if limit <= PageRequest::MAX_LIMIT => limit,
        _ => PageRequest::DEFAULT_LIMIT,
    }
}
