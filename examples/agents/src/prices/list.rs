//! One model's list prices, and the arithmetic on them.

use std::collections::BTreeMap;

use loupe_runs::{Price, value::Count};

use crate::Charge;

/// The name of the standard service tier in [`PriceList::rates`].
pub(super) const STANDARD: &str = "";

#[derive(Debug, Clone, Default)]
pub(super) struct PriceList {
    /// By service tier, then by the size of prompt above which they hold.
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
pub(super) struct Applied {
    pub(super) rates: loupe_runs::Rates,
    /// Whether its service tier has none, so that the standard ones stand in.
    is_estimate: bool,
}

/// What both makers ask for a search, where the table does not say.
const USUAL_SEARCH: f64 = 0.01;

impl PriceList {
    pub(super) fn price(&self, charge: &Charge) -> Option<Price> {
        let Charge { tokens, service, .. } = charge;
        let Applied { rates, is_estimate } = self.rates_for(charge)?;
        let of_searches = f64::from(service.searches) * self.search.unwrap_or(USUAL_SEARCH);
        let dollars = of_searches + rates.dollars((*tokens).into(), Count::new(tokens.cache_write_1h));
        Some(if is_estimate { Price::estimated(dollars) } else { Price::listed(dollars) })
    }

    /// One request whose prompt is above a size pays that size's prices for all its tokens.
    pub(super) fn rates_for(&self, charge: &Charge) -> Option<Applied> {
        let Charge { tokens, service, .. } = charge;
        let prompt = if charge.is_sum { 0 } else { tokens.context() };
        let mut rates = self.rates_at(STANDARD, prompt)?.filled();
        let mut factor = 1.0;
        let mut is_estimate = false;

        if let Some(tier) = &service.tier {
            // Codex calls OpenAI's priority tier `fast`.
            let listed = if tier == "fast" && !self.factors.contains_key(tier) { "priority" } else { tier };
            match (self.rates_of_tier(listed, prompt, rates), self.factors.get(tier)) {
                (Some(of_tier), _) => rates = of_tier,
                (None, Some(of_tier)) => factor *= of_tier,
                (None, None) => is_estimate = true,
            }
        }
        // A model with no price for a region costs the same everywhere.
        factor *= service.region.as_ref().and_then(|region| self.factors.get(region)).unwrap_or(&1.0);

        let Rates { input, output, cache_read, cache_write, cache_write_1h } = rates.times(factor);
        let mut rates = loupe_runs::Rates::new(input?, output?);
        rates.cache_read = cache_read?;
        rates.cache_write = cache_write?;
        rates.cache_write_1h = cache_write_1h?;
        Some(Applied { rates, is_estimate })
    }

    pub(super) fn standard(&self) -> Rates {
        self.rates_at(STANDARD, 0).unwrap_or_default()
    }

    /// Takes each price that `newer` has.
    pub(super) fn update(&mut self, newer: Self) {
        for (tier, by_size) in newer.rates {
            for (above, rates) in by_size {
                let held = self.rates.entry(tier.clone()).or_default().entry(above).or_default();
                *held = rates.or(*held);
            }
        }
        self.factors.extend(newer.factors);
        self.search = newer.search.or(self.search);
    }

    fn rates_at(&self, tier: &str, prompt: u64) -> Option<Rates> {
        let reached = self.rates.get(tier)?.range(..prompt.max(1));
        Some(reached.fold(Rates::default(), |lower, (_, rates)| rates.or(lower)))
    }

    /// A price that the tier does not list stands to the `standard` one as its price of input does.
    fn rates_of_tier(&self, tier: &str, prompt: u64, standard: Rates) -> Option<Rates> {
        let base_input = self.standard().input?;
        let ratio = if base_input > 0.0 { self.rates_at(tier, 0)?.input? / base_input } else { 1.0 };
        let (&size, _) = self.rates.get(STANDARD)?.range(..prompt.max(1)).next_back()?;
        let listed = self.rates.get(tier)?.get(&size).copied().unwrap_or_default();
        Some(listed.or(standard.times(ratio)))
    }
}

impl Rates {
    fn or(self, other: Self) -> Self {
        Self {
            input: self.input.or(other.input),
            output: self.output.or(other.output),
            cache_read: self.cache_read.or(other.cache_read),
            cache_write: self.cache_write.or(other.cache_write),
            cache_write_1h: self.cache_write_1h.or(other.cache_write_1h),
        }
    }

    /// Where the cache has no price of its own, its tokens are plain input.
    fn filled(self) -> Self {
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
