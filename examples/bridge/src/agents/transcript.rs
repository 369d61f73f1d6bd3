//! What a reader makes of a run, in terms that no agent is particular to.

#![expect(clippy::exhaustive_structs, reason = "a third agent's reader makes these, with `..Default::default()`")]

use std::{collections::BTreeSet, ops::Add};

use loupe_runs::value::Cause;

use super::{Calls, Session};

/// What an agent did in one run. `None` is unknown. No secret in it is masked yet.
#[derive(Debug, Clone, Default)]
pub struct Transcript {
    /// The sessions in which it worked, the first first, without those of its subagents.
    pub sessions: Vec<Session>,
    /// The id of the session that it resumed or forked.
    pub continues: Option<String>,
    /// The [ids](super::Turn::id) of its turns, which an import must not count again.
    pub turns: BTreeSet<String>,
    /// The model of its main conversation.
    pub model: Option<String>,
    /// Its first prompt.
    pub prompt: Option<String>,
    /// The last thing that it said.
    pub final_message: Option<String>,
    /// Why its last turn failed.
    pub failure: Option<Cause>,
    /// Whether a person drove it. An error or an interrupt that they saw and then left is no failure of the run.
    pub is_interactive: bool,
    /// What it spent, its subagents included.
    pub spend: Option<Spend>,
    /// The largest prompt of its main conversation.
    pub peak_context: Option<u64>,
    /// Its tool calls.
    pub calls: Calls,
    /// What could not be read.
    pub warnings: BTreeSet<String>,
}

/// What a run spent. With no charge, it spent nothing.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Spend {
    /// The parts, in any order.
    pub charges: Vec<Charge>,
    /// Whether these are the agent's own counts, and all of them. Otherwise the usage is sent as estimated.
    pub is_exact: bool,
}

impl Spend {
    /// The sum of the parts that are known, which is exact only where all are; `None` where none is.
    pub fn sum(parts: impl IntoIterator<Item = Option<Self>>) -> Option<Self> {
        let parts: Vec<_> = parts.into_iter().collect();
        let is_exact = parts.iter().all(|part| part.as_ref().is_some_and(|part| part.is_exact));
        let is_known = parts.iter().any(Option::is_some);
        is_known
            .then(|| Self { charges: parts.into_iter().flatten().flat_map(|part| part.charges).collect(), is_exact })
    }
}

/// Tokens of one model.
#[derive(Debug, Clone, PartialEq)]
pub struct Charge {
    /// The model.
    pub model: String,
    /// The tokens.
    pub tokens: Tokens,
    /// How to come by their cost.
    pub cost: Cost,
}

/// Where the cost of a [`Charge`] comes from.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum Cost {
    /// The agent's own figure, in dollars.
    Stated(f64),
    /// The list price, at the tier that a prompt of this size has.
    OfOneRequest,
    /// The list price, at the lowest tier: the sizes of the prompts are unknown.
    OfSeveralRequests,
}

/// Counts of tokens, none of which is part of another.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Tokens {
    /// Read afresh.
    pub input: u64,
    /// Written, reasoning included.
    pub output: u64,
    /// Read from the cache.
    pub cache_read: u64,
    /// Written to the cache, for its usual lifetime.
    pub cache_write: u64,
    /// Written to the cache, for an hour.
    pub cache_write_1h: u64,
}

impl Tokens {
    /// The size of the prompt.
    pub fn context(self) -> u64 {
        [self.cache_read, self.cache_write, self.cache_write_1h].into_iter().fold(self.input, u64::saturating_add)
    }

    /// What is left without `part`; `None` where that is no part of it.
    pub fn checked_sub(self, part: Self) -> Option<Self> {
        let writes = |tokens: Self| tokens.cache_write.saturating_add(tokens.cache_write_1h);
        // Not every figure of an agent tells the two lifetimes apart.
        let all_writes = writes(self).checked_sub(writes(part))?;
        let cache_write_1h = self.cache_write_1h.saturating_sub(part.cache_write_1h).min(all_writes);
        Some(Self {
            input: self.input.checked_sub(part.input)?,
            output: self.output.checked_sub(part.output)?,
            cache_read: self.cache_read.checked_sub(part.cache_read)?,
            cache_write: all_writes - cache_write_1h,
            cache_write_1h,
        })
    }
}

impl Add for Tokens {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            input: self.input.saturating_add(other.input),
            output: self.output.saturating_add(other.output),
            cache_read: self.cache_read.saturating_add(other.cache_read),
            cache_write: self.cache_write.saturating_add(other.cache_write),
            cache_write_1h: self.cache_write_1h.saturating_add(other.cache_write_1h),
        }
    }
}

impl std::iter::Sum for Tokens {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), Add::add)
    }
}

/// The kind of failure that a provider's HTTP status stands for.
pub(super) fn cause_of_status(status: u16) -> Cause {
    match status {
        401 | 403 => Cause::auth(),
        402 | 429 => Cause::usage_limit(),
        _ => Cause::provider(),
    }
}
