//! The fields of a state report's body, each by its own rule.

use super::{
    json::Json,
    parts,
    read::{Node, Read},
    state_rules::Draft,
};
use crate::{
    record::{Assignment, Outcome},
    value::*,
};

pub(super) fn draft(report: &Node<'_>, bridge: impl FnOnce() -> Option<BridgeId>) -> Draft {
    check_unstored_fields(report);
    let bridge_states = State::ALL.iter().copied().filter(|state| state.is_set_by_bridge());
    let kind =
        report.field("kind").and_then(|kind| parts::one_of(&kind, [RunKind::Worker, RunKind::Command].into_iter()));
    let kind = kind.unwrap_or_default();
    let named_cause = cause_as_state(report);
    let draft = Draft {
        bridge: bridge(),
        state: match named_cause {
            Some(_) => Some(State::Failed),
            None => report.required_field("state").and_then(|state| parts::one_of(&state, bridge_states)),
        },
        at: report.required("at"),
        subject: parts::subject(report),
        kind,
        work_request: report.unless_empty("workRequestId"),
        work_kind: report.optional("workKind"),
        rule: report.optional("ruleId"),
        title: report.text("title").and_then(Title::cut),
        labels: read_labels(report),
        cause: report.leniently(|report| read_cause(&report.field("cause")?)),
        continues: report.unless_empty("continues"),
        session: report.unless_empty("sessionId"),
        started_at: report.optional("startedAt"),
        ended_at: report.optional("endedAt"),
        output: report.optional("output"),
        outcome: Outcome {
            exit_code: report.optional("exitCode"),
            has_result: if kind == RunKind::Command { None } else { report.optional("hasResult") },
            result_status: report.optional("resultStatus"),
            result_reason: report.unless_empty("resultReason"),
            result_fields: report.optional("resultFields"),
            failure_reason: report.unless_blank("failureReason"),
            resume_skipped: report.optional("resumeSkipped"),
        },
        usage: report.optional("usage"),
        peak_context_tokens: report.optional("peakContextTokens"),
        pool: report.optional("workerPool"),
        harness: parts::harness(report),
        experiment: read_experiment(report),
    };
    match named_cause {
        Some(cause) => ended_by(cause, draft),
        None => draft,
    }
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
    let Some(Json::Object(sent)) = report.json.field("labels") else { return Labels::new() };
    sent.iter().filter_map(|(key, value)| Some((key.parse().ok()?, LabelValue::cut(value.as_str()?)?))).collect()
}

fn read_cause(cause: &Node<'_>) -> Option<Cause> {
    Some(Cause::new(cause.required("kind")?).with_message(cause.text("message").unwrap_or_default()))
}

fn read_experiment(report: &Node<'_>) -> Option<Assignment> {
    let (name, variant) = (report.optional::<Label>("experiment"), report.optional::<Label>("variant"));
    let requested_model = report.optional::<ModelName>("requestedModel");
    let switched_from = report.optional::<Label>("switchedFrom");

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
        && !matches!(reason.json.as_str(), Some("shutdown" | "rule_dead" | "reload"))
    {
        reason.refuse::<()>("must be one of shutdown, rule_dead, reload");
    }
}

impl Read for ResultReason {
    fn read(node: &Node<'_>) -> Option<Self> {
        Some(Slug::read(node)?.parse().unwrap_or(Self::Other))
    }
}

impl Read for ResultFields {
    fn read(node: &Node<'_>) -> Option<Self> {
        node.accept(node.json.to_value().try_into())
    }
}
