//! Bridges and passes that race each other over a failing store.
//!
//! The calls of a round run at the same time. Afterwards the oracle takes them in the order in which their commits
//! were applied, whatever their callers were told. Each commit must be one that the oracle would make at that point.
//!
//! The *oracle* is a second, simple model of the rules. A *pass* is periodic work: the time-out, the *fold*, which
//! copies runs into the view, and the *sweep*, which leaves only the facts of runs that are over 180 days old.

mod bridge;
mod faults;

use std::{collections::HashMap, sync::Arc};

use bridge::Bridge;
use fastrand::Rng;
use faults::{AppliedCommit, CallId, FaultyStore, Journal};
use futures_util::future::{AbortHandle, Abortable, join_all};
use serde_json::Value;

use super::{
    check::{CheckResult, ensure},
    oracle::Oracle,
    service,
    step::{DAY, OPEN_STATES, RunIdentity, Step, uuid},
    tables::drop_view,
    trial::Trial,
};
use crate::{
    Error, Runs,
    record::{Kind, Record},
    store::Store,
    sync::Mutex,
    testkit::Fixture,
};

/// The number of rounds in which the bridges start and advance runs.
const WORK_ROUNDS: usize = 16;

/// The limit on rounds of retries. It is far more than they need, unless one can never succeed.
const MAX_RETRY_ROUNDS: usize = 200;

/// Lets bridges work and retry, then sweeps every run, and compares the service with the oracle after each phase.
pub(super) async fn simulate(fixture: &Fixture, seed: u64) -> CheckResult {
    let mut simulation = Simulation::start(fixture, seed).await?;

    simulation.work_through_a_migration().await?;
    simulation.retry_until_all_is_answered().await?;
    simulation.trial.compare_runs().await?;
    simulation.trial.compare_spend().await?;

    simulation.sweep_every_run().await?;
    simulation.trial.compare_runs().await?;
    simulation.trial.compare_spend().await
}

struct Simulation {
    trial: Trial,
    replicas: [Arc<dyn Store>; 2],
    bridges: [Bridge; 3],
    rng: Rng,
    journal: Arc<tokio::sync::Mutex<Journal>>,
    /// Every call so far, by its [`CallId`].
    calls: Vec<Call>,
    /// The reports and batches of tool calls that the server has acknowledged.
    acknowledged: Vec<Step>,
}

/// One call of the service.
struct Call {
    step: Step,
    /// The Unix second at which the call was made.
    made_at: i64,
}

impl Simulation {
    async fn start(fixture: &Fixture, seed: u64) -> CheckResult<Self> {
        let mut rng = Rng::with_seed(seed);
        // Each bridge has an id, and the projects that it works for.
        let bridges = [
            Bridge::new(0, &[0, 1], rng.fork()),
            Bridge::new(1, &[0], rng.fork()),
            // This one has the id of the first, in another account.
            Bridge::new(0, &[2], rng.fork()),
        ];

        let mut trial = Trial::start(&fixture.store).await?;
        // In a race, this figure counts whichever runs one call happened to see.
        trial.ignored_field = Some("concurrentRuns");

        Ok(Self {
            trial,
            replicas: [Arc::clone(&fixture.store), Arc::clone(&fixture.replica)],
            bridges,
            rng,
            journal: Arc::default(),
            calls: Vec::new(),
            acknowledged: Vec::new(),
        })
    }

    /// Lets the bridges work beside the passes. Before one of the rounds the view is lost, as in a migration.
    async fn work_through_a_migration(&mut self) -> CheckResult {
        let migration_round = self.rng.usize(..WORK_ROUNDS);
        for round in 0..WORK_ROUNDS {
            if round == migration_round {
                self.wait_for_delayed_commits().await?;
                drop_view(&*self.replicas[0]).await?;
            }
            let mut steps: Vec<_> = self.bridges.iter_mut().filter_map(Bridge::work_one_round).collect();
            // Each pass runs twice, so that it races with itself too.
            steps.extend([Step::TimeOut, Step::TimeOut, Step::Fold, Step::Fold]);
            self.run_round(steps).await?;
        }
        Ok(())
    }

