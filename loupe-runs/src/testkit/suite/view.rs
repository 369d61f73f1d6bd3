//! The derived view: answers that are whole, and a fold that races with everything.
//!
//! The *view* is a copy of a project's runs in columns, which answers sums and searches. It is divided into *segments*,
//! which its *manifest* lists. A changed run has a *note* in the table `UNFOLDED` until the *fold* copies it into the
//! view, and the fold returns how many runs it has copied. The *sweep* removes the detail of old runs.
//!
//! `rival` is a second replica, which has its own caches and meets none of the crashes and the damage that `w.store`
//! feigns. `race` and `overtake` hold their first call at some point while they run all of their second.

use futures_util::future::try_join_all;
use serde_json::json;

use super::{CaseResult, instrumented_store::Before, world::*};
use crate::{
    Error, Role,
    insight::SpendQuery,
    query::{GroupBy, RunFilter},
    record::{Content, Kind, ViewChunk},
    store::{ChangeSet, Commit, Index, Key, Store, Table, Write},
    value::{AccountId, State::*},
    view::Manifest,
};

pub(super) async fn a_record_of_256_kib_with_every_byte_reads_back(w: World) -> CaseResult {
    let bytes = (0..=u8::MAX).cycle().take(256 << 10).collect();
    let chunk =
        ViewChunk { project: w.project.id, segment: uuid::Uuid::max(), place: 1, layout: 0, bytes }.into_record();
    commit(&w, vec![Write::Put(chunk.clone())]).await?;
    let found = w.store.get(&[chunk.key()]).await?.remove(0).unwrap();
    // A failure of `assert_eq!` would print every byte.
    assert!(found.record == chunk);
    Ok(())
}

pub(super) async fn a_failure_and_an_id_are_found_behind_any_number_of_runs(w: World) -> CaseResult {
    let (_, failed) = w.new_run(Failed).await?;

    // Forty later failures need no attention, since a success on the same card follows each.
    let taken_over: Vec<_> = (0..40).map(|_| TestRun::new()).collect();
    try_join_all(taken_over.iter().map(|&run| w.report(run, Failed))).await?;
    try_join_all(taken_over.iter().map(|run| w.report(run.successor(), Succeeded))).await?;
    for is_folded in [false, true] {
        assert_eq!(
            json!(w.questions().summary(&w.project).await?),
            json!({ "open": 0, "missedJobs": 0, "needsAttention": 1 })
        );
        assert_eq!(w.runs_needing_attention().await?, [failed]);

        w.store.reset_traffic();
        assert_eq!(w.search(&failed.to_string()).await?, [failed]);
        let has_read_whole_runs = w.store.take_traffic().scans.contains(&Index::FACTS_BY_PROJECT);
        assert_eq!(has_read_whole_runs, !is_folded);

        let folded_count = w.fold().await?;
        assert_eq!(folded_count == 0, is_folded);
    }
    Ok(())
}

pub(super) async fn a_run_that_changes_while_it_is_folded_is_folded_again(w: World) -> CaseResult {
    w.new_run(Queued).await?;
    w.fold().await?;
    let (run, _) = w.new_run(Running).await?;

    // The empty inventory makes both runs lost. An outcome of the second then overtakes their fold.
    w.send_inventory(&[]).await?;
    let outcome = json!({ "usage": usage("reported", 2.0), "endedAt": at(-DAY), "startedAt": at(-DAY) });
    let (folded, reported) = w.race(w.fold_now(), w.rival().report_with(run, Failed, outcome)).await;
    assert_eq!(folded?, 2);
    assert!(reported?.is_new);

    for left_to_fold in [1, 0] {
        assert_like!(w.total_spend().await?, { "runs": 2, "costMicroUsd": 2_000_000, "failedRuns": 2 });
        assert_eq!(w.fold_now().await?, left_to_fold);
    }
    Ok(())
}

