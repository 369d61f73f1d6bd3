//! What a change of a run sets off.

use super::{jobs::JobStart, telemetry::claims::RunClaim};
use crate::{
    record::{EventBody, Run},
    value::RunKind,
};

/// What is so of a run after a change, and was not before it.
pub(crate) struct Effects {
    /// In order.
    pub(crate) events: Vec<EventBody>,
    pub(crate) calls_for_attention: bool,
    pub(crate) may_be_dear: bool,
    pub(crate) claim: Option<RunClaim>,
    pub(crate) job_start: Option<JobStart>,
}

impl Effects {
    /// `before` is `None` for a new run.
    pub(crate) fn of(before: Option<&Run>, run: &Run) -> Self {
        let mut events = Vec::new();
        let is_fix =
            run.kind != RunKind::Interactive && run.work.kind.as_deref() == Some("fix") && run.subject.is_card();
        if before.is_none() && is_fix {
            events.push(EventBody::FixOpened { run: run.id, card: run.subject.id(), work_request: run.work.request });
        }
        let has_closed = run.state.is_closed() && before.is_none_or(|before| before.state != run.state);
        if has_closed {
            events.push(run_closed(run));
        }
        Self {
            events,
            calls_for_attention: has_closed
                && run.calls_for_attention()
                && !before.is_some_and(Run::calls_for_attention),
            may_be_dear: run.may_be_dear() && !before.is_some_and(|before| before.may_be_dear()),
            claim: run.claim().filter(|claim| before.and_then(Run::claim).as_ref() != Some(claim)),
            job_start: run
                .job_start()
                .filter(|start| before.and_then(|before| before.job_start()).as_ref() != Some(start)),
        }
    }
}

pub(crate) fn run_closed(run: &Run) -> EventBody {
    let subject = &run.subject;
    EventBody::RunClosed {
        run: run.id,
        state: run.state,
        subject_type: subject.kind().clone(),
        subject_id: subject.id(),
    }
}
