//! A bridge's sign of life.

use super::{
    ReportError,
    read::{self, Node, Read},
};
use crate::{
    record::{HostSample, WorkerPool},
    value::{BridgeName, CliVersion, ProjectId, Slug},
};

/// A bridge says that it is alive, and how it is. Where a field is `None`, the stored value stays.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Heartbeat {
    /// The projects that it follows. Those that its account does not own are dropped.
    pub projects: Vec<ProjectId>,
    /// The version of its program.
    pub cli_version: CliVersion,
    /// Its name; `Some(None)` clears it.
    pub name: Option<Option<BridgeName>>,
    /// Whether it is paused now.
    pub paused: Option<bool>,
    /// What it can do: `commands`, `rerun-command`, `session-usage`. With `per-run` it lives only as long as its runs.
    pub capabilities: Option<Vec<Slug>>,
    /// Its worker pools.
    pub pools: Option<Vec<WorkerPool>>,
    /// The samples of its machine that no heartbeat has delivered yet.
    pub samples: Vec<HostSample>,
    /// The account's projects that its token does not reach, which the host sets. The bridge follows these as before.
    pub out_of_reach: Vec<ProjectId>,
}

impl Heartbeat {
    /// A heartbeat that says nothing more than it must.
    pub fn new(projects: Vec<ProjectId>, cli_version: CliVersion) -> Self {
        let (name, paused, capabilities, pools, samples, out_of_reach) = Default::default();
        Self { projects, cli_version, name, paused, capabilities, pools, samples, out_of_reach }
    }

    /// Reads the body of `PUT /api/bridges/{bridgeId}/heartbeat`.
    ///
    /// A sample that breaks a rule is dropped, not refused: the bridge resends its samples until a heartbeat is taken.
    ///
    /// # Errors
    /// The body is not JSON, or breaks rules.
    pub fn from_json(body: &[u8]) -> Result<Self, ReportError> {
        read::body(body, |report| {
            let projects = report.required_field("projects").and_then(|projects| projects.list(0..=500));
            let cli_version = report.required("cliVersion");
            let name = report.field("name").and_then(|name| read_name(&name));
            let paused = report.optional("paused");
            let capabilities = report.field("capabilities").and_then(|capabilities| capabilities.list(0..=20));
            let pools = report.field("workerPools").and_then(|pools| pools.list(0..=50));
            let samples = report.field("hostSamples").and_then(|samples| {
                Some(samples.items(0..=720)?.filter_map(|sample| sample.leniently(HostSample::read)).collect())
            });
            let samples = samples.unwrap_or_default();
            Some(Self { name, paused, capabilities, pools, samples, ..Self::new(projects?, cli_version?) })
        })
    }
}

fn read_name(name: &Node<'_>) -> Option<Option<BridgeName>> {
    if name.is_blank() {
        Some(None)
    } else if name.json.as_str().is_some_and(|text| text.trim().contains(char::is_control)) {
        name.refuse("must have no control character")
    } else {
        BridgeName::read(name).map(Some)
    }
}

impl Read for WorkerPool {
    fn read(node: &Node<'_>) -> Option<Self> {
        let pool = node.object()?;
        let name = pool.required("name");
        let [size, in_use, queued] = ["size", "inUse", "queued"]
            .map(|field| u16::try_from(pool.required_field(field)?.integer_in(0..=1000)?).ok());
        Some(Self { name: name?, size: size?, in_use: in_use?, queued: queued? })
    }
}

impl Read for HostSample {
    fn read(node: &Node<'_>) -> Option<Self> {
        Some(Self {
            sampled_at: node.required("sampledAt")?,
            cpu_pct: node.required_field("cpuPct")?.list(0..=1024)?,
            mem_used: node.required("memUsed")?,
            mem_total: node.required("memTotal")?,
            swap_used: node.required("swapUsed")?,
            battery_pct: node.optional("batteryPct"),
            on_ac: node.optional("onAc"),
        })
    }
}
