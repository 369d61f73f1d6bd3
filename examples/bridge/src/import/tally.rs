//! What an import has found, with each run counted once.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, HashMap},
};

use loupe_runs::{
    record::{ModelUsage, TokenCounts},
    report::{Completeness, ImportedRun},
    value::{MicroUsd, RunKey},
};
use serde_json::{Map, Value, json};

use crate::display::{format_dollars, table};

#[derive(Default)]
pub(crate) struct Tally {
    runs: HashMap<RunKey, CountedRun>,
    /// The names of the models, to which runs refer by index.
    models: Vec<String>,
    /// How many runs got each result, such as `created` or `refused`.
    results: BTreeMap<String, usize>,
    pub(crate) skipped_lines: usize,
    pub(crate) unreadable_files: usize,
    pub(crate) unchanged_sessions: usize,
    /// How many sessions were new or had changed.
    pub(crate) sessions_read: usize,
    /// How many turns were found under way.
    pub(crate) open_turns: usize,
}

/// What is kept of one run. It is small, since a history can have a hundred thousand.
struct CountedRun {
    completeness: Completeness,
    /// The usage of each model, with the index of the model's name.
    usage: Box<[(usize, ModelUsage)]>,
}

/// The sums of one model, or of all.
#[derive(Default)]
struct Sums {
    runs: usize,
    tokens: TokenCounts,
    known_cost: MicroUsd,
    /// How many of the usages in it have no cost.
    unpriced: usize,
}

impl Tally {
    /// Counts a run, unless it has the same or a better reading of it. Returns whether it did. A run comes again since
    /// a fork holds a copy of its parent's, and since a session that grows is read again.
    pub(super) fn add(&mut self, run: &ImportedRun) -> bool {
        let completeness = run.completeness();
        if let Some(counted) = self.runs.get(&run.key())
            && (counted.completeness == completeness || !completeness.replaces(&counted.completeness))
        {
            return false;
        }
        let by_model = run.usage().into_iter().flat_map(|usage| usage.models());
        let usage = by_model.map(|(model, &usage)| (self.index_of_model(model), usage)).collect();
        self.runs.insert(run.key(), CountedRun { completeness, usage });
        true
    }

    /// Forgets a run that has turned out to be no turn.
    pub(super) fn withdraw(&mut self, key: RunKey) {
        self.runs.remove(&key);
    }

    pub(super) fn count_result(&mut self, result: String) {
        *self.results.entry(result).or_default() += 1;
    }

    pub(super) fn keys(&self) -> impl Iterator<Item = RunKey> {
        self.runs.keys().copied()
    }

    pub(crate) fn run_count(&self) -> usize {
        self.runs.len()
    }

    pub(crate) fn runs_with_result(&self, result: &str) -> usize {
        self.results.get(result).copied().unwrap_or(0)
    }

    pub(crate) fn to_json(&self) -> Value {
        let models: Map<_, _> =
            self.sums_by_model().into_iter().map(|(model, sums)| (model.to_owned(), sums.to_json())).collect();
        json!({ "runs": self.run_count(), "models": models, "skippedLines": self.skipped_lines })
    }

    /// A table of the models, the dearest first, and their total.
    pub(crate) fn to_table(&self) -> String {
        let mut by_model: Vec<_> = self.sums_by_model().into_iter().collect();
        by_model.sort_by_key(|(_, sums)| Reverse(sums.known_cost));

        let mut total = Sums { runs: self.run_count(), ..Sums::default() };
        let mut rows = Vec::new();
        for (model, sums) in by_model {
            total.tokens += sums.tokens;
            total.known_cost += sums.known_cost;
            total.unpriced += sums.unpriced;
            rows.push(sums.to_row(model));
        }
        rows.push(total.to_row("total"));

        let header = ["MODEL", "COST", "RUNS", "INPUT", "OUTPUT", "CACHE READ", "CACHE WRITE"];
        table(&header, rows, &[1, 2, 3, 4, 5, 6])
    }

    fn index_of_model(&mut self, model: &str) -> usize {
        if let Some(index) = self.models.iter().position(|name| name == model) {
            return index;
        }
        self.models.push(model.to_owned());
        self.models.len() - 1
    }

    fn sums_by_model(&self) -> BTreeMap<&str, Sums> {
        let mut by_model = BTreeMap::<_, Sums>::new();
        for (model, usage) in self.runs.values().flat_map(|run| &run.usage) {
            let sums = by_model.entry(self.models[*model].as_str()).or_default();
            sums.runs += 1;
            sums.tokens += usage.tokens;
            match usage.cost {
                Some(cost) => sums.known_cost += cost,
                None => sums.unpriced += 1,
            }
        }
        by_model
    }
}

impl Sums {
    fn to_json(&self) -> Value {
        let TokenCounts { input, output, cache_read, cache_write, .. } = self.tokens;
        let cost = if self.unpriced == 0 { Some(self.known_cost.to_dollars()) } else { None };
        json!({
            "inputTokens": input, "outputTokens": output, "cacheReadTokens": cache_read,
            "cacheWriteTokens": cache_write, "costUsd": cost,
        })
    }

    fn to_row(&self, name: &str) -> Vec<String> {
        let cost = if self.unpriced == 0 {
            format_dollars(self.known_cost)
        } else if self.known_cost.get() == 0 {
            "no price".to_owned()
        } else {
            format!("over {}", format_dollars(self.known_cost))
        };
        let TokenCounts { input, output, cache_read, cache_write, .. } = self.tokens;
        let mut row = vec![name.to_owned(), cost, self.runs.to_string()];
        row.extend([input, output, cache_read, cache_write].map(|count| count.get().to_string()));
        row
    }
}
