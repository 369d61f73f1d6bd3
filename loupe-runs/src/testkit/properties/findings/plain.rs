//! Savings straight from the requests, by the words of the specification. It shares no code with the service.
//!
//! A cost is split in two ways: into `parts` by kind of token, and into `lanes`, such as the main conversation and
//! subagents. The `rest` of each is what no request explains. A *finding* is a cost that could have been saved.

use std::{collections::BTreeMap, ops::Range};

use super::{
    history::{GeneratedRequest, GeneratedRun},
    prices::Tariff,
};

/// The filter of a question about savings or sessions.
#[derive(Debug)]
pub(super) struct Question {
    /// The period in Unix seconds. It consists of whole quarter hours.
    pub(super) period: Range<i64>,
    pub(super) repo: Option<&'static str>,
    pub(super) model: Option<&'static str>,
}

impl Question {
    /// Whether what was paid for `model` at the Unix second `at` counts.
    fn covers(&self, at: i64, model: &str) -> bool {
        self.period.contains(&at) && self.model.is_none_or(|wanted| wanted == model)
    }
}

/// Micro-dollars and counts by their names, such as `cost`, `parts.input` or a kind of finding.
#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Figures(
    /// A figure of 0 is left out, so that equal figures are equal maps.
    BTreeMap<String, u64>,
);

impl Figures {
    pub(super) fn get(&self, name: &str) -> u64 {
        self.0.get(name).copied().unwrap_or(0)
    }

    pub(super) fn add(&mut self, name: &str, amount: u64) {
        if amount > 0 {
            *self.0.entry(name.to_owned()).or_default() += amount;
        }
    }

    fn add_all(&mut self, other: &Self) {
        for (name, &amount) in &other.0 {
            self.add(name, amount);
        }
    }
}

/// What the service must answer to a question.
#[derive(Default)]
pub(super) struct Expected {
    pub(super) total: Figures,
    /// The figures of each session that has any, by its name. A run with no session counts only in the total.
    pub(super) sessions: BTreeMap<String, Figures>,
    /// The total cost if each request to `small` had gone to `large`, at the standard tier.
    pub(super) cost_with_large_for_small: u64,
}

/// What the service must answer to `question`, once it has been sent `runs`.
pub(super) fn answer(runs: &[GeneratedRun], question: &Question) -> Expected {
    let mut expected = Expected::default();
    for run in runs {
        if question.repo.is_some_and(|repo| repo != run.repo) {
            continue;
        }

        let mut figures = Figures::default();
        if let Some(extra_cost) = run.extra_cost
            && question.covers(run.ended_at, "large")
        {
            for name in ["cost", "parts.rest", "lanes.rest"] {
                figures.add(name, extra_cost);
            }
            expected.cost_with_large_for_small += extra_cost;
        }
        let session_requests = requests_of_session(run, runs);
        for request in &run.requests {
            if question.covers(request.at_ms / 1000, request.model) {
                add_request(&mut figures, request, &session_requests);
                expected.cost_with_large_for_small += cost_with_large_for_small(request);
            }
        }
        if run.has_failed {
            figures.add("failed-runs", figures.get("cost"));
        }

        expected.total.add_all(&figures);
        if let Some(session) = &run.session
            && !figures.0.is_empty()
        {
            expected.sessions.entry(session.clone()).or_default().add_all(&figures);
        }
    }
    expected
}

/// The micro-dollars that the tokens of `request` cost at `tariff`, or 0 where its model has no price.
pub(super) fn cost_at(request: &GeneratedRequest, tariff: Tariff<'_>) -> u64 {
    cost_parts(request, tariff).iter().map(|(_, cost)| cost).sum()
}

/// All requests of the session of `run`. A run that names no session stands alone.
fn requests_of_session<'a>(run: &'a GeneratedRun, runs: &'a [GeneratedRun]) -> Vec<&'a GeneratedRequest> {
    if run.session.is_none() {
        return run.requests.iter().collect();
    }
    runs.iter().filter(|other| other.session == run.session).flat_map(|other| &other.requests).collect()
}

