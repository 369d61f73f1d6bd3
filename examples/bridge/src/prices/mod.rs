//! List prices, and what a request costs at them.
//!
//! The built-in table is an excerpt of [LiteLLM](https://github.com/BerriAI/litellm)'s (MIT, © 2023 Berri AI).
//! `rebuild.py` beside it makes a new one, and writes the version and the date into its first entry.

mod family;

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::LazyLock,
};

use loupe_runs::{
    record::{ModelUsage, TokenCounts, Usage, UsageSource},
    value::MicroUsd,
};
use serde_json::{Map, Value};
use uuid::Uuid;

use crate::agents::{Charge, Cost, Spend, Tokens};

type Table = HashMap<String, Tiers>;
/// A model's prices, each set under the size of prompt above which it holds.
type Tiers = BTreeMap<u64, Rates>;

static BUILT_IN: LazyLock<Table> =
    LazyLock::new(|| parse(include_str!("table.json")).expect("a test reads the built-in table"));

/// The built-in prices, with any of the user's own over them.
///
/// ```
/// use loupe_runs_bridge::{agents::Tokens, prices::Prices};
///
/// let prices = Prices::with_overrides(br#"{"local": {"input_cost_per_token": 0.25, "output_cost_per_token": 1}}"#)?;
/// let request = Tokens { input: 2, output: 1, ..Tokens::default() };
/// assert_eq!((prices.of_request("local", request), prices.of_request("unheard-of", request)), (Some(1.5), None));
/// # Ok::<(), loupe_runs_bridge::prices::InvalidPrices>(())
/// ```
#[derive(Debug, Clone, Default)]
pub struct Prices {
    overrides: Table,
    /// A digest of the file that they are from.
    source: Uuid,
}

/// A file of prices is not in LiteLLM's format.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct InvalidPrices(String);

impl Prices {
    /// Adds or replaces the models of a file in LiteLLM's format.
    ///
    /// # Errors
    /// The file is no JSON object of models, has no price at all, or has one that is no number of 0 or more.
    pub fn with_overrides(file: &[u8]) -> Result<Self, InvalidPrices> {
        let overrides = parse(&encoding_rs::UTF_8.decode(file).0).map_err(InvalidPrices)?;
        if overrides.is_empty() {
            return Err(InvalidPrices("no model in it has an `input_cost_per_token`".to_owned()));
        }
        Ok(Self { overrides, source: Uuid::new_v5(&Uuid::NAMESPACE_OID, file) })
    }

    /// Changes when a price may have.
    pub(crate) fn edition(&self) -> String {
        format!("{} {}", env!("CARGO_PKG_VERSION"), self.source)
    }

    /// The dollars for one request. One whose prompt is above a tier's size pays that tier's prices for all its tokens.
    pub fn of_request(&self, model: &str, tokens: Tokens) -> Option<f64> {
        self.at_size(model, tokens, tokens.context())
    }

    /// What was spent, by model. A model of which any part has no price has none.
    pub fn usage(&self, spend: &Spend) -> Usage {
        self.usage_with(spend, &BTreeMap::new())
    }

