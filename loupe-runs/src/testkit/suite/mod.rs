//! The conformance suite: its cases, and how one is run.

#![expect(clippy::unwrap_used, reason = "these are tests, though they are compiled into the library")]

mod about;
mod budgets;
mod cases;
mod controls;
mod durability;
mod duties;
mod events;
mod import;
mod interactive;
mod jobs;
mod lifecycle;
mod listing;
mod liveness;
mod macros;
mod members;
mod output;
mod pace;
mod people;
mod pins;
mod progress;
mod races;
mod reports;
mod requests;
mod rig;
mod sessions;
mod specimens;
mod telemetry;
mod tool_calls;
mod upkeep;
mod usage;
mod view;
mod world;

use std::{
    fmt,
    panic::{AssertUnwindSafe, Location},
    sync::Arc,
    time::Duration,
};

use futures_util::{FutureExt, future::LocalBoxFuture};

use super::{DurableFixture, Fixture};

/// What a case takes as its argument.
trait Start: Sized {
    async fn on(fixture: &Fixture) -> Checked<Self>;
}

async fn start<S: Start>(fixture: &Fixture, case: impl AsyncFnOnce(S) -> Checked) -> Checked {
    case(S::on(fixture).await?).await
}

type Case = for<'a> fn(&'a Fixture) -> LocalBoxFuture<'a, Checked>;
type DurabilityCase = fn(Arc<dyn DurableFixture>) -> LocalBoxFuture<'static, Checked>;

/// Nothing else calls a case, so one that is missing from the lists shows as dead code.
macro_rules! declare_cases {
    ($list:ident; $($topic:ident { $($case:ident)+ })+) => {
        const $list: &[(&str, Case)] = &[$($(
            (stringify!($case), |fixture| start(fixture, $topic::$case).boxed_local()),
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

/// Runs the case `name` on the store that `fresh` gives, and panics if it fails.
#[doc(hidden)]
pub fn __run_case(name: &str, fresh: impl Future<Output = Option<Fixture>>) {
    let mut cases = QUICK_CASES.iter().chain(SERVICE_CASES);
    let (_, case) = cases.find(|(known, _)| *known == name).expect("no case has this name");
    run(name, async {
        match fresh.await {
            Some(fixture) => case(&fixture).await,
            None => Ok(()),
        }
    });
}

/// Runs the case `name` on the data that `fresh` gives, and panics if it fails.
#[doc(hidden)]
pub fn __run_durability_case(name: &str, fresh: impl Future<Output = Option<impl DurableFixture>>) {
    let (_, case) = DURABILITY_CASES.iter().find(|(known, _)| *known == name).expect("no case has this name");
    run(name, async {
        match fresh.await {
            Some(data) => case(Arc::new(data)).await,
            None => Ok(()),
        }
    });
}

fn run(name: &str, case: impl Future<Output = Checked>) {
    const LONGEST: Duration = Duration::from_secs(120);

    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build().unwrap();
    let outcome =
        runtime.block_on(async { tokio::time::timeout(LONGEST, AssertUnwindSafe(case).catch_unwind()).await });
    let claim = name.replace('_', " ");
    match outcome {
        Ok(Ok(Ok(()))) => {}
        Ok(Ok(Err(Failure::Broken(duty)))) => panic!("broken duty: {duty}"),
        Ok(Ok(Err(Failure::Unexpected(error)))) => panic!("a call failed in the case that {claim}: {error}"),
        Ok(Err(_)) => {
            panic!("it does not hold that {claim}; see the panic above, and mend any failure in `duties` first")
        }
        Err(_) => panic!("a call hangs in the case that {claim}; no read or snapshot may hold up a commit"),
    }
}

type Checked<T = ()> = Result<T, Failure>;

enum Failure {
    /// The duty that the store has broken.
    Broken(String),
    /// An error that the case did not expect, with the line of the `?` that met it.
    Unexpected(String),
}

impl<E: fmt::Display> From<E> for Failure {
    #[track_caller]
    fn from(error: E) -> Self {
        Self::Unexpected(format!("{error} ({})", Location::caller()))
    }
}

fn broken(duty: impl Into<String>) -> Failure {
    Failure::Broken(duty.into())
}

/// Ends the case with the sentence that states a duty, unless the duty was kept.
macro_rules! duty {
    ($is_kept:expr, $($sentence:tt)+) => {{
        let is_kept: bool = $is_kept;
        if !is_kept {
            return Err($crate::testkit::suite::broken(format!($($sentence)+)));
        }
    }};
}
use duty;