fn add_request(figures: &mut Figures, request: &GeneratedRequest, session_requests: &[&GeneratedRequest]) {
    let tariff = request.tariff();
    let cost = cost_at(request, tariff);

    figures.add("requests", 1);
    figures.add("cost", cost);
    figures.add(&format!("lanes.{}", request.lane), cost);
    for (name, part) in cost_parts(request, tariff) {
        figures.add(name, part);
    }

    // Each surcharge is what the request would have saved with a short context, or at the standard tier.
    figures.add("long-context", cost - cost_at(request, Tariff { prompt_tokens: 0, ..tariff }));
    figures.add("fast-tier", cost - cost_at(request, Tariff { is_fast: false, ..tariff }));
    if let Some(rebuild) = cache_rebuild(request, session_requests) {
        figures.add(rebuild.kind, rebuild.cost);
    }
}

fn cost_with_large_for_small(request: &GeneratedRequest) -> u64 {
    let tariff = match request.model {
        "small" => Tariff { model: "large", is_fast: false, ..request.tariff() },
        _ => request.tariff(),
    };
    cost_at(request, tariff)
}

/// The cost of each kind of token, with the name of its figure. A model with no price has no parts.
fn cost_parts(request: &GeneratedRequest, tariff: Tariff<'_>) -> Vec<(&'static str, u64)> {
    let Some(rates) = tariff.rates() else { return Vec::new() };
    let write_rate = if request.caches_for_an_hour { rates.cache_write_1h } else { rates.cache_write };
    vec![
        ("parts.input", request.input * rates.input),
        ("parts.output", request.output * rates.output),
        ("parts.cacheRead", request.cache_read * rates.cache_read),
        ("parts.cacheWrite", request.cache_write * write_rate),
    ]
}

/// A request's payment for context that its thread had sent before.
struct CacheRebuild {
    /// The kind of finding that it counts for.
    kind: &'static str,
    /// The micro-dollars that it cost beyond a read of the cache.
    cost: u64,
}

/// What `request` paid to rebuild the cache, if it did. It is compared with the request before it in its thread.
fn cache_rebuild(request: &GeneratedRequest, session_requests: &[&GeneratedRequest]) -> Option<CacheRebuild> {
    let thread: Vec<_> =
        session_requests.iter().filter(|other| other.lane == request.lane && other.thread == request.thread).collect();
    let previous = thread.iter().filter(|other| other.at_ms < request.at_ms).max_by_key(|other| other.at_ms)?;

    let keeps_context = request.prompt_tokens() >= previous.prompt_tokens();
    let misses_cache = request.cache_read * 2 < previous.prompt_tokens();
    let session_uses_cache = session_requests.iter().any(|other| other.cache_read > 0);
    if !(keeps_context && misses_cache && session_uses_cache) {
        return None;
    }

    // The part of the earlier context that was not read is paid for again, as cache writes first and then as input.
    let rebuilt = previous.prompt_tokens() - request.cache_read;
    let rewritten = rebuilt.min(request.cache_write);
    let no_tokens = GeneratedRequest { input: 0, output: 0, cache_read: 0, cache_write: 0, ..request.clone() };
    let as_paid = GeneratedRequest { input: rebuilt - rewritten, cache_write: rewritten, ..no_tokens };
    let if_cached = GeneratedRequest { cache_read: rebuilt, ..no_tokens };
    let cost = cost_at(&as_paid, request.tariff()) - cost_at(&if_cached, request.tariff());

    let caches_for_an_hour = thread.iter().any(|other| other.caches_for_an_hour && other.cache_write > 0);
    let cache_lifetime_ms = if caches_for_an_hour { 3_600_000 } else { 300_000 };
    let kind = if request.model != previous.model {
        "model-switch"
    } else if request.at_ms - previous.at_ms > cache_lifetime_ms {
        "cache-expired"
    } else {
        "cache-broken"
    };
    Some(CacheRebuild { kind, cost })
}
