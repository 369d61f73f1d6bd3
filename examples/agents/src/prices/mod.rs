//! List prices, and what a request costs at them.
//!
//! The built-in table is an excerpt of [LiteLLM](https://github.com/BerriAI/litellm)'s (MIT, © 2023 Berri AI).
//! `rebuild.py` beside it makes a new one, and writes the version and the date into its first entry.

mod family;
mod installed;
mod list;
mod litellm;
mod requests;
#[cfg(test)]
mod tests;

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::{Arc, LazyLock},
};

use family::Families;
pub(crate) use family::plain_name;
pub use installed::{InstalledPrices, LITELLM_URL};
use list::PriceList;
use loupe_runs::{
    Price,
    record::{ModelUsage, TokenCounts, Usage, UsageSource},
    value::{MicroUsd, Timestamp},
};
use uuid::Uuid;

use crate::{Charge, Spend, Tokens};

const FEWEST_MODELS_OF_A_TABLE: usize = 100;

/// LiteLLM puts these makers' names before those of their models. The last two also sell others' models.
const MAKERS: [&str; 9] =
    ["gemini", "deepseek", "moonshot", "zai", "minimax", "xai", "xiaomi_mimo", "dashscope", "mistral"];

const BUILT_IN_FILE: &str = include_str!("table.json");

static BUILT_IN: LazyLock<Table> = LazyLock::new(|| {
    let entries = litellm::parse(BUILT_IN_FILE).expect("a test reads the built-in table");
    Table::new(entries.into_iter().map(|entry| (entry.model, entry.list)).collect())
});

/// A usage has at most 20 models, so the last is for all others.
const MOST_NAMED_MODELS: usize = 19;

/// The built-in prices, with any of the user's own over them. A clone is cheap.
///
/// ```
/// use loupe_runs_agents::{Charge, Tokens, prices::Prices};
///
/// let prices = Prices::with_overrides(br#"{"local": {"input_cost_per_token": 0.001, "output_cost_per_token": 0}}"#)?;
/// let tokens = Tokens { input: 500, output: 1, ..Tokens::default() };
/// let price = |model: &str| prices.list_price(&Charge { model: model.into(), tokens, ..Charge::default() });
/// assert_eq!((price("local").map(|price| price.dollars), price("unheard-of")), (Some(0.5), None));
/// # Ok::<(), loupe_runs_agents::prices::InvalidPrices>(())
/// ```
#[derive(Debug, Clone, Default)]
pub struct Prices(Option<Arc<Overridden>>);

#[derive(Debug)]
struct Overridden {
    table: Table,
    /// The models whose prices were written by hand. Those hold also where an agent states a cost.
    own: HashSet<String>,
    warnings: Vec<String>,
    /// A digest of the files.
    source: Uuid,
    /// When the newest published table among them was made.
    date: Timestamp,
}

#[derive(Debug)]
struct Table {
    /// By the model's name, in lower case.
    lists: HashMap<String, PriceList>,
    families: Families,
}

/// A file of prices cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct InvalidPrices(String);

impl Prices {
    /// Adds the models of a file in LiteLLM's format. Of a known model it replaces only the prices that it gives.
    ///
    /// # Errors
    /// The file is no JSON object of models, or has no price at all. Or an entry that was written by hand has a price
    /// that cannot be right, or leaves its model without one for input or output.
    pub fn with_overrides(file: &[u8]) -> Result<Self, InvalidPrices> {
        Self::default().overridden_by(file)
    }

