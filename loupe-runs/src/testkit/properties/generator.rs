//! Turns random bytes into steps.
//!
//! Each choice takes the next byte. So the order of the choices gives the fuzzer's seeds their meaning, and must stay.

use serde_json::{Map, Value, json};

use super::step::{DAY, OPEN_STATES, OTHER_CLOSED_STATES, OUTCOMES, RunIdentity, START, Step, json_time, uuid};

/// The outcomes that a command run cannot have.
const OUTCOMES_OF_AGENTS_ONLY: [&str; 4] = ["no-result", "unfinished", "blocked", "waiting-on-forge"];

/// Enough random bytes for the choices of any one step.
pub(super) type Choices = [u8; 64];

/// Makes choices from bytes, which proptest, the simulation or a fuzzer supplies.
///
/// A zero always makes the plainest choice, so a case gets simpler as its bytes shrink.
pub(super) struct StepGenerator {
    bytes: std::array::IntoIter<u8, 64>,
}

impl StepGenerator {
    pub(super) fn new(choices: Choices) -> Self {
        Self { bytes: choices.into_iter() }
    }

    /// A step of any kind but [`Step::Fold`].
    pub(super) fn step(&mut self) -> Step {
        let run = self.run_identity();
        // The width of each range is the weight of its kind of step, out of 32.
        match self.byte() / 8 {
            0..8 => {
                let state = self.open_state();
                self.report(run, state)
            }
            8..11 => {
                let state = self.closed_state();
                self.report(run, state)
            }
            // The limits themselves, and a second beyond them, are the waits that matter most. A run times out after
            // three heartbeats of 60 or 120 seconds, and is swept after 1 or 180 days.
            11..16 => Step::Wait { seconds: self.pick(&[1, 180, 181, 181, 181, 361, DAY, 180 * DAY]) },
            16..21 => Step::TimeOut,
            21..24 => {
                let count = self.pick(&[0, 2, 4]);
                let runs = (0..count).map(|_| (self.run_identity(), self.open_state()));
                Step::inventory(run.bridge_identity(), runs)
            }
            24 => Step::Heartbeat { bridge: run.bridge_identity() },
            25..28 => {
                let session = self.pick(&[0, 0, 1]);
                let count = self.pick(&[1, 1, 2]);
                let processes: Vec<_> = (0..count).map(|_| self.usage()).collect();
                Step::SessionUsage { project: run.project, session, body: json!({ "processes": processes }) }
            }
            28..30 => Step::ToolCalls { project: run.project, key: run.key, body: self.tool_call_batch() },
            30 => Step::Sweep,
            _ => {
                Step::SetFlags { heartbeat_seconds: self.pick(&[60, 1, 120]), retention_days: self.pick(&[180, 1, 0]) }
            }
        }
    }

