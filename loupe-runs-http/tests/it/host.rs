//! A host with one project, `demo`, whose tokens are named for what they allow.

use axum::{
    Router,
    body::{Body, to_bytes},
    http::{HeaderMap, Request, header, request::Builder},
};
use loupe_runs::{
    Project, Runs,
    store::MemoryStore,
    testkit::ManualClock,
    value::{AccountId, ProjectId},
};
use loupe_runs_http::{Access, Api, Grant, Handle, HostError, Projects, RateLimits, Role, Tokens, async_trait};
use serde_json::{Value, json};
use tower::ServiceExt;

/// Stands for every id that a test does not care about.
pub(crate) const ID: &str = "0199a0e2-0000-7000-8000-0000000000c1";
pub(crate) const RUNS: &str = "/api/projects/demo/worker-runs";
pub(crate) const RUN: &str = "/api/projects/demo/worker-runs/0199a0e2-0000-7000-8000-0000000000c1";

#[derive(Clone)]
struct Directory {
    project: Project,
}

#[async_trait]
impl Tokens for Directory {
    async fn grant(&self, token: &str) -> Result<Option<Grant>, HostError> {
        let all_scopes = ["agent", "read", "control", "mcp"];
        Ok(match token {
            "owner" | "second" => Some(Grant::new(token, self.project.owner, all_scopes)),
            "viewer" => Some(Grant::new(token, AccountId::random(), all_scopes)),
            "bridge" => Some(Grant::new(token, self.project.owner, ["agent"])),
            "strange-bridge" => Some(Grant::new(token, AccountId::random(), ["agent"])),
            "elsewhere" => Some(Grant::new(token, self.project.owner, all_scopes).limited_to([ProjectId::random()])),
            "stamping" => {
                let mut labels = loupe_runs::value::Labels::new();
                labels.insert("user".parse()?, "intern".parse()?)?;
                Some(Grant::new(token, self.project.owner, all_scopes).limited_to([self.project.id]).stamping(labels))
            }
            "scopeless" => Some(Grant::new(token, self.project.owner, ["web"])),
            "failing" => return Err("the table `secret_tokens` is locked".into()),
            _ => None,
        })
    }
}

#[async_trait]
impl Projects for Directory {
    async fn find(&self, account: AccountId, handle: Handle<'_>) -> Result<Option<Access>, HostError> {
        let role = if account == self.project.owner { Role::Owner } else { Role::Viewer };
        if handle != Handle::Id(self.project.id) && handle != Handle::Slug("demo") {
            return Ok(None);
        }
        Ok(Some(Access::new(self.project.clone(), role)))
    }

    async fn owned_by(&self, _: AccountId) -> Result<Vec<ProjectId>, HostError> {
        Ok(vec![self.project.id])
    }
}

pub(crate) struct Host {
    router: Router,
    pub(crate) runs: Runs,
    pub(crate) clock: ManualClock,
    pub(crate) project: Project,
}

pub(crate) struct Answer {
    pub(crate) status: u16,
    pub(crate) headers: HeaderMap,
    pub(crate) text: String,
    pub(crate) json: Value,
}

impl Host {
    pub(crate) fn new() -> Self {
        Self::with_limits(RateLimits::default())
    }

    pub(crate) fn with_limits(limits: RateLimits) -> Self {
        let clock = ManualClock::new("2026-09-13T10:00:00Z".parse().unwrap());
        let runs = Runs::new(MemoryStore::new()).with_clock(clock.clone());
        let mut project = Project::new(ProjectId::random(), AccountId::random(), "Demo");
        project.collect_full_text = true;
        let directory = Directory { project: project.clone() };
        let api = Api::new(runs.clone(), directory.clone(), directory).with_rate_limits(limits);
        let routes = api.bridge_routes().merge(api.read_routes()).merge(api.control_routes());
        #[cfg(feature = "mcp")]
        let routes = routes.merge(api.mcp_routes());
        Self { router: Router::new().nest("/teams/{handle_of_team}", routes), runs, clock, project }
    }

    /// Sends a request, and checks its answer against the OpenAPI document.
    pub(crate) fn send<B: Into<Body>>(&self, request: Builder, body: B) -> impl Future<Output = Answer> + use<B> {
        let request = request.body(body.into()).unwrap();
        let method = request.method().clone();
        let uri = request.uri().clone();
        let response = self.router.clone().oneshot(request);
        async move {
            let (head, body) = response.await.unwrap().into_parts();
            let text = String::from_utf8(to_bytes(body, usize::MAX).await.unwrap().into()).unwrap();
            let json = serde_json::from_str(&text).unwrap_or_default();
            crate::schemas::check(&method, uri.path().trim_start_matches("/teams/red"), head.status, &json);
            Answer { status: head.status.as_u16(), headers: head.headers, text, json }
        }
    }

    /// Sends a `PUT` as the owner.
    pub(crate) async fn put(&self, path: &str, body: Value) -> (u16, Value) {
        let answer = self.send(request("PUT", path, "owner"), body.to_string()).await;
        (answer.status, answer.json)
    }

    /// Sends a request with no body, as the owner.
    pub(crate) async fn send_empty(&self, method: &str, path: &str) -> (u16, Value) {
        let answer = self.send(request(method, path, "owner"), ()).await;
        (answer.status, answer.json)
    }

    /// Sends a `GET` as a viewer.
    pub(crate) async fn get(&self, path: &str) -> (u16, Value) {
        let answer = self.send(request("GET", path, "viewer"), ()).await;
        (answer.status, answer.json)
    }
}

pub(crate) fn request(method: &str, path: &str, token: &str) -> Builder {
    Request::builder()
        .method(method)
        .uri(format!("/teams/red{path}"))
        .header(header::HOST, "runs.test")
        .header(header::AUTHORIZATION, format!("Bearer {token}"))
        .header(header::CONTENT_TYPE, "application/json")
}

/// A valid report of `state`, which is open or `succeeded`. The run costs half a dollar, and lasts from 10:00 to 23:05
/// UTC on 13 September 2026. The host's clock starts at that 10:00.
pub(crate) fn report(state: &str) -> Value {
    json!({
        "bridgeId": ID, "state": state, "at": "2026-09-13T10:00:00Z", "subjectType": "card", "subjectId": ID,
        "cardNumber": 7, "workKind": "fix", "sessionId": ID, "startedAt": "2026-09-13T10:00:00Z",
        "endedAt": "2026-09-13T23:05:00Z", "exitCode": 0, "output": "Готово 完了", "experiment": "model", "variant": "a",
        "usage": usage("estimated"), "labels": { "repo": "a:b,c", "user": "ci" }, "cause": { "kind": "auth" },
    })
}

/// The usage of one model, which costs half a dollar.
pub(crate) fn usage(source: &str) -> Value {
    let opus =
        json!({ "inputTokens": 1, "outputTokens": 2, "cacheReadTokens": 3, "cacheWriteTokens": 4, "costUsd": 0.5 });
    json!({ "source": source, "models": { "opus": opus } })
}

/// The `propertyPath` of each violation, sorted.
pub(crate) fn violation_paths(problem: &Value) -> Vec<&str> {
    let violations = problem["violations"].as_array().unwrap_or_else(|| panic!("{problem}"));
    let mut paths: Vec<_> = violations.iter().map(|violation| violation["propertyPath"].as_str().unwrap()).collect();
    paths.sort_unstable();
    paths
}
