//! Bridges that report without pause and retry as real ones do, with a ledger of what they were told is stored.

use std::{
    collections::HashMap,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    },
    time::Duration,
};

use reqwest::Client;
use serde_json::json;
use tokio::task::JoinSet;
use uuid::Uuid;

use crate::support::{RUNS, Server, TOKEN, client, eventually, report};

/// Lines for the config.
pub(crate) const NO_LIMITS: &str = "[rate_limit]\nworker_runs_per_minute = 0";

const BRIDGES: usize = 8;
const STATES: [&str; 3] = ["queued", "running", "succeeded"];

pub(crate) struct Load {
    shared: Arc<Shared>,
    bridges: JoinSet<()>,
}

#[derive(Default)]
struct Shared {
    origin: Mutex<String>,
    /// The server's id of each run. An acknowledged report is never sent again, so one that is lost stays lost.
    ledger: Mutex<HashMap<Uuid, String>>,
    acknowledged: AtomicUsize,
    unavailable: AtomicUsize,
    /// The requests that got no 2xx.
    failed: AtomicUsize,
    ending: AtomicBool,
}

impl Load {
    pub(crate) fn on(server: &Server) -> Self {
        let mut load = Self { shared: Arc::default(), bridges: JoinSet::new() };
        load.follow(server);
        for _ in 0..BRIDGES {
            load.bridges.spawn(bridge(Arc::clone(&load.shared)));
        }
        load
    }

    /// Sends to `server` from now on.
    pub(crate) fn follow(&self, server: &Server) {
        self.shared.origin.lock().unwrap().clone_from(&server.origin);
    }

    /// Waits until `more` further reports are acknowledged.
    pub(crate) async fn progress(&self, more: usize) {
        grows(&self.shared.acknowledged, more).await;
    }

    /// Waits until the bridges have been answered 503 a few more times.
    pub(crate) async fn outage(&self) {
        grows(&self.shared.unavailable, BRIDGES).await;
    }

    pub(crate) fn failures(&self) -> usize {
        self.shared.failed.load(SeqCst)
    }

    /// The keys of the runs so far, with the server's ids.
    pub(crate) fn ledger(&self) -> HashMap<Uuid, String> {
        self.shared.ledger.lock().unwrap().clone()
    }

    /// Lets the runs under way end, and checks that each acknowledged report is stored once. Returns their number.
    pub(crate) async fn verify(self, server: &Server) -> usize {
        self.shared.ending.store(true, SeqCst);
        self.bridges.join_all().await;
        let ledger = self.shared.ledger.lock().unwrap().clone();
        for (key, id) in &ledger {
            let (_, run) = server.get(&format!("{RUNS}/{key}")).await;
            let history: Vec<_> = run["history"].as_array().into_iter().flatten().map(|row| &row["state"]).collect();
            assert_eq!((&run["id"], json!(history)), (&json!(id), json!(STATES)), "{run}");
        }
        let total = server.get("/api/projects/demo/spend").await.1["total"].take();
        assert_eq!((&total["runs"], &total["costMicroUsd"]), (&json!(ledger.len()), &json!(ledger.len() * 250_000)));
        self.shared.acknowledged.load(SeqCst)
    }
}

async fn grows(count: &AtomicUsize, more: usize) {
    let wanted = count.load(SeqCst) + more;
    eventually(async || (count.load(SeqCst) >= wanted).then_some(())).await;
}

async fn bridge(shared: Arc<Shared>) {
    let client = client();
    while !shared.ending.load(SeqCst) {
        let key = Uuid::new_v4();
        for state in STATES {
            let id = deliver(&client, &shared, key, state).await;
            assert_eq!(shared.ledger.lock().unwrap().entry(key).or_insert(id.clone()), &id, "the run was lost");
            shared.acknowledged.fetch_add(1, SeqCst);
        }
    }
}

async fn deliver(client: &Client, shared: &Shared, key: Uuid, state: &str) -> String {
    let mut body = report(state);
    // The runs all have the same times. On one bridge, each would be concurrent with all others.
    body["bridgeId"] = json!(key);
    let tokens =
        json!({ "inputTokens": 1, "outputTokens": 1, "cacheReadTokens": 0, "cacheWriteTokens": 0, "costUsd": 0.25 });
    body["usage"] = json!({ "source": "reported", "models": { "opus": tokens } });
    loop {
        let url = format!("{}{RUNS}/{key}", shared.origin.lock().unwrap());
        if let Ok(response) = client.put(url).bearer_auth(TOKEN).json(&body).send().await {
            match (response.status().as_u16(), response.json::<HashMap<String, String>>().await) {
                (200 | 201, Ok(mut receipt)) => return receipt.remove("id").unwrap(),
                (200 | 201, Err(_)) => {}
                (503, _) => drop(shared.unavailable.fetch_add(1, SeqCst)),
                (status, _) => panic!("under a fault the answer is right or 503, never {status}"),
            }
        }
        shared.failed.fetch_add(1, SeqCst);
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}
