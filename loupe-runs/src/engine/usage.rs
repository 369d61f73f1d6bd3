//! Which usage a run keeps, and which runs a session's usage is for.

use crate::{
    Error,
    record::{Run, Usage, UsageSource},
    report::SessionUsage,
    value::RunKind,
};

impl Run {
    /// Takes `usage` where the run's is unknown, or is estimated and this is reported. Returns whether it did.
    pub(crate) fn offer_usage(&mut self, usage: &Usage) -> bool {
        let better = |held: &Usage| held.source() == UsageSource::Estimated && usage.source() == UsageSource::Reported;
        let takes = self.usage.as_ref().is_none_or(better);
        if takes {
            self.usage = Some(usage.clone());
        }
        takes
    }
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
