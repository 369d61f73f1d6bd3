//! Reading the figures and the profiles of sessions, which the list of sessions and the savings share.
//!
//! A session's *figures* are its sums and findings, and its *profile* is what describes it, such as its title and
//! labels. A *shard* is a part of all sessions that fits in memory. A *stretch* is a series of requests with no long
//! pause, of which the view knows only the first and the last. A run's *sequence* is its number in the order of
//! arrival.

use std::collections::HashMap;

use crate::{
    Project,
    engine::tally::Cut,
    insight::{
        Shard,
        sessions::{Profile, Profiles, Scope, SessionLedger},
    },
    record::{ChunkTally, RequestChunk, Run},
    service::{Runs, view::View},
    store::{Key, Store, StoreError},
    value::RunId,
    view::{Draft, Flag, Matches, Parts, Segment, Selection},
};

/// Up to this many sessions are selected by their names, which spares reading the segments that have none of them.
const MAX_NAMED_SESSIONS: usize = 500;
/// Interleaved runs are read request by request, up to these limits for one question.
const MAX_INTERLEAVED_REQUESTS: usize = 100_000;
const MAX_INTERLEAVED_RUNS: usize = 2000;
const CHUNKS_PER_READ: usize = 256;

/// The runs that a [`SessionLedger`] is to count.
pub(super) struct LedgerInput<'a> {
    pub(super) project: &'a Project,
    pub(super) view: &'a View<'a>,
    pub(super) selection: &'a Selection,
    pub(super) scope: Scope<'a>,
    /// Whether the selection names its sessions. So few sessions need no shards.
    pub(super) names_sessions: bool,
}

/// Runs that were tallied again with a stretch for each request. They replace the view's rows of the same sequences.
#[derive(Default)]
struct RefinedRuns {
    sequences: Vec<i64>,
    segment: Option<Segment>,
}

impl Runs {
    /// As [`view_for`](Self::view_for), with the parts that the figures and the profiles of sessions need.
    pub(super) async fn view_for_sessions(
        &self,
        project: &Project,
        selection: Selection,
    ) -> Result<(View<'_>, Selection), StoreError> {
        self.view_for(project.id, selection, SessionLedger::parts() | Profile::parts()).await
    }