    pub(super) fn open_state(&mut self) -> &'static str {
        self.pick(&OPEN_STATES)
    }

    pub(super) fn closed_state(&mut self) -> &'static str {
        if self.one_in(3) { self.pick(&OTHER_CLOSED_STATES) } else { self.pick(&OUTCOMES) }
    }

    /// A valid report of `state`. Its other fields are random, so the reports of one run contradict each other.
    pub(super) fn report(&mut self, run: RunIdentity, state: &str) -> Step {
        let is_command = self.one_in(8) && !OUTCOMES_OF_AGENTS_ONLY.contains(&state);
        let card = self.pick(&[0, 1]);
        let start = START + self.pick(&[0, 10, 20]);
        let has_start = state == "running" || self.one_in(2);
        let has_session = (state == "running" && !is_command) || self.one_in(2);
        let is_outcome = OUTCOMES.contains(&state);

        let mut body = json!({
            "bridgeId": uuid(run.bridge),
            "state": state,
            "at": json_time(start + self.pick(&[0, 7, 999])),
            "kind": if is_command { Some("command") } else { None },
            "subjectType": "card",
            "subjectId": uuid(card),
            "cardNumber": card + 1,
            "workRequestId": uuid(run.key),
            "workKind": self.maybe(&["implement", "fix"]),
            "continues": self.maybe(&[0, 1]).map(uuid),
            "sessionId": if has_session { Some(uuid(self.pick(&[0, 0, 1]))) } else { None },
            "startedAt": if has_start { Some(json_time(start)) } else { None },
            "endedAt": if is_outcome || self.one_in(2) {
                Some(json_time(start + self.pick(&[0, 10, 30])))
            } else {
                None
            },
            "output": if is_outcome { Some(self.pick(&["", "Done."])) } else { self.maybe(&["Halted."]) },
            "workerPool": self.maybe(&["default", "large"]),
            "harness": self.maybe(&["claude-code", "codex"]),
            "model": self.maybe(&["opus", "sonnet"]),
            "resumeSkipped": self.maybe(&["reload"]),
            "peakContextTokens": self.maybe(&[0, 9000]),
            "usage": if self.one_in(4) { None } else { Some(self.usage()) },
        });
        if let Some(variant) = self.maybe(&["a", "b"]) {
            body["experiment"] = json!("trial");
            body["variant"] = json!(variant);
            body["switchedFrom"] = json!(self.maybe(&["c"]));
        }
        self.add_exit(&mut body, state);
        Step::Report { run, body }
    }

    /// The usage of up to two models.
    pub(super) fn usage(&mut self) -> Value {
        let mut models = Map::new();
        for _ in 0..self.pick(&[1, 1, 2, 0]) {
            let model = self.pick(&["opus", "sonnet"]);
            let tokens = self.byte();
            // A 64th of a dollar is exact both as a float and in micro-dollars.
            let cost = if self.one_in(6) { None } else { Some(f64::from(tokens) / 64.0) };
            let share = json!({
                "inputTokens": tokens, "outputTokens": 2, "cacheReadTokens": 3, "cacheWriteTokens": 5, "costUsd": cost,
            });
            models.insert(model.to_owned(), share);
        }
        json!({ "source": self.pick(&["estimated", "reported"]), "models": models })
    }

    pub(super) fn tool_call_batch(&mut self) -> Value {
        let count = self.pick(&[1, 2, 4, 0]);
        let calls: Vec<_> = (0..count).map(|_| self.tool_call()).collect();
        let timing = if self.one_in(2) {
            json!({ "toolTimeMs": self.pick(&[Some(4000), None]), "idleGapMs": self.maybe(&[0, 8000]) })
        } else {
            Value::Null
        };
        json!({ "calls": calls, "timing": timing })
    }

    fn tool_call(&mut self) -> Value {
        json!({
            "seq": self.pick(&[1, 2, 3, 4, 5, 6]),
            "tool": "Bash",
            "kind": self.pick(&[Some("shell"), Some("subagent"), Some("subagent"), None]),
            "startedAt": json_time(START + self.pick(&[0, 1, 2, 3])),
            "durationMs": self.pick(&[Some(1000), Some(0), Some(2500), None]),
            "isError": self.maybe(&[false, true]),
            "inSubagent": self.one_in(4),
            "signatures": [self.pick(&["git status", "ls"])],
        })
    }

    /// Adds the fields that say how the process ended, with values that fit `state`.
    fn add_exit(&mut self, report: &mut Value, state: &str) {
        let (exit_code, has_result) = match state {
            "not-started" => (None, None),
            "failed" | "gave-up" => (Some(self.pick(&[1, -1])), self.maybe(&[true, false])),
            "no-result" => (Some(0), Some(false)),
            _ => (Some(0), self.maybe(&[true])),
        };
        report["exitCode"] = json!(exit_code);
        report["hasResult"] = json!(has_result);
        report["failureReason"] = if exit_code.is_none() { json!("no such program") } else { Value::Null };
    }

    /// Mostly one of a few runs of one project and bridge, so that the steps often meet the same run.
    fn run_identity(&mut self) -> RunIdentity {
        RunIdentity {
            project: self.pick(&[0, 0, 0, 0, 0, 0, 1, 2]),
            bridge: self.pick(&[0, 0, 0, 0, 0, 0, 0, 1]),
            key: self.pick(&[0, 0, 0, 1, 1, 2]),
        }
    }

    /// One of `options`. An option that is listed twice is twice as likely.
    fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())]
    }

    /// One of `options`, or half the time nothing.
    fn maybe<T: Copy>(&mut self, options: &[T]) -> Option<T> {
        if self.one_in(2) { Some(self.pick(options)) } else { None }
    }

    /// Is true once in so many times.
    fn one_in(&mut self, times: usize) -> bool {
        self.below(times) == times - 1
    }

    /// A number below `bound`, which grows with the next byte.
    fn below(&mut self, bound: usize) -> usize {
        usize::from(self.byte()) * bound / 256
    }

    fn byte(&mut self) -> u8 {
        self.bytes.next().unwrap_or(0)
    }
}
