//! The rows of the export's files. Every key is present, and is null where its value is unknown.

use std::borrow::Cow;

use serde::Serialize;

use crate::{
    Project,
    answer::{CommandStatus, Metrics},
    record::{Placement, *},
    value::*,
};

/// `parent` is the key of the run that this one resumes.
pub(super) fn run(project: &Project, run: Run, parent: Option<RunKey>) -> impl Serialize {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Row<'a> {
        project: &'a str,
        id: RunId,
        run_key: Option<RunKey>,
        bridge_id: Option<BridgeId>,
        kind: RunKind,
        state: State,
        title: Option<Title>,
        labels: Labels,
        #[serde(flatten)]
        subject: Subject,
        #[serde(flatten)]
        work: Work,
        #[serde(flatten)]
        harness: Harness,
        #[serde(flatten)]
        placement: Placement,
        worker_pool: Option<Slug>,
        session_id: Option<SessionId>,
        continues: Option<RunKey>,
        received_at: Timestamp,
        started_at: Option<Timestamp>,
        ended_at: Option<Timestamp>,
        #[serde(flatten)]
        outcome: Outcome,
        result_fields: Option<ResultFields>,
        cause: Option<Cause>,
        output: Output,
        usage_source: Option<UsageSource>,
        #[serde(flatten)]
        timing: Timing,
        peak_context_tokens: Option<Count>,
        history: Vec<HistoryEntry>,
    }

    let cause = run.cause();
    let Run { facts, detail } = run;
    Row {
        project: &project.name,
        id: facts.id,
        run_key: detail.key,
        bridge_id: facts.bridge,
        kind: facts.kind,
        state: facts.state,
        title: detail.title,
        labels: facts.labels,
        subject: facts.subject,
        work: facts.work,
        harness: facts.harness,
        placement: facts.experiment.into(),
        worker_pool: detail.pool,
        session_id: facts.session,
        continues: parent,
        received_at: facts.received_at,
        started_at: facts.started_at,
        ended_at: facts.ended_at,
        outcome: detail.outcome,
        result_fields: detail.result_fields,
        cause,
        output: detail.output,
        usage_source: facts.usage.as_ref().map(Usage::source),
        timing: facts.timing,
        peak_context_tokens: facts.peak_context_tokens,
        history: detail.history,
    }
}

/// The row of the part of a run that is kept for good, also after the retention sweep.
pub(super) fn facts<'a>(project: &'a Project, facts: &'a Facts) -> impl Serialize {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Row<'a> {
        project: &'a str,
        run_id: RunId,
        bridge_id: Option<BridgeId>,
        kind: RunKind,
        outcome: State,
        cause: &'a Option<Slug>,
        labels: &'a Labels,
        #[serde(flatten)]
        subject: &'a Subject,
        work_kind: &'a Option<String>,
        rule_id: &'a Option<RuleId>,
        harness: &'a Option<Slug>,
        account: &'a Option<HarnessAccount>,
        model: Option<&'a str>,
        experiment: Option<&'a ExperimentName>,
        variant: Option<&'a VariantName>,
        received_at: Timestamp,
        started_at: Option<Timestamp>,
        ended_at: Option<Timestamp>,
        usage_source: Option<UsageSource>,
        #[serde(flatten)]
        metrics: Metrics,
    }

    Row {
        project: &project.name,
        run_id: facts.id,
        bridge_id: facts.bridge,
        kind: facts.kind,
        outcome: facts.state,
        cause: &facts.cause_kind,
        labels: &facts.labels,
        subject: &facts.subject,
        work_kind: &facts.work.kind,
        rule_id: &facts.work.rule,
        harness: &facts.harness.name,
        account: &facts.harness.account,
        model: facts.model(),
        experiment: facts.experiment.as_ref().map(|experiment| &experiment.name),
        variant: facts.experiment.as_ref().map(|experiment| &experiment.variant),
        received_at: facts.received_at,
        started_at: facts.started_at,
        ended_at: facts.ended_at,
        usage_source: facts.usage.as_ref().map(Usage::source),
        metrics: facts.metrics(),
    }
}

