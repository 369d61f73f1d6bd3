//! The link from a group of spend to the runs that it sums.

use jiff::{ToSpan, civil::Date};
use loupe_runs::insight::GroupBy;

use crate::{
    pages::{
        cost::period::{Bounds, Period},
        filter_specs,
        visit::Visit,
    },
    spend_scope::SpendScope,
};

/// Builds a link to the list of runs, with the page's filters and the group's own.
///
/// A list is always of one project. So if the runs may be in several, the link leads to the group's spend by project.
pub(super) struct GroupLink<'a> {
    visit: &'a Visit,
    period: &'a Period,
    /// The name and the value of each filter.
    filters: Vec<(String, String)>,
    bounds: Bounds,
    /// The one project that the runs are in, if that is known.
    project_id: Option<String>,
}

impl<'a> GroupLink<'a> {
    /// A link with the period and the filters of the page.
    pub(super) fn new(visit: &'a Visit, scope: &SpendScope, period: &'a Period) -> Self {
        let filters = visit.fields().filter(|(name, _)| filter_specs::is_cost_filter(name)).collect();
        let project_id = match scope {
            SpendScope::One(project) => Some(project.id.to_string()),
            SpendScope::Several(_) => None,
        };
        Self { visit, period, filters, bounds: period.bounds, project_id }
    }

    /// Narrows the link to the runs that have `key` in `grouping`.
    pub(super) fn narrow_to(&mut self, grouping: &GroupBy, key: Option<&str>) {
        let Some(key) = key else {
            self.add_filter("without", grouping.to_string());
            return;
        };
        match grouping {
            GroupBy::Project => self.project_id = Some(key.to_owned()),
            GroupBy::Label(label) => self.add_filter("label", format!("{label}:{key}")),
            GroupBy::Subject => self.set_filter("subjectId", key),
            GroupBy::Bridge => self.set_filter("bridgeId", key),
            by_time if by_time.is_time() => self.narrow_period(by_time, key),
            other => self.set_filter(&other.to_string(), key),
        }
    }

    pub(super) fn finish(self) -> String {
        let mut query = form_urlencoded::Serializer::new(String::new());
        for (name, value) in &self.filters {
            // What spend calls `model` is `usedModel` in the list.
            let name = if name == "model" && self.project_id.is_some() { "usedModel" } else { name };
            query.append_pair(name, value);
        }
        for (name, bound) in [("from", self.bounds.from), ("to", self.bounds.before)] {
            if bound.is_some() {
                query.append_pair(name, &self.period.to_param(&bound));
            }
        }
        query.append_pair("timeZone", self.period.zone.name());

        match &self.project_id {
            Some(project_id) => {
                query.append_pair("order", "cost");
                format!("{}/worker-runs?{}", self.visit.base_of(project_id), query.finish())
            }
            None => {
                query.append_pair("days", "all").append_pair("projects", "all");
                format!("?{}", query.finish())
            }
        }
    }

    /// Sets a filter that has only one value.
    fn set_filter(&mut self, name: &str, value: &str) {
        self.filters.retain(|(other_name, _)| other_name != name);
        self.filters.push((name.to_owned(), value.to_owned()));
    }

    /// Adds a value to a filter that can have several.
    fn add_filter(&mut self, name: &str, value: String) {
        let filter = (name.to_owned(), value);
        self.filters.retain(|other| *other != filter);
        self.filters.push(filter);
    }

    /// Narrows the period to its overlap with the day, the week or the month that `key` names.
    fn narrow_period(&mut self, grouping: &GroupBy, key: &str) {
        let (first_day, length) = match grouping {
            GroupBy::Month => (format!("{key}-01"), 1.month()),
            GroupBy::Week => (key.to_owned(), 1.week()),
            _ => (key.to_owned(), 1.day()),
        };
        let Ok(first_day) = first_day.parse::<Date>() else { return };

        let start = self.period.zone.start_of(first_day);
        let end = self.period.zone.start_of(first_day.saturating_add(length));
        self.bounds.from = Some(self.bounds.from.unwrap_or(start).max(start));
        self.bounds.before = Some(self.bounds.before.unwrap_or(end).min(end));
    }
}
