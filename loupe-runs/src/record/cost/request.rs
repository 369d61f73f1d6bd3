//! One paid request to a model.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    record::{TokenCounts, with_millis},
    value::{
        Count, Dollars, MicroUsd, RequestId, RequestSeq, ServiceName, ThreadId, Timestamp, UsageModel, named_enum,
    },
};

named_enum! {
    /// What a request was for.
    #[derive(Default)]
    pub enum Lane {
        /// The main conversation.
        #[default]
        Main = "main",
        /// The conversation of a subagent.
        Subagent = "subagent",
        /// A summary of a conversation.
        Compaction = "compaction",
        /// Anything else, such as an advisor.
        Other = "other",
    }
}

/// One paid request to a model. It holds no text.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Request {
    /// The request's place in the run, from 1.
    pub seq: RequestSeq,
    /// When the request was answered, to the millisecond.
    #[serde(serialize_with = "with_millis")]
    pub at: Timestamp,
    /// The model that answered, named as in the run's usage.
    pub model: UsageModel,
    /// What the request was for.
    #[serde(default)]
    pub lane: Lane,
    /// What tells the request's subagent from another.
    pub thread: Option<ThreadId>,
    /// The request's tokens.
    #[serde(flatten, with = "TokenKeys")]
    pub tokens: TokenCounts,
    /// The part of the tokens written to the cache that lives for an hour.
    #[serde(default, rename = "cacheWrite1hTokens")]
    pub cache_write_1h: Count,
    /// The provider's id of the request.
    pub id: Option<RequestId>,
    /// The request's service tier, such as `fast`, `priority` or `flex`, unless that is the standard one.
    pub tier: Option<ServiceName>,
    /// The region that the request had to be answered in, such as `us`.
    pub region: Option<ServiceName>,
    /// How many searches of the web the provider made for the request.
    #[serde(default)]
    pub searches: Count,
    /// The request's cost, if the sender knows it for sure. Otherwise the server prices the request.
    #[serde(default, rename = "costUsd", with = "in_dollars")]
    #[schemars(with = "Option<Dollars>")]
    pub cost: Option<MicroUsd>,
}

impl Request {
    /// The most requests that a run keeps. A request with a higher `seq` is left out, and its cost shows as a part of
    /// the run's rest.
    pub const MAX_PER_RUN: u32 = 50_000;

    /// A request of the main conversation at the standard tier, with no cost.
    pub fn new(seq: RequestSeq, at: Timestamp, model: UsageModel, tokens: TokenCounts) -> Self {
        Self {
            seq,
            at,
            model,
            lane: Lane::Main,
            thread: None,
            tokens,
            cache_write_1h: Count::ZERO,
            id: None,
            tier: None,
            region: None,
            searches: Count::ZERO,
            cost: None,
        }
    }

    /// The size of the request's prompt: its input, with what it read from the cache and wrote to it.
    pub fn prompt_tokens(&self) -> Count {
        self.tokens.input + self.tokens.cache_read + self.tokens.cache_write
    }
}

/// A request and what it cost.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct PricedRequest {
    /// The request, as it was sent.
    #[serde(flatten)]
    pub request: Request,
    /// The cost that the request states, else its price. It is unknown if the model has no price.
    #[serde(rename = "costMicroUsd")]
    pub cost: Option<MicroUsd>,
    /// Whether the cost goes by the prices of another model or tier.
    #[serde(rename = "estimated")]
    pub is_estimate: bool,
    /// When the request arrived, if it claimed a time over an hour after that. It then counts at its arrival.
    pub arrived_at: Option<Timestamp>,
}

/// Token counts under the keys that they have in a usage.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(remote = "TokenCounts")]
struct TokenKeys {
    /// Tokens read afresh.
    #[serde(rename = "inputTokens")]
    input: Count,
    /// Tokens written.
    #[serde(rename = "outputTokens")]
    output: Count,
    /// Tokens read from the cache.
    #[serde(rename = "cacheReadTokens")]
    cache_read: Count,
    /// Tokens written to the cache.
    #[serde(rename = "cacheWriteTokens")]
    cache_write: Count,
}

/// The serde form of a cost as a number of dollars.
mod in_dollars {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use crate::value::{Dollars, MicroUsd};

    pub(super) fn serialize<S: Serializer>(cost: &Option<MicroUsd>, serializer: S) -> Result<S::Ok, S::Error> {
        cost.map(Dollars).serialize(serializer)
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<MicroUsd>, D::Error> {
        Ok(Option::<Dollars>::deserialize(deserializer)?.map(|dollars| dollars.0))
    }
}
