//! A year of made-up runs in one project. Their text is drawn from this project's manual, with paths and hashes.

use std::{fmt::Write, sync::Arc};

use anyhow::Result;
use fastrand::Rng;
use loupe_runs::{
    Project, Runs,
    record::Record,
    report::{StateReport, ToolCallBatch},
    store::MemoryStore,
    value::Timestamp,
};
use serde_json::{Value, json};
use uuid::Uuid;

use crate::{
    seed,
    traffic::{ACCOUNT, project},
};

/// A word that the output of ten runs has.
pub(crate) const RARE_WORD: &str = "ECONNRESET";
/// How many runs a card has on average, unless the number of cards is given.
pub(crate) const RUNS_PER_CARD: usize = 5;
const RUNS_PER_BATCH: usize = 2000;
const PROSE: [&str; 4] = [
    include_str!("../../../../docs/reference/bridge-api.md"),
    include_str!("../../../../docs/reference/states.md"),
    include_str!("../../../../docs/using/wrapper.md"),
    include_str!("../../../../LICENSE-APACHE"),
];
const MODELS: [&str; 4] = ["claude-opus-5-5", "claude-sonnet-5", "gpt-5-codex", "claude-haiku-4-5"];

pub(crate) struct Year {
    pub(crate) count: usize,
    cards: usize,
    /// How many runs the batches so far have had.
    made: usize,
    start: Timestamp,
    words: Vec<&'static str>,
    rng: Rng,
}

/// Some runs, as records and as the baseline's two tables take them.
#[derive(Default)]
pub(crate) struct Batch {
    pub(crate) records: Vec<Record>,
    /// Lines for the table `runs`, as `COPY` takes them.
    pub(crate) sums: String,
    /// Lines for the table `texts`.
    pub(crate) texts: String,
}

struct Usage {
    /// The `models` of a report's usage.
    models: Value,
    /// The cost and the four counts of tokens over all models, in the order of the baseline's columns.
    totals: [u64; 5],
}

impl Year {
    pub(crate) fn ending(end: Timestamp, count: usize) -> Self {
        let words = PROSE.iter().flat_map(|text| text.split_whitespace()).filter(|word| !word.contains('\\')).collect();
        let start = end.plus_seconds(-365 * 86_400);
        Self { count, cards: count / RUNS_PER_CARD, made: 0, start, words, rng: Rng::with_seed(1) }
    }

    /// Spreads the runs over about this many cards.
    pub(crate) fn with_cards(self, cards: usize) -> Self {
        Self { cards, ..self }
    }

    /// The next runs, until the year is over. A batch has no records of the view (the copy of the runs in columns), as
    /// after a migration.
    pub(crate) async fn next_batch(&mut self) -> Result<Option<Batch>> {
        let memory = Arc::new(MemoryStore::new());
        let mut runs = Runs::new(Arc::clone(&memory));
        let project = Project::new(project(0).into(), ACCOUNT.into(), "Bench");
        let mut batch = Batch::default();

        for nth in self.made..self.count.min(self.made + RUNS_PER_BATCH) {
            let start = self.start_of(nth);
            let key = self.id().into();
            let body = self.report(nth, start, &mut batch)?;
            runs = runs.with_clock(start);
            runs.report_state(&project, key, &StateReport::from_json(body.to_string().as_bytes())?).await?;
            // One run in ten has tool calls.
            if nth % 10 == 0 {
                let calls = ToolCallBatch::from_json(tool_calls(nth, start).to_string().as_bytes())?;
                runs.reports().tool_calls(&project, key, calls).await?;
            }
            self.made += 1;
        }

        batch.records = seed::records_of(&memory, &["runs"], RUNS_PER_BATCH).await?;
        Ok(if batch.records.is_empty() { None } else { Some(batch) })
    }

    pub(crate) fn start_of(&self, nth: usize) -> Timestamp {
        self.start.plus_seconds((nth * 365 * 86_400 / self.count) as i64)
    }