    /// The same with a cost for every model, for a limit that must hold whatever runs. One with no price takes that of
    /// the newest of its family, else of the dearest current model of an agent. Also returns each such model, with its
    /// stand-in.
    pub fn estimate<'a>(&'a self, spend: &'a Spend) -> (Usage, BTreeMap<&'a str, &'a str>) {
        let needs_a_price = |it: &&Charge| !matches!(it.cost, Cost::Stated(_)) && it.tokens != Tokens::default();
        let models: BTreeSet<_> = spend.charges.iter().filter(needs_a_price).map(|it| it.model.as_str()).collect();
        let unpriced = models.into_iter().filter(|model| self.of_request(model, Tokens::default()).is_none());
        let stand_ins = unpriced
            .filter_map(|model| Some((model, family::stand_in(model, [&self.overrides, &BUILT_IN])?)))
            .collect();
        (self.usage_with(spend, &stand_ins), stand_ins)
    }

    fn usage_with(&self, spend: &Spend, stand_ins: &BTreeMap<&str, &str>) -> Usage {
        let mut models = BTreeMap::<&str, (Tokens, Option<f64>)>::new();
        for Charge { model, tokens, cost } in spend.charges.iter().filter(|charge| charge.tokens != Tokens::default()) {
            let priced_as = stand_ins.get(model.as_str()).copied().unwrap_or(model);
            let dollars = match *cost {
                Cost::Stated(dollars) => Some(dollars),
                Cost::OfOneRequest => self.of_request(priced_as, *tokens),
                Cost::OfSeveralRequests => self.at_size(priced_as, *tokens, 0),
            };
            // A usage has at most 20 models.
            let has_room = models.len() < 19 || models.contains_key(model.as_str());
            let name = if has_room && (1..=100).contains(&model.len()) { model } else { "other" };
            let (all_tokens, all_dollars) = models.entry(name).or_insert((Tokens::default(), Some(0.0)));
            (*all_tokens, *all_dollars) =
                (*all_tokens + *tokens, all_dollars.zip(dollars).map(|(sum, more)| sum + more));
        }
        let source = if spend.is_exact { UsageSource::Reported } else { UsageSource::Estimated };
        models.into_iter().fold(Usage::new(source), |usage, (name, (tokens, dollars))| {
            let counts = TokenCounts::new(tokens.input, tokens.output)
                .cache_read(tokens.cache_read)
                .cache_write(tokens.cache_write.saturating_add(tokens.cache_write_1h));
            let cost = dollars.and_then(|dollars| MicroUsd::from_dollars(dollars).ok());
            usage.clone().with_model(name, ModelUsage::new(counts, cost)).unwrap_or(usage)
        })
    }

    fn at_size(&self, model: &str, tokens: Tokens, prompt: u64) -> Option<f64> {
        // A gateway puts the provider first, and Vertex writes `@` before the date.
        let plain = model.rsplit('/').next().unwrap_or(model).replace('@', "-");
        let tiers =
            [&self.overrides, &BUILT_IN].into_iter().find_map(|table| table.get(model).or(table.get(&plain)))?;
        let rates = tiers.range(..prompt.max(1)).fold(Rates::default(), |lower, (_, tier)| tier.or(lower));
        // Where the cache has no price of its own, its tokens are plain input.
        let cache_write = rates.cache_write.or(rates.input);
        let parts = [
            (tokens.input, rates.input),
            (tokens.output, rates.output),
            (tokens.cache_read, rates.cache_read.or(rates.input)),
            (tokens.cache_write, cache_write),
            (tokens.cache_write_1h, rates.cache_write_1h.or(cache_write)),
        ];
        parts.into_iter().filter(|&(count, _)| count > 0).map(|(count, rate)| Some(count as f64 * rate?)).sum()
    }
}

/// Dollars for each token.
#[derive(Debug, Clone, Copy, Default)]
struct Rates {
    input: Option<f64>,
    output: Option<f64>,
    cache_read: Option<f64>,
    cache_write: Option<f64>,
    cache_write_1h: Option<f64>,
}

impl Rates {
    fn named(&mut self, name: &str) -> Option<&mut Option<f64>> {
        Some(match name {
            "input_cost_per_token" => &mut self.input,
            "output_cost_per_token" => &mut self.output,
            "cache_read_input_token_cost" => &mut self.cache_read,
            "cache_creation_input_token_cost" => &mut self.cache_write,
            "cache_creation_input_token_cost_above_1hr" => &mut self.cache_write_1h,
            _ => return None,
        })
    }

    fn or(self, lower: Self) -> Self {
        Self {
            input: self.input.or(lower.input),
            output: self.output.or(lower.output),
            cache_read: self.cache_read.or(lower.cache_read),
            cache_write: self.cache_write.or(lower.cache_write),
            cache_write_1h: self.cache_write_1h.or(lower.cache_write_1h),
        }
    }
}

fn parse(file: &str) -> Result<Table, String> {
    let models: HashMap<String, Map<String, Value>> =
        serde_json::from_str(file).map_err(|cause| format!("it is no JSON object of models: {cause}"))?;
    let mut table = Table::new();
    for (model, entry) in models.into_iter().filter(|(_, entry)| entry.contains_key("input_cost_per_token")) {
        let mut tiers = Tiers::new();
        for (key, price) in entry.iter().filter(|(_, price)| !price.is_null()) {
            let (name, above) = tier_of(key).unwrap_or((key, 0));
            if let Some(rate) = tiers.entry(above).or_default().named(name) {
                let price = price.as_f64().filter(|&price| price >= 0.0);
                *rate = Some(price.ok_or_else(|| format!("`{key}` of {model:?} must be a number of 0 or more"))?);
            }
        }
        table.insert(model, tiers);
    }
    Ok(table)
}

