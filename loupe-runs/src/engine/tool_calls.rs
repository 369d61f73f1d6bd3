//! What a batch of tool calls adds to a run.

use crate::{
    Project,
    record::{CallKind, CallTally, Run, ToolCall, count_by_tool},
    value::{CallSeq, Count},
};

/// A store holds a commit's text once or twice more, and takes no other report meanwhile.
const TEXT_OF_A_COMMIT: usize = 4 << 20;

/// The calls of a batch as they would be stored: by `seq`, the first of each, with full text only where it is collected.
pub(crate) fn admit(mut calls: Vec<ToolCall>, project: &Project) -> Vec<ToolCall> {
    calls.sort_by_key(|call| call.seq);
    calls.dedup_by_key(|call| call.seq);
    if !project.collect_full_text {
        for call in &mut calls {
            call.full_text = None;
        }
    }
    calls
}

/// How many of `calls` the next commit takes.
pub(crate) fn in_one_commit(calls: &[ToolCall]) -> usize {
    let mut text = 0;
    let fits = |call: &&ToolCall| {
        text += call.full_text.as_ref().map_or(0, |input| input.len());
        text <= TEXT_OF_A_COMMIT
    };
    calls.iter().take_while(fits).count()
}

/// To a batch, a run whose calls the sweep has begun to take is gone already.
pub(crate) fn takes_more(run: &Run) -> bool {
    !run.detail.calls_are_sealed
}

/// Whether the run can hold a call of this `seq` already. Batches come in order, so as a rule it cannot.
pub(crate) fn may_hold(run: &Run, seq: CallSeq) -> bool {
    Some(seq) <= run.detail.last_call
}

/// Counts `calls` in place of those that the run held. Returns whether they add up to anything else.
pub(crate) fn count_anew(run: &mut Run, calls: &[ToolCall]) -> bool {
    let tally_before = run.facts.calls.take();
    let tools_before = std::mem::take(&mut run.facts.tools);
    let last_before = run.detail.last_call.take();
    let buckets = run.detail.buckets.take();
    for call in calls {
        count(run, call);
    }
    let is_same = run.facts.calls == tally_before && run.tools == tools_before && run.detail.last_call == last_before;
    if is_same {
        run.detail.buckets = buckets;
    }
    !is_same
}

/// Counts a call that the run did not hold.
pub(crate) fn count(run: &mut Run, call: &ToolCall) {
    let empty = CallTally { count: Count::ZERO, failed: Count::ZERO, longest_ms: None, subagent_ms: Some(Count::ZERO) };
    let tally = run.facts.calls.get_or_insert(empty);
    tally.count += 1.into();
    tally.failed += u32::from(call.is_error == Some(true)).into();
    tally.longest_ms = tally.longest_ms.max(call.duration_ms);
    tally.subagent_ms = match call.kind {
        _ if call.in_subagent => tally.subagent_ms,
        None => None,
        Some(CallKind::Subagent) => tally.subagent_ms.map(|sum| sum + call.duration_ms.unwrap_or_default()),
        Some(_) => tally.subagent_ms,
    };
    run.detail.last_call = run.detail.last_call.max(Some(call.seq));
    run.detail.buckets = None;
    count_by_tool(&mut run.tools, call);
}
