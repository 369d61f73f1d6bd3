//! The list of a project's runs.
//!
//! A run's *sequence* is its number in the order of arrival. A filtered list is found in the *view*, a copy of the runs
//! in columns. A *swept* run is one whose detail the retention sweep has deleted, and is in no list.

use std::{cmp::Reverse, collections::BinaryHeap};

use futures_util::future::try_join_all;

use crate::{
    Project, Result,
    answer::{ListedRun, RunPage},
    query::{Cursor, Order, PageRequest, RunFilter},
    record::{Command, Run},
    service::{Runs, controls::pending_command_key},
    store::{Index, Scan, Store, StoreError, Stored},
    value::{ProjectId, SessionId},
    view::{Field, Flag, Matches, Parts, Selection},
};

impl Runs {
    /// A page of the project's runs that `filter` keeps and its caller may read, in its order. Only the last page is
    /// short.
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
        let is_unfiltered = *filter == RunFilter::default() && project.may_read_all();

        // A run may change between being found and being read. That leaves a gap, which another batch fills.
        let mut runs = Vec::new();
        let mut cursor = page.cursor;
        loop {
            let count = page.limit - runs.len();
            let mut batch = if is_unfiltered {
                self.latest_runs(project.id, cursor, count).await?
            } else {
                self.matching_runs(project, filter, cursor, count).await?
            };
            runs.append(&mut batch.runs);
            cursor = batch.next;
            if cursor.is_none() || runs.len() == page.limit {
                break;
            }
        }

        self.show_progress(&mut runs).await?;
        Ok(RunPage { items: self.with_pending_commands(runs).await?, next: cursor })
    }

    /// The runs of `session` that are not swept, in the order of their arrival.
    pub(crate) async fn runs_of_session(
        &self,
        project: ProjectId,
        session: SessionId,
    ) -> Result<Vec<Stored<Run>>, StoreError> {
        let filter = RunFilter { session: Some(session), ..RunFilter::default() };
        let cursors = self.first_cursors(project, Selection::of(&filter), filter.order, None, usize::MAX).await?;
        let sequences: Vec<_> = cursors.iter().rev().map(|cursor| cursor.sequence).collect();
        self.runs_with_sequences(project, sequences).await
    }

    /// The runs that have `sequences`, in that order. A run that is swept by now is left out.
    pub(super) async fn runs_with_sequences(
        &self,
        project: ProjectId,
        sequences: impl IntoIterator<Item = i64>,
    ) -> Result<Vec<Stored<Run>>, StoreError> {
        self.records_with_sequences(project, sequences).await?.into_iter().map(Stored::downcast).collect()
    }

    /// The runs as a list shows them, each with its pending command.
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

    /// Up to `count` runs that follow `after` in the unfiltered list. An index has those, so the view is not needed.
    async fn latest_runs(&self, project: ProjectId, after: Option<Cursor>, count: usize) -> Result<Batch> {
        let position = after.map(|cursor| vec![cursor.sequence.into()]);
        // One run more than `count` shows whether the list goes on.
        let scan = runs_by_arrival(project).descending().starting_after(position).limited_to(count + 1);
        let records = self.store.scan(&scan).await?;
        let cursors: Vec<_> = records.iter().map(|run| Cursor::at(run.sequence)).collect();

        let mut runs = Vec::new();
        for record in records.into_iter().take(count) {
            runs.push(record.downcast()?.record);
        }
        Ok(Batch { runs, next: next_cursor(&cursors, count) })
    }

    /// Up to `count` runs that follow `after` among those that `filter` keeps and the project's caller may read.
    async fn matching_runs(
        &self,
        project: &Project,
        filter: &RunFilter,
        after: Option<Cursor>,
        count: usize,
    ) -> Result<Batch> {
        let selection = Selection::of(filter).with(Flag::Unswept).readable_in(project);
        // One run more than `count` shows whether the list goes on.
        let cursors = self.first_cursors(project.id, selection.clone(), filter.order, after, count + 1).await?;
        let sequences: Vec<_> = cursors.iter().take(count).map(|cursor| cursor.sequence).collect();
        let records = self.records_with_sequences(project.id, sequences).await?;

        // A run may have changed since the view was read, so the selection is applied again to the records.
        let segment = self.build_segment(records.clone(), selection.parts_in_memory()).await?;
        let Matches { segment, rows } = selection.select(segment);
        let still_matching: Vec<_> = rows.into_iter().map(|row| segment.sequence(row)).collect();

        let mut runs = Vec::new();
        for record in records {
            if still_matching.binary_search(&record.sequence).is_ok() {
                runs.push(record.downcast()?.record);
            }
        }
        Ok(Batch { runs, next: next_cursor(&cursors, count) })
    }

    /// The cursors of the first `count` runs after `after` that `selection` keeps, in the order of the list.
    async fn first_cursors(
        &self,
        project: ProjectId,
        selection: Selection,
        order: Order,
        after: Option<Cursor>,
        count: usize,
    ) -> Result<Vec<Cursor>, StoreError> {
        let sort_field = match order {
            Order::Arrival => None,
            Order::Cost => Some(Field::Cost),
            Order::Duration => Some(Field::Duration),
        };
        let is_by_arrival = sort_field.is_none();
        let parts = sort_field.map_or(Parts::NONE, |field| field.part().into());
        let (view, selection) = self.view_for(project, selection, parts).await?;
        let mut walk = view.walk(&selection, parts);
        if is_by_arrival && let Some(after) = after {
            walk.remaining.end = after.sequence;
        }

        let mut top = TopCursors { heap: BinaryHeap::new(), capacity: count, after };
        while let Some(matches) = walk.next().await? {
            top.add(&matches, sort_field);
            // After the hot runs, which are open or have just changed, the walk goes from the latest to the earliest.
            // So those that are left may all be too early for the list.
            if is_by_arrival
                && walk.is_past_hot_runs()
                && let Some(threshold) = top.threshold()
                && threshold.sequence >= walk.remaining.end
            {
                break;
            }
        }
        Ok(top.into_highest_first())
    }

    /// As [`runs_with_sequences`](Self::runs_with_sequences), as the store gives them.
    async fn records_with_sequences(
        &self,
        project: ProjectId,
        sequences: impl IntoIterator<Item = i64>,
    ) -> Result<Vec<Stored>, StoreError> {
        let mut reads = Vec::new();
        for sequence in sequences {
            reads.push(self.record_with_sequence(project, sequence));
        }
        Ok(try_join_all(reads).await?.into_iter().flatten().collect())
    }

    async fn record_with_sequence(&self, project: ProjectId, sequence: i64) -> Result<Option<Stored>, StoreError> {
        let scan = runs_by_arrival(project).starting_after(Some(vec![(sequence - 1).into()])).limited_to(1);
        Ok(self.store.scan(&scan).await?.pop().filter(|run| run.sequence == sequence))
    }
}

