//! Owners that change, stores that fail, and what is left behind.

use std::sync::Arc;

use futures_util::future::join;
use serde_json::json;
use tokio::sync::Notify;

use super::{Checked, rig::Rig, world::*};
use crate::{
    Error, Refusal,
    insight::{GroupBy, SpendQuery},
    record::{Control, EventBody},
    store::{self, Key, MemoryStore, Scan, Store, Table},
    value::{State::*, SubjectId},
};

pub(super) async fn a_former_owners_machine_takes_no_orders(w: World) -> Checked {
    let heir = w.handed_on();
    w.beat().await?;
    let ((ended, failed), (_, running)) = (w.job_in(Running).await?, w.job_in(Running).await?);
    w.report(ended, Failed).await?;
    w.ask(running, Control::Stop).await?;

    assert!(matches!(heir.ask(failed, Control::Resume).await, Err(Error::Refused(Refusal::BridgeNotConnected))));
    assert_eq!(heir.available_controls(&heir.project, &heir.run(&heir.project, failed).await?).await?, []);
    assert_eq!(w.beat().await?.commands, []);

    // The machine has changed hands too.
    heir.beat().await?;
    let resume = heir.ask(failed, Control::Resume).await?;
    assert_eq!(heir.beat().await?.commands, [resume]);
    Ok(())
}

pub(super) async fn the_store_knows_whose_projects_it_holds_also_after_the_sweep(w: World) -> Checked {
    let (swept, live, other) = (w.other_project(), w.other_project(), w.other_account());
    for world in [&w, &swept] {
        world.job_in(Failed).await?;
    }
    w.clock.advance_seconds(200 * DAY);
    w.purge().await?;
    let heir = w.handed_on();
    for world in [&live, &other, &heir] {
        world.job_in(Failed).await?;
    }
    let mut expected = [swept.project.id, live.project.id];
    expected.sort();
    assert_eq!(w.upkeep().projects_held_for(w.project.owner).await?, expected);
    assert_eq!(w.upkeep().projects_held_for(heir.project.owner).await?, [w.project.id]);
    Ok(())
}

pub(super) async fn calls_that_are_sent_again_during_the_sweep_count_once(w: World) -> Checked {
    let (job, _) = w.job_in(Failed).await?;
    w.send_calls(job, calls(1..=200)).await?;
    w.clock.advance_seconds(200 * DAY);
    w.store.crash_after(Some(2));
    assert!(w.purge().await.is_err());
    w.store.crash_after(None);

    assert!(matches!(w.send_calls(job, calls(1..=10)).await, Err(Error::RunNotFound)));
    assert_eq!(w.purge().await?, 1);
    assert_eq!(w.exported().await?["worker_run_facts.json"][0]["toolCalls"], 200);
    Ok(())
}

pub(super) async fn the_sweep_forgets_a_bridge_after_a_year_unless_it_is_paused(w: World) -> Checked {
    let (paused, recent) = (w.other_bridge(), w.other_bridge());
    for bridge in [&w, &paused] {
        bridge.beat().await?;
    }
    w.pause_bridge(&w.project, paused.bridge).await?;
    w.clock.advance_seconds(DAY);
    recent.beat().await?;
    w.purge().await?;

    w.clock.advance_seconds(365 * DAY);
    w.purge().await?;
    let kept: Vec<_> = w.bridges().list(&w.project).await?.iter().map(|status| status.id).collect();
    assert_eq!(kept, [paused.bridge, recent.bridge]);
    Ok(())
}

pub(super) async fn no_retry_and_no_health_check_succeeds_while_commits_fail(w: World) -> Checked {
    let job = Job::new();
    w.store.lose_next_answer();
    assert!(w.report(job, Queued).await.is_err());
    w.store.crash_after(Some(0));
    assert!(w.report(job, Queued).await.is_err() && w.upkeep().check_health().await.is_err());

    w.store.crash_after(None);
    assert!(!w.report(job, Queued).await?.is_new);
    assert_eq!(w.upkeep().check_health().await?.overdue_passes, []);
    Ok(())
}

