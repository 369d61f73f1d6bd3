//! Reading prices in LiteLLM's format.

use std::collections::BTreeMap;

use loupe_runs::value::Timestamp;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::list::{PriceList, Rates, STANDARD};

/// The service tiers that have prices of their own, as the ends of keys.
const TIERS: [&str; 3] = ["priority", "flex", "ultrafast"];
/// The keys that are read besides those of rates.
const OTHER_KEYS: [&str; 4] =
    ["litellm_provider", "tiered_pricing", "provider_specific_entry", "search_context_cost_per_query"];
/// No model costs more dollars than this for one token. A higher price is meant for a million tokens.
const MAX_TOKEN_PRICE: f64 = 0.01;

/// What a file says about one model.
pub(super) struct Entry {
    pub(super) model: String,
    pub(super) list: PriceList,
    /// Whether it is from LiteLLM's own table, and not written by hand.
    pub(super) is_published: bool,
    /// The keys that look like prices, but are not known.
    pub(super) unknown_keys: Vec<String>,
}

/// The entries of a file. A faulty entry is an error if it was written by hand. A published one is only left out, since
/// that table has thousands, also for images and speech.
pub(super) fn parse(file: &str) -> Result<Vec<Entry>, String> {
    let models: BTreeMap<String, Map<String, Value>> =
        serde_json::from_str(file).map_err(|cause| format!("it is no JSON object of models: {cause}"))?;
    let mut entries = Vec::new();
    for (model, keys) in models {
        let is_published = keys.contains_key("litellm_provider");
        match parse_entry(&model, &with_ranges_as_keys(keys), is_published) {
            Ok(entry) if entry.is_useful() => entries.push(entry),
            Err(fault) if !is_published => return Err(fault),
            Ok(_) | Err(_) => {}
        }
    }
    Ok(entries)
}

impl Entry {
    /// Whether the entry has prices to use, or keys to warn about.
    fn is_useful(&self) -> bool {
        let has_rates = !self.list.rates.is_empty();
        if self.is_published {
            // LiteLLM lists local models and free trials at 0. A model is free only where the user says so.
            has_rates && self.list.standard().input != Some(0.0)
        } else {
            has_rates || !self.unknown_keys.is_empty()
        }
    }
}

/// The day on which an [`excerpt`] was made.
pub(super) fn date_of(file: &str) -> Option<Timestamp> {
    #[derive(Deserialize)]
    struct Excerpt {
        _source: Source,
    }
    #[derive(Deserialize)]
    struct Source {
        date: String,
    }
    let excerpt: Excerpt = serde_json::from_str(file).ok()?;
    format!("{}T00:00:00Z", excerpt._source.date).parse().ok()
}

/// `file` with only the keys that [`parse`] reads, and the day of `now`. It is a fifth as long, and read at each start.
pub(super) fn excerpt(file: &str, now: Timestamp) -> serde_json::Result<String> {
    let mut models: BTreeMap<String, Map<String, Value>> = serde_json::from_str(file)?;
    for keys in models.values_mut() {
        keys.retain(|key, _| OTHER_KEYS.contains(&key.as_str()) || RateKey::parse(key).is_some());
    }
    models.retain(|_, keys| keys.keys().any(|key| key != "litellm_provider"));
    // The first ten characters of a time are its date.
    let day = format!("{:.10}", now.to_string());
    models.insert("_source".to_owned(), Map::from_iter([("date".to_owned(), json!(day))]));
    serde_json::to_string(&models)
}

/// Rewrites Alibaba's prices as the usual keys. They come as a list, with an item for each range of sizes of the
/// prompt.
fn with_ranges_as_keys(mut keys: Map<String, Value>) -> Map<String, Value> {
    let Some(Value::Array(ranges)) = keys.remove("tiered_pricing") else { return keys };
    for prices in &ranges {
        let Some(above) = prices["range"][0].as_f64() else { continue };
        let ending = if above > 0.0 { format!("_above_{:.0}k_tokens", above / 1000.0) } else { String::new() };
        let Some(prices) = prices.as_object() else { continue };
        for (key, price) in prices {
            if RateKey::parse(key).is_some() {
                keys.insert(format!("{key}{ending}"), price.clone());
            }
        }
    }
    keys
}

