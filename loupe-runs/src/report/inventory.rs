//! The list of the runs that a bridge holds.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::Serialize;

use super::parts;
use crate::{
    body::{self, ReportError},
    value::{InvalidValue, ProjectId, RunKey, State},
};

/// Every open run that a bridge holds, across its projects. It sends this each time it connects.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(into = "Keys")]
#[schemars(with = "Keys")]
pub struct Inventory(HashMap<(ProjectId, RunKey), State>);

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

impl From<Inventory> for Keys {
    fn from(inventory: Inventory) -> Self {
        let held = |((project_id, run_id), state)| HeldRun { project_id, run_id, state };
        Self { runs: inventory.0.into_iter().map(held).collect() }
    }
}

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
            let entries = runs.items(0..=1000)?.filter_map(|entry| {
                let entry = entry.object()?;
                let run = entry.required("projectId").zip(entry.required("runId"));
                run.zip(parts::one_of(&entry.required_field("state")?, State::OPEN.iter().copied()))
            });
            Some(Self(entries.collect()))
        })
    }

    pub(crate) fn state_of(&self, project: ProjectId, key: RunKey) -> Option<State> {
        self.0.get(&(project, key)).copied()
    }
}
