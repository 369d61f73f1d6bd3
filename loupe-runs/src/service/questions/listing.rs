//! The list of a project's runs.

use std::{cmp::Reverse, collections::BinaryHeap};

use futures_util::future::try_join_all;

use crate::service::{Runs, controls::pending_command_key, view::View};
use crate::{
    Project, Result,
    answer::{ListedRun, RunPage},
    query::{Cursor, Order, PageRequest, RunFilter},
    record::{Command, Run},
    store::{Index, Scan, Store, StoreError, Stored},
    value::{ProjectId, SessionId},
    view::{Attention, Field, Flag, Parts, Selection},
};

impl Runs {
    /// A page of the project's runs that `filter` keeps and its caller may read, in its order. Only the last page is short.
    ///
    /// ```
    /// # use loupe_runs::{Project, Runs, query::{PageRequest, RunFilter}, store::MemoryStore, value::*};
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> loupe_runs::Result<()> {
    /// # let (runs, project) = (Runs::new(MemoryStore::new()), Project::new(ProjectId::random(), AccountId::random(), "Demo"));
    /// let filter = RunFilter::new().needing_attention();
    /// let mut next = Some(PageRequest::default());
    /// while let Some(request) = next {
    ///     let page = runs.list(&project, &filter, request).await?;
    ///     for run in &page.items {
    ///         println!("{} {}: {:?}", run.id, run.state, run.reason);
    ///     }
    ///     next = page.next.map(|cursor| request.at(Some(cursor)));
    /// }
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// [`ProjectDeleted`](crate::Error::ProjectDeleted), or the store failed.
    pub async fn list(&self, project: &Project, filter: &RunFilter, page: PageRequest) -> Result<RunPage> {
        self.ensure_not_deleted(project).await?;
        let (mut kept, mut after) = (Vec::new(), page.cursor);
        // A run may change between being found and being read, which leaves a gap to fill.
        let next = loop {
            let wanted = page.limit - kept.len();
            let (mut found, mut places) = if *filter == RunFilter::default() && project.may_read_all() {
                self.latest(project.id, after, wanted).await?
            } else {
                self.first_matches(project, filter, after, wanted).await?
            };
            kept.append(&mut found);
            let has_more = places.len() > wanted;
            places.truncate(wanted);
            after = if has_more { places.pop() } else { None };
            if after.is_none() || kept.len() == page.limit {
                break after;
            }
        };
        self.show_progress(&mut kept).await?;
        Ok(RunPage { items: self.with_pending_commands(kept).await?, next })
    }

    /// Up to `count` runs, and their places with that of the next.
    async fn latest(&self, project: ProjectId, after: Option<Cursor>, count: usize) -> Result<(Vec<Run>, Vec<Cursor>)> {
        let scan = by_arrival(project).descending().starting_after(after.map(|it| vec![it.sequence.into()]));
        let found = self.store.scan(&scan.limited_to(count + 1)).await?;
        let places = found.iter().map(|run| Cursor::at(run.sequence)).collect();
        Ok((found.into_iter().take(count).map(|run| Ok(run.downcast()?.record)).collect::<Result<_>>()?, places))
    }

    /// As [`latest`](Self::latest), under a filter.
    async fn first_matches(
        &self,
        project: &Project,
        filter: &RunFilter,
        after: Option<Cursor>,
        count: usize,
    ) -> Result<(Vec<Run>, Vec<Cursor>)> {
        let selection = Selection::of(filter).with(Flag::Live).readable_in(project);
        let places = self.first_places(project.id, filter, selection.clone(), after, count + 1).await?;
        let sequences: Vec<_> = places.iter().take(count).map(|place| place.sequence).collect();
        let found = self.runs_at(project.id, sequences).await?;

        let segment = self.segment_of(found.clone(), selection.all_parts()).await?;
        let mut rows = (0..segment.rows()).collect();
        selection.narrow(&segment, &mut rows);
        selection.search(&segment, &mut rows);
        let still_match: Vec<_> = rows.into_iter().map(|row| segment.sequence(row)).collect();
        let found = found.into_iter().filter(|run| still_match.binary_search(&run.sequence).is_ok());
        Ok((found.map(|run| Ok(run.downcast()?.record)).collect::<Result<_>>()?, places))
    }

    pub(crate) async fn runs_of_session(
        &self,
        project: ProjectId,
        session: SessionId,
    ) -> Result<Vec<Stored<Run>>, StoreError> {
        let filter = RunFilter { session: Some(session), ..RunFilter::default() };
        let places = self.first_places(project, &filter, Selection::of(&filter), None, usize::MAX).await?;
        let sequences: Vec<_> = places.iter().rev().map(|place| place.sequence).collect();
        self.runs_with_sequences(project, sequences).await
    }

    /// In the order of `sequences`, as far as they are not swept by now.
    pub(super) async fn runs_with_sequences(
        &self,
        project: ProjectId,
        sequences: impl IntoIterator<Item = i64>,
    ) -> Result<Vec<Stored<Run>>, StoreError> {
        self.runs_at(project, sequences).await?.into_iter().map(Stored::downcast).collect()
    }

    /// The same, as the store has them.
    async fn runs_at(
        &self,
        project: ProjectId,
        sequences: impl IntoIterator<Item = i64>,
    ) -> Result<Vec<Stored>, StoreError> {
        let mut reads = Vec::new();
        for sequence in sequences {
            reads.push(async move {
                let scan = by_arrival(project).starting_after(Some(vec![(sequence - 1).into()])).limited_to(1);
                Ok::<_, StoreError>(self.store.scan(&scan).await?.pop().filter(|run| run.sequence == sequence))
            });
        }
        Ok(try_join_all(reads).await?.into_iter().flatten().collect())
    }

    async fn first_places(
        &self,
        project: ProjectId,
        filter: &RunFilter,
        selection: Selection,
        after: Option<Cursor>,
        count: usize,
    ) -> Result<Vec<Cursor>, StoreError> {
        let sorted_by = match filter.order {
            Order::Arrival => None,
            Order::Cost => Some(Field::Cost),
            Order::Duration => Some(Field::Duration),
        };
        let parts = sorted_by.map_or(Parts::NONE, |field| field.part().into());
        let (view, selection) = self.view_for(project, selection, parts).await?;
        let mut walk = view.walk(&selection, parts);
        if let (None, Some(after)) = (sorted_by, after) {
            walk.left.end = after.sequence;
        }

        let mut best = BinaryHeap::<Reverse<Cursor>>::new();
        let bar = |best: &BinaryHeap<Reverse<Cursor>>| best.peek().filter(|_| best.len() == count).map(|worst| worst.0);
        while let Some(matches) = walk.next().await? {
            let (values, sequences) =
                (sorted_by.map(|it| matches.segment.column(it)), matches.segment.column(Field::Sequence));
            if values.zip(bar(&best)).is_some_and(|(values, bar)| *values.span().end() < bar.value) {
                continue;
            }
            for &row in matches.rows.iter().rev() {
                let place =
                    Cursor { value: values.map_or(0, |it| it.get(row)), sequence: sequences.get(row).cast_signed() };
                if Some(place) > bar(&best) && after.is_none_or(|after| place < after) {
                    best.push(Reverse(place));
                    if best.len() > count {
                        best.pop();
                    }
                }
            }
            if sorted_by.is_none()
                && walk.is_past_the_hot()
                && bar(&best).is_some_and(|it| it.sequence >= walk.left.end)
            {
                break;
            }
        }
        Ok(best.into_sorted_vec().into_iter().map(|Reverse(place)| place).collect())
    }

    /// The view with which to ask `selection`, and the selection with its look for later runs added.
    pub(crate) async fn view_for(
        &self,
        project: ProjectId,
        selection: Selection,
        parts: Parts,
    ) -> Result<(View<'_>, Selection), StoreError> {
        let parts = parts | selection.all_parts();
        if !selection.requires(Flag::CallsForAttention) {
            return Ok((self.view(project, parts).await?, selection));
        }
        let view = self.view(project, parts | Attention::parts()).await?;
        let calls = self.needing_attention(&view).await?;
        Ok((view, selection.among(calls.into_iter().map(|(sequence, _)| sequence).collect())))
    }

    pub(super) async fn with_pending_commands(&self, runs: Vec<Run>) -> Result<Vec<ListedRun>, StoreError> {
        let mut listed = Vec::with_capacity(runs.len());
        for run in runs {
            let pending: Option<Command> = match pending_command_key(&run) {
                Some(key) => self.get(key).await?,
                None => None,
            };
            listed.push(ListedRun { pending_command: pending.map(Into::into), ..run.into() });
        }
        Ok(listed)
    }
}

fn by_arrival(project: ProjectId) -> Scan {
    Scan::new(Index::RUNS_BY_PROJECT, [project.into()])
}
