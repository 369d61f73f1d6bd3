//! Sessions and savings as CSV.

use axum::{
    Extension,
    response::{IntoResponse, Response},
};
use futures_util::stream;
use loupe_runs::{
    Project, Result, Runs,
    insight::{CostParts, LaneCosts, Savings, Session, SessionQuery},
    query::PageRequest,
    value::MicroUsd,
};

use super::{cell, csv_file, line, today};
use crate::room::Piecewise;

const SESSION_COLUMNS: [&str; 15] = [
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

/// With a limit, the file is that one page. The first page is read at once, so that it can fail as a whole.
pub(crate) async fn sessions_as_csv(runs: &Runs, project: &Project, mut query: SessionQuery) -> Result<Response> {
    let name = format!("sessions-{}", today(runs));
    let is_whole = query.limit.is_none();
    query.limit = query.limit.or(Some(PageRequest::MAX_LIMIT));
    let first = Pages { runs: runs.clone(), project: project.clone(), query };
    let (lines, mut next) = first.read().await?;
    if !is_whole {
        next = None;
    }
    let later = stream::try_unfold(next, async |next| match next {
        Some(pages) => pages.read().await.map(Some),
        None => Ok(None),
    });
    let file = csv_file(&name, line(SESSION_COLUMNS.map(String::from)) + &lines, later);
    Ok((Extension(Piecewise), file).into_response())
}

/// The pages of sessions from that of `query` on.
struct Pages {
    runs: Runs,
    project: Project,
    query: SessionQuery,
}

impl Pages {
    /// The lines of the first, and the others.
    async fn read(mut self) -> Result<(String, Option<Self>)> {
        let page = self.runs.questions().sessions(&self.project, &self.query).await?;
        self.query.cursor = page.next;
        Ok((page.sessions.iter().map(line_of).collect(), self.query.cursor.is_some().then_some(self)))
    }
}

fn line_of(session: &Session) -> String {
    let label = |key| cell(session.labels.get(key));
    line([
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

/// A row for the total, for each part, for each lane and for each finding.
pub(crate) fn savings_as_csv(runs: &Runs, savings: &Savings) -> Response {
    let mut text = line(["type", "name", "costUsd", "requests", "advice"].map(String::from));
    let mut add = |kind: &str, name: &str, cost: MicroUsd, requests: Option<u64>, advice: Option<&str>| {
        text += &line([kind.to_owned(), name.to_owned(), cost.to_string(), cell(requests), cell(advice)]);
    };
    add("total", "cost", savings.cost, Some(savings.requests), None);
    if let Some(repriced) = savings.repriced {
        add("total", "repriced", repriced, None, None);
    }
    let CostParts { input, output, cache_read, cache_write, rest, .. } = savings.parts;
    for (name, cost) in
        [("input", input), ("output", output), ("cacheRead", cache_read), ("cacheWrite", cache_write), ("rest", rest)]
    {
        add("part", name, cost, None, None);
    }
    let LaneCosts { main, subagent, compaction, other, rest, .. } = savings.lanes;
    for (name, cost) in
        [("main", main), ("subagent", subagent), ("compaction", compaction), ("other", other), ("rest", rest)]
    {
        add("lane", name, cost, None, None);
    }
    for finding in &savings.findings {
        add("finding", finding.kind.as_str(), finding.cost, Some(finding.requests), Some(&finding.advice));
    }
    csv_file(&format!("savings-{}", today(runs)), text, stream::empty())
}
