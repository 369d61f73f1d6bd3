//! Tells people in a chat about runs that need attention, about budgets and jobs, and about their last week.

mod message;

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use loupe_runs::{
    record::Alert,
    value::{ProjectId, TimeZone},
};
use message::Composer;
use reqwest::{StatusCode, Url};
use serde_json::json;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::webhook::{Refused, Webhook};
use crate::{app::App, config::Alerts};

const POLL_INTERVAL: Duration = Duration::from_secs(1);
/// The alerts that come within this time after a message are sent together, as the next one.
const BATCH_WINDOW: Duration = Duration::from_secs(5);
/// The longest delay between tries while the webhook is down.
const MAX_RETRY_DELAY: Duration = Duration::from_secs(30);
/// How often the server checks whether a weekly digest is due.
const DIGEST_CHECK_INTERVAL: Duration = Duration::from_secs(10 * 60);

/// The most characters in a message. Discord takes 2,000.
const MAX_LENGTH: usize = 1900;
/// The most characters in the second try of a message that was refused for its content.
const FALLBACK_LENGTH: usize = 400;

/// Returns the task that delivers to one `[[alerts]]` of the config until `stop`.
///
/// Links begin with `origin`, unless the config has a `public_url`.
pub(crate) fn deliver(
    app: Arc<App>,
    settings: &Alerts,
    origin: &str,
    stop: CancellationToken,
) -> Result<impl Future<Output = ()> + use<>> {
    let config = app.config();
    let base_url = match &config.public_url {
        Some(url) => url.0.as_str(),
        None => origin,
    };
    let channel = Channel {
        app,
        url: settings.webhook.0.clone(),
        webhook: Webhook::new(&settings.webhook.0)?,
        base_url: base_url.trim_end_matches('/').to_owned(),
        projects: settings.projects.as_ref().map(|handles| config.project_ids(handles)),
        digest_zone: if settings.digest.is_some() { Some(settings.time_zone.clone()) } else { None },
    };
    Ok(channel.run(stop))
}

/// One chat channel, and what it subscribes to.
struct Channel {
    app: Arc<App>,
    /// The webhook's URL, which is also the name of the channel's queue of alerts.
    url: Url,
    webhook: Webhook,
    /// What the links in messages begin with.
    base_url: String,
    /// The projects that the channel hears of. `None` stands for all.
    projects: Option<Vec<ProjectId>>,
    /// The time zone of the weekly digest, if the channel gets one.
    digest_zone: Option<TimeZone>,
}

impl Channel {
    async fn run(self, stop: CancellationToken) {
        let mut failures_in_a_row = 0;
        let mut next_digest_check = Instant::now();
        while !stop.is_cancelled() {
            if let Some(zone) = &self.digest_zone
                && next_digest_check <= Instant::now()
            {
                self.queue_digests(zone).await;
                next_digest_check = Instant::now() + DIGEST_CHECK_INTERVAL;
            }

            let pass = self.app.runs.deliver_alerts(self.url.as_str(), |alerts| self.send(alerts)).await;
            if let Err(cause) = &pass {
                tracing::warn!(%cause, "alerts cannot be read");
            }

            let delay = match pass {
                Ok(pass) if pass.failed == 0 => {
                    failures_in_a_row = 0;
                    if pass.delivered > 0 { BATCH_WINDOW } else { POLL_INTERVAL }
                }
                _ => {
                    let backoff = POLL_INTERVAL * (1 + failures_in_a_row / 2);
                    failures_in_a_row += 1;
                    backoff.min(MAX_RETRY_DELAY)
                }
            };
            stop.run_until_cancelled(self.webhook.wait_at_least(delay)).await;
        }
    }

    fn subscribes_to(&self, project: ProjectId) -> bool {
        match &self.projects {
            Some(projects) => projects.contains(&project),
            None => true,
        }
    }

    /// Queues the weekly digest of each project for which one is due.
    async fn queue_digests(&self, zone: &TimeZone) {
        let config = self.app.config();
        for project in config.projects.iter().filter(|project| self.subscribes_to(project.id)) {
            match self.app.runs.queue_digest(&project.into(), self.url.as_str(), zone).await {
                Ok(_) | Err(loupe_runs::Error::ProjectDeleted) => {}
                Err(cause) => tracing::warn!(%cause, "a weekly digest cannot be queued"),
            }
        }
    }

    /// Posts each digest as a message of its own, and all other alerts as one.
    async fn send(&self, mut alerts: Vec<Alert>) -> Result<()> {
        alerts.retain(|alert| self.subscribes_to(alert.project()));
        let mut digests = Vec::new();
        let mut others = Vec::new();
        for alert in alerts {
            match alert {
                Alert::Digest(project, digest) => digests.push((project, digest)),
                other => others.push(other),
            }
        }

        let config = self.app.config();
        let composer = Composer { config: &config, base_url: &self.base_url };
        if !others.is_empty() {
            self.post(|max_length| composer.alerts(&others, max_length)).await?;
        }
        for (project, digest) in digests {
            self.post(|max_length| composer.weekly_digest(project, &digest, max_length)).await?;
        }
        Ok(())
    }

    /// Posts the text that `compose` writes for a given length, and a shorter one if the webhook refuses its content.
    async fn post(&self, compose: impl Fn(usize) -> String) -> Result<()> {
        match self.webhook.post(json!({ "text": compose(MAX_LENGTH) })).await {
            Err(cause) if is_content_refused(&cause) => {
                self.webhook.post(json!({ "text": compose(FALLBACK_LENGTH) })).await
            }
            outcome => outcome,
        }
    }
}

fn is_content_refused(error: &anyhow::Error) -> bool {
    matches!(
        error.downcast_ref(),
        Some(Refused(StatusCode::BAD_REQUEST | StatusCode::PAYLOAD_TOO_LARGE | StatusCode::UNPROCESSABLE_ENTITY))
    )
}
