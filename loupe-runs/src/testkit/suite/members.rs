//! Persons, their roles, and the audit list.
//!
//! A *person* is an account, together with the label `user` that its token *stamps* on each run, if any. The last
//! argument of `acting_as` is that user, and is empty for none.

use serde_json::json;

use super::{CaseResult, world::*};
use crate::{
    Error, Role,
    insight::{GroupBy, SpendQuery},
    query::{PageRequest, RunFilter},
    record::{AuditAction, Bridge, Control, Kind, Record, Reporter},
    report::CommandAnswer,
    store::{ChangeSet, Store, Write},
    value::{AccountId, State::*},
};

/// The owner and two members of one project. All of their bridges have the same id.
struct Team {
    owner: World,
    /// A member whose token stamps the user `first`.
    first: World,
    /// A member whose token stamps no user.
    second: World,
}

impl Team {
    fn new(mut w: World) -> Self {
        let first = AccountId::random();
        let second = AccountId::random();
        w.project.members = vec![first, second];
        Self {
            owner: w.acting_as(w.project.owner, Role::Owner, ""),
            first: w.acting_as(first, Role::Member, "first"),
            second: w.acting_as(second, Role::Member, ""),
        }
    }
}

pub(super) async fn nobody_reports_on_the_run_of_another_person(w: World) -> CaseResult {
    let Team { owner, first, second } = Team::new(w);
    let stamped = owner.acting_as(owner.project.owner, Role::Owner, "stamped");
    let persons = [&owner, &stamped, &first, &second];
    // Each person's report claims the user `claimed`. Only the owner's token with no stamp may do that.
    // A member whose token stamps no user gets their name, which here is that of their role.
    let stored_users = ["claimed", "stamped", "first", "member"];

    for (index, person) in persons.into_iter().enumerate() {
        let run = TestRun::new();
        let id = person.report_with(run, Running, json!({ "labels": { "user": "claimed" } })).await?.id;
        for other in persons[..index].iter().chain(&persons[index + 1..]) {
            assert_every_write_misses(other, run).await;
        }

        // The same key under another bridge is another run, and is not in the way.
        let next_person = persons[(index + 1) % persons.len()];
        next_person.other_bridge().report(run, Queued).await?;
        assert_eq!(person.send_calls(run, calls([1])).await?, 1);
        person.report_with(run, Failed, costing(7.0)).await?;
        assert_like!(owner.run_json(id).await?, {
            "state": "failed", "labels": { "user": stored_users[index] }, "metrics": { "costMicroUsd": 7_000_000 },
        });
    }
    let viewer = owner.acting_as(AccountId::random(), Role::Viewer, "");
    assert_fails!(viewer.new_run(Queued).await, Error::Forbidden);
    Ok(())
}

pub(super) async fn a_bridge_is_known_by_its_person_and_its_id(w: World) -> CaseResult {
    let Team { owner, first, .. } = Team::new(w);
    let stamped = owner.acting_as(owner.project.owner, Role::Owner, "stamped");
    let (_, id) = owner.new_run(Running).await?;
    owner.heartbeat().await?;
    let stop = owner.send_control(id, Control::Stop).await?;
    owner.clock.advance_seconds(100);

    for other in [&stamped, &first] {
        assert_eq!(other.heartbeat_with(json!({ "cliVersion": "6.6.6" })).await?.commands, []);
        assert_eq!(other.send_inventory(&[]).await?, 0);
        let done = CommandAnswer::done(None);
        let answered = other.bridges().answer_command(other.project.person(), other.bridge, stop.id, &done).await;
        assert_fails!(answered, Error::CommandNotFound);
    }

    // Each of the three persons now has a bridge under that id. A member sees only their own.
    let versions = json!([{ "cliVersion": "1.4.0" }, { "cliVersion": "6.6.6" }, { "cliVersion": "6.6.6" }]);
    assert_like!(owner.bridges().list(&owner.project).await?, versions);
    assert_eq!(first.bridges().list(&first.project).await?.len(), 1);

    // A run times out after 180 seconds without a heartbeat. The owner's will be 200 seconds old, and the member's 100.
    let (_, members_run) = first.new_run(Running).await?;
    owner.clock.advance_seconds(100);
    assert_eq!(owner.time_out_runs().await?, 1);
    assert_eq!(owner.state(id).await?, TimedOut);
    assert_eq!(owner.state(members_run).await?, Running);
    assert_eq!(first.send_inventory(&[]).await?, 1);
    assert_eq!(owner.state(members_run).await?, Lost);
    Ok(())
}

