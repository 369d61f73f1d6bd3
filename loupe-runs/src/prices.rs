//! Where the price of a request comes from.

use crate::{
    record::{Request, TokenCounts},
    value::Count,
};

/// List prices, with which the service prices each [`Request`] that comes with no cost. See
/// [`Runs::with_prices`](crate::Runs::with_prices).
///
/// The package `loupe-runs-agents` has a table of the usual models.
///
/// ```
/// use loupe_runs::{Price, PriceTable, record::Request};
///
/// struct FlatRate;
///
/// impl PriceTable for FlatRate {
///     fn price(&self, request: &Request) -> Option<Price> {
///         Some(Price::listed(request.tokens.output.get() as f64 * 0.000_01))
///     }
/// }
/// ```
pub trait PriceTable: Send + Sync + 'static {
    /// What a request costs at these prices, whatever cost it states. It is `None` if the request's model has no price.
    /// This must not block.
    fn price(&self, request: &Request) -> Option<Price>;

    /// What each token of a request costs, given its model, its tier and the size of its prompt. Only with these can
    /// [savings](crate::Questions::savings) split a request's cost into parts, and put a cost on a finding.
    fn rates(&self, _request: &Request) -> Option<Rates> {
        None
    }
}

/// The price of one token of each kind, in US dollars.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[non_exhaustive]
pub struct Rates {
    /// The price of an input token that is read afresh.
    pub input: f64,
    /// The price of an output token.
    pub output: f64,
    /// The price of an input token that is read from the cache.
    pub cache_read: f64,
    /// The price of an input token that is written to the cache.
    pub cache_write: f64,
    /// The price of an input token that is written to the cache for an hour.
    pub cache_write_1h: f64,
}

impl Rates {
    /// The rates of a model whose cache has no prices of its own.
    pub fn new(input: f64, output: f64) -> Self {
        Self { input, output, cache_read: input, cache_write: input, cache_write_1h: input }
    }

    /// What `tokens` cost in dollars. `written_for_an_hour` is the part of their cache writes that lives for an hour.
    pub fn dollars(&self, tokens: TokenCounts, written_for_an_hour: Count) -> f64 {
        self.dollars_by_part(tokens, written_for_an_hour).iter().sum()
    }

    /// The four terms of [`dollars`](Self::dollars): input, output, cache reads and cache writes.
    pub(crate) fn dollars_by_part(&self, tokens: TokenCounts, written_for_an_hour: Count) -> [f64; 4] {
        let times = |count: Count, rate: f64| count.get() as f64 * rate;
        [
            times(tokens.input, self.input),
            times(tokens.output, self.output),
            times(tokens.cache_read, self.cache_read),
            times(tokens.cache_write.saturating_sub(written_for_an_hour), self.cache_write)
                + times(written_for_an_hour, self.cache_write_1h),
        ]
    }
}

/// What some tokens cost by a [`PriceTable`].
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Price {
    /// US dollars.
    pub dollars: f64,
    /// Whether the table lacks the model or its tier, so that other prices stand in.
    pub is_estimate: bool,
}

impl Price {
    /// A price that the table lists.
    pub fn listed(dollars: f64) -> Self {
        Self { dollars, is_estimate: false }
    }

    /// A price that stands in until a table lists one.
    pub fn estimated(dollars: f64) -> Self {
        Self { dollars, is_estimate: true }
    }
}

/// The table of a service whose host has given it none.
pub(crate) struct NoPrices;

impl PriceTable for NoPrices {
    fn price(&self, _: &Request) -> Option<Price> {
        None
    }
}
