//! The receiver of the logs that agents export over OpenTelemetry: OTLP/HTTP, as JSON or protobuf, plain or gzip.
//!
//! It knows no agent. The host's [`LogDecoder`] says what a record means.

mod encoding;
mod record;

use std::{io::Read, sync::Arc};

use axum::{
    Router,
    body::Body,
    extract::{Request, State},
    http::{HeaderMap, StatusCode, header::CONTENT_ENCODING},
    response::Response,
    routing::post,
};
use encoding::Encoding;
use flate2::read::MultiGzDecoder;
use loupe_runs::{Project, report::TelemetryEvent};
pub use record::LogRecord;
use tokio::task::spawn_blocking;

use crate::{
    Api, ApiError, Grant, HostError, Scope,
    body::{self, PARSED_IN_PLACE},
    bridge::call::{Quota, count, ensure_push_is_on},
    room::{self, MIB},
};

/// The most bytes of a body, both as it is sent and unpacked.
const LIMIT: usize = 8 * MIB;
const PROJECT_HEADER: &str = "Loupe-Project";

/// Says what a log record means.
pub trait LogDecoder: Send + Sync + 'static {
    /// The event in a record; `None` for a record that tells nothing of a run, as most do.
    ///
    /// # Errors
    /// Why the record is refused. The sender gets this text, and the other records count.
    fn decode(&self, record: &LogRecord<'_>) -> Result<Option<TelemetryEvent>, String>;
}

impl Api {
    /// `POST /v1/logs`, which takes [telemetry](loupe_runs::Reports::telemetry).
    ///
    /// It needs the scope `agent`. The project is the one that the header `Loupe-Project` names, else the only one that the
    /// token may report to. A post that tells of a run counts against the limit of progress.
    pub fn otlp_routes<S: Clone + Send + Sync + 'static>(&self, decoder: impl LogDecoder) -> Router<S> {
        let receiver = Receiver { api: self.clone(), decoder: Arc::new(decoder) };
        Router::new().route("/v1/logs", post(export)).with_state(Arc::new(receiver))
    }
}

struct Receiver {
    api: Api,
    decoder: Arc<dyn LogDecoder>,
}

/// The records of a post that were refused.
#[derive(Default)]
struct Refused {
    count: usize,
    /// Why the first was.
    reason: String,
}

impl Refused {
    fn add(&mut self, count: usize, reason: &str) {
        if self.count == 0 {
            self.reason = format!("a record is left out, since {reason}");
        }
        self.count += count;
    }
}

async fn export(State(receiver): State<Arc<Receiver>>, request: Request) -> Response {
    let (head, body) = request.into_parts();
    let encoding = Encoding::of(&head.headers);
    let answer = receiver.take(&head.headers, encoding, body).await;
    let encoding = encoding.unwrap_or(Encoding::Json);
    match answer {
        Ok(refused) => encoding.success(&refused),
        Err(error) => encoding.failure(error),
    }
}

impl Receiver {
    async fn take(&self, headers: &HeaderMap, encoding: Option<Encoding>, body: Body) -> Result<Refused, ApiError> {
        let api = &self.api;
        let grant = api.authorize(headers, Scope::Agent).await?;
        ensure_push_is_on(api).await?;
        let project = self.project(&grant, headers).await?;
        let encoding =
            encoding.ok_or_else(|| unsupported("Content-Type", "application/json or application/x-protobuf"))?;
        let is_packed = is_packed(headers)?;

        let (mut bytes, mut reservation) = body::collect(body, LIMIT, &api.room, &grant.token_id).await?;
        // Most bodies are small when they are unpacked, and need neither more room nor another thread.
        let mut is_packed_and_large = false;
        if is_packed {
            let start = unpack(&bytes, PARSED_IN_PLACE)?;
            is_packed_and_large = start.len() > PARSED_IN_PLACE;
            drop(reservation);
            let room_for = if is_packed_and_large { LIMIT } else { start.len() };
            reservation = api.room.take(&grant.token_id, room::for_body(room_for)).await?;
            if !is_packed_and_large {
                bytes = start;
            }
        }

        let is_small = !is_packed_and_large && bytes.len() <= PARSED_IN_PLACE;
        let decoder = Arc::clone(&self.decoder);
        // The reservation travels with the bytes, which outlive a request that is cancelled.
        let read = move || {
            if is_packed_and_large {
                bytes = unpack(&bytes, LIMIT)?;
                body::within(LIMIT, bytes.len())?;
            }
            Ok::<_, ApiError>((events_in(&bytes, encoding, &*decoder)?, reservation))
        };
        let ((events, mut refused), _reservation) =
            if is_small { read()? } else { spawn_blocking(read).await.map_err(HostError::from)?? };

        if !events.is_empty() {
            count(api, &grant, Quota::Progress).await?;
            let receipt = api.runs.reports().telemetry(&project, events).await?;
            refused.add(receipt.refused, "its session is another person's");
        }
        Ok(refused)
    }

    async fn project(&self, grant: &Grant, headers: &HeaderMap) -> Result<Project, ApiError> {
        if let Some(named) = headers.get(PROJECT_HEADER).filter(|value| !value.is_empty()) {
            return self.api.project_to_report_to(grant, String::from_utf8_lossy(named.as_bytes()).trim()).await;
        }
        match self.api.reported_to_by(grant).await?.within[..] {
            [] => Err(ApiError::project_not_found()),
            [only] => self.api.project_to_report_to(grant, &only.to_string()).await,
            _ => {
                let detail = format!("the token reaches several projects: name one in the header {PROJECT_HEADER}");
                Err(ApiError::problem(StatusCode::BAD_REQUEST, detail))
            }
        }
    }
}

fn is_packed(headers: &HeaderMap) -> Result<bool, ApiError> {
    let coding = headers.get(CONTENT_ENCODING).map(|value| value.as_bytes().trim_ascii().to_ascii_lowercase());
    match coding.as_deref() {
        None | Some(b"" | b"identity") => Ok(false),
        Some(b"gzip") => Ok(true),
        Some(_) => Err(unsupported("Content-Encoding", "gzip, or absent")),
    }
}

fn unsupported(header: &str, wanted: &str) -> ApiError {
    ApiError::problem(StatusCode::UNSUPPORTED_MEDIA_TYPE, format!("the {header} must be {wanted}"))
}

/// All of it, or one byte more than `enough`.
fn unpack(packed: &[u8], enough: usize) -> Result<Vec<u8>, ApiError> {
    let mut bytes = Vec::new();
    match MultiGzDecoder::new(packed).take(enough as u64 + 1).read_to_end(&mut bytes) {
        Ok(_) => Ok(bytes),
        Err(cause) => Err(ApiError::problem(StatusCode::BAD_REQUEST, format!("the body is not gzip: {cause}"))),
    }
}

fn events_in(
    body: &[u8],
    encoding: Encoding,
    decoder: &dyn LogDecoder,
) -> Result<(Vec<TelemetryEvent>, Refused), ApiError> {
    let mut events = Vec::new();
    let mut refused = Refused::default();
    encoding.for_each_record(body, &mut |record| match record
        .map_err(str::to_owned)
        .and_then(|record| decoder.decode(&record))
    {
        Ok(event) => events.extend(event),
        Err(reason) => refused.add(1, &reason),
    })?;
    Ok((events, refused))
}
