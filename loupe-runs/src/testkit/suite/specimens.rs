//! A project that has every kind of record, with awkward values.

use serde_json::json;

use super::{Checked, world::*};
use crate::{
    Caller, Role,
    record::{Actor, Control, HoldRequest},
    report::CommandAnswer,
    value::State,
};

/// Text that a careless store would mangle.
const AWKWARD: &str = "'; --\" \\u0000 \\ %_ \0 \r\n\t\u{1b}[31m Ünï 日本語 🦀";

impl World {
    /// Gives the project and its account a record in every table and every index, bar the tombstones. It takes 200 days.
    pub(super) async fn fill(&self) -> Checked {
        let mut w = self.alerting(&["on-call"]);
        w.project.collect_full_text = true;
        w.project.caller = Some(Caller::new(w.project.owner, Role::Owner).named(AWKWARD));
        w.upkeep().update_flags(|flags| flags.host_sampling_enabled = true).await?;

        let everything = json!({
            "workRequestId": uuid::Uuid::new_v4(), "workKind": "fix", "ruleId": "fix-on-red", "workerPool": "default",
            "harness": "codex", "account": "Work.1", "model": "модель", "harnessSessionId": "thread:1",
            "experiment": "impl-model", "variant": "opus", "requestedModel": "opus-5", "switchedFrom": "sonnet",
            "hasResult": true, "resultStatus": "finished", "resultReason": "done", "resumeSkipped": "card_moved",
            "resultFields": { "z": [1, null, 0.1], "a": { AWKWARD: AWKWARD }, "big": u64::MAX },
            "title": AWKWARD, "labels": { "a.b": AWKWARD }, "cause": { "kind": "auth", "message": AWKWARD },
            "output": AWKWARD, "usage": usage("reported", 999_999.999_999), "peakContextTokens": i64::MAX,
        });
        w.ran(Job::new(), (0, 60), everything.clone()).await?;
        w.clock.advance_seconds(7 * DAY);
        w.queue_digest(&w.project, "on-call", &"Asia/Kathmandu".parse()?).await?;
        w.clock.advance_seconds(192 * DAY);
        w.purge_expired(|_| ()).await?;
        w.expect("is missed").await?;
        w.clock.advance_seconds(DAY);
        w.jobs().check().await?;
        w.expect(AWKWARD).await?;

        let (second, first) = (w.now().unix_seconds() - at(0).unix_seconds(), Job::new());
        let load = json!({ "cpuPct": [0.1, 33.333_333_333_333_336], "batteryPct": 5e-324, "onAc": false });
        w.beat().await?;
        w.beat_with(json!({
            "name": "Büro", "paused": true, "hostSamples": [sample(second - 1, load), sample(second, json!({}))],
            "workerPools": [{ "name": "default", "size": 4, "inUse": 1, "queued": 2 }],
        }))
        .await?;
        w.pause_bridge(&w.project, w.bridge).await?;

        let parent = w.ran(first, (second - 60, second), everything).await?;
        let full = json!({ "backgroundId": "", "waitsOn": "b1", "fullText": AWKWARD, "signatures": [AWKWARD, ""] });
        let calls = [call(1, full), call(256, json!({})), call(i32::MAX.into(), json!({ "inSubagent": true }))];
        w.send_calls(first, json!({ "calls": calls, "timing": { "toolTimeMs": 200, "idleGapMs": 0 } })).await?;
        let full = json!({ "thread": AWKWARD, "id": AWKWARD, "tier": "fast", "costUsd": 0.25 });
        w.send_requests(first, &[request(1, second - 1000, full), request(50_000, second, json!({}))]).await?;
        w.shown(parent).await?;

        w.fold_now().await?;

        let resume = first.again();
        let child = w.report_with(resume, State::Running, json!({ "continues": first.key })).await?.id;
        w.progress(resume, 1, json!({ "usage": usage("estimated", 0.1), "activity": AWKWARD })).await?;
        w.print(resume, 0, AWKWARD).await?;
        w.budget(
            AWKWARD,
            0.1,
            json!({ "timeZone": "Asia/Kathmandu", "action": "block", "labels": { "a.b": AWKWARD } }),
        )
        .await?;
        w.check_budgets().await?;
        let stop = w.control(&w.project, child, Control::Stop).await?;
        w.bridges()
            .answer_command(w.project.owner, w.bridge, stop.id, &CommandAnswer::refused(Some(AWKWARD.parse()?)))
            .await?;
        w.control(&w.project, child, Control::Stop).await?;
        w.hold_card(&w.project, first.card, HoldRequest::new(w.project.owner, Actor::Agent).stopped(child)).await?;

        let other =
            json!({ "kind": "command", "subjectType": "release", "cardNumber": null, "failureReason": AWKWARD });
        w.report_with(Job::new(), State::NotStarted, other).await?;
        w.launch(Job::new(), json!({ "workKind": AWKWARD })).await?;
        let rule =
            json!({ "candidate": "opus", "variants": ["opus", "sonnet"], "weights": [3, 1], "metrics": ["cost"] });
        w.pin(first.card, rule).await?;
        Ok(())
    }
}
