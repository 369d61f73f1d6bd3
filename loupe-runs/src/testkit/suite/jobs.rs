//! Jobs that are expected. Every case begins at 10:00 UTC.
//!
//! A job is *missed* if no run of it starts between 60 seconds before a due time and its deadline. `check` is the pass
//! that raises the misses, and returns how many. A run is *dear* if it costs over three times the median of its job's
//! last ten runs that cost anything, and at least a dollar more. A *prompt* is the run of one turn of an agent that a
//! job has started. `rival` is a second replica.

use serde_json::{Value, json};

use super::{CaseResult, world::*};
use crate::{
    Error, Refusal, Result, Role,
    engine::jobs::MAX_JOBS,
    query::PageRequest,
    record::{Alert, JobCount, Schedule},
    value::{AccountId, RunId, State},
};

/// The seconds from a due time to its deadline, in the schedule of `expect_job`.
const LATE_SECONDS: i64 = 600;

/// The seconds after a due time at which it is first missed.
const PAST_DEADLINE: i64 = LATE_SECONDS + 1;

/// The fields of a report that make its run one of the job `name`.
fn of_job(name: &str) -> Value {
    json!({ "labels": { "job": name } })
}

impl World {
    /// Expects a job each hour, up to ten minutes late.
    pub(super) async fn expect_job(&self, name: &str) -> Result<Value> {
        self.expect_job_with(name, json!({ "cron": "@hourly", "lateSeconds": LATE_SECONDS })).await
    }

    async fn expect_job_with(&self, name: &str, schedule: Value) -> Result<Value> {
        let schedule = parsed(Schedule::from_json, &schedule);
        Ok(json!(self.jobs().expect(&self.project, name.parse().unwrap(), schedule).await?))
    }

    async fn listed_jobs(&self) -> Result<Value> {
        Ok(json!(self.jobs().list(&self.project).await?.jobs))
    }

    /// Reports a run of the job that took a second from `start`.
    async fn run_of(&self, name: &str, start: i64, state: State, fields: Value) -> Result<RunId> {
        let times = json!({ "startedAt": at(start), "endedAt": at(start + 1) });
        Ok(self.report_with(TestRun::new(), state, with(with(of_job(name), times), fields)).await?.id)
    }

    /// Sets the clock to this second after the case's start.
    fn move_to(&self, second: i64) {
        self.clock.set(at(second));
    }

    /// Delivers all events, and returns those about jobs.
    async fn job_events(&self) -> Result<Vec<Value>> {
        let mut events = self.take_events().await?;
        events.retain(|event| event["type"].as_str().is_some_and(|name| name.starts_with("job.")));
        Ok(events)
    }
}

pub(super) async fn a_miss_speaks_once_and_the_next_run_ends_it(w: World) -> CaseResult {
    let w = w.with_alert_receivers(&["chat"]);
    assert_like!(w.expect_job("hourly").await?, {
        "status": "ok", "dueAt": at(HOUR), "timeZone": "UTC", "lastRun": null,
    });
    w.move_to(HOUR + LATE_SECONDS);
    assert_eq!(w.jobs().check().await?, 0);
    w.move_to(HOUR + PAST_DEADLINE);
    // Neither the same declaration again nor a run that never started is what the job waits for.
    w.expect_job("hourly").await?;
    w.report_with(TestRun::new(), State::Skipped, of_job("hourly")).await?;
    assert_eq!(w.jobs().check().await?, 1);

    // Two more deadlines pass, and raise nothing while the job is missed.
    w.move_to(3 * HOUR + 700);
    assert_eq!(w.jobs().check().await?, 0);
    assert_like!(w.listed_jobs().await?, [{ "status": "missed", "dueAt": at(HOUR), "nextDueAt": at(4 * HOUR) }]);
    assert_eq!(w.questions().summary(&w.project).await?.missed_jobs, 1);
    assert_like!(w.job_events().await?, [
        { "type": "job.missed", "name": "hourly", "cron": "@hourly", "dueAt": at(HOUR) },
    ]);

    // A run whose report comes late makes up for its own due time, and not for the later ones.
    w.run_of("hourly", HOUR, State::Succeeded, json!({})).await?;
    assert_like!(w.listed_jobs().await?, [{ "status": "missed", "dueAt": at(2 * HOUR) }]);

    // A run that starts now ends the miss.
    w.run_of("hourly", 3 * HOUR + 700, State::Running, json!({})).await?;
    assert_like!(w.listed_jobs().await?, [
        { "status": "running", "dueAt": at(4 * HOUR), "lastSuccessAt": at(HOUR + 1) },
    ]);
    assert_eq!(w.questions().summary(&w.project).await?.missed_jobs, 0);
    assert_like!(w.job_events().await?, [{ "type": "job.recovered", "name": "hourly" }]);
    assert!(matches!(&w.take_alerts("chat").await?[..], [Alert::JobMissed(..), Alert::JobRecovered(..)]));
    Ok(())
}

