//! Telling people in a chat of runs that need attention, of budgets and jobs, and of their last week.

mod message;

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use loupe_runs::{
    record::Alert,
    value::{ProjectId, TimeZone},
};
use message::Message;
use reqwest::StatusCode;
use serde_json::json;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::{
    app::App,
    config::Alerts,
    webhook::{Receiver, Refused},
};

const POLL: Duration = Duration::from_secs(1);
/// What comes within this after a message is sent as one.
const BETWEEN_MESSAGES: Duration = Duration::from_secs(5);
/// The longest pause between tries while the receiver is down.
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// The lengths of a message, in characters, in the order in which they are tried. Discord takes 2,000.
const LENGTHS: [usize; 2] = [1900, 400];
/// How often the server looks whether a weekly digest is due.
const LOOK_FOR_DIGESTS_EVERY: Duration = Duration::from_secs(10 * 60);

/// Delivers until `stop`. Links begin with `origin` unless the config has a `public_url`.
pub(crate) fn deliver(
    app: Arc<App>,
    alerts: &Alerts,
    origin: &str,
    stop: CancellationToken,
) -> Result<impl Future<Output = ()> + use<>> {
    let (url, config) = (alerts.webhook.0.clone(), app.config());
    let base = config.public_url.as_ref().map_or(origin, |url| url.0.as_str()).trim_end_matches('/').to_owned();
    let only: Option<Vec<_>> =
        alerts.projects.as_ref().map(|handles| handles.iter().filter_map(|it| Some(config.project(it)?.id)).collect());
    let receiver = Receiver::at(&url)?;
    let digest_zone = alerts.digest.map(|_| alerts.time_zone.clone());
    Ok(async move {
        let mut failures = 0;
        let mut next_look = Instant::now();
        while !stop.is_cancelled() {
            if let Some(zone) = &digest_zone
                && next_look <= Instant::now()
            {
                queue_digests(&app, url.as_str(), only.as_deref(), zone).await;
                next_look = Instant::now() + LOOK_FOR_DIGESTS_EVERY;
            }
            let pass = app.runs.deliver_alerts(url.as_str(), async |mut alerts| {
                alerts.retain(|alert| only.as_ref().is_none_or(|only| only.contains(&alert.project())));
                send(&receiver, &Message { config: &app.config(), base: &base }, alerts).await
            });
            let pass = pass.await.inspect_err(|cause| tracing::warn!(%cause, "alerts cannot be read"));
            let pause;
            (failures, pause) = match pass {
                Ok(pass) if pass.failed == 0 => (0, if pass.delivered > 0 { BETWEEN_MESSAGES } else { POLL }),
                _ => (failures + 1, (POLL * (1 + failures / 2)).min(LONGEST_PAUSE)),
            };
            stop.run_until_cancelled(receiver.rest(pause)).await;
        }
    })
}

/// `only` are the projects that the receiver hears of, unless those are all.
async fn queue_digests(app: &App, receiver: &str, only: Option<&[ProjectId]>, zone: &TimeZone) {
    let config = app.config();
    for project in config.projects.iter().filter(|project| only.is_none_or(|only| only.contains(&project.id))) {
        match app.runs.queue_digest(&project.into(), receiver, zone).await {
            Ok(_) | Err(loupe_runs::Error::ProjectDeleted) => {}
            Err(cause) => tracing::warn!(%cause, "a weekly digest cannot be queued"),
        }
    }
}

/// Each digest is a message of its own, and all other alerts are one.
async fn send(receiver: &Receiver, message: &Message<'_>, alerts: Vec<Alert>) -> Result<()> {
    let mut others = Vec::new();
    let mut digests = Vec::new();
    for alert in alerts {
        match alert {
            Alert::Digest(project, digest) => digests.push((project, digest)),
            other => others.push(other),
        }
    }
    if !others.is_empty() {
        post(receiver, |length| message.of(&others, length)).await?;
    }
    for (project, digest) in digests {
        post(receiver, |length| message.weekly(project, &digest, length)).await?;
    }
    Ok(())
}

/// Sends a shorter text where the webhook refuses the first for what it holds.
async fn post(receiver: &Receiver, text_of_length: impl Fn(usize) -> String) -> Result<()> {
    let [usual, short] = LENGTHS;
    let posted = receiver.post(json!({ "text": text_of_length(usual) })).await;
    match posted.as_ref().err().and_then(|cause| cause.downcast_ref()) {
        Some(Refused(StatusCode::BAD_REQUEST | StatusCode::PAYLOAD_TOO_LARGE | StatusCode::UNPROCESSABLE_ENTITY)) => {
            receiver.post(json!({ "text": text_of_length(short) })).await
        }
        _ => posted,
    }
}