    /// The report of the `nth` run. It also adds that run's lines to `batch`.
    ///
    /// The runs of a card are within a few days. A run in ten fails.
    pub(crate) fn report(&mut self, nth: usize, start: Timestamp, batch: &mut Batch) -> Result<Value> {
        let number = 1 + nth * self.cards / self.count + self.rng.usize(..self.cards / 200 + 1);
        let card = Uuid::new_v5(&ACCOUNT, &number.to_be_bytes());
        let end = start.plus_seconds(self.rng.i64(20..1800));
        let state = if self.rng.u8(..10) == 0 { "failed" } else { "succeeded" };
        let model = MODELS[self.rng.usize(..3)];
        let title = self.prose(7);
        let output = self.output(nth)?;
        let Usage { models, totals } = self.usage(model);

        let totals = totals.map(|total| total.to_string()).join("\t");
        writeln!(batch.sums, "{nth}\t{end}\t{card}\t{number}\t{model}\t{state}\t{totals}")?;
        writeln!(batch.texts, "{nth}\t{title}\t{output}")?;

        let user = self.rng.u8(..40);
        Ok(json!({
            "state": state, "at": end, "bridgeId": Uuid::from_u128(0x200 + u128::from(user)), "subjectType": "card",
            "subjectId": card, "cardNumber": number, "workKind": (["implement", "review", "fix"][nth % 3]),
            "harness": if model.starts_with("gpt") { "codex" } else { "claude-code" }, "model": model,
            "account": format!("team-{}", user % 4), "sessionId": self.id(), "startedAt": start, "endedAt": end,
            "exitCode": u8::from(state == "failed"), "title": title, "output": output,
            "labels": { "repo": format!("acme/repo-{}", number % 30), "user": format!("user-{user}"), "branch": format!("card-{number}") },
            "usage": { "source": "reported", "models": models },
        }))
    }

    fn output(&mut self, nth: usize) -> Result<String> {
        let length = self.rng.usize(10..130);
        let mut output = self.prose(length);
        let file = self.prose(1);
        let line = self.rng.u16(..900);
        let commit = self.rng.u32(..1 << 28);
        write!(output, " Changed src/{file}.rs:{line} in {commit:07x}.")?;
        // One run in each tenth of the year gets the rare word. Its place there is arbitrary.
        if nth % (self.count / 10).max(1) == 77 {
            write!(output, " Error: read {RARE_WORD}")?;
        }
        Ok(output)
    }

    /// What a run of `model` has used. Three runs in ten also use a second model.
    fn usage(&mut self, model: &str) -> Usage {
        let mut names = vec![model];
        if self.rng.u8(..10) < 3 {
            names.push(MODELS[3]);
        }

        let mut usage = Usage { models: json!({}), totals: [0; 5] };
        for name in names {
            let amounts = [5_000_000, 40_000, 30_000, 4_000_000, 200_000].map(|most| self.rng.u64(..most));
            let [micro_usd, input, output, cache_read, cache_write] = amounts;
            usage.models[name] = json!({
                "costUsd": micro_usd as f64 / 1e6, "inputTokens": input, "outputTokens": output,
                "cacheReadTokens": cache_read, "cacheWriteTokens": cache_write,
            });
            for (total, amount) in usage.totals.iter_mut().zip(amounts) {
                *total += amount;
            }
        }
        usage
    }

    /// A text of `length` words, put together from stretches of four words of the manual.
    fn prose(&mut self, length: usize) -> String {
        let mut words = Vec::new();
        while words.len() < length {
            let start = self.rng.usize(..self.words.len() - 4);
            words.extend_from_slice(&self.words[start..start + 4]);
        }
        words[..length].join(" ")
    }

    fn id(&mut self) -> Uuid {
        Uuid::from_u128(self.rng.u128(..))
    }
}

/// The batch of a run that has tool calls.
pub(crate) fn tool_calls(nth: usize, start: Timestamp) -> Value {
    let mut calls = Vec::new();
    for (seq, tool) in (1..).zip(["Bash", "Read", "Edit", "Grep"]) {
        calls.push(json!({
            "seq": seq, "tool": tool, "startedAt": start, "durationMs": nth % 9000, "inSubagent": false, "signatures": [],
        }));
    }
    json!({ "calls": calls })
}
