//! Reading a project's open runs, of which no stored segment has the current state.
//!
//! A web page must not wait for thousands of them at each refresh. So while pages ask about a project with that many,
//! each fold, the pass that updates the view every few seconds, reads them again, and the pages use that read.

use std::{sync::Arc, time::Duration};

use futures_util::TryStreamExt;
use hashbrown::{HashMap, HashSet};
use tokio::time::Instant;

use super::RUNS_PER_BATCH;
use crate::{
    Runs,
    record::Record,
    store::{FirstPages, Index, Scan, StoreError},
    sync::Mutex,
    value::{ProjectId, State},
    view::{Part, Parts, Segment},
};

/// A project's open runs are cached between pages only if there are at least this many.
const MIN_RUNS_TO_CACHE: usize = 500;
/// A page does not use a read that is this old, as it can be where no fold runs in this process.
const MAX_AGE: Duration = Duration::from_secs(5);
/// How long after the last page the fold goes on reading a project's open runs.
const IDLE_TIMEOUT: Duration = Duration::from_secs(10);

/// The open runs of one project, in segments that were built in memory.
#[derive(Clone, Default)]
pub(super) struct OpenSegments {
    pub(super) segments: Vec<Segment>,
    pub(super) sequences: HashSet<i64>,
}

/// The open runs that the questions of one page share. The first question about a project reads them.
#[derive(Default)]
pub(crate) struct PageOpenRuns(tokio::sync::Mutex<HashMap<ProjectId, OpenSegments>>);

/// A cache of the open runs of the projects that have many, and that a page has lately asked about.
#[derive(Default)]
pub(crate) struct OpenRunsCache(Mutex<HashMap<ProjectId, Cached>>);

struct Cached {
    open: OpenSegments,
    read_at: Instant,
    /// When a page last asked for them.
    used_at: Instant,
}

/// A scan of the project's open runs.
pub(crate) fn open_runs_of(project: ProjectId) -> Scan {
    Scan::new(Index::RUNS_BY_PHASE, [State::Running.phase().into(), project.into()])
}

/// The scan with which [`Runs::read_open_runs`] begins.
pub(super) fn first_batch_of_open_runs(project: ProjectId) -> Scan {
    open_runs_of(project).limited_to(RUNS_PER_BATCH)
}

impl OpenRunsCache {
    pub(super) fn projects(&self) -> Vec<ProjectId> {
        self.0.lock().keys().copied().collect()
    }

    /// The project's open runs, if they were read recently enough. This counts as a use.
    fn get_fresh(&self, project: ProjectId) -> Option<OpenSegments> {
        let mut projects = self.0.lock();
        projects.retain(|_, cached| !cached.is_idle());
        let cached = projects.get_mut(&project)?;
        if cached.read_at.elapsed() >= MAX_AGE {
            return None;
        }
        cached.used_at = Instant::now();
        Some(cached.open.clone())
    }

    /// Evicts the projects that are idle. Returns the others, each with the time of its last use.
    fn evict_idle(&self) -> Vec<(ProjectId, Instant)> {
        let mut projects = self.0.lock();
        projects.retain(|_, cached| !cached.is_idle());
        projects.iter().map(|(&project, cached)| (project, cached.used_at)).collect()
    }

    /// Replaces the project's open runs, or evicts the project if it has too few.
    fn put(&self, project: ProjectId, open: &OpenSegments, read_at: Instant, mut used_at: Instant) {
        let mut projects = self.0.lock();
        if let Some(replaced) = projects.remove(&project) {
            // A page may have used the old read while this one was under way.
            used_at = used_at.max(replaced.used_at);
        }
        if open.sequences.len() >= MIN_RUNS_TO_CACHE {
            projects.insert(project, Cached { open: open.clone(), read_at, used_at });
        }
    }
}

impl Cached {
    fn is_idle(&self) -> bool {
        self.used_at.elapsed() >= IDLE_TIMEOUT
    }
}

impl Runs {
    /// The project's open runs as the questions of a page share them. `None` where this question must read its own.
    pub(super) async fn open_runs_of_page(
        &self,
        project: ProjectId,
        parts: Parts,
    ) -> Result<Option<OpenSegments>, StoreError> {
        match &self.open_runs {
            Some(of_page) if cached_parts().has_all(parts) => Ok(Some(self.share_open_runs(of_page, project).await?)),
            _ => Ok(None),
        }
    }

    /// Reads the cached open runs again, and evicts those that no page asks for any more.
    pub(super) async fn refresh_cached_open_runs(&self) -> Result<(), StoreError> {
        for (project, used_at) in self.open_runs_cache.evict_idle() {
            self.read_and_cache_open_runs(project, used_at).await?;
        }
        Ok(())
    }

    async fn share_open_runs(&self, of_page: &PageOpenRuns, project: ProjectId) -> Result<OpenSegments, StoreError> {
        // The lock is held during the read, so that the page's other questions wait for it and do not repeat it.
        let mut of_page = of_page.0.lock().await;
        if let Some(open) = of_page.get(&project) {
            return Ok(open.clone());
        }
        let open = match self.open_runs_cache.get_fresh(project) {
            Some(open) => open,
            None => self.read_and_cache_open_runs(project, Instant::now()).await?,
        };
        of_page.insert(project, open.clone());
        Ok(open)
    }

    async fn read_and_cache_open_runs(&self, project: ProjectId, used_at: Instant) -> Result<OpenSegments, StoreError> {
        let read_at = Instant::now();
        let open = self.read_open_runs(project, cached_parts(), &Arc::default()).await?;
        self.open_runs_cache.put(project, &open, read_at, used_at);
        Ok(open)
    }

    pub(super) async fn read_open_runs(
        &self,
        project: ProjectId,
        parts: Parts,
        first_pages: &Arc<FirstPages>,
    ) -> Result<OpenSegments, StoreError> {
        let mut open = OpenSegments::default();
        let scan = first_batch_of_open_runs(project);
        let mut batches = self.walk_from::<Record>(scan, first_pages).try_chunks(RUNS_PER_BATCH);
        while let Some(records) = batches.try_next().await.map_err(|failed| failed.1)? {
            open.sequences.extend(records.iter().map(|run| run.sequence));
            open.segments.push(self.build_segment(records, parts).await?);
        }
        Ok(open)
    }
}

/// All parts but those that only a search, the statistics of tools or the findings need.
fn cached_parts() -> Parts {
    let of_search = Part::Ids | Part::Text | Part::Sieve;
    let of_findings = Part::Groups | Part::Findings | Part::Stretches;
    Parts::ALL.without(of_search | of_findings | Part::Tools)
}
