//! Reading live and swept runs as one list, in the order of their arrival.
//!
//! A run is *live* until the retention sweep leaves only its facts, and *swept* from then on. Its *sequence* is its
//! number in the order of arrival, which its facts keep.

use futures_util::{StreamExt, TryStreamExt, stream};

use crate::{
    Runs,
    record::{Facts, Run},
    store::{Index, Rows, Scan, StoreError, Stored, Table, Value},
    value::{ProjectId, RunKey},
};

const FIRST_PAGE_SIZE: usize = 32;
const MAX_PAGE_SIZE: usize = 256;

/// A run's facts, and its bridge's key for it until the sweep removes that.
pub(crate) struct KeyedFacts {
    pub(crate) facts: Facts,
    pub(crate) key: Option<RunKey>,
}

impl Runs {
    /// The facts of a project's live and swept runs, in the order of their arrival.
    pub(crate) fn facts(&self, project: ProjectId) -> Rows<KeyedFacts> {
        let start = (self.clone(), Arrivals::after(project, 0));
        let batches = stream::try_unfold(start, |(runs, mut arrivals)| async {
            let Some(batch) = arrivals.next_batch(&runs).await? else { return Ok(None) };
            let facts = stream::iter(batch).map(|arrival| KeyedFacts::of(arrival.record?));
            Ok::<_, StoreError>(Some((facts, (runs, arrivals))))
        });
        batches.try_flatten().boxed()
    }
}

impl KeyedFacts {
    fn of(stored: Stored) -> Result<Self, StoreError> {
        if stored.record.table() == Table::FACTS {
            return Ok(Self { facts: stored.downcast()?.record, key: None });
        }
        let Run { facts, detail } = stored.downcast()?.record;
        Ok(Self { facts, key: detail.key })
    }
}

/// One run, live or swept.
pub(super) struct Arrival {
    pub(super) sequence: i64,
    /// The run or its facts. It is an error if the record is damaged.
    pub(super) record: Result<Stored, StoreError>,
}

impl Arrival {
    /// A damaged record still has a sequence, and so is an arrival. Any other error is returned.
    fn of(record: Result<Stored, StoreError>) -> Result<Self, StoreError> {
        let sequence = match &record {
            Ok(stored) => stored.sequence,
            Err(error) => match error.damaged_position() {
                // A position in either index is the project and the sequence.
                Some(&[_, Value::Integer(sequence)]) => sequence,
                _ => return Err(error.clone()),
            },
        };
        Ok(Self { sequence, record })
    }
}

/// A cursor over a project's runs that gives each once, even while the sweep is at work.
pub(super) struct Arrivals {
    project: ProjectId,
    /// The sequence beyond which it goes on, or `None` at the end.
    position: Option<i64>,
    is_descending: bool,
    /// How many live runs to read next. It follows how many of them the last batch had.
    live_page_size: usize,
    /// How many swept runs to read next, chosen in the same way.
    swept_page_size: usize,
}

impl Arrivals {
    /// The runs that arrived after `sequence`, the earliest first.
    pub(super) fn after(project: ProjectId, sequence: i64) -> Self {
        Self {
            project,
            position: Some(sequence),
            is_descending: false,
            live_page_size: FIRST_PAGE_SIZE,
            swept_page_size: FIRST_PAGE_SIZE,
        }
    }

    /// The runs that arrived before `sequence`, the latest first.
    pub(super) fn before(project: ProjectId, sequence: i64) -> Self {
        Self { is_descending: true, ..Self::after(project, sequence) }
    }

    /// The next few runs, or `None` at the end.
    ///
    /// The sweep moves a run from the index of live runs to the same position in that of swept runs. They are read in
    /// that order, so a run that moves between the two reads is never missed. It shows up twice, with the same
    /// sequence.
    pub(super) async fn next_batch(&mut self, runs: &Runs) -> Result<Option<Vec<Arrival>>, StoreError> {
        let Some(position) = self.position else { return Ok(None) };
        let mut live = self.read_page(runs, Index::RUNS_BY_PROJECT, position, self.live_page_size).await?;
        let mut swept = self.read_page(runs, Index::FACTS_BY_PROJECT, position, self.swept_page_size).await?;

        // Beyond the end of a full page only the other index is known, so the batch ends with the first such end.
        let ends = [end_if_full(&live, self.live_page_size), end_if_full(&swept, self.swept_page_size)];
        self.position = ends.into_iter().flatten().min_by_key(|&end| self.sort_key(end));
        if let Some(end) = self.position {
            for page in [&mut live, &mut swept] {
                page.retain(|arrival| self.sort_key(arrival.sequence) <= self.sort_key(end));
            }
        }
        self.live_page_size = next_page_size(&live);
        self.swept_page_size = next_page_size(&swept);

        let mut batch = live;
        batch.append(&mut swept);
        batch.sort_by_key(|arrival| self.sort_key(arrival.sequence));
        batch.dedup_by_key(|arrival| arrival.sequence);
        Ok(Some(batch))
    }

    async fn read_page(&self, runs: &Runs, index: Index, after: i64, size: usize) -> Result<Vec<Arrival>, StoreError> {
        let mut scan =
            Scan::new(index, [self.project.into()]).starting_after(Some(vec![after.into()])).limited_to(size);
        if self.is_descending {
            scan = scan.descending();
        }
        runs.walk(scan).take(size).map(Arrival::of).try_collect().await
    }

    /// A number that rises in the cursor's direction.
    fn sort_key(&self, sequence: i64) -> i64 {
        if self.is_descending { -sequence } else { sequence }
    }
}

/// The last sequence of `page`, if more runs may follow it in its index.
fn end_if_full(page: &[Arrival], size: usize) -> Option<i64> {
    if page.len() < size {
        return None;
    }
    Some(page.last()?.sequence)
}

/// Four times what the last batch took from an index. So an index that has nothing nearby costs one record a read.
fn next_page_size(last_page: &[Arrival]) -> usize {
    (last_page.len() * 4).clamp(1, MAX_PAGE_SIZE)
}
