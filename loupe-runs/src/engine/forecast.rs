//! What a budget's period will have cost at its end.
//!
//! Each day that is left is expected to cost what its weekday did in the last four weeks, where each week counts half
//! as much as the one after it. So weekends weigh what they did before, and a change of pace shows within a week.
//!
//! A day is named by its number: the days since 1970 began, in the budget's time zone.

use std::ops::Range;

use crate::{
    record::Budget,
    value::{
        MicroUsd, Timestamp,
        calendar::{DAYS_OF_HISTORY, is_weekend, weekday},
    },
};

const SECONDS_PER_DAY: f64 = 86_400.0;

/// The micro-dollars that were spent on each whole day before today, the oldest first.
pub(crate) type History = [u64; DAYS_OF_HISTORY as usize];

#[derive(Debug, PartialEq)]
pub(crate) struct Forecast {
    /// What the period will have cost at its end.
    pub(crate) cost: MicroUsd,
    /// When the limit will be met. It is `None` if that is not in this period, or has happened already.
    pub(crate) reached_at: Option<Timestamp>,
}

/// What is left of one period of a budget. One outlook serves the forecasts of all values of the budget's label.
pub(crate) struct Outlook {
    /// The budget's limit, in micro-dollars.
    limit: f64,
    today: i64,
    first_day_of_period: i64,
    seconds_passed: f64,
    /// The days that are left, beginning with the rest of today.
    days_left: Vec<DayLeft>,
}

struct DayLeft {
    day: i64,
    time_left: Range<Timestamp>,
    /// The part of the day that is left, from 0 to 1.
    fraction_left: f64,
}

impl Outlook {
    /// The outlook on `period` from `now`. There is none until a tenth of the period has passed.
    pub(crate) fn of(budget: &Budget, period: &Range<Timestamp>, now: Timestamp) -> Option<Self> {
        let passed = now.since(period.start);
        if passed * 10 < period.end.since(period.start) {
            return None;
        }

        let zone = &budget.time_zone;
        let today = zone.day_of(now);
        let mut days_left = Vec::new();
        for day in today..zone.day_of(period.end) {
            let start = zone.start_of_day(day);
            let end = zone.start_of_day(day + 1);
            let time_left = start.max(now)..end;
            // A zone can skip a whole day, which then has no seconds to divide by.
            let seconds_of_day = seconds_in(&(start..end)).max(1.0);
            let fraction_left = seconds_in(&time_left) / seconds_of_day;
            days_left.push(DayLeft { day, time_left, fraction_left });
        }

        Some(Self {
            limit: budget.limit().get() as f64,
            today,
            first_day_of_period: zone.day_of(period.start),
            seconds_passed: passed.as_secs_f64(),
            days_left,
        })
    }

    /// The forecast for runs that have `spent` this much in the period. With no spend in `history`, the period's pace
    /// so far goes on.
    pub(crate) fn forecast(&self, spent: MicroUsd, history: &History) -> Forecast {
        let mut cost = spent.get() as f64;
        let daily_cost_so_far = cost / self.seconds_passed * SECONDS_PER_DAY;
        // The expected cost of today and of the six days after it, which the later weeks repeat.
        let week: [f64; 7] = std::array::from_fn(|days_ahead| {
            self.expected_cost(self.today + days_ahead as i64, history).unwrap_or(daily_cost_so_far)
        });

        let mut reached_at = None;
        for DayLeft { day, time_left, fraction_left } in &self.days_left {
            let days_ahead = (day - self.today) as usize;
            let day_cost = week[days_ahead % 7] * fraction_left;
            // The day's cost is taken to be spread evenly over what is left of the day.
            if cost < self.limit && cost + day_cost >= self.limit {
                let seconds_to_limit = seconds_in(time_left) * (self.limit - cost) / day_cost;
                reached_at = Some(time_left.start.plus_seconds(seconds_to_limit as i64));
            }
            cost += day_cost;
        }
        Forecast { cost: MicroUsd::new(cost.round() as u64), reached_at }
    }

    /// What `day` is expected to cost: the mean of its weekday, else of all weekend days or all working days, else of
    /// all days. It is `None` if the history has no spend.
    fn expected_cost(&self, day: i64, history: &History) -> Option<f64> {
        self.weighted_mean(history, |earlier| weekday(earlier) == weekday(day))
            .or_else(|| self.weighted_mean(history, |earlier| is_weekend(earlier) == is_weekend(day)))
            .or_else(|| self.weighted_mean(history, |_| true))
    }

    /// The mean cost of the days that `is_included` picks, where each week weighs half as much as the one after it.
    ///
    /// The days before the first spend do not count, unless they are in the period.
    fn weighted_mean(&self, history: &History, is_included: impl Fn(i64) -> bool) -> Option<f64> {
        let oldest_day = self.today - DAYS_OF_HISTORY;
        let first_day_with_spend = oldest_day + history.iter().position(|&micros| micros > 0)? as i64;
        let first_day_that_counts = first_day_with_spend.min(self.first_day_of_period);

        let mut weighted_sum = 0.0;
        let mut total_weight = 0.0;
        for (day, &micros) in (oldest_day..).zip(history) {
            if day >= first_day_that_counts && is_included(day) {
                let weeks_ago = (self.today - 1 - day) / 7;
                let weight = 0.5_f64.powi(weeks_ago as i32);
                weighted_sum += micros as f64 * weight;
                total_weight += weight;
            }
        }
        if total_weight > 0.0 { Some(weighted_sum / total_weight) } else { None }
    }
}

fn seconds_in(time: &Range<Timestamp>) -> f64 {
    time.end.since(time.start).as_secs_f64()
}

#[cfg(test)]
mod tests;
