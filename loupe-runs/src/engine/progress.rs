//! What progress changes.

use crate::{
    Refusal,
    record::{Facts, ModelUsage, Payment, Progress, Run, Usage, take_if_sent},
    report::ProgressReport,
    value::Timestamp,
};

/// Ten days of one model with no pause. Each progress rewrites them, so what a run spends later counts at its own date.
const MOST_PAYMENTS: usize = 1000;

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
            payments: Vec::new(),
            peak_context_tokens: None,
            activity: None,
        },
    };
    if let Some(usage) = &report.usage
        && run.has_agent()
    {
        // Requests tell the times better.
        if run.requests.is_empty() {
            note_growth(&mut progress, usage);
        }
        progress.usage = Some(usage.as_estimate());
    }
    take_if_sent(&mut progress.peak_context_tokens, &report.peak_context_tokens);
    take_if_sent(&mut progress.activity, &report.activity);
    Some(progress)
}

/// Dates what `usage` has beyond the last one at the time of `progress`.
fn note_growth(progress: &mut Progress, usage: &Usage) {
    for (model, now) in usage.by_model() {
        let before = progress.usage.as_ref().and_then(|usage| usage.by_model().get(model));
        let before = before.copied().unwrap_or(ModelUsage::NOTHING);
        let cost = now.cost.zip(before.cost).map(|(now, before)| now.saturating_sub(before));
        let spent = ModelUsage::new(now.tokens.saturating_sub(before.tokens), cost);
        let has_grown = spent.tokens.total().get() > 0 || spent.cost.is_some_and(|cost| cost.get() > 0);
        if has_grown && progress.payments.len() < MOST_PAYMENTS {
            Payment { at: progress.at, model: model.clone(), spent }.add_to(&mut progress.payments);
        }
    }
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
        let has_usage_of_a_report = self.sent_usage().is_some() && self.progress_at.is_none();
        if progress.usage.is_some() && !has_usage_of_a_report {
            self.progress_at = Some(progress.at);
            self.set_sent_usage(progress.usage.clone());
            if self.requests.is_empty() {
                self.progress_payments.clone_from(&progress.payments);
            }
        }
    }
}
