//! Shorthands for the calls that write, in the name of a world's project and bridge.
//!
//! Each sends a valid body. An argument `fields` is an object whose keys are added to that body, or replace its own.

use serde_json::{Value, json};

use super::{TestRun, World, at, costing, parsed, second_of, with};
use crate::{
    Result,
    answer::{
        HeartbeatAnswer, Imported, OutputReceipt, PinnedVariant, ProgressAnswer, Receipt, RequestsReceipt, UsageReceipt,
    },
    record::{Actor, BridgeCommand, Budget, Control, HoldRequest},
    report::{
        Heartbeat, ImportBatch, InteractiveReport, Inventory, OutputReport, PinRequest, ProgressReport, RequestBatch,
        SessionUsage, StateReport, ToolCallBatch,
    },
    value::{RunId, State, SubjectId},
};

/// What a bridge sends about a run.
impl World {
    /// Reports `state` with the fewest fields that it needs. The run starts at second 0 and ends at second 60.
    pub(crate) async fn report(&self, run: TestRun, state: State) -> Result<Receipt> {
        self.report_with(run, state, json!({})).await
    }

    pub(crate) async fn report_with(&self, run: TestRun, state: State, fields: Value) -> Result<Receipt> {
        let common = json!({
            "bridgeId": self.bridge, "state": state, "at": at(0),
            "subjectType": "card", "subjectId": run.card, "cardNumber": 7,
        });
        let body = with(with(common, fields_needed_by(state, run)), fields);
        self.report_state(&self.project, run.key, &parsed(StateReport::from_json, &body)).await
    }

    /// Reports a new run in `state`. Returns the bridge's ids for it, and the id that the service gave it.
    pub(crate) async fn new_run(&self, state: State) -> Result<(TestRun, RunId)> {
        let run = TestRun::new();
        let receipt = self.report(run, state).await?;
        Ok((run, receipt.id))
    }

    /// Reports in one go that `run` ran from second `start` to second `end`, and succeeded.
    pub(crate) async fn report_success(&self, run: TestRun, (start, end): (i64, i64), fields: Value) -> Result<RunId> {
        let span = json!({ "sessionId": run.session, "startedAt": at(start), "endedAt": at(end) });
        Ok(self.report_with(run, State::Succeeded, with(span, fields)).await?.id)
    }

    /// Reports a new run that has cost so many dollars, and that starts and ends at this moment.
    pub(crate) async fn spend_now(&self, dollars: f64, fields: Value) -> Result<RunId> {
        let now = second_of(self.now());
        self.report_success(TestRun::new(), (now, now), with(costing(dollars), fields)).await
    }

    /// Reports an interactive run on the card and in the session of `run`.
    pub(crate) async fn report_interactive(&self, run: TestRun, fields: Value) -> Result<Receipt> {
        let body = json!({
            "bridgeId": self.bridge, "state": "running", "at": at(0), "workKind": "Pair on it",
            "subjectType": "card", "subjectId": run.card, "cardNumber": 7,
        });
        let report = parsed(InteractiveReport::from_json, &with(body, fields));
        self.reports().interactive(&self.project, run.session, &report).await
    }

    pub(crate) async fn send_progress(&self, run: TestRun, seq: u32, fields: Value) -> Result<ProgressAnswer> {
        let body = with(json!({ "bridgeId": self.bridge, "seq": seq }), fields);
        self.report_progress(&self.project, run.key, &parsed(ProgressReport::from_json, &body)).await
    }

    pub(crate) async fn send_output(&self, run: TestRun, offset: u64, text: &str) -> Result<OutputReceipt> {
        self.report_output(&self.project, run.key, &OutputReport::new(self.bridge, offset, text)).await
    }

    /// Sends a batch of tool calls, and returns how many of them were new.
    pub(crate) async fn send_calls(&self, run: TestRun, batch: Value) -> Result<usize> {
        let batch = parsed(ToolCallBatch::from_json, &batch);
        Ok(self.reports().tool_calls(&self.project, run.key, batch).await?.stored)
    }

    pub(crate) async fn send_requests(&self, run: TestRun, requests: &[Value]) -> Result<RequestsReceipt> {
        let body = json!({ "bridgeId": self.bridge, "requests": requests });
        self.reports().requests(&self.project, run.key, &parsed(RequestBatch::from_json, &body)).await
    }

    /// Sends the usage of the session of `run`.
    pub(crate) async fn send_usage(&self, run: TestRun, body: Value) -> Result<UsageReceipt> {
        self.reports().session_usage(&self.project, run.session, &parsed(SessionUsage::from_json, &body)).await
    }

