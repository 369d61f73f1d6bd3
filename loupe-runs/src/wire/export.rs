//! The rows of the export's files.

use serde_json::{Value, json};

use super::{merged, run as part};
use crate::{
    Project,
    record::{BridgeSample, Command, Experiment, Facts, Hold, KeptBudget, OutputPiece, Pin, Run, ToolCall, Usage},
    value::{Count, RunKey},
};

pub(crate) fn run(project: &Project, run: &Run, parent: Option<RunKey>) -> Value {
    let own = json!({
        "project": project.name,
        "output": run.output,
        "continues": parent,
        "usageSource": run.usage.as_ref().map(Usage::source),
        "toolTimeMs": run.timing.tool_time_ms,
        "idleGapMs": run.timing.idle_gap_ms,
        "peakContextTokens": run.peak_context_tokens,
        "history": part::history(&run.history),
    });
    merged([part::reported(run), own])
}

/// A row for each model.
pub(crate) fn usage(project: &Project, facts: &Facts, key: Option<RunKey>) -> Vec<Value> {
    let Some(usage) = &facts.usage else { return Vec::new() };
    let rows = usage.models().map(|(model, spent)| {
        let own = json!({
            "project": project.name,
            "subjectType": facts.work.subject.kind(),
            "subjectId": facts.work.subject.id(),
            "workKind": facts.work.kind,
            "runKey": key,
            "model": model,
            "source": usage.source(),
            "costUsd": spent.cost.map(|cost| cost.to_string()),
        });
        merged([own, part::model_tokens(&spent.tokens)])
    });
    rows.collect()
}

pub(crate) fn tool_call(project: &Project, key: Option<RunKey>, call: &ToolCall) -> Value {
    merged([json!({ "project": project.name, "runKey": key }), call.to_json()])
}

pub(crate) fn output(project: &Project, piece: &OutputPiece) -> Value {
    let (offset, text) = ((piece.end as usize).saturating_sub(piece.text.len()), String::from_utf8_lossy(&piece.text));
    json!({ "project": project.name, "runKey": piece.of.key, "bridgeId": piece.of.reporter, "offset": offset, "text": text })
}

pub(crate) fn budget(project: &Project, kept: &KeptBudget) -> Value {
    merged([json!({ "project": project.name, "name": kept.name }), kept.budget.to_json()])
}

pub(crate) fn bucket_time(project: &Project, key: Option<RunKey>, bucket: &str, ms: Count) -> Value {
    json!({ "project": project.name, "runKey": key, "bucket": bucket, "ms": ms })
}

pub(crate) fn facts(project: &Project, facts: &Facts) -> Value {
    let own = json!({
        "runId": facts.run,
        "project": project.name,
        "kind": facts.kind,
        "experiment": facts.experiment.as_ref().map(|experiment| &experiment.name),
        "variant": facts.experiment.as_ref().map(|experiment| &experiment.variant),
        "model": facts.model(),
        "bridgeId": facts.bridge,
        "outcome": facts.state,
        "labels": facts.labels,
        "cause": facts.cause,
        "startedAt": facts.started_at,
        "endedAt": facts.ended_at,
        "receivedAt": facts.received_at,
        "usageSource": facts.usage.as_ref().map(Usage::source),
    });
    merged([part::work(&facts.work), part::harness(&facts.harness), part::metrics(&facts.metrics), own])
}

pub(crate) fn pin(project: &Project, pin: &Pin) -> Value {
    json!({
        "project": project.name,
        "cardId": pin.card,
        "experiment": pin.experiment,
        "variant": pin.variant,
        "createdAt": pin.created_at,
        "updatedAt": pin.updated_at,
    })
}

pub(crate) fn experiment(project: &Project, experiment: &Experiment) -> Value {
    json!({
        "project": project.name,
        "experiment": experiment.name,
        "weights": experiment.weights,
        "metrics": experiment.metrics,
        "reportedAt": experiment.reported_at,
    })
}

pub(crate) fn hold(project: &Project, hold: &Hold, stopped: Option<RunKey>) -> Value {
    json!({ "project": project.name, "cardId": hold.card, "runKey": stopped, "heldBy": hold.held_by, "heldAt": hold.held_at })
}

pub(crate) fn command(_: &Project, command: &Command) -> Value {
    merged([command.to_status_json(), json!({ "runId": command.run })])
}

pub(crate) fn sample(BridgeSample { bridge, sample, .. }: &BridgeSample) -> Value {
    merged([json!({ "bridgeId": bridge }), super::bridge::sample(sample)])
}
