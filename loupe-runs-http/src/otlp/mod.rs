//! The receiver of the logs that agents export over OpenTelemetry: OTLP/HTTP, as JSON or protobuf, plain or gzip.
//!
//! It knows no agent. The host's [`LogDecoder`] says what a record means.

mod encoding;
mod record;
mod rejected;

use std::{io::Read, sync::Arc};

use axum::{
    Router,
    body::Body,
    extract::{Request, State},
    http::{HeaderMap, StatusCode, header::CONTENT_ENCODING},
    response::Response,
    routing::post,
};
use flate2::read::MultiGzDecoder;
use loupe_runs::{Project, report::TelemetryEvent};
use tokio::task::spawn_blocking;

pub use self::record::LogRecord;
use self::{encoding::Encoding, rejected::Rejected};
use crate::{
    Api, ApiError, Grant, HostError, Scope,
    memory::{MIB, Reservation, estimate},
    rate_limit::Quota,
    request::body::{self, MAX_PARSED_INLINE},
};

/// The most bytes that a body may have, both as it is sent and decompressed.
const BODY_LIMIT: usize = 8 * MIB;
const PROJECT_HEADER: &str = "Loupe-Project";

/// Says what a log record means.
pub trait LogDecoder: Send + Sync + 'static {
    /// The event in a record; `None` for a record that tells nothing of a run, as most do.
    ///
    /// # Errors
    /// Why the record is refused. The sender gets this text, and the other records are still taken.
    fn decode(&self, record: &LogRecord<'_>) -> Result<Option<TelemetryEvent>, String>;
}

impl Api {
    /// `POST /v1/logs`, which takes [telemetry](loupe_runs::Reports::telemetry).
    ///
    /// It needs the scope `agent`. The project is the one that the header `Loupe-Project` names, or else the only one
    /// that the token may report to. A post that tells of a run counts against the rate limit of progress.
    pub fn otlp_routes<S: Clone + Send + Sync + 'static>(&self, decoder: impl LogDecoder) -> Router<S> {
        let receiver = Receiver { api: self.clone(), decoder: Arc::new(decoder) };
        Router::new().route("/v1/logs", post(export)).with_state(Arc::new(receiver))
    }
}

struct Receiver {
    api: Api,
    decoder: Arc<dyn LogDecoder>,
}

async fn export(State(receiver): State<Arc<Receiver>>, request: Request) -> Response {
    let (head, body) = request.into_parts();
    let encoding = Encoding::of(&head.headers);
    let result = receiver.receive(&head.headers, encoding, body).await;

    let encoding = encoding.unwrap_or(Encoding::Json);
    match result {
        Ok(rejected) => encoding.success(&rejected),
        Err(error) => encoding.failure(error),
    }
}

impl Receiver {
    /// Stores the events in a post, and returns the records that it has left out.
    async fn receive(&self, headers: &HeaderMap, encoding: Option<Encoding>, body: Body) -> Result<Rejected, ApiError> {
        let grant = self.api.authorize(headers, Scope::Agent).await?;
        self.api.ensure_push_is_on().await?;
        let project = self.project(&grant, headers).await?;
        let Some(encoding) = encoding else {
            return Err(unsupported("Content-Type", "application/json or application/x-protobuf"));
        };

        let payload = self.read_payload(&grant, headers, body).await?;
        let mut decoded = if payload.is_small() {
            payload.decode(encoding, &*self.decoder)?
        } else {
            let decoder = Arc::clone(&self.decoder);
            spawn_blocking(move || payload.decode(encoding, &*decoder)).await.map_err(HostError::from)??
        };

        if !decoded.events.is_empty() {
            self.api.check_rate_limit(&grant, Quota::Progress).await?;
            let receipt = self.api.runs.reports().telemetry(&project, decoded.events).await?;
            decoded.rejected.add(receipt.refused, "its session is another person's");
        }
        Ok(decoded.rejected)
    }

