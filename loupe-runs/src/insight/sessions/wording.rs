//! The wording of a diagnosis, of a finding and of a mark. Each states only what the figures show.
//!
//! A *diagnosis* says where a session's cost went. A *finding* is a cost that could have been saved, and a *mark* is
//! something that happened at one request.

use super::{
    answer::Savings,
    figures::Figures,
    query::ModelSwap,
    timeline::{Mark, MarkKind},
};
use crate::{
    record::{FindingKind, Lane, PROMPT_SIZES},
    value::{Count, MicroUsd},
};

/// A finding that makes up at least this percentage of a session's cost is the session's diagnosis.
const MIN_FINDING_PERCENT: u64 = 20;
/// Without such a finding, subagents are the diagnosis if they make up at least this percentage.
const MIN_SUBAGENT_PERCENT: u64 = 50;

impl FindingKind {
    /// Its name for people.
    pub fn title(self) -> &'static str {
        match self {
            Self::ModelSwitch => "Cache rebuilt after a model switch",
            Self::CacheExpired => "Cache expired during a pause",
            Self::CacheBroken => "Cache broken",
            Self::LongContext => "Long-context surcharge",
            Self::FastTier => "Fast tier surcharge",
            Self::FailedRuns => "Failed runs",
        }
    }
}

impl MarkKind {
    /// Its name for people.
    pub fn title(self) -> &'static str {
        match self {
            Self::Compaction => "Compaction",
            Self::ModelSwitch => "Model switch",
            Self::CacheExpired => "Cache expired",
            Self::CacheBroken => "Cache broken",
        }
    }

    /// What stands for it in a chart.
    pub fn letter(self) -> char {
        match self {
            Self::Compaction => 'C',
            Self::ModelSwitch => 'M',
            Self::CacheExpired => 'E',
            Self::CacheBroken => 'B',
        }
    }
}

impl Mark {
    /// A sentence with the details that the mark's kind does not tell.
    pub fn story(&self) -> String {
        let context = self.previous_context_tokens.rough();
        let pause = match self.pause_ms.get() / 1000 {
            seconds @ ..120 => format!("{seconds} s"),
            seconds @ ..7200 => format!("{} min", seconds / 60),
            seconds => format!("{} hours", seconds / 3600),
        };
        let story = match self.kind {
            MarkKind::Compaction if self.previous_context_tokens == Count::ZERO => "A summary was made".to_owned(),
            MarkKind::Compaction => format!("From a context of {context} tokens"),
            MarkKind::ModelSwitch => format!("To {}, at {context} tokens", self.model),
            MarkKind::CacheExpired => format!("After a pause of {pause}, at {context} tokens"),
            MarkKind::CacheBroken => format!("After only {pause}, at {context} tokens"),
        };
        if self.lane == Lane::Subagent { format!("{story}, in a subagent.") } else { format!("{story}.") }
    }
}

impl Savings {
    /// What `swap` comes to, in a sentence or two; `None` unless these savings were asked for with it.
    pub fn swap_in_words(&self, ModelSwap { from, to }: &ModelSwap) -> Option<String> {
        let replaced = self.replaced?;
        let repriced = self.repriced?;
        // `repriced` is the whole cost, so the other models' part is taken off it.
        let instead = repriced.saturating_sub(self.cost.saturating_sub(replaced));
        if replaced == MicroUsd::ZERO && instead == MicroUsd::ZERO {
            return Some(format!("Nothing here was spent on {from}."));
        }
        let before = if replaced == MicroUsd::ZERO { "an unknown cost".to_owned() } else { replaced.readable() };
        Some(format!(
            "At the prices of {to}, the tokens of {from} would cost {} in place of {before}, and everything {} in place \
             of {}. That is arithmetic, and no promise of equal work.",
            instead.readable(),
            repriced.readable(),
            self.cost.readable(),
        ))
    }
}

/// What the figures show about a finding, and what a person can do about it.
pub(super) fn advice(kind: FindingKind, figures: &Figures) -> String {
    let requests = counted(figures.finding(kind).requests, "request");
    match kind {
        FindingKind::ModelSwitch => format!(
            "{requests} paid for the conversation again, right after a change of model. Each model has a cache of its \
             own: choose the model at a session's start, or compact before you switch."
        ),
        FindingKind::CacheExpired => format!(
            "{requests} paid for the conversation again, after a pause that outlasted the cache. Compact before a \
             break, or start a new session after it."
        ),
        FindingKind::CacheBroken => format!(
            "{requests} paid for the conversation again, with no long pause and no change of model. A cache breaks when \
             the start of the prompt changes: look for tools, MCP servers or instructions that change within a session."
        ),
        FindingKind::LongContext => format!(
            "{requests} had a prompt above the size at which the model's prices rise. Compact earlier, or start a new \
             session for a new task."
        ),
        FindingKind::FastTier => format!(
            "{requests} ran at a dearer service tier than the standard one. Keep that for work that somebody waits for."
        ),
        FindingKind::FailedRuns => format!(
            "{} failed or met a limit. Mend the most frequent cause first, and give each job a limit on its cost.",
            counted(figures.failed_runs, "run"),
        ),
    }
}

