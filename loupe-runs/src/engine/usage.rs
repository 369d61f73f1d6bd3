//! Which usage a run keeps, and which runs a session's usage is for.
//!
//! A run's *sent usage* comes from its reports and its progress. Its requests can add to that, and the result is
//! [`Facts::usage`].

use std::cmp::Ordering;

use crate::{
    Error,
    record::{Facts, Run, SentUsage, Usage, UsageSource},
    report::SessionUsage,
    value::RunKind,
};

impl Facts {
    /// Takes the usage of a report if that is better than what the run has. Returns whether it did.
    pub(crate) fn offer_usage(&mut self, usage: &Usage) -> bool {
        let is_better = match self.sent_usage() {
            None => true,
            // A report's usage replaces that of progress, whatever its source.
            Some(_) if self.progress_at.is_some() => true,
            // Reported counts replace estimated ones, and nothing replaces reported ones.
            Some(stored) => stored.source() == UsageSource::Estimated && usage.source() == UsageSource::Reported,
        };
        if is_better {
            self.estimates = usage.estimates_for_unpriced_models(self.sent_usage(), &self.estimates);
            self.progress_at = None;
            self.set_sent_usage(Some(usage.clone()));
        }
        is_better
    }

    /// Sets the [sent usage](Self::sent_usage), and derives the run's usage from that and its requests. The sent usage
    /// is stored apart only if the two differ.
    pub(crate) fn set_sent_usage(&mut self, sent: Option<Usage>) {
        match self.usage_by_requests(sent.as_ref()) {
            Some(usage) if Some(&usage) != sent.as_ref() => {
                self.usage = Some(usage);
                self.sent_usage = Some(SentUsage { usage: sent });
            }
            _ => {
                self.usage = sent;
                self.sent_usage = None;
            }
        }
    }

    /// Derives the run's usage again, after its requests have changed.
    pub(crate) fn recompute_usage(&mut self) {
        self.set_sent_usage(self.sent_usage().cloned());
    }

    /// The usage that the run's requests make of the `sent` one, or `None` if that stands as it is.
    fn usage_by_requests(&self, sent: Option<&Usage>) -> Option<Usage> {
        if self.requests.is_empty() {
            return None;
        }
        let of_requests = Usage::estimate_of(self.spent_on_requests());

        // With no usage, or only an outdated estimate, the requests' sum is the run's estimated usage.
        let Some(sent) = sent else { return Some(of_requests) };
        if sent.source() == UsageSource::Estimated && self.is_outdated(sent, &of_requests) {
            return Some(fill_missing_costs(&of_requests, sent).unwrap_or(of_requests));
        }
        // Otherwise the sent usage stays the total, and a model that has no cost in it takes its requests' price.
        fill_missing_costs(sent, &of_requests)
    }

    /// Whether the run's requests know more than a sender's `estimate`: one of them is later than the estimate, or
    /// together they hold all that it does.
    fn is_outdated(&self, estimate: &Usage, of_requests: &Usage) -> bool {
        let estimated_at = self.progress_at.or(self.ended_at);
        if estimated_at.is_some() && self.last_request_at() > estimated_at {
            return true;
        }
        match of_requests.tokens().total().cmp(&estimate.tokens().total()) {
            Ordering::Less => false,
            Ordering::Equal => of_requests.tokens() == estimate.tokens(),
            // More tokens at a lower cost do not hold all that the estimate does.
            Ordering::Greater => of_requests.cost().is_none() || of_requests.cost() >= estimate.cost(),
        }
    }
}

/// Picks from the `runs` of a session those that `report` is about, in the order of its processes.
///
/// That is the ended interactive run that the report names, or else each worker run that has a start.
pub(crate) fn processes(mut runs: Vec<Run>, report: &SessionUsage) -> Result<Vec<Run>, Error> {
    runs.retain(|run| match report.interactive_run {
        Some(id) => run.id == id && run.kind == RunKind::Interactive && run.state.is_closed(),
        None => run.kind == RunKind::Worker && run.started_at.is_some(),
    });
    if runs.is_empty() || runs.len() != report.processes.len() {
        return Err(Error::ProcessCountMismatch);
    }

    // The report names no run, so only the order of the starts tells which usage is whose.
    runs.sort_by_key(|run| run.started_at);
    let two_start_in_the_same_second = runs.windows(2).any(|pair| pair[0].started_at == pair[1].started_at);
    if two_start_in_the_same_second {
        return Err(Error::AmbiguousStartOrder);
    }
    Ok(runs)
}

/// Gives each model of `usage` that has no cost its cost in `other`. The result is an estimate. It is `None` if no cost
/// was filled in.
fn fill_missing_costs(usage: &Usage, other: &Usage) -> Option<Usage> {
    let mut models = usage.by_model().clone();
    let mut has_filled_any = false;
    for (model, spent) in &mut models {
        if spent.cost.is_none()
            && let Some(cost) = other.by_model().get(model).and_then(|other| other.cost)
        {
            spent.cost = Some(cost);
            has_filled_any = true;
        }
    }
    if has_filled_any { Some(Usage::estimate_of(models)) } else { None }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        engine::fixtures::{chunk_of, request, run_through, usage},
        prices::NoPrices,
        record::{Request, TokenCounts},
        value::{MicroUsd, State},
    };

    fn estimate(input: u64, output: u64, micros: Option<u64>) -> Usage {
        usage(UsageSource::Estimated, TokenCounts::new(input, output), micros)
    }

    /// An ended run with the `sent` usage, and one earlier request that has the figures of `of_request`.
    fn run_with(sent: &Usage, of_request: &Usage) -> Facts {
        let mut facts = run_through(&[State::Stopped]).facts;
        let request = Request { cost: of_request.cost(), ..request(0, of_request.tokens()) };
        facts.count_requests(&chunk_of([request], &NoPrices), &NoPrices);
        facts.set_sent_usage(Some(sent.clone()));
        facts
    }

    #[test]
    fn requests_replace_an_estimate_only_if_they_hold_all_that_it_does() {
        let sent = estimate(100, 10, Some(50));
        for (of_request, expected) in [
            // Fewer tokens, and as many of other kinds, replace nothing. The same tokens do.
            (estimate(100, 9, Some(60)), &sent),
            (estimate(10, 100, Some(60)), &sent),
            (estimate(100, 10, Some(60)), &estimate(100, 10, Some(60))),
            // More tokens replace the estimate unless they cost less. With no cost, they take the estimate's.
            (estimate(200, 10, Some(49)), &sent),
            (estimate(200, 10, Some(50)), &estimate(200, 10, Some(50))),
            (estimate(200, 10, None), &estimate(200, 10, Some(50))),
        ] {
            assert_eq!(run_with(&sent, &of_request).usage.as_ref(), Some(expected), "{of_request:?}");
        }
    }

    #[test]
    fn a_sent_usage_that_the_requests_confirm_is_stored_once() {
        let sent = estimate(100, 10, Some(50));
        let facts = run_with(&sent, &sent);
        assert_eq!(facts.cost(), Some(MicroUsd::new(50)));
        assert_eq!(facts.sent_usage, None);
    }
}
