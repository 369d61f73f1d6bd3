//! A price table whose rates are whole micro-dollars, so that every expected figure is exact.

use crate::{Price, PriceTable, Rates, record::Request};

/// Above a prompt of so many tokens, the model `large` costs double.
const LONG_CONTEXT: u64 = 200_000;

/// All that the rates of a request depend on.
#[derive(Debug, Clone, Copy)]
pub(super) struct Tariff<'a> {
    pub(super) model: &'a str,
    pub(super) prompt_tokens: u64,
    pub(super) is_fast: bool,
}

/// The micro-dollars for one token of each kind.
pub(super) struct MicroRates {
    pub(super) input: u64,
    pub(super) output: u64,
    pub(super) cache_read: u64,
    pub(super) cache_write: u64,
    pub(super) cache_write_1h: u64,
}

impl Tariff<'_> {
    /// The rates, if the model has a price.
    pub(super) fn rates(self) -> Option<MicroRates> {
        let mut factor = match self.model {
            "large" if self.prompt_tokens > LONG_CONTEXT => 6,
            "large" => 3,
            "small" => 1,
            _ => return None,
        };
        if self.is_fast {
            factor *= 4;
        }
        Some(MicroRates {
            input: 10 * factor,
            output: 50 * factor,
            cache_read: factor,
            cache_write: 13 * factor,
            cache_write_1h: 20 * factor,
        })
    }
}

/// The rates of [`Tariff`], for the service.
pub(super) struct ExactPrices;

impl PriceTable for ExactPrices {
    fn price(&self, request: &Request) -> Option<Price> {
        Some(Price::listed(self.rates(request)?.dollars(request.tokens, request.cache_write_1h)))
    }

    fn rates(&self, request: &Request) -> Option<Rates> {
        let tariff = Tariff {
            model: &request.model,
            prompt_tokens: request.prompt_tokens().get(),
            is_fast: request.tier.is_some(),
        };
        let rates = tariff.rates()?;
        Some(Rates {
            input: dollars(rates.input),
            output: dollars(rates.output),
            cache_read: dollars(rates.cache_read),
            cache_write: dollars(rates.cache_write),
            cache_write_1h: dollars(rates.cache_write_1h),
        })
    }
}

pub(super) fn dollars(micro_usd: u64) -> f64 {
    micro_usd as f64 / 1e6
}
