//! Handing events to the host.
//!
//! The events of one run, or of one card's holds, form a *stream*. A stream is delivered in order, and different
//! streams concurrently. A replica *leases* an event before it delivers it, by making it due a minute later, so that no
//! other replica delivers it meanwhile.

use std::{
    collections::HashSet,
    fmt::Display,
    future::ready,
    sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed},
    time::Duration,
};

use futures_util::{StreamExt, TryStreamExt, stream::FuturesUnordered};
use tokio::time::timeout;

use super::{Delivery, LEASE_SECONDS, MAX_BACKOFF_SECONDS, is_due, latest_plausible_due_time, run_handler};
use crate::{
    Result,
    record::{Event, Owner, QueuedEvent},
    service::{CONCURRENCY, Pass, Runs, Upkeep, damage, tx::Abort},
    store::{Index, Key, Rows, Scan, Stored},
    value::{ProjectId, Timestamp},
};

/// How often a pass that waits for a slow handler looks for new events.
const POLL_INTERVAL: Duration = Duration::from_secs(1);
/// A pass gives up after this many failures: the receiver is probably down.
const MAX_FAILURES_PER_PASS: u64 = 32;
/// After each of its first failures, up to this many, an event is offered again by the very next pass.
const IMMEDIATE_RETRIES: u32 = 10;

impl Upkeep<'_> {
    /// When the oldest event that is not yet delivered was raised.
    pub async fn oldest_undelivered_event(self) -> Result<Option<Timestamp>> {
        let scan = Scan::new(Index::EVENTS_BY_AGE, []).limited_to(1);
        let oldest = self.runs.walk::<QueuedEvent>(scan).try_next().await?;
        Ok(oldest.map(|oldest| oldest.record.raised_at))
    }
}

