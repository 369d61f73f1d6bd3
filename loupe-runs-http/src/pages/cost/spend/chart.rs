//! Cost over time, as columns.

use std::collections::BTreeMap;

use jiff::{Span, ToSpan, civil::Date};
use loupe_runs::{
    insight::{Spend, Sums, UsualDays},
    value::MicroUsd,
};

use crate::pages::{cost::period::Period, scale};

/// The most days that get a column each.
const MAX_DAYS: i32 = 366;
/// With more days than this, there is a column for each year in place of each month.
const MAX_DAYS_BY_MONTH: i32 = 30 * MAX_DAYS;

/// A column for each day, also for a day with no runs. A long period has a column for each month or year.
pub(super) struct Chart {
    pub(super) unit: Unit,
    pub(super) columns: Vec<Column>,
    /// The cost at the upper edge.
    pub(super) top: MicroUsd,
}

pub(super) struct Column {
    pub(super) label: String,
    pub(super) sums: Sums,
    /// The first of the column's days that is within the chart.
    pub(super) first_day: Date,
    /// The day after the last of the column's days that is within the chart.
    pub(super) end_day: Date,
    /// How the column's day differs from a usual one, in words.
    pub(super) against_usual: Option<String>,
}

/// The time that one column stands for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Unit {
    Day,
    Month,
    Year,
}

impl Chart {
    pub(super) fn new(period: &Period, by_day: &Spend, usual: &UsualDays) -> Self {
        let days: Vec<(Date, Sums)> =
            by_day.groups.iter().filter_map(|group| Some((group.key()?.parse().ok()?, group.sums))).collect();
        let range = DayRange::to_show(period, &days);
        let unit = Unit::for_days(range.day_count());

        let mut sums_by_start = BTreeMap::new();
        for start in unit.start_of(range.first).series(unit.length()).take_while(|&start| start <= range.last) {
            sums_by_start.insert(start, Sums::default());
        }
        for (day, sums) in days {
            *sums_by_start.entry(unit.start_of(day)).or_default() += sums;
        }

        let dearest = sums_by_start.values().map(|sums| sums.cost.get()).max().unwrap_or(0);
        let mut columns = Vec::new();
        for (start, sums) in sums_by_start {
            columns.push(Column {
                label: unit.label(start),
                sums,
                first_day: start.max(range.first),
                end_day: start.saturating_add(unit.length()).min(range.last.saturating_add(1.day())),
                against_usual: if unit == Unit::Day { against_usual(start, &sums, usual) } else { None },
            });
        }
        Self { unit, columns, top: MicroUsd::new(scale::top_for(dearest)) }
    }

    /// The width of a column, in percent.
    pub(super) fn column_width(&self) -> f64 {
        100.0 / self.columns.len() as f64
    }

    /// The place that is `fraction` of the way across the column at `index`, as an SVG length.
    pub(super) fn x(&self, index: &usize, fraction: f64) -> String {
        format!("{:.3}%", (*index as f64 + fraction) * self.column_width())
    }

    /// The height of a column, in percent.
    pub(super) fn height(&self, column: &Column) -> f64 {
        scale::percent(column.sums.cost.get(), self.top.get())
    }

    /// The cost at half the height.
    pub(super) fn middle(&self) -> MicroUsd {
        MicroUsd::new(self.top.get() / 2)
    }
}

impl Unit {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Day => "day",
            Self::Month => "month",
            Self::Year => "year",
        }
    }

    fn for_days(day_count: i32) -> Self {
        if day_count <= MAX_DAYS {
            Self::Day
        } else if day_count <= MAX_DAYS_BY_MONTH {
            Self::Month
        } else {
            Self::Year
        }
    }

    fn length(self) -> Span {
        match self {
            Self::Day => 1.day(),
            Self::Month => 1.month(),
            Self::Year => 1.year(),
        }
    }

    /// The first day of the column that `day` is in.
    fn start_of(self, day: Date) -> Date {
        match self {
            Self::Day => day,
            Self::Month => day.first_of_month(),
            Self::Year => day.first_of_year(),
        }
    }

    fn label(self, start: Date) -> String {
        let pattern = match self {
            Self::Day => "%-d %b %Y",
            Self::Month => "%b %Y",
            Self::Year => "%Y",
        };
        start.strftime(pattern).to_string()
    }
}

/// The days from `first` up to and including `last`.
struct DayRange {
    first: Date,
    last: Date,
}

impl DayRange {
    /// The days that the chart covers: those of the whole period if each can have a column, and otherwise those from
    /// the first to the last day with spend. `days` are the days with spend, in order.
    fn to_show(period: &Period, days: &[(Date, Sums)]) -> Self {
        let with_spend = match (days.first(), days.last()) {
            (Some(&(first, _)), Some(&(last, _))) => Self { first, last },
            _ => Self { first: period.today, last: period.today },
        };
        let whole_period = Self {
            first: period.first_day().unwrap_or(with_spend.first),
            last: period.last_day().unwrap_or(with_spend.last.max(period.today)),
        };
        if whole_period.day_count() <= MAX_DAYS { whole_period } else { with_spend }
    }

    fn day_count(&self) -> i32 {
        (self.last - self.first).get_days() + 1
    }
}

/// How a day differs from a usual one, if it has cost anything and a usual cost is known for it.
fn against_usual(day: Date, sums: &Sums, usual: &UsualDays) -> Option<String> {
    let day = day.to_string();
    if sums.cost.get() == 0 || usual.usual_cost(&day).is_none() {
        return None;
    }
    Some(usual.against_usual(&day))
}
