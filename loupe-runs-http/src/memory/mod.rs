//! The memory budget for the bodies and responses that are in flight.
//!
//! A request reserves the most memory that it can need, before it reads or builds anything. The budget is split into
//! three size classes, so a report never waits behind a large batch. Within a class, a request first waits for its
//! token's own share, so one token can take neither all of the class nor every place in its queue. The service's cache
//! shrinks by what the two larger classes reserve.

mod cache;
pub(crate) mod estimate;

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
    sync::{AcquireError, OwnedSemaphorePermit, Semaphore},
    time::timeout,
};

use self::cache::{CacheReduction, ServiceCache};
use crate::{ApiError, HostError};

pub(crate) const KIB: usize = 1 << 10;
pub(crate) const MIB: usize = 1 << 20;

/// How long a request waits for memory before it is refused with 503.
const TIMEOUT: Duration = Duration::from_secs(10);

/// The size classes, smallest first. A request that is too large for the last class reserves all of it, and so runs
/// alone there.
const CLASSES: [SizeClass; 3] = [
    SizeClass { max_request: 2 * MIB, capacity: 16 * MIB, token_share: 10 * MIB, shrinks_cache: false },
    SizeClass { max_request: 32 * MIB, capacity: 48 * MIB, token_share: 32 * MIB, shrinks_cache: true },
    SizeClass { max_request: 80 * MIB, capacity: 80 * MIB, token_share: 80 * MIB, shrinks_cache: true },
];

/// The memory that requests may use. Clones share one budget.
#[derive(Clone)]
pub(crate) struct MemoryBudget(Arc<Inner>);

/// Memory that one request has reserved. Dropping this gives it back.
pub(crate) struct Reservation {
    token_permit: OwnedSemaphorePermit,
    class_permit: OwnedSemaphorePermit,
    cache_reduction: Option<CacheReduction>,
}

/// Marks a response that is produced as it is sent, and that holds almost nothing between two chunks.
#[derive(Clone)]
pub(crate) struct ReservePerChunk;

/// The part of the budget for requests of one size. All numbers are bytes.
struct SizeClass {
    /// The largest reservation in this class.
    max_request: usize,
    /// What all tokens together may reserve.
    capacity: usize,
    /// What one token may reserve.
    token_share: usize,
    shrinks_cache: bool,
}

/// In each semaphore here, a permit is one byte.
struct Inner {
    cache: Arc<ServiceCache>,
    /// The capacity of each of the [`CLASSES`].
    classes: [Arc<Semaphore>; 3],
    /// Each token's share of each class, for as long as the token has a request in flight there.
    token_shares: Mutex<HashMap<ShareKey, Weak<Semaphore>>>,
}

#[derive(PartialEq, Eq, Hash)]
struct ShareKey {
    token_id: String,
    class: usize,
}

impl MemoryBudget {
    pub(crate) fn new(runs: Runs) -> Self {
        Self(Arc::new(Inner {
            cache: Arc::new(ServiceCache::new(runs)),
            classes: CLASSES.map(|class| Arc::new(Semaphore::new(class.capacity))),
            token_shares: Mutex::default(),
        }))
    }

    /// Reserves `bytes` for a request of the token `token_id`. It fails with 503 if they do not become free in time.
    pub(crate) async fn reserve(&self, token_id: &str, bytes: usize) -> Result<Reservation, ApiError> {
        match timeout(TIMEOUT, self.acquire(token_id, bytes)).await {
            Ok(Ok(reservation)) => Ok(reservation),
            _ => Err(ApiError::unavailable("too many large requests are under way; send this one again")),
        }
    }

    /// Keeps memory reserved for `response` until the client has read it, as [`Reservation::hold_until_sent`] does.
    ///
    /// A response that is marked [`ReservePerChunk`] gives `reservation` back and reserves anew for each chunk, so that
    /// a client that stalls holds only the chunk that waits for it.
    pub(crate) async fn hold_until_sent(
        &self,
        token_id: &str,
        reservation: Reservation,
        response: Response,
    ) -> Response {
        if response.extensions().get::<ReservePerChunk>().is_none() {
            return reservation.hold_until_sent(response).await;
        }

        let (head, body) = response.into_parts();
        let state = (self.clone(), token_id.to_owned(), body.into_data_stream());
        let chunks = stream::unfold(state, async |(memory, token_id, mut chunks)| {
            // The status is sent already, so a 503 is not possible any more.
            let reservation = loop {
                if let Ok(reservation) = memory.reserve(&token_id, estimate::SUMS).await {
                    break reservation;
                }
            };
            let chunk = chunks.next().await?.map(|chunk| reservation.attach_to(chunk));
            Some((chunk, (memory, token_id, chunks)))
        });
        Response::from_parts(head, Body::from_stream(chunks))
    }

