//! A bridge's sign of life.

use schemars::JsonSchema;
use serde::{Serialize, Serializer};

use crate::{
    body::{self, Node, Read, ReportError},
    record::{HostSample, WorkerPool},
    value::{BridgeName, CliVersion, ProjectId, Slug},
};

/// A bridge says that it is alive, and how it is. Where an optional field is missing, the stored value stays.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Heartbeat {
    /// The projects that the bridge follows. Those that it may not report to are dropped.
    #[schemars(length(max = 500))]
    pub projects: Vec<ProjectId>,
    /// The version of the bridge's program.
    pub cli_version: CliVersion,
    /// The bridge's name. `None` keeps the stored name, and `Some(None)` clears it.
    #[serde(serialize_with = "name_or_blank")]
    #[schemars(with = "Option<String>", length(max = 40), description = "The bridge's name. A blank one clears it.")]
    pub name: Option<Option<BridgeName>>,
    /// Whether the bridge is paused now.
    pub paused: Option<bool>,
    /// What the bridge can do: `commands`, `rerun-command`, `session-usage`. With `per-run` it lives only as long as
    /// its runs.
    #[schemars(length(max = 20))]
    pub capabilities: Option<Vec<Slug>>,
    /// The bridge's worker pools.
    #[serde(rename = "workerPools")]
    #[schemars(length(max = 50))]
    pub pools: Option<Vec<WorkerPool>>,
    /// The samples of the bridge's machine that no heartbeat has delivered yet. In a body, one that breaks a rule is
    /// dropped.
    #[serde(rename = "hostSamples")]
    #[schemars(default, length(max = 720))]
    pub samples: Vec<HostSample>,
    /// The account's projects that the bridge's token does not reach. The host sets this, and the bridge goes on
    /// following those that it followed before.
    #[serde(skip)]
    pub out_of_reach: Vec<ProjectId>,
}

impl Heartbeat {
    /// A heartbeat that says nothing more than it must.
    pub fn new(projects: Vec<ProjectId>, cli_version: CliVersion) -> Self {
        Self {
            projects,
            cli_version,
            name: None,
            paused: None,
            capabilities: None,
            pools: None,
            samples: Vec::new(),
            out_of_reach: Vec::new(),
        }
    }

    /// Reads the body of `PUT /api/bridges/{bridgeId}/heartbeat`.
    ///
    /// A sample that breaks a rule is dropped, not refused: the bridge resends its samples until a heartbeat is taken.
    ///
    /// # Errors
    /// The body is not JSON, or breaks rules.
    pub fn from_json(body: &[u8]) -> Result<Self, ReportError> {
        body::read(body, |report| {
            let projects = report.required_list("projects", 0..=500);
            let cli_version = report.required("cliVersion");
            let name = read_name(report);
            let paused = report.optional("paused");
            let capabilities = report.optional_list("capabilities", 0..=20);
            let pools = report.optional_list("workerPools", 0..=50);
            let samples = read_valid_samples(report).unwrap_or_default();
            Some(Self { name, paused, capabilities, pools, samples, ..Self::new(projects?, cli_version?) })
        })
    }
}

/// Serializes a name that is to be cleared as the empty text.
fn name_or_blank<S: Serializer>(name: &Option<Option<BridgeName>>, serializer: S) -> Result<S::Ok, S::Error> {
    match name {
        None => serializer.serialize_none(),
        Some(None) => serializer.serialize_some(""),
        Some(Some(name)) => serializer.serialize_some(name.as_str()),
    }
}

/// Reads [`Heartbeat::name`]. A blank name clears the stored one.
fn read_name(report: &Node<'_>) -> Option<Option<BridgeName>> {
    let name = report.field("name")?;
    if name.is_blank() {
        return Some(None);
    }
    if name.string()?.trim().contains(char::is_control) {
        return name.refuse("must have no control character");
    }
    Some(Some(BridgeName::read(&name)?))
}

fn read_valid_samples(report: &Node<'_>) -> Option<Vec<HostSample>> {
    let samples = report.field("hostSamples")?;
    Some(samples.items(0..=720)?.filter_map(|sample| sample.leniently(HostSample::read)).collect())
}

impl Read for WorkerPool {
    fn read(node: &Node<'_>) -> Option<Self> {
        let pool = node.object()?;
        let name = pool.required("name");
        let size = read_pool_count(pool, "size");
        let in_use = read_pool_count(pool, "inUse");
        let queued = read_pool_count(pool, "queued");
        Some(Self { name: name?, size: size?, in_use: in_use?, queued: queued? })
    }
}

fn read_pool_count(pool: &Node<'_>, name: &str) -> Option<u16> {
    let count = pool.required_field(name)?.integer_in(0..=1000)?;
    count.try_into().ok()
}

impl Read for HostSample {
    fn read(node: &Node<'_>) -> Option<Self> {
        Some(Self {
            sampled_at: node.required("sampledAt")?,
            cpu_pct: node.required_list("cpuPct", 0..=1024)?,
            mem_used: node.required("memUsed")?,
            mem_total: node.required("memTotal")?,
            swap_used: node.required("swapUsed")?,
            battery_pct: node.optional("batteryPct"),
            on_ac: node.optional("onAc"),
        })
    }
}
