//! The rankings of the last few sums that had several pages.
//!
//! Each page of spend ranks all groups, so each would go through all runs again. A later page is cut from an earlier
//! one's [`Ranking`] instead, but only if it has just read the same [`Basis`] from the store. So it never misses a write.

use std::{collections::VecDeque, sync::Arc};

use crate::{
    Project,
    insight::{Grouping, Ranking, SpendQuery},
    query::RunFilter,
    service::view::View,
    sync::Mutex,
    value::ProjectId,
    view::Manifest,
};

const MAX_RANKINGS: usize = 8;
/// The memory that all rankings may take together. It is enough for about 50,000 groups.
const MAX_BYTES: usize = 8 << 20;

/// Each ranking with its basis, the oldest first.
#[derive(Default)]
pub(crate) struct Rankings(Mutex<VecDeque<(Basis, Arc<Ranking>)>>);

/// All that decides what the stored segments, which hold the runs in columns, add to a sum.
pub(super) struct Basis {
    grouping: Grouping,
    filters: Vec<RunFilter>,
    pub(super) project: ProjectId,
    /// The member who asks, unless they may read every run.
    member: Option<Vec<u8>>,
    manifest: Arc<Manifest>,
    /// The sequences that do not count in a segment, since their runs were read whole.
    masked: Vec<i64>,
}

impl Basis {
    /// `None` where the sum also depends on runs that are in no segment: while the view is being filled, and for a
    /// filter on attention, which any later run can end.
    pub(super) fn of(query: &SpendQuery, project: &Project, view: &View<'_>) -> Option<Self> {
        if view.manifest.filled != Manifest::FILLED_TO_THE_END
            || query.filters.iter().any(|filter| filter.needs_attention)
        {
            return None;
        }
        let last_stored = view.manifest.entries.last()?.last;
        let member = if project.may_read_all() { None } else { Some(project.reporter().member_key()) };
        Some(Self {
            grouping: query.grouping(),
            filters: query.filters.clone(),
            project: project.id,
            member,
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

impl Rankings {
    /// The ranking of the same question, unless the stored runs have changed since it was made.
    pub(super) fn get(&self, basis: &Basis) -> Option<Arc<Ranking>> {
        let cached = self.0.lock();
        let (earlier, ranking) = cached.iter().find(|(earlier, _)| earlier.has_the_question_of(basis))?;
        if earlier.manifest != basis.manifest || earlier.masked != basis.masked {
            return None;
        }
        Some(Arc::clone(ranking))
    }

    /// Caches `ranking` in place of any of the same question, and drops the oldest ones until the cache fits.
    pub(super) fn keep(&self, basis: Basis, ranking: Ranking) {
        if ranking.size() > MAX_BYTES {
            return;
        }
        let ranking = Arc::new(ranking);
        let mut cached = self.0.lock();
        cached.retain(|(earlier, _)| !earlier.has_the_question_of(&basis));
        cached.push_back((basis, ranking));
        while cached.len() > MAX_RANKINGS || cached.iter().map(|(_, ranking)| ranking.size()).sum::<usize>() > MAX_BYTES
        {
            cached.pop_front();
        }
    }
}