    /// Waits for `bytes` in the token's share of their size class, and then in the class as a whole.
    async fn acquire(&self, token_id: &str, bytes: usize) -> Result<Reservation, AcquireError> {
        let class = CLASSES.iter().position(|class| bytes <= class.max_request).unwrap_or(CLASSES.len() - 1);
        let bytes = bytes.min(CLASSES[class].max_request);

        let token_permit = self.token_share(token_id, class).acquire_many_owned(bytes as u32).await?;
        let class_permit = Arc::clone(&self.0.classes[class]).acquire_many_owned(bytes as u32).await?;
        let cache_reduction =
            if CLASSES[class].shrinks_cache { Some(CacheReduction::new(&self.0.cache, bytes)) } else { None };
        Ok(Reservation { token_permit, class_permit, cache_reduction })
    }

    fn token_share(&self, token_id: &str, class: usize) -> Arc<Semaphore> {
        let mut shares = self.0.token_shares.lock().unwrap_or_else(PoisonError::into_inner);
        // The shares of idle tokens are dropped whenever the map would have to grow.
        if shares.len() == shares.capacity() {
            shares.retain(|_, share| share.strong_count() > 0);
        }

        let entry = shares.entry(ShareKey { token_id: token_id.to_owned(), class }).or_default();
        if let Some(share) = entry.upgrade() {
            return share;
        }
        let share = Arc::new(Semaphore::new(CLASSES[class].token_share));
        *entry = Arc::downgrade(&share);
        share
    }
}

impl Reservation {
    /// Keeps enough reserved for the bytes of `response` until the client has read them, and gives back the rest. A
    /// streamed response keeps the whole reservation.
    pub(crate) async fn hold_until_sent(self, response: Response) -> Response {
        let (head, body) = response.into_parts();
        let is_streamed = body.size_hint().exact().is_none();
        if is_streamed {
            let chunks = body.into_data_stream().map(move |chunk| {
                // This moves the reservation into the closure, so it lasts as long as the stream.
                let _reservation = &self;
                chunk
            });
            return Response::from_parts(head, Body::from_stream(chunks));
        }

        match to_bytes(body, usize::MAX).await {
            Ok(bytes) => Response::from_parts(head, Body::from(self.attach_to(bytes))),
            Err(cause) => ApiError::from(HostError::from(cause)).into_response(),
        }
    }

    /// Shrinks the reservation to what `bytes` occupy, and gives that back once they are dropped.
    fn attach_to(mut self, bytes: Bytes) -> Bytes {
        // A buffer that has grown by doubling may occupy twice its length.
        self.shrink_to(2 * bytes.len());
        Bytes::from_owner(ReservedBytes { bytes, _reservation: self })
    }

    fn shrink_to(&mut self, bytes: usize) {
        for permit in [&mut self.token_permit, &mut self.class_permit] {
            let excess = permit.num_permits().saturating_sub(bytes);
            drop(permit.split(excess));
        }
        if let Some(reduction) = &mut self.cache_reduction {
            reduction.shrink_to(bytes);
        }
    }
}

/// Bytes that own the reservation for their memory.
struct ReservedBytes {
    bytes: Bytes,
    _reservation: Reservation,
}

impl AsRef<[u8]> for ReservedBytes {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

#[cfg(test)]
mod tests {
    use loupe_runs::store::MemoryStore;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn stalled_downloads_hold_only_their_chunks() {
        let memory = MemoryBudget::new(Runs::new(MemoryStore::new()));
        let mut stalled = Vec::new();
        for _ in 0..8 {
            let rows = Body::from_stream(stream::repeat(Ok::<_, std::convert::Infallible>("a row")));
            let response = (axum::Extension(ReservePerChunk), rows).into_response();
            let reservation = memory.reserve("a", estimate::SUMS).await.unwrap();
            let mut chunks = memory.hold_until_sent("a", reservation, response).await.into_body().into_data_stream();
            stalled.push((chunks.next().await.unwrap().unwrap(), chunks));
        }
        memory.reserve("a", estimate::runs(Some("500"))).await.unwrap();
    }

    #[tokio::test]
    async fn the_cache_is_smaller_by_what_large_requests_take() {
        let runs = Runs::new(MemoryStore::new());
        runs.upkeep().set_cache_size(60 * MIB);
        let memory = MemoryBudget::new(runs.clone());
        let cache_mib = || runs.upkeep().cache_size() / MIB;

        let _usual = [memory.reserve("a", 2 * MIB).await.unwrap(), memory.reserve("a", estimate::SUMS).await.unwrap()];
        assert_eq!(cache_mib(), 60);
        let large = memory.reserve("b", 30 * MIB).await.unwrap();
        assert_eq!(cache_mib(), 30);
        let largest = memory.reserve("c", 80 * MIB).await.unwrap();
        assert_eq!(cache_mib(), 0);
        drop((large, largest));
        assert_eq!(cache_mib(), 60);
    }
}
