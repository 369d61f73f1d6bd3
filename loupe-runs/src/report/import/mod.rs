//! Imports: runs that ended before anyone reported them, read from an agent's own records.

mod completeness;
mod cover;
mod run;

pub use completeness::Completeness;
pub use cover::CoverReport;
pub use run::ImportedRun;
use schemars::JsonSchema;
use serde::{Serialize, Serializer};

use crate::{
    body::{self, Node, Read, ReportError, Violations},
    value::{BridgeId, RunKey},
};

/// Closed runs from an agent's own records, each with its own answer.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ImportBatch {
    /// The runs. One that breaks a rule does not keep the others from being taken.
    #[serde(serialize_with = "serialize_valid_runs")]
    #[schemars(with = "Vec<ImportedRun>", length(max = 500))]
    pub(crate) runs: Vec<Result<ImportedRun, Violations>>,
    /// The keys of earlier imports that turned out to be no runs, such as a copy of another run.
    #[schemars(default, length(max = 500))]
    pub(crate) withdrawn: Vec<RunKey>,
    /// The version of the reader that withdraws those keys. A run that a higher version imported is not withdrawn.
    #[schemars(default)]
    pub(crate) reader: u32,
    /// A bridge's own run that stood for the session whose prompts these runs are. It is withdrawn if it is closed and
    /// has spent nothing.
    pub(crate) supersedes: Option<OwnRun>,
}

/// A run as its bridge names it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct OwnRun {
    /// The run's bridge.
    #[serde(rename = "bridgeId")]
    pub bridge: BridgeId,
    /// The run's key.
    #[serde(rename = "runId")]
    pub key: RunKey,
}

impl ImportBatch {
    /// The most runs in a request.
    pub const MAX: usize = 500;

    /// A batch of these runs, which arrive in this order.
    pub fn new(runs: impl IntoIterator<Item = ImportedRun>) -> Self {
        Self { runs: runs.into_iter().map(Ok).collect(), withdrawn: Vec::new(), reader: 0, supersedes: None }
    }

    /// Also withdraws the runs that the version `reader`, or a lower one, has imported under these keys.
    #[must_use]
    pub fn withdrawing(self, reader: u32, keys: impl IntoIterator<Item = RunKey>) -> Self {
        Self { withdrawn: keys.into_iter().collect(), reader, ..self }
    }

    /// Also withdraws the run `key` of `bridge`, which stood for the session of these runs, if it is closed and has
    /// spent nothing.
    #[must_use]
    pub fn superseding(self, bridge: BridgeId, key: RunKey) -> Self {
        Self { supersedes: Some(OwnRun { bridge, key }), ..self }
    }

    /// Reads the body of `POST /api/projects/{handle}/imports`.
    ///
    /// # Errors
    /// The body is not JSON, or has no list of at most [`MAX`](Self::MAX) runs.
    pub fn from_json(body: &[u8]) -> Result<Self, ReportError> {
        body::read(body, |batch| {
            let runs = batch.required_field("runs")?;
            let runs = runs.items(0..=Self::MAX)?.map(|run| run.on_its_own(ImportedRun::read)).collect();
            let withdrawn = match batch.field("withdrawn") {
                Some(keys) => keys.list(0..=Self::MAX)?,
                None => Vec::new(),
            };
            let reader = run::read_reader_version(batch);
            let supersedes = batch.optional("supersedes");
            Some(Self { runs, withdrawn, reader, supersedes })
        })
    }
}

fn serialize_valid_runs<S: Serializer>(
    runs: &[Result<ImportedRun, Violations>],
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(runs.iter().flatten())
}

impl Read for OwnRun {
    fn read(node: &Node<'_>) -> Option<Self> {
        let run = node.object()?;
        let bridge = run.required("bridgeId");
        let key = run.required("runId");
        Some(Self { bridge: bridge?, key: key? })
    }
}
