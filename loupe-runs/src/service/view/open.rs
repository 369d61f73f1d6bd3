//! Reading a project's open runs, which no stored segment has.
//!
//! A page must not wait for thousands of them at each refresh. So while pages ask about such a project, the fold reads
//! them again each time, and the pages go by that read.

use std::{
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use futures_util::TryStreamExt;
use hashbrown::{HashMap, HashSet};
use tokio::time::Instant;

use super::{STRIDE, open_runs_of};
use crate::{
    Runs,
    record::Record,
    store::StoreError,
    value::ProjectId,
    view::{Part, Parts, Segment},
};

/// From so many open runs on, a project's are kept between pages.
const MANY: usize = 500;
/// How old a read may be for a page, as where no fold runs in this process.
const GOOD_FOR: Duration = Duration::from_secs(5);
/// How long after the last page the fold goes on reading them.
const WANTED_FOR: Duration = Duration::from_secs(10);

#[derive(Clone, Default)]
pub(super) struct Open {
    pub(super) segments: Vec<Segment>,
    pub(super) sequences: HashSet<i64>,
}

/// The open runs of each project, as the first question of one page has got them.
#[derive(Default)]
pub(crate) struct OpenRuns(tokio::sync::Mutex<HashMap<ProjectId, Open>>);

/// The open runs of the projects that have many, and that a page has lately asked about.
#[derive(Default)]
pub(crate) struct KeptOpenRuns(Mutex<HashMap<ProjectId, Kept>>);

struct Kept {
    open: Open,
    read_at: Instant,
    wanted_at: Instant,
}

impl KeptOpenRuns {
    pub(super) fn projects(&self) -> Vec<ProjectId> {
        self.lock().keys().copied().collect()
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<ProjectId, Kept>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn take_recent(&self, project: ProjectId) -> Option<Open> {
        let mut all = self.lock();
        all.retain(|_, kept| kept.wanted_at.elapsed() < WANTED_FOR);
        let kept = all.get_mut(&project).filter(|kept| kept.read_at.elapsed() < GOOD_FOR)?;
        kept.wanted_at = Instant::now();
        Some(kept.open.clone())
    }
}

impl Runs {
    pub(super) async fn open_runs(&self, project: ProjectId, parts: Parts) -> Result<Open, StoreError> {
        let Some(of_the_page) = self.open_runs.as_ref().filter(|_| parts.without(usual_parts()) == Parts::NONE) else {
            return self.read_open_runs(project, parts).await;
        };
        let mut of_the_page = of_the_page.0.lock().await;
        if let Some(open) = of_the_page.get(&project) {
            return Ok(open.clone());
        }
        let open = match self.kept_open_runs.take_recent(project) {
            Some(open) => open,
            None => self.read_and_keep(project, Instant::now()).await?,
        };
        of_the_page.insert(project, open.clone());
        Ok(open)
    }

    /// Reads the kept open runs again, and forgets those that no page wants any more.
    pub(crate) async fn renew_kept_open_runs(&self) -> Result<(), StoreError> {
        self.kept_open_runs.lock().retain(|_, kept| kept.wanted_at.elapsed() < WANTED_FOR);
        let wanted: Vec<_> =
            self.kept_open_runs.lock().iter().map(|(&project, kept)| (project, kept.wanted_at)).collect();
        for (project, wanted_at) in wanted {
            self.read_and_keep(project, wanted_at).await?;
        }
        Ok(())
    }

    async fn read_and_keep(&self, project: ProjectId, wanted_at: Instant) -> Result<Open, StoreError> {
        let read_at = Instant::now();
        let open = self.read_open_runs(project, usual_parts()).await?;
        let mut all = self.kept_open_runs.lock();
        let wanted_at = all.remove(&project).map_or(wanted_at, |kept| kept.wanted_at.max(wanted_at));
        if open.sequences.len() >= MANY {
            all.insert(project, Kept { open: open.clone(), read_at, wanted_at });
        }
        Ok(open)
    }

    async fn read_open_runs(&self, project: ProjectId, parts: Parts) -> Result<Open, StoreError> {
        let mut open = Open::default();
        let mut chunks = self.walk::<Record>(open_runs_of(project).limited_to(STRIDE)).try_chunks(STRIDE);
        while let Some(found) = chunks.try_next().await.map_err(|failed| failed.1)? {
            open.sequences.extend(found.iter().map(|run| run.sequence));
            open.segments.push(self.segment_of(found, parts).await?);
        }
        Ok(open)
    }
}

/// All but those that only a search, the statistics of tools or the findings need.
fn usual_parts() -> Parts {
    Parts::ALL
        .without(Part::Ids | Part::Text | Part::Sieve | Part::Tools | Part::Groups | Part::Findings | Part::Stretches)
}
