//! One model's tokens at another's prices.
//!
//! Prices rise with the size of a prompt, so requests are counted apart by their *size class*: how many of the sizes at
//! which prices rise their prompts exceed.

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
    /// The part of `tokens` that requests explain, for each class of prompt size.
    by_size: [RequestTokens; SIZE_CLASSES],
}

#[derive(Default, Clone, Copy)]
struct RequestTokens {
    tokens: TokenCounts,
    cache_write_1h: Count,
}

/// The standard rates of one model, for each class of size.
pub(crate) struct RatesBySize(Vec<Rates>);

impl RatesBySize {
    /// Asks `prices` about the smallest prompt of each class. Returns `None` if it has no rates for `model`.
    pub(crate) fn of(model: &UsageModel, prices: &dyn PriceTable, now: Timestamp) -> Option<Self> {
        let seq = RequestSeq::try_from(1).ok()?;
        let smallest_prompts = [0].into_iter().chain(PROMPT_SIZES.map(|size| size + 1));
        let mut rates = Vec::new();
        for prompt_tokens in smallest_prompts {
            let request = Request::new(seq, now, model.clone(), TokenCounts::new(prompt_tokens, 0));
            rates.push(prices.rates(&request)?);
        }
        Some(Self(rates))
    }
}

impl Repricing {
    pub(super) fn add_spend(&mut self, tokens: TokenCounts, cost: MicroUsd) {
        self.tokens += tokens;
        self.cost += cost;
    }

    /// Tells the size class of some of the tokens that [`add_spend`](Self::add_spend) counts.
    pub(super) fn add_requests(&mut self, size_class: usize, tokens: TokenCounts, cache_write_1h: u64) {
        if let Some(explained) = self.by_size.get_mut(size_class) {
            explained.tokens += tokens;
            explained.cache_write_1h += Count::new(cache_write_1h);
        }
    }

    /// What the tokens cost at other rates. Those that no request explains go by the rates of the smallest prompts.
    pub(crate) fn dollars_at(&self, RatesBySize(rates): &RatesBySize) -> f64 {
        let mut dollars = 0.0;
        let mut unexplained = self.tokens;
        for (explained, rates) in self.by_size.iter().zip(rates) {
            dollars += rates.dollars(explained.tokens, explained.cache_write_1h);
            unexplained = unexplained.saturating_sub(explained.tokens);
        }
        dollars + rates[0].dollars(unexplained, Count::ZERO)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::fixtures::{RoundRates, at};

    #[test]
    fn requests_are_repriced_by_the_size_of_their_prompts_and_the_rest_at_the_base_tier() {
        let mut repricing = Repricing::default();
        repricing.add_spend(TokenCounts::new(1_000_000, 0), MicroUsd::ZERO);
        repricing.add_requests(PROMPT_SIZES.len(), TokenCounts::new(600_000, 0), 0);

        let rates = RatesBySize::of(&"haiku".parse().unwrap(), &RoundRates, at(0)).unwrap();
        // Input costs 22 micro-dollars a token in the largest prompts, and 11 at the base tier.
        assert_eq!(MicroUsd::from_dollars(repricing.dollars_at(&rates)).unwrap().get(), 600_000 * 22 + 400_000 * 11);
    }
}
