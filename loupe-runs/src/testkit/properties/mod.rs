//! Property tests: the service on a real store, against an oracle that is written from the specification alone.
//!
//! The stores share one engine, so comparing them with each other could never show a fault in it.
//!
//! Every run tries the same cases. `LOUPE_RUNS_CASES` sets how many each test tries, and `LOUPE_RUNS_SEED` which.

mod findings;
mod laws;
mod oracle;
mod questions;
mod service;
mod simulation;
mod step;
mod trial;

use std::{env, fmt::Debug, ops::Range, str::FromStr, sync::Arc};

use proptest::{
    collection::vec,
    option,
    prelude::{Just, Strategy, any},
    test_runner::{Config, RngSeed, TestCaseError, TestRunner},
};
use step::{Dice, Step, Throw};
use tokio::runtime::{Builder, Runtime};
use trial::Verdict;

use super::Fixture;
use crate::store::{MemoryStore, Store};

/// Stamps out a test for each property. `$fresh` is an `async fn() -> Option<Fixture>`; `None` skips the test.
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

/// A store, and the runtime that it was opened on. Only the macros name it.
#[doc(hidden)]
#[derive(Debug)]
pub struct Properties {
    fixture: Option<Fixture>,
    runtime: Runtime,
}

impl Properties {
    pub fn on(fresh: impl Future<Output = Option<Fixture>>) -> Option<Self> {
        let runtime = runtime();
        Some(Self { fixture: Some(runtime.block_on(fresh)?), runtime })
    }

    pub fn random_operations_match_the_oracle(&self) {
        self.check(24, steps(1..60), async |store, steps| laws::steps_match_the_oracle(store, steps).await);
    }

    pub fn every_pair_of_ranks_matches_the_oracle(&self) {
        self.runtime
            .block_on(laws::every_pair_of_ranks(&self.fixture().store))
            .unwrap_or_else(|fault| panic!("{fault}"));
    }

    pub fn a_retry_changes_nothing(&self) {
        self.check(8, steps(1..50), async |store, steps| laws::retries_change_nothing(store, steps).await);
    }

    pub fn every_order_of_reports_ends_in_the_same_state(&self) {
        let reports = (vec(any::<Throw>(), 1..5), option::weighted(0.7, any::<Throw>()));
        let orders = reports
            .prop_flat_map(|(open, closing)| vec(Just(laws::reports_of_one_run(&open, closing)).prop_shuffle(), 4));
        self.check(10, orders, async |store, orders| laws::orders_end_alike(store, orders).await);
    }

    pub fn spend_is_the_same_before_and_after_a_sweep(&self) {
        self.check(8, steps(1..50), async |store, steps| laws::spend_outlives_the_sweep(store, steps).await);
    }

    pub fn every_answer_is_that_of_a_plain_fold_over_the_runs(&self) {
        self.for_each_seed(2, questions::ask_amid_changes);
    }

    pub fn findings_are_those_of_the_raw_requests_in_any_order_and_after_the_sweep(&self) {
        self.for_each_seed(4, findings::compare);
    }

    pub fn simulated_faults_lose_nothing_and_count_no_cost_twice(&self) {
        self.for_each_seed(3, simulation::simulate);
    }

    fn for_each_seed(&self, cases: u64, law: impl AsyncFn(&Fixture, u64) -> Verdict) {
        for seed in (0..setting(CASES, cases)).map(|case| case.wrapping_add(setting(SEED, 0))) {
            let verdict = self.runtime.block_on(law(self.fixture(), seed));
            verdict.unwrap_or_else(|fault| panic!("with {SEED}={seed}, {fault}"));
        }
    }

    fn fixture(&self) -> &Fixture {
        self.fixture.as_ref().expect("the fixture is there until the drop")
    }

    /// Tries `law` on random inputs, and panics with the smallest that it can find of those that break it.
    fn check<T: Debug>(
        &self,
        cases: u32,
        inputs: impl Strategy<Value = T>,
        law: impl AsyncFn(&Arc<dyn Store>, &T) -> Verdict,
    ) {
        let config = Config {
            cases: setting(CASES, cases),
            rng_seed: RngSeed::Fixed(setting(SEED, 0)),
            failure_persistence: None,
            max_shrink_iters: 100_000,
            max_shrink_time: 20_000,
            ..Config::default()
        };
        let outcome = TestRunner::new(config).run(&inputs, |input| {
            let verdict = self.runtime.block_on(law(&self.fixture().store, &input));
            verdict.map_err(|fault| TestCaseError::fail(fault.to_string()))
        });
        outcome.unwrap_or_else(|failure| panic!("{failure}"));
    }
}

impl Drop for Properties {
    fn drop(&mut self) {
        // A connection pool may need its runtime in order to close.
        let _inside = self.runtime.enter();
        self.fixture = None;
    }
}

/// Compares the service in memory with the oracle, on the operations that a fuzzer's bytes choose.
#[doc(hidden)]
pub fn fuzz_operations(input: &[u8]) {
    // The oracle's time grows with the square of the steps, and a fault seldom needs many.
    let steps: Vec<_> = input.as_chunks().0.iter().take(16).map(|&throw| Dice::new(throw).step()).collect();
    let store: Arc<dyn Store> = Arc::new(MemoryStore::new());
    let verdict = runtime().block_on(laws::steps_match_the_oracle(&store, &steps));
    verdict.unwrap_or_else(|fault| panic!("{fault}, after {steps:#?}"));
}

const CASES: &str = "LOUPE_RUNS_CASES";
const SEED: &str = "LOUPE_RUNS_SEED";

fn setting<T: FromStr>(variable: &str, default: T) -> T {
    let parse =
        |text: String| text.parse().unwrap_or_else(|_| panic!("{variable} must be a whole number, not {text:?}"));
    env::var(variable).map_or(default, parse)
}

/// One thread, so that the seed and not the operating system decides how calls interleave.
fn runtime() -> Runtime {
    Builder::new_current_thread().enable_all().build().expect("a runtime starts")
}

fn steps(count: Range<usize>) -> impl Strategy<Value = Vec<Step>> {
    vec(any::<Throw>().prop_map(|throw| Dice::new(throw).step()), count)
}
