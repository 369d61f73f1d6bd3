//! The descriptions of the JSON controls.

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
            .description(
                "For a leaked secret. Its text goes, also from the store's file, and its cost still counts for each \
                 budget. An open run is `cannot-delete`.",
            )
            .parameters::<RunPath>()
            .answers_204("It is gone.")
            .fails_with(Failure::Refused),
        control("worker_run_stop", "post /worker-runs/{runId}/stop", "Ask the bridge to stop a run")
            .description("The run changes only when the bridge reports so.")
            .parameters::<RunPath>()
            .answers::<RunDetail>(200, "The run.")
            .fails_with(Failure::Refused),
        control("worker_run_resume", "post /worker-runs/{runId}/resume", "Ask the bridge to resume a run")
            .description("The run changes only when the bridge reports so.")
            .parameters::<RunPath>()
            .answers::<RunDetail>(200, "The run.")
            .fails_with(Failure::Refused),
        control("worker_run_rerun", "post /worker-runs/{runId}/rerun", "Ask the bridge to run a command again")
            .description("The run changes only when the bridge reports so.")
            .parameters::<RunPath>()
            .answers::<RunDetail>(200, "The run.")
            .fails_with(Failure::Refused),
        control(
            "worker_run_cancel_command",
            "post /worker-runs/{runId}/cancel-command",
            "Withdraw the request that waits on a run",
        )
        .description("The bridge may have received it already.")
        .parameters::<RunPath>()
        .answers::<RunDetail>(200, "The run.")
        .fails_with(Failure::Refused),
        control("worker_run_dismiss", "post /worker-runs/{runId}/dismiss", "Say that a run needs no attention")
            .description("It holds until the run's state changes.")
            .parameters::<RunPath>()
            .answers::<RunDetail>(200, "The run.")
            .fails_with(Failure::Refused),
        control("budget_set", "put /budgets/{name}", "Set a budget")
            .description(
                "It replaces any of the same name. A project has at most 100. A key that neither the body nor the \
                 answer has is refused.",
            )
            .parameters::<BudgetPath>()
            .body::<Budget>("Budget")
            .answers::<BudgetStatus>(200, "How it stands.")
            .fails_with(Failure::Refused),
        control("budget_remove", "delete /budgets/{name}", "Remove a budget")
            .description("It changes no run.")
            .parameters::<BudgetPath>()
            .answers_204("It is gone."),
        control("job_expect", "put /jobs/{name}", "Expect a job at certain times")
            .description(
                "Only due times from now on count. The same schedule again changes nothing. Only a manager changes the \
                 job of another person. A project expects at most 10,000.",
            )
            .also_for(Scope::Agent)
            .parameters::<JobPath>()
            .body::<Schedule>("Schedule")
            .answers::<JobStatus>(200, "How it stands.")
            .fails_with(Failure::Refused)
            .fails_with(Failure::RateLimited),
        control("job_remove", "delete /jobs/{name}", "Expect a job no more")
            .description("Its runs stay.")
            .parameters::<JobPath>()
            .answers_204("Its schedule is gone."),
    ]
}

fn control(id: &'static str, route: &'static str, summary: &'static str) -> Operation {
    Operation::new(Scope::Control, id, route, summary)
}
