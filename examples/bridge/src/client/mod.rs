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
//! let (bridge, key) = (BridgeId::named("build-1"), RunKey::named("nightly-review/1841"));
//! let queued = StateReport::builder(bridge, job, State::Queued, std::time::SystemTime::now().into());
//! client.report_state("demo", key, &queued.title("Nightly review".parse()?).build()?).await?;
//! # Ok(()) }
//! ```

mod address;
pub(crate) mod courier;
mod failure;
pub(crate) mod request_feed;
pub(crate) mod spool;

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

pub use address::{Address, InvalidAddress};
pub use failure::Failure;
use loupe_runs::{
    answer::{
        AdmissionAnswer, CallsReceipt, CommandReceipt, HeartbeatAnswer, HoldList, OutputReceipt, ProgressAnswer,
        ProjectName, Receipt, RequestsReceipt,
    },
    report::{
        AdmissionRequest, CommandAnswer, Heartbeat, ImportBatch, OutputReport, ProgressReport, RequestBatch,
        StateReport, ToolCallBatch,
    },
    value::{BridgeId, Cause, CommandId, Labels, ProjectId, RunId, RunKey, SubjectId},
};
use reqwest::{Certificate, Method, RequestBuilder, Response, header::HeaderValue, redirect::Policy};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::local::LocalStore;

/// It names a local store in the spool, and is never looked up.
const LOCAL_ADDRESS: &str = "http://local.invalid";
const TIMEOUT: Duration = Duration::from_secs(10);
const DOWNLOAD_TIMEOUT: Duration = Duration::from_secs(3600);
const LONGEST_ANSWER: usize = 16 << 20;

/// One server and one token. Each call tries once, waits up to 10 s, and is safe to repeat.
///
/// A project is named by its id or its slug. Every call fails with a [`Failure`].
#[derive(Debug, Clone)]
pub struct Client {
    http: reqwest::Client,
    address: Address,
    authorization: HeaderValue,
    /// Where there is one, it answers each call, and nothing is sent.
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

/// All that an import needs of an [`Imported`](loupe_runs::answer::Imported). It also reads a result that is newer than
/// this crate.
#[derive(Debug, Deserialize)]
pub(crate) struct ImportResult {
    pub(crate) result: String,
    #[serde(default)]
    pub(crate) violations: loupe_runs::report::Violations,
}

/// What the example server gives for an invitation.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Welcome {
    pub(crate) name: String,
    pub(crate) project_id: ProjectId,
    pub(crate) project: String,
    pub(crate) may_report: bool,
    pub(crate) token: String,
    pub(crate) pages_token: String,
}

/// Where a report goes that must not be lost.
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
    /// The schedule of the job that its body has as `name`.
    Schedule,
    /// Those of an imported run, and not of the journal's own.
    RequestsOf(RunKey),
    ToolCallsOf(RunKey),
    Answer(BridgeId, CommandId),
}

impl Client {
    /// A client that follows no redirect, and never reaches this machine through a proxy.
    ///
    /// # Errors
    /// See [`SetupError`].
    pub fn new(address: Address, token: &str) -> Result<Self, SetupError> {
        let header = HeaderValue::try_from(format!("Bearer {token}")).ok();
        let is_plain = token.bytes().all(|letter| letter.is_ascii_graphic());
        let mut authorization = header.filter(|_| is_plain).ok_or(SetupError::Token)?;
        authorization.set_sensitive(true);

        let http = http_client(address.is_https(), address.is_loopback()).redirect(Policy::none()).timeout(TIMEOUT);
        let http = http.build().map_err(|error| SetupError::Https(failure::root_cause(error)))?;
        Ok(Self { http, address, authorization, local: None })
    }

    pub(crate) fn of_local_store(store: Arc<dyn LocalStore>) -> anyhow::Result<Self> {
        Ok(Self { local: Some(store), ..Self::new(LOCAL_ADDRESS.parse()?, "")? })
    }

    pub(crate) fn local_store(&self) -> Option<&dyn LocalStore> {
        self.local.as_deref()
    }

    /// The failure of a call that its caller has stopped waiting for.
    pub(crate) fn timed_out(&self) -> Failure {
        match self.local {
            Some(_) => Failure::Local { message: "another command holds the local store".to_owned() },
            None => Failure::timed_out(&self.address),
        }
    }

