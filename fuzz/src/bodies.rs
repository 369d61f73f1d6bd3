//! Request bodies: each is refused with a cause, or is stored, reads back, and is safe to send again.

use std::collections::BTreeMap;

use loupe_runs::{
    Error,
    answer::{Imported, Receipt},
    insight::SpendQuery,
    query::{GroupBy, PageRequest},
    record::{Budget, CommandState, Control, Request},
    report::*,
    value::State,
};

use crate::host::Host;

/// A state report creates one run, in its state.
pub fn state_report(body: &[u8]) {
    if_accepted(StateReport::from_json(body), async |host, report| {
        let send = async || host.runs.report_state(&host.project, host.key, &report).await;
        assert_eq!(create_run_and_retry(host, send).await, report.state());
    });
}

/// A one-time report creates one run, which has an outcome.
pub fn one_time_report(body: &[u8]) {
    if_accepted(OneTimeReport::from_json(body), async |host, report| {
        let send = async || host.runs.reports().one_time(&host.project, &report).await;
        assert!(create_run_and_retry(host, send).await.is_outcome());
    });
}

/// An interactive report creates one run, which runs unless the report tells of a failure.
pub fn interactive_report(body: &[u8]) {
    if_accepted(InteractiveReport::from_json(body), async |host, report| {
        let send = async || host.runs.reports().interactive(&host.project, host.session, &report).await;
        let expected = if report.failure.is_some() { State::NotStarted } else { State::Running };
        assert_eq!(create_run_and_retry(host, send).await, expected);
    });
}

/// An inventory loses an open run or leaves it, and its retry changes nothing.
pub fn inventory(body: &[u8]) {
    if_accepted(Inventory::from_json(body), async |host, inventory| {
        let run = host.report_run(State::Running).await;
        let account = host.project.owner;
        let owned = [host.project.id];
        let send = async || host.runs.bridges().inventory(account, host.bridge, &inventory, &owned).await.unwrap();

        let changed_count = send().await;
        let expected = if changed_count == 0 { State::Running } else { State::Lost };
        assert_eq!(send().await, 0);
        assert_eq!(host.read_run(run).await.state, expected);
    });
}

/// A heartbeat stores its bridge's version, and its retry changes no run.
pub fn heartbeat(body: &[u8]) {
    if_accepted(Heartbeat::from_json(body), async |host, heartbeat| {
        host.runs.upkeep().update_flags(|flags| flags.host_sampling_enabled = true).await.unwrap();
        let run = host.report_run(State::Stopped).await;
        let send = async || {
            host.runs
                .bridges()
                .heartbeat(host.project.owner, host.bridge, &heartbeat, &[host.project.id])
                .await
                .unwrap();
            host.read_run(run).await
        };
        let after_first = send().await;
        assert_eq!(send().await, after_first);

        let bridge = host.runs.controls().standing(&host.project, run).await.unwrap().bridge.unwrap();
        assert_eq!(bridge.cli_version, heartbeat.cli_version);
    });
}

/// A session's usage is either stored once, or refused each time for its number of processes.
pub fn session_usage(body: &[u8]) {
    if_accepted(SessionUsage::from_json(body), async |host, usage| {
        let run = host.report_run(State::Stopped).await;
        let send = async || host.runs.reports().session_usage(&host.project, host.session, &usage).await;

        match send().await {
            Ok(_) => {
                assert_eq!(send().await.unwrap().updated, 0);
                assert!(host.read_run(run).await.usage.is_some());
            }
            Err(Error::ProcessCountMismatch) => {
                assert!(matches!(send().await, Err(Error::ProcessCountMismatch)));
                assert!(host.read_run(run).await.usage.is_none());
            }
            Err(error) => panic!("{error}"),
        }
    });
}

/// A batch parses alike as a stream, and the first call of each `seq` is stored once.
pub fn tool_calls(body: &[u8]) {
    assert_eq!(ToolCallBatch::from_json_stream(&mut &*body).ok(), ToolCallBatch::from_json(body).ok());
    if_accepted(ToolCallBatch::from_json(body), async |host, batch| {
        let run = host.report_run(State::Stopped).await;
        let send =
            async || host.runs.reports().tool_calls(&host.project, host.key, batch.clone()).await.unwrap().stored;

        let mut expected = batch.calls.clone();
        expected.sort_by_key(|call| call.seq);
        expected.dedup_by_key(|call| call.seq);
        assert_eq!(send().await, expected.len());
        assert_eq!(send().await, 0);

        let page = PageRequest::new(PageRequest::MAX_LIMIT).unwrap();
        assert_eq!(host.runs.questions().tool_calls(&host.project, run, page).await.unwrap().items, expected);
        assert_eq!(host.read_run(run).await.metrics().tool_calls.unwrap_or_default().get(), expected.len() as u64);
    });
}

/// Progress shows on its run, and its retry changes nothing.
pub fn progress(body: &[u8]) {
    if_accepted(ProgressReport::from_json(body), async |host, mut progress| {
        progress.bridge = host.bridge;
        let run = host.report_run(State::Running).await;
        let send = async || {
            host.runs.report_progress(&host.project, host.key, &progress).await.unwrap();
            host.read_run(run).await
        };

        let after_first = send().await;
        assert_eq!(after_first.detail.activity, progress.activity);
        assert_eq!(after_first.usage.is_some(), progress.usage.is_some());
        assert_eq!(send().await, after_first);
    });
}

