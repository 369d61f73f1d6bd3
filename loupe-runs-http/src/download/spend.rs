//! All groups of spend, as JSON or as CSV.

use std::mem;

use axum::{
    Json,
    response::{IntoResponse, Response},
};
use futures_util::{
    StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};
use loupe_runs::{
    Moment, Result, Runs,
    insight::{GroupBy, GroupCursor, Spend, SpendGroup, SpendQuery},
};
use serde_json::json;

use super::{
    chunks,
    csv::{self, TOKEN_COLUMNS, cell},
    json,
};
use crate::{request::MAX_GROUPS, spend_scope::SpendScope};

/// The usual answer of spend, but with all groups on one page.
pub(crate) async fn spend_as_json(runs: &Runs, scope: SpendScope, query: SpendQuery) -> Result<Response> {
    let AllGroups { mut totals, groups } = AllGroups::read(runs, scope.clone(), query).await?;
    if totals.group_count <= MAX_GROUPS {
        totals.groups = groups.try_collect().await?;
        return Ok(Json(scope.answer(totals)).into_response());
    }

    // The object begins with the streamed groups. Its other keys follow them, without their own opening brace.
    let mut other_keys = json!(scope.answer(totals));
    if let Some(keys) = other_keys.as_object_mut() {
        keys.remove("groups");
    }
    let start = r#"{"groups":["#.to_owned();
    let items = groups.enumerate().map(|(index, group)| Ok(json::list_item(index, &group?)));
    let end = format!("],{}", &other_keys.to_string()[1..]);
    Ok(json::response(chunks::body(start, items, end)))
}

/// A file with a line for each group.
pub(crate) async fn spend_as_csv(runs: &Runs, scope: SpendScope, query: SpendQuery) -> Result<Response> {
    let groupings = query.group_by().to_vec();
    let header = header(&groupings);
    let grouping_names: Vec<_> = groupings.iter().map(|grouping| grouping.to_string().replace("label:", "")).collect();
    let name = csv::file_name(&format!("spend-by-{}", grouping_names.join("-")), runs);

    let groups = AllGroups::read(runs, scope.clone(), query).await?.groups;
    let lines = groups.map_ok(move |group| line_of(&group, &groupings, &scope));
    Ok(csv::file(&name, header, lines))
}

/// The answer to a query of spend, however many groups it has.
struct AllGroups {
    /// The answer without its groups.
    totals: Spend,
    groups: BoxStream<'static, Result<SpendGroup>>,
}

impl AllGroups {
    /// If there is more than one page of groups, all pages are read from one snapshot.
    async fn read(runs: &Runs, scope: SpendScope, query: SpendQuery) -> Result<Self> {
        let query = query.limited_to(SpendQuery::MAX_LIMIT);
        let mut spend = scope.spend(runs, &query).await?;
        if spend.next.is_none() {
            let groups = stream::iter(mem::take(&mut spend.groups)).map(Ok).boxed();
            return Ok(Self { totals: spend, groups });
        }
        // This page is not from the snapshot. Its memory is freed before it is read again.
        drop(spend);

        let snapshot = runs.questions().at_this_moment().await?;
        let mut spend = scope.spend_in(&snapshot, &query).await?;
        let pager = Pager { scope, snapshot, query, cursor: spend.next.take() };
        let first_page = stream::iter(mem::take(&mut spend.groups)).map(Ok);
        let later_pages = stream::try_unfold(pager, Pager::read_page).map_ok(|groups| stream::iter(groups).map(Ok));
        Ok(Self { totals: spend, groups: first_page.chain(later_pages.try_flatten()).boxed() })
    }
}

/// A position in the groups of a snapshot.
struct Pager {
    scope: SpendScope,
    snapshot: Moment,
    query: SpendQuery,
    /// Where the next page begins. It is `None` after the last page.
    cursor: Option<GroupCursor>,
}

impl Pager {
    /// The groups of the next page, if there is one, and the position after them.
    async fn read_page(mut self) -> Result<Option<(Vec<SpendGroup>, Self)>> {
        let Some(cursor) = self.cursor.take() else { return Ok(None) };
        let query = self.query.clone().at(Some(cursor));
        let page = self.scope.spend_in(&self.snapshot, &query).await?;
        self.cursor = page.next;
        Ok(Some((page.groups, self)))
    }
}

/// The names of the columns, in the order of the cells of [`line_of`].
fn header(groupings: &[GroupBy]) -> String {
    let mut names = Vec::new();
    for grouping in groupings {
        match grouping {
            GroupBy::Subject => names.extend(["subject", "cardNumber", "subjectName"].map(String::from)),
            GroupBy::Project => names.extend(["project", "projectName"].map(String::from)),
            other => names.push(other.to_string()),
        }
    }
    names.extend(["runs", "costUsd"].map(String::from));
    names.extend(TOKEN_COLUMNS.map(String::from));
    names.extend(["estimatedRuns", "unpricedRuns", "unknownRuns", "failedRuns", "failedCostUsd"].map(String::from));
    csv::line(names)
}

fn line_of(group: &SpendGroup, groupings: &[GroupBy], scope: &SpendScope) -> String {
    let mut key_cells = Vec::new();
    for (grouping, key) in groupings.iter().zip(&group.keys) {
        key_cells.push(cell(key.as_deref()));
        match grouping {
            GroupBy::Subject => key_cells.extend([cell(group.card_number), cell(group.subject_name.as_ref())]),
            GroupBy::Project => key_cells.push(cell(project_name(scope, key.as_deref()))),
            _ => {}
        }
    }

    let sums = &group.sums;
    let sum_cells = [
        sums.runs.to_string(),
        sums.cost.to_string(),
        sums.tokens.input.to_string(),
        sums.tokens.output.to_string(),
        sums.tokens.cache_read.to_string(),
        sums.tokens.cache_write.to_string(),
        sums.estimated_runs.to_string(),
        sums.unpriced_runs.to_string(),
        sums.unknown_runs.to_string(),
        sums.failed_runs.to_string(),
        sums.failed_cost.to_string(),
    ];
    csv::line(key_cells.into_iter().chain(sum_cells))
}

fn project_name<'a>(scope: &'a SpendScope, id: Option<&str>) -> Option<&'a str> {
    let id = id?;
    let project = scope.projects().iter().find(|project| project.id.to_string() == id)?;
    Some(&project.name)
}
