//! Cost over time, as columns.

use std::collections::BTreeMap;

use jiff::{Span, ToSpan, civil::Date};
use loupe_runs::{
    insight::{Spend, Sums},
    value::MicroUsd,
};

use super::Period;

const MOST_COLUMNS: i32 = 366;

/// A column for each day, also for one with no runs. A long period has one for each month or year.
pub(super) struct Chart {
    pub(super) unit: &'static str,
    pub(super) columns: Vec<Column>,
    /// The cost at the upper edge.
    pub(super) top: MicroUsd,
}

pub(super) struct Column {
    pub(super) label: String,
    pub(super) sums: Sums,
}

type Unit = (&'static str, Span, fn(Date) -> Date, &'static str);

impl Chart {
    pub(super) fn new(period: &Period, by_day: &Spend) -> Self {
        let days = by_day.groups.iter().filter_map(|group| Some((group.key()?.parse().ok()?, group.sums)));
        let days: Vec<(Date, Sums)> = days.collect();
        let [earliest, latest] = [days.first(), days.last()].map(|day| day.map_or(period.today, |&(day, _)| day));
        let length = |(first, last): (Date, Date)| (last - first).get_days();
        let asked = (period.first_day().unwrap_or(earliest), period.last_day().unwrap_or(latest.max(period.today)));
        let (first, last) = if length(asked) < MOST_COLUMNS { asked } else { (earliest, latest) };

        let (unit, step, start_of, pattern): Unit = match length((first, last)) / MOST_COLUMNS {
            ..=0 => ("day", 1.day(), |day| day, "%-d %b %Y"),
            1..30 => ("month", 1.month(), Date::first_of_month, "%b %Y"),
            _ => ("year", 1.year(), Date::first_of_year, "%Y"),
        };
        let starts = start_of(first).series(step).take_while(|&start| start <= last);
        let mut sums: BTreeMap<_, _> = starts.map(|start| (start, Sums::default())).collect();
        days.into_iter().for_each(|(day, spent)| *sums.entry(start_of(day)).or_default() += spent);

        let dearest = sums.values().map(|sums| sums.cost.get()).max().unwrap_or(0);
        let columns = sums.into_iter().map(|(start, sums)| Column { label: start.strftime(pattern).to_string(), sums });
        Self { unit, columns: columns.collect(), top: MicroUsd::new(round_up(dearest)) }
    }

    /// The width of a column, in percent.
    pub(super) fn slot(&self) -> f64 {
        100.0 / self.columns.len() as f64
    }

    /// Where the nth column is, `part` of the way across it.
    pub(super) fn x(&self, nth: &usize, part: f64) -> String {
        format!("{:.3}%", (*nth as f64 + part) * self.slot())
    }

    pub(super) fn height(&self, column: &Column) -> f64 {
        percent(column.sums.cost, self.top)
    }

    pub(super) fn middle(&self) -> MicroUsd {
        MicroUsd::new(self.top.get() / 2)
    }
}

/// The next amount that reads well on a scale, and whose half does too.
fn round_up(micros: u64) -> u64 {
    let steps = (0..19).flat_map(|power| [2, 4, 6, 8, 10].map(|digit| 10_u64.pow(power).saturating_mul(digit)));
    steps.into_iter().find(|&step| step >= micros && (micros > 0 || step > 10_000)).unwrap_or(micros)
}

pub(super) fn percent(part: MicroUsd, whole: MicroUsd) -> f64 {
    part.get() as f64 * 100.0 / whole.get().max(1) as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_scale_ends_at_a_round_amount_above_the_dearest_day() {
        let tops = [0, 450, 20_001, 7_100_000, 10_000_000, 123_000_000].map(round_up);
        assert_eq!(tops, [20_000, 600, 40_000, 8_000_000, 10_000_000, 200_000_000]);
        assert!(round_up(i64::MAX as u64) >= i64::MAX as u64);
    }
}
