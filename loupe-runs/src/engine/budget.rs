//! What a budget covers, and when it speaks.

use std::ops::Range;

use crate::{
    insight::period_around,
    query::GroupBy,
    record::{Budget, BudgetAction, BudgetPeriod, BudgetStatus, EventBody, KeptBudget, Said},
    value::{Cause, Labels, Timestamp},
};

/// The most that a project has.
pub(crate) const MOST_BUDGETS: usize = 100;

impl Budget {
    /// The period that `at` is in.
    pub(crate) fn period_at(&self, at: Timestamp) -> Range<Timestamp> {
        let unit = match self.period {
            BudgetPeriod::Day => GroupBy::Day,
            BudgetPeriod::Week => GroupBy::Week,
            BudgetPeriod::Month => GroupBy::Month,
        };
        period_around(at, &unit, &self.time_zone)
    }

    pub(crate) fn can_stop(&self, run: &Labels) -> bool {
        self.action == BudgetAction::Block && run.includes(&self.labels)
    }
}

impl KeptBudget {
    /// Takes a new form, under which it stands at `status`. What it has said in this period it does not say again, unless
    /// the change has brought it back below the mark.
    pub(crate) fn change(&mut self, status: &BudgetStatus, now: Timestamp) {
        if self.budget == status.budget {
            return;
        }
        let began = Some(self.budget.period_at(now).start);
        let kept = |said_in, still_holds: bool| (said_in >= began && still_holds).then_some(status.period_start);
        let before = std::mem::take(&mut self.said);
        for status in status.of_each_value() {
            if let Some(said) = before.get(value_of(&status)) {
                let said = Said {
                    warned_in: kept(said.warned_in, status.is_at_warning()),
                    exceeded_in: kept(said.exceeded_in, status.is_exceeded()),
                    forecast_in: kept(said.forecast_in, status.is_forecast_to_pass()),
                };
                self.said.insert(value_of(&status).to_owned(), said);
            }
        }
        self.budget = status.budget.clone();
    }

    /// The events that are due, which it notes as raised. A replica whose clock is still in the last period raises none.
    pub(crate) fn take_due_events(&mut self, status: &BudgetStatus) -> Vec<EventBody> {
        let period = Some(status.period_start);
        let mut events = Vec::new();
        for status in status.of_each_value() {
            let before = self.said.get(value_of(&status)).copied().unwrap_or_default();
            let mut said = before;
            let is_long = self.budget.period != BudgetPeriod::Day;
            if is_long && status.is_forecast_to_pass() && said.forecast_in < period {
                said.forecast_in = period;
                events.push(EventBody::BudgetForecast(Box::new(status.clone())));
            }
            if status.is_at_warning() && said.warned_in < period {
                said.warned_in = period;
                events.push(EventBody::BudgetWarning(Box::new(status.clone())));
            }
            if status.is_exceeded() && said.exceeded_in < period {
                said.exceeded_in = period;
                events.push(EventBody::BudgetExceeded(Box::new(status.clone())));
            }
            if said != before {
                self.said.insert(value_of(&status).to_owned(), said);
            }
        }
        if !events.is_empty() {
            // A value is forgotten once no replica can still be in the period of its last event.
            let last_period = self.budget.period_at(status.period_start.plus_seconds(-1)).start;
            self.said.retain(|_, said| said.warned_in.max(said.forecast_in) >= Some(last_period));
        }
        events
    }
}

fn value_of(status: &BudgetStatus) -> &str {
    status.value.as_deref().unwrap_or_default()
}

/// Why the runs that an exceeded budget covers must stop.
pub(crate) fn stop(status: &BudgetStatus) -> Cause {
    let BudgetStatus { name, budget, spent, period_end, .. } = status;
    let [spent, limit] = [*spent, budget.limit()].map(|amount| amount.to_dollars());
    let places = if limit < 1.0 { 4 } else { 2 };
    let until = format!("{:.16} UTC", period_end.to_string().replace('T', " "));
    let holder = status.holder().map(|holder| format!(" of {holder}")).unwrap_or_default();
    let message =
        format!("The budget \"{name}\"{holder} is used up until {until}: ${spent:.places$} of ${limit:.places$}");
    Cause::budget().with_message(&message)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::MicroUsd;

    #[test]
    fn a_period_runs_from_midnight_to_midnight_whatever_the_clocks_do() {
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
            let [at, start, end] = [2, 3, 4].map(|place| words[place].parse().unwrap());
            assert_eq!(budget.period_at(at), start..end, "{case}");
        }
    }
}
