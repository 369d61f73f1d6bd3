//! Fills stores with history. Runs are reported to a store in memory, and moved over in large commits.

use std::sync::Arc;

use anyhow::{Result, ensure};
use futures_util::future::try_join_all;
use loupe_runs::{
    Project, Runs,
    record::Record,
    report::StateReport,
    store::{ChangeSet, Commit, MemoryStore, Scan, Store, Table, Write},
    testkit::ManualClock,
    value::Timestamp,
};

use crate::traffic::{ACCOUNT, BRIDGES, Bridge, RUN_SECONDS};

const SECONDS_BETWEEN_RUNS: i64 = 30 * 86_400 * BRIDGES as i64 / 100_000;
const RUNS_PER_COMMIT: usize = 5000;

/// Gives `store` so many finished runs up to `now`, 100,000 for each 30 days. Returns their bridges, ready to go on.
pub(crate) async fn fill(store: &dyn Store, count: usize, now: Timestamp) -> Result<Vec<Bridge>> {
    let began = now.plus_seconds(-SECONDS_BETWEEN_RUNS * count.div_ceil(BRIDGES.into()) as i64);
    let mut bridges: Vec<_> = (0..BRIDGES).map(|number| Bridge::new(number, began, SECONDS_BETWEEN_RUNS)).collect();

    for first in (0..count).step_by(RUNS_PER_COMMIT) {
        let memory = Arc::new(MemoryStore::new());
        for nth in first..count.min(first + RUNS_PER_COMMIT) {
            let bridge = &mut bridges[nth % usize::from(BRIDGES)];
            let runs = Runs::new(Arc::clone(&memory)).with_clock(ManualClock::new(bridge.now));
            let run = bridge.next_run();
            let project = Project::new(run.project.into(), ACCOUNT.into(), "Bench");
            for body in run.reports() {
                runs.report_state(&project, run.key.into(), &StateReport::from_json(body.as_bytes())?).await?;
            }
        }
        commit_to_each([store], records_of(&memory, &["runs"], RUNS_PER_COMMIT).await?).await?;
    }

    for bridge in &mut bridges {
        bridge.seconds_between_runs = RUN_SECONDS;
    }
    Ok(bridges)
}

/// Up to `limit` records of each of these tables, in the order in which they were created.
pub(crate) async fn records_of(memory: &MemoryStore, tables: &[&str], limit: usize) -> Result<Vec<Record>> {
    let mut records = Vec::new();
    for table in Table::ALL.iter().filter(|table| tables.contains(&table.name())) {
        records.extend(memory.scan(&Scan::new(table.key(), []).limited_to(limit)).await?);
    }
    records.sort_by_key(|stored| stored.sequence);
    Ok(records.into_iter().map(|stored| stored.record).collect())
}

/// Writes `records` to all `stores` at once, in one commit for each.
pub(crate) async fn commit_to_each(stores: impl IntoIterator<Item = &dyn Store>, records: Vec<Record>) -> Result<()> {
    let changes = ChangeSet::new(Vec::new(), records.into_iter().map(Write::Put).collect());
    let commits = try_join_all(stores.into_iter().map(|store| store.commit(changes.clone()))).await?;
    ensure!(commits.iter().all(|commit| *commit == Commit::Applied));
    Ok(())
}
