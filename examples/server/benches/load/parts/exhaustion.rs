//! The mixes of requests that take the most memory, each on a new server whose memory is capped.
//!
//! A *stage* is one server under test, with its own store.

use std::{cell::Cell, net::SocketAddr, time::Duration};

use anyhow::{Result, ensure};
use futures_util::future::try_join_all;
use serde_json::{Value, json};

use crate::{
    Bench,
    client::Client,
    figures::show,
    reporting::report,
    stage::{Backend, Stage},
    traffic::{project, token, tool_calls},
};

/// The limit on the server's data segment, which counts what the allocator has reserved and never touched.
const MEMORY_CAP: u64 = 1 << 30;

/// A request that `clients` send at once, each until it is taken.
struct Flood {
    clients: usize,
    method: &'static str,
    path: String,
    body: String,
    status: u16,
}

/// The name of each flood that [`prepare`] returns, in the same order.
const NAMES: [&str; 8] = [
    "100 reports of 1 MiB, all small arrays",
    "12 batches of 67 MB",
    "12 batches of emoji, padded to 80 MiB",
    "12 bodies of ten texts of 8 MB",
    "60 pages of 500 long runs",
    "12 pages of 500 calls with control characters",
    "12 pages of 500 calls with emoji",
    "12 such pages through MCP",
];

pub(crate) async fn run(bench: &Bench, backends: &[Backend]) -> Result<()> {
    for &backend in backends {
        for (index, name) in NAMES.into_iter().enumerate() {
            let mut stage = Stage::start(bench, backend, 0).await?;
            // The restart makes the peak of memory that of the flood alone.
            let flood = prepare(&mut stage).await?.swap_remove(index);
            stage.restart().await?;
            measure(&mut stage, name, &[flood]).await?;
        }

        let mut stage = Stage::start(bench, backend, 0).await?;
        let floods = prepare(&mut stage).await?;
        stage.restart().await?;
        measure(&mut stage, "all of these at once", &floods).await?;
    }
    Ok(())
}

/// Floods a server whose caches are full, beside the largest sums: with each flood in turn, and then with all at once.
pub(super) async fn when_warm(stage: &mut Stage) -> Result<()> {
    let mut floods = prepare(stage).await?;
    let sums = ["subject", "subject,model"].map(|group_by| Flood {
        clients: 3,
        method: "GET",
        path: format!("/api/projects/{}/spend?groupBy={group_by}&from=2000-01-01", project(0)),
        body: String::new(),
        status: 200,
    });
    for flood in &floods {
        for sum in &sums {
            stage.client().await?.get(&sum.path).await?;
        }
        let mix: Vec<_> = sums.iter().chain([flood]).collect();
        flood_beside_reports(stage, &mix).await?;
    }

    floods.extend(sums);
    measure(stage, "the worst requests beside the largest sums", &floods).await
}

async fn measure(stage: &mut Stage, name: &str, floods: &[Flood]) -> Result<()> {
    stage.server()?.cap_memory(MEMORY_CAP)?;
    let p99 = flood_beside_reports(stage, &Vec::from_iter(floods)).await?;
    let mib = stage.server()?.peak_mib()?;
    show(&stage, name, format_args!("{mib:.0} MiB; another token's reports had a p99 of at most {p99:.0} ms"));
    Ok(())
}

