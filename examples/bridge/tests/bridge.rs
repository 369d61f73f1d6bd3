//! The real program against the real routes.
#![cfg(test)]

use std::{
    collections::HashSet,
    path::Path,
    process::{Child, Command, Output, Stdio},
    sync::{Arc, Mutex},
    time::Duration,
};

use axum::{
    Router,
    body::{Body, to_bytes},
    extract::Request,
    http::StatusCode,
    middleware::{Next, from_fn},
    response::IntoResponse,
};
use loupe_runs::{
    Project, Runs,
    query::{PageRequest, RunFilter},
    record::{CommandState, Control, Run},
    store::MemoryStore,
    value::{AccountId, ProjectId, State, State::*},
};
use loupe_runs_http::{Access, Api, Grant, Handle, HostError, Projects, Role, Tokens, async_trait};
use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use serde_json::Value;
use tempfile::TempDir;
use tokio::{net::TcpListener, time::sleep};

#[derive(Clone)]
struct Host(Project);

#[async_trait]
impl Tokens for Host {
    /// A token's text is its scope.
    async fn grant(&self, token: &str) -> Result<Option<Grant>, HostError> {
        Ok(["agent", "read"].contains(&token).then(|| Grant::new("id", self.0.owner, [token])))
    }
}

#[async_trait]
impl Projects for Host {
    async fn find(&self, _: AccountId, handle: Handle<'_>) -> Result<Option<Access>, HostError> {
        Ok((handle == Handle::Id(self.0.id)).then(|| Access::new(self.0.clone(), Role::Owner)))
    }

    async fn owned_by(&self, _: AccountId) -> Result<Vec<ProjectId>, HostError> {
        Ok(vec![self.0.id])
    }
}

struct Server {
    runs: Runs,
    project: Project,
    url: String,
    folder: TempDir,
}

impl Server {
    async fn start() -> Self {
        Self::refusing_once(&[]).await
    }

    /// Answers the first report of each of these states with that status.
    async fn refusing_once(refusals: &'static [(State, u16)]) -> Self {
        let runs = Runs::new(MemoryStore::new());
        let project = Project::new(ProjectId::random(), AccountId::random(), "Test");
        let seen = Arc::new(Mutex::new(HashSet::new()));
        let refuse = from_fn(move |request: Request, next: Next| {
            let seen = Arc::clone(&seen);
            async move {
                let (head, body) = request.into_parts();
                let body = to_bytes(body, usize::MAX).await.unwrap();
                let report: Value = serde_json::from_slice(&body).unwrap();
                match refusals.iter().find(|(state, _)| report["state"] == state.as_str()) {
                    Some(&(state, status)) if seen.lock().unwrap().insert(state) => {
                        StatusCode::from_u16(status).unwrap().into_response()
                    }
                    _ => next.run(Request::from_parts(head, Body::from(body))).await,
                }
            }
        });
        let api = Api::new(runs.clone(), Host(project.clone()), Host(project.clone()));
        let app = Router::new().nest("/prefix", api.bridge_routes().layer(refuse));
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/prefix/", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, app).into_future());
        Self { runs, project, url, folder: TempDir::new().unwrap() }
    }

    fn bridge_with(&self, options: &[&str], command: &[&str]) -> Bridge {
        let mut bridge = Command::new(env!("CARGO_BIN_EXE_loupe-runs-bridge"));
        bridge.env("LOUPE_RUNS_URL", &self.url).env("LOUPE_RUNS_TOKEN", "agent").env("NO_PROXY", "*");
        bridge.env("LOUPE_RUNS_PROJECT", self.project.id.to_string()).current_dir(&self.folder);
        bridge.args(["--state-dir=ids", "--heartbeat=1", "--grace=1"]).args(options).arg("--").args(command);
        Bridge(Some(bridge.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()))
    }

