//! Reads the fields of a state report's body, each by its own rule.

use schemars::Schema;
use serde_json::json;

use super::rules::Draft;
use crate::{
    body::{Json, Node},
    record::{Assignment, Harness, Outcome, Work},
    report::{
        Origin,
        fields::{read_one_of, read_subject},
    },
    value::*,
};

/// The description of a state report in its schema: the rules between its fields.
pub(super) const RULES_IN_WORDS: &str = "`running` needs `startedAt` and, except on a command run, `sessionId`. An outcome needs \
    `endedAt`, `output`, and the `exitCode` and result that fit its state; `not-started` has `failureReason` and no exit \
    code. `experiment` and `variant` come together. `usage-limit` and `network` are stored as `failed`, or `no-result` \
    for exit code 0, with that cause. `title`, `labels` and `cause` are never refused: what is too long is cut, and \
    what is malformed left out. An empty id counts as missing.";

/// The reasons that a `dropped` report can give.
const DROP_REASONS: [&str; 3] = ["shutdown", "rule_dead", "reload"];

/// Reads the fields of a state report. With a `fixed_bridge`, as an import has, the body's `bridgeId` is not read.
pub(crate) fn read_draft(report: &Node<'_>, fixed_bridge: Option<BridgeId>) -> Draft {
    check_unstored_fields(report);
    let kind = read_kind(report).unwrap_or_default();
    let cause_sent_as_state = read_state_as_cause(report);

    let mut draft = Draft {
        bridge: fixed_bridge.or_else(|| report.required("bridgeId")),
        state: if cause_sent_as_state.is_some() { Some(State::Failed) } else { read_state(report) },
        at: report.required("at"),
        subject: read_subject(report),
        kind,
        work: Work::read_from(report),
        title: report.text("title").and_then(Title::cut),
        labels: read_labels(report),
        cause: report.leniently(read_cause),
        continues: report.unless_empty("continues"),
        session: report.unless_empty("sessionId"),
        started_at: report.optional("startedAt"),
        ended_at: report.optional("endedAt"),
        output: report.optional("output"),
        outcome: Outcome::read_from(report, kind),
        result_fields: report.optional("resultFields"),
        usage: report.optional("usage"),
        peak_context_tokens: report.optional("peakContextTokens"),
        pool: report.optional("workerPool"),
        harness: Harness::read_from(report),
        experiment: read_experiment(report),
        origin: Origin::Body,
    };
    if let Some(cause) = cause_sent_as_state {
        apply_cause_sent_as_state(&mut draft, cause);
    }
    draft
}

/// Adds to the schema of a report what only a body has: the states that stand for causes, and the keys that are checked
/// and not stored.
pub(super) fn extend_schema(schema: &mut Schema) {
    let Some(keys) = schema.get_mut("properties") else { return };
    let states: Vec<_> = bridge_states().map(State::as_str).chain(["usage-limit", "network"]).collect();
    keys["state"] = json!({ "type": "string", "enum": states });
    keys["askId"] = json!({ "type": ["string", "null"], "maxLength": 100 });
    keys["replacedBy"] = json!({ "type": ["string", "null"], "format": "uuid" });
    keys["maxChain"] = json!({ "type": ["integer", "null"], "minimum": 1 });
    keys["reason"] = json!({ "anyOf": [{ "enum": DROP_REASONS }, { "type": "null" }] });
}

/// The states that a bridge may report.
fn bridge_states() -> impl Iterator<Item = State> + Clone {
    State::ALL.iter().copied().filter(|state| state.is_set_by_bridge())
}

fn read_kind(report: &Node<'_>) -> Option<RunKind> {
    read_one_of(&report.field("kind")?, [RunKind::Worker, RunKind::Command])
}

fn read_state(report: &Node<'_>) -> Option<State> {
    read_one_of(&report.required_field("state")?, bridge_states())
}

/// Loupe's newer bridge sends two causes as outcomes of their own.
fn read_state_as_cause(report: &Node<'_>) -> Option<Cause> {
    match report.text("state")? {
        "usage-limit" => Some(Cause::usage_limit()),
        "network" => Some(Cause::network()),
        _ => None,
    }
}

/// Gives a `failed` draft the cause that was sent as its state. With the exit code 0 it becomes `no-result` instead,
/// whatever it says of a result.
fn apply_cause_sent_as_state(draft: &mut Draft, mut cause: Cause) {
    if let Some(sent) = draft.cause.take() {
        cause.message = sent.message;
    }
    draft.cause = Some(cause);

    if draft.outcome.exit_code == Some(ExitCode::SUCCESS) {
        draft.state = Some(State::NoResult);
        draft.outcome.has_result = Some(false);
        draft.outcome.result_status = None;
        draft.outcome.result_reason = None;
    }
}

/// Reads the labels that are well formed, with long values cut. No label is ever refused, since a bridge would throw
/// the whole report away.
fn read_labels(report: &Node<'_>) -> Labels {
    let mut labels = Labels::new();
    if let Some(Json::Object(sent)) = report.json.field("labels") {
        labels.insert_what_fits(sent.iter().filter_map(|(key, value)| read_label(key, value)));
    }
    labels
}

fn read_label(key: &str, value: &Json<'_>) -> Option<(LabelKey, LabelValue)> {
    let key = key.parse().ok()?;
    let value = LabelValue::cut(value.as_str()?)?;
    Some((key, value))
}

fn read_cause(report: &Node<'_>) -> Option<Cause> {
    let cause = report.field("cause")?;
    let kind = cause.required("kind")?;
    let message = cause.text("message").unwrap_or_default();
    Some(Cause::new(kind).with_message(message))
}

fn read_experiment(report: &Node<'_>) -> Option<Assignment> {
    let name = report.optional::<ExperimentName>("experiment");
    let variant = report.optional::<VariantName>("variant");
    let requested_model = report.optional::<ModelName>("requestedModel");
    let switched_from = report.optional::<VariantName>("switchedFrom");

    if name.is_some() && report.field("variant").is_none() {
        report.add_violation("variant", "is required with an experiment");
    }
    if report.field("experiment").is_none() {
        if variant.is_some() {
            report.add_violation("experiment", "is required with a variant");
        }
        if requested_model.is_some() {
            report.add_violation("requestedModel", "needs an experiment");
        }
        if switched_from.is_some() {
            report.add_violation("switchedFrom", "needs an experiment");
        }
    }
    Some(Assignment { name: name?, variant: variant?, requested_model, switched_from })
}

/// Checks the shape of the fields that the server does not store. Reading each one notes its violation.
fn check_unstored_fields(report: &Node<'_>) {
    report.optional::<AskId>("askId");
    report.unless_empty::<RunKey>("replacedBy");
    if let Some(cap) = report.field("maxChain") {
        cap.integer_in(1..=i64::MAX);
    }
    if let Some(reason) = report.field("reason")
        && !DROP_REASONS.contains(&reason.json.as_str().unwrap_or_default())
    {
        report.add_violation("reason", "must be one of shutdown, rule_dead, reload");
    }
}
