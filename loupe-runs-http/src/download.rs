//! Answers of any length, which are sent as they are read: every group of spend, and every run of a list.
//!
//! Where the store fails midway the body breaks off, so that no client takes a part for the whole.

mod sessions;

use std::{future::ready, sync::Arc};

use axum::{
    Extension, Json,
    body::Body,
    http::header,
    response::{IntoResponse, Response},
};
use futures_util::{
    Stream, StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};
use loupe_runs::{
    Moment, Project, Result, Runs,
    answer::{ListedRun, SpendAcrossProjects},
    insight::{GroupBy, Spend, SpendGroup, SpendQuery},
    query::{PageRequest, RunFilter},
};
use serde::Serialize;
use serde_json::json;

pub(crate) use self::sessions::{savings_as_csv, sessions_as_csv};
use crate::{questions::MOST_GROUPS, room::Piecewise};

const ROWS_A_PIECE: usize = 100;

/// Whose spend is asked for.
#[derive(Clone)]
pub(crate) enum SpendScope {
    One(Project),
    Several(Vec<Project>),
}

/// An answer about several projects says which.
#[derive(Serialize)]
#[serde(untagged)]
pub(crate) enum SpendAnswer {
    One(Spend),
    Several(SpendAcrossProjects),
}

impl SpendScope {
    pub(crate) fn projects(&self) -> &[Project] {
        match self {
            Self::One(project) => std::slice::from_ref(project),
            Self::Several(projects) => projects,
        }
    }

    pub(crate) async fn spend(&self, runs: &Runs, query: &SpendQuery) -> Result<Spend> {
        match self {
            Self::One(project) => runs.spend(project, query).await,
            Self::Several(projects) => runs.questions().spend_across(projects, query).await,
        }
    }

    /// The same, with the titles of the groups that are sessions.
    pub(crate) async fn named_spend(&self, runs: &Runs, query: &SpendQuery) -> Result<Spend> {
        let mut spend = self.spend(runs, query).await?;
        for project in self.projects() {
            runs.questions().name_sessions(project, query, &mut spend).await?;
        }
        Ok(spend)
    }

    pub(crate) fn answer(&self, spend: Spend) -> SpendAnswer {
        match self {
            Self::One(_) => SpendAnswer::One(spend),
            Self::Several(projects) => SpendAnswer::Several(SpendAcrossProjects::new(spend, projects)),
        }
    }

    async fn spend_at(&self, moment: &Moment, query: &SpendQuery) -> Result<Spend> {
        match self {
            Self::One(project) => moment.spend(project, query).await,
            Self::Several(projects) => moment.spend_across(projects, query).await,
        }
    }

    /// The first page with its groups taken out, and all groups. More than a page of them come from one snapshot.
    async fn all_groups(
        self,
        runs: &Runs,
        query: SpendQuery,
    ) -> Result<(Spend, BoxStream<'static, Result<SpendGroup>>)> {
        let query = query.limited_to(SpendQuery::MAX_LIMIT);
        let mut first = self.spend(runs, &query).await?;
        if first.next.is_none() {
            let groups = std::mem::take(&mut first.groups);
            return Ok((first, stream::iter(groups).map(Ok).boxed()));
        }
        drop(first);
        let moment = runs.questions().at_this_moment().await?;
        let mut first = self.spend_at(&moment, &query).await?;
        let asked = Arc::new((self, moment, query));
        let later = stream::try_unfold(first.next.take(), move |cursor| {
            let asked = Arc::clone(&asked);
            async move {
                let ((scope, moment, query), Some(_)) = (&*asked, &cursor) else { return Result::<_>::Ok(None) };
                let page = scope.spend_at(moment, &query.clone().at(cursor)).await?;
                Ok(Some((stream::iter(page.groups).map(Ok), page.next)))
            }
        });
        let groups = stream::iter(std::mem::take(&mut first.groups)).map(Ok).chain(later.try_flatten());
        Ok((first, groups.boxed()))
    }
}

