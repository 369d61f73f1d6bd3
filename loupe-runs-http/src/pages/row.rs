//! A run as every page shows it: its name, its state in words, and the controls that apply.

use futures_util::{StreamExt, TryStreamExt, stream};
use loupe_runs::{
    Standing,
    answer::{BridgeStatus, CommandStatus, ListedRun},
    record::{CommandKind, CommandState, UsageSource},
    report::ImportedRun,
    value::{Cause, MicroUsd, RunKind, State, Timestamp},
};

use super::{Failure, Visit, controls::Action, format};
use crate::zone::Zone;

/// How many rows of a page are read at once.
const ROWS_AT_ONCE: usize = 20;

pub(super) struct Row {
    pub(super) run: ListedRun,
    title: String,
    pub(super) failed_request: Option<CommandStatus>,
    /// `None` where the bridge never sent a heartbeat.
    pub(super) bridge: Option<BridgeStatus>,
    pub(super) may_control: bool,
    has_ended_badly: bool,
    /// Empty for a person who may only view.
    pub(super) actions: Vec<Action>,
    likeliest_reason: Option<String>,
}

impl Row {
    pub(super) async fn read(visit: &Visit, run: ListedRun) -> Result<Self, Failure> {
        let Standing { may_control, has_ended_badly, controls, bridge, failed_request, likeliest_reason, .. } =
            visit.api.runs.controls().standing(&visit.project, run.id).await?;
        let may_control = visit.may_control && may_control;
        let mut actions = Vec::new();
        if may_control {
            actions.extend(controls.into_iter().map(Action::Ask));
            if run.pending_command.is_some() {
                actions.push(Action::Cancel);
            }
            if run.kind == RunKind::Interactive && run.state.is_open() {
                actions.push(Action::Close);
            }
        }
        Ok(Self {
            title: title(&run, &visit.zone()),
            run,
            failed_request,
            bridge,
            may_control,
            actions,
            has_ended_badly,
            likeliest_reason,
        })
    }

    pub(super) async fn read_all(visit: &Visit, listed: Vec<ListedRun>) -> Result<Vec<Self>, Failure> {
        stream::iter(listed).map(|run| Self::read(visit, run)).buffered(ROWS_AT_ONCE).try_collect().await
    }

    /// Offers to dismiss it, where that could change anything.
    pub(super) fn with_dismissal(mut self) -> Self {
        let applies = self.may_control && self.has_ended_badly && !self.run.is_dismissed;
        self.actions.extend(applies.then_some(Action::Dismiss));
        self
    }

    pub(super) fn is_imported(&self) -> bool {
        self.run.bridge == Some(ImportedRun::BRIDGE)
    }

    /// Its cause in a word or two. A person who presses Esc has killed nothing.
    pub(super) fn cause(&self, cause: &Cause) -> String {
        let is_interrupt = self.is_imported() && self.run.state == State::Stopped && cause.kind == Cause::killed().kind;
        if is_interrupt { "Interrupted".to_owned() } else { format::words(&cause.kind) }
    }

    /// The request that waits on it, unless that is the stop of a run which has ended since.
    pub(super) fn awaited_command(&self) -> Option<&CommandStatus> {
        self.run.pending_command.as_ref().filter(|command| !is_overtaken(command, self.run.state))
    }

    pub(super) fn title(&self) -> String {
        self.title.clone()
    }

    pub(super) fn subject(&self) -> String {
        subject(&self.run)
    }

    /// When it arrived; but an import, or a report that waited, is of what began earlier.
    pub(super) fn began_at(&self) -> Timestamp {
        self.run.started_at.map_or(self.run.received_at, |start| start.min(self.run.received_at))
    }

    /// What the title leaves out: its card, the kind of work, and the kind of run unless it is the usual
    /// one.
    pub(super) fn work(&self) -> String {
        let card = (self.run.title.is_some() && self.run.subject.is_card()).then(|| self.subject());
        let unusual = (self.run.kind != RunKind::Worker).then_some(self.run.kind.as_str());
        let parts = [card.as_deref(), self.run.work.kind.as_deref(), unusual];
        let mut parts: Vec<_> = parts.into_iter().flatten().collect();
        parts.dedup();
        parts.join(" · ")
    }

    /// The model that it reported, else those of its usage.
    pub(super) fn model(&self) -> String {
        let used = self.run.usage.iter().flat_map(|usage| usage.models()).map(|(name, _)| name);
        self.run.harness.model.as_deref().map_or_else(|| used.collect::<Vec<_>>().join(", "), str::to_owned)
    }

    pub(super) fn waits_for_paused_bridge(&self) -> bool {
        self.run.state == State::Queued && self.bridge.as_ref().is_some_and(|status| status.paused)
    }

