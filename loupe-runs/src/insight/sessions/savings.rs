//! Adding up the figures of many sessions into [`Savings`].
//!
//! A *finding* is one way in which money could have been saved.

use std::cmp::Reverse;

use super::{
    answer::{Finding, FindingSession, Savings},
    figures::{Amount, Figures},
    wording,
};
use crate::{
    record::FindingKind,
    value::{Labels, MicroUsd},
};

/// How many sessions a finding lists.
const SESSIONS_PER_FINDING: usize = 10;

/// The figures of many sessions together, with the costliest sessions of each finding.
#[derive(Default)]
pub(crate) struct SavingsBuilder {
    figures: Figures,
    /// One list for each of [`FindingKind::ALL`], with its costliest session first.
    top_sessions: [Vec<FindingSession>; FindingKind::ALL.len()],
}

impl SavingsBuilder {
    /// Adds the figures of one session. `name` is `None` for runs that are in no session.
    pub(crate) fn add(&mut self, name: Option<&str>, figures: &Figures) {
        self.figures.add(figures);
        let Some(name) = name else { return };
        for (top_sessions, amount) in self.top_sessions.iter_mut().zip(figures.findings) {
            if amount.cost > MicroUsd::ZERO {
                insert_if_among_top(top_sessions, name, amount);
            }
        }
    }

    /// The savings. The sessions in their findings have no labels yet, and their ids as their titles.
    pub(crate) fn finish(self) -> Savings {
        let Self { figures, top_sessions } = self;
        let mut findings = Vec::new();
        for (&kind, sessions) in FindingKind::ALL.iter().zip(top_sessions) {
            let Amount { cost, requests } = figures.finding(kind);
            if cost > MicroUsd::ZERO {
                findings.push(Finding { kind, cost, requests, advice: wording::advice(kind, &figures), sessions });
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

/// Puts a session into a finding's list, which is sorted by cost and then by id, unless it would come too far down.
fn insert_if_among_top(top_sessions: &mut Vec<FindingSession>, id: &str, Amount { cost, requests }: Amount) {
    let rank = top_sessions.partition_point(|listed| (Reverse(listed.cost), listed.id.as_str()) < (Reverse(cost), id));
    if rank < SESSIONS_PER_FINDING {
        let session = FindingSession { id: id.to_owned(), title: id.to_owned(), labels: Labels::new(), cost, requests };
        top_sessions.insert(rank, session);
        top_sessions.truncate(SESSIONS_PER_FINDING);
    }
}
