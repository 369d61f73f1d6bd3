//! The list of runs as CSV.

use axum::{
    Extension,
    response::{IntoResponse, Response},
};
use futures_util::stream;
use loupe_runs::{
    Project, Result, Runs,
    answer::ListedRun,
    query::{PageRequest, RunFilter},
};

use super::csv::{self, TOKEN_COLUMNS, cell};
use crate::memory::ReservePerChunk;

/// The number of runs on each page after the first.
const PAGE_SIZE: usize = 100;

/// Makes one cell of a run's line.
type CellOf = fn(&ListedRun) -> String;

/// The name and the cell of each column. The [`TOKEN_COLUMNS`] follow these.
const COLUMNS: [(&str, CellOf); 21] = [
    ("id", |run| run.id.to_string()),
    ("title", |run| cell(run.title.as_ref())),
    ("state", |run| run.state.to_string()),
    ("cause", |run| cell(run.cause.as_ref().map(|cause| &cause.kind))),
    ("reason", |run| cell(run.reason.as_ref())),
    ("kind", |run| run.kind.to_string()),
    ("subjectType", |run| run.subject.kind().to_string()),
    ("subjectId", |run| run.subject.id().to_string()),
    ("cardNumber", |run| cell(run.subject.card_number())),
    ("workKind", |run| cell(run.work.kind.as_ref())),
    ("labels", labels_cell),
    ("harness", |run| cell(run.harness.name.as_ref())),
    ("account", |run| cell(run.harness.account.as_ref())),
    ("model", |run| cell(run.harness.model.as_ref())),
    ("bridgeId", |run| cell(run.bridge)),
    ("receivedAt", |run| run.received_at.to_string()),
    ("startedAt", |run| cell(run.started_at)),
    ("endedAt", |run| cell(run.ended_at)),
    ("durationMs", |run| cell(run.metrics.duration_ms)),
    ("costUsd", |run| cell(run.metrics.cost)),
    ("usageSource", |run| cell(run.usage.as_ref().map(|usage| usage.source()))),
];

/// How much of a list a file has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Extent {
    OnePage,
    AllPages,
}

/// The runs that match `filter`, from the page `first` on. That page is read before the response begins, so that its
/// failure still gets an error status.
pub(crate) async fn runs_as_csv(
    runs: &Runs,
    project: &Project,
    filter: RunFilter,
    first: PageRequest,
    extent: Extent,
) -> Result<Response> {
    let pager = Pager { runs: runs.clone(), project: project.clone(), filter, request: first };
    let (first_lines, mut next) = pager.read_page().await?;
    if extent == Extent::OnePage {
        next = None;
    }
    let later_lines = stream::try_unfold(next, async |next| match next {
        Some(pager) => pager.read_page().await.map(Some),
        None => Ok(None),
    });

    let header = csv::line(COLUMNS.iter().map(|(name, _)| *name).chain(TOKEN_COLUMNS).map(String::from));
    let file = csv::file(&csv::file_name("worker-runs", runs), header + &first_lines, later_lines);
    Ok((Extension(ReservePerChunk), file).into_response())
}

/// A position in a list of runs.
struct Pager {
    runs: Runs,
    project: Project,
    filter: RunFilter,
    request: PageRequest,
}

impl Pager {
    /// The lines of the page at this position, and the position of the next page if there is one.
    async fn read_page(mut self) -> Result<(String, Option<Self>)> {
        let page = self.runs.list(&self.project, &self.filter, self.request).await?;
        let lines = page.items.iter().map(line_of).collect();
        if page.next.is_none() {
            return Ok((lines, None));
        }
        self.request = PageRequest::new(PAGE_SIZE).unwrap_or(self.request).at(page.next);
        Ok((lines, Some(self)))
    }
}

fn line_of(run: &ListedRun) -> String {
    let metrics = &run.metrics;
    let tokens = [metrics.tokens_in, metrics.tokens_out, metrics.tokens_cache_read, metrics.tokens_cache_write];
    csv::line(COLUMNS.iter().map(|(_, cell_of)| cell_of(run)).chain(tokens.map(cell)))
}

fn labels_cell(run: &ListedRun) -> String {
    let labels: Vec<_> = run.labels.iter().map(|(key, value)| format!("{key}:{value}")).collect();
    labels.join("; ")
}
