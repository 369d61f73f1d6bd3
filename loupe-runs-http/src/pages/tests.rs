//! The pages, through a router that a small host has nested under a prefix with a parameter.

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
        Ok(role.filter(|_| handle == Handle::Id(self.project.id)).map(|role| Access::new(self.project.clone(), role)))
    }

    async fn owned_by(&self, _: AccountId) -> Result<Vec<ProjectId>, HostError> {
        Ok(vec![self.project.id])
    }
}

#[async_trait]
impl Sessions for Host {
    async fn person(&self, request: &Parts) -> Result<Option<Person>, HostError> {
        let name = request.headers["x-person"].to_str()?;
        if name == "unlucky" {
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
        let mut beat = Heartbeat::new(vec![self.project.id], MARKUP.parse().unwrap());
        (beat.capabilities, beat.paused) = (Some(vec!["commands".parse().unwrap()]), Some(paused));
        self.runs.heartbeat(self.project.owner, self.bridge, &beat, &[self.project.id]).await.unwrap();
    }

    fn report(&self, state: State) -> StateReportBuilder {
        let report =
            StateReport::builder(self.bridge, Subject::card(self.card, 42.try_into().unwrap()), state, self.runs.now());
        if state == State::Queued { report } else { report.session(SessionId::random()).started_at(self.runs.now()) }
    }

    async fn run(&self, report: StateReportBuilder) -> (RunId, RunKey) {
        let key = RunKey::random();
        (self.runs.report_state(&self.project, key, &report.build().unwrap()).await.unwrap().id, key)
    }

    async fn failed_run(&self, output: &str) -> (RunId, RunKey) {
        let report = self.report(State::Failed).exit_code(1.try_into().unwrap()).ended_at(self.runs.now());
        self.run(report.output(output.parse().unwrap())).await
    }

    /// The runs, one run, its card and the agents.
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
        let request = Request::get(format!("{}{path}", self.base));
        self.send(headers.iter().fold(request, |request, (name, value)| request.header(*name, *value)), person, "")
            .await
    }

    async fn page(&self, path: &str) -> Answer {
        let page = self.get("owner", path, &[]).await;
        assert_eq!(page.status, StatusCode::OK, "{path}");
        page
    }

    async fn post(&self, person: &str, path: &str, form: &str) -> Answer {
        self.send(Request::post(format!("{}{path}", self.base)), person, form).await
    }

    async fn has_pending_command(&self, run: RunId) -> bool {
        self.runs.run_detail(&self.project, run).await.unwrap().pending_command.is_some()
    }
}

#[tokio::test]
async fn text_from_users_is_text_and_nothing_is_inline() {
    let site = Site::new().await;
    let (run, key) = site.failed_run(&format!("\u{1b}[31m{MARKUP}")).await;
    let call = ToolCall::new(1.try_into().unwrap(), MARKUP.parse().unwrap(), site.runs.now());
    site.runs.report_tool_calls(&site.project, key, ToolCallBatch::new(vec![call])).await.unwrap();
    let text: String = form_urlencoded::byte_serialize(MARKUP.as_bytes()).collect();
    for path in site.pages(run).into_iter().chain([format!("/worker-runs?search={text}&model={text}")]) {
        let page = site.page(&path).await;
        for banned in ["<script>", "<style", " style=", "\u{1b}"] {
            assert!(!page.body.contains(banned), "{path} holds {banned:?}");
        }
        assert!(page.header(header::CONTENT_SECURITY_POLICY).starts_with("default-src 'none'"));
    }
    let escaped = "<pre id=\"output\">&#34;&#39;&#62;&#60;script&#62;alert(1)";
    assert!(site.page(&format!("/worker-runs/{run}")).await.body.contains(escaped));
}

