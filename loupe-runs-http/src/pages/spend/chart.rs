//! Cost over time, as columns.

use std::collections::BTreeMap;

use jiff::{Span, ToSpan, civil::Date};
use loupe_runs::{
    insight::{Spend, Sums, UsualDays},
    value::MicroUsd,
};

use crate::pages::{
    format::{percent, round_up},
    period::Period,
};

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
    /// Its first day, and the day after its last, as far as the period has them.
    pub(super) days: [Date; 2],
    /// How a day differs from a usual one.
    pub(super) against_usual: Option<String>,
}

type Unit = (&'static str, Span, fn(Date) -> Date, &'static str);

impl Chart {
    pub(super) fn new(period: &Period, by_day: &Spend, usual: &UsualDays) -> Self {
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
        let mut columns = Vec::new();
        for (start, sums) in sums {
            let day = start.to_string();
            let is_comparable = unit == "day" && sums.cost.get() > 0 && usual.usual_cost(&day).is_some();
            columns.push(Column {
                label: start.strftime(pattern).to_string(),
                sums,
                days: [start.max(first), start.saturating_add(step).min(last.saturating_add(1.day()))],
                against_usual: is_comparable.then(|| usual.against_usual(&day)),
            });
        }
        Self { unit, columns, top: MicroUsd::new(round_up(dearest)) }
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
