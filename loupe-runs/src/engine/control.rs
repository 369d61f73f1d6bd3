//! Which controls apply to a run, and the life of a command.
//!
//! A *control* is what a person asks for: a stop, a resume or a rerun. A *command* carries it to the run's bridge.

use crate::{
    Error, Refusal,
    record::{
        Bridge, Budget, Command, CommandKind, CommandState, Control, Facts, Flags, Harness, Reporter, Run,
        StoredBudget, Work,
    },
    value::{BridgeId, CommandId, LabelKey, LabelValue, Labels, ProjectId, RunKind, State, Timestamp},
};

/// What decides whether a control applies to a run, besides the run itself.
pub(crate) struct ControlContext {
    /// The run's bridge, if it has sent a heartbeat.
    pub(crate) bridge: Option<Bridge>,
    /// Whether the agents on the run's card are paused.
    pub(crate) is_card_held: bool,
    /// Whether a later run [has taken over](has_taken_over) from this one.
    pub(crate) is_continued: bool,
}

/// Whether a run that resumes another has taken up its work, or is about to.
pub(crate) fn has_taken_over(child: &Run) -> bool {
    match child.state {
        State::NotStarted => false,
        state => state.is_open() || state.is_outcome() || child.started_at.is_some(),
    }
}

/// The controls that apply to a run.
pub(crate) fn available(run: &Run, context: &ControlContext) -> Vec<Control> {
    Control::ALL.iter().copied().filter(|&control| check(control, run, context).is_ok()).collect()
}

/// Checks that `control` applies to the run, and returns the bridge to send it to. The first refusal that matches wins.
pub(crate) fn check(control: Control, run: &Run, context: &ControlContext) -> Result<BridgeId, Refusal> {
    if run.bridge.is_none() {
        return Err(Refusal::NoBridge);
    }
    if run.kind == RunKind::Interactive {
        return Err(Refusal::Interactive);
    }

    match control {
        Control::Stop => check_stop(run)?,
        Control::Resume => check_resume(run, context)?,
        Control::Rerun => check_rerun(run)?,
    }

    let Some(bridge) = &context.bridge else { return Err(Refusal::BridgeNotConnected) };
    check_capabilities(control, bridge)?;

    if run.detail.pending_command.is_some() {
        return Err(Refusal::CommandWaits);
    }
    Ok(bridge.id)
}

/// Marks a run as needing no attention, until its state changes.
pub(crate) fn dismiss(run: &mut Run) -> Result<(), Refusal> {
    if !run.has_ended_badly() {
        return Err(Refusal::CannotDismiss);
    }
    run.detail.is_dismissed = true;
    Ok(())
}

/// Strips the facts of a run that a person has deleted down to its figures.
///
/// None of the text that was sent with the run stays, except the labels that its token stamped and those by which one
/// of `budgets` counts it.
pub(crate) fn redact(facts: &mut Facts, budgets: &[StoredBudget]) {
    facts.labels.retain(|key, value| {
        is_stamped(key, &facts.reporter) || budgets.iter().any(|stored| counts_by_label(&stored.budget, key, value))
    });
    facts.harness.session = None;
    facts.work = Work::default();
}

/// Creates a pending command about `run`. A stop, a resume or a rerun becomes the command that waits on the run.
pub(crate) fn new_command(
    kind: CommandKind,
    run: &mut Run,
    bridge: BridgeId,
    flags: &Flags,
    now: Timestamp,
) -> Command {
    let id = CommandId::random();
    // Counting the command changes the run, so a sweep that is removing the run cannot miss the command.
    run.detail.dependents += 1.into();
    if kind != CommandKind::CollectSessionUsage {
        run.detail.pending_command = Some(id);
    }
    Command {
        id,
        kind,
        state: CommandState::Pending,
        reason: None,
        requested_at: now,
        expires_at: flags.command_expiry(now),
        settled_at: None,
        account: run.bridge_account(),
        bridge,
        project: run.project,
        run: run.id,
        run_key: run.detail.key,
        session: run.session,
        subject: run.subject.clone(),
        work: run.work.clone(),
        harness: Harness { session: None, ..run.harness.clone() },
        started_at: run.started_at,
        ended_at: run.ended_at,
    }
}

