//! The names of models, and which known model stands in for one that has no price.

use std::{cmp::Reverse, collections::HashMap};

use super::list::PriceList;

/// Words in the names of models that no agent runs by default, and that cost several times as much.
const SPECIAL: [&str; 3] = ["pro", "cyber", "preview"];

/// `claude-opus-5-5` is of the family `["claude", "opus"]`, and has the version `[5, 5]`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Lineage {
    family: Vec<String>,
    version: Vec<u32>,
}

/// What is left of a model's name without its platform, its region and its date.
pub(crate) fn plain_name(model: &str) -> Lineage {
    let model = model.rsplit('/').next().unwrap_or(model).to_lowercase();
    let name = &model[["claude-", "gpt-"].iter().find_map(|start| model.find(start)).unwrap_or(0)..];
    let mut lineage = Lineage { family: Vec::new(), version: Vec::new() };
    for word in name.split(['-', '.', '@', ':', '[']) {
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

/// The known models by family and version.
#[derive(Debug, Default)]
pub(super) struct Families {
    /// Each family's versions, oldest first, each under the maker's own name.
    members: HashMap<Vec<String>, Vec<(Vec<u32>, String)>>,
}

/// A known model that stands in for another name.
pub(super) struct Relative<'a> {
    pub(super) name: &'a str,
    /// Whether it is the same model, under another name.
    pub(super) is_same: bool,
}

impl Families {
    pub(super) fn of<'a>(names: impl Iterator<Item = &'a String>) -> Self {
        let mut names: Vec<_> = names.map(|name| (plain_name(name), name)).collect();
        // The shortest name is the maker's own, whose price has no region's surcharge.
        names.sort_by_key(|(lineage, name)| (lineage.clone(), name.contains('/'), name.len(), *name));
        names.dedup_by(|later, earlier| later.0 == earlier.0);
        let mut members = HashMap::<_, Vec<_>>::new();
        for (Lineage { family, version }, name) in names {
            members.entry(family).or_default().push((version, name.clone()));
        }
        Self { members }
    }

    /// The same version of its family, else the newest.
    pub(super) fn relative_of(&self, model: &str) -> Option<Relative<'_>> {
        let Lineage { family, version } = plain_name(model);
        let members = self.members.get(&family)?;
        match members.iter().find(|(known, _)| *known == version) {
            Some((_, name)) => Some(Relative { name, is_same: true }),
            None => members.last().map(|(_, name)| Relative { name, is_same: false }),
        }
    }

    /// The dearest of the agents' models that are the newest of their families.
    pub(super) fn dearest(&self, lists: &HashMap<String, PriceList>) -> Option<&str> {
        let mut candidates = Vec::new();
        for (family, members) in &self.members {
            let is_for_agents = matches!(family.first().map(String::as_str), Some("claude" | "gpt"))
                && !family.iter().any(|word| SPECIAL.contains(&word.as_str()));
            if let Some((version, name)) = members.last()
                && is_for_agents
                && version.first() >= Some(&5)
            {
                candidates.push((lists.get(name)?.standard().output.unwrap_or(0.0), Reverse(name.as_str())));
            }
        }
        let dearest = candidates.into_iter().max_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
        dearest.map(|(_, Reverse(name))| name)
    }
}
