//! Limits on what a project spends.

use std::{collections::BTreeMap, ops::Range};

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de::Error as _};

use super::is_default;
use crate::value::{
    BudgetName, Dollars, InvalidValue, LabelKey, LabelValue, Labels, MicroUsd, ProjectId, TimeZone, Timestamp,
    named_enum,
};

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
    /// The cost at which the budget is exceeded. It is above 0.
    #[serde(deserialize_with = "deserialize_limit")]
    limit_usd: Dollars,
    /// How often the budget begins anew. A week begins on Monday.
    pub period: BudgetPeriod,
    /// The zone at whose midnight the budget begins anew.
    #[serde(default)]
    pub time_zone: TimeZone,
    /// The budget covers the runs that have all of these labels.
    #[serde(default)]
    pub labels: Labels,
    /// The key of a label, such as `user`. The limit then holds for each value of that label, and the runs without the
    /// label share one limit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub per: Option<LabelKey>,
    /// What happens once the budget is exceeded.
    #[serde(default)]
    pub action: BudgetAction,
}

impl Budget {
    pub(crate) const LIMIT_RULE: &str = "must be a number of dollars above 0 and below 1000000";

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
            per: None,
            action: BudgetAction::default(),
        })
    }

    /// The cost at which the budget is exceeded.
    pub fn limit(&self) -> MicroUsd {
        self.limit_usd.0
    }
}

named_enum! {
    /// The time that a budget is for.
    pub enum BudgetPeriod {
        /// A day, from midnight.
        Day = "day",
        /// A week, from Monday.
        Week = "week",
        /// A month, from its first day.
        Month = "month",
    }
}

named_enum! {
    /// What an exceeded budget does.
    #[derive(Default)]
    pub enum BudgetAction {
        /// The budget raises its events.
        #[default]
        Alert = "alert",
        /// The budget also tells the runs that it covers to stop. It never refuses a report.
        Block = "block",
    }
}

/// A budget, and how much of it is spent in one period. With `per`, the figures are those of one value of the label: in
/// an event the value that the event is about, and otherwise the value that has spent most.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct BudgetStatus {
    /// The budget's name.
    pub name: BudgetName,
    /// The budget's settings.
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
    /// What the period will have cost at its end, if spending goes on as in the last four weeks. It is null until a
    /// tenth of the period has passed.
    #[serde(default, rename = "forecastMicroUsd")]
    pub forecast: Option<MicroUsd>,
    /// When the forecast meets the limit. It is null if that is not in this period, or the spend has met the limit
    /// already.
    #[serde(default)]
    pub reached_at: Option<Timestamp>,
    /// With `per`: the value that the figures are of.
    #[serde(default)]
    pub value: Option<LabelValue>,
    /// With `per`: each value that has runs in the period, the highest first. An event has none.
    #[serde(default)]
    pub values: Vec<BudgetValue>,
}

/// How a budget stands for one value of its label.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct BudgetValue {
    /// The value; null for the runs that lack the label.
    pub value: Option<LabelValue>,
    /// The value's spend in the period.
    #[serde(rename = "spentMicroUsd")]
    pub spent: MicroUsd,
    /// How many of the value's runs have no usage.
    pub unknown_runs: u64,
    /// How many of the value's runs used a model with no price.
    pub unpriced_runs: u64,
    /// Whether the value's spend has reached the limit.
    pub exceeded: bool,
    /// What the value's runs will have cost at the period's end, forecast as for a whole budget.
    #[serde(rename = "forecastMicroUsd")]
    pub forecast: Option<MicroUsd>,
    /// When the forecast meets the limit.
    pub reached_at: Option<Timestamp>,
}

impl BudgetValue {
    /// The figures of a value that has no forecast, and no run whose usage or price is unknown.
    pub(crate) fn new(value: Option<LabelValue>, spent: MicroUsd, budget: &Budget) -> Self {
        let exceeded = spent >= budget.limit();
        Self { value, spent, unknown_runs: 0, unpriced_runs: 0, exceeded, forecast: None, reached_at: None }
    }
}

impl BudgetStatus {
    /// The status of a budget with these figures, and with an empty list of values.
    pub(crate) fn new(name: BudgetName, budget: Budget, period: Range<Timestamp>, figures: BudgetValue) -> Self {
        let BudgetValue { value, spent, unknown_runs, unpriced_runs, exceeded, forecast, reached_at } = figures;
        Self {
            name,
            limit_micro_usd: budget.limit(),
            budget,
            period_start: period.start,
            period_end: period.end,
            spent,
            unknown_runs,
            unpriced_runs,
            exceeded,
            forecast,
            reached_at,
            value,
            values: Vec::new(),
        }
    }

    /// One status for each of the [`values`](Self::values). A budget without `per` has only its own status.
    pub fn of_each_value(&self) -> Vec<Self> {
        if self.budget.per.is_none() {
            return vec![self.clone()];
        }
        let period = self.period_start..self.period_end;
        self.values
            .iter()
            .map(|figures| Self::new(self.name.clone(), self.budget.clone(), period.clone(), figures.clone()))
            .collect()
    }

    /// Whose figures these are, such as `user ada` or `runs with no user`. It is `None` for a budget without `per`.
    pub fn holder(&self) -> Option<String> {
        let key = self.budget.per.as_ref()?;
        Some(match &self.value {
            Some(value) => format!("{key} {value}"),
            None => format!("runs with no {key}"),
        })
    }

    /// Whether the forecast is above the limit.
    pub fn is_forecast_to_pass(&self) -> bool {
        self.forecast > Some(self.budget.limit())
    }

    /// Whether the spend has reached 80% of the limit.
    pub fn is_at_warning(&self) -> bool {
        // Four fifths, in whole numbers that cannot overflow.
        u128::from(self.spent.get()) * 5 >= u128::from(self.budget.limit().get()) * 4
    }

    /// Whether the spend has reached the limit.
    pub fn is_exceeded(&self) -> bool {
        self.exceeded
    }
}

/// All budgets of a project, sorted by name. Each progress report reads them all, so they are one record.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Budgets {
    pub(crate) project: ProjectId,
    pub(crate) list: Vec<StoredBudget>,
}

/// A budget as it is stored, with the events that it has raised.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct StoredBudget {
    pub(crate) name: BudgetName,
    pub(crate) budget: Budget,
    /// The raised events, by the value of the budget's label. The empty text stands for the runs without the label, and
    /// for a budget without `per`.
    #[serde(default, skip_serializing_if = "is_default", rename = "said")]
    pub(crate) raised: BTreeMap<String, RaisedEvents>,
}

/// For each event of a budget, the start of the latest period in which it was raised.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct RaisedEvents {
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) warned_in: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) exceeded_in: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) forecast_in: Option<Timestamp>,
}

fn deserialize_limit<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Dollars, D::Error> {
    let limit = Dollars::deserialize(deserializer)?;
    if limit.0.get() == 0 {
        return Err(D::Error::custom(format_args!("limitUsd {}", Budget::LIMIT_RULE)));
    }
    Ok(limit)
}