/// Moves a pending command to its final `state`, which frees its run for the next command.
pub(crate) fn settle(command: &mut Command, run: Option<&mut Run>, state: CommandState, now: Timestamp) {
    command.state = state;
    command.settled_at = Some(now);
    if let Some(run) = run
        && run.detail.pending_command == Some(command.id)
    {
        run.detail.pending_command = None;
    }
}

/// Returns the bridge as it is after a person in `project` has asked to pause it, or to end its pause.
pub(crate) fn request_pause(bridge: Option<Bridge>, project: ProjectId, paused: bool) -> Result<Bridge, Error> {
    let bridge = bridge.ok_or(Refusal::BridgeNotConnected)?;
    if !bridge.projects.contains(&project) {
        return Err(Error::BridgeNotInProject);
    }
    let is_new_pause = paused && !bridge.pause_requested;
    if is_new_pause && !bridge.has_capability("commands") {
        return Err(Refusal::BridgeCannotPause.into());
    }
    Ok(Bridge { pause_requested: paused, ..bridge })
}

/// Only a queued or running run can stop.
fn check_stop(run: &Run) -> Result<(), Refusal> {
    match run.state {
        State::Queued | State::Resumed | State::Running => Ok(()),
        _ => Err(Refusal::CannotStop),
    }
}

/// Only an ended run that has a session can resume, and only one that began its work and did not finish it.
fn check_resume(run: &Run, context: &ControlContext) -> Result<(), Refusal> {
    use State::{Closed, Dropped, NotStarted, Replaced, Skipped, Succeeded, WaitingOnForge};

    if run.session.is_none() {
        return Err(Refusal::NoSession);
    }
    let has_nothing_to_resume =
        matches!(run.state, Succeeded | WaitingOnForge | Dropped | Replaced | Skipped | NotStarted | Closed);
    if run.state.is_open() || has_nothing_to_resume {
        return Err(Refusal::CannotResume);
    }
    if context.is_continued {
        return Err(Refusal::AlreadyResumed);
    }
    if context.is_card_held {
        return Err(Refusal::CardHeld);
    }
    Ok(())
}

/// Only a failed, timed-out or lost command run can run again.
fn check_rerun(run: &Run) -> Result<(), Refusal> {
    if run.kind != RunKind::Command {
        return Err(Refusal::NotACommandRun);
    }
    match run.state {
        State::Failed | State::TimedOut | State::Lost => Ok(()),
        _ => Err(Refusal::CannotRerun),
    }
}

/// Refuses a control that the bridge, by the capabilities in its heartbeats, cannot carry out.
fn check_capabilities(control: Control, bridge: &Bridge) -> Result<(), Refusal> {
    // A `per-run` bridge exits with its run, so it cannot start another.
    if control != Control::Stop && bridge.has_capability("per-run") {
        return Err(Refusal::BridgeIsGoneWithRun);
    }
    if !bridge.has_capability("commands") || (control == Control::Rerun && !bridge.has_capability("rerun-command")) {
        return Err(Refusal::BridgeCannotControl);
    }
    Ok(())
}

/// Whether the label `key` of a run was set by its reporter's token, and not by the report.
fn is_stamped(key: &LabelKey, reporter: &Reporter) -> bool {
    let has_stamped_user = reporter.member.is_some() || reporter.user.is_some();
    reporter.stamped_keys.contains(key) || (has_stamped_user && key.as_str() == Labels::USER)
}

/// Whether the budget is narrowed to this label, or holds for each value of its key.
fn counts_by_label(budget: &Budget, key: &LabelKey, value: &LabelValue) -> bool {
    budget.labels.get(key) == Some(value) || budget.per.as_ref() == Some(key)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{engine::fixtures::run_through, value::AccountId};

    #[test]
    fn a_deleted_run_keeps_its_user_only_if_the_reporter_could_not_choose_it() {
        // A member's `user` is always set by the server, and the owner's only where their token stamps it.
        for (reporter, expected) in [
            (Reporter { member: Some(AccountId::random()), ..Reporter::default() }, Some("ada")),
            (Reporter { user: "ada".parse().ok(), ..Reporter::default() }, Some("ada")),
            (Reporter::default(), None),
        ] {
            let mut facts = Facts { reporter, ..run_through(&[State::Stopped]).facts };
            facts.labels.insert(Labels::USER.parse().unwrap(), "ada".parse().unwrap()).unwrap();
            redact(&mut facts, &[]);
            assert_eq!(facts.labels.get(Labels::USER), expected, "{:?}", facts.reporter);
        }
    }
}
