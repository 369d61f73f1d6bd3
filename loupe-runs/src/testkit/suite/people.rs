//! Who reports, and who has gone silent.

use serde_json::{Value, json};

use super::{CaseResult, world::*};
use crate::{
    Role,
    query::RunFilter,
    value::{AccountId, TimeZone},
};

pub(super) async fn a_person_is_silent_after_a_week_with_no_run_and_no_heartbeat(w: World) -> CaseResult {
    w.spend_now(5.0, by("away", "old")).await?;
    w.spend_now(1.0, by("idle", "desk")).await?;

    // A run with no `user` is nobody's.
    w.spend_now(9.0, json!({})).await?;
    w.fold_now().await?;
    w.clock.advance_seconds(DAY);
    w.spend_now(2.0, by("away", "new")).await?;

    // The last run of `away` is a second less than a week old. A heartbeat of `desk` counts for the one who works
    // there.
    w.clock.advance_seconds(7 * DAY - 1);
    w.heartbeat_with(json!({ "name": "desk" })).await?;
    assert_like!(people_of_the_last_days(&w, 30).await?, [
        {
            "name": "away", "costMicroUsd": 7_000_000, "machines": ["new", "old"], "silent": false,
            "lastHeardAt": at(DAY),
        },
        { "name": "idle", "costMicroUsd": 1_000_000, "machines": ["desk"], "silent": false, "lastHeardAt": w.now() },
    ]);

    w.clock.advance_seconds(1);
    assert_like!(people_of_the_last_days(&w, 1).await?, [
        { "name": "away", "costMicroUsd": 0, "silent": true },
        { "silent": false },
    ]);

    let digest = w.questions().digest(&w.project, w.now(), &TimeZone::default()).await?;
    let max_names = 3;
    assert_eq!(digest.silence(max_names).as_deref(), Some("Not heard for a week or more: away."));

    // After 90 days of silence, a person is listed only for a period in which they have spent. `away` has now been
    // silent for 92 days, and `idle` for 85.
    w.clock.advance_seconds(85 * DAY);
    assert_like!(people_of_the_last_days(&w, 30).await?, [{ "name": "idle" }]);
    assert_like!(people_of_the_last_days(&w, 365).await?, [{ "name": "away" }, { "name": "idle" }]);
    Ok(())
}

pub(super) async fn a_member_sees_only_themselves_among_the_people(w: World) -> CaseResult {
    let member = w.acting_as(AccountId::random(), Role::Member, "member");
    w.spend_now(5.0, by("lead", "desk")).await?;
    member.heartbeat_with(json!({ "name": "laptop" })).await?;
    assert_like!(people_of_the_last_days(&member, 1).await?, [
        { "name": "member", "costMicroUsd": 0, "machines": ["laptop"] },
    ]);
    Ok(())
}

/// The labels of a run of `user` on the machine `host`.
fn by(user: &str, host: &str) -> Value {
    json!({ "labels": { "user": user, "host": host } })
}

async fn people_of_the_last_days(w: &World, days: i64) -> CaseResult<Value> {
    let period = RunFilter::new().dated_from(w.now().plus_seconds(-days * DAY));
    Ok(json!(w.questions().people(&w.project, &period).await?.people))
}
