//! Property tests: the service on a real store, against an oracle that is written from the specification alone.
//!
//! The stores share one engine, so comparing them with each other could never show a fault in it.
//!
//! The inputs are the same each time. `LOUPE_RUNS_CASES` sets how many each test tries, and `LOUPE_RUNS_SEED` which.

mod check;
mod findings;
mod generator;
mod laws;
mod oracle;
mod questions;
mod random;
mod runner;
mod service;
mod simulation;
mod step;
mod tables;
mod trial;

use std::{ops::Range, sync::Arc};

use generator::{Choices, StepGenerator};
use proptest::{
    collection::vec,
    option,
    prelude::{Just, Strategy, any},
};
use runner::{Runner, single_threaded_runtime};
use step::Step;

use super::Fixture;
use crate::store::{MemoryStore, Store};

/// Makes a named test of each property. `$fresh` is an `async fn() -> Option<Fixture>`; `None` skips the test.
#[doc(hidden)]
#[macro_export]
macro_rules! __property_tests {
    ($fresh:path) => {
        $crate::__property_tests! {
            $fresh;
            random_operations_match_the_oracle
            every_pair_of_ranks_matches_the_oracle
            a_retry_changes_nothing
            every_order_of_reports_ends_in_the_same_state
            spend_is_the_same_before_and_after_a_sweep
            every_answer_is_that_of_a_plain_fold_over_the_runs
            findings_are_those_of_the_raw_requests_in_any_order_and_after_the_sweep
            simulated_faults_lose_nothing_and_count_no_cost_twice
        }
    };
    ($fresh:path; $($property:ident)+) => {
        mod properties {
            #[allow(unused_imports)]
            use super::*;
            $(
                #[test]
                fn $property() {
                    if let Some(properties) = $crate::testkit::__Properties::on($fresh()) {
                        properties.$property();
                    }
                }
            )+
        }
    };
}

/// The property tests of one store, each as a method that panics if the property fails. Only the macros name it.
///
/// The first argument of `check_inputs` and `check_seeds` is the number of cases that a test tries by default.
#[doc(hidden)]
#[derive(Debug)]
pub struct Properties {
    runner: Runner,
}

impl Properties {
    /// Opens the store that `fresh` gives, if it gives one.
    pub fn on(fresh: impl Future<Output = Option<Fixture>>) -> Option<Self> {
        Some(Self { runner: Runner::open(fresh)? })
    }

    pub fn random_operations_match_the_oracle(&self) {
        self.runner
            .check_inputs(24, steps(1..60), async |store, steps| laws::steps_match_the_oracle(store, steps).await);
    }

    pub fn every_pair_of_ranks_matches_the_oracle(&self) {
        self.runner.check_once(laws::every_pair_of_ranks_matches_the_oracle);
    }

    pub fn a_retry_changes_nothing(&self) {
        self.runner
            .check_inputs(8, steps(1..50), async |store, steps| laws::retries_change_nothing(store, steps).await);
    }

    pub fn every_order_of_reports_ends_in_the_same_state(&self) {
        let open_reports = vec(any::<Choices>(), 1..5);
        let closing_report = option::weighted(0.7, any::<Choices>());
        let four_orders = (open_reports, closing_report).prop_flat_map(|(open, closing)| {
            let reports = laws::reports_of_one_run(&open, closing);
            vec(Just(reports).prop_shuffle(), 4)
        });
        self.runner.check_inputs(10, four_orders, async |store, orders| laws::orders_end_alike(store, orders).await);
    }

    pub fn spend_is_the_same_before_and_after_a_sweep(&self) {
        self.runner
            .check_inputs(8, steps(1..50), async |store, steps| laws::spend_outlives_the_sweep(store, steps).await);
    }

    pub fn every_answer_is_that_of_a_plain_fold_over_the_runs(&self) {
        self.runner.check_seeds(2, questions::answers_match_the_plain_model);
    }

    pub fn findings_are_those_of_the_raw_requests_in_any_order_and_after_the_sweep(&self) {
        self.runner.check_seeds(4, findings::findings_match_the_plain_model);
    }

    pub fn simulated_faults_lose_nothing_and_count_no_cost_twice(&self) {
        self.runner.check_seeds(3, simulation::simulate);
    }
}

/// Compares the service in memory with the oracle, on the operations that a fuzzer's bytes choose.
#[doc(hidden)]
pub fn fuzz_operations(input: &[u8]) {
    // The oracle's time grows with the square of the steps, and a fault seldom needs many.
    const MAX_STEPS: usize = 16;

    let (chunks, _remainder) = input.as_chunks();
    let steps: Vec<_> = chunks.iter().take(MAX_STEPS).map(|&choices| StepGenerator::new(choices).step()).collect();
    let store: Arc<dyn Store> = Arc::new(MemoryStore::new());
    if let Err(fault) = single_threaded_runtime().block_on(laws::steps_match_the_oracle(&store, &steps)) {
        panic!("{fault}, after {steps:#?}");
    }
}

/// Lists of random steps, whose lengths are within `length`.
fn steps(length: Range<usize>) -> impl Strategy<Value = Vec<Step>> {
    vec(any::<Choices>().prop_map(|choices| StepGenerator::new(choices).step()), length)
}
