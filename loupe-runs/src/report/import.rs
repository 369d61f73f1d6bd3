//! Runs that ended before anyone reported them.

use schemars::{JsonSchema, Schema};
use serde::{Serialize, Serializer};
use uuid::Uuid;

use super::{StateReport, state_body};
use crate::{
    body::{self, Node, Read, ReportError, Violations},
    record::{Extent, Facts, Reading, Request, Timing, ToolCall, Usage, UsageSource},
    value::{BridgeId, Count, HarnessSessionId, RunKey, Timestamp},
};

/// Closed runs from an agent's own records, each with its own answer.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ImportBatch {
    /// One that breaks a rule does not keep the others from being taken.
    #[serde(serialize_with = "those_that_were_read")]
    #[schemars(with = "Vec<ImportedRun>", length(max = 500))]
    pub(crate) runs: Vec<Result<ImportedRun, Violations>>,
    /// The keys under which a run may have been imported that was none, such as a copy of another.
    #[schemars(default, length(max = 500))]
    pub(crate) withdrawn: Vec<RunKey>,
    /// The version of the reader that withdraws them. It withdraws no run of a higher one.
    #[schemars(default)]
    pub(crate) reader: u32,
    /// A bridge's own run that stood for a session, whose prompts these runs are. It is taken back if it is closed and
    /// has spent nothing.
    pub(crate) supersedes: Option<OwnRun>,
}

/// A run as its bridge names it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct OwnRun {
    /// Its bridge.
    #[serde(rename = "bridgeId")]
    pub bridge: BridgeId,
    /// Its key.
    #[serde(rename = "runId")]
    pub key: RunKey,
}

impl Read for OwnRun {
    fn read(node: &Node<'_>) -> Option<Self> {
        let run = node.object()?;
        let bridge = run.required("bridgeId");
        let key = run.required("runId");
        Some(Self { bridge: bridge?, key: key? })
    }
}

impl ImportBatch {
    /// The most runs in a request.
    pub const MAX: usize = 500;

    /// These runs, which arrive in this order.
    pub fn new(runs: impl IntoIterator<Item = ImportedRun>) -> Self {
        Self { runs: runs.into_iter().map(Ok).collect(), withdrawn: Vec::new(), reader: 0, supersedes: None }
    }

    /// Also takes back the runs that the version `reader`, or a lower one, has imported under these keys.
    #[must_use]
    pub fn withdrawing(self, reader: u32, keys: impl IntoIterator<Item = RunKey>) -> Self {
        Self { withdrawn: keys.into_iter().collect(), reader, ..self }
    }

    /// Also takes back the run `key` of `bridge`, which stood for the session of these runs, if it is closed and has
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
            Some(Self { runs, withdrawn, reader: reader_of(batch), supersedes: batch.optional("supersedes") })
        })
    }
}

fn reader_of(node: &Node<'_>) -> u32 {
    node.optional::<Count>("reader").map_or(0, |version| version.get().try_into().unwrap_or(u32::MAX))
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
    #[serde(flatten)]
    pub(crate) reading: Reading,
    /// All of its paid requests. They replace those of an import that knew less, unless there are none.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(default, length(max = 50_000))]
    pub(crate) requests: Vec<Request>,
    /// All of its tool calls, likewise.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(default, length(max = 20_000))]
    pub(crate) tool_calls: Vec<ToolCall>,
    /// Where its time went.
    pub(crate) timing: Option<Timing>,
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
        violations.or(Some(Self {
            key,
            report: StateReport { bridge: Self::BRIDGE, ..report },
            reading: Reading::default(),
            requests: Vec::new(),
            tool_calls: Vec::new(),
            timing: None,
        }))
    }

    /// Says how it was read, so that it can correct an earlier import.
    #[must_use]
    pub fn read_as(self, reading: Reading) -> Self {
        Self { reading, ..self }
    }

    /// Gives it all of its paid requests.
    #[must_use]
    pub fn with_requests(self, requests: Vec<Request>) -> Self {
        Self { requests, ..self }
    }

    /// Gives it all of its tool calls, and where its time went.
    #[must_use]
    pub fn with_tool_calls(self, tool_calls: Vec<ToolCall>, timing: Option<Timing>) -> Self {
        Self { tool_calls, timing, ..self }
    }

    /// The most tool calls that one has in a body.
    pub const MOST_TOOL_CALLS: usize = 20_000;

    const STATE_RULE: &str = "must be an outcome or stopped";

    fn read(run: &Node<'_>) -> Option<Self> {
        let (key, draft) = (run.required("runId"), state_body::draft(run, || Some(Self::BRIDGE)));
        let reading = Reading::new(reader_of(run), run.optional("extent").unwrap_or(Extent::Part));
        let requests = run.field("requests").and_then(|list| list.list(0..=Request::MOST_IN_A_RUN as usize));
        let tool_calls = run.field("toolCalls").and_then(|list| list.list(0..=Self::MOST_TOOL_CALLS));
        let timing = run.optional("timing");
        let report = run.between_fields(|rules| draft.finish(rules))?;
        let imported = Self::new(key?, report).ok().or_else(|| run.refuse_field("state", Self::STATE_RULE))?;
        Some(
            imported
                .read_as(reading)
                .with_requests(requests.unwrap_or_default())
                .with_tool_calls(tool_calls.unwrap_or_default(), timing),
        )
    }

    /// Its key.
    pub fn key(&self) -> RunKey {
        self.key
    }

    /// What it spent.
    pub fn usage(&self) -> Option<&Usage> {
        self.report.usage()
    }

    /// Its paid requests.
    pub fn requests(&self) -> &[Request] {
        &self.requests
    }

    /// Its tool calls.
    pub fn tool_calls(&self) -> &[ToolCall] {
        &self.tool_calls
    }

    /// Where its time went.
    pub fn timing(&self) -> Option<Timing> {
        self.timing
    }

    /// How much of the run this report knows.
    pub fn completeness(&self) -> Completeness {
        let ended_at = self.report.ending.as_ref().map(|ending| ending.at);
        let requests = self.requests.len().min(Request::MOST_IN_A_RUN as usize) as u32;
        Completeness::new(self.usage(), ended_at, self.reading, requests)
    }
}

