//! List prices, and what a request costs at them.
//!
//! The built-in table is an excerpt of [LiteLLM](https://github.com/BerriAI/litellm)'s (MIT, © 2023 Berri AI).
//! `rebuild.py` beside it makes a new one, and writes the version and the date into its first entry.

mod family;
mod installed;
mod list;
mod litellm;
mod requests;
mod table;
#[cfg(test)]
mod tests;
mod usage;

use std::{
    collections::HashSet,
    sync::{Arc, LazyLock},
};

pub(crate) use family::Lineage;
pub use installed::{InstalledPrices, LITELLM_URL};
use list::PriceList;
use litellm::Entry;
use loupe_runs::{Price, value::Timestamp};
use table::Table;
use uuid::Uuid;

use crate::Charge;

/// A file with this many models is taken for a whole published table, even if it has no date.
const MIN_MODELS_OF_A_TABLE: usize = 100;

const BUILT_IN_FILE: &str = include_str!("table.json");

static BUILT_IN: LazyLock<Table> = LazyLock::new(|| {
    let entries = litellm::parse(BUILT_IN_FILE).expect("a test reads the built-in table");
    Table::new(entries.into_iter().map(|entry| (entry.model, entry.list)).collect())
});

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

/// The prices after one or more files were laid over the built-in table.
#[derive(Debug)]
struct Overridden {
    table: Table,
    /// The models whose prices the user has set. These prices apply even where an agent states a cost.
    user_models: HashSet<String>,
    warnings: Vec<String>,
    /// A digest of the files.
    digest: Uuid,
    /// When the newest published table among them was made.
    date: Timestamp,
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

    /// Like [`with_overrides`](Self::with_overrides), but over these prices. A file with an older date replaces no
    /// published price.
    ///
    /// # Errors
    /// As for [`with_overrides`](Self::with_overrides).
    pub fn overridden_by(&self, file: &[u8]) -> Result<Self, InvalidPrices> {
        let text = encoding_rs::UTF_8.decode(file).0;
        let entries = litellm::parse(&text).map_err(InvalidPrices)?;
        if entries.is_empty() {
            return Err(InvalidPrices("no model in it has an `input_cost_per_token`".to_owned()));
        }
        let file_date = litellm::date_of(&text);
        let is_older = file_date.is_some_and(|date| date < self.date());
        // A few entries that were copied from the published table are there to be changed, so they count as the user's.
        let is_whole_table = file_date.is_some() || entries.len() >= MIN_MODELS_OF_A_TABLE;

        let mut lists = self.table().lists.clone();
        let mut user_models = self.0.as_ref().map(|overridden| overridden.user_models.clone()).unwrap_or_default();
        let mut warnings = Vec::new();
        for Entry { model, mut list, is_published, unknown_keys } in entries {
            if is_published {
                let is_outdated = is_older && lists.contains_key(&model);
                if is_outdated || !list.has_input_and_output() {
                    continue;
                }
            } else {
                list = self.complete_list(&model, list)?;
                warnings.extend(unknown_keys.iter().map(|key| format!("`{key}` of {model:?} is no known price")));
            }

            if !is_published || !is_whole_table {
                user_models.insert(model.clone());
            }
            lists.insert(model, list);
        }

        let overridden = Overridden {
            table: Table::new(lists),
            user_models,
            warnings,
            digest: Uuid::new_v5(&self.overrides_digest(), file),
            date: self.date().max(file_date.unwrap_or(Timestamp::MIN)),
        };
        Ok(Self(Some(Arc::new(overridden))))
    }

    /// What was ignored in the file of overrides.
    pub fn warnings(&self) -> &[String] {
        match &self.0 {
            Some(overridden) => &overridden.warnings,
            None => &[],
        }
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
        format!("{built_in} {}", self.overrides_digest())
    }

    /// What a charge costs by the table, whatever cost it states. A new model of a known family costs as much as the
    /// newest of that family. A model of no known family has no price.
    pub fn list_price(&self, charge: &Charge) -> Option<Price> {
        let found = self.table().find(&charge.model)?;
        let price = found.list.price(charge)?;
        Some(if found.is_estimate { Price::estimated(price.dollars) } else { price })
    }

    fn table(&self) -> &Table {
        match &self.0 {
            Some(overridden) => &overridden.table,
            None => &BUILT_IN,
        }
    }

    fn overrides_digest(&self) -> Uuid {
        match &self.0 {
            Some(overridden) => overridden.digest,
            None => Uuid::nil(),
        }
    }

    /// Completes the prices that the user has written for a model with those that it has so far.
    fn complete_list(&self, model: &str, written: PriceList) -> Result<PriceList, InvalidPrices> {
        let mut list = match self.table().find(model) {
            Some(listing) if !listing.is_estimate => listing.list.clone(),
            _ => PriceList::default(),
        };
        list.update(written);
        if !list.has_input_and_output() {
            let fault = format!("{model:?} needs both `input_cost_per_token` and `output_cost_per_token`");
            return Err(InvalidPrices(fault));
        }
        Ok(list)
    }

    /// What a charge costs. A cost that the agent states wins, unless the user has set the model's prices.
    fn cost(&self, charge: &Charge) -> Option<Price> {
        match charge.cost {
            Some(dollars) if !self.is_priced_by_user(&charge.model) => Some(Price::listed(dollars)),
            _ => self.list_price(charge),
        }
    }

    fn is_priced_by_user(&self, model: &str) -> bool {
        let Some(overridden) = &self.0 else { return false };
        let Some(listing) = overridden.table.find(model) else { return false };
        !listing.is_estimate && overridden.user_models.contains(listing.name)
    }
}
