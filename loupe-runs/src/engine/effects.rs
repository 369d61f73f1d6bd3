//! What a change of a run sets off: events, alerts, and updates of other records.

use super::{jobs::JobStart, telemetry::claims::RunClaim};
use crate::{
    record::{EventBody, Run},
    value::RunKind,
};

/// What has become true of a run through one change.
pub(crate) struct Effects {
    /// The events for the host, in the order of their delivery.
    pub(crate) events: Vec<EventBody>,
    /// Whether the run has just closed in a way that calls for attention.
    pub(crate) calls_for_attention: bool,
    /// Whether the run has just become one whose cost must be compared with its job's usual cost.
    pub(crate) may_be_dear: bool,
    /// The run's claim, if that is new or has changed: the stretch of its session that telemetry must not count again.
    pub(crate) claim: Option<RunClaim>,
    /// The run's start as a run of its job, if that is new or has changed.
    pub(crate) job_start: Option<JobStart>,
}

impl Effects {
    /// Compares `run` with what it was `before` the change, which is `None` for a new run.
    pub(crate) fn of(before: Option<&Run>, run: &Run) -> Self {
        let is_new = before.is_none();
        let has_changed_state = before.map(|before| before.state) != Some(run.state);
        let has_closed = has_changed_state && run.state.is_closed();

        let mut events = Vec::new();
        if is_new && is_fix_of_a_card(run) {
            events.push(EventBody::FixOpened { run: run.id, card: run.subject.id(), work_request: run.work.request });
        }
        if has_closed {
            events.push(run_closed(run));
        }

        Self {
            events,
            calls_for_attention: has_closed && has_become(before, run, Run::calls_for_attention),
            may_be_dear: has_become(before, run, |run| run.may_be_dear()),
            claim: if_changed(before, run, Run::claim),
            job_start: if_changed(before, run, |run| run.job_start()),
        }
    }
}

/// The event that a run raises each time it takes a closed state.
pub(crate) fn run_closed(run: &Run) -> EventBody {
    let subject = &run.subject;
    EventBody::RunClosed {
        run: run.id,
        state: run.state,
        subject_type: subject.kind().clone(),
        subject_id: subject.id(),
    }
}

fn is_fix_of_a_card(run: &Run) -> bool {
    run.kind != RunKind::Interactive && run.work.kind.as_deref() == Some("fix") && run.subject.is_card()
}

/// Whether `condition` holds for the run, and did not hold before the change.
fn has_become(before: Option<&Run>, run: &Run, condition: impl Fn(&Run) -> bool) -> bool {
    match before {
        Some(before) => condition(run) && !condition(before),
        None => condition(run),
    }
}

/// The run's `property`, unless it was the same before the change.
fn if_changed<T: PartialEq>(before: Option<&Run>, run: &Run, property: impl Fn(&Run) -> Option<T>) -> Option<T> {
    let value = property(run)?;
    if let Some(before) = before
        && property(before).as_ref() == Some(&value)
    {
        return None;
    }
    Some(value)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{engine::fixtures::run_through, value::State::*};

    #[test]
    fn a_run_calls_for_attention_when_it_first_ends_badly_and_not_again() {
        // A time-out is a bad end too, so the failure that replaces it is the run's second.
        for (state_before, state, expected) in
            [(Running, Failed, true), (Running, Succeeded, false), (TimedOut, Failed, false)]
        {
            let mut before = run_through(&[Running]);
            before.state = state_before;
            let mut run = before.clone();
            run.state = state;
            assert_eq!(Effects::of(Some(&before), &run).calls_for_attention, expected, "{state_before} to {state}");
        }
    }
}