/// One sentence on where a session's cost went.
pub(super) fn diagnosis(figures: &Figures, peak_context: Option<Count>) -> String {
    if figures.cost == MicroUsd::ZERO {
        let sentence = if figures.unpriced_runs > 0 {
            "Its cost is unknown, as its model has no price."
        } else if figures.unknown_runs > 0 {
            "Its cost is unknown, as no usage was reported."
        } else {
            "It cost nothing."
        };
        return sentence.to_owned();
    }
    let at_least = if figures.unpriced_runs + figures.unknown_runs > 0 { "At least " } else { "" };
    let why = explain_by_finding(figures)
        .or_else(|| explain_by_subagents(figures))
        .unwrap_or_else(|| explain_by_largest_part(figures, peak_context));
    format!("{at_least}{}: {why}.", figures.cost.readable())
}

/// Explains the cost by the costliest finding, if that is large enough.
fn explain_by_finding(figures: &Figures) -> Option<String> {
    let kind = FindingKind::ALL.iter().copied().max_by_key(|&kind| figures.finding(kind).cost)?;
    let amount = figures.finding(kind);
    let percent = percent_of_cost(amount.cost, figures);
    if percent < MIN_FINDING_PERCENT {
        return None;
    }
    let count = |noun| counted(amount.requests, noun);
    let what = match kind {
        FindingKind::ModelSwitch => format!("rebuilt the cache after {} of model", count("change")),
        FindingKind::CacheExpired => format!("rebuilt the cache after {} that outlasted it", count("pause")),
        FindingKind::CacheBroken => format!("rebuilt a cache that broke {} with no long pause", count("time")),
        FindingKind::LongContext => format!("is the surcharge for a long context, on {}", count("request")),
        FindingKind::FastTier => format!("is the surcharge for a faster tier, on {}", count("request")),
        FindingKind::FailedRuns => {
            format!("went to {} that failed or met a limit", counted(figures.failed_runs, "run"))
        }
    };
    Some(format!("{percent}% {what}"))
}

/// Explains the cost by subagents, if their share is large enough.
fn explain_by_subagents(figures: &Figures) -> Option<String> {
    let percent = percent_of_cost(figures.lanes().subagent, figures);
    if percent < MIN_SUBAGENT_PERCENT {
        return None;
    }
    Some(format!("{percent}% went to subagents"))
}

/// Explains the cost by the kind of token that cost the most.
fn explain_by_largest_part(figures: &Figures, peak_context: Option<Count>) -> String {
    let parts = figures.parts();
    let largest = parts.named().into_iter().map(|(_, cost)| cost).max().unwrap_or_default();
    let percent = percent_of_cost(largest, figures);
    let requests = counted(figures.requests, "request");
    if figures.requests == 0 {
        "no requests were reported, so nothing tells where it went".to_owned()
    } else if largest == parts.rest && figures.unrated_requests > 0 {
        format!("{percent}% is not broken down, as a model's rates are unknown")
    } else if largest == parts.rest {
        format!("{percent}% is explained by none of its {requests}")
    } else if largest == parts.cache_read {
        format!("{percent}% is cache reads, {}", describe_context(figures, peak_context))
    } else if largest == parts.cache_write {
        format!("{percent}% is cache writes, over {requests}")
    } else if largest == parts.output {
        format!("{percent}% is output, over {requests}")
    } else {
        format!("{percent}% is input that came from no cache, over {requests}")
    }
}

/// Names the largest size that a quarter of the main conversation's prompts exceed, or else the largest prompt.
fn describe_context(figures: &Figures, peak_context: Option<Count>) -> String {
    let requests_from = |size_class: usize| -> u64 {
        figures.main_requests_by_size[size_class..].iter().map(|&count| u64::from(count)).sum()
    };
    let all = requests_from(0);
    for (size_class, size) in PROMPT_SIZES.into_iter().enumerate().rev() {
        // The prompts that exceed `size` are those of the classes after its index.
        let count = requests_from(size_class + 1);
        if count > 0 && count * 4 >= all {
            return format!("as the context stayed over {}k tokens for {}", size / 1000, counted(count, "request"));
        }
    }
    let requests = counted(figures.requests, "request");
    match peak_context {
        Some(peak) => format!("over {requests} with a context of up to {}k tokens", peak.get().div_ceil(1000)),
        None => format!("over {requests}"),
    }
}

fn percent_of_cost(part: MicroUsd, figures: &Figures) -> u64 {
    ((part.to_dollars() / figures.cost.to_dollars() * 100.0).round() as u64).min(100)
}

/// A count with its noun, such as `1 run` or `1,200 runs`.
fn counted(count: u64, noun: &str) -> String {
    Count::new(count).of(noun)
}
