//! A client for one webhook, which obeys its `Retry-After`.

use std::{
    sync::{Mutex, MutexGuard, PoisonError},
    time::{Duration, SystemTime},
};

use anyhow::{Result, anyhow, ensure};
use reqwest::{Client, Response, StatusCode, Url, header::RETRY_AFTER};
use serde_json::Value;
use tokio::time::{Instant, sleep_until};

use crate::{monitoring::logging, net::outbound::http_client};

const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_RETRY_AFTER: Duration = Duration::from_secs(3600);

pub(super) struct Webhook {
    client: Client,
    url: Url,
    /// Nothing is posted before this time. A chat service turns off a webhook whose sender ignores `Retry-After`.
    paused_until: Mutex<Instant>,
}

/// A webhook has answered with this status, which is not a success.
#[derive(Debug, thiserror::Error)]
#[error("the webhook answered {0}")]
pub(super) struct Refused(pub(super) StatusCode);

impl Webhook {
    pub(super) fn new(url: &Url) -> Result<Self> {
        let client = http_client(url).timeout(REQUEST_TIMEOUT).build()?;
        Ok(Self { client, url: url.clone(), paused_until: Mutex::new(Instant::now()) })
    }

    /// Posts `body`. During a pause that the webhook has asked for, it fails and sends nothing.
    pub(super) async fn post(&self, body: Value) -> Result<()> {
        ensure!(*self.paused_until() <= Instant::now(), "the webhook has asked for a pause");

        let sent = self.client.post(self.url.clone()).json(&body).send().await;
        // A webhook's URL is often its secret, and the error is logged.
        let response = sent.map_err(|cause| anyhow!(logging::one_line(&cause.without_url().into())))?;

        if let Some(pause) = requested_pause(&response) {
            self.pause_for(pause.min(MAX_RETRY_AFTER));
        }
        if !response.status().is_success() {
            return Err(Refused(response.status()).into());
        }
        Ok(())
    }

    /// Waits for `delay`, or longer if the webhook has asked for a longer pause.
    pub(super) async fn wait_at_least(&self, delay: Duration) {
        let paused_until = *self.paused_until();
        sleep_until(paused_until.max(Instant::now() + delay)).await;
    }

    /// Holds all posts back for at least `pause`.
    fn pause_for(&self, pause: Duration) {
        let mut paused_until = self.paused_until();
        *paused_until = (*paused_until).max(Instant::now() + pause);
    }

    fn paused_until(&self) -> MutexGuard<'_, Instant> {
        self.paused_until.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn requested_pause(response: &Response) -> Option<Duration> {
    parse_retry_after(response.headers().get(RETRY_AFTER)?.to_str().ok()?)
}

/// `Retry-After` holds a number of seconds or a date.
fn parse_retry_after(value: &str) -> Option<Duration> {
    if let Ok(seconds) = value.trim().parse() {
        return Duration::try_from_secs_f64(seconds).ok();
    }
    let date = httpdate::parse_http_date(value).ok()?;
    date.duration_since(SystemTime::now()).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        assert_eq!([" 60", "-1", "soon"].map(parse_retry_after), [Some(Duration::from_secs(60)), None, None]);
        let in_an_hour = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(3600));
        assert!(parse_retry_after(&in_an_hour).unwrap() > Duration::from_secs(1800));
    }
}
