//! A page of the groups of spend, each with a link to its runs.

use std::collections::HashMap;

use jiff::{ToSpan, civil::Date};
use loupe_runs::insight::{GroupBy, GroupCursor, SpendGroup, SpendQuery, Sums};

use crate::{
    download::SpendScope,
    pages::{
        Failure, Visit, filters,
        format::{self, percent},
        period::Period,
    },
};

pub(super) struct Table {
    pub(super) heading: String,
    pub(super) rows: Vec<Row>,
    /// On all pages.
    pub(super) count: u64,
    pub(super) next: Option<GroupCursor>,
}

pub(super) struct Row {
    pub(super) name: String,
    pub(super) link: String,
    pub(super) sums: Sums,
    /// Of the dearest group on the page.
    pub(super) percent: f64,
}

impl Table {
    pub(super) async fn read(
        visit: &Visit,
        scope: &SpendScope,
        period: &Period,
        query: SpendQuery,
    ) -> Result<Self, Failure> {
        let (group_by, spend) = (query.group_by(), scope.named_spend(&visit.api.runs, &query).await?);
        let mut names: HashMap<_, _> = scope.projects().iter().map(|it| (it.id.to_string(), it.name.clone())).collect();
        for project in scope.projects().iter().filter(|_| group_by.contains(&GroupBy::Bridge)) {
            let bridges = visit.api.runs.bridges().list(project).await?.into_iter();
            names.extend(bridges.filter_map(|bridge| Some((bridge.id.to_string(), bridge.name?.to_string()))));
        }
        let dearest = spend.groups.iter().map(|group| group.sums.cost).max().unwrap_or_default();
        let row = |group: &SpendGroup| {
            let keys = || group_by.iter().zip(group.keys.iter().map(Option::as_deref));
            // The grouping whose key the title stands for.
            let titled = [GroupBy::Session, GroupBy::Subject].into_iter().find(|by| group_by.contains(by));
            let titled = group.session_title.as_ref().and(titled.as_ref());
            let name = keys().map(|(by, key)| match (by, key, &group.subject_type) {
                (GroupBy::Session | GroupBy::Subject, Some(_), _) if titled == Some(by) => {
                    group.session_title.clone().unwrap_or_default()
                }
                (GroupBy::Subject, Some(id), Some(kind)) => {
                    format::subject(kind, id, group.card_number, group.subject_name.as_deref())
                }
                (GroupBy::Bridge | GroupBy::Project, Some(id), _) => {
                    names.get(id).map_or(id, String::as_str).to_owned()
                }
                (_, Some(key), _) => key.to_owned(),
                (_, None, _) => format!("No {}", heading(by).to_lowercase()),
            });
            let is_across = matches!(scope, SpendScope::Several(_));
            let link = match keys().find(|&(by, _)| titled == Some(by)) {
                Some((_, Some(session))) if !is_across => visit.session_page(session),
                _ => link_to_runs(visit, period, keys(), is_across),
            };
            Row {
                name: Vec::from_iter(name).join(" · "),
                link,
                sums: group.sums,
                percent: percent(group.sums.cost, dearest),
            }
        };
        Ok(Self {
            heading: group_by.iter().map(heading).collect::<Vec<_>>().join(" · "),
            rows: spend.groups.iter().map(row).collect(),
            count: spend.group_count as u64,
            next: spend.next,
        })
    }
}

pub(super) fn heading(by: &GroupBy) -> String {
    match by {
        GroupBy::Subject => "Card, job or session".to_owned(),
        GroupBy::WorkKind => "Kind of work".to_owned(),
        GroupBy::Label(key) => format::words(key),
        other => format::words(&other.to_string()),
    }
}

/// The list under the page's filters and the group's own. Where the runs may be in several projects, the group's spend
/// by project comes between.
fn link_to_runs<'a>(
    visit: &Visit,
    period: &Period,
    keys: impl Iterator<Item = (&'a GroupBy, Option<&'a str>)>,
    is_across: bool,
) -> String {
    let mut filters: Vec<_> = visit.fields().filter(|(name, _)| filters::is_of_spend(name)).collect();
    let (mut from, mut before, mut project) =
        (period.from, period.before, (!is_across).then(|| visit.project.id.to_string()));
    for (by, key) in keys {
        let (name, value) = match (by, key) {
            (_, None) => ("without".to_owned(), by.to_string()),
            (GroupBy::Project, Some(id)) => {
                project = Some(id.to_owned());
                continue;
            }
            (_, Some(key)) if by.is_time() => {
                if let Some([start, end]) = days_of(by, key).map(|days| days.map(|day| period.zone.start_of(day))) {
                    (from, before) = (from.max(Some(start)), Some(before.map_or(end, |before| before.min(end))));
                }
                continue;
            }
            (GroupBy::Label(label), Some(value)) => ("label".to_owned(), format!("{label}:{value}")),
            (GroupBy::Subject | GroupBy::Bridge, Some(id)) => (format!("{by}Id"), id.to_owned()),
            (_, Some(key)) => (by.to_string(), key.to_owned()),
        };
        filters.retain(|held| held.0 != name || (["label", "without"].contains(&&*name) && held.1 != value));
        filters.push((name, value));
    }

    let mut query = form_urlencoded::Serializer::new(String::new());
    for (name, value) in &filters {
        query.append_pair(if name == "model" && project.is_some() { "usedModel" } else { name }, value);
    }
    query.extend_pairs(
        [("from", from), ("to", before)].iter().filter(|it| it.1.is_some()).map(|it| (it.0, period.text(&it.1))),
    );
    query.append_pair("timeZone", period.zone.name());
    match project {
        Some(project) => {
            format!("{}/worker-runs?{}", visit.base_of(&project), query.append_pair("order", "cost").finish())
        }
        None => format!("?{}", query.extend_pairs([("days", "all"), ("projects", "all")]).finish()),
    }
}

/// The first day of a period, and that of the next.
fn days_of(unit: &GroupBy, key: &str) -> Option<[Date; 2]> {
    let (first, length) = match unit {
        GroupBy::Month => (format!("{key}-01"), 1.month()),
        GroupBy::Week => (key.to_owned(), 1.week()),
        _ => (key.to_owned(), 1.day()),
    };
    first.parse().ok().map(|first: Date| [first, first.saturating_add(length)])
}
