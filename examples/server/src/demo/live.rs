//! The demo's bridges at work. Without their heartbeats, every open run would time out within minutes.
//!
//! They keep nothing in memory, so they carry on after a restart of the server.

use std::time::Duration;

use anyhow::Result;
use fastrand::Rng;
use loupe_runs::{
    Project, Runs,
    answer::HeartbeatAnswer,
    query::{PageRequest, RunFilter},
    record::{BridgeCommand, CommandKind, WorkerPool},
    report::{CommandAnswer, Heartbeat},
    value::{BridgeId, State, Subject, Timestamp},
};

use super::{
    MINUTE,
    machines::{LIVE, Machine},
    progress, random,
    run::{AGENTS, CHECKS, DemoRun},
};

const TICK_INTERVAL: Duration = Duration::from_secs(3);

/// Sends heartbeats for the bridges that are alive, obeys the controls, finishes runs and starts new ones.
/// It never returns.
pub(crate) async fn keep_alive(runs: Runs, project: Project) {
    loop {
        if let Err(cause) = tick(&runs, &project).await {
            tracing::warn!(%cause, "the demo's bridges missed a heartbeat");
        }
        tokio::time::sleep(TICK_INTERVAL).await;
    }
}

/// Has each bridge that is alive take one step.
pub(super) async fn tick(runs: &Runs, project: &Project) -> Result<()> {
    for status in runs.bridges().list(project).await? {
        if let Some(machine) = LIVE.into_iter().find(|machine| machine.id == status.id) {
            Bridge { runs, project, machine, is_paused: status.pause_requested }.tick().await?;
        }
    }
    Ok(())
}

/// Sends `beat` as a heartbeat of a bridge that works for `project`.
pub(super) async fn send_heartbeat(
    runs: &Runs,
    project: &Project,
    bridge: BridgeId,
    mut beat: Heartbeat,
) -> Result<HeartbeatAnswer> {
    beat.projects = vec![project.id];
    Ok(runs.bridges().heartbeat(project.owner, bridge, &beat, &beat.projects).await?)
}

struct Bridge<'a> {
    runs: &'a Runs,
    project: &'a Project,
    machine: &'static Machine,
    is_paused: bool,
}

struct OpenRun {
    run: DemoRun,
    state: State,
}

impl Bridge<'_> {
    async fn tick(&self) -> Result<()> {
        let open_runs = self.open_runs().await?;
        if open_runs.is_empty() && !self.is_paused {
            self.take_new_card().await?;
        }

        let mut beat = self.machine.heartbeat()?;
        beat.paused = Some(self.is_paused);
        beat.pools = Some(self.advance_all(open_runs).await?);
        for command in send_heartbeat(self.runs, self.project, self.machine.id, beat).await?.commands {
            self.obey(&command).await?;
        }
        Ok(())
    }

    async fn open_runs(&self) -> Result<Vec<OpenRun>> {
        let mut filter = RunFilter::default();
        filter.bridge = Some(self.machine.id);
        filter.states = State::OPEN.to_vec();

        let mut open_runs = Vec::new();
        for listed in self.runs.list(self.project, &filter, PageRequest::new(100)?).await?.items {
            let stored = self.runs.run(self.project, listed.id).await?;
            if let Some(run) = DemoRun::from_stored(&stored, self.machine) {
                open_runs.push(OpenRun { run, state: stored.state });
            }
        }
        Ok(open_runs)
    }

    /// Advances each run that has a slot or can get one. Returns how full the bridge's pools then are.
    async fn advance_all(&self, mut open_runs: Vec<OpenRun>) -> Result<Vec<WorkerPool>> {
        // The runs that have started come first, so that each slot is counted before it is given away.
        open_runs.sort_by_key(|open| open.run.started_at.is_none());

        let mut agents = WorkerPool::new(AGENTS.parse()?, self.machine.slots);
        let mut checks = WorkerPool::new(CHECKS.parse()?, self.machine.slots);
        for OpenRun { mut run, state } in open_runs {
            let pool = if run.is_command() { &mut checks } else { &mut agents };
            if run.started_at.is_none() && (self.is_paused || pool.in_use >= pool.size) {
                pool.queued += 1;
            } else {
                pool.in_use += 1;
                self.advance(&mut run, state).await?;
            }
        }
        Ok(vec![agents, checks])
    }

    /// Queues a run for a card with the next number.
    async fn take_new_card(&self) -> Result<()> {
        let newest = self.runs.list(self.project, &RunFilter::default(), PageRequest::new(100)?).await?.items;
        let last_number = newest.iter().filter_map(|listed| listed.subject.card_number()).max();
        let number = last_number.map_or(0, |number| i64::from(number.get())) + 1;
        let mut rng = Rng::new();
        let card = Subject::card(random::id(&mut rng), number.try_into()?);
        self.report(&mut DemoRun::new(self.machine, &card, "implement", &mut rng), State::Queued).await
    }

    /// Moves a run that is in `state` one step on: it stops, starts, succeeds or reports its progress.
    async fn advance(&self, run: &mut DemoRun, state: State) -> Result<()> {
        if state == State::Stopping {
            return self.report(run, State::Stopped).await;
        }
        let Some(started_at) = run.started_at else { return self.report(run, State::Running).await };

        let minutes = run.rng().i64(if run.is_command() { 1..3 } else { 25..50 });
        let ends_at = started_at.plus_seconds(minutes * MINUTE);
        if ends_at <= self.runs.now() {
            // The run ends at its own time and not now, since the server may have been off for days.
            return self.report_at(run, State::Succeeded, ends_at).await;
        }
        progress::report(self.runs, self.project, run).await
    }

    /// Answers a command, and then stops its run or continues it.
    async fn obey(&self, command: &BridgeCommand) -> Result<()> {
        let answer = CommandAnswer::done(None);
        self.runs.bridges().answer_command(self.project.owner, self.machine.id, command.id, &answer).await?;

        let stored = self.runs.run(self.project, command.run).await?;
        let Some(mut run) = DemoRun::from_stored(&stored, self.machine) else { return Ok(()) };
        if command.kind == CommandKind::StopRun {
            let state = if stored.started_at.is_some() { State::Stopping } else { State::Stopped };
            self.report(&mut run, state).await
        } else {
            let mut next = run.continuation(&mut Rng::new());
            let state = next.first_state();
            self.report(&mut next, state).await
        }
    }

    async fn report(&self, run: &mut DemoRun, state: State) -> Result<()> {
        self.report_at(run, state, self.runs.now()).await
    }

    async fn report_at(&self, run: &mut DemoRun, state: State, at: Timestamp) -> Result<()> {
        self.runs.report_state(self.project, run.key, &run.report(state, at)?).await?;
        if state.is_closed()
            && let Some(calls) = run.calls_until(at)?
        {
            self.runs.reports().tool_calls(self.project, run.key, calls).await?;
        }
        Ok(())
    }
}
