//! Generates the runs of random sessions, with their requests.

use fastrand::Rng;

use super::prices::Tariff;
use crate::testkit::properties::{
    random::RngExt,
    step::{DAY, START},
};

/// The Unix second from which sessions begin, each within a day.
pub(super) const HISTORY_START: i64 = START - 20 * DAY;

/// The seconds between two requests. Some lie just within and just beyond the two lifetimes of the cache.
const PAUSES: [i64; 9] = [1, 20, 20, 20, 100, 299, 301, 3599, 3601];

#[derive(Debug, Clone)]
pub(super) struct GeneratedRun {
    pub(super) session: Option<String>,
    pub(super) repo: &'static str,
    pub(super) has_failed: bool,
    /// Its end, in Unix seconds.
    pub(super) ended_at: i64,
    /// The micro-dollars that its reported usage has beyond its requests, on the model `large`. With `None` it reports
    /// no usage.
    pub(super) extra_cost: Option<u64>,
    pub(super) requests: Vec<GeneratedRequest>,
}

#[derive(Debug, Clone)]
pub(super) struct GeneratedRequest {
    pub(super) seq: u32,
    /// Its time, in Unix milliseconds. No two requests have the same.
    pub(super) at_ms: i64,
    pub(super) model: &'static str,
    pub(super) lane: &'static str,
    pub(super) thread: Option<&'static str>,
    pub(super) is_fast: bool,
    /// Whether what it writes stays in the cache for an hour, and not for five minutes.
    pub(super) caches_for_an_hour: bool,
    pub(super) input: u64,
    pub(super) output: u64,
    pub(super) cache_read: u64,
    pub(super) cache_write: u64,
}

impl GeneratedRequest {
    /// The size of its context: all tokens that it sends to the model.
    pub(super) fn prompt_tokens(&self) -> u64 {
        self.input + self.cache_read + self.cache_write
    }

    /// The tariff at which this request was paid.
    pub(super) fn tariff(&self) -> Tariff<'static> {
        Tariff { model: self.model, prompt_tokens: self.prompt_tokens(), is_fast: self.is_fast }
    }
}

/// How the runs of one session lie in time.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum RunOrder {
    /// Each run begins after the one before it has ended.
    Sequential,
    /// A run may begin in the midst of the one before it.
    Interleaved,
}

/// The runs of 14 sessions, which are all over before [`START`].
pub(super) fn generate(rng: &mut Rng, order: RunOrder) -> Vec<GeneratedRun> {
    let mut runs = Vec::new();
    let mut request_count = 0;
    for number in 0..14 {
        let mut session = SessionGenerator {
            // The runs of the first two name no session.
            name: if number < 2 { None } else { Some(format!("session-{number}")) },
            // One session never reads the cache, and so can have no rebuild of it.
            reads_cache: number != 2,
            may_cache_for_an_hour: number % 3 == 0,
            now: HISTORY_START + rng.i64(0..DAY),
            model: "large",
            prompt_tokens: 20_000,
            request_count: &mut request_count,
        };
        for _ in 0..rng.usize(1..6) {
            let run_start = session.now;
            runs.push(session.next_run(rng));
            if order == RunOrder::Interleaved && rng.bool() {
                session.now = rng.i64(run_start..=session.now);
            }
        }
    }
    runs
}

/// The state of a session between two of its requests.
struct SessionGenerator<'a> {
    name: Option<String>,
    reads_cache: bool,
    may_cache_for_an_hour: bool,
    /// The time, in Unix seconds.
    now: i64,
    model: &'static str,
    prompt_tokens: u64,
    /// The number of requests so far, in all sessions. It gives each request its own millisecond.
    request_count: &'a mut i64,
}

impl SessionGenerator<'_> {
    fn next_run(&mut self, rng: &mut Rng) -> GeneratedRun {
        let mut requests = Vec::new();
        let mut seq = 0;
        for _ in 0..rng.usize(0..20) {
            // A record has room for 500 values of `seq`, so the gaps spread a run's requests over several records.
            seq += if rng.one_in(8) { 400 } else { 1 };
            requests.push(self.next_request(rng, seq));
        }
        self.now += 1;

        let extra_cost = if rng.bool() { Some(rng.u64(0..5_000_000)) } else { None };
        let repo = if rng.bool() { "shop" } else { "docs" };
        let has_failed = rng.one_in(5);
        GeneratedRun { session: self.name.clone(), repo, has_failed, ended_at: self.now, extra_cost, requests }
    }

    fn next_request(&mut self, rng: &mut Rng, seq: u32) -> GeneratedRequest {
        *self.request_count += 1;
        self.now += rng.pick(&PAUSES);
        if rng.one_in(10) {
            self.model = rng.pick(&["large", "large", "small", "small", "unpriced"]);
        }
        // The context grows, until now and then it shrinks as after a compaction.
        if rng.one_in(10) {
            self.prompt_tokens /= 3;
        } else {
            self.prompt_tokens += rng.u64(0..30_000);
        }

        let prompt = self.prompt_tokens;
        // A request that reads under half of the context before it rebuilds the cache. The shares lie on both sides.
        let cache_read = if self.reads_cache { rng.pick(&[0, prompt / 3, prompt * 9 / 10, prompt]) } else { 0 };
        let uncached = prompt - cache_read;
        let cache_write = rng.pick(&[0, uncached / 2, uncached]);
        let (lane, thread) = match rng.usize(..12) {
            0 => ("subagent", Some("a")),
            1 => ("subagent", Some("b")),
            2 => ("compaction", None),
            3 => ("other", None),
            _ => ("main", None),
        };

        GeneratedRequest {
            seq,
            at_ms: self.now * 1000 + *self.request_count % 1000,
            model: self.model,
            lane,
            thread,
            is_fast: rng.one_in(8),
            caches_for_an_hour: self.may_cache_for_an_hour && rng.one_in(6),
            input: uncached - cache_write,
            output: rng.u64(0..2000),
            cache_read,
            cache_write,
        }
    }
}
