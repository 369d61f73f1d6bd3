//! Which usage a run keeps, and which runs a session's usage is for.

use crate::{
    Error,
    record::{Estimates, Facts, Run, Usage, UsageSource},
    report::SessionUsage,
    value::{RunKind, Timestamp},
};

impl Run {
    /// Takes `usage` if it is [better](offer), and returns whether it did.
    pub(crate) fn offer_usage(&mut self, usage: &Usage) -> bool {
        offer(usage, &mut self.usage, &mut self.progress_at, &mut self.estimates)
    }
}

impl Facts {
    pub(super) fn offer_usage(&mut self, usage: &Usage) {
        offer(usage, &mut self.usage, &mut self.progress_at, &mut self.estimates);
    }
}

/// A report's usage replaces one that is unknown or from progress, and reported counts replace estimated ones.
fn offer(
    usage: &Usage,
    held: &mut Option<Usage>,
    progress_at: &mut Option<Timestamp>,
    estimates: &mut Estimates,
) -> bool {
    let upgrades = |held: &Usage| held.source() == UsageSource::Estimated && usage.source() == UsageSource::Reported;
    let takes = progress_at.take().is_some() || held.as_ref().is_none_or(upgrades);
    if takes {
        *estimates = usage.estimates(held.as_ref(), estimates);
        *held = Some(usage.clone());
    }
    takes
}

/// Of the runs of a session, those that `report` is about, in the order of its processes.
pub(crate) fn processes(mut runs: Vec<Run>, report: &SessionUsage) -> Result<Vec<Run>, Error> {
    runs.retain(|run| match report.interactive_run {
        Some(id) => run.id == id && run.kind == RunKind::Interactive && run.state.is_closed(),
        None => run.kind == RunKind::Worker && run.started_at.is_some(),
    });
    runs.sort_by_key(|run| run.started_at);
    if runs.is_empty() || runs.len() != report.processes.len() {
        Err(Error::ProcessCountMismatch)
    } else if runs.windows(2).any(|pair| pair[0].started_at == pair[1].started_at) {
        Err(Error::AmbiguousStartOrder)
    } else {
        Ok(runs)
    }
}
