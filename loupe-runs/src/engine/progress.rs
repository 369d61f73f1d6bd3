//! What progress changes.

use crate::{
    record::{Progress, Run, Usage},
    report::ProgressReport,
    value::{RunKind, Timestamp},
};

/// The run's progress after `report`; `None` where that is late or a repeat, or the bridge has closed the run.
pub(crate) fn apply(run: &Run, held: Option<Progress>, report: &ProgressReport, now: Timestamp) -> Option<Progress> {
    if run.state.is_final() || held.as_ref().is_some_and(|held| held.seq >= report.seq) {
        return None;
    }
    let (usage, peak, activity) =
        held.map(|held| (held.usage, held.peak_context_tokens, held.activity)).unwrap_or_default();
    Some(Progress {
        of: run.identity(),
        seq: report.seq,
        at: now,
        usage: report.usage.as_ref().filter(|_| run.kind != RunKind::Command).map(Usage::as_estimate).or(usage),
        peak_context_tokens: report.peak_context_tokens.or(peak),
        activity: report.activity.clone().or(activity),
    })
}

impl Run {
    /// Takes the figures of its progress, unless a report gave it usage. An open run does so only as it is read. One
    /// that closes does so for good, so that a lost run keeps its cost.
    pub(crate) fn take_progress(&mut self, progress: &Progress) {
        self.peak_context_tokens = progress.peak_context_tokens.or(self.peak_context_tokens);
        if progress.usage.is_some() && (self.usage.is_none() || self.progress_at.is_some()) {
            (self.usage, self.progress_at) = (progress.usage.clone(), Some(progress.at));
        }
    }
}
