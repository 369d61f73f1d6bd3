//! The period that a page about cost covers.

use jiff::{Span, ToSpan, civil::Date};
use loupe_runs::{insight::SpendQuery, query::RunFilter, value::Timestamp};

use crate::{
    pages::visit::Visit,
    request::{Params, Zone},
};

const DEFAULT_DAYS: usize = 30;
const MAX_DAYS: usize = 36_600;

pub(super) struct Period {
    pub(super) zone: Zone,
    pub(super) bounds: Bounds,
    pub(super) today: Date,
}

/// The two ends of a period. An end that is `None` is open.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Bounds {
    pub(super) from: Option<Timestamp>,
    /// The first moment after the period.
    pub(super) before: Option<Timestamp>,
}

/// A button that chooses a common period.
pub(super) struct Preset {
    pub(super) label: &'static str,
    pub(super) link: String,
    pub(super) is_chosen: bool,
}

impl Bounds {
    const ALL_TIME: Self = Self { from: None, before: None };

    /// The days from `first` up to but not including `end`.
    fn of_days(zone: &Zone, first: Date, end: Date) -> Self {
        Self { from: Some(zone.start_of(first)), before: Some(zone.start_of(end)) }
    }
}

impl Period {
    /// Reads the period from `from` and `to`, of which either may be missing. Without both, `days` gives the number of
    /// days up to today, or is `all`.
    pub(super) fn read(params: &mut Params, now: Timestamp) -> Self {
        let zone = params.zone();
        let bounds = Bounds { from: params.time("from", &zone), before: params.time("to", &zone) };
        params.refuse_empty_period("to", bounds.from, bounds.before);

        let mut period = Self { today: zone.day_of(now), zone, bounds };
        if bounds == Bounds::ALL_TIME && params.text("days") != Some("all") {
            let days = params.number("days", MAX_DAYS).unwrap_or(DEFAULT_DAYS);
            period.bounds = period.last_days(days);
        }
        period
    }

    pub(super) fn limit_query(&self, query: SpendQuery) -> SpendQuery {
        query.since(self.bounds.from.unwrap_or(Timestamp::MIN)).before(self.bounds.before.unwrap_or(Timestamp::MAX))
    }

    pub(super) fn limit_filter(&self, filter: &mut RunFilter) {
        filter.dated_from = self.bounds.from;
        filter.dated_before = self.bounds.before;
    }

    /// The start of the period, if it is exactly one whole day.
    pub(super) fn start_of_single_day(&self) -> Option<Timestamp> {
        let day = self.first_day()?;
        let whole_day = Bounds::of_days(&self.zone, day, day.tomorrow().ok()?);
        if self.bounds == whole_day { self.bounds.from } else { None }
    }

    pub(super) fn first_day(&self) -> Option<Date> {
        self.bounds.from.map(|from| self.zone.day_of(from))
    }

    pub(super) fn last_day(&self) -> Option<Date> {
        self.bounds.before.map(|before| self.zone.day_of(before.plus_seconds(-1)))
    }

    /// An end of a period as the value of a parameter. That is a plain date if it is the start of a day, and empty if
    /// the end is open.
    pub(super) fn to_param(&self, bound: &Option<Timestamp>) -> String {
        let Some(time) = *bound else { return String::new() };
        let day = self.zone.day_of(time);
        if self.zone.start_of(day) == time { day.to_string() } else { time.to_string() }
    }

    pub(super) fn in_words(&self) -> String {
        match (self.first_day(), self.last_day()) {
            (Some(first), Some(last)) if first == last => day_in_words(first),
            (Some(first), Some(last)) => format!("{} to {}", day_in_words(first), day_in_words(last)),
            (Some(first), None) => format!("Since {}", day_in_words(first)),
            (None, Some(last)) => format!("Up to {}", day_in_words(last)),
            (None, None) => "All time".to_owned(),
        }
    }

    pub(super) fn presets(&self, visit: &Visit) -> Vec<Preset> {
        let days_since_monday = i64::from(self.today.weekday().to_monday_zero_offset());
        let monday = self.today.saturating_sub(days_since_monday.days());
        let this_month = self.today.first_of_month();
        let last_month = this_month.saturating_sub(1.month());
        vec![
            self.days_preset(visit, "7 days", 7),
            self.days_preset(visit, "30 days", 30),
            self.calendar_preset(visit, "This week", monday, 1.week()),
            self.calendar_preset(visit, "This month", this_month, 1.month()),
            self.calendar_preset(visit, "Last month", last_month, 1.month()),
            self.days_preset(visit, "365 days", 365),
            self.preset(visit, "All time", Bounds::ALL_TIME, &[("days", "all".to_owned())]),
        ]
    }

    /// The preset for a number of days up to today.
    fn days_preset(&self, visit: &Visit, label: &'static str, days: usize) -> Preset {
        self.preset(visit, label, self.last_days(days), &[("days", days.to_string())])
    }

    /// The preset for a week or a month that begins on `first`.
    fn calendar_preset(&self, visit: &Visit, label: &'static str, first: Date, length: Span) -> Preset {
        let end = first.saturating_add(length);
        let fields = [("from", first.to_string()), ("to", end.to_string()), ("timeZone", self.zone.name().to_owned())];
        self.preset(visit, label, Bounds::of_days(&self.zone, first, end), &fields)
    }

    /// A preset whose link has `fields` in place of the fields of the present period.
    fn preset(&self, visit: &Visit, label: &'static str, bounds: Bounds, fields: &[(&str, String)]) -> Preset {
        let mut changes = vec![("from", String::new()), ("to", String::new()), ("days", String::new())];
        changes.extend_from_slice(fields);
        Preset { label, link: visit.link_with_all(&changes), is_chosen: bounds == self.bounds }
    }

    /// So many whole days, of which today is the last.
    fn last_days(&self, days: usize) -> Bounds {
        let first = self.today.saturating_sub((days as i64 - 1).days());
        Bounds::of_days(&self.zone, first, self.today.saturating_add(1.day()))
    }
}

fn day_in_words(day: Date) -> String {
    day.strftime("%-d %b %Y").to_string()
}
