//! The local day, week and month of a moment, each known by the number of its first day.

use std::ops::Range;

use super::GroupBy;
use crate::value::{TimeZone, Timestamp};

const DAY: i64 = 86_400;

pub(super) struct Calendar<'a> {
    unit: &'a GroupBy,
    zone: &'a TimeZone,
    /// The seconds of the day that was last asked for, and its period. Runs come nearly in the order of their dates.
    known: (Range<i64>, i64),
}

impl<'a> Calendar<'a> {
    pub(super) fn new(unit: &'a GroupBy, zone: &'a TimeZone) -> Self {
        Self { unit, zone, known: (0..0, 0) }
    }

    /// The first day of the period, counted from 1970.
    #[inline]
    pub(super) fn period_of(&mut self, at: Timestamp) -> i64 {
        if !self.known.0.contains(&at.unix_seconds()) {
            self.known = self.look_up(at);
        }
        self.known.1
    }

    fn look_up(&self, at: Timestamp) -> (Range<i64>, i64) {
        let offset = self.zone.utc_offset(at);
        let day = at.plus_seconds(offset.into()).unix_seconds().div_euclid(DAY);
        let start = day * DAY - i64::from(offset);
        let is_even =
            [start, start + DAY - 1].iter().all(|&it| self.zone.utc_offset(Timestamp::from_unix_seconds(it)) == offset);
        let period = match self.unit {
            GroupBy::Week => day - weekday(day),
            GroupBy::Month => day - i64::from(Timestamp::from_unix_seconds(day * DAY).day_of_month() - 1),
            _ => day,
        };
        (if is_even { start..start + DAY } else { 0..0 }, period)
    }
}

/// `YYYY-MM-DD`, or `YYYY-MM` for a month.
pub(super) fn name(unit: &GroupBy, period: i64) -> String {
    let mut name = Timestamp::from_unix_seconds(period.saturating_mul(DAY)).to_string();
    name.truncate(if *unit == GroupBy::Month { "YYYY-MM".len() } else { "YYYY-MM-DD".len() });
    name
}

/// The day, week or month of `zone` that `at` is in.
pub(crate) fn period_around(at: Timestamp, unit: &GroupBy, zone: &TimeZone) -> Range<Timestamp> {
    let utc = TimeZone::default();
    let first_day = |day: i64| Calendar::new(unit, &utc).period_of(Timestamp::from_unix_seconds(day * DAY));
    let first = first_day(zone.day_of(at));
    let longest = match unit {
        GroupBy::Week => 7,
        GroupBy::Month => 31,
        _ => 1,
    };
    let (next, end) = (first_day(first + longest), zone.start_of_day(first_day(first + longest)));
    // Clocks that are set back over midnight show the old day once more, though the new one has begun.
    if at < end { zone.start_of_day(first)..end } else { end..zone.start_of_day(first_day(next + longest)) }
}

/// From 0 for a Monday to 6 for a Sunday.
pub(crate) fn weekday(day: i64) -> i64 {
    // 1970 began on a Thursday.
    (day + 3).rem_euclid(7)
}

pub(crate) fn is_weekend(day: i64) -> bool {
    weekday(day) >= 5
}
