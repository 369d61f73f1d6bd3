//! The events that a change of a run raises.

use crate::{
    record::{EventBody, Run},
    value::{RunKind, State},
};

/// The events of a run that was in the state `before`, or did not exist, in order.
pub(crate) fn of_run(before: Option<State>, run: &Run) -> Vec<EventBody> {
    let subject = &run.subject;
    let mut events = Vec::new();
    let is_fix = run.kind != RunKind::Interactive && run.work.kind.as_deref() == Some("fix") && subject.is_card();
    if before.is_none() && is_fix {
        events.push(EventBody::FixOpened { run: run.id, card: subject.id(), work_request: run.work.request });
    }
    if run.state.is_closed() && before != Some(run.state) {
        events.push(EventBody::RunClosed {
            run: run.id,
            state: run.state,
            subject_type: subject.kind().clone(),
            subject_id: subject.id(),
        });
    }
    events
}
