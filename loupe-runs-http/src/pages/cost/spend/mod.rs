//! What was spent in a period: over time, and split by whatever the reader chooses.

mod chart;
mod group_link;
mod table;

use askama::Template;
use axum::response::Response;
use loupe_runs::{
    insight::{GroupBy, SpendQuery, Sums, UsualDays},
    query::RunFilter,
    report::Violations,
    value::Timestamp,
};

use self::{
    chart::{Chart, Column},
    table::Table,
};
use super::{form::CostForm, period::Period};
use crate::{
    download,
    pages::{failure::Failure, format, visit::Visit},
    request::Params,
    spend_scope::SpendScope,
};

const BREAKDOWN_ROWS: usize = 20;
const SUBJECT_ROWS: usize = 10;
/// The splits that have a button. The form takes any split.
const COMMON_SPLITS: [&str; 13] = [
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
    /// The number of projects, if the page is about all projects in place of the one in its path.
    project_count: Option<u64>,
    /// The groupings of the breakdown, as a comma list.
    split: String,
    /// What the page shows below its form, or the mistakes in the form.
    content: Result<Figures, Violations>,
}

struct Figures {
    total: Sums,
    chart: Chart,
    breakdown: Table,
    /// The dearest subjects, unless the breakdown is by subject already.
    subjects: Option<Table>,
}

pub(crate) async fn page(visit: Visit) -> Result<Response, Failure> {
    let mut params = visit.params();
    let wants_all_projects = wants_all_projects(&mut params);
    let period = Period::read(&mut params, visit.now);
    let wants_csv = params.wants_csv();
    let default_grouping = if wants_all_projects { GroupBy::Project } else { GroupBy::Model };
    let query = period.limit_query(params.spend_query(&period.zone, default_grouping));
    let filter = params.undated_spend_filter();

    let scope = if wants_all_projects {
        SpendScope::Several(visit.api.viewable_projects(&visit.person.grant).await?)
    } else {
        SpendScope::One(visit.project.clone())
    };
    let project_count = if wants_all_projects { Some(scope.projects().len() as u64) } else { None };
    let split = query.group_by().iter().map(ToString::to_string).collect::<Vec<_>>().join(",");

    let form = CostForm::new(&visit, period, params);
    if let Err(mistakes) = form.params.check() {
        return visit.render_mistakes(&SpendPage { visit: &visit, form, project_count, split, content: Err(mistakes) });
    }
    if wants_csv {
        return Ok(download::spend_as_csv(&visit.api.runs, scope, query).await?);
    }
    let figures = Figures::read(&visit, &scope, &form.period, &filter, query).await?;
    visit.render(&SpendPage { visit: &visit, form, project_count, split, content: Ok(figures) })
}

/// Whether the request has `projects=all`.
fn wants_all_projects(params: &mut Params) -> bool {
    let wants_all = params.parse_with("projects", |text| if text == "all" { Ok(true) } else { Err("must be all") });
    wants_all.unwrap_or(false)
}

impl Figures {
    /// `filter` has the page's filters without the period, and `breakdown` is the query that the reader has chosen.
    async fn read(
        visit: &Visit,
        scope: &SpendScope,
        period: &Period,
        filter: &RunFilter,
        breakdown: SpendQuery,
    ) -> Result<Self, Failure> {
        let runs = &visit.api.runs;
        let by_day = scope.spend(runs, &period.limit_query(undated_query(GroupBy::Day, period, filter))).await?;

        // What is usual for a day depends on the weeks before it, which may be before the period.
        let usual = match period.bounds.from {
            Some(from) => {
                let with_history = undated_query(GroupBy::Day, period, filter)
                    .since(from.plus_seconds(-(UsualDays::HISTORY + 1) * 86_400))
                    .before(period.bounds.before.unwrap_or(Timestamp::MAX));
                UsualDays::new(&scope.spend(runs, &with_history).await?)
            }
            None => UsualDays::new(&by_day),
        };

        let mut subjects = None;
        if !breakdown.group_by().contains(&GroupBy::Subject) {
            let query = period.limit_query(undated_query(GroupBy::Subject, period, filter)).limited_to(SUBJECT_ROWS);
            subjects = Some(Table::read(visit, scope, period, query).await?);
        }
        let breakdown = Table::read(visit, scope, period, breakdown.limited_to(BREAKDOWN_ROWS)).await?;
        Ok(Self { total: by_day.total, chart: Chart::new(period, &by_day, &usual), breakdown, subjects })
    }
}

/// A query with `filter` and the zone of `period`, but without its bounds.
fn undated_query(grouping: GroupBy, period: &Period, filter: &RunFilter) -> SpendQuery {
    SpendQuery::new(grouping).in_time_zone(period.zone.time_zone.clone()).matching(filter.clone())
}

impl SpendPage<'_> {
    /// A link to the sessions of a column. No page lists the sessions of several projects, so for those the link leads
    /// to the column's spend.
    fn link_to(&self, column: &Column) -> String {
        let period = [
            ("from", column.first_day.to_string()),
            ("to", column.end_day.to_string()),
            ("days", String::new()),
            ("timeZone", self.form.period.zone.name().to_owned()),
        ];
        match self.project_count {
            Some(_) => self.visit.link_with_all(&period),
            None => self.visit.cost_page("sessions", &period),
        }
    }

    /// The split that the button "And by day" leads to, which adds or removes a last grouping by day. There is no such
    /// button for another split of several groupings, or for a split by time.
    fn split_with_days_toggled(&self) -> Option<String> {
        if let Some(without_days) = self.split.strip_suffix(",day") {
            return Some(without_days.to_owned());
        }
        if self.split.contains(',') || ["day", "week", "month"].contains(&self.split.as_str()) {
            return None;
        }
        Some(format!("{},day", self.split))
    }

    /// The splits that have a button, each with its label.
    fn split_choices(&self) -> Vec<(&'static str, String)> {
        let mut splits = COMMON_SPLITS.to_vec();
        if self.project_count.is_some() {
            splits.insert(0, "project");
        }
        splits.into_iter().filter_map(|split| Some((split, table::heading(&split.parse().ok()?)))).collect()
    }
}
