//! What the runs cost and why, where their time went, and which variant of an experiment is better.
//!
//! All of it comes from what [`Facts`](crate::record::Facts) keep, so the retention sweep changes none. Ask with
//! [`Runs::spend`](crate::Runs::spend), [`Questions::sessions`](crate::Questions::sessions),
//! [`Questions::savings`](crate::Questions::savings), [`Runs::tool_stats`](crate::Runs::tool_stats),
//! [`Questions::experiments`](crate::Questions::experiments) and [`Runs::comparison`](crate::Runs::comparison).

mod board;
mod calendar;
mod card;
mod change;
mod comparison;
mod estimate;
mod experiment;
pub(crate) mod jobs;
mod keys;
mod ledger;
mod metric;
mod people;
pub(crate) mod sessions;
mod spend;
mod spend_query;
#[cfg(test)]
mod tests;
mod tools;

pub use board::{Board, CardOutcome};
pub(crate) use calendar::{is_weekend, period_around, weekday};
pub(crate) use change::{COMPARED_BY, DAYS_OF_HISTORY};
pub use change::{Change, DayComparison, Digest, UsualDays};
pub(crate) use comparison::BoardAnswer;
pub use comparison::{Arm, Comparison, MetricComparison, Verdict};
pub(crate) use estimate::Estimate;
pub(crate) use experiment::Trial;
pub use experiment::{ExperimentSummary, VariantSummary};
pub use jobs::{JobList, JobRun, JobState, JobStatus};
pub(crate) use ledger::{Ledger, Ranking, Shard, SpendPage, Subtotal};
pub use metric::{Metric, Unit};
pub(crate) use people::Roll;
pub use people::{People, PersonStatus};
pub use sessions::{
    answer::{CostParts, Finding, FindingSession, LaneCosts, Savings, Session, SessionDetail, SessionPage},
    query::{ModelSwap, SavingsQuery, SessionOrder, SessionQuery},
    timeline::{Mark, MarkKind, Point, Timeline},
};
pub use spend::{GroupCursor, Spend, SpendGroup, Sums};
pub(crate) use spend_query::Grouping;
pub use spend_query::SpendQuery;
pub(crate) use tools::ToolLedger;
pub use tools::ToolStats;

#[doc(no_inline)]
pub use crate::{query::GroupBy, record::FindingKind};
