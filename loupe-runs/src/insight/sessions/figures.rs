//! The sums of one session, or of many.
//!
//! A *lane* is what a request was for, such as the main conversation. A *finding* is a cost that could have been saved.

use super::answer::{CostParts, LaneCosts};
use crate::{
    record::{FindingKind, Lane, PROMPT_SIZES},
    value::MicroUsd,
};

#[derive(Debug, Clone, Default)]
pub(crate) struct Figures {
    pub(super) cost: MicroUsd,
    /// The costs of input, output, cache reads and cache writes.
    pub(super) parts: [MicroUsd; 4],
    /// The cost of each of [`Lane::ALL`].
    pub(super) lanes: [MicroUsd; Lane::ALL.len()],
    /// The amount of each of [`FindingKind::ALL`].
    pub(super) findings: [Amount; FindingKind::ALL.len()],
    /// How many requests of the main lane are in each class of size.
    pub(super) main_requests_by_size: [u32; PROMPT_SIZES.len() + 1],
    pub(super) requests: u64,
    /// The number of requests whose model has no known rates.
    pub(super) unrated_requests: u64,
    pub(super) runs: u64,
    pub(super) unpriced_runs: u64,
    pub(super) unknown_runs: u64,
    pub(super) failed_runs: u64,
}

/// The cost of a finding, and the number of requests that it is about.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Amount {
    pub(super) cost: MicroUsd,
    pub(super) requests: u64,
}

impl Amount {
    pub(super) fn add(&mut self, cost: MicroUsd, requests: u64) {
        self.cost += cost;
        self.requests = self.requests.saturating_add(requests);
    }
}

impl Figures {
    pub(super) fn finding(&self, kind: FindingKind) -> Amount {
        self.findings[kind as usize]
    }

    pub(super) fn finding_mut(&mut self, kind: FindingKind) -> &mut Amount {
        &mut self.findings[kind as usize]
    }

    pub(crate) fn parts(&self) -> CostParts {
        let [input, output, cache_read, cache_write] = self.parts;
        CostParts {
            input,
            output,
            cache_read,
            cache_write,
            rest: self.cost.saturating_sub(self.parts.into_iter().sum()),
        }
    }

    pub(crate) fn lanes(&self) -> LaneCosts {
        let [main, subagent, compaction, other] = self.lanes;
        LaneCosts { main, subagent, compaction, other, rest: self.cost.saturating_sub(self.lanes.into_iter().sum()) }
    }

    /// Adds all figures but the sizes of requests, which only the diagnosis of a single session needs.
    pub(super) fn add(&mut self, more: &Self) {
        self.cost += more.cost;
        for (sum, part) in self.parts.iter_mut().zip(more.parts) {
            *sum += part;
        }
        for (sum, lane) in self.lanes.iter_mut().zip(more.lanes) {
            *sum += lane;
        }
        for (sum, amount) in self.findings.iter_mut().zip(more.findings) {
            sum.add(amount.cost, amount.requests);
        }
        self.requests = self.requests.saturating_add(more.requests);
        self.unrated_requests = self.unrated_requests.saturating_add(more.unrated_requests);
        self.runs += more.runs;
        self.unpriced_runs += more.unpriced_runs;
        self.unknown_runs += more.unknown_runs;
        self.failed_runs += more.failed_runs;
    }
}