pub(super) async fn a_later_page_of_spend_reads_no_segment_again_and_misses_no_write(w: World) -> CaseResult {
    let runs = add_four_folded_cards(&w).await?;

    // With no cache, each read of a segment reaches the store. The first page has the card of $4.
    w.upkeep().set_cache_size(0);
    let first = SpendQuery::new(GroupBy::Subject).limited_to(1);
    w.store.reset_traffic();
    let cursor = w.spend(&w.project, &first).await?.next;
    let reads_for_the_first = w.store.take_traffic().gets;
    let later = first.limited_to(2).at(cursor);
    assert_eq!(dollars_by_group(&w, &later).await?, [3, 2]);
    assert!(w.store.take_traffic().gets < reads_for_the_first);

    // Another replica takes a new run of the cheapest card, which then has $3.
    let rival = w.rival();
    rival.report_success(runs[0].successor(), (10, 19), costing(2.0)).await?;
    assert_eq!(dollars_by_group(&w, &later).await?, [3, 3]);

    // The replica corrects the folded run of $3 to $1.
    rival.send_usage(runs[2], json!({ "processes": [usage("reported", 1.0)] })).await?;
    assert_eq!(dollars_by_group(&w, &later).await?, [3, 2]);

    rival.fold_now().await?;
    assert_eq!(dollars_by_group(&w, &later).await?, [3, 2]);

    // The replica corrects the run of $2 to $1, and folds that before the question.
    rival.send_usage(runs[1], json!({ "processes": [usage("reported", 1.0)] })).await?;
    rival.fold_now().await?;
    assert_eq!(dollars_by_group(&w, &later).await?, [3, 1]);
    Ok(())
}

pub(super) async fn a_later_page_of_spend_is_of_its_own_question_and_caller(w: World) -> CaseResult {
    let runs = add_four_folded_cards(&w).await?;
    let first = SpendQuery::new(GroupBy::Subject).limited_to(1);
    let later = first.clone().limited_to(9).at(w.spend(&w.project, &first).await?.next);

    // The first page has left its sorted groups in a cache, which no other filter, person or project may get.
    assert_eq!(dollars_by_group(&w, &later.clone().of_subject(runs[1].card)).await?, [2]);

    let member = w.acting_as(AccountId::random(), Role::Member, "");
    assert!(dollars_by_group(&member, &later).await?.is_empty());
    assert!(dollars_by_group(&w.other_project(), &later).await?.is_empty());
    assert_eq!(dollars_by_group(&w, &later).await?, [3, 2, 1]);
    Ok(())
}

pub(super) async fn a_sum_is_the_same_whatever_was_asked_before(w: World) -> CaseResult {
    let runs: Vec<_> = (0..9).map(|_| TestRun::new()).collect();
    for (nth, &run) in (1..).zip(&runs) {
        let mut usage = usage("reported", nth as f64);
        usage["models"]["local"] =
            json!({ "inputTokens": 1, "outputTokens": 2, "cacheReadTokens": 3, "cacheWriteTokens": 4 });
        let start = -nth * DAY / 4;
        w.report_success(run, (start, start + 9), json!({ "usage": usage })).await?;
    }
    w.fold().await?;

    let by_day = SpendQuery::new(GroupBy::Day);
    let of_one_model = RunFilter { used_model: Some("local".to_owned()), ..RunFilter::new() };
    let mut queries = vec![
        by_day.clone(),
        by_day.clone().in_time_zone("Pacific/Auckland".parse()?),
        by_day.clone().matching(of_one_model),
        by_day.clone().since(at(-DAY)),
        SpendQuery::new(GroupBy::Model),
        SpendQuery::new(GroupBy::Subject),
    ];
    queries.extend(runs.iter().map(|run| by_day.clone().of_subject(run.card)));

    // One service answers each query twice, and a new replica, which has nothing cached, must agree.
    for query in queries.iter().chain(&queries) {
        assert_eq!(w.spend(&w.project, query).await?, w.rival().spend(&w.project, query).await?, "{query:?}");
    }
    Ok(())
}

