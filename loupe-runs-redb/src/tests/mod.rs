//! What is particular to this store. `tests/conformance.rs` has the duties of every store.

mod damage;
mod disk;
mod durability;
mod faults;
mod log;
mod opening;
mod page_sums;
mod privacy;

use std::path::Path;

use loupe_runs::{
    Project, Runs,
    report::StateReport,
    value::{AccountId, BridgeId, ProjectId, RunId, RunKey, State, Subject, SubjectId},
};
use redb::{Database, WriteTransaction};

/// Changes a file that no store has open.
fn edit(path: &Path, change: impl FnOnce(&WriteTransaction)) {
    let database = Database::create(path).unwrap();
    let write = database.begin_write().unwrap();
    change(&write);
    write.commit().unwrap();
}

fn project() -> Project {
    Project::new(ProjectId::random(), AccountId::random(), "Website")
}

async fn queue_a_run(runs: &Runs, project: &Project) -> loupe_runs::Result<RunId> {
    let card = Subject::card(SubjectId::random(), 42.try_into().unwrap());
    let report = StateReport::builder(BridgeId::random(), card, State::Queued, runs.now()).build().unwrap();
    Ok(runs.report_state(project, RunKey::random(), &report).await?.id)
}

async fn report_output(runs: &Runs, project: &Project, output: &str) -> RunId {
    let card = Subject::card(SubjectId::random(), 42.try_into().unwrap());
    let report =
        StateReport::builder(BridgeId::random(), card, State::Stopped, runs.now()).output(output.parse().unwrap());
    runs.report_state(project, RunKey::random(), &report.build().unwrap()).await.unwrap().id
}

/// Tries until the store's pause after a failure is over.
async fn once_it_is_back<T>(call: impl AsyncFn() -> loupe_runs::Result<T>) -> T {
    for _ in 0..600 {
        if let Ok(answer) = call().await {
            return answer;
        }
        std::thread::sleep(std::time::Duration::from_millis(50));
    }
    panic!("the store does not come back");
}
