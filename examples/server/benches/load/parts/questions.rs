//! Questions about a year of runs, beside plain SQL on the same rows.
//!
//! The *baseline* is that SQL's database. A *stage* is one server under test, with its own store.

use std::{
    fs::File,
    io::Write,
    process::Command,
    time::{Duration, Instant, SystemTime},
};

use anyhow::{Context, Result, ensure};
use loupe_runs::{Runs, query::PageRequest};
use sqlx::{AssertSqlSafe, Connection, Executor, PgConnection, Row};
use tempfile::NamedTempFile;

use super::exhaustion;
use crate::{
    Bench,
    client::Client,
    figures::{median, ms_since, show},
    seed,
    stage::{Backend, Stage, create_database},
    traffic::api,
    year::{RARE_WORD, Year},
};

const ROUNDS: usize = 7;
/// The text has a table of its own, so that the sums do not read past it.
const TABLES: &str = "
    CREATE TABLE runs (id bigint, ended timestamptz, card uuid, card_number int, model text, state text,
        cost bigint, input bigint, output bigint, cache_read bigint, cache_write bigint);
    CREATE TABLE texts (id bigint, title text, output text);";
const INDEXES: &str = "
    CREATE INDEX ON runs (ended); CREATE INDEX ON runs (card); CREATE INDEX ON runs (model); CREATE UNIQUE INDEX ON texts (id);";
const SUMS: &str = "sum(cost)::bigint, count(*), sum(input), sum(output), sum(cache_read), sum(cache_write), \
    count(*) FILTER (WHERE state = 'failed'), sum(cost) FILTER (WHERE state = 'failed') FROM runs";
/// Each grouping, and the end of its SQL.
const GROUPINGS: [(&str, &str); 3] = [
    ("day", "GROUP BY ended::date ORDER BY ended::date"),
    ("model", "GROUP BY model ORDER BY 1 DESC"),
    ("subject", "GROUP BY card ORDER BY 1 DESC LIMIT 100"),
];
/// Each search, and the least runs that it finds: a rare word, and a phrase that no run has but whose pieces all do.
const SEARCHES: [(&str, usize); 2] = [(RARE_WORD, 10), ("the server the store the run", 0)];
/// The lists and summaries whose first page is timed.
pub(crate) const PAGES: [&str; 13] = [
    "summary",
    "worker-runs",
    "worker-runs?needsAttention=true",
    "worker-runs?state=failed&account=team-1",
    "worker-runs?state=lost",
    "worker-runs?cardNumber=700",
    "worker-runs?label=branch:card-700",
    "worker-runs?label=user:user-1&label=repo:acme/repo-1&state=failed&workKind=fix",
    "worker-runs?harness=codex&model=claude-sonnet-5",
    "worker-runs?sessionId=00000000-0000-0000-0000-000000000001",
    "worker-runs?endedBefore=2000-01-01",
    "worker-runs?order=cost",
    "worker-runs?search=server",
];

pub(crate) async fn run(bench: &Bench, backends: &[Backend], count: usize, cards: usize) -> Result<()> {
    let year = Year::ending(SystemTime::now().into(), count).with_cards(cards);
    let mut baseline = PgConnection::connect(&create_database(bench).await?).await?;
    let rows = NamedTempFile::new()?;
    let mut stages = seed(bench, backends, year, &mut baseline, rows.reopen()?).await?;

    for stage in &mut stages {
        stage.restart().await?;
        let mut client = stage.client().await?;
        time_sums(stage, &mut client, &mut baseline).await?;
        time_searches(stage, &mut client, &mut baseline).await?;
        time_pages(stage, &mut client).await?;

        let mib = stage.server()?.peak_mib()?;
        show(&stage, "memory with all of this warm", format_args!("{mib:.0} MiB at the most"));
        exhaustion::when_warm(stage).await?;
        stage.kill();
    }
    duckdb(&rows, count)
}

