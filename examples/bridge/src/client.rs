//! Requests to the server, and when to repeat them.

use std::time::Duration;

use reqwest::{
    Response, StatusCode, Url,
    header::{AUTHORIZATION, HeaderMap, RETRY_AFTER},
    redirect::Policy,
};
use serde_json::Value;
use tokio::{sync::mpsc, task::JoinHandle, time::sleep};

use crate::{Options, say};

const TIMEOUT: Duration = Duration::from_secs(10);
/// Ten retries over four minutes.
const RETRY_WAITS_SECONDS: [u64; 10] = [1, 2, 4, 8, 15, 30, 45, 45, 45, 45];

/// A `PUT` below `/api`. Each is safe to repeat.
pub(crate) struct Request {
    /// What a message calls it.
    pub(crate) name: String,
    pub(crate) path: String,
    pub(crate) body: Value,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    #[error("no answer from {origin} ({cause}): check that the server runs, and --url")]
    Unreachable { origin: String, cause: String },
    #[error("the server answered {status}")]
    Busy { status: StatusCode, retry_after: Duration },
    /// It would be refused again.
    #[error("{0}")]
    Refused(String),
}

#[derive(Clone)]
pub(crate) struct Client {
    http: reqwest::Client,
    base: Url,
}

impl Client {
    pub(crate) fn new(options: &Options) -> anyhow::Result<Self> {
        // It fails only where the process has chosen a provider already.
        #[allow(deprecated, reason = "the other provider takes minutes to build, and sqlx brings this one")]
        rustls::crypto::ring::default_provider().install_default().ok();
        let headers = HeaderMap::from_iter([(AUTHORIZATION, options.token.to_header()?)]);
        let http = reqwest::Client::builder().default_headers(headers).redirect(Policy::none()).timeout(TIMEOUT);
        Ok(Self { http: http.build()?, base: options.url.clone() })
    }

    /// Tries once.
    pub(crate) async fn send(&self, request: &Request) -> Result<Response, Failure> {
        let mut url = self.base.clone();
        url.set_path(&format!("{}/api/{}", self.base.path().trim_end_matches('/'), request.path));
        let answer = self.http.put(url).json(&request.body).send().await.map_err(|error| Failure::Unreachable {
            origin: self.base.origin().ascii_serialization(),
            cause: anyhow::Error::from(error).root_cause().to_string(),
        })?;
        match answer.status() {
            status if status.is_success() => Ok(answer),
            status if status.is_server_error() || matches!(status.as_u16(), 408 | 429) => {
                let seconds = answer.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
                Err(Failure::Busy { status, retry_after: Duration::from_secs(seconds.unwrap_or(0).min(60)) })
            }
            status => Err(Failure::Refused(explain(status, &answer.json().await.unwrap_or_default()))),
        }
    }

    /// Tries until the request is taken, or fails in a way that is `final`, or the retries are used up.
    pub(crate) async fn deliver(&self, request: &Request, is_final: fn(&Failure) -> bool) -> Result<(), Failure> {
        let mut waits = RETRY_WAITS_SECONDS.into_iter().map(Duration::from_secs);
        while let Err(failure) = self.send(request).await {
            let Some(mut wait) = waits.next().filter(|_| !is_final(&failure)) else { return Err(failure) };
            if let Failure::Busy { retry_after, .. } = failure {
                wait = wait.max(retry_after);
            }
            say(format_args!("{} will be sent again in {} s: {failure}", request.name, wait.as_secs()));
            sleep(wait).await;
        }
        Ok(())
    }
}

fn explain(status: StatusCode, body: &Value) -> String {
    match (status.as_u16(), body["error"].as_str()) {
        (401, _) => "the server does not know the token: check --token".into(),
        (403, Some("insufficient_scope")) => "the token lacks the scope `agent`: check --token".into(),
        (404, Some("project_not_found")) => "the token's account owns no such project: check --project".into(),
        (300..=399 | 404 | 405, None) => {
            format!("the server answered {status}: check --url, and that the flag agent.push.enabled is on")
        }
        _ => format!("the server answered {status}: {body}"),
    }
}

/// Delivers requests in order, in the background, so that a server which is down never holds up the command.
pub(crate) struct Outbox {
    queue: mpsc::UnboundedSender<Request>,
    courier: JoinHandle<()>,
}

impl Outbox {
    pub(crate) fn new(client: Client) -> Self {
        let (queue, mut queued) = mpsc::unbounded_channel::<Request>();
        let courier = tokio::spawn(async move {
            while let Some(request) = queued.recv().await {
                if let Err(failure) = client.deliver(&request, |failure| matches!(failure, Failure::Refused(_))).await {
                    say(format_args!("{} was dropped: {failure}", request.name));
                }
            }
        });
        Self { queue, courier }
    }

    pub(crate) fn post(&self, request: Request) {
        // The courier listens for as long as the queue exists.
        self.queue.send(request).ok();
    }

    /// Waits until everything is delivered or dropped.
    pub(crate) async fn close(self) {
        drop(self.queue);
        self.courier.await.ok();
    }
}
