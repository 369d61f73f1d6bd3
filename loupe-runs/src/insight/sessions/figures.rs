//! The sums of one session, or of many.

use std::cmp::Reverse;

use super::{
    answer::{CostParts, Finding, FindingSession, LaneCosts, Savings},
    words,
};
use crate::{
    record::{FindingKind, Lane, PROMPT_SIZES},
    value::MicroUsd,
};

/// How many sessions a finding lists.
const DEAREST_SESSIONS: usize = 10;

#[derive(Debug, Clone, Default)]
pub(crate) struct Figures {
    pub(crate) cost: MicroUsd,
    /// Of input, output, cache reads and cache writes.
    pub(super) parts: [MicroUsd; 4],
    /// In the order of [`Lane::ALL`].
    pub(super) lanes: [MicroUsd; Lane::ALL.len()],
    /// In the order of [`FindingKind::ALL`].
    pub(super) findings: [Amount; FindingKind::ALL.len()],
    /// How many requests of the main lane are in each class of size.
    pub(super) main_requests_by_size: [u32; PROMPT_SIZES.len() + 1],
    pub(crate) requests: u64,
    pub(super) unrated_requests: u64,
    pub(crate) runs: u64,
    pub(crate) unpriced_runs: u64,
    pub(crate) unknown_runs: u64,
    pub(super) failed_runs: u64,
}

/// What a finding comes to.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Amount {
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

    /// Adds all that [`Savings`] show.
    fn add(&mut self, more: &Self) {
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

/// The figures of many sessions together, with the dearest sessions of each finding.
#[derive(Default)]
pub(crate) struct Total {
    figures: Figures,
    /// In the order of [`FindingKind::ALL`], each with its dearest first.
    dearest: [Vec<FindingSession>; FindingKind::ALL.len()],
}

impl Total {
    /// `name` is `None` for runs that are in no session.
    pub(crate) fn add(&mut self, name: Option<&str>, figures: &Figures) {
        self.figures.add(figures);
        let Some(name) = name else { return };
        for (dearest, Amount { cost, requests }) in self.dearest.iter_mut().zip(figures.findings) {
            if cost == MicroUsd::ZERO {
                continue;
            }
            let place = dearest.partition_point(|held| (Reverse(held.cost), held.id.as_str()) < (Reverse(cost), name));
            if place < DEAREST_SESSIONS {
                let id = name.to_owned();
                dearest.insert(
                    place,
                    FindingSession { title: id.clone(), id, labels: Default::default(), cost, requests },
                );
                dearest.truncate(DEAREST_SESSIONS);
            }
        }
    }

    /// The sessions of its findings still lack their titles and labels.
    pub(crate) fn finish(self) -> Savings {
        let Self { figures, dearest } = self;
        let mut findings = Vec::new();
        for (&kind, sessions) in FindingKind::ALL.iter().zip(dearest) {
            let Amount { cost, requests } = figures.finding(kind);
            if cost > MicroUsd::ZERO {
                findings.push(Finding { kind, cost, requests, advice: words::advice(kind, &figures), sessions });
            }
        }
        findings.sort_by_key(|finding| Reverse(finding.cost));
        Savings {
            cost: figures.cost,
            runs: figures.runs,
            requests: figures.requests,
            unpriced_runs: figures.unpriced_runs,
            unknown_runs: figures.unknown_runs,
            unrated_requests: figures.unrated_requests,
            parts: figures.parts(),
            lanes: figures.lanes(),
            findings,
            repriced: None,
            replaced: None,
        }
    }
}