    /// The server's address.
    pub fn address(&self) -> &Address {
        &self.address
    }

    /// The server's clock, from whatever it answers to a request with no token.
    pub(crate) async fn clock(&self) -> Result<Option<SystemTime>, Failure> {
        let answer = self.exchange(self.http.get(self.address.api(&["card-holds"]))).await?;
        Ok(answer.headers().get("date").and_then(|date| httpdate::parse_http_date(date.to_str().ok()?).ok()))
    }

    /// Whether the server has the library's pages at its address. A host may serve only the routes.
    pub(crate) async fn has_pages(&self) -> Result<bool, Failure> {
        let answer = self.exchange(self.http.head(format!("{}/loupe-runs/assets/icon.svg", self.address))).await?;
        Ok(answer.status().is_success())
    }

    /// What tells the store behind a project from every other; `None` where the server does not say.
    pub(crate) async fn store_id(&self, project: &str) -> Result<Option<uuid::Uuid>, Failure> {
        let request = self.http.get(self.address.api(&["projects", project]));
        let answer = self.exchange(request.header("authorization", &self.authorization)).await?;
        Ok(answer.headers().get("loupe-store").and_then(|id| id.to_str().ok()?.parse().ok()))
    }

    /// Exchanges an invitation's code for tokens. Unlike the other calls, it works only once.
    pub(crate) async fn redeem(&self, code: &str) -> Result<Welcome, Failure> {
        self.post(&["invitations", "redeem"], &serde_json::json!({ "code": code })).await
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

    /// Imports up to 500 closed runs, and returns an answer for each.
    pub(crate) async fn import(&self, project: &str, batch: &ImportBatch) -> Result<Vec<ImportResult>, Failure> {
        #[derive(Deserialize)]
        struct Results {
            runs: Vec<ImportResult>,
        }
        let answer: Results = self.post(&["projects", project, "imports"], batch).await?;
        Ok(answer.runs)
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

    /// Answers a command, which comes again until then.
    pub async fn answer_command(&self, bridge: BridgeId, id: CommandId, answer: &CommandAnswer) -> Result<(), Failure> {
        let _: CommandReceipt = self.put_answer(bridge, id, answer).await?;
        Ok(())
    }

    /// The cards whose agents are paused, in all of the account's projects.
    pub async fn card_holds(&self) -> Result<Vec<(ProjectId, SubjectId)>, Failure> {
        let list: HoldList = self.get(&["card-holds"]).await?;
        Ok(list.holds.into_iter().map(|hold| (hold.project, hold.card)).collect())
    }

    async fn report<T: DeserializeOwned>(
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
            Route::Schedule => {
                let body = serde_json::json!(body);
                self.put(&["projects", project, "jobs", body["name"].as_str().unwrap_or_default()], &body).await
            }
            Route::Import => self.post(&["projects", project, "imports"], body).await,
            Route::Requests | Route::RequestsOf(_) => {
                self.put(&["projects", project, "worker-runs", &key, "requests"], body).await
            }
            Route::State => self.put(&["projects", project, "worker-runs", &key], body).await,
            Route::ToolCalls | Route::ToolCallsOf(_) => {
                self.put(&["projects", project, "worker-runs", &key, "tool-calls"], body).await
            }
            Route::Output => self.put(&["projects", project, "worker-runs", &key, "output"], body).await,
            Route::Progress => self.put(&["projects", project, "worker-runs", &key, "progress"], body).await,
            Route::Covers => self.put(&["projects", project, "worker-runs", &key, "covers"], body).await,
            Route::Answer(bridge, command) => self.put_answer(bridge, command, body).await,
        }
    }

    async fn put_answer<T: DeserializeOwned>(
        &self,
        bridge: BridgeId,
        id: CommandId,
        body: &impl Serialize,
    ) -> Result<T, Failure> {
        self.put(&["bridges", &bridge.to_string(), "commands", &id.to_string()], body).await
    }

    /// One of the JSON reads of a project.
    pub(crate) async fn read<T: DeserializeOwned>(&self, path: &[&str], query: &[(&str, &str)]) -> Result<T, Failure> {
        self.send(self.reading(path, query)).await.map_err(|failure| failure.of_the_scope("read"))
    }

    /// The same, for an answer of any length, whose body is yet to be read.
    pub(crate) async fn download(&self, path: &[&str], query: &[(&str, &str)]) -> Result<Response, Failure> {
        let request = self.reading(path, query).timeout(DOWNLOAD_TIMEOUT);
        self.successful(request).await.map_err(|failure| failure.of_the_scope("read"))
    }

    /// One of the JSON controls of a project.
    pub(crate) async fn control<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &[&str],
        body: Option<serde_json::Value>,
    ) -> Result<T, Failure> {
        let mut request = self.http.request(method, self.address.api(&[&["projects"], path].concat()));
        if let Some(body) = &body {
            request = request.json(body);
        }
        self.send(request).await.map_err(|failure| failure.of_the_scope("control"))
    }