pub(super) async fn a_sum_counts_each_run_once_though_reports_and_a_fold_overtake_it(w: World) -> CaseResult {
    let runs: Vec<_> = (0..12).map(|_| TestRun::new()).collect();
    try_join_all(runs.iter().map(|&run| w.report(run, Running))).await?;
    w.send_inventory(&[]).await?;
    add_runs_of_a_dollar(&w, 12).await?;
    w.fold().await?;
    let rival = w.rival();
    let meanwhile = async {
        // The lost runs move to an earlier date, and into other segments.
        try_join_all(runs.iter().map(|&run| rival.report_with(run, Stopped, json!({ "endedAt": at(-DAY) })))).await?;
        rival.fold_now().await
    };
    let (spent, folded) = w.store.overtake(Before::SecondGetOf(Table::VIEW), w.total_spend(), meanwhile).await;
    assert_eq!(spent?["runs"], 24);
    assert_eq!(folded?, 12);
    Ok(())
}

pub(super) async fn a_run_that_closes_during_a_sum_never_seems_free(w: World) -> CaseResult {
    let (run, _) = w.new_run(Running).await?;
    w.send_progress(run, 1, json!({ "usage": usage("estimated", 2.0) })).await?;
    let (spent, closed) =
        w.store.overtake(Before::GetOf(Table::PROGRESS), w.total_spend(), w.rival().report(run, Failed)).await;
    assert_eq!(spent?["costMicroUsd"], 2_000_000);
    assert!(closed?.is_new);
    Ok(())
}

pub(super) async fn a_run_that_is_swept_during_a_sum_never_seems_free(w: World) -> CaseResult {
    let (run, _) = w.new_run(Running).await?;
    w.send_progress(run, 1, json!({ "usage": usage("estimated", 2.0) })).await?;
    w.clock.advance_seconds(PAST_RETENTION);
    let (spent, swept) = w.store.overtake(Before::GetOf(Table::PROGRESS), w.total_spend(), w.rival().sweep()).await;
    assert_eq!(spent?["costMicroUsd"], 2_000_000);
    assert_eq!(swept?, 1);
    Ok(())
}

pub(super) async fn a_view_of_another_layout_is_passed_over_and_filled_again(w: World) -> CaseResult {
    add_runs_of_a_dollar(&w, 9).await?;
    w.fold().await?;
    let record_count = keys_in(&w, &[Table::VIEW]).await?.len();

    // The layout is the version of the view's columns. Every record of the view gets another, and bytes of no meaning.
    let mut of_another_release = Vec::new();
    for stored in w.all_records().await? {
        if let Kind::ViewChunk(chunk) = stored.record.0 {
            let unreadable = ViewChunk { layout: chunk.layout ^ 1, bytes: vec![7; 99], ..*chunk };
            of_another_release.push(Write::Put(unreadable.into_record()));
        }
    }
    commit(&w, of_another_release).await?;

    let upgraded = w.rival();
    assert_like!(upgraded.total_spend().await?, { "runs": 9, "costMicroUsd": 9_000_000 });
    assert_eq!(upgraded.fold().await?, 9);
    assert_like!(upgraded.total_spend().await?, { "runs": 9, "costMicroUsd": 9_000_000 });
    assert_eq!(keys_in(&w, &[Table::VIEW]).await?.len(), record_count, "the old records are gone");
    Ok(())
}