    /// What must be said of the bridge to read the state rightly. The pages follow it with the last heartbeat.
    pub(super) fn liveness(&self) -> Option<&'static str> {
        let is_quiet = self.bridge.as_ref().is_some_and(|status| !status.live);
        match self.run.state {
            State::TimedOut => Some("Its machine went quiet, so it may still be running."),
            State::Lost => Some("Its machine came back without it, so it is gone."),
            state if state.is_open() && is_quiet && self.run.kind != RunKind::Interactive => {
                Some("Its machine is quiet.")
            }
            _ => None,
        }
    }

    /// What it is doing, or why it ended: its own last words, else its result's reason or its exit code.
    pub(super) fn reason(&self) -> Option<String> {
        self.run.activity.as_deref().map(str::to_owned).or_else(|| self.likeliest_reason.clone()).or_else(|| {
            let outcome = &self.run.outcome;
            let code = outcome.exit_code.filter(|code| code.get() != 0).map(|code| format!("Exit code {code}"));
            code.or(outcome.result_reason.map(|reason| format::words(reason.as_str())))
        })
    }

    /// How long it took, or has taken so far; `None` is unknown.
    pub(super) fn duration(&self, visit: &Visit) -> Option<String> {
        let running_since = self.run.started_at.filter(|_| self.run.state.is_open());
        let so_far = running_since.map(|start| format::so_far(visit.now.since(start)));
        self.run.metrics.duration_ms.map(format::millis).or(so_far)
    }

    pub(super) fn cost(&self) -> (String, Option<&'static str>) {
        cost(&self.run)
    }
}

/// Its cost, and a remark where that is not the whole truth. Unknown never reads as free.
pub(super) fn cost(run: &ListedRun) -> (String, Option<&'static str>) {
    let Some(usage) = &run.usage else {
        let spent = run.state.is_closed() && run.has_unknown_usage();
        return (if spent { "Unknown" } else { format::NONE }.to_owned(), None);
    };
    let known: MicroUsd = usage.models().filter_map(|(_, share)| share.cost).sum();
    let estimated = (usage.source() == UsageSource::Estimated).then_some("estimated");
    let estimated = run.state.is_open().then_some("so far").or(estimated);
    match usage.cost() {
        Some(cost) => (format::money(cost), estimated),
        None if known.get() == 0 => ("Unknown".to_owned(), Some("no price")),
        None => (format!("≥ {}", format::money(known)), estimated.or(Some("part priced"))),
    }
}

/// Its own title, else the name of its subject, else where and when it began.
pub(super) fn title(run: &ListedRun, zone: &Zone) -> String {
    let kind = run.subject.kind();
    if let Some(title) = &run.title {
        title.to_string()
    } else if run.subject.card_number().is_some() || run.labels.get(kind).is_some() {
        subject(run)
    } else {
        let kind = format::words(kind);
        let start = run.started_at.unwrap_or(run.received_at);
        run.labels.name_work(Some(run.harness.name.as_deref().unwrap_or(&kind)), start, &zone.0)
    }
}

fn subject(run: &ListedRun) -> String {
    let subject = &run.subject;
    format::subject(subject.kind(), subject.id(), subject.card_number(), run.labels.get(subject.kind()))
}

/// Whether a command is a stop that still waits, though its run has come to its end in `state`.
pub(super) fn is_overtaken(command: &CommandStatus, state: State) -> bool {
    let has_ended = state.is_closed() && state != State::TimedOut;
    has_ended && command.kind == CommandKind::StopRun && command.state == CommandState::Pending
}

/// What became of a command.
pub(super) fn fate(command: &CommandStatus) -> String {
    let fate = match command.state {
        CommandState::Pending => "Waits for the bridge",
        CommandState::Done => "The bridge carried it out",
        CommandState::Refused => "The bridge refused",
        CommandState::Expired => "The bridge did not answer in time",
        CommandState::Cancelled => "Cancelled",
        other => other.as_str(),
    };
    command.reason.as_ref().map_or_else(|| fate.to_owned(), |reason| format!("{fate}: {reason}"))
}

/// What a command asks for, in a word or two.
pub(super) fn request(command: &CommandStatus) -> &'static str {
    match command.kind {
        CommandKind::StopRun => "Stop",
        CommandKind::ResumeRun => "Resume",
        CommandKind::RerunCommand => "Rerun",
        CommandKind::CollectSessionUsage => "Usage report",
        other => other.as_str(),
    }
}

/// The name that a bridge gave itself, else the end of its id.
pub(super) fn bridge_name(status: &BridgeStatus) -> String {
    status.name.as_deref().map_or_else(|| format!("Bridge {}", format::short(status.id)), str::to_owned)
}