    async fn retry_until_all_is_answered(&mut self) -> CheckResult {
        for bridge in &mut self.bridges {
            bridge.reconnect();
        }
        self.run_until(&[Step::TimeOut], |simulation| simulation.bridges.iter().all(Bridge::has_empty_outbox)).await?;
        self.trial.apply(&Step::TimeOut).await
    }

    async fn sweep_every_run(&mut self) -> CheckResult {
        self.trial.clock.advance_seconds(181 * DAY);
        let rival_sweeps = [Step::Sweep, Step::Sweep];
        self.run_until(&rival_sweeps, |simulation| simulation.trial.oracle.live_identities().is_empty()).await
    }

    async fn wait_for_delayed_commits(&mut self) -> CheckResult {
        let no_passes: [Step; 0] = [];
        self.run_until(&no_passes, |_simulation| true).await
    }

    /// Runs rounds with `passes` until `is_done`, and then without them until no commit is on its way.
    async fn run_until(&mut self, passes: &[Step], is_done: impl Fn(&Self) -> bool) -> CheckResult {
        for _ in 0..MAX_RETRY_ROUNDS {
            if !is_done(self) {
                self.run_round(passes.to_vec()).await?;
            } else if !self.journal.lock().await.delayed.is_empty() {
                self.run_round(Vec::new()).await?;
            } else {
                return Ok(());
            }
        }
        Err(format!("{MAX_RETRY_ROUNDS} rounds of retries and {passes:?} were not enough").into())
    }

    /// Makes the calls `steps` and those of the bridges, all at once, and checks their commits and answers.
    async fn run_round(&mut self, mut steps: Vec<Step>) -> CheckResult {
        self.trial.clock.advance_seconds(self.rng.i64(1..150));
        if steps.contains(&Step::Sweep) {
            // The sweep races with repeats of calls that were answered long ago.
            steps.extend(self.rng.choose_multiple(self.acknowledged.iter().cloned(), 12));
        }
        steps.extend(self.bridges.iter_mut().flat_map(Bridge::send_outbox));
        self.rng.shuffle(&mut steps);

        let first_call = self.calls.len();
        let calls: Vec<_> = steps.iter().map(|step| self.make_call(step.clone())).collect();
        let answers = join_all(calls).await;
        self.deliver_some_delayed_commits().await?;
        let expected_answers = self.replay_applied_commits().await?;

        for (index, answer) in answers.into_iter().enumerate() {
            let Some(answer) = answer? else { continue };
            let step = &steps[index];
            self.check_answer(step, &answer, expected_answers.get(&(first_call + index)))?;

            // A status or a count is a success, while a refusal is a text.
            if matches!(step, Step::Report { .. } | Step::ToolCalls { .. }) && answer.is_number() {
                self.acknowledged.push(step.clone());
            }
            for bridge in &mut self.bridges {
                bridge.receive_answer(step);
            }
        }
        Ok(())
    }

    /// A call on one of the replicas. It has no answer where the store failed or the caller hung up.
    fn make_call(&mut self, step: Step) -> impl Future<Output = CheckResult<Option<Value>>> + use<> {
        let (hang_up, registration) = AbortHandle::new_pair();
        let store = FaultyStore {
            inner: Arc::clone(&self.replicas[self.rng.usize(..2)]),
            journal: Arc::clone(&self.journal),
            call: self.calls.len(),
            hang_up,
            rng: Mutex::new(self.rng.fork()),
        };
        let runs = Runs::new(store).with_tiny_sizes().with_clock(self.trial.clock.clone());
        self.calls.push(Call { step: step.clone(), made_at: self.trial.now() });

        async move {
            let Ok(result) = Abortable::new(service::apply(&runs, &step), registration).await else {
                return Ok(None);
            };
            match result {
                Ok(answer) => Ok(Some(answer)),
                Err(Error::Store(_)) => Ok(None),
                Err(error) => Err(error.into()),
            }
        }
    }

