//! What a budget's period will have cost at its end.
//!
//! Each day that is left is expected to cost what its weekday did in the last four weeks, where each week counts half as
//! much as the one after it. So weekends weigh what they did before, and a change of pace shows within a week.

use std::ops::Range;

use crate::{
    insight::{DAYS_OF_HISTORY, is_weekend, weekday},
    record::Budget,
    value::{MicroUsd, Timestamp},
};

/// The micro-dollars of each whole day before today, the oldest first.
pub(crate) type History = [u64; DAYS_OF_HISTORY as usize];

#[derive(Debug, PartialEq)]
pub(crate) struct Forecast {
    pub(crate) cost: MicroUsd,
    /// `None` where the limit is not met in the period, or has been already.
    pub(crate) reached_at: Option<Timestamp>,
}

/// What is left of one period of a budget.
pub(crate) struct Outlook {
    limit: f64,
    today: i64,
    first_day: i64,
    seconds_passed: f64,
    /// Each day that is left, the rest of today first.
    days_left: Vec<DayLeft>,
}

struct DayLeft {
    day: i64,
    time_left: Range<Timestamp>,
    /// The part of the day that is left.
    part: f64,
}

impl Outlook {
    /// `None` until a tenth of the period has passed.
    pub(crate) fn of(budget: &Budget, period: &Range<Timestamp>, now: Timestamp) -> Option<Self> {
        let passed = now.since(period.start);
        if passed * 10 < period.end.since(period.start) {
            return None;
        }
        let zone = &budget.time_zone;
        let today = zone.day_of(now);
        let mut days_left = Vec::new();
        for day in today..zone.day_of(period.end) {
            let (start, end) = (zone.start_of_day(day), zone.start_of_day(day + 1));
            let time_left = start.max(now)..end;
            // A zone can skip a whole day.
            let part = end.since(time_left.start).as_secs_f64() / end.since(start).as_secs_f64().max(1.0);
            days_left.push(DayLeft { day, time_left, part });
        }
        let limit = budget.limit().get() as f64;
        Some(Self {
            limit,
            today,
            first_day: zone.day_of(period.start),
            seconds_passed: passed.as_secs_f64(),
            days_left,
        })
    }

    /// The forecast for runs that have `spent` so much in the period.
    pub(crate) fn forecast(&self, spent: MicroUsd, history: &History) -> Forecast {
        let mut cost = spent.get() as f64;
        let pace_so_far = cost / self.seconds_passed * 86_400.0;
        let by_weekday: [_; 7] = std::array::from_fn(|ahead| self.expected(self.today + ahead as i64, history));

        let mut reached_at = None;
        for DayLeft { day, time_left, part } in &self.days_left {
            let more = by_weekday[(day - self.today) as usize % 7].unwrap_or(pace_so_far) * part;
            if cost < self.limit && cost + more >= self.limit {
                let seconds = time_left.end.since(time_left.start).as_secs_f64() * (self.limit - cost) / more;
                reached_at = Some(time_left.start.plus_seconds(seconds as i64));
            }
            cost += more;
        }
        Forecast { cost: MicroUsd::new(cost.round() as u64), reached_at }
    }

    /// What a day costs by the history: by its weekday, else by the days of its kind, else by all days. The days before the
    /// first spend do not count, unless they are in the period.
    fn expected(&self, day: i64, history: &History) -> Option<f64> {
        let oldest = self.today - DAYS_OF_HISTORY;
        let first_spend = oldest + history.iter().position(|&micros| micros > 0)? as i64;
        let mean_of = |is_alike: &dyn Fn(i64) -> bool| {
            let mut sum = 0.0;
            let mut weights = 0.0;
            for (earlier, &micros) in (oldest..).zip(history) {
                if earlier >= first_spend.min(self.first_day) && is_alike(earlier) {
                    let weight = 0.5_f64.powi(((self.today - 1 - earlier) / 7) as i32);
                    sum += micros as f64 * weight;
                    weights += weight;
                }
            }
            (weights > 0.0).then(|| sum / weights)
        };
        mean_of(&|earlier| weekday(earlier) == weekday(day))
            .or_else(|| mean_of(&|earlier| is_weekend(earlier) == is_weekend(day)))
            .or_else(|| mean_of(&|_| true))
    }
}

#[cfg(test)]
mod tests;