pub(super) async fn a_member_reads_their_own_runs_and_the_whole_spend(w: World) -> CaseResult {
    let Team { owner, mut first, second } = Team::new(w);
    let fail_and_queue = async |person: &World, run, dollars| {
        let id = person.report_with(run, Failed, with(costing(dollars), json!({ "title": "Same words" }))).await?.id;
        person.new_run(Queued).await?;
        CaseResult::Ok(id)
    };
    let others_run = TestRun::new();
    let own_id = fail_and_queue(&first, TestRun::new(), 1.0).await?;
    let others_id = fail_and_queue(&second, others_run, 2.0).await?;
    fail_and_queue(&owner, TestRun::new(), 4.0).await?;

    // The answers are the same once the fold has copied the runs into the view.
    for is_folded in [false, true] {
        if is_folded {
            owner.fold_now().await?;
        }
        assert_eq!(first.all_runs().await?.len(), 2);
        assert_eq!(first.search("same").await?, [own_id]);
        assert_eq!(first.runs_needing_attention().await?, [own_id]);
        assert_like!(first.questions().summary(&first.project).await?, { "open": 1, "needsAttention": 1 });
        assert_fails!(first.run_json(others_id).await, Error::RunNotFound);
        assert_fails!(first.output(&first.project, others_run.key, 0).await, Error::RunNotFound);

        // A sum by model has everybody's 1 + 2 + 4 dollars. One that could single a run out has only the member's own.
        let cost = async |query| first.spend(&first.project, &query).await.map(|spend| spend.total.cost.to_dollars());
        assert_eq!(cost(SpendQuery::new(GroupBy::Model)).await?, 7.0);
        assert_eq!(cost(SpendQuery::new(GroupBy::Subject)).await?, 1.0);
        assert_eq!(cost(SpendQuery::new(GroupBy::Day).of_subject(others_run.card)).await?, 0.0);
        assert_eq!(cost(SpendQuery::new(GroupBy::Day).matching(RunFilter::new().search("same"))).await?, 1.0);
    }

    // Where the project opens its runs to all, a member reads the others' runs, and still cannot dismiss them.
    first.project.open_runs = true;
    assert_eq!(first.all_runs().await?.len(), 6);
    assert_eq!(first.state(others_id).await?, Failed);
    assert_fails!(first.dismiss(&first.project, others_id).await, Error::Forbidden);
    Ok(())
}

pub(super) async fn a_member_controls_their_own_runs_and_nothing_else(w: World) -> CaseResult {
    let Team { owner, first, second } = Team::new(w);
    let (run, id) = first.new_run(Running).await?;
    first.heartbeat().await?;
    owner.put_budget("cap", 5.0, json!({})).await?;

    assert_fails!(second.send_control(id, Control::Stop).await, Error::RunNotFound);

    let stop = first.send_control(id, Control::Stop).await?;
    assert_eq!(first.heartbeat().await?.commands, [stop]);
    assert_fails!(second.cancel_command(&second.project, id).await, Error::RunNotFound);

    assert_fails!(first.put_budget("cap", 500.0, json!({})).await, Error::Forbidden);
    assert_fails!(first.remove_budget(&first.project, &"cap".parse()?).await, Error::Forbidden);
    assert_fails!(first.pause_bridge(&first.project, first.bridge).await, Error::Forbidden);
    assert_fails!(first.hold(run.card).await, Error::Forbidden);
    assert_fails!(first.questions().audit(&first.project, PageRequest::default()).await, Error::Forbidden);

    owner.pause_bridge(&owner.project, first.bridge).await?;
    assert!(first.heartbeat().await?.paused);

    first.report(run, Failed).await?;
    assert_fails!(second.delete_run(&second.project, id).await, Error::RunNotFound);

    first.delete_run(&first.project, id).await?;
    Ok(())
}

pub(super) async fn a_deleted_run_counts_for_each_budget_that_counted_it(w: World) -> CaseResult {
    let Team { owner, mut first, .. } = Team::new(w);
    first.project.stamp.insert("team".parse()?, "web".parse()?)?;
    owner.put_budget("site", 5.0, json!({ "labels": { "repo": "site" } })).await?;
    let labels = json!({ "repo": "site", "branch": "hunter2" });
    let fields =
        json!({ "usage": usage("reported", 9.0), "labels": labels, "workKind": "hunter2", "ruleId": "hunter2" });
    let id = first.report_success(TestRun::new(), (0, 60), fields).await?;
    first.delete_run(&first.project, id).await?;

    // The run has kept the label that a budget refers to, and those that were stamped, but no other text.
    owner.put_budget("stamped", 5.0, json!({ "labels": { "user": "first", "team": "web" } })).await?;
    let spent: Vec<_> = owner.budgets(&owner.project).await?.iter().map(|status| status.spent.to_dollars()).collect();
    assert_eq!(spent, [9.0, 9.0]);
    assert!(!format!("{:?}", owner.all_records().await?).contains("hunter2"));
    Ok(())
}

