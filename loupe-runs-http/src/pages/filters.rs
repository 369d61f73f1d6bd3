//! The filter form of the list. Its fields are the query parameters of the JSON list, so a filter lives in the URL.

use loupe_runs::value::{RunKind, State};

use super::{Visit, format};

const EXAMPLE_TIME: &str = "2026-09-13T10:00:00Z";

/// Each field behind "More filters": its parameter, its label and an example.
const FIELDS: [(&str, &str, &str); 15] = [
    ("cause", "Cause", "usage-limit"),
    ("cardNumber", "Card number", "42"),
    ("workKind", "Kind of work", "implement"),
    ("kind", "Kind of run", ""),
    ("harness", "Harness", "claude-code"),
    ("model", "Model", ""),
    ("account", "Harness account", ""),
    ("workerPool", "Worker pool", ""),
    ("experiment", "Experiment", ""),
    ("variant", "Variant", ""),
    ("receivedAfter", "Arrived from", EXAMPLE_TIME),
    ("receivedBefore", "Arrived until", EXAMPLE_TIME),
    ("bridgeId", "Bridge id", ""),
    ("sessionId", "Session id", ""),
    ("subjectId", "Subject id", ""),
];

pub(super) struct Field {
    pub(super) name: &'static str,
    pub(super) label: &'static str,
    pub(super) example: &'static str,
    pub(super) value: String,
    /// Empty for a field of free text.
    pub(super) choices: Vec<&'static str>,
}

pub(super) struct Form {
    pub(super) search: String,
    /// A comma list.
    pub(super) state: String,
    pub(super) needs_attention: bool,
    pub(super) more: Vec<Field>,
}

impl Form {
    pub(super) fn of(visit: &Visit, needs_attention: bool) -> Self {
        let states: Vec<_> = visit.fields().filter(|(name, _)| name == "state").map(|(_, value)| value).collect();
        let field = |(name, label, example)| {
            let choices = RunKind::ALL.iter().filter(|_| name == "kind").map(|kind| kind.as_str()).collect();
            Field { name, label, example, value: visit.field(name).unwrap_or_default(), choices }
        };
        let search = visit.field("search").unwrap_or_default();
        // A field for each label that is asked for, and one to add another.
        let labels = visit.fields().filter(|(name, _)| name == "label").map(|(_, value)| value).chain([String::new()]);
        let labels = labels.map(|value| Field { value, ..field(("label", "Label", "repo:site")) });
        Self { search, state: states.join(","), needs_attention, more: labels.chain(FIELDS.map(field)).collect() }
    }

    /// The values and labels of the state menu. A list of states from the URL is one more, so that it survives a submit.
    pub(super) fn states(&self) -> Vec<(&str, String)> {
        let mut options = vec![("", "Any state".to_owned()), ("open", "Any open state".to_owned())];
        options.extend(State::ALL.iter().map(|state| (state.as_str(), format::words(state.as_str()))));
        if !options.iter().any(|(value, _)| *value == self.state) {
            options.push((&self.state, self.state.replace(',', ", ")));
        }
        options
    }

    /// The label of the link to the next page.
    pub(super) fn onward(&self) -> &'static str {
        if self.is_set() { "Search older runs" } else { "Older runs" }
    }

    pub(super) fn is_set(&self) -> bool {
        let mut texts = self.more.iter().map(|field| &field.value).chain([&self.search, &self.state]);
        self.needs_attention || texts.any(|text| !text.is_empty())
    }
}
