//! Tries a property on many inputs or seeds, and panics with the one that breaks it.

use std::{env, fmt::Debug, str::FromStr, sync::Arc};

use proptest::{
    prelude::Strategy,
    test_runner::{Config, RngSeed, TestCaseError, TestRunner},
};
use tokio::runtime::{Builder, Runtime};

use super::check::CheckResult;
use crate::{store::Store, testkit::Fixture};

/// The environment variable that sets how many cases each test tries.
const CASES_VARIABLE: &str = "LOUPE_RUNS_CASES";
/// The environment variable that sets which cases each test tries.
const SEED_VARIABLE: &str = "LOUPE_RUNS_SEED";

/// A store under test, and the runtime that it was opened on.
#[derive(Debug)]
pub(super) struct Runner {
    /// The store. It is `None` only while the runner is dropped.
    fixture: Option<Fixture>,
    runtime: Runtime,
}

impl Runner {
    pub(super) fn open(fresh: impl Future<Output = Option<Fixture>>) -> Option<Self> {
        let runtime = single_threaded_runtime();
        let fixture = runtime.block_on(fresh)?;
        Some(Self { fixture: Some(fixture), runtime })
    }

    /// Checks a property that takes no input.
    pub(super) fn check_once(&self, property: impl AsyncFn(&Arc<dyn Store>) -> CheckResult) {
        if let Err(fault) = self.runtime.block_on(property(&self.fixture().store)) {
            panic!("{fault}");
        }
    }

    /// Tries `property` on consecutive seeds, and panics with the first that breaks it.
    pub(super) fn check_seeds(&self, default_cases: u64, property: impl AsyncFn(&Fixture, u64) -> CheckResult) {
        for case in 0..number_from_env(CASES_VARIABLE, default_cases) {
            let seed = case.wrapping_add(number_from_env(SEED_VARIABLE, 0));
            if let Err(fault) = self.runtime.block_on(property(self.fixture(), seed)) {
                panic!("with {SEED_VARIABLE}={seed}, {fault}");
            }
        }
    }

    /// Tries `property` on random inputs, and panics with the smallest that it can find of those that break it.
    pub(super) fn check_inputs<T: Debug>(
        &self,
        default_cases: u32,
        inputs: impl Strategy<Value = T>,
        property: impl AsyncFn(&Arc<dyn Store>, &T) -> CheckResult,
    ) {
        let config = Config {
            cases: number_from_env(CASES_VARIABLE, default_cases),
            rng_seed: RngSeed::Fixed(number_from_env(SEED_VARIABLE, 0)),
            failure_persistence: None,
            max_shrink_iters: 100_000,
            // This limit is in milliseconds.
            max_shrink_time: 20_000,
            ..Config::default()
        };
        let outcome = TestRunner::new(config).run(&inputs, |input| {
            let result = self.runtime.block_on(property(&self.fixture().store, &input));
            result.map_err(|fault| TestCaseError::fail(fault.to_string()))
        });
        if let Err(failure) = outcome {
            panic!("{failure}");
        }
    }

    fn fixture(&self) -> &Fixture {
        self.fixture.as_ref().expect("the fixture is there until the drop")
    }
}

impl Drop for Runner {
    fn drop(&mut self) {
        // A connection pool may need its runtime in order to close.
        let _runtime_guard = self.runtime.enter();
        self.fixture = None;
    }
}

/// A runtime with one thread, so that the seed and not the operating system decides how calls interleave.
pub(super) fn single_threaded_runtime() -> Runtime {
    Builder::new_current_thread().enable_all().build().expect("a runtime starts")
}

fn number_from_env<T: FromStr>(variable: &str, default: T) -> T {
    let Ok(text) = env::var(variable) else { return default };
    text.parse().unwrap_or_else(|_| panic!("{variable} must be a whole number, not {text:?}"))
}
