//! The filter forms. Their fields are the query parameters of the JSON reads, so a filter lives in the URL.

use loupe_runs::{
    query::{Order, RunFilter},
    value::State,
};

use super::{Visit, format, period::Period};
use crate::params::Params;

/// A field's parameter, its label and an example.
pub(super) type Described = (&'static str, &'static str, &'static str);

const EXAMPLE_TIME: &str = "2026-09-13";

/// Those that the list and spend share.
pub(super) const SHARED: [Described; 13] = [
    ("label", "Label", "repo:site"),
    ("cause", "Cause", "usage-limit"),
    ("cardNumber", "Card number", "42"),
    ("workKind", "Kind of work", "implement"),
    ("kind", "Kind of run", ""),
    ("harness", "Harness", "claude-code"),
    ("account", "Harness account", ""),
    ("experiment", "Experiment", ""),
    ("variant", "Variant", ""),
    ("bridgeId", "Bridge id", ""),
    ("subjectId", "Subject id", ""),
    ("session", "Session", ""),
    ("without", "Without", "label:repo"),
];

/// Those that only the pages about cost have.
const OF_SPEND: [Described; 2] = [("model", "Model", ""), ("state", "State", "failed,lost")];

/// Whether the pages about cost have a filter of this name.
pub(super) fn is_of_spend(name: &str) -> bool {
    OF_SPEND.iter().chain(&SHARED).any(|&(own, ..)| own == name)
}

const OF_THE_LIST: [Described; 11] = [
    ("model", "Reported model", ""),
    ("usedModel", "Used model", ""),
    ("workerPool", "Worker pool", ""),
    ("sessionId", "Worker's session id", ""),
    ("receivedAfter", "Arrived from", EXAMPLE_TIME),
    ("receivedBefore", "Arrived until", EXAMPLE_TIME),
    ("endedAfter", "Ended from", EXAMPLE_TIME),
    ("endedBefore", "Ended until", EXAMPLE_TIME),
    ("from", "Spent from", EXAMPLE_TIME),
    ("to", "Spent before", EXAMPLE_TIME),
    ("timeZone", "Time zone", "Europe/Berlin"),
];

/// The fields whose dates are days of the time zone.
pub(super) const TIMES: [&str; 6] = ["receivedAfter", "receivedBefore", "endedAfter", "endedBefore", "from", "to"];

pub(super) const ORDERS: [(Order, &str); 3] =
    [(Order::Arrival, "Latest first"), (Order::Cost, "Dearest first"), (Order::Duration, "Longest first")];

const KINDS: [(&str, &str); 3] = [
    ("worker", "An agent's job, or a typed prompt"),
    ("command", "A plain command"),
    ("interactive", "A session opened from a board"),
];

pub(super) struct Field {
    pub(super) name: &'static str,
    pub(super) label: &'static str,
    pub(super) example: &'static str,
    pub(super) value: String,
    /// Each with its label. Empty for a field of free text.
    pub(super) choices: &'static [(&'static str, &'static str)],
    pub(super) mistake: Option<String>,
}

impl Field {
    /// A field for each value that is asked for, and an empty one where there is none or a label can be added.
    pub(super) fn all(visit: &Visit, described: &[Described], params: &Params) -> Vec<Self> {
        let fields = |&(name, label, example): &Described| {
            let mut values: Vec<_> = visit.values(name).collect();
            values.extend((values.is_empty() || name == "label").then(String::new));
            let choices = if name == "kind" { &KINDS[..] } else { &[] };
            values.into_iter().map(move |value| Self {
                name,
                label,
                example,
                value,
                choices,
                mistake: params.mistake_in(name),
            })
        };
        described.iter().flat_map(fields).collect()
    }
}

/// That of a page about cost.
pub(super) struct CostForm {
    pub(super) period: Period,
    pub(super) filters: Vec<Field>,
    /// They were all read, so they have their mistakes.
    pub(super) params: Params,
}

impl CostForm {
    pub(super) fn new(visit: &Visit, period: Period, params: Params) -> Self {
        Self { period, filters: Field::all(visit, &[&OF_SPEND[..], &SHARED].concat(), &params), params }
    }

    pub(super) fn has_mistakes(&self) -> bool {
        self.params.check().is_err()
    }

    /// A field as it was typed where the form has a mistake, and otherwise as it was understood.
    pub(super) fn typed_or(&self, visit: &Visit, name: &str, understood: &str) -> String {
        match visit.field(name) {
            Some(typed) if self.has_mistakes() => typed,
            _ => understood.to_owned(),
        }
    }
}

/// That of the list.
pub(super) struct Form {
    pub(super) search: String,
    /// A comma list.
    pub(super) state: String,
    pub(super) order: Order,
    pub(super) needs_attention: bool,
    pub(super) more: Vec<Field>,
}

impl Form {
    pub(super) fn of(visit: &Visit, filter: &RunFilter, params: &Params) -> Self {
        Self {
            search: visit.field("search").unwrap_or_default(),
            state: visit.values("state").collect::<Vec<_>>().join(","),
            order: filter.order,
            needs_attention: filter.needs_attention,
            more: Field::all(visit, &[&SHARED[..], &OF_THE_LIST].concat(), params),
        }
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

    /// The labels of the links to the first page and to the next.
    pub(super) fn pager(&self) -> (&'static str, &'static str) {
        if self.order == Order::Arrival { ("Latest runs", "Older runs") } else { ("First runs", "More runs") }
    }

    pub(super) fn is_set(&self) -> bool {
        let mut texts = self.more.iter().map(|field| &field.value).chain([&self.search, &self.state]);
        self.needs_attention || texts.any(|text| !text.is_empty())
    }
}
