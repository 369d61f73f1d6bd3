//! A year of made-up sessions at a terminal, as records for the stores and as rows for the baseline.

use std::{fmt::Write, sync::Arc};

use anyhow::Result;
use fastrand::Rng;
use loupe_runs::{
    PriceTable, Project, Runs,
    record::{Lane, Record, Request, TokenCounts},
    report::{ImportBatch, ImportedRun, StateReport},
    store::MemoryStore,
    value::{ExitCode, Labels, MicroUsd, Output, RunKey, State, Subject, Timestamp},
};
use loupe_runs_agents::prices::Prices;
use uuid::Uuid;

use crate::{
    seed,
    traffic::{ACCOUNT, project},
};

const RUNS_PER_BATCH: usize = 2000;
const MODELS: [&str; 3] = ["claude-opus-4-5", "claude-sonnet-4-5", "claude-haiku-4-5"];
/// The first session, which has 250 runs of 20 requests.
pub(super) const LONG_SESSION: Uuid = Uuid::from_u128(0x10);

pub(super) struct Prompts {
    rng: Rng,
    start: Timestamp,
    now: Timestamp,
    /// How many runs the year is to have.
    count: usize,
    /// How many runs the batches so far have had.
    made: usize,
    prices: Prices,
}

pub(super) struct Batch {
    pub(super) records: Vec<Record>,
    /// One line for each request, as `COPY` takes it.
    pub(super) rows: String,
}

/// A session as it goes on.
struct ScriptedSession {
    id: Uuid,
    now: Timestamp,
    model: &'static str,
    context_tokens: u64,
    is_cache_cold: bool,
}

impl Prompts {
    pub(super) fn ending(now: Timestamp, count: usize) -> Self {
        let start = now.plus_seconds(-364 * 86_400);
        Self { rng: Rng::with_seed(7), start, now, count, made: 0, prices: Prices::default() }
    }

    pub(super) async fn next_batch(&mut self) -> Result<Option<Batch>> {
        let mut imported = Vec::new();
        let mut rows = String::new();
        while imported.len() < RUNS_PER_BATCH && self.made < self.count {
            let is_long = self.made == 0;
            let id = if is_long { LONG_SESSION } else { Uuid::from_u128(self.rng.u128(..)) };
            let now = self.start.plus_seconds((self.made * 360 * 86_400 / self.count) as i64);
            let mut session = ScriptedSession {
                id,
                now,
                model: MODELS[self.rng.usize(..2)],
                context_tokens: 15_000,
                is_cache_cold: true,
            };
            let prompts = if is_long { 250 } else { self.rng.usize(1..10) };
            for _ in 0..prompts {
                let count = if is_long { 20 } else { self.rng.u32(1..40) };
                imported.push(self.prompt(&mut session, count, &mut rows)?);
                self.made += 1;
            }
        }
        if imported.is_empty() {
            return Ok(None);
        }

        let memory = Arc::new(MemoryStore::new());
        let runs = Runs::new(Arc::clone(&memory)).with_clock(self.now).with_prices(self.prices.clone());
        let project = Project::new(project(0).into(), ACCOUNT.into(), "Bench");
        let count = imported.len();
        runs.reports().import(&project, &ImportBatch::new(imported)).await?;
        Ok(Some(Batch { records: seed::records_of(&memory, &["runs", "requests"], count).await?, rows }))
    }

