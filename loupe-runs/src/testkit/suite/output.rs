//! The output that a run sends while it goes, and deleting one run.

use serde_json::json;

use super::{Checked, world::*};
use crate::{
    Error, Refusal,
    answer::OutputPage,
    record::Kind,
    report::OutputReport,
    store::Table,
    value::{RunId, State::*},
};

impl World {
    async fn log(&self, run: RunId) -> Checked<String> {
        let mut text = String::new();
        loop {
            let page = self.output(&self.project, run, text.len() as u64).await?;
            assert!(page.text.len() <= OutputPage::MOST_BYTES && page.next as usize == text.len() + page.text.len());
            if page.text.is_empty() {
                return Ok(text);
            }
            text += &page.text;
        }
    }

    /// Whether any record holds `word`, or may in a form that cannot be searched.
    async fn holds(&self, word: &str) -> Checked<bool> {
        let is_output = |table| [Table::OUTPUT, Table::OUTPUT_HEADS].contains(&table);
        Ok(self.contents().await?.iter().any(|stored| match &stored.record.0 {
            Kind::ViewChunk(chunk) => memchr::memmem::find(&chunk.bytes, word.as_bytes()).is_some(),
            _ => is_output(stored.record.table()) || format!("{stored:?}").contains(word),
        }))
    }
}

pub(super) async fn output_is_added_only_at_its_stored_length(w: World) -> Checked {
    let (job, id) = w.job_in(Running).await?;
    for (offset, text, length) in
        [(1, "early", 0), (0, "é\0", 3), (0, "again", 3), (2, "x", 3), (3, "", 3), (3, "日本", 9)]
    {
        assert_eq!(w.print(job, offset, text).await?, (length, false), "{text}");
    }
    assert_fails!(w.other_bridge().print(job, 9, "x").await, Error::RunNotFound);
    w.report(job, Succeeded).await?;
    w.print(job, 9, "!").await?;
    for (offset, text) in [(0, "é\0日本!"), (1, "\0日本!"), (4, "本!"), (8, "!"), (10, ""), (u64::MAX, "")] {
        assert_like!(w.output(&w.project, id, offset).await?, { "text": text, "next": 10, "closed": true });
    }
    Ok(())
}

pub(super) async fn of_two_texts_at_one_offset_one_is_taken(w: World) -> Checked {
    let ((job, id), rival) = (w.job_in(Running).await?, w.rival());
    let (slow, fast) = w.race(w.print(job, 0, "the slow one"), rival.print(job, 0, "fast")).await;
    assert_eq!((slow?, fast?, w.log(id).await?), ((4, false), (4, false), "fast".to_owned()));
    Ok(())
}

pub(super) async fn output_ends_at_its_cap_with_a_whole_character(w: World) -> Checked {
    let ((job, id), text) = (w.job_in(Running).await?, "日".repeat(400_000));
    let mut stored = (0, false);
    while !stored.1 {
        stored = w.print(job, stored.0, &text).await?;
    }
    assert_eq!(stored.0, OutputReport::MOST_BYTES / 3 * 3);
    assert_eq!(w.print(job, stored.0, "x").await?, stored);
    assert!(w.log(id).await? == "日".repeat(stored.0 / 3));

    w.store.traffic();
    w.output(&w.project, id, stored.0 as u64).await?;
    assert!(!w.store.traffic().scans.contains(&Table::OUTPUT.key()), "a follower with nothing new reads no text");
    Ok(())
}

pub(super) async fn output_is_exported_and_swept_with_its_run(w: World) -> Checked {
    let ((job, _), rival) = (w.job_in(Running).await?, w.rival());
    w.print(job, 0, "zip").await?;
    assert_like!(w.exported().await?["worker_run_output.json"], [{ "runKey": job.key, "offset": 0, "text": "zip" }]);
    w.clock.advance_seconds(200 * DAY);
    let (late, swept) = w.race(w.print(job, 3, "two"), rival.purge()).await;
    assert_fails!(late, Error::RunNotFound);
    assert_eq!((swept?, w.holds("zip").await?), (1, false));
    Ok(())
}

pub(super) async fn a_deleted_run_leaves_its_cost_and_none_of_its_words(w: World) -> Checked {
    let (job, id) = w.job_in(Running).await?;
    assert_fails!(w.delete_run(&w.project, id).await, Error::Refused(Refusal::CannotDelete));
    let leak = json!({ "title": "hunter22", "labels": { "a": "hunter22" }, "output": "hunter22", "usage": usage("reported", 2.0) });
    w.print(job, 0, "hunter22").await?;
    w.report_with(job, Failed, leak.clone()).await?;
    w.send_calls(job, json!({ "calls": [call(1, json!({ "signatures": ["hunter22"] }))] })).await?;
    w.fold_now().await?;
    assert_fails!(w.delete_run(&w.other_project().project, id).await, Error::RunNotFound);

    // Each commit in turn is the last before a crash.
    for commits in 0.. {
        w.store.crash_after(Some(commits));
        let deleted = w.delete_run(&w.project, id).await;
        w.store.crash_after(None);
        if deleted.is_ok() || w.run(&w.project, id).await.is_err() {
            break;
        }
    }
    w.upkeep().finish_deletions().await?;
    assert!(!w.report_with(job, Failed, leak).await?.is_new);
    assert_like!(w.spent().await?, { "runs": 1, "costMicroUsd": 2_000_000 });
    assert!(!w.holds("hunter22").await?);
    assert_fails!(w.delete_run(&w.project, id).await, Error::RunNotFound);
    Ok(())
}

pub(super) async fn deleting_a_swept_run_drops_its_labels(w: World) -> Checked {
    let id = w.ran(Job::new(), (0, 60), json!({ "labels": { "a": "hunter22" } })).await?;
    w.clock.advance_seconds(200 * DAY);
    assert_eq!((w.purge().await?, w.holds("hunter22").await?), (1, true));
    w.delete_run(&w.project, id).await?;
    assert!(!w.holds("hunter22").await?);
    Ok(())
}

pub(super) async fn a_deletion_by_the_key_that_was_cut_short_is_finished_by_its_retry(w: World) -> Checked {
    let job = Job::new();
    w.ran(job, (0, 60), json!({ "title": "hunter2" })).await?;
    w.fold_now().await?;
    w.store.crash_after(Some(1));
    assert!(w.delete_run(&w.project, job.key).await.is_err());
    w.store.crash_after(None);

    w.delete_run(&w.project, job.key).await?;
    assert_fails!(w.delete_run(&w.project, job.key).await, Error::RunNotFound);
    Ok(())
}

pub(super) async fn a_copy_of_a_store_has_another_id(w: World) -> Checked {
    let (first, again) = (w.upkeep().store_id().await?, w.rival().upkeep().store_id().await?);
    assert_eq!((first.is_new, again.is_new, again.id), (true, false, first.id));

    let target = std::sync::Arc::new(crate::store::MemoryStore::new());
    crate::store::copy(&*w.store, &target, |_| ()).await?;
    assert_ne!(w.on(target).upkeep().store_id().await?.id, first.id);
    Ok(())
}
