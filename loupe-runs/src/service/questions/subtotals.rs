//! What the stored segments added up to for the last few sums that had several pages.
//!
//! Each page of spend ranks all groups, so each would go through all runs again. A later page starts from the first one's
//! subtotal instead, but only if it has just read the same [`Basis`] from the store. So it never misses a write.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use crate::{
    Project,
    insight::{Grouping, SpendQuery, Subtotal},
    query::RunFilter,
    service::view::View,
    value::ProjectId,
    view::Manifest,
};

const MOST_SUBTOTALS: usize = 8;
/// For all of them together. It is enough for about 50,000 groups.
const MOST_BYTES: usize = 8 << 20;

/// The oldest comes first.
#[derive(Default)]
pub(crate) struct Subtotals(Mutex<VecDeque<(Basis, Arc<Subtotal>)>>);

/// All that decides what the stored segments add to a sum.
pub(super) struct Basis {
    grouping: Grouping,
    filters: Vec<RunFilter>,
    project: ProjectId,
    /// The member who asks, unless they may read every run.
    member: Option<Vec<u8>>,
    manifest: Arc<Manifest>,
    /// The sequences that do not count in a segment, since their runs were read whole.
    masked: Vec<i64>,
}

impl Basis {
    /// `None` where the sum also depends on runs that are in no segment.
    pub(super) fn of(query: &SpendQuery, project: &Project, view: &View<'_>) -> Option<Self> {
        if view.manifest.filled != Manifest::WHOLE || query.filters.iter().any(|filter| filter.needs_attention) {
            return None;
        }
        let last_stored = view.manifest.entries.last()?.last;
        Some(Self {
            grouping: query.grouping(),
            filters: query.filters.clone(),
            project: project.id,
            member: (!project.may_read_all()).then(|| project.reporter().member_key()),
            manifest: Arc::clone(&view.manifest),
            masked: view.masked.iter().copied().filter(|&sequence| sequence <= last_stored).collect(),
        })
    }

    fn has_the_question_of(&self, other: &Self) -> bool {
        self.project == other.project
            && self.member == other.member
            && self.grouping == other.grouping
            && self.filters == other.filters
    }
}

impl Subtotals {
    pub(super) fn get(&self, basis: &Basis) -> Option<Arc<Subtotal>> {
        let kept = self.kept();
        let (held, subtotal) = kept.iter().find(|(held, _)| held.has_the_question_of(basis))?;
        (held.manifest == basis.manifest && held.masked == basis.masked).then(|| Arc::clone(subtotal))
    }

    pub(super) fn keep(&self, basis: Basis, subtotal: &Subtotal) {
        if subtotal.size() > MOST_BYTES {
            return;
        }
        let subtotal = Arc::new(subtotal.clone());
        let mut kept = self.kept();
        kept.retain(|(held, _)| !held.has_the_question_of(&basis));
        kept.push_back((basis, subtotal));
        while kept.len() > MOST_SUBTOTALS || kept.iter().map(|(_, held)| held.size()).sum::<usize>() > MOST_BYTES {
            kept.pop_front();
        }
    }

    fn kept(&self) -> MutexGuard<'_, VecDeque<(Basis, Arc<Subtotal>)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