pub(super) async fn a_run_just_before_its_declaration_meets_the_first_due_time(w: World) -> CaseResult {
    // A run meets a due time if it starts at most 60 seconds before it.
    w.move_to(HOUR - 30);
    w.run_of("early", HOUR - 60, State::Running, json!({})).await?;
    w.run_of("too early", HOUR - 61, State::Running, json!({})).await?;
    assert_like!(w.expect_job("early").await?, { "dueAt": at(2 * HOUR) });
    assert_like!(w.expect_job("too early").await?, { "dueAt": at(HOUR) });

    // A clock that is a year ahead meets no due time of that year.
    w.run_of("early", 365 * DAY, State::Running, json!({})).await?;
    assert_like!(w.expect_job("early").await?, { "dueAt": at(2 * HOUR) });
    Ok(())
}

pub(super) async fn two_passes_or_a_pass_and_a_run_that_race_tell_no_wrong_miss(w: World) -> CaseResult {
    w.expect_job("twice").await?;
    w.move_to(HOUR + PAST_DEADLINE);
    let rival = w.rival();
    let (slow, quick) = w.race(w.jobs().check(), rival.jobs().check()).await;
    assert_eq!(slow?, 0);
    assert_eq!(quick?, 1);
    assert_eq!(w.job_events().await?.len(), 1);

    // The report of a punctual run overtakes the pass that was about to raise the miss.
    w.expect_job("just in time").await?;
    w.move_to(2 * HOUR + PAST_DEADLINE);
    let (raised, run) =
        w.race(w.jobs().check(), rival.run_of("just in time", 2 * HOUR, State::Running, json!({}))).await;
    run?;
    assert_eq!(raised?, 0);
    Ok(())
}

/// The argument of `check_after_outage` is the time since which its replica has been up. A due time counts only if some
/// replica was up for all the time in which its run could start.
pub(super) async fn the_due_times_of_an_outage_go_by_unless_another_replica_was_up(w: World) -> CaseResult {
    w.expect_job("hourly").await?;
    w.jobs().check_after_outage(at(0)).await?;

    // The server is back one second after the earliest time at which the run may start.
    w.move_to(HOUR + PAST_DEADLINE);
    assert_eq!(w.jobs().check_after_outage(at(HOUR - 59)).await?, 0);
    assert_like!(w.listed_jobs().await?, [{ "status": "ok" }]);

    // A second replica starts while the first is up, so together they have seen all of the next due time.
    w.move_to(2 * HOUR + 500);
    w.jobs().check_after_outage(at(HOUR - 59)).await?;
    w.move_to(2 * HOUR + PAST_DEADLINE);
    assert_eq!(w.rival().jobs().check_after_outage(at(2 * HOUR + 490)).await?, 1);
    assert_like!(w.job_events().await?, [{ "type": "job.missed", "dueAt": at(2 * HOUR) }]);
    Ok(())
}

pub(super) async fn a_pass_reads_a_few_jobs_however_many_are_not_due(w: World) -> CaseResult {
    for nth in 0..30 {
        w.expect_job(&nth.to_string()).await?;
    }
    w.store.reset_traffic();
    w.jobs().check().await?;
    let traffic = w.store.take_traffic();
    assert_eq!(traffic.gets, 0);
    assert_eq!(traffic.scans.len(), 1);
    assert_eq!(traffic.commits, 0);
    Ok(())
}

