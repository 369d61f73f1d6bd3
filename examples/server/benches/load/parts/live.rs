//! What it costs to watch runs as they go: progress, logs and budgets.

use std::time::Duration;

use anyhow::Result;
use futures_util::future::try_join_all;
use serde_json::{Value, json};
use tokio::time::{Instant, interval_at};

use crate::{
    Bench, Stages,
    client::Client,
    figures::{median, show},
    reporting::report,
    stage::Stage,
    traffic::{BRIDGES, Bridge, PROJECTS, project, token},
};

const OPEN_RUNS: u32 = 1_000;
const CONNECTIONS: u32 = 50;
/// How often each open run sends its progress and a piece of its log.
const PROGRESS_INTERVAL: Duration = Duration::from_secs(2);

pub(crate) async fn run(bench: &Bench, stages: &mut [Stages]) -> Result<()> {
    for stages in stages {
        let small = Stage::start(bench, stages.usual.backend, 1_000).await?;
        let on_few = check_budgets(&small).await?;
        show(&small, "check ten budgets", format_args!("{on_few:.2} ms"));
        for stage in stages.all() {
            let took = check_budgets(stage).await?;
            show(&stage, "check ten budgets", format_args!("{took:.2} ms, {:.2} × that at 1,000 runs", took / on_few));
        }
        follow_a_log(&mut stages.usual).await?;
        beside_open_runs(bench, &mut stages.usual).await?;
    }
    Ok(())
}

/// Gives each project ten budgets, and times the question that a wrapper asks before it starts a job.
async fn check_budgets(stage: &Stage) -> Result<f64> {
    let mut client = stage.client().await?;
    let labels = [json!({}), json!({"repo": "acme/site"}), json!({"user": "ci"}), json!({"branch": "card-7"})];
    for project in (0..PROJECTS).map(project) {
        for nth in 0..10 {
            let period = ["day", "week", "month"][nth % 3];
            let budget = json!({"limitUsd": 999_999, "period": period, "labels": labels[nth % 4], "action": "block"});
            client.time("PUT", &format!("/api/projects/{project}/budgets/{nth}"), &budget.to_string(), 200).await?;
        }
    }
    let path = format!("/api/projects/{}/admission", project(0));
    client.median_ms("POST", &path, r#"{"labels":{"repo":"acme/site","user":"ci"}}"#, 500).await
}

struct OpenRun {
    path: String,
    bridge: Value,
    /// How many reports of progress the run has sent.
    seq: u64,
    log_length: usize,
}

impl OpenRun {
    async fn start(bridge: &mut Bridge, client: &mut Client) -> Result<Self> {
        let run = bridge.next_run();
        client.time("PUT", &run.path(), &run.running, 201).await?;
        let bridge = serde_json::from_str::<Value>(&run.running)?["bridgeId"].take();
        Ok(Self { path: run.path(), bridge, seq: 0, log_length: 0 })
    }

    async fn progress(&mut self, client: &mut Client) -> Result<f64> {
        self.seq += 1;
        let spent = json!({
            "inputTokens": self.seq * 100, "outputTokens": self.seq, "cacheReadTokens": 0, "cacheWriteTokens": 0,
            "costUsd": self.seq as f64 / 1000.0,
        });
        let usage = json!({"source": "estimated", "models": {"claude-opus-5-5": spent}});
        let body = json!({"bridgeId": self.bridge, "seq": self.seq, "activity": "Bash: cargo test", "usage": usage});
        client.time("PUT", &format!("{}/progress", self.path), &body.to_string(), 200).await
    }

    async fn append_to_log(&mut self, client: &mut Client, kilobytes: usize) -> Result<f64> {
        // Twenty of these lines make a kilobyte.
        let text = "test engine::a_late_queued_does_not_reopen ... ok\n".repeat(20 * kilobytes);
        let body = json!({"bridgeId": self.bridge, "offset": self.log_length, "text": text});
        self.log_length += text.len();
        client.time("PUT", &format!("{}/output", self.path), &body.to_string(), 200).await
    }
}

async fn follow_a_log(stage: &mut Stage) -> Result<()> {
    let mut client = stage.client().await?;
    let mut run = OpenRun::start(&mut stage.bridges[0], &mut client).await?;
    let when_short = time_following(&mut run, &mut client).await?;
    while run.log_length < 7_000_000 {
        run.append_to_log(&mut client, 50).await?;
    }
    let took = time_following(&mut run, &mut client).await?;

    let ratio = took / when_short;
    show(&stage, "read the new 1 KB of a 7 MB log", format_args!("{took:.2} ms, {ratio:.2} × that of a short one"));
    Ok(())
}

/// The milliseconds that it takes to read the kilobyte that a log has just gained.
async fn time_following(run: &mut OpenRun, client: &mut Client) -> Result<f64> {
    let mut times = Vec::new();
    for _ in 0..100 {
        let path = format!("{}/output?offset={}", run.path, run.log_length);
        run.append_to_log(client, 1).await?;
        times.push(client.get(&path).await?);
    }
    Ok(median(times))
}

async fn beside_open_runs(bench: &Bench, stage: &mut Stage) -> Result<()> {
    let mut connections = Vec::new();
    for _ in 0..CONNECTIONS {
        let mut client = stage.client().await?;
        let mut runs = Vec::new();
        for _ in 0..OPEN_RUNS / CONNECTIONS {
            runs.push(OpenRun::start(&mut stage.bridges[0], &mut client).await?);
        }
        connections.push(runs);
    }
    let mut ratios = Vec::new();
    for _ in 0..bench.rounds {
        let usual = report(stage, BRIDGES, bench.period).await?;
        // The connections share the tokens out, since one token may not send progress for so many runs.
        let tokens = (0..BRIDGES).cycle().take(connections.len()).map(token);
        let clients = try_join_all(tokens.map(|token| Client::connect(stage.address, token))).await?;

        let began = Instant::now();
        let mut senders = Vec::new();
        for (nth, (runs, client)) in (0..).zip(connections.iter_mut().zip(clients)) {
            let first_tick = began + PROGRESS_INTERVAL * nth / OPEN_RUNS;
            senders.push(keep_sending(runs, client, first_tick, began + bench.period));
        }
        let (beside, _) = tokio::try_join!(report(stage, BRIDGES, bench.period), try_join_all(senders))?;
        ratios.push(beside.per_second / usual.per_second);
    }
    let progress_reports: u64 = connections.iter().flatten().map(|run| run.seq).sum();
    let pace = progress_reports as f64 / f64::from(bench.rounds) / bench.period.as_secs_f64();
    let ratio = median(ratios);
    show(&stage, "reports/s beside 1,000 live runs", format_args!("{ratio:.2} × the usual, at {pace:.0} beats/s"));
    Ok(())
}

/// Sends progress and a piece of log for each of one connection's `runs` in turn, evenly spread over time.
async fn keep_sending(runs: &mut [OpenRun], mut client: Client, first_tick: Instant, deadline: Instant) -> Result<()> {
    let mut ticks = interval_at(first_tick, PROGRESS_INTERVAL * CONNECTIONS / OPEN_RUNS);
    while Instant::now() < deadline {
        for run in &mut *runs {
            ticks.tick().await;
            run.progress(&mut client).await?;
            run.append_to_log(&mut client, 1).await?;
        }
    }
    Ok(())
}
