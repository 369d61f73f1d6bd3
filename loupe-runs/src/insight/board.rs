//! What only the host knows of a card.

use std::{collections::HashMap, error::Error, sync::Arc, time::Duration};

use async_trait::async_trait;

use crate::{Project, value::SubjectId};

/// The host's board, which supplies the metrics `merge-rate`, `fix-rounds` and `hours-to-merge`.
///
/// ```
/// use std::{collections::{HashMap, HashSet}, error::Error};
/// use loupe_runs::{Project, async_trait, insight::{Board, CardOutcome}, value::SubjectId};
///
/// struct Merged(HashSet<SubjectId>);
///
/// #[async_trait]
/// impl Board for Merged {
///     async fn outcomes(
///         &self,
///         _: &Project,
///         cards: &[SubjectId],
///     ) -> Result<HashMap<SubjectId, CardOutcome>, Box<dyn Error + Send + Sync>> {
///         Ok(cards.iter().map(|&card| (card, CardOutcome::default().merged(self.0.contains(&card)))).collect())
///     }
/// }
/// ```
#[async_trait]
pub trait Board: Send + Sync + 'static {
    /// What became of each of `cards`. One that is missing from the answer is left out of the three metrics.
    ///
    /// It is called once for a comparison, and only where the experiment asks for one of them.
    ///
    /// # Errors
    /// An error is logged, and those metrics get [`Verdict::BoardFailed`](super::Verdict::BoardFailed). The others
    /// are compared all the same.
    async fn outcomes(
        &self,
        project: &Project,
        cards: &[SubjectId],
    ) -> Result<HashMap<SubjectId, CardOutcome>, Box<dyn Error + Send + Sync>>;
}

#[async_trait]
impl<B: Board + ?Sized> Board for Arc<B> {
    async fn outcomes(
        &self,
        project: &Project,
        cards: &[SubjectId],
    ) -> Result<HashMap<SubjectId, CardOutcome>, Box<dyn Error + Send + Sync>> {
        B::outcomes(self, project, cards).await
    }
}

/// What became of a card. What is not set is unknown, and leaves the card out of that metric.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[must_use]
pub struct CardOutcome {
    pub(super) merged: Option<bool>,
    pub(super) fix_rounds: Option<u32>,
    pub(super) time_to_merge: Option<Duration>,
}

impl CardOutcome {
    /// Whether its work was merged. Leave it unset while the card is still under way.
    pub fn merged(self, merged: bool) -> Self {
        Self { merged: Some(merged), ..self }
    }

    /// How often its work was sent back to be fixed.
    pub fn fix_rounds(self, rounds: u32) -> Self {
        Self { fix_rounds: Some(rounds), ..self }
    }

    /// Its work was merged, this long after it began.
    pub fn merged_after(self, time: Duration) -> Self {
        Self { time_to_merge: Some(time), ..self.merged(true) }
    }
}
