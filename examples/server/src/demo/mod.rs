//! Made-up runs for `serve --demo`, so that a newcomer sees every page in use.
//!
//! No model, price or result in here is real. Everything goes through the calls that a bridge's reports go through.

// The stories.
mod budgets;
mod history;
mod schedules;
mod sessions;
mod today;

// What plays them: in the past, and while the server runs.
mod live;
mod progress;
mod script;

// What they are made of.
mod machines;
mod models;
mod random;
mod run;
mod tool_calls;

use std::sync::Arc;

use anyhow::Result;
pub(crate) use live::keep_alive;
use loupe_runs::{
    Project, Runs,
    store::{self, MemoryStore, Store},
    value::Timestamp,
};
use loupe_runs_agents::prices::{InvalidPrices, Prices};

// Durations, in seconds.
const MINUTE: i64 = 60;
const HOUR: i64 = 60 * MINUTE;
const DAY: i64 = 24 * HOUR;

/// `others`, with the prices of the made-up models.
pub(crate) fn with_demo_prices(others: &Prices) -> Result<Prices, InvalidPrices> {
    others.overridden_by(include_bytes!("prices.json"))
}

/// Fills the empty `store` with the five weeks before `now`.
pub(crate) async fn fill(store: Arc<dyn Store>, project: &Project, now: Timestamp) -> Result<()> {
    let mut script = script::Script::new(now);
    history::write(&mut script)?;
    sessions::write(&mut script)?;
    today::write(&mut script)?;

    // The runs are reported in memory and then copied. A durable commit for each report would take many times as long.
    let staging = Arc::new(MemoryStore::new());
    schedules::add(&Runs::new(Arc::clone(&staging)), project, now).await?;
    script.play(Arc::clone(&staging), project).await?;
    budgets::add(&Runs::new(Arc::clone(&staging)).with_clock(now), project).await?;
    store::copy(&staging, &*store, |_| ()).await?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use loupe_runs::{
        Clock,
        answer::ListedRun,
        insight::{FindingKind, SavingsQuery, Verdict},
        query::{PageRequest, RunFilter},
        record::Control,
        testkit::ManualClock,
        value::{AccountId, ProjectId, State},
    };

    use super::*;

    async fn listed(runs: &Runs, project: &Project, states: &[State]) -> Vec<ListedRun> {
        let mut filter = RunFilter::default();
        filter.states = states.to_vec();
        runs.list(project, &filter, PageRequest::new(500).unwrap()).await.unwrap().items
    }

    #[tokio::test]
    async fn the_demo_shows_every_state_and_goes_on_living() {
        let clock = ManualClock::new("2026-09-15T14:00:00Z".parse().unwrap());
        let project = Project::new(ProjectId::random(), AccountId::random(), "Demo");
        let store = Arc::new(MemoryStore::new());
        fill(store.clone(), &project, clock.now()).await.unwrap();
        let runs = Runs::new(store).with_clock(clock.clone());

        let all = listed(&runs, &project, &[]).await;
        let mut history = Vec::new();
        for listed in &all {
            history.extend(runs.run(&project, listed.id).await.unwrap().detail.history);
        }
        for state in State::ALL {
            assert!(history.iter().any(|entry| entry.state == *state), "no run was ever {state}");
        }
        assert!(history.iter().all(|entry| entry.at <= clock.now()));
        assert!(all.iter().any(|listed| listed.pending_command.is_some()));
        for (experiment, on_cost) in [("implement-model", Verdict::Winner), ("review-prompt", Verdict::TooFewCards)] {
            let comparison = runs.comparison(&project, &experiment.parse().unwrap(), None).await.unwrap().unwrap();
            assert_eq!(comparison.metrics[0].verdict, on_cost);
        }

        let budgets = runs.budgets(&project).await.unwrap();
        let standings: Vec<_> = budgets.iter().map(|status| (status.is_at_warning(), status.is_exceeded())).collect();
        assert_eq!(standings, [(false, false), (true, false), (true, false), (true, true)]);
        let savings = runs.questions().savings(&project, &SavingsQuery::default()).await.unwrap();
        assert_eq!(savings.findings.len(), FindingKind::ALL.len());

        let running = listed(&runs, &project, &[State::Running]).await;
        let stopped = running.iter().find(|listed| listed.key.is_some()).unwrap().id;
        runs.control(&project, stopped, Control::Stop).await.unwrap();
        for _ in 0..90 {
            clock.advance_seconds(60);
            live::tick(&runs, &project).await.unwrap();
            assert_eq!(runs.time_out_runs().await.unwrap(), 0);
        }
        assert_eq!(runs.run(&project, stopped).await.unwrap().state, State::Stopped);
        let still_running = listed(&runs, &project, &[State::Running]).await;
        assert!(still_running.iter().any(|listed| listed.received_at > clock.now().plus_seconds(-3600)));

        runs.control(&project, stopped, Control::Resume).await.unwrap();
        live::tick(&runs, &project).await.unwrap();
        assert_eq!(runs.run_detail(&project, stopped).await.unwrap().series.len(), 2);
    }
}
