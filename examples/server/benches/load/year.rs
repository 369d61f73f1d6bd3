//! A year of made-up runs in one project. Their text is drawn from this project's manual, with paths and hashes.

use std::{fmt::Write, sync::Arc};

use anyhow::Result;
use fastrand::Rng;
use loupe_runs::{
    Project, Runs,
    record::Record,
    report::{StateReport, ToolCallBatch},
    store::{MemoryStore, Scan, Store, Table},
    value::Timestamp,
};
use serde_json::{Value, json};
use uuid::Uuid;

use crate::traffic::{ACCOUNT, project};

/// Ten runs have it.
pub(crate) const RARE_WORD: &str = "ECONNRESET";
/// On average, unless the number of cards is given.
pub(crate) const RUNS_OF_A_CARD: usize = 5;
const PROSE: [&str; 4] = [
    include_str!("../../../../docs/operating.md"),
    include_str!("../../../../docs/states.md"),
    include_str!("../../../../docs/wrapper.md"),
    include_str!("../../../../LICENSE-APACHE"),
];
const MODELS: [&str; 4] = ["claude-opus-5-5", "claude-sonnet-5", "gpt-5-codex", "claude-haiku-4-5"];

pub(crate) struct Year {
    pub(crate) count: usize,
    cards: usize,
    made: usize,
    start: Timestamp,
    words: Vec<&'static str>,
    random: Rng,
}

/// Some runs, as records and as the baseline's two tables take them.
#[derive(Default)]
pub(crate) struct Batch {
    pub(crate) records: Vec<Record>,
    pub(crate) sums: String,
    pub(crate) texts: String,
}

impl Year {
    pub(crate) fn ending(end: Timestamp, count: usize) -> Self {
        let words = PROSE.iter().flat_map(|text| text.split_whitespace()).filter(|word| !word.contains('\\')).collect();
        let start = end.plus_seconds(-365 * 86_400);
        Self { count, cards: count / RUNS_OF_A_CARD, made: 0, start, words, random: Rng::with_seed(1) }
    }

    /// Spreads the runs over about this many cards.
    pub(crate) fn with_cards(self, cards: usize) -> Self {
        Self { cards, ..self }
    }

    /// It has no word of the derived view, as after a migration.
    pub(crate) async fn next_batch(&mut self) -> Result<Option<Batch>> {
        let (memory, mut batch) = (Arc::new(MemoryStore::new()), Batch::default());
        let (mut runs, project) =
            (Runs::new(Arc::clone(&memory)), Project::new(project(0).into(), ACCOUNT.into(), "Bench"));
        for nth in self.made..self.count.min(self.made + 2000) {
            let start = self.start_of(nth);
            let (key, body) = (self.id().into(), self.report(nth, start, &mut batch)?);
            runs = runs.with_clock(start);
            runs.report_state(&project, key, &StateReport::from_json(body.to_string().as_bytes())?).await?;
            if nth % 10 == 0 {
                let calls = ToolCallBatch::from_json(tool_calls(nth, start).to_string().as_bytes())?;
                runs.reports().tool_calls(&project, key, calls).await?;
            }
            self.made += 1;
        }
        for table in Table::ALL.iter().filter(|table| table.name() == "runs") {
            let mut runs = memory.scan(&Scan::new(table.key(), []).limited_to(2000)).await?;
            runs.sort_by_key(|stored| stored.sequence);
            batch.records.extend(runs.into_iter().map(|stored| stored.record));
        }
        Ok((!batch.records.is_empty()).then_some(batch))
    }

    pub(crate) fn start_of(&self, nth: usize) -> Timestamp {
        self.start.plus_seconds((nth * 365 * 86_400 / self.count) as i64)
    }

    /// The runs of a card are within a few days. A run in ten fails, and three in ten use a second model.
    pub(crate) fn report(&mut self, nth: usize, start: Timestamp, batch: &mut Batch) -> Result<Value> {
        let number = 1 + nth * self.cards / self.count + self.random.usize(..self.cards / 200 + 1);
        let (card, end) =
            (Uuid::new_v5(&ACCOUNT, &number.to_be_bytes()), start.plus_seconds(self.random.i64(20..1800)));
        let (state, model) =
            (if self.random.u8(..10) == 0 { "failed" } else { "succeeded" }, MODELS[self.random.usize(..3)]);
        let (title, length) = (self.prose(7), self.random.usize(10..130));
        let mut output = self.prose(length);
        write!(
            output,
            " Changed src/{}.rs:{} in {:07x}.",
            self.prose(1),
            self.random.u16(..900),
            self.random.u32(..1 << 28)
        )?;
        if nth % (self.count / 10).max(1) == 77 {
            write!(output, " Error: read {RARE_WORD}")?;
        }

        let (mut models, mut sums) = (json!({}), [0; 5]);
        for name in [model, MODELS[3]].into_iter().take(1 + usize::from(self.random.u8(..10) < 3)) {
            let share = [5_000_000, 40_000, 30_000, 4_000_000, 200_000].map(|most| self.random.u64(..most));
            models[name] = json!({
                "costUsd": share[0] as f64 / 1e6, "inputTokens": share[1], "outputTokens": share[2],
                "cacheReadTokens": share[3], "cacheWriteTokens": share[4],
            });
            sums.iter_mut().zip(share).for_each(|(sum, more)| *sum += more);
        }
        writeln!(
            batch.sums,
            "{nth}\t{end}\t{card}\t{number}\t{model}\t{state}\t{}",
            sums.map(|it| it.to_string()).join("\t")
        )?;
        writeln!(batch.texts, "{nth}\t{title}\t{output}")?;

        let user = self.random.u8(..40);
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

    /// Stretches of a few words each.
    fn prose(&mut self, words: usize) -> String {
        let starts: Vec<_> = (0..words.div_ceil(4)).map(|_| self.random.usize(..self.words.len() - 4)).collect();
        Vec::from_iter(starts.into_iter().flat_map(|at| self.words[at..at + 4].iter().copied()).take(words)).join(" ")
    }

    fn id(&mut self) -> Uuid {
        Uuid::from_u128(self.random.u128(..))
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
