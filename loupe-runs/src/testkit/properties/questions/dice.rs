//! Random reports and questions, drawn from so few values that they meet.

#![expect(clippy::unwrap_used, reason = "these are tests, though they are compiled into the library")]

use fastrand::Rng;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::{
    Project, Result, Runs,
    query::{GroupBy, Order, RunFilter},
    report::{ProgressReport, RequestBatch, StateReport, ToolCallBatch},
    value::{BridgeId, RunId, State, Timestamp},
};

const NAMES: [&str; 3] = ["ab", "abc", "b"];
const WORDS: [&str; 6] = ["Straße", "tests", "passed", "ΟΔΟΣ", "7", "a\u{1b}[1mlarm"];
const SEARCHES: [&str; 9] =
    ["STRASSE", "tests passed", "\"tests passed\"", "ests", "οδος alarm", "#2", "Card #3", "7", "nowhere"];
const GROUPINGS: [&str; 15] = [
    "subject", "workKind", "harness", "account", "bridge", "model", "day", "week", "month", "state", "cause",
    "project", "session", "label:ab", "label:b",
];

#[derive(Debug)]
pub(super) struct Question {
    pub(super) filter: RunFilter,
    pub(super) group_by: Vec<GroupBy>,
    pub(super) limit: usize,
    /// How many of the projects spend is asked of.
    pub(super) projects: usize,
}

pub(super) struct Dice {
    pub(super) rng: Rng,
    keys: u128,
    ids: Vec<RunId>,
    times: Vec<Timestamp>,
}

impl Dice {
    pub(super) fn new(seed: u64) -> Self {
        Self { rng: Rng::with_seed(seed), keys: 1, ids: vec![RunId::random()], times: vec![Timestamp::MIN] }
    }

    pub(super) fn bridge(&mut self) -> BridgeId {
        Uuid::from_u128(self.rng.u128(1..3)).into()
    }

    /// Sends something about a new run, a recent one, or any.
    pub(super) async fn write(&mut self, runs: &Runs, project: &Project) -> Result<()> {
        self.keys += u128::from(self.rng.bool());
        let number = if self.rng.u8(..4) == 0 { self.rng.u128(1..=self.keys) } else { self.keys };
        let (key, bridge) = (Uuid::from_u128(number).into(), Uuid::from_u128(number % 2 + 1));
        match self.rng.u8(..10) {
            0 => {
                let body = json!({ "bridgeId": bridge, "seq": self.rng.u8(1..), "usage": self.usage() });
                let report = ProgressReport::from_json(body.to_string().as_bytes()).unwrap();
                runs.report_progress(project, key, &report).await.map(drop)
            }
            1 => {
                let body = json!({ "calls": [self.call(), self.call(), self.call()] }).to_string();
                runs.reports()
                    .tool_calls(project, key, ToolCallBatch::from_json(body.as_bytes()).unwrap())
                    .await
                    .map(drop)
            }
            2 | 3 => {
                let requests = [(); 3].map(|()| self.request(runs.now()));
                let body = json!({ "bridgeId": bridge, "requests": requests }).to_string();
                let batch = RequestBatch::from_json(body.as_bytes()).unwrap();
                runs.reports().requests(project, key, &batch).await.map(drop)
            }
            _ => {
                let report = self.report(bridge, number, runs.now());
                self.ids.push(runs.report_state(project, key, &report).await?.id);
                Ok(())
            }
        }
    }

    pub(super) fn question(&mut self) -> Question {
        let mut filter = RunFilter { order: self.pick(Order::ALL), ..RunFilter::default() };
        for _ in 0..self.rng.u8(..3) {
            self.narrow(&mut filter);
        }
        let count = self.rng.usize(1..=3);
        let group_by = self.rng.choose_multiple(GROUPINGS, count).iter().map(|it| it.parse().unwrap()).collect();
        Question { filter, group_by, limit: self.rng.usize(4..30), projects: self.rng.usize(1..=2) }
    }

    fn narrow(&mut self, filter: &mut RunFilter) {
        let (name, time) = (Some(self.pick(&NAMES).to_owned()), self.rng.choice(self.times.iter().copied()));
        let id = self.rng.choice(&self.ids).unwrap().to_string();
        match self.rng.u8(..28) {
            0 => filter.states = self.rng.choose_multiple(State::ALL.iter().copied(), 6),
            1 => filter.kind = self.pick(&["worker", "command"]).parse().ok(),
            2 => filter.subject = Some(Uuid::from_u128(self.rng.u128(..20)).into()),
            3 => filter.card_number = self.rng.i32(1..5).try_into().ok(),
            4 => filter.work_kind = name,
            5 => filter.bridge = Some(self.bridge()),
            6 => filter.session = Some(Uuid::from_u128(self.rng.u128(1000..1004)).into()),
            7 => filter.pool = name,
            8 => filter.harness = name,
            9 => filter.account = name,
            10 => filter.model = name,
            11 => filter.used_model = name,
            12 => (filter.experiment, filter.variant) = (Some("ab".into()), name),
            13 => filter.cause = name.map(|name| name.parse().unwrap()),
            14 => filter.labels.push((self.pick(&NAMES).parse().unwrap(), self.pick(&NAMES).parse().unwrap())),
            15 => filter.without.push(self.pick(&GROUPINGS).parse().unwrap()),
            16 => *self.rng.choice([&mut filter.received_after, &mut filter.received_before]).unwrap() = time,
            17 => *self.rng.choice([&mut filter.ended_after, &mut filter.ended_before]).unwrap() = time,
            18 | 19 => *self.rng.choice([&mut filter.dated_from, &mut filter.dated_before]).unwrap() = time,
            20..23 => filter.search = Some(self.pick(&SEARCHES).into()),
            23 => filter.search = Some(self.pick(&[&id[..], &id[..8], &id[..15], &id[27..], &id[2..20]]).into()),
            24 => filter.search = Some(Uuid::from_u128(self.pick(&[3, 1001])).to_string()),
            _ => filter.needs_attention = true,
        }
    }

