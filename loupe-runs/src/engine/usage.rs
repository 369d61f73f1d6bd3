//! Which usage a run keeps, and which runs a session's usage is for.

use std::cmp::Ordering;

use crate::{
    Error,
    record::{Facts, Run, SentUsage, Usage, UsageSource},
    report::SessionUsage,
    value::RunKind,
};

impl Facts {
    /// Takes a report's usage in place of one that is unknown or from progress, and reported counts in place of
    /// estimated ones. Returns whether it did.
    pub(crate) fn offer_usage(&mut self, usage: &Usage) -> bool {
        let is_better = match self.sent_usage() {
            None => true,
            Some(_) if self.progress_at.is_some() => true,
            Some(held) => held.source() == UsageSource::Estimated && usage.source() == UsageSource::Reported,
        };
        if is_better {
            self.estimates = usage.estimates(self.sent_usage(), &self.estimates);
            self.progress_at = None;
            self.set_sent_usage(Some(usage.clone()));
        }
        is_better
    }

    /// The usage by its reports and its progress alone.
    pub(crate) fn sent_usage(&self) -> Option<&Usage> {
        match &self.sent_usage {
            Some(sent) => sent.usage.as_ref(),
            None => self.usage.as_ref(),
        }
    }

    /// Sets the [sent usage](Self::sent_usage), and gives the run what its requests make of that.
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

    /// Brings the usage into line with requests that have changed.
    pub(crate) fn settle_usage(&mut self) {
        self.set_sent_usage(self.sent_usage().cloned());
    }

    /// `None` where the `sent` usage stands as it is.
    fn usage_by_requests(&self, sent: Option<&Usage>) -> Option<Usage> {
        if self.requests.is_empty() {
            return None;
        }
        let of_requests = Usage::estimate_of(self.spent_on_requests());
        let Some(sent) = sent else { return Some(of_requests) };
        if sent.source() == UsageSource::Estimated && self.is_outdated(sent, &of_requests) {
            return Some(with_missing_costs(&of_requests, sent).unwrap_or(of_requests));
        }
        with_missing_costs(sent, &of_requests)
    }

    /// Whether requests know more than an estimate: one of them is later, or they hold all that it does.
    fn is_outdated(&self, estimate: &Usage, of_requests: &Usage) -> bool {
        let estimated_at = self.progress_at.or(self.ended_at);
        if estimated_at.is_some() && self.last_request_at() > estimated_at {
            return true;
        }
        match of_requests.tokens().total().cmp(&estimate.tokens().total()) {
            Ordering::Less => false,
            Ordering::Equal => of_requests.tokens() == estimate.tokens(),
            Ordering::Greater => of_requests.cost().is_none() || of_requests.cost() >= estimate.cost(),
        }
    }
}

/// `usage` as an estimate, with the costs that it lacks and `other` has; `None` where there are none.
fn with_missing_costs(usage: &Usage, other: &Usage) -> Option<Usage> {
    let mut models = usage.by_model().clone();
    for (model, spent) in models.iter_mut().filter(|(_, spent)| spent.cost.is_none()) {
        spent.cost = other.by_model().get(model).and_then(|other| other.cost);
    }
    (models != *usage.by_model()).then(|| Usage::estimate_of(models))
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