pub(super) async fn swept_text_leaves_the_view_and_tool_statistics_stay(w: World) -> CaseResult {
    let run = TestRun::new();
    w.report_success(run, (0, 9), json!({ "output": "Zyxwvutsrq" })).await?;
    w.send_calls(run, json!({ "calls": [call(1, json!({ "isError": true })), call(2, json!({ "durationMs": 7 }))] }))
        .await?;
    w.fold().await?;

    // The first call takes 100 ms, and the second 7. The view keeps text in lower case, for the search.
    for is_swept in [false, true] {
        let tools = w.tool_stats(&w.project, &RunFilter::default()).await?;
        assert_eq!(
            json!(tools[0]),
            json!({ "tool": "Bash", "calls": 2, "errors": 1, "durationMs": 107, "longestMs": 100 })
        );
        let is_chunk_with_text = |kind: &Kind| match kind {
            Kind::ViewChunk(chunk) => memchr::memmem::find(&chunk.bytes, b"zyxwvutsrq").is_some(),
            _ => false,
        };
        assert_eq!(w.has_record(is_chunk_with_text).await?, !is_swept);

        w.clock.advance_seconds(PAST_RETENTION);
        w.sweep().await?;
    }
    Ok(())
}

pub(super) async fn a_fold_that_a_deletion_overtakes_leaves_nothing(w: World) -> CaseResult {
    add_runs_of_a_dollar(&w, 3).await?;
    let (folded, deleted) = w.race(w.fold(), w.rival().delete_project(w.project.id)).await;
    deleted?;
    assert_eq!(folded?, 0);
    assert_eq!(keys_in(&w, &[Table::VIEW, Table::UNFOLDED]).await?, []);
    Ok(())
}

pub(super) async fn a_fold_of_all_pending_runs_goes_on_after_a_lost_race(w: World) -> CaseResult {
    add_runs_of_a_dollar(&w, 1).await?;
    w.fold().await?;
    add_runs_of_a_dollar(&w, 1).await?;

    // A write of the same manifest gives it a new version, so the first commit of the fold conflicts.
    let manifest = w.store.get(&[Manifest::key(w.project.id)]).await?.remove(0).unwrap().record;
    let (folded, rewritten) = w.race(w.fold_now(), commit(&w, vec![Write::Put(manifest)])).await;
    rewritten?;
    assert_eq!(folded?, 1);
    assert_eq!(keys_in(&w, &[Table::UNFOLDED]).await?, []);
    Ok(())
}

pub(super) async fn a_rebuild_that_is_cut_short_changes_no_answer(w: World) -> CaseResult {
    add_runs_of_a_dollar(&w, 20).await?;
    for commits in 0.. {
        w.rival().fold_now().await?;
        w.store.crash_after(commits);
        let rebuilt = w.upkeep().rebuild_facts(&w.project, |_progress| ()).await;
        assert_like!(w.rival().total_spend().await?, { "runs": 20 });
        if rebuilt.is_ok() {
            break;
        }
    }
    Ok(())
}

pub(super) async fn a_damaged_view_fails_its_answers_until_a_rebuild(w: World) -> CaseResult {
    add_runs_of_a_dollar(&w, 9).await?;
    w.fold().await?;
    let record_count = keys_in(&w, &[Table::VIEW]).await?.len();
    for damage in ways_to_damage_the_view(&w).await? {
        commit(&w, vec![damage]).await?;
        assert!(w.rival().total_spend().await.unwrap_err().to_string().contains("rebuild-run-facts"));
        w.upkeep().rebuild_facts(&w.project, |_progress| ()).await?;
        assert_like!(w.rival().total_spend().await?, { "costMicroUsd": 9_000_000 });
        assert_eq!(keys_in(&w, &[Table::VIEW]).await?.len(), record_count);
    }
    Ok(())
}

pub(super) async fn a_damaged_view_keeps_no_other_project_from_its_fold(w: World) -> CaseResult {
    add_runs_of_a_dollar(&w, 1).await?;
    w.fold().await?;
    for damage in ways_to_damage_the_view(&w).await? {
        commit(&w, vec![damage]).await?;
        add_runs_of_a_dollar(&w, 1).await?;
        add_runs_of_a_dollar(&w.other_project(), 2).await?;

        // The fold takes the two runs of the other project, and leaves those of the damaged one waiting.
        let waiting = w.upkeep().fold_lag().await?;
        w.fold_now().await?;
        assert_eq!(w.upkeep().fold_lag().await?, waiting - 2);
    }

    // A failure of the store itself still fails the fold.
    w.store.crash_after(0);
    add_runs_of_a_dollar(&w.rival().other_project(), 1).await?;
    assert_fails!(w.fold_now().await, Error::Store(_));
    Ok(())
}

