//! The script of the demo's past. Stories add their steps to it card by card, and it plays them in order of time.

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
    MINUTE, live,
    machines::{LIVE, Machine},
    random,
    run::DemoRun,
};

const SEED: u64 = 11;
const SAMPLE_EVERY_SECONDS: usize = 240;

/// One call of the service.
pub(super) enum Step {
    Report(RunKey, Box<StateReport>),
    Calls(RunKey, ToolCallBatch),
    Import(Box<ImportedRun>),
    /// A heartbeat, after which the bridge carries out the commands that wait for it.
    Heartbeat(BridgeId, Heartbeat),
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
    /// The time at which the script ends.
    pub(super) now: Timestamp,
    pub(super) rng: Rng,
    last_card_number: i64,
    steps: Vec<(Timestamp, Step)>,
}

impl Script {
    pub(super) fn new(now: Timestamp) -> Self {
        Self { now, rng: Rng::with_seed(SEED), last_card_number: 100, steps: Vec::new() }
    }

    pub(super) fn new_card(&mut self) -> Result<Subject> {
        self.last_card_number += 1;
        Ok(Subject::card(random::id(&mut self.rng), self.last_card_number.try_into()?))
    }

    /// A run for a new card.
    pub(super) fn new_run(&mut self, machine: &'static Machine, kind: &str) -> Result<DemoRun> {
        let card = self.new_card()?;
        Ok(DemoRun::new(machine, &card, kind, &mut self.rng))
    }

    pub(super) fn minutes_ago(&self, minutes: i64) -> Timestamp {
        self.now.plus_seconds(-minutes * MINUTE)
    }

    pub(super) fn add(&mut self, at: Timestamp, step: Step) {
        self.steps.push((at, step));
    }

    pub(super) fn report(&mut self, run: &mut DemoRun, state: State, at: Timestamp) -> Result<()> {
        self.add(at, Step::Report(run.key, Box::new(run.report(state, at)?)));
        Ok(())
    }

    /// Queues the run `at` a time, and returns when it starts.
    pub(super) fn start(&mut self, run: &mut DemoRun, at: Timestamp) -> Result<Timestamp> {
        let start = at.plus_seconds(self.rng.i64(2..50));
        self.report(run, run.first_state(), at)?;
        self.report(run, State::Running, start)?;
        Ok(start)
    }

    /// Sends what the bridge has seen of a run up to `end`: its machine's load, and its tool calls.
    pub(super) fn observe(&mut self, run: &DemoRun, end: Timestamp) -> Result<()> {
        let mut beat = run.machine.heartbeat()?;
        let start = run.started_at.unwrap_or(end).unix_seconds();
        for second in (start..end.unix_seconds()).step_by(SAMPLE_EVERY_SECONDS) {
            beat.samples.push(run.machine.sample(Timestamp::from_unix_seconds(second), &mut self.rng)?);
        }
        self.add(end, Step::Heartbeat(run.machine.id, beat));
        if let Some(calls) = run.calls_until(end)? {
            self.add(end, Step::Calls(run.key, calls));
        }
        Ok(())
    }

    /// Adds the whole life of a run that is queued `at` a time and works for about `minutes`. Returns when it ends.
    pub(super) fn complete(
        &mut self,
        run: &mut DemoRun,
        at: Timestamp,
        minutes: i64,
        outcome: State,
    ) -> Result<Timestamp> {
        let start = self.start(run, at)?;
        let end = start.plus_seconds(minutes * MINUTE + self.rng.i64(0..MINUTE));
        self.observe(run, end)?;
        self.report(run, outcome, end)?;
        Ok(end)
    }

    /// Performs all steps on `store`, each with the clock set to its time.
    pub(super) async fn play(mut self, store: impl Store, project: &Project) -> Result<()> {
        let clock = Arc::new(ScriptClock::default());
        let prices = super::with_demo_prices(&Prices::default())?;
        let runs = Runs::new(store).with_clock(Arc::clone(&clock)).with_prices(prices);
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
        Step::Report(key, report) => {
            runs.report_state(project, key, &report).await?;
        }
        Step::Calls(key, calls) => {
            runs.reports().tool_calls(project, key, calls).await?;
        }
        Step::Import(run) => {
            runs.reports().import(project, &ImportBatch::new(vec![*run])).await?;
        }
        Step::Heartbeat(bridge, beat) => {
            for command in live::send_heartbeat(runs, project, bridge, beat).await?.commands {
                runs.bridges().answer_command(owner, bridge, command.id, &CommandAnswer::done(None)).await?;
            }
        }
        Step::Pin(experiment, card, request) => {
            runs.reports().resolve_pin(project, &experiment, card, &request).await?;
        }
        Step::Control(key, control) => {
            let id = runs.run(project, key).await?.id;
            runs.control(project, id, control).await?;
        }
        Step::Hold(card) => {
            runs.hold_card(project, card, HoldRequest::new(owner, Actor::Human)).await?;
        }
        Step::Pause(bridge) => runs.pause_bridge(project, bridge).await?,
        Step::OpenInteractive(launch) => {
            runs.reports().interactive(project, random::id(rng), &launch).await?;
        }
        Step::CloseInteractive(card) => {
            runs.close_interactive_of_card(project, card).await?;
        }
        Step::Restart(bridge) => {
            runs.bridges().inventory(owner, bridge, &Inventory::new(), &[project.id]).await?;
        }
        Step::TimeOutPass => {
            // The script leaves out the heartbeats that make no difference. Here they keep the live bridges' runs open.
            for machine in LIVE {
                live::send_heartbeat(runs, project, machine.id, machine.heartbeat()?).await?;
            }
            runs.time_out_runs().await?;
        }
    }
    Ok(())
}

/// A clock that the script sets. It holds Unix milliseconds.
#[derive(Default)]
struct ScriptClock(AtomicI64);

impl ScriptClock {
    fn set(&self, now: Timestamp) {
        self.0.store(now.unix_millis(), Relaxed);
    }
}

impl Clock for ScriptClock {
    fn now(&self) -> Timestamp {
        Timestamp::from_unix_millis(self.0.load(Relaxed))
    }
}
