//! Rate limits that all replicas share.

use std::{
    collections::{BTreeMap, HashMap},
    fmt,
    num::NonZeroU32,
    sync::{
        Mutex, MutexGuard, PoisonError,
        atomic::{AtomicI64, Ordering},
    },
};

use async_trait::async_trait;
use loupe_runs::{
    limit::{Admission, RateLimiter, Window},
    store::StoreError,
    value::Timestamp,
};
use sqlx::{PgConnection, PgPool};
use uuid::Uuid;

use crate::{
    lane::{Job, Lane, Turn},
    sql::Time,
    transaction::{Locks, Mode, hash, lock_id},
};

/// A statement reserves one further request for each so many that the limit allows in a minute.
const LIMIT_FOR_EACH_RESERVED: u32 = 1200;
const MAX_RESERVED: u32 = 32;

/// A [`RateLimiter`] whose counts are in Postgres, so that a limit holds across replicas.
///
/// The counts are not durable: a crash of Postgres forgets them. A key that has been idle for two minutes is removed.
///
/// Under a limit of 1,200 a minute or more, a few requests are reserved in advance, and admitted within the next second with
/// no statement. Those that do not come still count, so each replica can bring the limit about 5% nearer.
///
/// ```no_run
/// # use loupe_runs_pg::{PgRateLimiter, PgStore};
/// # async fn start(pool: sqlx::PgPool) -> Result<(), loupe_runs_pg::MigrateError> {
/// let store = PgStore::open(pool.clone()).await?;
/// let limiter = PgRateLimiter::new(pool);
/// # Ok(()) }
/// ```
pub struct PgRateLimiter {
    lane: Lane<Request>,
    /// The minute, since 1970, in which the idle keys were last removed.
    cleaned_in_minute: AtomicI64,
    reservations: Mutex<HashMap<String, Reservation>>,
}

/// Requests of one key that Postgres has counted already, and that may be admitted within a second.
struct Reservation {
    made_at: Timestamp,
    left: u32,
}

impl Reservation {
    fn is_valid(&self, now: Timestamp) -> bool {
        (self.made_at..self.made_at.plus_seconds(1)).contains(&now)
    }
}

impl PgRateLimiter {
    /// A limiter on a database that is [migrated](crate::PgStore::migrate) before the first request.
    pub fn new(pool: PgPool) -> Self {
        Self { lane: Lane::new(pool), cleaned_in_minute: AtomicI64::new(i64::MIN), reservations: Mutex::default() }
    }

    /// Uses up one reserved request of `key`, and returns whether there was one.
    fn take_reserved(&self, key: &str, now: Timestamp) -> bool {
        match self.reservations().get_mut(key) {
            Some(reservation) if reservation.left > 0 && reservation.is_valid(now) => {
                reservation.left -= 1;
                true
            }
            _ => false,
        }
    }

    fn add_reserved(&self, key: &str, count: u32, now: Timestamp) {
        let mut reservations = self.reservations();
        let left = match reservations.get(key) {
            Some(earlier) if earlier.is_valid(now) => earlier.left + count,
            _ => count,
        };
        reservations.insert(key.to_owned(), Reservation { made_at: now, left });
    }

    fn reservations(&self) -> MutexGuard<'_, HashMap<String, Reservation>> {
        self.reservations.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[async_trait]
impl RateLimiter for PgRateLimiter {
    async fn admit(&self, key: &str, per_minute: NonZeroU32, now: Timestamp) -> Result<Admission, StoreError> {
        if self.take_reserved(key, now) {
            return Ok(Admission::Admitted);
        }

        let minute = now.unix_seconds().div_euclid(60);
        let cleans_up = self.cleaned_in_minute.swap(minute, Ordering::Relaxed) != minute;
        if cleans_up {
            self.reservations().retain(|_, reservation| reservation.is_valid(now));
        }

        // A hash fits the column whatever the key's length and characters.
        let request = Request { key: hash(key.as_bytes()), per_minute, now, cleans_up };
        let Decision { admission, reserved } = self.lane.submit(request).await?;
        if reserved > 0 {
            self.add_reserved(key, reserved, now);
        }
        Ok(admission)
    }
}

impl fmt::Debug for PgRateLimiter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PgRateLimiter").finish_non_exhaustive()
    }
}

struct Request {
    key: Uuid,
    per_minute: NonZeroU32,
    now: Timestamp,
    /// Whether its batch also removes the idle keys, as the first of each minute does.
    cleans_up: bool,
}

struct Decision {
    admission: Admission,
    /// How many further requests were counted in advance.
    reserved: u32,
}

