//! The summary, and the runs that need attention.
//!
//! Whether a run needs attention depends on every later run of its project. So the process caches the outcome among the
//! older segments, which are called *settled*, and a question looks only at the runs that follow them.
//!
//! Segments are the pieces of the *view*, a copy of the runs in columns. A *hot* run is open or has just changed, so it
//! is read whole and its row in a segment is out of date. A *call* is a run that ended badly and is not dismissed. It
//! is void once a later run of its subject *takes over*. A run's *sequence* is its number in the order of arrival.

use std::{cmp::Reverse, future::ready, sync::Arc};

use futures_util::TryStreamExt;
use hashbrown::{HashMap, HashSet};
use uuid::Uuid;

use super::Questions;
use crate::{
    Project, Result,
    answer::Summary,
    service::{
        Runs,
        view::{View, Walk},
    },
    store::StoreError,
    sync::Mutex,
    value::{ProjectId, State},
    view::{Attention, AttentionCall, Field, Flag, Matches, Parts, Selection},
};

/// The settled segments grow by this many at a time. At least as many are left unsettled, since the latest still
/// change.
const SETTLING_STEP: usize = 4;
const MAX_CACHED_PROJECTS: usize = 64;

/// A cache of the settled segments of each project.
#[derive(Default)]
pub(crate) struct AttentionCache(Mutex<HashMap<ProjectId, Arc<Settled>>>);

/// The runs that would need attention if a project had only its first segments.
#[derive(Default)]
struct Settled {
    segment_ids: Vec<Uuid>,
    attention: Attention,
    /// The calls of `attention`, sorted once.
    calls: Vec<AttentionCall>,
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

        let mut states = count_open_runs(&view, &readable);
        let open = states.total();

        let mut calls = self.runs.attention_calls(&view).await?;
        if !project.may_read_all() {
            let own = sequences_of(view.walk(&readable.with(Flag::CallsForAttention), Parts::NONE)).await?;
            calls.retain(|call| own.contains(&call.sequence));
        }
        for call in &calls {
            states.add(call.state);
        }

        let missed_jobs = self.runs.missed_jobs(project.id).try_fold(0, |count, _| ready(Ok(count + 1))).await?;
        Ok(Summary { open, needs_attention: calls.len() as u64, missed_jobs, by_state: states.most_frequent_first() })
    }
}

impl Runs {
    /// The view with which to ask `selection`, and the selection to ask it. If that is for the runs that call for
    /// attention, it is narrowed to those that no later run has taken over from.
    pub(crate) async fn view_for(
        &self,
        project: ProjectId,
        selection: Selection,
        parts: Parts,
    ) -> Result<(View<'_>, Selection), StoreError> {
        let parts = parts | selection.parts_in_memory();
        if !selection.requires(Flag::CallsForAttention) {
            return Ok((self.view(project, parts).await?, selection));
        }
        let view = self.view(project, parts | Attention::parts()).await?;
        let sequences = self.attention_calls(&view).await?.iter().map(|call| call.sequence).collect();
        Ok((view, selection.among(sequences)))
    }

    /// The runs that need attention, in the order of their sequences.
    async fn attention_calls(&self, view: &View<'_>) -> Result<Vec<AttentionCall>, StoreError> {
        let settled_count = count_settled_segments(view);
        let settled = self.settled_attention(view, settled_count).await?;
        let start = view.manifest.entries.get(settled_count).map_or(0, |entry| entry.start);

        let calling = Selection::default().with(Flag::CallsForAttention);
        let mut walk = view.walk(&calling, Attention::parts());
        walk.remaining.start = start;
        let mut recent = collect_calls(&mut walk).await?;

        // A settled call is void if a recent run takes over from it, or if its own run has changed and is hot.
        let mut void_settled: HashSet<_> = view.masked.iter().copied().collect();
        let mut void_recent = HashSet::new();
        let all = Selection::default();
        let mut walk = view.walk(&all, Attention::parts());
        walk.remaining.start = start;
        while let Some(matches) = walk.next().await? {
            recent.find_taken_over(&matches, &mut void_recent);
            settled.attention.find_taken_over(&matches, &mut void_settled);
        }
        recent.remove(&void_recent);

        let settled_calls = settled.calls.iter().copied().filter(|call| !void_settled.contains(&call.sequence));
        Ok(settled_calls.chain(recent.calls()).collect())
    }

