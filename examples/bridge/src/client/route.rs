//! The routes that take a run's reports.

use loupe_runs::value::{BridgeId, CommandId, RunKey};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{Client, Failure};

/// The route that a report is sent to. The spool stores it with each report.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Route {
    State,
    ToolCalls,
    Output,
    Progress,
    Covers,
    Requests,
    Import,
    /// The schedule of the job that the body names in `name`.
    Schedule,
    /// The requests of this imported run, and not of the journal's own run.
    RequestsOf(RunKey),
    /// The tool calls of this imported run, and not of the journal's own run.
    ToolCallsOf(RunKey),
    /// A bridge's answer to a command.
    Answer(BridgeId, CommandId),
}

impl Client {
    /// Sends a report of the run `key` to its route.
    pub(super) async fn report<T: DeserializeOwned>(
        &self,
        project: &str,
        key: RunKey,
        route: Route,
        body: &impl Serialize,
    ) -> Result<T, Failure> {
        let key = match route {
            Route::RequestsOf(imported) | Route::ToolCallsOf(imported) => imported.to_string(),
            _ => key.to_string(),
        };
        match route {
            Route::State => self.put(&["projects", project, "worker-runs", &key], body).await,
            Route::Output => self.put(&["projects", project, "worker-runs", &key, "output"], body).await,
            Route::Progress => self.put(&["projects", project, "worker-runs", &key, "progress"], body).await,
            Route::Covers => self.put(&["projects", project, "worker-runs", &key, "covers"], body).await,
            Route::Requests | Route::RequestsOf(_) => {
                self.put(&["projects", project, "worker-runs", &key, "requests"], body).await
            }
            Route::ToolCalls | Route::ToolCallsOf(_) => {
                self.put(&["projects", project, "worker-runs", &key, "tool-calls"], body).await
            }
            Route::Import => self.post(&["projects", project, "imports"], body).await,
            Route::Schedule => {
                let body = serde_json::json!(body);
                self.put(&["projects", project, "jobs", body["name"].as_str().unwrap_or_default()], &body).await
            }
            Route::Answer(bridge, command) => self.put_answer(bridge, command, body).await,
        }
    }

    pub(super) async fn put_answer<T: DeserializeOwned>(
        &self,
        bridge: BridgeId,
        id: CommandId,
        body: &impl Serialize,
    ) -> Result<T, Failure> {
        self.put(&["bridges", &bridge.to_string(), "commands", &id.to_string()], body).await
    }
}
