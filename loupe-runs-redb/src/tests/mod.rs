//! What is particular to this store. `tests/conformance.rs` has the duties of every store.

mod disk;
mod faults;
mod opening;

use loupe_runs::{
    Project, Runs,
    report::StateReport,
    value::{AccountId, BridgeId, ProjectId, RunId, RunKey, State, Subject, SubjectId},
};

fn project() -> Project {
    Project::new(ProjectId::random(), AccountId::random(), "Website")
}

async fn queue_a_run(runs: &Runs, project: &Project) -> loupe_runs::Result<RunId> {
    let card = Subject::card(SubjectId::random(), 42.try_into().unwrap());
    let report = StateReport::builder(BridgeId::random(), card, State::Queued, runs.now()).build().unwrap();
    Ok(runs.report_state(project, RunKey::random(), &report).await?.id)
}