    /// What needs attention by the first `count` segments alone, from the cache if it has that.
    async fn settled_attention(&self, view: &View<'_>, count: usize) -> Result<Arc<Settled>, StoreError> {
        let entries = &view.manifest.entries;
        if count == 0 || count >= entries.len() {
            return Ok(Arc::default());
        }
        let segment_ids: Vec<_> = entries[..count].iter().map(|entry| entry.id).collect();
        if let Some(settled) = self.attention.get(view.project, &segment_ids) {
            return Ok(settled);
        }

        // The result must hold for later questions too, so it goes by the segments and ignores the hot runs.
        let sequences = 0..entries[count].start;
        let calling = Selection::default().with(Flag::CallsForAttention);
        let mut calling_walk = view.walk(&calling, Attention::parts()).only_cold(sequences.clone()).unmasked();
        let mut attention = collect_calls(&mut calling_walk).await?;

        let all = Selection::default();
        let mut all_walk = view.walk(&all, Attention::parts()).only_cold(sequences).unmasked();
        let mut taken_over = HashSet::new();
        while let Some(matches) = all_walk.next().await? {
            attention.find_taken_over(&matches, &mut taken_over);
        }
        attention.remove(&taken_over);

        let settled = Arc::new(Settled { segment_ids, calls: attention.calls(), attention });
        // If a segment was replaced during the walks, the result is not that of `segment_ids`.
        if calling_walk.kept_its_manifest() && all_walk.kept_its_manifest() {
            self.attention.put(view.project, Arc::clone(&settled));
        }
        Ok(settled)
    }
}

impl AttentionCache {
    fn get(&self, project: ProjectId, segment_ids: &[Uuid]) -> Option<Arc<Settled>> {
        self.0.lock().get(&project).filter(|settled| settled.segment_ids == segment_ids).cloned()
    }

    fn put(&self, project: ProjectId, settled: Arc<Settled>) {
        let mut projects = self.0.lock();
        if projects.len() >= MAX_CACHED_PROJECTS
            && let Some(&evicted) = projects.keys().next()
        {
            projects.remove(&evicted);
        }
        projects.insert(project, settled);
    }
}

/// The number of runs in each state, in the order of [`State::ALL`].
struct StateCounts(Vec<(State, u64)>);

impl StateCounts {
    fn new() -> Self {
        Self(State::ALL.iter().map(|&state| (state, 0)).collect())
    }

    fn add(&mut self, state: State) {
        let (_, count) = &mut self.0[state as usize];
        *count += 1;
    }

    fn total(&self) -> u64 {
        self.0.iter().map(|(_, count)| count).sum()
    }

    /// The states that have any runs, each with its count.
    fn most_frequent_first(mut self) -> Vec<(State, u64)> {
        self.0.retain(|&(_, count)| count > 0);
        self.0.sort_by_key(|&(_, count)| Reverse(count));
        self.0
    }
}

/// Counts the open runs that `readable` keeps. Every open run is hot.
fn count_open_runs(view: &View<'_>, readable: &Selection) -> StateCounts {
    let open = readable.clone().with(Flag::Unswept).with(Flag::Open);
    let mut counts = StateCounts::new();
    for segment in &view.hot {
        let mut rows = (0..segment.row_count()).collect();
        open.apply_conditions(segment, &mut rows);
        for row in rows {
            if let Some(state) = segment.parse(Field::State, row) {
                counts.add(state);
            }
        }
    }
    counts
}

/// How many of the first segments can be judged without the hot runs.
///
/// A hot run that takes over and calls for nothing can only void more of their calls. Any other hot run may undo what
/// its old row did, or may itself be taken over from by a later row, so the settled segments end before it.
fn count_settled_segments(view: &View<'_>) -> usize {
    let segments_before = |sequence| view.manifest.index_of(sequence).unwrap_or(0);
    let mut count = segments_before(view.manifest.filled).saturating_sub(SETTLING_STEP);
    for segment in &view.hot {
        let flags = segment.column(Field::Flags);
        let first_unsettling = (0..segment.row_count()).find(|&row| {
            let flags = flags.get(row);
            Flag::CallsForAttention.is_in(flags) || !Flag::TakesOver.is_in(flags)
        });
        if let Some(row) = first_unsettling {
            count = count.min(segments_before(segment.sequence(row)));
        }
    }
    // Rounding down keeps the count, and so the cached result, the same for a while.
    count / SETTLING_STEP * SETTLING_STEP
}

/// All runs of a walk over runs that call for attention.
async fn collect_calls(walk: &mut Walk<'_>) -> Result<Attention, StoreError> {
    let mut attention = Attention::default();
    while let Some(matches) = walk.next().await? {
        attention.add(&matches);
    }
    Ok(attention)
}

async fn sequences_of(mut walk: Walk<'_>) -> Result<HashSet<i64>, StoreError> {
    let mut sequences = HashSet::new();
    while let Some(Matches { segment, rows }) = walk.next().await? {
        sequences.extend(rows.into_iter().map(|row| segment.sequence(row)));
    }
    Ok(sequences)
}