fn parse_entry(model: &str, keys: &Map<String, Value>, is_published: bool) -> Result<Entry, String> {
    let mut list = PriceList::default();
    let mut unknown_keys = Vec::new();
    for (key, value) in keys {
        if key == "provider_specific_entry" {
            list.factors.extend(factors_in(value));
        } else if key == "search_context_cost_per_query" {
            let price = value["search_context_size_medium"].as_f64().or(value.as_f64());
            list.search = price.filter(|&price| price >= 0.0);
        } else if let Some(RateKey { name, tier, above }) = RateKey::parse(key) {
            if is_published && value.is_null() {
                continue;
            }
            let price = token_price(model, key, value)?;
            let rates = list.rates.entry(tier.to_owned()).or_default().entry(above).or_default();
            if let Some(rate) = rate_named(rates, name) {
                *rate = Some(price);
            }
        } else if key.contains("cost") {
            unknown_keys.push(key.clone());
        }
    }
    Ok(Entry { model: model.trim().to_lowercase(), list, is_published, unknown_keys })
}

/// The positive numbers in a `provider_specific_entry`, by the name of their tier or region.
fn factors_in(entry: &Value) -> BTreeMap<String, f64> {
    let mut factors = BTreeMap::new();
    for (name, value) in entry.as_object().into_iter().flatten() {
        if let Some(factor) = value.as_f64()
            && factor > 0.0
        {
            factors.insert(name.clone(), factor);
        }
    }
    factors
}

/// Checks the price of one token. `model` and `key` are for the message of an error.
fn token_price(model: &str, key: &str, value: &Value) -> Result<f64, String> {
    match value.as_f64() {
        Some(price) if price > MAX_TOKEN_PRICE => {
            Err(format!("`{key}` of {model:?} is ${price} for one token: divide a price for a million by 1000000"))
        }
        Some(price) if price >= 0.0 => Ok(price),
        _ => Err(format!("`{key}` of {model:?} must be a number of 0 or more")),
    }
}

/// The parts of a key such as `input_cost_per_token_above_200k_tokens_priority`.
struct RateKey<'a> {
    /// The name of the rate, such as `input_cost_per_token`.
    name: &'a str,
    tier: &'a str,
    /// The size of prompt above which the rate applies.
    above: u64,
}

impl<'a> RateKey<'a> {
    /// Returns `None` for a key that names no known rate.
    fn parse(key: &'a str) -> Option<Self> {
        let with_tier = TIERS.into_iter().find_map(|tier| Some((key.strip_suffix(tier)?.strip_suffix('_')?, tier)));
        let (key, tier) = with_tier.unwrap_or((key, STANDARD));
        let (name, above) = match key.strip_suffix("k_tokens").and_then(|key| key.rsplit_once("_above_")) {
            Some((name, thousands)) => (name, thousands.parse::<u64>().ok()?.checked_mul(1000)?),
            None => (key, 0),
        };
        let is_known = rate_named(&mut Rates::default(), name).is_some();
        if is_known { Some(Self { name, tier, above }) } else { None }
    }
}

fn rate_named<'a>(rates: &'a mut Rates, name: &str) -> Option<&'a mut Option<f64>> {
    Some(match name {
        "input_cost_per_token" => &mut rates.input,
        "output_cost_per_token" => &mut rates.output,
        "cache_read_input_token_cost" => &mut rates.cache_read,
        "cache_creation_input_token_cost" => &mut rates.cache_write,
        "cache_creation_input_token_cost_above_1hr" => &mut rates.cache_write_1h,
        _ => return None,
    })
}
