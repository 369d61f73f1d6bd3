//! The stretches and the findings of one chunk's tally.

use super::*;
use crate::{
    Price,
    engine::fixtures::{FlatPrice, RoundRates, cached, chunk_of},
};

fn tally(requests: impl IntoIterator<Item = Request>, prices: &dyn PriceTable, cut: Cut) -> ChunkTally {
    ChunkTally::of(&chunk_of(requests, prices), prices, cut)
}

#[test]
fn a_stretch_ends_at_a_pause_of_over_five_minutes_unless_each_request_is_to_be_one() {
    let first_seqs = |cut| {
        let stretches = tally([0, 300, 601].map(|second| cached(second, 100, 0)), &RoundRates, cut).stretches;
        stretches.iter().map(|stretch| stretch.first_seq).collect::<Vec<_>>()
    };
    // The second request comes after exactly 300 seconds, and the third after 301 more.
    assert_eq!(first_seqs(Cut::AtPauses), [1, 3]);
    assert_eq!(first_seqs(Cut::AtEachRequest), [1, 2, 3]);
}

#[test]
fn a_group_counts_each_rebuild_and_has_no_finding_for_the_base_and_standard_tiers() {
    // The second and third requests write 100 tokens that they could have read: at 11 micro-dollars each, and not 1.
    let requests = [cached(0, 100, 0), cached(1, 0, 100), cached(2, 0, 100)];
    let rebuilds =
        GroupFinding { kind: FindingKind::CacheBroken, requests: 2, cost: MicroUsd::new(2 * 100 * (11 - 1)) };
    assert_eq!(tally(requests, &RoundRates, Cut::AtPauses).groups[0].findings, [rebuilds]);
}

#[test]
fn a_table_without_rates_splits_no_cost_into_parts() {
    let tally = tally([cached(0, 100, 0)], &FlatPrice(Price::listed(1.0)), Cut::AtPauses);
    assert_eq!(tally.groups[0].parts, None);
    assert!(tally.awaits_prices);
}

#[test]
fn the_stored_number_of_a_conversation_never_changes() {
    let of_subagent = Request { lane: Lane::Subagent, thread: "a".parse().ok(), ..cached(0, 0, 0) };
    assert_eq!(conversation_of(&cached(0, 0, 0)), 0);
    // The first 48 bits of the version 5 UUID of `subagent a`.
    assert_eq!(conversation_of(&of_subagent), 0xc0a9_1430_90aa);
}