/// Splits `NAME_above_200k_tokens`.
fn tier_of(key: &str) -> Option<(&str, u64)> {
    let (name, thousands) = key.strip_suffix("k_tokens")?.rsplit_once("_above_")?;
    Some((name, thousands.parse::<u64>().ok()?.checked_mul(1000)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    const MADE_UP: &str = r#"{"m": {
        "input_cost_per_token": 1, "output_cost_per_token": 10, "cache_read_input_token_cost": 0.5,
        "cache_creation_input_token_cost": 2, "cache_creation_input_token_cost_above_1hr": 4,
        "input_cost_per_token_above_1k_tokens": 3, "cache_creation_input_token_cost_above_1hr_above_1k_tokens": 8,
        "input_cost_per_token_above_1k_tokens_batches": 99, "max_tokens": "many"
    }}"#;

    fn prices() -> Prices {
        Prices::with_overrides(format!("\u{feff}{MADE_UP}").as_bytes()).unwrap()
    }

    fn tokens(input: u64) -> Tokens {
        Tokens { input, output: 1, cache_read: 2, cache_write: 3, cache_write_1h: 5 }
    }

    #[test]
    fn a_prompt_above_a_tier_pays_its_prices_for_every_token() {
        assert_eq!(prices().of_request("m", tokens(990)), Some(990.0 + 10.0 + 1.0 + 6.0 + 20.0));
        assert_eq!(prices().of_request("gateway/m", tokens(991)), Some(991.0 * 3.0 + 10.0 + 1.0 + 6.0 + 40.0));
    }

    #[test]
    fn each_request_is_priced_alone_and_a_model_without_a_price_is_not_free() {
        let charge = |model: &str, cost| Charge { model: model.to_owned(), tokens: tokens(600), cost };
        let charges = vec![
            charge("m", Cost::OfOneRequest),
            charge("m", Cost::OfOneRequest),
            charge("stated", Cost::Stated(0.25)),
            charge("partly", Cost::Stated(0.25)),
            charge("partly", Cost::OfOneRequest),
        ];
        let usage = prices().usage(&Spend { charges, is_exact: true });
        let costs: Vec<_> = usage.models().map(|(name, spent)| (name, spent.cost.map(MicroUsd::to_dollars))).collect();
        assert_eq!(costs, [("m", Some(2.0 * 637.0)), ("partly", None), ("stated", Some(0.25))]);
        assert_eq!(usage.tokens(), TokenCounts::new(3000, 5).cache_read(10).cache_write(40));
    }

    #[test]
    fn no_token_is_lost_where_there_are_more_models_than_a_usage_holds() {
        let charge = |number: u8| Charge { model: number.to_string(), tokens: tokens(1), cost: Cost::Stated(1.0) };
        let usage = prices().usage(&Spend { charges: (0..30).map(charge).collect(), is_exact: false });
        assert_eq!((usage.models().len(), usage.cost()), (20, Some(MicroUsd::new(30_000_000))));
    }

    #[test]
    fn the_built_in_table_prices_both_makers_and_a_file_overrides_it() {
        let own = Prices::with_overrides(br#"{"gpt-5.5": {"input_cost_per_token": 0, "output_cost_per_token": 0}}"#);
        for model in ["claude-haiku-4-5", "claude-haiku-4-5@20251001", "gpt-5.5"] {
            assert!(Prices::default().of_request(model, tokens(1)) > Some(0.0), "{model}");
        }
        assert_eq!(own.unwrap().of_request("gpt-5.5", tokens(1)), Some(0.0));
    }

    #[test]
    fn a_bad_file_is_refused_with_its_fault() {
        for (file, fault) in [
            ("[]", "no JSON object"),
            (r#"{"m": {"input": 1}}"#, "no model in it"),
            (r#"{"m": {"input_cost_per_token": "1"}}"#, "`input_cost_per_token` of \"m\""),
        ] {
            assert!(Prices::with_overrides(file.as_bytes()).unwrap_err().to_string().contains(fault), "{file}");
        }
    }
}
