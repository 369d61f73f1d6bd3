//! The list of runs, under the project at a glance.

use askama::Template;
use axum::response::{IntoResponse, Redirect, Response};
use loupe_runs::{
    Moment,
    answer::RunPage,
    insight::{GroupBy, SpendQuery},
    query::{Cursor, PageRequest, RunFilter},
    report::{ImportedRun, Violations},
};

use super::{
    glance::Glance,
    list_form::{self, DATE_FIELDS, ListForm, ORDERS},
    row::Row,
    wording,
};
use crate::{
    download::{self, Extent},
    pages::{budgets, failure::Failure, format, tone::Tone, visit::Visit},
    request::Zone,
};

/// The number of runs whose logs one page of a search in logs reads.
const LOGS_PER_PAGE: usize = 100;

#[derive(Template)]
#[template(path = "list.html")]
struct ListPage<'a> {
    visit: &'a Visit,
    glance: Glance,
    zone: Zone,
    form: ListForm,
    mistakes: Option<Violations>,
    listing: Listing,
    searches_logs: bool,
}

/// One page of the runs that match the filter.
#[derive(Default)]
struct Listing {
    rows: Vec<Row>,
    next: Option<Cursor>,
    /// If there are no rows, the number of matching runs that still count as spend.
    unlisted_runs: u64,
}

pub(crate) async fn page(visit: Visit) -> Result<Response, Failure> {
    let zone = visit.zone();
    // The form has left the zone to the browser, but the address must mean the same days to everyone who gets it.
    if visit.has_blank("timeZone") && DATE_FIELDS.iter().any(|name| visit.field(name).is_some()) {
        let address = format!("{}/worker-runs{}", visit.base, visit.link_with("timeZone", zone.name()));
        return Ok(Redirect::to(&address).into_response());
    }

    let mut params = visit.params();
    let filter = list_form::read_filter(&mut params, &zone);
    let request = params.page();
    let wants_csv = params.wants_csv();
    let mistakes = params.check().err();
    if wants_csv && mistakes.is_none() {
        return Ok(download::runs_as_csv(&visit.api.runs, &visit.project, filter, request, Extent::AllPages).await?);
    }

    let moment = visit.api.runs.questions().for_one_page();
    let searches_logs = filter.search.is_some() && visit.field("inLogs").is_some();
    let listing = if mistakes.is_some() {
        Listing::default()
    } else {
        let runs = if searches_logs {
            let request = PageRequest::new(LOGS_PER_PAGE).unwrap_or_default().at(params.parse("cursor"));
            visit.api.runs.questions().search_logs(&visit.project, &filter, request).await?
        } else {
            moment.list(&visit.project, &filter, request).await?
        };
        Listing::read(&visit, &moment, &filter, runs).await?
    };

    let form = ListForm::new(&visit, &filter, &params);
    let glance = Glance::read(&visit, &moment, &zone).await?;
    let page = ListPage { visit: &visit, glance, zone, form, mistakes, listing, searches_logs };
    if page.mistakes.is_some() { visit.render_mistakes(&page) } else { visit.render(&page) }
}

impl Listing {
    async fn read(visit: &Visit, moment: &Moment, filter: &RunFilter, runs: RunPage) -> Result<Self, Failure> {
        let mut rows = Row::read_all(visit, runs.items).await?;
        if filter.needs_attention {
            for row in &mut rows {
                row.offer_dismissal();
            }
        }
        let unlisted_runs = if rows.is_empty() { count_unlisted(visit, moment, filter).await? } else { 0 };
        Ok(Self { rows, next: runs.next, unlisted_runs })
    }

    /// Whether a row is an imported run whose prompt was not sent as its title.
    fn has_untitled_import(&self) -> bool {
        self.rows.iter().any(|row| row.is_imported() && row.run.title.is_none())
    }
}

/// Counts the runs that match `filter` in spend, which also covers runs that the list cannot show. The count is 0 for a
/// later page, for a search, and for the runs that need attention.
async fn count_unlisted(visit: &Visit, moment: &Moment, filter: &RunFilter) -> Result<u64, Failure> {
    if filter.search.is_some() || filter.needs_attention || visit.field("cursor").is_some() {
        return Ok(0);
    }
    let query = SpendQuery::new(GroupBy::Project).matching(filter.clone());
    Ok(moment.spend(&visit.project, &query).await?.total.runs)
}