pub(super) async fn no_read_commits(w: World) -> Checked {
    let (job, id) = w.job_in(Failed).await?;
    w.send_calls(job, calls(1..=3)).await?;
    w.store.traffic();
    assert_ne!(w.run_detail(&w.project, id).await?.bucket_times.len(), 0);
    w.listed(|_| ()).await?;
    w.spent().await?;
    assert_eq!(w.store.traffic().commits, 0);
    Ok(())
}

pub(super) async fn a_handler_that_hangs_holds_up_no_later_event(w: World) -> Checked {
    let (stuck, began, later_came) = (SubjectId::random(), Notify::new(), Notify::new());
    w.hold(stuck).await?;
    let (began, later_came) = (&began, &later_came);
    let pass = w.deliver_events(|event| async move {
        if matches!(event.body, EventBody::CardHeld { card, .. } if card == stuck) {
            began.notify_one();
            later_came.notified().await;
        } else {
            later_came.notify_one();
        }
        Ok::<_, Error>(())
    });
    let later = async {
        began.notified().await;
        w.hold(SubjectId::random()).await
    };
    let (pass, held) = join(pass, later).await;
    assert_eq!((held?, pass.map(|pass| (pass.delivered, pass.failed))?), (true, (2, 0)));
    Ok(())
}

pub(super) async fn a_check_counts_what_is_sound_and_a_cut_copy_passes_for_nothing(w: World) -> Checked {
    w.fill().await?;
    let (records, mut faults) = (w.contents().await?.len() as u64, Vec::new());
    assert_eq!(store::check(&*w.store, |fault| faults.push(fault), |_| ()).await?, records);
    assert!(faults.is_empty(), "{faults:?}");

    let target = Rig::new(Arc::new(MemoryStore::new()));
    target.crash_after(Some(4));
    assert!(store::copy(&*w.store, &target, |_| ()).await.is_err());
    assert!(store::Store::get(&target, &[Key::unfinished_copy()]).await?[0].is_some());
    assert!(store::check(&target, drop, |_| ()).await.is_err());
    assert!(store::copy(&target, &MemoryStore::new(), |_| ()).await.is_err());
    Ok(())
}

pub(super) async fn erasing_what_was_deleted_keeps_all_else_and_every_snapshot(w: World) -> Checked {
    w.fill().await?;
    let (before, snapshot, runs) = (w.contents().await?, w.store.snapshot().await?, Scan::new(Table::RUNS.key(), []));
    w.store.erase_deleted().await?;
    assert_eq!(w.contents().await?, before);
    assert_eq!(store::Store::scan(&snapshot, &runs).await?, w.store.scan(&runs).await?);
    Ok(())
}

pub(super) async fn spend_names_a_job_by_its_label_and_a_card_by_its_number_alone(w: World) -> Checked {
    let labelled = json!({ "labels": { "job": "nightly", "card": "other" } });
    let job = json!({ "subjectType": "job", "cardNumber": null, "usage": usage("reported", 1.0) });
    w.ran(Job::new(), (0, 9), with(job, labelled.clone())).await?;
    w.ran(Job::new(), (0, 9), labelled).await?;
    let groups = w.spend(&w.project, &SpendQuery::new(GroupBy::Subject)).await?.groups;
    assert_eq!(Vec::from_iter(groups.iter().map(|group| group.subject_name.as_deref())), [Some("nightly"), None]);
    Ok(())
}

pub(super) async fn spend_by_day_has_every_day_and_a_reason_is_what_a_terminal_shows(w: World) -> Checked {
    let output = json!({ "output": "\rfetching 2% [#   ]".repeat(31) + "\rerror: the disk is full\r\n" });
    let mut last = None;
    for day in 0..101 {
        last = Some(w.ran(Job::new(), (-day * DAY, -day * DAY + 1), output.clone()).await?);
    }
    assert_eq!(w.spend(&w.project, &SpendQuery::new(GroupBy::Day)).await?.groups.len(), 101);
    assert_eq!(w.shown(last.unwrap()).await?["reason"], "error: the disk is full");
    Ok(())
}
