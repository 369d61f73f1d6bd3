//! Reading a body within bounds on its size, on its pace, and on [memory](crate::room).

use std::{io, time::Duration};

use axum::{
    body::{Body, BodyDataStream, Bytes, HttpBody},
    http::{HeaderMap, StatusCode, header::CONTENT_TYPE},
};
use futures_util::TryStreamExt;
use loupe_runs::report::{ReportError, ToolCallBatch};
use tokio::{
    sync::mpsc,
    task::spawn_blocking,
    time::{Instant, timeout_at},
};

use crate::{
    ApiError, HostError,
    room::{self, KIB, MIB, Room, Taken},
};

pub(crate) const REPORT_LIMIT: usize = MIB;
pub(crate) const OUTPUT_LIMIT: usize = 4 * MIB;
pub(crate) const IMPORT_LIMIT: usize = 4 * MIB;
pub(crate) const HEARTBEAT_LIMIT: usize = 8 * MIB;
/// A valid batch reaches 68 MB.
const TOOL_CALLS_LIMIT: usize = 80 * MIB;

/// What a body that does not state its length is taken for, until it is longer.
const USUAL: usize = 64 * KIB;
/// A body has this long, and a second more for each [`SLOWEST_PACE`] bytes that have come.
const GRACE: Duration = Duration::from_secs(10);
const SLOWEST_PACE: usize = 64 * 1024;
/// A larger body would keep the runtime's thread from other requests for over a millisecond.
pub(crate) const PARSED_IN_PLACE: usize = 256 * 1024;
/// A larger batch of tool calls is parsed as it comes.
const HELD_WHOLE: usize = 4 * MIB;

/// A body of which nothing was read yet.
pub(crate) struct Unread {
    is_json: bool,
    body: Body,
}

impl Unread {
    pub(crate) fn new(headers: &HeaderMap, body: Body) -> Self {
        Self { is_json: has_media_type(headers, "application/json"), body }
    }

    pub(crate) async fn parse<T: Send + 'static>(
        self,
        limit: usize,
        (room, holder): (&Room, &str),
        parse: fn(&[u8]) -> Result<T, ReportError>,
    ) -> Result<(T, Taken), ApiError> {
        self.ensure_json()?;
        let (bytes, reservation) = collect(self.body, limit, room, holder).await?;
        parse_whole(bytes, reservation, parse).await
    }

    pub(crate) async fn parse_tool_calls(
        self,
        (room, holder): (&Room, &str),
    ) -> Result<(ToolCallBatch, Taken), ApiError> {
        self.ensure_json()?;
        let mut body = Incoming::begin(self.body, TOOL_CALLS_LIMIT, room, holder).await?;
        let start = body.gather(HELD_WHOLE).await?;
        if start.len() <= HELD_WHOLE {
            return parse_whole(start, body.reservation, ToolCallBatch::from_json).await;
        }
        let (sender, later) = mpsc::channel(2);
        let parser = spawn_blocking(|| ToolCallBatch::from_json_stream(&mut Pieces { piece: start.into(), later }));
        while let Some(piece) = body.next().await? {
            // A parser that has failed takes no more, but a body that is too long is refused as that.
            sender.send(piece).await.ok();
        }
        drop(sender);
        Ok((parser.await.map_err(HostError::from)??, body.reservation))
    }

    fn ensure_json(&self) -> Result<(), ApiError> {
        let detail = "the Content-Type must be application/json";
        self.is_json.then_some(()).ok_or_else(|| ApiError::problem(StatusCode::UNSUPPORTED_MEDIA_TYPE, detail))
    }
}

pub(crate) fn has_media_type(headers: &HeaderMap, name: &str) -> bool {
    let media_type = headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok()?.split(';').next());
    media_type.is_some_and(|stated| stated.trim().eq_ignore_ascii_case(name))
}