    /// The same over these prices. A file whose date is older than theirs replaces no published price.
    ///
    /// # Errors
    /// As for [`with_overrides`](Self::with_overrides).
    pub fn overridden_by(&self, file: &[u8]) -> Result<Self, InvalidPrices> {
        let text = encoding_rs::UTF_8.decode(file).0;
        let entries = litellm::parse(&text).map_err(InvalidPrices)?;
        let date = litellm::date_of(&text);
        let is_older = date.is_some_and(|date| date < self.date());
        if entries.is_empty() {
            return Err(InvalidPrices("no model in it has an `input_cost_per_token`".to_owned()));
        }
        // A few entries that were copied from the published table are there to be changed.
        let is_a_table = date.is_some() || entries.len() >= FEWEST_MODELS_OF_A_TABLE;
        let mut lists = self.table().lists.clone();
        let mut own = self.0.as_ref().map(|overridden| overridden.own.clone()).unwrap_or_default();
        let mut warnings = Vec::new();
        for litellm::Entry { model, list, is_published, unknown_keys } in entries {
            if is_published && is_older && lists.contains_key(&model) {
                continue;
            }
            let known = self.table().find(&model).filter(|found| !found.is_estimate && !is_published);
            let mut merged = known.map(|found| found.list.clone()).unwrap_or_default();
            merged.update(list);
            let is_whole = merged.standard().input.is_some() && merged.standard().output.is_some();
            if !is_published {
                if !is_whole {
                    let fault = format!("{model:?} needs both `input_cost_per_token` and `output_cost_per_token`");
                    return Err(InvalidPrices(fault));
                }
                warnings.extend(unknown_keys.iter().map(|key| format!("`{key}` of {model:?} is no known price")));
            }
            if is_whole {
                if !is_published || !is_a_table {
                    own.insert(model.clone());
                }
                lists.insert(model, merged);
            }
        }
        let source = Uuid::new_v5(&self.0.as_ref().map_or(Uuid::nil(), |overridden| overridden.source), file);
        let date = self.date().max(date.unwrap_or(Timestamp::MIN));
        Ok(Self(Some(Arc::new(Overridden { table: Table::new(lists), own, warnings, source, date }))))
    }

    /// What in the file of overrides was passed over.
    pub fn warnings(&self) -> &[String] {
        self.0.as_ref().map_or(&[], |overridden| &overridden.warnings)
    }

    /// When the newest published table in it was made.
    pub fn date(&self) -> Timestamp {
        match &self.0 {
            Some(overridden) => overridden.date,
            None => litellm::date_of(BUILT_IN_FILE).unwrap_or(Timestamp::MIN),
        }
    }

    /// A text that changes when a price may have.
    pub fn edition(&self) -> String {
        let built_in = Uuid::new_v5(&Uuid::NAMESPACE_OID, BUILT_IN_FILE.as_bytes());
        format!("{built_in} {}", self.0.as_ref().map_or(Uuid::nil(), |overridden| overridden.source))
    }

    /// What a charge costs by the table, whatever it states. A new model of a known family costs what the newest of
    /// that family does. One of no known family has no price.
    pub fn list_price(&self, charge: &Charge) -> Option<Price> {
        let found = self.table().find(&charge.model)?;
        let price = found.list.price(charge)?;
        Some(if found.is_estimate { Price::estimated(price.dollars) } else { price })
    }

    /// What was spent, by model. A model of which any part has no price has none. The usage is estimated where the
    /// counts or a price are.
    pub fn usage(&self, spend: &Spend) -> Usage {
        self.usage_with(spend, None)
    }

