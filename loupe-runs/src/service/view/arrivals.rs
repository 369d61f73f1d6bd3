//! Reading live and swept runs as one list, in the order of their arrival.

use futures_util::{StreamExt, TryStreamExt, stream};

use crate::service::Runs;
use crate::{
    record::{Facts, Run},
    store::{Index, Rows, Scan, StoreError, Stored, Table, Value},
    value::{ProjectId, RunKey},
};

const LONGEST_STRETCH: usize = 256;

/// A run or the facts of a swept one, with its sequence. It is an error where its record is damaged.
pub(crate) type Arrival = (i64, Result<Stored, StoreError>);

/// A walk over a project's runs that meets each once, even while the sweep is at work.
pub(crate) struct Arrivals {
    project: ProjectId,
    /// The sequence beyond which it goes on; `None` at the end.
    after: Option<i64>,
    is_descending: bool,
    /// How many live and how many swept runs to read next. Each follows how many of its kind the last stretch had.
    limits: [usize; 2],
}

impl Arrivals {
    pub(crate) fn after(project: ProjectId, sequence: i64) -> Self {
        Self { project, after: Some(sequence), is_descending: false, limits: [32; 2] }
    }

    pub(crate) fn before(project: ProjectId, sequence: i64) -> Self {
        Self { is_descending: true, ..Self::after(project, sequence) }
    }

    /// The next few, or `None` at the end.
    ///
    /// The sweep moves a run from the first index to the same position in the second. So one that moves between the two
    /// reads is never missed, and is known by its sequence when it shows up again.
    pub(crate) async fn next(&mut self, runs: &Runs) -> Result<Option<Vec<Arrival>>, StoreError> {
        let Some(after) = self.after else { return Ok(None) };
        let rank = |sequence: i64| if self.is_descending { -sequence } else { sequence };
        let mut pages = [Vec::new(), Vec::new()];
        for (nth, index) in [Index::RUNS_BY_PROJECT, Index::FACTS_BY_PROJECT].into_iter().enumerate() {
            let scan = Scan::new(index, [self.project.into()]).starting_after(Some(vec![after.into()]));
            let scan = if self.is_descending { scan.descending() } else { scan }.limited_to(self.limits[nth]);
            pages[nth] = runs.walk(scan).take(self.limits[nth]).map(with_sequence).try_collect().await?;
        }
        // Beyond the end of a full page, the other index alone is known.
        let full = pages.iter().zip(self.limits).filter(|(page, limit)| page.len() == *limit);
        let end = full.filter_map(|(page, _)| Some(page.last()?.0)).min_by_key(|&end| rank(end));
        for (page, limit) in pages.iter_mut().zip(&mut self.limits) {
            page.retain(|&(sequence, _)| end.is_none_or(|end| rank(sequence) <= rank(end)));
            *limit = (page.len() * 4).clamp(1, LONGEST_STRETCH);
        }
        let mut stretch: Vec<_> = pages.into_iter().flatten().collect();
        stretch.sort_by_key(|&(sequence, _)| rank(sequence));
        stretch.dedup_by_key(|&mut (sequence, _)| sequence);
        self.after = end;
        Ok(Some(stretch))
    }
}

fn with_sequence(row: Result<Stored, StoreError>) -> Result<Arrival, StoreError> {
    match &row {
        Ok(stored) => Ok((stored.sequence, row)),
        Err(error) => match error.damaged_position() {
            Some(&[_, Value::Integer(sequence)]) => Ok((sequence, row)),
            _ => Err(error.clone()),
        },
    }
}

/// A run's facts, and its bridge's id for it until the sweep takes that.
pub(crate) struct KeyedFacts {
    pub(crate) facts: Facts,
    pub(crate) key: Option<RunKey>,
}

impl KeyedFacts {
    fn of(found: Stored) -> Result<Self, StoreError> {
        if found.record.table() == Table::FACTS {
            return Ok(Self { facts: found.downcast()?.record, key: None });
        }
        let Run { facts, detail } = found.downcast()?.record;
        Ok(Self { facts, key: detail.key })
    }
}

impl Runs {
    /// Those of a project's live and swept runs, in the order of their arrival.
    pub(crate) fn facts(&self, project: ProjectId) -> Rows<KeyedFacts> {
        let stretches = stream::try_unfold((self.clone(), Arrivals::after(project, 0)), |(runs, mut walk)| async {
            Ok::<_, StoreError>(walk.next(&runs).await?.map(|stretch| (stream::iter(stretch), (runs, walk))))
        });
        stretches.map_ok(|stretch| stretch.map(|(_, found)| KeyedFacts::of(found?))).try_flatten().boxed()
    }
}