#[tokio::test]
async fn a_run_without_a_card_is_known_by_its_title_labels_and_cause() {
    let site = Site::new().await;
    let job = Subject::new("job".parse().unwrap(), SubjectId::random(), None).unwrap();
    let labels: Labels = [("job", "nightly"), ("repo", MARKUP)]
        .into_iter()
        .map(|(k, v)| (k.parse().unwrap(), v.parse().unwrap()))
        .collect();
    let report = StateReport::builder(site.bridge, job, State::Stopped, site.runs.now()).labels(&labels);
    let cause = Cause::usage_limit().with_message(MARKUP);
    let (run, _) = site.run(report.title(format!("Mend {MARKUP}").parse().unwrap()).cause(cause)).await;
    let (other, _) = site.failed_run("").await;

    let page = site.page(&format!("/worker-runs/{run}")).await;
    for page in [&page, &site.page("/worker-runs").await] {
        assert!(
            page.body.contains(">Mend &#34;") && page.body.contains("Usage limit") && !page.body.contains("<script>")
        );
    }
    let by_label: Vec<_> = page.attributes("href").into_iter().filter(|link| link.contains("?label=")).collect();
    assert_eq!(by_label.len(), 2);
    for link in by_label {
        let list = site.send(Request::get(link), "owner", "").await.body;
        assert!(list.contains(&run.to_string()) && !list.contains(&other.to_string()));
    }
    assert!(site.page("/spend").await.body.contains(">nightly</a>"));
}

#[tokio::test]
async fn every_link_asset_and_form_stays_under_the_prefix_and_works() {
    let site = Site::new().await;
    let (run, _) = site.run(site.report(State::Running)).await;
    for path in site.pages(run) {
        let page = site.page(&path).await;
        let links = [page.attributes("href"), page.attributes("src")].concat();
        for link in links.iter().filter(|link| link.starts_with('/') && *link != "/") {
            assert_eq!(site.send(Request::get(link), "owner", "").await.status, StatusCode::OK, "{link}");
        }
        assert!(!page.attributes("action").is_empty(), "{path}");
        for action in page.attributes("action") {
            let answer = site.send(Request::post(&action), "owner", "_csrf_token=csrf-owner").await;
            assert!(answer.header(header::LOCATION).starts_with(&site.base), "{action}");
        }
    }
}

#[tokio::test]
async fn a_page_needs_a_person_who_may_view_the_project() {
    let site = Site::new().await;
    let (run, _) = site.run(site.report(State::Running)).await;
    for path in site.pages(run) {
        let signed_out = site.get("nobody", &path, &[]).await;
        assert_eq!(signed_out.header(header::LOCATION), format!("/login#{}{path}", site.base));
        assert_eq!(site.get("stranger", &path, &[]).await.status, StatusCode::NOT_FOUND);

        let viewed = site.get("viewer", &path, &[]).await;
        assert_eq!((viewed.status, viewed.attributes("action")), (StatusCode::OK, vec![]));

        let unlucky = site.get("unlucky", &path, &[]).await;
        assert_eq!((unlucky.status, unlucky.body.contains("locked")), (StatusCode::SERVICE_UNAVAILABLE, false));
    }
}

#[tokio::test]
async fn a_control_needs_a_manager_and_their_own_csrf_token() {
    let site = Site::new().await;
    let (run, _) = site.run(site.report(State::Running)).await;
    let stop = format!("/worker-runs/{run}/stop");
    let oversized = format!("_csrf_token=csrf-owner&padding={}", "x".repeat(20_000));
    for (person, form) in [
        ("nobody", "_csrf_token=csrf-nobody"),
        ("stranger", "_csrf_token=csrf-stranger"),
        ("viewer", "_csrf_token=csrf-viewer"),
        ("owner", "_csrf_token=csrf-manager"),
        ("owner", "_csrf_token="),
        ("owner", &oversized),
    ] {
        assert_eq!(site.post(person, &stop, form).await.status, StatusCode::FORBIDDEN, "{person} {form:.30}");
    }
    let in_the_url = site.post("owner", &format!("{stop}?_csrf_token=csrf-owner"), "").await;
    assert_eq!(in_the_url.status, StatusCode::FORBIDDEN);
    assert!(!site.has_pending_command(run).await);

    let answer = site.post("manager", &stop, "_csrf_token=csrf-manager").await;
    assert_eq!(answer.header(header::LOCATION), format!("{}/worker-runs?search={run}", site.base));
    assert!(site.has_pending_command(run).await);
}

