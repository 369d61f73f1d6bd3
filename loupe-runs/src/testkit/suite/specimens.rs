//! Records of every kind, with awkward values. The service itself writes them.

use serde_json::{Value, json};

use super::{CaseResult, FromFixture, counters::write, world::*};
use crate::{
    Caller, Role,
    record::{Actor, Content, Control, HoldRequest, Mark},
    report::CommandAnswer,
    store::{Key, MemoryStore, Store, Stored, Write},
    testkit::Fixture,
    value::{AccountId, ProjectId, State},
};

/// Text that a careless store would mangle.
const AWKWARD: &str = "'; --\" \\u0000 \\ %_ \0 \r\n\t\u{1b}[31m Ünï 日本語 🦀";

/// Every kind of record, of two accounts.
pub(super) async fn specimens() -> CaseResult<Vec<Stored>> {
    let w = World::from_fixture(&Fixture::new(MemoryStore::new())).await?;
    fill_every_table(&w).await?;

    // Each filling moves the clock on by 200 days, so the second begins where the first did.
    w.clock.advance_seconds(-200 * DAY);
    fill_every_table(&w.other_account()).await?;

    // What is still missing is the mark of a health check, the tombstones of a deletion, and the note of the migration.
    write(&*w.store, [Write::Put(Mark::Probe.into_record())]).await?;
    w.delete_account(AccountId::random(), &[ProjectId::random()]).await?;

    let mut records = w.all_records().await?;
    records.extend(w.store.get(&[Key::migration()]).await?.pop().flatten());
    Ok(records)
}

/// Gives the project and its account a record in every table and every index, except for the tombstones.
///
/// It moves the clock on by 200 days.
pub(super) async fn fill_every_table(w: &World) -> CaseResult {
    let mut w = w.with_alert_receivers(&["on-call"]);
    w.project.collect_full_text = true;
    w.project.caller = Some(Caller::new(w.project.owner, Role::Owner).named(AWKWARD));
    w.enable_host_sampling().await?;
    let every_field = every_field_of_a_report();

    add_swept_run_and_digest(&w, every_field.clone()).await?;
    add_jobs(&w).await?;
    add_paused_bridge(&w).await?;
    let finished = add_finished_run(&w, every_field).await?;
    w.fold_now().await?;
    add_resume_with_commands(&w, finished).await?;
    add_other_kinds_of_run(&w).await?;

    let rule = json!({ "candidate": "opus", "variants": ["opus", "sonnet"], "weights": [3, 1], "metrics": ["cost"] });
    w.pin(finished.card, rule).await?;
    Ok(())
}

fn every_field_of_a_report() -> Value {
    json!({
        "workRequestId": uuid::Uuid::new_v4(), "workKind": "fix", "ruleId": "fix-on-red", "workerPool": "default",
        "harness": "codex", "account": "Work.1", "model": "модель", "harnessSessionId": "thread:1",
        "experiment": "impl-model", "variant": "opus", "requestedModel": "opus-5", "switchedFrom": "sonnet",
        "hasResult": true, "resultStatus": "finished", "resultReason": "done", "resumeSkipped": "card_moved",
        "resultFields": { "z": [1, null, 0.1], "a": { AWKWARD: AWKWARD }, "big": u64::MAX },
        "title": AWKWARD, "labels": { "a.b": AWKWARD }, "cause": { "kind": "auth", "message": AWKWARD },
        "output": AWKWARD, "usage": usage("reported", 999_999.999_999), "peakContextTokens": i64::MAX,
    })
}

/// Adds the weekly digest of a run, and then lets that run grow old enough for the sweep to remove its detail.
async fn add_swept_run_and_digest(w: &World, fields: Value) -> CaseResult {
    w.report_success(TestRun::new(), (0, 60), fields).await?;
    w.clock.advance_seconds(7 * DAY);
    w.queue_digest(&w.project, "on-call", &"Asia/Kathmandu".parse()?).await?;
    w.clock.advance_seconds(192 * DAY);
    w.sweep().await?;
    Ok(())
}

/// Adds a job that is missed, and one that is not yet due.
async fn add_jobs(w: &World) -> CaseResult {
    w.expect_job("is missed").await?;
    w.clock.advance_seconds(DAY);
    w.jobs().check().await?;
    w.expect_job(AWKWARD).await?;
    Ok(())
}

async fn add_paused_bridge(w: &World) -> CaseResult {
    let now = second_of(w.now());
    let awkward_floats = json!({ "cpuPct": [0.1, 33.333_333_333_333_336], "batteryPct": 5e-324, "onAc": false });
    w.heartbeat().await?;
    w.heartbeat_with(json!({
        "name": "Büro", "paused": true, "hostSamples": [sample(now - 1, awkward_floats), sample(now, json!({}))],
        "workerPools": [{ "name": "default", "size": 4, "inUse": 1, "queued": 2 }],
    }))
    .await?;
    w.pause_bridge(&w.project, w.bridge).await?;
    Ok(())
}

/// Adds a run that has just succeeded, with tool calls and requests.
async fn add_finished_run(w: &World, fields: Value) -> CaseResult<TestRun> {
    let now = second_of(w.now());
    let run = TestRun::new();
    let id = w.report_success(run, (now - 60, now), fields).await?;

    let full_call = json!({ "backgroundId": "", "waitsOn": "b1", "fullText": AWKWARD, "signatures": [AWKWARD, ""] });
    let calls = [call(1, full_call), call(256, json!({})), call(i32::MAX.into(), json!({ "inSubagent": true }))];
    w.send_calls(run, json!({ "calls": calls, "timing": { "toolTimeMs": 200, "idleGapMs": 0 } })).await?;

    let full_request = json!({ "thread": AWKWARD, "id": AWKWARD, "tier": "fast", "costUsd": 0.25 });
    w.send_requests(run, &[request(1, now - 1000, full_request), request(50_000, now, json!({}))]).await?;

    w.run_json(id).await?;
    Ok(run)
}

/// Adds an open run that continues `parent`, with progress, output, a budget, two commands and a hold on its card.
async fn add_resume_with_commands(w: &World, parent: TestRun) -> CaseResult {
    let run = parent.successor();
    let id = w.report_with(run, State::Running, json!({ "continues": parent.key })).await?.id;
    w.send_progress(run, 1, json!({ "usage": usage("estimated", 0.1), "activity": AWKWARD })).await?;
    w.send_output(run, 0, AWKWARD).await?;

    let blocking = json!({ "timeZone": "Asia/Kathmandu", "action": "block", "labels": { "a.b": AWKWARD } });
    w.put_budget(AWKWARD, 0.1, blocking).await?;
    w.check_budgets().await?;

    let stop = w.send_control(id, Control::Stop).await?;
    let refusal = CommandAnswer::refused(Some(AWKWARD.parse()?));
    w.bridges().answer_command(w.project.owner, w.bridge, stop.id, &refusal).await?;
    w.send_control(id, Control::Stop).await?;
    w.hold_card(&w.project, run.card, HoldRequest::new(w.project.owner, Actor::Agent).stopped(id)).await?;
    Ok(())
}

/// Adds a command run and an interactive run.
async fn add_other_kinds_of_run(w: &World) -> CaseResult {
    let command = json!({ "kind": "command", "subjectType": "release", "cardNumber": null, "failureReason": AWKWARD });
    w.report_with(TestRun::new(), State::NotStarted, command).await?;
    w.report_interactive(TestRun::new(), json!({ "workKind": AWKWARD })).await?;
    Ok(())
}
