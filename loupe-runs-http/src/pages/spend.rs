//! What a project spent lately: by day, by card, and by one more thing of the reader's choice.

use std::collections::HashMap;

use askama::Template;
use axum::response::Response;
use jiff::{ToSpan, civil::Date};
use loupe_runs::{
    insight::{GroupBy, Spend, SpendGroup, SpendQuery, Sums},
    value::{MicroUsd, Timestamp},
};

use super::{Failure, Visit, format};
use crate::{
    params::Params,
    zone::{Zone, instant},
};

const PERIODS: [usize; 4] = [7, 30, 90, 365];
const DEFAULT_DAYS: usize = 30;
const MOST_DAYS: usize = 366;
/// The rows of a table.
const DEAREST: usize = 10;
const GROUPINGS: [(GroupBy, &str); 5] = [
    (GroupBy::Model, "Model"),
    (GroupBy::WorkKind, "Work"),
    (GroupBy::Harness, "Harness"),
    (GroupBy::Account, "Account"),
    (GroupBy::Bridge, "Bridge"),
];

#[derive(Template)]
#[template(path = "spend.html")]
struct SpendPage<'a> {
    visit: &'a Visit,
    zone: &'a str,
    total: Sums,
    chart: Chart,
    cards: Table,
    group_by: GroupBy,
    breakdown: Table,
}

pub(super) async fn page(visit: Visit) -> Result<Response, Failure> {
    let mut params = Params::of_query(Some(&visit.query));
    let (zone, days) = (params.zone(), params.number("days", MOST_DAYS).unwrap_or(DEFAULT_DAYS));
    let group_by = params.parse("groupBy").unwrap_or(GroupBy::Model);
    params.check().map_err(|mistakes| Failure::BadQuery(mistakes.to_string()))?;

    let today = zone.0.to_datetime(instant(visit.now)).date();
    let mut dates: Vec<_> = today.series(-1.day()).take(days).collect();
    dates.reverse();
    let (from, to) = (start_of(dates.first().copied(), &zone), start_of(today.tomorrow().ok(), &zone));
    let spend = async |group_by, limit| {
        let zone = zone.clone();
        let query = SpendQuery::new(group_by).since(from).before(to).in_time_zone(move |at| zone.offset_at(at));
        visit.api.runs.spend(&visit.project, &query.limited_to(limit)).await
    };
    let by_day = spend(GroupBy::Day, days).await?;

    let mut names = HashMap::new();
    if group_by == GroupBy::Bridge {
        let bridges = visit.api.runs.bridges(&visit.project).await?.into_iter().map(|status| status.bridge);
        names.extend(bridges.filter_map(|bridge| Some((bridge.id.to_string(), bridge.name?.to_string()))));
    }
    visit.show(&SpendPage {
        visit: &visit,
        zone: zone.0.iana_name().unwrap_or("UTC"),
        total: by_day.total,
        chart: Chart::new(dates, &by_day),
        cards: Table::new(spend(GroupBy::Subject, DEAREST).await?, &names),
        group_by,
        breakdown: Table::new(spend(group_by, DEAREST).await?, &names),
    })
}

fn start_of(day: Option<Date>, zone: &Zone) -> Timestamp {
    let start = day.and_then(|day| day.to_zoned_datetime(zone.0.clone()).ok());
    start.map_or(Timestamp::MAX, |start| Timestamp::from_unix_seconds(start.timestamp().as_second()))
}

/// A column for each day, also for one with no runs.
struct Chart {
    days: Vec<Day>,
    /// The cost at the upper edge.
    top: MicroUsd,
}

struct Day {
    date: Date,
    sums: Sums,
}

impl Chart {
    fn new(dates: Vec<Date>, by_day: &Spend) -> Self {
        let sums: HashMap<_, _> = by_day.groups.iter().map(|group| (group.key.clone(), group.sums)).collect();
        let day = |date: Date| Day { date, sums: sums.get(&Some(date.to_string())).copied().unwrap_or_default() };
        let dearest = by_day.groups.iter().map(|group| group.sums.cost.get()).max().unwrap_or(0);
        Self { days: dates.into_iter().map(day).collect(), top: MicroUsd::new(round_up(dearest)) }
    }

    fn span(&self) -> u64 {
        self.days.len() as u64
    }

    /// The width of a day, in percent.
    fn slot(&self) -> f64 {
        100.0 / self.days.len() as f64
    }

    /// Where the column of the nth day is, `part` of the way across it.
    fn x(&self, nth: &usize, part: f64) -> String {
        format!("{:.3}%", (*nth as f64 + part) * self.slot())
    }

    fn height(&self, day: &Day) -> f64 {
        percent(day.sums.cost, self.top)
    }

    fn middle(&self) -> MicroUsd {
        MicroUsd::new(self.top.get() / 2)
    }
}

impl Day {
    fn label(&self) -> String {
        self.date.strftime("%-d %b %Y").to_string()
    }
}

/// The next amount that reads well on a scale, and whose half does too: at least two cents.
fn round_up(micros: u64) -> u64 {
    let steps = (4..19).flat_map(|power| [2, 4, 6, 8, 10].map(|digit| 10_u64.pow(power).saturating_mul(digit)));
    steps.into_iter().find(|&step| step >= micros).unwrap_or(micros)
}

fn percent(part: MicroUsd, whole: MicroUsd) -> f64 {
    part.get() as f64 * 100.0 / whole.get().max(1) as f64
}

/// The dearest groups.
struct Table {
    rows: Vec<Row>,
    /// How many groups are not shown.
    cheaper: u64,
}

struct Row {
    name: Option<String>,
    /// Where the group is a subject, the address of its runs below that of the list.
    runs: Option<String>,
    sums: Sums,
    /// Of the dearest group.
    percent: f64,
}

impl Table {
    fn new(spend: Spend, names: &HashMap<String, String>) -> Self {
        let dearest = spend.groups.iter().map(|group| group.sums.cost).max().unwrap_or_default();
        let cheaper = (spend.group_count - spend.groups.len()) as u64;
        let row = |SpendGroup { key, subject, labels, sums, .. }| Row {
            name: match &subject {
                Some(subject) => Some(format::subject(subject, &labels)),
                None => key.as_ref().map(|key| names.get(key).unwrap_or(key).clone()),
            },
            runs: subject.map(|it| format!("{}{}", if it.is_card() { "/card/" } else { "?subjectId=" }, it.id())),
            sums,
            percent: percent(sums.cost, dearest),
        };
        Self { rows: spend.groups.into_iter().map(row).collect(), cheaper }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_scale_ends_at_a_round_amount_above_the_dearest_day() {
        let tops = [0, 20_001, 7_100_000, 10_000_000, 123_000_000].map(round_up);
        assert_eq!(tops, [20_000, 40_000, 8_000_000, 10_000_000, 200_000_000]);
        assert!(round_up(i64::MAX as u64) >= i64::MAX as u64);
    }
}
