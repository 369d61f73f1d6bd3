//! The passes and the checks of health, where commits fail, a record is damaged or a handler hangs.
//!
//! A *pass* is a piece of periodic work, such as the time-out or the *sweep*, which removes the detail of old runs.

use futures_util::future::join;
use serde_json::json;
use tokio::sync::Notify;

use super::{CaseResult, specimens::fill_every_table, world::*};
use crate::{
    Delivery, Error,
    record::{Control, EventBody},
    store::{self, Scan, Store, Table},
    value::{State::*, SubjectId},
};

pub(super) async fn no_retry_and_no_health_check_succeeds_while_commits_fail(w: World) -> CaseResult {
    let run = TestRun::new();

    // The report is stored, though its caller sees a failure.
    w.store.lose_next_answer();
    assert!(w.report(run, Queued).await.is_err());

    // Its retry would change nothing, and still fails while the store takes no commit.
    w.store.crash_after(0);
    assert!(w.report(run, Queued).await.is_err());
    assert!(w.upkeep().check_health().await.is_err());

    w.store.recover();
    assert!(!w.report(run, Queued).await?.is_new);
    assert_eq!(w.upkeep().check_health().await?.overdue_passes, []);
    Ok(())
}

pub(super) async fn no_read_commits(w: World) -> CaseResult {
    let (run, id) = w.new_run(Failed).await?;
    w.send_calls(run, calls(1..=3)).await?;
    w.store.reset_traffic();
    assert_ne!(w.run_detail(&w.project, id).await?.bucket_times.len(), 0);

    w.all_runs().await?;
    w.total_spend().await?;
    assert_eq!(w.store.take_traffic().commits, 0);
    Ok(())
}

pub(super) async fn a_handler_that_hangs_holds_up_no_later_event(w: World) -> CaseResult {
    let first_card = SubjectId::random();
    w.hold(first_card).await?;

    // The handler of the first event returns only once that of the second has run.
    let first_has_begun = &Notify::new();
    let second_has_run = &Notify::new();
    let deliver = w.deliver_events(|event| async move {
        if matches!(event.body, EventBody::CardHeld { card, .. } if card == first_card) {
            first_has_begun.notify_one();
            second_has_run.notified().await;
        } else {
            second_has_run.notify_one();
        }
        Ok::<_, Error>(())
    });
    let hold_second_card = async {
        first_has_begun.notified().await;
        w.hold(SubjectId::random()).await
    };

    let (delivery, is_new_hold) = join(deliver, hold_second_card).await;
    assert!(is_new_hold?);
    assert_eq!(delivery?, Delivery { delivered: 2, failed: 0 });
    Ok(())
}

pub(super) async fn a_check_of_a_sound_store_counts_every_record_and_finds_no_fault(w: World) -> CaseResult {
    fill_every_table(&w).await?;
    let record_count = w.all_records().await?.len() as u64;
    let mut faults = Vec::new();
    assert_eq!(store::check(&*w.store, |fault| faults.push(fault), |_progress| ()).await?, record_count);
    assert!(faults.is_empty(), "{faults:?}");
    Ok(())
}

pub(super) async fn erasing_what_was_deleted_keeps_all_else_and_every_snapshot(w: World) -> CaseResult {
    fill_every_table(&w).await?;
    let before = w.all_records().await?;
    let snapshot = w.store.snapshot().await?;
    let runs = Scan::new(Table::RUNS.key(), []);
    w.store.erase_deleted().await?;
    assert_eq!(w.all_records().await?, before);
    assert_eq!(Store::scan(&snapshot, &runs).await?, w.store.scan(&runs).await?);
    Ok(())
}

pub(super) async fn a_damaged_record_stops_no_pass_and_no_deletion(w: World) -> CaseResult {
    let neighbour = w.other_project();
    w.heartbeat().await?;
    let mut runs = Vec::new();
    for world in [&neighbour, &w, &neighbour] {
        let (_, id) = world.new_run(Running).await?;
        world.send_control(id, Control::Stop).await?;
        runs.push(world.run(&world.project, id).await?);
    }
    let damaged = &runs[1];
    w.store.damage(damaged.store_key());

    assert_fails!(w.all_runs().await, Error::Store(_));

    let message = w.run(&w.project, damaged.id).await.unwrap_err().to_string();
    assert!(message.contains(&format!("runs({}, {}", w.project.id, damaged.detail.key.unwrap())), "{message}");

    // Each pass skips the damaged run. It takes the neighbour's two open runs, and the sweep takes this closed one too.
    neighbour.report_success(TestRun::new(), (0, 9), json!({})).await?;
    w.clock.advance_seconds(PAST_RETENTION);
    assert_eq!(w.time_out_runs().await?, 2);
    assert_eq!(w.expire_commands().await?, 2);
    assert_eq!(w.sweep().await?, 3);

    // The damage is feigned only in `w.store`, so the replica shows whether the record is really gone.
    w.delete_project(w.project.id).await?;
    assert_eq!(w.replica.get(&[damaged.store_key()]).await?, [None]);
    Ok(())
}

pub(super) async fn the_passes_look_after_a_project_whose_former_owner_is_deleted(w: World) -> CaseResult {
    w.new_run(Running).await?;
    w.delete_account(w.project.owner, &[]).await?;
    w.clock.advance_seconds(PAST_RETENTION);
    assert_eq!(w.time_out_runs().await?, 1);
    assert_eq!(w.sweep().await?, 1);
    Ok(())
}
