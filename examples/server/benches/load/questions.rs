//! Questions about a year of runs, beside plain SQL on the same rows.

use std::{
    fs::File,
    io::Write,
    process::Command,
    time::{Duration, Instant, SystemTime},
};

use anyhow::{Context, Result, ensure};
use loupe_runs::{
    Runs,
    query::PageRequest,
    store::{self, ChangeSet, Commit},
};
use sqlx::{AssertSqlSafe, Connection, Executor, PgConnection, Row};
use tempfile::NamedTempFile;

use crate::{
    Bench,
    client::Client,
    exhaustion, median, seed, show,
    stage::{Backend, Stage, create_database},
    traffic::project,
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
/// A rare word, and a phrase that no run has but whose pieces all do.
const SEARCHES: [&str; 2] = [RARE_WORD, "the server the store the run"];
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
    let (mut baseline, rows) = (PgConnection::connect(&create_database(bench).await?).await?, NamedTempFile::new()?);
    let mut stages = seed(bench, backends, year, &mut baseline, rows.reopen()?).await?;
    for stage in &mut stages {
        stage.restart(0).await?;
        let (mut client, base) = (stage.client().await?, format!("/api/projects/{}", project(0)));
        let first = client.time("GET", &format!("{base}/spend?groupBy=day"), "", 200).await?;
        let costs = baseline.fetch_one(AssertSqlSafe(format!("SELECT {SUMS}"))).await?.try_get::<i64, _>(0)?;
        ensure!(client.answer()?["total"]["costMicroUsd"] == costs, "the sums differ");

        for (group_by, sql) in GROUPINGS {
            let path = format!("{base}/spend?groupBy={group_by}&from=2000-01-01");
            let (ms, ratio) = beside(&mut client, &path, &mut baseline, &format!("SELECT {SUMS} {sql}")).await?;
            show(&stage, &format!("spend by {group_by}"), format_args!("{ms:.1} ms, {ratio:.1} × as fast as SQL"));
            if group_by == "day" {
                show(&stage, "the first sum after a start", format_args!("{first:.0} ms = {:.1} × that", first / ms));
            }
        }
        let (ms, ratio) = all_cards(&mut client, &base, &mut baseline).await?;
        show(&stage, "spend by subject, all pages", format_args!("{ms:.1} ms, {ratio:.1} × as fast as SQL"));
        for (search, matches) in SEARCHES.into_iter().zip([10, 0]) {
            let path = format!("{base}/worker-runs?search=%22{}%22", search.replace(' ', "+"));
            let sql = format!("SELECT id FROM texts WHERE title ILIKE '%{search}%' OR output ILIKE '%{search}%'");
            let (ms, ratio) = beside(&mut client, &path, &mut baseline, &sql).await?;
            ensure!(client.answer()?["runs"].as_array().is_some_and(|runs| runs.len() >= matches), "too few matches");
            show(&stage, &format!("search for {search}"), format_args!("{ms:.1} ms, {ratio:.1} × as fast as ILIKE"));
        }
        for page in PAGES.into_iter().chain(["tool-stats", "spend?groupBy=month,label:repo", "experiments"]) {
            let mut times = Vec::new();
            for _ in 0..2 * ROUNDS {
                times.push(client.time("GET", &format!("{base}/{page}"), "", 200).await?);
            }
            show(&stage, page, format_args!("{:.1} ms, and {:.0} the first time", median(times.clone()), times[0]));
        }
        show(
            &stage,
            "memory with all of this warm",
            format_args!("{:.0} MiB at the most", stage.server()?.peak_mib()?),
        );
        exhaustion::when_warm(stage).await?;
        stage.kill();
    }
    duckdb(&rows, count)
}

