//! Made-up sessions, and a table whose rates are whole micro-dollars, so that every expected figure is exact.

use fastrand::Rng;

use crate::{Price, PriceTable, Rates, record::Request, testkit::properties::step::START};

/// Above this prompt the model `large` costs double.
pub(super) const LONG_CONTEXT: u64 = 200_000;

#[derive(Debug, Clone)]
pub(super) struct MadeRun {
    pub(super) session: Option<String>,
    pub(super) repo: &'static str,
    pub(super) has_failed: bool,
    /// In Unix seconds.
    pub(super) end: i64,
    /// What its reported usage has beyond its requests, on the model `large`. With `None` it reports no usage.
    pub(super) rest: Option<u64>,
    pub(super) requests: Vec<MadeRequest>,
}

#[derive(Debug, Clone)]
pub(super) struct MadeRequest {
    pub(super) seq: u32,
    /// In Unix milliseconds. No two requests have the same.
    pub(super) at: i64,
    pub(super) model: &'static str,
    pub(super) lane: &'static str,
    pub(super) thread: Option<&'static str>,
    pub(super) is_fast: bool,
    pub(super) is_for_an_hour: bool,
    pub(super) input: u64,
    pub(super) output: u64,
    pub(super) read: u64,
    pub(super) written: u64,
}

impl MadeRequest {
    pub(super) fn prompt(&self) -> u64 {
        self.input + self.read + self.written
    }
}

/// The micro-dollars for a token of input, of output, of a cache read, of a cache write, and of one for an hour.
pub(super) fn rates(model: &str, prompt: u64, is_fast: bool) -> Option<[u64; 5]> {
    let factor = match model {
        "large" if prompt > LONG_CONTEXT => 6,
        "large" => 3,
        "small" => 1,
        _ => return None,
    };
    Some([10, 50, 1, 13, 20].map(|rate| rate * factor * if is_fast { 4 } else { 1 }))
}

pub(super) struct Table;

impl PriceTable for Table {
    fn price(&self, request: &Request) -> Option<Price> {
        Some(Price::listed(self.rates(request)?.dollars(request.tokens, request.cache_write_1h)))
    }

    fn rates(&self, request: &Request) -> Option<Rates> {
        let micros = rates(&request.model, request.prompt_tokens().get(), request.tier.is_some())?;
        let [input, output, cache_read, cache_write, cache_write_1h] = micros.map(|rate| rate as f64 / 1e6);
        Some(Rates { input, output, cache_read, cache_write, cache_write_1h })
    }
}

/// Runs that are over before [`START`]. With `may_interleave`, a run may begin amid the one before it in its session.
pub(super) fn make(rng: &mut Rng, may_interleave: bool) -> Vec<MadeRun> {
    let mut runs = Vec::new();
    let mut made = 0;
    for nth in 0..14 {
        let session = (nth > 1).then(|| format!("session-{nth}"));
        let has_cache = nth != 2;
        let mut clock = START - 20 * 86_400 + rng.i64(0..86_400);
        let mut model = "large";
        let mut prompt = 20_000;
        for _ in 0..rng.usize(1..6) {
            let began = clock;
            let mut requests = Vec::new();
            let mut seq = 0;
            for _ in 0..rng.usize(0..20) {
                made += 1;
                seq += if rng.u8(..8) == 0 { 400 } else { 1 };
                clock += [1, 20, 20, 20, 100, 299, 301, 3599, 3601][rng.usize(..9)];
                if rng.u8(..10) == 0 {
                    model = ["large", "large", "small", "small", "unpriced"][rng.usize(..5)];
                }
                prompt = if rng.u8(..10) == 0 { prompt / 3 } else { prompt + rng.u64(0..30_000) };
                let read = if has_cache { [0, prompt / 3, prompt * 9 / 10, prompt][rng.usize(..4)] } else { 0 };
                let written = [0, (prompt - read) / 2, prompt - read][rng.usize(..3)];
                let lanes = [("subagent", Some("a")), ("subagent", Some("b")), ("compaction", None), ("other", None)];
                let (lane, thread) = lanes.get(rng.usize(..12)).copied().unwrap_or(("main", None));
                requests.push(MadeRequest {
                    seq,
                    at: clock * 1000 + made % 1000,
                    model,
                    lane,
                    thread,
                    is_fast: rng.u8(..8) == 0,
                    is_for_an_hour: nth % 3 == 0 && rng.u8(..6) == 0,
                    input: prompt - read - written,
                    output: rng.u64(0..2000),
                    read,
                    written,
                });
            }
            clock += 1;
            let rest = rng.bool().then(|| rng.u64(0..5_000_000));
            let repo = if rng.bool() { "shop" } else { "docs" };
            runs.push(MadeRun {
                session: session.clone(),
                repo,
                has_failed: rng.u8(..5) == 0,
                end: clock,
                rest,
                requests,
            });
            if may_interleave && rng.bool() {
                clock = rng.i64(began..=clock);
            }
        }
    }
    runs
}
