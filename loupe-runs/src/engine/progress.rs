//! What a progress report changes.
//!
//! *Progress* is a frequent report of an open run's usage so far. What that has grown by is kept as *payments*, one for
//! each model and quarter hour, which tell when the run spent.

use crate::{
    Refusal,
    record::{Facts, ModelUsage, Payment, Progress, Run, Usage, take_if_sent},
    report::ProgressReport,
    value::{Count, MicroUsd, Timestamp},
};

/// The most payments that a run's progress keeps, which is ten days of one model with no pause. Each report rewrites
/// them all, so they are bounded, and what a run spends beyond them counts at the run's own date.
const MAX_PAYMENTS: usize = 1000;

/// Returns the run's progress as it is after `report`, or `None` if the report changes nothing.
///
/// The highest `seq` holds, and progress changes nothing on a run that its bridge has closed.
pub(crate) fn apply(run: &Run, stored: Option<Progress>, report: &ProgressReport, now: Timestamp) -> Option<Progress> {
    if run.state.is_final() {
        return None;
    }
    let mut progress = match stored {
        Some(stored) if stored.seq >= report.seq => return None,
        Some(stored) => Progress { seq: report.seq, at: now, ..stored },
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
        // A run that has requests is dated by those, which tell the times better.
        if run.requests.is_empty() {
            record_payments(&mut progress, usage);
        }
        progress.usage = Some(usage.as_estimate());
    }
    take_if_sent(&mut progress.peak_context_tokens, &report.peak_context_tokens);
    take_if_sent(&mut progress.activity, &report.activity);
    Some(progress)
}

/// Refuses progress that was built in Rust and has a usage, if the run is a command run and would drop that usage.
pub(crate) fn check_usage_fits(facts: &Facts, report: &ProgressReport) -> Result<(), Refusal> {
    if report.origin.is_rust() && report.usage.is_some() && !facts.has_agent() {
        return Err(Refusal::CommandRunHasNoUsage);
    }
    Ok(())
}

impl Facts {
    /// Copies the figures of the run's progress into its facts. The usage of a report is never replaced this way.
    ///
    /// An open run takes its progress only as it is read. A run that closes takes it for good, so that a lost run keeps
    /// its cost.
    pub(crate) fn take_progress(&mut self, progress: &Progress) {
        take_if_sent(&mut self.peak_context_tokens, &progress.peak_context_tokens);

        let has_usage_of_a_report = self.sent_usage().is_some() && self.progress_at.is_none();
        if progress.usage.is_none() || has_usage_of_a_report {
            return;
        }
        self.progress_at = Some(progress.at);
        self.set_sent_usage(progress.usage.clone());
        if self.requests.is_empty() {
            self.progress_payments.clone_from(&progress.payments);
        }
    }
}

/// Records what each model of `usage` has spent since the previous progress, as a payment at the time of `progress`.
fn record_payments(progress: &mut Progress, usage: &Usage) {
    for (model, total) in usage.by_model() {
        let previous = progress.usage.as_ref().and_then(|usage| usage.by_model().get(model));
        let spent = growth(previous.unwrap_or(&ModelUsage::NOTHING), total);
        let has_grown = spent.tokens.total() > Count::ZERO || spent.cost > Some(MicroUsd::ZERO);
        if has_grown && progress.payments.len() < MAX_PAYMENTS {
            Payment { at: progress.at, model: model.clone(), spent }.add_to(&mut progress.payments);
        }
    }
}

/// What `after` has beyond `before`. The cost is unknown if either's is.
fn growth(before: &ModelUsage, after: &ModelUsage) -> ModelUsage {
    let cost = match (before.cost, after.cost) {
        (Some(before), Some(after)) => Some(after.saturating_sub(before)),
        _ => None,
    };
    ModelUsage::new(after.tokens.saturating_sub(before.tokens), cost)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        engine::fixtures::{at, report, run_through, usage},
        record::{TokenCounts, UsageSource},
        value::{BridgeId, State},
    };

    const QUARTER_HOUR: i64 = 900;

    /// The progress after one report in each quarter hour from second 0 on. Each has the run's tokens and cost so far.
    fn progress_after(totals: impl IntoIterator<Item = (u64, Option<u64>)>) -> Progress {
        let run = run_through(&[State::Running]);
        let mut progress = None;
        for (nth, (tokens, micros)) in (0..).zip(totals) {
            let mut report = ProgressReport::new(BridgeId::random(), Count::new(nth));
            report.usage = Some(usage(UsageSource::Estimated, TokenCounts::new(tokens, 0), micros));
            progress = apply(&run, progress, &report, at(nth.cast_signed() * QUARTER_HOUR));
        }
        progress.unwrap()
    }

    #[test]
    fn the_highest_seq_holds() {
        let progress = progress_after([(1, None), (2, None), (3, None)]);
        let late = ProgressReport::new(BridgeId::random(), Count::new(1));
        assert_eq!(apply(&run_through(&[State::Running]), Some(progress), &late, at(3 * QUARTER_HOUR)), None);
    }

    #[test]
    fn a_report_is_a_payment_if_the_tokens_or_the_cost_have_grown() {
        for (second_total, is_payment) in
            [((10, Some(5)), false), ((11, Some(5)), true), ((11, None), true), ((10, Some(6)), true)]
        {
            let payments = progress_after([(10, Some(5)), second_total]).payments;
            assert_eq!(payments.iter().any(|payment| payment.at == at(QUARTER_HOUR)), is_payment, "{second_total:?}");
        }
    }

    #[test]
    fn progress_keeps_a_thousand_payments() {
        assert_eq!(progress_after((1..=1001).map(|tokens| (tokens, None))).payments.len(), 1000);
    }

    #[test]
    fn progress_that_arrived_after_the_end_is_not_dated_apart_from_it() {
        let mut facts = run_through(&[State::Running]).facts;
        facts.take_progress(&progress_after([(1, None), (2, None), (3, None)]));
        let mut stopped = report(State::Stopped);
        stopped.ending.as_mut().unwrap().at = at(QUARTER_HOUR);

        facts.move_by(&stopped, at(3 * QUARTER_HOUR));
        // The run ended in the second quarter hour, so only the payment of the first keeps a date of its own.
        assert_eq!(facts.progress_payments.iter().map(|payment| payment.at).collect::<Vec<_>>(), [at(0)]);
    }
}
