//! Budgets as JSON.

use serde_json::{Value, json};

use super::merged;
use crate::record::{Budget, BudgetStatus};

impl Budget {
    /// The body that [`from_json`](Self::from_json) reads as this budget.
    pub fn to_json(&self) -> Value {
        json!({
            "limitUsd": self.limit().to_dollars(),
            "period": self.period,
            "timeZone": self.time_zone,
            "labels": self.labels,
            "action": self.action,
        })
    }
}

impl BudgetStatus {
    /// The budget as `GET …/budgets` shows it.
    pub fn to_json(&self) -> Value {
        let figures = json!({
            "name": self.name,
            "limitMicroUsd": self.budget.limit(),
            "spentMicroUsd": self.spent,
            "unknownRuns": self.unknown_runs,
            "unpricedRuns": self.unpriced_runs,
            "exceeded": self.is_exceeded(),
            "periodStart": self.period_start,
            "periodEnd": self.period_end,
        });
        merged([self.budget.to_json(), figures])
    }
}
