//! Reading a request's body within limits on its size, on its pace, and on [memory](crate::memory).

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
    memory::{KIB, MIB, MemoryBudget, Reservation, estimate},
};

pub(crate) const REPORT_LIMIT: usize = MIB;
pub(crate) const OUTPUT_LIMIT: usize = 4 * MIB;
pub(crate) const IMPORT_LIMIT: usize = 4 * MIB;
pub(crate) const HEARTBEAT_LIMIT: usize = 8 * MIB;
/// A valid batch of tool calls can reach 68 MB.
const TOOL_CALLS_LIMIT: usize = 80 * MIB;

/// The largest body that is parsed on the runtime's own thread. A larger one would keep that thread from other requests
/// for over a millisecond.
pub(crate) const MAX_PARSED_INLINE: usize = 256 * KIB;
/// The largest batch of tool calls that is buffered whole. A larger one is parsed as it arrives.
const MAX_BUFFERED_BATCH: usize = 4 * MIB;
/// The length that is assumed for a body which does not state one, until it turns out to be longer.
const ASSUMED_LENGTH: usize = 64 * KIB;

/// A body has this long to arrive, and a second more for each [`MIN_BYTES_PER_SECOND`] that have arrived.
const BASE_TIMEOUT: Duration = Duration::from_secs(10);
const MIN_BYTES_PER_SECOND: usize = 64 * KIB;

/// Parses a whole body.
pub(crate) type Parser<T> = fn(&[u8]) -> Result<T, ReportError>;

/// A body that should be JSON, and of which nothing was read yet.
pub(crate) struct JsonBody {
    has_json_media_type: bool,
    body: Body,
}

impl JsonBody {
    pub(crate) fn new(headers: &HeaderMap, body: Body) -> Self {
        Self { has_json_media_type: has_media_type(headers, "application/json"), body }
    }

    /// Reads and parses a body of up to `limit` bytes. The reservation covers the parsed value, so the caller keeps the
    /// two together.
    pub(crate) async fn parse<T: Send + 'static>(
        self,
        limit: usize,
        memory: &MemoryBudget,
        token_id: &str,
        parser: Parser<T>,
    ) -> Result<(T, Reservation), ApiError> {
        self.ensure_json()?;
        let (bytes, reservation) = collect(self.body, limit, memory, token_id).await?;
        parse_buffered(bytes, reservation, parser).await
    }

    /// Reads and parses a batch of tool calls, which may be too large to buffer.
    pub(crate) async fn parse_tool_calls(
        self,
        memory: &MemoryBudget,
        token_id: &str,
    ) -> Result<(ToolCallBatch, Reservation), ApiError> {
        self.ensure_json()?;
        let mut reader = BodyReader::new(self.body, TOOL_CALLS_LIMIT, memory, token_id).await?;
        let start = reader.read_past(MAX_BUFFERED_BATCH).await?;
        if start.len() <= MAX_BUFFERED_BATCH {
            return parse_buffered(start, reader.reservation, ToolCallBatch::from_json).await;
        }

        let (sender, receiver) = mpsc::channel(2);
        let parser =
            spawn_blocking(|| ToolCallBatch::from_json_stream(&mut BlockingReader { chunk: start.into(), receiver }));
        while let Some(chunk) = reader.next_chunk().await? {
            // Sending fails once the parser has failed. Reading goes on, so that a body which is also too long is
            // refused for its length.
            sender.send(chunk).await.ok();
        }
        drop(sender);

        let parsed = parser.await.map_err(HostError::from)?;
        Ok((parsed?, reader.reservation))
    }

    fn ensure_json(&self) -> Result<(), ApiError> {
        if !self.has_json_media_type {
            let detail = "the Content-Type must be application/json";
            return Err(ApiError::problem(StatusCode::UNSUPPORTED_MEDIA_TYPE, detail));
        }
        Ok(())
    }
}

/// Reads a whole body of up to `limit` bytes. The reservation is enough to parse it too.
pub(crate) async fn collect(
    body: Body,
    limit: usize,
    memory: &MemoryBudget,
    token_id: &str,
) -> Result<(Vec<u8>, Reservation), ApiError> {
    let mut reader = BodyReader::new(body, limit, memory, token_id).await?;
    let bytes = reader.read_past(limit).await?;
    Ok((bytes, reader.reservation))
}

/// Whether the `Content-Type` is `expected`, in any letter case and with any parameters.
pub(crate) fn has_media_type(headers: &HeaderMap, expected: &str) -> bool {
    let Some(header) = headers.get(CONTENT_TYPE) else { return false };
    let media_type = header.to_str().unwrap_or_default().split(';').next().unwrap_or_default();
    media_type.trim().eq_ignore_ascii_case(expected)
}

