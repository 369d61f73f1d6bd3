//! Limits on what a project spends.

use serde::{Deserialize, Serialize};

use super::is_default;
use crate::value::{BudgetName, InvalidValue, Labels, MicroUsd, ProjectId, TimeZone, Timestamp, named_enum};

/// How much a project's runs may cost in each day, week or month.
///
/// ```
/// use loupe_runs::{record::{Budget, BudgetAction, BudgetPeriod}, value::MicroUsd};
///
/// let mut daily = Budget::new(MicroUsd::from_dollars(50.0)?, BudgetPeriod::Day)?;
/// daily.time_zone = "America/New_York".parse()?;
/// daily.action = BudgetAction::Block;
/// # Ok::<(), loupe_runs::value::InvalidValue>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Budget {
    limit: MicroUsd,
    /// How often it begins anew.
    pub period: BudgetPeriod,
    /// Whose midnight that is at.
    pub time_zone: TimeZone,
    /// It covers the runs that have all of these.
    #[serde(default, skip_serializing_if = "is_default")]
    pub labels: Labels,
    /// What happens once it is exceeded.
    pub action: BudgetAction,
}

impl Budget {
    /// A budget in UTC that covers every run, and only alerts.
    ///
    /// # Errors
    /// The limit is zero.
    pub fn new(limit: MicroUsd, period: BudgetPeriod) -> Result<Self, InvalidValue> {
        let (time_zone, labels, action) = Default::default();
        let budget = (limit.get() > 0).then_some(Self { limit, period, time_zone, labels, action });
        budget.ok_or(InvalidValue::new(Self::LIMIT_RULE))
    }

    /// The cost at which it is exceeded.
    pub fn limit(&self) -> MicroUsd {
        self.limit
    }

    pub(crate) const LIMIT_RULE: &str = "must be a number of dollars above 0 and below 1000000";
}

named_enum! {
    /// The time that a budget is for.
    pub enum BudgetPeriod {
        /// From midnight.
        Day = "day",
        /// From Monday.
        Week = "week",
        /// From the first.
        Month = "month",
    }
}

named_enum! {
    /// What an exceeded budget does.
    #[derive(Default)]
    pub enum BudgetAction {
        /// It raises its events.
        #[default]
        Alert = "alert",
        /// It also tells the runs that it covers to stop. It never refuses a report.
        Block = "block",
    }
}

/// A budget, and how much of it is spent in one period.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct BudgetStatus {
    /// The project that it is of.
    pub project: ProjectId,
    /// Its name.
    pub name: BudgetName,
    /// The budget.
    pub budget: Budget,
    /// The first moment of the period.
    pub period_start: Timestamp,
    /// The first moment of the next.
    pub period_end: Timestamp,
    /// The period's spend, open runs included. A model that an outcome has no price for counts with the estimate of the
    /// run's last progress.
    pub spent: MicroUsd,
    /// How many runs of the period have no usage, and so count for nothing.
    pub unknown_runs: u64,
    /// How many used a model with no price.
    pub unpriced_runs: u64,
}

impl BudgetStatus {
    /// Whether the spend has reached 80% of the limit.
    pub fn is_at_warning(&self) -> bool {
        u128::from(self.spent.get()) * 5 >= u128::from(self.budget.limit.get()) * 4
    }

    /// Whether the spend has reached the limit.
    pub fn is_exceeded(&self) -> bool {
        self.spent >= self.budget.limit
    }
}

/// All budgets of a project, by name. Each progress reads them, so they are one record.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Budgets {
    pub(crate) project: ProjectId,
    pub(crate) list: Vec<KeptBudget>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct KeptBudget {
    pub(crate) name: BudgetName,
    pub(crate) budget: Budget,
    /// The start of the latest period in which it warned.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) warned_in: Option<Timestamp>,
    /// Likewise, in which it said that it was exceeded.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) exceeded_in: Option<Timestamp>,
}
