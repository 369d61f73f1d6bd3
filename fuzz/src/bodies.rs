//! Request bodies: each is refused with a cause, or is stored, reads back, and is safe to send again.

use loupe_runs::{
    Error,
    answer::{Imported, Receipt},
    query::PageRequest,
    record::{Budget, CommandState, Control},
    report::*,
    value::State,
};

use crate::host::Host;

fn if_accepted<T>(parsed: Result<T, ReportError>, scenario: impl AsyncFnOnce(&Host, T)) {
    match parsed {
        Ok(report) => Host::with(async |host| scenario(host, report).await),
        Err(refusal) => assert_ne!(refusal.to_string(), ""),
    }
}

/// Sends a report that creates a run, twice.
async fn creates_one_run(host: &Host, send: impl AsyncFn() -> loupe_runs::Result<Receipt>) -> State {
    let first = send().await.unwrap();
    let run = host.run(first.id).await;
    let second = send().await.unwrap();
    assert_eq!((first.is_new, second.is_new, second.id), (true, false, first.id));
    assert_eq!(host.run(first.id).await, run);
    run.state
}

pub fn state_report(body: &[u8]) {
    if_accepted(StateReport::from_json(body), async |host, report| {
        let state = creates_one_run(host, async || host.runs.report_state(&host.project, host.key, &report).await);
        assert_eq!(state.await, report.state());
    });
}

pub fn one_time_report(body: &[u8]) {
    if_accepted(OneTimeReport::from_json(body), async |host, report| {
        let state = creates_one_run(host, async || host.runs.reports().one_time(&host.project, &report).await);
        assert!(state.await.is_outcome());
    });
}

pub fn interactive_report(body: &[u8]) {
    if_accepted(InteractiveReport::from_json(body), async |host, report| {
        let send = async || host.runs.reports().interactive(&host.project, host.session, &report).await;
        let expected = if report.failure.is_some() { State::NotStarted } else { State::Running };
        assert_eq!(creates_one_run(host, send).await, expected);
    });
}

pub fn inventory(body: &[u8]) {
    if_accepted(Inventory::from_json(body), async |host, inventory| {
        let run = host.report(State::Running).await;
        let (account, owned) = (host.project.owner, [host.project.id]);
        let send = async || host.runs.bridges().inventory(account, host.bridge, &inventory, &owned).await.unwrap();
        let expected = if send().await == 0 { State::Running } else { State::Lost };
        assert_eq!((send().await, host.run(run).await.state), (0, expected));
    });
}

pub fn heartbeat(body: &[u8]) {
    if_accepted(Heartbeat::from_json(body), async |host, beat| {
        host.runs.upkeep().update_flags(|flags| flags.host_sampling_enabled = true).await.unwrap();
        let run = host.report(State::Stopped).await;
        let send = async || {
            host.runs.bridges().heartbeat(host.project.owner, host.bridge, &beat, &[host.project.id]).await.unwrap();
            host.run(run).await
        };
        let measured = send().await;
        assert_eq!(send().await, measured);
        assert_eq!(
            host.runs.controls().standing(&host.project, run).await.unwrap().bridge.unwrap().cli_version,
            beat.cli_version
        );
    });
}

pub fn session_usage(body: &[u8]) {
    if_accepted(SessionUsage::from_json(body), async |host, usage| {
        let run = host.report(State::Stopped).await;
        let send = async || match host.runs.reports().session_usage(&host.project, host.session, &usage).await {
            Err(Error::ProcessCountMismatch) => None,
            answer => Some(answer.unwrap().updated),
        };
        let expected = if send().await.is_some() { (Some(0), true) } else { (None, false) };
        assert_eq!((send().await, host.run(run).await.usage.is_some()), expected);
    });
}

pub fn tool_calls(body: &[u8]) {
    assert_eq!(ToolCallBatch::from_json_stream(&mut &*body).ok(), ToolCallBatch::from_json(body).ok());
    if_accepted(ToolCallBatch::from_json(body), async |host, batch| {
        let run = host.report(State::Stopped).await;
        let send =
            async || host.runs.reports().tool_calls(&host.project, host.key, batch.clone()).await.unwrap().stored;
        let mut expected = batch.calls.clone();
        expected.sort_by_key(|call| call.seq);
        expected.dedup_by_key(|call| call.seq);
        assert_eq!((send().await, send().await), (expected.len(), 0));

        let page = PageRequest::new(PageRequest::MAX_LIMIT).unwrap();
        assert_eq!(host.runs.questions().tool_calls(&host.project, run, page).await.unwrap().items, expected);
        assert_eq!(host.run(run).await.metrics().tool_calls.unwrap_or_default().get(), expected.len() as u64);
    });
}

pub fn progress(body: &[u8]) {
    if_accepted(ProgressReport::from_json(body), async |host, mut progress| {
        progress.bridge = host.bridge;
        let run = host.report(State::Running).await;
        let send = async || {
            host.runs.report_progress(&host.project, host.key, &progress).await.unwrap();
            host.run(run).await
        };
        let read = send().await;
        assert_eq!((&read.detail.activity, read.usage.is_some()), (&progress.activity, progress.usage.is_some()));
        assert_eq!(send().await, read);
    });
}

pub fn pin_request(body: &[u8]) {
    if_accepted(PinRequest::from_json(body), async |host, request| {
        let experiment = "impl-model".parse().unwrap();
        let send =
            async || host.runs.reports().resolve_pin(&host.project, &experiment, host.card, &request).await.unwrap();
        assert_eq!(send().await, send().await);
    });
}

pub fn command_answer(body: &[u8]) {
    if_accepted(CommandAnswer::from_json(body), async |host, answer| {
        let mut beat = Heartbeat::new(vec![host.project.id], "1".parse().unwrap());
        beat.capabilities = Some(vec!["commands".parse().unwrap()]);
        host.runs.bridges().heartbeat(host.project.owner, host.bridge, &beat, &beat.projects).await.unwrap();
        let run = host.report(State::Running).await;
        let stop = host.runs.control(&host.project, run, Control::Stop).await.unwrap();

        let send = async || {
            host.runs.bridges().answer_command(host.project.owner, host.bridge, stop.id, &answer).await.unwrap()
        };
        let settled = send().await;
        assert!(matches!(settled.state, CommandState::Done | CommandState::Refused));
        assert_eq!(send().await, settled);
    });
}

pub fn output(body: &[u8]) {
    if_accepted(OutputReport::from_json(body), async |host, mut output| {
        output.bridge = host.bridge;
        let run = host.report(State::Running).await;
        let send = async || {
            host.runs.report_output(&host.project, host.key, &output).await.unwrap();
            host.runs.output(&host.project, run, 0).await.unwrap().text
        };
        assert_eq!(send().await, send().await);
    });
}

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
        let run = host.report(State::Running).await;
        host.runs.reports().requests(&host.project, host.key, &batch).await.unwrap();

        let kept =
            batch.requests.iter().filter(|request| request.seq.get() <= loupe_runs::record::Request::MOST_IN_A_RUN);
        let expected: std::collections::BTreeMap<_, _> = kept.map(|request| (request.seq, request)).collect();
        let page = host.runs.questions().requests(&host.project, run, PageRequest::new(500).unwrap()).await.unwrap();
        assert!(page.items.iter().map(|priced| &priced.request).eq(expected.values().copied()));

        let by_day = loupe_runs::insight::SpendQuery::new(loupe_runs::query::GroupBy::Day);
        let spent = host.runs.spend(&host.project, &by_day).await.unwrap().total.tokens.output;
        assert_eq!(spent, expected.values().map(|request| request.tokens.output).sum());
    });
}