    /// Imports `runs` in one batch, and returns the answer for each.
    pub(crate) async fn send_import_batch(&self, runs: &[Value]) -> Result<Vec<Imported>> {
        self.reports().import(&self.project, &parsed(ImportBatch::from_json, &json!({ "runs": runs }))).await
    }

    /// Imports `run`, and returns the answer's `result`, such as `created` or `known`.
    pub(crate) async fn result_of_importing(&self, run: Value) -> Result<Value> {
        let answers = self.send_import_batch(&[run]).await?;
        assert_eq!(answers.len(), 1);
        Ok(json!(answers[0])["result"].take())
    }

    /// Asks which variant of the experiment `impl-model` the card gets.
    pub(crate) async fn pin(&self, card: SubjectId, body: Value) -> Result<PinnedVariant> {
        let request = parsed(PinRequest::from_json, &body);
        self.reports().resolve_pin(&self.project, &"impl-model".parse().unwrap(), card, &request).await
    }
}

/// What a bridge sends about itself.
impl World {
    /// Sends the heartbeat of a bridge that has every capability.
    pub(crate) async fn heartbeat(&self) -> Result<HeartbeatAnswer> {
        self.heartbeat_with(json!({ "capabilities": ["commands", "rerun-command", "session-usage"] })).await
    }

    pub(crate) async fn heartbeat_with(&self, fields: Value) -> Result<HeartbeatAnswer> {
        let body = with(json!({ "projects": [self.project.id], "cliVersion": "1.4.0" }), fields);
        let heartbeat = parsed(Heartbeat::from_json, &body);

        // The host tells the service which projects the sender may report to, and a former owner has none.
        let still_owns_project = self.owned_projects.lock().unwrap().contains(&self.project.id);
        let projects = if still_owns_project { vec![self.project.id] } else { Vec::new() };
        self.bridges().heartbeat(self.project.person(), self.bridge, &heartbeat, &projects).await
    }

    /// Sends host samples, in a heartbeat.
    pub(crate) async fn send_samples(&self, samples: impl IntoIterator<Item = Value>) -> Result<HeartbeatAnswer> {
        self.heartbeat_with(json!({ "hostSamples": samples.into_iter().collect::<Value>() })).await
    }

    /// Says that the bridge holds just these runs, in these states. Returns how many runs that changed.
    pub(crate) async fn send_inventory(&self, runs: &[(TestRun, State)]) -> Result<u64> {
        let mut inventory = Inventory::new();
        for &(run, state) in runs {
            inventory = inventory.with_run(self.project.id, run.key, state).unwrap();
        }
        let projects = self.owned_projects.lock().unwrap().clone();
        self.bridges().inventory(self.project.person(), self.bridge, &inventory, &projects).await
    }
}

/// What a person or the host does.
impl World {
    pub(crate) async fn send_control(&self, id: RunId, control: Control) -> Result<BridgeCommand> {
        self.control(&self.project, id, control).await
    }

    /// Puts a card on hold in the owner's name. Returns whether it had no hold before.
    pub(crate) async fn hold(&self, card: SubjectId) -> Result<bool> {
        self.hold_card(&self.project, card, HoldRequest::new(self.project.owner, Actor::Human)).await
    }

    /// Sets a budget of so many dollars, for each day unless `fields` has a `period`. Returns its status.
    pub(crate) async fn put_budget(&self, name: &str, dollars: f64, fields: Value) -> Result<Value> {
        let budget = parsed(Budget::from_json, &with(json!({ "limitUsd": dollars, "period": "day" }), fields));
        Ok(json!(self.set_budget(&self.project, name.parse().unwrap(), budget).await?))
    }

    pub(crate) async fn enable_host_sampling(&self) -> Result<()> {
        self.upkeep().update_flags(|flags| flags.host_sampling_enabled = true).await?;
        Ok(())
    }

    /// Runs the sweep, which removes the detail of the runs that are past their retention. Returns how many it took.
    pub(crate) async fn sweep(&self) -> Result<u64> {
        self.purge_expired(|_progress| ()).await
    }
}

/// The fields without which a report of `state` is refused.
fn fields_needed_by(state: State, run: TestRun) -> Value {
    let ended = json!({ "endedAt": at(60), "output": "" });
    match state {
        State::Running => json!({ "sessionId": run.session, "startedAt": at(0) }),
        State::NotStarted => with(ended, json!({ "failureReason": "no such program" })),
        State::Failed | State::GaveUp => with(ended, json!({ "exitCode": 1 })),
        State::NoResult => with(ended, json!({ "exitCode": 0, "hasResult": false })),
        _ if state.is_outcome() => with(ended, json!({ "exitCode": 0 })),
        _ => json!({}),
    }
}
