//! The words for a run and for its commands.

use loupe_runs::{
    answer::{CommandStatus, ListedRun},
    record::{CommandKind, CommandState, UsageSource},
    value::{MicroUsd, State},
};

use crate::{pages::format, request::Zone};

/// The cost of a run, as a page shows it.
pub(crate) struct RunCost {
    pub(crate) text: String,
    /// Why the amount is not final or not exact.
    pub(crate) remark: Option<&'static str>,
}

/// An unknown cost never reads as free.
pub(crate) fn cost(run: &ListedRun) -> RunCost {
    let Some(usage) = &run.usage else {
        return RunCost { text: missing_figure(run).to_owned(), remark: None };
    };

    let remark = if run.state.is_open() {
        Some("so far")
    } else if usage.source() == UsageSource::Estimated {
        Some("estimated")
    } else {
        None
    };
    if let Some(cost) = usage.cost() {
        return RunCost { text: format::money(cost), remark };
    }

    let priced_part: MicroUsd = usage.models().filter_map(|(_, share)| share.cost).sum();
    let remark = if priced_part.get() == 0 { "no price" } else { remark.unwrap_or("lower bound") };
    RunCost { text: format::money_at_least(priced_part, true), remark: Some(remark) }
}

/// What stands for a figure of an agent's work that the run lacks, such as its tokens or its tool calls.
pub(super) fn missing_figure(run: &ListedRun) -> &'static str {
    let has_agent_run = run.usage.is_some() || run.has_unknown_usage();
    if run.state.is_closed() && has_agent_run { format::UNKNOWN } else { format::NONE }
}

/// The run's own title, or else the name of its subject, or else where and when it began.
pub(super) fn title(run: &ListedRun, zone: &Zone) -> String {
    if let Some(title) = &run.title {
        return title.to_string();
    }
    let kind = run.subject.kind();
    if run.subject.card_number().is_some() || run.labels.get(kind).is_some() {
        return subject(run);
    }
    let kind = format::words(kind);
    let start = run.started_at.unwrap_or(run.received_at);
    run.labels.name_work(Some(run.harness.name.as_deref().unwrap_or(&kind)), start, &zone.time_zone)
}

/// The name of the run's subject, such as `Card #42`.
pub(super) fn subject(run: &ListedRun) -> String {
    let subject = &run.subject;
    format::subject(subject.kind(), subject.id(), subject.card_number(), run.labels.get(subject.kind()))
}

/// What a command asks for, in a word or two.
pub(super) fn command_name(command: &CommandStatus) -> &'static str {
    match command.kind {
        CommandKind::StopRun => "Stop",
        CommandKind::ResumeRun => "Resume",
        CommandKind::RerunCommand => "Rerun",
        CommandKind::CollectSessionUsage => "Usage report",
        other => other.as_str(),
    }
}

/// What became of a command, with the reason if one was given.
pub(super) fn command_outcome(command: &CommandStatus) -> String {
    let outcome = match command.state {
        CommandState::Pending => "Waits for the bridge",
        CommandState::Done => "The bridge carried it out",
        CommandState::Refused => "The bridge refused",
        CommandState::Expired => "The bridge did not answer in time",
        CommandState::Cancelled => "Cancelled",
        other => other.as_str(),
    };
    match &command.reason {
        Some(reason) => format!("{outcome}: {reason}"),
        None => outcome.to_owned(),
    }
}

/// Whether a command is a stop that still waits, though its run has ended in `run_state`. A run that has timed out may
/// still be running, so it has not ended.
pub(super) fn is_overtaken(command: &CommandStatus, run_state: State) -> bool {
    let has_ended = run_state.is_closed() && run_state != State::TimedOut;
    has_ended && command.kind == CommandKind::StopRun && command.state == CommandState::Pending
}