/// Refuses a body of `length` bytes with 413 if it is over `limit`.
pub(crate) fn check_length(length: usize, limit: usize) -> Result<(), ApiError> {
    if length <= limit {
        return Ok(());
    }
    let limit = if limit < MIB { format!("{} KiB", limit / KIB) } else { format!("{} MiB", limit / MIB) };
    Err(ApiError::problem(StatusCode::PAYLOAD_TOO_LARGE, format!("the body is over this route's limit of {limit}")))
}

async fn parse_buffered<T: Send + 'static>(
    bytes: Vec<u8>,
    reservation: Reservation,
    parser: Parser<T>,
) -> Result<(T, Reservation), ApiError> {
    if bytes.len() <= MAX_PARSED_INLINE {
        return Ok((parser(&bytes)?, reservation));
    }
    // The task outlives a request that is cancelled, so it must own the reservation along with the bytes.
    spawn_blocking(move || Ok((parser(&bytes)?, reservation))).await.map_err(HostError::from)?
}

/// Reads a body chunk by chunk, and checks its limits at each chunk.
struct BodyReader<'a> {
    chunks: BodyDataStream,
    /// The number of bytes that have arrived.
    length: usize,
    limit: usize,
    /// When the body's time began to run.
    started_at: Instant,
    memory: &'a MemoryBudget,
    token_id: &'a str,
    /// The length of body that `reservation` is enough for.
    reserved_length: usize,
    reservation: Reservation,
}

impl<'a> BodyReader<'a> {
    /// Checks the length that the body states, and reserves memory for it.
    async fn new(body: Body, limit: usize, memory: &'a MemoryBudget, token_id: &'a str) -> Result<Self, ApiError> {
        let reserved_length = match body.size_hint().exact() {
            Some(stated) => usize::try_from(stated).unwrap_or(usize::MAX),
            None => ASSUMED_LENGTH.min(limit),
        };
        check_length(reserved_length, limit)?;

        let chunks = body.into_data_stream();
        let reservation = memory.reserve(token_id, estimate::body(reserved_length)).await?;
        Ok(Self {
            chunks,
            length: 0,
            limit,
            started_at: Instant::now(),
            memory,
            token_id,
            reserved_length,
            reservation,
        })
    }

    /// Reads until the body ends, or until more than `threshold` bytes have arrived.
    async fn read_past(&mut self, threshold: usize) -> Result<Vec<u8>, ApiError> {
        let mut bytes = Vec::new();
        while bytes.len() <= threshold
            && let Some(chunk) = self.next_chunk().await?
        {
            let capacity = self.reserved_length.min(threshold).max(self.length);
            bytes.reserve_exact(capacity - bytes.len());
            bytes.extend_from_slice(&chunk);
        }
        Ok(bytes)
    }

    async fn next_chunk(&mut self) -> Result<Option<Bytes>, ApiError> {
        let earned_time = Duration::from_secs((self.length / MIN_BYTES_PER_SECOND) as u64);
        let deadline = self.started_at + BASE_TIMEOUT + earned_time;
        // Both failures are a 408, since that is a 4xx which a bridge retries.
        let chunk = match timeout_at(deadline, self.chunks.try_next()).await {
            Ok(Ok(Some(chunk))) => chunk,
            Ok(Ok(None)) => return Ok(None),
            Ok(Err(_)) => return Err(ApiError::problem(StatusCode::REQUEST_TIMEOUT, "the body broke off")),
            Err(_) => return Err(ApiError::problem(StatusCode::REQUEST_TIMEOUT, "the body came too slowly")),
        };

        self.length += chunk.len();
        check_length(self.length, self.limit)?;
        if self.length > self.reserved_length {
            self.grow_reservation().await?;
        }
        Ok(Some(chunk))
    }

    /// Reserves for a longer body: first for the limit of a report, and beyond that for the route's whole limit.
    async fn grow_reservation(&mut self) -> Result<(), ApiError> {
        self.reserved_length = if self.length <= REPORT_LIMIT { REPORT_LIMIT.min(self.limit) } else { self.limit };
        self.reservation = self.memory.reserve(self.token_id, estimate::body(self.reserved_length)).await?;
        // The wait for memory must not count against the client.
        self.started_at = Instant::now();
        Ok(())
    }
}

/// Hands the chunks of a body to a parser on a thread that may block.
struct BlockingReader {
    /// The unread rest of the current chunk.
    chunk: Bytes,
    receiver: mpsc::Receiver<Bytes>,
}

impl io::Read for BlockingReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.chunk.is_empty()
            && let Some(next) = self.receiver.blocking_recv()
        {
            self.chunk = next;
        }
        let length = buffer.len().min(self.chunk.len());
        buffer[..length].copy_from_slice(&self.chunk.split_to(length));
        Ok(length)
    }
}