pub(crate) async fn spend_as_json(runs: &Runs, scope: SpendScope, query: SpendQuery) -> Result<Response> {
    let (mut spend, groups) = scope.clone().all_groups(runs, query).await?;
    if spend.group_count <= MOST_GROUPS {
        spend.groups = groups.try_collect().await?;
        return Ok(Json(scope.answer(spend)).into_response());
    }
    let mut other_keys = json!(scope.answer(spend));
    if let Some(keys) = other_keys.as_object_mut() {
        keys.remove("groups");
    }
    let rows = groups.enumerate().map(|(place, group)| Ok(list_item(place, &group?)));
    let body = framed(r#"{"groups":["#.into(), rows, format!("],{}", &other_keys.to_string()[1..]));
    Ok(([(header::CONTENT_TYPE, "application/json")], body).into_response())
}

/// An item of a JSON list that is sent piece by piece, with the comma before it.
pub(crate) fn list_item(place: usize, item: &impl Serialize) -> String {
    let item = serde_json::to_string(item).expect("the keys of an answer are text");
    if place == 0 { item } else { format!(",{item}") }
}

pub(crate) async fn spend_as_csv(runs: &Runs, scope: SpendScope, query: SpendQuery) -> Result<Response> {
    let group_by = query.group_by().to_vec();
    let names = group_by.iter().flat_map(|by| match by {
        GroupBy::Subject => vec!["subject".into(), "cardNumber".into(), "subjectName".into()],
        GroupBy::Project => vec!["project".into(), "projectName".into()],
        other => vec![other.to_string()],
    });
    let sums = [
        &["runs", "costUsd"][..],
        &TOKENS,
        &["estimatedRuns", "unpricedRuns", "unknownRuns", "failedRuns", "failedCostUsd"],
    ];
    let header = line(names.chain(sums.concat().into_iter().map(String::from)));
    let dimensions: Vec<_> = group_by.iter().map(|by| by.to_string().replace("label:", "")).collect();
    let name = format!("spend-by-{}-{}", dimensions.join("-"), today(runs));

    let (_, groups) = scope.clone().all_groups(runs, query).await?;
    let rows = groups.map_ok(move |group| {
        let keys = group_by.iter().zip(group.keys.iter().map(Option::as_deref)).flat_map(|(by, key)| match by {
            GroupBy::Subject => {
                vec![cell(key), cell(group.card_number), cell(group.subject_name.as_ref())]
            }
            GroupBy::Project => {
                vec![
                    cell(key),
                    cell(scope.projects().iter().find(|it| Some(&*it.id.to_string()) == key).map(|it| &it.name)),
                ]
            }
            _ => vec![cell(key)],
        });
        let sums = group.sums;
        let counts =
            [sums.estimated_runs, sums.unpriced_runs, sums.unknown_runs, sums.failed_runs].map(|it| it.to_string());
        let tokens = [sums.tokens.input, sums.tokens.output, sums.tokens.cache_read, sums.tokens.cache_write];
        let figures = [sums.runs.to_string(), sums.cost.to_string()].into_iter().chain(tokens.map(|it| it.to_string()));
        line(keys.chain(figures).chain(counts).chain([sums.failed_cost.to_string()]))
    });
    Ok(csv_file(&name, header, rows))
}

/// The page `first`, and where it `is_whole` all that follow. The first is read at once, so that it can fail as a whole.
pub(crate) async fn runs_as_csv(
    runs: &Runs,
    project: &Project,
    filter: RunFilter,
    first: PageRequest,
    is_whole: bool,
) -> Result<Response> {
    let asked = Arc::new((runs.clone(), project.clone(), filter));
    let read = move |request: PageRequest| {
        let asked = Arc::clone(&asked);
        async move {
            let page = asked.0.list(&asked.1, &asked.2, request).await?;
            let lines: String = page.items.iter().map(line_of).collect();
            Result::<_>::Ok((
                lines,
                page.next.map(|next| PageRequest::new(ROWS_A_PIECE).unwrap_or(first).at(Some(next))),
            ))
        }
    };
    let (lines, next) = read(first).await?;
    let later = stream::try_unfold(next.filter(|_| is_whole), move |next| {
        let page = next.map(&read);
        async { if let Some(page) = page { page.await.map(Some) } else { Ok(None) } }
    });
    let header = line(RUN_COLUMNS.iter().map(|(name, _)| *name).chain(TOKENS).map(String::from));
    let file = csv_file(&format!("worker-runs-{}", today(runs)), header + &lines, later);
    Ok((Extension(Piecewise), file).into_response())
}

const TOKENS: [&str; 4] = ["tokensIn", "tokensOut", "tokensCacheRead", "tokensCacheWrite"];

type Cell = fn(&ListedRun) -> String;

const RUN_COLUMNS: [(&str, Cell); 21] = [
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
    ("labels", |run| Vec::from_iter(run.labels.iter().map(|(key, value)| format!("{key}:{value}"))).join("; ")),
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

fn line_of(run: &ListedRun) -> String {
    let metrics = &run.metrics;
    let tokens = [metrics.tokens_in, metrics.tokens_out, metrics.tokens_cache_read, metrics.tokens_cache_write];
    line(RUN_COLUMNS.iter().map(|(_, cell)| cell(run)).chain(tokens.map(cell)))
}

/// The day in UTC, for a file's name.
fn today(runs: &Runs) -> String {
    format!("{:.10}", runs.now().to_string())
}

/// An empty one is unknown.
fn cell(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

/// A cell that a spreadsheet would take for a formula gets an apostrophe before it. So does what follows a semicolon, a
/// tab or a line break, since some split a cell there.
fn line(cells: impl IntoIterator<Item = String>) -> String {
    let as_text = |cell: String| {
        let guard = |piece: &str| {
            if piece.trim_start().trim_start_matches('"').starts_with(['=', '+', '-', '@']) { "'" } else { "" }
        };
        cell.split_inclusive([';', '\t', '\r', '\n']).flat_map(|piece| [guard(piece), piece]).collect::<String>()
    };
    let mut writer =
        csv::WriterBuilder::new().terminator(csv::Terminator::CRLF).buffer_capacity(256).from_writer(Vec::new());
    let written = writer.write_record(cells.into_iter().map(as_text)).ok().and_then(|()| writer.into_inner().ok());
    written.and_then(|bytes| String::from_utf8(bytes).ok()).expect("text can be written to memory")
}

fn csv_file(name: &str, start: String, rows: impl Stream<Item = Result<String>> + Send + 'static) -> Response {
    let disposition = format!("attachment; filename=\"{name}.csv\"");
    let headers =
        [(header::CONTENT_TYPE, "text/csv; charset=utf-8"), (header::CONTENT_DISPOSITION, disposition.as_str())];
    // Without the byte order mark, Excel on Windows reads it in the system's code page.
    (headers, framed(format!("\u{feff}{start}"), rows, String::new())).into_response()
}

fn framed(start: String, rows: impl Stream<Item = Result<String>> + Send + 'static, end: String) -> Body {
    // Rows that are at hand go out together, up to a size.
    let pieces = stream::unfold(Box::pin(rows.peekable()), |mut rows| async {
        let mut piece = rows.next().await?;
        while let Ok(text) = &mut piece
            && text.len() < 64 << 10
            && let Some(Ok(more)) = rows.as_mut().next_if(Result::is_ok).await
        {
            text.push_str(&more);
        }
        Some((piece, rows))
    });
    let pieces = pieces.inspect_err(|cause| tracing::warn!(%cause, "breaking a download off"));
    Body::from_stream(stream::once(ready(Ok(start))).chain(pieces).chain(stream::once(ready(Ok(end)))))
}
