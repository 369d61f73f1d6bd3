//! What progress changes.

use crate::{
    Refusal,
    record::{Facts, Progress, Run, take_if_sent},
    report::ProgressReport,
    value::Timestamp,
};

/// The run's progress after `report`; `None` where that is late or a repeat, or the bridge has closed the run.
pub(crate) fn apply(run: &Run, held: Option<Progress>, report: &ProgressReport, now: Timestamp) -> Option<Progress> {
    if run.state.is_final() || held.as_ref().is_some_and(|held| held.seq >= report.seq) {
        return None;
    }
    let mut progress = match held {
        Some(held) => Progress { seq: report.seq, at: now, ..held },
        None => Progress {
            of: run.identity(),
            seq: report.seq,
            at: now,
            usage: None,
            peak_context_tokens: None,
            activity: None,
        },
    };
    if let Some(usage) = &report.usage
        && run.has_agent()
    {
        progress.usage = Some(usage.as_estimate());
    }
    take_if_sent(&mut progress.peak_context_tokens, &report.peak_context_tokens);
    take_if_sent(&mut progress.activity, &report.activity);
    Some(progress)
}

/// Refuses progress from Rust whose usage the run would drop, because it is a command run.
pub(crate) fn check_usage_fits(facts: &Facts, report: &ProgressReport) -> Result<(), Refusal> {
    if report.origin.is_rust() && report.usage.is_some() && !facts.has_agent() {
        return Err(Refusal::CommandRunHasNoUsage);
    }
    Ok(())
}

impl Facts {
    /// Takes the figures of the run's progress, unless a report gave it usage. An open run does so only as it is read.
    /// One that closes does so for good, so that a lost run keeps its cost.
    pub(crate) fn take_progress(&mut self, progress: &Progress) {
        take_if_sent(&mut self.peak_context_tokens, &progress.peak_context_tokens);
        let has_usage_of_a_report = self.usage.is_some() && self.progress_at.is_none();
        if progress.usage.is_some() && !has_usage_of_a_report {
            self.usage.clone_from(&progress.usage);
            self.progress_at = Some(progress.at);
        }
    }
}
