//! What was spent, before it has a price.

#![expect(clippy::exhaustive_structs, reason = "each agent's decoder makes these, with `..Default::default()`")]

use std::ops::Add;

use loupe_runs::{
    record::{Lane, TokenCounts},
    value::Timestamp,
};

use crate::Unreadable;

/// No request has more tokens in its prompt, or in its output.
pub(crate) const MAX_TOKENS_OF_A_REQUEST: u64 = 1_000_000_000;

/// What a turn or a run spent. With no charge, it spent nothing.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Spend {
    /// The parts, in any order.
    pub charges: Vec<Charge>,
    /// Whether these are the agent's own counts, and all of them. Otherwise the usage is sent as estimated.
    pub is_exact: bool,
}

/// Tokens of one model that have to be paid for: one request, or the sum of several.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Charge {
    /// The model.
    pub model: String,
    /// The tokens.
    pub tokens: Tokens,
    /// What else decides their price.
    pub service: Service,
    /// The dollars that the agent states.
    pub cost: Option<f64>,
    /// Whether the tokens are of several requests. The sizes of their prompts are then unknown, so the lowest tier
    /// applies.
    pub is_sum: bool,
    /// The request that it is for, unless it is a sum.
    pub paid: Option<Paid>,
}

impl Charge {
    /// A charge for an unknown number of requests, at the standard prices.
    pub(crate) fn sum(model: String, tokens: Tokens) -> Self {
        Self { model, tokens, is_sum: true, ..Self::default() }
    }
}

/// Which request a [`Charge`] is for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Paid {
    /// When it was answered.
    pub at: Timestamp,
    /// What it was for.
    pub lane: Lane,
    /// The subagent that made it.
    pub thread: Option<String>,
    /// The provider's id of it.
    pub id: Option<String>,
}

/// What decides a request's price besides its model and its tokens.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Service {
    /// Such as `fast`, `priority` or `flex`; `None` is the standard tier.
    pub tier: Option<String>,
    /// The region that it had to be answered in, such as `us`.
    pub region: Option<String>,
    /// How many searches of the web the provider made for it.
    pub searches: u32,
}

impl Service {
    /// The [tier](Self::tier) that a provider calls `name`, or `None` for the standard tier.
    pub(crate) fn tier_named(name: &str) -> Option<String> {
        let is_standard = ["", "standard", "default", "auto"].contains(&name);
        if is_standard { None } else { Some(name.to_owned()) }
    }
}

/// Counts of tokens, none of which is part of another.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Tokens {
    /// The tokens of the prompt that the cache neither read nor wrote.
    pub input: u64,
    /// The tokens that the model wrote, reasoning included.
    pub output: u64,
    /// The tokens that were read from the cache.
    pub cache_read: u64,
    /// The tokens that were written to the cache for its usual lifetime.
    pub cache_write: u64,
    /// The tokens that were written to the cache for an hour.
    pub cache_write_1h: u64,
}

impl Tokens {
    /// The size of the prompt.
    pub fn context(self) -> u64 {
        self.input.saturating_add(self.cache_read).saturating_add(self.all_cache_writes())
    }

    /// Converts counts in which the size of the `prompt` includes what the cache read and wrote.
    pub(crate) fn of_whole_prompt(prompt: u64, cache_read: u64, cache_write: u64, output: u64) -> Self {
        let input = prompt.saturating_sub(cache_read.saturating_add(cache_write));
        Self { input, output, cache_read, cache_write, cache_write_1h: 0 }
    }

    /// Returns these counts if they are [plausible](Self::is_plausible).
    pub(crate) fn checked(self) -> Result<Self, Unreadable> {
        if self.is_plausible() { Ok(self) } else { Err(Unreadable::Counts) }
    }

    /// Whether one request can have this many tokens.
    pub(crate) fn is_plausible(self) -> bool {
        self.context().max(self.output) <= MAX_TOKENS_OF_A_REQUEST
    }

    /// Subtracts `part`. Returns `None` if it has more tokens of any kind.
    pub fn checked_sub(self, part: Self) -> Option<Self> {
        // Not every figure of an agent tells the cache's two lifetimes apart, so only their sum has to fit.
        let all_writes = self.all_cache_writes().checked_sub(part.all_cache_writes())?;
        let cache_write_1h = self.cache_write_1h.saturating_sub(part.cache_write_1h).min(all_writes);
        Some(Self {
            input: self.input.checked_sub(part.input)?,
            output: self.output.checked_sub(part.output)?,
            cache_read: self.cache_read.checked_sub(part.cache_read)?,
            cache_write: all_writes - cache_write_1h,
            cache_write_1h,
        })
    }

    fn all_cache_writes(self) -> u64 {
        self.cache_write.saturating_add(self.cache_write_1h)
    }
}

impl From<Tokens> for TokenCounts {
    fn from(tokens: Tokens) -> Self {
        Self::new(tokens.input, tokens.output).cache_read(tokens.cache_read).cache_write(tokens.all_cache_writes())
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
