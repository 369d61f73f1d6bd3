//! Limits on what a project spends.

use std::ops::Range;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de::Error as _};

use super::is_default;
use crate::value::{BudgetName, Dollars, InvalidValue, Labels, MicroUsd, ProjectId, TimeZone, Timestamp, named_enum};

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
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Budget {
    /// The cost at which it is exceeded, above 0.
    #[serde(deserialize_with = "above_zero")]
    limit_usd: Dollars,
    /// How often it begins anew. A week begins on Monday.
    pub period: BudgetPeriod,
    /// The zone at whose midnight it begins anew.
    #[serde(default)]
    pub time_zone: TimeZone,
    /// It covers the runs that have all of these.
    #[serde(default)]
    pub labels: Labels,
    /// What happens once it is exceeded.
    #[serde(default)]
    pub action: BudgetAction,
}

impl Budget {
    /// A budget in UTC that covers every run, and only alerts.
    ///
    /// # Errors
    /// The limit is zero, or a million dollars or more.
    pub fn new(limit: MicroUsd, period: BudgetPeriod) -> Result<Self, InvalidValue> {
        if limit.get() == 0 || limit > MicroUsd::MAX_STATED {
            return Err(InvalidValue::new(Self::LIMIT_RULE));
        }
        Ok(Self {
            limit_usd: Dollars(limit),
            period,
            time_zone: TimeZone::default(),
            labels: Labels::new(),
            action: BudgetAction::default(),
        })
    }

    /// The cost at which it is exceeded.
    pub fn limit(&self) -> MicroUsd {
        self.limit_usd.0
    }

    pub(crate) const LIMIT_RULE: &str = "must be a number of dollars above 0 and below 1000000";
}

fn above_zero<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Dollars, D::Error> {
    let limit = Dollars::deserialize(deserializer)?;
    if limit.0.get() == 0 {
        return Err(D::Error::custom(format_args!("limitUsd {}", Budget::LIMIT_RULE)));
    }
    Ok(limit)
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
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct BudgetStatus {
    /// Its name.
    pub name: BudgetName,
    /// The budget.
    #[serde(flatten)]
    pub budget: Budget,
    /// The limit, in the unit of the spend.
    limit_micro_usd: MicroUsd,
    /// The first moment of the period.
    pub period_start: Timestamp,
    /// The first moment of the next period.
    pub period_end: Timestamp,
    /// The period's spend, open runs included. A model that an outcome has no price for counts with the estimate of the
    /// run's last progress.
    #[serde(rename = "spentMicroUsd")]
    pub spent: MicroUsd,
    /// How many runs of the period have no usage, and so count for nothing.
    pub unknown_runs: u64,
    /// How many runs of the period used a model with no price.
    pub unpriced_runs: u64,
    /// Whether the spend has reached the limit.
    exceeded: bool,
}

impl BudgetStatus {
    /// With no run that is unknown or unpriced.
    pub(crate) fn new(name: BudgetName, budget: Budget, period: Range<Timestamp>, spent: MicroUsd) -> Self {
        Self {
            name,
            limit_micro_usd: budget.limit(),
            exceeded: spent >= budget.limit(),
            budget,
            period_start: period.start,
            period_end: period.end,
            spent,
            unknown_runs: 0,
            unpriced_runs: 0,
        }
    }

    /// Whether the spend has reached 80% of the limit.
    pub fn is_at_warning(&self) -> bool {
        u128::from(self.spent.get()) * 5 >= u128::from(self.budget.limit().get()) * 4
    }

    /// Whether the spend has reached the limit.
    pub fn is_exceeded(&self) -> bool {
        self.exceeded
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
