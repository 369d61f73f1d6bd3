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

use super::{Server, TOKEN, client, report, run_path, usage_costing, wait_until};

/// Lines for the config that turn the limit on reports off.
pub(crate) const NO_LIMITS: &str = "[rate_limit]\nworker_runs_per_minute = 0";

const BRIDGES: usize = 8;
const STATES: [&str; 3] = ["queued", "running", "succeeded"];

pub(crate) struct Load {
    shared: Arc<Shared>,
    bridges: JoinSet<()>,
}

/// What the bridges share with the test.
#[derive(Default)]
struct Shared {
    origin: Mutex<String>,
    /// The server's id of each run. An acknowledged report is never sent again, so one that is lost stays lost.
    ledger: Mutex<HashMap<Uuid, String>>,
    acknowledged: AtomicUsize,
    /// The requests that were answered 503.
    unavailable: AtomicUsize,
    /// The requests that got no 2xx.
    failed: AtomicUsize,
    should_stop: AtomicBool,
}

impl Load {
    pub(crate) fn start(server: &Server) -> Self {
        let mut load = Self { shared: Arc::default(), bridges: JoinSet::new() };
        load.redirect_to(server);
        for _ in 0..BRIDGES {
            load.bridges.spawn(run_bridge(Arc::clone(&load.shared)));
        }
        load
    }

    /// Sends to `server` from now on.
    pub(crate) fn redirect_to(&self, server: &Server) {
        self.shared.origin.lock().unwrap().clone_from(&server.origin);
    }

    /// Waits until `more` further reports are acknowledged.
    pub(crate) async fn wait_for_reports(&self, more: usize) {
        wait_for_increase(&self.shared.acknowledged, more).await;
    }

    /// Waits until the bridges have been answered 503 a few more times.
    pub(crate) async fn wait_for_outage(&self) {
        wait_for_increase(&self.shared.unavailable, BRIDGES).await;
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
        self.shared.should_stop.store(true, SeqCst);
        self.bridges.join_all().await;
        let ledger = self.shared.ledger.lock().unwrap().clone();
        for (key, id) in &ledger {
            let run = server.get(&run_path(key)).await.body;
            let history: Vec<_> = run["history"].as_array().into_iter().flatten().map(|row| &row["state"]).collect();
            assert_eq!(run["id"], json!(id), "{run}");
            assert_eq!(json!(history), json!(STATES), "{run}");
        }
        let total = server.get("/api/projects/demo/spend").await.body["total"].take();
        assert_eq!(total["runs"], ledger.len());
        // Each run reports a cost of $0.25.
        assert_eq!(total["costMicroUsd"], ledger.len() * 250_000);
        self.shared.acknowledged.load(SeqCst)
    }
}

async fn wait_for_increase(count: &AtomicUsize, more: usize) {
    let wanted = count.load(SeqCst) + more;
    wait_until(async || count.load(SeqCst) >= wanted).await;
}

async fn run_bridge(shared: Arc<Shared>) {
    let client = client();
    while !shared.should_stop.load(SeqCst) {
        let key = Uuid::new_v4();
        for state in STATES {
            let id = deliver(&client, &shared, key, state).await;
            assert_eq!(shared.ledger.lock().unwrap().entry(key).or_insert(id.clone()), &id, "the run was lost");
            shared.acknowledged.fetch_add(1, SeqCst);
        }
    }
}

/// Sends a report until it is acknowledged, and returns the server's id of its run.
async fn deliver(client: &Client, shared: &Shared, key: Uuid, state: &str) -> String {
    let mut body = report(state);
    // The runs all have the same times. On one bridge, each would be concurrent with all others.
    body["bridgeId"] = json!(key);
    body["usage"] = usage_costing(0.25);
    loop {
        let url = format!("{}{}", shared.origin.lock().unwrap(), run_path(key));
        if let Ok(response) = client.put(url).bearer_auth(TOKEN).json(&body).send().await {
            match (response.status().as_u16(), response.json::<HashMap<String, String>>().await) {
                (200 | 201, Ok(mut receipt)) => return receipt.remove("id").unwrap(),
                // The server died in the middle of its answer.
                (200 | 201, Err(_)) => {}
                (503, _) => {
                    shared.unavailable.fetch_add(1, SeqCst);
                }
                (status, _) => panic!("under a fault the answer is right or 503, never {status}"),
            }
        }
        shared.failed.fetch_add(1, SeqCst);
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}
