//! History: finished runs up to the present, 100,000 for each 30 days.

use std::sync::Arc;

use anyhow::{Result, ensure};
use loupe_runs::{
    Project, Runs,
    report::StateReport,
    store::{ChangeSet, Commit, MemoryStore, Scan, Store, Table, Write},
    testkit::ManualClock,
    value::Timestamp,
};

use crate::traffic::{ACCOUNT, BRIDGES, Bridge, RUN_SECONDS};

const SECONDS_BETWEEN_RUNS: i64 = 30 * 86_400 * BRIDGES as i64 / 100_000;
const RUNS_A_COMMIT: usize = 5000;

/// Returns the bridges, ready to go on. The runs are reported to a store in memory, and moved over in large commits.
pub(crate) async fn fill(store: &dyn Store, count: usize, now: Timestamp) -> Result<Vec<Bridge>> {
    let began = now.plus_seconds(-SECONDS_BETWEEN_RUNS * count.div_ceil(BRIDGES.into()) as i64);
    let mut bridges: Vec<_> = (0..BRIDGES).map(|number| Bridge::new(number, began, SECONDS_BETWEEN_RUNS)).collect();

    for first in (0..count).step_by(RUNS_A_COMMIT) {
        let memory = Arc::new(MemoryStore::new());
        for nth in first..count.min(first + RUNS_A_COMMIT) {
            let bridge = &mut bridges[nth % usize::from(BRIDGES)];
            let runs = Runs::new(Arc::clone(&memory)).with_clock(ManualClock::new(bridge.now));
            let run = bridge.next_run();
            let project = Project::new(run.project.into(), ACCOUNT.into(), "Bench");
            for body in &run.reports {
                runs.report_state(&project, run.key.into(), &StateReport::from_json(body.as_bytes())?).await?;
            }
        }
        let mut records = Vec::new();
        for table in Table::ALL.iter().filter(|table| table.name() == "runs") {
            records.extend(memory.scan(&Scan::new(table.key(), []).limited_to(RUNS_A_COMMIT)).await?);
        }
        records.sort_by_key(|stored| stored.sequence);
        let writes = records.into_iter().map(|stored| Write::Put(stored.record)).collect();
        ensure!(store.commit(ChangeSet::new(Vec::new(), writes)).await? == Commit::Applied);
    }
    bridges.iter_mut().for_each(|bridge| bridge.seconds_between_runs = RUN_SECONDS);
    Ok(bridges)
}