pub(super) async fn a_job_shows_its_latest_runs_by_their_starts_also_when_they_are_swept(w: World) -> CaseResult {
    w.move_to(1000);
    w.run_of("review", 1, State::Succeeded, json!({})).await?;
    let mut last = None;
    for start in 100..120 {
        last = Some(w.run_of("review", start, State::Failed, json!({ "usage": usage("reported", 0.5) })).await?);
    }

    // This run is the last to arrive, but not the last to start.
    w.run_of("review", 50, State::Failed, json!({})).await?;
    // A script has failed, after the agent that it started has succeeded.
    w.run_of("script", 0, State::Failed, json!({})).await?;
    w.run_of("script", 1, State::Succeeded, json!({ "subjectType": "session", "cardNumber": null })).await?;

    for _is_folded in [false, true] {
        let jobs = w.listed_jobs().await?;
        assert_like!(jobs, [
            {
                "name": "review", "status": "failing", "cron": null, "lastSuccessAt": at(2),
                "lastRun": { "id": last, "costMicroUsd": 500_000 },
            },
            { "name": "script", "status": "failing", "lastSuccessAt": null },
        ]);

        // A job shows its 14 latest runs.
        let starts: Vec<_> =
            jobs[0]["recentRuns"].as_array().unwrap().iter().map(|run| run["startedAt"].clone()).collect();
        assert_eq!(starts, (106..120).rev().map(|start| json!(at(start))).collect::<Vec<_>>());
        w.fold_now().await?;
    }

    // The sweep takes the detail of runs that are over 180 days old. The job's status stays, but not the run's id.
    w.clock.advance_seconds(200 * DAY);
    w.sweep().await?;
    assert_like!(w.listed_jobs().await?[0], { "status": "failing", "lastRun": { "id": null, "state": "failed" } });
    Ok(())
}

pub(super) async fn a_member_sees_each_status_and_changes_only_their_own_jobs(w: World) -> CaseResult {
    let owner = w.acting_as(w.project.owner, Role::Owner, "");
    let member = w.acting_as(AccountId::random(), Role::Member, "member");
    let viewer = w.acting_as(AccountId::random(), Role::Viewer, "");
    let own = member.run_of("shared", 0, State::Succeeded, json!({})).await?;
    owner.run_of("shared", 1, State::Failed, json!({})).await?;
    owner.expect_job("shared").await?;

    // The status comes from the owner's failed run, though the member is shown only their own.
    assert_like!(member.expect_job("shared").await?, {
        "status": "failing", "lastRun": { "id": own }, "recentRuns": [{ "id": own }],
    });

    assert_fails!(member.expect_job_with("shared", json!({ "cron": "@yearly" })).await, Error::Forbidden);
    assert_fails!(member.jobs().remove(&member.project, &"shared".parse()?).await, Error::Forbidden);
    assert_fails!(viewer.expect_job("new").await, Error::Forbidden);
    member.expect_job("own").await?;
    member.expect_job_with("own", json!({ "cron": "@daily", "timeZone": "asia/tokyo" })).await?;

    // A job that declares itself never changes another person's job, even with the owner's token. A removal may.
    let on_leap_days = Schedule::new("0 0 29 2 *".parse()?);
    assert_fails!(owner.jobs().declare(&owner.project, "own".parse()?, on_leap_days).await, Error::Forbidden);
    owner.jobs().remove(&owner.project, &"own".parse()?).await?;
    assert_fails!(owner.jobs().remove(&owner.project, &"own".parse()?).await, Error::JobNotFound);
    assert_like!(owner.questions().audit(&owner.project, PageRequest::default()).await?.entries, [
        { "action": "remove-job", "subject": "own" },
        { "action": "set-job", "actor": "member" },
        { "action": "set-job", "actor": "member" },
        { "action": "set-job", "subject": "shared" },
    ]);
    assert_like!(w.export_json().await?["jobs.json"], [{ "name": "shared", "cron": "@hourly", "lateSeconds": 600 }]);
    Ok(())
}

pub(super) async fn a_project_expects_only_so_many_jobs_also_in_a_race(w: World) -> CaseResult {
    // The count is written directly, so that the project has room for just one more job.
    w.retry(|| {
        let mut tx = w.begin();
        tx.put(JobCount { project: w.project.id, count: MAX_JOBS - 1 });
        tx.commit(())
    })
    .await?;
    let rival = w.rival();
    let (slow, quick) = w.race(w.expect_job("slow"), rival.expect_job("quick")).await;
    quick?;
    assert_fails!(slow, Error::Refused(Refusal::TooManyJobs));
    w.jobs().remove(&w.project, &"quick".parse()?).await?;
    w.expect_job("slow").await?;
    Ok(())
}

