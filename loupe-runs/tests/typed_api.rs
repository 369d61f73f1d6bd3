//! The typed API as a host meets it. No call answers `Ok` after it has lost or doubled a cost.

#![allow(clippy::unwrap_used, reason = "the helpers are test code too")]

use std::{
    convert::Infallible,
    future::ready,
    sync::{Arc, Mutex},
    time::Duration,
};

use loupe_runs::{
    Error, Pass, Project, Runs,
    answer::{ListedRun, RunDetail},
    insight::{GroupBy, Spend, SpendQuery},
    query::{PageRequest, RunFilter},
    record::{Budget, Event, EventType, ModelUsage, TokenCounts, Usage, UsageSource},
    report::{ProgressReport, StateReport, StateReportBuilder},
    store::{MemoryStore, Store, StoreErrorKind},
    value::*,
};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

const DAY: i64 = 86_400;

#[test]
fn serde_refuses_a_usage_of_more_than_20_models() {
    let share = json!({ "inputTokens": 1, "outputTokens": 1, "cacheReadTokens": 0, "cacheWriteTokens": 0 });
    let with_models = |count| {
        let models: Value = (0..count).map(|number| (format!("model-{number}"), share.clone())).collect();
        json!({ "source": "reported", "models": models })
    };
    assert_eq!(serde_json::from_value::<Usage>(with_models(20)).unwrap().models().len(), 20);
    assert_serde_refuses::<Usage>(with_models(21), "20");
}

#[test]
fn serde_refuses_more_than_16_labels() {
    assert_eq!(labels(numbered_labels("key-", 16)).iter().count(), 16);
    assert_serde_refuses::<Labels>(numbered_labels("key-", 17), "16");
}

#[test]
fn serde_refuses_a_subject_a_budget_and_a_name_that_their_constructors_refuse() {
    assert_serde_refuses::<Subject>(json!({ "subjectType": "card", "subjectId": SubjectId::random() }), "card");
    assert_serde_refuses::<Budget>(json!({ "limitUsd": 0, "period": "day" }), "limitUsd");
    assert_serde_refuses::<ExperimentName>(json!("Not A Name"), "must");
}

#[test]
fn a_builder_refuses_a_usage_that_would_be_lost_and_says_where_it_goes() {
    for (builder, words) in [
        (running().usage(usage(1.0)), "as progress"),
        (report(State::Dropped).usage(usage(1.0)), "with an outcome"),
        (succeeded(1.0).command_run(), "a command run has none"),
    ] {
        let refusal = builder.build().unwrap_err().to_string();
        assert!(refusal.contains("usage") && refusal.contains(words), "{refusal}");
    }
}

#[test]
fn a_builder_refuses_labels_that_would_be_lost() {
    let twenty_labels = running().labels(&labels(numbered_labels("a", 10))).labels(&labels(numbered_labels("b", 10)));
    let refusal = twenty_labels.build().unwrap_err().to_string();
    assert!(refusal.contains("labels"), "{refusal}");
}

#[test]
fn a_json_body_may_have_a_usage_that_its_state_ignores() {
    let mut body = json!(running().build().unwrap());
    body["usage"] = json!(usage(1.0));
    assert_eq!(StateReport::from_json(body.to_string().as_bytes()).unwrap().usage(), None);
}

#[tokio::test]
async fn a_usage_for_a_run_that_began_as_a_command_is_refused() {
    let runs = service();
    send(&runs, "job", report(State::Queued).command_run()).await;
    let outcome = runs.report_state(&project(), RunKey::named("job"), &succeeded(1.0).build().unwrap()).await;
    assert!(matches!(outcome, Err(Error::Refused(_))), "{outcome:?}");

    let mut progress = ProgressReport::new(BridgeId::named("build-1"), Count::ZERO);
    progress.usage = Some(usage(1.0));
    let answer = runs.report_progress(&project(), RunKey::named("job"), &progress).await;
    assert!(matches!(answer, Err(Error::Refused(_))), "{answer:?}");
}

#[test]
fn a_model_that_is_named_twice_adds_up() {
    let again = ModelUsage::new(TokenCounts::new(1, 2), MicroUsd::from_dollars(0.5).ok());
    let both = usage(1.0).with_model("opus", again).unwrap();
    assert_eq!(both.cost().unwrap().to_dollars(), 1.5);
    assert_eq!(both.tokens().output.get(), 20 + 2);
}

#[tokio::test]
async fn a_message_that_is_delivered_twice_is_one_run_and_one_cost() {
    let runs = service();
    let id = send(&runs, "job", succeeded(2.0)).await;
    assert_eq!(send(&runs, "job", succeeded(2.0)).await, id);
    assert_eq!(runs.run(&project(), RunKey::named("job")).await.unwrap().id, id);
    assert_eq!(total_dollars(&runs, SpendQuery::default()).await, 2.0);
}

