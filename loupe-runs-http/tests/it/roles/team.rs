//! A project with a person in each role, and the runs of one of its members.

use axum::{
    Router,
    body::{Body, to_bytes},
    http::{Request, header, request::Parts},
};
use loupe_runs::{
    Project, Runs,
    store::MemoryStore,
    value::{AccountId, ProjectId, Timestamp},
};
use loupe_runs_http::{
    Access, Api, Grant, Handle, HostError, Projects, Role, Tokens, async_trait,
    pages::{Person, Sessions},
};
use serde_json::{Value, json};
use tower::ServiceExt;

use crate::host::{ID, report};

/// The `author` is the member whose runs all others try their rights on.
pub(super) const PEOPLE: [&str; 6] = ["author", "member", "viewer", "manager", "owner", "stranger"];
pub(super) const SCOPES: [&str; 4] = ["agent", "read", "control", "mcp"];
/// A text that is in the title and the log of the author's runs, and in the name of their bridge.
pub(super) const SECRET: &str = "for-the-author";

const FAILED: &str = "0199a0e2-0000-7000-8000-0000000000f1";

#[derive(Clone)]
struct Directory {
    project: Project,
}

/// A token is a name and its scopes, such as `viewer+read+mcp`.
fn grant_of(token: &str) -> Grant {
    let mut words = token.split('+');
    Grant::new(token, AccountId::named(words.next().unwrap()), words)
}

#[async_trait]
impl Tokens for Directory {
    async fn grant(&self, token: &str) -> Result<Option<Grant>, HostError> {
        Ok(Some(grant_of(token)))
    }
}

#[async_trait]
impl Sessions for Directory {
    async fn person(&self, request: &Parts) -> Result<Option<Person>, HostError> {
        let token = request.headers[header::AUTHORIZATION].to_str()?.trim_start_matches("Bearer ");
        Ok(Some(Person::with_grant(grant_of(token), "Someone", "csrf")))
    }

    fn sign_in_url(&self, _: &str) -> String {
        "/sign-in".to_owned()
    }
}

#[async_trait]
impl Projects for Directory {
    async fn find(&self, account: AccountId, _: Handle<'_>) -> Result<Option<Access>, HostError> {
        let roles = [Role::Member, Role::Member, Role::Viewer, Role::Manager, Role::Owner];
        let found = PEOPLE.into_iter().zip(roles).find(|(name, _)| AccountId::named(name) == account);
        Ok(found.map(|(_, role)| Access::new(self.project.clone(), role)))
    }

    async fn owned_by(&self, account: AccountId) -> Result<Vec<ProjectId>, HostError> {
        Ok(if account == self.project.owner { vec![self.project.id] } else { Vec::new() })
    }

    async fn joined_by(&self, account: AccountId) -> Result<Vec<ProjectId>, HostError> {
        Ok(if self.project.members.contains(&account) { vec![self.project.id] } else { Vec::new() })
    }
}

