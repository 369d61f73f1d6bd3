//! The real routes over a store in memory, with a folder in which wrappers run.

use std::{
    fs,
    path::PathBuf,
    process::{Command, Stdio},
    sync::{Arc, Mutex},
};

use axum::{
    Router,
    body::{Body, to_bytes},
    extract::Request,
    http::StatusCode,
    middleware::{Next, from_fn},
    response::{IntoResponse, Response},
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
use serde_json::Value;
use tempfile::TempDir;
use tokio::net::TcpListener;

use super::{Process, TOKEN, WRAPPER, eventually};

/// What the server does with a request.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Handling {
    Serve,
    /// It answers with this status, and stores nothing.
    Reject(u16),
    /// It stores the request, and a gateway answers 502.
    LoseAnswer,
    /// It confirms a piece of a log and does not store it, as before a restore.
    LoseLogPiece,
    /// It never answers.
    Hang,
}

pub(crate) struct Server {
    pub(crate) runs: Runs,
    pub(crate) project: Project,
    pub(crate) url: String,
    store: Arc<MemoryStore>,
    folder: TempDir,
    interceptor: Arc<Interceptor>,
}

impl Server {
    pub(crate) async fn start() -> Self {
        Self::start_with(|_| Router::new()).await
    }

    pub(crate) async fn with_pages() -> Self {
        Self::start_with(|api| api.page_routes(Nobody)).await
    }

    async fn start_with(more_routes: impl FnOnce(&Api) -> Router) -> Self {
        let store = Arc::new(MemoryStore::new());
        let runs = Runs::new(Arc::clone(&store));
        let project = Project::new(ProjectId::random(), AccountId::random(), "Test");

        let interceptor =
            Arc::new(Interceptor { rule: Mutex::new(Box::new(|_| Handling::Serve)), received: Mutex::default() });
        let layer = {
            let interceptor = Arc::clone(&interceptor);
            from_fn(move |request: Request, next: Next| Arc::clone(&interceptor).handle(request, next))
        };
        let api = Api::new(runs.clone(), Host(project.clone()), Host(project.clone()));
        let routes = api.bridge_routes().merge(api.read_routes()).merge(api.control_routes()).layer(layer);
        let app = Router::new().nest("/prefix", routes.merge(more_routes(&api)));

        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/prefix", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, app).into_future());

        let folder = TempDir::new().unwrap();
        // Without a state folder, a run would linger for minutes.
        fs::create_dir(folder.path().join("state")).unwrap();
        Self { runs, project, url, store, folder, interceptor }
    }

    /// Has `rule` decide on each request from now on, by its body.
    pub(crate) fn intercept(&self, rule: impl FnMut(&Value) -> Handling + Send + 'static) {
        *self.interceptor.rule.lock().unwrap() = Box::new(rule);
    }

    /// The bodies of all requests so far, in one text.
    pub(crate) fn received(&self) -> String {
        self.interceptor.received.lock().unwrap().clone()
    }

    pub(crate) fn forget_received(&self) {
        self.interceptor.received.lock().unwrap().clear();
    }

    /// Makes the store pass for another one, as a restore does.
    pub(crate) async fn forget_store_id(&self) {
        // The store's id is the mark `name`.
        let marks = Table::ALL.iter().find(|table| table.name() == "marks").unwrap();
        let deletion = Write::Delete(Key::new(*marks, ["name".into()]));
        let _ = self.store.commit(ChangeSet::new(Vec::new(), vec![deletion])).await.unwrap();
    }

    /// A path in the test's folder, which is also the wrappers' home.
    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(crate) fn files_in(&self, folder: &str) -> Vec<PathBuf> {
        fs::read_dir(self.path(folder)).into_iter().flatten().map(|entry| entry.unwrap().path()).collect()
    }

