//! Taking progress, and showing it on the runs that it is of.

use crate::service::{Runs, controls::pending_command_key, tx::Tx};
use crate::{
    Error, Project, Result,
    answer::ProgressAnswer,
    engine,
    record::{Budgets, Command, Identity, Progress, Run},
    report::ProgressReport,
    store::{Key, Store, StoreError, Stored},
    value::RunKey,
};

impl Runs {
    /// Takes the progress of the run that its bridge calls `key`. It keeps the run from timing out, as a heartbeat
    /// would, and its answer brings a stop within seconds.
    ///
    /// Until a report gives the run usage, it reads with that of its progress, as estimated. Progress that is late or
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
    /// [`Error::RunNotFound`], also for the run of another bridge;
    /// [`CommandRunHasNoUsage`](crate::Refusal::CommandRunHasNoUsage); [`Error::ProjectDeleted`]; or the store failed.
    pub async fn report_progress(
        &self,
        project: &Project,
        key: RunKey,
        report: &ProgressReport,
    ) -> Result<ProgressAnswer> {
        let identity = Identity::new(project.id, key, report.bridge);
        let budgets = Key::budgets(project.id);
        let taken = self.retry(|| async {
            let mut tx = self.begin_report(project)?;
            tx.fetch(&[Key::run(identity), Key::progress(identity), budgets.clone()]).await?;
            let Some(mut run) = tx.own_run(project, identity).await? else {
                self.ensure_not_deleted(project).await?;
                return Err(Error::RunNotFound.into());
            };
            engine::progress::check_usage_fits(&run, report)?;
            let budgets = tx.peek::<Budgets>(&budgets)?.filter(|_| !run.state.is_final());
            let found = (pending_command_key(&run), budgets.map(|budgets| (budgets.list, run.labels.clone())));
            if let Some(progress) = engine::progress::apply(&run, tx.progress_of(&run).await?, report, tx.now) {
                if run.state.is_closed() {
                    run.take_progress(&progress);
                    tx.put(run);
                }
                tx.put(progress);
            }
            tx.commit(found).await
        });
        let (pending, budgets) = taken.await?;
        let stop = match budgets {
            Some((budgets, labels)) => self.stop_among(project.id, &budgets, &labels).await?,
            None => None,
        };
        let pending: Option<Command> = match pending {
            Some(key) => self.get(key).await?,
            None => None,
        };
        let commands =
            pending.filter(|command| command.expires_at > self.this_second()).into_iter().map(Into::into).collect();
        Ok(ProgressAnswer { commands, stop })
    }

    /// Gives each open run the figures and the activity of its progress.
    pub(crate) async fn show_progress(&self, runs: impl IntoIterator<Item = &mut Run>) -> Result<(), StoreError> {
        let open: Vec<_> = runs.into_iter().filter(|run| run.state.is_open()).collect();
        if open.is_empty() {
            return Ok(());
        }
        let keys: Vec<_> = open.iter().map(|run| Key::progress(run.identity())).collect();
        for (run, found) in open.into_iter().zip(self.store.get(&keys).await?) {
            if let Some(Stored { record: progress, .. }) = found.map(Stored::downcast::<Progress>).transpose()? {
                run.take_progress(&progress);
                run.detail.activity = progress.activity;
            }
        }
        Ok(())
    }
}

impl Tx<'_> {
    pub(crate) async fn progress_of(&mut self, run: &Run) -> Result<Option<Progress>, StoreError> {
        self.get(Key::progress(run.identity())).await
    }

    /// Gives a run that the server closes the figures of its progress. The record stays, since more may follow.
    pub(crate) async fn keep_progress(&mut self, run: &mut Run) -> Result<bool, StoreError> {
        let Some(progress) = self.progress_of(run).await? else { return Ok(false) };
        run.take_progress(&progress);
        Ok(true)
    }

    /// Moves the figures of a run's progress into the run, which takes no more of it.
    pub(crate) async fn end_progress(&mut self, run: &mut Run) -> Result<(), StoreError> {
        if !run.state.is_final() && self.keep_progress(run).await? {
            self.delete(Key::progress(run.identity()));
        }
        Ok(())
    }
}