pub(super) struct Team {
    pub(super) router: Router,
    /// What each `{name}` in a path or a body stands for.
    placeholders: Vec<(&'static str, String)>,
}

impl Team {
    /// The author has a run that is `{open}`, with a stop that waits, and one that has `{failed}`.
    pub(super) async fn new() -> Self {
        let mut project = Project::new(ProjectId::random(), AccountId::named("owner"), "Demo");
        project.members = vec![AccountId::named("author"), AccountId::named("member")];
        let runs = Runs::new(MemoryStore::new()).with_clock("2026-09-13T23:10:00Z".parse::<Timestamp>().unwrap());
        let directory = Directory { project: project.clone() };
        let api = Api::new(runs, directory.clone(), directory.clone());
        let json = api.bridge_routes().merge(api.read_routes()).merge(api.control_routes()).merge(api.mcp_routes());
        let placeholders = vec![("{project}", project.id.to_string()), ("{id}", ID.to_owned())];
        let mut team = Self { router: json.merge(api.page_routes(directory)), placeholders };

        let heartbeat =
            json!({ "projects": [project.id], "cliVersion": "1", "name": SECRET, "capabilities": ["commands"] });
        team.send_ok("author+agent", "PUT /api/bridges/{id}/heartbeat", &heartbeat).await;
        for (name, key, state) in [("{failed}", FAILED, "failed"), ("{open}", ID, "running")] {
            let mut run = report(state);
            run["title"] = json!(SECRET);
            run["exitCode"] = json!(1);
            let receipt =
                team.send_ok("author+agent", &format!("PUT /api/projects/demo/worker-runs/{key}"), &run).await;
            team.placeholders.push((name, receipt["id"].as_str().unwrap().to_owned()));
        }
        let log = json!({ "bridgeId": ID, "offset": 0, "text": SECRET });
        team.send_ok("author+agent", "PUT /api/projects/demo/worker-runs/{id}/output", &log).await;
        let run = team.send_ok("owner+control", "POST /api/projects/demo/worker-runs/{open}/stop", &Value::Null).await;
        team.placeholders.push(("{command}", run["pendingCommand"]["commandId"].as_str().unwrap().to_owned()));
        let budget = json!({ "limitUsd": 5, "period": "day" });
        team.send_ok("owner+control", "PUT /api/projects/demo/budgets/cap", &budget).await;
        team.send_ok("owner+agent", "PUT /api/projects/demo/jobs/cap", &json!({ "cron": "@daily" })).await;
        team
    }

    /// `route` is a method and a path. Returns the status and the text of the answer.
    pub(super) async fn send(&self, token: &str, route: &str, body: &str) -> (u16, String) {
        let (method, path) = route.split_once(' ').unwrap();
        let request = Request::builder()
            .method(method)
            .uri(self.fill(path))
            .header(header::HOST, "runs.test")
            .header(header::AUTHORIZATION, format!("Bearer {token}"))
            .header(header::ACCEPT, "application/json, text/event-stream")
            .header(header::CONTENT_TYPE, "application/json");
        let answer = self.router.clone().oneshot(request.body(Body::from(self.fill(body))).unwrap()).await.unwrap();
        let status = answer.status().as_u16();
        (status, String::from_utf8(to_bytes(answer.into_body(), usize::MAX).await.unwrap().into()).unwrap())
    }

    /// The `Allow` header of the answer to a method that no route has.
    pub(super) async fn allowed_methods(&self, path: &str) -> String {
        let request = Request::builder().method("TRACE").uri(self.fill(path));
        let request = request.header(header::AUTHORIZATION, "Bearer owner").body(Body::empty()).unwrap();
        let answer = self.router.clone().oneshot(request).await.unwrap();
        answer.headers().get(header::ALLOW).map_or("", |allowed| allowed.to_str().unwrap()).to_owned()
    }

    /// The author's runs and bridge, the audit list and the limit of the budget, as the owner reads them.
    pub(super) async fn snapshot(&self) -> Vec<String> {
        let mut answers = Vec::new();
        for path in ["worker-runs/{open}", "worker-runs/{failed}", "worker-runs/{open}/output", "audit"] {
            answers.push(self.send("owner+read", &format!("GET /api/projects/demo/{path}"), "").await.1);
        }
        let budgets = self.send_ok("owner+read", "GET /api/projects/demo/budgets", &Value::Null).await;
        answers.push(budgets["budgets"][0]["limitUsd"].to_string());
        answers.push(self.send("author+read", "GET /api/projects/demo/bridges", "").await.1);
        answers
    }

    /// `text` with each placeholder replaced by its value.
    fn fill(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for (placeholder, value) in &self.placeholders {
            text = text.replace(placeholder, value);
        }
        text
    }

    /// Sends a request that must succeed, and returns its JSON.
    async fn send_ok(&self, token: &str, route: &str, body: &Value) -> Value {
        let (status, text) = self.send(token, route, &body.to_string()).await;
        assert!(status < 300, "{route}: {status} {text}");
        text.parse().unwrap()
    }
}
