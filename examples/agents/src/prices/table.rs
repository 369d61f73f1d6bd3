//! Finding a model's prices, under any of the names that providers give it.

use std::collections::HashMap;

use super::{family::Families, list::PriceList};

/// LiteLLM puts these makers' names before those of their models. The last two also sell others' models.
const MAKERS: [&str; 9] =
    ["gemini", "deepseek", "moonshot", "zai", "minimax", "xai", "xiaomi_mimo", "dashscope", "mistral"];

/// The prices of all known models.
#[derive(Debug)]
pub(super) struct Table {
    /// The prices of each model, by its name in lower case.
    pub(super) lists: HashMap<String, PriceList>,
    pub(super) families: Families,
}

/// The entry of a [`Table`] that prices a model.
pub(super) struct Listing<'a> {
    pub(super) name: &'a str,
    pub(super) list: &'a PriceList,
    /// Whether the entry is that of another version, which stands in for the model.
    pub(super) is_estimate: bool,
}

impl Table {
    pub(super) fn new(lists: HashMap<String, PriceList>) -> Self {
        Self { families: Families::of(lists.keys()), lists }
    }

    /// Finds a model under its own name, else under another of its names, else as the newest of its family.
    pub(super) fn find(&self, model: &str) -> Option<Listing<'_>> {
        if let Some(listing) = self.get(model) {
            return Some(listing);
        }

        // A gateway puts the provider first, and Vertex writes `@` before the date.
        let lowercase = model.to_lowercase();
        let bare = lowercase.rsplit('/').next().unwrap_or(&lowercase).replace('@', "-");
        if let Some(listing) = self.get(&lowercase).or_else(|| self.get(&bare)) {
            return Some(listing);
        }
        if let Some(listing) = MAKERS.iter().find_map(|maker| self.get(&format!("{maker}/{bare}"))) {
            return Some(listing);
        }
        // LiteLLM drops the plain name of a retired model, and keeps Bedrock's.
        if let Some(listing) = self.get(&format!("anthropic.{bare}-v1:0")) {
            return Some(listing);
        }

        let relative = self.families.relative_of(model)?;
        Some(Listing { is_estimate: !relative.is_same, ..self.get(relative.name)? })
    }

    fn get(&self, name: &str) -> Option<Listing<'_>> {
        let (name, list) = self.lists.get_key_value(name)?;
        Some(Listing { name, list, is_estimate: false })
    }
}
