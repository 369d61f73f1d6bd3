//! Reading a project's open runs, which no stored segment has.

use futures_util::TryStreamExt;
use hashbrown::{HashMap, HashSet};
use tokio::sync::Mutex;

use super::{STRIDE, open_runs_of};
use crate::{
    Runs,
    record::Record,
    store::StoreError,
    value::ProjectId,
    view::{Part, Parts, Segment},
};

#[derive(Clone, Default)]
pub(super) struct Open {
    pub(super) segments: Vec<Segment>,
    pub(super) sequences: HashSet<i64>,
}

/// The open runs of each project, as the first of several questions has read them.
#[derive(Default)]
pub(crate) struct OpenRuns(Mutex<HashMap<ProjectId, Open>>);

impl Runs {
    pub(super) async fn open_runs(&self, project: ProjectId, parts: Parts) -> Result<Open, StoreError> {
        // All but those that only a search or the statistics of tools need.
        let usual = Parts::ALL.without(Part::Ids | Part::Text | Part::Sieve | Part::Tools);
        let Some(shared) = self.open_runs.as_ref().filter(|_| parts.without(usual) == Parts::NONE) else {
            return self.read_open_runs(project, parts).await;
        };
        let mut shared = shared.0.lock().await;
        if let Some(open) = shared.get(&project) {
            return Ok(open.clone());
        }
        let open = self.read_open_runs(project, usual).await?;
        shared.insert(project, open.clone());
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
