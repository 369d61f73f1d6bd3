//! What an import has found, with each run counted once.

use std::collections::{BTreeMap, HashMap};

use loupe_runs::{
    record::{ModelUsage, TokenCounts},
    report::{Completeness, ImportedRun},
    value::{MicroUsd, RunKey},
};
use serde_json::{Map, Value, json};

use crate::table::{dollars, table};

#[derive(Default)]
pub(crate) struct Tally {
    runs: HashMap<RunKey, Counted>,
    models: Vec<String>,
    /// How many runs got each of the server's answers.
    pub(crate) results: BTreeMap<String, usize>,
    pub(crate) skipped_lines: usize,
    pub(crate) unreadable_files: usize,
    pub(crate) unchanged_sessions: usize,
    /// How many sessions were new or had changed.
    pub(crate) sessions_read: usize,
    pub(crate) under_way: usize,
}

/// It is kept small, since a history can have a hundred thousand.
struct Counted {
    completeness: Completeness,
    /// Each with the place of its model's name.
    spent: Box<[(usize, ModelUsage)]>,
}

#[derive(Default)]
struct Sum {
    runs: usize,
    tokens: TokenCounts,
    known_cost: MicroUsd,
    unpriced: usize,
}

impl Tally {
    /// Returns whether the run is news. A fork holds a copy of its parent's, and a session that grows is read again.
    pub(super) fn add(&mut self, run: &ImportedRun) -> bool {
        let completeness = run.completeness();
        if self
            .runs
            .get(&run.key())
            .is_some_and(|known| known.completeness == completeness || !completeness.replaces(&known.completeness))
        {
            return false;
        }
        let spent = run.usage().into_iter().flat_map(|usage| usage.models()).map(|(model, &spent)| {
            let place = self.models.iter().position(|known| known == model).unwrap_or_else(|| {
                self.models.push(model.to_owned());
                self.models.len() - 1
            });
            (place, spent)
        });
        self.runs.insert(run.key(), Counted { completeness, spent: spent.collect() });
        true
    }

    /// Forgets a run that has turned out to be none.
    pub(super) fn withdraw(&mut self, key: RunKey) {
        self.runs.remove(&key);
    }

    pub(super) fn keys(&self) -> impl Iterator<Item = RunKey> {
        self.runs.keys().copied()
    }

    pub(crate) fn runs(&self) -> usize {
        self.runs.len()
    }

    fn sums(&self) -> BTreeMap<&str, Sum> {
        let mut sums = BTreeMap::<_, Sum>::new();
        for (model, spent) in self.runs.values().flat_map(|run| &run.spent) {
            let sum = sums.entry(self.models[*model].as_str()).or_default();
            sum.runs += 1;
            sum.tokens += spent.tokens;
            sum.known_cost = [sum.known_cost, spent.cost.unwrap_or_default()].into_iter().sum();
            sum.unpriced += usize::from(spent.cost.is_none());
        }
        sums
    }

    pub(crate) fn to_json(&self) -> Value {
        let model = |(name, sum): (&str, Sum)| {
            let TokenCounts { input, output, cache_read, cache_write, .. } = sum.tokens;
            let counts = json!({
                "inputTokens": input, "outputTokens": output, "cacheReadTokens": cache_read,
                "cacheWriteTokens": cache_write, "costUsd": (sum.unpriced == 0).then(|| sum.known_cost.to_dollars()),
            });
            (name.to_owned(), counts)
        };
        let models: Map<_, _> = self.sums().into_iter().map(model).collect();
        json!({ "runs": self.runs(), "models": models, "skippedLines": self.skipped_lines })
    }

    pub(crate) fn to_table(&self) -> String {
        let mut sums: Vec<_> = self.sums().into_iter().collect();
        sums.sort_by_key(|(_, sum)| std::cmp::Reverse(sum.known_cost));
        let mut all = Sum { runs: self.runs(), ..Sum::default() };
        sums.iter().for_each(|(_, sum)| all.tokens += sum.tokens);
        all.known_cost = sums.iter().map(|(_, sum)| sum.known_cost).sum();
        all.unpriced = sums.iter().map(|(_, sum)| sum.unpriced).sum();
        let row = |(name, sum): (&str, Sum)| {
            let cost = match (sum.unpriced, sum.known_cost.get()) {
                (0, _) => dollars(sum.known_cost),
                (_, 0) => "no price".to_owned(),
                _ => format!("over {}", dollars(sum.known_cost)),
            };
            let TokenCounts { input, output, cache_read, cache_write, .. } = sum.tokens;
            let counts = [input, output, cache_read, cache_write].map(|count| count.get().to_string());
            [name.to_owned(), cost, sum.runs.to_string()].into_iter().chain(counts).collect()
        };
        let head = ["MODEL", "COST", "RUNS", "INPUT", "OUTPUT", "CACHE READ", "CACHE WRITE"];
        table(&head, sums.into_iter().chain([("total", all)]).map(row), &[1, 2, 3, 4, 5, 6])
    }
}
