//! Random reports and questions. They are drawn from so few values that a question often matches a run.

#![expect(clippy::unwrap_used, reason = "these are tests, though they are compiled into the library")]

use fastrand::Rng;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::{
    Project, Result, Runs,
    query::{GroupBy, Order, RunFilter},
    report::{ProgressReport, RequestBatch, StateReport, ToolCallBatch},
    testkit::{parse::parsed, properties::random::RngExt},
    value::{BridgeId, RunId, State, Timestamp},
};

/// The names of models, tools, labels and all else that has one.
const NAMES: [&str; 3] = ["ab", "abc", "b"];
/// The words of titles, outputs and causes.
const WORDS: [&str; 6] = ["Straße", "tests", "passed", "ΟΔΟΣ", "7", "a\u{1b}[1mlarm"];
const SEARCHES: [&str; 9] =
    ["STRASSE", "tests passed", "\"tests passed\"", "ests", "οδος alarm", "#2", "Card #3", "7", "nowhere"];
const GROUPINGS: [&str; 15] = [
    "subject", "workKind", "harness", "account", "bridge", "model", "day", "week", "month", "state", "cause",
    "project", "session", "label:ab", "label:b",
];

/// The arguments of a list, of tool statistics and of spend.
#[derive(Debug)]
pub(super) struct Question {
    pub(super) filter: RunFilter,
    pub(super) group_by: Vec<GroupBy>,
    pub(super) page_size: usize,
    /// The number of projects that spend is asked about.
    pub(super) project_count: usize,
}

pub(super) struct Generator {
    pub(super) rng: Rng,
    /// The number of the newest run. A run's key is the UUID of its number.
    newest_run: u128,
    /// The ids that a search may ask for: those of the runs so far, and one of no run.
    run_ids: Vec<RunId>,
    /// The times that a filter may ask for. They are those of the reports so far, so that its bounds are met exactly.
    times: Vec<Timestamp>,
}

impl Generator {
    pub(super) fn new(seed: u64) -> Self {
        Self { rng: Rng::with_seed(seed), newest_run: 1, run_ids: vec![RunId::random()], times: vec![Timestamp::MIN] }
    }

    /// Sends progress, tool calls, requests or a state report, mostly about the newest run or a new one.
    pub(super) async fn send_something(&mut self, runs: &Runs, project: &Project) -> Result<()> {
        if self.rng.bool() {
            self.newest_run += 1;
        }
        let number = if self.rng.one_in(4) { self.rng.u128(1..=self.newest_run) } else { self.newest_run };
        let key = Uuid::from_u128(number).into();
        let bridge = Uuid::from_u128(number % 2 + 1);

        match self.rng.u8(..10) {
            0 => {
                let body = json!({ "bridgeId": bridge, "seq": self.rng.u8(1..), "usage": self.usage() });
                runs.report_progress(project, key, &parsed(ProgressReport::from_json, &body)).await?;
            }
            1 => {
                let body = json!({ "calls": [self.tool_call(), self.tool_call(), self.tool_call()] });
                runs.reports().tool_calls(project, key, parsed(ToolCallBatch::from_json, &body)).await?;
            }
            2 | 3 => {
                let requests: Vec<_> = (0..3).map(|_| self.request(runs.now())).collect();
                let body = json!({ "bridgeId": bridge, "requests": requests });
                runs.reports().requests(project, key, &parsed(RequestBatch::from_json, &body)).await?;
            }
            _ => {
                let report = self.state_report(bridge, number, runs.now());
                self.run_ids.push(runs.report_state(project, key, &report).await?.id);
            }
        }
        Ok(())
    }

    pub(super) fn question(&mut self) -> Question {
        let mut filter = RunFilter { order: self.rng.pick(Order::ALL), ..RunFilter::default() };
        for _ in 0..self.rng.u8(..3) {
            self.add_condition(&mut filter);
        }
        let grouping_count = self.rng.usize(1..=3);
        let groupings = self.rng.choose_multiple(GROUPINGS, grouping_count);
        Question {
            filter,
            group_by: groupings.iter().map(|grouping| grouping.parse().unwrap()).collect(),
            page_size: self.rng.usize(4..30),
            project_count: self.rng.usize(1..=2),
        }
    }

    /// One of the two bridges that report.
    pub(super) fn bridge(&mut self) -> BridgeId {
        Uuid::from_u128(self.rng.u128(1..3)).into()
    }

    /// Sets one random condition of `filter`. One with several numbers in the `match` is that much more likely.
    fn add_condition(&mut self, filter: &mut RunFilter) {
        let name = Some(self.name().to_owned());
        let time = self.rng.choice(self.times.iter().copied());
        let id = self.rng.choice(&self.run_ids).unwrap().to_string();
        match self.rng.u8(..28) {
            0 => filter.states = self.rng.choose_multiple(State::ALL.iter().copied(), 6),
            1 => filter.kind = self.rng.pick(&["worker", "command"]).parse().ok(),
            2 => filter.subject = Some(self.subject_id().into()),
            3 => filter.card_number = self.rng.i32(1..5).try_into().ok(),
            4 => filter.work_kind = name,
            5 => filter.bridge = Some(self.bridge()),
            6 => filter.session = Some(self.session_id().into()),
            7 => filter.pool = name,
            8 => filter.harness = name,
            9 => filter.account = name,
            10 => filter.model = name,
            11 => filter.used_model = name,
            12 => {
                filter.experiment = Some("ab".into());
                filter.variant = name;
            }
            13 => filter.cause = name.map(|name| name.parse().unwrap()),
            14 => filter.labels.push((self.name().parse().unwrap(), self.name().parse().unwrap())),
            15 => filter.without.push(self.rng.pick(&GROUPINGS).parse().unwrap()),
            16 => self.set_either_bound(&mut filter.received_after, &mut filter.received_before, time),
            17 => self.set_either_bound(&mut filter.ended_after, &mut filter.ended_before, time),
            18 | 19 => self.set_either_bound(&mut filter.dated_from, &mut filter.dated_before, time),
            20..23 => filter.search = Some(self.rng.pick(&SEARCHES).into()),
            23 => {
                // A search finds an id by eight or more characters from either end, but not by its middle.
                let pieces_of_id = [&id[..], &id[..8], &id[..15], &id[27..], &id[2..20]];
                filter.search = Some(self.rng.pick(&pieces_of_id).into());
            }
            24 => {
                // These are the key of the third run, and the id of one of the sessions.
                let key_or_session = Uuid::from_u128(self.rng.pick(&[3, 1001]));
                filter.search = Some(key_or_session.to_string());
            }
            _ => filter.needs_attention = true,
        }
    }