#[tokio::test]
async fn a_refusal_is_shown_once_and_a_refresh_does_not_use_it_up() {
    let site = Site::new().await;
    let (run, _) = site.failed_run("").await;
    let refused = site.post("owner", &format!("/worker-runs/{run}/stop"), "_csrf_token=csrf-owner").await;
    let cookie = format!("other=1; {}", refused.header(header::SET_COOKIE).split(';').next().unwrap());

    let refresh = site.get("owner", "/worker-runs", &[("cookie", &cookie), ("loupe-refresh", "1")]).await;
    assert!(!refresh.body.contains("role=\"alert\"") && !refresh.headers.contains_key(header::SET_COOKIE));

    let page = site.get("owner", "/worker-runs", &[("cookie", &cookie)]).await;
    assert!(page.body.contains("role=\"alert\">Only a queued or running run can stop"));
    assert!(page.header(header::SET_COOKIE).contains("Max-Age=0"));

    let forged = site.get("owner", "/worker-runs", &[("cookie", "loupe_runs_refusal=call-this-number")]).await;
    assert!(!forged.body.contains("role=\"alert\""));
}

#[tokio::test]
async fn a_page_answers_304_until_it_changes() {
    let site = Site::new().await;
    site.run(site.report(State::Running)).await;
    let first = site.page("/worker-runs").await;
    let weakened = format!("W/{}", first.header(header::ETAG));
    let held = [("if-none-match", weakened.as_str())];

    site.clock.advance_seconds(30);
    let same = site.get("owner", "/worker-runs", &held).await;
    assert_eq!((same.status, same.body.as_str()), (StatusCode::NOT_MODIFIED, ""));

    site.run(site.report(State::Queued)).await;
    assert_eq!(site.get("owner", "/worker-runs", &held).await.status, StatusCode::OK);
}

#[tokio::test]
async fn a_state_that_depends_on_the_bridge_says_so() {
    let site = Site::new().await;
    site.run(site.report(State::Queued)).await;
    assert!(!site.page("/worker-runs").await.body.contains("Waiting: bridge paused"));
    site.heartbeat(true).await;
    assert!(site.page("/worker-runs").await.body.contains("Waiting: bridge paused"));

    site.clock.advance_seconds(600);
    site.runs.time_out_runs().await.unwrap();
    let page = site.page("/worker-runs").await.body;
    assert!(page.contains("may still be running. Last heartbeat <time") && page.contains("10 min ago"));
}

#[tokio::test]
async fn unknown_usage_never_reads_as_free() {
    let site = Site::new().await;
    let (run, _) = site.failed_run("").await;
    for path in &site.pages(run)[..3] {
        let page = site.page(path).await.body;
        assert!(page.contains("Unknown") && !page.contains("$0.00"), "{path}");
    }
}

#[tokio::test]
async fn a_bad_filter_is_named_and_what_was_typed_is_kept() {
    let (site, path) = (Site::new().await, "/worker-runs?cardNumber=seven&search=flaky");
    let page = site.get("owner", path, &[]).await;
    let refreshed = site.get("owner", path, &[("if-none-match", page.header(header::ETAG))]).await;
    assert_eq!(refreshed.status, StatusCode::NOT_MODIFIED);
    assert_eq!(page.status, StatusCode::UNPROCESSABLE_ENTITY);
    assert!(page.body.contains("cardNumber must be an integer"));
    assert!(["seven", "flaky"].iter().all(|typed| page.attributes("value").contains(&(*typed).to_owned())));
}

#[tokio::test]
async fn a_run_behind_thousands_is_on_the_first_page_of_its_search() {
    let site = Site::new().await;
    let (run, _) = site.failed_run("a needle").await;
    for _ in 0..4100 {
        site.run(site.report(State::Replaced)).await;
    }
    let row = format!("id=\"run-{run}\"");
    for search in [&run.to_string(), "needle"] {
        assert!(site.page(&format!("/worker-runs?search={search}")).await.body.contains(&row));
    }
}

#[tokio::test]
async fn the_picture_of_very_many_calls_is_bounded_and_leads_on() {
    let site = Site::new().await;
    let (run, key) = site.failed_run("").await;
    let call =
        |seq| ToolCall::new(i64::try_into(seq).unwrap(), "Bash".parse().unwrap(), site.runs.now().plus_seconds(seq));
    for batch in 0..5 {
        let calls = (1..=500).map(|seq| call(batch * 500 + seq)).collect();
        site.runs.report_tool_calls(&site.project, key, ToolCallBatch::new(calls)).await.unwrap();
    }
    let first = site.page(&format!("/worker-runs/{run}")).await;
    assert!(first.body.contains("Calls 1 to 2000") && first.body.len() < 30_000);
    let onward = first.attributes("href").into_iter().find(|link| link.contains("cursor=")).unwrap();
    assert!(site.page(&format!("/worker-runs/{run}{onward}")).await.body.contains("Calls 2001 to 2500"));
}

