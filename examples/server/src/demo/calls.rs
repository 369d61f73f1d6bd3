//! The made-up tool calls of a run.

use anyhow::Result;
use fastrand::Rng;
use loupe_runs::{
    record::{CallKind, Timing, ToolCall},
    report::ToolCallBatch,
    value::{Count, Timestamp},
};

use super::cast::weighted;

/// A tool, its signature, and the most milliseconds that it takes.
type Tool = (&'static str, &'static str, u64);

const READ: Tool = ("Read", "Read", 120);
const GREP: Tool = ("Grep", "Grep", 600);
const EDIT: Tool = ("Edit", "Edit", 250);
const SUBAGENT: Tool = ("Task", "Task", 120_000);
const TEST: Tool = ("Bash", "cargo test", 95_000);
const BUILD: Tool = ("Bash", "cargo build", 45_000);
const DIFF: Tool = ("Bash", "git diff", 900);
const COMMIT: Tool = ("Bash", "git commit", 4_000);
const PULL_REQUEST: Tool = ("Bash", "gh pr", 6_000);

const IDLE_MS: u64 = 330_000;

/// The calls from `start` to `end`, with up to `thinking_ms` between two. A later `end` only adds calls.
pub(super) fn between(start: Timestamp, end: Timestamp, thinking_ms: u64, mut rng: Rng) -> Result<ToolCallBatch> {
    let length = u64::try_from(end.since(start).as_millis())?;
    let mut calls = Vec::new();
    let mut add = |(tool, signature, _): Tool, offset: u64, duration, in_subagent, failed| -> Result<()> {
        let started_at = Timestamp::from_unix_millis(start.unix_millis() + i64::try_from(offset)?);
        let mut call = ToolCall::new(i64::try_from(calls.len() + 1)?.try_into()?, tool.parse()?, started_at);
        call.kind = Some(match tool {
            "Bash" => CallKind::Shell,
            "Task" => CallKind::Subagent,
            _ => CallKind::Tool,
        });
        (call.duration_ms, call.is_error, call.in_subagent) = (Some(Count::new(duration)), Some(failed), in_subagent);
        call.signatures = vec![signature.parse()?];
        calls.push(call);
        Ok(())
    };

    let (mut offset, mut tool_time, mut idle_time) = (0, 0, 0);
    for step in 0.. {
        let idle = if rng.u64(..4_000_000) < thinking_ms { IDLE_MS } else { 0 };
        offset += idle + rng.u64(thinking_ms / 8..thinking_ms);
        let tool = if step < 6 {
            weighted(&mut rng, [(6, READ), (4, GREP), (1, SUBAGENT)])
        } else {
            let (looking, changing) = (weighted(&mut rng, [(2, READ), (1, GREP)]), EDIT);
            let git = weighted(&mut rng, [(4, DIFF), (2, COMMIT), (1, PULL_REQUEST)]);
            weighted(&mut rng, [(10, looking), (12, changing), (6, TEST), (3, BUILD), (4, git), (1, SUBAGENT)])
        };
        // An agent that hardly thinks runs small things.
        let longest = tool.2.min(thinking_ms * 3);
        let duration = rng.u64(longest / 5..longest);
        if offset + duration > length {
            break;
        }
        add(tool, offset, duration, false, rng.u8(..100) < if tool == TEST { 30 } else { 2 })?;
        if tool == SUBAGENT {
            for (part, tool) in (1..).zip([GREP, READ, READ]) {
                add(tool, offset + duration * part / 5, rng.u64(10..tool.2), true, false)?;
            }
        }
        (offset, tool_time, idle_time) = (offset + duration, tool_time + duration, idle_time + idle);
    }
    let mut batch = ToolCallBatch::new(calls);
    let timing = batch.timing.insert(Timing::default());
    timing.tool_time_ms = Some(Count::new(tool_time));
    timing.idle_gap_ms = Some(Count::new(idle_time));
    Ok(batch)
}
