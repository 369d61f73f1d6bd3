//! The one budget of memory for bodies and answers in flight.
//!
//! A request takes room for the most that it can need, before it reads or builds anything. Three sizes of request have a
//! part of the budget each, so a report never waits behind a large batch. Within a part, each token first waits for its
//! own share, so one cannot take all of it, or every place in its queue. The service's cache gives up as much as
//! the two larger sizes take.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError, Weak},
    time::Duration,
};

use axum::{
    body::{Body, Bytes, HttpBody, to_bytes},
    response::{IntoResponse, Response},
};
use futures_util::{StreamExt, stream};
use loupe_runs::Runs;
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    time::timeout,
};

use crate::{ApiError, HostError};

pub(crate) const KIB: usize = 1 << 10;
pub(crate) const MIB: usize = 1 << 20;
const WAIT: Duration = Duration::from_secs(10);

/// For each size: the largest request, the whole part, and one token's share. A larger one than the last goes alone.
const PARTS: [[usize; 3]; 3] = [[2 * MIB, 16 * MIB, 10 * MIB], [32 * MIB, 48 * MIB, 32 * MIB], [80 * MIB; 3]];

#[derive(Clone)]
pub(crate) struct Room(Arc<Inner>);

struct Inner {
    cache: Arc<CacheShare>,
    parts: [Arc<Semaphore>; 3],
    /// Each token's share of each part, while that token has a request in flight.
    shares: Mutex<HashMap<(String, usize), Weak<Semaphore>>>,
}

pub(crate) struct Taken {
    /// Of a token's share, and of the whole.
    permits: [OwnedSemaphorePermit; 2],
    from_cache: Option<FromCache>,
}

/// The service's cache, whose size is lowered by what the larger requests take.
struct CacheShare {
    runs: Runs,
    full_size: usize,
    taken: Mutex<usize>,
}

/// What one request takes from the cache's size, until this is dropped.
struct FromCache {
    cache: Arc<CacheShare>,
    bytes: usize,
}

impl FromCache {
    /// So much is taken before the cache gives anything up, so that one usual read costs it nothing.
    const FREE_BYTES: usize = 8 * MIB;

    fn take(cache: &Arc<CacheShare>, bytes: usize) -> Self {
        let mut from_cache = Self { cache: Arc::clone(cache), bytes: 0 };
        from_cache.resize(bytes);
        from_cache
    }

    fn resize(&mut self, bytes: usize) {
        let mut taken = self.cache.taken.lock().unwrap_or_else(PoisonError::into_inner);
        *taken = *taken - self.bytes + bytes;
        self.bytes = bytes;
        let size = self.cache.full_size.saturating_sub(taken.saturating_sub(Self::FREE_BYTES));
        self.cache.runs.upkeep().set_cache_size(size);
    }
}

impl Drop for FromCache {
    fn drop(&mut self) {
        self.resize(0);
    }
}

impl Room {
    pub(crate) fn new(runs: Runs) -> Self {
        Self(Arc::new(Inner {
            cache: Arc::new(CacheShare { full_size: runs.upkeep().cache_size(), taken: Mutex::new(0), runs }),
            parts: PARTS.map(|[_, whole, _]| Arc::new(Semaphore::new(whole))),
            shares: Mutex::default(),
        }))
    }

    /// `holder` is a token's id, or a person's.
    pub(crate) async fn take(&self, holder: &str, bytes: usize) -> Result<Taken, ApiError> {
        let part = PARTS.iter().position(|&[largest, ..]| bytes <= largest).unwrap_or(PARTS.len() - 1);
        let bytes = bytes.min(PARTS[part][0]) as u32;
        let (share, whole) = (self.share(holder, part), Arc::clone(&self.0.parts[part]));
        let both =
            async { Some([share.acquire_many_owned(bytes).await.ok()?, whole.acquire_many_owned(bytes).await.ok()?]) };
        let busy = || ApiError::unavailable("too many large requests are under way; send this one again");
        let permits = timeout(WAIT, both).await.ok().flatten().ok_or_else(busy)?;
        Ok(Taken { permits, from_cache: (part > 0).then(|| FromCache::take(&self.0.cache, bytes as usize)) })
    }

    /// As [`Taken::keep_for`]. A [`Piecewise`] answer takes its room anew for each piece, so that a reader who stalls
    /// holds only what waits for them.
    pub(crate) async fn keep_for(&self, holder: &str, taken: Taken, answer: Response) -> Response {
        if answer.extensions().get::<Piecewise>().is_none() {
            return taken.keep_for(answer).await;
        }
        let (head, body) = answer.into_parts();
        let reader = (self.clone(), holder.to_owned(), body.into_data_stream());
        let pieces = stream::unfold(reader, async |(room, holder, mut pieces)| {
            let taken = loop {
                if let Ok(taken) = room.take(&holder, FOR_SUMS).await {
                    break taken;
                }
            };
            let piece = pieces.next().await?.map(|piece| taken.keep_only(piece));
            Some((piece, (room, holder, pieces)))
        });
        Response::from_parts(head, Body::from_stream(pieces))
    }

