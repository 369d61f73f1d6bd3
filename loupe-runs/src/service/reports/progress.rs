//! Taking *progress*, a frequent report of an open run's usage so far, and showing it on its run.

use crate::{
    Project, Result,
    answer::ProgressAnswer,
    engine,
    record::{Budgets, Command, Identity, Progress, Run, StoredBudget},
    report::ProgressReport,
    service::{
        Runs,
        controls::pending_command_key,
        tx::{Abort, Tx},
    },
    store::{Key, Store, StoreError},
    value::{Labels, RunKey},
};

/// What the answer to a report of progress needs from the transaction that has stored it.
struct StoredProgress {
    pending_command: Option<Key>,
    /// `None` where the project has no budget, or the run is over.
    budget_check: Option<BudgetCheck>,
}

struct BudgetCheck {
    budgets: Vec<StoredBudget>,
    run_labels: Labels,
}

impl Runs {
    /// Takes the progress of the run that its bridge calls `key`. It keeps the run from timing out, as a heartbeat
    /// would, and its answer brings a stop within seconds.
    ///
    /// Until a report gives the run a usage, it shows that of its progress, as estimated. Progress that is late or
    /// repeated, or of a run that its bridge has closed, changes nothing.
    ///
    /// ```
    /// # use loupe_runs::{Project, Runs, report::*, store::MemoryStore, value::*};
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let (runs, project) = (Runs::new(MemoryStore::new()), Project::new(ProjectId::random(), AccountId::random(), "Demo"));
    /// # let (bridge, key, card) = (BridgeId::named("build-1"), RunKey::random(), Subject::card(SubjectId::random(), 1.try_into()?));
    /// # runs.report_state(&project, key, &StateReport::builder(bridge, card, State::Preparing, runs.now()).build()?).await?;
    /// let mut progress = ProgressReport::new(bridge, 1.into());
    /// progress.activity = Title::cut("npm install");
    /// assert!(runs.report_progress(&project, key, &progress).await?.commands.is_empty());
    /// assert_eq!(runs.run(&project, key).await?.detail.activity, progress.activity);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// [`RunNotFound`](crate::Error::RunNotFound), also for the run of another bridge;
    /// [`CommandRunHasNoUsage`](crate::Refusal::CommandRunHasNoUsage);
    /// [`ProjectDeleted`](crate::Error::ProjectDeleted); or the store failed.
    pub async fn report_progress(
        &self,
        project: &Project,
        key: RunKey,
        report: &ProgressReport,
    ) -> Result<ProgressAnswer> {
        let stored = self.retry(|| self.store_progress(project, key, report)).await?;

        let mut answer = ProgressAnswer { commands: Vec::new(), stop: None };
        if let Some(BudgetCheck { budgets, run_labels }) = stored.budget_check {
            answer.stop = self.stop_cause(project.id, &budgets, &run_labels).await?;
        }
        if let Some(key) = stored.pending_command
            && let Some(command) = self.get::<Command>(key).await?
            && command.expires_at > self.this_second()
        {
            answer.commands.push(command.into());
        }
        Ok(answer)
    }

    /// Gives each open run the figures and the activity of its progress.
    pub(crate) async fn show_progress(&self, runs: impl IntoIterator<Item = &mut Run>) -> Result<(), StoreError> {
        let open: Vec<_> = runs.into_iter().filter(|run| run.state.is_open()).collect();
        if open.is_empty() {
            return Ok(());
        }
        let keys: Vec<_> = open.iter().map(|run| Key::progress(run.identity())).collect();
        for (run, stored) in open.into_iter().zip(self.store.get(&keys).await?) {
            let Some(stored) = stored else { continue };
            let progress = stored.downcast::<Progress>()?.record;
            run.take_progress(&progress);
            run.detail.activity = progress.activity;
        }
        Ok(())
    }

    /// One attempt at storing a report of progress.
    async fn store_progress(
        &self,
        project: &Project,
        key: RunKey,
        report: &ProgressReport,
    ) -> Result<StoredProgress, Abort> {
        let identity = Identity::new(project.id, key, report.bridge);
        let mut tx = self.begin_report(project)?;
        let keys = [Key::run(identity), Key::progress(identity), Key::budgets(project.id)];
        tx.fetch(&keys).await?;
        let mut run = tx.require_own_run(project, identity).await?;
        engine::progress::check_usage_fits(&run, report)?;

        let mut stored = StoredProgress { pending_command: pending_command_key(&run), budget_check: None };
        // The commit does not depend on the budgets, so a change of them makes no progress conflict.
        let [.., budgets_key] = &keys;
        if let Some(budgets) = tx.take_unguarded::<Budgets>(budgets_key)?
            && !run.state.is_final()
        {
            stored.budget_check = Some(BudgetCheck { budgets: budgets.list, run_labels: run.labels.clone() });
        }

        let before = tx.progress_of(&run).await?;
        if let Some(progress) = engine::progress::apply(&run, before, report, tx.now) {
            // Only an open run is shown with its progress, so one that the server has closed takes the figures itself.
            if run.state.is_closed() {
                run.take_progress(&progress);
                tx.put(run);
            }
            tx.put(progress);
        }
        tx.commit(stored).await
    }
}

impl Tx<'_> {
    pub(crate) async fn progress_of(&mut self, run: &Run) -> Result<Option<Progress>, StoreError> {
        self.get(Key::progress(run.identity())).await
    }

    /// Gives a run that the server closes the figures of its progress, and returns whether it has any. The record of
    /// the progress stays, since more may follow.
    pub(crate) async fn copy_progress(&mut self, run: &mut Run) -> Result<bool, StoreError> {
        let Some(progress) = self.progress_of(run).await? else { return Ok(false) };
        run.take_progress(&progress);
        Ok(true)
    }

    /// Moves the figures of a run's progress into the run, and deletes the record of the progress.
    pub(crate) async fn end_progress(&mut self, run: &mut Run) -> Result<(), StoreError> {
        // A run that its bridge has closed has taken its progress already.
        if !run.state.is_final() && self.copy_progress(run).await? {
            self.delete(Key::progress(run.identity()));
        }
        Ok(())
    }
}
