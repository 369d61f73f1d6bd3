//! A server whose answers a test can replace, and wrappers that report to it.

use std::{
    fs,
    os::unix::process::CommandExt,
    path::PathBuf,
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
    record::Run,
    store::{ChangeSet, Key, MemoryStore, Store, Table, Write},
    value::{AccountId, ProjectId, State},
};
use loupe_runs_http::{
    Access, Api, Grant, Handle, HostError, Projects, Role, Tokens, async_trait,
    pages::{Person, Sessions},
};
use nix::{
    sys::signal::{Signal, kill, killpg},
    unistd::Pid,
};
use serde_json::Value;
use tempfile::TempDir;
use tokio::{net::TcpListener, time::sleep};

pub(crate) const WRAPPER: &str = env!("CARGO_BIN_EXE_loupe-runs-bridge");
pub(crate) const TOKEN: &str = "made-up-agent";

#[derive(Clone)]
struct Host(Project);

#[async_trait]
impl Tokens for Host {
    async fn grant(&self, token: &str) -> Result<Option<Grant>, HostError> {
        Ok(token.strip_prefix("made-up-").map(|scope| Grant::new("id", self.0.owner, scope.split('+'))))
    }
}

#[async_trait]
impl Projects for Host {
    async fn find(&self, _: AccountId, handle: Handle<'_>) -> Result<Option<Access>, HostError> {
        let is_found = [Handle::Id(self.0.id), Handle::Slug("demo")].contains(&handle);
        Ok(is_found.then(|| Access::new(self.0.clone(), Role::Owner)))
    }

    async fn owned_by(&self, _: AccountId) -> Result<Vec<ProjectId>, HostError> {
        Ok(vec![self.0.id])
    }
}

/// What becomes of a request.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Fate {
    Served,
    Answered(u16),
    /// It is stored, and its answer is lost.
    Unconfirmed,
    /// A piece of a log is confirmed and not stored, as before a restore.
    Forgotten,
    Hangs,
}

type Rule = Box<dyn FnMut(&Value) -> Fate + Send>;

pub(crate) struct Server {
    pub(crate) runs: Runs,
    pub(crate) project: Project,
    pub(crate) url: String,
    store: Arc<MemoryStore>,
    folder: TempDir,
    rule: Arc<Mutex<Rule>>,
    /// Every body that was sent.
    pub(crate) heard: Arc<Mutex<String>>,
}

impl Server {
    pub(crate) async fn start() -> Self {
        Self::serving(|_| Router::new()).await
    }

    pub(crate) async fn with_pages() -> Self {
        Self::serving(|api| api.page_routes(Nobody)).await
    }

    async fn serving(more: impl FnOnce(&Api) -> Router) -> Self {
        let store = Arc::new(MemoryStore::new());
        let runs = Runs::new(Arc::clone(&store));
        let project = Project::new(ProjectId::random(), AccountId::random(), "Test");
        let rule: Arc<Mutex<Rule>> = Arc::new(Mutex::new(Box::new(|_| Fate::Served)));
        let heard = Arc::<Mutex<String>>::default();
        let shared = (Arc::clone(&rule), Arc::clone(&heard));
        let interfere = from_fn(move |request: Request, next: Next| {
            let (rule, heard) = shared.clone();
            async move {
                let (head, body) = request.into_parts();
                let body = to_bytes(body, usize::MAX).await.unwrap_or_default();
                heard.lock().unwrap().push_str(&String::from_utf8_lossy(&body));
                let fate = rule.lock().unwrap()(&serde_json::from_slice(&body).unwrap_or_default());
                let served = next.run(Request::from_parts(head, Body::from(body)));
                match fate {
                    Fate::Served => served.await,
                    Fate::Answered(status) => StatusCode::from_u16(status).unwrap().into_response(),
                    Fate::Unconfirmed => (StatusCode::BAD_GATEWAY, served.await.into_body()).into_response(),
                    Fate::Forgotten => r#"{"length": 1000000, "capped": false}"#.into_response(),
                    Fate::Hangs => std::future::pending().await,
                }
            }
        });
        let api = Api::new(runs.clone(), Host(project.clone()), Host(project.clone()));
        let routes = api.bridge_routes().merge(api.read_routes()).merge(api.control_routes()).layer(interfere);
        let app = Router::new().nest("/prefix", routes.merge(more(&api)));
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/prefix", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, app).into_future());
        let folder = TempDir::new().unwrap();
        // Otherwise a run would linger for minutes.
        fs::create_dir(folder.path().join("state")).unwrap();
        Self { runs, project, url, store, folder, rule, heard }
    }

    pub(crate) fn decide(&self, rule: impl FnMut(&Value) -> Fate + Send + 'static) {
        *self.rule.lock().unwrap() = Box::new(rule);
    }