pub(super) async fn the_audit_list_has_what_was_carried_out(w: World) -> CaseResult {
    let Team { owner, first, second } = Team::new(w);
    let (run, id) = first.new_run(Failed).await?;
    owner.put_budget("cap", 5.0, json!({})).await?;
    // Neither a repeat nor a refusal is listed.
    for _ in 0..2 {
        first.dismiss(&first.project, id).await?;
        owner.hold(run.card).await?;
    }
    assert_fails!(second.delete_run(&second.project, id).await, Error::RunNotFound);

    first.delete_run(&first.project, id).await?;

    let request = PageRequest::new(3)?;
    let page = owner.questions().audit(&owner.project, request).await?;
    assert_like!(page.entries, [
        { "at": at(0), "actor": "first", "action": "delete-run", "subject": id },
        { "actor": "owner", "action": "hold-card", "subject": run.card },
        { "actor": "first", "action": "dismiss", "subject": id },
    ]);

    let rest = owner.questions().audit(&owner.project, request.at(page.next)).await?;
    assert_eq!(rest.entries[0].action, AuditAction::SetBudget);
    assert_eq!(rest.entries.len(), 1);
    assert_eq!(rest.next, None);

    owner.delete_account(first.project.person().account, &[]).await?;
    assert_eq!(owner.questions().audit(&owner.project, request).await?.entries[0].actor, "a deleted account");

    let export = owner.export_json().await?;
    assert!(export["audit.json"].as_array().unwrap().iter().any(|row| row["actor"] == "a deleted account"));
    assert_fails!(first.new_run(Queued).await, Error::AccountDeleted);
    Ok(())
}

/// An earlier format did not store who reported a run. Two tokens of the owner may report on such a run: one that
/// stamps the run's `user`, and one that stamps none. The first to do so keeps it.
pub(super) async fn the_runs_and_bridges_of_an_earlier_format_go_to_those_who_report_them(w: World) -> CaseResult {
    let own_run = TestRun::new();
    let stamped_run = TestRun::new();
    let stamped = w.other_bridge().acting_as(w.project.owner, Role::Owner, "stamped");
    let without_stamp = stamped.acting_as(w.project.owner, Role::Owner, "");
    let own = w.report_with(own_run, Running, json!({ "labels": { "user": "login" } })).await?.id;
    let theirs = without_stamp.report_with(stamped_run, Running, json!({ "labels": { "user": "stamped" } })).await?.id;
    without_stamp.heartbeat().await?;
    w.pause_bridge(&w.project, without_stamp.bridge).await?;
    make_records_as_of_an_earlier_format(&w).await?;

    // Both bridges have long been quiet. Their heartbeats save both runs, and the stamped token inherits the pause.
    w.clock.advance_seconds(1000);
    w.heartbeat().await?;
    assert!(stamped.heartbeat().await?.paused);
    assert_eq!(w.time_out_runs().await?, 0);
    assert_eq!(w.bridges().list(&w.project).await?.len(), 2);

    // This token stamps a user, but not the one of that run.
    let intruder = w.acting_as(w.project.owner, Role::Owner, "stamped");
    assert_fails!(intruder.report(own_run, Succeeded).await, Error::RunNotFound);

    w.report(own_run, Failed).await?;
    stamped.report(stamped_run, Stopping).await?;
    assert_fails!(without_stamp.report(stamped_run, Succeeded).await, Error::RunNotFound);
    assert_eq!(w.state(own).await?, Failed);
    assert_eq!(w.state(theirs).await?, Stopping);
    Ok(())
}

/// Checks that each kind of report by `caller` about `run` finds no run.
async fn assert_every_write_misses(caller: &World, run: TestRun) {
    let session_usage = json!({ "processes": [usage("reported", 0.0)] });
    assert_fails!(caller.report(run, Succeeded).await, Error::RunNotFound);
    assert_fails!(caller.send_progress(run, 1, json!({})).await, Error::RunNotFound);
    assert_fails!(caller.send_output(run, 0, "forged").await, Error::RunNotFound);
    assert_fails!(caller.send_calls(run, calls([1])).await, Error::RunNotFound);
    assert_fails!(caller.send_requests(run, &[request(1, 0, json!({}))]).await, Error::RunNotFound);
    assert_fails!(caller.send_usage(run, session_usage).await, Error::RunNotFound);
}

/// Makes all bridges and runs look as if they were read from an earlier format, which did not store their reporter.
async fn make_records_as_of_an_earlier_format(w: &World) -> CaseResult {
    for stored in w.all_records().await? {
        let earlier = match stored.record.0 {
            Kind::Bridge(bridge) => Kind::Bridge(Box::new(Bridge { is_unclaimed: true, ..*bridge })),
            Kind::Run(mut run) => {
                run.reporter = Reporter::guessed_from(&run.labels);
                Kind::Run(run)
            }
            _ => continue,
        };
        let _ = w.store.commit(ChangeSet::new(Vec::new(), vec![Write::Put(Record(earlier))])).await?;
    }
    Ok(())
}
