//! From charges to the requests that a server keeps, and the price of such a request.

use std::collections::BTreeMap;

use loupe_runs::{
    Price, PriceTable, Rates,
    record::Request,
    value::{Count, MicroUsd, RequestSeq},
};

use super::Prices;
use crate::{Charge, Paid, Service, Spend, Tokens};

impl Prices {
    /// The requests of `spend`, in the order of their times. One whose price is an estimate or unknown has no cost, so
    /// that a server prices it, and does so again with each newer table.
    pub fn requests(&self, spend: &Spend) -> Vec<Request> {
        let mut paid: Vec<_> =
            spend.charges.iter().filter_map(|charge| Some((charge, charge.paid.as_ref()?))).collect();
        paid.retain(|(charge, _)| charge.tokens != Tokens::default());
        paid.sort_by_key(|(_, paid)| paid.at);
        paid.truncate(Request::MAX_PER_RUN as usize);

        let mut requests = Vec::with_capacity(paid.len());
        let mut dollars_by_model = BTreeMap::<&str, f64>::new();
        for (number, (charge, paid)) in (1..).zip(paid) {
            let Ok(seq) = RequestSeq::try_from(number) else { continue };
            let Some(mut request) = unpriced_request(seq, charge, paid) else { continue };
            if let Some(price) = self.cost(charge)
                && !price.is_estimate
            {
                request.cost = add_rounded(dollars_by_model.entry(&charge.model).or_default(), price.dollars);
            }
            requests.push(request);
        }
        requests
    }
}

/// The request for a charge, with no cost yet. A name or an id that a server would refuse is replaced or left out.
fn unpriced_request(seq: RequestSeq, charge: &Charge, paid: &Paid) -> Option<Request> {
    let model = charge.model.parse().or_else(|_| "other".parse()).ok()?;
    let mut request = Request::new(seq, paid.at, model, charge.tokens.into());
    request.lane = paid.lane;
    request.thread = paid.thread.as_ref().and_then(|thread| thread.parse().ok());
    request.id = paid.id.as_ref().and_then(|id| id.parse().ok());
    request.cache_write_1h = Count::new(charge.tokens.cache_write_1h);
    request.tier = charge.service.tier.as_ref().and_then(|tier| tier.parse().ok());
    request.region = charge.service.region.as_ref().and_then(|region| region.parse().ok());
    request.searches = charge.service.searches.into();
    Some(request)
}

/// Adds `dollars` to `sum`, and returns what the rounded sum has grown by. So the parts add up to the usage's cost.
fn add_rounded(sum: &mut f64, dollars: f64) -> Option<MicroUsd> {
    let before = MicroUsd::from_dollars(*sum).ok()?;
    let after = MicroUsd::from_dollars(*sum + dollars).ok()?;
    *sum += dollars;
    Some(MicroUsd::new(after.get().saturating_sub(before.get())))
}

impl PriceTable for Prices {
    fn price(&self, request: &Request) -> Option<Price> {
        self.list_price(&charge_of(request))
    }

    fn rates(&self, request: &Request) -> Option<Rates> {
        let listing = self.table().find(&request.model)?;
        Some(listing.list.rates_for(&charge_of(request))?.rates)
    }
}

fn charge_of(request: &Request) -> Charge {
    let counts = request.tokens;
    let tokens = Tokens {
        input: counts.input.get(),
        output: counts.output.get(),
        cache_read: counts.cache_read.get(),
        cache_write: counts.cache_write.get().saturating_sub(request.cache_write_1h.get()),
        cache_write_1h: request.cache_write_1h.get(),
    };
    let service = Service {
        tier: request.tier.as_deref().and_then(Service::tier_named),
        region: request.region.as_deref().map(str::to_owned),
        searches: request.searches.get().try_into().unwrap_or(u32::MAX),
    };
    Charge { model: request.model.to_string(), tokens, service, ..Charge::default() }
}
