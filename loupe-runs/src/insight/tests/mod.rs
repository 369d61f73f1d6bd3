//! Spend and experiments, from reports to answers.

mod comparison;
mod simulation;
mod spend;

use crate::{
    Project, Runs,
    record::{Assignment, ModelUsage, TokenCounts, Usage, UsageSource},
    report::{StateReport, StateReportBuilder},
    store::MemoryStore,
    value::*,
};

const NOON: &str = "2026-09-13T12:00:00Z";

struct World {
    runs: Runs,
    project: Project,
}

impl World {
    fn new() -> Self {
        let runs = Runs::new(MemoryStore::new()).with_clock(noon());
        Self { runs, project: Project::new(ProjectId::random(), AccountId::random(), "Demo") }
    }

    async fn report(&self, report: StateReportBuilder) -> RunId {
        self.runs.report_state(&self.project, RunKey::random(), &report.build().unwrap()).await.unwrap().id
    }

    fn move_to_day(&mut self, day: i64) {
        self.runs = self.runs.clone().with_clock(noon().plus_seconds(day * 86_400));
    }

    /// Runs the retention sweep, which leaves only the facts of runs over 180 days old. Returns how many it took.
    async fn sweep(&self) -> u64 {
        self.runs.purge_expired(|_swept_so_far| {}).await.unwrap()
    }
}

fn noon() -> Timestamp {
    NOON.parse().unwrap()
}

fn card(number: i64) -> Subject {
    Subject::card(uuid::Uuid::from_u128(number.unsigned_abs().into()).into(), number.try_into().unwrap())
}

/// A report of a run that starts at noon and, where the state ends it, takes a minute.
fn run(card_number: i64, state: State) -> StateReportBuilder {
    let report = StateReport::builder(BridgeId::random(), card(card_number), state, noon())
        .session(SessionId::random())
        .started_at(noon())
        .ended_at(noon().plus_seconds(60))
        .output(Output::default());
    match state {
        State::NotStarted => report.failure_reason("no such program".parse().unwrap()),
        State::Failed => report.exit_code(1.try_into().unwrap()),
        _ => report.exit_code(ExitCode::SUCCESS),
    }
}

/// A usage with the same tokens for each model, at the given price in dollars.
fn usage(source: UsageSource, prices: &[(&str, Option<f64>)]) -> Usage {
    let tokens = TokenCounts::new(1, 20).cache_read(300).cache_write(4000);
    let mut usage = Usage::new(source);
    for &(model, dollars) in prices {
        let cost = dollars.map(|dollars| MicroUsd::from_dollars(dollars).unwrap());
        usage = usage.with_model(model, ModelUsage::new(tokens, cost)).unwrap();
    }
    usage
}

fn costing(dollars: f64) -> Usage {
    usage(UsageSource::Reported, &[("opus", Some(dollars))])
}

fn parse<T: std::str::FromStr<Err = InvalidValue>>(text: &str) -> T {
    text.parse().unwrap()
}

/// A run's place in the experiment `model`, which is the one that the tests compare.
fn variant(name: &str) -> Assignment {
    Assignment::new(parse("model"), parse(name))
}