    /// Lets about half of the delayed commits reach the store. Fails if the real store has failed.
    async fn deliver_some_delayed_commits(&mut self) -> CheckResult {
        let mut journal = self.journal.lock().await;
        let arriving: Vec<_> = journal.delayed.extract_if(.., |_| self.rng.bool()).collect();
        for commit in arriving {
            let _ = journal.commit(&*self.replicas[0], commit.call, commit.changes).await;
        }
        match journal.real_failure.take() {
            Some(error) => Err(error.into()),
            None => Ok(()),
        }
    }

    /// Gives the oracle the calls that have committed, in the order of their commits. Returns what it answered.
    async fn replay_applied_commits(&mut self) -> CheckResult<HashMap<CallId, Value>> {
        let applied = std::mem::take(&mut self.journal.lock().await.applied);
        let oracle = &mut self.trial.oracle;
        let mut answers = HashMap::new();
        for AppliedCommit { call: id, records } in applied {
            // Any call may be the first on its store, and migrate it before it does its own work.
            if records.iter().any(|record| matches!(record.0, Kind::Migration(_))) {
                continue;
            }
            let call = &self.calls[id];
            if matches!(call.step, Step::Inventory { .. } | Step::TimeOut | Step::Sweep) {
                replay_run_by_run(oracle, call, &records)?;
            } else {
                answers.entry(id).or_insert_with(|| oracle.apply(&call.step, call.made_at));
            }
        }
        Ok(answers)
    }

    /// Checks the service's answer to `step`. `expected` is the oracle's, if it has replayed the whole call.
    fn check_answer(&self, step: &Step, answer: &Value, expected: Option<&Value>) -> CheckResult {
        if let Some(expected) = expected {
            ensure!(answer == expected, "the answer is {answer}, not {expected}, to {step:?}");
        }
        if let Step::Report { run, body } = step {
            // Only a report that changes nothing, and so is answered with 200, can do without a commit.
            ensure!(*answer == 200 || expected.is_some(), "201 with no commit for {step:?}");
            let state = body["state"].as_str().unwrap_or_default();
            ensure!(self.has_kept_state(*run, state), "{state} of {run:?} was acknowledged, and is lost");
        }
        Ok(())
    }

    /// Whether `state` is in the run's history. A run closes only once here, so a closed state must also be current.
    fn has_kept_state(&self, run: RunIdentity, state: &str) -> bool {
        let Some(run) = self.trial.oracle.find_run(run) else { return false };
        run.has_in_history(state) && (OPEN_STATES.contains(&state) || run.state == state)
    }
}

/// Replays one commit of an inventory, a time-out pass or a sweep on just those runs that it wrote.
///
/// These calls commit run by run, so a fault can leave them half done.
fn replay_run_by_run(oracle: &mut Oracle, call: &Call, records: &[Record]) -> CheckResult {
    let step = &call.step;
    for record in records {
        // A sweep has taken a run only once it has written the run's facts.
        if *step == Step::Sweep && !matches!(record.0, Kind::Facts(_)) {
            continue;
        }
        if let Some(run) = oracle.live_identities().into_iter().find(|&run| is_record_of(record, run)) {
            let oracle_changed_it = oracle.apply_to_run(step, run, call.made_at);
            ensure!(oracle_changed_it, "{run:?} was wrongly changed by {step:?}");
        }
    }
    Ok(())
}

/// Whether `record` is the run `identity`, or the facts that a sweep leaves of it.
///
/// Facts have no key. But every generated report has its run's key as the id of its work request.
fn is_record_of(record: &Record, identity: RunIdentity) -> bool {
    let facts = match &record.0 {
        Kind::Run(run) => &run.facts,
        Kind::Facts(facts) => &**facts,
        _ => return false,
    };
    facts.project == uuid(identity.project).into() && facts.work.request == Some(uuid(identity.key).into())
}
