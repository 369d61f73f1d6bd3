//! Reading a body within bounds on its size, on its pace, and on [memory](crate::room).

use std::time::Duration;

use axum::{
    body::{Body, Bytes, HttpBody},
    http::{HeaderMap, StatusCode, header::CONTENT_TYPE},
};
use futures_util::TryStreamExt;
use loupe_runs::report::ReportError;
use tokio::time::{Instant, timeout_at};

use crate::{
    ApiError, HostError,
    room::{self, KIB, MIB, Room, Taken},
};

pub(crate) const REPORT_LIMIT: usize = MIB;
pub(crate) const OUTPUT_LIMIT: usize = 4 * MIB;
pub(crate) const IMPORT_LIMIT: usize = 4 * MIB;
pub(crate) const HEARTBEAT_LIMIT: usize = 8 * MIB;
/// A valid batch reaches 68 MB.
pub(crate) const TOOL_CALLS_LIMIT: usize = 80 * MIB;

/// What a body that does not state its length is taken for, until it is longer.
const USUAL: usize = 64 * KIB;
/// A body has this long, and a second more for each [`SLOWEST_PACE`] bytes that have come.
const GRACE: Duration = Duration::from_secs(10);
const SLOWEST_PACE: usize = 64 * 1024;
/// A larger body would keep the runtime's thread from other requests for over a millisecond.
const PARSED_IN_PLACE: usize = 256 * 1024;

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
        (room, holder): (&Room, &str),
        parse: fn(&[u8]) -> Result<T, ReportError>,
    ) -> Result<(T, Taken), ApiError> {
        if !self.is_json {
            let detail = "the Content-Type must be application/json";
            return Err(ApiError::problem(StatusCode::UNSUPPORTED_MEDIA_TYPE, detail));
        }
        let (bytes, reservation) = collect(self.body, limit, room, holder).await?;
        let is_small = bytes.len() <= PARSED_IN_PLACE;
        // The reservation travels with the bytes, which outlive a request that is cancelled.
        let parse = move || Ok((parse(&bytes)?, reservation));
        if is_small { parse() } else { tokio::task::spawn_blocking(parse).await.map_err(HostError::from)? }
    }
}

pub(crate) async fn collect(body: Body, limit: usize, room: &Room, holder: &str) -> Result<(Vec<u8>, Taken), ApiError> {
    let announced = body.size_hint().exact().map(|length| usize::try_from(length).unwrap_or(usize::MAX));
    let within_limit = |length: usize| {
        let (amount, unit) = if limit < MIB { (limit / KIB, "KiB") } else { (limit / MIB, "MiB") };
        let detail = || format!("the body is over this route's limit of {amount} {unit}");
        (length <= limit).then_some(length).ok_or_else(|| ApiError::problem(StatusCode::PAYLOAD_TOO_LARGE, detail()))
    };
    let mut room_for = within_limit(announced.unwrap_or(USUAL.min(limit)))?;
    let mut reservation = room.take(holder, room::for_body(room_for)).await?;
    let (mut chunks, mut bytes) = (body.into_data_stream(), Vec::with_capacity(announced.unwrap_or(0)));
    let (mut began, mut chunk) = (Instant::now(), Bytes::new());
    loop {
        let length = within_limit(bytes.len() + chunk.len())?;
        if length > room_for {
            room_for = if length <= REPORT_LIMIT { REPORT_LIMIT.min(limit) } else { limit };
            (reservation, began) = (room.take(holder, room::for_body(room_for)).await?, Instant::now());
            bytes.reserve_exact(room_for - bytes.len());
        }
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
