//! Which run an event belongs to, where it comes before the event of its prompt.
//!
//! `begin` takes the event of a prompt, which is then *seen*. `run_for` gives the run of a request, which names its
//! prompt by an id or not at all. A *claim* is a stretch of seconds that another run has recorded.

use super::{empty_log, log_claimed};
use crate::{
    engine::fixtures::at,
    record::{Prompt, PromptStart::Seen},
    value::RunKey,
};

#[test]
fn a_prompt_starts_at_its_earliest_request_until_its_own_event_comes() {
    let mut log = empty_log();
    let [key, ..] = [20, 10, 30].map(|second| log.run_for(Some("a"), at(second)).unwrap());
    assert_eq!(log.outlines()[&key].started_at, at(10));

    // Once the prompt is seen, not even an earlier request moves its start.
    log.begin(Some("a"), at(8), Seen, None);
    log.run_for(Some("a"), at(5));
    assert_eq!(log.outlines()[&key].started_at, at(8));
}

#[test]
fn a_repeated_request_keeps_the_order_of_two_prompts_of_the_same_moment() {
    let mut log = empty_log();
    log.run_for(Some("a"), at(10));
    log.begin(Some("b"), at(10), Seen, None);
    let before = log.clone();
    log.run_for(Some("a"), at(10));
    assert_eq!(log, before);
}

#[test]
fn a_request_that_names_an_unseen_prompt_within_a_claim_has_no_run() {
    assert_eq!(log_claimed(0, 10).run_for(Some("a"), at(5)), None);
}

#[test]
fn requests_after_a_claim_share_one_run_that_the_claims_own_prompt_does_not_take() {
    let mut log = log_claimed(0, 10);
    // The prompt at second 5 is the claim's own. The requests at 90 and 100 are of a prompt whose event is lost.
    let key = log.run_for(None, at(100)).unwrap();
    log.begin(None, at(5), Seen, None);
    assert_eq!(log.run_for(None, at(90)), Some(key));
}

#[test]
fn a_request_before_the_first_prompt_is_not_that_prompts() {
    let mut log = empty_log();
    log.begin(None, at(100), Seen, None);
    assert_ne!(log.run_for(None, at(50)), log.run_for(None, at(100)));
    assert_eq!(log.outlines().len(), 2);
}

#[test]
fn after_ten_thousand_prompts_all_events_belong_to_the_last() {
    let mut log = empty_log();
    log.prompts = (0..10_000).map(|second| Prompt::unseen(RunKey::random(), at(second))).collect();
    assert_eq!(log.run_for(Some("one more"), at(20_000)), Some(log.prompts[9999].key));
}
