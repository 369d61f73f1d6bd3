//! Which of two imports of one run holds.
//!
//! A *reader* is a version of the program that imports. Its *extent* says how much of the run it found: the whole, a
//! part, or a copy in a fork of the session.

use std::cmp::Ordering;

use crate::{
    record::{Extent, Facts, Reading, Usage, UsageSource},
    value::{Count, Timestamp},
};

/// How much an import knows of its run, which decides between two imports of it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Completeness {
    reading: Reading,
    tokens: Option<Count>,
    is_reported: bool,
    has_cost: bool,
    ended_at: Option<Timestamp>,
    requests: u32,
}

impl Completeness {
    /// Whether this import takes the place of the `stored` one.
    ///
    /// - A newer reader's word on the same lines wins, even if it is a lower count or an earlier time. The reader has
    ///   the same lines if it has found as many tokens, or the whole run with counts that are as exact.
    /// - Otherwise the fuller import wins: the one with more tokens, then the one that is no copy, then the one with
    ///   reported counts, with a cost, with the later end, and with more requests. So the order in which they arrive
    ///   does not matter.
    /// - Of two whole imports that are equally full, the later one wins, since it may have a better price.
    pub fn replaces(&self, stored: &Self) -> bool {
        if self.corrects(stored) {
            return true;
        }
        if stored.corrects(self) {
            return false;
        }
        match self.fullness().cmp(&stored.fullness()) {
            Ordering::Greater => true,
            Ordering::Equal => self.reading.extent == Extent::Whole,
            Ordering::Less => false,
        }
    }

    /// How much the imports so far have told of a stored run.
    pub(crate) fn of(facts: &Facts) -> Self {
        Self::new(facts.sent_usage(), facts.ended_at, facts.reading, facts.request_count())
    }

    pub(super) fn new(usage: Option<&Usage>, ended_at: Option<Timestamp>, reading: Reading, requests: u32) -> Self {
        Self {
            reading,
            requests,
            tokens: usage.map(|usage| usage.tokens().total()),
            is_reported: usage.map(Usage::source) == Some(UsageSource::Reported),
            has_cost: usage.and_then(Usage::cost).is_some(),
            ended_at,
        }
    }

    /// Whether this import is a newer reader's word on the same lines as `other`.
    fn corrects(&self, other: &Self) -> bool {
        let has_counts_as_exact = self.is_reported || !other.is_reported;
        let has_the_same_lines = match self.reading.extent {
            Extent::Copy => false,
            Extent::Part => self.tokens == other.tokens,
            Extent::Whole => self.tokens >= other.tokens || has_counts_as_exact,
        };
        self.reading.reader > other.reading.reader && has_the_same_lines
    }

    /// A sort key under which the fuller of two imports is the greater.
    fn fullness(&self) -> impl Ord {
        let is_original = self.reading.extent != Extent::Copy;
        (self.tokens, is_original, self.is_reported, self.has_cost, self.ended_at, self.requests)
    }
}
