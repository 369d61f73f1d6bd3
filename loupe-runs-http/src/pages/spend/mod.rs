//! What was spent in a period: over time, and split by whatever the reader chooses.

mod chart;
mod table;

use askama::Template;
use axum::response::Response;
use chart::{Chart, Column};
use loupe_runs::{
    insight::{GroupBy, SpendQuery, Sums, UsualDays},
    report::Violations,
    value::Timestamp,
};
use table::Table;

use super::{Failure, Visit, filters::CostForm, format, period::Period};
use crate::download::{self, SpendScope};

const ROWS: usize = 20;
const DEAREST_SUBJECTS: usize = 10;
/// The splits that are one click away. The form takes any.
const SPLITS: [&str; 13] = [
    "model",
    "session",
    "subject",
    "label:repo",
    "label:user",
    "harness",
    "account",
    "workKind",
    "cause",
    "state",
    "bridge",
    "week",
    "month",
];

#[derive(Template)]
#[template(path = "spend.html")]
struct SpendPage<'a> {
    visit: &'a Visit,
    form: CostForm,
    /// How many projects it is about, unless it is about the one that it is under.
    projects: Option<u64>,
    split: String,
    shown: Result<Figures, Violations>,
}

struct Figures {
    total: Sums,
    chart: Chart,
    breakdown: Table,
    subjects: Option<Table>,
}

pub(super) async fn page(visit: Visit) -> Result<Response, Failure> {
    let (runs, mut params) = (&visit.api.runs, visit.params());
    let is_across = params.read("projects", |text| (text == "all").then_some(()).ok_or("must be all")).is_some();
    let (period, is_csv) = (Period::read(&mut params, visit.now), params.wants_csv());
    let query =
        period.apply_to(params.spend_query(&period.zone, if is_across { GroupBy::Project } else { GroupBy::Model }));
    let filter = params.undated_spend_filter();
    let scope = if is_across {
        SpendScope::Several(visit.api.viewable_by(&visit.person.grant).await?)
    } else {
        SpendScope::One(visit.project.clone())
    };
    let page = |period, shown| SpendPage {
        visit: &visit,
        form: CostForm::new(&visit, period, params.clone()),
        projects: is_across.then(|| scope.projects().len() as u64),
        split: query.group_by().iter().map(ToString::to_string).collect::<Vec<_>>().join(","),
        shown,
    };
    if let Err(mistakes) = params.check() {
        return visit.show_mistakes(&page(period, Err(mistakes)));
    } else if is_csv {
        return Ok(download::spend_as_csv(runs, scope, query).await?);
    }
    let undated = |group_by| SpendQuery::new(group_by).in_time_zone(period.zone.0.clone()).matching(filter.clone());
    let by = |group_by| period.apply_to(undated(group_by));
    let by_day = scope.spend(runs, &by(GroupBy::Day)).await?;
    let usual = match period.from {
        Some(from) => {
            let from = from.plus_seconds(-(UsualDays::HISTORY + 1) * 86_400);
            let with_history = undated(GroupBy::Day).since(from).before(period.before.unwrap_or(Timestamp::MAX));
            UsualDays::new(&scope.spend(runs, &with_history).await?)
        }
        None => UsualDays::new(&by_day),
    };
    let subjects = if query.group_by().contains(&GroupBy::Subject) {
        None
    } else {
        Some(Table::read(&visit, &scope, &period, by(GroupBy::Subject).limited_to(DEAREST_SUBJECTS)).await?)
    };
    let breakdown = Table::read(&visit, &scope, &period, query.clone().limited_to(ROWS)).await?;
    let figures = Figures { total: by_day.total, chart: Chart::new(&period, &by_day, &usual), breakdown, subjects };
    visit.show(&page(period, Ok(figures)))
}

impl SpendPage<'_> {
    /// The sessions of a column. Those of several projects have no list, so the column's spend by project comes between.
    fn link_to(&self, column: &Column) -> String {
        let [from, to] = column.days.map(|day| day.to_string());
        let zone = self.form.period.zone.name().to_owned();
        let period = [("from", from), ("to", to), ("days", String::new()), ("timeZone", zone)];
        match self.projects {
            Some(_) => self.visit.link_with_all(&period),
            None => self.visit.cost_page("sessions", &period),
        }
    }

    /// The present split with each group split again by day, or without that if it has it.
    fn split_with_days_toggled(&self) -> Option<String> {
        match self.split.strip_suffix(",day") {
            Some(without) => Some(without.to_owned()),
            None if self.split.contains(',') || ["day", "week", "month"].contains(&&*self.split) => None,
            None => Some(format!("{},day", self.split)),
        }
    }

    /// Each one's value and label.
    fn splits(&self) -> impl Iterator<Item = (&'static str, String)> {
        let splits = self.projects.map(|_| "project").into_iter().chain(SPLITS);
        splits.filter_map(|split| Some((split, table::heading(&split.parse().ok()?))))
    }
}
