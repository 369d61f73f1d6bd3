//! Which runs a budget covers, and when it raises its events.
//!
//! A budget that is `per` a label, such as `user`, has its own figures and events for each *value* of that label.

use std::ops::Range;

use crate::{
    record::{Budget, BudgetAction, BudgetPeriod, BudgetStatus, EventBody, RaisedEvents, StoredBudget},
    value::{
        Cause, Labels, Timestamp,
        calendar::{CalendarUnit, period_around},
    },
};

/// The most budgets that a project can have.
pub(crate) const MAX_BUDGETS: usize = 100;

impl Budget {
    /// The period that `at` is in.
    pub(crate) fn period_at(&self, at: Timestamp) -> Range<Timestamp> {
        let unit = match self.period {
            BudgetPeriod::Day => CalendarUnit::Day,
            BudgetPeriod::Week => CalendarUnit::Week,
            BudgetPeriod::Month => CalendarUnit::Month,
        };
        period_around(at, unit, &self.time_zone)
    }

    /// Whether the budget, once it is exceeded, stops a run that has these labels.
    pub(crate) fn can_stop(&self, run_labels: &Labels) -> bool {
        self.action == BudgetAction::Block && run_labels.includes(&self.labels)
    }
}

impl StoredBudget {
    /// Replaces the budget's settings with those of `status`, which has the figures under the new settings.
    ///
    /// An event that was raised in this period is not raised again, unless the change has brought the budget back below
    /// that event's threshold.
    pub(crate) fn replace_settings(&mut self, status: &BudgetStatus, now: Timestamp) {
        if self.budget == status.budget {
            return;
        }
        let old_period_start = self.budget.period_at(now).start;
        let new_period_start = status.period_start;
        let carry_over = |raised_in: Option<Timestamp>, is_past_threshold: bool| {
            let was_raised_in_this_period = raised_in >= Some(old_period_start);
            if was_raised_in_this_period && is_past_threshold { Some(new_period_start) } else { None }
        };

        let raised_before = std::mem::take(&mut self.raised);
        for value_status in status.of_each_value() {
            let value = label_value_of(&value_status);
            let Some(before) = raised_before.get(value) else { continue };
            let raised = RaisedEvents {
                warned_in: carry_over(before.warned_in, value_status.is_at_warning()),
                exceeded_in: carry_over(before.exceeded_in, value_status.is_exceeded()),
                forecast_in: carry_over(before.forecast_in, value_status.is_forecast_to_pass()),
            };
            self.raised.insert(value.to_owned(), raised);
        }
        self.budget = status.budget.clone();
    }

    /// Returns the events that are due, and notes them as raised, so that each comes once a period.
    ///
    /// A replica whose clock is still in the previous period repeats no event that another has raised in the new one.
    pub(crate) fn take_due_events(&mut self, status: &BudgetStatus) -> Vec<EventBody> {
        let mut events = Vec::new();
        for value_status in status.of_each_value() {
            self.raise_due_events(&value_status, &mut events);
        }
        if !events.is_empty() {
            self.forget_old_values(status.period_start);
        }
        events
    }

    /// Adds to `events` those that are due for one value of the budget's label.
    fn raise_due_events(&mut self, status: &BudgetStatus, events: &mut Vec<EventBody>) {
        let this_period = Some(status.period_start);
        let value = label_value_of(status);
        let before = self.raised.get(value).copied().unwrap_or_default();
        let mut raised = before;

        let has_forecast_event = self.budget.period != BudgetPeriod::Day;
        if has_forecast_event && status.is_forecast_to_pass() && raised.forecast_in < this_period {
            raised.forecast_in = this_period;
            events.push(EventBody::BudgetForecast(Box::new(status.clone())));
        }
        if status.is_at_warning() && raised.warned_in < this_period {
            raised.warned_in = this_period;
            events.push(EventBody::BudgetWarning(Box::new(status.clone())));
        }
        if status.is_exceeded() && raised.exceeded_in < this_period {
            raised.exceeded_in = this_period;
            events.push(EventBody::BudgetExceeded(Box::new(status.clone())));
        }

        if raised != before {
            self.raised.insert(value.to_owned(), raised);
        }
    }

