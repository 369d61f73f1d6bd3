//! A project's budgets as bars, and the form that sets one.

use askama::Template;
use axum::response::Response;
use loupe_runs::{
    record::{Budget, BudgetAction, BudgetPeriod, BudgetStatus},
    report::ReportError,
    value::{BudgetName, MicroUsd},
};
use serde_json::{Value, json};

use super::{
    Failure, Visit, controls,
    format::{self, Time},
};

#[derive(Template)]
#[template(path = "budgets.html")]
struct BudgetsPage<'a> {
    visit: &'a Visit,
    budgets: Vec<BudgetStatus>,
    form: Form,
    mistakes: Vec<String>,
}

/// The fields, as they were typed.
#[derive(Default)]
struct Form {
    name: String,
    limit: String,
    period: String,
    time_zone: String,
    labels: String,
    action: String,
}

pub(super) async fn page(visit: Visit) -> Result<Response, Failure> {
    let (budgets, edited) = (visit.api.runs.budgets(&visit.project).await?, visit.field("edit"));
    let form = budgets.iter().find(|status| Some(&*status.name) == edited.as_deref()).map(Form::of).unwrap_or_default();
    visit.show(&BudgetsPage { visit: &visit, budgets, form, mistakes: Vec::new() })
}

pub(super) async fn set(visit: Visit) -> Result<Response, Failure> {
    let (runs, field) = (&visit.api.runs, |name| visit.field(name).unwrap_or_default());
    let [name, limit, period, time_zone, labels, action] =
        ["name", "limitUsd", "period", "timeZone", "labels", "action"].map(field);
    let form = Form { name, limit, period, time_zone, labels, action };
    match form.read() {
        Ok((name, budget)) => {
            let set = runs.set_budget(&visit.project, name, budget).await;
            controls::lead_to(&visit, "budgets", set.map(drop))
        }
        Err(mistakes) => {
            let budgets = runs.budgets(&visit.project).await?;
            visit.show_mistakes(&BudgetsPage { visit: &visit, budgets, form, mistakes })
        }
    }
}

impl Form {
    fn of(BudgetStatus { name, budget, .. }: &BudgetStatus) -> Self {
        Self {
            name: name.to_string(),
            limit: budget.limit().to_dollars().to_string(),
            period: budget.period.to_string(),
            time_zone: budget.time_zone.to_string(),
            labels: budget.labels.iter().map(|(key, value)| format!("{key}:{value}\n")).collect(),
            action: budget.action.to_string(),
        }
    }

    /// By the rules of the API's body.
    fn read(&self) -> Result<(BudgetName, Budget), Vec<String>> {
        let lines = self.labels.lines().map(str::trim).filter(|line| !line.is_empty());
        let labels = lines.map(|line| line.split_once([':', '=']).unwrap_or((line, "")));
        let body = json!({
            "limitUsd": self.limit.trim().trim_start_matches('$').parse::<f64>().unwrap_or(0.0),
            "period": self.period,
            "timeZone": self.time_zone,
            "labels": labels.map(|(key, value)| (key.trim(), value)).collect::<Value>(),
            "action": self.action,
        });
        let (name, budget) = (self.name.parse(), Budget::from_json(body.to_string().as_bytes()));
        let mut mistakes = Vec::from_iter(name.as_ref().err().map(|rule| format!("The name {rule}.")));
        match &budget {
            Err(ReportError::Invalid(violations)) => mistakes.extend(violations.as_slice().iter().map(|broken| {
                let field = broken.property_path.replace("limitUsd", "limit").replace("timeZone", "time zone");
                format!("The {} {}.", field.replace("labels[", "label ").trim_end_matches(']'), broken.title)
            })),
            other => mistakes.extend(other.as_ref().err().map(ToString::to_string)),
        }
        name.ok().zip(budget.ok()).ok_or(mistakes)
    }
}

/// `$12.30`, or `≥ $12.30` where some runs' cost is unknown.
pub(super) fn spent(status: &BudgetStatus) -> String {
    format::at_least(status.unknown_runs > 0, status.spent.get(), format::money(status.spent))
}

pub(super) fn left(status: &BudgetStatus) -> MicroUsd {
    MicroUsd::new(status.budget.limit().get().saturating_sub(status.spent.get()))
}

/// Rounded down, so that only an exceeded one has 100.
pub(super) fn percent(status: &BudgetStatus) -> u128 {
    u128::from(status.spent.get()) * 100 / u128::from(status.budget.limit().get().max(1))
}

pub(super) fn tone(status: &BudgetStatus) -> &'static str {
    match (status.is_exceeded(), status.is_at_warning()) {
        (true, _) => "tone-bad",
        (_, true) => "tone-warn",
        _ => "tone-good",
    }
}

pub(super) fn standing(status: &BudgetStatus) -> &'static str {
    match (status.is_exceeded(), status.is_at_warning()) {
        (true, _) if status.budget.action == BudgetAction::Block => "Used up: stops runs",
        (true, _) => "Used up",
        (_, true) => "Nearly used up",
        _ => "Within its limit",
    }
}

pub(super) fn this_period(status: &BudgetStatus) -> String {
    match status.budget.period {
        BudgetPeriod::Day => "today".to_owned(),
        period => format!("this {period}"),
    }
}

fn dom_id(status: &BudgetStatus) -> String {
    form_urlencoded::byte_serialize(status.name.as_bytes()).collect()
}
