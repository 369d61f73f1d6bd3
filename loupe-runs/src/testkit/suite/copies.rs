//! Taking data out of a store: the export, the copy and the backup.

use std::sync::Arc;

use futures_util::TryStreamExt;
use serde_json::Value;

use super::{CaseResult, instrumented_store::InstrumentedStore, specimens::fill_every_table, world::*};
use crate::{
    Error,
    record::Record,
    store::{self, CopyError, Key, MemoryStore, Store},
    value::State::*,
};

pub(super) async fn the_export_has_eleven_files_of_one_account(w: World) -> CaseResult {
    fill_every_table(&w).await?;

    // Eleven files are there even for an account that has nothing.
    let stranger = w.other_account();
    let empty_export = stranger.export_json().await?;
    assert_eq!(empty_export.as_object().unwrap().values().map(row_count).collect::<Vec<_>>(), [0; 11]);

    stranger.heartbeat().await?;
    stranger.new_run(Failed).await?;

    // The rows are those of `fill_every_table`, and none of the stranger's. Of its five runs one is swept, which leaves
    // only its facts and its usage.
    let export = w.export_json().await?;
    for (file, rows, columns) in [
        ("worker_runs.json", 4, 42),
        ("worker_run_usage.json", 2, 12),
        ("worker_run_tool_calls.json", 3, 13),
        ("worker_run_bucket_times.json", 2, 4),
        ("worker_run_facts.json", 5, 40),
        ("experiment_pins.json", 1, 6),
        ("experiment_definitions.json", 1, 5),
        ("bridge_card_holds.json", 1, 5),
        ("bridges.json", 1, 9),
        ("bridge_commands.json", 2, 8),
        ("bridge_host_samples.json", 2, 8),
    ] {
        assert_eq!(row_count(&export[file]), rows, "{file}");
        assert_eq!(export[file][0].as_object().unwrap().len(), columns, "{file}");
    }

    // The second run resumes the first, and a hold names it. The usage of the swept run has lost its key.
    let runs = &export["worker_runs.json"];
    assert_like!(runs[1], { "project": "Website", "continues": runs[0]["runKey"] });
    assert_like!(export["bridge_card_holds.json"], [{ "runKey": runs[1]["runKey"] }]);
    assert_like!(export["worker_run_usage.json"], [
        { "runKey": null },
        { "runKey": runs[0]["runKey"], "costUsd": "999999.999999" },
    ]);
    Ok(())
}

pub(super) async fn the_files_of_an_export_are_of_one_moment(w: World) -> CaseResult {
    w.report_success(TestRun::new(), (0, 9), costing(1.0)).await?;
    let mut undisturbed = w.export(w.project.owner, vec![w.project.clone()]);
    let mut expected_parts = Vec::new();
    while let Some(part) = undisturbed.next_part().await? {
        expected_parts.push(part);
    }

    // Another replica adds a run after each part.
    let mut export = w.export(w.project.owner, vec![w.project.clone()]);
    for part in expected_parts {
        assert_eq!(export.next_part().await?, Some(part));
        w.rival().report_success(TestRun::new(), (0, 9), costing(1.0)).await?;
    }
    assert_eq!(export.next_part().await?, None);
    Ok(())
}

pub(super) async fn a_copy_in_and_out_again_changes_nothing(w: World) -> CaseResult {
    let source = Arc::new(MemoryStore::new());
    let original = w.on_store(Arc::clone(&source));
    let deleted = w.other_project();
    fill_every_table(&original).await?;
    let (run, _) = original.new_run(Failed).await?;
    original.send_calls(run, calls(1..=200)).await?;
    original.delete_project(deleted.project.id).await?;
    let export = original.export_json().await?;

    // The records go into the store under test, which must be empty for that.
    let count = store::copy(&source, &w.store, |_progress| ()).await?;
    assert_fails!(store::copy(&source, &w.store, |_progress| ()).await, CopyError::TargetNotEmpty(_));

    // They come out again by a copy, and by a backup.
    let copied = Arc::new(MemoryStore::new());
    let mut last_progress = 0;
    assert_eq!(store::copy(&w.replica as &dyn Store, &copied, |count| last_progress = count).await?, count);
    assert_eq!(last_progress, count);

    let restored = Arc::new(MemoryStore::new());
    let backup = store::backup(&w.replica).await?.map_err(std::io::Error::other);
    assert_eq!(store::restore(backup, &restored, |_progress| ()).await?, count);

    for copy in [w.clone(), w.on_store(copied), w.on_store(restored)] {
        assert_eq!(records_and_sequences(&copy).await?, records_and_sequences(&original).await?);
        assert_eq!(copy.export_json().await?, export);
    }

    // In the copy, a new run comes after all others, and the deleted project stays deleted.
    let (_, newest) = w.new_run(Queued).await?;
    assert_eq!(w.all_runs().await?, [vec![newest], original.all_runs().await?].concat());
    assert_fails!(deleted.report(run, Queued).await, Error::ProjectDeleted);
    Ok(())
}

pub(super) async fn a_copy_of_a_store_has_another_id(w: World) -> CaseResult {
    let first = w.upkeep().store_id().await?;
    let second_replica = w.rival();
    let again = second_replica.upkeep().store_id().await?;
    assert!(first.is_new);
    assert!(!again.is_new);
    assert_eq!(again.id, first.id);

    let target = Arc::new(MemoryStore::new());
    store::copy(&*w.store, &target, |_progress| ()).await?;
    assert_ne!(w.on_store(target).upkeep().store_id().await?.id, first.id);
    Ok(())
}

pub(super) async fn an_unfinished_copy_is_marked_and_can_be_neither_checked_nor_copied(w: World) -> CaseResult {
    fill_every_table(&w).await?;
    let target = InstrumentedStore::new(Arc::new(MemoryStore::new()));

    // The target takes four commits, which is too few for the whole copy.
    target.crash_after(4);
    assert!(store::copy(&*w.store, &target, |_progress| ()).await.is_err());

    assert!(target.get(&[Key::unfinished_copy()]).await?[0].is_some());
    assert!(store::check(&target, |_damage| (), |_progress| ()).await.is_err());
    assert!(store::copy(&target, &MemoryStore::new(), |_progress| ()).await.is_err());
    Ok(())
}

fn row_count(file: &Value) -> usize {
    file.as_array().unwrap().len()
}

/// What a copy must keep of each record. Its version may differ.
async fn records_and_sequences(w: &World) -> CaseResult<Vec<(Record, i64)>> {
    Ok(w.all_records().await?.into_iter().map(|stored| (stored.record, stored.sequence)).collect())
}
