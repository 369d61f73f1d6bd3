//! Savings and sessions over a year, beside the same questions in SQL over a plain table of the requests.

mod prompts;

use std::time::{Instant, SystemTime};

use anyhow::{Result, ensure};
use loupe_runs::{
    Runs,
    store::{self, ChangeSet, Commit},
};
use prompts::{LONG_SESSION, Prompts};
use sqlx::{Connection, Executor, PgConnection, Row, postgres::PgRow};

use crate::{
    Bench,
    client::Client,
    median, show,
    stage::{Backend, Stage, create_database},
    traffic::project,
};

const TABLE: &str = "
    CREATE TABLE requests (session uuid, lane smallint, at timestamptz, model text, failed bool,
        input int, output int, cache_read int, cache_write int, cost int, cost_at_base int,
        input_rate real, output_rate real, read_rate real, write_rate real);
    SET work_mem = '256MB';";
const INDEX: &str = "CREATE INDEX ON requests (session, lane, at)";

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
    let (savings_ms, totals) = in_sql(bench, &mut baseline, SAVINGS).await?;
    let (sessions_ms, dearest) = in_sql(bench, &mut baseline, SESSIONS).await?;
    show("SQL", "savings, and the first page of sessions", format_args!("{savings_ms:.0} ms, {sessions_ms:.0} ms"));

    for stage in &mut stages {
        stage.restart(0).await?;
        let mut client = stage.client().await?;
        let [first, ms] = time(&mut client, "savings?from=2000-01-01").await?;
        let ratio = savings_ms / ms;
        show(
            &stage,
            "a year's savings",
            format_args!("{ms:.0} ms, {ratio:.0} × as fast as SQL; {first:.0} ms at first"),
        );
        let savings = client.answer()?;
        let mut findings = savings["findings"].as_array().into_iter().flatten();
        let expired = findings.find(|it| it["kind"] == "cache-expired").and_then(|it| it["costMicroUsd"].as_f64());
        ensure!(savings["costMicroUsd"] == totals.try_get::<i64, _>(0)?, "the costs differ");
        ensure!((expired.unwrap_or_default() / totals.try_get::<f64, _>(1)? - 1.0).abs() < 1e-4, "the findings differ");

        let [first, ms] = time(&mut client, "sessions?from=2000-01-01").await?;
        let ratio = sessions_ms / ms;
        show(
            &stage,
            "the first page of sessions",
            format_args!("{ms:.0} ms, {ratio:.0} × as fast as SQL; {first:.0} ms at first"),
        );
        ensure!(
            client.answer()?["sessions"][0]["id"] == dearest.try_get::<uuid::Uuid, _>(0)?.to_string(),
            "the order differs"
        );

        let long_session = format!("sessions/{LONG_SESSION}");
        let this_month = format!("savings?from={:.10}", stage.seeded_at.plus_seconds(-30 * 86_400).to_string());
        let others =
            ["sessions?order=latest", "sessions?label=user:user-1", "spend?groupBy=session", "digest", "spend/day"];
        for route in [&*long_session, &this_month].into_iter().chain(others) {
            let [first, ms] = time(&mut client, route).await?;
            show(&stage, route, format_args!("{ms:.1} ms, and {first:.0} the first time"));
        }
        show(
            &stage,
            "memory with all of this warm",
            format_args!("{:.0} MiB at the most", stage.server()?.peak_mib()?),
        );
        stage.kill();
    }
    Ok(())
}

/// The milliseconds of a route's first answer, and the median of five more.
async fn time(client: &mut Client, route: &str) -> Result<[f64; 2]> {
    let mut times = Vec::new();
    for _ in 0..6 {
        times.push(client.time("GET", &format!("/api/projects/{}/{route}", project(0)), "", 200).await?);
    }
    Ok([times.remove(0), median(times)])
}

/// The milliseconds of the fastest round, and the first row.
async fn in_sql(bench: &Bench, baseline: &mut PgConnection, sql: &'static str) -> Result<(f64, PgRow)> {
    let mut rounds = Vec::new();
    for _ in 0..bench.rounds {
        let began = Instant::now();
        let row = baseline.fetch_all(sql).await?.remove(0);
        rounds.push((began.elapsed().as_secs_f64() * 1000.0, row));
    }
    rounds.sort_by(|a, b| a.0.total_cmp(&b.0));
    Ok(rounds.remove(0))
}

async fn seed(bench: &Bench, backends: &[Backend], count: usize, baseline: &mut PgConnection) -> Result<Vec<Stage>> {
    let mut stages = Vec::new();
    for &backend in backends {
        let stage = Stage::without_server(bench, backend, count).await?;
        stages.push((stage.open().await?, stage));
    }
    baseline.execute(TABLE).await?;
    let mut prompts = Prompts::ending(SystemTime::now().into(), count);
    while let Some(batch) = prompts.next_batch().await? {
        let changes = ChangeSet::new(Vec::new(), batch.records.into_iter().map(store::Write::Put).collect());
        let stored = stages.iter().map(|(store, _)| store.commit(changes.clone()));
        ensure!(!futures_util::future::try_join_all(stored).await?.contains(&Commit::Conflict));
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
        stage.tidy().await?;
        filled.push(stage);
    }
    Ok(filled)
}
