//! The period and the filters that the reports share.

use anyhow::{Context, Result, ensure};
use jiff::{ToSpan, civil::Date, tz::TimeZone};

use crate::notice;

const DEFAULT_DAYS: i32 = 30;

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Period and filters")]
pub(crate) struct Options {
    /// From this day on: 2026-09-01, today or yesterday
    #[arg(long, visible_alias = "since", value_name = "DATE", value_parser = parse_day)]
    from: Option<Date>,

    /// Up to this day, which is included
    #[arg(long, visible_alias = "until", value_name = "DATE", value_parser = parse_day)]
    to: Option<Date>,

    /// One month, such as 2026-09
    #[arg(long, value_name = "YYYY-MM", value_parser = parse_month, conflicts_with_all = ["from", "to", "days", "all"])]
    month: Option<Date>,

    /// So many days, of which today or --to is the last [default: 30]
    #[arg(long, value_name = "COUNT", value_parser = clap::value_parser!(i32).range(1..=36_500), conflicts_with = "from")]
    days: Option<i32>,

    /// All time
    #[arg(long, conflicts_with_all = ["from", "to", "days"])]
    all: bool,

    /// Only runs with this label, such as repo:acme/shop. Repeat the option for more
    #[arg(long, value_name = "KEY:VALUE", value_parser = parse_label)]
    label: Vec<String>,

    /// Only this agent's runs, such as claude-code or codex
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
}

/// The days that a report covers, in this machine's time zone, and its filters.
#[derive(Clone)]
pub(crate) struct Range {
    pub(super) first: Option<Date>,
    /// The last day, which is included.
    pub(super) last: Option<Date>,
    /// The name and the value of each parameter that filters.
    filters: Vec<(&'static str, String)>,
}

impl Options {
    pub(crate) fn range(self) -> Result<Range> {
        let (first, last) = match self {
            Self { all: true, .. } => (None, None),
            Self { month: Some(first), .. } => (Some(first), Some(first.last_of_month())),
            Self { from: Some(first), to, .. } => (Some(first), to),
            Self { to: Some(last), days: None, .. } => (None, Some(last)),
            Self { to, days, .. } => {
                let last = to.unwrap_or_else(today);
                (Some(last.saturating_sub((days.unwrap_or(DEFAULT_DAYS) - 1).days())), Some(last))
            }
        };
        if let (Some(first), Some(last)) = (first, last) {
            ensure!(first <= last, "--from {first} is after --to {last}");
        }

        let mut filters: Vec<_> = self.label.into_iter().map(|label| ("label", label)).collect();
        if let Some(agent) = self.agent {
            filters.push(("harness", harness_of(&agent)));
        }
        Ok(Range { first, last, filters })
    }
}

impl Range {
    /// The same filters on other days.
    pub(super) fn with_days(&self, first: Date, last: Date) -> Self {
        Self { first: Some(first), last: Some(last), filters: self.filters.clone() }
    }

    /// The range's day, if it has only one.
    pub(super) fn only_day(&self) -> Option<Date> {
        if self.first == self.last { self.first } else { None }
    }