impl Runs {
    /// The delivery pass: hands each due event to `handler`, and forgets it once that succeeds. Run it about once a
    /// second, or have the [passes](crate::Passes::deliver_events) do that.
    ///
    /// Delivery is at least once, so de-duplicate by [`Event::id`]. The events of one run, or of one card's holds, come
    /// in order, each only after the one before succeeded; those of others come concurrently. An event that fails is
    /// offered again by the next pass, and after ten failures at growing intervals of up to ten minutes, for ever. A
    /// handler that has not returned after 50 seconds is dropped, which is a failure; until then the pass goes on with
    /// the events that others raise. An event whose process has died is offered again after 60 seconds.
    ///
    /// ```
    /// # use loupe_runs::{Project, Runs, record::{Actor, HoldRequest, EventType}, store::MemoryStore, value::*};
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> loupe_runs::Result<()> {
    /// # let project = Project::new(ProjectId::random(), AccountId::random(), "Demo");
    /// let runs = Runs::new(MemoryStore::new()).with_events([EventType::CardHeld]);
    /// runs.hold_card(&project, SubjectId::random(), HoldRequest::new(project.owner, Actor::Human)).await?;
    ///
    /// let delivery = runs.deliver_events(|event| async move {
    ///     println!("{}", event.to_json());
    ///     Ok::<(), std::io::Error>(())
    /// });
    /// assert_eq!(delivery.await?.delivered, 1);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// The store failed, so an event that the handler took may come again. An error of the handler does not fail
    /// the call: it is counted in the [`Delivery`].
    pub async fn deliver_events<F, E>(&self, handler: impl Fn(Event) -> F) -> Result<Delivery>
    where
        F: Future<Output = Result<(), E>>,
        E: Display,
    {
        let counters = Counters::default();
        let mut rounds = FuturesUnordered::from_iter([self.deliver_due_events(&handler, &counters)]);
        while !rounds.is_empty() {
            if let Ok(finished) = timeout(POLL_INTERVAL, rounds.try_next()).await {
                finished?;
                continue;
            }
            // A slow handler must not hold up new events. Leases keep the next round away from those in flight.
            let in_flight = counters.in_flight.load(Relaxed);
            // With no handler in flight it is the store that is slow, and another round would not help.
            if rounds.len() < CONCURRENCY && (1..CONCURRENCY).contains(&in_flight) {
                rounds.push(self.deliver_due_events(&handler, &counters));
            }
        }

        self.pass_succeeded(Pass::DeliverEvents);
        Ok(Delivery { delivered: counters.delivered.load(Relaxed), failed: counters.failed.load(Relaxed) })
    }

    /// One round of a pass: delivers each stream that has a due event.
    async fn deliver_due_events<F, E>(&self, handler: &impl Fn(Event) -> F, counters: &Counters) -> Result<()>
    where
        F: Future<Output = Result<(), E>>,
        E: Display,
    {
        let mut visited = HashSet::new();
        let streams = self
            .due_events()
            .try_take_while(|_| ready(Ok(counters.failed.load(Relaxed) < MAX_FAILURES_PER_PASS)))
            .map_ok(|queued| (queued.record.event.stream(), queued.record.event.project))
            .try_filter(|&stream| ready(visited.insert(stream)))
            .map_ok(|(stream, project)| {
                // The first event is delivered, and the second shows whether the stream goes on.
                Scan::new(Index::EVENTS_BY_STREAM, [stream.into(), project.into()]).limited_to(2)
            });

        let deliver =
            |stream| async { damage::skip_if_damaged_or_deleted(self.deliver_stream(stream, handler, counters).await) };
        streams.err_into().try_for_each_concurrent(CONCURRENCY, deliver).await
    }

    /// The events that [are due](is_due) now. It reads from the start each time: following a sequence would miss an
    /// event that is committed late.
    fn due_events(&self) -> Rows<Stored<QueuedEvent>> {
        let now = self.this_second();
        let by_date = Scan::new(Index::EVENTS_BY_DUE_DATE, []);
        // An event that is due later than any backoff allows is from before the clock was set back, and is due now.
        let too_late =
            by_date.clone().starting_after(Some(vec![latest_plausible_due_time(now).into(), i64::MAX.into()]));

        let due = self
            .walk_undamaged::<QueuedEvent>(by_date)
            .try_take_while(move |queued| ready(Ok(queued.record.due_at <= now)));
        due.chain(self.walk_undamaged(too_late)).boxed()
    }

    /// Delivers the events of one stream in order, until one fails, is not due, or is leased by someone else.
    async fn deliver_stream<F, E>(&self, stream: Scan, handler: &impl Fn(Event) -> F, counters: &Counters) -> Result<()>
    where
        F: Future<Output = Result<(), E>>,
        E: Display,
    {
        while let Some(LeasedEvent { event, is_last }) = self.retry(|| self.lease_first_event(stream.clone())).await? {
            let project = event.project;
            let key = Key::event(project, event.id);
            counters.in_flight.fetch_add(1, Relaxed);
            let is_delivered = run_handler(event.id, handler(event)).await;
            counters.in_flight.fetch_sub(1, Relaxed);

            if !is_delivered {
                self.retry(|| self.postpone_event(project, &key)).await?;
                counters.failed.fetch_add(1, Relaxed);
                break;
            }
            self.retry(|| self.delete_event(project, &key)).await?;
            counters.delivered.fetch_add(1, Relaxed);
            if is_last {
                break;
            }
        }
        Ok(())
    }

    /// Leases the oldest event of a stream, if that is due.
    async fn lease_first_event(&self, stream: Scan) -> Result<Option<LeasedEvent>, Abort> {
        let mut tx = self.begin();
        let mut events = self.walk::<QueuedEvent>(stream);
        let Some(first) = events.try_next().await? else { return Ok(None) };
        if !is_due(first.record.due_at, tx.now) {
            return Ok(None);
        }

        let queued = tx.adopt(first);
        let event = queued.event.clone();
        tx.require(Owner::Project(event.project));
        tx.put(QueuedEvent {
            due_at: tx.now.plus_seconds(LEASE_SECONDS),
            raised_at: queued.raised_at.min(tx.now),
            ..queued
        });
        let is_last = events.next().await.is_none();
        tx.commit(Some(LeasedEvent { event, is_last })).await
    }

    async fn delete_event(&self, project: ProjectId, key: &Key) -> Result<(), Abort> {
        let mut tx = self.begin_in_project(project);
        tx.delete(key.clone());
        tx.commit(()).await
    }

    /// Counts a failure of an event, and sets the time of its next attempt.
    async fn postpone_event(&self, project: ProjectId, key: &Key) -> Result<(), Abort> {
        let mut tx = self.begin_in_project(project);
        if let Some(queued) = tx.get::<QueuedEvent>(key.clone()).await? {
            let due_at = tx.now.plus_seconds(backoff_seconds(queued.failures));
            tx.put(QueuedEvent { failures: queued.failures.saturating_add(1), due_at, ..queued });
        }
        tx.commit(()).await
    }
}

/// What the rounds of one pass have done so far.
#[derive(Default)]
struct Counters {
    delivered: AtomicU64,
    failed: AtomicU64,
    /// The number of events whose handlers have not returned yet.
    in_flight: AtomicUsize,
}

struct LeasedEvent {
    event: Event,
    /// Whether no other event of its stream was queued.
    is_last: bool,
}

/// How long an event waits after a failure, given how many it had before. The wait doubles from 5 seconds.
fn backoff_seconds(earlier_failures: u32) -> i64 {
    if earlier_failures < IMMEDIATE_RETRIES {
        return 0;
    }
    // Seven doublings pass the longest backoff already, and many more would overflow.
    let doublings = (earlier_failures - IMMEDIATE_RETRIES).min(7);
    (5 << doublings).min(MAX_BACKOFF_SECONDS)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        Project,
        record::{Actor, EventType, HoldRequest},
        store::MemoryStore,
        value::{AccountId, SubjectId},
    };

    #[tokio::test(start_paused = true)]
    async fn a_handler_that_never_returns_has_failed_and_its_event_comes_again() -> Result<()> {
        let runs = Runs::new(MemoryStore::new()).with_events([EventType::CardHeld]);
        let project = Project::new(ProjectId::random(), AccountId::random(), "Demo");
        runs.hold_card(&project, SubjectId::random(), HoldRequest::new(project.owner, Actor::Human)).await?;

        assert_eq!(runs.deliver_events(|_| std::future::pending::<Result<()>>()).await?.failed, 1);
        assert_eq!(runs.deliver_events(|_| ready(Ok::<_, String>(()))).await?.delivered, 1);
        Ok(())
    }
}