/// Some consecutive runs of a list.
struct Batch {
    runs: Vec<Run>,
    /// Where the list goes on, or `None` at its end.
    next: Option<Cursor>,
}

/// The highest cursors among some runs. A list is in descending order, so they are those of its first runs.
struct TopCursors {
    /// The lowest cursor is on top.
    heap: BinaryHeap<Reverse<Cursor>>,
    capacity: usize,
    /// Only cursors below this one count.
    after: Option<Cursor>,
}

impl TopCursors {
    /// Adds the runs of one segment. `sort_field` is what the list is sorted by before the sequence.
    fn add(&mut self, Matches { segment, rows }: &Matches, sort_field: Option<Field>) {
        let values = sort_field.map(|field| segment.column(field));
        // A segment whose highest value is below the threshold has no run for the list.
        if let Some(values) = values
            && let Some(threshold) = self.threshold()
            && *values.span().end() < threshold.value
        {
            return;
        }

        let sequences = segment.column(Field::Sequence);
        for &row in rows.iter().rev() {
            let value = values.map_or(0, |values| values.get(row));
            let cursor = Cursor { value, sequence: sequences.get(row).cast_signed() };
            let is_high_enough = self.threshold().is_none_or(|threshold| cursor > threshold);
            if is_high_enough && self.after.is_none_or(|after| cursor < after) {
                self.heap.push(Reverse(cursor));
                if self.heap.len() > self.capacity {
                    self.heap.pop();
                }
            }
        }
    }

    /// The cursor that a new one must exceed, or `None` while there is still space.
    fn threshold(&self) -> Option<Cursor> {
        if self.heap.len() < self.capacity {
            return None;
        }
        self.heap.peek().map(|&Reverse(lowest)| lowest)
    }

    fn into_highest_first(self) -> Vec<Cursor> {
        self.heap.into_sorted_vec().into_iter().map(|Reverse(cursor)| cursor).collect()
    }
}

/// The last of the first `count` cursors, if another one follows it.
fn next_cursor(cursors: &[Cursor], count: usize) -> Option<Cursor> {
    if cursors.len() > count { cursors[..count].last().copied() } else { None }
}

fn runs_by_arrival(project: ProjectId) -> Scan {
    Scan::new(Index::RUNS_BY_PROJECT, [project.into()])
}
