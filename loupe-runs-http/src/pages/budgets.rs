//! A project's budgets as bars, and the form that sets one.

use std::borrow::Borrow;

use askama::Template;
use axum::response::Response;
use loupe_runs::{
    Error,
    insight::{GroupBy, SpendQuery},
    query::RunFilter,
    record::{Budget, BudgetAction, BudgetPeriod, BudgetStatus},
    report::ReportError,
    value::{BudgetName, MicroUsd},
};
use serde_json::{Value, json};

use super::{
    Failure, Visit, controls,
    format::{self, Time},
    notice::Deed,
};

/// How many values of one budget the page shows.
const MOST_VALUES: usize = 50;

#[derive(Template)]
#[template(path = "budgets.html")]
struct BudgetsPage<'a> {
    visit: &'a Visit,
    budgets: Vec<BudgetStatus>,
    /// Those whose labels no run has ever had.
    unmatched: Vec<BudgetName>,
    form: Form,
    mistakes: Vec<String>,
}

/// The fields, as they were typed.
#[derive(Default)]
struct Form {
    /// The name of the budget that is being edited.
    former_name: String,
    name: String,
    limit: String,
    period: String,
    time_zone: String,
    labels: String,
    per: String,
    action: String,
}

pub(super) async fn page(visit: Visit) -> Result<Response, Failure> {
    let moment = visit.api.runs.questions().at_a_glance();
    let (budgets, edited) = (moment.budgets(&visit.project).await?, visit.field("edit"));
    let mut unmatched = Vec::new();
    for status in budgets.iter().filter(|status| status.spent.get() == 0 && !status.budget.labels.is_empty()) {
        let mut filter = RunFilter::new();
        filter.labels = status.budget.labels.clone().into_iter().collect();
        if moment.spend(&visit.project, &SpendQuery::new(GroupBy::Project).matching(filter)).await?.total.runs == 0 {
            unmatched.push(status.name.clone());
        }
    }
    let form = budgets.iter().find(|status| Some(&*status.name) == edited.as_deref()).map(Form::of).unwrap_or_default();
    visit.show(&BudgetsPage { visit: &visit, budgets, unmatched, form, mistakes: Vec::new() })
}

pub(super) async fn set(visit: Visit) -> Result<Response, Failure> {
    if !visit.may_manage {
        return Err(Failure::MayNotControl);
    }
    let (runs, field) = (&visit.api.runs, |name| visit.field(name).unwrap_or_default());
    let [name, limit, period, time_zone, labels, action] =
        ["name", "limitUsd", "period", "timeZone", "labels", "action"].map(field);
    let form =
        Form { former_name: field("formerName"), name, limit, period, time_zone, labels, per: field("per"), action };
    match form.read() {
        Ok((name, budget)) => {
            let saved = save(&visit, name, budget, form.former_name.parse().ok()).await;
            controls::lead_to(&visit, "budgets", saved.map(|()| Some(Deed::BudgetSaved)))
        }
        Err(mistakes) => {
            let budgets = runs.budgets(&visit.project).await?;
            visit.show_mistakes(&BudgetsPage { visit: &visit, budgets, unmatched: Vec::new(), form, mistakes })
        }
    }
}

/// Under a new name, it takes the place of the budget that was edited.
async fn save(visit: &Visit, name: BudgetName, budget: Budget, former: Option<BudgetName>) -> Result<(), Error> {
    let former = former.filter(|former| *former != name);
    visit.api.runs.set_budget(&visit.project, name, budget).await?;
    let Some(former) = former else { return Ok(()) };
    match visit.api.runs.remove_budget(&visit.project, &former).await {
        Err(Error::BudgetNotFound) => Ok(()),
        removed => removed,
    }
}