    /// Forgets each value whose last event is from before the previous period, where no replica's clock can still be.
    fn forget_old_values(&mut self, period_start: Timestamp) {
        let previous_period_start = self.budget.period_at(period_start.plus_seconds(-1)).start;
        // `exceeded_in` adds nothing, since an exceeded budget has raised its warning too.
        self.raised.retain(|_, raised| raised.warned_in.max(raised.forecast_in) >= Some(previous_period_start));
    }
}

/// The cause that an exceeded budget gives to the runs which it tells to stop.
pub(crate) fn stop_cause(status: &BudgetStatus) -> Cause {
    let name = &status.name;
    let holder = match status.holder() {
        Some(holder) => format!(" of {holder}"),
        None => String::new(),
    };
    // The first 16 characters of a timestamp are its date, its hour and its minute.
    let until = format!("{:.16} UTC", status.period_end.to_string().replace('T', " "));
    let spent = status.spent.to_dollars();
    let limit = status.budget.limit().to_dollars();
    // Two decimals could show a limit of under a dollar as $0.00.
    let decimals = if limit < 1.0 { 4 } else { 2 };

    let message =
        format!("The budget \"{name}\"{holder} is used up until {until}: ${spent:.decimals$} of ${limit:.decimals$}");
    Cause::budget().with_message(&message)
}

/// The key of a status in [`StoredBudget::raised`]: the value of the budget's label, or the empty text if there is
/// none.
fn label_value_of(status: &BudgetStatus) -> &str {
    status.value.as_deref().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{engine::fixtures::at, record::BudgetValue, value::MicroUsd};

    #[test]
    fn a_period_runs_from_midnight_to_midnight_whatever_the_clocks_do() {
        // Each case is the period, the zone, a moment, and the start and the end of the period around that moment.
        for case in [
            "day UTC 2026-09-13T00:00:00Z 2026-09-13T00:00:00Z 2026-09-14T00:00:00Z",
            "day Europe/Berlin 2026-10-25T22:30:00Z 2026-10-24T22:00:00Z 2026-10-25T23:00:00Z",
            // Midnight is skipped.
            "day America/Santiago 2026-09-06T12:00:00Z 2026-09-06T04:00:00Z 2026-09-07T03:00:00Z",
            // A minute after midnight the clocks went back an hour.
            "day America/St_Johns 2010-11-07T03:00:00Z 2010-11-07T02:30:00Z 2010-11-08T03:30:00Z",
            "week Asia/Kolkata 2026-09-13T18:29:59Z 2026-09-06T18:30:00Z 2026-09-13T18:30:00Z",
            "month America/New_York 2026-03-01T04:59:59Z 2026-02-01T05:00:00Z 2026-03-01T05:00:00Z",
            "month America/New_York 2026-03-01T05:00:00Z 2026-03-01T05:00:00Z 2026-04-01T04:00:00Z",
        ] {
            let words: Vec<_> = case.split(' ').collect();
            let mut budget = Budget::new(MicroUsd::new(1), words[0].parse().unwrap()).unwrap();
            budget.time_zone = words[1].parse().unwrap();
            let [at, start, end] = [2, 3, 4].map(|index| words[index].parse().unwrap());
            assert_eq!(budget.period_at(at), start..end, "{case}");
        }
    }

    #[test]
    fn raised_events_are_remembered_for_this_period_and_the_one_before() {
        let mut budget = Budget::new(MicroUsd::new(1), BudgetPeriod::Day).unwrap();
        budget.per = "user".parse().ok();
        let mut stored = StoredBudget { name: "daily".parse().unwrap(), budget: budget.clone(), raised: [].into() };
        let mut events_when_exceeded = |user: &str, day: i64| {
            let figures = BudgetValue::new(user.parse().ok(), budget.limit(), &budget);
            let period = budget.period_at(at(day * 86_400));
            let mut status = BudgetStatus::new(stored.name.clone(), budget.clone(), period, figures.clone());
            status.values = vec![figures];
            stored.take_due_events(&status).len()
        };

        for (day, user) in (0..).zip(["ada", "bob", "cy"]) {
            assert_eq!(events_when_exceeded(user, day), 2, "a warning, and the excess");
        }
        // Ada's events are from two days before Cy's, so they are forgotten.
        assert_eq!(stored.raised.keys().collect::<Vec<_>>(), ["bob", "cy"]);
    }
}
