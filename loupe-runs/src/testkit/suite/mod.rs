//! The conformance suite: its cases, and the macro that makes a test of each.

#![expect(clippy::unwrap_used, reason = "these are tests, though they are compiled into the library")]

mod about;
mod budgets;
mod cases;
mod controls;
mod duties;
mod events;
mod import;
mod interactive;
mod lifecycle;
mod listing;
mod liveness;
mod output;
mod pins;
mod progress;
mod races;
mod reports;
mod rig;
mod specimens;
mod tool_calls;
mod upkeep;
mod usage;
mod view;
mod world;

use std::{fmt, panic::Location, time::Duration};

use futures_util::{FutureExt, future::LocalBoxFuture};
use world::World;

use super::Fixture;

/// Makes a named `#[test]` of each conformance case and each property test, for one kind of store.
///
/// `fresh` is an `async fn() -> Option<Fixture>`. Each test calls it for an empty store, on a tokio runtime of the
/// test's own. `None` skips the test, as where there is no database; it is for `fresh` to say so.
///
/// ```
/// use loupe_runs::{store::MemoryStore, testkit::Fixture};
///
/// async fn fresh() -> Option<Fixture> {
///     Some(Fixture::new(MemoryStore::new()))
/// }
///
/// loupe_runs::conformance_suite!(fresh);
/// # fn main() {}
/// ```
///
/// The tests are in modules by topic. Those in `duties` call the bare [`Store`](crate::store::Store), so mend their
/// failures first; the others go through [`Runs`](crate::Runs). A later release may add cases.
#[macro_export]
macro_rules! conformance_suite {
    ($fresh:path) => {
        $crate::__with_cases!($crate::__test_each_case, $fresh);
        $crate::__property_tests!($fresh);
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __test_each_case {
    ($fresh:path; $($topic:ident { $($case:ident)+ })+) => {$(
        mod $topic {
            #[allow(unused_imports)]
            use super::*;
            $(
                #[test]
                fn $case() {
                    $crate::testkit::__run_case(stringify!($case), $fresh());
                }
            )+
        }
    )+};
}

/// Nothing else calls a case, so one that is missing from the list shows as dead code.
macro_rules! declare_cases {
    (; $($topic:ident { $($case:ident)+ })+) => {
        const CASES: &[(&str, Case)] = &[$($((stringify!($case), |world| $topic::$case(world).boxed_local()),)+)+];
    };
}

crate::__with_cases!(declare_cases,);

type Case = fn(World) -> LocalBoxFuture<'static, Checked>;

/// Runs the case `name` on the store that `fresh` gives, and panics if it fails.
#[doc(hidden)]
pub fn __run_case(name: &str, fresh: impl Future<Output = Option<Fixture>>) {
    let (_, case) = CASES.iter().find(|(known, _)| *known == name).expect("no case has this name");
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build().unwrap();
    runtime.block_on(async {
        let Some(fixture) = fresh.await else { return };
        let outcome = tokio::time::timeout(Duration::from_secs(120), case(World::new(&fixture))).await;
        outcome.expect("the case hangs").unwrap_or_else(|Failure(cause)| panic!("{cause}"));
    });
}

type Checked<T = ()> = Result<T, Failure>;

/// An error that a case did not expect, with the line of the `?` that met it.
struct Failure(String);

impl<E: fmt::Display> From<E> for Failure {
    #[track_caller]
    fn from(error: E) -> Self {
        Self(format!("{}: {error}", Location::caller()))
    }
}
