//! One case: a service and the oracle, side by side.

use std::{fmt::Debug, sync::Arc};

use serde_json::Value;

use super::{
    oracle::Oracle,
    service,
    step::{PROJECTS, START, Step},
};
use crate::{
    Runs,
    store::{ChangeSet, Scan, Store, Stored, Table, Write},
    testkit::ManualClock,
    value::Timestamp,
};

/// What went wrong in a case. It is no panic, so that shrinking the case prints nothing.
pub(super) type Verdict<T = ()> = Result<T, Box<dyn std::error::Error>>;

pub(super) struct Trial {
    pub(super) runs: Runs,
    pub(super) clock: ManualClock,
    pub(super) oracle: Oracle,
    /// A key of a run that is not compared.
    pub(super) ignored: Option<&'static str>,
}

impl Trial {
    /// Empties `store` and begins. A new store for each case would take longer than the case.
    pub(super) async fn on(store: &Arc<dyn Store>) -> Verdict<Self> {
        empty(&**store, Table::ALL).await?;
        let clock = ManualClock::new(Timestamp::from_unix_seconds(START));
        let runs = Runs::new(Arc::clone(store)).with_tiny_sizes().with_clock(clock.clone());
        Ok(Self { runs, clock, oracle: Oracle::new(), ignored: None })
    }

    pub(super) fn now(&self) -> i64 {
        self.runs.now().unix_seconds()
    }

    /// Takes a step on both sides, which must answer alike.
    pub(super) async fn take(&mut self, step: &Step) -> Verdict {
        if let Step::Wait { seconds } = *step {
            self.clock.advance_seconds(seconds);
        }
        let (expected, answer) = (self.oracle.take(step, self.now()), service::take(&self.runs, step).await?);
        ensure(answer == expected, || format!("the answer is {answer}, not {expected}, to {step:?}"))
    }

    pub(super) async fn take_all(&mut self, steps: &[Step]) -> Verdict {
        for step in steps {
            self.take(step).await?;
        }
        Ok(())
    }

    /// The service must hold the oracle's runs and no others, in its order, with all that it knows of them.
    pub(super) async fn compare_runs(&self) -> Verdict {
        for project in PROJECTS {
            let expected = self.oracle.runs.iter().filter(|run| run.name.project == project).map(|run| run.to_json());
            let found = service::runs_of(&self.runs, project).await?;
            self.compare(&format!("project {project}: runs"), &found.into(), &expected.collect())?;
        }
        Ok(())
    }

    pub(super) async fn compare_spend(&self) -> Verdict {
        for project in PROJECTS {
            let found = service::spend_of(&self.runs, project).await?;
            self.compare(&format!("project {project}: spend"), &found, &self.oracle.spend(project))?;
        }
        Ok(())
    }

    fn compare(&self, path: &str, found: &Value, expected: &Value) -> Verdict {
        // In a map a key too many is a fault. Elsewhere it is a field that the oracle leaves out.
        let is_map = ["models", "bucketTimes", "spend"].iter().any(|map| path.ends_with(map));
        match (found, expected) {
            (Value::Array(found), Value::Array(expected)) if found.len() == expected.len() => {
                let mut pairs = found.iter().zip(expected).enumerate();
                pairs.try_for_each(|(place, (found, expected))| {
                    self.compare(&format!("{path}[{place}]"), found, expected)
                })
            }
            (Value::Object(all), Value::Object(fields)) if all.len() == fields.len() || !is_map => {
                let mut fields = fields.iter().filter(|(key, _)| Some(key.as_str()) != self.ignored);
                fields.try_for_each(|(key, expected)| self.compare(&format!("{path}.{key}"), &found[key], expected))
            }
            _ => ensure(found == expected, || format!("{path} is {found}, not {expected}")),
        }
    }
}

pub(super) fn ensure(holds: bool, fault: impl FnOnce() -> String) -> Verdict {
    if holds { Ok(()) } else { Err(fault().into()) }
}

pub(super) fn same<T: PartialEq + Debug>(found: T, expected: T, question: impl Debug) -> Verdict {
    ensure(found == expected, || format!("the answer is {found:?}, not {expected:?}, to {question:?}"))
}

pub(super) async fn empty(store: &dyn Store, tables: &[Table]) -> Verdict {
    let deletes = records_in(store, tables).await?.into_iter().map(|row| Write::Delete(row.record.key()));
    let _ = store.commit(ChangeSet::new(Vec::new(), deletes.collect())).await?;
    Ok(())
}

pub(super) async fn records_in(store: &dyn Store, tables: &[Table]) -> Verdict<Vec<Stored>> {
    let mut all = Vec::new();
    for table in tables {
        all.append(&mut store.scan(&Scan::new(table.key(), []).limited_to(100_000)).await?);
    }
    Ok(all)
}

/// Leaves a store as a migration may: with no view, and no word of what that lacks.
pub(super) async fn as_if_just_migrated(store: &dyn Store) -> Verdict {
    empty(store, &[Table::VIEW, Table::UNFOLDED]).await
}
