//! Asking the server about runs, and showing its answers to someone at a terminal.

use anyhow::{Result, bail, ensure};
use loupe_runs::value::RunKey;
use serde_json::Value;

use crate::client::courier::Courier;

const PAGE: usize = 200;

/// One project of one server. Its answers are the API's JSON.
pub(crate) struct Ledger(pub(crate) Courier);

impl Ledger {
    pub(crate) async fn read(&self, path: &[&str], query: &[(&str, &str)]) -> Result<Value> {
        Ok(self.0.client.read(&[&[self.0.project.as_str()], path].concat(), query).await?)
    }

    pub(crate) async fn control(&self, run: &str, control: &str) -> Result<Value> {
        Ok(self.0.client.control(&[&self.0.project, "worker-runs", run, control]).await?)
    }

    /// Up to `most` items of a route's pages, and the rest of its first answer.
    pub(crate) async fn pages(&self, route: &str, items: &str, query: &[(&str, &str)], most: usize) -> Result<Value> {
        let (mut whole, mut all, mut cursor) = (Value::Null, Vec::new(), String::new());
        loop {
            let limit = PAGE.min(most - all.len()).to_string();
            let mut page = self.read(&[route], &[query, &[("limit", &limit), ("cursor", &cursor)]].concat()).await?;
            let Some(found) = page.get_mut(items).and_then(Value::as_array_mut) else {
                bail!("the answer is not that of a loupe-runs server: check --url");
            };
            all.append(found);
            let next = page["next"].take();
            whole = if whole.is_null() { page } else { whole };
            match next.as_str().filter(|_| all.len() < most) {
                Some(next) => next.clone_into(&mut cursor),
                None => {
                    (whole[items], whole["next"]) = (all.into(), next);
                    return Ok(whole);
                }
            }
        }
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
        let found = self.pages("worker-runs", "runs", &[("search", &name)], 10 * PAGE).await?;
        let ids = items(&found["runs"]).filter_map(|run| run["id"].as_str());
        match ids.filter(|id| id.starts_with(&name) || id.ends_with(&name)).collect::<Vec<_>>()[..] {
            [id] => Ok(id.to_owned()),
            [] => bail!("no run of the project has an id that begins or ends with {name}"),
            ref ids => {
                bail!("{} runs have an id that begins or ends with {name}: give its end, as `ps` prints it", ids.len())
            }
        }
    }
}

pub(crate) fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
