//! The ranking of states, one decision at a time. The conformance suite has the other rules, through the service.

use super::{liveness, transition};
use crate::{
    Project,
    record::{Flags, Run},
    report::{Inventory, StateReport},
    value::{State::*, *},
};

fn at(second: i64) -> Timestamp {
    Timestamp::from_unix_seconds(second)
}

/// Dated at second 1 of the bridge's clock.
fn report(state: State) -> StateReport {
    let id = uuid::Uuid::max();
    let report = StateReport::builder(id.into(), Subject::card(id.into(), 7.try_into().unwrap()), state, at(1));
    report.session(id.into()).started_at(at(0)).ended_at(at(1)).build().unwrap()
}

/// A run that went through `states`, on the server's word where no bridge can give it.
fn run_through(states: &[State]) -> Run {
    let project = Project::new(ProjectId::random(), AccountId::random(), "Website");
    let mut run = transition::create(&project, RunKey::random(), &report(states[0]), at(10));
    for &state in &states[1..] {
        assert!(match state {
            TimedOut => liveness::time_out(&mut run, None, None, &Flags::default(), at(1000)),
            Lost => liveness::reconcile(&mut run, &Inventory::new(), at(1000)),
            _ => transition::apply(&mut run, &report(state), at(10)),
        });
    }
    run
}

/// The run's state after a report at second 2000, and the second of the row that it wrote, if it wrote one.
fn after(states: &[State], reported: State) -> (State, Option<i64>) {
    let before = run_through(states);
    let mut run = before.clone();
    let is_new = transition::apply(&mut run, &report(reported), at(2000));
    let written = run.history.strip_prefix(before.history.as_slice()).unwrap();
    assert!(written.len() == usize::from(is_new) && written.iter().all(|row| row.state == reported));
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
