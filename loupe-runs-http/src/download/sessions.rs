//! The list of sessions as CSV.

use axum::{
    Extension,
    response::{IntoResponse, Response},
};
use futures_util::stream;
use loupe_runs::{
    Project, Result, Runs,
    insight::{Session, SessionQuery},
    query::PageRequest,
};

use super::csv::{self, cell};
use crate::memory::ReservePerChunk;

const COLUMNS: [&str; 15] = [
    "id",
    "title",
    "user",
    "repo",
    "branch",
    "harness",
    "startedAt",
    "endedAt",
    "runs",
    "requests",
    "costUsd",
    "unpricedRuns",
    "unknownRuns",
    "peakContextTokens",
    "diagnosis",
];

/// The sessions that `query` asks for: one page if it has a limit, and otherwise all. The first page is read before the
/// response begins, so that its failure still gets an error status.
pub(crate) async fn sessions_as_csv(runs: &Runs, project: &Project, mut query: SessionQuery) -> Result<Response> {
    let name = csv::file_name("sessions", runs);
    let is_one_page = query.limit.is_some();
    query.limit = query.limit.or(Some(PageRequest::MAX_LIMIT));

    let pager = Pager { runs: runs.clone(), project: project.clone(), query };
    let (first_lines, mut next) = pager.read_page().await?;
    if is_one_page {
        next = None;
    }
    let later_lines = stream::try_unfold(next, async |next| match next {
        Some(pager) => pager.read_page().await.map(Some),
        None => Ok(None),
    });

    let header = csv::line(COLUMNS.map(String::from));
    let file = csv::file(&name, header + &first_lines, later_lines);
    Ok((Extension(ReservePerChunk), file).into_response())
}

/// A position in a list of sessions.
struct Pager {
    runs: Runs,
    project: Project,
    query: SessionQuery,
}

impl Pager {
    /// The lines of the page at this position, and the position of the next page if there is one.
    async fn read_page(mut self) -> Result<(String, Option<Self>)> {
        let page = self.runs.questions().sessions(&self.project, &self.query).await?;
        let lines = page.sessions.iter().map(line_of).collect();
        if page.next.is_none() {
            return Ok((lines, None));
        }
        self.query.cursor = page.next;
        Ok((lines, Some(self)))
    }
}

fn line_of(session: &Session) -> String {
    let label = |key| cell(session.labels.get(key));
    csv::line([
        cell(Some(&session.id)),
        cell(Some(&session.title)),
        label("user"),
        label("repo"),
        label("branch"),
        cell(session.harness.as_ref()),
        session.started_at.to_string(),
        cell(session.ended_at),
        session.runs.to_string(),
        session.requests.to_string(),
        session.cost.to_string(),
        session.unpriced_runs.to_string(),
        session.unknown_runs.to_string(),
        cell(session.peak_context_tokens),
        cell(Some(&session.diagnosis)),
    ])
}
