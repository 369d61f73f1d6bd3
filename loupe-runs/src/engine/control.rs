//! Which controls apply, and the life of a command.

use crate::{
    Error, Refusal,
    record::{
        Bridge, Budget, Command, CommandKind, CommandState, Control, Facts, Flags, Harness, KeptBudget, Run, Work,
    },
    value::{BridgeId, CommandId, LabelKey, LabelValue, Labels, ProjectId, RunKind, State, Timestamp},
};

/// What decides about a run's controls, besides the run.
pub(crate) struct Circumstances {
    pub(crate) bridge: Option<Bridge>,
    pub(crate) is_card_held: bool,
    /// Whether a later run [continues](continues) it.
    pub(crate) is_continued: bool,
}

/// Whether a run that names another as its parent has taken up the work, or is about to.
pub(crate) fn continues(child: &Run) -> bool {
    child.state.is_open()
        || (child.state != State::NotStarted && (child.started_at.is_some() || child.state.is_outcome()))
}

/// The controls that apply.
pub(crate) fn available(run: &Run, around: &Circumstances) -> Vec<Control> {
    Control::ALL.iter().copied().filter(|&control| check(control, run, around).is_ok()).collect()
}

/// The run's bridge, if `control` applies; else the first reason why not.
pub(crate) fn check(control: Control, run: &Run, around: &Circumstances) -> Result<BridgeId, Refusal> {
    use State::*;
    let require = |holds: bool, otherwise: Refusal| if holds { Ok(()) } else { Err(otherwise) };

    require(run.bridge.is_some(), Refusal::NoBridge)?;
    require(run.kind != RunKind::Interactive, Refusal::Interactive)?;
    match control {
        Control::Stop => require(matches!(run.state, Queued | Resumed | Running), Refusal::CannotStop)?,
        Control::Resume => {
            require(run.session.is_some(), Refusal::NoSession)?;
            let nothing_to_resume =
                matches!(run.state, Succeeded | WaitingOnForge | Dropped | Replaced | Skipped | NotStarted | Closed);
            require(run.state.is_closed() && !nothing_to_resume, Refusal::CannotResume)?;
            require(!around.is_continued, Refusal::AlreadyResumed)?;
            require(!around.is_card_held, Refusal::CardHeld)?;
        }
        Control::Rerun => {
            require(run.kind == RunKind::Command, Refusal::NotACommandRun)?;
            require(matches!(run.state, Failed | TimedOut | Lost), Refusal::CannotRerun)?;
        }
    }
    let bridge = around.bridge.as_ref().ok_or(Refusal::BridgeNotConnected)?;
    require(control == Control::Stop || !bridge.can("per-run"), Refusal::BridgeIsGoneWithRun)?;
    let capable = bridge.can("commands") && (control != Control::Rerun || bridge.can("rerun-command"));
    require(capable, Refusal::BridgeCannotControl)?;
    require(run.detail.pending_command.is_none(), Refusal::CommandWaits)?;
    Ok(bridge.id)
}

/// Says that a run needs no attention, until its state changes.
pub(crate) fn dismiss(run: &mut Run) -> Result<(), Refusal> {
    if !run.has_ended_badly() {
        return Err(Refusal::CannotDismiss);
    }
    run.detail.is_dismissed = true;
    Ok(())
}

/// What is left of a run that a person has deleted: its figures, and none of the words that were sent with it. Only the
/// labels stay that its token has stamped, or by which one of `budgets` counts it.
pub(crate) fn redact(facts: &mut Facts, budgets: &[KeptBudget]) {
    let reporter = &facts.reporter;
    let has_stamped_user = reporter.member.is_some() || reporter.user.is_some();
    let is_kept = |key: &LabelKey, value: &LabelValue| {
        let is_stamped = reporter.stamped_keys.contains(key) || (has_stamped_user && key.as_str() == Labels::USER);
        let counts_by_it = |budget: &Budget| budget.labels.get(key) == Some(value) || budget.per.as_ref() == Some(key);
        is_stamped || budgets.iter().any(|kept| counts_by_it(&kept.budget))
    };
    facts.labels.retain(is_kept);
    facts.harness.session = None;
    facts.work = Work::default();
}

/// A new command about `run`.
pub(crate) fn ask(kind: CommandKind, run: &mut Run, bridge: BridgeId, flags: &Flags, now: Timestamp) -> Command {
    let id = CommandId::random();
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

/// Ends a pending command, which frees its run for the next.
pub(crate) fn settle(command: &mut Command, run: Option<&mut Run>, state: CommandState, now: Timestamp) {
    command.state = state;
    command.settled_at = Some(now);
    if let Some(run) = run {
        run.detail.pending_command.take_if(|pending| *pending == command.id);
    }
}

/// The bridge after a person in `project` asked for a pause, or for its end.
pub(crate) fn request_pause(bridge: Option<Bridge>, project: ProjectId, paused: bool) -> Result<Bridge, Error> {
    let bridge = bridge.ok_or(Refusal::BridgeNotConnected)?;
    if !bridge.projects.contains(&project) {
        Err(Error::BridgeNotInProject)
    } else if paused && !bridge.pause_requested && !bridge.can("commands") {
        Err(Refusal::BridgeCannotPause.into())
    } else {
        Ok(Bridge { pause_requested: paused, ..bridge })
    }
}