/// How much an import knows of its run, which decides between two imports of it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Completeness {
    reading: Reading,
    tokens: Option<Count>,
    is_reported: bool,
    has_cost: bool,
    ended_at: Option<Timestamp>,
    requests: u32,
}

impl Completeness {
    fn new(usage: Option<&Usage>, ended_at: Option<Timestamp>, reading: Reading, requests: u32) -> Self {
        Self {
            reading,
            requests,
            tokens: usage.map(|usage| usage.tokens().total()),
            is_reported: usage.is_some_and(|usage| usage.source() == UsageSource::Reported),
            has_cost: usage.is_some_and(|usage| usage.cost().is_some()),
            ended_at,
        }
    }

    pub(crate) fn of(facts: &Facts) -> Self {
        Self::new(facts.sent_usage(), facts.ended_at, facts.reading, facts.request_count())
    }

    /// Whether this import takes the place of the one that is `held`.
    ///
    /// - A higher reader's word on the same lines holds, also where it is a lower count or an earlier time. It has the
    ///   same lines where it has found as many tokens, or the whole run with counts that are as exact.
    /// - Otherwise the fuller holds: that with more tokens, then no copy, then with reported counts, then with a cost,
    ///   then with the later end, then with more requests. So the order in which they arrive does not matter.
    /// - Of two whole ones that are as full, the later holds, which may have a better price.
    pub fn replaces(&self, held: &Self) -> bool {
        if self.corrects(held) {
            return true;
        }
        if held.corrects(self) {
            return false;
        }
        self.fullness() > held.fullness()
            || (self.fullness() == held.fullness() && self.reading.extent == Extent::Whole)
    }

    fn corrects(&self, other: &Self) -> bool {
        let has_the_same_lines = match self.reading.extent {
            Extent::Copy => false,
            Extent::Part => self.tokens == other.tokens,
            Extent::Whole => self.tokens >= other.tokens || self.is_reported || !other.is_reported,
        };
        self.reading.reader > other.reading.reader && has_the_same_lines
    }

    fn fullness(&self) -> impl Ord {
        (
            self.tokens,
            self.reading.extent != Extent::Copy,
            self.is_reported,
            self.has_cost,
            self.ended_at,
            self.requests,
        )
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
    /// The agent's sessions in which that work was done.
    #[serde(rename = "harnessSessionIds")]
    #[schemars(default, length(max = 500))]
    pub sessions: Vec<HarnessSessionId>,
}

impl CoverReport {
    /// A run of `bridge` covers `keys`.
    pub fn new(bridge: BridgeId, keys: Vec<RunKey>) -> Self {
        Self { bridge, keys, sessions: Vec::new() }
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
            let sessions = match report.field("harnessSessionIds") {
                Some(sessions) => sessions.list(0..=ImportBatch::MAX)?,
                None => Vec::new(),
            };
            Some(Self { bridge: bridge?, keys, sessions })
        })
    }
}
