//! The list of the runs that a bridge holds.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::Serialize;

use super::fields::read_one_of;
use crate::{
    body::{self, Node, ReportError},
    value::{InvalidValue, ProjectId, RunKey, State},
};

/// Every open run that a bridge holds, across its projects. It sends this each time it connects.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(into = "Keys")]
#[schemars(with = "Keys")]
pub struct Inventory(HashMap<(ProjectId, RunKey), State>);

impl Inventory {
    /// The inventory of a bridge that holds nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a run. Of two entries for one run, the last counts.
    ///
    /// # Errors
    /// The state is not open.
    pub fn with_run(mut self, project: ProjectId, key: RunKey, state: State) -> Result<Self, InvalidValue> {
        if state.is_closed() {
            return Err(InvalidValue::new("must be an open state"));
        }
        self.0.insert((project, key), state);
        Ok(self)
    }

    /// Reads the body of `PUT /api/bridges/{bridgeId}/runs`.
    ///
    /// # Errors
    /// The body is not JSON, or breaks rules.
    pub fn from_json(body: &[u8]) -> Result<Self, ReportError> {
        body::read(body, |report| {
            let runs = report.required_field("runs")?;
            let mut inventory = Self::new();
            for entry in runs.items(0..=1000)? {
                if let Some(run) = HeldRun::read(&entry) {
                    inventory.0.insert((run.project_id, run.run_id), run.state);
                }
            }
            Some(inventory)
        })
    }

    /// The state that the list gives for a run, or `None` if it does not name the run.
    pub(crate) fn state_of(&self, project: ProjectId, key: RunKey) -> Option<State> {
        self.0.get(&(project, key)).copied()
    }
}

#[derive(Serialize, JsonSchema)]
#[schemars(inline)]
struct Keys {
    #[schemars(length(max = 1000))]
    runs: Vec<HeldRun>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct HeldRun {
    project_id: ProjectId,
    run_id: RunKey,
    #[schemars(with = "String", extend("enum" = State::OPEN))]
    state: State,
}

impl HeldRun {
    fn read(node: &Node<'_>) -> Option<Self> {
        let entry = node.object()?;
        let project_id = entry.required("projectId");
        let run_id = entry.required("runId");
        let state = read_one_of(&entry.required_field("state")?, State::OPEN.iter().copied());
        Some(Self { project_id: project_id?, run_id: run_id?, state: state? })
    }
}

impl From<Inventory> for Keys {
    fn from(inventory: Inventory) -> Self {
        let runs = inventory.0.into_iter().map(|((project_id, run_id), state)| HeldRun { project_id, run_id, state });
        Self { runs: runs.collect() }
    }
}
