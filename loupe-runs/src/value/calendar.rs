//! The local day, week and month of a moment.
//!
//! A day is a number, counted from 1 January 1970. A period is known by the number of its first day.

use std::ops::Range;

use super::{TimeZone, Timestamp};

/// How many days before a day tell what is usual for it.
pub(crate) const DAYS_OF_HISTORY: i64 = 28;
const DAY_SECONDS: i64 = 86_400;

/// The length of a period.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum CalendarUnit {
    Day,
    /// A week that begins on a Monday.
    Week,
    Month,
}

/// Finds the period of many moments. It caches the last day, since runs come nearly in the order of their dates.
pub(crate) struct Calendar<'a> {
    unit: CalendarUnit,
    zone: &'a TimeZone,
    /// The Unix times that are known to be in `cached_period`.
    cached_seconds: Range<i64>,
    cached_period: i64,
}

impl<'a> Calendar<'a> {
    pub(crate) fn new(unit: CalendarUnit, zone: &'a TimeZone) -> Self {
        Self { unit, zone, cached_seconds: 0..0, cached_period: 0 }
    }

    /// The first day of the period that `at` is in.
    #[inline]
    pub(crate) fn period_of(&mut self, at: Timestamp) -> i64 {
        if !self.cached_seconds.contains(&at.unix_seconds()) {
            self.cache_day_of(at);
        }
        self.cached_period
    }

    fn cache_day_of(&mut self, at: Timestamp) {
        let offset = self.zone.utc_offset(at);
        let day = at.plus_seconds(offset.into()).unix_seconds().div_euclid(DAY_SECONDS);
        self.cached_period = first_day_of_period(self.unit, day);

        // On a day when the clocks change, no single offset gives its bounds, so each moment is looked up.
        let start = day * DAY_SECONDS - i64::from(offset);
        let end = start + DAY_SECONDS;
        let offset_at = |second| self.zone.utc_offset(Timestamp::from_unix_seconds(second));
        let has_one_offset = offset_at(start) == offset && offset_at(end - 1) == offset;
        self.cached_seconds = if has_one_offset { start..end } else { 0..0 };
    }
}

/// The day, week or month of `zone` that `at` is in.
pub(crate) fn period_around(at: Timestamp, unit: CalendarUnit, zone: &TimeZone) -> Range<Timestamp> {
    let max_days = match unit {
        CalendarUnit::Week => 7,
        CalendarUnit::Month => 31,
        CalendarUnit::Day => 1,
    };
    let utc = TimeZone::default();
    let period_of = |day: i64| Calendar::new(unit, &utc).period_of(Timestamp::from_unix_seconds(day * DAY_SECONDS));

    let period = period_of(zone.day_of(at));
    // The longest that a period can be, counted from its first day, always leads into the next one.
    let next_period = period_of(period + max_days);
    let end = zone.start_of_day(next_period);
    if at < end {
        return zone.start_of_day(period)..end;
    }
    // Clocks that are set back over midnight show the old day once more, though the new one has begun.
    end..zone.start_of_day(period_of(next_period + max_days))
}

/// From 0 for a Monday to 6 for a Sunday.
pub(crate) fn weekday(day: i64) -> i64 {
    // 1970 began on a Thursday.
    (day + 3).rem_euclid(7)
}

pub(crate) fn is_weekend(day: i64) -> bool {
    weekday(day) >= 5
}

/// The name of a period: its first day as `YYYY-MM-DD`, or `YYYY-MM` for a month.
pub(crate) fn period_name(unit: CalendarUnit, period: i64) -> String {
    let mut name = Timestamp::from_unix_seconds(period.saturating_mul(DAY_SECONDS)).to_string();
    name.truncate(if unit == CalendarUnit::Month { "YYYY-MM".len() } else { "YYYY-MM-DD".len() });
    name
}

fn first_day_of_period(unit: CalendarUnit, day: i64) -> i64 {
    match unit {
        CalendarUnit::Week => day - weekday(day),
        CalendarUnit::Month => day - i64::from(Timestamp::from_unix_seconds(day * DAY_SECONDS).day_of_month() - 1),
        CalendarUnit::Day => day,
    }
}
