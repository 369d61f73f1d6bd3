//! What is asked about sessions and savings.

use std::{fmt, str::FromStr};

use crate::{
    insight::{GroupBy, GroupCursor, SessionOrder, SpendQuery},
    query::{PageRequest, RunFilter},
    value::{InvalidValue, TimeZone, UsageModel},
};

/// Which sessions to list. The default is the 20 costliest of all time.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct SessionQuery {
    /// The period and the filters, as for spend. A session's figures are of the runs and the time that they keep.
    pub filter: RunFilter,
    /// The order of the list.
    pub order: SessionOrder,
    /// The most sessions on the page, up to 500.
    pub limit: Option<usize>,
    /// The [`next`](super::answer::SessionPage::next) of the page before.
    pub cursor: Option<GroupCursor>,
    /// The time zone for the title that is made up for a session with none, which names its start.
    pub zone: TimeZone,
}

impl SessionQuery {
    /// The 20 costliest sessions of the runs that `filter` keeps.
    pub fn new(filter: RunFilter) -> Self {
        Self { filter, ..Self::default() }
    }

    /// The query of spend whose groups are the sessions of the page.
    pub(crate) fn ranking(&self) -> SpendQuery {
        let limit = self.limit.unwrap_or(PageRequest::default().limit).clamp(1, PageRequest::MAX_LIMIT);
        let mut query = SpendQuery::new(GroupBy::Session).matching(self.filter.clone());
        query.session_order = Some(self.order);
        query.limited_to(limit).at(self.cursor.clone())
    }
}

/// Which spend to look for savings in. The default is all.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct SavingsQuery {
    /// The period and the filters, as for spend.
    pub filter: RunFilter,
    /// Also prices one model's tokens as another's.
    pub as_model: Option<ModelSwap>,
    /// The time zone for the title that is made up for a session with none, which names its start.
    pub zone: TimeZone,
}

impl SavingsQuery {
    /// The savings in the runs that `filter` keeps.
    pub fn new(filter: RunFilter) -> Self {
        Self { filter, ..Self::default() }
    }
}

/// One model in place of another. Its text is `FROM:TO`.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct ModelSwap {
    /// The model whose tokens are priced anew, as spend names it.
    pub from: UsageModel,
    /// The model whose prices they get.
    pub to: UsageModel,
}

impl ModelSwap {
    /// The tokens of `from` at the prices of `to`.
    pub fn new(from: UsageModel, to: UsageModel) -> Self {
        Self { from, to }
    }
}

impl FromStr for ModelSwap {
    type Err = InvalidValue;

    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        parse_swap(text)
            .ok_or(InvalidValue::new("must be two models as FROM:TO, such as claude-opus-4-5:claude-sonnet-4-5"))
    }
}

impl fmt::Display for ModelSwap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.from, self.to)
    }
}

/// Splits `text` at the last colon that a letter follows. A model's name may have a colon of its own, as Bedrock's
/// `…-v1:0` has, but then a digit follows it.
fn parse_swap(text: &str) -> Option<ModelSwap> {
    for (colon, _) in text.rmatch_indices(':') {
        let from = text[..colon].trim();
        let to = text[colon + 1..].trim();
        if to.starts_with(char::is_alphabetic) {
            return Some(ModelSwap { from: from.parse().ok()?, to: to.parse().ok()? });
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_swap_is_split_where_a_name_begins() {
        let split = |text: &str| text.parse::<ModelSwap>().ok().map(|swap| format!("{} {}", swap.from, swap.to));
        assert_eq!(split(" opus : sonnet ").as_deref(), Some("opus sonnet"));
        assert_eq!(split("opus-v1:0:haiku-v1:0").as_deref(), Some("opus-v1:0 haiku-v1:0"));
        assert_eq!(split("qwen:latest:haiku").as_deref(), Some("qwen:latest haiku"));
        assert_eq!(["opus", "opus:", ":sonnet", ""].map(split), [None, None, None, None]);
    }
}