async fn time_sums(stage: &Stage, client: &mut Client, baseline: &mut PgConnection) -> Result<()> {
    let first = client.get(&format!("{}/spend?groupBy=day", api())).await?;
    let costs = baseline.fetch_one(AssertSqlSafe(format!("SELECT {SUMS}"))).await?.try_get::<i64, _>(0)?;
    ensure!(client.json()?["total"]["costMicroUsd"] == costs, "the sums differ");

    for (group_by, sql) in GROUPINGS {
        let path = format!("{}/spend?groupBy={group_by}&from=2000-01-01", api());
        let Comparison { ms, speedup } = compare(client, &path, baseline, &format!("SELECT {SUMS} {sql}")).await?;
        show(stage, &format!("spend by {group_by}"), format_args!("{ms:.1} ms, {speedup:.1} × as fast as SQL"));
        if group_by == "day" {
            show(stage, "the first sum after a start", format_args!("{first:.0} ms = {:.1} × that", first / ms));
        }
    }
    let Comparison { ms, speedup } = compare_all_cards(client, baseline).await?;
    show(stage, "spend by subject, all pages", format_args!("{ms:.1} ms, {speedup:.1} × as fast as SQL"));
    Ok(())
}

async fn time_searches(stage: &Stage, client: &mut Client, baseline: &mut PgConnection) -> Result<()> {
    for (search, least_matches) in SEARCHES {
        let path = format!("{}/worker-runs?search=%22{}%22", api(), search.replace(' ', "+"));
        let sql = format!("SELECT id FROM texts WHERE title ILIKE '%{search}%' OR output ILIKE '%{search}%'");
        let Comparison { ms, speedup } = compare(client, &path, baseline, &sql).await?;
        let matches = client.json()?["runs"].as_array().context("too few matches")?.len();
        ensure!(matches >= least_matches, "too few matches");
        show(stage, &format!("search for {search}"), format_args!("{ms:.1} ms, {speedup:.1} × as fast as ILIKE"));
    }
    Ok(())
}

async fn time_pages(stage: &Stage, client: &mut Client) -> Result<()> {
    for page in PAGES.into_iter().chain(["tool-stats", "spend?groupBy=month,label:repo", "experiments"]) {
        let mut times = Vec::new();
        for _ in 0..2 * ROUNDS {
            times.push(client.get(&format!("{}/{page}", api())).await?);
        }
        let first = times[0];
        show(stage, page, format_args!("{:.1} ms, and {first:.0} the first time", median(times)));
    }
    Ok(())
}

/// Fills the stores and the baseline with the same runs. Then it builds each store's view (the copy of the runs in
/// columns, which answers questions), and prints how fast that was. `duckdb_input` gets the lines of the table `runs`.
pub(crate) async fn seed(
    bench: &Bench,
    backends: &[Backend],
    mut year: Year,
    baseline: &mut PgConnection,
    mut duckdb_input: File,
) -> Result<Vec<Stage>> {
    let mut stages = Vec::new();
    for &backend in backends {
        let mut stage = Stage::without_server(bench, backend, year.count).await?;
        let store = stage.open().await?;
        // Only the bridges are wanted here. The runs come from `year`.
        let run_count = 0;
        stage.bridges = seed::fill(&store, run_count, stage.seeded_at).await?;
        stages.push((store, stage));
    }
    baseline.execute(TABLES).await?;
    while let Some(batch) = year.next_batch().await? {
        seed::commit_to_each(stages.iter().map(|(store, _)| &**store), batch.records).await?;
        let run_rows = &batch.sums;
        let text_rows = &batch.texts;
        for (statement, lines) in [("COPY runs FROM STDIN", run_rows), ("COPY texts FROM STDIN", text_rows)] {
            let mut copy = baseline.copy_in_raw(statement).await?;
            copy.send(lines.as_bytes()).await?;
            copy.finish().await?;
        }
        duckdb_input.write_all(run_rows.as_bytes())?;
    }
    for statement in [INDEXES, "VACUUM ANALYZE"] {
        baseline.execute(statement).await?;
    }
    let mut filled = Vec::new();
    for (store, stage) in stages {
        let began = Instant::now();
        let rate = Runs::new(store).fold().await? as f64 / began.elapsed().as_secs_f64();
        show(&stage, "filling the view in after a migration", format_args!("{rate:.0} runs a second"));
        stage.vacuum().await?;
        filled.push(stage);
    }
    Ok(filled)
}

