//! What happened when. Stories are written card by card, and played in order of time.

use std::sync::{
    Arc,
    atomic::{AtomicI64, Ordering::Relaxed},
};

use anyhow::Result;
use fastrand::Rng;
use loupe_runs::{
    Clock, Project, Runs,
    record::{Actor, Control, HoldRequest},
    report::{
        CommandAnswer, Heartbeat, ImportBatch, ImportedRun, InteractiveReport, Inventory, PinRequest, StateReport,
        ToolCallBatch,
    },
    store::Store,
    value::{BridgeId, ExperimentName, RunKey, State, Subject, SubjectId, Timestamp},
};

use loupe_runs_agents::prices::Prices;

use super::{
    cast::{self, LIVE},
    job::Job,
    live,
};

pub(super) const MINUTE: i64 = 60;
pub(super) const HOUR: i64 = 60 * MINUTE;
pub(super) const DAY: i64 = 24 * HOUR;

const SEED: u64 = 11;
const SAMPLE_EVERY_SECONDS: usize = 240;

pub(super) enum Step {
    Report(RunKey, Box<StateReport>),
    Calls(RunKey, ToolCallBatch),
    Import(Box<ImportedRun>),
    /// The bridge also carries out the commands that wait for it.
    Beat(BridgeId, Heartbeat),
    Pin(ExperimentName, SubjectId, PinRequest),
    Control(RunKey, Control),
    Hold(SubjectId),
    Pause(BridgeId),
    OpenInteractive(InteractiveReport),
    CloseInteractive(SubjectId),
    /// The bridge comes back and holds no run.
    Restart(BridgeId),
    TimeOutPass,
}

pub(super) struct Script {
    pub(super) now: Timestamp,
    pub(super) rng: Rng,
    last_card: i64,
    steps: Vec<(Timestamp, Step)>,
}

impl Script {
    pub(super) fn new(now: Timestamp) -> Self {
        Self { now, rng: Rng::with_seed(SEED), last_card: 100, steps: Vec::new() }
    }

    pub(super) fn new_card(&mut self) -> Result<Subject> {
        self.last_card += 1;
        Ok(Subject::card(cast::id(&mut self.rng), self.last_card.try_into()?))
    }

    pub(super) fn add(&mut self, at: Timestamp, step: Step) {
        self.steps.push((at, step));
    }

    pub(super) fn report(&mut self, job: &mut Job, state: State, at: Timestamp) -> Result<()> {
        self.add(at, Step::Report(job.key, Box::new(job.report(state, at)?)));
        Ok(())
    }

    /// Queues the job `at` a time, and returns when it starts.
    pub(super) fn start(&mut self, job: &mut Job, at: Timestamp) -> Result<Timestamp> {
        let start = at.plus_seconds(self.rng.i64(2..50));
        self.report(job, job.first_state(), at)?;
        self.report(job, State::Running, start)?;
        Ok(start)
    }

    /// What the bridge knows of a job that has run until `end`: its machine's load, and its tool calls.
    pub(super) fn observe(&mut self, job: &Job, end: Timestamp) -> Result<()> {
        let mut beat = job.machine.heartbeat()?;
        let start = job.started_at.unwrap_or(end).unix_seconds();
        for second in (start..end.unix_seconds()).step_by(SAMPLE_EVERY_SECONDS) {
            beat.samples.push(job.machine.sample(Timestamp::from_unix_seconds(second), &mut self.rng)?);
        }
        self.add(end, Step::Beat(job.machine.id, beat));
        if let Some(calls) = job.calls_until(end)? {
            self.add(end, Step::Calls(job.key, calls));
        }
        Ok(())
    }

    /// The whole life of a job that is queued `at` a time and works for about `minutes`. Returns its end.
    pub(super) fn run(&mut self, job: &mut Job, at: Timestamp, minutes: i64, outcome: State) -> Result<Timestamp> {
        let end = self.start(job, at)?.plus_seconds(minutes * MINUTE + self.rng.i64(0..MINUTE));
        self.observe(job, end)?;
        self.report(job, outcome, end)?;
        Ok(end)
    }

    pub(super) async fn play(mut self, store: impl Store, project: &Project) -> Result<()> {
        let clock = Arc::new(StoryClock::default());
        let runs = Runs::new(store).with_clock(Arc::clone(&clock)).with_prices(super::prices(&Prices::default())?);
        runs.upkeep().update_flags(|flags| flags.host_sampling_enabled = true).await?;

        self.steps.sort_by_key(|(at, _)| *at);
        for (at, step) in self.steps {
            clock.set(at);
            perform(&runs, project, step, &mut self.rng).await?;
        }
        clock.set(self.now);
        live::tick(&runs, project).await
    }
}

async fn perform(runs: &Runs, project: &Project, step: Step, rng: &mut Rng) -> Result<()> {
    let owner = project.owner;
    match step {
        Step::Report(key, report) => _ = runs.report_state(project, key, &report).await?,
        Step::Calls(key, calls) => _ = runs.reports().tool_calls(project, key, calls).await?,
        Step::Import(run) => _ = runs.reports().import(project, &ImportBatch::new(vec![*run])).await?,
        Step::Beat(bridge, beat) => {
            for command in live::send(runs, project, bridge, beat).await?.commands {
                runs.bridges().answer_command(owner, bridge, command.id, &CommandAnswer::done(None)).await?;
            }
        }
        Step::Pin(experiment, card, request) => {
            _ = runs.reports().resolve_pin(project, &experiment, card, &request).await?
        }
        Step::Control(key, control) => _ = runs.control(project, runs.run(project, key).await?.id, control).await?,
        Step::Hold(card) => _ = runs.hold_card(project, card, HoldRequest::new(owner, Actor::Human)).await?,
        Step::Pause(bridge) => runs.pause_bridge(project, bridge).await?,
        Step::OpenInteractive(launch) => _ = runs.reports().interactive(project, cast::id(rng), &launch).await?,
        Step::CloseInteractive(card) => _ = runs.close_interactive_of_card(project, card).await?,
        Step::Restart(bridge) => _ = runs.bridges().inventory(owner, bridge, &Inventory::new(), &[project.id]).await?,
        Step::TimeOutPass => {
            // The script leaves out the heartbeats that make no difference. Here they do.
            for machine in LIVE {
                live::send(runs, project, machine.id, machine.heartbeat()?).await?;
            }
            runs.time_out_runs().await?;
        }
    }
    Ok(())
}

#[derive(Default)]
struct StoryClock(AtomicI64);

impl StoryClock {
    fn set(&self, now: Timestamp) {
        self.0.store(now.unix_millis(), Relaxed);
    }
}

impl Clock for StoryClock {
    fn now(&self) -> Timestamp {
        Timestamp::from_unix_millis(self.0.load(Relaxed))
    }
}