    /// The same with a cost for every model, for a limit that must hold whatever runs. One of no known family takes the
    /// prices of the dearest current model of an agent. Also returns each such model, with its stand-in.
    pub fn estimate<'a>(&'a self, spend: &'a Spend) -> (Usage, BTreeMap<&'a str, &'a str>) {
        let table = self.table();
        let mut stand_ins = BTreeMap::new();
        let mut dearest = None;
        for charge in spend.charges.iter().filter(|charge| charge.tokens != Tokens::default()) {
            if self.cost(charge).is_none() {
                dearest = dearest.or_else(|| table.families.dearest(&table.lists));
                stand_ins.extend(dearest.map(|dearest| (charge.model.as_str(), dearest)));
            }
        }
        (self.usage_with(spend, dearest.and_then(|name| table.lists.get(name))), stand_ins)
    }

    fn table(&self) -> &Table {
        self.0.as_ref().map_or(&BUILT_IN, |overridden| &overridden.table)
    }

    /// A cost that the agent states wins, unless the user has written the model's prices.
    fn cost(&self, charge: &Charge) -> Option<Price> {
        let is_own = self.0.as_ref().is_some_and(|overridden| {
            overridden
                .table
                .find(&charge.model)
                .is_some_and(|found| !found.is_estimate && overridden.own.contains(found.name))
        });
        match charge.cost {
            Some(dollars) if !is_own => Some(Price::listed(dollars)),
            _ => self.list_price(charge),
        }
    }

    fn usage_with(&self, spend: &Spend, stand_in: Option<&PriceList>) -> Usage {
        let mut models = BTreeMap::<&str, (Tokens, Option<f64>)>::new();
        let mut is_exact = spend.is_exact;
        for charge in spend.charges.iter().filter(|charge| charge.tokens != Tokens::default()) {
            let price = self.cost(charge).or_else(|| Some(Price::estimated(stand_in?.price(charge)?.dollars)));
            is_exact &= price.is_none_or(|price| !price.is_estimate);

            let model = charge.model.as_str();
            let has_room = models.len() < MOST_NAMED_MODELS || models.contains_key(model);
            let name = if has_room && (1..=100).contains(&model.len()) { model } else { "other" };
            let (tokens, dollars) = models.entry(name).or_insert((Tokens::default(), Some(0.0)));
            *tokens = *tokens + charge.tokens;
            *dollars = dollars.zip(price).map(|(sum, price)| sum + price.dollars);
        }

        let mut usage = Usage::new(if is_exact { UsageSource::Reported } else { UsageSource::Estimated });
        for (name, (tokens, dollars)) in models {
            let counts = TokenCounts::from(tokens);
            // A cost that no usage can hold is unknown, and its tokens still count.
            let costs = [dollars.and_then(|dollars| MicroUsd::from_dollars(dollars).ok()), None];
            let grown =
                costs.into_iter().find_map(|cost| usage.clone().with_model(name, ModelUsage::new(counts, cost)).ok());
            usage = grown.unwrap_or(usage);
        }
        usage
    }
}

struct Found<'a> {
    name: &'a str,
    list: &'a PriceList,
    is_estimate: bool,
}

impl Table {
    fn new(lists: HashMap<String, PriceList>) -> Self {
        Self { families: Families::of(lists.keys()), lists }
    }

    /// Under its own name, else under another of the same model, else that of its family's newest.
    fn find(&self, model: &str) -> Option<Found<'_>> {
        if let Some((name, list)) = self.lists.get_key_value(model) {
            return Some(Found { name, list, is_estimate: false });
        }
        // A gateway puts the provider first, and Vertex writes `@` before the date.
        let lower = model.to_lowercase();
        let bare = lower.rsplit('/').next().unwrap_or(&lower).replace('@', "-");
        if let Some((name, list)) = self.lists.get_key_value(&lower).or_else(|| self.lists.get_key_value(&bare)) {
            return Some(Found { name, list, is_estimate: false });
        }
        if let Some((name, list)) = MAKERS.iter().find_map(|maker| self.lists.get_key_value(&format!("{maker}/{bare}")))
        {
            return Some(Found { name, list, is_estimate: false });
        }
        // LiteLLM drops the plain name of a retired model, and keeps Bedrock's.
        if let Some((name, list)) = self.lists.get_key_value(&format!("anthropic.{bare}-v1:0")) {
            return Some(Found { name, list, is_estimate: false });
        }
        let relative = self.families.relative_of(model)?;
        Some(Found { name: relative.name, list: self.lists.get(relative.name)?, is_estimate: !relative.is_same })
    }
}
