//! What the bridges send. All of it is made up.

use loupe_runs::value::Timestamp;
use serde_json::{Value, json};
use uuid::Uuid;

pub(crate) const ACCOUNT: Uuid = Uuid::from_u128(1);
pub(crate) const PROJECTS: u8 = 8;
pub(crate) const BRIDGES: u8 = 32;
/// How long each run takes.
pub(crate) const RUN_SECONDS: i64 = 300;
pub(crate) const REPORTS_PER_RUN: u8 = 3;

pub(crate) fn project(number: u8) -> Uuid {
    Uuid::from_u128(0x100 + u128::from(number))
}

/// The path below which the JSON routes of the first project lie.
pub(crate) fn api() -> String {
    format!("/api/projects/{}", project(0))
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
    rng: fastrand::Rng,
}

/// The three reports of one run.
pub(crate) struct Run {
    pub(crate) project: Uuid,
    pub(crate) key: Uuid,
    pub(crate) queued: String,
    pub(crate) running: String,
    pub(crate) succeeded: String,
}

impl Run {
    pub(crate) fn reports(&self) -> [&str; REPORTS_PER_RUN as usize] {
        [&self.queued, &self.running, &self.succeeded]
    }

    pub(crate) fn path(&self) -> String {
        format!("/api/projects/{}/worker-runs/{}", self.project, self.key)
    }
}

impl Bridge {
    pub(crate) fn new(number: u8, now: Timestamp, seconds_between_runs: i64) -> Self {
        Self { number, now, seconds_between_runs, rng: fastrand::Rng::with_seed(number.into()) }
    }

    /// Seeds the bridge anew, so that it makes other runs than another bridge of its number.
    pub(crate) fn with_seed(self, seed: u64) -> Self {
        Self { rng: fastrand::Rng::with_seed(seed), ..self }
    }

    /// A fresh run of one of 100,000 cards. Its ids are random, which is the hardest case for an index.
    pub(crate) fn next_run(&mut self) -> Run {
        let key = self.random_id();
        let request = self.random_id();
        let session = self.random_id();
        let bridge = Uuid::from_u128(0x200 + u128::from(self.number));
        let number = self.rng.u32(1..=100_000);
        let card = Uuid::new_v5(&ACCOUNT, &number.to_be_bytes());
        let start = self.now;
        let end = start.plus_seconds(RUN_SECONDS);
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
        Run {
            project: project((number % u32::from(PROJECTS)) as u8),
            key,
            queued: format!(r#"{{"state":"queued","at":"{start}",{work}}}"#),
            running: format!(r#"{{"state":"running","at":"{start}",{process}}}"#),
            succeeded: format!(r#"{{"state":"succeeded","at":"{end}","endedAt":"{end}",{process},{outcome}}}"#),
        }
    }

    fn random_id(&mut self) -> Uuid {
        Uuid::from_u128(self.rng.u128(..))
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
