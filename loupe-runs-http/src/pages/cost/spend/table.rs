//! A page of the groups of spend, each with a link to its runs.

use std::collections::HashMap;

use loupe_runs::insight::{GroupBy, GroupCursor, SpendGroup, SpendQuery, Sums};

use super::group_link::GroupLink;
use crate::{
    pages::{cost::period::Period, failure::Failure, format, scale, visit::Visit},
    spend_scope::SpendScope,
};

pub(super) struct Table {
    pub(super) heading: String,
    pub(super) rows: Vec<Row>,
    /// The number of groups on all pages.
    pub(super) count: u64,
    pub(super) next: Option<GroupCursor>,
}

pub(super) struct Row {
    pub(super) name: String,
    pub(super) link: String,
    pub(super) sums: Sums,
    /// The group's cost, in percent of that of the dearest group on the page.
    pub(super) percent: f64,
}

/// The names of projects and bridges, by id.
type Names = HashMap<String, String>;

impl Table {
    pub(super) async fn read(
        visit: &Visit,
        scope: &SpendScope,
        period: &Period,
        query: SpendQuery,
    ) -> Result<Self, Failure> {
        let groupings = query.group_by();
        let spend = scope.spend_with_titles(&visit.api.runs, &query).await?;
        let names = read_names(visit, scope, groupings).await?;

        let dearest = spend.groups.iter().map(|group| group.sums.cost).max().unwrap_or_default();
        let mut rows = Vec::new();
        for group in &spend.groups {
            rows.push(Row {
                name: group_name(group, groupings, &names),
                link: group_link(visit, scope, period, group, groupings),
                sums: group.sums,
                percent: scale::percent(group.sums.cost.get(), dearest.get()),
            });
        }

        let heading = groupings.iter().map(heading).collect::<Vec<_>>().join(" · ");
        Ok(Self { heading, rows, count: spend.group_count as u64, next: spend.next })
    }
}

/// What the pages call a grouping.
pub(super) fn heading(grouping: &GroupBy) -> String {
    match grouping {
        GroupBy::Subject => "Card, job or session".to_owned(),
        GroupBy::WorkKind => "Kind of work".to_owned(),
        GroupBy::Harness => "Agent".to_owned(),
        GroupBy::Account => "Agent account".to_owned(),
        GroupBy::Label(key) => format::words(key),
        other => format::words(&other.to_string()),
    }
}

/// The names of the scope's projects, and of their bridges if the table is grouped by bridge.
async fn read_names(visit: &Visit, scope: &SpendScope, groupings: &[GroupBy]) -> Result<Names, Failure> {
    let mut names: Names =
        scope.projects().iter().map(|project| (project.id.to_string(), project.name.clone())).collect();
    if !groupings.contains(&GroupBy::Bridge) {
        return Ok(names);
    }
    for project in scope.projects() {
        for bridge in visit.api.runs.bridges().list(project).await? {
            if let Some(name) = bridge.name {
                names.insert(bridge.id.to_string(), name.to_string());
            }
        }
    }
    Ok(names)
}

/// The name of a group, which has a part for each grouping.
fn group_name(group: &SpendGroup, groupings: &[GroupBy], names: &Names) -> String {
    let mut parts = Vec::new();
    for (grouping, key) in groupings.iter().zip(&group.keys) {
        let Some(key) = key else {
            parts.push(format!("No {}", heading(grouping).to_lowercase()));
            continue;
        };
        if let Some(title) = &group.session_title
            && *grouping == session_grouping(groupings)
        {
            parts.push(title.clone());
            continue;
        }
        parts.push(match (grouping, &group.subject_type) {
            (GroupBy::Subject, Some(kind)) => {
                format::subject(kind, key, group.card_number, group.subject_name.as_deref())
            }
            (GroupBy::Bridge | GroupBy::Project, _) => names.get(key).unwrap_or(key).clone(),
            _ => key.clone(),
        });
    }
    parts.join(" · ")
}

/// A link to the group's session if it is one and the table is about one project, and otherwise to its runs.
fn group_link(visit: &Visit, scope: &SpendScope, period: &Period, group: &SpendGroup, groupings: &[GroupBy]) -> String {
    if matches!(scope, SpendScope::One(_))
        && group.session_title.is_some()
        && let Some(session) = session_id(group, groupings)
    {
        return visit.session_page(session);
    }

    let mut link = GroupLink::new(visit, scope, period);
    for (grouping, key) in groupings.iter().zip(&group.keys) {
        link.narrow_to(grouping, key.as_deref());
    }
    link.finish()
}

/// The key of `group` that its session title stands for.
fn session_id<'a>(group: &'a SpendGroup, groupings: &[GroupBy]) -> Option<&'a str> {
    let session_grouping = session_grouping(groupings);
    let index = groupings.iter().position(|grouping| *grouping == session_grouping)?;
    group.keys.get(index)?.as_deref()
}

/// The grouping whose key a group's session title stands for. Without a grouping by session, a subject can be a
/// session.
fn session_grouping(groupings: &[GroupBy]) -> GroupBy {
    if groupings.contains(&GroupBy::Session) { GroupBy::Session } else { GroupBy::Subject }
}
