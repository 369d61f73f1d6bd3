//! When a run spent what, as its facts keep it. No answer about a period has to read a request.

use serde::{Deserialize, Serialize};

use super::{ModelUsage, TokenCounts, Usage};
use crate::value::{Count, MicroUsd, Timestamp, UsageModel};

/// What a run paid for one model within one quarter of an hour.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "PaymentRow", into = "PaymentRow")]
pub(crate) struct Payment {
    /// The second of the last request or progress in it.
    pub(crate) at: Timestamp,
    pub(crate) model: UsageModel,
    pub(crate) spent: ModelUsage,
}

impl Payment {
    /// Adds it to the one of its model and its quarter hour, or as a new one. `payments` stay in that order.
    pub(crate) fn add_to(self, payments: &mut Vec<Self>) {
        match payments.binary_search_by(|held| held.order().cmp(&self.order())) {
            Ok(place) => {
                let held = &mut payments[place];
                held.at = held.at.max(self.at);
                held.spent.add(self.spent);
            }
            Err(place) => payments.insert(place, self),
        }
    }

    fn order(&self) -> (i64, &UsageModel) {
        (self.at.quarter_hour(), &self.model)
    }
}

/// A payment is stored as a list, since a run can have many: Unix seconds, the model, its four counts and its cost.
type PaymentRow = (i64, UsageModel, Count, Count, Count, Count, Option<MicroUsd>);

impl From<PaymentRow> for Payment {
    fn from((seconds, model, input, output, cache_read, cache_write, cost): PaymentRow) -> Self {
        let spent = ModelUsage::new(TokenCounts { input, output, cache_read, cache_write }, cost);
        Self { at: Timestamp::from_unix_seconds(seconds), model, spent }
    }
}

impl From<Payment> for PaymentRow {
    fn from(Payment { at, model, spent }: Payment) -> Self {
        let TokenCounts { input, output, cache_read, cache_write } = spent.tokens;
        (at.unix_seconds(), model, input, output, cache_read, cache_write, spent.cost)
    }
}

/// What a run's reports and progress have said of its usage, where its requests have made another of that.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct SentUsage {
    pub(crate) usage: Option<Usage>,
}
