//! The parameters of paths and queries. Each field is a parameter, and a client reads its doc comment.

#![expect(dead_code, reason = "these types only describe what `Params` reads")]

use loupe_runs::{
    insight::{GroupBy, GroupCursor, SessionOrder},
    query::{Cursor, Order, PageRequest},
    value::*,
};
use schemars::JsonSchema;

/// Names a project.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub(super) struct ProjectPath {
    /// The project's id or slug.
    #[schemars(length(min = 1))]
    handle: String,
}

/// Names a bridge.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub(super) struct BridgePath {
    /// The bridge's id.
    bridge_id: BridgeId,
}

/// Names a session in a bridge's report.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub(super) struct ReportedSessionPath {
    /// The session's id.
    session_id: SessionId,
}

/// Names a run in a bridge's report.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub(super) struct ReportedRunPath {
    /// The bridge's id of the run.
    run_id: RunKey,
}

/// Names a run in a read or a control.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub(super) struct RunPath {
    /// The run's `id`, or a `runKey` that only one run has.
    run_id: RunId,
}

/// Names a command.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub(super) struct CommandPath {
    /// The command's id.
    command_id: CommandId,
}

/// Names a pin.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub(super) struct PinPath {
    /// The experiment.
    experiment: ExperimentName,
    /// The card's id.
    card_id: SubjectId,
}

/// Names an experiment.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub(super) struct ExperimentPath {
    /// The experiment, such as `impl-model`. Runs carry it as `experiment`.
    name: ExperimentName,
}

/// Names a budget.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub(super) struct BudgetPath {
    /// The budget's name.
    name: BudgetName,
}

/// Names a job.
#[derive(JsonSchema)]
pub(super) struct JobPath {
    /// The job's name, which its runs have as their label `job`.
    name: LabelValue,
}

/// A page of rows.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub(super) struct Paging {
    /// The most rows on a page.
    #[schemars(range(min = 1, max = 500), extend("default" = PageRequest::DEFAULT_LIMIT))]
    limit: u64,
    /// The `next` of the page before. Only the last page is short.
    cursor: Cursor,
}

/// A place in a run's output.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub(super) struct Offset {
    /// The byte to begin at. Beyond the end, it is the end.
    #[schemars(extend("default" = 0))]
    offset: u64,
}

/// The format, for a route that can answer with a file.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub(super) struct Format {
    /// `csv` gives a file with a header, dollars to six places and no live formula. It has every group, or every run
    /// or session unless `limit` is given.
    #[schemars(extend("enum" = ["json", "csv"], "default" = "json"))]
    format: String,
}

/// The filters that the list and spend share.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub(super) struct Filters {
    /// One state or a comma list, such as `failed,lost`. `open` stands for queued, resumed, preparing, running and
    /// stopping.
    #[schemars(extend("pattern" = comma_list(states(), "*")))]
    state: String,
    /// The number of the run's card.
    card_number: CardNumber,
    /// The id of the run's card or other subject.
    subject_id: SubjectId,
    /// An agent (`worker`), a plain `command`, or a session that a person drives.
    kind: RunKind,
    /// The kind of work, such as `implement` or `fix`.
    work_kind: String,
    /// The harness, such as `claude-code` or `codex`.
    harness: String,
    /// The harness account.
    account: String,
    /// The run's experiment.
    experiment: String,
    /// The run's variant.
    variant: String,
    /// The kind of the run's cause, such as `usage-limit`, `auth`, `network`, `provider`, `max-turns`, `killed`,
    /// `timeout` or `budget`.
    cause: Slug,
    /// Labels that the run must all have, each as `KEY:VALUE`, such as `repo:acme/site`. The wrapper sets `job`,
    /// `repo`, `branch`, `host` and `user`.
    label: Vec<String>,
    /// The bridge that ran it.
    bridge_id: BridgeId,
    /// Only runs that have no value for these, as a comma list of what `groupBy` takes, such as `account` or
    /// `label:repo`.
    without: String,
    /// The `id` of the session that the run is a part of, as `session_list` gives it.
    session: String,
}

/// The period of the list or of spend.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub(super) struct Period {
    /// Only runs dated at this time or later. A run is dated at its end, else its latest progress, else its arrival.
    /// RFC 3339, or a date such as `2026-09-13` for the start of that day.
    from: String,
    /// Only runs dated before this time. RFC 3339, or a date such as `2026-09-13` for the start of that day.
    to: String,
}

