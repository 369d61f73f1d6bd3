//! Handing events to the host.

use std::{
    collections::HashSet,
    fmt::Display,
    future::ready,
    sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed},
    time::Duration,
};

use futures_util::{StreamExt, TryStreamExt, stream::FuturesUnordered};
use tokio::time::timeout;

use crate::service::{CONCURRENCY, Pass, Runs, Upkeep, damage, tx::Abort};
use crate::{
    Result,
    record::{Event, Owner, QueuedEvent},
    store::{Index, Key, Scan},
    value::Timestamp,
};

/// How long one replica has an event to itself.
pub(crate) const LEASE_SECONDS: i64 = 60;
/// Between two tries of one event.
const LONGEST_WAIT_SECONDS: i64 = 600;
/// It leaves time to note the failure within the lease.
const HANDLER_WITHIN: Duration = Duration::from_secs(50);
/// How often a pass that waits for a handler looks for new events.
const LOOK_AGAIN: Duration = Duration::from_secs(1);
/// A pass gives up after this many failures: the receiver is probably down.
const FAILURES_PER_PASS: u64 = 32;
/// So many failures of one event are each retried by the very next pass.
const PROMPT_RETRIES: u32 = 10;

/// What one pass of [`Runs::deliver_events`] did.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Delivery {
    /// How many events the handler took.
    pub delivered: u64,
    /// How many it refused. They stay queued.
    pub failed: u64,
}

#[derive(Default)]
struct Tally {
    delivered: AtomicU64,
    failed: AtomicU64,
    /// The events that handlers are at.
    in_hand: AtomicUsize,
}

