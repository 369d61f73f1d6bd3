//! Rate limits that all replicas share.

use std::{
    collections::{BTreeMap, HashMap},
    fmt,
    num::NonZeroU32,
    sync::{
        Mutex, PoisonError,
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

const ONE_AHEAD_FOR_EACH: u32 = 1200;
const MOST_AHEAD: u32 = 32;

/// A [`RateLimiter`] whose counts are in Postgres, so that a limit holds across replicas.
///
/// The counts are not durable: a crash of Postgres forgets them. A key that has been idle for two minutes is removed.
///
/// Under a limit of 1,200 a minute or more, a few requests are counted ahead, and admitted within the next second with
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
    tidied_in_minute: AtomicI64,
    /// By key: when requests were counted ahead, and how many of them are left.
    ahead: Mutex<HashMap<String, (Timestamp, u32)>>,
}

impl PgRateLimiter {
    /// A limiter on a database that is [migrated](crate::PgStore::migrate) before the first request.
    pub fn new(pool: PgPool) -> Self {
        Self { lane: Lane::new(pool), tidied_in_minute: AtomicI64::new(i64::MIN), ahead: Mutex::default() }
    }
}

#[async_trait]
impl RateLimiter for PgRateLimiter {
    async fn admit(&self, key: &str, per_minute: NonZeroU32, now: Timestamp) -> Result<Admission, StoreError> {
        let ahead = || self.ahead.lock().unwrap_or_else(PoisonError::into_inner);
        let is_valid = |counted_at: Timestamp| (counted_at..counted_at.plus_seconds(1)).contains(&now);
        if let Some((_, left @ 1..)) = ahead().get_mut(key).filter(|(counted_at, _)| is_valid(*counted_at)) {
            *left -= 1;
            return Ok(Admission::Admitted);
        }
        let minute = now.unix_seconds().div_euclid(60);
        let tidies = self.tidied_in_minute.swap(minute, Ordering::Relaxed) != minute;
        if tidies {
            ahead().retain(|_, &mut (counted_at, _)| is_valid(counted_at));
        }
        // A hash fits the column whatever the key's length and characters.
        let (admission, more) =
            self.lane.submit(Request { key: hash(key.as_bytes()), per_minute, now, tidies }).await?;
        if more > 0 {
            let mut ahead = ahead();
            let held = ahead.entry(key.to_owned()).or_insert((now, 0));
            *held = (now, more + if is_valid(held.0) { held.1 } else { 0 });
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
    tidies: bool,
}

impl Job for Request {
    /// With how many more were counted ahead.
    type Answer = (Admission, u32);

    const BATCH_WEIGHT: u32 = 128;
    const QUEUE_WEIGHT: u32 = 16_384;

    fn weight(&self) -> u32 {
        1
    }

    async fn serve(connection: &mut PgConnection, turn: &mut Turn<Self>) -> sqlx::Result<()> {
        while let Some(batch) = turn.next().await {
            if let Some(request) = batch.iter().find(|request| request.tidies) {
                tidy(connection, request.now).await?;
            }
            let admissions = admit(connection, batch).await?;
            turn.answer(admissions.into_iter().map(Ok));
        }
        Ok(())
    }
}

async fn admit(connection: &mut PgConnection, batch: &[Request]) -> sqlx::Result<Vec<(Admission, u32)>> {
    let mut locks = Locks::default();
    for request in batch {
        locks.add(lock_id(request.key.as_bytes()), Mode::Exclusive);
    }
    let mut transaction = locks.begin(connection).await?;

    let read = "SELECT key_hash, requests::text FROM loupe_runs.rate_limits WHERE key_hash = ANY ($1)";
    let keys: Vec<_> = batch.iter().map(|request| request.key).collect();
    let rows: Vec<(Uuid, String)> = sqlx::query_as(read).bind(keys).fetch_all(&mut *transaction).await?;
    // Counts that cannot be read are started afresh, as after a crash, so that they lock no one out.
    let mut windows: HashMap<_, Window> =
        rows.into_iter().map(|(key, json)| (key, serde_json::from_str(&json).unwrap_or_default())).collect();

    let mut used = BTreeMap::new();
    let admit = |request: &Request| {
        let window = windows.entry(request.key).or_default();
        let mut admit = || window.admit(request.per_minute, request.now);
        let admission = admit();
        if admission == Admission::Admitted {
            used.insert(request.key, Time(request.now));
        }
        let ahead = (request.per_minute.get() / ONE_AHEAD_FOR_EACH).min(MOST_AHEAD);
        (admission, (0..ahead).take_while(|_| admit() == Admission::Admitted).count() as u32)
    };
    let admissions = batch.iter().map(admit).collect();

    if !used.is_empty() {
        let (keys, times): (Vec<_>, Vec<_>) = used.into_iter().unzip();
        let requests: Result<Vec<_>, _> = keys.iter().map(|key| serde_json::to_string(&windows[key])).collect();
        let requests = requests.map_err(|error| sqlx::Error::Encode(error.into()))?;
        let write = "INSERT INTO loupe_runs.rate_limits (key_hash, used_at, requests) \
            SELECT * FROM unnest($1, $2, $3::text[]::json[]) \
            ON CONFLICT (key_hash) DO UPDATE SET used_at = excluded.used_at, requests = excluded.requests";
        sqlx::query(write).bind(keys).bind(times).bind(requests).execute(&mut *transaction).await?;
    }
    transaction.commit().await?;
    Ok(admissions)
}

/// Reads the whole table, which holds two minutes of keys: an index on `used_at` would cost every request. A row from
/// the future was written before the clock was set back.
async fn tidy(connection: &mut PgConnection, now: Timestamp) -> sqlx::Result<()> {
    let delete = "DELETE FROM loupe_runs.rate_limits WHERE ctid = ANY (ARRAY( \
        SELECT ctid FROM loupe_runs.rate_limits WHERE used_at NOT BETWEEN $1 AND $2 FOR UPDATE SKIP LOCKED))";
    let (from, until) = (Time(now.plus_seconds(-120)), Time(now.plus_seconds(120)));
    sqlx::query(delete).bind(from).bind(until).execute(connection).await.map(drop)
}