/// Stores what the floods of reads need, and returns all floods.
async fn prepare(stage: &mut Stage) -> Result<Vec<Flood>> {
    let mut client = stage.client().await?;
    let run = stage.bridges[1].next_run();
    let list = format!("/api/projects/{}/worker-runs", run.project);
    let calls = format!("{}/tool-calls", run.path());

    let long_run = with_field(&run.succeeded, "output", control_characters(4000).into())?;
    for key in (0..500).map(uuid::Uuid::from_u128).chain([run.key]) {
        client.time("PUT", &format!("{list}/{key}"), &long_run, 201).await?;
    }

    // Each call has 20 signatures of 120 characters, and a full text of 20,000.
    let control_batch = tool_calls(1, &vec![control_characters(120); 20], &control_characters(20_000));
    client.time("PUT", &calls, &control_batch, 200).await?;
    // The page from this cursor on will hold the calls with emoji.
    client.get(&format!("{calls}?limit=499")).await?;
    let emoji_cursor = client.json()?["next"].as_str().unwrap_or_default().to_owned();

    let mut emoji_batch = tool_calls(501, &vec![emoji(120); 20], &emoji(20_000));
    // 80 MiB is the route's limit.
    emoji_batch += &" ".repeat((80 << 20) - emoji_batch.len());
    client.time("PUT", &calls, &emoji_batch, 200).await?;

    let arguments = json!({ "project": run.project, "runId": run.key, "limit": 500 });
    let params = json!({ "name": "worker_run_tool_calls", "arguments": arguments });
    let mcp_call = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params }).to_string();
    client.time("POST", "/mcp", &mcp_call, 200).await?;
    ensure!(client.json()?["result"]["structuredContent"]["next"].is_string(), "the tool gave no page");

    let small_arrays = with_field(&run.succeeded, "unknown", json!(vec![[0]; 260_000]))?;
    let long_texts = json!({ "calls": [], "unknown": vec!["a".repeat(8_000_000) + "\n"; 10] }).to_string();
    let flood = |clients, method, path: &str, body| Flood { clients, method, path: path.into(), body, status: 200 };
    Ok(vec![
        flood(100, "PUT", &run.path(), small_arrays),
        flood(12, "PUT", &calls, control_batch),
        flood(12, "PUT", &calls, emoji_batch),
        Flood { status: 400, ..flood(12, "PUT", &calls, long_texts) },
        flood(60, "GET", &format!("{list}?limit=500"), String::new()),
        flood(12, "GET", &format!("{calls}?limit=500"), String::new()),
        flood(12, "GET", &format!("{calls}?limit=500&cursor={emoji_cursor}"), String::new()),
        flood(12, "POST", "/mcp", mcp_call),
    ])
}

/// A text each of whose characters takes six bytes in JSON.
fn control_characters(length: usize) -> String {
    "\u{1}".repeat(length)
}

/// A text whose characters take four bytes each. One escape at its end makes the parser copy it.
fn emoji(length: usize) -> String {
    "🔎".repeat(length - 1) + "\n"
}

fn with_field(report: &str, key: &str, value: Value) -> Result<String> {
    let mut report: Value = serde_json::from_str(report)?;
    report[key] = value;
    Ok(report.to_string())
}

/// Sends the floods with eight tokens, and returns the worst p99 of a ninth's reports meanwhile.
async fn flood_beside_reports(stage: &mut Stage, floods: &[&Flood]) -> Result<f64> {
    let senders: Vec<_> = floods.iter().flat_map(|&flood| std::iter::repeat_n(flood, flood.clients)).collect();
    let address = stage.address;
    let pending = Cell::new(senders.len());
    let send = senders.iter().zip((1..=8).cycle()).map(async |(flood, bridge)| {
        flood.send_until_taken(address, bridge).await?;
        pending.set(pending.get() - 1);
        anyhow::Ok(())
    });
    let keep_reporting = async {
        let mut worst_p99 = 0.0_f64;
        while pending.get() > 0 {
            worst_p99 = worst_p99.max(report(stage, 1, Duration::from_secs(2)).await?.p99_ms);
        }
        Ok(worst_p99)
    };
    let (_, worst_p99) = tokio::try_join!(try_join_all(send), keep_reporting)?;
    Ok(worst_p99)
}

impl Flood {
    async fn send_until_taken(&self, address: SocketAddr, bridge: u8) -> Result<()> {
        let Self { method, path, body, status, .. } = self;
        loop {
            match Client::connect(address, token(bridge)).await?.send(method, path, body.as_bytes()).await {
                Ok(answered) if answered == *status => return Ok(()),
                Ok(answered) => ensure!(answered == 503, "{method} {path} was answered {answered}"),
                // The server may close the connection on a body that it has no room for.
                Err(_) => {}
            }
        }
    }
}