    fn share(&self, holder: &str, part: usize) -> Arc<Semaphore> {
        let mut shares = self.0.shares.lock().unwrap_or_else(PoisonError::into_inner);
        if shares.len() == shares.capacity() {
            shares.retain(|_, share| share.strong_count() > 0);
        }
        let known = shares.entry((holder.to_owned(), part)).or_default();
        known.upgrade().unwrap_or_else(|| {
            let share = Arc::new(Semaphore::new(PARTS[part][2]));
            *known = Arc::downgrade(&share);
            share
        })
    }
}

impl Taken {
    /// Keeps the room for an answer's bytes until the client has read them, and gives back the rest. One that is
    /// made as it is sent keeps all.
    pub(crate) async fn keep_for(self, answer: Response) -> Response {
        let (head, body) = answer.into_parts();
        if body.size_hint().exact().is_none() {
            let pieces = body.into_data_stream().inspect(move |_| _ = &self);
            return Response::from_parts(head, Body::from_stream(pieces));
        }
        let bytes = match to_bytes(body, usize::MAX).await {
            Ok(bytes) => bytes,
            Err(cause) => return ApiError::from(HostError::from(cause)).into_response(),
        };
        Response::from_parts(head, Body::from(self.keep_only(bytes)))
    }

    /// Gives back all but the room for `bytes`, which follows once they are dropped.
    fn keep_only(mut self, bytes: Bytes) -> Bytes {
        struct Kept {
            bytes: Bytes,
            _room: Taken,
        }
        impl AsRef<[u8]> for Kept {
            fn as_ref(&self) -> &[u8] {
                &self.bytes
            }
        }

        // A buffer that has grown by doubling may be twice its length.
        let kept = 2 * bytes.len();
        for permit in &mut self.permits {
            drop(permit.split(permit.num_permits().saturating_sub(kept)));
        }
        if let Some(from_cache) = &mut self.from_cache {
            from_cache.resize(kept.min(from_cache.bytes));
        }
        Bytes::from_owner(Kept { bytes, _room: self })
    }
}

/// Marks an answer that is made as it is sent, and holds next to nothing between two of its pieces.
#[derive(Clone)]
pub(crate) struct Piecewise;

/// The most that a body takes: itself, its texts twice more, and a tree of up to a million values while it is parsed.
/// One that is too large for any part is not held whole, so it takes only its tree.
pub(crate) fn for_body(length: usize) -> usize {
    16 * KIB + 3 * length + (20 * length).min(48 * MIB)
}

/// The most that a list of up to `limit` runs takes to answer, where that is a parameter's text.
pub(crate) fn for_runs(limit: Option<&str>) -> usize {
    rows(limit) * 64 * KIB
}

/// Likewise for tool calls.
pub(crate) fn for_tool_calls(limit: Option<&str>, has_full_text: bool) -> usize {
    rows(limit) * if has_full_text { 160 * KIB } else { 32 * KIB }
}

/// For an answer that has no `limit`, or whose rows are small.
pub(crate) const FOR_OTHERS: usize = 4 * MIB;

/// For a page of the groups of spend with what it takes to sum them, or a page of a download.
pub(crate) const FOR_SUMS: usize = 8 * MIB;

fn rows(limit: Option<&str>) -> usize {
    limit.and_then(|limit| limit.trim().parse::<usize>().ok()).filter(|&limit| limit <= 500).unwrap_or(20)
}

#[cfg(test)]
mod tests {
    use loupe_runs::store::MemoryStore;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn stalled_downloads_hold_only_their_pieces() {
        let room = Room::new(Runs::new(MemoryStore::new()));
        let mut stalled = Vec::new();
        for _ in 0..8 {
            let rows = Body::from_stream(stream::repeat(Ok::<_, std::convert::Infallible>("a row")));
            let answer = (axum::Extension(Piecewise), rows).into_response();
            let taken = room.take("a", FOR_SUMS).await.unwrap();
            let mut pieces = room.keep_for("a", taken, answer).await.into_body().into_data_stream();
            stalled.push((pieces.next().await.unwrap().unwrap(), pieces));
        }
        room.take("a", for_runs(Some("500"))).await.unwrap();
    }

    #[tokio::test]
    async fn the_cache_is_smaller_by_what_large_requests_take() {
        let runs = Runs::new(MemoryStore::new());
        runs.upkeep().set_cache_size(60 * MIB);
        let room = Room::new(runs.clone());
        let cache_mib = || runs.upkeep().cache_size() / MIB;

        let _usual = [room.take("a", 2 * MIB).await.unwrap(), room.take("a", FOR_SUMS).await.unwrap()];
        assert_eq!(cache_mib(), 60);
        let large = room.take("b", 30 * MIB).await.unwrap();
        assert_eq!(cache_mib(), 30);
        let largest = room.take("c", 80 * MIB).await.unwrap();
        assert_eq!(cache_mib(), 0);
        drop((large, largest));
        assert_eq!(cache_mib(), 60);
    }
}