impl Job for Request {
    type Answer = Decision;

    const BATCH_WEIGHT: u32 = 128;
    const QUEUE_WEIGHT: u32 = 16_384;

    fn weight(&self) -> u32 {
        1
    }

    async fn serve(connection: &mut PgConnection, turn: &mut Turn<Self>) -> sqlx::Result<()> {
        while let Some(batch) = turn.next().await {
            if let Some(request) = batch.iter().find(|request| request.cleans_up) {
                remove_idle_keys(connection, request.now).await?;
            }
            let decisions = decide_all(connection, batch).await?;
            turn.answer(decisions.into_iter().map(Ok));
        }
        Ok(())
    }
}

/// Counts the requests of a batch in one transaction, which locks their keys.
async fn decide_all(connection: &mut PgConnection, batch: &[Request]) -> sqlx::Result<Vec<Decision>> {
    let mut locks = Locks::default();
    for request in batch {
        locks.add(lock_id(request.key.as_bytes()), Mode::Exclusive);
    }
    let mut transaction = locks.begin(connection).await?;
    let mut windows = read_windows(&mut transaction, batch).await?;

    let mut decisions = Vec::with_capacity(batch.len());
    let mut used_at = BTreeMap::new();
    for request in batch {
        let decision = decide(windows.entry(request.key).or_default(), request);
        if decision.admission == Admission::Admitted {
            used_at.insert(request.key, request.now);
        }
        decisions.push(decision);
    }

    if !used_at.is_empty() {
        write_windows(&mut transaction, &used_at, &windows).await?;
    }
    transaction.commit().await?;
    Ok(decisions)
}

fn decide(window: &mut Window, request: &Request) -> Decision {
    let admission = window.admit(request.per_minute, request.now);
    let wanted = (request.per_minute.get() / LIMIT_FOR_EACH_RESERVED).min(MAX_RESERVED);
    let mut reserved = 0;
    while reserved < wanted && window.admit(request.per_minute, request.now) == Admission::Admitted {
        reserved += 1;
    }
    Decision { admission, reserved }
}

async fn read_windows(connection: &mut PgConnection, batch: &[Request]) -> sqlx::Result<HashMap<Uuid, Window>> {
    let select = "SELECT key_hash, requests::text FROM loupe_runs.rate_limits WHERE key_hash = ANY ($1)";
    let keys: Vec<_> = batch.iter().map(|request| request.key).collect();
    let rows: Vec<(Uuid, String)> = sqlx::query_as(select).bind(keys).fetch_all(connection).await?;
    // Counts that cannot be read are started afresh, as after a crash, so that they lock no one out.
    Ok(rows.into_iter().map(|(key, json)| (key, serde_json::from_str(&json).unwrap_or_default())).collect())
}

/// Stores the window of each key in `used_at`.
async fn write_windows(
    connection: &mut PgConnection,
    used_at: &BTreeMap<Uuid, Timestamp>,
    windows: &HashMap<Uuid, Window>,
) -> sqlx::Result<()> {
    let mut keys = Vec::new();
    let mut times = Vec::new();
    let mut requests = Vec::new();
    for (&key, &time) in used_at {
        keys.push(key);
        times.push(Time(time));
        requests.push(serde_json::to_string(&windows[&key]).map_err(|error| sqlx::Error::Encode(error.into()))?);
    }
    let upsert = "INSERT INTO loupe_runs.rate_limits (key_hash, used_at, requests) \
        SELECT * FROM unnest($1, $2, $3::text[]::json[]) \
        ON CONFLICT (key_hash) DO UPDATE SET used_at = excluded.used_at, requests = excluded.requests";
    sqlx::query(upsert).bind(keys).bind(times).bind(requests).execute(connection).await?;
    Ok(())
}

/// Removes the keys that have been idle for two minutes, and those from the future, which a clock that was set back has
/// left. It reads the whole table, which is small: an index on `used_at` would cost every request.
async fn remove_idle_keys(connection: &mut PgConnection, now: Timestamp) -> sqlx::Result<()> {
    let delete = "DELETE FROM loupe_runs.rate_limits WHERE ctid = ANY (ARRAY( \
        SELECT ctid FROM loupe_runs.rate_limits WHERE used_at NOT BETWEEN $1 AND $2 FOR UPDATE SKIP LOCKED))";
    let from = Time(now.plus_seconds(-120));
    let until = Time(now.plus_seconds(120));
    sqlx::query(delete).bind(from).bind(until).execute(connection).await?;
    Ok(())
}
