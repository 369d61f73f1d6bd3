//! The form that sets a budget.

use loupe_runs::{
    record::{Budget, BudgetStatus},
    report::ReportError,
    value::BudgetName,
};
use serde_json::{Value, json};

use crate::pages::visit::Visit;

/// The fields of the form, as they were typed.
#[derive(Default)]
pub(super) struct BudgetForm {
    /// The name of the budget that is being edited. It is empty for a new budget.
    pub(super) former_name: String,
    pub(super) name: String,
    pub(super) limit: String,
    pub(super) period: String,
    pub(super) time_zone: String,
    /// One `KEY:VALUE` on each line.
    pub(super) labels: String,
    pub(super) per: String,
    pub(super) action: String,
}

impl BudgetForm {
    /// The form, filled in with an existing budget.
    pub(super) fn editing(BudgetStatus { name, budget, .. }: &BudgetStatus) -> Self {
        Self {
            former_name: name.to_string(),
            name: name.to_string(),
            limit: budget.limit().to_dollars().to_string(),
            period: budget.period.to_string(),
            time_zone: budget.time_zone.to_string(),
            labels: budget.labels.iter().map(|(key, value)| format!("{key}:{value}\n")).collect(),
            per: budget.per.as_deref().unwrap_or_default().to_owned(),
            action: budget.action.to_string(),
        }
    }

    /// The form as the browser has sent it.
    pub(super) fn submitted(visit: &Visit) -> Self {
        let field = |name| visit.field(name).unwrap_or_default();
        Self {
            former_name: field("formerName"),
            name: field("name"),
            limit: field("limitUsd"),
            period: field("period"),
            time_zone: field("timeZone"),
            labels: field("labels"),
            per: field("per"),
            action: field("action"),
        }
    }

    /// The budget and its name, or a sentence for each mistake. The form is read as the body of the API's route, so
    /// that the same rules apply.
    pub(super) fn validate(&self) -> Result<(BudgetName, Budget), Vec<String>> {
        let labels = self.label_pairs();
        let body = json!({
            // A limit that is not a number breaks the same rule as 0.
            "limitUsd": self.limit.trim().trim_start_matches('$').parse::<f64>().unwrap_or(0.0),
            "period": self.period,
            "timeZone": self.time_zone,
            "labels": labels.iter().copied().collect::<Value>(),
            "per": self.per.trim().to_lowercase(),
            "action": self.action,
        });
        let name = self.name.parse::<BudgetName>();
        let budget = Budget::from_json(body.to_string().as_bytes());

        let mut mistakes = Vec::new();
        if let Err(rule) = &name {
            mistakes.push(format!("The name {rule}."));
        }
        if let Err(error) = &budget {
            mistakes.extend(sentences(error));
        }
        mistakes.extend(conflicts_between(&labels));
        mistakes.dedup();

        match (name, budget) {
            (Ok(name), Ok(budget)) if mistakes.is_empty() => Ok((name, budget)),
            _ => Err(mistakes),
        }
    }

    /// The key and the value on each line of the labels. `=` may stand for the colon.
    fn label_pairs(&self) -> Vec<(&str, &str)> {
        let mut pairs = Vec::new();
        for line in self.labels.lines().map(str::trim).filter(|line| !line.is_empty()) {
            let (key, value) = line.split_once([':', '=']).unwrap_or((line, ""));
            pairs.push((key.trim(), value.trim()));
        }
        pairs
    }
}

/// A sentence for each rule that the budget breaks.
fn sentences(error: &ReportError) -> Vec<String> {
    let ReportError::Invalid(violations) = error else { return vec![error.to_string()] };
    let violations = violations.as_slice().iter();
    violations.map(|violation| format!("The {} {}.", field_name(&violation.property_path), violation.title)).collect()
}

/// What the form calls the field that has `path` in the API's body.
fn field_name(path: &str) -> String {
    if let Some(key) = path.strip_prefix("labels[") {
        return format!("label {}", key.trim_end_matches(']'));
    }
    let name = match path {
        "limitUsd" => "limit",
        "timeZone" => "time zone",
        "per" => "label for each value",
        other => other,
    };
    name.to_owned()
}

/// A sentence for each label whose key has another value on an earlier line. No run could match both.
fn conflicts_between(labels: &[(&str, &str)]) -> Vec<String> {
    let mut conflicts = Vec::new();
    for (index, (key, value)) in labels.iter().enumerate() {
        if labels[..index].iter().any(|(earlier_key, earlier_value)| earlier_key == key && earlier_value != value) {
            conflicts.push(format!("A run has only one {key}, so give each {key} a budget of its own."));
        }
    }
    conflicts
}
