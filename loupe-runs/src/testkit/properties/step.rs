//! The things that can happen to a store, and how random bytes choose them.

use serde_json::{Value, json};
use uuid::Uuid;

use crate::value::Timestamp;

pub(super) const DAY: i64 = 86_400;

/// The second at which every case begins.
pub(super) const START: i64 = 1_790_000_000;

pub(super) const OPEN: [&str; 5] = ["queued", "resumed", "preparing", "running", "stopping"];
pub(super) const OUTCOMES: [&str; 8] =
    ["succeeded", "failed", "no-result", "unfinished", "blocked", "waiting-on-forge", "gave-up", "not-started"];
pub(super) const OTHER_CLOSED: [&str; 5] = ["stopped", "dropped", "replaced", "skipped", "waiting-for-person"];

/// Accounts, projects, bridges, runs, sessions and cards are all small numbers, so that they often meet.
pub(super) type Id = u16;

pub(super) const PROJECTS: [Id; 3] = [0, 1, 2];

pub(super) fn owner_of(project: Id) -> Id {
    project / 2
}

pub(super) fn uuid(id: Id) -> Uuid {
    Uuid::from_u128(u128::from(id) + 1)
}

pub(super) fn time(second: i64) -> Value {
    json!(Timestamp::from_unix_seconds(second))
}

/// What identifies a run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Name {
    pub(super) project: Id,
    pub(super) bridge: Id,
    pub(super) key: Id,
}

/// One call of the service, with its body as a bridge would send it, or a move of the clock.
#[derive(Debug, Clone, PartialEq)]
pub(super) enum Step {
    Report { run: Name, body: Value },
    Inventory { account: Id, bridge: Id, body: Value },
    Heartbeat { account: Id, bridge: Id },
    SessionUsage { project: Id, session: Id, body: Value },
    ToolCalls { project: Id, key: Id, body: Value },
    SetFlags { heartbeat_seconds: i64, retention_days: i64 },
    Wait { seconds: i64 },
    TimeOut,
    Sweep,
    Fold,
}

impl Step {
    /// The inventory of a bridge that holds these runs in these states.
    pub(super) fn inventory<'a>(account: Id, bridge: Id, held: impl IntoIterator<Item = (Name, &'a str)>) -> Self {
        let entry =
            |(run, state): (Name, _)| json!({"projectId": uuid(run.project), "runId": uuid(run.key), "state": state});
        Self::Inventory { account, bridge, body: json!({"runs": held.into_iter().map(entry).collect::<Value>()}) }
    }

    /// Turns a report into one of the same run with `key` set to `value`.
    pub(super) fn with(mut self, key: &str, value: Value) -> Self {
        if let Self::Report { body, .. } = &mut self {
            body[key] = value;
        }
        self
    }
}

/// Enough bytes for the choices of any one step.
pub(super) type Throw = [u8; 64];

/// Makes choices from bytes, which proptest, the simulation or a fuzzer supplies. A zero always makes the plainest
/// choice, so a case gets simpler as its bytes shrink.
pub(super) struct Dice(std::array::IntoIter<u8, 64>);

impl Dice {
    pub(super) fn new(throw: Throw) -> Self {
        Self(throw.into_iter())
    }

    fn byte(&mut self) -> u8 {
        self.0.next().unwrap_or(0)
    }

    fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[usize::from(self.byte()) * options.len() / 256]
    }

    fn one_in(&mut self, times: usize) -> bool {
        usize::from(self.byte()) * times / 256 == times - 1
    }

    /// One of `options`, or half the time nothing.
    fn maybe<T: Copy>(&mut self, options: &[T]) -> Option<T> {
        self.one_in(2).then(|| self.pick(options))
    }

    fn several<T>(&mut self, counts: &[usize], mut item: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..self.pick(counts)).map(|_| item(self)).collect()
    }

    fn name(&mut self) -> Name {
        Name {
            project: self.pick(&[0, 0, 0, 0, 0, 0, 1, 2]),
            bridge: self.pick(&[0, 0, 0, 0, 0, 0, 0, 1]),
            key: self.pick(&[0, 0, 0, 1, 1, 2]),
        }
    }

    pub(super) fn closed_state(&mut self) -> &'static str {
        if self.one_in(3) { self.pick(&OTHER_CLOSED) } else { self.pick(&OUTCOMES) }
    }

    pub(super) fn open_state(&mut self) -> &'static str {
        self.pick(&OPEN)
    }

    pub(super) fn step(&mut self) -> Step {
        let run @ Name { project, bridge, key } = self.name();
        let account = owner_of(project);
        match self.byte() / 8 {
            0..8 => {
                let state = self.open_state();
                self.report(run, state)
            }
            8..11 => {
                let state = self.closed_state();
                self.report(run, state)
            }
            // The limits themselves, and a second beyond them, are the waits that matter most.
            11..16 => Step::Wait { seconds: self.pick(&[1, 180, 181, 181, 181, 361, DAY, 180 * DAY]) },
            16..21 => Step::TimeOut,
            21..24 => {
                Step::inventory(account, bridge, self.several(&[0, 2, 4], |dice| (dice.name(), dice.open_state())))
            }
            24 => Step::Heartbeat { account, bridge },
            25..28 => {
                let session = self.pick(&[0, 0, 1]);
                Step::SessionUsage {
                    project,
                    session,
                    body: json!({"processes": self.several(&[1, 1, 2], Self::usage)}),
                }
            }
            28..30 => Step::ToolCalls { project, key, body: self.tool_calls() },
            30 => Step::Sweep,
            _ => {
                Step::SetFlags { heartbeat_seconds: self.pick(&[60, 1, 120]), retention_days: self.pick(&[180, 1, 0]) }
            }
        }
    }

    /// A valid report of `state`. Its other fields are free, so the reports of one run contradict each other.
    pub(super) fn report(&mut self, run: Name, state: &str) -> Step {
        let is_command = self.one_in(8) && !["no-result", "unfinished", "blocked", "waiting-on-forge"].contains(&state);
        let (card, started) = (self.pick(&[0, 1]), START + self.pick(&[0, 10, 20]));
        let tells_start = state == "running" || self.one_in(2);
        let tells_session = (state == "running" && !is_command) || self.one_in(2);
        let mut body = json!({
            "bridgeId": uuid(run.bridge),
            "state": state,
            "at": time(started + self.pick(&[0, 7, 999])),
            "kind": is_command.then_some("command"),
            "subjectType": "card",
            "subjectId": uuid(card),
            "cardNumber": card + 1,
            "workRequestId": uuid(run.key),
            "workKind": self.maybe(&["implement", "fix"]),
            "continues": self.maybe(&[0, 1]).map(uuid),
            "sessionId": tells_session.then(|| uuid(self.pick(&[0, 0, 1]))),
            "startedAt": tells_start.then(|| time(started)),
            "endedAt": (OUTCOMES.contains(&state) || self.one_in(2)).then(|| time(started + self.pick(&[0, 10, 30]))),
            "output": if OUTCOMES.contains(&state) { Some(self.pick(&["", "Done."])) } else { self.maybe(&["Halted."]) },
            "workerPool": self.maybe(&["default", "large"]),
            "harness": self.maybe(&["claude-code", "codex"]),
            "model": self.maybe(&["opus", "sonnet"]),
            "resumeSkipped": self.maybe(&["reload"]),
            "peakContextTokens": self.maybe(&[0, 9000]),
            "usage": (!self.one_in(4)).then(|| self.usage()),
        });
        if let Some(variant) = self.maybe(&["a", "b"]) {
            body["experiment"] = json!("trial");
            body["variant"] = json!(variant);
            body["switchedFrom"] = json!(self.maybe(&["c"]));
        }
        let (exit_code, has_result) = match state {
            "not-started" => (None, None),
            "failed" | "gave-up" => (Some(self.pick(&[1, -1])), self.maybe(&[true, false])),
            "no-result" => (Some(0), Some(false)),
            _ => (Some(0), self.maybe(&[true])),
        };
        body["exitCode"] = json!(exit_code);
        body["hasResult"] = json!(has_result);
        body["failureReason"] = json!(exit_code.is_none().then_some("no such program"));
        Step::Report { run, body }
    }

    pub(super) fn usage(&mut self) -> Value {
        let models = self.several(&[1, 1, 2, 0], |dice| {
            let (model, tokens) = (dice.pick(&["opus", "sonnet"]), dice.byte());
            let cost = (!dice.one_in(6)).then(|| f64::from(tokens) / 64.0);
            let spent = json!({
                "inputTokens": tokens, "outputTokens": 2, "cacheReadTokens": 3, "cacheWriteTokens": 5, "costUsd": cost,
            });
            (model, spent)
        });
        json!({"source": self.pick(&["estimated", "reported"]), "models": models.into_iter().collect::<Value>()})
    }

    pub(super) fn tool_calls(&mut self) -> Value {
        let calls = self.several(&[1, 2, 4, 0], |dice| {
            json!({
                "seq": dice.pick(&[1, 2, 3, 4, 5, 6]),
                "tool": "Bash",
                "kind": dice.pick(&[Some("shell"), Some("subagent"), Some("subagent"), None]),
                "startedAt": time(START + dice.pick(&[0, 1, 2, 3])),
                "durationMs": dice.pick(&[Some(1000), Some(0), Some(2500), None]),
                "isError": dice.maybe(&[false, true]),
                "inSubagent": dice.one_in(4),
                "signatures": [dice.pick(&["git status", "ls"])],
            })
        });
        let timing =
            self.maybe(&[Some(4000), None]).map(|ms| json!({"toolTimeMs": ms, "idleGapMs": self.maybe(&[0, 8000])}));
        json!({"calls": calls, "timing": timing})
    }
}
