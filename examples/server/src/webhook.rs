//! Posting events to the config's webhook.

use std::time::Duration;

use anyhow::{Result, ensure};
use loupe_runs::{Runs, record::Event};
use reqwest::{Client, ClientBuilder, redirect::Policy};
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

const ANSWER_WITHIN: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_millis(250);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(1);

/// A client that follows no redirect, which would turn a `POST` into a `GET` or carry a token elsewhere.
pub(crate) fn http_client() -> ClientBuilder {
    // It fails only where a provider is installed already.
    #[allow(deprecated, reason = "the other provider takes minutes to build, and sqlx brings this one")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    Client::builder().redirect(Policy::none()).user_agent(concat!("loupe-runs-server/", env!("CARGO_PKG_VERSION")))
}

/// Delivers until `stop`, and then finishes the pass under way, so that no event stays leased.
pub(crate) fn deliver(runs: Runs, url: String, stop: CancellationToken) -> Result<impl Future<Output = ()>> {
    let client = http_client().timeout(ANSWER_WITHIN).build()?;
    Ok(async move {
        while !stop.is_cancelled() {
            let pass = runs.deliver_events(|event| post(&client, &url, event)).await;
            let pass = pass.inspect_err(|cause| tracing::warn!(%cause, "events cannot be read"));
            let pause = if pass.is_ok_and(|pass| pass.failed == 0) { POLL } else { PAUSE_AFTER_FAILURE };
            stop.run_until_cancelled(sleep(pause)).await;
        }
    })
}

async fn post(client: &Client, url: &str, event: Event) -> Result<()> {
    // A webhook's URL is often its secret, and the error is logged.
    let sent = client.post(url).json(&event.to_json()).send().await.map_err(reqwest::Error::without_url);
    let status = sent.map_err(|cause| anyhow::anyhow!(crate::telemetry::one_line(&cause.into())))?.status();
    ensure!(status.is_success(), "the webhook answered {status}");
    Ok(())
}
