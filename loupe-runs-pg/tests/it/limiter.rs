//! The rate limit that replicas share through Postgres.

use std::{num::NonZeroU32, time::Duration};

use futures_util::future::try_join_all;
use loupe_runs::{
    limit::{Admission, RateLimiter},
    value::Timestamp,
};
use loupe_runs_pg::PgRateLimiter;

use crate::support::open;

const TEN: NonZeroU32 = NonZeroU32::new(10).unwrap();

fn at(seconds: i64) -> Timestamp {
    Timestamp::from_unix_seconds(1_800_000_000 + seconds)
}

#[tokio::test]
async fn replicas_admit_the_limit_between_them() {
    let Some((database, ..)) = open().await else { return };
    let replicas: Vec<_> = (0..4).map(|_| PgRateLimiter::new(database.pool())).collect();

    let requests = replicas.iter().cycle().take(28).map(|replica| replica.admit("token", TEN, at(0)));
    let admissions = try_join_all(requests).await.unwrap();

    assert_eq!(admissions.iter().filter(|&&admission| admission == Admission::Admitted).count(), 10);
    let admit = async |key, seconds| replicas[0].admit(key, TEN, at(seconds)).await.unwrap();
    assert_eq!(admit("token", 45).await, Admission::RetryAfter(Duration::from_secs(15)));
    assert_eq!(admit("any other\0text", 45).await, Admission::Admitted);
    assert_eq!(admit("token", 60).await, Admission::Admitted);
}

#[tokio::test]
async fn idle_keys_are_removed() {
    let Some((_database, pool, _)) = open().await else { return };
    let limiter = PgRateLimiter::new(pool.clone());
    for (key, seconds) in [("idle", 0), ("recent", 170), ("new", 200)] {
        assert_eq!(limiter.admit(key, TEN, at(seconds)).await.unwrap(), Admission::Admitted);
    }

    let used = "SELECT extract(epoch FROM used_at)::bigint FROM loupe_runs.rate_limits ORDER BY 1";
    let used: Vec<i64> = sqlx::query_scalar(used).fetch_all(&pool).await.unwrap();
    assert_eq!(used, [at(170).unix_seconds(), at(200).unix_seconds()]);
}