pub(super) async fn a_run_that_is_dear_against_its_jobs_last_ten_alerts_once(w: World) -> CaseResult {
    let w = w.with_alert_receivers(&["chat"]);

    // The median of the last ten runs that cost anything comes to $2. So $6 is not yet dear, and $6.01 is.
    for dollars in [[50.0; 9].as_slice(), &[2.0; 6], &[0.0; 8], &[6.0]].concat() {
        w.run_of("review", 0, State::Succeeded, costing(dollars)).await?;
    }
    w.fold_now().await?;

    // A job with fewer than three earlier runs has no usual cost.
    w.run_of("another", 0, State::Succeeded, costing(90.0)).await?;
    let job = TestRun::new();
    let dear = with(of_job("review"), costing(6.01));
    for _repeat in 0..2 {
        w.report_with(job, State::Succeeded, dear.clone()).await?;
    }
    // What comes later does not count, however late the alert is delivered.
    for _ in 0..6 {
        w.run_of("review", 0, State::Succeeded, costing(5.0)).await?;
    }
    let [Alert::DearRun(run, usual)] = &w.take_alerts("chat").await?[..] else { panic!("one run is dear") };
    assert_eq!((run.detail.key, usual.to_dollars()), (Some(job.key), 2.0));
    Ok(())
}

impl World {
    /// Reports a run of the plain command `make` that took 100 seconds from `start`, after its agent's prompts.
    async fn make_with_prompts(&self, host: &str, start: i64, prompts: &[f64]) -> Result<RunId> {
        let labels = json!({ "labels": { "job": "make", "host": host } });
        for (&dollars, second) in prompts.iter().zip(start..) {
            let prompt = json!({ "subjectType": "session", "cardNumber": null, "usage": usage("reported", dollars) });
            self.run_of("make", second, State::Succeeded, with(labels.clone(), prompt)).await?;
        }
        let command = json!({ "kind": "command", "endedAt": at(start + 100) });
        self.run_of("make", start, State::Succeeded, with(labels, command)).await
    }
}

pub(super) async fn a_command_whose_prompts_are_dear_together_alerts_once(w: World) -> CaseResult {
    let w = w.with_alert_receivers(&["chat"]);
    w.move_to(HOUR);

    // A command costs what its prompts do together. The median of these is $0.50.
    for (start, prompts) in [(0, [0.25, 0.25].as_slice()), (200, &[0.5]), (400, &[]), (600, &[0.25, 0.5])] {
        w.make_with_prompts("one", start, prompts).await?;
    }
    w.fold_now().await?;

    // Runs at the same time do not make each other dear, whether on one host or on several.
    for host in ["one", "one", "one", "one", "two", "three"] {
        w.make_with_prompts(host, 800, &[0.5]).await?;
    }
    let dear = w.make_with_prompts("one", 1000, &[0.75, 0.75, 0.5]).await?;
    w.make_with_prompts("two", 1000, &[0.5]).await?;

    let [Alert::DearCommand { run, cost, usual }] = &w.take_alerts("chat").await?[..] else {
        panic!("one run is dear")
    };
    assert_eq!((run.id, cost.to_dollars(), usual.to_dollars()), (dear, 2.0, 0.5));
    assert_eq!(w.take_alerts("chat").await?, []);
    Ok(())
}

pub(super) async fn a_prompt_that_is_still_open_makes_its_command_dear(w: World) -> CaseResult {
    let w = w.with_alert_receivers(&["chat"]);
    w.move_to(HOUR);
    for start in [0, 200, 400] {
        w.make_with_prompts("one", start, &[0.5]).await?;
    }

    let prompt = TestRun::new();
    let labels = json!({ "job": "make", "host": "one" });
    let fields = json!({ "subjectType": "session", "cardNumber": null, "startedAt": at(600), "labels": labels });
    w.report_with(prompt, State::Running, fields).await?;
    w.send_progress(prompt, 1, json!({ "usage": usage("estimated", 5.0) })).await?;
    let dear = w.make_with_prompts("one", 600, &[]).await?;

    let [Alert::DearCommand { run, cost, .. }] = &w.take_alerts("chat").await?[..] else { panic!("one run is dear") };
    assert_eq!((run.id, cost.to_dollars()), (dear, 5.0));
    Ok(())
}

pub(super) async fn a_prompt_of_a_job_is_no_start_of_it_and_never_dear(w: World) -> CaseResult {
    let w = w.with_alert_receivers(&["chat"]);
    w.expect_job("make").await?;
    w.move_to(HOUR + PAST_DEADLINE);
    assert_eq!(w.jobs().check().await?, 1);
    for dollars in [0.2, 0.2, 0.2, 3.0] {
        let prompt = json!({ "subjectType": "session", "cardNumber": null, "usage": usage("reported", dollars) });
        w.run_of("make", HOUR + PAST_DEADLINE, State::Succeeded, prompt).await?;
    }
    assert_like!(w.listed_jobs().await?, [{ "status": "missed" }]);
    assert!(matches!(&w.take_alerts("chat").await?[..], [Alert::JobMissed(..)]));
    Ok(())
}
