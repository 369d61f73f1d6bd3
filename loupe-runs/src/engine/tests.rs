//! The ranking of states, and rules at their edges, one decision at a time.
//!
//! The conformance suite has the other rules, through the service.

use super::{
    control,
    fixtures::{at, report, run_through},
    measure::Activity,
    transition,
};
use crate::{
    record::{CommandKind, Facts, Flags, Progress, ToolCall, ToolTallies, Usage},
    value::{State::*, *},
};

/// Reports a state at second 2000 to a run that went through `states`. Returns the run's state after that, and the
/// second of the history row that the report wrote, if it wrote one. That is 1 by the bridge's clock, which dates a
/// state's first row, and 2000 by the server's.
fn after(states: &[State], reported: State) -> (State, Option<i64>) {
    let before = run_through(states);
    let mut run = before.clone();
    let is_new = transition::apply(&mut run, &report(reported), at(2000));
    let written = run.detail.history.strip_prefix(before.detail.history.as_slice()).unwrap();
    assert_eq!(written.len(), usize::from(is_new));
    assert!(written.iter().all(|row| row.state == reported));
    (run.state, written.first().map(|row| row.at.unix_seconds()))
}

#[test]
fn a_higher_rank_moves_the_run() {
    assert_eq!(after(&[Queued], Running), (Running, Some(1)));
    assert_eq!(after(&[Running], Stopped), (Stopped, Some(1)));
}

#[test]
fn a_late_report_is_written_down_and_moves_nothing() {
    assert_eq!(after(&[Running], Queued), (Running, Some(1)));
    assert_eq!(after(&[Stopped], Dropped), (Stopped, Some(1)));
}

#[test]
fn a_repeat_writes_nothing() {
    assert_eq!(after(&[Queued, Running], Running), (Running, None));
    assert_eq!(after(&[Queued, Running], Queued), (Running, None));
}

#[test]
fn a_report_corrects_a_time_out_on_the_servers_clock() {
    assert_eq!(after(&[Running, TimedOut], Running), (Running, Some(2000)));
}

#[test]
fn a_late_queued_does_not_reopen_a_run_that_ran() {
    assert_eq!(after(&[Running, TimedOut], Queued), (TimedOut, Some(1)));
}

#[test]
fn only_a_closing_report_replaces_lost() {
    assert_eq!(after(&[Queued, Lost], Running), (Lost, Some(1)));
    assert_eq!(after(&[Queued, Lost], Stopped), (Stopped, Some(1)));
}

#[test]
fn runs_that_only_touch_do_not_overlap() {
    let during = |start, end| {
        let mut run = run_through(&[Stopped]);
        run.started_at = Some(at(start));
        run.ended_at = Some(at(end));
        Activity::of(&run).unwrap()
    };
    let others = [during(0, 10), during(0, 11), during(19, 30), during(20, 30)];
    assert_eq!(others.map(|other| during(10, 20).overlaps(&other)), [false, true, true, false]);
}

#[test]
fn a_run_with_no_end_overlaps_later_ones_only_while_it_is_under_way() {
    assert_eq!(Activity::of(&run_through(&[Running])).map(|activity| activity.end), Some(Timestamp::MAX));
    assert_eq!(Activity::of(&run_through(&[Running, Lost])), None);
}

#[test]
fn a_swept_run_takes_its_start_from_a_late_outcome() {
    // The retention sweep has left only the facts. The report says that the run started at second 0.
    let mut facts = Facts { started_at: None, ..run_through(&[Queued]).facts };
    transition::apply_to_swept(&mut facts, &report(Stopped), at(0));
    assert_eq!((facts.state, facts.started_at), (Stopped, Some(at(0))));
}

#[test]
fn the_calls_of_any_tool_past_the_256th_share_a_tally() {
    let mut tools = ToolTallies::default();
    // Each of 258 tools is called once, and the first again. So 256 have their own tally, and two share one more.
    for nth in (0..258).chain([0]) {
        let call = ToolCall::new(1.try_into().unwrap(), format!("t{nth}").parse().unwrap(), at(0));
        crate::record::count_by_tool(&mut tools, &call);
    }
    assert_eq!((tools.len(), tools["t0"].calls.get(), tools["(other tools)"].calls.get()), (257, 2, 2));
    assert_eq!(tools["t0"].errors.get(), 0, "a call with no result is no error");
}

#[test]
fn progress_replaces_only_the_usage_of_earlier_progress() {
    let usage =
        |source| serde_json::from_value::<Usage>(serde_json::json!({ "source": source, "models": {} })).unwrap();
    let progress_at = |second, usage| Progress {
        of: run_through(&[Running]).identity(),
        seq: Count::ZERO,
        at: at(second),
        usage,
        payments: Vec::new(),
        peak_context_tokens: None,
        activity: None,
    };

    let mut run = run_through(&[Running]);
    for progress in
        [progress_at(1, Some(usage("estimated"))), progress_at(2, Some(usage("estimated"))), progress_at(3, None)]
    {
        run.take_progress(&progress);
    }
    // The third progress has no usage, so that of the second stays.
    assert_eq!((run.usage.is_some(), run.progress_at), (true, Some(at(2))));

    let mut run = run_through(&[Running]);
    // A usage with no `progress_at` is from a report.
    run.usage = Some(usage("reported"));
    run.take_progress(&progress_at(1, Some(usage("estimated"))));
    assert_eq!((run.facts.usage, run.facts.progress_at), (Some(usage("reported")), None));
}

#[test]
fn a_command_carries_the_harness_without_its_session() {
    let mut run = run_through(&[Running]);
    run.harness.name = "codex".parse().ok();
    run.harness.session = "thread".parse().ok();
    let command =
        control::new_command(CommandKind::CollectSessionUsage, &mut run, BridgeId::random(), &Flags::default(), at(20));
    assert_eq!((command.harness.name.is_some(), command.harness.session), (true, None));
}
