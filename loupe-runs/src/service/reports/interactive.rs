//! Opening interactive runs.

use super::{Reports, state::count_report};
use crate::{
    Project, Result, answer::Receipt, engine::interactive, record::Identity, report::InteractiveReport,
    service::tx::Found, value::SessionId,
};

impl Reports<'_> {
    /// Opens the interactive run of a subject and a session. A repeat takes only the harness fields, and never reopens.
    ///
    /// ```
    /// # use loupe_runs::{Project, Runs, report::InteractiveReport, store::MemoryStore, value::*};
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let (runs, project) = (Runs::new(MemoryStore::new()), Project::new(ProjectId::random(), AccountId::random(), "Demo"));
    /// let card = SubjectId::random();
    /// let launch = InteractiveReport::about(Subject::card(card, 42.try_into()?), "Pair on the design".parse()?);
    /// runs.reports().interactive(&project, SessionId::random(), &launch).await?;
    ///
    /// // The card moves on.
    /// assert_eq!(runs.close_interactive_of_card(&project, card).await?, 1);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// [`ProjectDeleted`](crate::Error::ProjectDeleted), or the store failed.
    pub async fn interactive(
        self,
        project: &Project,
        session: SessionId,
        report: &InteractiveReport,
    ) -> Result<Receipt> {
        let identity = Identity::interactive(project.id, report.subject.id(), session);
        let attempt = || async {
            let mut tx = self.runs.begin_report(project)?;
            let (mut run, is_new) = match tx.find(identity).await? {
                Found::Live(run) => (*run, false),
                // The retention sweep has taken the run, and a late report must not make it again.
                Found::Swept(id) => return Ok(Receipt::repeat(id)),
                Found::Nothing => (interactive::create(project, session, report, tx.now), true),
            };
            project.check_callers_run(&run)?;
            run.harness.update(&report.harness);

            let receipt = Receipt { id: run.id, is_new };
            tx.put_reported(project, run).await?;
            tx.commit(receipt).await
        };
        let result = self.runs.retry(attempt).await;
        count_report(&result);
        result
    }
}
