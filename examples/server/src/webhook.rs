//! Posting to webhooks, and the events to theirs.

use std::{
    fmt,
    sync::{Mutex, PoisonError},
    time::Duration,
};

use anyhow::{Result, ensure};
use loupe_runs::Runs;
use reqwest::{Client, StatusCode, Url, header::RETRY_AFTER};
use serde_json::Value;
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

use crate::outbound::http_client;

const ANSWER_WITHIN: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_millis(250);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(3600);

/// Delivers until `stop`, and then finishes the pass under way, so that no event stays leased.
pub(crate) fn deliver(runs: Runs, url: &Url, stop: CancellationToken) -> Result<impl Future<Output = ()> + use<>> {
    let receiver = Receiver::at(url)?;
    Ok(async move {
        while !stop.is_cancelled() {
            let pass = runs.deliver_events(|event| receiver.post(event.to_json())).await;
            let pass = pass.inspect_err(|cause| tracing::warn!(%cause, "events cannot be read"));
            let pause = if pass.is_ok_and(|pass| pass.failed == 0) { POLL } else { PAUSE_AFTER_FAILURE };
            stop.run_until_cancelled(receiver.rest(pause)).await;
        }
    })
}

/// A webhook has answered with this status, which is no success.
#[derive(Debug)]
pub(crate) struct Refused(pub(crate) StatusCode);

impl fmt::Display for Refused {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the webhook answered {}", self.0)
    }
}

impl std::error::Error for Refused {}

pub(crate) struct Receiver {
    client: Client,
    url: Url,
    /// A chat service turns a webhook off that does not wait when it is told to.
    not_before: Mutex<Instant>,
}

impl Receiver {
    pub(crate) fn at(url: &Url) -> Result<Self> {
        let client = http_client(url).timeout(ANSWER_WITHIN).build()?;
        Ok(Self { client, url: url.clone(), not_before: Mutex::new(Instant::now()) })
    }

    /// Waits for `pause`, or as much longer as the receiver has asked for.
    pub(crate) async fn rest(&self, pause: Duration) {
        sleep_until(self.wait_for(Duration::ZERO).max(Instant::now() + pause)).await;
    }

    pub(crate) async fn post(&self, body: Value) -> Result<()> {
        ensure!(self.wait_for(Duration::ZERO) <= Instant::now(), "the webhook has asked for a pause");
        // A webhook's URL is often its secret, and the error is logged.
        let sent = self.client.post(self.url.clone()).json(&body).send().await;
        let answer = sent.map_err(|cause| anyhow::anyhow!(crate::telemetry::one_line(&cause.without_url().into())))?;
        let asked = answer.headers().get(RETRY_AFTER).and_then(|value| pause_of(value.to_str().ok()?));
        self.wait_for(asked.unwrap_or_default().min(LONGEST_PAUSE));
        if answer.status().is_success() { Ok(()) } else { Err(Refused(answer.status()).into()) }
    }

    /// Holds all posts back for at least `pause`, and returns until when.
    fn wait_for(&self, pause: Duration) -> Instant {
        let mut not_before = self.not_before.lock().unwrap_or_else(PoisonError::into_inner);
        *not_before = (*not_before).max(Instant::now() + pause);
        *not_before
    }
}

/// `Retry-After` is seconds or a date.
fn pause_of(retry_after: &str) -> Option<Duration> {
    let seconds = retry_after.trim().parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.or_else(|| httpdate::parse_http_date(retry_after).ok()?.duration_since(std::time::SystemTime::now()).ok())
}

#[cfg(test)]
mod tests {
    use std::time::SystemTime;

    use super::*;

    #[test]
    fn a_pause_is_seconds_or_a_date() {
        assert_eq!([" 60", "-1", "soon"].map(pause_of), [Some(Duration::from_secs(60)), None, None]);
        let in_an_hour = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(3600));
        assert!(pause_of(&in_an_hour).unwrap() > Duration::from_secs(1800));
    }
}
