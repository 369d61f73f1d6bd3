//! Posts each event to the config's `events.webhook`.

use std::time::Duration;

use anyhow::Result;
use loupe_runs::Runs;
use reqwest::Url;
use tokio_util::sync::CancellationToken;

use super::webhook::Webhook;

const POLL_INTERVAL: Duration = Duration::from_millis(250);
const RETRY_DELAY: Duration = Duration::from_secs(1);

/// Returns the task that delivers events. At `stop` it finishes the pass under way, so that no event stays leased.
pub(crate) fn deliver(runs: Runs, url: &Url, stop: CancellationToken) -> Result<impl Future<Output = ()> + use<>> {
    let webhook = Webhook::new(url)?;
    Ok(async move {
        while !stop.is_cancelled() {
            let delay = match runs.deliver_events(|event| webhook.post(event.to_json())).await {
                Ok(pass) if pass.failed == 0 => POLL_INTERVAL,
                Ok(_) => RETRY_DELAY,
                Err(cause) => {
                    tracing::warn!(%cause, "events cannot be read");
                    RETRY_DELAY
                }
            };
            stop.run_until_cancelled(webhook.wait_at_least(delay)).await;
        }
    })
}
