//! The tokens and the money that a run spent.

use std::{collections::BTreeMap, ops::AddAssign};

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de::Error as _};

use crate::value::{Count, Dollars, InvalidValue, MicroUsd, UsageModel, named_enum};

named_enum! {
    /// Who counted the tokens of a usage.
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
/// let tokens = TokenCounts::new(1200, 340).cache_read(56_000).cache_write(7800);
/// let opus = ModelUsage::new(tokens, Some(MicroUsd::from_dollars(0.4321)?));
/// let usage = Usage::new(UsageSource::Reported).with_model("claude-opus-5-5", opus)?;
/// assert_eq!(usage.cost(), Some(MicroUsd::new(432_100)));
/// # Ok::<(), loupe_runs::value::InvalidValue>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Usage {
    /// Who counted the tokens. A reported usage replaces an estimated one, and is never replaced.
    source: UsageSource,
    /// Each model's share, by the model's name.
    #[serde(deserialize_with = "deserialize_models")]
    #[schemars(extend("maxProperties" = Usage::MAX_MODELS))]
    models: BTreeMap<UsageModel, ModelUsage>,
}

impl Usage {
    pub(crate) const MAX_MODELS: usize = 20;
    pub(crate) const MODELS_RULE: &str = "must be an object of at most 20 models, each named in 1 to 100 characters";

    /// A usage of nothing.
    pub fn new(source: UsageSource) -> Self {
        Self { source, models: BTreeMap::new() }
    }

    /// Adds a model's share. Where the usage has that model already, the two add up.
    ///
    /// # Errors
    /// The name does not have 1 to 100 characters, this is the 21st model, or it has cost a million dollars or more.
    pub fn with_model(mut self, name: &str, mut spent: ModelUsage) -> Result<Self, InvalidValue> {
        let name: UsageModel = name.parse()?;
        if let Some(earlier_share) = self.models.remove(&name) {
            if earlier_share.cost.is_some() != spent.cost.is_some() {
                return Err(InvalidValue::new("must have a cost for all shares of one model, or for none"));
            }
            spent.add(earlier_share);
        }
        if self.models.len() == Self::MAX_MODELS {
            return Err(InvalidValue::new(Self::MODELS_RULE));
        }
        if spent.cost > Some(MicroUsd::MAX_STATED) {
            return Err(InvalidValue::new("must cost under 1000000 dollars for each model"));
        }
        self.models.insert(name, spent);
        Ok(self)
    }

    /// Who counted the tokens.
    pub fn source(&self) -> UsageSource {
        self.source
    }

    /// Each model's name and share, sorted by name.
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
        for spent in self.models.values() {
            sum += spent.tokens;
        }
        sum
    }

    /// An estimated usage of these shares. If there are more models than a usage can have, the last ones by name are
    /// merged into `other`.
    pub(crate) fn estimate_of(mut models: BTreeMap<UsageModel, ModelUsage>) -> Self {
        if models.len() > Self::MAX_MODELS {
            let name: UsageModel = "other".parse().expect("it is a valid name");
            let mut others = models.remove(&name).unwrap_or(ModelUsage::NOTHING);
            // This leaves one place free, for `other` itself.
            while models.len() >= Self::MAX_MODELS
                && let Some((_, spent)) = models.pop_last()
            {
                others.add(spent);
            }
            models.insert(name, others);
        }
        for spent in models.values_mut() {
            spent.cost = spent.cost.map(|cost| cost.min(MicroUsd::MAX_STATED));
        }
        Self { source: UsageSource::Estimated, models }
    }

    pub(crate) fn by_model(&self) -> &BTreeMap<UsageModel, ModelUsage> {
        &self.models
    }

    /// This usage's counts, marked as estimated.
    pub(crate) fn as_estimate(&self) -> Self {
        Self { source: UsageSource::Estimated, ..self.clone() }
    }

    /// The cost of the models that have a price.
    pub(crate) fn known_cost(&self) -> MicroUsd {
        self.models.values().filter_map(|spent| spent.cost).sum()
    }

    /// An estimated cost for each model that has no price in this usage: its cost in the `earlier` usage, else its
    /// earlier estimate.
    pub(crate) fn estimates_for_unpriced_models(
        &self,
        earlier: Option<&Self>,
        earlier_estimates: &Estimates,
    ) -> Estimates {
        let mut estimates = Estimates::new();
        for (model, spent) in &self.models {
            if spent.cost.is_some() {
                continue;
            }
            let earlier_cost = earlier.and_then(|usage| usage.models.get(model)?.cost);
            let earlier_estimate = earlier_estimates.get(model).copied();
            if let Some(cost) = earlier_cost.or(earlier_estimate) {
                estimates.insert(model.clone(), cost);
            }
        }
        estimates
    }

    /// The model that cost most. Of several that cost the same, it is the first by name.
    pub(crate) fn dearest_model(&self) -> Option<&str> {
        // `max_by_key` takes the last of equals, so the models go in reverse.
        let (name, _) = self.models.iter().rev().max_by_key(|(_, spent)| spent.cost)?;
        Some(name.as_str())
    }
}

