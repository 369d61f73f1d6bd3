//! Applies steps to the real service, and reads it in the oracle's terms.
//!
//! The *oracle* is the second, simple model of the rules that the service is compared with.

use serde_json::{Value, json};

use super::{
    oracle::GIT_BUCKET,
    step::{Id, PROJECTS, Step, owner_of, uuid},
};
use crate::{
    BucketRule, Error, Project, Result, Runs,
    insight::{GroupBy, SpendQuery},
    query::{PageRequest, RunFilter},
    record::ToolCall,
    report::{Heartbeat, Inventory, SessionUsage, StateReport, ToolCallBatch},
    testkit::parse::parsed,
    value::{AccountId, ProjectId},
};

/// Applies `step`, and returns the service's answer. A refusal that the oracle knows is an answer too.
pub(super) async fn apply(runs: &Runs, step: &Step) -> Result<Value> {
    match call(runs, step).await {
        Err(Error::RunNotFound) => Ok(json!("run_not_found")),
        Err(Error::ProcessCountMismatch) => Ok(json!("process_count_mismatch")),
        Err(Error::AmbiguousStartOrder) => Ok(json!("ambiguous_start_order")),
        answer => answer,
    }
}

/// Every run of a project in order of arrival: its detail, its `calls`, and the `parentKey` of the run it continues.
pub(super) async fn runs_of(runs: &Runs, project: Id) -> Result<Vec<Value>> {
    let project = project_with_id(project);
    let largest_page = PageRequest::new(PageRequest::MAX_LIMIT).unwrap_or_default();
    let newest_first = runs.list(&project, &RunFilter::default(), largest_page).await?.items;

    let mut details = Vec::new();
    for run in newest_first.into_iter().rev() {
        let mut detail = json!(runs.run_detail(&project, run.id).await?);
        let calls = runs.questions().tool_calls(&project, run.id, largest_page).await?.items;
        detail["calls"] = calls.iter().map(call_as_sent).collect();
        detail["parentKey"] = match run.continues {
            Some(parent) => json!(runs.run(&project, parent).await?.detail.key),
            None => Value::Null,
        };
        details.push(detail);
    }
    Ok(details)
}

/// What each card of a project has cost, by the card's id.
pub(super) async fn spend_of(runs: &Runs, project: Id) -> Result<Value> {
    let spend = json!(runs.spend(&project_with_id(project), &SpendQuery::new(GroupBy::Subject)).await?);
    let groups = spend["groups"].as_array().into_iter().flatten();
    Ok(groups.map(|group| (group["key"].as_str().unwrap_or_default(), group.clone())).collect())
}

/// Makes the call that `step` stands for, and returns its answer as JSON. That of a report is its HTTP status.
async fn call(runs: &Runs, step: &Step) -> Result<Value> {
    match *step {
        Step::Report { run, ref body } => {
            let report = parsed(StateReport::from_json, body);
            let receipt = runs.report_state(&project_with_id(run.project), uuid(run.key).into(), &report).await?;
            Ok(json!(if receipt.is_new { 201 } else { 200 }))
        }
        Step::Inventory { bridge, ref body } => {
            let inventory = parsed(Inventory::from_json, body);
            let account = AccountId::from(uuid(bridge.account));
            let projects = projects_of(bridge.account);
            Ok(json!(runs.bridges().inventory(account, uuid(bridge.id).into(), &inventory, &projects).await?))
        }
        Step::Heartbeat { bridge } => {
            let heartbeat = parsed(Heartbeat::from_json, &json!({ "projects": [], "cliVersion": "1" }));
            let account = AccountId::from(uuid(bridge.account));
            runs.bridges().heartbeat(account, uuid(bridge.id).into(), &heartbeat, &[]).await?;
            Ok(Value::Null)
        }
        Step::SessionUsage { project, session, ref body } => {
            let usage = parsed(SessionUsage::from_json, body);
            let receipt = runs.reports().session_usage(&project_with_id(project), uuid(session).into(), &usage).await?;
            Ok(json!({ "runs": receipt.runs, "updated": receipt.updated }))
        }
        Step::ToolCalls { project, key, ref body } => {
            let batch = parsed(ToolCallBatch::from_json, body);
            let receipt = runs.reports().tool_calls(&project_with_id(project), uuid(key).into(), batch).await?;
            Ok(json!(receipt.stored))
        }
        Step::SetFlags { heartbeat_seconds, retention_days } => {
            let update = runs.upkeep().update_flags(|flags| {
                flags.heartbeat_interval_seconds = heartbeat_seconds;
                flags.run_retention_days = retention_days;
            });
            update.await?;
            Ok(Value::Null)
        }
        Step::Wait { .. } => Ok(Value::Null),
        Step::TimeOut => Ok(json!(runs.time_out_runs().await?)),
        Step::Sweep => Ok(json!(runs.purge_expired(|_progress| ()).await?)),
        Step::Fold => {
            runs.fold().await?;
            Ok(Value::Null)
        }
    }
}

fn project_with_id(id: Id) -> Project {
    let mut project = Project::new(uuid(id).into(), uuid(owner_of(id)).into(), "Properties");
    project.buckets.push(BucketRule::new(format!("{GIT_BUCKET} *"), GIT_BUCKET));
    project
}

fn projects_of(account: Id) -> Vec<ProjectId> {
    PROJECTS.into_iter().filter(|&project| owner_of(project) == account).map(|project| uuid(project).into()).collect()
}

/// The JSON of a tool call, with its start written as a step writes it.
fn call_as_sent(call: &ToolCall) -> Value {
    let mut json = json!(call);
    json["startedAt"] = json!(call.started_at);
    json
}
