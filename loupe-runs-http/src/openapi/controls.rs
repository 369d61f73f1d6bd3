//! The JSON controls.

use loupe_runs::{
    answer::RunDetail,
    insight::JobStatus,
    record::{Budget, BudgetStatus, Schedule},
};

use super::{Operation, failures::Failure, parameters::*};
use crate::Scope;

pub(super) fn all() -> Vec<Operation> {
    vec![
        control("worker_run_delete", "delete /worker-runs/{runId}", "Delete a closed run")
            .about(
                "For a leaked secret. Its text goes, also from the store's file, and its cost still counts for each budget. \
                 An open run is `cannot-delete`.",
            )
            .with::<OfRun>()
            .answers_204("It is gone.")
            .fails_with(Failure::Refused),
        control("worker_run_stop", "post /worker-runs/{runId}/stop", "Ask the bridge to stop a run")
            .about("The run changes only when the bridge reports so.")
            .with::<OfRun>()
            .answers::<RunDetail>(200, "The run.")
            .fails_with(Failure::Refused),
        control("worker_run_resume", "post /worker-runs/{runId}/resume", "Ask the bridge to resume a run")
            .about("The run changes only when the bridge reports so.")
            .with::<OfRun>()
            .answers::<RunDetail>(200, "The run.")
            .fails_with(Failure::Refused),
        control("worker_run_rerun", "post /worker-runs/{runId}/rerun", "Ask the bridge to run a command again")
            .about("The run changes only when the bridge reports so.")
            .with::<OfRun>()
            .answers::<RunDetail>(200, "The run.")
            .fails_with(Failure::Refused),
        control(
            "worker_run_cancel_command",
            "post /worker-runs/{runId}/cancel-command",
            "Withdraw the request that waits on a run",
        )
        .about("The bridge may have received it already.")
        .with::<OfRun>()
        .answers::<RunDetail>(200, "The run.")
        .fails_with(Failure::Refused),
        control("worker_run_dismiss", "post /worker-runs/{runId}/dismiss", "Say that a run needs no attention")
            .about("It holds until the run's state changes.")
            .with::<OfRun>()
            .answers::<RunDetail>(200, "The run.")
            .fails_with(Failure::Refused),
        control("budget_set", "put /budgets/{name}", "Set a budget")
            .about(
                "It replaces any of the same name. A project has at most 100. A key that neither the body nor the \
                 answer has is refused.",
            )
            .with::<OfBudget>()
            .takes::<Budget>("Budget")
            .answers::<BudgetStatus>(200, "How it stands.")
            .fails_with(Failure::Refused),
        control("budget_remove", "delete /budgets/{name}", "Remove a budget")
            .about("It changes no run.")
            .with::<OfBudget>()
            .answers_204("It is gone."),
        control("job_expect", "put /jobs/{name}", "Expect a job at certain times")
            .about(
                "Only due times from now on count. The same schedule again changes nothing. Only a manager changes the \
                 job of another person. A project expects at most 10,000.",
            )
            .also_for(Scope::Agent)
            .with::<OfJob>()
            .takes::<Schedule>("Schedule")
            .answers::<JobStatus>(200, "How it stands.")
            .fails_with(Failure::Refused)
            .fails_with(Failure::RateLimited),
        control("job_remove", "delete /jobs/{name}", "Expect a job no more")
            .about("Its runs stay.")
            .with::<OfJob>()
            .answers_204("Its schedule is gone."),
    ]
}

fn control(id: &'static str, route: &'static str, summary: &'static str) -> Operation {
    Operation::new(Scope::Control, id, route, summary)
}
