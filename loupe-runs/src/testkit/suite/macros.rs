//! The macros that make a named test of each case.

/// Makes a named `#[test]` of each duty of a bare store, and of each forced race. It takes seconds.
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
/// loupe_runs::quick_suite!(fresh);
/// # fn main() {}
/// ```
///
/// The tests in `duties` call the bare [`Store`](crate::store::Store), and each failure names the duty that was broken.
/// Mend those first. The tests in `races` go through [`Runs`](crate::Runs). A later release may add cases.
#[macro_export]
macro_rules! quick_suite {
    ($fresh:path) => {
        $crate::__with_quick_cases!($crate::__test_each_case, __run_case, $fresh);
    };
}

/// Makes all tests of [`quick_suite!`], and one of every other behaviour and property of the service, on one kind of
/// store. It takes minutes.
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
#[macro_export]
macro_rules! conformance_suite {
    ($fresh:path) => {
        $crate::quick_suite!($fresh);
        $crate::__with_service_cases!($crate::__test_each_case, __run_case, $fresh);
        $crate::__property_tests!($fresh);
    };
}

/// Makes a named `#[test]` of each duty of a store whose data outlives it: a kill, a newer format, a damaged record and
/// erasing. It stands beside [`quick_suite!`] or [`conformance_suite!`], and takes seconds.
///
/// `fresh` is an `async fn() -> Option<impl DurableFixture>`; see
/// [`DurableFixture`](crate::testkit::DurableFixture). `None` skips the test.
#[macro_export]
macro_rules! durability_suite {
    ($fresh:path) => {
        $crate::__with_durability_cases!($crate::__test_each_case, __run_durability_case, $fresh);
    };
}

/// Makes a module of each topic, with a test of each case that hands the case's name to the function `$run`.
#[doc(hidden)]
#[macro_export]
macro_rules! __test_each_case {
    ($run:ident, $fresh:path; $($topic:ident { $($case:ident)+ })+) => {$(
        mod $topic {
            #[allow(unused_imports)]
            use super::*;
            $(
                #[test]
                fn $case() {
                    $crate::testkit::$run(stringify!($case), $fresh());
                }
            )+
        }
    )+};
}
