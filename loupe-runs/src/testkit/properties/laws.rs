//! The properties of calls that come one at a time.
//!
//! The *oracle* is a second, simple model of the rules. A *trial* gives each step to the service and to the oracle, and
//! fails where they differ. The *sweep* removes the detail of runs that are past their retention, of at most 180 days.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{
    check::{CheckResult, ensure},
    generator::{Choices, StepGenerator},
    service,
    step::{BridgeIdentity, DAY, Id, OPEN_STATES, RunIdentity, Step},
    trial::Trial,
};
use crate::store::Store;

/// A report that is not yet addressed to a run.
#[derive(Debug, Clone, Copy)]
pub(super) struct ReportTemplate {
    state: &'static str,
    /// The bytes that choose the report's other fields.
    choices: Choices,
}

pub(super) async fn steps_match_the_oracle(store: &Arc<dyn Store>, steps: &[Step]) -> CheckResult {
    let mut trial = Trial::start(store).await?;
    for step in steps {
        // A sweep would remove a run that differs before it is compared.
        if *step == Step::Sweep {
            trial.compare_runs().await?;
        }
        trial.apply(step).await?;
    }
    trial.compare_runs().await
}

/// Gives the service each step twice, and the oracle once.
pub(super) async fn retries_change_nothing(store: &Arc<dyn Store>, steps: &[Step]) -> CheckResult {
    let mut trial = Trial::start(store).await?;
    for step in steps {
        trial.apply(step).await?;
        let answer = service::apply(&trial.runs, step).await?;
        ensure!(says_nothing_changed(step, &answer), "the answer is {answer} to the retry of {step:?}");
    }
    trial.compare_runs().await
}

/// The reports of one run, of which at most one closes it.
pub(super) fn reports_of_one_run(open: &[Choices], closing: Option<Choices>) -> Vec<ReportTemplate> {
    let mut reports = Vec::new();
    for &choices in open {
        reports.push(ReportTemplate { state: StepGenerator::new(choices).open_state(), choices });
    }
    if let Some(choices) = closing {
        reports.push(ReportTemplate { state: StepGenerator::new(choices).closed_state(), choices });
    }
    reports
}

/// Sends each order of the same reports to a run of its own. All of those runs must end alike.
pub(super) async fn orders_end_alike(store: &Arc<dyn Store>, orders: &[Vec<ReportTemplate>]) -> CheckResult {
    const FIELDS_OF_THE_END: [&str; 5] = ["state", "endedAt", "exitCode", "output", "usage"];

    let mut trial = Trial::start(store).await?;
    for (key, order) in (0..).zip(orders) {
        for template in order {
            let report = StepGenerator::new(template.choices).report(run_with_key(key), template.state);
            // The first report decides the kind, and the kind decides whether usage is kept. So all have one kind.
            trial.apply(&report.with_field("kind", json!("worker"))).await?;
        }
    }

    let project = run_with_key(0).project;
    let runs = service::runs_of(&trial.runs, project).await?;
    let ends: Vec<_> = runs.iter().map(|run| FIELDS_OF_THE_END.map(|field| &run[field])).collect();
    ensure!(ends.len() == orders.len() && ends.iter().all(|end| *end == ends[0]), "the ends are {ends:?}");
    trial.compare_runs().await
}

/// Sends a report of each rank to a run of each rank, also after that run was timed out, lost or set back.
///
/// A rank is how far a run has got, and all closed states share the highest. Random steps would take long to meet all
/// of these combinations.
pub(super) async fn every_pair_of_ranks_matches_the_oracle(store: &Arc<dyn Store>) -> CheckResult {
    let state_of_each_rank = [&OPEN_STATES[..], &["failed"]].concat();
    let runs: Vec<_> = (0..).take(state_of_each_rank.len()).map(run_with_key).collect();

    let bridge = BridgeIdentity { account: 0, id: 0 };
    // A run times out after more than 180 seconds with no heartbeat.
    let wait = Step::Wait { seconds: 181 };
    let lose_all = Step::inventory(bridge, []);
    let set_all_to_preparing = Step::inventory(bridge, runs.iter().map(|&run| (run, "preparing")));
    let interruptions = [
        vec![],
        vec![wait.clone(), Step::TimeOut],
        vec![lose_all],
        vec![wait.clone(), Step::TimeOut, set_all_to_preparing.clone()],
        vec![wait, Step::TimeOut, set_all_to_preparing, Step::TimeOut],
    ];

    for first_state in &state_of_each_rank {
        for interruption in &interruptions {
            let mut steps: Vec<_> = runs.iter().map(|&run| plainest_report(run, first_state)).collect();
            steps.extend_from_slice(interruption);
            for (&run, second_state) in runs.iter().zip(&state_of_each_rank) {
                steps.push(plainest_report(run, second_state));
            }
            steps_match_the_oracle(store, &steps).await?;
        }
    }
    Ok(())
}

/// Sweeps once when only some runs may be past their retention, and once when all are.
pub(super) async fn spend_outlives_the_sweep(store: &Arc<dyn Store>, steps: &[Step]) -> CheckResult {
    let mut trial = Trial::start(store).await?;
    for step in steps {
        trial.apply(step).await?;
    }
    for seconds in [DAY, 181 * DAY] {
        trial.compare_spend().await?;
        trial.apply(&Step::Wait { seconds }).await?;
        trial.apply(&Step::Sweep).await?;
    }
    trial.compare_spend().await?;
    trial.compare_runs().await
}

/// Whether the service's answer to `step` tells of no change.
fn says_nothing_changed(step: &Step, answer: &Value) -> bool {
    let changed_count = match step {
        // A report is answered with its HTTP status, which would be 201 if it were news.
        Step::Report { .. } => return *answer == 200,
        Step::SessionUsage { .. } => &answer["updated"],
        _ => answer,
    };
    // A refusal has no count, and nor has a step whose answer is empty.
    matches!(changed_count.as_u64(), None | Some(0))
}

/// The report of `state` for which the generator makes the plainest choice each time.
fn plainest_report(run: RunIdentity, state: &str) -> Step {
    StepGenerator::new([0; 64]).report(run, state)
}

fn run_with_key(key: Id) -> RunIdentity {
    RunIdentity { project: 0, bridge: 0, key }
}
