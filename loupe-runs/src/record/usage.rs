//! The tokens and the money that a run spent.

use std::{collections::BTreeMap, ops::AddAssign};

use serde::{Deserialize, Serialize};

use super::is_default;
use crate::value::{Count, InvalidValue, MicroUsd, UsageModel, named_enum};

named_enum! {
    /// Who counted.
    pub enum UsageSource {
        /// The bridge counted for itself.
        Estimated = "estimated",
        /// The harness gave the counts. These replace estimated ones, and nothing replaces them.
        Reported = "reported",
    }
}

/// What a run spent, by model. With no model, it spent nothing.
///
/// ```
/// use loupe_runs::record::{ModelUsage, TokenCounts, Usage, UsageSource};
/// use loupe_runs::value::MicroUsd;
///
/// let opus = ModelUsage::new(TokenCounts::new(1200, 340).cache_read(56_000).cache_write(7800), Some(MicroUsd::from_dollars(0.4321)?));
/// let usage = Usage::new(UsageSource::Reported).with_model("claude-opus-5-5", opus)?;
/// assert_eq!(usage.cost(), Some(MicroUsd::new(432_100)));
/// # Ok::<(), loupe_runs::value::InvalidValue>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    source: UsageSource,
    models: BTreeMap<UsageModel, ModelUsage>,
}

impl Usage {
    pub(crate) const MAX_MODELS: usize = 20;
    pub(crate) const MODELS_RULE: &str = "must be an object of at most 20 models, each named in 1 to 100 characters";

    /// A usage of nothing.
    pub fn new(source: UsageSource) -> Self {
        Self { source, models: BTreeMap::new() }
    }

    /// Adds a model, or replaces the one of the same name.
    ///
    /// # Errors
    /// The name does not have 1 to 100 characters, or this is the 21st model.
    pub fn with_model(mut self, name: &str, spent: ModelUsage) -> Result<Self, InvalidValue> {
        self.models.insert(name.parse()?, spent);
        if self.models.len() > Self::MAX_MODELS { Err(InvalidValue::new(Self::MODELS_RULE)) } else { Ok(self) }
    }

    /// Who counted.
    pub fn source(&self) -> UsageSource {
        self.source
    }

    /// Each model's name and share, by name.
    pub fn models(&self) -> impl ExactSizeIterator<Item = (&str, &ModelUsage)> {
        self.models.iter().map(|(name, spent)| (name.as_str(), spent))
    }

    /// The whole cost; `None` when any model has no price.
    pub fn cost(&self) -> Option<MicroUsd> {
        self.models.values().map(|spent| spent.cost).sum()
    }

    /// The tokens of all models.
    pub fn tokens(&self) -> TokenCounts {
        let mut sum = TokenCounts::default();
        self.models.values().for_each(|spent| sum += spent.tokens);
        sum
    }

    pub(crate) fn as_estimate(&self) -> Self {
        Self { source: UsageSource::Estimated, ..self.clone() }
    }

    /// The cost of the models that have a price.
    pub(crate) fn known_cost(&self) -> MicroUsd {
        self.models.values().filter_map(|spent| spent.cost).sum()
    }

    /// For its models that have no price, what an `earlier` usage or the estimates beside that put on them.
    pub(crate) fn estimates(&self, earlier: Option<&Self>, beside_it: &Estimates) -> Estimates {
        let estimate = |model| earlier.and_then(|it| it.models.get(model)?.cost).or(beside_it.get(model).copied());
        let unpriced = self.models.iter().filter(|(_, spent)| spent.cost.is_none());
        unpriced.filter_map(|(model, _)| Some((model.clone(), estimate(model)?))).collect()
    }

    /// Of models that cost the same, the first by name.
    pub(crate) fn dearest_model(&self) -> Option<&str> {
        self.models.iter().rev().max_by_key(|(_, spent)| spent.cost).map(|(name, _)| name.as_str())
    }
}

/// What progress last put on each model that a run's usage has no price for.
pub(crate) type Estimates = BTreeMap<UsageModel, MicroUsd>;

/// One model's share of a run's usage.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ModelUsage {
    /// Its tokens.
    pub tokens: TokenCounts,
    /// Their cost; `None` where the bridge knows no price.
    #[serde(default, skip_serializing_if = "is_default")]
    pub cost: Option<MicroUsd>,
}

impl ModelUsage {
    /// These tokens at this cost.
    pub fn new(tokens: TokenCounts, cost: Option<MicroUsd>) -> Self {
        Self { tokens, cost }
    }
}

/// Token counts. Cached tokens are not part of `input`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TokenCounts {
    /// Tokens read afresh.
    pub input: Count,
    /// Tokens written.
    pub output: Count,
    /// Tokens read from the cache.
    pub cache_read: Count,
    /// Tokens written to the cache.
    pub cache_write: Count,
}

impl TokenCounts {
    /// This much input and output, and nothing cached. Each count is cut to 2⁶³−1.
    pub fn new(input: u64, output: u64) -> Self {
        Self { input: Count::new(input), output: Count::new(output), ..Self::default() }
    }

    /// Sets the tokens read from the cache.
    #[must_use]
    pub fn cache_read(self, count: u64) -> Self {
        Self { cache_read: Count::new(count), ..self }
    }

    /// Sets the tokens written to the cache.
    #[must_use]
    pub fn cache_write(self, count: u64) -> Self {
        Self { cache_write: Count::new(count), ..self }
    }
}

impl AddAssign for TokenCounts {
    fn add_assign(&mut self, other: Self) {
        self.input += other.input;
        self.output += other.output;
        self.cache_read += other.cache_read;
        self.cache_write += other.cache_write;
    }
}
