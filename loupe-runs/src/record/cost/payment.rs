//! When a run spent what, as its facts keep it. With these, no answer about a period has to read a request.

use serde::{Deserialize, Serialize};

use crate::{
    record::{ModelUsage, TokenCounts},
    value::{Count, MicroUsd, Timestamp, UsageModel},
};

/// What a run paid for one model within one quarter of an hour.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "PaymentRow", into = "PaymentRow")]
pub(crate) struct Payment {
    /// The second of the last request or progress in that quarter hour.
    pub(crate) at: Timestamp,
    pub(crate) model: UsageModel,
    pub(crate) spent: ModelUsage,
}

impl Payment {
    /// Adds this payment to the one in `payments` that has the same quarter hour and model, or inserts it. `payments`
    /// stay sorted by those two.
    pub(crate) fn add_to(self, payments: &mut Vec<Self>) {
        match payments.binary_search_by(|other| other.sort_key().cmp(&self.sort_key())) {
            Ok(index) => {
                let existing = &mut payments[index];
                existing.at = existing.at.max(self.at);
                existing.spent.add(self.spent);
            }
            Err(index) => payments.insert(index, self),
        }
    }

    fn sort_key(&self) -> (i64, &UsageModel) {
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
