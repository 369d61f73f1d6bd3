//! The names of models, and which known model stands in for one that has no price.

use std::collections::HashMap;

use super::list::PriceList;

/// Words in the names of models that no agent runs by default, and that cost several times as much.
const SPECIAL_WORDS: [&str; 3] = ["pro", "cyber", "preview"];
/// The first major version of Claude and GPT that counts as current.
const FIRST_CURRENT_VERSION: u32 = 5;

/// A model's family and version. `claude-opus-5-5` is of the family `["claude", "opus"]`, and has the version `[5, 5]`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Lineage {
    family: Vec<String>,
    version: Vec<u32>,
}

impl Lineage {
    /// Reads a model's name, and ignores its platform, its region and its date.
    pub(crate) fn of(model: &str) -> Self {
        let model = model.rsplit('/').next().unwrap_or(model).to_lowercase();
        // A cloud puts its own words first, as in `us.anthropic.claude-opus-5-5`.
        let start = model.find("claude-").or_else(|| model.find("gpt-")).unwrap_or(0);

        let mut lineage = Self { family: Vec::new(), version: Vec::new() };
        for word in model[start..].split(['-', '.', '@', ':', '[']) {
            let is_date = word.len() >= 4 && word.bytes().all(|letter| letter.is_ascii_digit());
            if is_date || ["v1", "v2", "latest"].contains(&word) || word.ends_with(']') {
                break;
            }
            match word.parse() {
                Ok(number) => lineage.version.push(number),
                Err(_) => lineage.family.push(word.to_owned()),
            }
        }

        // `claude-opus-4-0` is `claude-opus-4`.
        lineage.version.pop_if(|last| *last == 0);
        lineage
    }
}

/// The known models by family and version.
#[derive(Debug, Default)]
pub(super) struct Families {
    /// The versions of each family, oldest first.
    members: HashMap<Vec<String>, Vec<Member>>,
}

/// One version of a family.
#[derive(Debug)]
struct Member {
    version: Vec<u32>,
    /// The maker's own name for the model.
    name: String,
}

/// A known model that stands in for another name.
pub(super) struct Relative<'a> {
    pub(super) name: &'a str,
    /// Whether it is the same model, under another name.
    pub(super) is_same: bool,
}

impl Families {
    pub(super) fn of<'a>(names: impl Iterator<Item = &'a String>) -> Self {
        let mut names: Vec<_> = names.map(|name| (Lineage::of(name), name)).collect();
        // Of several names for one model the shortest is kept. It is the maker's own, whose price has no region's
        // surcharge.
        names.sort_by_key(|(lineage, name)| (lineage.clone(), name.contains('/'), name.len(), *name));
        names.dedup_by(|(later, _), (earlier, _)| later == earlier);

        let mut members = HashMap::<_, Vec<_>>::new();
        for (Lineage { family, version }, name) in names {
            members.entry(family).or_default().push(Member { version, name: name.clone() });
        }
        Self { members }
    }

    /// The known model of the same family and version, or else the newest of that family.
    pub(super) fn relative_of(&self, model: &str) -> Option<Relative<'_>> {
        let Lineage { family, version } = Lineage::of(model);
        let members = self.members.get(&family)?;
        if let Some(same) = members.iter().find(|member| member.version == version) {
            return Some(Relative { name: &same.name, is_same: true });
        }
        Some(Relative { name: &members.last()?.name, is_same: false })
    }

    /// The current model of an agent that has the highest price for output. In a tie, the first name wins.
    pub(super) fn most_expensive(&self, lists: &HashMap<String, PriceList>) -> Option<&str> {
        let mut candidates = Vec::new();
        for (family, members) in &self.members {
            let Some(newest) = members.last() else { continue };
            if is_run_by_agents(family) && newest.version.first() >= Some(&FIRST_CURRENT_VERSION) {
                let output_price = lists.get(&newest.name)?.standard().output.unwrap_or(0.0);
                candidates.push((output_price, newest.name.as_str()));
            }
        }
        let (_, name) = candidates.into_iter().max_by(|(price, name), (other_price, other_name)| {
            price.total_cmp(other_price).then(other_name.cmp(name))
        })?;
        Some(name)
    }
}

fn is_run_by_agents(family: &[String]) -> bool {
    matches!(family.first().map(String::as_str), Some("claude" | "gpt"))
        && !family.iter().any(|word| SPECIAL_WORDS.contains(&word.as_str()))
}
