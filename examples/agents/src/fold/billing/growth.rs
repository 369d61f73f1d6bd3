//! The difference between two totals, by model, and how it compares with a list of requests.

use std::collections::BTreeMap;

use crate::{ModelTotal, Tokens, Totals, prices::Lineage};

/// Sums of tokens, by the name of their model.
pub(super) type TokensByModel<'a> = BTreeMap<&'a str, Tokens>;

/// What the totals of each model grew by.
#[derive(Default)]
pub(super) struct Growth {
    pub(super) models: BTreeMap<String, ModelGrowth>,
}

/// What the totals of one model grew by.
#[derive(Debug, Clone, Copy)]
pub(super) struct ModelGrowth {
    pub(super) tokens: Tokens,
    /// The cost in dollars. It is `None` if the agent states none, or may have made it up.
    pub(super) cost: Option<f64>,
}

impl Growth {
    /// `after` minus `before`, or `None` if a count of tokens shrank.
    pub(super) fn between(before: &Totals, after: &Totals) -> Option<Self> {
        let unused_model = ModelTotal { cost: Some(0.0), ..ModelTotal::default() };

        let mut growth = Self::default();
        for (name, later) in &after.models {
            let earlier = before.models.get(name).unwrap_or(&unused_model);
            let tokens = later.tokens.checked_sub(earlier.tokens)?;
            let cost = match (later.cost, earlier.cost) {
                (Some(cost), Some(earlier_cost)) if !later.is_cost_in_doubt => Some((cost - earlier_cost).max(0.0)),
                _ => None,
            };
            // A suffix such as `[1m]` gives the size of the context. The model is the same.
            let model = name.split('[').next().unwrap_or(name);
            growth.add(model, ModelGrowth { tokens, cost });
        }
        Some(growth)
    }

    /// The same growth, under the names that its models have in the `requested` tokens.
    ///
    /// Totals name a model as it was asked for, by an alias or a cloud's id. Requests name it as the API answered.
    pub(super) fn renamed_to_match(&self, requested: &TokensByModel<'_>) -> Self {
        let mut renamed = Self::default();
        let mut unmatched = Vec::new();
        for (name, &growth) in &self.models {
            match same_model(name, requested) {
                Some(model) => renamed.add(model, growth),
                None => unmatched.push((name.as_str(), growth)),
            }
        }

        // A name that says nothing about its model is matched by its tokens.
        for (&model, &tokens) in requested {
            if !renamed.models.contains_key(model)
                && let Some(index) = smallest_that_covers(tokens, &unmatched)
            {
                let (_, growth) = unmatched.remove(index);
                renamed.add(model, growth);
            }
        }

        for (name, growth) in unmatched {
            renamed.add(name, growth);
        }
        renamed
    }

    /// The tokens that are left once the `requested` ones are subtracted. Models with none left are not listed.
    ///
    /// Returns `None` if the requests have more tokens of any model than this growth has.
    pub(super) fn remainder_after(&self, requested: &TokensByModel<'_>) -> Option<TokensByModel<'_>> {
        let mut remainder: TokensByModel<'_> =
            self.models.iter().map(|(model, growth)| (model.as_str(), growth.tokens)).collect();
        for (&model, &tokens) in requested {
            let left = remainder.get_mut(model)?;
            *left = left.checked_sub(tokens)?;
        }
        remainder.retain(|_, tokens| *tokens != Tokens::default());
        Some(remainder)
    }

    /// Adds to the growth of `model`. Its cost is unknown if that of any part is.
    fn add(&mut self, model: &str, more: ModelGrowth) {
        let zero = ModelGrowth { tokens: Tokens::default(), cost: Some(0.0) };
        let sum = self.models.entry(model.to_owned()).or_insert(zero);
        sum.tokens = sum.tokens + more.tokens;
        sum.cost = match (sum.cost, more.cost) {
            (Some(cost), Some(more_cost)) => Some(cost + more_cost),
            _ => None,
        };
    }
}

/// The requested model that has this very name, or else the same family and version.
fn same_model<'a>(name: &str, requested: &TokensByModel<'a>) -> Option<&'a str> {
    if let Some((&model, _)) = requested.get_key_value(name) {
        return Some(model);
    }
    let lineage = Lineage::of(name);
    requested.keys().copied().find(|model| Lineage::of(model) == lineage)
}

/// Among the candidates that have at least `tokens`, the index of the one with the fewest prompt tokens.
fn smallest_that_covers(tokens: Tokens, candidates: &[(&str, ModelGrowth)]) -> Option<usize> {
    let (index, _) = candidates
        .iter()
        .map(|(_, growth)| growth.tokens)
        .enumerate()
        .filter(|(_, candidate)| candidate.checked_sub(tokens).is_some())
        .min_by_key(|(_, candidate)| candidate.context())?;
    Some(index)
}
