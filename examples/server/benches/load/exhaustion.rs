//! The mixes of requests that take the most memory, each on a new server whose memory is capped.

use std::{cell::Cell, time::Duration};

use anyhow::{Result, ensure};
use futures_util::future::try_join_all;
use serde_json::{Value, json};

use crate::{
    Bench,
    client::Client,
    show,
    stage::{Backend, Stage},
    traffic::{Run, project, report, token, tool_calls},
};

/// On the server's data segment, which counts what the allocator has reserved and never touched.
const CAP: u64 = 1 << 30;

/// A request that `clients` send at once, each until it is taken.
struct Flood {
    clients: usize,
    method: &'static str,
    path: String,
    body: String,
    status: u16,
}

pub(crate) async fn run(bench: &Bench, backends: &[Backend]) -> Result<()> {
    let names = [
        "100 reports of 1 MiB, all small arrays",
        "12 batches of 67 MB",
        "12 batches of emoji, padded to 80 MiB",
        "12 bodies of ten texts of 8 MB",
        "60 pages of 500 long runs",
        "12 pages of 500 calls with control characters",
        "12 pages of 500 calls with emoji",
        "12 such pages through MCP",
        "all of these at once",
    ];
    for (&backend, (place, name)) in backends.iter().flat_map(|it| names.iter().enumerate().map(move |mix| (it, mix))) {
        let mut stage = Stage::start(bench, backend, 0).await?;
        let mut floods = prepare(&mut stage).await?;
        if place < floods.len() {
            floods = vec![floods.swap_remove(place)];
        }
        stage.restart(0).await?;
        measure(&mut stage, name, &floods).await?;
    }
    Ok(())
}

/// On a server whose caches are full, with the largest sums added: each mix in turn, and then all at once.
pub(crate) async fn when_warm(stage: &mut Stage) -> Result<()> {
    let mut floods = prepare(stage).await?;
    let sums = ["subject", "subject,model"].map(|group_by| Flood {
        clients: 3,
        method: "GET",
        path: format!("/api/projects/{}/spend?groupBy={group_by}&from=2000-01-01", project(0)),
        body: String::new(),
        status: 200,
    });
    let mixes = floods.len();
    floods.extend(sums);
    for mix in &floods[..mixes] {
        for flood in &floods[mixes..] {
            stage.client().await?.time("GET", &flood.path, "", 200).await?;
        }
        beside_reports(stage, &floods[mixes..].iter().chain([mix]).collect::<Vec<_>>()).await?;
    }
    measure(stage, "the worst requests beside the largest sums", &floods).await
}

async fn measure(stage: &mut Stage, name: &str, floods: &[Flood]) -> Result<()> {
    stage.server()?.cap_memory(CAP)?;
    let p99 = beside_reports(stage, &Vec::from_iter(floods)).await?;
    let mib = stage.server()?.peak_mib()?;
    show(&stage, name, format_args!("{mib:.0} MiB; another token's reports had a p99 of at most {p99:.0} ms"));
    Ok(())
}

/// Stores what the reads need.
async fn prepare(stage: &mut Stage) -> Result<Vec<Flood>> {
    // Each of these characters takes six bytes in JSON.
    let text = |length| "\u{1}".repeat(length);
    let batch = tool_calls(1, &vec![text(120); 20], &text(20_000));
    let (mut client, run) = (stage.client().await?, stage.bridges[1].next_run());
    let with = |key: &str, value: Value| {
        let mut outcome: Value = serde_json::from_str(&run.reports[2])?;
        outcome[key] = value;
        anyhow::Ok(outcome.to_string())
    };
    let (calls, list) = (format!("{}/tool-calls", run.path()), format!("/api/projects/{}/worker-runs", run.project));
    let long = with("output", text(4000).into())?;
    for key in (0..500).map(uuid::Uuid::from_u128).chain([run.key]) {
        client.time("PUT", &Run { key, project: run.project, reports: Default::default() }.path(), &long, 201).await?;
    }
    client.time("PUT", &calls, &batch, 200).await?;
    client.time("GET", &format!("{calls}?limit=499"), "", 200).await?;
    let after_them = client.answer()?["next"].as_str().unwrap_or_default().to_owned();

    let flood = |clients, method, path: &str, body| Flood { clients, method, path: path.into(), body, status: 200 };
    // Four bytes each, and one escape makes the parser copy the text.
    let wide = |length: usize| "🔎".repeat(length - 1) + "\n";
    let mut widest = tool_calls(501, &vec![wide(120); 20], &wide(20_000));
    widest += &" ".repeat((80 << 20) - widest.len());
    client.time("PUT", &calls, &widest, 200).await?;
    let arguments = json!({ "project": run.project, "runId": run.key, "limit": 500 });
    let params = json!({ "name": "worker_run_tool_calls", "arguments": arguments });
    let mcp = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params }).to_string();
    client.time("POST", "/mcp", &mcp, 200).await?;
    ensure!(client.answer()?["result"]["structuredContent"]["next"].is_string(), "the tool gave no page");
    let texts = json!({ "calls": [], "unknown": vec!["a".repeat(8_000_000) + "\n"; 10] }).to_string();
    Ok(vec![
        flood(100, "PUT", &run.path(), with("unknown", json!(vec![[0]; 260_000]))?),
        flood(12, "PUT", &calls, batch),
        flood(12, "PUT", &calls, widest),
        Flood { status: 400, ..flood(12, "PUT", &calls, texts) },
        flood(60, "GET", &format!("{list}?limit=500"), String::new()),
        flood(12, "GET", &format!("{calls}?limit=500"), String::new()),
        flood(12, "GET", &format!("{calls}?limit=500&cursor={after_them}"), String::new()),
        flood(12, "POST", "/mcp", mcp),
    ])
}

/// Sends the floods with eight tokens, and returns the worst p99 of a ninth's reports meanwhile.
async fn beside_reports(stage: &mut Stage, floods: &[&Flood]) -> Result<f64> {
    let senders: Vec<_> = floods.iter().flat_map(|&flood| std::iter::repeat_n(flood, flood.clients)).collect();
    let (address, left) = (stage.address, Cell::new(senders.len()));
    let send = senders.iter().zip((1..=8).cycle()).map(async |(Flood { method, path, body, status, .. }, bridge)| {
        // The server may close the connection on a body that it has no room for.
        loop {
            match Client::connect(address, token(bridge)).await?.send(method, path, body).await {
                Ok(answered) if answered == *status => break,
                Ok(answered) => ensure!(answered == 503, "{method} {path} was answered {answered}"),
                Err(_) => {}
            }
        }
        left.set(left.get() - 1);
        Ok(())
    });
    let keep_reporting = async {
        let mut slowest = 0.0_f64;
        while left.get() > 0 {
            slowest = slowest.max(report(stage, 1, Duration::from_secs(2)).await?.p99);
        }
        Ok(slowest)
    };
    Ok(tokio::try_join!(try_join_all(send), keep_reporting)?.1)
}
