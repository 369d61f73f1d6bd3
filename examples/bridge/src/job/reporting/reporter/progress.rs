//! What a run has spent so far, and what it is doing.

use std::collections::HashMap;

use loupe_runs::{
    record::{Request, Usage, UsageSource},
    report::ProgressReport,
    value::{BridgeId, Count, MicroUsd, RunKey, Title},
};

use super::RunReporter;
use crate::{
    agents::Spend,
    notice,
    turns::{calls, open::OpenTurn},
};

/// How a run stands. It is sent every few seconds, and never spooled.
#[derive(Clone)]
pub(in crate::job) struct LiveStatus {
    pub(in crate::job) progress: ProgressReport,
    pub(in crate::job) requests: Vec<Request>,
    pub(in crate::job) open_prompts: HashMap<RunKey, OpenTurn>,
}

impl LiveStatus {
    /// The status of a run of which nothing is known but that it is alive.
    pub(in crate::job) fn empty(bridge: BridgeId) -> Self {
        Self { progress: ProgressReport::new(bridge, Count::ZERO), requests: Vec::new(), open_prompts: HashMap::new() }
    }
}

/// All that changes when a job prints, pays for a request, or begins or ends a tool call.
#[derive(Default, PartialEq)]
pub(in crate::job) struct SignsOfWork {
    printed_bytes: u64,
    usage: Option<Usage>,
    call_count: usize,
    /// The activity of the run, and of each of its open prompts.
    activities: Vec<Option<Title>>,
}

impl RunReporter<'_> {
    pub(in crate::job) fn live_status(&self) -> LiveStatus {
        let open_prompts = match &self.prompts {
            Some(prompts) => prompts.open.clone(),
            None => HashMap::new(),
        };
        LiveStatus { progress: self.progress(), requests: self.requests(), open_prompts }
    }

    pub(in crate::job) fn signs_of_work(&self, printed_bytes: u64) -> SignsOfWork {
        let mut activities = vec![calls::activity(&self.transcript.calls, &self.app.secrets)];
        if let Some(prompts) = &self.prompts {
            activities.extend(prompts.open.values().map(|open| open.progress.activity.clone()));
        }
        let call_count = self.transcript.calls.as_found().len();
        SignsOfWork { printed_bytes, usage: self.total_usage(), call_count, activities }
    }

    /// The usage of the run and of its prompts together.
    pub(in crate::job) fn total_usage(&self) -> Option<Usage> {
        Some(self.app.prices.usage(&self.total_spend()?))
    }

    /// What the run and its prompts have cost, with a stand-in for each model that has no price.
    pub(in crate::job) fn cost_for_limits(&self) -> MicroUsd {
        let Some(spend) = self.total_spend() else { return MicroUsd::default() };
        self.estimate(&spend).models().filter_map(|(_, usage)| usage.cost).sum()
    }

    /// A report of progress, whose `seq` is for the sender to set.
    pub(super) fn progress(&self) -> ProgressReport {
        let has_open_prompt = self.prompts.as_ref().is_some_and(|prompts| !prompts.open.is_empty());
        let mut progress = ProgressReport::new(self.metadata.bridge, Count::ZERO);
        progress.activity = if self.transcript.is_interactive && !has_open_prompt {
            Title::cut("waiting at its prompt")
        } else {
            calls::activity(&self.transcript.calls, &self.app.secrets)
        };
        progress.usage = self.transcript.spend.as_ref().map(|spend| self.estimate(spend));
        progress.peak_context_tokens = self.transcript.peak_context.map(Count::new);
        progress
    }

    /// The paid requests of the run itself.
    pub(super) fn requests(&self) -> Vec<Request> {
        match &self.transcript.spend {
            Some(spend) => self.app.prices.requests(spend),
            None => Vec::new(),
        }
    }

    /// The usage of the run itself, without that of its prompts.
    pub(super) fn own_usage(&self) -> Option<Usage> {
        match &self.transcript.spend {
            Some(spend) => Some(self.app.prices.usage(spend)),
            // All that the agent has spent is on its prompts, so its own usage is known to be nothing.
            None if self.prompts.is_some() && self.is_agent() => Some(Usage::new(UsageSource::Reported)),
            None => None,
        }
    }

    fn total_spend(&self) -> Option<Spend> {
        let mut parts = self.transcript.spend.iter().chain(&self.transcript.spend_of_prompts);
        let mut total = parts.next()?.clone();
        for part in parts {
            total.charges.extend_from_slice(&part.charges);
            total.is_exact &= part.is_exact;
        }
        Some(total)
    }

    /// A usage with a cost for every model. It warns of each model that is priced as another.
    fn estimate(&self, spend: &Spend) -> Usage {
        let (usage, stand_ins) = self.app.prices.estimate(spend);
        for (model, stand_in) in stand_ins {
            notice::warn(format_args!("{model} has no known price, so progress and limits count it as {stand_in}"));
        }
        usage
    }
}
