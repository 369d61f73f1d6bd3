//! One case of a property: a service and the oracle, which take the same steps and are then compared.
//!
//! The *oracle* is a second, simple model of the rules.

use std::sync::Arc;

use serde_json::Value;

use super::{
    check::{CheckResult, ensure},
    oracle::Oracle,
    service,
    step::{PROJECTS, START, Step},
    tables::clear_tables,
};
use crate::{
    Runs,
    store::{Store, Table},
    testkit::ManualClock,
    value::Timestamp,
};

/// A service and the oracle, on one clock.
pub(super) struct Trial {
    pub(super) runs: Runs,
    pub(super) clock: ManualClock,
    pub(super) oracle: Oracle,
    /// A field of a run's JSON that is not compared.
    pub(super) ignored_field: Option<&'static str>,
}

impl Trial {
    /// Empties `store` and starts a service on it. A new store for each case would take longer than the case.
    pub(super) async fn start(store: &Arc<dyn Store>) -> CheckResult<Self> {
        clear_tables(&**store, Table::ALL).await?;
        let clock = ManualClock::new(Timestamp::from_unix_seconds(START));
        let runs = Runs::new(Arc::clone(store)).with_tiny_sizes().with_clock(clock.clone());
        Ok(Self { runs, clock, oracle: Oracle::new(), ignored_field: None })
    }

    /// The time, in Unix seconds.
    pub(super) fn now(&self) -> i64 {
        self.runs.now().unix_seconds()
    }

    /// Applies a step to the service and to the oracle, which must answer alike.
    pub(super) async fn apply(&mut self, step: &Step) -> CheckResult {
        if let Step::Wait { seconds } = *step {
            self.clock.advance_seconds(seconds);
        }
        let expected = self.oracle.apply(step, self.now());
        let answer = service::apply(&self.runs, step).await?;
        ensure!(answer == expected, "the answer is {answer}, not {expected}, to {step:?}");
        Ok(())
    }

    /// Checks that the service has the oracle's runs and no others, in the same order and with the same fields.
    pub(super) async fn compare_runs(&self) -> CheckResult {
        for project in PROJECTS {
            let found = Value::from(service::runs_of(&self.runs, project).await?);
            self.compare(&format!("project {project}: runs"), &found, &self.oracle.runs_of(project))?;
        }
        Ok(())
    }

    /// Checks that each card has cost the same in the service as in the oracle.
    pub(super) async fn compare_spend(&self) -> CheckResult {
        for project in PROJECTS {
            let found = service::spend_of(&self.runs, project).await?;
            self.compare(&format!("project {project}: spend"), &found, &self.oracle.spend_of(project))?;
        }
        Ok(())
    }

    /// Compares two JSON values, and names the first difference by its path.
    fn compare(&self, path: &str, found: &Value, expected: &Value) -> CheckResult {
        // In a map an extra key is a fault. In any other object it is a field that the oracle leaves out.
        let is_map = ["models", "bucketTimes", "spend"].iter().any(|map| path.ends_with(map));
        match (found, expected) {
            (Value::Array(found), Value::Array(expected)) if found.len() == expected.len() => {
                for (index, (found, expected)) in found.iter().zip(expected).enumerate() {
                    self.compare(&format!("{path}[{index}]"), found, expected)?;
                }
            }
            (Value::Object(found_fields), Value::Object(fields)) if !is_map || found_fields.len() == fields.len() => {
                for (field, expected) in fields {
                    if self.ignored_field != Some(field.as_str()) {
                        self.compare(&format!("{path}.{field}"), &found[field], expected)?;
                    }
                }
            }
            _ => ensure!(found == expected, "{path} is {found}, not {expected}"),
        }
        Ok(())
    }
}
