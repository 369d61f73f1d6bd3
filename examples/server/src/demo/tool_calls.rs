//! The made-up tool calls of a run.

use anyhow::Result;
use fastrand::Rng;
use loupe_runs::{
    record::{CallKind, Timing, ToolCall},
    report::ToolCallBatch,
    value::{Count, Timestamp},
};

use super::random::{chance, weighted};

#[derive(Clone, Copy, PartialEq)]
struct Tool {
    name: &'static str,
    signature: &'static str,
    /// The longest that a call takes.
    max_ms: u64,
}

const READ: Tool = Tool { name: "Read", signature: "Read", max_ms: 120 };
const GREP: Tool = Tool { name: "Grep", signature: "Grep", max_ms: 600 };
const EDIT: Tool = Tool { name: "Edit", signature: "Edit", max_ms: 250 };
const SUBAGENT: Tool = Tool { name: "Task", signature: "Task", max_ms: 120_000 };
const TEST: Tool = Tool { name: "Bash", signature: "cargo test", max_ms: 95_000 };
const BUILD: Tool = Tool { name: "Bash", signature: "cargo build", max_ms: 45_000 };
const DIFF: Tool = Tool { name: "Bash", signature: "git diff", max_ms: 900 };
const COMMIT: Tool = Tool { name: "Bash", signature: "git commit", max_ms: 4_000 };
const PULL_REQUEST: Tool = Tool { name: "Bash", signature: "gh pr", max_ms: 6_000 };

/// The length of the rare gap in which an agent does nothing.
const IDLE_MS: u64 = 330_000;
/// How many calls an agent spends on reading before it changes anything.
const EXPLORING_CALLS: u32 = 6;

/// The calls from `start` to `end`, with up to `thinking_ms` between two. A later `end` only adds calls.
pub(super) fn between(start: Timestamp, end: Timestamp, thinking_ms: u64, mut rng: Rng) -> Result<ToolCallBatch> {
    let length_ms = u64::try_from(end.since(start).as_millis())?;
    let mut calls = Vec::new();
    let mut offset_ms = 0;
    let mut total_tool_ms = 0;
    let mut total_idle_ms = 0;

    for step in 0.. {
        let idle_ms = if rng.u64(..4_000_000) < thinking_ms { IDLE_MS } else { 0 };
        offset_ms += idle_ms + rng.u64(thinking_ms / 8..thinking_ms);
        let tool = choose_tool(step, &mut rng);
        // An agent that hardly thinks runs small things.
        let max_ms = tool.max_ms.min(thinking_ms * 3);
        let duration_ms = rng.u64(max_ms / 5..max_ms);
        if offset_ms + duration_ms > length_ms {
            break;
        }

        let failure_percent = if tool == TEST { 30 } else { 2 };
        let has_failed = chance(&mut rng, failure_percent, 100);
        let call = Call { tool, offset_ms, duration_ms, has_failed, in_subagent: false };
        calls.push(call);
        if tool == SUBAGENT {
            calls.extend(calls_of_subagent(call, &mut rng));
        }

        offset_ms += duration_ms;
        total_tool_ms += duration_ms;
        total_idle_ms += idle_ms;
    }

    let records = (1..).zip(calls).map(|(number, call)| call.to_record(number, start)).collect::<Result<_>>()?;
    let mut batch = ToolCallBatch::new(records);
    let timing = batch.timing.insert(Timing::default());
    timing.tool_time_ms = Some(Count::new(total_tool_ms));
    timing.idle_gap_ms = Some(Count::new(total_idle_ms));
    Ok(batch)
}

#[derive(Clone, Copy)]
struct Call {
    tool: Tool,
    /// The time from the run's start to the call's.
    offset_ms: u64,
    duration_ms: u64,
    has_failed: bool,
    in_subagent: bool,
}

impl Call {
    fn to_record(self, number: i64, run_start: Timestamp) -> Result<ToolCall> {
        let started_at = Timestamp::from_unix_millis(run_start.unix_millis() + i64::try_from(self.offset_ms)?);
        let mut record = ToolCall::new(number.try_into()?, self.tool.name.parse()?, started_at);
        record.kind = Some(match self.tool.name {
            "Bash" => CallKind::Shell,
            "Task" => CallKind::Subagent,
            _ => CallKind::Tool,
        });
        record.duration_ms = Some(Count::new(self.duration_ms));
        record.is_error = Some(self.has_failed);
        record.in_subagent = self.in_subagent;
        record.signatures = vec![self.tool.signature.parse()?];
        Ok(record)
    }
}

fn choose_tool(step: u32, rng: &mut Rng) -> Tool {
    if step < EXPLORING_CALLS {
        return weighted(rng, [(6, READ), (4, GREP), (1, SUBAGENT)]);
    }
    let reading = weighted(rng, [(2, READ), (1, GREP)]);
    let git = weighted(rng, [(4, DIFF), (2, COMMIT), (1, PULL_REQUEST)]);
    weighted(rng, [(10, reading), (12, EDIT), (6, TEST), (3, BUILD), (4, git), (1, SUBAGENT)])
}

/// The calls that a subagent makes, spread over the `parent` call that started it.
fn calls_of_subagent(parent: Call, rng: &mut Rng) -> [Call; 3] {
    [(1, GREP), (2, READ), (3, READ)].map(|(fifths, tool)| Call {
        tool,
        offset_ms: parent.offset_ms + parent.duration_ms * fifths / 5,
        duration_ms: rng.u64(10..tool.max_ms),
        has_failed: false,
        in_subagent: true,
    })
}