    /// The project that the header names, or else the only one that the token may report to.
    async fn project(&self, grant: &Grant, headers: &HeaderMap) -> Result<Project, ApiError> {
        if let Some(handle) = headers.get(PROJECT_HEADER)
            && !handle.is_empty()
        {
            return self.api.project_to_report_to(grant, String::from_utf8_lossy(handle.as_bytes()).trim()).await;
        }
        match self.api.reportable_projects(grant).await?.in_reach[..] {
            [] => Err(ApiError::project_not_found()),
            [only] => self.api.project_to_report_to(grant, &only.to_string()).await,
            _ => {
                let detail = format!("the token reaches several projects: name one in the header {PROJECT_HEADER}");
                Err(ApiError::problem(StatusCode::BAD_REQUEST, detail))
            }
        }
    }

    /// Reads the body, and reserves the memory that decoding it can need.
    async fn read_payload(&self, grant: &Grant, headers: &HeaderMap, body: Body) -> Result<Payload, ApiError> {
        let memory = &self.api.memory;
        let is_gzip = is_gzip(headers)?;
        let (bytes, reservation) = body::collect(body, BODY_LIMIT, memory, &grant.token_id).await?;
        if !is_gzip {
            return Ok(Payload { bytes, is_gzip: false, reservation });
        }

        // Most bodies are small also when they are decompressed, and need neither much memory nor another thread.
        let start = decompress(&bytes, MAX_PARSED_INLINE)?;
        drop(reservation);
        if start.len() <= MAX_PARSED_INLINE {
            let reservation = memory.reserve(&grant.token_id, estimate::body(start.len())).await?;
            return Ok(Payload { bytes: start, is_gzip: false, reservation });
        }
        let reservation = memory.reserve(&grant.token_id, estimate::body(BODY_LIMIT)).await?;
        Ok(Payload { bytes, is_gzip: true, reservation })
    }
}

/// The body of a post. It owns its reservation, since a task that decodes it outlives a request that is cancelled.
struct Payload {
    bytes: Vec<u8>,
    /// Whether `bytes` are still compressed. They are only if they are large once decompressed.
    is_gzip: bool,
    reservation: Reservation,
}

/// What the records of a post come to.
struct Decoded {
    events: Vec<TelemetryEvent>,
    rejected: Rejected,
    _reservation: Reservation,
}

impl Payload {
    /// Whether the payload may be decoded on the runtime's own thread.
    fn is_small(&self) -> bool {
        !self.is_gzip && self.bytes.len() <= MAX_PARSED_INLINE
    }

    fn decode(mut self, encoding: Encoding, decoder: &dyn LogDecoder) -> Result<Decoded, ApiError> {
        if self.is_gzip {
            self.bytes = decompress(&self.bytes, BODY_LIMIT)?;
            body::check_length(self.bytes.len(), BODY_LIMIT)?;
        }

        let mut events = Vec::new();
        let mut rejected = Rejected::default();
        encoding.for_each_record(&self.bytes, &mut |record| match record {
            Ok(record) => match decoder.decode(&record) {
                Ok(Some(event)) => events.push(event),
                Ok(None) => {}
                Err(reason) => rejected.add(1, &reason),
            },
            Err(reason) => rejected.add(1, reason),
        })?;
        Ok(Decoded { events, rejected, _reservation: self.reservation })
    }
}

/// Whether the `Content-Encoding` is gzip. Any other compression is refused.
fn is_gzip(headers: &HeaderMap) -> Result<bool, ApiError> {
    let Some(coding) = headers.get(CONTENT_ENCODING) else { return Ok(false) };
    match coding.as_bytes().trim_ascii().to_ascii_lowercase().as_slice() {
        b"" | b"identity" => Ok(false),
        b"gzip" => Ok(true),
        _ => Err(unsupported("Content-Encoding", "gzip, or absent")),
    }
}

fn unsupported(header: &str, expected: &str) -> ApiError {
    ApiError::problem(StatusCode::UNSUPPORTED_MEDIA_TYPE, format!("the {header} must be {expected}"))
}

/// Decompresses at most `limit` bytes and one more, so that the caller can tell whether there are more than `limit`.
fn decompress(gzip: &[u8], limit: usize) -> Result<Vec<u8>, ApiError> {
    let mut bytes = Vec::new();
    match MultiGzDecoder::new(gzip).take(limit as u64 + 1).read_to_end(&mut bytes) {
        Ok(_) => Ok(bytes),
        Err(cause) => Err(ApiError::problem(StatusCode::BAD_REQUEST, format!("the body is not gzip: {cause}"))),
    }
}
