//! Persons, their roles, and the audit list.

use serde_json::json;

use super::{Checked, world::*};
use crate::{
    Error, Role,
    insight::{GroupBy, SpendQuery},
    query::{PageRequest, RunFilter},
    record::{AuditAction, Bridge, Control, Kind, Record, Reporter},
    report::CommandAnswer,
    store::{ChangeSet, Store, Write},
    value::{AccountId, State::*},
};

/// A project with two members, whose bridges have the id of the owner's.
struct Team {
    owner: World,
    first: World,
    second: World,
}

impl Team {
    fn of(mut w: World) -> Self {
        let (first, second) = (AccountId::random(), AccountId::random());
        w.project.members = vec![first, second];
        Self {
            owner: w.acting_as(w.project.owner, Role::Owner, ""),
            first: w.acting_as(first, Role::Member, "first"),
            second: w.acting_as(second, Role::Member, ""),
        }
    }
}

pub(super) async fn nobody_reports_on_the_run_of_another_person(w: World) -> Checked {
    let Team { owner, first, second } = Team::of(w);
    let stamped = owner.acting_as(owner.project.owner, Role::Owner, "stamped");
    let persons = [&owner, &stamped, &first, &second];
    for (place, (own, user)) in persons.into_iter().zip(["claimed", "stamped", "first", "member"]).enumerate() {
        let job = Job::new();
        let id = own.report_with(job, Running, json!({ "labels": { "user": "claimed" } })).await?.id;
        for other in persons.iter().take(place).chain(&persons[place + 1..]) {
            assert_fails!(other.report(job, Succeeded).await, Error::RunNotFound);
            assert_fails!(other.progress(job, 1, json!({})).await, Error::RunNotFound);
            assert_fails!(other.print(job, 0, "forged").await, Error::RunNotFound);
            assert_fails!(other.send_calls(job, calls([1])).await, Error::RunNotFound);
            assert_fails!(other.send_requests(job, &[request(1, 0, json!({}))]).await, Error::RunNotFound);
            assert_fails!(
                other.send_usage(job, json!({ "processes": [usage("reported", 0.0)] })).await,
                Error::RunNotFound
            );
        }
        // The same key under another bridge is another run, and is not in the way.
        persons[(place + 1) % 4].other_bridge().report(job, Queued).await?;
        assert_eq!(own.send_calls(job, calls([1])).await?, 1);
        own.report_with(job, Failed, json!({ "usage": usage("reported", 7.0) })).await?;
        assert_like!(owner.shown(id).await?, {
            "state": "failed", "labels": { "user": user }, "metrics": { "costMicroUsd": 7_000_000 },
        });
    }
    let viewer = owner.acting_as(AccountId::random(), Role::Viewer, "");
    assert_fails!(viewer.job_in(Queued).await, Error::Forbidden);
    Ok(())
}

pub(super) async fn a_bridge_is_known_by_its_person_and_its_id(w: World) -> Checked {
    let Team { owner, first, .. } = Team::of(w);
    let stamped = owner.acting_as(owner.project.owner, Role::Owner, "stamped");
    let (_, id) = owner.job_in(Running).await?;
    owner.beat().await?;
    let stop = owner.ask(id, Control::Stop).await?;
    owner.clock.advance_seconds(100);

    for other in [&stamped, &first] {
        assert_eq!(other.beat_with(json!({ "cliVersion": "6.6.6" })).await?.commands, []);
        assert_eq!(other.inventory(&[]).await?, 0);
        let done = CommandAnswer::done(None);
        let answered = other.bridges().answer_command(other.project.person(), other.bridge, stop.id, &done).await;
        assert_fails!(answered, Error::CommandNotFound);
    }
    let versions = json!([{ "cliVersion": "1.4.0" }, { "cliVersion": "6.6.6" }, { "cliVersion": "6.6.6" }]);
    assert_like!(owner.bridges().list(&owner.project).await?, versions);
    assert_eq!(first.bridges().list(&first.project).await?.len(), 1);

    let (_, members_run) = first.job_in(Running).await?;
    owner.clock.advance_seconds(100);
    assert_eq!(owner.time_out_runs().await?, 1);
    assert_eq!([owner.state(id).await?, owner.state(members_run).await?], [TimedOut, Running]);
    assert_eq!((first.inventory(&[]).await?, owner.state(members_run).await?), (1, Lost));
    Ok(())
}

