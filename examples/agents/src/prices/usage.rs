//! From charges to the usage that a run reports: its tokens and its cost, by model.

use std::collections::BTreeMap;

use loupe_runs::{
    Price,
    record::{ModelUsage, TokenCounts, Usage, UsageSource},
    value::MicroUsd,
};

use super::{Prices, list::PriceList};
use crate::{Charge, Spend, Tokens};

/// A usage has at most 20 models, so the last is kept for all others.
const MAX_NAMED_MODELS: usize = 19;
/// A model with a longer name is counted among the others.
const MAX_NAME_BYTES: usize = 100;

/// The sum of one model's charges.
struct ModelSum {
    tokens: Tokens,
    /// It is `None` if any of the charges has no price.
    dollars: Option<f64>,
}

impl Prices {
    /// What was spent, by model. A model has no cost if any of its charges has no price. The usage is marked as
    /// estimated if the counts or any price are.
    pub fn usage(&self, spend: &Spend) -> Usage {
        self.usage_with(spend, None)
    }

    /// Like [`usage`](Self::usage), but with a cost for every model, for a limit that must hold whatever runs.
    ///
    /// A model of no known family takes the prices of the most expensive current model of an agent. The map has each
    /// such model with its stand-in.
    pub fn estimate<'a>(&'a self, spend: &'a Spend) -> (Usage, BTreeMap<&'a str, &'a str>) {
        let table = self.table();
        let unpriced: Vec<_> = charges_with_tokens(spend).filter(|charge| self.cost(charge).is_none()).collect();
        if !unpriced.is_empty()
            && let Some(stand_in) = table.families.most_expensive(&table.lists)
        {
            let stand_ins = unpriced.iter().map(|charge| (charge.model.as_str(), stand_in)).collect();
            return (self.usage_with(spend, table.lists.get(stand_in)), stand_ins);
        }
        (self.usage(spend), BTreeMap::new())
    }

    /// The usage of `spend`, in which `stand_in` prices the charges that have no price of their own.
    fn usage_with(&self, spend: &Spend, stand_in: Option<&PriceList>) -> Usage {
        let mut sums = BTreeMap::<&str, ModelSum>::new();
        let mut is_exact = spend.is_exact;
        for charge in charges_with_tokens(spend) {
            let price = self.cost(charge).or_else(|| estimated_price(charge, stand_in?));
            if price.is_some_and(|price| price.is_estimate) {
                is_exact = false;
            }

            let model = charge.model.as_str();
            let has_room = sums.len() < MAX_NAMED_MODELS || sums.contains_key(model);
            let name = if has_room && (1..=MAX_NAME_BYTES).contains(&model.len()) { model } else { "other" };
            let sum = sums.entry(name).or_insert(ModelSum { tokens: Tokens::default(), dollars: Some(0.0) });
            sum.add(charge.tokens, price);
        }

        let mut usage = Usage::new(if is_exact { UsageSource::Reported } else { UsageSource::Estimated });
        for (name, sum) in sums {
            let counts = TokenCounts::from(sum.tokens);
            let cost = sum.dollars.and_then(|dollars| MicroUsd::from_dollars(dollars).ok());
            let with_cost = |cost| usage.clone().with_model(name, ModelUsage::new(counts, cost));
            // A cost that no usage can hold becomes unknown, and its tokens still count.
            if let Ok(extended) = with_cost(cost).or_else(|_| with_cost(None)) {
                usage = extended;
            }
        }
        usage
    }
}

impl ModelSum {
    fn add(&mut self, tokens: Tokens, price: Option<Price>) {
        self.tokens = self.tokens + tokens;
        self.dollars = match (self.dollars, price) {
            (Some(dollars), Some(price)) => Some(dollars + price.dollars),
            _ => None,
        };
    }
}

fn charges_with_tokens(spend: &Spend) -> impl Iterator<Item = &Charge> {
    spend.charges.iter().filter(|charge| charge.tokens != Tokens::default())
}

fn estimated_price(charge: &Charge, stand_in: &PriceList) -> Option<Price> {
    Some(Price::estimated(stand_in.price(charge)?.dollars))
}
