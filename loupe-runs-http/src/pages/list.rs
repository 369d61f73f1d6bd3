//! The list of runs, under a summary of what is open and what needs a person.

use askama::Template;
use axum::{http::StatusCode, response::Response};
use loupe_runs::{
    query::{BridgeStatus, Cursor, Summary},
    report::Violations,
    value::State,
};

use super::{
    Failure, Visit,
    filters::{Form, ORDERS},
    format,
    row::{self, Row},
};
use crate::{download, params::Params};

#[derive(Template)]
#[template(path = "list.html")]
struct ListPage<'a> {
    visit: &'a Visit,
    summary: Summary,
    bridges: Vec<BridgeStatus>,
    form: Form,
    mistakes: Option<Violations>,
    rows: Vec<Row>,
    next: Option<Cursor>,
}

pub(super) async fn page(visit: Visit) -> Result<Response, Failure> {
    let (runs, project, mut params) = (&visit.api.runs, &visit.project, Params::of_query(Some(&visit.query)));
    let (filter, request, is_csv) = (params.run_filter(), params.page(), params.wants_csv());
    let (mistakes, mut rows, mut next) = (params.check().err(), Vec::new(), None);
    if mistakes.is_none() && is_csv {
        return Ok(download::runs_as_csv(runs, project, filter, request, true).await?);
    } else if mistakes.is_none() {
        let page = runs.list(project, &filter, request).await?;
        (rows, next) = (Row::read_all(&visit, page.items).await?, page.next);
        if filter.needs_attention {
            rows = rows.into_iter().map(|row| row.with_dismissal(&visit)).collect();
        }
    }
    let (summary, bridges) = (runs.summary(project).await?, runs.bridges(project).await?);
    let page = ListPage { visit: &visit, summary, bridges, form: Form::of(&visit, &filter), mistakes, rows, next };
    let mut response = visit.show(&page)?;
    if page.mistakes.is_some() && response.status() == StatusCode::OK {
        *response.status_mut() = StatusCode::UNPROCESSABLE_ENTITY;
    }
    Ok(response)
}

impl ListPage<'_> {
    fn bridges_that(&self, are: fn(&BridgeStatus) -> bool) -> usize {
        self.bridges.iter().filter(|status| are(status)).count()
    }

    fn online(&self) -> usize {
        self.bridges_that(|status| status.live)
    }

    fn paused(&self) -> usize {
        self.bridges_that(|status| status.bridge.paused)
    }

    /// `3 running · 1 queued`, of the open runs or of the others.
    fn by_state(&self, open: bool) -> String {
        let counts = self.summary.by_state.iter().filter(|(state, _)| state.is_open() == open);
        let part = |&(state, count): &(State, u64)| {
            format!("{} {state}", format::grouped(count)).replace([' ', '-'], "\u{a0}")
        };
        counts.map(part).collect::<Vec<_>>().join("\u{a0}· ")
    }
}