#[tokio::test]
async fn types_of_event_add_up_and_hold_for_an_earlier_clone() {
    let runs = service();
    let earlier_clone = runs.clone();
    let runs = runs.with_events([EventType::FixOpened]).with_events([EventType::RunClosed]);
    send(&earlier_clone, "job", succeeded(1.0).work_kind("fix".parse().unwrap())).await;
    let types: Vec<_> = take_events(&runs).await.iter().map(|event| json!(event)["type"].take()).collect();
    assert_eq!(types, ["worker_run.fix_opened", "worker_run.closed"]);
}

#[tokio::test]
async fn the_filters_of_a_sum_add_up() {
    let runs = service();
    for (key, cost, repo, user) in [("a", 1.0, "shop", "ci"), ("b", 2.0, "shop", "cron"), ("c", 4.0, "blog", "ci")] {
        send(&runs, key, succeeded(cost).labels(&labels(json!({ "repo": repo, "user": user })))).await;
    }
    let with = |key: &str, value: &str| RunFilter::new().label(key.parse().unwrap(), value.parse().unwrap());
    let both = SpendQuery::default().matching(with("repo", "shop")).matching(with("user", "ci"));
    assert_eq!(total_dollars(&runs, both).await, 1.0);

    let after_all_runs = SpendQuery::default().since(noon().plus_seconds(1)).matching(with("user", "ci"));
    assert_eq!(total_dollars(&runs, after_all_runs).await, 0.0);
}

#[tokio::test]
async fn a_write_to_a_snapshot_is_an_error_of_its_own() {
    let store = Arc::new(MemoryStore::new());
    let frozen = Runs::new(store.snapshot().await.unwrap());
    let written = frozen.report_state(&project(), RunKey::random(), &running().build().unwrap()).await;
    assert!(matches!(written, Err(Error::Store(error)) if error.kind() == StoreErrorKind::ReadOnly));
}

#[tokio::test]
async fn health_names_each_overdue_pass_until_it_has_run() {
    let runs = service().with_events([EventType::RunClosed]);

    // Each of four passes gets work: a run to fold into the view, one to time out, runs to sweep, and events.
    send(&runs, "ended", succeeded(1.0)).await;
    runs.fold().await.unwrap();
    send(&runs, "ended later", succeeded(1.0)).await;
    send(&runs, "dead", running()).await;
    let overdue = async |runs: &Runs| runs.upkeep().check_health().await.unwrap().overdue_passes;
    assert_eq!(overdue(&runs).await, []);

    // A pass is overdue once its work has long been waiting. The sweep's begins after the retention of 180 days.
    let runs = runs.with_clock(noon().plus_seconds(200 * DAY));
    assert_eq!(overdue(&runs).await, [Pass::Fold, Pass::TimeOut, Pass::Sweep, Pass::DeliverEvents]);

    runs.time_out_runs().await.unwrap();
    runs.purge_expired(|_progress| ()).await.unwrap();
    runs.fold().await.unwrap();
    take_events(&runs).await;
    assert_eq!(overdue(&runs).await, []);
}

#[tokio::test(start_paused = true)]
async fn the_passes_deliver_events_and_alerts() {
    let runs = service().with_events([EventType::RunClosed]);
    let (events, mut delivered_events) = tokio::sync::mpsc::unbounded_channel();
    let (alerts, mut delivered_alerts) = tokio::sync::mpsc::unbounded_channel();
    let passes = runs
        .passes()
        .deliver_events(move |event| ready(events.send(event)))
        .deliver_alerts("on-call", move |batch| ready(alerts.send(batch)));
    tokio::spawn(passes.run());

    let failed = report(State::Failed).ended_at(noon()).exit_code(1.try_into().unwrap()).output(Output::default());
    let id = send(&runs, "job", failed).await;

    // The runtime's clock is paused, so this takes no time. It lets each of the two passes run several times.
    tokio::time::sleep(Duration::from_secs(30)).await;
    assert_eq!(json!(delivered_events.try_recv().unwrap())["runId"], json!(id));
    assert_eq!(delivered_alerts.try_recv().unwrap().len(), 1);
    assert!(delivered_events.is_empty() && delivered_alerts.is_empty());
}

#[test]
fn serde_writes_a_report_as_a_body_that_parses_to_the_same_report() {
    let body = json!(titled_and_labelled().build().unwrap()).to_string();
    assert_eq!(json!(StateReport::from_json(body.as_bytes()).unwrap()).to_string(), body);
}

#[test]
fn serde_writes_a_usage_in_its_wire_form() {
    let opus =
        json!({ "inputTokens": 10, "outputTokens": 20, "cacheReadTokens": 0, "cacheWriteTokens": 0, "costUsd": 1.5 });
    assert_eq!(json!(usage(1.5)), json!({ "source": "reported", "models": { "opus": opus } }));
}

