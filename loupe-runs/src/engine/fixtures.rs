//! Runs, reports and requests for the unit tests of the rules.

use super::{liveness, requests, transition};
use crate::{
    Price, PriceTable, Project, Rates,
    record::{Flags, ModelUsage, Request, RequestChunk, Run, TokenCounts, Usage, UsageSource},
    report::{Inventory, StateReport},
    value::{
        State::{Lost, TimedOut},
        *,
    },
};

pub(crate) fn at(second: i64) -> Timestamp {
    Timestamp::from_unix_seconds(second)
}

/// A report of `state`, dated at second 1 of the bridge's clock.
pub(crate) fn report(state: State) -> StateReport {
    let id = uuid::Uuid::max();
    let report = StateReport::builder(id.into(), Subject::card(id.into(), 7.try_into().unwrap()), state, at(1));
    report.session(id.into()).started_at(at(0)).ended_at(at(1)).build().unwrap()
}

/// A run that went through `states`. The server sets `timed-out` and `lost`, and reports set the others.
pub(crate) fn run_through(states: &[State]) -> Run {
    // Reports arrive at second 10. By second 1000 the bridge, which sends no heartbeat, is quiet.
    let mut run = transition::create(&project(), RunKey::random(), &report(states[0]), at(10));
    for &state in &states[1..] {
        let has_changed = match state {
            TimedOut => liveness::time_out(&mut run, None, None, Flags::default().quiet_period(), at(1000)),
            Lost => liveness::reconcile(&mut run, &Inventory::new(), at(1000)),
            _ => transition::apply(&mut run, &report(state), at(10)),
        };
        assert!(has_changed);
    }
    run
}

pub(crate) fn project() -> Project {
    Project::new(ProjectId::random(), AccountId::random(), "Website")
}

/// A usage of the one model `opus`.
pub(crate) fn usage(source: UsageSource, tokens: TokenCounts, micros: Option<u64>) -> Usage {
    Usage::new(source).with_model("opus", ModelUsage::new(tokens, micros.map(MicroUsd::new))).unwrap()
}

/// A request of the main conversation to `opus`, which states no cost.
pub(crate) fn request(second: i64, tokens: TokenCounts) -> Request {
    Request::new(1.try_into().unwrap(), at(second), "opus".parse().unwrap(), tokens)
}

/// A request whose prompt reads and writes so many tokens of the cache, and has no others.
pub(crate) fn cached(second: i64, read: u64, written: u64) -> Request {
    request(second, TokenCounts::new(0, 0).cache_read(read).cache_write(written))
}

/// Numbers `sent` from 1, and prices them.
pub(crate) fn chunk_of(sent: impl IntoIterator<Item = Request>, prices: &dyn PriceTable) -> RequestChunk {
    let mut chunk =
        RequestChunk { project: ProjectId::random(), run: RunId::random(), number: 0, requests: Vec::new() };
    for (seq, request) in (1..).zip(sent) {
        let arrival = request.at;
        requests::put(&mut chunk, &Request { seq: RequestSeq::try_from(seq).unwrap(), ..request }, prices, arrival);
    }
    chunk
}

/// A table in which each request has this price, and no model has rates.
pub(crate) struct FlatPrice(pub(crate) Price);

impl PriceTable for FlatPrice {
    fn price(&self, _: &Request) -> Option<Price> {
        Some(self.0)
    }
}

/// A table in which a cache read costs one micro-dollar for each token, and all else eleven. A prompt of over 200,000
/// tokens doubles that.
pub(crate) struct RoundRates;

impl PriceTable for RoundRates {
    fn price(&self, request: &Request) -> Option<Price> {
        Some(Price::listed(self.rates(request)?.dollars(request.tokens, request.cache_write_1h)))
    }

    fn rates(&self, request: &Request) -> Option<Rates> {
        let unit = if request.prompt_tokens().get() > 200_000 { 2e-6 } else { 1e-6 };
        Some(Rates { cache_read: unit, ..Rates::new(11.0 * unit, 11.0 * unit) })
    }
}
