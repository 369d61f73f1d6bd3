//! The properties of calls that come one at a time.

use std::sync::Arc;

use serde_json::json;

use super::{
    service,
    step::{DAY, Dice, Id, Name, OPEN, Step, Throw},
    trial::{Trial, Verdict, ensure},
};
use crate::store::Store;

pub(super) async fn steps_match_the_oracle(store: &Arc<dyn Store>, steps: &[Step]) -> Verdict {
    let mut trial = Trial::on(store).await?;
    for step in steps {
        // A sweep takes the evidence away.
        if *step == Step::Sweep {
            trial.compare_runs().await?;
        }
        trial.take(step).await?;
    }
    trial.compare_runs().await
}

/// The service gets each step twice, and the oracle once.
pub(super) async fn retries_change_nothing(store: &Arc<dyn Store>, steps: &[Step]) -> Verdict {
    let mut trial = Trial::on(store).await?;
    for step in steps {
        trial.take(step).await?;
        let answer = service::take(&trial.runs, step).await?;
        let is_nothing_new = match step {
            Step::Report { .. } => answer == 200,
            _ => answer.get("updated").unwrap_or(&answer).as_u64().is_none_or(|changed| changed == 0),
        };
        ensure(is_nothing_new, || format!("the answer is {answer} to the retry of {step:?}"))?;
    }
    trial.compare_runs().await
}

/// The reports of one run, of which at most one closes it.
pub(super) fn reports_of_one_run(open: &[Throw], closing: Option<Throw>) -> Vec<(&'static str, Throw)> {
    let open = open.iter().map(|&throw| (Dice::new(throw).open_state(), throw));
    open.chain(closing.map(|throw| (Dice::new(throw).closed_state(), throw))).collect()
}

/// Sends each order of the same reports to a run of its own.
pub(super) async fn orders_end_alike(store: &Arc<dyn Store>, orders: &[Vec<(&str, Throw)>]) -> Verdict {
    let mut trial = Trial::on(store).await?;
    for (key, order) in (0..).zip(orders) {
        for &(state, throw) in order {
            // The first report decides the kind, and the kind whether usage is kept.
            trial.take(&Dice::new(throw).report(name(key), state).with("kind", json!("worker"))).await?;
        }
    }
    let runs = service::runs_of(&trial.runs, 0).await?;
    let ends: Vec<_> =
        runs.iter().map(|run| ["state", "endedAt", "exitCode", "output", "usage"].map(|key| &run[key])).collect();
    ensure(ends.len() == orders.len() && ends.iter().all(|end| *end == ends[0]), || format!("the ends are {ends:?}"))?;
    trial.compare_runs().await
}

/// Tries each rank against each, in each position that a run can be in. Chance would take long to meet them all.
pub(super) async fn every_pair_of_ranks(store: &Arc<dyn Store>) -> Verdict {
    let states = [&OPEN[..], &["failed"]].concat();
    let time_out = [Step::Wait { seconds: 181 }, Step::TimeOut];
    for &held in &states {
        let reports = |state: Option<&str>| -> Vec<Step> {
            (0..).zip(&states).map(|(key, each)| Dice::new([0; 64]).report(name(key), state.unwrap_or(each))).collect()
        };
        let listed_as = |state| Step::inventory(0, 0, (0..).zip(&states).map(|(key, _)| (name(key), state)));
        for between in [
            vec![],
            time_out.to_vec(),
            vec![Step::inventory(0, 0, [])],
            [&time_out[..], &[listed_as("preparing")]].concat(),
            [&time_out[..], &[listed_as("preparing"), Step::TimeOut]].concat(),
        ] {
            steps_match_the_oracle(store, &[reports(Some(held)), between, reports(None)].concat()).await?;
        }
    }
    Ok(())
}

/// Sweeps once where the window may hold some runs and not others, and once where it holds none.
pub(super) async fn spend_outlives_the_sweep(store: &Arc<dyn Store>, steps: &[Step]) -> Verdict {
    let mut trial = Trial::on(store).await?;
    trial.take_all(steps).await?;
    for seconds in [DAY, 181 * DAY] {
        trial.compare_spend().await?;
        trial.take_all(&[Step::Wait { seconds }, Step::Sweep]).await?;
    }
    trial.compare_spend().await?;
    trial.compare_runs().await
}

fn name(key: Id) -> Name {
    Name { project: 0, bridge: 0, key }
}