    fn set_either_bound<T>(&mut self, lower: &mut T, upper: &mut T, value: T) {
        let bound = self.rng.choice([lower, upper]).unwrap();
        *bound = value;
    }

    fn state_report(&mut self, bridge: Uuid, run_number: u128, now: Timestamp) -> StateReport {
        use State::*;

        let state =
            self.rng.pick(&[Queued, Running, Running, Succeeded, Succeeded, Failed, Failed, Stopped, Skipped, Dropped]);
        // The run starts up to two days or so ago, and may last over a day. So it can span days, or end in the future.
        let start = now.plus_seconds(self.rng.i64(-200_000..0));
        let end = start.plus_seconds(self.rng.pick(&[0, 60, 90_000]));
        self.times.extend([now, end]);
        let is_on_a_card = self.rng.bool();

        let mut body = json!({
            "bridgeId": bridge,
            "state": state,
            "at": now,
            "kind": if run_number.is_multiple_of(9) { "command" } else { "worker" },
            "subjectType": if is_on_a_card { "card" } else { "ab" },
            "subjectId": self.subject_id(),
            "cardNumber": if is_on_a_card { Some(self.rng.u8(1..5)) } else { None },
            "title": self.two_words(),
            "labels": { self.name(): self.name() },
            "cause": { "kind": self.name_or_none(), "message": self.two_words() },
            "endedAt": end,
            "exitCode": u8::from(state == Failed),
            "output": self.two_words(),
            "usage": self.usage(),
        });
        for field in ["workKind", "workerPool", "harness", "account", "model"] {
            body[field] = json!(self.name_or_none());
        }
        if state == Running || self.rng.bool() {
            body["startedAt"] = json!(start);
            body["sessionId"] = json!(self.session_id());
        }
        if self.rng.bool() {
            body["experiment"] = json!("ab");
            body["variant"] = json!(self.rng.pick(&["ab", "ab", "ab", "b"]));
        }
        parsed(StateReport::from_json, &body)
    }

    /// The usage of up to two models, or now and then null.
    fn usage(&mut self) -> Value {
        let mut models = json!({});
        let model_count = self.rng.usize(..3);
        for name in self.rng.choose_multiple(NAMES, model_count) {
            models[name] = self.token_counts(20);
            models[name]["costUsd"] = json!(self.rng.pick(&[None, Some(0.0), Some(0.5), Some(0.5), Some(12.345_678)]));
        }
        let usage = json!({ "models": models, "source": self.rng.pick(&["reported", "estimated"]) });
        if self.rng.one_in(4) { Value::Null } else { usage }
    }

    /// A request from the last few days, or from up to about three hours ahead.
    fn request(&mut self, now: Timestamp) -> Value {
        let at = now.plus_seconds(self.rng.i64(-300_000..10_000));
        self.times.push(at);

        let mut request = self.token_counts(18);
        request["at"] = json!(at);
        // A `seq` often repeats, which replaces a request. A record has room for 500, so 700 is in a second one.
        request["seq"] = json!(self.rng.pick(&[1, 2, 3, 4, 700]));
        request["model"] = json!(self.name());
        request["costUsd"] = json!(self.rng.pick(&[None, Some(0.1), Some(0.1), Some(7.0)]));
        request
    }

    /// The four counts of tokens, each of so many bits. One in four is scaled up to 63 bits, so that sums overflow.
    fn token_counts(&mut self, bits: u32) -> Value {
        let mut counts = json!({});
        for field in ["inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens"] {
            let count = self.rng.u64(..1 << bits);
            let shift = self.rng.pick(&[0, 0, 0, 63 - bits]);
            counts[field] = json!(count << shift);
        }
        counts
    }

    fn tool_call(&mut self) -> Value {
        json!({
            "seq": self.rng.u8(1..9),
            "tool": self.name(),
            "startedAt": Timestamp::MIN,
            "inSubagent": false,
            "durationMs": self.rng.pick(&[None, Some(0), Some(70), Some(900)]),
            "isError": self.rng.bool(),
            "signatures": [],
        })
    }

    fn two_words(&mut self) -> String {
        [self.rng.pick(&WORDS), self.rng.pick(&[" ", " \t "]), self.rng.pick(&WORDS)].concat()
    }

    fn name(&mut self) -> &'static str {
        self.rng.pick(&NAMES)
    }

    fn name_or_none(&mut self) -> Option<&'static str> {
        NAMES.get(self.rng.usize(..NAMES.len() + 1)).copied()
    }

    fn subject_id(&mut self) -> Uuid {
        Uuid::from_u128(self.rng.u128(..20))
    }

    fn session_id(&mut self) -> Uuid {
        Uuid::from_u128(self.rng.u128(1000..1004))
    }
}
