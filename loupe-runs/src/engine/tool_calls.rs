//! What a batch of tool calls adds to a run.

use crate::{
    Project,
    record::{CallKind, CallTally, Run, ToolCall, count_by_tool},
    value::CallSeq,
};

/// The most bytes of full text in one commit. A store holds a commit's text once or twice more in memory, and takes no
/// other report meanwhile.
const MAX_TEXT_PER_COMMIT: usize = 4 << 20;

/// The calls of a batch as they are stored: sorted by `seq`, the first of each `seq`, and with their full text only if
/// the project collects it.
pub(crate) fn to_stored_form(mut calls: Vec<ToolCall>, project: &Project) -> Vec<ToolCall> {
    calls.sort_by_key(|call| call.seq);
    calls.dedup_by_key(|call| call.seq);
    if !project.collect_full_text {
        for call in &mut calls {
            call.full_text = None;
        }
    }
    calls
}

/// How many of `calls`, from the first, fit into one commit.
pub(crate) fn count_for_one_commit(calls: &[ToolCall]) -> usize {
    let mut text_bytes = 0;
    for (index, call) in calls.iter().enumerate() {
        if let Some(text) = &call.full_text {
            text_bytes += text.len();
        }
        if text_bytes > MAX_TEXT_PER_COMMIT {
            return index;
        }
    }
    calls.len()
}

/// Whether the run still takes tool calls. Once the sweep has begun to delete its calls, a batch finds it gone.
pub(crate) fn accepts_calls(run: &Run) -> bool {
    !run.detail.calls_are_sealed
}

/// Whether the run may have a call with this `seq` already. Batches come in order, so as a rule it has none.
pub(crate) fn may_hold(run: &Run, seq: CallSeq) -> bool {
    Some(seq) <= run.detail.last_call
}

/// Counts `calls` in place of those that the run had.
pub(crate) fn recount(run: &mut Run, calls: &[ToolCall]) {
    run.facts.calls = None;
    run.facts.tools.clear();
    run.detail.last_call = None;
    run.detail.buckets = None;
    for call in calls {
        count(run, call);
    }
}

/// Counts a call that is new to the run.
pub(crate) fn count(run: &mut Run, call: &ToolCall) {
    add_to_tally(run.facts.calls.get_or_insert(CallTally::EMPTY), call);
    count_by_tool(&mut run.facts.tools, call);
    run.detail.last_call = run.detail.last_call.max(Some(call.seq));
    // The cached bucket times lack this call.
    run.detail.buckets = None;
}

fn add_to_tally(tally: &mut CallTally, call: &ToolCall) {
    tally.count += 1.into();
    if call.is_error == Some(true) {
        tally.failed += 1.into();
    }
    tally.longest_ms = tally.longest_ms.max(call.duration_ms);

    // Subagent time is that of the main session's calls of the kind `subagent`. It is unknown once a call of the main
    // session has no kind.
    if call.in_subagent {
        return;
    }
    if call.kind.is_none() {
        tally.subagent_ms = None;
    } else if call.kind == Some(CallKind::Subagent)
        && let Some(sum) = &mut tally.subagent_ms
    {
        *sum += call.duration_ms.unwrap_or_default();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        engine::fixtures::{at, run_through},
        record::BucketCache,
        value::State,
    };

    fn call(seq: i64, tool: &str) -> ToolCall {
        ToolCall::new(seq.try_into().unwrap(), tool.parse().unwrap(), at(0))
    }

    #[test]
    fn one_commit_takes_up_to_four_mebibytes_of_text() {
        let with_text = ToolCall { full_text: "x".repeat(16 * 1024).parse().ok(), ..call(1, "Bash") };
        assert_eq!(count_for_one_commit(&vec![with_text; 300]), 256);
    }

    #[test]
    fn a_recount_leaves_nothing_of_the_earlier_calls() {
        let mut corrected = run_through(&[State::Stopped]);
        let mut right_at_once = corrected.clone();
        count(&mut corrected, &ToolCall { kind: Some(CallKind::Shell), ..call(2, "Bash") });
        corrected.detail.buckets = Some(BucketCache { rules: uuid::Uuid::nil(), ms: [].into() });

        recount(&mut corrected, &[call(1, "Read")]);
        count(&mut right_at_once, &call(1, "Read"));
        assert_eq!(corrected, right_at_once);
    }
}
