//! Bridges and passes that race each other over a failing store.
//!
//! The calls of a round run at the same time. Afterwards the oracle takes them in the order in which their commits
//! were applied, whatever their callers were told. Each commit must be one that the oracle would make at that point.

mod bridge;
mod faults;

use std::{collections::HashMap, sync::Arc};

use bridge::Bridge;
use fastrand::Rng;
use faults::{FaultyStore, Journal};
use futures_util::future::{AbortHandle, Abortable, join_all};
use serde_json::Value;

use super::{
    service,
    step::{DAY, Name, OPEN, Step, uuid},
    trial::{Trial, Verdict, as_if_just_migrated, ensure},
};
use crate::{
    Error, Runs,
    record::{Kind, Record},
    store::Store,
    testkit::Fixture,
};

const ROUNDS: usize = 16;

/// Far more rounds than retries need, unless one can never succeed.
const PATIENCE: usize = 200;

/// Bridges work, through a migration, and then retry until all is answered. At last the sweep takes every run, with the same faults, while
/// what was answered long ago is sent again.
pub(super) async fn simulate(fixture: &Fixture, seed: u64) -> Verdict {
    let mut rng = Rng::with_seed(seed);
    // Two accounts have a bridge with the same id.
    let bridges = [(0, &[0, 1][..]), (1, &[0]), (0, &[2])].map(|(id, projects)| Bridge::new(id, projects, rng.fork()));
    let mut trial = Trial::on(&fixture.store).await?;
    // It counts the runs that one call happened to see.
    trial.ignored = Some("concurrentRuns");
    let replicas = [Arc::clone(&fixture.store), Arc::clone(&fixture.replica)];
    let mut world =
        World { trial, replicas, bridges, rng, journal: Arc::default(), calls: Vec::new(), answered: Vec::new() };

    let migration = world.rng.usize(..ROUNDS);
    for round in 0..ROUNDS {
        if round == migration {
            world.repeat(&[], |_| true).await?;
            as_if_just_migrated(&*fixture.store).await?;
        }
        let beats: Vec<_> = world.bridges.iter_mut().filter_map(Bridge::work).collect();
        world.round([beats, vec![Step::TimeOut; 2], vec![Step::Fold; 2]].concat()).await?;
    }
    world.bridges.iter_mut().for_each(Bridge::reconnect);
    world.repeat(&[Step::TimeOut], |world| world.bridges.iter().all(Bridge::is_drained)).await?;
    world.trial.take(&Step::TimeOut).await?;
    world.trial.compare_runs().await?;
    world.trial.compare_spend().await?;

    world.trial.clock.advance_seconds(181 * DAY);
    world.repeat(&[Step::Sweep, Step::Sweep], |world| world.trial.oracle.runs.is_empty()).await?;
    world.trial.compare_runs().await?;
    world.trial.compare_spend().await
}

struct World {
    trial: Trial,
    replicas: [Arc<dyn Store>; 2],
    bridges: [Bridge; 3],
    rng: Rng,
    journal: Arc<tokio::sync::Mutex<Journal>>,
    /// Every call so far, with the second at which it was made.
    calls: Vec<(Step, i64)>,
    /// The reports and tool calls that the server has taken.
    answered: Vec<Step>,
}

impl World {
    /// Runs rounds with these passes until `is_done`, and no commit is on its way.
    async fn repeat(&mut self, passes: &[Step], is_done: impl Fn(&Self) -> bool) -> Verdict {
        for _ in 0..PATIENCE {
            let is_done = is_done(self);
            if is_done && self.journal.lock().await.delayed.is_empty() {
                return Ok(());
            }
            self.round(if is_done { Vec::new() } else { passes.to_vec() }).await?;
        }
        Err(format!("{PATIENCE} rounds of retries and {passes:?} were not enough").into())
    }

