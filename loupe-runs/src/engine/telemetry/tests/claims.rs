//! What a run claims, and which prompts give way to it.
//!
//! A *claim* is a stretch of a session that another run has recorded. A prompt within it *gives way*: it has no run.

use super::{claim, empty_log, log_claimed};
use crate::{
    engine::fixtures::{at, run_through},
    record::PromptStart::{Continuation, Seen},
    value::{SessionId, State},
};

#[test]
fn a_run_records_a_thousand_sessions() {
    let mut run = run_through(&[State::Running]);
    for _ in 0..1001 {
        run.add_session(SessionId::random());
    }
    assert_eq!(run.detail.recorded_sessions.len(), 1000);
}

#[test]
fn the_removal_of_an_open_run_ends_its_claim() {
    let mut run = run_through(&[State::Running]);
    run.add_session(SessionId::random());
    assert_eq!(run.claim().unwrap().claim.until, None);
    // Nothing is known of the run after its start at second 0, and a claim has two seconds of tolerance.
    assert_eq!(run.claim_at_removal().unwrap().claim.until, Some(at(2)));
}

#[test]
fn the_thirty_third_claim_merges_the_two_oldest() {
    let mut log = empty_log();
    // The claims are on the seconds 0 to 10, 100 to 110, and so on.
    for nth in 0..32 {
        log.add_claim(&claim(nth * 100, nth * 100 + 10), at(5000));
    }
    assert!(!log.is_claimed_at(at(50)));

    log.add_claim(&claim(4000, 4010), at(5000));
    assert_eq!(log.claims.len(), 32);
    // The merged claim is on the seconds 0 to 110.
    assert_eq!([0, 50, 110, 150].map(|second| log.is_claimed_at(at(second))), [true, true, true, false]);
}

#[test]
fn a_continuation_follows_a_claim_after_its_end_and_over_five_minutes_after_its_arrival() {
    // The claim arrives at second 100, so five minutes later is second 400.
    for (until, begins, expected) in [(10, 400, false), (10, 401, true), (1000, 1000, false), (1000, 1001, true)] {
        let mut log = empty_log();
        log.add_claim(&claim(0, until), at(100));
        assert_eq!(log.follows_all_claims(at(begins), at(2000)), expected, "{until}, {begins}");
    }
}

#[test]
fn a_claim_takes_requests_from_a_prompt_only_if_it_began_after_that() {
    // The request at second 15 is within the claim, which begins at second 10.
    let log = log_claimed(10, 20);
    assert_eq!([9, 10].map(|prompt_at| log.is_claimed_after(at(prompt_at), at(15))), [true, false]);
}

#[test]
fn only_an_earlier_prompt_that_gets_its_requests_by_time_may_hold_those_of_a_claim() {
    // Another claim covers the seconds up to 5.
    for (id, second, may_hold) in [(None, 9, true), (None, 10, false), (Some("a"), 9, false), (None, 5, false)] {
        let mut log = log_claimed(0, 5);
        log.begin(id, at(second), Seen, None);
        assert_eq!(log.prompt_before(&claim(10, 20)).is_some(), may_hold, "{id:?} at {second}");
    }
}

#[test]
fn a_continuation_of_a_claimed_prompt_counts_until_the_next_claim_and_never_again() {
    let mut log = log_claimed(0, 10);
    // "alone" continues a prompt that has no run, and so gets its own. "joined" goes to the run of "later".
    log.begin(Some("claimed"), at(1), Seen, None);
    log.begin(Some("alone"), at(1000), Continuation, None);
    log.begin(Some("later"), at(1500), Seen, None);
    log.begin(Some("joined"), at(1600), Continuation, None);
    log.join_continuations(at(1600));
    let own_run = log.run_for(Some("alone"), at(1000)).unwrap();

    // A claim returns the runs that give way to it. An import may add a continuation's cost to any turn.
    assert_eq!(log.add_claim(&claim(2000, 2010), at(2010)), [own_run]);

    // A prompt before it that arrives late does not make it count again.
    log.begin(Some("delayed"), at(900), Seen, None);
    log.join_continuations(at(2020));
    assert_eq!(log.run_for(Some("alone"), at(1000)), None);
}
