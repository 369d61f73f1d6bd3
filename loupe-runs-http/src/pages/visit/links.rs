//! Links from the page of a visit to itself and to other pages.

use axum::http::{Uri, header};
use form_urlencoded::Serializer;

use super::Visit;
use crate::pages::filter_specs;

/// The sections that take the same period and filters.
const COST_SECTIONS: [&str; 4] = ["spend", "sessions", "savings", "people"];
/// The fields that give those sections their period.
const PERIOD_FIELDS: [&str; 4] = ["from", "to", "days", "timeZone"];

impl Visit {
    /// A link to this page with the field `name` set to `value`. See [`link_with_all`](Self::link_with_all).
    pub(crate) fn link_with(&self, name: &str, value: impl ToString) -> String {
        self.link_with_all(&[(name, value.to_string())])
    }

    /// A link to this page with some fields changed. An empty value removes its field. The present cursor is dropped,
    /// so a list starts again from its first page.
    pub(crate) fn link_with_all(&self, changes: &[(&str, String)]) -> String {
        format!("?{}", self.changed_query(changes, |name| name != "cursor"))
    }

    /// A link to this page without one value of a field that can have several, and without the cursor.
    pub(crate) fn link_without(&self, name: &str, value: &str) -> String {
        let mut query = Serializer::new(String::new());
        for (field_name, field_value) in self.fields() {
            let is_removed = field_name == name && field_value == value;
            if !is_removed && field_name != "cursor" {
                query.append_pair(&field_name, &field_value);
            }
        }
        format!("?{}", query.finish())
    }

    /// A link to the list of the runs for which the filter `name` has `value`.
    pub(crate) fn runs_with(&self, name: &str, value: &str) -> String {
        let filter = Serializer::new(String::new()).append_pair(name, value).finish();
        format!("{}/worker-runs?{filter}", self.base)
    }

    /// A link to a page about cost, with the fields in `changes`. From another page about cost, the link also keeps the
    /// period and the filters.
    pub(crate) fn cost_page(&self, section: &str, changes: &[(&str, String)]) -> String {
        let is_on_cost_page = COST_SECTIONS.contains(&self.section.as_str());
        let query = self.changed_query(changes, |name| {
            is_on_cost_page && (PERIOD_FIELDS.contains(&name) || filter_specs::is_cost_filter(name))
        });
        if query.is_empty() { format!("{}/{section}", self.base) } else { format!("{}/{section}?{query}", self.base) }
    }

    /// A [`cost_page`](Self::cost_page) with one change.
    pub(crate) fn cost_page_with(&self, section: &str, name: &str, value: &str) -> String {
        self.cost_page(section, &[(name, value.to_owned())])
    }

    /// A link to a session's page. The id needs no escaping, since it has only characters that a path takes.
    pub(crate) fn session_page(&self, id: &str) -> String {
        format!("{}/sessions/{id}", self.base)
    }

    /// Where the tab of a section leads.
    pub(crate) fn tab(&self, section: &str) -> String {
        if COST_SECTIONS.contains(&section) && section != self.section {
            self.cost_page(section, &[])
        } else {
            format!("{}/{section}", self.base)
        }
    }

    /// Whether this page belongs to the tab of `section`. The digest has no tab of its own, and belongs to spend.
    pub(crate) fn is_in(&self, section: &str) -> bool {
        self.section == section || (self.section == "digest" && section == "spend")
    }

    /// What [`base`](Self::base) is for the project with this id.
    pub(crate) fn base_of(&self, project_id: &str) -> String {
        let (projects, _own_id) = self.base.rsplit_once('/').unwrap_or_default();
        format!("{projects}/{project_id}")
    }

    /// The page that a form was sent from, below [`base`](Self::base). It is `None` if the referrer's path is not
    /// below that.
    pub(crate) fn referring_page(&self) -> Option<String> {
        let referrer: Uri = self.headers.get(header::REFERER)?.to_str().ok()?.parse().ok()?;
        let page = referrer.path_and_query()?.as_str().strip_prefix(&self.base)?.strip_prefix('/')?;
        Some(page.to_owned())
    }

    /// A query string of those present fields whose name `is_kept`, with `changes` applied.
    fn changed_query(&self, changes: &[(&str, String)], is_kept: impl Fn(&str) -> bool) -> String {
        let mut query = Serializer::new(String::new());
        for (name, value) in self.fields() {
            let is_changed = changes.iter().any(|(changed, _)| *changed == name);
            if !is_changed && is_kept(&name) {
                query.append_pair(&name, &value);
            }
        }
        for (name, value) in changes {
            if !value.is_empty() {
                query.append_pair(name, value);
            }
        }
        query.finish()
    }
}