    /// Makes the store pass for another one, as a restore does.
    pub(crate) async fn forget_store_id(&self) {
        let marks = Table::ALL.iter().find(|table| table.name() == "marks").unwrap();
        let deletion = Write::Delete(Key::new(*marks, ["name".into()]));
        let _ = self.store.commit(ChangeSet::new(Vec::new(), vec![deletion])).await.unwrap();
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(crate) fn files_in(&self, folder: &str) -> Vec<PathBuf> {
        fs::read_dir(self.path(folder)).into_iter().flatten().map(|entry| entry.unwrap().path()).collect()
    }

    /// Any program, in the test's folder, with the variables of a wrapper and no others.
    pub(crate) fn command(&self, program: &str) -> Command {
        // Tests that run in the background of a script inherit an ignored SIGINT.
        let mut command = Command::new("env");
        command.args(cfg!(target_os = "linux").then_some("--default-signal")).arg(program);
        command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", self.folder.path());
        command.env("LOUPE_RUNS_URL", &self.url).env("LOUPE_RUNS_TOKEN", TOKEN).env("LOUPE_RUNS_PROJECT", "demo");
        command.env("LOUPE_RUNS_STATE_DIR", "state").env("WRAPPER", WRAPPER).current_dir(&self.folder);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub(crate) fn wrapper(&self, arguments: &[&str]) -> Started {
        Started::new(self.command(WRAPPER).args(arguments))
    }

    /// Wraps a shell script as the job `job`.
    pub(crate) fn wrap(&self, job: &str, options: &[&str], script: &str) -> Started {
        self.wrapper(&[&["run", "--quiet", "--job", job], options, &["--", "sh", "-c", script]].concat())
    }

    /// Runs a script that starts `$WRAPPER` itself.
    pub(crate) fn shell(&self, script: &str) -> Started {
        Started::new(self.command("sh").args(["-c", script]))
    }

    /// The newest first.
    pub(crate) async fn all(&self) -> Vec<Run> {
        let listed = self.runs.list(&self.project, &RunFilter::default(), PageRequest::new(100).unwrap()).await;
        let mut all = Vec::new();
        for listed in listed.unwrap().items {
            all.push(self.runs.run(&self.project, listed.id).await.unwrap());
        }
        all
    }

    /// Waits until a run of `job` is in `state`.
    pub(crate) async fn run(&self, job: &str, state: State) -> Run {
        let is_it = |run: &Run| run.labels.get("job") == Some(job) && run.state == state;
        eventually(&format!("{job} is {state}"), async || self.all().await.into_iter().find(is_it)).await
    }

    pub(crate) async fn log(&self, run: &Run) -> String {
        self.runs.output(&self.project, run.id, 0).await.unwrap().text
    }

    /// Waits until the job has written a line to a file.
    pub(crate) async fn line_in(&self, file: &str) -> String {
        let written = async || fs::read_to_string(self.path(file)).ok().filter(|text| text.ends_with('\n'));
        eventually(&format!("{file} is written"), written).await.trim().to_owned()
    }
}

/// A process that leads a group of its own, which is killed if the test fails.
pub(crate) struct Started {
    pub(crate) child: Option<Child>,
    pid: Pid,
}

pub(crate) struct Ended {
    pub(crate) status: std::process::ExitStatus,
    pub(crate) stdout: Vec<u8>,
    pub(crate) said: String,
}

impl Ended {
    pub(crate) fn code_and_stdout(&self) -> (Option<i32>, &str) {
        (self.status.code(), str::from_utf8(&self.stdout).unwrap())
    }

    #[track_caller]
    pub(crate) fn assert_said(&self, words: &str) {
        assert!(self.said.contains(words), "no {words:?} in: {}", self.said);
    }
}

impl Started {
    pub(crate) fn new(command: &mut Command) -> Self {
        Self::of(command.process_group(0).spawn().unwrap())
    }

    pub(crate) fn of(child: Child) -> Self {
        Self { pid: Pid::from_raw(child.id().cast_signed()), child: Some(child) }
    }

    pub(crate) fn signal(&self, signal: Signal) {
        kill(self.pid, signal).unwrap();
    }

    pub(crate) fn signal_group(&self, signal: Signal) {
        killpg(self.pid, signal).unwrap();
    }

    pub(crate) async fn end(mut self) -> Ended {
        let child = self.child.take().unwrap();
        let waiting = tokio::task::spawn_blocking(|| child.wait_with_output().unwrap());
        let Ok(ended) = tokio::time::timeout(Duration::from_secs(100), waiting).await else {
            self.signal_group(Signal::SIGKILL);
            panic!("it has not ended");
        };
        let Output { status, stdout, stderr } = ended.unwrap();
        Ended { status, stdout, said: String::from_utf8_lossy(&stderr).into_owned() }
    }
}

impl Drop for Started {
    fn drop(&mut self) {
        self.child.as_ref().map(|_| killpg(self.pid, Signal::SIGKILL));
    }
}

pub(crate) async fn eventually<T>(what: &str, check: impl AsyncFn() -> Option<T>) -> T {
    for _ in 0..2000 {
        if let Some(found) = check().await {
            return found;
        }
        sleep(Duration::from_millis(20)).await;
    }
    panic!("waited in vain until {what}");
}

pub(crate) async fn gone(pid: &str) {
    let state = || Command::new("ps").args(["-o", "stat=", "-p", pid]).output().unwrap().stdout;
    let is_gone = async || matches!(state().trim_ascii().first(), None | Some(b'Z')).then_some(());
    eventually(&format!("{pid} is gone"), is_gone).await;
}

pub(crate) fn history(run: &Run) -> Vec<State> {
    run.detail.history.iter().map(|entry| entry.state).collect()
}

pub(crate) fn exit_code(run: &Run) -> Option<i16> {
    Some(run.detail.outcome.exit_code?.get())
}

pub(crate) fn cause(run: &Run) -> Option<&str> {
    run.cause_kind.as_deref()
}

/// Nobody is signed in to the pages.
struct Nobody;

#[loupe_runs_http::async_trait]
impl Sessions for Nobody {
    async fn person(&self, _: &axum::http::request::Parts) -> Result<Option<Person>, HostError> {
        Ok(None)
    }

    fn sign_in_url(&self, _: &str) -> String {
        "/sign-in".to_owned()
    }
}
