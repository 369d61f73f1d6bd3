//! Takes steps on the real service, and reads it in the oracle's terms.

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
    report::{Heartbeat, Inventory, ReportError, SessionUsage, StateReport, ToolCallBatch},
};

fn project(id: Id) -> Project {
    let mut project = Project::new(uuid(id).into(), uuid(owner_of(id)).into(), "Properties");
    project.buckets.push(BucketRule::new(format!("{GIT_BUCKET} *"), GIT_BUCKET));
    project
}

fn parse<T>(from_json: fn(&[u8]) -> Result<T, ReportError>, body: &Value) -> T {
    from_json(body.to_string().as_bytes()).unwrap_or_else(|refusal| panic!("{body} is valid, but: {refusal}"))
}

/// The service's answer to `step`. Only a failure of the store is an error.
pub(super) async fn take(runs: &Runs, step: &Step) -> Result<Value> {
    match call(runs, step).await {
        Err(Error::RunNotFound) => Ok(json!("run_not_found")),
        Err(Error::ProcessCountMismatch) => Ok(json!("process_count_mismatch")),
        Err(Error::AmbiguousStartOrder) => Ok(json!("ambiguous_start_order")),
        answer => answer,
    }
}

async fn call(runs: &Runs, step: &Step) -> Result<Value> {
    Ok(match *step {
        Step::Report { run, ref body } => {
            let report = parse(StateReport::from_json, body);
            let receipt = runs.report_state(&project(run.project), uuid(run.key).into(), &report).await?;
            json!(if receipt.is_new { 201 } else { 200 })
        }
        Step::Inventory { account, bridge, ref body } => {
            let inventory = parse(Inventory::from_json, body);
            let owned = PROJECTS.into_iter().filter(|&id| owner_of(id) == account).map(|id| uuid(id).into());
            let owned: Vec<_> = owned.collect();
            json!(
                runs.bridges()
                    .inventory(crate::value::AccountId::from(uuid(account)), uuid(bridge).into(), &inventory, &owned)
                    .await?
            )
        }
        Step::Heartbeat { account, bridge } => {
            let beat = parse(Heartbeat::from_json, &json!({"projects": [], "cliVersion": "1"}));
            runs.bridges()
                .heartbeat(crate::value::AccountId::from(uuid(account)), uuid(bridge).into(), &beat, &[])
                .await?;
            Value::Null
        }
        Step::SessionUsage { project: id, session, ref body } => {
            let usage = parse(SessionUsage::from_json, body);
            let receipt = runs.reports().session_usage(&project(id), uuid(session).into(), &usage).await?;
            json!({"runs": receipt.runs, "updated": receipt.updated})
        }
        Step::ToolCalls { project: id, key, ref body } => {
            json!(
                runs.reports()
                    .tool_calls(&project(id), uuid(key).into(), parse(ToolCallBatch::from_json, body))
                    .await?
                    .stored
            )
        }
        Step::SetFlags { heartbeat_seconds, retention_days } => {
            runs.upkeep()
                .update_flags(|flags| {
                    flags.heartbeat_interval_seconds = heartbeat_seconds;
                    flags.run_retention_days = retention_days;
                })
                .await?;
            Value::Null
        }
        Step::Wait { .. } => Value::Null,
        Step::TimeOut => json!(runs.time_out_runs().await?),
        Step::Fold => runs.fold().await.map(|_| Value::Null)?,
        Step::Sweep => json!(runs.purge_expired(|_| ()).await?),
    })
}

/// Every run of a project in order of arrival: its detail, its `calls`, and the `parentKey` of the run it continues.
pub(super) async fn runs_of(runs: &Runs, id: Id) -> Result<Vec<Value>> {
    let (project, all) = (project(id), PageRequest::new(PageRequest::MAX_LIMIT).unwrap_or_default());
    let mut found = Vec::new();
    for listed in runs.list(&project, &RunFilter::default(), all).await?.items.into_iter().rev() {
        let mut run = json!(runs.run_detail(&project, listed.id).await?);
        run["calls"] = runs.questions().tool_calls(&project, listed.id, all).await?.items.iter().map(as_sent).collect();
        run["parentKey"] = match listed.continues {
            Some(parent) => json!(runs.run(&project, parent).await?.detail.key),
            None => Value::Null,
        };
        found.push(run);
    }
    Ok(found)
}

fn as_sent(call: &ToolCall) -> Value {
    let mut sent = json!(call);
    sent["startedAt"] = json!(call.started_at);
    sent
}

/// What each card of a project has cost, by its id.
pub(super) async fn spend_of(runs: &Runs, id: Id) -> Result<Value> {
    let spend = json!(runs.spend(&project(id), &SpendQuery::new(GroupBy::Subject)).await?);
    let groups = spend["groups"].as_array().into_iter().flatten();
    Ok(groups.map(|group| (group["key"].as_str().unwrap_or_default(), group.clone())).collect())
}
