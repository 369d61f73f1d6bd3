//! The list of a project's runs.

use std::collections::BTreeMap;

use futures_util::TryStreamExt;

use super::{Runs, controls::pending_command_key};
use crate::{
    Project, Result,
    query::{Cursor, ListedRun, Page, PageRequest, RunFilter, Search},
    record::Run,
    store::{Index, Scan, StoreError, Stored, Value},
    value::{ProjectId, State},
};

/// How many runs one page may look at, so that a filter which matches nothing still answers soon.
const BUDGET: usize = 4000;
/// What the look for a later run of the same subject counts for.
const LOOKUP_COST: usize = 7;
/// How many runs are read at a time once the first read has not filled the page.
const STRIDE: usize = 256;

impl Runs {
    /// A page of the project's runs, latest arrival first.
    ///
    /// One page looks at about 4000 runs at most, so it can be short or empty and still have a
    /// [`next`](Page::next). Filters by subject, card number, session and state use an index.
    ///
    /// ```
    /// # use loupe_runs::{Project, Runs, query::{PageRequest, RunFilter}, store::MemoryStore, value::*};
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> loupe_runs::Result<()> {
    /// # let (runs, project) = (Runs::new(MemoryStore::new()), Project::new(ProjectId::random(), AccountId::random(), "Demo"));
    /// let mut filter = RunFilter::default();
    /// filter.needs_attention = true;
    ///
    /// let mut next = Some(PageRequest::default());
    /// while let Some(request) = next {
    ///     let page = runs.list(&project, &filter, request).await?;
    ///     for row in &page.items {
    ///         println!("{} {}: {:?}", row.run.id, row.run.state, row.run.reason());
    ///     }
    ///     next = page.next.map(|cursor| request.at(Some(cursor)));
    /// }
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// [`ProjectDeleted`](crate::Error::ProjectDeleted), or the store failed.
    pub async fn list(&self, project: &Project, filter: &RunFilter, page: PageRequest) -> Result<Page<ListedRun>> {
        self.ensure_not_deleted(project).await?;
        let (scans, search) = (plan(project.id, filter), filter.search.as_deref().map(Search::new));
        let (mut kept, mut spent) = (Vec::new(), 0);
        let (mut cursor, mut stride) = (page.cursor, page.limit + 1);
        let next = 'page: loop {
            let candidates = self.candidates(&scans, cursor, stride).await?;
            let is_last = candidates.len() < stride;
            for found in candidates {
                if kept.len() == page.limit || spent >= BUDGET {
                    break 'page cursor;
                }
                cursor = Some(Cursor(found.sequence));
                spent += 1;
                let mut keep =
                    filter.admits(&found.record) && search.as_ref().is_none_or(|search| search.finds(&found.record));
                if keep && filter.needs_attention {
                    spent += LOOKUP_COST;
                    keep = !self.has_successor(&found).await?;
                }
                kept.extend(keep.then_some(found.record));
            }
            if is_last {
                break None;
            }
            stride = STRIDE;
        };
        self.show_progress(&mut kept).await?;
        Ok(Page { items: self.with_pending_commands(kept).await?, next })
    }

    /// The `count` latest runs before `cursor` that any of `scans` covers.
    async fn candidates(
        &self,
        scans: &[Scan],
        cursor: Option<Cursor>,
        count: usize,
    ) -> Result<Vec<Stored<Run>>, StoreError> {
        let mut by_arrival = BTreeMap::new();
        for scan in scans {
            let scan = scan.clone().descending().starting_after(cursor.map(|cursor| vec![cursor.0.into()]));
            by_arrival
                .extend(self.store.scan(&scan.limited_to(count)).await?.into_iter().map(|run| (run.sequence, run)));
        }
        by_arrival.into_values().rev().take(count).map(Stored::downcast).collect()
    }

    /// Whether a later run has taken over the subject of `earlier`.
    async fn has_successor(&self, earlier: &Stored<Run>) -> Result<bool, StoreError> {
        let subject = &earlier.record.work.subject;
        let scan = Scan::new(Index::RUNS_BY_SUBJECT, [earlier.record.project.into(), subject.id().into()]);
        let mut later = self.walk::<Run>(scan.starting_after(Some(vec![earlier.sequence.into()])).limited_to(1));
        while let Some(run) = later.try_next().await?.map(|found| found.record) {
            if run.work.subject.kind() == subject.kind() && !matches!(run.state, State::Replaced | State::Skipped) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    async fn with_pending_commands(&self, runs: Vec<Run>) -> Result<Vec<ListedRun>, StoreError> {
        let mut listed = Vec::with_capacity(runs.len());
        for run in runs {
            let pending_command = match pending_command_key(&run) {
                Some(key) => self.get(key).await?,
                None => None,
            };
            listed.push(ListedRun { run, pending_command });
        }
        Ok(listed)
    }
}

/// The narrowest scans that together cover every run which `filter` can keep. Each is in order of arrival.
fn plan(project: ProjectId, filter: &RunFilter) -> Vec<Scan> {
    let by = |index, value: Value| vec![Scan::new(index, [project.into(), value])];
    if let Some(session) = filter.session {
        by(Index::RUNS_BY_SESSION, session.into())
    } else if let Some(subject) = filter.subject {
        by(Index::RUNS_BY_SUBJECT, subject.into())
    } else if let Some(number) = filter.card_number {
        by(Index::RUNS_BY_CARD_NUMBER, number.into())
    } else if filter.states.is_empty() && !filter.needs_attention {
        vec![Scan::new(Index::RUNS_BY_PROJECT, [project.into()])]
    } else {
        phases(filter)
            .into_iter()
            .map(|phase| Scan::new(Index::RUNS_BY_PHASE, [phase.into(), project.into()]))
            .collect()
    }
}

/// The phases that `filter` admits, in the order in which a run can pass through them: one that moves on between two
/// scans is then met by the later.
fn phases(filter: &RunFilter) -> Vec<&'static str> {
    let ended = State::ALL.iter().filter(|state| state.is_final());
    let journey = [State::OPEN, &[State::TimedOut], State::OPEN, &[State::Lost]].into_iter().flatten().chain(ended);
    let mut phases: Vec<_> = journey.filter(|&&state| filter.admits_state(state)).map(|state| state.phase()).collect();
    phases.dedup();
    phases
}