    fn bridge(&self, card: u32, command: &[&str]) -> Bridge {
        self.bridge_with(&["--card", &card.to_string()], command)
    }

    /// Waits until the card's run is in `state`.
    async fn run(&self, card: u32, state: State) -> Run {
        let mut filter = RunFilter::default();
        (filter.card_number, filter.states) = (Some(i64::from(card).try_into().unwrap()), vec![state]);
        let listed = async || self.runs.list(&self.project, &filter, PageRequest::default()).await.unwrap().items.pop();
        eventually(&format!("card {card} is {state}"), listed).await.run
    }
}

struct Bridge(Option<Child>);

impl Bridge {
    fn signal(&self, signal: Signal) {
        if let Some(child) = &self.0 {
            kill(Pid::from_raw(child.id().cast_signed()), signal).unwrap();
        }
    }

    async fn end(mut self) -> Output {
        let child = self.0.take().unwrap();
        tokio::task::spawn_blocking(|| child.wait_with_output().unwrap()).await.unwrap()
    }
}

impl Drop for Bridge {
    fn drop(&mut self) {
        self.signal(Signal::SIGTERM);
    }
}

async fn eventually<T>(what: &str, check: impl AsyncFn() -> Option<T>) -> T {
    for _ in 0..1500 {
        if let Some(found) = check().await {
            return found;
        }
        sleep(Duration::from_millis(20)).await;
    }
    panic!("waited in vain until {what}");
}

async fn pid_in(file: &Path) -> String {
    let written = async || std::fs::read_to_string(file).ok().filter(|text| text.ends_with('\n'));
    eventually("the command has written a pid", written).await.trim().to_owned()
}

fn history(run: &Run) -> Vec<State> {
    run.history.iter().map(|entry| entry.state).collect()
}

fn exit_code(run: &Run) -> Option<i16> {
    Some(run.outcome.as_ref()?.exit_code?.get())
}

#[tokio::test]
async fn arguments_reach_the_command_as_they_are_and_its_output_is_reported() {
    let server = Server::start().await;
    let ended = server.bridge(1, &["printf", "%s", "$HOME; *"]).end().await;
    assert_eq!((ended.status.code(), &*ended.stdout), (Some(0), &b"$HOME; *"[..]));
    let run = server.run(1, Succeeded).await;
    assert_eq!((history(&run), run.output.as_str()), (vec![Queued, Running, Succeeded], "$HOME; *"));
}

#[tokio::test]
async fn a_failure_keeps_its_code_and_the_end_of_a_long_output() {
    let server = Server::start().await;
    let ended =
        server.bridge(1, &["sh", "-c", r"(yes é | head -n 20000; printf '\377\000end') >&2; exit 3"]).end().await;
    let run = server.run(1, Failed).await;
    assert_eq!((ended.status.code(), exit_code(&run)), (Some(3), Some(3)));
    assert_eq!(run.output.chars().count(), 4000);
    assert!(run.output.ends_with("é\n\u{fffd}\u{fffd}end"));

    assert_eq!(server.bridge(2, &["sh", "-c", "kill -9 $$"]).end().await.status.code(), Some(137));
    assert_eq!(exit_code(&server.run(2, Failed).await), Some(-9));

    assert_eq!(server.bridge(3, &["./missing"]).end().await.status.code(), Some(127));
    assert!(server.run(3, NotStarted).await.reason().unwrap().starts_with("cannot start ./missing: No such file"));
}

