//! The list of runs, under what there is to know at a glance.

use askama::Template;
use axum::response::{IntoResponse, Redirect, Response};
use loupe_runs::{
    Moment,
    insight::{GroupBy, SpendQuery},
    query::{Cursor, PageRequest, RunFilter},
    report::{ImportedRun, Violations},
    value::Timestamp,
};

use super::{
    Failure, Visit, budgets,
    filters::{Form, ORDERS, TIMES},
    format,
    glance::Glance,
    row::{self, Row},
};
use crate::{download, params::Params, zone::Zone};

/// How many runs' logs one page of a search reads.
const LOGS_A_PAGE: usize = 100;

#[derive(Template)]
#[template(path = "list.html")]
struct ListPage<'a> {
    visit: &'a Visit,
    glance: Glance,
    zone: Zone,
    form: Form,
    mistakes: Option<Violations>,
    rows: Vec<Row>,
    next: Option<Cursor>,
    searches_logs: bool,
    /// Of an empty list: how many runs that match still count as spend.
    unlisted_runs: u64,
}

pub(super) async fn page(visit: Visit) -> Result<Response, Failure> {
    let (runs, project, mut params) = (&visit.api.runs, &visit.project, visit.params());
    let zone = params.clone().zone();
    // The form has left the zone to the reader, and the address must mean the same days to everyone.
    if visit.has_blank("timeZone") && TIMES.iter().any(|name| visit.field(name).is_some()) {
        let address = format!("{}/worker-runs{}", visit.base, visit.link_with("timeZone", zone.name()));
        return Ok(Redirect::to(&address).into_response());
    }
    let (filter, request, is_csv) = (read_filter(&mut params, &zone), params.page(), params.wants_csv());
    let mistakes = params.check().err();
    if mistakes.is_none() && is_csv {
        return Ok(download::runs_as_csv(runs, project, filter, request, true).await?);
    }

    let moment = runs.questions().at_a_glance();
    let searches_logs = filter.search.is_some() && visit.field("inLogs").is_some();
    let (mut rows, mut next, mut unlisted_runs) = (Vec::new(), None, 0);
    if mistakes.is_none() {
        let page = if searches_logs {
            let request = PageRequest::new(LOGS_A_PAGE).unwrap_or_default().at(params.parse("cursor"));
            runs.questions().search_logs(project, &filter, request).await?
        } else {
            moment.list(project, &filter, request).await?
        };
        (rows, next) = (Row::read_all(&visit, page.items).await?, page.next);
        if filter.needs_attention {
            rows = rows.into_iter().map(Row::with_dismissal).collect();
        }
        if rows.is_empty() {
            unlisted_runs = count_unlisted(&visit, &moment, &filter).await?;
        }
    }
    let form = Form::of(&visit, &filter, &params);
    let glance = Glance::read(&visit, &moment, &zone, visit.fields().next().is_none()).await?;
    let page = ListPage { visit: &visit, glance, zone, form, mistakes, rows, next, searches_logs, unlisted_runs };
    if page.mistakes.is_some() { visit.show_mistakes(&page) } else { visit.show(&page) }
}

/// As the API reads it, but that "until" a day takes that whole day.
fn read_filter(params: &mut Params, zone: &Zone) -> RunFilter {
    let mut filter = params.run_filter();
    let end_of_day = |name| {
        let day = jiff::civil::Date::strptime("%Y-%m-%d", params.text(name)?.trim()).ok()?;
        Some(zone.start_of(day.tomorrow().ok()?).plus_seconds(-1))
    };
    filter.received_before = end_of_day("receivedBefore").or(filter.received_before);
    filter.ended_before = end_of_day("endedBefore").or(filter.ended_before);

    let after = |last: Option<Timestamp>| last.map(|last| last.plus_seconds(1));
    params.refuse_reversed("receivedBefore", filter.received_after, after(filter.received_before));
    params.refuse_reversed("endedBefore", filter.ended_after, after(filter.ended_before));
    params.refuse_reversed("to", filter.dated_from, filter.dated_before);
    filter
}

async fn count_unlisted(visit: &Visit, moment: &Moment, filter: &RunFilter) -> Result<u64, Failure> {
    if filter.search.is_some() || filter.needs_attention || visit.field("cursor").is_some() {
        return Ok(0);
    }
    let query = SpendQuery::new(GroupBy::Project).matching(filter.clone());
    Ok(moment.spend(&visit.project, &query).await?.total.runs)
}

impl ListPage<'_> {
    /// Whether it shows an imported run whose prompt was not sent as its title.
    fn has_untitled_import(&self) -> bool {
        self.rows.iter().any(|row| row.is_imported() && row.run.title.is_none())
    }
}