/// The time zone, for a route that counts days or takes dates.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub(super) struct Zone {
    /// The IANA zone of days and of plain dates, such as `Europe/Berlin`.
    #[schemars(extend("default" = "UTC"))]
    time_zone: TimeZone,
}

/// Names a day or a week.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub(super) struct Moment {
    /// The moment to go by, in place of now. RFC 3339, or a date such as `2026-09-13`.
    at: String,
}

/// Names a session in a read.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub(super) struct SessionPath {
    /// The session's `id`, or a prefix of it that no other session's id has.
    #[schemars(length(min = 1))]
    id: String,
}

/// A page of sessions.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub(super) struct SessionPaging {
    /// Whether the dearest session comes first, or the one that has spent most recently.
    #[schemars(extend("default" = "cost"))]
    order: SessionOrder,
    /// The most sessions on a page.
    #[schemars(range(min = 1, max = 500), extend("default" = PageRequest::DEFAULT_LIMIT))]
    limit: u64,
    /// The `next` of the page before.
    cursor: GroupCursor,
}

/// The swap of models that savings can price.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub(super) struct AsModel {
    /// Two models as `FROM:TO`. The answer then has the cost with the first one's tokens at the second one's prices.
    as_model: String,
}

/// The order and the filters that only the list of runs takes.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub(super) struct ListFilters {
    /// Latest first, or the highest `cost` or `duration` first with unknown ones last.
    #[schemars(extend("default" = "arrival"))]
    order: Order,
    /// Only runs that are failed, no-result, blocked, gave-up, not-started, timed-out or lost, and whose subject has no
    /// later run but ones that closed without starting.
    needs_attention: bool,
    /// Words and "quoted phrases" that must all be in the title, a label's value, the work kind, cause, failure reason
    /// or output, in any letter case. Also a card (`42`, `#42`), a run's key, session or id, or 8 or more characters at
    /// an end of its id.
    search: String,
    /// The agent's session, which a resume keeps.
    session_id: SessionId,
    /// The bridge's worker pool.
    worker_pool: String,
    /// The model that the run reported.
    model: String,
    /// A model of the run's usage.
    used_model: String,
    /// The run arrived at this time or later. RFC 3339, or a date such as `2026-09-13` for the start of that day.
    received_after: String,
    /// The run arrived at this time or earlier. RFC 3339, or a date such as `2026-09-13` for the start of that day.
    received_before: String,
    /// The run ended at this time or later. RFC 3339, or a date such as `2026-09-13` for the start of that day.
    ended_after: String,
    /// The run ended at this time or earlier. RFC 3339, or a date such as `2026-09-13` for the start of that day.
    ended_before: String,
}

/// The filter that spend and the tools have in place of `usedModel`.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub(super) struct UsedModel {
    /// Only runs that used this model. Spend counts only its share of them.
    model: String,
}

/// The groups of spend.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub(super) struct Grouping {
    /// What the `key` of a group is: `subject` (a card or a job; the key is its id), `workKind`, `harness`, `account`,
    /// `bridge`, `model`, `state`, `cause`, `project`, `session`, `day`, `week` (its Monday), `month`, or a label, such
    /// as `label:repo` or `label:user`. With a comma list of up to three, `key` is a list. Runs without the value share
    /// the key null.
    #[schemars(extend("pattern" = comma_list(groupings(), "{0,2}"), "default" = "subject"))]
    group_by: String,
    /// The most groups. It does not cut the total. By default 100, and all where they are by time (500 for an MCP
    /// tool).
    #[schemars(range(min = 1, max = 500))]
    limit: u64,
    /// The `next` of the page before.
    cursor: GroupCursor,
}

fn states() -> Vec<&'static str> {
    State::ALL.iter().map(|state| state.as_str()).chain(["open"]).collect()
}

fn groupings() -> Vec<&'static str> {
    GroupBy::names().chain(["label:[a-z][a-z0-9_.-]{0,39}"]).collect()
}

/// A regular expression for a comma list of `items`. `quantifier` says how many may follow the first, such as `*`.
fn comma_list(items: Vec<&str>, quantifier: &str) -> String {
    let item = items.join("|");
    format!("^({item})(,({item})){quantifier}$")
}