    /// The parameters that ask a route for this range, and `more`.
    pub(super) fn query(&self, more: &[(&'static str, &str)]) -> Query {
        let mut query = self.undated_query(more);
        if let Some(first) = self.first {
            query.0.push(("from", first.to_string()));
        }
        // A route's `to` is not included.
        if let Some(last) = self.last
            && let Ok(end) = last.tomorrow()
        {
            query.0.push(("to", end.to_string()));
        }
        query
    }

    /// Like [`query`](Self::query), without the days.
    pub(super) fn undated_query(&self, more: &[(&'static str, &str)]) -> Query {
        let mut pairs = self.filters.clone();
        pairs.push(("timeZone", zone_name()));
        pairs.extend(more.iter().map(|&(name, value)| (name, value.to_owned())));
        Query(pairs)
    }

    /// Describes the range, such as `1 Sep to 30 Sep 2026, repo:acme/shop`.
    pub(super) fn describe(&self) -> String {
        let whole = |day: Date| day.strftime("%-d %b %Y");
        let mut words = match (self.first, self.last) {
            (Some(first), Some(last)) if first == last => whole(first).to_string(),
            (Some(first), Some(last)) if first.year() == last.year() => {
                format!("{} to {}", first.strftime("%-d %b"), whole(last))
            }
            (Some(first), Some(last)) => format!("{} to {}", whole(first), whole(last)),
            (Some(first), None) => format!("since {}", whole(first)),
            (None, Some(last)) => format!("up to {}", whole(last)),
            (None, None) => "all time".to_owned(),
        };
        for (_, value) in &self.filters {
            words += &format!(", {value}");
        }
        words
    }
}

/// The parameters of a route.
pub(super) struct Query(Vec<(&'static str, String)>);

impl Query {
    pub(super) fn pairs(&self) -> Vec<(&str, &str)> {
        self.0.iter().map(|(name, value)| (*name, value.as_str())).collect()
    }
}

/// The harness of the agent that a user has named. A name that no built-in agent has is spelled as a harness would be.
fn harness_of(name: &str) -> String {
    match crate::agents::known().into_iter().find(|agent| agent.spec().is_called(name)) {
        Some(agent) => agent.spec().harness.to_owned(),
        None => name.trim().to_lowercase().replace(' ', "-"),
    }
}

/// This machine's time zone, or UTC if that has no IANA name for a server to know it by.
fn zone() -> TimeZone {
    let system = TimeZone::system();
    if system.iana_name().is_some() {
        return system;
    }
    if std::env::var_os("TZ").is_some_and(|zone| !zone.is_empty() && zone != "UTC") {
        notice::warn("TZ names no zone such as Asia/Tokyo, so days are those of UTC");
    }
    TimeZone::UTC
}

pub(crate) fn zone_name() -> String {
    zone().iana_name().unwrap_or("UTC").to_owned()
}

pub(crate) fn today() -> Date {
    jiff::Timestamp::now().to_zoned_datetime(zone()).date()
}

/// Reads a day as people type it. The year must come first, since 03/04 is another day in another country.
pub(crate) fn parse_day(text: &str) -> Result<Date> {
    let text = text.trim().to_lowercase();
    let day = match text.as_str() {
        "today" => Some(today()),
        "yesterday" => today().yesterday().ok(),
        digits if digits.len() == 8 && digits.bytes().all(|digit| digit.is_ascii_digit()) => digits.parse().ok(),
        _ if text.bytes().take_while(u8::is_ascii_digit).count() != 4 => None,
        _ => Date::strptime("%Y-%m-%d", text.replace(['/', '.'], "-")).ok(),
    };
    day.context("it is no day of the calendar. Write the year first, as in 2026-09-13, or today or yesterday")
}

fn parse_month(text: &str) -> Result<Date> {
    parse_day(&format!("{}-1", text.trim())).ok().context("it is no month. Write one as in 2026-09")
}

/// Reads `KEY:VALUE` or `KEY=VALUE`, and returns it as a route takes it.
pub(super) fn parse_label(text: &str) -> Result<String> {
    let (key, value) = text.split_once([':', '=']).context("write a key and a value, as in repo:acme/shop")?;
    Ok(format!("{}:{}", key.trim().to_lowercase(), value.trim()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_day_is_read_as_people_type_it_but_never_guessed() {
        for typed in ["2026-09-03", " 2026-9-3 ", "2026/09/03", "2026.9.3", "20260903"] {
            assert_eq!(parse_day(typed).unwrap().to_string(), "2026-09-03", "{typed}");
        }
        for refused in ["03/09/2026", "3.9.26", "2026-02-30", "2026-09", "last week", ""] {
            assert!(parse_day(refused).is_err(), "{refused}");
        }
        assert_eq!(parse_month("2026/2").unwrap().last_of_month().to_string(), "2026-02-28");
    }
}
