//! Runs the server's binary in a folder of its own.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    process::{Child, Command, ExitStatus, Output, Stdio},
    time::Duration,
};

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use reqwest::{Client, Method, RequestBuilder};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tempfile::TempDir;

pub(crate) const ACCOUNT: &str = "0199a0e2-0000-7000-8000-000000000001";
/// Its slug is `demo`.
pub(crate) const PROJECT: &str = "0199a0e2-0000-7000-8000-0000000000a1";
pub(crate) const BRIDGE: &str = "0199a0e2-0000-7000-8000-0000000000b1";
pub(crate) const CARD: &str = "0199a0e2-0000-7000-8000-0000000000c1";
/// It has every scope.
pub(crate) const TOKEN: &str = "the-token-of-the-tests";
pub(crate) const RUNS: &str = "/api/projects/demo/worker-runs";

/// A config with one account, project and token, followed by `more`.
pub(crate) fn config(more: &str) -> String {
    let (secret, digest) = ("s".repeat(64), hex::encode(Sha256::digest(TOKEN)));
    format!(
        r#"cookie_secret = "{secret}"
[[accounts]]
id = "{ACCOUNT}"
name = "Owner"
[[projects]]
id = "{PROJECT}"
slug = "demo"
name = "Demo"
owner = "{ACCOUNT}"
collect_full_text = true
[[tokens]]
sha256 = "{digest}"
account = "{ACCOUNT}"
scopes = ["agent", "read", "control", "mcp", "web", "admin"]
{more}
"#
    )
}

/// A valid report of `state`, which is open or `succeeded`.
pub(crate) fn report(state: &str) -> Value {
    json!({
        "bridgeId": BRIDGE, "state": state, "at": "2026-09-13T10:00:00Z", "subjectType": "card", "subjectId": CARD,
        "cardNumber": 7, "sessionId": CARD, "startedAt": "2026-09-13T10:00:00Z", "endedAt": "2026-09-13T10:05:00Z",
        "exitCode": 0, "output": "done",
    })
}

/// The working folder of servers and commands.
pub(crate) struct Folder(TempDir);

impl Folder {
    pub(crate) fn empty() -> Self {
        Self(TempDir::new().expect("a temporary folder"))
    }

    pub(crate) fn with_config(text: impl AsRef<[u8]>) -> Self {
        let folder = Self::empty();
        fs::write(folder.join("loupe-runs.toml"), text).expect("the config is written");
        folder
    }

    pub(crate) fn join(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_loupe-runs-server"));
        command.current_dir(&self.0).env_clear().stdin(Stdio::null()).args(arguments);
        command
    }

    /// Runs a command that must succeed, and returns what it printed.
    pub(crate) fn run(&self, arguments: &[&str]) -> String {
        let Output { status, stdout, stderr } = self.command(arguments).output().expect("the binary runs");
        assert!(status.success(), "{arguments:?}: {}", String::from_utf8_lossy(&stderr));
        String::from_utf8_lossy(&stdout).into_owned()
    }

    /// Runs a command that must fail with one line, and returns that line.
    pub(crate) fn refusal(&self, arguments: &[&str]) -> String {
        let Output { status, stderr, .. } = self.command(arguments).output().expect("the binary runs");
        let line = String::from_utf8_lossy(&stderr).into_owned();
        assert_eq!((status.code(), line.lines().count()), (Some(1), 1), "{arguments:?}: {line}");
        line
    }

    /// Starts a server on a free port, with these options too.
    pub(crate) async fn serve(&self, options: &[&str]) -> Server {
        Server::start(self.command(&[&["serve", "--listen", "127.0.0.1:0"], options].concat())).await
    }
}

/// A running server. Dropping it is a `kill -9`.
pub(crate) struct Server {
    process: Child,
    /// Such as `http://127.0.0.1:40000`.
    pub(crate) origin: String,
    output: tempfile::NamedTempFile,
    client: Client,
}

impl Server {
    pub(crate) async fn start(mut command: Command) -> Self {
        let output = tempfile::NamedTempFile::new().expect("a file for the log");
        let sink = || File::options().append(true).open(&output).expect("the log opens");
        let process = command.stdout(sink()).stderr(sink()).spawn().expect("the binary runs");
        let mut server = Self { process, origin: String::new(), output, client: client() };
        server.origin = eventually(async || {
            let output = server.output();
            assert!(matches!(server.process.try_wait(), Ok(None)), "the server ended: {output}");
            Some(output.split_once("listening on ")?.1.split_once('\n')?.0.to_owned())
        })
        .await;
        server
    }

    /// All that it has printed and logged.
    pub(crate) fn output(&self) -> String {
        fs::read_to_string(&self.output).expect("the log is text")
    }

    pub(crate) fn pid(&self) -> Pid {
        Pid::from_raw(self.process.id().cast_signed())
    }

    /// A request with no token.
    pub(crate) fn anonymous(&self, method: Method, path: &str) -> RequestBuilder {
        self.client.request(method, format!("{}{path}", self.origin))
    }

    pub(crate) fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.anonymous(method, path).bearer_auth(TOKEN)
    }

    pub(crate) async fn get(&self, path: &str) -> (u16, Value) {
        answer(self.request(Method::GET, path)).await
    }

    pub(crate) async fn put(&self, path: &str, body: &Value) -> (u16, Value) {
        answer(self.request(Method::PUT, path).json(body)).await
    }

    /// Sends SIGHUP, and waits until it has read the config.
    pub(crate) async fn reload(&self) {
        let count = || ["reloaded the", "the old config stays"].map(|words| self.output().matches(words).count());
        let before = count();
        kill(self.pid(), Signal::SIGHUP).expect("the server runs");
        eventually(async || (count() != before).then_some(())).await;
    }

    /// Sends SIGTERM, and waits for the end.
    pub(crate) async fn stop(&mut self) -> ExitStatus {
        kill(self.pid(), Signal::SIGTERM).expect("the server runs");
        eventually(async || self.process.try_wait().expect("the server is our child")).await
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
        if std::thread::panicking() {
            eprintln!("the server's log:\n{}", fs::read_to_string(&self.output).unwrap_or_default());
        }
    }
}

/// A client that follows no redirect.
pub(crate) fn client() -> Client {
    #[allow(deprecated, reason = "it is the provider of the server")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let client = Client::builder().no_proxy().tls_certs_only([]).redirect(reqwest::redirect::Policy::none());
    client.build().expect("a client")
}

/// The status of the answer, and its JSON or null.
pub(crate) async fn answer(request: RequestBuilder) -> (u16, Value) {
    let response = request.send().await.expect("the server answers");
    (response.status().as_u16(), response.json().await.unwrap_or_default())
}

/// Asks until there is an answer. The bound only keeps a failure from hanging.
pub(crate) async fn eventually<T>(mut ask: impl AsyncFnMut() -> Option<T>) -> T {
    for _ in 0..6000 {
        if let Some(answer) = ask().await {
            return answer;
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    panic!("it did not happen within a minute");
}
