//! The records that one replica guesses from memory, while another replica changes them.

use loupe_runs::{
    Error, Project, Runs,
    report::StateReport,
    store::{Scan, Store, Table},
    value::{AccountId, BridgeId, ProjectId, RunKey, SessionId, State, Subject, SubjectId},
};
use loupe_runs_pg::PgStore;

use crate::support::open;

/// One run of a project, to be reported to any replica.
struct Job {
    project: Project,
    key: RunKey,
    card: Subject,
    session: SessionId,
}

impl Job {
    fn new() -> Self {
        Self {
            project: Project::new(ProjectId::random(), AccountId::random(), "Website"),
            key: RunKey::random(),
            card: Subject::card(SubjectId::random(), 42.try_into().unwrap()),
            session: SessionId::random(),
        }
    }

    /// Reports a state of the run, and returns whether the report was new.
    async fn report(&self, runs: &Runs, state: State) -> loupe_runs::Result<bool> {
        let mut report = StateReport::builder(BridgeId::named("build-1"), self.card.clone(), state, runs.now());
        if state == State::Running {
            report = report.session(self.session).started_at(runs.now());
        }
        Ok(runs.report_state(&self.project, self.key, &report.build().unwrap()).await?.is_new)
    }
}

#[tokio::test]
async fn an_open_run_is_guessed_as_it_is_stored_and_a_closed_one_is_forgotten() {
    let Some((_database, _, store)) = open().await else { return };
    let runs = Runs::new(store.clone());
    let job = Job::new();
    let all_runs = Scan::new(Table::ALL.iter().find(|table| table.name() == "runs").unwrap().key(), []);

    for state in [State::Queued, State::Running, State::Stopped] {
        assert!(job.report(&runs, state).await.unwrap());
        let stored = store.scan(&all_runs).await.unwrap().remove(0);
        let guess = store.guess(&[stored.record.key()]).unwrap().remove(0);
        let expected = if state.is_open() { Some(stored) } else { None };
        assert_eq!(guess, expected);
    }
}

#[tokio::test]
async fn a_guess_never_hides_the_report_of_another_replica() {
    let Some((database, _, store)) = open().await else { return };
    let other = Runs::new(PgStore::open(database.pool()).await.unwrap());
    // Each report gets a service of its own, since one that has guessed wrong stops guessing for a while.
    let guessing = async || {
        let runs = Runs::new(store.clone());
        runs.flags().await.unwrap();
        runs
    };

    let created_elsewhere = Job::new();
    assert!(created_elsewhere.report(&other, State::Queued).await.unwrap());
    assert!(!created_elsewhere.report(&guessing().await, State::Queued).await.unwrap());

    let started_elsewhere = Job::new();
    assert!(started_elsewhere.report(&guessing().await, State::Queued).await.unwrap());
    assert!(started_elsewhere.report(&other, State::Running).await.unwrap());
    assert!(started_elsewhere.report(&guessing().await, State::Stopped).await.unwrap());
    let run = other.run(&started_elsewhere.project, started_elsewhere.key).await.unwrap();
    assert_eq!((run.state, run.session), (State::Stopped, Some(started_elsewhere.session)));

    let deleted_elsewhere = Job::new();
    assert!(deleted_elsewhere.report(&guessing().await, State::Queued).await.unwrap());
    other.delete_project(deleted_elsewhere.project.id).await.unwrap();
    assert!(matches!(deleted_elsewhere.report(&guessing().await, State::Running).await, Err(Error::ProjectDeleted)));
}
