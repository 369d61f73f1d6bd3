//! The fields of a state report's body, each by its own rule.

use schemars::Schema;
use serde_json::json;

use super::{Origin, parts, state_rules::Draft};
use crate::{
    body::{Json, Node},
    record::{Assignment, Harness, Outcome, Work},
    value::*,
};

/// The rules between the fields, in words.
pub(super) const RULES: &str = "`running` needs `startedAt` and, except on a command run, `sessionId`. An outcome needs \
    `endedAt`, `output`, and the `exitCode` and result that fit its state; `not-started` has `failureReason` and no exit \
    code. `experiment` and `variant` come together. `usage-limit` and `network` are stored as `failed`, or `no-result` \
    for exit code 0, with that cause. `title`, `labels` and `cause` are never refused: what is too long is cut, and \
    what is malformed left out. An empty id counts as missing.";
const DROP_REASONS: [&str; 3] = ["shutdown", "rule_dead", "reload"];

pub(super) fn draft(report: &Node<'_>, bridge: impl FnOnce() -> Option<BridgeId>) -> Draft {
    check_unstored_fields(report);
    let kind =
        report.field("kind").and_then(|kind| parts::one_of(&kind, [RunKind::Worker, RunKind::Command].into_iter()));
    let kind = kind.unwrap_or_default();
    let named_cause = cause_as_state(report);
    let draft = Draft {
        bridge: bridge(),
        state: match named_cause {
            Some(_) => Some(State::Failed),
            None => report.required_field("state").and_then(|state| parts::one_of(&state, bridge_states())),
        },
        at: report.required("at"),
        subject: parts::subject(report),
        kind,
        work: Work::read_from(report),
        title: report.text("title").and_then(Title::cut),
        labels: read_labels(report),
        cause: report.leniently(|report| read_cause(&report.field("cause")?)),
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
    match named_cause {
        Some(cause) => ended_by(cause, draft),
        None => draft,
    }
}

fn bridge_states() -> impl Iterator<Item = State> + Clone {
    State::ALL.iter().copied().filter(|state| state.is_set_by_bridge())
}

/// Adds to the schema of a report what only a body has: the states that stand for causes, and the keys that are checked
/// and not stored.
pub(super) fn describe(schema: &mut Schema) {
    let Some(keys) = schema.get_mut("properties") else { return };
    let states: Vec<_> = bridge_states().map(State::as_str).chain(["usage-limit", "network"]).collect();
    keys["state"] = json!({ "type": "string", "enum": states });
    keys["askId"] = json!({ "type": ["string", "null"], "maxLength": 100 });
    keys["replacedBy"] = json!({ "type": ["string", "null"], "format": "uuid" });
    keys["maxChain"] = json!({ "type": ["integer", "null"], "minimum": 1 });
    keys["reason"] = json!({ "anyOf": [{ "enum": DROP_REASONS }, { "type": "null" }] });
}

/// Loupe's newer bridge sends two causes as outcomes of their own.
fn cause_as_state(report: &Node<'_>) -> Option<Cause> {
    [Cause::usage_limit(), Cause::network()].into_iter().find(|cause| report.text("state") == Some(&cause.kind))
}

/// Such an outcome is `failed`, or `no-result` where the exit code is 0, whatever it says of a result.
fn ended_by(cause: Cause, mut draft: Draft) -> Draft {
    draft.cause = Some(Cause { message: draft.cause.and_then(|sent| sent.message), ..cause });
    if draft.outcome.exit_code == Some(ExitCode::SUCCESS) {
        draft.state = Some(State::NoResult);
        draft.outcome = Outcome { has_result: Some(false), result_status: None, result_reason: None, ..draft.outcome };
    }
    draft
}

/// No label is ever refused: a bridge would throw the whole report away.
fn read_labels(report: &Node<'_>) -> Labels {
    let mut labels = Labels::new();
    if let Some(Json::Object(sent)) = report.json.field("labels") {
        let label = |key: &str, value: &Json<'_>| Some((key.parse().ok()?, LabelValue::cut(value.as_str()?)?));
        labels.insert_what_fits(sent.iter().filter_map(|(key, value)| label(key, value)));
    }
    labels
}

fn read_cause(cause: &Node<'_>) -> Option<Cause> {
    Some(Cause::new(cause.required("kind")?).with_message(cause.text("message").unwrap_or_default()))
}

fn read_experiment(report: &Node<'_>) -> Option<Assignment> {
    let name = report.optional::<ExperimentName>("experiment");
    let variant = report.optional::<VariantName>("variant");
    let requested_model = report.optional::<ModelName>("requestedModel");
    let switched_from = report.optional::<VariantName>("switchedFrom");

    let lacks = |field| report.field(field).is_none();
    for (broken, field, rule) in [
        (name.is_some() && lacks("variant"), "variant", "is required with an experiment"),
        (variant.is_some() && lacks("experiment"), "experiment", "is required with a variant"),
        (requested_model.is_some() && lacks("experiment"), "requestedModel", "needs an experiment"),
        (switched_from.is_some() && lacks("experiment"), "switchedFrom", "needs an experiment"),
    ] {
        if broken {
            report.refuse_field::<()>(field, rule);
        }
    }
    Some(Assignment { name: name?, variant: variant?, requested_model, switched_from })
}

fn check_unstored_fields(report: &Node<'_>) {
    report.optional::<AskId>("askId");
    report.unless_empty::<RunKey>("replacedBy");
    if let Some(cap) = report.field("maxChain") {
        cap.integer_in(1..=i64::MAX);
    }
    if let Some(reason) = report.field("reason")
        && !reason.json.as_str().is_some_and(|reason| DROP_REASONS.contains(&reason))
    {
        reason.refuse::<()>("must be one of shutdown, rule_dead, reload");
    }
}
