//! What was spent, before it has a price.

#![expect(clippy::exhaustive_structs, reason = "each agent's decoder makes these, with `..Default::default()`")]

use std::ops::Add;

use loupe_runs::{
    record::{Lane, TokenCounts},
    value::Timestamp,
};

use crate::{Request, Unreadable};

/// What a turn or a run spent. With no charge, it spent nothing.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Spend {
    /// The parts, in any order.
    pub charges: Vec<Charge>,
    /// Whether these are the agent's own counts, and all of them. Otherwise the usage is sent as estimated.
    pub is_exact: bool,
}

/// Tokens of one model.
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
    /// Whether the tokens are of several requests. Their prompts' sizes are then unknown, so the lowest tier holds.
    pub is_sum: bool,
    /// The request that it is for, unless it is a sum.
    pub paid: Option<Paid>,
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

impl From<&Request> for Charge {
    fn from(request: &Request) -> Self {
        let paid = Paid { at: request.at, lane: request.lane, thread: request.thread.clone(), id: request.id.clone() };
        Self {
            model: request.model.clone(),
            tokens: request.tokens,
            service: request.service.clone(),
            cost: request.cost,
            is_sum: false,
            paid: Some(paid),
        }
    }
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
    /// The [tier](Self::tier) that a provider calls `name`.
    pub(crate) fn tier_named(name: &str) -> Option<String> {
        let is_standard = ["", "standard", "default", "auto"].contains(&name);
        (!is_standard).then(|| name.to_owned())
    }
}

/// Counts of tokens, none of which is part of another.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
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

    /// From counts in which the size of the `prompt` includes what the cache read and wrote.
    pub(crate) fn of_whole_prompt(prompt: u64, cache_read: u64, cache_write: u64, output: u64) -> Self {
        let input = prompt.saturating_sub(cache_read.saturating_add(cache_write));
        Self { input, output, cache_read, cache_write, cache_write_1h: 0 }
    }

    /// These counts, if one request can have so many.
    pub(crate) fn checked(self) -> Result<Self, Unreadable> {
        if self.is_plausible() { Ok(self) } else { Err(Unreadable::Counts) }
    }

    /// Whether one request can have so many.
    pub(crate) fn is_plausible(self) -> bool {
        self.context().max(self.output) <= 1_000_000_000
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

impl From<Tokens> for TokenCounts {
    fn from(tokens: Tokens) -> Self {
        Self::new(tokens.input, tokens.output)
            .cache_read(tokens.cache_read)
            .cache_write(tokens.cache_write.saturating_add(tokens.cache_write_1h))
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
