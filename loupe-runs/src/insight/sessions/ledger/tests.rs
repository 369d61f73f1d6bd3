//! What a ledger says of its own size, by which a question stays within its memory.

use super::*;
use crate::{
    engine::fixtures::{RoundRates, cached, chunk_of, run_through},
    value::{SessionId, State},
    view::{Draft, Selection},
};

/// A ledger of so many sessions. Each has one run, whose requests are an hour apart, so that each is a stretch of its
/// own: a series of requests with no long pause.
fn ledger_of(shard: &Shard, sessions: i64, requests: i64) -> SessionLedger<'_> {
    let mut draft = Draft::new(Parts::ALL);
    for sequence in 1..=sessions {
        let mut run = run_through(&[State::Stopped]);
        run.session = Some(SessionId::random());
        run.count_requests(&chunk_of((0..requests).map(|nth| cached(nth * 3600, 1, 1)), &RoundRates), &RoundRates);
        run.recompute_usage();
        draft.add_run(sequence, &run);
    }
    let mut ledger = SessionLedger::new(Scope { period: 0..=u64::MAX, only_model: None, replaced_model: None }, shard);
    ledger.count(&Selection::default().select(draft.finish()));
    ledger
}

#[test]
fn a_ledger_grows_by_a_few_hundred_bytes_for_a_session_and_about_a_hundred_for_a_stretch() {
    let shard = Shard::default();
    let bytes_per_session = ledger_of(&shard, 100, 0).size() / 100;
    let bytes_per_stretch = ledger_of(&shard, 1, 100).size() / 100;
    assert!((size_of::<Figures>()..1000).contains(&bytes_per_session), "{bytes_per_session}");
    assert!((50..200).contains(&bytes_per_stretch), "{bytes_per_stretch}");
}

#[test]
fn only_a_ledger_of_several_sessions_can_be_split() {
    let shard = Shard::default();
    assert_eq!([1, 2].map(|sessions| ledger_of(&shard, sessions, 1).can_be_split()), [false, true]);
}

#[test]
fn a_ledger_without_requests_needs_no_second_walk() {
    let shard = Shard::default();
    assert_eq!([0, 1].map(|requests| ledger_of(&shard, 1, requests).has_requests()), [false, true]);
}