/// A run of a card of its own in the experiment `model`. Its one model is named [`MARKUP`].
async fn priced_run(site: &Site, variant: &str, dollars: f64) {
    let tokens =
        json!({ "inputTokens": 1, "outputTokens": 1, "cacheReadTokens": 0, "cacheWriteTokens": 0, "costUsd": dollars });
    let report = json!({
        "bridgeId": site.bridge, "state": "succeeded", "at": site.runs.now(), "endedAt": site.runs.now(), "exitCode": 0,
        "output": "", "subjectType": "card", "subjectId": SubjectId::random(), "cardNumber": 1, "experiment": "model",
        "variant": variant, "requestedModel": MARKUP, "usage": { "source": "reported", "models": { MARKUP: tokens } },
    });
    let report = StateReport::from_json(report.to_string().as_bytes()).unwrap();
    site.runs.report_state(&site.project, RunKey::random(), &report).await.unwrap();
}

#[tokio::test]
async fn the_spend_page_sums_its_period_and_marks_a_lower_bound() {
    let site = Site::new().await;
    priced_run(&site, "a", 1.25).await;
    site.clock.advance_seconds(10 * 86_400);
    priced_run(&site, "a", 2.5).await;
    let page = site.page("/spend").await.body;
    assert!(page.contains("$3.75") && !page.contains("lower bound:") && !page.contains("<script>"));
    assert!(!site.page("/spend?days=7").await.body.contains("$3.75"));

    site.failed_run("").await;
    assert!(site.page("/spend").await.body.contains("A lower bound: 1 run with no usage"));
    assert_eq!(site.get("owner", "/spend?days=0", &[]).await.status, StatusCode::UNPROCESSABLE_ENTITY);
}

#[tokio::test]
async fn every_group_of_spend_can_be_reached_and_leads_to_its_runs() {
    let site = Site::new().await;
    for _ in 0..21 {
        priced_run(&site, "a", 1.25).await;
        site.clock.advance_seconds(40 * 86_400);
    }
    site.failed_run("").await;
    let link_after = |page: &str, mark: &str| {
        let link = page.split_once(mark).unwrap().1.split_once("href=\"").unwrap().1;
        link.split(['"']).next().unwrap().replace("&#38;", "&").replace("#breakdown", "")
    };
    let first = site.page("/spend?days=all&groupBy=month,model&variant=a").await.body;
    assert!(first.contains("Cost by month</h2>") && first.contains("21 in all"));
    let last = site.page(&format!("/spend{}", link_after(&first, "rel=\"next\""))).await.body;
    let runs = link_after(&last, "<table class=\"shares\">");
    let runs = site.page(&runs[runs.find("/worker-runs").unwrap()..]).await.body;
    assert_eq!(runs.matches("class=\"run-link\"").count(), 1);

    assert_eq!(site.page("/spend?days=all&groupBy=month&variant=a&format=csv").await.body.lines().count(), 22);
    assert!(site.page("/spend?days=all&projects=all").await.body.contains("Spend across 1 project"));
}

#[tokio::test]
async fn a_comparison_names_a_winner_only_from_five_cards_an_arm() {
    let site = Site::new().await;
    for cards in 1..=5 {
        priced_run(&site, "cheap", 1.0).await;
        priced_run(&site, "dear", 9.0).await;
        let page = site.page("/experiments/model").await.body.to_lowercase();
        assert_eq!(page.matches("not enough evidence").count(), if cards < 5 { 4 } else { 3 }, "of four metrics");
        assert!(!page.contains("<script>"));
    }
    assert!(site.page("/experiments").await.body.contains(&format!("{}/experiments/model", site.base)));
    assert_eq!(site.get("owner", "/experiments/other", &[]).await.status, StatusCode::NOT_FOUND);
}
