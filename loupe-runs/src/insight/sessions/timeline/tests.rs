//! The points and the marks of made-up sessions.
//!
//! `cached(second, read, written)` is a request that reads and writes so many tokens of the cache. A read costs one
//! micro-dollar for each token.

use super::{MarkKind::*, *};
use crate::engine::fixtures::{RoundRates, cached, chunk_of};

fn timeline(requests: impl IntoIterator<Item = Request>) -> Timeline {
    let chunk = chunk_of(requests, &RoundRates);
    Timeline::of(chunk.requests.into_iter().map(|priced| RunRequest { run: chunk.run, priced }).collect(), &RoundRates)
}

/// The kind of each mark, and the position of its request.
fn marks(requests: impl IntoIterator<Item = Request>) -> Vec<(MarkKind, u64)> {
    timeline(requests).marks.iter().map(|mark| (mark.kind, mark.request)).collect()
}

fn in_lane(lane: Lane, request: Request) -> Request {
    Request { lane, ..request }
}

#[test]
fn a_point_of_several_requests_has_the_position_of_its_first() {
    let points = timeline((0..600).map(|second| cached(second, 1, 0))).points;
    // 600 requests make 200 points of three each.
    assert_eq!([0, 1, 199].map(|index| points[index].request), [1, 4, 598]);
}

#[test]
fn the_context_is_the_main_conversations_and_other_lanes_cost_aside() {
    let points = timeline([cached(0, 100, 0), in_lane(Lane::Subagent, cached(1, 500, 0))]).points;
    assert_eq!((points[0].context_tokens, points[0].aside), (Some(Count::new(100)), MicroUsd::ZERO));
    assert_eq!((points[1].context_tokens, points[1].aside), (None, MicroUsd::new(500)));
}

#[test]
fn of_over_a_hundred_marks_the_costliest_stay_in_their_order() {
    // Each request after the first rebuilds a larger cache than the one before. So of 103 marks, the first three go.
    let requests = (0..104).map(|nth| cached(nth, 1, 100 + nth.cast_unsigned()));
    assert_eq!(marks(requests), (5..=104).map(|position| (CacheBroken, position)).collect::<Vec<_>>());
}

#[test]
fn a_request_rebuilds_only_the_cache_of_its_own_conversation() {
    assert_eq!(marks([cached(0, 100, 0), in_lane(Lane::Subagent, cached(1, 0, 100)), cached(2, 100, 0)]), []);
}

#[test]
fn a_session_that_never_reads_a_cache_has_no_rebuilds() {
    assert_eq!(marks([cached(0, 0, 100), cached(1, 0, 100)]), []);
}

#[test]
fn a_pause_of_ten_minutes_does_not_expire_a_cache_that_was_written_for_an_hour() {
    let rebuild =
        |tokens_for_an_hour| Request { cache_write_1h: Count::new(tokens_for_an_hour), ..cached(600, 0, 100) };
    assert_eq!(marks([cached(0, 100, 0), rebuild(0)]), [(CacheExpired, 2)]);
    assert_eq!(marks([cached(0, 100, 0), rebuild(100)]), [(CacheBroken, 2)]);
}

#[test]
fn a_main_prompt_that_shrinks_by_over_thirty_percent_was_compacted() {
    assert_eq!(marks([cached(0, 100_000, 0), cached(1, 70_000, 0)]), []);
    assert_eq!(marks([cached(0, 100_000, 0), cached(1, 69_999, 0)]), [(Compaction, 2)]);
}

#[test]
fn a_compaction_is_one_mark_however_many_requests_it_takes() {
    let compacting = |second| in_lane(Lane::Compaction, cached(second, 100_000, 0));
    assert_eq!(marks([cached(0, 100_000, 0), compacting(1), compacting(2), cached(3, 1000, 0)]), [(Compaction, 2)]);
}

#[test]
fn a_switch_of_model_that_rebuilds_nothing_is_marked_only_in_the_main_conversation() {
    let switch_in = |lane| {
        let to_haiku = Request { model: "haiku".parse().unwrap(), ..cached(1, 100, 0) };
        marks([in_lane(lane, cached(0, 100, 0)), in_lane(lane, to_haiku)])
    };
    assert_eq!(switch_in(Lane::Main), [(ModelSwitch, 2)]);
    assert_eq!(switch_in(Lane::Subagent), []);
}
