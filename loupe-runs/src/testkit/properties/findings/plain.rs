//! Savings straight from the requests, by the words of the specification. It shares no code with the tallies.

use std::{collections::BTreeMap, ops::Range};

use super::history::{MadeRequest, MadeRun, rates};

#[derive(Debug)]
pub(super) struct Question {
    /// In Unix seconds, of whole quarter hours.
    pub(super) period: Range<i64>,
    pub(super) repo: Option<&'static str>,
    pub(super) model: Option<&'static str>,
}

/// Micro-dollars and counts, each under the name that the comparison knows it by. None is 0.
pub(super) type Figures = BTreeMap<String, u64>;

/// The figures of each session, and under `None` those of runs with none.
pub(super) fn figures(runs: &[MadeRun], question: &Question) -> BTreeMap<Option<String>, Figures> {
    let mut sessions = BTreeMap::<_, Figures>::new();
    for (place, run) in runs.iter().enumerate() {
        if question.repo.is_some_and(|repo| repo != run.repo) {
            continue;
        }
        let counts = |second, model| question.period.contains(&second) && question.model.is_none_or(|it| it == model);
        let mut add = |name: &str, amount: u64| {
            if amount > 0 {
                *sessions.entry(run.session.clone()).or_default().entry(name.to_owned()).or_default() += amount;
            }
        };
        if let Some(rest) = run.rest.filter(|_| counts(run.end, "large")) {
            for name in ["cost", "parts.rest", "lanes.rest"] {
                add(name, rest);
            }
            add("failed-runs", if run.has_failed { rest } else { 0 });
        }

        let is_of_the_session =
            |&(other, it): &(usize, &MadeRun)| other == place || (it.session.is_some() && it.session == run.session);
        let of_session: Vec<_> =
            runs.iter().enumerate().filter(is_of_the_session).flat_map(|(_, it)| &it.requests).collect();
        for request in run.requests.iter().filter(|request| counts(request.at / 1000, request.model)) {
            add("requests", 1);
            let Some(parts) = parts(request, request.model, request.prompt(), request.is_fast) else { continue };
            let cost: u64 = parts.iter().sum();
            add("cost", cost);
            add(&format!("lanes.{}", request.lane), cost);
            add("failed-runs", if run.has_failed { cost } else { 0 });
            for (name, part) in ["input", "output", "cacheRead", "cacheWrite"].iter().zip(parts) {
                add(&format!("parts.{name}"), part);
            }
            add("long-context", cost - cost_of(request, request.model, 0, request.is_fast));
            add("fast-tier", cost - cost_of(request, request.model, request.prompt(), false));
            if let Some((kind, cost)) = rebuild(request, &of_session) {
                add(kind, cost);
            }
            if request.model == "small" {
                add("replaced", cost);
                add("instead", cost_of(request, "large", request.prompt(), false));
            }
        }
    }
    sessions
}

/// What a request costs by the rates of `model` for a prompt of the size `prompt`; 0 where it has none.
pub(super) fn cost_of(request: &MadeRequest, model: &str, prompt: u64, is_fast: bool) -> u64 {
    parts(request, model, prompt, is_fast).into_iter().flatten().sum()
}

fn parts(request: &MadeRequest, model: &str, prompt: u64, is_fast: bool) -> Option<[u64; 4]> {
    let [input, output, read, write, write_for_an_hour] = rates(model, prompt, is_fast)?;
    let write = if request.is_for_an_hour { write_for_an_hour } else { write };
    Some([request.input * input, request.output * output, request.read * read, request.written * write])
}

fn rebuild(request: &MadeRequest, of_session: &[&MadeRequest]) -> Option<(&'static str, u64)> {
    let thread = || of_session.iter().filter(|other| (other.lane, other.thread) == (request.lane, request.thread));
    let predecessor = thread().filter(|other| other.at < request.at).max_by_key(|other| other.at)?;
    let is_rebuild = request.prompt() >= predecessor.prompt() && request.read * 2 < predecessor.prompt();
    if !is_rebuild || of_session.iter().all(|other| other.read == 0) {
        return None;
    }
    let rebuilt = predecessor.prompt() - request.read;
    let written = rebuilt.min(request.written);
    let paid_for = MadeRequest { input: rebuilt - written, output: 0, read: 0, written, ..request.clone() };
    let if_read = MadeRequest { input: 0, output: 0, read: rebuilt, written: 0, ..request.clone() };
    let [paid, if_read] = [paid_for, if_read].map(|it| cost_of(&it, request.model, request.prompt(), request.is_fast));

    let life = if thread().any(|other| other.is_for_an_hour && other.written > 0) { 3_600_000 } else { 300_000 };
    let kind = if request.model != predecessor.model {
        "model-switch"
    } else if request.at - predecessor.at > life {
        "cache-expired"
    } else {
        "cache-broken"
    };
    Some((kind, paid - if_read))
}
