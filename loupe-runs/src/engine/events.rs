//! The events that a change of a run raises.

use crate::{
    record::{EventBody, Run},
    value::{RunKind, State},
};

/// The events of a run that was in the state `before`, or did not exist, in order.
pub(crate) fn of_run(before: Option<State>, run: &Run) -> impl Iterator<Item = EventBody> + use<> {
    let subject = &run.work.subject;
    let is_fix = run.kind != RunKind::Interactive && run.work.kind.as_deref() == Some("fix") && subject.is_card();
    let opened = (before.is_none() && is_fix).then(|| EventBody::FixOpened {
        run: run.id,
        card: subject.id(),
        work_request: run.work.request,
    });
    let closed = (run.state.is_closed() && before != Some(run.state)).then(|| EventBody::RunClosed {
        run: run.id,
        state: run.state,
        subject: subject.clone(),
    });
    opened.into_iter().chain(closed)
}
