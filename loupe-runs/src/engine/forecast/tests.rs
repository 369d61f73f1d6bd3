//! Forecasts of made-up months, and how far they are off.

use fastrand::Rng;

use super::*;
use crate::record::BudgetPeriod;

const DOLLAR: u64 = 1_000_000;
const DAY: i64 = 86_400;

fn monthly(dollars: u64) -> Budget {
    Budget::new(MicroUsd::new(dollars * DOLLAR), BudgetPeriod::Month).unwrap()
}

/// The forecast at `now`, where each day before today has cost what `cost_of` says, and today nothing yet.
fn forecast_at(budget: &Budget, now: Timestamp, cost_of: impl Fn(i64) -> u64) -> Option<Forecast> {
    let period = budget.period_at(now);
    let today = budget.time_zone.day_of(now);
    let spent = (budget.time_zone.day_of(period.start)..today).map(&cost_of).sum();
    let history = std::array::from_fn(|nth| cost_of(today - DAYS_OF_HISTORY + nth as i64));
    Some(Outlook::of(budget, &period, now)?.forecast(MicroUsd::new(spent), &history))
}

/// The cost of a day for a team that spends $100 on each working day.
fn working_days(day: i64) -> u64 {
    if is_weekend(day) { 0 } else { 100 * DOLLAR }
}

/// The days of 2026's and 2027's months, counted from 1970.
fn months() -> Vec<Range<i64>> {
    let first_day = |nth: i64| {
        let first: Timestamp = format!("{}-{:02}-01T00:00:00Z", 2026 + nth / 12, nth % 12 + 1).parse().unwrap();
        first.unix_seconds() / DAY
    };
    (0..24).map(|nth| first_day(nth)..first_day(nth + 1)).collect()
}

#[test]
fn even_working_days_are_forecast_exactly_whatever_weekday_a_month_begins_on() {
    for month in months() {
        let fifth = Timestamp::from_unix_seconds((month.start + 4) * DAY);
        let cost = forecast_at(&monthly(1), fifth, working_days).unwrap().cost;
        assert_eq!(cost.get(), month.map(working_days).sum::<u64>(), "{fifth}");
    }
}

#[test]
fn the_limit_is_met_on_a_working_day_and_not_in_the_first_tenth() {
    let at = |text: &str| text.parse::<Timestamp>().unwrap();
    // A tenth of September is three days.
    assert_eq!(forecast_at(&monthly(1), at("2026-09-03T23:59:59Z"), working_days), None);
    // The month begins on a Tuesday, so $300 is spent by the 4th. The 7th is the fifth working day, and follows a
    // weekend.
    let reached_at = |limit| forecast_at(&monthly(limit), at("2026-09-04T00:00:00Z"), working_days).unwrap().reached_at;
    assert_eq!(reached_at(450), Some(at("2026-09-07T12:00:00Z")));
    assert_eq!(reached_at(2201), None, "the month's 22 working days cost less");
    assert_eq!(reached_at(300), None, "the limit is met already");
}

#[test]
fn with_no_earlier_spend_the_pace_so_far_goes_on() {
    let budget = Budget::new(MicroUsd::new(10 * DOLLAR), BudgetPeriod::Day).unwrap();
    let six: Timestamp = "2026-09-13T06:00:00Z".parse().unwrap();
    let forecast =
        Outlook::of(&budget, &budget.period_at(six), six).unwrap().forecast(MicroUsd::new(5 * DOLLAR), &[0; _]);
    // $5 in six hours makes $20 in the day, and meets the limit of $10 six hours later.
    assert_eq!(forecast, Forecast { cost: MicroUsd::new(20 * DOLLAR), reached_at: Some(six.plus_seconds(6 * 3600)) });
}

/// What `today` is expected to cost under a daily budget, after days that have cost `latest_days`, the oldest first.
fn expected_cost_of(today: &str, latest_days: &[u64]) -> Option<f64> {
    let budget = Budget::new(MicroUsd::new(DOLLAR), BudgetPeriod::Day).unwrap();
    let noon: Timestamp = format!("{today}T12:00:00Z").parse().unwrap();
    let outlook = Outlook::of(&budget, &budget.period_at(noon), noon).unwrap();
    let mut history: History = [0; _];
    let first_day = history.len() - latest_days.len();
    history[first_day..].copy_from_slice(latest_days);
    outlook.expected_cost(outlook.today, &history)
}

#[test]
fn a_weekday_with_no_history_is_expected_to_cost_what_its_kind_of_day_did_or_else_any_day() {
    // The 10th is a Thursday, and the first spend was on the Friday before. Working days: (50 + 10 + 10 + 10) / 4.
    assert_eq!(expected_cost_of("2026-09-10", &[50, 2, 4, 10, 10, 10]), Some(20.0));
    // The 7th is a Monday, and the first spend was on Saturday. With no working day, all days count: (2 + 4) / 2.
    assert_eq!(expected_cost_of("2026-09-07", &[2, 4]), Some(3.0));
}

/// The median and the ninth decile of the forecast's error in percent, on one day of each of 2,400 made-up months.
///
/// A working day costs from 50% to 150% of its mean, a weekend day a tenth of that, and the mean grows by the factor
/// `growth` in 30 days.
fn errors(day_of_month: i64, growth: f64) -> [u64; 2] {
    let mut errors = Vec::new();
    for (seed, month) in (0..2400).zip(months().into_iter().cycle()) {
        let cost_of = |day: i64| {
            let mean = if is_weekend(day) { 10.0 } else { 100.0 } * growth.powf((day - month.start) as f64 / 30.0);
            // The seed depends on the day, so that the forecast and the actual sum see the same costs.
            let noise = 0.5 + Rng::with_seed(seed << 32 | day as u64).f64();
            (mean * noise * 1e6) as u64
        };
        let now = Timestamp::from_unix_seconds((month.start + day_of_month - 1) * DAY);
        let forecast = forecast_at(&monthly(1), now, cost_of).unwrap().cost.get() as f64;
        let actual = month.clone().map(cost_of).sum::<u64>() as f64;
        errors.push((forecast / actual - 1.0).abs() * 100.0);
    }

    errors.sort_by(f64::total_cmp);
    let median = errors[errors.len() / 2];
    let ninth_decile = errors[errors.len() * 9 / 10];
    [median.round() as u64, ninth_decile.round() as u64]
}

/// `docs/reference/accuracy.md` gives these figures. Each pair is the median and the ninth decile, in percent, for a
/// steady spend and for one that grows by a fifth in a month.
#[test]
fn the_error_on_made_up_months_is_what_the_manual_says() {
    let on_the_5th_15th_and_25th = |growth| [5, 15, 25].map(|day| errors(day, growth));
    assert_eq!(on_the_5th_15th_and_25th(1.0), [[4, 9], [3, 8], [2, 4]]);
    assert_eq!(on_the_5th_15th_and_25th(1.2), [[11, 18], [5, 11], [2, 5]]);
}
