//! Which known model stands in for one that has no price, where an estimate is better than nothing.

use super::{Table, Tiers};

/// Words in the names of models that no agent runs by default, and that cost several times as much.
const SPECIAL: [&str; 3] = ["pro", "cyber", "preview"];

/// `claude-opus-5-5` is of the family `["claude", "opus"]`, and has the version `[5, 5]`.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Lineage<'a> {
    family: Vec<&'a str>,
    version: Vec<u32>,
}

impl<'a> Lineage<'a> {
    fn of(model: &'a str) -> Self {
        // A platform puts its region and the maker first.
        let name = &model[["claude-", "gpt-"].iter().find_map(|start| model.find(start)).unwrap_or(0)..];
        let is_date = |word: &&str| word.len() >= 4 && word.bytes().all(|letter| letter.is_ascii_digit());
        let words = || name.split(['-', '.', '@', ':', '[']).take_while(|word| !is_date(word) && *word != "v1");
        let family = words().filter(|word| word.parse::<u32>().is_err() && !word.ends_with(']')).collect();
        Self { family, version: words().filter_map(|word| word.parse().ok()).collect() }
    }
}

/// The newest of its family; else the dearest of the agents' models that are the newest of theirs.
pub(super) fn stand_in<'a>(model: &str, tables: [&'a Table; 2]) -> Option<&'a str> {
    let known = || tables.into_iter().flatten().map(|(name, tiers)| (Lineage::of(name), name.as_str(), tiers));
    // The shortest name is the maker's own, whose price has no region's surcharge.
    let newest_of = |family: &[&str]| {
        let members = known().filter(|(lineage, ..)| lineage.family == family);
        members.max_by_key(|(lineage, name, _)| (lineage.version.clone(), std::cmp::Reverse((name.len(), *name))))
    };
    let dearest = || {
        let is_for_agents = |(lineage, ..): &(Lineage<'_>, &str, &Tiers)| {
            matches!(lineage.family.first(), Some(&("claude" | "gpt")))
                && lineage.version.first() >= Some(&5)
                && !lineage.family.iter().any(|word| SPECIAL.contains(word))
        };
        let mut families: Vec<_> = known().filter(is_for_agents).map(|(lineage, ..)| lineage.family).collect();
        families.sort_unstable();
        families.dedup();
        let price = |tiers: &Tiers| tiers.get(&0).and_then(|rates| rates.output).unwrap_or(0.0);
        families.iter().filter_map(|family| newest_of(family)).max_by(|a, b| price(a.2).total_cmp(&price(b.2)))
    };
    newest_of(&Lineage::of(model.rsplit('/').next().unwrap_or(model)).family).or_else(dearest).map(|(_, name, _)| name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_model_takes_the_newest_of_its_family_else_the_dearest_current_one() {
        let prices = [
            ("claude-opus-4-1", 75),
            ("claude-opus-5-20260101", 25),
            ("claude-opus-5-5", 20),
            ("eu.anthropic.claude-opus-5-5", 22),
            ("claude-haiku-5", 5),
            ("gpt-4", 60),
            ("gpt-5.9", 10),
            ("gpt-5.10", 12),
            ("gpt-5.5-pro", 180),
            ("gpt-6-sol", 15),
        ];
        let entry =
            |(name, price)| (name, serde_json::json!({ "input_cost_per_token": 1, "output_cost_per_token": price }));
        let table = crate::prices::parse(&serde_json::Value::from_iter(prices.map(entry)).to_string()).unwrap();
        for (model, expected) in [
            ("claude-opus-5-6", "claude-opus-5-5"),
            ("us.anthropic.claude-haiku-6-20270101-v1:0", "claude-haiku-5"),
            ("gateway/gpt-7", "gpt-5.10"),
            ("gpt-6.4-sol", "gpt-6-sol"),
            ("unheard-of", "claude-opus-5-5"),
        ] {
            assert_eq!(stand_in(model, [&Table::new(), &table]), Some(expected), "{model}");
        }
    }
}
