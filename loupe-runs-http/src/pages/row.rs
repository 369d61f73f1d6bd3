//! A run as every page shows it: its name, its state in words, and the controls that apply.

use loupe_runs::{
    query::{BridgeStatus, ListedRun},
    record::{Command, CommandKind, CommandState, Run, UsageSource},
    value::{MicroUsd, RunKind, State, Timestamp},
};

use super::{Failure, Visit, controls::Action, format};

pub(super) struct Row {
    pub(super) run: Run,
    pub(super) pending: Option<Command>,
    pub(super) failed_request: Option<Command>,
    /// `None` where the bridge never sent a heartbeat.
    pub(super) bridge: Option<BridgeStatus>,
    /// Empty for a person who may only view.
    pub(super) actions: Vec<Action>,
}

impl Row {
    pub(super) async fn read(visit: &Visit, run: Run, pending: Option<Command>) -> Result<Self, Failure> {
        let (runs, mut actions) = (&visit.api.runs, Vec::new());
        if visit.may_control {
            actions.extend(runs.available_controls(&visit.project, &run).await?.into_iter().map(Action::Ask));
            actions.extend(pending.is_some().then_some(Action::Cancel));
            actions.extend((run.kind == RunKind::Interactive && run.state.is_open()).then_some(Action::Close));
        }
        let (bridge, failed_request) = (runs.bridge_of(&run).await?, runs.failed_request(&run).await?);
        Ok(Self { bridge, failed_request, run, pending, actions })
    }

    pub(super) async fn read_all(visit: &Visit, listed: Vec<ListedRun>) -> Result<Vec<Self>, Failure> {
        let mut rows = Vec::with_capacity(listed.len());
        for ListedRun { run, pending_command, .. } in listed {
            rows.push(Self::read(visit, run, pending_command).await?);
        }
        Ok(rows)
    }

    /// Offers to dismiss it, where that could change anything.
    pub(super) fn with_dismissal(mut self, visit: &Visit) -> Self {
        let applies = visit.may_control && self.run.state.needs_attention() && !self.run.is_dismissed;
        self.actions.extend(applies.then_some(Action::Dismiss));
        self
    }

    pub(super) fn title(&self) -> String {
        title(&self.run)
    }

    pub(super) fn subject(&self) -> String {
        subject(&self.run)
    }

    /// When it arrived; but an import, or a report that waited, is of what began earlier.
    pub(super) fn began_at(&self) -> Timestamp {
        self.run.started_at.map_or(self.run.received_at, |start| start.min(self.run.received_at))
    }

    /// What the title leaves out: its card, its repository, the kind of work, and the kind of run unless it is the usual
    /// one.
    pub(super) fn work(&self) -> String {
        let card = (self.run.title.is_some() && self.run.work.subject.is_card()).then(|| self.subject());
        let unusual = (self.run.kind != RunKind::Worker).then_some(self.run.kind.as_str());
        let parts = [card.as_deref(), self.run.labels.get("repo"), self.run.work.kind.as_deref(), unusual];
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
        self.run.state == State::Queued && self.bridge.as_ref().is_some_and(|status| status.bridge.paused)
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
        self.run.activity.as_deref().map(str::to_owned).or_else(|| self.run.likeliest_reason()).or_else(|| {
            let outcome = self.run.outcome.as_ref()?;
            let code = outcome.exit_code.filter(|code| code.get() != 0).map(|code| format!("Exit code {code}"));
            code.or(outcome.result_reason.map(|reason| format::words(reason.as_str())))
        })
    }

    /// How long it took, or has taken so far; `None` is unknown.
    pub(super) fn duration(&self, visit: &Visit) -> Option<String> {
        let running_since = self.run.started_at.filter(|_| self.run.state.is_open());
        let so_far = running_since.map(|start| format::so_far(visit.now.since(start)));
        self.run.metrics().duration_ms.map(format::millis).or(so_far)
    }

    /// Its cost, and a remark where that is not the whole truth. Unknown never reads as free.
    pub(super) fn cost(&self) -> (String, Option<&'static str>) {
        let Some(usage) = &self.run.usage else {
            let spent = self.run.state.is_closed() && self.run.has_unknown_usage();
            return (if spent { "Unknown" } else { format::NONE }.to_owned(), None);
        };
        let known: MicroUsd = usage.models().filter_map(|(_, share)| share.cost).sum();
        let estimated = (usage.source() == UsageSource::Estimated).then_some("estimated");
        let estimated = self.run.state.is_open().then_some("so far").or(estimated);
        match usage.cost() {
            Some(cost) => (format::money(cost), estimated),
            None if known.get() == 0 => ("Unknown".to_owned(), Some("no price")),
            None => (format!("≥ {}", format::money(known)), estimated.or(Some("part priced"))),
        }
    }
}

/// Its own title, else the name of its subject.
pub(super) fn title(run: &Run) -> String {
    run.title.as_deref().map_or_else(|| subject(run), str::to_owned)
}

fn subject(run: &Run) -> String {
    format::subject(&run.work.subject, run.labels.get(run.work.subject.kind()))
}

/// What became of a command.
pub(super) fn fate(command: &Command) -> String {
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
pub(super) fn request(command: &Command) -> &'static str {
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
    status.bridge.name.as_deref().map_or_else(|| format!("Bridge {}", format::short(status.bridge.id)), str::to_owned)
}