pub(super) async fn a_member_reads_their_own_runs_and_the_whole_spend(w: World) -> Checked {
    let Team { owner, mut first, second } = Team::of(w);
    let mut ids = Vec::new();
    let others_job = Job::new();
    for (person, job, dollars) in [(&first, Job::new(), 1.0), (&second, others_job, 2.0), (&owner, Job::new(), 4.0)] {
        let fields = json!({ "usage": usage("reported", dollars), "title": "Same words" });
        ids.push(person.report_with(job, Failed, fields).await?.id);
        person.job_in(Queued).await?;
    }
    for is_folded in [false, true] {
        if is_folded {
            owner.fold_now().await?;
        }
        assert_eq!(first.listed(|_| ()).await?.len(), 2);
        assert_eq!(first.listed(|filter| filter.search = Some("same".into())).await?, [ids[0]]);
        assert_eq!(first.listed(|filter| filter.needs_attention = true).await?, [ids[0]]);
        assert_like!(first.questions().summary(&first.project).await?, { "open": 1, "needsAttention": 1 });
        assert_fails!(first.shown(ids[1]).await, Error::RunNotFound);
        assert_fails!(first.output(&first.project, others_job.key, 0).await, Error::RunNotFound);

        let cost = async |query| first.spend(&first.project, &query).await.map(|spend| spend.total.cost.to_dollars());
        assert_eq!(cost(SpendQuery::new(GroupBy::Model)).await?, 7.0);
        assert_eq!(cost(SpendQuery::new(GroupBy::Subject)).await?, 1.0);
        assert_eq!(cost(SpendQuery::new(GroupBy::Day).of_subject(others_job.card)).await?, 0.0);
        assert_eq!(cost(SpendQuery::new(GroupBy::Day).matching(RunFilter::new().search("same"))).await?, 1.0);
    }
    first.project.open_runs = true;
    assert_eq!((first.listed(|_| ()).await?.len(), first.state(ids[1]).await?), (6, Failed));
    assert_fails!(first.dismiss(&first.project, ids[1]).await, Error::Forbidden);
    Ok(())
}

pub(super) async fn a_member_controls_their_own_runs_and_nothing_else(w: World) -> Checked {
    let Team { owner, first, second } = Team::of(w);
    let (job, id) = first.job_in(Running).await?;
    first.beat().await?;
    owner.budget("cap", 5.0, json!({})).await?;

    assert_fails!(second.ask(id, Control::Stop).await, Error::RunNotFound);
    let stop = first.ask(id, Control::Stop).await?;
    assert_eq!(first.beat().await?.commands, [stop]);
    assert_fails!(second.cancel_command(&second.project, id).await, Error::RunNotFound);

    assert_fails!(first.budget("cap", 500.0, json!({})).await, Error::Forbidden);
    assert_fails!(first.remove_budget(&first.project, &"cap".parse()?).await, Error::Forbidden);
    assert_fails!(first.pause_bridge(&first.project, first.bridge).await, Error::Forbidden);
    assert_fails!(first.hold(job.card).await, Error::Forbidden);
    assert_fails!(first.questions().audit(&first.project, PageRequest::default()).await, Error::Forbidden);
    owner.pause_bridge(&owner.project, first.bridge).await?;
    assert!(first.beat().await?.paused);

    first.report(job, Failed).await?;
    assert_fails!(second.delete_run(&second.project, id).await, Error::RunNotFound);
    first.delete_run(&first.project, id).await?;
    Ok(())
}

