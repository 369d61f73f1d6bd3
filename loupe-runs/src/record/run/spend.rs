//! What a run's facts say that it has spent, and when.

use std::collections::BTreeMap;

use super::facts::Facts;
use crate::{
    record::{ModelUsage, Payment, RequestGroup, Usage},
    value::{MicroUsd, RunKind, State, Timestamp, UsageModel},
};

impl Facts {
    /// Whether an agent ran and nobody said what it spent.
    pub fn has_unknown_usage(&self) -> bool {
        self.usage.is_none() && agent_has_run(self.kind, self.state, self.started_at)
    }

    /// The date at which the run counts as spend. An open run with no usage has none yet.
    ///
    /// The date is the run's end. Without an end it is the time of the run's latest request or of the progress that its
    /// usage is from, and else its arrival. Whatever the run is known to have spent earlier counts at that earlier
    /// time.
    pub fn spent_at(&self) -> Option<Timestamp> {
        if self.is_withdrawn || (self.state.is_open() && self.usage.is_none()) {
            return None;
        }
        if let Some(end) = self.end_arrived_at.or(self.ended_at) {
            return Some(end);
        }
        let last_spend = self.progress_at.max(self.last_request_at());
        Some(last_spend.unwrap_or(self.received_at))
    }

    /// How many paid requests the run was sent, and has kept.
    pub fn request_count(&self) -> u32 {
        self.request_groups().map(|group| group.requests).fold(0, u32::saturating_add)
    }

    /// The run's whole cost. It is `None` if its usage or a model's price is unknown.
    pub(crate) fn cost(&self) -> Option<MicroUsd> {
        self.usage.as_ref()?.cost()
    }

    /// The cost that budgets count for the run. A model with no price counts with its last estimate, so that it does
    /// not run for free.
    pub(crate) fn counted_cost(&self) -> MicroUsd {
        let Some(usage) = &self.usage else { return MicroUsd::ZERO };
        let mut counted = MicroUsd::ZERO;
        for (model, spent) in usage.by_model() {
            let estimate = self.estimates.get(model).copied();
            counted += spent.cost.or(estimate).unwrap_or_default();
        }
        counted
    }

    /// The part of the run's cost that no request explains. It is `None` if the cost of the run or of a request is
    /// unknown.
    pub(crate) fn unexplained_cost(&self) -> Option<MicroUsd> {
        let cost_of_requests: Option<MicroUsd> = self.request_payments().map(|payment| payment.spent.cost).sum();
        Some(self.cost()?.saturating_sub(cost_of_requests?))
    }

    /// The usage by the run's reports and its progress alone, without what its requests add.
    pub(crate) fn sent_usage(&self) -> Option<&Usage> {
        match &self.sent_usage {
            Some(sent) => sent.usage.as_ref(),
            None => self.usage.as_ref(),
        }
    }

    /// Whether a newer table may know a better price for one of the run's requests.
    pub(crate) fn awaits_prices(&self) -> bool {
        self.requests.iter().any(|tally| tally.awaits_prices)
    }

    pub(crate) fn last_request_at(&self) -> Option<Timestamp> {
        self.request_payments().map(|payment| payment.at).max()
    }

    /// The sum of the run's requests, by model.
    pub(crate) fn spent_on_requests(&self) -> BTreeMap<UsageModel, ModelUsage> {
        let mut models = BTreeMap::new();
        for payment in self.request_payments() {
            models.entry(payment.model.clone()).or_insert(ModelUsage::NOTHING).add(payment.spent);
        }
        models
    }

    /// The payment of each of the [`request_groups`](Self::request_groups), in their order.
    pub(crate) fn request_payments(&self) -> impl Iterator<Item = &Payment> {
        self.request_groups().map(|group| &group.payment)
    }

    /// The groups of requests in all of the run's chunks.
    pub(crate) fn request_groups(&self) -> impl Iterator<Item = &RequestGroup> {
        self.requests.iter().flat_map(|tally| &tally.groups)
    }
}

/// Whether a run with these facts has had an agent at work. An outcome shows that, even if the report of the start was
/// lost.
pub(crate) fn agent_has_run(kind: RunKind, state: State, started_at: Option<Timestamp>) -> bool {
    kind != RunKind::Command && state != State::NotStarted && (started_at.is_some() || state.is_outcome())
}
