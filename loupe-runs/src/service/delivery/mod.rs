//! Handing events and alerts to the host.
//!
//! Both are written in the commit that causes them, and wait in the store. A replica leases what it is about to
//! deliver, so that no other delivers it meanwhile, and deletes it once the host's handler has succeeded.

mod alerts;
mod digests;
mod events;

use std::{fmt::Display, time::Duration};

use tokio::time::timeout;
use uuid::Uuid;

use crate::value::Timestamp;

/// How long one replica has an event or an alert to itself.
const LEASE_SECONDS: i64 = 60;
/// How long a handler may take. The rest of the lease is for recording its failure.
const HANDLER_TIMEOUT: Duration = Duration::from_secs(50);
/// The longest wait between two attempts to deliver one event.
const MAX_BACKOFF_SECONDS: i64 = 600;

/// What one pass of [`deliver_events`](crate::Runs::deliver_events) or
/// [`deliver_alerts`](crate::Runs::deliver_alerts) did.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Delivery {
    /// How many events or alerts the handler took.
    pub delivered: u64,
    /// How many it refused. They stay queued.
    pub failed: u64,
}

/// The id under which a receiver's alerts are stored. It is a hash, since the name may be a secret address.
pub(super) fn receiver_id(name: &str) -> Uuid {
    Uuid::new_v5(&Uuid::NAMESPACE_URL, name.as_bytes())
}

/// Waits for a handler, and returns whether it succeeded in time. A failure is logged with the `id` of the event or the
/// receiver.
async fn run_handler<E: Display>(id: impl Display, handler: impl Future<Output = Result<(), E>>) -> bool {
    let cause = match timeout(HANDLER_TIMEOUT, handler).await {
        Ok(Ok(())) => return true,
        Ok(Err(cause)) => cause.to_string(),
        Err(_) => format!("the handler took over {HANDLER_TIMEOUT:?}"),
    };
    tracing::warn!(of = %id, %cause, "delivery failed");
    false
}

/// Whether a backoff or a lease is over. One that ends later than any can is from before the clock was set back.
fn is_due(due_at: Timestamp, now: Timestamp) -> bool {
    due_at <= now || due_at > latest_plausible_due_time(now)
}

/// The end of the longest backoff, with some slack for a replica whose clock is ahead.
fn latest_plausible_due_time(now: Timestamp) -> Timestamp {
    now.plus_seconds(MAX_BACKOFF_SECONDS + LEASE_SECONDS)
}
