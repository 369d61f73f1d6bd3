//! Savings and sessions over a year, beside the same questions in SQL over a plain table of the requests.
//!
//! The *baseline* is that SQL's database. A *stage* is one server under test, with its own store.

mod prompts;

use std::time::{Instant, SystemTime};

use anyhow::{Context, Result, ensure};
use loupe_runs::Runs;
use prompts::{LONG_SESSION, Prompts};
use serde_json::Value;
use sqlx::{Connection, Executor, PgConnection, Row, postgres::PgRow};

use crate::{
    Bench,
    client::Client,
    figures::{ms_since, show},
    seed,
    stage::{Backend, Stage, create_database},
    traffic::api,
};

const TABLE: &str = "
    CREATE TABLE requests (session uuid, lane smallint, at timestamptz, model text, failed bool,
        input int, output int, cache_read int, cache_write int, cost int, cost_at_base int,
        input_rate real, output_rate real, read_rate real, write_rate real);
    SET work_mem = '256MB';";
const INDEX: &str = "CREATE INDEX ON requests (session, lane, at)";

/// The SQL for one row of figures for each session among `$requests`.
macro_rules! figures_of_each_session {
    ($requests:literal) => {
        concat!(
            "SELECT session, count(*) AS requests, sum(cost) AS cost, max(prompt) AS peak,
                sum(input * input_rate) AS input, sum(output * output_rate) AS output,
                sum(cache_read * read_rate) AS reads, sum(cache_write * write_rate) AS writes,
                sum(cost) FILTER (WHERE lane = 1) AS subagents, sum(cost - cost_at_base) AS long_context,
                sum(cost) FILTER (WHERE failed) AS failed,
                sum(rebuild) FILTER (WHERE has_switched) AS switched,
                sum(rebuild) FILTER (WHERE NOT has_switched AND pause > interval '5 min') AS expired,
                sum(rebuild) FILTER (WHERE NOT has_switched AND pause <= interval '5 min') AS broken
            FROM (
                SELECT *, CASE WHEN prompt >= previous AND cache_read * 2 < previous THEN
                    least(previous - cache_read, cache_write) * (write_rate - read_rate)::float8
                    + greatest(previous - cache_read - cache_write, 0) * (input_rate - read_rate) END AS rebuild
                FROM (
                    SELECT *, input + cache_read + cache_write AS prompt,
                        lag(input + cache_read + cache_write) OVER thread AS previous,
                        model <> lag(model) OVER thread AS has_switched, at - lag(at) OVER thread AS pause
                    FROM ",
            $requests,
            " WINDOW thread AS (PARTITION BY session, lane ORDER BY at)) AS linked) AS judged
            GROUP BY session"
        )
    };
}

const SAVINGS: &str = concat!(
    "WITH sessions AS (",
    figures_of_each_session!("requests"),
    ") SELECT sum(cost)::bigint, sum(expired), sum(switched), sum(broken), sum(long_context), sum(failed), sum(input),
        sum(output), sum(reads), sum(writes), sum(subagents),
        ARRAY(SELECT session FROM sessions ORDER BY expired DESC NULLS LAST LIMIT 10),
        ARRAY(SELECT session FROM sessions ORDER BY switched DESC NULLS LAST LIMIT 10),
        ARRAY(SELECT session FROM sessions ORDER BY broken DESC NULLS LAST LIMIT 10),
        ARRAY(SELECT session FROM sessions ORDER BY long_context DESC LIMIT 10),
        ARRAY(SELECT session FROM sessions ORDER BY failed DESC NULLS LAST LIMIT 10)
    FROM sessions"
);
const SESSIONS: &str = concat!(
    figures_of_each_session!(
        "requests WHERE session = ANY(ARRAY(SELECT session FROM requests GROUP BY session ORDER BY sum(cost) DESC LIMIT 20))"
    ),
    " ORDER BY cost DESC"
);

pub(crate) async fn run(bench: &Bench, backends: &[Backend], count: usize) -> Result<()> {
    let mut baseline = PgConnection::connect(&create_database(bench).await?).await?;
    let mut stages = seed(bench, backends, count, &mut baseline).await?;
    let savings = time_sql(bench, &mut baseline, SAVINGS).await?;
    let sessions = time_sql(bench, &mut baseline, SESSIONS).await?;
    show("SQL", "savings, and the first page of sessions", format_args!("{:.0} ms, {:.0} ms", savings.ms, sessions.ms));

    for stage in &mut stages {
        stage.restart().await?;
        let mut client = stage.client().await?;

        compare(stage, &mut client, "a year's savings", "savings?from=2000-01-01", savings.ms).await?;
        check_savings(&client.json()?, &savings.first_row)?;

        compare(stage, &mut client, "the first page of sessions", "sessions?from=2000-01-01", sessions.ms).await?;
        let dearest = sessions.first_row.try_get::<uuid::Uuid, _>(0)?;
        ensure!(client.json()?["sessions"][0]["id"] == dearest.to_string(), "the order differs");

        time_other_routes(stage, &mut client).await?;
        let mib = stage.server()?.peak_mib()?;
        show(&stage, "memory with all of this warm", format_args!("{mib:.0} MiB at the most"));
        stage.kill();
    }
    Ok(())
}

/// Times `route`, and shows that beside the milliseconds of its SQL.
async fn compare(stage: &Stage, client: &mut Client, what: &str, route: &str, sql_ms: f64) -> Result<()> {
    let RouteTimes { first_ms, ms } = time_route(client, route).await?;
    let speedup = sql_ms / ms;
    show(stage, what, format_args!("{ms:.0} ms, {speedup:.0} × as fast as SQL; {first_ms:.0} ms at first"));
    Ok(())
}

/// Checks that the route and the SQL agree on the whole cost, and on that of expired caches.
fn check_savings(savings: &Value, totals: &PgRow) -> Result<()> {
    ensure!(savings["costMicroUsd"] == totals.try_get::<i64, _>(0)?, "the costs differ");

    let findings = savings["findings"].as_array().context("the findings differ")?;
    let expired = findings.iter().find(|finding| finding["kind"] == "cache-expired").context("the findings differ")?;
    let ratio = expired["costMicroUsd"].as_f64().unwrap_or_default() / totals.try_get::<f64, _>(1)?;
    ensure!((ratio - 1.0).abs() < 1e-4, "the findings differ");
    Ok(())
}

async fn time_other_routes(stage: &Stage, client: &mut Client) -> Result<()> {
    let long_session = format!("sessions/{LONG_SESSION}");
    // The first ten characters of a time are its date.
    let this_month = format!("savings?from={:.10}", stage.seeded_at.plus_seconds(-30 * 86_400).to_string());
    let others =
        ["sessions?order=latest", "sessions?label=user:user-1", "spend?groupBy=session", "digest", "spend/day"];
    for route in [&*long_session, &this_month].into_iter().chain(others) {
        let RouteTimes { first_ms, ms } = time_route(client, route).await?;
        show(stage, route, format_args!("{ms:.1} ms, and {first_ms:.0} the first time"));
    }
    Ok(())
}

struct RouteTimes {
    first_ms: f64,
    /// The median of the five answers after the first.
    ms: f64,
}

async fn time_route(client: &mut Client, route: &str) -> Result<RouteTimes> {
    let path = format!("{}/{route}", api());
    let first_ms = client.get(&path).await?;
    Ok(RouteTimes { first_ms, ms: client.median_ms("GET", &path, "", 5).await? })
}

struct SqlRound {
    ms: f64,
    first_row: PgRow,
}

/// Runs `sql` once for each round, and returns the fastest.
async fn time_sql(bench: &Bench, baseline: &mut PgConnection, sql: &'static str) -> Result<SqlRound> {
    let mut rounds = Vec::new();
    for _ in 0..bench.rounds {
        let began = Instant::now();
        let first_row = baseline.fetch_all(sql).await?.remove(0);
        rounds.push(SqlRound { ms: ms_since(began), first_row });
    }
    rounds.into_iter().min_by(|a, b| a.ms.total_cmp(&b.ms)).context("there are no rounds")
}

/// Fills the stores and the baseline with the same `count` runs. Then it builds each store's view (the copy of the runs
/// in columns, which answers questions).
async fn seed(bench: &Bench, backends: &[Backend], count: usize, baseline: &mut PgConnection) -> Result<Vec<Stage>> {
    let mut stages = Vec::new();
    for &backend in backends {
        let stage = Stage::without_server(bench, backend, count).await?;
        stages.push((stage.open().await?, stage));
    }
    baseline.execute(TABLE).await?;
    let mut prompts = Prompts::ending(SystemTime::now().into(), count);
    while let Some(batch) = prompts.next_batch().await? {
        seed::commit_to_each(stages.iter().map(|(store, _)| &**store), batch.records).await?;
        let mut copy = baseline.copy_in_raw("COPY requests FROM STDIN").await?;
        copy.send(batch.rows.as_bytes()).await?;
        copy.finish().await?;
    }
    for statement in [INDEX, "VACUUM ANALYZE"] {
        baseline.execute(statement).await?;
    }
    let mut filled = Vec::new();
    for (store, stage) in stages {
        Runs::new(store).fold().await?;
        stage.vacuum().await?;
        filled.push(stage);
    }
    Ok(filled)
}
