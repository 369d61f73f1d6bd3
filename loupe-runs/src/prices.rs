//! Where the price of a request comes from.

use crate::record::Request;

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
    /// What a request costs at these prices, whatever cost it states; `None` where its model has none. It must not
    /// block.
    fn price(&self, request: &Request) -> Option<Price>;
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
