//! What the runs cost and why, where their time went, and which variant of an experiment is better.
//!
//! All of it comes from what [`Facts`](crate::record::Facts) keep, so the retention sweep changes none of it. Ask with
//! [`Runs::spend`](crate::Runs::spend), [`Questions::sessions`](crate::Questions::sessions),
//! [`Questions::savings`](crate::Questions::savings), [`Runs::tool_stats`](crate::Runs::tool_stats),
//! [`Questions::experiments`](crate::Questions::experiments) and [`Runs::comparison`](crate::Runs::comparison).

mod board;
mod card;
mod change;
mod comparison;
mod day_comparison;
mod digest;
mod estimate;
mod experiment;
pub(crate) mod jobs;
mod keys;
mod ledger;
mod lists;
mod metric;
mod people;
pub(crate) mod sessions;
mod spend;
mod spend_query;
#[cfg(test)]
mod tests;
mod tools;

pub use board::{Board, CardOutcome};
pub(crate) use change::Breakdowns;
pub use change::Change;
pub(crate) use comparison::BoardAnswer;
pub use comparison::{Arm, Comparison, MetricComparison, Verdict};
pub use day_comparison::{DayComparison, UsualDays};
pub use digest::{Digest, DigestSection};
pub(crate) use experiment::ExperimentLedger;
pub use experiment::{ExperimentSummary, VariantSummary};
pub use jobs::{JobList, JobRun, JobState, JobStatus};
pub(crate) use ledger::{Ledger, Ranking, Shard, SpendPage, Subtotal};
pub use lists::{ExperimentList, SpendAcrossProjects, ToolList};
pub use metric::{Metric, Unit};
pub(crate) use people::PeopleLedger;
pub use people::{People, PersonStatus};
pub use sessions::{
    answer::{CostParts, Finding, FindingSession, LaneCosts, Savings, Session, SessionDetail, SessionPage},
    query::{ModelSwap, SavingsQuery, SessionQuery},
    timeline::{Mark, MarkKind, Point, Timeline},
};
pub use spend::{GroupCursor, Spend, SpendGroup, Sums};
pub(crate) use spend_query::Grouping;
pub use spend_query::{SessionOrder, SpendQuery};
pub(crate) use tools::ToolLedger;
pub use tools::ToolStats;

#[doc(no_inline)]
pub use crate::{query::GroupBy, record::FindingKind};
