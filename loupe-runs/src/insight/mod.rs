//! What the runs cost, where their time went, and which variant of an experiment is better.
//!
//! All three come from what [`Facts`](crate::record::Facts) keep, so the retention sweep changes none. Ask with
//! [`Runs::spend`](crate::Runs::spend), [`Runs::tool_stats`](crate::Runs::tool_stats),
//! [`Questions::experiments`](crate::Questions::experiments) and [`Runs::comparison`](crate::Runs::comparison).

mod board;
mod calendar;
mod card;
mod comparison;
mod estimate;
mod experiment;
mod keys;
mod ledger;
mod metric;
mod spend;
mod spend_query;
#[cfg(test)]
mod tests;
mod tools;

pub use board::{Board, CardOutcome};
pub(crate) use calendar::period_around;
pub(crate) use comparison::BoardAnswer;
pub use comparison::{Arm, Comparison, MetricComparison, Verdict};
pub(crate) use estimate::Estimate;
pub(crate) use experiment::Trial;
pub use experiment::{ExperimentSummary, VariantSummary};
pub(crate) use ledger::{Ledger, Shard, SpendPage};
pub use metric::{Metric, Unit};
pub use spend::{GroupCursor, Spend, SpendGroup, Sums};
pub use spend_query::SpendQuery;
pub(crate) use tools::ToolLedger;
pub use tools::ToolStats;

#[doc(no_inline)]
pub use crate::query::GroupBy;
