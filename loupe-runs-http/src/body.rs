//! Reading a body within bounds on its size, on its pace, and on the memory that all large bodies take together.

use std::{sync::Arc, time::Duration};

use axum::{
    body::{Body, Bytes, HttpBody},
    http::{HeaderMap, StatusCode, header::CONTENT_TYPE},
};
use futures_util::TryStreamExt;
use loupe_runs::report::ReportError;
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    time::{Instant, timeout, timeout_at},
};

use crate::{ApiError, HostError};

const MIB: usize = 1 << 20;
pub(crate) const REPORT_LIMIT: usize = MIB;
pub(crate) const HEARTBEAT_LIMIT: usize = 8 * MIB;
/// A valid batch reaches 68 MB.
pub(crate) const TOOL_CALLS_LIMIT: usize = 80 * MIB;

/// A body up to this size needs no reservation, so no report waits behind a large batch.
const UNRESERVED: usize = REPORT_LIMIT;
/// Two of the largest bodies. Parsing and storing one takes about three times its size.
const BUDGET: usize = 2 * TOOL_CALLS_LIMIT;
const WAIT_FOR_ROOM: Duration = Duration::from_secs(30);
/// A body has this long, and a second more for each [`SLOWEST_PACE`] bytes that have come.
const GRACE: Duration = Duration::from_secs(10);
const SLOWEST_PACE: usize = 64 * 1024;
/// A larger body would keep the runtime's thread from other requests for over a millisecond.
const PARSED_IN_PLACE: usize = 256 * 1024;

/// The bytes that large bodies may take at once.
#[derive(Clone)]
pub(crate) struct BodyBudget(Arc<Semaphore>);

pub(crate) type Reservation = Option<OwnedSemaphorePermit>;

impl BodyBudget {
    pub(crate) fn new() -> Self {
        Self(Arc::new(Semaphore::new(BUDGET)))
    }

    async fn reserve(&self, bytes: usize) -> Result<OwnedSemaphorePermit, ApiError> {
        let room = Arc::clone(&self.0).acquire_many_owned(u32::try_from(bytes).unwrap_or(u32::MAX));
        let room = timeout(WAIT_FOR_ROOM, room).await.ok().and_then(Result::ok);
        room.ok_or_else(|| ApiError::unavailable("too many large bodies are being read; send the request again"))
    }
}

/// A body of which nothing was read yet.
pub(crate) struct Unread {
    is_json: bool,
    body: Body,
}

impl Unread {
    pub(crate) fn new(headers: &HeaderMap, body: Body) -> Self {
        let media_type = headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok()?.split(';').next());
        Self { is_json: media_type.is_some_and(|name| name.trim().eq_ignore_ascii_case("application/json")), body }
    }

    pub(crate) async fn parse<T: Send + 'static>(
        self,
        limit: usize,
        budget: &BodyBudget,
        parse: fn(&[u8]) -> Result<T, ReportError>,
    ) -> Result<(T, Reservation), ApiError> {
        if !self.is_json {
            let detail = "the Content-Type must be application/json";
            return Err(ApiError::problem(StatusCode::UNSUPPORTED_MEDIA_TYPE, detail));
        }
        let (bytes, reservation) = collect(self.body, limit, budget).await?;
        let is_small = bytes.len() <= PARSED_IN_PLACE;
        // The reservation travels with the bytes, which outlive a request that is cancelled.
        let parse = move || Ok((parse(&bytes)?, reservation));
        if is_small { parse() } else { tokio::task::spawn_blocking(parse).await.map_err(HostError::from)? }
    }
}

pub(crate) async fn collect(body: Body, limit: usize, budget: &BodyBudget) -> Result<(Vec<u8>, Reservation), ApiError> {
    let announced = body.size_hint().exact().map(|length| usize::try_from(length).unwrap_or(usize::MAX));
    let (mut chunks, mut bytes, mut reservation) = (body.into_data_stream(), Vec::new(), None);
    let (mut began, mut chunk) = (Instant::now(), Bytes::new());
    loop {
        let expected = announced.unwrap_or(0).max(bytes.len() + chunk.len());
        if expected > limit {
            let (amount, unit) = if limit < MIB { (limit / 1024, "KiB") } else { (limit / MIB, "MiB") };
            let detail = format!("the body is over this route's limit of {amount} {unit}");
            return Err(ApiError::problem(StatusCode::PAYLOAD_TOO_LARGE, detail));
        }
        if expected > UNRESERVED && reservation.is_none() {
            reservation = Some(budget.reserve(announced.unwrap_or(limit)).await?);
            began = Instant::now();
        }
        bytes.reserve(expected - bytes.len());
        bytes.extend_from_slice(&chunk);

        let deadline = began + GRACE + Duration::from_secs((bytes.len() / SLOWEST_PACE) as u64);
        chunk = match timeout_at(deadline, chunks.try_next()).await {
            Ok(Ok(Some(next))) => next,
            Ok(Ok(None)) => return Ok((bytes, reservation)),
            // 408 is a 4xx that a bridge retries.
            Ok(Err(_)) => return Err(ApiError::problem(StatusCode::REQUEST_TIMEOUT, "the body broke off")),
            Err(_) => return Err(ApiError::problem(StatusCode::REQUEST_TIMEOUT, "the body came too slowly")),
        };
    }
}
