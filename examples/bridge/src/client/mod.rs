//! Typed calls to a server's bridge routes, for anyone who reports from Rust.
//!
//! ```no_run
//! use loupe_runs::{report::StateReport, value::*};
//! use loupe_runs_bridge::client::Client;
//!
//! # async fn report(token: &str) -> Result<(), Box<dyn std::error::Error>> {
//! let client = Client::new("http://127.0.0.1:8080".parse()?, token)?;
//! let job = Subject::new("job".parse()?, SubjectId::named("nightly-review"), None)?;
//! // A run is its bridge and its key. With the same two, a report that is sent twice is one run.
//! let bridge = BridgeId::named("build-1");
//! let key = RunKey::named("nightly-review/1841");
//! let queued = StateReport::builder(bridge, job, State::Queued, std::time::SystemTime::now().into());
//! client.report_state("demo", key, &queued.title("Nightly review".parse()?).build()?).await?;
//! # Ok(()) }
//! ```

mod address;
pub(crate) mod courier;
mod failure;
mod internal;
pub(crate) mod request_feed;
mod route;
pub(crate) mod spool;
mod transport;

use std::{sync::Arc, time::Duration};

pub use address::{Address, InvalidAddress};
pub use failure::Failure;
pub(crate) use failure::RATE_LIMIT_TIMEOUT;
use loupe_runs::{
    answer::{
        AdmissionAnswer, CallsReceipt, CommandReceipt, HeartbeatAnswer, HoldList, OutputReceipt, ProgressAnswer,
        ProjectName, Receipt, RequestsReceipt,
    },
    report::{
        AdmissionRequest, CommandAnswer, Heartbeat, OutputReport, ProgressReport, RequestBatch, StateReport,
        ToolCallBatch,
    },
    value::{BridgeId, Cause, CommandId, Labels, ProjectId, RunId, RunKey, SubjectId},
};
use reqwest::{header::HeaderValue, redirect::Policy};
pub(crate) use route::Route;
pub(crate) use transport::HttpTarget;

use crate::local::LocalStore;

const TIMEOUT: Duration = Duration::from_secs(10);

/// One server and one token. Each call tries once, waits up to 10 s, and is safe to repeat.
///
/// A project is named by its id or its slug. Every call fails with a [`Failure`].
#[derive(Debug, Clone)]
pub struct Client {
    http: reqwest::Client,
    address: Address,
    authorization: HeaderValue,
    /// If there is a local store, it answers each call, and nothing is sent.
    local: Option<Arc<dyn LocalStore>>,
}

/// A [`Client`] cannot be made.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SetupError {
    /// The token cannot be sent in a header.
    #[error("the token holds a space, a control character or one that is not ASCII")]
    Token,
    /// HTTPS cannot be used.
    #[error("cannot set up HTTPS: {0}")]
    Https(String),
}

impl Client {
    /// A client that follows no redirect, and never reaches this machine through a proxy.
    ///
    /// # Errors
    /// See [`SetupError`].
    pub fn new(address: Address, token: &str) -> Result<Self, SetupError> {
        if !token.bytes().all(|letter| letter.is_ascii_graphic()) {
            return Err(SetupError::Token);
        }
        let mut authorization = HeaderValue::try_from(format!("Bearer {token}")).map_err(|_| SetupError::Token)?;
        authorization.set_sensitive(true);

        let target = HttpTarget { uses_tls: address.is_https(), is_loopback: address.is_loopback() };
        let builder = target.client_builder().redirect(Policy::none()).timeout(TIMEOUT);
        let http = builder.build().map_err(|error| SetupError::Https(failure::root_cause(error)))?;
        Ok(Self { http, address, authorization, local: None })
    }

    /// The server's address.
    pub fn address(&self) -> &Address {
        &self.address
    }

    /// The id of a project.
    pub async fn project_id(&self, project: &str) -> Result<ProjectId, Failure> {
        let project: ProjectName = self.get(&["projects", project]).await?;
        Ok(project.id)
    }

    /// Reports a state of the run that the bridge calls `key`, and returns the server's id of it. A run is its bridge
    /// and its key, so a retry must name the same two.
    pub async fn report_state(&self, project: &str, key: RunKey, report: &StateReport) -> Result<RunId, Failure> {
        let receipt: Receipt = self.report(project, key, Route::State, report).await?;
        Ok(receipt.id)
    }

    /// Reports up to 500 tool calls.
    pub async fn report_tool_calls(&self, project: &str, key: RunKey, batch: &ToolCallBatch) -> Result<(), Failure> {
        let _: CallsReceipt = self.report(project, key, Route::ToolCalls, batch).await?;
        Ok(())
    }

    /// Reports up to 500 paid requests.
    pub async fn report_requests(&self, project: &str, key: RunKey, batch: &RequestBatch) -> Result<(), Failure> {
        let _: RequestsReceipt = self.report(project, key, Route::Requests, batch).await?;
        Ok(())
    }

    /// Says that a run is alive, and what it has spent.
    pub async fn report_progress(
        &self,
        project: &str,
        key: RunKey,
        report: &ProgressReport,
    ) -> Result<ProgressAnswer, Failure> {
        self.report(project, key, Route::Progress, report).await
    }

    /// Adds to a run's output, and returns the offset at which the server takes more.
    pub async fn report_output(&self, project: &str, key: RunKey, report: &OutputReport) -> Result<u64, Failure> {
        let receipt: OutputReceipt = self.report(project, key, Route::Output, report).await?;
        Ok(receipt.length)
    }

    /// Why a run with these labels should not start, if a budget says so.
    pub async fn budget_stop(&self, project: &str, labels: &Labels) -> Result<Option<Cause>, Failure> {
        let request = AdmissionRequest::new(labels.clone());
        let answer: AdmissionAnswer = self.post(&["projects", project, "admission"], &request).await?;
        Ok(answer.stop)
    }

    /// Says that a bridge is alive, and what it can do.
    pub async fn heartbeat(&self, bridge: BridgeId, beat: &Heartbeat) -> Result<HeartbeatAnswer, Failure> {
        self.put(&["bridges", &bridge.to_string(), "heartbeat"], beat).await
    }

    /// Answers a command. The server repeats a command until it is answered.
    pub async fn answer_command(&self, bridge: BridgeId, id: CommandId, answer: &CommandAnswer) -> Result<(), Failure> {
        let _: CommandReceipt = self.put_answer(bridge, id, answer).await?;
        Ok(())
    }

    /// The cards whose agents are paused, in all of the account's projects.
    pub async fn card_holds(&self) -> Result<Vec<(ProjectId, SubjectId)>, Failure> {
        let list: HoldList = self.get(&["card-holds"]).await?;
        Ok(list.holds.into_iter().map(|hold| (hold.project, hold.card)).collect())
    }
}