/// The time of a request, beside that of SQL for the same question.
struct Comparison {
    ms: f64,
    /// How many times as long the SQL took.
    speedup: f64,
}

impl Comparison {
    fn median_of(rounds: &[Self]) -> Self {
        Self {
            ms: median(rounds.iter().map(|round| round.ms)),
            speedup: median(rounds.iter().map(|round| round.speedup)),
        }
    }
}

/// Times the request for `path` and then `sql`, for several rounds.
async fn compare(client: &mut Client, path: &str, baseline: &mut PgConnection, sql: &str) -> Result<Comparison> {
    let began = Instant::now();
    client.get(path).await?;

    let mut rounds = Vec::new();
    // A slow question gets only three rounds.
    while rounds.len() < 3 || (rounds.len() < ROUNDS && began.elapsed() < Duration::from_secs(10)) {
        let ms = client.get(path).await?;
        let sql_began = Instant::now();
        baseline.fetch_all(AssertSqlSafe(sql)).await?;
        rounds.push(Comparison { ms, speedup: ms_since(sql_began) / ms });
    }
    Ok(Comparison::median_of(&rounds))
}

/// As [`compare`], for every card's spend: all pages of the largest size, against one `GROUP BY`.
async fn compare_all_cards(client: &mut Client, baseline: &mut PgConnection) -> Result<Comparison> {
    let first_page = format!("{}/spend?groupBy=subject&from=2000-01-01&limit={}", api(), PageRequest::MAX_LIMIT);
    let mut rounds = Vec::new();
    for _ in 0..3 {
        let mut path = first_page.clone();
        let mut ms = 0.0;
        let mut cards = 0;
        loop {
            ms += client.get(&path).await?;
            let page = client.json()?;
            cards += page["groups"].as_array().context("a page has no groups")?.len();
            let Some(cursor) = page["next"].as_str() else { break };
            path = format!("{first_page}&cursor={cursor}");
        }

        let sql_began = Instant::now();
        let rows =
            baseline.fetch_all(AssertSqlSafe(format!("SELECT card, {SUMS} GROUP BY card ORDER BY 2 DESC"))).await?;
        rounds.push(Comparison { ms, speedup: ms_since(sql_began) / ms });
        ensure!(cards == rows.len(), "the pages have {cards} cards, and SQL {}", rows.len());
    }
    Ok(Comparison::median_of(&rounds))
}

/// Times the same sums in DuckDB's memory, where its program is installed.
fn duckdb(rows: &NamedTempFile, count: usize) -> Result<()> {
    let load = format!(
        "{} COPY runs FROM '{}' (DELIMITER '\t');",
        TABLES.replace("timestamptz", "timestamp"),
        rows.path().display()
    );
    for (group_by, sql) in GROUPINGS {
        let mut script = NamedTempFile::new()?;
        write!(script, "{load}\n.timer on\n{}", format!("SELECT {SUMS} {sql};\n").repeat(ROUNDS))?;
        let Ok(answer) = Command::new("duckdb").stdin(script.reopen()?).output() else {
            break;
        };
        let printed = String::from_utf8(answer.stdout)?;
        let times = printed
            .lines()
            .filter_map(|line| line.strip_prefix("Run Time (s): real ")?.split(' ').next()?.parse().ok());
        let ms = median(times) * 1000.0;
        ensure!(ms.is_finite(), "DuckDB printed no times");
        show(format_args!("DuckDB, {count} runs"), &format!("spend by {group_by}"), format_args!("{ms:.0} ms"));
    }
    Ok(())
}
