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
    cast::{self, LIVE, Machine},
    job::{AGENTS, CHECKS, Job},
    script::MINUTE,
    work,
};

const TICK: Duration = Duration::from_secs(3);

/// Beats for the bridges that are alive, obeys the controls, finishes runs and starts new ones. It never returns.
pub(crate) async fn keep_alive(runs: Runs, project: Project) {
    loop {
        if let Err(cause) = tick(&runs, &project).await {
            tracing::warn!(%cause, "the demo's bridges missed a heartbeat");
        }
        tokio::time::sleep(TICK).await;
    }
}

pub(super) async fn tick(runs: &Runs, project: &Project) -> Result<()> {
    for status in runs.bridges().list(project).await? {
        if let Some(machine) = LIVE.into_iter().find(|machine| machine.id == status.id) {
            Bridge { runs, project, machine, paused: status.pause_requested }.tick().await?;
        }
    }
    Ok(())
}

pub(super) async fn send(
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
    paused: bool,
}

impl Bridge<'_> {
    async fn tick(&self) -> Result<()> {
        let mut filter = RunFilter::default();
        filter.bridge = Some(self.machine.id);
        filter.states = State::OPEN.to_vec();
        let open = self.runs.list(self.project, &filter, PageRequest::new(100)?).await?.items;
        let mut jobs = Vec::new();
        for listed in open {
            let run = self.runs.run(self.project, listed.id).await?;
            jobs.extend(Job::of(&run, self.machine).map(|job| (job, run.state)));
        }
        // Those that run come first, so that each slot is counted before it is given away.
        jobs.sort_by_key(|(job, _)| job.started_at.is_none());
        if jobs.is_empty() && !self.paused {
            self.take_new_card().await?;
        }

        let pool = |name: &str| anyhow::Ok(WorkerPool::new(name.parse()?, self.machine.slots));
        let mut pools = vec![pool(AGENTS)?, pool(CHECKS)?];
        for (mut job, state) in jobs {
            let pool = &mut pools[usize::from(job.is_command())];
            if job.started_at.is_none() && (self.paused || pool.in_use >= pool.size) {
                pool.queued += 1;
            } else {
                pool.in_use += 1;
                self.advance(&mut job, state).await?;
            }
        }

        let mut beat = self.machine.heartbeat()?;
        (beat.paused, beat.pools) = (Some(self.paused), Some(pools));
        for command in send(self.runs, self.project, self.machine.id, beat).await?.commands {
            self.obey(&command).await?;
        }
        Ok(())
    }

    async fn take_new_card(&self) -> Result<()> {
        let newest = self.runs.list(self.project, &RunFilter::default(), PageRequest::new(100)?).await?.items;
        let last_number = newest.iter().filter_map(|listed| listed.subject.card_number()).max();
        let number = last_number.map_or(0, |number| i64::from(number.get())) + 1;
        let mut rng = Rng::new();
        let card = Subject::card(cast::id(&mut rng), number.try_into()?);
        self.report(&mut Job::new(self.machine, &card, "implement", &mut rng), State::Queued).await
    }

    async fn advance(&self, job: &mut Job, state: State) -> Result<()> {
        let minutes = job.rng().i64(if job.is_command() { 1..3 } else { 25..50 });
        let due = job.started_at.map(|start| start.plus_seconds(minutes * MINUTE));
        match (state, due) {
            (State::Stopping, _) => self.report(job, State::Stopped).await,
            (_, None) => self.report(job, State::Running).await,
            // Not now: the server may have been off for days.
            (_, Some(due)) if due <= self.runs.now() => self.report_at(job, State::Succeeded, due).await,
            _ => work::report(self.runs, self.project, job).await,
        }
    }

    async fn obey(&self, command: &BridgeCommand) -> Result<()> {
        let answer = CommandAnswer::done(None);
        self.runs.bridges().answer_command(self.project.owner, self.machine.id, command.id, &answer).await?;
        let run = self.runs.run(self.project, command.run).await?;
        let Some(mut job) = Job::of(&run, self.machine) else { return Ok(()) };
        if command.kind == CommandKind::StopRun {
            return self
                .report(&mut job, if run.started_at.is_some() { State::Stopping } else { State::Stopped })
                .await;
        }
        let mut next = job.again(&mut Rng::new());
        let state = next.first_state();
        self.report(&mut next, state).await
    }

    async fn report(&self, job: &mut Job, state: State) -> Result<()> {
        self.report_at(job, state, self.runs.now()).await
    }

    async fn report_at(&self, job: &mut Job, state: State, at: Timestamp) -> Result<()> {
        self.runs.report_state(self.project, job.key, &job.report(state, at)?).await?;
        if state.is_closed()
            && let Some(calls) = job.calls_until(at)?
        {
            self.runs.reports().tool_calls(self.project, job.key, calls).await?;
        }
        Ok(())
    }
}