    /// The figures of the sessions of one shard, or `None` if they take too much memory.
    ///
    /// Where the requests of two runs interleave, the view does not tell which request followed which. Those runs are
    /// then read request by request, and the sessions are counted a second time.
    pub(super) async fn count_sessions<'a>(
        &self,
        input: &LedgerInput<'a>,
        shard: &'a Shard,
    ) -> Result<Option<SessionLedger<'a>>, StoreError> {
        let Some(mut ledger) = self.fill_ledger(input, shard, &RefinedRuns::default()).await? else { return Ok(None) };
        let interleaved = ledger.link_stretches();
        if interleaved.is_empty() {
            return Ok(Some(ledger));
        }
        // The first ledger is freed before the second is filled, since each may be large.
        drop(ledger);

        let refined = self.refine_runs(input.project, &interleaved).await?;
        let Some(mut ledger) = self.fill_ledger(input, shard, &refined).await? else { return Ok(None) };
        ledger.link_stretches();
        Ok(Some(ledger))
    }

    /// The profiles of the few sessions that `selection` names.
    pub(super) async fn session_profiles(
        &self,
        view: &View<'_>,
        selection: &Selection,
    ) -> Result<Profiles, StoreError> {
        let mut profiles = Profiles::new();
        let mut walk = view.walk_sparse(selection, Profile::parts());
        while let Some(matches) = walk.next().await? {
            Profile::add_runs(&mut profiles, &matches);
        }

        // The view has no titles, so they are read from the runs.
        let sequences: Vec<_> = profiles.values().filter_map(Profile::titled_run).collect();
        let mut titles = HashMap::new();
        for run in self.runs_with_sequences(view.project, sequences).await? {
            if let Some(title) = run.record.detail.title {
                titles.insert(run.sequence, title);
            }
        }
        for profile in profiles.values_mut() {
            if let Some(sequence) = profile.titled_run()
                && let Some(title) = titles.remove(&sequence)
            {
                profile.set_title(title.to_string());
            }
        }
        Ok(profiles)
    }

    /// The chunks of each run's requests. Those that the sweep has deleted meanwhile are missing.
    pub(super) async fn request_chunks<'r>(
        &self,
        runs: impl IntoIterator<Item = &'r Run>,
    ) -> Result<HashMap<RunId, Vec<RequestChunk>>, StoreError> {
        let mut keys = Vec::new();
        for run in runs {
            keys.extend(run.requests.iter().map(|tally| Key::request_chunk(run.project, run.id, tally.chunk)));
        }
        let mut chunks = HashMap::<_, Vec<_>>::new();
        for batch in keys.chunks(CHUNKS_PER_READ) {
            for stored in self.store.get(batch).await?.into_iter().flatten() {
                let chunk = stored.downcast::<RequestChunk>()?.record;
                chunks.entry(chunk.run).or_default().push(chunk);
            }
        }
        Ok(chunks)
    }

    /// Makes the two walks of a [`SessionLedger`]: one counts the selected runs, and one adds the other runs of their
    /// sessions, whose requests may come between theirs. Returns `None` if the ledger takes too much memory.
    async fn fill_ledger<'a>(
        &self,
        input: &LedgerInput<'a>,
        shard: &'a Shard,
        refined: &RefinedRuns,
    ) -> Result<Option<SessionLedger<'a>>, StoreError> {
        let mut ledger = SessionLedger::new(input.scope.clone(), shard);
        // Only one large sum is taken at a time.
        let mut large_sum_permit = None;
        let parts = SessionLedger::parts();
        let mut walk = if input.names_sessions {
            input.view.walk_sparse(input.selection, parts)
        } else {
            input.view.walk(input.selection, parts)
        };
        while let Some(matches) = walk.next().await? {
            ledger.count(&refined.remove_from(matches));
            if ledger.size() > self.sizes.largest_sum && !input.names_sessions && ledger.can_be_split() {
                return Ok(None);
            }
            if ledger.size() > self.sizes.large_sum && large_sum_permit.is_none() {
                large_sum_permit = Some(self.large_sum.lock().await);
            }
        }
        if let Some(matches) = refined.select(input.selection) {
            ledger.count(&matches);
        }

        if ledger.has_requests() {
            ledger.end_counting();
            add_uncounted_runs(&mut ledger, input, refined).await?;
        }
        Ok(Some(ledger))
    }

    /// Tallies the latest of the runs that have `sequences` again, with a stretch for each request.
    async fn refine_runs(&self, project: &Project, sequences: &[i64]) -> Result<RefinedRuns, StoreError> {
        let latest = &sequences[sequences.len().saturating_sub(MAX_INTERLEAVED_RUNS)..];
        let mut runs = self.runs_with_sequences(project.id, latest.iter().copied()).await?;
        self.show_progress(runs.iter_mut().map(|run| &mut run.record)).await?;
        let excess = count_excess_runs(runs.iter().map(|run| &run.record), MAX_INTERLEAVED_REQUESTS);
        runs.drain(..excess);

        let chunks_by_run = self.request_chunks(runs.iter().map(|run| &run.record)).await?;
        let prices = self.prices();
        let mut draft = Draft::new(Parts::ALL);
        let mut sequences = Vec::new();
        for mut run in runs {
            let chunks = chunks_by_run.get(&run.record.id).map(Vec::as_slice).unwrap_or_default();
            if chunks.len() != run.record.requests.len() {
                // The retention sweep has just deleted the run's requests.
                continue;
            }
            run.record.requests =
                chunks.iter().map(|chunk| ChunkTally::of(chunk, &*prices, Cut::AtEachRequest)).collect();
            draft.add_run(run.sequence, &run.record);
            sequences.push(run.sequence);
        }
        Ok(RefinedRuns { sequences, segment: Some(draft.finish()) })
    }
}

impl RefinedRuns {
    /// `matches` without the runs that these replace.
    fn remove_from(&self, mut matches: Matches) -> Matches {
        matches.segment.remove_sequences(&mut matches.rows, &self.sequences);
        matches
    }

    fn select(&self, selection: &Selection) -> Option<Matches> {
        Some(selection.select(self.segment.clone()?))
    }
}

/// How many of the first `runs` must be left out so that the others have at most `max_requests` together.
pub(super) fn count_excess_runs<'r>(
    runs: impl DoubleEndedIterator<Item = &'r Run> + ExactSizeIterator,
    max_requests: usize,
) -> usize {
    let mut requests = 0;
    for (index, run) in runs.enumerate().rev() {
        requests += run.request_count() as usize;
        if requests > max_requests {
            return index + 1;
        }
    }
    0
}

/// The second walk of a ledger, which adds the other runs of the sessions that it has counted.
async fn add_uncounted_runs(
    ledger: &mut SessionLedger<'_>,
    input: &LedgerInput<'_>,
    refined: &RefinedRuns,
) -> Result<(), StoreError> {
    let mut selection = Selection::default().with(Flag::CountsAsSpend).readable_in(input.project);
    let has_few_sessions = ledger.names().nth(MAX_NAMED_SESSIONS).is_none();
    if has_few_sessions {
        selection = selection.in_sessions(ledger.names());
    }

    let parts = SessionLedger::parts_of_uncounted();
    let mut walk =
        if has_few_sessions { input.view.walk_sparse(&selection, parts) } else { input.view.walk(&selection, parts) };
    while let Some(matches) = walk.next().await? {
        ledger.add_uncounted(&refined.remove_from(matches));
    }
    if let Some(matches) = refined.select(&selection) {
        ledger.add_uncounted(&matches);
    }
    Ok(())
}
