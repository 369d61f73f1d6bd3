//! What the runs cost, and which variant of an experiment is better.
//!
//! Both answers are folds over [`Facts`](crate::record::Facts), so the retention sweep changes neither. Ask with
//! [`Runs::spend`](crate::Runs::spend), [`Runs::experiments`](crate::Runs::experiments) and
//! [`Runs::comparison`](crate::Runs::comparison).

mod board;
mod card;
mod comparison;
mod estimate;
mod experiment;
mod metric;
mod spend;
#[cfg(test)]
mod tests;

pub use board::{Board, CardOutcome};
pub(crate) use comparison::BoardAnswer;
pub use comparison::{Arm, Comparison, MetricComparison, Verdict};
pub use estimate::Estimate;
pub(crate) use experiment::Trial;
pub use experiment::{ExperimentSummary, VariantSummary};
pub use metric::{Metric, Unit};
pub(crate) use spend::Ledger;
pub use spend::{GroupBy, Spend, SpendGroup, SpendQuery, Sums};