#[tokio::test]
async fn serde_writes_an_event_in_its_wire_form_and_reads_it_back() {
    let runs = service().with_events([EventType::RunClosed]);
    let id = send(&runs, "job", titled_and_labelled()).await;

    let event = take_events(&runs).await.remove(0);
    assert_eq!(json!(event)["type"], "worker_run.closed");
    assert_eq!(json!(event)["runId"], json!(id));
    assert_eq!(serde_json::from_value::<Event>(json!(event)).unwrap(), event);
}

#[tokio::test]
async fn serde_writes_a_run_as_it_is_listed_and_reads_each_answer_back() {
    let runs = service();
    let id = send(&runs, "job", titled_and_labelled()).await;

    let page = runs.list(&project(), &RunFilter::new(), PageRequest::default()).await.unwrap();
    assert_eq!(json!(runs.run(&project(), id).await.unwrap()), json!(page.items[0]));
    assert_reads_back::<ListedRun>(&page.items[0]);
    assert_reads_back::<RunDetail>(&runs.run_detail(&project(), id).await.unwrap());

    let query = SpendQuery::new(GroupBy::Model).then_by(GroupBy::Day).unwrap();
    assert_reads_back::<Spend>(&runs.spend(&project(), &query).await.unwrap());
}

/// From 500 open runs on, web pages share one cached read of them, which each fold of the view renews.
#[tokio::test(start_paused = true)]
async fn a_glance_at_many_open_runs_is_as_old_as_the_last_fold_and_at_most_five_seconds() {
    let runs = service();
    let for_one_page = async || runs.questions().for_one_page().summary(&project()).await.unwrap().open;
    for number in 1..=500 {
        send(&runs, &number.to_string(), running()).await;
        if number >= 498 {
            assert_eq!(for_one_page().await, number);
        }
    }

    // A page now misses the new run, while an ordinary question sees it.
    send(&runs, "one more", running()).await;
    assert_eq!(for_one_page().await, 500);
    assert_eq!(runs.questions().summary(&project()).await.unwrap().open, 501);

    runs.fold().await.unwrap();
    assert_eq!(for_one_page().await, 501);

    send(&runs, "another", running()).await;
    tokio::time::advance(Duration::from_secs(5)).await;
    assert_eq!(for_one_page().await, 502);
}

fn noon() -> Timestamp {
    "2026-09-13T12:00:00Z".parse().unwrap()
}

fn project() -> Project {
    Project::new(ProjectId::named("website"), AccountId::named("owner"), "Website")
}

fn service() -> Runs {
    Runs::new(MemoryStore::new()).with_clock(noon())
}

fn report(state: State) -> StateReportBuilder {
    let card = Subject::card(SubjectId::named("card-42"), 42.try_into().unwrap());
    StateReport::builder(BridgeId::named("build-1"), card, state, noon())
}

fn running() -> StateReportBuilder {
    report(State::Running).session(SessionId::named("one")).started_at(noon())
}

fn succeeded(dollars: f64) -> StateReportBuilder {
    report(State::Succeeded)
        .ended_at(noon())
        .exit_code(ExitCode::SUCCESS)
        .output(Output::default())
        .usage(usage(dollars))
}

fn titled_and_labelled() -> StateReportBuilder {
    succeeded(1.5).labels(&labels(json!({ "repo": "shop" }))).title("Fix it".parse().unwrap())
}

fn usage(dollars: f64) -> Usage {
    let spent = ModelUsage::new(TokenCounts::new(10, 20), Some(MicroUsd::from_dollars(dollars).unwrap()));
    Usage::new(UsageSource::Reported).with_model("opus", spent).unwrap()
}

fn labels(pairs: Value) -> Labels {
    serde_json::from_value(pairs).unwrap()
}

/// The JSON of `count` labels, whose keys are `prefix` and a number.
fn numbered_labels(prefix: &str, count: usize) -> Value {
    (0..count).map(|number| (format!("{prefix}{number}"), "value")).collect()
}

/// Sends a report about the run with the name `key`.
async fn send(runs: &Runs, key: &str, report: StateReportBuilder) -> RunId {
    runs.report_state(&project(), RunKey::named(key), &report.build().unwrap()).await.unwrap().id
}

async fn total_dollars(runs: &Runs, query: SpendQuery) -> f64 {
    runs.spend(&project(), &query).await.unwrap().total.cost.to_dollars()
}

async fn take_events(runs: &Runs) -> Vec<Event> {
    let events = Mutex::new(Vec::new());
    let take = |event| {
        events.lock().unwrap().push(event);
        ready(Ok::<_, Infallible>(()))
    };
    runs.deliver_events(take).await.unwrap();
    events.into_inner().unwrap()
}

#[track_caller]
fn assert_serde_refuses<T: DeserializeOwned + std::fmt::Debug>(json: Value, words: &str) {
    let refusal = serde_json::from_value::<T>(json).unwrap_err().to_string();
    assert!(refusal.contains(words), "{refusal}");
}

#[track_caller]
fn assert_reads_back<T: Serialize + DeserializeOwned>(value: &T) {
    assert_eq!(json!(serde_json::from_value::<T>(json!(value)).unwrap()), json!(value));
}
