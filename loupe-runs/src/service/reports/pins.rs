//! Resolving *pins*, each of which fixes the variant that a card runs with in an experiment.

use super::Reports;
use crate::{
    Project, Result,
    answer::PinnedVariant,
    engine,
    record::{Experiment, Pin},
    report::PinRequest,
    store::Key,
    value::{ExperimentName, SubjectId},
};

impl Reports<'_> {
    /// The variant that `card` runs with: the one that it was first given, for as long as the rule offers it.
    ///
    /// ```
    /// # use loupe_runs::{Project, Runs, report::PinRequest, store::MemoryStore, value::*};
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let (runs, project) = (Runs::new(MemoryStore::new()), Project::new(ProjectId::random(), AccountId::random(), "Demo"));
    /// let (experiment, card) = ("impl-model".parse()?, SubjectId::random());
    /// let variants: Vec<VariantName> = vec!["opus".parse()?, "sonnet".parse()?];
    /// for drawn in &variants {
    ///     let request = PinRequest::new(drawn.clone(), variants.clone())?.with_weights(&[3, 1]);
    ///     assert_eq!(runs.reports().resolve_pin(&project, &experiment, card, &request).await?.variant.as_str(), "opus");
    /// }
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// [`ProjectDeleted`](crate::Error::ProjectDeleted), or the store failed.
    pub async fn resolve_pin(
        self,
        project: &Project,
        experiment: &ExperimentName,
        card: SubjectId,
        request: &PinRequest,
    ) -> Result<PinnedVariant> {
        let attempt = || async {
            let mut tx = self.runs.begin_report(project)?;
            let now = tx.now;
            let mut pin = tx.get(Key::pin(project.id, experiment, card)).await?.unwrap_or_else(|| Pin {
                project: project.id,
                experiment: experiment.clone(),
                card,
                variant: request.candidate.clone(),
                offered: Vec::new(),
                created_at: now,
                updated_at: now,
            });
            let switched_from = engine::pin::resolve(&mut pin, request, now);
            let pinned = PinnedVariant { variant: pin.variant.clone(), switched_from };
            tx.put(pin);

            if let Some(weights) = &request.weights {
                // It is read only so that an equal definition is not written again.
                tx.get::<Experiment>(Key::experiment(project.id, experiment)).await?;
                tx.put(Experiment {
                    project: project.id,
                    name: experiment.clone(),
                    weights: weights.clone(),
                    metrics: request.metrics.clone(),
                    reported_at: now,
                });
            }
            tx.commit(pinned).await
        };
        self.runs.retry(attempt).await
    }
}
