//! The summary, and the runs that need attention.
//!
//! Whether a run does depends on every later run of the project. So what the older segments say among themselves is
//! remembered, and only the latest runs are looked at again.

use std::{
    future::ready,
    sync::{Arc, Mutex, PoisonError},
};

use futures_util::TryStreamExt;
use hashbrown::{HashMap, HashSet};
use uuid::Uuid;

use super::Questions;
use crate::service::{
    Runs,
    view::{View, Walk},
};
use crate::{
    Project, Result,
    answer::Summary,
    store::StoreError,
    value::{ProjectId, State},
    view::{Attention, Field, Flag, Matches, Parts, Selection},
};

/// The remembered segments grow by this many at a time, and leave as many out, since the latest ones still change.
const STEP: usize = 4;
const MOST_PROJECTS: usize = 64;

#[derive(Default)]
pub(crate) struct Memory(Mutex<HashMap<ProjectId, Arc<Settled>>>);

/// What needs attention, by a project's first segments alone.
#[derive(Default)]
struct Settled {
    segments: Vec<Uuid>,
    attention: Attention,
    calls: Vec<(i64, State)>,
}

impl Questions<'_> {
    /// How many of the runs that the project's caller may read are open, how many need attention, and how many of its
    /// jobs are missed.
    ///
    /// ```
    /// # use loupe_runs::{Project, Runs, report::StateReport, store::MemoryStore, value::*};
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let (runs, project) = (Runs::new(MemoryStore::new()), Project::new(ProjectId::random(), AccountId::random(), "Demo"));
    /// # let card = Subject::card(SubjectId::random(), 42.try_into()?);
    /// let queued = StateReport::builder(BridgeId::named("build-1"), card, State::Queued, runs.now()).build()?;
    /// runs.report_state(&project, RunKey::named("job-7"), &queued).await?;
    /// let summary = runs.questions().summary(&project).await?;
    /// assert_eq!((summary.open, summary.needs_attention), (1, 0));
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// [`ProjectDeleted`](crate::Error::ProjectDeleted), or the store failed.
    pub async fn summary(self, project: &Project) -> Result<Summary> {
        self.runs.ensure_not_deleted(project).await?;
        let readable = Selection::default().readable_in(project);
        let view = self.runs.view(project.id, Attention::parts() | readable.parts()).await?;
        let mut counts: Vec<_> = State::ALL.iter().map(|&state| (state, 0)).collect();
        let open_runs = readable.clone().with(Flag::Live).with(Flag::Open);
        for segment in view.hot.iter() {
            let mut rows = (0..segment.rows()).collect();
            open_runs.narrow(segment, &mut rows);
            for state in rows.into_iter().filter_map(|row| segment.parse::<State>(Field::State, row)) {
                counts[state as usize].1 += 1;
            }
        }
        let open = counts.iter().map(|(_, count)| count).sum();
        let mut calls = self.runs.needing_attention(&view).await?;
        if !project.may_read_all() {
            let own = sequences(view.walk(&readable.with(Flag::CallsForAttention), Parts::NONE)).await?;
            calls.retain(|(sequence, _)| own.contains(sequence));
        }
        for &(_, state) in &calls {
            counts[state as usize].1 += 1;
        }
        counts.retain(|&(_, count)| count > 0);
        counts.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        let missed_jobs = self.runs.missed_jobs(project.id).try_fold(0, |count, _| ready(Ok(count + 1))).await?;
        Ok(Summary { open, needs_attention: calls.len() as u64, missed_jobs, by_state: counts })
    }
}

impl Runs {
    /// Their sequences and states, in order.
    pub(crate) async fn needing_attention(&self, view: &View<'_>) -> Result<Vec<(i64, State)>, StoreError> {
        let count = settled_segments(view);
        let settled = self.settled(view, count).await?;
        let start = view.manifest.entries.get(count).map_or(0, |entry| entry.start);
        let [calling, all] = selections();
        let [calling, all] = [&calling, &all].map(|selection| {
            let mut walk = view.walk(selection, Attention::parts());
            walk.left.start = start;
            walk
        });
        let mut answered: HashSet<_> = view.masked.iter().copied().collect();
        let answer = |later: &Matches| settled.attention.answered_by(later, |it| _ = answered.insert(it));
        let (latest, _) = unanswered(calling, all, answer).await?;
        Ok(settled.calls.iter().copied().filter(|(it, _)| !answered.contains(it)).chain(latest.calls()).collect())
    }

    async fn settled(&self, view: &View<'_>, count: usize) -> Result<Arc<Settled>, StoreError> {
        let Some(end) = view.manifest.entries.get(count).filter(|_| count > 0) else { return Ok(Arc::default()) };
        let memory = || self.attention.0.lock().unwrap_or_else(PoisonError::into_inner);
        let segments: Vec<_> = view.manifest.entries[..count].iter().map(|entry| entry.id).collect();
        if let Some(settled) = memory().get(&view.project).filter(|settled| settled.segments == segments) {
            return Ok(Arc::clone(settled));
        }
        let [calling, all] = selections();
        let [calling, all] = [&calling, &all].map(|selection| {
            let mut walk = view.walk(selection, Attention::parts()).of_segments_alone();
            walk.left.end = end.start;
            walk
        });
        let (attention, met_no_change) = unanswered(calling, all, |_| ()).await?;
        let settled = Arc::new(Settled { segments, calls: attention.calls(), attention });
        if met_no_change {
            let mut memory = memory();
            if memory.len() >= MOST_PROJECTS {
                memory.extract_if(|_, _| true).next();
            }
            memory.insert(view.project, Arc::clone(&settled));
        }
        Ok(settled)
    }
}

async fn sequences(mut walk: Walk<'_>) -> Result<HashSet<i64>, StoreError> {
    let mut sequences = HashSet::new();
    while let Some(Matches { segment, rows }) = walk.next().await? {
        sequences.extend(rows.into_iter().map(|row| segment.sequence(row)));
    }
    Ok(sequences)
}

fn selections() -> [Selection; 2] {
    [Selection::default().with(Flag::CallsForAttention), Selection::default()]
}

/// How many of the first segments can be judged without the hot runs.
///
/// One that takes over and calls for nothing only adds to what they say. Any other may undo it, or need it.
fn settled_segments(view: &View<'_>) -> usize {
    let unsettling = view.hot.iter().filter_map(|segment| {
        let flags = segment.column(Field::Flags);
        let unsettles =
            |&row: &usize| Flag::CallsForAttention.is_in(flags.get(row)) || !Flag::TakesOver.is_in(flags.get(row));
        (0..segment.rows()).find(unsettles).map(|row| segment.sequence(row))
    });
    let before = |sequence| view.manifest.place_of(sequence).unwrap_or(0);
    let usual = before(view.manifest.filled).saturating_sub(STEP);
    unsettling.map(before).fold(usual, usize::min) / STEP * STEP
}

/// The runs of `calling` that none of `all` takes over from, and whether both walks kept to their manifest.
async fn unanswered(
    mut calling: Walk<'_>,
    mut all: Walk<'_>,
    mut each_of_all: impl FnMut(&Matches),
) -> Result<(Attention, bool), StoreError> {
    let (mut attention, mut answered) = (Attention::default(), HashSet::new());
    while let Some(matches) = calling.next().await? {
        attention.add(&matches);
    }
    while let Some(matches) = all.next().await? {
        attention.answered_by(&matches, |sequence| _ = answered.insert(sequence));
        each_of_all(&matches);
    }
    attention.retain(|sequence| !answered.contains(&sequence));
    Ok((attention, calling.met_no_change() && all.met_no_change()))
}
