//! One model's tokens at another's prices.

use crate::{
    PriceTable, Rates,
    record::{PROMPT_SIZES, Request, TokenCounts},
    value::{Count, MicroUsd, RequestSeq, Timestamp, UsageModel},
};

const SIZE_CLASSES: usize = PROMPT_SIZES.len() + 1;

/// What the replaced model has spent.
#[derive(Default)]
pub(crate) struct Repricing {
    pub(crate) cost: MicroUsd,
    tokens: TokenCounts,
    /// As far as requests explain `tokens`.
    by_size: [Explained; SIZE_CLASSES],
}

#[derive(Default, Clone, Copy)]
struct Explained {
    tokens: TokenCounts,
    written_for_an_hour: Count,
}

/// The standard rates of one model, for each class of size.
pub(crate) struct RatesBySize(Vec<Rates>);

impl RatesBySize {
    /// `None` where the table has none for the model.
    pub(crate) fn of(model: &UsageModel, prices: &dyn PriceTable, now: Timestamp) -> Option<Self> {
        let seq = RequestSeq::try_from(1).ok()?;
        let smallest_prompts = [0].into_iter().chain(PROMPT_SIZES.map(|size| size + 1));
        let rates = smallest_prompts
            .map(|prompt| prices.rates(&Request::new(seq, now, model.clone(), TokenCounts::new(prompt, 0))));
        rates.collect::<Option<_>>().map(Self)
    }
}

impl Repricing {
    pub(super) fn add_spend(&mut self, tokens: TokenCounts, cost: MicroUsd) {
        self.tokens += tokens;
        self.cost += cost;
    }

    pub(super) fn add_requests(&mut self, size_class: usize, tokens: TokenCounts, written_for_an_hour: u64) {
        if let Some(explained) = self.by_size.get_mut(size_class) {
            explained.tokens += tokens;
            explained.written_for_an_hour += Count::new(written_for_an_hour);
        }
    }

    /// What the tokens cost at other rates. Those that no request explains go by the rates of the smallest prompts.
    pub(crate) fn dollars_at(&self, RatesBySize(rates): &RatesBySize) -> f64 {
        let mut dollars = 0.0;
        let mut unexplained = self.tokens;
        for (explained, rates) in self.by_size.iter().zip(rates) {
            dollars += rates.dollars(explained.tokens, explained.written_for_an_hour);
            unexplained = unexplained.saturating_sub(explained.tokens);
        }
        dollars + rates[0].dollars(unexplained, Count::ZERO)
    }
}