/// Fills the stores and the baseline with the same runs, and folds those in.
pub(crate) async fn seed(
    bench: &Bench,
    backends: &[Backend],
    mut year: Year,
    baseline: &mut PgConnection,
    mut rows: File,
) -> Result<Vec<Stage>> {
    let mut stages = Vec::new();
    for &backend in backends {
        let mut stage = Stage::without_server(bench, backend, year.count).await?;
        let store = stage.open().await?;
        stage.bridges = seed::fill(&store, 0, stage.seeded_at).await?;
        stages.push((store, stage));
    }
    baseline.execute(TABLES).await?;
    while let Some(batch) = year.next_batch().await? {
        let changes = ChangeSet::new(Vec::new(), batch.records.into_iter().map(store::Write::Put).collect());
        let stored = stages.iter().map(|(store, _)| store.commit(changes.clone()));
        ensure!(!futures_util::future::try_join_all(stored).await?.contains(&Commit::Conflict));
        for (copy, lines) in [("COPY runs FROM STDIN", &batch.sums), ("COPY texts FROM STDIN", &batch.texts)] {
            let mut copy = baseline.copy_in_raw(copy).await?;
            copy.send(lines.as_bytes()).await?;
            copy.finish().await?;
        }
        rows.write_all(batch.sums.as_bytes())?;
    }
    for statement in [INDEXES, "VACUUM ANALYZE"] {
        baseline.execute(statement).await?;
    }
    let mut filled = Vec::new();
    for (store, stage) in stages {
        let began = Instant::now();
        let rate = Runs::new(store).fold().await? as f64 / began.elapsed().as_secs_f64();
        show(&stage, "filling the view in after a migration", format_args!("{rate:.0} runs a second"));
        stage.tidy().await?;
        filled.push(stage);
    }
    Ok(filled)
}

/// The median milliseconds of a request, and the median of how many times as long `sql` took just after it.
async fn beside(client: &mut Client, path: &str, baseline: &mut PgConnection, sql: &str) -> Result<(f64, f64)> {
    let (mut rounds, began) = (Vec::new(), Instant::now());
    client.time("GET", path, "", 200).await?;
    while rounds.len() < 3 || (rounds.len() < ROUNDS && began.elapsed() < Duration::from_secs(10)) {
        let (ms, asked) = (client.time("GET", path, "", 200).await?, Instant::now());
        baseline.fetch_all(AssertSqlSafe(sql)).await?;
        rounds.push((ms, asked.elapsed().as_secs_f64() * 1000.0 / ms));
    }
    Ok((median(rounds.iter().map(|it| it.0)), median(rounds.iter().map(|it| it.1))))
}

/// As [`beside`], for every card's spend: all pages of the largest size, against one `GROUP BY`.
async fn all_cards(client: &mut Client, base: &str, baseline: &mut PgConnection) -> Result<(f64, f64)> {
    let first_page = format!("{base}/spend?groupBy=subject&from=2000-01-01&limit={}", PageRequest::MAX_LIMIT);
    let mut rounds = Vec::new();
    for _ in 0..3 {
        let (mut path, mut ms, mut cards) = (first_page.clone(), 0.0, 0);
        loop {
            ms += client.time("GET", &path, "", 200).await?;
            let page = client.answer()?;
            cards += page["groups"].as_array().context("a page has no groups")?.len();
            let Some(cursor) = page["next"].as_str() else { break };
            path = format!("{first_page}&cursor={cursor}");
        }
        let asked = Instant::now();
        let rows =
            baseline.fetch_all(AssertSqlSafe(format!("SELECT card, {SUMS} GROUP BY card ORDER BY 2 DESC"))).await?;
        rounds.push((ms, asked.elapsed().as_secs_f64() * 1000.0 / ms));
        ensure!(cards == rows.len(), "the pages have {cards} cards, and SQL {}", rows.len());
    }
    Ok((median(rounds.iter().map(|it| it.0)), median(rounds.iter().map(|it| it.1))))
}

/// The same sums in DuckDB's memory, where its program is installed.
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
        let ms = Some(median(times) * 1000.0).filter(|ms| ms.is_finite()).context("DuckDB printed no times")?;
        show(format_args!("DuckDB, {count} runs"), &format!("spend by {group_by}"), format_args!("{ms:.0} ms"));
    }
    Ok(())
}