#[tokio::test]
async fn a_stop_is_answered_and_ends_even_a_grandchild_that_ignores_it() {
    let server = Server::start().await;
    let bridge = server.bridge(1, &["sh", "-c", r#"sh -c 'trap "" TERM; echo $$ > pid; exec sleep 60' & wait"#]);
    let (run, grandchild) = (server.run(1, Running).await, pid_in(&server.folder.path().join("pid")).await);
    server.runs.control(&server.project, run.id, Control::Stop).await.unwrap();
    bridge.end().await;

    let detail = server.runs.run_detail(&server.project, run.id).await.unwrap();
    assert_eq!(history(&detail.run), [Queued, Running, Stopping, Stopped]);
    assert_eq!(detail.commands[0].state, CommandState::Done);
    let state = Command::new("ps").args(["-o", "stat=", "-p", &grandchild]).output().unwrap().stdout;
    assert!(matches!(state.trim_ascii().first(), None | Some(b'Z')), "it still lives");
}

#[tokio::test]
async fn two_bridges_leave_each_other_alone_and_ctrl_c_stops_one() {
    let server = Server::start().await;
    let first = server.bridge(1, &["sleep", "60"]);
    server.run(1, Running).await;
    server.bridge(2, &["true"]).end().await;
    first.signal(Signal::SIGINT);
    first.end().await;
    assert_eq!(history(&server.run(1, Stopped).await), [Queued, Running, Stopping, Stopped]);
}

#[tokio::test]
async fn the_next_bridge_reports_the_run_of_a_killed_one_as_lost() {
    let server = Server::start().await;
    // It ends of a broken pipe once its bridge is gone.
    let killed = server.bridge(1, &["sh", "-c", "while echo; do sleep 1; done"]);
    server.run(1, Running).await;
    killed.signal(Signal::SIGKILL);
    killed.end().await;
    server.bridge(2, &["true"]).end().await;
    assert_eq!(history(&server.run(1, Lost).await), [Queued, Running, Lost]);
}

#[tokio::test]
async fn a_paused_bridge_keeps_its_run_queued() {
    let server = Server::start().await;
    server.bridge(1, &["true"]).end().await;
    let id = server.run(1, Succeeded).await.bridge.unwrap();
    server.runs.pause_bridge(&server.project, id).await.unwrap();

    let bridge = server.bridge(2, &["true"]);
    let says_paused = async || server.runs.bridges(&server.project).await.unwrap()[0].bridge.paused.then_some(());
    eventually("the bridge says that it is paused", says_paused).await;
    server.run(2, Queued).await;
    server.runs.unpause_bridge(&server.project, id).await.unwrap();
    assert!(bridge.end().await.status.success());
}

#[tokio::test]
async fn a_report_is_sent_again_after_408_429_and_503_but_not_after_422() {
    for (refusals, stored) in [
        (&[(Queued, 429), (Running, 503), (Succeeded, 408)][..], &[Queued, Running, Succeeded][..]),
        (&[(Running, 422)], &[Queued, Succeeded]),
    ] {
        let server = Server::refusing_once(refusals).await;
        server.bridge(1, &["true"]).end().await;
        assert_eq!(history(&server.run(1, Succeeded).await), stored);
    }
}

#[tokio::test]
async fn a_wrong_token_project_or_address_is_named_and_starts_nothing() {
    let server = Server::start().await;
    let rude = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let rude_url = format!("http://{}", rude.local_addr().unwrap());
    tokio::spawn(async move { while rude.accept().await.is_ok() {} });

    for (option, value, message) in [
        ("--token", "s3cret", "does not know the token"),
        ("--token", "s3cret\u{1}s", "control character"),
        ("--token", "read", "lacks the scope `agent`"),
        ("--project", &ProjectId::random().to_string(), "owns no such project"),
        ("--project", "demo", "not its slug"),
        ("--url", &server.url.replace("prefix", "other"), "404 Not Found: check --url"),
        ("--url", &rude_url, "check that the server runs"),
        ("--url", "localhost:8080", "such as http://"),
    ] {
        let ended = server.bridge_with(&[option, value], &["echo", "started"]).end().await;
        let said = String::from_utf8(ended.stderr).unwrap();
        assert!(said.contains(message) && !said.contains("s3cret"), "{option} {value}: {said}");
        assert!(!ended.status.success() && ended.stdout.is_empty());
    }
}
