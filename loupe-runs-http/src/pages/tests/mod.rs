//! The pages, through a router that a small host has nested under a prefix with a parameter.

mod budgets;
mod filters;
mod forms;
mod jobs;
mod log;
mod runs;
mod sessions;
mod spend;

use std::collections::HashMap;

use axum::{
    Router,
    body::{Body, to_bytes},
    http::{HeaderMap, Request, StatusCode, header, request::Parts},
};
use loupe_runs::{
    Project, Runs,
    record::ToolCall,
    report::{Heartbeat, StateReport, StateReportBuilder, ToolCallBatch},
    store::MemoryStore,
    testkit::ManualClock,
    value::{
        AccountId, BridgeId, Cause, Labels, ProjectId, RunId, RunKey, SessionId, State, Subject, SubjectId, Timestamp,
    },
};
use serde_json::json;
use tower::ServiceExt;

use super::{Person, Sessions};
use crate::{Access, Api, Grant, Handle, HostError, Projects, Role, Tokens, async_trait};

/// A text that would run a script if a page did not escape it.
const MARKUP: &str = "\"'><script>alert(1)</script>";

/// The header `x-person` names who is signed in. Their CSRF token is `csrf-` and that name.
#[derive(Clone)]
struct Host {
    project: Project,
    people: HashMap<&'static str, (AccountId, Option<Role>)>,
}

#[async_trait]
impl Tokens for Host {
    async fn grant(&self, _: &str) -> Result<Option<Grant>, HostError> {
        Ok(None)
    }
}

#[async_trait]
impl Projects for Host {
    async fn find(&self, account: AccountId, handle: Handle<'_>) -> Result<Option<Access>, HostError> {
        let role = self.people.values().find(|(id, _)| *id == account).and_then(|(_, role)| *role);
        if handle != Handle::Id(self.project.id) {
            return Ok(None);
        }
        Ok(role.map(|role| Access::new(self.project.clone(), role)))
    }

    async fn owned_by(&self, _: AccountId) -> Result<Vec<ProjectId>, HostError> {
        Ok(vec![self.project.id])
    }
}

#[async_trait]
impl Sessions for Host {
    async fn person(&self, request: &Parts) -> Result<Option<Person>, HostError> {
        let name = request.headers["x-person"].to_str()?;
        if name == "failing" {
            return Err("the session table is locked".into());
        }
        Ok(self.people.get(name).map(|(account, _)| Person::new(*account, name, format!("csrf-{name}"))))
    }

    fn sign_in_url(&self, wanted: &str) -> String {
        format!("/login#{wanted}")
    }
}

struct Answer {
    status: StatusCode,
    headers: HeaderMap,
    body: String,
}

impl Answer {
    fn header(&self, name: header::HeaderName) -> &str {
        self.headers[name].to_str().unwrap()
    }

    /// Every value of the attribute `name`.
    fn attributes(&self, name: &str) -> Vec<String> {
        self.body.split(&format!(" {name}=\"")).skip(1).map(|rest| rest.split('"').next().unwrap().to_owned()).collect()
    }
}

struct Site {
    router: Router,
    runs: Runs,
    clock: ManualClock,
    project: Project,
    bridge: BridgeId,
    card: SubjectId,
    base: String,
}

impl Site {
    async fn new() -> Self {
        let clock = ManualClock::new(Timestamp::from_unix_seconds(1_789_293_600));
        let runs = Runs::new(MemoryStore::new()).with_clock(clock.clone());
        let project = Project::new(ProjectId::random(), AccountId::random(), MARKUP);
        let people = HashMap::from([
            ("owner", (project.owner, Some(Role::Owner))),
            ("manager", (AccountId::random(), Some(Role::Manager))),
            ("viewer", (AccountId::random(), Some(Role::Viewer))),
            ("member", (AccountId::random(), Some(Role::Member))),
            ("stranger", (AccountId::random(), None)),
        ]);
        let host = Host { project: project.clone(), people };
        let pages = Api::new(runs.clone(), host.clone(), host.clone()).page_routes(host);
        let router = Router::new().nest("/teams/{team}", Router::new().nest("/ops", pages));
        let base = format!("/teams/red/ops/projects/{}", project.id);
        let site = Self { router, runs, clock, project, bridge: BridgeId::random(), card: SubjectId::random(), base };
        site.heartbeat(false).await;
        site
    }

    async fn heartbeat(&self, paused: bool) {
        let mut heartbeat = Heartbeat::new(vec![self.project.id], MARKUP.parse().unwrap());
        heartbeat.capabilities = Some(vec!["commands".parse().unwrap()]);
        heartbeat.paused = Some(paused);
        self.runs.bridges().heartbeat(self.project.owner, self.bridge, &heartbeat, &[self.project.id]).await.unwrap();
    }

    fn report(&self, state: State) -> StateReportBuilder {
        let report =
            StateReport::builder(self.bridge, Subject::card(self.card, 42.try_into().unwrap()), state, self.runs.now());
        if state == State::Queued { report } else { report.session(SessionId::random()).started_at(self.runs.now()) }
    }

    /// Stores a new run with `report`.
    async fn run(&self, report: StateReportBuilder) -> (RunId, RunKey) {
        let key = RunKey::random();
        let receipt = self.runs.report_state(&self.project, key, &report.build().unwrap()).await.unwrap();
        (receipt.id, key)
    }

    async fn failed_run(&self, output: &str) -> (RunId, RunKey) {
        let report = self.report(State::Failed).exit_code(1.try_into().unwrap()).ended_at(self.runs.now());
        self.run(report.output(output.parse().unwrap())).await
    }

    /// The paths of the list of runs, of one run, of its card and of the bridges.
    fn pages(&self, run: RunId) -> [String; 4] {
        let card = self.card;
        ["/worker-runs".into(), format!("/worker-runs/{run}"), format!("/worker-runs/card/{card}"), "/agents".into()]
    }

    async fn send(&self, request: axum::http::request::Builder, person: &str, body: &str) -> Answer {
        let request = request.header("x-person", person).body(Body::from(body.to_owned())).unwrap();
        let (parts, body) = self.router.clone().oneshot(request).await.unwrap().into_parts();
        let body = String::from_utf8(to_bytes(body, usize::MAX).await.unwrap().into()).unwrap();
        Answer { status: parts.status, headers: parts.headers, body }
    }

    async fn get(&self, person: &str, path: &str, headers: &[(&str, &str)]) -> Answer {
        let mut request = Request::get(format!("{}{path}", self.base));
        for (name, value) in headers {
            request = request.header(*name, *value);
        }
        self.send(request, person, "").await
    }

    /// The page at `path` as the owner gets it, which must be a 200.
    async fn page(&self, path: &str) -> Answer {
        let page = self.get("owner", path, &[]).await;
        assert_eq!(page.status, StatusCode::OK, "{path}");
        page
    }

    async fn post(&self, person: &str, path: &str, form: &str) -> Answer {
        self.send(Request::post(format!("{}{path}", self.base)), person, form).await
    }

    async fn has_pending_command(&self, run: RunId) -> bool {
        self.runs.run_detail(&self.project, run).await.unwrap().run.pending_command.is_some()
    }
}
