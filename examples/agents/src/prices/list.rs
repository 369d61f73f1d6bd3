//! One model's list prices, and the arithmetic on them.

use std::collections::BTreeMap;

use loupe_runs::{Price, value::Count};

use crate::Charge;

/// The name of the standard service tier in [`PriceList::rates`].
pub(super) const STANDARD: &str = "";

/// All prices of one model.
#[derive(Debug, Clone, Default)]
pub(super) struct PriceList {
    /// The rates by service tier, and then by the size of prompt above which they apply.
    pub(super) rates: BTreeMap<String, BTreeMap<u64, Rates>>,
    /// What a service tier or a region multiplies the price of tokens by.
    pub(super) factors: BTreeMap<String, f64>,
    /// Dollars for each search of the web.
    pub(super) search: Option<f64>,
}

/// Dollars for each token.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Rates {
    pub(super) input: Option<f64>,
    pub(super) output: Option<f64>,
    pub(super) cache_read: Option<f64>,
    pub(super) cache_write: Option<f64>,
    pub(super) cache_write_1h: Option<f64>,
}

/// The rates that one charge is paid at.
pub(super) struct AppliedRates {
    pub(super) rates: loupe_runs::Rates,
    /// Whether the charge's service tier has no rates, so that the standard ones stand in.
    is_estimate: bool,
}

/// The dollars that Anthropic and OpenAI ask for a search. It applies where the table gives no price.
const DEFAULT_SEARCH_PRICE: f64 = 0.01;

impl PriceList {
    /// The price of a charge's tokens and searches, or `None` if the list lacks a rate.
    pub(super) fn price(&self, charge: &Charge) -> Option<Price> {
        let Charge { tokens, service, .. } = charge;
        let AppliedRates { rates, is_estimate } = self.rates_for(charge)?;
        let search_dollars = f64::from(service.searches) * self.search.unwrap_or(DEFAULT_SEARCH_PRICE);
        let dollars = search_dollars + rates.dollars((*tokens).into(), Count::new(tokens.cache_write_1h));
        Some(if is_estimate { Price::estimated(dollars) } else { Price::listed(dollars) })
    }

    /// The rates for a charge's size, tier and region. A request whose prompt is above a size pays that size's rates
    /// for all of its tokens.
    pub(super) fn rates_for(&self, charge: &Charge) -> Option<AppliedRates> {
        let Charge { tokens, service, .. } = charge;
        // The prompts of a sum have unknown sizes, so it pays the rates for the smallest.
        let prompt = if charge.is_sum { 0 } else { tokens.context() };
        let mut rates = self.rates_at(STANDARD, prompt)?.with_cache_defaults();
        let mut factor = 1.0;
        let mut is_estimate = false;

        if let Some(tier) = &service.tier {
            // Codex calls OpenAI's priority tier `fast`.
            let listed_tier = if tier == "fast" && !self.factors.contains_key(tier) { "priority" } else { tier };
            if let Some(tier_rates) = self.rates_of_tier(listed_tier, prompt, rates) {
                rates = tier_rates;
            } else if let Some(tier_factor) = self.factors.get(tier) {
                factor *= tier_factor;
            } else {
                is_estimate = true;
            }
        }
        // A model with no price for a region costs the same everywhere.
        if let Some(region) = &service.region
            && let Some(region_factor) = self.factors.get(region)
        {
            factor *= region_factor;
        }

        let Rates { input, output, cache_read, cache_write, cache_write_1h } = rates.times(factor);
        let mut rates = loupe_runs::Rates::new(input?, output?);
        rates.cache_read = cache_read?;
        rates.cache_write = cache_write?;
        rates.cache_write_1h = cache_write_1h?;
        Some(AppliedRates { rates, is_estimate })
    }

    /// The rates of the standard tier for a small prompt.
    pub(super) fn standard(&self) -> Rates {
        self.rates_at(STANDARD, 0).unwrap_or_default()
    }

    pub(super) fn has_input_and_output(&self) -> bool {
        let rates = self.standard();
        rates.input.is_some() && rates.output.is_some()
    }

    /// Takes each price that `newer` has.
    pub(super) fn update(&mut self, newer: Self) {
        for (tier, by_size) in newer.rates {
            for (above, rates) in by_size {
                let present = self.rates.entry(tier.clone()).or_default().entry(above).or_default();
                *present = rates.or(*present);
            }
        }
        self.factors.extend(newer.factors);
        self.search = newer.search.or(self.search);
    }

    /// The rates of a tier for a prompt of this size. Each is that of the largest size which the prompt exceeds and
    /// which lists it.
    fn rates_at(&self, tier: &str, prompt: u64) -> Option<Rates> {
        let mut rates = Rates::default();
        for (_, of_larger_size) in self.rates.get(tier)?.range(..prompt.max(1)) {
            rates = of_larger_size.or(rates);
        }
        Some(rates)
    }

    /// The rates of a tier other than the standard one. A rate that the tier does not list is the `standard` rate,
    /// scaled by the ratio of the two tiers' prices for input.
    fn rates_of_tier(&self, tier: &str, prompt: u64, standard: Rates) -> Option<Rates> {
        let base_input = self.standard().input?;
        let ratio = if base_input > 0.0 { self.rates_at(tier, 0)?.input? / base_input } else { 1.0 };
        // The standard tier decides which size applies.
        let (&size, _) = self.rates.get(STANDARD)?.range(..prompt.max(1)).next_back()?;
        let listed = self.rates.get(tier)?.get(&size).copied().unwrap_or_default();
        Some(listed.or(standard.times(ratio)))
    }
}

impl Rates {
    /// These rates, with each missing one taken from `other`.
    fn or(self, other: Self) -> Self {
        Self {
            input: self.input.or(other.input),
            output: self.output.or(other.output),
            cache_read: self.cache_read.or(other.cache_read),
            cache_write: self.cache_write.or(other.cache_write),
            cache_write_1h: self.cache_write_1h.or(other.cache_write_1h),
        }
    }

    /// Fills in the cache's missing rates. Where the cache has no price of its own, its tokens cost as much as plain
    /// input.
    fn with_cache_defaults(self) -> Self {
        let cache_write = self.cache_write.or(self.input);
        Self {
            cache_read: self.cache_read.or(self.input),
            cache_write,
            cache_write_1h: self.cache_write_1h.or(cache_write),
            ..self
        }
    }

    fn times(self, factor: f64) -> Self {
        let scaled = |rate: Option<f64>| rate.map(|rate| rate * factor);
        Self {
            input: scaled(self.input),
            output: scaled(self.output),
            cache_read: scaled(self.cache_read),
            cache_write: scaled(self.cache_write),
            cache_write_1h: scaled(self.cache_write_1h),
        }
    }
}