pub(super) async fn a_deleted_run_counts_for_each_budget_that_counted_it(w: World) -> Checked {
    let Team { owner, mut first, .. } = Team::of(w);
    first.project.stamp.insert("team".parse()?, "web".parse()?)?;
    owner.budget("site", 5.0, json!({ "labels": { "repo": "site" } })).await?;
    let labels = json!({ "repo": "site", "branch": "hunter2" });
    let fields =
        json!({ "usage": usage("reported", 9.0), "labels": labels, "workKind": "hunter2", "ruleId": "hunter2" });
    let id = first.ran(Job::new(), (0, 60), fields).await?;
    first.delete_run(&first.project, id).await?;

    owner.budget("stamped", 5.0, json!({ "labels": { "user": "first", "team": "web" } })).await?;
    let spent: Vec<_> = owner.budgets(&owner.project).await?.iter().map(|status| status.spent.to_dollars()).collect();
    assert_eq!(spent, [9.0, 9.0]);
    assert!(!format!("{:?}", owner.contents().await?).contains("hunter2"));
    Ok(())
}

pub(super) async fn the_audit_list_has_what_was_carried_out(w: World) -> Checked {
    let Team { owner, first, second } = Team::of(w);
    let (job, id) = first.job_in(Failed).await?;
    owner.budget("cap", 5.0, json!({})).await?;
    for _ in 0..2 {
        first.dismiss(&first.project, id).await?;
        owner.hold(job.card).await?;
    }
    assert_fails!(second.delete_run(&second.project, id).await, Error::RunNotFound);
    first.delete_run(&first.project, id).await?;

    let request = PageRequest::new(3)?;
    let page = owner.questions().audit(&owner.project, request).await?;
    assert_like!(page.entries, [
        { "at": at(0), "actor": "first", "action": "delete-run", "subject": id },
        { "actor": "owner", "action": "hold-card", "subject": job.card },
        { "actor": "first", "action": "dismiss", "subject": id },
    ]);
    let rest = owner.questions().audit(&owner.project, request.at(page.next)).await?;
    assert_eq!((rest.entries[0].action, rest.entries.len(), rest.next), (AuditAction::SetBudget, 1, None));

    owner.delete_account(first.project.person().account, &[]).await?;
    assert_eq!(owner.questions().audit(&owner.project, request).await?.entries[0].actor, "a deleted account");
    let exported = owner.exported().await?;
    assert!(exported["audit.json"].as_array().into_iter().flatten().any(|row| row["actor"] == "a deleted account"));
    assert_fails!(first.job_in(Queued).await, Error::AccountDeleted);
    Ok(())
}

pub(super) async fn the_runs_and_bridges_of_an_earlier_format_go_to_those_who_report_them(w: World) -> Checked {
    let (own_job, stamped_job) = (Job::new(), Job::new());
    let stamped = w.other_bridge().acting_as(w.project.owner, Role::Owner, "stamped");
    let before = stamped.acting_as(w.project.owner, Role::Owner, "");
    let own = w.report_with(own_job, Running, json!({ "labels": { "user": "login" } })).await?.id;
    let theirs = before.report_with(stamped_job, Running, json!({ "labels": { "user": "stamped" } })).await?.id;
    before.beat().await?;
    w.pause_bridge(&w.project, before.bridge).await?;
    for stored in w.contents().await? {
        let as_it_was_read = match stored.record.0 {
            Kind::Bridge(bridge) => Kind::Bridge(Box::new(Bridge { is_unclaimed: true, ..*bridge })),
            Kind::Run(mut run) => {
                run.reporter = Reporter::guessed_from(&run.labels);
                Kind::Run(run)
            }
            _ => continue,
        };
        let _ = w.store.commit(ChangeSet::new(Vec::new(), vec![Write::Put(Record(as_it_was_read))])).await?;
    }

    w.clock.advance_seconds(1000);
    w.beat().await?;
    assert!(stamped.beat().await?.paused);
    assert_eq!((w.time_out_runs().await?, w.bridges().list(&w.project).await?.len()), (0, 2));

    let intruder = w.acting_as(w.project.owner, Role::Owner, "stamped");
    assert_fails!(intruder.report(own_job, Succeeded).await, Error::RunNotFound);
    w.report(own_job, Failed).await?;
    stamped.report(stamped_job, Stopping).await?;
    assert_fails!(before.report(stamped_job, Succeeded).await, Error::RunNotFound);
    assert_eq!([w.state(own).await?, w.state(theirs).await?], [Failed, Stopping]);
    Ok(())
}
