//! The conformance suite: its cases, and how one is run.
//!
//! A case is an async function in the module of its topic, and `cases.rs` lists them all. Its argument says what it
//! starts from: a `World` for the rules of the service, a `BareStore` for the duties of a store, and a
//! [`DurableFixture`] for those of durability.

#![expect(clippy::unwrap_used, reason = "these are tests, though they are compiled into the library")]

// What the cases are built from.
mod cases;
mod counters;
mod failure;
mod instrumented_store;
mod macros;
mod specimens;
mod world;

// The cases, by topic.
mod attention;
mod budgets;
mod controls;
mod copies;
mod deletion;
mod durability;
mod duties;
mod events;
mod import;
mod interactive;
mod jobs;
mod listing;
mod liveness;
mod members;
mod metadata;
mod output;
mod people;
mod pins;
mod progress;
mod races;
mod reports;
mod requests;
mod sessions;
mod spend;
mod sweep;
mod telemetry;
mod tool_calls;
mod trends;
mod upkeep;
mod usage;
mod view;

use std::{panic::AssertUnwindSafe, sync::Arc, time::Duration};

use failure::{CaseResult, Failure};
use futures_util::{FutureExt, future::LocalBoxFuture};

use super::{DurableFixture, Fixture};

/// The time after which a case counts as hung.
const TIMEOUT: Duration = Duration::from_secs(120);

/// Runs the case `name` on the store that `fresh` gives, and panics if it fails.
#[doc(hidden)]
pub fn __run_case(name: &str, fresh: impl Future<Output = Option<Fixture>>) {
    let case = find_case(QUICK_CASES.iter().chain(SERVICE_CASES), name);
    run_or_panic(name, async {
        match fresh.await {
            Some(fixture) => case(&fixture).await,
            None => Ok(()),
        }
    });
}

/// Runs the case `name` on the data that `fresh` gives, and panics if it fails.
#[doc(hidden)]
pub fn __run_durability_case(name: &str, fresh: impl Future<Output = Option<impl DurableFixture>>) {
    let case = find_case(DURABILITY_CASES, name);
    run_or_panic(name, async {
        match fresh.await {
            Some(data) => case(Arc::new(data)).await,
            None => Ok(()),
        }
    });
}

/// What a case can take as its argument.
trait FromFixture: Sized {
    async fn from_fixture(fixture: &Fixture) -> CaseResult<Self>;
}

type Case = for<'a> fn(&'a Fixture) -> LocalBoxFuture<'a, CaseResult>;
type DurabilityCase = fn(Arc<dyn DurableFixture>) -> LocalBoxFuture<'static, CaseResult>;

/// Declares `$list` as the names and functions of cases.
///
/// Nothing else calls a case, so one that is missing from the lists shows as dead code.
macro_rules! declare_cases {
    ($list:ident; $($topic:ident { $($case:ident)+ })+) => {
        const $list: &[(&str, Case)] = &[$($(
            (stringify!($case), |fixture| set_up_and_call(fixture, $topic::$case).boxed_local()),
        )+)+];
    };
}

macro_rules! declare_durability_cases {
    ($list:ident; $topic:ident { $($case:ident)+ }) => {
        const $list: &[(&str, DurabilityCase)] = &[$((stringify!($case), |data| $topic::$case(data).boxed_local()),)+];
    };
}

crate::__with_quick_cases!(declare_cases, QUICK_CASES);
crate::__with_service_cases!(declare_cases, SERVICE_CASES);
crate::__with_durability_cases!(declare_durability_cases, DURABILITY_CASES);

async fn set_up_and_call<A: FromFixture>(fixture: &Fixture, case: impl AsyncFnOnce(A) -> CaseResult) -> CaseResult {
    case(A::from_fixture(fixture).await?).await
}

fn find_case<C>(cases: impl IntoIterator<Item = &'static (&'static str, C)>, name: &str) -> &'static C {
    let (_, case) = cases.into_iter().find(|(case_name, _)| *case_name == name).expect("no case has this name");
    case
}

/// Runs a case on a runtime of its own, and turns each kind of failure into a panic that says what to look for.
fn run_or_panic(name: &str, case: impl Future<Output = CaseResult>) {
    // The name of a case is a sentence that says what must hold.
    let claim = name.replace('_', " ");
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build().unwrap();
    let case = AssertUnwindSafe(case).catch_unwind();

    let Ok(finished) = runtime.block_on(async { tokio::time::timeout(TIMEOUT, case).await }) else {
        panic!("a call hangs in the case that {claim}; no read or snapshot may hold up a commit");
    };
    let Ok(result) = finished else {
        panic!("it does not hold that {claim}; see the panic above, and mend any failure in `duties` first");
    };
    match result {
        Ok(()) => {}
        Err(Failure::BrokenDuty(duty)) => panic!("broken duty: {duty}"),
        Err(Failure::UnexpectedError(error)) => panic!("a call failed in the case that {claim}: {error}"),
    }
}
