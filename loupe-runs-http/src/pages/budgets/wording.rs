//! The words and the figures that say how a budget stands.

use std::borrow::Borrow;

use loupe_runs::{
    record::{BudgetAction, BudgetPeriod, BudgetStatus},
    value::MicroUsd,
};

use crate::pages::{format, tone::Tone};

/// `$12.30`, or `≥ $12.30` if the cost of some runs is unknown.
pub(crate) fn spent(status: &BudgetStatus) -> String {
    format::money_at_least(status.spent, status.unknown_runs > 0)
}

pub(crate) fn remaining(status: &BudgetStatus) -> MicroUsd {
    MicroUsd::new(status.budget.limit().get().saturating_sub(status.spent.get()))
}

/// The part of the limit that is spent. It is rounded down, so that only an exceeded budget reaches 100.
pub(crate) fn percent_used(status: &BudgetStatus) -> u128 {
    u128::from(status.spent.get()) * 100 / u128::from(status.budget.limit().get().max(1))
}

pub(crate) fn tone(status: &BudgetStatus) -> Tone {
    if status.is_exceeded() {
        Tone::Bad
    } else if status.is_at_warning() || status.is_forecast_to_pass() {
        Tone::Warn
    } else {
        Tone::Good
    }
}

/// The text of the budget's badge.
pub(crate) fn standing(status: &BudgetStatus) -> &'static str {
    if status.is_exceeded() && status.budget.action == BudgetAction::Block {
        "Used up: stops runs"
    } else if status.is_exceeded() {
        "Used up"
    } else if status.is_at_warning() {
        "Nearly used up"
    } else if status.is_forecast_to_pass() {
        "On course to pass its limit"
    } else {
        "Within its limit"
    }
}

/// `today`, `this week` or `this month`.
pub(crate) fn this_period(status: &BudgetStatus) -> String {
    match status.budget.period {
        BudgetPeriod::Day => "today".to_owned(),
        period => format!("this {period}"),
    }
}

/// Says whose figures are shown, as `, for user ada`, if the budget holds for each value of a label.
pub(crate) fn for_holder(status: &BudgetStatus) -> String {
    match status.holder() {
        Some(holder) if status.spent.get() > 0 => format!(", for {holder}"),
        _ => String::new(),
    }
}

/// What the budget does at its limit.
pub(crate) fn effect(status: &BudgetStatus) -> &'static str {
    if status.budget.action == BudgetAction::Block { "stops runs" } else { "only alerts" }
}

/// A forecast, rounded to three significant digits. More would claim too much, and would change with each refresh.
pub(crate) fn rounded_forecast(forecast: impl Borrow<MicroUsd>) -> String {
    let micros = forecast.borrow().get();
    let unit = 10_u64.pow(micros.max(1).ilog10().saturating_sub(2));
    let rounded = (micros + unit / 2) / unit * unit;
    format::money(MicroUsd::new(rounded)).trim_end_matches(".00").to_owned()
}

/// When the budget is forecast to reach its limit: `around 28 Sep`, or for the budget of a day `around 16:00`.
pub(crate) fn when_reached(status: &BudgetStatus) -> Option<String> {
    let pattern = if status.budget.period == BudgetPeriod::Day { "%H:00" } else { "%-d %b" };
    Some(format!("around {}", status.budget.time_zone.format(status.reached_at?, pattern)))
}
