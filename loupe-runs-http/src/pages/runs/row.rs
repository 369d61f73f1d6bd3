//! A run as the pages show it: its name, its state in words, and the controls that apply.

use futures_util::{StreamExt, TryStreamExt, stream};
use loupe_runs::{
    answer::{BridgeStatus, CommandStatus, ListedRun},
    record::Control,
    report::ImportedRun,
    value::{Cause, RunKind, State, Timestamp},
};

use super::wording::{self, RunCost};
use crate::pages::{controls::Action, failure::Failure, format, visit::Visit};

/// How many rows of a page are read concurrently.
const CONCURRENT_READS: usize = 20;

pub(super) struct Row {
    pub(super) run: ListedRun,
    pub(super) title: String,
    /// The command about the run that the bridge did not carry out, if there is one to show.
    pub(super) failed_command: Option<CommandStatus>,
    /// The run's bridge. It is `None` if the bridge never sent a heartbeat.
    pub(super) bridge: Option<BridgeStatus>,
    /// Whether the visitor may control this run.
    pub(super) may_control: bool,
    /// The buttons of the row. A person who may only view gets none.
    pub(super) actions: Vec<Action>,
    has_ended_badly: bool,
    likeliest_reason: Option<String>,
}

impl Row {
    pub(super) async fn read(visit: &Visit, run: ListedRun) -> Result<Self, Failure> {
        let standing = visit.api.runs.controls().standing(&visit.project, run.id).await?;
        let may_control = visit.may_control && standing.may_control;
        let actions = if may_control { actions(&run, standing.controls) } else { Vec::new() };
        Ok(Self {
            title: wording::title(&run, &visit.zone()),
            run,
            failed_command: standing.failed_command,
            bridge: standing.bridge,
            may_control,
            actions,
            has_ended_badly: standing.has_ended_badly,
            likeliest_reason: standing.likeliest_reason,
        })
    }

    pub(super) async fn read_all(visit: &Visit, runs: Vec<ListedRun>) -> Result<Vec<Self>, Failure> {
        stream::iter(runs).map(|run| Self::read(visit, run)).buffered(CONCURRENT_READS).try_collect().await
    }

    /// Adds the button that dismisses the run, if that could change anything.
    pub(super) fn offer_dismissal(&mut self) {
        if self.may_control && self.has_ended_badly && !self.run.is_dismissed {
            self.actions.push(Action::Dismiss);
        }
    }

    pub(super) fn is_imported(&self) -> bool {
        self.run.bridge == Some(ImportedRun::BRIDGE)
    }

    /// The run's cause in a word or two. An imported run that was killed reads as interrupted, since its person has
    /// only pressed Esc.
    pub(super) fn cause(&self, cause: &Cause) -> String {
        let is_interrupt = self.is_imported() && self.run.state == State::Stopped && cause.kind == Cause::killed().kind;
        if is_interrupt { "Interrupted".to_owned() } else { format::words(&cause.kind) }
    }

    /// The command that waits on the run, unless it is the stop of a run which has ended since.
    pub(super) fn awaited_command(&self) -> Option<&CommandStatus> {
        self.run.pending_command.as_ref().filter(|command| !wording::is_overtaken(command, self.run.state))
    }

    /// When the run began. That is its arrival, unless it has started earlier, as an import or a delayed report has.
    pub(super) fn began_at(&self) -> Timestamp {
        match self.run.started_at {
            Some(started_at) => started_at.min(self.run.received_at),
            None => self.run.received_at,
        }
    }

    /// What the title leaves out: the card, the kind of work, and the kind of run unless it is the usual one.
    pub(super) fn work(&self) -> String {
        let mut parts = Vec::new();
        // A run without a title of its own has its card as the title.
        if self.run.title.is_some() && self.run.subject.is_card() {
            parts.push(wording::subject(&self.run));
        }
        if let Some(work_kind) = &self.run.work.kind {
            parts.push(work_kind.to_string());
        }
        if self.run.kind != RunKind::Worker {
            parts.push(self.run.kind.as_str().to_owned());
        }
        parts.dedup();
        parts.join(" · ")
    }

    /// The model that the run reported, or else the models of its usage.
    pub(super) fn model(&self) -> String {
        if let Some(model) = self.run.harness.model.as_deref() {
            return model.to_owned();
        }
        let Some(usage) = &self.run.usage else { return String::new() };
        usage.models().map(|(name, _)| name).collect::<Vec<_>>().join(", ")
    }

    pub(super) fn waits_for_paused_bridge(&self) -> bool {
        let Some(bridge) = &self.bridge else { return false };
        self.run.state == State::Queued && bridge.paused
    }

    /// What a reader must know of the bridge to understand the run's state. The pages add the last heartbeat to it.
    pub(super) fn liveness(&self) -> Option<&'static str> {
        let is_quiet = matches!(&self.bridge, Some(bridge) if !bridge.live);
        match self.run.state {
            State::TimedOut => Some("Its bridge went quiet, so it may still be running."),
            State::Lost => Some("Its bridge came back without it, so it is gone."),
            state if state.is_open() && is_quiet && self.run.kind != RunKind::Interactive => {
                Some("Its bridge is quiet.")
            }
            _ => None,
        }
    }

    /// What the run is doing, or why it ended.
    pub(super) fn reason(&self) -> Option<String> {
        if let Some(activity) = self.run.activity.as_deref() {
            return Some(activity.to_owned());
        }
        if let Some(reason) = &self.likeliest_reason {
            return Some(reason.clone());
        }
        if let Some(code) = self.run.outcome.exit_code
            && code.get() != 0
        {
            return Some(format!("Exit code {code}"));
        }
        self.run.outcome.result_reason.map(|reason| format::words(reason.as_str()))
    }

    /// How long the run took, or has taken so far.
    pub(super) fn duration(&self, visit: &Visit) -> String {
        if let Some(duration) = self.run.metrics.duration_ms {
            return format::millis(duration);
        }
        match self.run.started_at {
            Some(started_at) if self.run.state.is_open() => format::minutes(visit.now.since(started_at)),
            Some(_) => format::UNKNOWN.to_owned(),
            None => format::NONE.to_owned(),
        }
    }

    /// The text of an action's button. A cancellation names the command that it cancels.
    pub(super) fn label(&self, action: &Action) -> String {
        match &self.run.pending_command {
            Some(command) if *action == Action::CancelCommand => {
                format!("{} {}", action.label(), wording::command_name(command).to_lowercase())
            }
            _ => action.label().to_owned(),
        }
    }

    pub(super) fn missing_figure(&self) -> &'static str {
        wording::missing_figure(&self.run)
    }

    pub(super) fn cost(&self) -> RunCost {
        wording::cost(&self.run)
    }
}

/// The buttons for a run that takes these `controls`.
fn actions(run: &ListedRun, controls: Vec<Control>) -> Vec<Action> {
    let mut actions: Vec<_> = controls.into_iter().map(Action::Control).collect();
    if run.pending_command.is_some() {
        actions.push(Action::CancelCommand);
    }
    if run.kind == RunKind::Interactive && run.state.is_open() {
        actions.push(Action::Close);
    }
    actions
}
