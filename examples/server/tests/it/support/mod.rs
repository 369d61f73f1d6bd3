//! What the tests share: a config and reports to start from, and the processes that they drive.

mod folder;
mod load;
mod server;
mod webdriver;

use std::{
    fmt::Display,
    time::{Duration, SystemTime},
};

use axum::Router;
pub(crate) use folder::Folder;
pub(crate) use load::{Load, NO_LIMITS};
use loupe_runs::{Project, value::Timestamp};
use reqwest::{Client, RequestBuilder};
use serde_json::{Value, json};
pub(crate) use server::{Server, Session};
use sha2::{Digest, Sha256};
use tokio::net::TcpListener;
pub(crate) use webdriver::Browser;

pub(crate) const ACCOUNT: &str = "0199a0e2-0000-7000-8000-000000000001";
/// The id of the project whose slug is `demo`.
pub(crate) const PROJECT: &str = "0199a0e2-0000-7000-8000-0000000000a1";
pub(crate) const BRIDGE: &str = "0199a0e2-0000-7000-8000-0000000000b1";
pub(crate) const CARD: &str = "0199a0e2-0000-7000-8000-0000000000c1";
/// The owner's token, which opens every route.
pub(crate) const TOKEN: &str = "the-token-of-the-tests";
pub(crate) const RUNS: &str = "/api/projects/demo/worker-runs";

/// A config with one account, project and token, followed by `more`.
pub(crate) fn config(more: &str) -> String {
    let secret = "s".repeat(64);
    let digest = digest_of(TOKEN);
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

/// A token's digest, as the config holds it.
pub(crate) fn digest_of(token: &str) -> String {
    hex::encode(Sha256::digest(token))
}

/// The config's project, for calls of the library.
pub(crate) fn demo_project() -> Project {
    Project::new(PROJECT.parse().unwrap(), ACCOUNT.parse().unwrap(), "Demo")
}

/// The path of the run with this key or id.
pub(crate) fn run_path(run: impl Display) -> String {
    format!("{RUNS}/{run}")
}

pub(crate) fn now() -> Timestamp {
    SystemTime::now().into()
}

/// The `usage` of a report.
pub(crate) fn usage_costing(dollars: f64) -> Value {
    let tokens =
        json!({ "inputTokens": 1, "outputTokens": 1, "cacheReadTokens": 0, "cacheWriteTokens": 0, "costUsd": dollars });
    json!({ "source": "reported", "models": { "opus": tokens } })
}

/// A valid report of `state`, which is open or `succeeded`.
pub(crate) fn report(state: &str) -> Value {
    json!({
        "bridgeId": BRIDGE, "state": state, "at": "2026-09-13T10:00:00Z", "subjectType": "card", "subjectId": CARD,
        "cardNumber": 7, "sessionId": CARD, "startedAt": "2026-09-13T10:00:00Z", "endedAt": "2026-09-13T10:05:00Z",
        "exitCode": 0, "output": "done",
    })
}

/// A client that follows no redirect.
pub(crate) fn client() -> Client {
    #[allow(deprecated, reason = "it is the provider of the server")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let client = Client::builder().no_proxy().tls_certs_only([]).redirect(reqwest::redirect::Policy::none());
    client.build().expect("a client")
}

/// What a server has answered.
#[derive(Debug, PartialEq)]
pub(crate) struct Answer {
    pub(crate) status: u16,
    /// The body's JSON, or null if it has none.
    pub(crate) body: Value,
}

pub(crate) async fn answer(request: RequestBuilder) -> Answer {
    let response = request.send().await.expect("the server answers");
    Answer { status: response.status().as_u16(), body: response.json().await.unwrap_or_default() }
}

/// Serves `router` on a free port until the test ends, and returns its origin.
pub(crate) async fn serve_mock(router: Router) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.expect("a free port");
    let origin = format!("http://{}", listener.local_addr().expect("an address"));
    tokio::spawn(axum::serve(listener, router).into_future());
    origin
}

/// Polls until there is a value. The limit of a minute only keeps a failed test from hanging.
pub(crate) async fn eventually<T>(mut poll: impl AsyncFnMut() -> Option<T>) -> T {
    for _ in 0..6000 {
        if let Some(value) = poll().await {
            return value;
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    panic!("it did not happen within a minute");
}

/// Polls until `condition` holds.
pub(crate) async fn wait_until(mut condition: impl AsyncFnMut() -> bool) {
    eventually(async || condition().await.then_some(())).await;
}