    /// Makes the calls `steps`, and those of the bridges, all at once.
    async fn round(&mut self, mut steps: Vec<Step>) -> Verdict {
        self.trial.clock.advance_seconds(self.rng.i64(1..150));
        if steps.contains(&Step::Sweep) {
            steps.extend(self.rng.choose_multiple(self.answered.iter().cloned(), 12));
        }
        steps.extend(self.bridges.iter_mut().flat_map(Bridge::send));
        self.rng.shuffle(&mut steps);

        let first = self.calls.len();
        let calls: Vec<_> = steps.iter().map(|step| self.call(step.clone())).collect();
        let answers = join_all(calls).await;
        let expected = self.replay().await?;

        for ((call, step), answer) in (first..).zip(&steps).zip(answers) {
            let Some(answer) = answer? else { continue };
            if let Some(expected) = expected.get(&call) {
                ensure(answer == *expected, || format!("the answer is {answer}, not {expected}, to {step:?}"))?;
            }
            if let Step::Report { run, body } = step {
                ensure(answer == 200 || expected.contains_key(&call), || format!("201 with no commit for {step:?}"))?;
                self.ensure_kept(*run, body["state"].as_str().unwrap_or_default())?;
            }
            if matches!(step, Step::Report { .. } | Step::ToolCalls { .. }) && answer.is_number() {
                self.answered.push(step.clone());
            }
            self.bridges.iter_mut().for_each(|bridge| bridge.answered(step));
        }
        Ok(())
    }

    /// An acknowledged state is in the history. A run closes only once here, so a closing state is also the run's.
    fn ensure_kept(&self, name: Name, state: &str) -> Verdict {
        let run = self.trial.oracle.run_ever(name);
        let is_kept = run.is_some_and(|run| run.has_seen(state) && (OPEN.contains(&state) || run.state == state));
        ensure(is_kept, || format!("{state} of {name:?} was acknowledged, and is lost"))
    }

    /// A call on one of the replicas. It has no answer where the store failed or the caller hung up.
    fn call(&mut self, step: Step) -> impl Future<Output = Verdict<Option<Value>>> + use<> {
        let (hang_up, registration) = AbortHandle::new_pair();
        let store = FaultyStore {
            inner: Arc::clone(&self.replicas[self.rng.usize(..2)]),
            journal: Arc::clone(&self.journal),
            call: self.calls.len(),
            hang_up,
            rng: self.rng.fork().into(),
        };
        let runs = Runs::new(store).with_tiny_sizes().with_clock(self.trial.clock.clone());
        self.calls.push((step.clone(), self.trial.now()));
        async move {
            match Abortable::new(service::take(&runs, &step), registration).await {
                Err(_) | Ok(Err(Error::Store(_))) => Ok(None),
                Ok(answer) => Ok(Some(answer?)),
            }
        }
    }

    /// Lets some delayed commits arrive, and then gives the oracle the round's commits. Returns what it answered.
    async fn replay(&mut self) -> Verdict<HashMap<usize, Value>> {
        let mut journal = self.journal.lock().await;
        let arriving: Vec<_> = journal.delayed.extract_if(.., |_| self.rng.bool()).collect();
        for (call, changes) in arriving {
            let _ = journal.commit(&*self.replicas[0], call, changes).await;
        }
        if let Some(error) = journal.broken.take() {
            return Err(error.into());
        }

        let (oracle, mut answers) = (&mut self.trial.oracle, HashMap::new());
        for (call, records) in journal.applied.drain(..) {
            // Any call may be the first on its store, and migrate it before it does its own work.
            if records.iter().any(|record| matches!(record.0, Kind::Migration(_))) {
                continue;
            }
            let (step, now) = &self.calls[call];
            if !matches!(step, Step::Inventory { .. } | Step::TimeOut | Step::Sweep) {
                answers.entry(call).or_insert_with(|| oracle.take(step, *now));
                continue;
            }
            // These commit run by run, so a fault can leave them half done.
            for record in records.into_iter().filter(|it| *step != Step::Sweep || matches!(it.0, Kind::Facts(_))) {
                if let Some(name) = oracle.runs.iter().map(|run| run.name).find(|&name| is_about(&record, name)) {
                    ensure(oracle.visit(step, name, *now), || format!("{name:?} was wrongly changed by {step:?}"))?;
                }
            }
        }
        Ok(answers)
    }
}

/// Whether `record` is the run `name`, or what a sweep leaves of it. That has no key, but each work request has the
/// number of its run.
fn is_about(record: &Record, name: Name) -> bool {
    let (project, work) = match &record.0 {
        Kind::Run(run) => (run.project, &run.work),
        Kind::Facts(facts) => (facts.project, &facts.work),
        _ => return false,
    };
    project == uuid(name.project).into() && work.request == Some(uuid(name.key).into())
}
