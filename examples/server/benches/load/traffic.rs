//! What the bridges send. All of it is made up.

use std::{
    net::SocketAddr,
    time::{Duration, Instant},
};

use anyhow::Result;
use futures_util::future::try_join_all;
use loupe_runs::value::Timestamp;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::{client::Client, median, quantile, stage::Stage};

pub(crate) const ACCOUNT: Uuid = Uuid::from_u128(1);
pub(crate) const PROJECTS: u8 = 8;
pub(crate) const BRIDGES: u8 = 32;
pub(crate) const RUN_SECONDS: i64 = 300;

pub(crate) fn project(number: u8) -> Uuid {
    Uuid::from_u128(0x100 + u128::from(number))
}

/// Each bridge has a token of its own.
pub(crate) fn token(bridge: u8) -> String {
    format!("the-token-of-bridge-{bridge}")
}

/// A bridge, with a clock of its own that moves from each run's start to the next one's.
pub(crate) struct Bridge {
    pub(crate) number: u8,
    pub(crate) now: Timestamp,
    pub(crate) seconds_between_runs: i64,
    random: fastrand::Rng,
}

/// The three reports of one run.
pub(crate) struct Run {
    pub(crate) project: Uuid,
    pub(crate) key: Uuid,
    pub(crate) reports: [String; 3],
}

impl Run {
    pub(crate) fn path(&self) -> String {
        format!("/api/projects/{}/worker-runs/{}", self.project, self.key)
    }
}

impl Bridge {
    pub(crate) fn new(number: u8, now: Timestamp, seconds_between_runs: i64) -> Self {
        Self { number, now, seconds_between_runs, random: fastrand::Rng::with_seed(number.into()) }
    }

    /// One that makes other runs than the first of its number.
    pub(crate) fn with_seed(self, seed: u64) -> Self {
        Self { random: fastrand::Rng::with_seed(seed), ..self }
    }

    /// A fresh run of one of 100,000 cards. Its ids are random, which is the hardest case for an index.
    pub(crate) fn next_run(&mut self) -> Run {
        let [key, request, session] = [(); 3].map(|()| Uuid::from_u128(self.random.u128(..)));
        let (bridge, number) = (Uuid::from_u128(0x200 + u128::from(self.number)), self.random.u32(1..=100_000));
        let card = Uuid::new_v5(&ACCOUNT, &number.to_be_bytes());
        let (start, end) = (self.now, self.now.plus_seconds(RUN_SECONDS));
        self.now = self.now.plus_seconds(self.seconds_between_runs);

        let work = format!(
            r#""bridgeId":"{bridge}","subjectType":"card","subjectId":"{card}","cardNumber":{number},
            "workRequestId":"{request}","workKind":"implement","ruleId":"implement-on-entry","workerPool":"default",
            "harness":"claude-code","model":"claude-opus-5-5","title":"Implement card {number} and open a pull request",
            "labels":{{"repo":"acme/site","branch":"card-{number}","user":"ci"}}"#
        );
        let process = format!(r#"{work},"sessionId":"{session}","startedAt":"{start}""#);
        let outcome = r#""exitCode":0,"output":"Implemented the card and opened a pull request. All checks pass.",
            "usage":{"source":"reported","models":{"claude-opus-5-5":{"inputTokens":1200,"outputTokens":340,
            "cacheReadTokens":56000,"cacheWriteTokens":7800,"costUsd":0.4321}}}"#;
        let reports = [
            format!(r#"{{"state":"queued","at":"{start}",{work}}}"#),
            format!(r#"{{"state":"running","at":"{start}",{process}}}"#),
            format!(r#"{{"state":"succeeded","at":"{end}","endedAt":"{end}",{process},{outcome}}}"#),
        ];
        Run { project: project((number % u32::from(PROJECTS)) as u8), key, reports }
    }
}

/// A batch of 500 calls, numbered from `first`.
pub(crate) fn tool_calls(first: u32, signatures: &[String], full_text: &str) -> String {
    let call = |seq: u32| {
        json!({
            "seq": seq, "tool": "Bash", "kind": "shell", "startedAt": Timestamp::from_unix_seconds(seq.into()),
            "durationMs": 840, "isError": false, "inSubagent": false, "signatures": signatures, "fullText": full_text,
        })
    };
    json!({ "calls": (first..first + 500).map(call).collect::<Value>() }).to_string()
}

/// Reports a second, and their latencies in milliseconds.
#[derive(Clone, Copy)]
pub(crate) struct Rate {
    pub(crate) per_second: f64,
    pub(crate) median: f64,
    pub(crate) p99: f64,
}

/// Each of `bridges` reports one run after another for `period`. Every answer must be 201.
pub(crate) async fn report(stage: &mut Stage, bridges: u8, period: Duration) -> Result<Rate> {
    report_to(&[stage.address], stage, bridges, period).await
}

/// Likewise, with the bridges spread over several replicas.
pub(crate) async fn report_to(
    replicas: &[SocketAddr],
    stage: &mut Stage,
    bridges: u8,
    period: Duration,
) -> Result<Rate> {
    let began = Instant::now();
    let send = async |bridge: &mut Bridge| {
        let address = replicas[usize::from(bridge.number) % replicas.len()];
        let (mut client, mut latencies) = (Client::connect(address, token(bridge.number)).await?, Vec::new());
        while began.elapsed() < period {
            let run = bridge.next_run();
            let path = run.path();
            for body in &run.reports {
                latencies.push(client.time("PUT", &path, body, 201).await?);
            }
        }
        anyhow::Ok(latencies)
    };
    let latencies = try_join_all(stage.bridges.iter_mut().take(bridges.into()).map(send)).await?.concat();
    let per_second = latencies.len() as f64 / began.elapsed().as_secs_f64();
    stage.runs += latencies.len() / 3;
    Ok(Rate { per_second, median: median(latencies.clone()), p99: quantile(latencies, 0.99) })
}