    fn report(&mut self, bridge: Uuid, number: u128, now: Timestamp) -> StateReport {
        use State::*;
        let state =
            self.pick(&[Queued, Running, Running, Succeeded, Succeeded, Failed, Failed, Stopped, Skipped, Dropped]);
        let start = now.plus_seconds(self.rng.i64(-200_000..0));
        let end = start.plus_seconds(self.pick(&[0, 60, 90_000]));
        self.times.extend([now, end]);
        let (card, is_command) = (self.rng.bool(), number.is_multiple_of(9));
        let mut body = json!({
            "bridgeId": bridge, "state": state, "at": now, "kind": if is_command { "command" } else { "worker" },
            "subjectType": if card { "card" } else { "ab" }, "subjectId": Uuid::from_u128(self.rng.u128(..20)),
            "cardNumber": card.then(|| self.rng.u8(1..5)), "title": self.words(),
            "labels": { self.pick(&NAMES): self.pick(&NAMES) }, "cause": { "kind": self.name(), "message": self.words() },
            "endedAt": end, "exitCode": u8::from(state == Failed), "output": self.words(), "usage": self.usage(),
        });
        for key in ["workKind", "workerPool", "harness", "account", "model"] {
            body[key] = json!(self.name());
        }
        if state == Running || self.rng.bool() {
            (body["startedAt"], body["sessionId"]) = (json!(start), json!(Uuid::from_u128(self.rng.u128(1000..1004))));
        }
        if self.rng.bool() {
            (body["experiment"], body["variant"]) = (json!("ab"), json!(self.pick(&["ab", "ab", "ab", "b"])));
        }
        StateReport::from_json(body.to_string().as_bytes()).unwrap_or_else(|refusal| panic!("{body}: {refusal}"))
    }

    fn usage(&mut self) -> Value {
        let count = self.rng.usize(..3);
        let models = self.rng.choose_multiple(NAMES, count).into_iter().map(|name| {
            let [input, output, read, written] = [(); 4].map(|()| self.rng.u64(..1 << 20) << self.pick(&[0, 0, 0, 43]));
            let cost = self.pick(&[None, Some(0.0), Some(0.5), Some(0.5), Some(12.345_678)]);
            let share = json!({
                "inputTokens": input, "outputTokens": output, "cacheReadTokens": read, "cacheWriteTokens": written,
                "costUsd": cost,
            });
            (name, share)
        });
        let usage = json!({ "models": models.collect::<Value>(), "source": self.pick(&["reported", "estimated"]) });
        if self.rng.u8(..4) == 0 { Value::Null } else { usage }
    }

    fn request(&mut self, now: Timestamp) -> Value {
        let at = now.plus_seconds(self.rng.i64(-300_000..10_000));
        self.times.push(at);
        let [input, output, read, written] = [(); 4].map(|()| self.rng.u64(..1 << 18) << self.pick(&[0, 0, 0, 45]));
        json!({
            "seq": self.pick(&[1, 2, 3, 4, 700]), "at": at, "model": self.pick(&NAMES),
            "inputTokens": input, "outputTokens": output, "cacheReadTokens": read, "cacheWriteTokens": written,
            "costUsd": self.pick(&[None, Some(0.1), Some(0.1), Some(7.0)]),
        })
    }

    fn call(&mut self) -> Value {
        json!({
            "seq": self.rng.u8(1..9), "tool": self.pick(&NAMES), "startedAt": Timestamp::MIN, "inSubagent": false,
            "durationMs": self.pick(&[None, Some(0), Some(70), Some(900)]), "isError": self.rng.bool(), "signatures": [],
        })
    }

    fn words(&mut self) -> String {
        [self.pick(&WORDS), self.pick(&[" ", " \t "]), self.pick(&WORDS)].concat()
    }

    fn name(&mut self) -> Option<&'static str> {
        NAMES.get(self.rng.usize(..4)).copied()
    }

    fn pick<T: Copy>(&mut self, from: &[T]) -> T {
        from[self.rng.usize(..from.len())]
    }
}