    /// The session's next run, with `count` requests. Their lines are added to `rows`.
    fn prompt(&mut self, session: &mut ScriptedSession, count: u32, rows: &mut String) -> Result<ImportedRun> {
        // One pause in five is longer than the 300 s for which a cache lives. One prompt in 20 chooses its model anew.
        let pause = if self.rng.u8(..5) == 0 { self.rng.i64(400..4000) } else { self.rng.i64(5..200) };
        session.now = session.now.plus_seconds(pause);
        session.is_cache_cold |= pause > 300;
        if self.rng.u8(..20) == 0 {
            session.model = MODELS[self.rng.usize(..3)];
            session.is_cache_cold = true;
        }
        let started_at = session.now;
        let has_failed = self.rng.u8(..40) == 0;
        let mut requests = Vec::new();
        for seq in 1..=count {
            let request = self.request(session, seq)?;
            self.write_row(rows, session, &request, has_failed)?;
            requests.push(request);
        }

        let mut labels = Labels::new();
        labels.insert("user".parse()?, format!("user-{}", session.id.as_u128() % 25).parse()?)?;
        labels.insert("repo".parse()?, format!("acme/repo-{}", session.id.as_u128() % 12).parse()?)?;
        let state = if has_failed { State::Failed } else { State::Succeeded };
        let report = StateReport::builder(
            ImportedRun::BRIDGE,
            Subject::new("session".parse()?, session.id.into(), None)?,
            state,
            session.now,
        )
        .labels(&labels)
        .harness("claude-code".parse()?)
        .harness_session(session.id.to_string().parse()?)
        .started_at(started_at)
        .ended_at(session.now)
        .exit_code(if has_failed { 1.try_into()? } else { ExitCode::SUCCESS })
        .output(Output::default());
        Ok(ImportedRun::new(RunKey::random(), report.build()?)?.with_requests(requests))
    }

    fn request(&mut self, session: &mut ScriptedSession, seq: u32) -> Result<Request> {
        session.now = session.now.plus_seconds(self.rng.i64(2..20));
        let output = self.rng.u64(50..900);
        // One request in 12 is a subagent's.
        if self.rng.u8(..12) == 0 {
            let tokens = TokenCounts::new(5, output).cache_read(self.rng.u64(8000..20_000)).cache_write(2000);
            let mut request = Request::new(seq.try_into()?, session.now, MODELS[2].parse()?, tokens);
            request.lane = Lane::Subagent;
            return Ok(request);
        }
        // The context is compacted.
        if session.context_tokens > 260_000 {
            session.context_tokens = 20_000;
        }
        let read = if session.is_cache_cold { 0 } else { session.context_tokens };
        session.context_tokens += self.rng.u64(300..3000);
        // One request in 250 loses its cache with no pause and no change of model.
        session.is_cache_cold = self.rng.u8(..250) == 0;
        let tokens = TokenCounts::new(4, output).cache_read(read).cache_write(session.context_tokens - read);
        Ok(Request::new(seq.try_into()?, session.now, session.model.parse()?, tokens))
    }

    /// Adds the line of one request to `rows`. The baseline gets the request's prices for free, as columns.
    fn write_row(
        &self,
        rows: &mut String,
        session: &ScriptedSession,
        request: &Request,
        has_failed: bool,
    ) -> Result<()> {
        let rates = self.prices.rates(request).unwrap_or_default();
        let cost = MicroUsd::from_dollars(rates.dollars(request.tokens, request.cache_write_1h))?.get();
        // A request without tokens has the base rates, with no surcharge for a long context.
        let mut small = request.clone();
        small.tokens = TokenCounts::default();
        let at_base = self.prices.rates(&small).unwrap_or_default().dollars(request.tokens, request.cache_write_1h);
        let TokenCounts { input, output, cache_read, cache_write, .. } = request.tokens;
        write!(rows, "{}\t{}\t{}\t{}\t{has_failed}", session.id, request.lane as u8, request.at, request.model)?;
        write!(rows, "\t{input}\t{output}\t{cache_read}\t{cache_write}\t{cost}\t{:.0}", at_base * 1e6)?;
        let [input_rate, output_rate, read_rate, write_rate] =
            [rates.input, rates.output, rates.cache_read, rates.cache_write].map(|rate| (rate * 1e6) as f32);
        writeln!(rows, "\t{input_rate}\t{output_rate}\t{read_rate}\t{write_rate}")?;
        Ok(())
    }
}