async fn parse_whole<T: Send + 'static>(
    bytes: Vec<u8>,
    reservation: Taken,
    parse: fn(&[u8]) -> Result<T, ReportError>,
) -> Result<(T, Taken), ApiError> {
    let is_small = bytes.len() <= PARSED_IN_PLACE;
    // The reservation travels with the bytes, which outlive a request that is cancelled.
    let parse = move || Ok((parse(&bytes)?, reservation));
    if is_small { parse() } else { spawn_blocking(parse).await.map_err(HostError::from)? }
}

pub(crate) async fn collect(body: Body, limit: usize, room: &Room, holder: &str) -> Result<(Vec<u8>, Taken), ApiError> {
    let mut body = Incoming::begin(body, limit, room, holder).await?;
    Ok((body.gather(limit).await?, body.reservation))
}

/// A body that is being read.
struct Incoming<'a> {
    chunks: BodyDataStream,
    length: usize,
    limit: usize,
    began: Instant,
    room: (&'a Room, &'a str),
    /// The length that `reservation` is for.
    room_for: usize,
    reservation: Taken,
}

impl<'a> Incoming<'a> {
    async fn begin(body: Body, limit: usize, room: &'a Room, holder: &'a str) -> Result<Self, ApiError> {
        let announced = body.size_hint().exact().map(|length| usize::try_from(length).unwrap_or(usize::MAX));
        let room_for = within(limit, announced.unwrap_or(USUAL.min(limit)))?;
        let (chunks, reservation) = (body.into_data_stream(), room.take(holder, room::for_body(room_for)).await?);
        Ok(Self { chunks, length: 0, limit, began: Instant::now(), room: (room, holder), room_for, reservation })
    }

    /// All of it, or its start once that is over `enough`.
    async fn gather(&mut self, enough: usize) -> Result<Vec<u8>, ApiError> {
        let mut bytes = Vec::new();
        while bytes.len() <= enough
            && let Some(chunk) = self.next().await?
        {
            bytes.reserve_exact(self.room_for.min(enough).max(self.length) - bytes.len());
            bytes.extend_from_slice(&chunk);
        }
        Ok(bytes)
    }

    async fn next(&mut self) -> Result<Option<Bytes>, ApiError> {
        // 408 is a 4xx that a bridge retries.
        let late = |detail| ApiError::problem(StatusCode::REQUEST_TIMEOUT, detail);
        let deadline = self.began + GRACE + Duration::from_secs((self.length / SLOWEST_PACE) as u64);
        let chunk = timeout_at(deadline, self.chunks.try_next()).await.map_err(|_| late("the body came too slowly"))?;
        let chunk = chunk.map_err(|_| late("the body broke off"))?;
        self.length = within(self.limit, self.length + chunk.as_ref().map_or(0, Bytes::len))?;
        if self.length > self.room_for {
            self.room_for = if self.length <= REPORT_LIMIT { REPORT_LIMIT.min(self.limit) } else { self.limit };
            self.reservation = self.room.0.take(self.room.1, room::for_body(self.room_for)).await?;
            self.began = Instant::now();
        }
        Ok(chunk)
    }
}

pub(crate) fn within(limit: usize, length: usize) -> Result<usize, ApiError> {
    let (amount, unit) = if limit < MIB { (limit / KIB, "KiB") } else { (limit / MIB, "MiB") };
    let detail = || format!("the body is over this route's limit of {amount} {unit}");
    (length <= limit).then_some(length).ok_or_else(|| ApiError::problem(StatusCode::PAYLOAD_TOO_LARGE, detail()))
}

/// A body, for a thread that may block.
struct Pieces {
    piece: Bytes,
    later: mpsc::Receiver<Bytes>,
}

impl io::Read for Pieces {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.piece.is_empty()
            && let Some(next) = self.later.blocking_recv()
        {
            self.piece = next;
        }
        (&*self.piece.split_to(buffer.len().min(self.piece.len()))).read(buffer)
    }
}
