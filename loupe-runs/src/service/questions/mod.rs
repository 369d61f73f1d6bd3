//! Answering questions about runs.

mod attention;
mod change;
mod experiments;
mod listing;
mod logs;
mod moment;
mod people;
mod rankings;
mod run;
mod savings;
mod segment_sums;
mod session_figures;
mod sessions;
mod spend;

pub(crate) use attention::AttentionCache;
pub(crate) use change::week_before;
pub use moment::Moment;
pub(crate) use rankings::Rankings;
pub(crate) use segment_sums::SegmentSums;

use super::Runs;

/// The questions other than those about one run, a list, spend, tools and a comparison. See [`Runs::questions`].
#[derive(Debug, Clone, Copy)]
pub struct Questions<'a> {
    pub(super) runs: &'a Runs,
}

impl Runs {
    /// The questions other than those about one run, a list, spend, tools and a comparison.
    pub fn questions(&self) -> Questions<'_> {
        Questions { runs: self }
    }
}