impl Upkeep<'_> {
    /// When the oldest event that is not yet delivered was raised.
    pub async fn oldest_undelivered_event(self) -> Result<Option<Timestamp>> {
        let oldest =
            self.runs.walk::<QueuedEvent>(Scan::new(Index::EVENTS_BY_AGE, []).limited_to(1)).try_next().await?;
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
    /// the events that others raise. That of a process which died is offered again after 60 seconds.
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
    /// The store failed, so an event that the handler took may come again. An error of the handler is none of the
    /// call's: it is counted in the [`Delivery`].
    pub async fn deliver_events<F, E>(&self, handler: impl Fn(Event) -> F) -> Result<Delivery>
    where
        F: Future<Output = Result<(), E>>,
        E: Display,
    {
        let tally = Tally::default();
        let mut rounds = FuturesUnordered::from_iter([self.deliver_due(&handler, &tally)]);
        loop {
            match timeout(LOOK_AGAIN, rounds.try_next()).await {
                Ok(round) => {
                    if round?.is_none() {
                        break;
                    }
                }
                // Leases keep a second round away from what the first is at.
                Err(_) if rounds.len() < CONCURRENCY && (1..CONCURRENCY).contains(&tally.in_hand.load(Relaxed)) => {
                    rounds.push(self.deliver_due(&handler, &tally));
                }
                Err(_) => {}
            }
        }
        self.pass_succeeded(Pass::DeliverEvents);
        Ok(Delivery { delivered: tally.delivered.load(Relaxed), failed: tally.failed.load(Relaxed) })
    }

    async fn deliver_due<F, E>(&self, handler: &impl Fn(Event) -> F, tally: &Tally) -> Result<()>
    where
        F: Future<Output = Result<(), E>>,
        E: Display,
    {
        let now = self.this_second();
        let may_go_on = || tally.failed.load(Relaxed) < FAILURES_PER_PASS;
        let mut visited = HashSet::new();
        // Each pass reads from the start: following a sequence would miss an event that is committed late.
        let by_date = Scan::new(Index::EVENTS_BY_DUE_DATE, []);
        let too_far_off = by_date.clone().starting_after(Some(vec![furthest_due(now).into(), i64::MAX.into()]));
        let streams = self
            .walk_sound::<QueuedEvent>(by_date)
            .try_take_while(|found| ready(Ok(found.record.due_at <= now)))
            .chain(self.walk_sound::<QueuedEvent>(too_far_off))
            .try_take_while(|_| ready(Ok(may_go_on())))
            .map_ok(|found| (found.record.event.stream(), found.record.event.project))
            .try_filter(|&stream| ready(visited.insert(stream)))
            .map_ok(|(stream, project)| {
                Scan::new(Index::EVENTS_BY_STREAM, [stream.into(), project.into()]).limited_to(2)
            });
        let drain = |oldest| async { damage::step(self.drain(oldest, handler, tally).await) };
        streams.err_into().try_for_each_concurrent(CONCURRENCY, drain).await
    }

    /// Delivers the events of one stream, which `oldest` finds the first of, until one fails or is someone else's.
    async fn drain<F, E>(&self, oldest: Scan, handler: &impl Fn(Event) -> F, tally: &Tally) -> Result<()>
    where
        F: Future<Output = Result<(), E>>,
        E: Display,
    {
        while let Some((event, is_last)) = self.retry(|| self.lease(oldest.clone())).await? {
            let (project, id) = (event.project, event.id);
            tally.in_hand.fetch_add(1, Relaxed);
            let taken = is_taken(id, handler(event)).await;
            tally.in_hand.fetch_sub(1, Relaxed);
            self.retry(|| async {
                let (mut tx, key) = (self.begin_in_project(project), Key::event(project, id));
                if taken {
                    tx.delete(key);
                } else if let Some(queued) = tx.get::<QueuedEvent>(key).await? {
                    tx.put(postponed(queued, tx.now));
                }
                tx.commit(()).await
            })
            .await?;
            if taken { &tally.delivered } else { &tally.failed }.fetch_add(1, Relaxed);
            if !taken || is_last {
                break;
            }
        }
        Ok(())
    }

    /// Also tells whether the event is the last of its stream.
    async fn lease(&self, oldest: Scan) -> Result<Option<(Event, bool)>, Abort> {
        let mut tx = self.begin();
        let mut stream = self.walk::<QueuedEvent>(oldest);
        let found = stream.try_next().await?;
        let Some(found) = found.filter(|found| is_due(found.record.due_at, tx.now)) else { return Ok(None) };
        let queued = tx.adopt(found);
        let event = queued.event.clone();
        tx.require(Owner::Project(event.project));
        tx.put(QueuedEvent {
            due_at: tx.now.plus_seconds(LEASE_SECONDS),
            raised_at: queued.raised_at.min(tx.now),
            ..queued
        });
        tx.commit(Some((event, stream.next().await.is_none()))).await
    }
}

/// Waits for a handler, though not for ever. `of` names the event or the receiver in the log.
pub(crate) async fn is_taken<E: Display>(of: impl Display, handled: impl Future<Output = Result<(), E>>) -> bool {
    let handled = timeout(HANDLER_WITHIN, async { handled.await.map_err(|cause| cause.to_string()) }).await;
    let handled = handled.unwrap_or_else(|_| Err(format!("the handler took over {HANDLER_WITHIN:?}")));
    handled.inspect_err(|cause| tracing::warn!(%of, %cause, "delivery failed")).is_ok()
}

/// Whether a wait or a lease is over. One that is further off than any can be is from before the clock was set back.
pub(super) fn is_due(due_at: Timestamp, now: Timestamp) -> bool {
    due_at <= now || due_at > furthest_due(now)
}

/// With room for a replica whose clock is a little ahead.
fn furthest_due(now: Timestamp) -> Timestamp {
    now.plus_seconds(LONGEST_WAIT_SECONDS + LEASE_SECONDS)
}

fn postponed(queued: QueuedEvent, now: Timestamp) -> QueuedEvent {
    let wait =
        queued.failures.checked_sub(PROMPT_RETRIES).map_or(0, |late| (5 << late.min(7)).min(LONGEST_WAIT_SECONDS));
    QueuedEvent { failures: queued.failures.saturating_add(1), due_at: now.plus_seconds(wait), ..queued }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        Project,
        record::{Actor, EventType, HoldRequest},
        store::MemoryStore,
        value::{AccountId, ProjectId, SubjectId},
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
