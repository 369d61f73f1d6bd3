//! The usage of a session, learned after its runs closed.

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    body::{self, Fault, Node, ReportError},
    record::Usage,
    value::RunId,
};

/// The usage of each process of a session, such as from its transcript.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SessionUsage {
    /// One usage for each process of the session, in the order of their starts.
    #[schemars(length(min = 1, max = 100))]
    pub(crate) processes: Vec<Usage>,
    /// The server's id of an interactive run.
    #[serde(rename = "runId")]
    pub(crate) interactive_run: Option<RunId>,
}

impl SessionUsage {
    /// One usage for each worker process of the session, in the order in which they started.
    pub fn of_workers(processes: Vec<Usage>) -> Self {
        Self { processes, interactive_run: None }
    }

    /// The usage of one interactive run that has ended.
    pub fn of_interactive_run(run: RunId, usage: Usage) -> Self {
        Self { processes: vec![usage], interactive_run: Some(run) }
    }

    /// Reads the body of `PUT /api/projects/{handle}/worker-runs/sessions/{sessionId}/usage`.
    ///
    /// # Errors
    /// The body is not JSON, or breaks rules, or else has the fault [`Fault::InvalidRunId`].
    pub fn from_json(body: &[u8]) -> Result<Self, ReportError> {
        // Violations come before the fault, so the run's id is parsed only after the rest is read.
        let (processes, run_id) = body::read(body, |report| {
            let run_id = read_run_id(report);
            let processes = report.required_list("processes", 1..=100)?;
            Some((processes, run_id))
        })?;

        let interactive_run = match run_id {
            Some(text) => Some(text.parse().map_err(|_| Fault::InvalidRunId)?),
            None => None,
        };
        Ok(Self { processes, interactive_run })
    }
}

fn read_run_id(report: &Node<'_>) -> Option<String> {
    Some(report.field("runId")?.string()?.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::record::UsageSource;

    #[test]
    fn the_usage_of_an_interactive_run_is_the_same_built_or_read() {
        let run = RunId::from_uuid(uuid::Uuid::from_u128(7));
        let body = serde_json::json!({ "runId": run, "processes": [{ "source": "reported", "models": {} }] });
        let built = SessionUsage::of_interactive_run(run, Usage::new(UsageSource::Reported));
        assert_eq!(SessionUsage::from_json(body.to_string().as_bytes()).unwrap(), built);
    }
}