/// The last estimated cost of each model that a run's usage has no price for.
pub(crate) type Estimates = BTreeMap<UsageModel, MicroUsd>;

/// One model's share of a run's usage.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(from = "ModelKeys", into = "ModelKeys")]
#[non_exhaustive]
pub struct ModelUsage {
    /// The model's tokens.
    pub tokens: TokenCounts,
    /// What the tokens cost. It is `None` if the bridge knows no price.
    pub cost: Option<MicroUsd>,
}

impl ModelUsage {
    /// No tokens, at a known cost of zero.
    pub(crate) const NOTHING: Self = Self {
        tokens: TokenCounts {
            input: Count::ZERO,
            output: Count::ZERO,
            cache_read: Count::ZERO,
            cache_write: Count::ZERO,
        },
        cost: Some(MicroUsd::ZERO),
    };

    /// These tokens at this cost.
    pub fn new(tokens: TokenCounts, cost: Option<MicroUsd>) -> Self {
        Self { tokens, cost }
    }

    /// Adds another share of the same model. The cost becomes unknown if either share's is.
    pub(crate) fn add(&mut self, more: Self) {
        self.tokens += more.tokens;
        self.cost = match (self.cost, more.cost) {
            (Some(cost), Some(more_cost)) => Some(cost + more_cost),
            _ => None,
        };
    }
}

/// The keys of one model's share.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(inline)]
struct ModelKeys {
    input_tokens: Count,
    output_tokens: Count,
    cache_read_tokens: Count,
    cache_write_tokens: Count,
    /// Null where the bridge knows no price.
    cost_usd: Option<Dollars>,
}

impl From<ModelUsage> for ModelKeys {
    fn from(ModelUsage { tokens, cost }: ModelUsage) -> Self {
        Self {
            input_tokens: tokens.input,
            output_tokens: tokens.output,
            cache_read_tokens: tokens.cache_read,
            cache_write_tokens: tokens.cache_write,
            cost_usd: cost.map(Dollars),
        }
    }
}

impl From<ModelKeys> for ModelUsage {
    fn from(keys: ModelKeys) -> Self {
        let tokens = TokenCounts {
            input: keys.input_tokens,
            output: keys.output_tokens,
            cache_read: keys.cache_read_tokens,
            cache_write: keys.cache_write_tokens,
        };
        Self { tokens, cost: keys.cost_usd.map(|cost| cost.0) }
    }
}

/// Token counts. Cached tokens are not part of `input`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct TokenCounts {
    /// Tokens read afresh.
    #[serde(rename = "tokensIn")]
    pub input: Count,
    /// Tokens written.
    #[serde(rename = "tokensOut")]
    pub output: Count,
    /// Tokens read from the cache.
    #[serde(rename = "tokensCacheRead")]
    pub cache_read: Count,
    /// Tokens written to the cache.
    #[serde(rename = "tokensCacheWrite")]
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

    /// All four counts together.
    pub(crate) fn total(self) -> Count {
        self.input + self.output + self.cache_read + self.cache_write
    }

    pub(crate) fn saturating_sub(self, other: Self) -> Self {
        Self {
            input: self.input.saturating_sub(other.input),
            output: self.output.saturating_sub(other.output),
            cache_read: self.cache_read.saturating_sub(other.cache_read),
            cache_write: self.cache_write.saturating_sub(other.cache_write),
        }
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

/// The usage by a run's reports and progress alone. A run has this only if its requests have changed that usage.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct SentUsage {
    pub(crate) usage: Option<Usage>,
}

fn deserialize_models<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<BTreeMap<UsageModel, ModelUsage>, D::Error> {
    let models = BTreeMap::deserialize(deserializer)?;
    if models.len() > Usage::MAX_MODELS {
        return Err(D::Error::custom(format_args!("models {}", Usage::MODELS_RULE)));
    }
    Ok(models)
}
