//! Runs that ended before anyone reported them.

use schemars::{JsonSchema, Schema};
use serde::{Serialize, Serializer};
use uuid::Uuid;

use super::{StateReport, state_body};
use crate::{
    body::{self, Node, ReportError, Violations},
    record::{Usage, UsageSource},
    value::{BridgeId, Count, RunKey, Timestamp},
};

/// Closed runs from an agent's own records, each with its own answer.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ImportBatch {
    /// One that breaks a rule does not keep the others from being taken.
    #[serde(serialize_with = "those_that_were_read")]
    #[schemars(with = "Vec<ImportedRun>", length(max = 500))]
    pub(crate) runs: Vec<Result<ImportedRun, Violations>>,
}

impl ImportBatch {
    /// The most runs in a request.
    pub const MAX: usize = 500;

    /// These runs, which arrive in this order.
    pub fn new(runs: impl IntoIterator<Item = ImportedRun>) -> Self {
        Self { runs: runs.into_iter().map(Ok).collect() }
    }

    /// Reads the body of `POST /api/projects/{handle}/imports`.
    ///
    /// # Errors
    /// The body is not JSON, or has no list of at most [`MAX`](Self::MAX) runs.
    pub fn from_json(body: &[u8]) -> Result<Self, ReportError> {
        body::read(body, |batch| {
            let runs = batch.required_field("runs")?;
            let runs = runs.items(0..=Self::MAX)?.map(|run| run.on_its_own(ImportedRun::read)).collect();
            Some(Self { runs })
        })
    }
}

fn those_that_were_read<S: Serializer>(
    runs: &[Result<ImportedRun, Violations>],
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(runs.iter().flatten())
}

/// An imported run needs no `bridgeId`.
fn without_bridge(schema: &mut Schema) {
    if let Some(required) = schema.get_mut("required").and_then(|keys| keys.as_array_mut()) {
        required.retain(|key| key != "bridgeId");
    }
}

/// The last report of a run, under a key that is the same wherever and whenever its source is read.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(transform = without_bridge)]
pub struct ImportedRun {
    #[serde(rename = "runId")]
    pub(crate) key: RunKey,
    #[serde(flatten)]
    pub(crate) report: StateReport,
}

impl ImportedRun {
    /// The bridge of every imported run, so that a copy of its source on another machine names the same run.
    pub const BRIDGE: BridgeId = BridgeId::from_uuid(Uuid::from_u128(0x1a90_47ed_0000_8000_8000_0000_0000_0001));

    /// The run that `report` closes. The report's own bridge does not count.
    ///
    /// # Errors
    /// The report's state is neither an outcome nor `stopped`.
    pub fn new(key: RunKey, report: StateReport) -> Result<Self, Violations> {
        let mut violations = Violations::default();
        if report.ending.is_none() {
            violations.add("state", Self::STATE_RULE);
        }
        violations.or(Some(Self { key, report: StateReport { bridge: Self::BRIDGE, ..report } }))
    }

    const STATE_RULE: &str = "must be an outcome or stopped";

    fn read(run: &Node<'_>) -> Option<Self> {
        let (key, draft) = (run.required("runId"), state_body::draft(run, || Some(Self::BRIDGE)));
        let report = run.between_fields(|rules| draft.finish(rules))?;
        Self::new(key?, report).ok().or_else(|| run.refuse_field("state", Self::STATE_RULE))
    }

    /// Its key.
    pub fn key(&self) -> RunKey {
        self.key
    }

    /// What it spent.
    pub fn usage(&self) -> Option<&Usage> {
        self.report.usage()
    }

    /// How much of the run this report knows.
    pub fn completeness(&self) -> Completeness {
        Completeness::of(self.usage(), self.report.ending.as_ref().map(|ending| ending.at))
    }
}

/// Of two imports of one run, the greater holds: the one with more tokens, then with reported counts, then with a cost,
/// then with the later end. So the order in which they arrive does not matter.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Completeness {
    tokens: Option<Count>,
    is_reported: bool,
    has_cost: bool,
    ended_at: Option<Timestamp>,
}

impl Completeness {
    pub(crate) fn of(usage: Option<&Usage>, ended_at: Option<Timestamp>) -> Self {
        Self {
            tokens: usage.map(Usage::tokens).map(|it| it.input + it.output + it.cache_read + it.cache_write),
            is_reported: usage.is_some_and(|usage| usage.source() == UsageSource::Reported),
            has_cost: usage.is_some_and(|usage| usage.cost().is_some()),
            ended_at,
        }
    }
}

/// A bridge names the imports whose work one of its own runs has recorded, so that nothing counts twice.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct CoverReport {
    /// The run's bridge.
    #[serde(rename = "bridgeId")]
    pub bridge: BridgeId,
    /// The keys that an import would give that work.
    #[serde(rename = "runIds")]
    #[schemars(length(max = 500))]
    pub keys: Vec<RunKey>,
}

impl CoverReport {
    /// A run of `bridge` covers `keys`.
    pub fn new(bridge: BridgeId, keys: Vec<RunKey>) -> Self {
        Self { bridge, keys }
    }

    /// Reads the body of `PUT /api/projects/{handle}/worker-runs/{runId}/covers`, which has at most
    /// [`ImportBatch::MAX`] keys.
    ///
    /// # Errors
    /// The body is not JSON, or breaks rules.
    pub fn from_json(body: &[u8]) -> Result<Self, ReportError> {
        body::read(body, |report| {
            let bridge = report.required("bridgeId");
            let keys = report.required_field("runIds")?.list(0..=ImportBatch::MAX)?;
            Some(Self { bridge: bridge?, keys })
        })
    }
}