    /// Any program, in the test's folder, with the variables of a wrapper and no others.
    pub(crate) fn command(&self, program: &str) -> Command {
        let mut command = Command::new("env");
        // Tests that run in the background of a script inherit an ignored SIGINT.
        if cfg!(target_os = "linux") {
            command.arg("--default-signal");
        }
        command.arg(program);
        command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", self.folder.path());
        command.env("LOUPE_RUNS_URL", &self.url).env("LOUPE_RUNS_TOKEN", TOKEN).env("LOUPE_RUNS_PROJECT", "demo");
        command.env("LOUPE_RUNS_STATE_DIR", "state").env("WRAPPER", WRAPPER).current_dir(&self.folder);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Starts the wrapper with these arguments.
    pub(crate) fn wrapper(&self, arguments: &[&str]) -> Process {
        Process::spawn(self.command(WRAPPER).args(arguments))
    }

    /// Wraps a shell script as the job `job`.
    pub(crate) fn wrap(&self, job: &str, options: &[&str], script: &str) -> Process {
        self.wrapper(&[&["run", "--quiet", "--job", job], options, &["--", "sh", "-c", script]].concat())
    }

    /// Runs a script that starts `$WRAPPER` itself.
    pub(crate) fn shell(&self, script: &str) -> Process {
        Process::spawn(self.command("sh").args(["-c", script]))
    }

    /// The project's runs, the newest first.
    pub(crate) async fn all_runs(&self) -> Vec<Run> {
        let page = self.runs.list(&self.project, &RunFilter::default(), PageRequest::new(100).unwrap()).await.unwrap();
        let mut runs = Vec::new();
        for listed in page.items {
            runs.push(self.runs.run(&self.project, listed.id).await.unwrap());
        }
        runs
    }

    /// Waits until a run of `job` is in `state`.
    pub(crate) async fn wait_for_run(&self, job: &str, state: State) -> Run {
        let matches = |run: &Run| run.labels.get("job") == Some(job) && run.state == state;
        eventually(&format!("{job} is {state}"), async || self.all_runs().await.into_iter().find(matches)).await
    }

    pub(crate) async fn log(&self, run: &Run) -> String {
        self.runs.output(&self.project, run.id, 0).await.unwrap().text
    }

    /// Waits until the job has written a line to a file, and returns the file's text.
    pub(crate) async fn wait_for_line(&self, file: &str) -> String {
        let read = async || fs::read_to_string(self.path(file)).ok().filter(|text| text.ends_with('\n'));
        eventually(&format!("{file} is written"), read).await.trim().to_owned()
    }
}

type Rule = Box<dyn FnMut(&Value) -> Handling + Send>;

/// Stands before the routes. It notes each request's body, and does with the request what the test's rule says.
struct Interceptor {
    rule: Mutex<Rule>,
    received: Mutex<String>,
}

impl Interceptor {
    async fn handle(self: Arc<Self>, request: Request, next: Next) -> Response {
        let (head, body) = request.into_parts();
        let body = to_bytes(body, usize::MAX).await.unwrap_or_default();
        self.received.lock().unwrap().push_str(&String::from_utf8_lossy(&body));
        let handling = self.rule.lock().unwrap()(&serde_json::from_slice(&body).unwrap_or_default());

        let serve = next.run(Request::from_parts(head, Body::from(body)));
        match handling {
            Handling::Serve => serve.await,
            Handling::Reject(status) => StatusCode::from_u16(status).unwrap().into_response(),
            Handling::LoseAnswer => (StatusCode::BAD_GATEWAY, serve.await.into_body()).into_response(),
            Handling::LoseLogPiece => r#"{"length": 1000000, "capped": false}"#.into_response(),
            Handling::Hang => std::future::pending().await,
        }
    }
}

/// A host with one project, whose slug is `demo`.
#[derive(Clone)]
struct Host(Project);

#[async_trait]
impl Tokens for Host {
    async fn grant(&self, token: &str) -> Result<Option<Grant>, HostError> {
        Ok(token.strip_prefix("made-up-").map(|scopes| Grant::new("id", self.0.owner, scopes.split('+'))))
    }
}

#[async_trait]
impl Projects for Host {
    async fn find(&self, _: AccountId, handle: Handle<'_>) -> Result<Option<Access>, HostError> {
        if ![Handle::Id(self.0.id), Handle::Slug("demo")].contains(&handle) {
            return Ok(None);
        }
        Ok(Some(Access::new(self.0.clone(), Role::Owner)))
    }

    async fn owned_by(&self, _: AccountId) -> Result<Vec<ProjectId>, HostError> {
        Ok(vec![self.0.id])
    }
}

/// The sessions of pages to which nobody is signed in.
struct Nobody;

#[async_trait]
impl Sessions for Nobody {
    async fn person(&self, _: &axum::http::request::Parts) -> Result<Option<Person>, HostError> {
        Ok(None)
    }

    fn sign_in_url(&self, _: &str) -> String {
        "/sign-in".to_owned()
    }
}