    fn reading(&self, path: &[&str], query: &[(&str, &str)]) -> RequestBuilder {
        let mut url = self.address.api(&[&["projects"], path].concat());
        url.query_pairs_mut().extend_pairs(query);
        self.http.get(url)
    }

    async fn get<T: DeserializeOwned>(&self, path: &[&str]) -> Result<T, Failure> {
        self.send(self.http.get(self.address.api(path))).await
    }

    async fn put<T: DeserializeOwned>(&self, path: &[&str], body: &impl Serialize) -> Result<T, Failure> {
        self.send(self.http.put(self.address.api(path)).json(body)).await
    }

    async fn post<T: DeserializeOwned>(&self, path: &[&str], body: &impl Serialize) -> Result<T, Failure> {
        self.send(self.http.post(self.address.api(path)).json(body)).await
    }

    async fn send<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T, Failure> {
        let body = self.body_of(&mut self.successful(request).await?).await?;
        // A sign-in page answers 200 too, and has stored nothing.
        serde_json::from_slice(if body.is_empty() { b"{}" } else { &body }).map_err(|_| Failure::NoLedger)
    }

    async fn successful(&self, request: RequestBuilder) -> Result<Response, Failure> {
        let mut answer = self.exchange(request.header("authorization", &self.authorization)).await?;
        if answer.status().is_success() {
            return Ok(answer);
        }
        let body = self.body_of(&mut answer).await?;
        Err(Failure::of_answer(if self.local.is_some() { "the local store" } else { "the server" }, &answer, &body))
    }

    async fn exchange(&self, request: RequestBuilder) -> Result<Response, Failure> {
        let unreachable = |error| Failure::unreachable(&self.address, error);
        let Some(store) = &self.local else { return request.send().await.map_err(unreachable) };
        let request = request.build().and_then(http::Request::<reqwest::Body>::try_from).map_err(unreachable)?;
        let answer = store.answer(request.map(|body| body.as_bytes().unwrap_or_default().to_vec())).await;
        answer.map(Response::from).map_err(|cause| Failure::Local { message: format!("{cause:#}") })
    }

    async fn body_of(&self, answer: &mut Response) -> Result<Vec<u8>, Failure> {
        let mut body = Vec::new();
        while body.len() <= LONGEST_ANSWER
            && let Some(chunk) = answer.chunk().await.map_err(|error| Failure::unreachable(&self.address, error))?
        {
            body.extend_from_slice(&chunk);
        }
        Ok(body)
    }
}

/// A client that never reaches this machine through a proxy.
pub(crate) fn http_client(is_https: bool, is_loopback: bool) -> reqwest::ClientBuilder {
    // It fails only where the process has chosen a provider already.
    #[allow(deprecated, reason = "the other provider takes minutes to build, and sqlx brings this one")]
    rustls::crypto::ring::default_provider().install_default().ok();
    let mut http = reqwest::Client::builder();
    // A bare container has no certificates of its own.
    let built_in = webpki_root_certs::TLS_SERVER_ROOT_CERTS.iter().flat_map(|root| Certificate::from_der(root));
    http = if is_https { http.tls_certs_merge(built_in) } else { http.tls_certs_only([]) };
    if is_loopback {
        http = http.no_proxy();
    }
    http
}
