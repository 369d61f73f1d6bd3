//! The list of runs, under a summary of what is open and what needs a person.

use askama::Template;
use axum::{http::StatusCode, response::Response};
use loupe_runs::{
    Error,
    query::{BridgeStatus, Cursor, ListedRun, Page, PageRequest, RunFilter, RunRef},
    report::Violations,
    value::State,
};

use super::{
    Failure, Visit,
    filters::Form,
    format,
    row::{self, Row},
};
use crate::params::Params;

/// A tile counts this far, and then says that there are more.
const MOST_COUNTED: usize = 200;

#[derive(Template)]
#[template(path = "list.html")]
struct ListPage<'a> {
    visit: &'a Visit,
    summary: Summary,
    form: Form,
    mistakes: Option<Violations>,
    rows: Vec<Row>,
    next: Option<Cursor>,
}

pub(super) async fn page(visit: Visit) -> Result<Response, Failure> {
    let mut params = Params::of_query(Some(&visit.query));
    let (filter, request) = (params.run_filter(), params.page());
    let mistakes = params.check().err();
    let (rows, next) = if mistakes.is_none() { find(&visit, &filter, request).await? } else { Default::default() };
    let (summary, form) = (Summary::read(&visit).await?, Form::of(&visit, filter.needs_attention));
    let page = ListPage { visit: &visit, summary, form, mistakes, rows, next };
    let mut response = visit.show(&page)?;
    if page.mistakes.is_some() && response.status() == StatusCode::OK {
        *response.status_mut() = StatusCode::UNPROCESSABLE_ENTITY;
    }
    Ok(response)
}

async fn find(visit: &Visit, filter: &RunFilter, request: PageRequest) -> Result<(Vec<Row>, Option<Cursor>), Failure> {
    let (runs, project) = (&visit.api.runs, &visit.project);
    let page = runs.list(project, filter, request).await?;
    let mut rows = Row::read_all(visit, page.items).await?;

    // A page looks at a limited number of runs, yet a control leads to a search for its run, however old that is.
    let is_plain_search = visit.fields().all(|(name, _)| name == "search");
    if let Some(id) = filter.search.as_ref().and_then(|text| text.trim().parse::<RunRef>().ok())
        && is_plain_search
        && page.next.is_some()
    {
        match runs.run_detail(project, id).await {
            Ok(found) if rows.iter().any(|row| row.run.id == found.run.id) => {}
            Ok(found) => rows.insert(0, Row::read(visit, found.run, found.pending_command).await?),
            Err(Error::RunNotFound) => {}
            Err(error) => return Err(error.into()),
        }
    }
    Ok((rows, page.next))
}

struct Summary {
    open: Page<ListedRun>,
    attention: Page<ListedRun>,
    bridges: Vec<BridgeStatus>,
}

impl Summary {
    async fn read(visit: &Visit) -> Result<Self, Failure> {
        let (runs, project) = (&visit.api.runs, &visit.project);
        let (mut open, mut attention) = (RunFilter::default(), RunFilter::default());
        open.states = State::OPEN.to_vec();
        attention.needs_attention = true;
        let request = PageRequest::new(MOST_COUNTED).unwrap_or_default();
        Ok(Self {
            open: runs.list(project, &open, request).await?,
            attention: runs.list(project, &attention, request).await?,
            bridges: runs.bridges(project).await?,
        })
    }

    fn bridges_that(&self, are: fn(&BridgeStatus) -> bool) -> usize {
        self.bridges.iter().filter(|status| are(status)).count()
    }

    fn online(&self) -> usize {
        self.bridges_that(|status| status.live)
    }

    fn paused(&self) -> usize {
        self.bridges_that(|status| status.bridge.paused)
    }
}

fn tally(page: &Page<ListedRun>) -> String {
    format!("{}{}", page.items.len(), if page.next.is_some() { "+" } else { "" })
}

/// `3 running · 1 queued`, the commonest states first.
fn by_state(page: &Page<ListedRun>) -> String {
    let count = |state| page.items.iter().filter(|listed| listed.run.state == state).count();
    let mut counts: Vec<_> = State::ALL.iter().map(|&state| (count(state), state)).filter(|(n, _)| *n > 0).collect();
    counts.sort_by_key(|&(count, _)| std::cmp::Reverse(count));
    let parts: Vec<_> =
        counts.iter().map(|(count, state)| format!("{count} {state}").replace([' ', '-'], "\u{a0}")).collect();
    parts.join("\u{a0}· ")
}
