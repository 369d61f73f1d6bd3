//! Asking the server about runs, for someone at a terminal.

use anyhow::{Result, bail, ensure};
use loupe_runs::{
    answer::{OutputPage, RunDetail, RunPage},
    insight::Spend,
    value::RunKey,
};
use serde::de::DeserializeOwned;

use crate::client::courier::Courier;

const PAGE: usize = 200;

/// One project of one server.
pub(crate) struct Ledger(pub(crate) Courier);

type Query<'a> = [(&'a str, &'a str)];

impl Ledger {
    pub(crate) async fn run(&self, run: &str) -> Result<RunDetail> {
        self.read(&["worker-runs", run], &[]).await
    }

    pub(crate) async fn output(&self, run: &str, offset: u64) -> Result<OutputPage> {
        self.read(&["worker-runs", run, "output"], &[("offset", &offset.to_string())]).await
    }

    pub(crate) async fn stop(&self, run: &str) -> Result<RunDetail> {
        Ok(self.0.client.control(&[&self.0.project, "worker-runs", run, "stop"]).await?)
    }

    /// Up to `most` runs, as one page.
    pub(crate) async fn runs(&self, query: &Query<'_>, most: usize) -> Result<RunPage> {
        let mut all: RunPage = self.page("worker-runs", query, most, "").await?;
        while all.items.len() < most
            && let Some(cursor) = all.next.take()
        {
            let page: RunPage = self.page("worker-runs", query, most - all.items.len(), &cursor.to_string()).await?;
            all.items.extend(page.items);
            all.next = page.next;
        }
        Ok(all)
    }

    /// All groups, as one page.
    pub(crate) async fn spend(&self, query: &Query<'_>) -> Result<Spend> {
        let mut all: Spend = self.page("spend", query, PAGE, "").await?;
        while let Some(cursor) = all.next.take() {
            let page: Spend = self.page("spend", query, PAGE, &cursor.to_string()).await?;
            all.groups.extend(page.groups);
            all.next = page.next;
        }
        Ok(all)
    }

    /// The id of the one run whose id begins or ends with `name`. A whole id or key is taken as it is.
    pub(crate) async fn find(&self, name: &str) -> Result<String> {
        let name = name.trim().trim_start_matches('…').to_lowercase();
        if name.parse::<RunKey>().is_ok() {
            return Ok(name);
        }
        let is_part = name.len() >= 8 && name.bytes().all(|letter| letter.is_ascii_hexdigit() || letter == b'-');
        ensure!(is_part, "a run is named by its id, or by 8 or more characters from the id's start or end");
        // A search also finds the runs that only mention it.
        let found = self.runs(&[("search", &name)], 10 * PAGE).await?;
        let mut ids: Vec<_> = found.items.iter().map(|run| run.id.to_string()).collect();
        ids.retain(|id| id.starts_with(&name) || id.ends_with(&name));
        match ids.len() {
            1 => Ok(ids.remove(0)),
            0 => bail!("no run of the project has an id that begins or ends with {name}"),
            count => bail!("{count} runs have an id that begins or ends with {name}: give its end, as `ps` prints it"),
        }
    }

    async fn page<T: DeserializeOwned>(&self, route: &str, query: &Query<'_>, most: usize, cursor: &str) -> Result<T> {
        let limit = most.min(PAGE).to_string();
        self.read(&[route], &[query, &[("limit", &limit), ("cursor", cursor)]].concat()).await
    }

    async fn read<T: DeserializeOwned>(&self, path: &[&str], query: &Query<'_>) -> Result<T> {
        Ok(self.0.client.read(&[&[self.0.project.as_str()], path].concat(), query).await?)
    }
}