/// A row for each model.
pub(super) fn usage<'a>(project: &'a Project, facts: &'a Facts, key: Option<RunKey>) -> Vec<impl Serialize> {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Row<'a> {
        project: &'a str,
        run_key: Option<RunKey>,
        subject_type: &'a Slug,
        subject_id: SubjectId,
        work_kind: &'a Option<String>,
        model: &'a str,
        source: UsageSource,
        input_tokens: Count,
        output_tokens: Count,
        cache_read_tokens: Count,
        cache_write_tokens: Count,
        cost_usd: Option<String>,
    }

    let mut rows = Vec::new();
    let Some(usage) = &facts.usage else { return rows };
    for (model, spent) in usage.models() {
        rows.push(Row {
            project: &project.name,
            run_key: key,
            subject_type: facts.subject.kind(),
            subject_id: facts.subject.id(),
            work_kind: &facts.work.kind,
            model,
            source: usage.source(),
            input_tokens: spent.tokens.input,
            output_tokens: spent.tokens.output,
            cache_read_tokens: spent.tokens.cache_read,
            cache_write_tokens: spent.tokens.cache_write,
            cost_usd: spent.cost.map(|cost| cost.to_string()),
        });
    }
    rows
}

/// The row of something that belongs to a run, such as a tool call.
pub(super) fn of_run(project: &Project, key: Option<RunKey>, item: impl Serialize) -> impl Serialize {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Row<'a, T> {
        project: &'a str,
        run_key: Option<RunKey>,
        #[serde(flatten)]
        item: T,
    }

    Row { project: &project.name, run_key: key, item }
}

#[derive(Serialize)]
pub(super) struct BucketTime {
    pub(super) bucket: String,
    pub(super) ms: Count,
}

pub(super) fn output(project: &Project, piece: &OutputPiece) -> impl Serialize {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Piece<'a> {
        bridge_id: BridgeId,
        offset: usize,
        text: Cow<'a, str>,
    }

    let offset = (piece.end as usize).saturating_sub(piece.text.len());
    let text = String::from_utf8_lossy(&piece.text);
    of_run(project, Some(piece.of.key), Piece { bridge_id: piece.of.bridge, offset, text })
}

/// The row of a paused card. `stopped` is the key of the run that the host stopped for the pause.
pub(super) fn hold(project: &Project, hold: Hold, stopped: Option<RunKey>) -> impl Serialize {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Keys {
        card_id: SubjectId,
        held_by: Option<AccountId>,
        held_at: Timestamp,
    }

    of_run(project, stopped, Keys { card_id: hold.card, held_by: hold.held_by, held_at: hold.held_at })
}

pub(super) fn budget(project: &Project, stored: StoredBudget) -> impl Serialize {
    #[derive(Serialize)]
    struct Keys {
        name: BudgetName,
        #[serde(flatten)]
        budget: Budget,
    }

    of_project(project, Keys { name: stored.name, budget: stored.budget })
}

pub(super) fn job(project: &Project, job: crate::record::ExpectedJob) -> impl Serialize {
    #[derive(Serialize)]
    struct Keys {
        name: crate::value::LabelValue,
        #[serde(flatten)]
        schedule: crate::record::Schedule,
    }

    of_project(project, Keys { name: job.name, schedule: job.schedule })
}

/// `keys`, after the name of their project.
pub(super) fn of_project(project: &Project, keys: impl Serialize) -> impl Serialize {
    #[derive(Serialize)]
    struct Row<'a, T> {
        project: &'a str,
        #[serde(flatten)]
        keys: T,
    }

    Row { project: &project.name, keys }
}

pub(super) fn pin(project: &Project, pin: Pin) -> impl Serialize {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Row<'a> {
        project: &'a str,
        card_id: SubjectId,
        experiment: ExperimentName,
        variant: VariantName,
        created_at: Timestamp,
        updated_at: Timestamp,
    }

    let Pin { experiment, card, variant, created_at, updated_at, .. } = pin;
    Row { project: &project.name, card_id: card, experiment, variant, created_at, updated_at }
}

pub(super) fn experiment(project: &Project, experiment: Experiment) -> impl Serialize {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Row<'a> {
        project: &'a str,
        experiment: ExperimentName,
        weights: Vec<Weight>,
        metrics: Option<Vec<MetricKey>>,
        reported_at: Timestamp,
    }

    let Experiment { name, weights, metrics, reported_at, .. } = experiment;
    Row { project: &project.name, experiment: name, weights, metrics, reported_at }
}

pub(super) fn command(command: Command) -> impl Serialize {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Row {
        run_id: RunId,
        #[serde(flatten)]
        status: CommandStatus,
    }

    Row { run_id: command.run, status: command.into() }
}

pub(super) fn sample(BridgeSample { bridge, sample, .. }: BridgeSample) -> impl Serialize {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Row {
        bridge_id: BridgeId,
        #[serde(flatten)]
        sample: HostSample,
    }

    Row { bridge_id: bridge, sample }
}