impl Form {
    fn of(BudgetStatus { name, budget, .. }: &BudgetStatus) -> Self {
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

    /// By the rules of the API's body.
    fn read(&self) -> Result<(BudgetName, Budget), Vec<String>> {
        let lines = self.labels.lines().map(str::trim).filter(|line| !line.is_empty());
        let labels = lines.map(|line| line.split_once([':', '=']).unwrap_or((line, "")));
        let labels: Vec<_> = labels.map(|(key, value)| (key.trim(), value.trim())).collect();
        let body = json!({
            "limitUsd": self.limit.trim().trim_start_matches('$').parse::<f64>().unwrap_or(0.0),
            "period": self.period,
            "timeZone": self.time_zone,
            "labels": labels.iter().copied().collect::<Value>(),
            "per": self.per.trim().to_lowercase(),
            "action": self.action,
        });
        let (name, budget) = (self.name.parse(), Budget::from_json(body.to_string().as_bytes()));
        let mut mistakes = Vec::from_iter(name.as_ref().err().map(|rule| format!("The name {rule}.")));
        match &budget {
            Err(ReportError::Invalid(violations)) => mistakes.extend(violations.as_slice().iter().map(|broken| {
                let field = broken.property_path.replace("limitUsd", "limit").replace("timeZone", "time zone");
                let field = if field == "per" { "label for each value".to_owned() } else { field };
                format!("The {} {}.", field.replace("labels[", "label ").trim_end_matches(']'), broken.title)
            })),
            other => mistakes.extend(other.as_ref().err().map(ToString::to_string)),
        }
        for (place, (key, value)) in labels.iter().enumerate() {
            if labels[..place].iter().any(|earlier| earlier.0 == *key && earlier.1 != *value) {
                mistakes.push(format!("A run has only one {key}, so give each {key} a budget of its own."));
            }
        }
        mistakes.dedup();
        name.ok().zip(budget.ok()).filter(|_| mistakes.is_empty()).ok_or(mistakes)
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
        _ if status.is_forecast_to_pass() => "tone-warn",
        _ => "tone-good",
    }
}

pub(super) fn standing(status: &BudgetStatus) -> &'static str {
    match (status.is_exceeded(), status.is_at_warning()) {
        (true, _) if status.budget.action == BudgetAction::Block => "Used up: stops runs",
        (true, _) => "Used up",
        (_, true) => "Nearly used up",
        _ if status.is_forecast_to_pass() => "On course to pass its limit",
        _ => "Within its limit",
    }
}

pub(super) fn this_period(status: &BudgetStatus) -> String {
    match status.budget.period {
        BudgetPeriod::Day => "today".to_owned(),
        period => format!("this {period}"),
    }
}

/// For a budget that holds for each value of a label, whose figures it shows: `, for user ada`.
pub(super) fn of_whom(status: &BudgetStatus) -> String {
    match status.holder() {
        Some(holder) if status.spent.get() > 0 => format!(", for {holder}"),
        _ => String::new(),
    }
}

/// A forecast in three digits. More would claim too much, and change with each refresh.
fn about(forecast: impl Borrow<MicroUsd>) -> String {
    let micros = forecast.borrow().get();
    let unit = 10_u64.pow(micros.max(1).ilog10().saturating_sub(2));
    format::money(MicroUsd::new((micros + unit / 2) / unit * unit)).trim_end_matches(".00").to_owned()
}

/// `around 28 Sep`, or for the budget of a day `around 16:00`.
fn day_reached(status: &BudgetStatus) -> Option<String> {
    let pattern = if status.budget.period == BudgetPeriod::Day { "%H:00" } else { "%-d %b" };
    Some(format!("around {}", status.budget.time_zone.format(status.reached_at?, pattern)))
}

/// What it does at its limit.
pub(super) fn effect(status: &BudgetStatus) -> &'static str {
    if status.budget.action == BudgetAction::Block { "stops runs" } else { "only alerts" }
}

fn dom_id(status: &BudgetStatus) -> String {
    form_urlencoded::byte_serialize(status.name.as_bytes()).collect()
}