/// The retry of a request for a pin, which fixes a card's variant of an experiment, gets the same answer.
pub fn pin_request(body: &[u8]) {
    if_accepted(PinRequest::from_json(body), async |host, request| {
        let experiment = "impl-model".parse().unwrap();
        let send =
            async || host.runs.reports().resolve_pin(&host.project, &experiment, host.card, &request).await.unwrap();
        assert_eq!(send().await, send().await);
    });
}

/// A bridge's answer settles a stop, and its retry changes nothing.
pub fn command_answer(body: &[u8]) {
    if_accepted(CommandAnswer::from_json(body), async |host, answer| {
        // A run can be stopped only once its bridge has said that it takes commands.
        let mut heartbeat = Heartbeat::new(vec![host.project.id], "1".parse().unwrap());
        heartbeat.capabilities = Some(vec!["commands".parse().unwrap()]);
        host.runs.bridges().heartbeat(host.project.owner, host.bridge, &heartbeat, &heartbeat.projects).await.unwrap();
        let run = host.report_run(State::Running).await;
        let stop = host.runs.control(&host.project, run, Control::Stop).await.unwrap();

        let send = async || {
            host.runs.bridges().answer_command(host.project.owner, host.bridge, stop.id, &answer).await.unwrap()
        };
        let settled = send().await;
        assert!(matches!(settled.state, CommandState::Done | CommandState::Refused));
        assert_eq!(send().await, settled);
    });
}

/// The retry of a piece of output adds no text.
pub fn output(body: &[u8]) {
    if_accepted(OutputReport::from_json(body), async |host, mut output| {
        output.bridge = host.bridge;
        let run = host.report_run(State::Running).await;
        let send = async || {
            host.runs.report_output(&host.project, host.key, &output).await.unwrap();
            host.runs.output(&host.project, run, 0).await.unwrap().text
        };
        assert_eq!(send().await, send().await);
    });
}

/// The retry of an import creates and revises nothing.
///
/// The body is also tried as a report of the imports that a bridge's run covers. The host has no such run to find.
pub fn import(body: &[u8]) {
    if_accepted(ImportBatch::from_json(body), async |host, batch| {
        let first = host.runs.reports().import(&host.project, &batch).await.unwrap();
        let again = host.runs.reports().import(&host.project, &batch).await.unwrap();
        assert_eq!(first.len(), again.len());
        assert!(again.iter().all(|answer| matches!(answer, Imported::Known { .. } | Imported::Refused { .. })));
    });
    if_accepted(CoverReport::from_json(body), async |host, covers| {
        let refusal = host.runs.reports().covers(&host.project, host.key, &covers).await;
        assert!(matches!(refusal, Err(Error::RunNotFound)));
    });
}

/// With nothing spent, no budget stops a run.
pub fn budget(body: &[u8]) {
    if_accepted(Budget::from_json(body), async |host, budget| {
        host.runs.set_budget(&host.project, "Fuzzed".parse().unwrap(), budget.clone()).await.unwrap();
        assert_eq!(host.runs.budgets(&host.project).await.unwrap()[0].budget, budget);
        let labels = AdmissionRequest::from_json(body).map(|request| request.labels).unwrap_or_default();
        assert_eq!(host.runs.budget_stop(&host.project, &labels).await.unwrap(), None);
    });
}

/// The last of each `seq` comes back as it was sent, and spend has their tokens.
pub fn requests(body: &[u8]) {
    if_accepted(RequestBatch::from_json(body), async |host, mut batch| {
        batch.bridge = host.bridge;
        let run = host.report_run(State::Running).await;
        host.runs.reports().requests(&host.project, host.key, &batch).await.unwrap();

        let kept = batch.requests.iter().filter(|request| request.seq.get() <= Request::MAX_PER_RUN);
        let expected: BTreeMap<_, _> = kept.map(|request| (request.seq, request)).collect();
        let largest_page = PageRequest::new(PageRequest::MAX_LIMIT).unwrap();
        let page = host.runs.questions().requests(&host.project, run, largest_page).await.unwrap();
        assert!(page.items.iter().map(|priced| &priced.request).eq(expected.values().copied()));

        let by_day = SpendQuery::new(GroupBy::Day);
        let output_tokens = host.runs.spend(&host.project, &by_day).await.unwrap().total.tokens.output;
        assert_eq!(output_tokens, expected.values().map(|request| request.tokens.output).sum());
    });
}

/// Runs `scenario` on a new host if the body was accepted. Otherwise the refusal must have a message.
fn if_accepted<T>(parsed: Result<T, ReportError>, scenario: impl AsyncFnOnce(&Host, T)) {
    match parsed {
        Ok(report) => Host::with(async |host| scenario(host, report).await),
        Err(refusal) => assert_ne!(refusal.to_string(), ""),
    }
}

/// Sends a report twice, and checks that the first creates a run and the second changes nothing. Returns its state.
async fn create_run_and_retry(host: &Host, send: impl AsyncFn() -> loupe_runs::Result<Receipt>) -> State {
    let first = send().await.unwrap();
    let run = host.read_run(first.id).await;
    let second = send().await.unwrap();
    assert!(first.is_new);
    assert!(!second.is_new);
    assert_eq!(second.id, first.id);
    assert_eq!(host.read_run(first.id).await, run);
    run.state
}
