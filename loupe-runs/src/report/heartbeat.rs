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
    /// The projects that it follows. Those that its account does not own are dropped.
    #[schemars(length(max = 500))]
    pub projects: Vec<ProjectId>,
    /// The version of its program.
    pub cli_version: CliVersion,
    /// Its name; `Some(None)` clears it.
    #[serde(serialize_with = "name_or_blank")]
    #[schemars(with = "Option<String>", length(max = 40), description = "Its name. A blank one clears it.")]
    pub name: Option<Option<BridgeName>>,
    /// Whether it is paused now.
    pub paused: Option<bool>,
    /// What it can do: `commands`, `rerun-command`, `session-usage`. With `per-run` it lives only as long as its runs.
    #[schemars(length(max = 20))]
    pub capabilities: Option<Vec<Slug>>,
    /// Its worker pools.
    #[serde(rename = "workerPools")]
    #[schemars(length(max = 50))]
    pub pools: Option<Vec<WorkerPool>>,
    /// The samples of its machine that no heartbeat has delivered yet. In a body, one that breaks a rule is dropped.
    #[serde(rename = "hostSamples")]
    #[schemars(default, length(max = 720))]
    pub samples: Vec<HostSample>,
    /// The account's projects that its token does not reach, which the host sets. The bridge follows these as before.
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

fn name_or_blank<S: Serializer>(name: &Option<Option<BridgeName>>, serializer: S) -> Result<S::Ok, S::Error> {
    name.as_ref().map(|name| name.as_deref().unwrap_or_default()).serialize(serializer)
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
