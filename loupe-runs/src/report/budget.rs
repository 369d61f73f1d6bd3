//! The body that sets a budget.

use crate::{
    body::{self, Json, Node, ReportError, read_as_text},
    record::{Budget, BudgetAction, BudgetPeriod},
    value::MicroUsd,
};

/// The keys that a body can set.
const SETTINGS: [&str; 6] = ["limitUsd", "period", "timeZone", "labels", "per", "action"];
/// The other keys of a budget's status. They are ignored, so that a budget which was read can be sent back.
const FIGURES: [&str; 12] = [
    "name",
    "limitMicroUsd",
    "spentMicroUsd",
    "unknownRuns",
    "unpricedRuns",
    "exceeded",
    "periodStart",
    "periodEnd",
    "forecastMicroUsd",
    "reachedAt",
    "value",
    "values",
];

impl Budget {
    /// Reads the body of `PUT /api/projects/{handle}/budgets/{name}`.
    ///
    /// # Errors
    /// The body is not JSON, or breaks rules. An unknown key is a violation, since a mistyped one would set another
    /// budget than was meant.
    pub fn from_json(body: &[u8]) -> Result<Self, ReportError> {
        body::read(body, |body| {
            refuse_unknown_keys(body);
            let limit = read_limit(body);
            let period = body.required("period");
            let time_zone = body.unless_blank("timeZone");
            let labels = body.optional("labels");
            let action = body.unless_blank("action");
            let per = body.unless_blank("per");

            let mut budget = body.ok_or_refuse(Self::new(limit?, period?))?;
            budget.time_zone = time_zone.unwrap_or_default();
            budget.labels = labels.unwrap_or_default();
            budget.per = per;
            budget.action = action.unwrap_or_default();
            Some(budget)
        })
    }
}

read_as_text!(BudgetAction, BudgetPeriod);

fn refuse_unknown_keys(body: &Node<'_>) {
    let Json::Object(fields) = body.json else { return };
    for (key, _) in fields {
        let key: &str = key;
        if !SETTINGS.contains(&key) && !FIGURES.contains(&key) {
            body.add_violation(key, format_args!("is no key of a budget, which takes {}", SETTINGS.join(", ")));
        }
    }
}

fn read_limit(body: &Node<'_>) -> Option<MicroUsd> {
    let limit = body.required_field("limitUsd")?;
    match limit.json.as_f64().map(MicroUsd::from_dollars) {
        Some(Ok(amount)) if amount > MicroUsd::ZERO => Some(amount),
        _ => limit.refuse(Budget::LIMIT_RULE),
    }
}
