//! The filters that the forms offer. Their names are the query parameters of the JSON reads, so a filter lives in the
//! URL.

/// One field of a filter form.
pub(crate) struct FilterSpec {
    /// The name of the query parameter.
    pub(crate) name: &'static str,
    pub(crate) label: &'static str,
    /// The placeholder of the empty field.
    pub(crate) example: &'static str,
    /// What the field's menu offers. A field of free text has no choices.
    pub(crate) choices: &'static [Choice],
}

pub(crate) struct Choice {
    pub(crate) value: &'static str,
    pub(crate) label: &'static str,
}

/// The filters that both the list of runs and the pages about cost have.
static COMMON: [FilterSpec; 13] = [
    text_field("label", "Label", "repo:site"),
    text_field("cause", "Cause", "usage-limit"),
    text_field("cardNumber", "Card number", "42"),
    text_field("workKind", "Kind of work", "implement"),
    FilterSpec { name: "kind", label: "Kind of run", example: "", choices: &RUN_KINDS },
    text_field("harness", "Agent", "claude-code"),
    text_field("account", "Agent account", ""),
    text_field("experiment", "Experiment", ""),
    text_field("variant", "Variant", ""),
    text_field("bridgeId", "Bridge id", ""),
    text_field("subjectId", "Subject id", ""),
    text_field("session", "Session", ""),
    text_field("without", "Without", "label:repo"),
];

static ONLY_OF_COST: [FilterSpec; 2] = [text_field("model", "Model", ""), text_field("state", "State", "failed,lost")];

static ONLY_OF_LIST: [FilterSpec; 11] = [
    text_field("model", "Reported model", ""),
    text_field("usedModel", "Used model", ""),
    text_field("workerPool", "Worker pool", ""),
    text_field("sessionId", "Worker session", ""),
    text_field("receivedAfter", "Arrived from", EXAMPLE_DATE),
    text_field("receivedBefore", "Arrived until", EXAMPLE_DATE),
    text_field("endedAfter", "Ended from", EXAMPLE_DATE),
    text_field("endedBefore", "Ended until", EXAMPLE_DATE),
    text_field("from", "Spent from", EXAMPLE_DATE),
    text_field("to", "Spent before", EXAMPLE_DATE),
    text_field("timeZone", "Time zone", "Europe/Berlin"),
];

const EXAMPLE_DATE: &str = "2026-09-13";

const RUN_KINDS: [Choice; 3] = [
    Choice { value: "worker", label: "An agent's work, or a typed prompt" },
    Choice { value: "command", label: "A plain command" },
    Choice { value: "interactive", label: "A session opened from a board" },
];

/// The filters of the list of runs, in the order of its form.
pub(crate) fn of_run_list() -> impl Iterator<Item = &'static FilterSpec> {
    COMMON.iter().chain(&ONLY_OF_LIST)
}

/// The filters of the pages about cost, in the order of their form.
pub(crate) fn of_cost_pages() -> impl Iterator<Item = &'static FilterSpec> {
    ONLY_OF_COST.iter().chain(&COMMON)
}

/// Whether the pages about cost have a filter of this name.
pub(crate) fn is_cost_filter(name: &str) -> bool {
    of_cost_pages().any(|spec| spec.name == name)
}

const fn text_field(name: &'static str, label: &'static str, example: &'static str) -> FilterSpec {
    FilterSpec { name, label, example, choices: &[] }
}
