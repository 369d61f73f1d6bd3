//! The period that a page about cost is about.

use jiff::{Span, ToSpan, civil::Date};
use loupe_runs::{insight::SpendQuery, query::RunFilter, value::Timestamp};

use crate::{pages::Visit, params::Params, zone::Zone};

const DEFAULT_DAYS: usize = 30;
const MOST_DAYS: usize = 36_600;

pub(super) struct Period {
    pub(super) zone: Zone,
    pub(super) from: Option<Timestamp>,
    pub(super) before: Option<Timestamp>,
    pub(super) today: Date,
}

pub(super) struct Preset {
    pub(super) label: &'static str,
    pub(super) link: String,
    pub(super) is_chosen: bool,
}

impl Period {
    /// `from` and `to`, of which either may be open; or else the last so many `days`, or `all`.
    pub(super) fn read(params: &mut Params, now: Timestamp) -> Self {
        let zone = params.zone();
        let (from, before) = (params.time("from", &zone), params.time("to", &zone));
        params.refuse_reversed("to", from, before);
        let mut period = Self { today: zone.day_of(now), zone, from, before };
        if from.or(before).is_none() && params.text("days") != Some("all") {
            (period.from, period.before) = period.last_days(params.number("days", MOST_DAYS).unwrap_or(DEFAULT_DAYS));
        }
        period
    }

    pub(super) fn apply_to(&self, query: SpendQuery) -> SpendQuery {
        query.since(self.from.unwrap_or(Timestamp::MIN)).before(self.before.unwrap_or(Timestamp::MAX))
    }

    pub(super) fn narrow(&self, filter: &mut RunFilter) {
        filter.dated_from = self.from;
        filter.dated_before = self.before;
    }

    /// The start of the day, where the period is just one whole day.
    pub(super) fn only_day(&self) -> Option<Timestamp> {
        let day = self.first_day()?;
        let whole = (Some(self.zone.start_of(day)), Some(self.zone.start_of(day.tomorrow().ok()?)));
        if whole == (self.from, self.before) { self.from } else { None }
    }

    pub(super) fn first_day(&self) -> Option<Date> {
        self.from.map(|from| self.day_of(from))
    }

    pub(super) fn last_day(&self) -> Option<Date> {
        self.before.map(|before| self.day_of(before.plus_seconds(-1)))
    }

    /// As a parameter has it: a date where it is the start of one.
    pub(super) fn text(&self, time: &Option<Timestamp>) -> String {
        let as_text = |time| {
            if self.zone.start_of(self.day_of(time)) == time { self.day_of(time).to_string() } else { time.to_string() }
        };
        time.map(as_text).unwrap_or_default()
    }

    pub(super) fn in_words(&self) -> String {
        match [self.first_day(), self.last_day()].map(|day| day.map(|day| day.strftime("%-d %b %Y"))) {
            [Some(day), _] if self.first_day() == self.last_day() => day.to_string(),
            [Some(first), Some(last)] => format!("{first} to {last}"),
            [Some(first), None] => format!("Since {first}"),
            [None, Some(last)] => format!("Up to {last}"),
            [None, None] => "All time".to_owned(),
        }
    }

    pub(super) fn presets(&self, visit: &Visit) -> Vec<Preset> {
        let preset = |label, span, set: &[(&str, String)]| Preset {
            label,
            link: visit.link_with_all(&[&["from", "to", "days"].map(|name| (name, String::new())), set].concat()),
            is_chosen: span == (self.from, self.before),
        };
        let days = |label, days: usize| preset(label, self.last_days(days), &[("days", days.to_string())]);
        let calendar = |label, from: Date, length: Span| {
            let to = from.saturating_add(length);
            let span = (Some(self.zone.start_of(from)), Some(self.zone.start_of(to)));
            preset(
                label,
                span,
                &[("from", from.to_string()), ("to", to.to_string()), ("timeZone", self.zone.name().to_owned())],
            )
        };
        let monday = self.today.saturating_sub(i64::from(self.today.weekday().to_monday_zero_offset()).days());
        let this_month = self.today.first_of_month();
        vec![
            days("7 days", 7),
            days("30 days", 30),
            calendar("This week", monday, 1.week()),
            calendar("This month", this_month, 1.month()),
            calendar("Last month", this_month.saturating_sub(1.month()), 1.month()),
            days("365 days", 365),
            preset("All time", (None, None), &[("days", "all".to_owned())]),
        ]
    }

    fn last_days(&self, days: usize) -> (Option<Timestamp>, Option<Timestamp>) {
        let start = |after_today: i64| Some(self.zone.start_of(self.today.saturating_add(after_today.days())));
        (start(1 - days as i64), start(1))
    }

    fn day_of(&self, time: Timestamp) -> Date {
        self.zone.day_of(time)
    }
}