pub(super) async fn a_damaged_run_from_before_the_view_is_never_left_out_in_silence(w: World) -> CaseResult {
    add_runs_of_a_dollar(&w, 3).await?;
    // Runs from before the view have no note that it is behind on them.
    commit(&w, keys_in(&w, &[Table::UNFOLDED]).await?.into_iter().map(Write::Delete).collect()).await?;
    w.store.damage(keys_in(&w, &[Table::RUNS]).await?.remove(1));

    // The fold skips the damaged run. A sum must then fail, or else count all three where it can read them.
    assert_eq!(w.fold().await?, 2);
    assert_fails!(w.total_spend().await, Error::Store(_));
    assert_like!(w.rival().total_spend().await?, { "runs": 3 });
    Ok(())
}

pub(super) async fn a_damaged_swept_run_is_not_left_out_of_a_rebuilt_view_in_silence(w: World) -> CaseResult {
    add_runs_of_a_dollar(&w, 3).await?;
    w.clock.advance_seconds(400 * DAY);
    w.sweep().await?;
    w.fold_now().await?;
    w.store.damage(keys_in(&w, &[Table::FACTS]).await?.remove(1));

    // The damaged run stays waiting for the fold. A sum must then fail, or else count all three where it can read them.
    w.upkeep().rebuild_facts(&w.project, |_progress| ()).await?;
    assert_eq!(w.upkeep().fold_lag().await?, 1);
    assert_fails!(w.total_spend().await, Error::Store(_));
    assert_like!(w.rival().total_spend().await?, { "runs": 3 });
    Ok(())
}

/// Writes to the store behind the back of the service.
async fn commit(w: &World, writes: Vec<Write>) -> CaseResult {
    assert_eq!(w.replica.commit(ChangeSet::new(Vec::new(), writes)).await?, Commit::Applied);
    Ok(())
}

/// The keys of all records of `tables`, damaged ones too.
async fn keys_in(w: &World, tables: &[Table]) -> CaseResult<Vec<Key>> {
    let keys = w.rival().all_records().await?.into_iter().map(|stored| stored.record.key());
    Ok(keys.filter(|key| tables.contains(&key.table())).collect())
}

async fn add_runs_of_a_dollar(w: &World, runs: usize) -> CaseResult {
    try_join_all((0..runs).map(|_| w.report_success(TestRun::new(), (0, 9), costing(1.0)))).await?;
    Ok(())
}

/// Adds and folds four runs, each on a card of its own, which cost 1, 2, 3 and 4 dollars by an estimate.
async fn add_four_folded_cards(w: &World) -> CaseResult<Vec<TestRun>> {
    let mut runs = Vec::new();
    for dollars in [1.0, 2.0, 3.0, 4.0] {
        let run = TestRun::new();
        w.report_success(run, (0, 9), json!({ "usage": usage("estimated", dollars) })).await?;
        runs.push(run);
    }
    w.fold().await?;
    Ok(runs)
}

async fn dollars_by_group(w: &World, query: &SpendQuery) -> CaseResult<Vec<u64>> {
    let spend = w.spend(&w.project, query).await?;
    Ok(spend.groups.iter().map(|group| group.sums.cost.get() / 1_000_000).collect())
}

/// Two writes, each of which damages the project's view: one deletes a record of it, and one garbles its manifest.
async fn ways_to_damage_the_view(w: &World) -> CaseResult<[Write; 2]> {
    let lost_key = keys_in(w, &[Table::VIEW]).await?.remove(1);
    let garbled = ViewChunk { bytes: vec![7; 99], ..Manifest::default().to_record(w.project.id) };
    Ok([Write::Delete(lost_key), Write::Put(garbled.into_record())])
}
