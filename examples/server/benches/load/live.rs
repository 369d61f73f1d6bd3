//! What it costs to watch runs as they go: progress, logs and budgets.

use std::time::Duration;

use anyhow::Result;
use futures_util::future::try_join_all;
use serde_json::{Value, json};

use crate::{
    Bench, Stages,
    client::Client,
    median, show,
    stage::Stage,
    traffic::{BRIDGES, Bridge, PROJECTS, project, report, token},
};

const OPEN_RUNS: u32 = 1_000;
const CONNECTIONS: u32 = 50;
const BEAT: Duration = Duration::from_secs(2);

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
    for (number, nth) in (0..PROJECTS).flat_map(|number| (0..10).map(move |nth| (number, nth))) {
        let labels = [json!({}), json!({"repo": "acme/site"}), json!({"user": "ci"}), json!({"branch": "card-7"})];
        let period = ["day", "week", "month"][nth % 3];
        let budget = json!({"limitUsd": 999_999, "period": period, "labels": labels[nth % 4], "action": "block"});
        client
            .time("PUT", &format!("/api/projects/{}/budgets/{nth}", project(number)), &budget.to_string(), 200)
            .await?;
    }
    let (path, mut times) = (format!("/api/projects/{}/admission", project(0)), Vec::new());
    for _ in 0..500 {
        times.push(client.time("POST", &path, r#"{"labels":{"repo":"acme/site","user":"ci"}}"#, 200).await?);
    }
    Ok(median(times))
}

struct OpenRun {
    path: String,
    bridge: Value,
    seq: u64,
    length: usize,
}

impl OpenRun {
    async fn start(bridge: &mut Bridge, client: &mut Client) -> Result<Self> {
        let run = bridge.next_run();
        client.time("PUT", &run.path(), &run.reports[1], 201).await?;
        let bridge = serde_json::from_str::<Value>(&run.reports[1])?["bridgeId"].take();
        Ok(Self { path: run.path(), bridge, seq: 0, length: 0 })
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

    async fn write(&mut self, client: &mut Client, kilobytes: usize) -> Result<f64> {
        let text = "test engine::a_late_queued_does_not_reopen ... ok\n".repeat(20 * kilobytes);
        let body = json!({"bridgeId": self.bridge, "offset": self.length, "text": text});
        self.length += text.len();
        client.time("PUT", &format!("{}/output", self.path), &body.to_string(), 200).await
    }
}

async fn follow_a_log(stage: &mut Stage) -> Result<()> {
    let mut client = stage.client().await?;
    let (mut run, mut medians) = (OpenRun::start(&mut stage.bridges[0], &mut client).await?, Vec::new());
    for length in [0, 7_000_000] {
        while run.length < length {
            run.write(&mut client, 50).await?;
        }
        let mut times = Vec::new();
        for _ in 0..100 {
            let path = format!("{}/output?offset={}", run.path, run.length);
            run.write(&mut client, 1).await?;
            times.push(client.time("GET", &path, "", 200).await?);
        }
        medians.push(median(times));
    }
    let (took, ratio) = (medians[1], medians[1] / medians[0]);
    show(&stage, "read the new 1 KB of a 7 MB log", format_args!("{took:.2} ms, {ratio:.2} × that of a short one"));
    Ok(())
}

async fn beside_open_runs(bench: &Bench, stage: &mut Stage) -> Result<()> {
    let mut connections = Vec::new();
    for _ in 0..CONNECTIONS {
        let (mut client, mut runs) = (stage.client().await?, Vec::new());
        for _ in 0..OPEN_RUNS / CONNECTIONS {
            runs.push(OpenRun::start(&mut stage.bridges[0], &mut client).await?);
        }
        connections.push(runs);
    }
    let mut ratios = Vec::new();
    for _ in 0..bench.rounds {
        let usual = report(stage, BRIDGES, bench.period).await?;
        // One token may not send progress for so many.
        let tokens = (0..BRIDGES).cycle().take(connections.len()).map(token);
        let clients = try_join_all(tokens.map(|token| Client::connect(stage.address, token))).await?;
        let began = tokio::time::Instant::now();
        let send = async |(nth, (runs, mut client)): (u32, (&mut Vec<OpenRun>, Client))| {
            let mut ticks = tokio::time::interval_at(began + BEAT * nth / OPEN_RUNS, BEAT * CONNECTIONS / OPEN_RUNS);
            while began.elapsed() < bench.period {
                for run in &mut *runs {
                    ticks.tick().await;
                    run.progress(&mut client).await?;
                    run.write(&mut client, 1).await?;
                }
            }
            anyhow::Ok(())
        };
        let senders = try_join_all((0..).zip(connections.iter_mut().zip(clients)).map(send));
        let (beside, _) = tokio::try_join!(report(stage, BRIDGES, bench.period), senders)?;
        ratios.push(beside.per_second / usual.per_second);
    }
    let beats: u64 = connections.iter().flatten().map(|run| run.seq).sum();
    let pace = beats as f64 / f64::from(bench.rounds) / bench.period.as_secs_f64();
    let ratio = median(ratios);
    show(&stage, "reports/s beside 1,000 live runs", format_args!("{ratio:.2} × the usual, at {pace:.0} beats/s"));
    Ok(())
}
