//! The answer about spend: its sums, its groups, and the cursor between its pages.

use std::{cmp::Reverse, fmt, ops::AddAssign, str::FromStr};

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    query::NOT_A_CURSOR,
    record::TokenCounts,
    value::{CardNumber, InvalidValue, MicroUsd, Slug, inline_schema, serde_as_text},
};

/// What the runs that are closed, or have usage, spent.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Spend {
    /// The sums over all of them, each run counted once.
    pub total: Sums,
    /// The groups, costliest first. Those by time are in the order of time, and costliest first within one period.
    pub groups: Vec<SpendGroup>,
    /// How many groups there are on all pages.
    pub group_count: usize,
    /// Where the groups that the limit cut off begin.
    pub next: Option<GroupCursor>,
}

/// The spend of the runs that share a key.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct SpendGroup {
    /// What they share in each grouping, where they have such a value. In JSON, the key of a single grouping is not a
    /// list.
    #[serde(rename = "key", with = "one_or_several")]
    #[schemars(with = "one_or_several::Keys")]
    pub keys: Vec<Option<String>>,
    /// In groups by subject, the number of a card, as its latest run names it.
    pub card_number: Option<CardNumber>,
    /// In groups by subject, the name of a subject that is not a card. It is the value of the label that is named after
    /// the subject's type, such as `job`.
    pub subject_name: Option<String>,
    /// In groups by subject, its type. It is not in the JSON.
    #[serde(skip)]
    pub subject_type: Option<Slug>,
    /// In groups by session, or by a subject that is a session, its title.
    ///
    /// It is there once the groups were [named](crate::Questions::name_sessions).
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session_title: Option<String>,
    /// What they spent.
    #[serde(flatten)]
    pub sums: Sums,
}

impl SpendGroup {
    /// What they share in the first grouping; `None` for the runs that have no such value.
    pub fn key(&self) -> Option<&str> {
        self.keys.first()?.as_deref()
    }
}

/// Serializes a list of one key as that key alone.
mod one_or_several {
    use schemars::JsonSchema;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    #[derive(Deserialize, JsonSchema)]
    #[serde(untagged)]
    #[schemars(inline)]
    pub(super) enum Keys {
        One(Option<String>),
        Several(Vec<Option<String>>),
    }

    pub(super) fn serialize<S: Serializer>(keys: &[Option<String>], serializer: S) -> Result<S::Ok, S::Error> {
        match keys {
            [key] => key.serialize(serializer),
            several => several.serialize(serializer),
        }
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Option<String>>, D::Error> {
        Ok(match Keys::deserialize(deserializer)? {
            Keys::One(key) => vec![key],
            Keys::Several(keys) => keys,
        })
    }
}

/// A place among the groups of spend. Its text is safe in a URL, and means nothing to a client.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct GroupCursor {
    // The fields are in the order by which groups are sorted.
    pub(super) period: i64,
    pub(super) cost: Reverse<u64>,
    pub(super) key: Vec<u8>,
}

serde_as_text!(GroupCursor);
inline_schema!(GroupCursor, { "type": "string" });

impl fmt::Display for GroupCursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bytes = [&self.period.to_be_bytes()[..], &self.cost.0.to_be_bytes(), &self.key].concat();
        write!(f, "g{}", URL_SAFE_NO_PAD.encode(bytes))
    }
}

impl FromStr for GroupCursor {
    type Err = InvalidValue;

    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        Self::decode(text).ok_or(InvalidValue::new(NOT_A_CURSOR))
    }
}

impl GroupCursor {
    fn decode(text: &str) -> Option<Self> {
        let bytes = URL_SAFE_NO_PAD.decode(text.strip_prefix('g')?).ok()?;
        let (period, rest) = bytes.split_first_chunk()?;
        let (cost, key) = rest.split_first_chunk()?;
        Some(Self { period: i64::from_be_bytes(*period), cost: Reverse(u64::from_be_bytes(*cost)), key: key.into() })
    }
}

/// What some runs spent, and how much of that is known.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Sums {
    /// How many runs there are.
    pub runs: u64,
    /// The sum of every known price. It is a lower bound where some runs are unpriced or unknown.
    #[serde(rename = "costMicroUsd")]
    pub cost: MicroUsd,
    /// Their tokens, priced or not.
    #[serde(flatten)]
    pub tokens: TokenCounts,
    /// The runs whose usage the bridge counted for itself.
    pub estimated_runs: u64,
    /// The runs that used a model with no price.
    pub unpriced_runs: u64,
    /// The runs in which an agent started, and that have no usage.
    pub unknown_runs: u64,
    /// The runs whose state is one that can need attention, and those that a limit stopped.
    pub failed_runs: u64,
    /// Their part of the cost.
    #[serde(rename = "failedCostMicroUsd")]
    pub failed_cost: MicroUsd,
}

impl Sums {
    /// Whether more may have been spent than [`cost`](Self::cost) says.
    pub fn is_lower_bound(&self) -> bool {
        self.unpriced_runs > 0 || self.unknown_runs > 0
    }

    /// Whether some of the cost is a bridge's estimate.
    pub fn is_estimated(&self) -> bool {
        self.estimated_runs > 0
    }
}

impl AddAssign for Sums {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        self.runs += other.runs;
        self.cost += other.cost;
        self.tokens += other.tokens;
        self.estimated_runs += other.estimated_runs;
        self.unpriced_runs += other.unpriced_runs;
        self.unknown_runs += other.unknown_runs;
        self.failed_runs += other.failed_runs;
        self.failed_cost += other.failed_cost;
    }
}
