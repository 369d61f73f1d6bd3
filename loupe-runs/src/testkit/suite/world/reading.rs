//! Shorthands for what a case reads back: runs, spend, events, alerts, the export and the store's records.

use std::{collections::BTreeMap, convert::Infallible, future::ready, sync::Mutex};

use futures_util::TryStreamExt;
use serde_json::{Value, json};

use super::World;
use crate::{
    ExportPart, Result,
    insight::{GroupBy, SpendQuery},
    query::{PageRequest, RunFilter},
    record::{Alert, Kind, Record},
    store::{self, Key, Scan, Store, Stored, Table},
    testkit::suite::CaseResult,
    value::{RunId, State},
};

/// The answers of the service.
impl World {
    /// The run as the API shows it.
    pub(crate) async fn run_json(&self, id: RunId) -> Result<Value> {
        Ok(json!(self.run_detail(&self.project, id).await?))
    }

    pub(crate) async fn state(&self, id: RunId) -> Result<State> {
        Ok(self.run(&self.project, id).await?.state)
    }

    /// The state of each row of the run's history.
    pub(crate) async fn history(&self, id: RunId) -> Result<Vec<State>> {
        Ok(self.run(&self.project, id).await?.detail.history.iter().map(|row| row.state).collect())
    }

    /// The runs that match the filter which `narrow` sets up, the newest first. They are read in pages of three.
    pub(crate) async fn list_ids(&self, narrow: impl FnOnce(&mut RunFilter)) -> Result<Vec<RunId>> {
        let mut filter = RunFilter::default();
        narrow(&mut filter);

        let mut ids = Vec::new();
        let mut request = PageRequest::new(3).unwrap();
        loop {
            let page = self.list(&self.project, &filter, request).await?;
            ids.extend(page.items.iter().map(|run| run.id));
            if page.next.is_none() {
                return Ok(ids);
            }
            request = request.at(page.next);
        }
    }

    pub(crate) async fn all_runs(&self) -> Result<Vec<RunId>> {
        self.list_ids(|_| ()).await
    }

    pub(crate) async fn runs_needing_attention(&self) -> Result<Vec<RunId>> {
        self.list_ids(|filter| filter.needs_attention = true).await
    }

    pub(crate) async fn search(&self, text: &str) -> Result<Vec<RunId>> {
        self.list_ids(|filter| filter.search = Some(text.to_owned())).await
    }

    /// The sums of spend over all of the project's runs.
    pub(crate) async fn total_spend(&self) -> Result<Value> {
        Ok(json!(self.spend(&self.project, &SpendQuery::new(GroupBy::Model)).await?.total))
    }

    /// The status of each budget, as a JSON list.
    pub(crate) async fn budget_statuses(&self) -> Result<Value> {
        Ok(json!(self.budgets(&self.project).await?))
    }

    /// The owner's export of this project, as an object with the JSON of each file under its name.
    pub(crate) async fn export_json(&self) -> CaseResult<Value> {
        let mut export = self.export(self.project.owner, vec![self.project.clone()]);
        let mut texts = BTreeMap::<_, String>::new();
        let mut current_file = "";
        while let Some(part) = export.next_part().await? {
            match part {
                ExportPart::File(name) => current_file = name,
                ExportPart::Text(text) => texts.entry(current_file).or_default().push_str(&text),
            }
        }

        let mut files = json!({});
        for (name, text) in texts {
            files[name] = text.parse()?;
        }
        Ok(files)
    }
}

/// Deliveries. What they return has left the store.
impl World {
    /// Takes every event that is due, as a webhook would receive it.
    pub(crate) async fn take_events(&self) -> Result<Vec<Value>> {
        let events = Mutex::new(Vec::new());
        self.deliver_events(|event| {
            events.lock().unwrap().push(event.to_json());
            ready(Ok::<_, Infallible>(()))
        })
        .await?;
        Ok(events.into_inner().unwrap())
    }

    /// Takes every event that is due, and returns those of budgets.
    pub(crate) async fn take_budget_events(&self) -> Result<Vec<Value>> {
        let mut events = self.take_events().await?;
        events.retain(|event| event["type"].as_str().is_some_and(|name| name.starts_with("budget.")));
        Ok(events)
    }

    /// Checks the budgets, and takes their events. Returns the type and the label value of each, as `budget.warning a`.
    pub(crate) async fn raise_budget_events(&self) -> Result<Vec<String>> {
        self.check_budgets().await?;
        let events = self.take_budget_events().await?;
        Ok(events.iter().map(|event| format!("{} {}", event["type"], event["value"]).replace('"', "")).collect())
    }

    /// Takes the alerts that wait for `receiver`.
    pub(crate) async fn take_alerts(&self, receiver: &str) -> CaseResult<Vec<Alert>> {
        let mut alerts = Vec::new();
        self.deliver_alerts(receiver, |batch| {
            alerts = batch;
            ready(Ok::<_, String>(()))
        })
        .await?;
        Ok(alerts)
    }
}

/// The records of the store.
impl World {
    /// Every record in the store, except for the note of its migration.
    pub(crate) async fn all_records(&self) -> CaseResult<Vec<Stored>> {
        let mut records: Vec<Stored> = Vec::new();
        for table in Table::ALL {
            let walk = store::walk::<Record>(&*self.runs.store as &dyn Store, Scan::new(table.key(), []));
            records.append(&mut walk.try_collect().await?);
        }
        records.retain(|stored| stored.record.key() != Key::migration());
        Ok(records)
    }

    /// Every record but the tombstones, which mark a project or an account as deleted.
    pub(crate) async fn records_without_tombstones(&self) -> CaseResult<Vec<Stored>> {
        let mut records = self.all_records().await?;
        records.retain(|stored| !matches!(stored.record.0, Kind::Tombstone(_)));
        Ok(records)
    }

    pub(crate) async fn count_records(&self, table: Table) -> CaseResult<usize> {
        Ok(self.all_records().await?.iter().filter(|stored| stored.record.table() == table).count())
    }

    /// Whether any record is of a kind that `is_wanted` accepts.
    pub(crate) async fn has_record(&self, is_wanted: impl Fn(&Kind) -> bool) -> CaseResult<bool> {
        Ok(self.all_records().await?.iter().any(|stored| is_wanted(&stored.record.0)))
    }

    /// Whether any record holds `word`. A run's output cannot be searched, so any record of output counts.
    pub(crate) async fn store_may_contain(&self, word: &str) -> CaseResult<bool> {
        Ok(self.all_records().await?.iter().any(|stored| match &stored.record.0 {
            Kind::ViewChunk(chunk) => memchr::memmem::find(&chunk.bytes, word.as_bytes()).is_some(),
            _ if [Table::OUTPUT, Table::OUTPUT_HEADS].contains(&stored.record.table()) => true,
            _ => format!("{stored:?}").contains(word),
        }))
    }
}
