//! Which usage a run keeps, and which runs a session's usage is for.

use crate::{
    Error,
    record::{Facts, Run, Usage, UsageSource},
    report::SessionUsage,
    value::RunKind,
};

impl Facts {
    /// Takes a report's usage in place of one that is unknown or from progress, and reported counts in place of
    /// estimated ones. Returns whether it did.
    pub(crate) fn offer_usage(&mut self, usage: &Usage) -> bool {
        let is_better = match &self.usage {
            None => true,
            Some(_) if self.progress_at.is_some() => true,
            Some(held) => held.source() == UsageSource::Estimated && usage.source() == UsageSource::Reported,
        };
        if is_better {
            self.estimates = usage.estimates(self.usage.as_ref(), &self.estimates);
            self.usage = Some(usage.clone());
            self.progress_at = None;
        }
        is_better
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
