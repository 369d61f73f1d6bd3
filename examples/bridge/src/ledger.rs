//! Typed reads and controls of one project, for the commands that a person types.

use anyhow::{Context, Result, bail, ensure};
use loupe_runs::{
    answer::{OutputPage, RequestPage, RunDetail, RunPage, ToolCallPage},
    insight::{SessionPage, Spend},
    record::{Budget, BudgetStatus},
    value::RunKey,
};
use reqwest::Method;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;

use crate::{
    client::{Failure, courier::Courier},
    display::{Printed, print},
};

const PAGE_SIZE: usize = 500;

/// One project of a server or of the local store.
pub(crate) struct Ledger {
    pub(crate) courier: Courier,
    /// The name of the source in messages, such as `the server at https://runs.example`.
    pub(crate) source: String,
}

/// The names and values of a URL's query.
type Query<'a> = [(&'a str, &'a str)];

impl Ledger {
    pub(crate) fn of_server(courier: Courier) -> Self {
        Self { source: format!("the server at {}", courier.client.address()), courier }
    }

    pub(crate) async fn run(&self, run: &str) -> Result<RunDetail> {
        self.read(&["worker-runs", run], &[]).await
    }

    /// The piece of a run's log that begins at `offset`.
    pub(crate) async fn output(&self, run: &str, offset: u64) -> Result<OutputPage> {
        self.read(&["worker-runs", run, "output"], &[("offset", &offset.to_string())]).await
    }

    /// Up to `limit` runs, as one page.
    pub(crate) async fn runs(&self, query: &Query<'_>, limit: usize) -> Result<RunPage> {
        self.read_pages(&["worker-runs"], query, limit).await
    }

    /// Up to `limit` sessions, as one page.
    pub(crate) async fn sessions(&self, query: &Query<'_>, limit: usize) -> Result<SessionPage> {
        self.read_pages(&["sessions"], query, limit).await
    }

    /// Spend with all of its groups, as one page.
    pub(crate) async fn spend(&self, query: &Query<'_>) -> Result<Spend> {
        self.read_pages(&["spend"], query, usize::MAX).await
    }

    /// The id of the one run whose id begins or ends with `name`. A whole id or key is taken as it is.
    pub(crate) async fn find_run_id(&self, name: &str) -> Result<String> {
        let name = name.trim().trim_start_matches('…').to_lowercase();
        if name.parse::<RunKey>().is_ok() {
            return Ok(name);
        }
        let is_part_of_id = name.len() >= 8 && name.bytes().all(|letter| letter.is_ascii_hexdigit() || letter == b'-');
        ensure!(is_part_of_id, "a run is named by its id, or by 8 or more characters from the id's start or end");

        // A search also finds the runs that only mention the name.
        let found = self.runs(&[("search", &name)], 4 * PAGE_SIZE).await?;
        let mut ids: Vec<_> = found.items.iter().map(|run| run.id.to_string()).collect();
        ids.retain(|id| id.starts_with(&name) || id.ends_with(&name));
        match ids.len() {
            1 => Ok(ids.remove(0)),
            0 => bail!("no run of the project has an id that begins or ends with {name}"),
            count => bail!("{count} runs have an id that begins or ends with {name}: give its end, as `ps` prints it"),
        }
    }

    /// Asks for a run to be stopped.
    pub(crate) async fn stop(&self, run: &str) -> Result<RunDetail> {
        Ok(self.control(Method::POST, &["worker-runs", run, "stop"], None).await?)
    }

    pub(crate) async fn set_budget(&self, name: &str, budget: &Budget) -> Result<BudgetStatus> {
        let body = serde_json::to_value(budget)?;
        Ok(self.control(Method::PUT, &["budgets", name], Some(body)).await?)
    }

    pub(crate) async fn remove_budget(&self, name: &str) -> Result<()> {
        match self.control(Method::DELETE, &["budgets", name], None).await {
            Ok(IgnoredAny) => Ok(()),
            Err(failure) if failure.has_code("budget_not_found") => {
                bail!("{} has no budget {name}: see `budget list`", self.source)
            }
            Err(failure) => Err(failure.into()),
        }
    }

    /// Removes a job's schedule.
    pub(crate) async fn remove_job(&self, name: &str) -> Result<()> {
        match self.control(Method::DELETE, &["jobs", name], None).await {
            Ok(IgnoredAny) => Ok(()),
            Err(failure) if failure.has_code("job_not_found") => {
                bail!("{} expects no job {name}: see `jobs`", self.source)
            }
            Err(failure) => Err(failure.into()),
        }
    }

    /// Prints a route's CSV as it arrives, without the byte order mark that it has for spreadsheets.
    pub(crate) async fn print_csv(&self, route: &str, query: &Query<'_>) -> Result<()> {
        let query = [query, &[("format", "csv")]].concat();
        let mut answer = self.courier.client.download(&[&self.courier.project, route], &query).await?;
        let mut decoder = encoding_rs::UTF_8.new_decoder_with_bom_removal();
        while let Some(bytes) = answer.chunk().await.context("the answer broke off")? {
            let mut text = String::with_capacity(decoder.max_utf8_buffer_length(bytes.len()).unwrap_or_default());
            let _ = decoder.decode_to_string(&bytes, &mut text, false);
            // A terminal must not be steered by a title.
            let text = text.replace(|letter: char| letter.is_control() && !"\r\n\t".contains(letter), " ");
            if print(&text)? == Printed::ReaderGone {
                break;
            }
        }
        Ok(())
    }

    /// Reads the route at `path` below the project.
    pub(crate) async fn read<T: DeserializeOwned>(&self, path: &[&str], query: &Query<'_>) -> Result<T> {
        Ok(self.courier.client.read(&self.in_project(path), query).await?)
    }

    /// Reads up to `limit` items of a list, and joins their pages into one.
    pub(crate) async fn read_pages<T: Page>(&self, path: &[&str], query: &Query<'_>, limit: usize) -> Result<T> {
        let mut all: T = self.read_page(path, query, limit, "").await?;
        while all.len() < limit
            && let Some(cursor) = all.next_cursor()
        {
            all.append(self.read_page(path, query, limit - all.len(), &cursor).await?);
        }
        Ok(all)
    }

    /// Reads one page of a list. The first page has an empty `cursor`.
    pub(crate) async fn read_page<T: Page>(
        &self,
        path: &[&str],
        query: &Query<'_>,
        limit: usize,
        cursor: &str,
    ) -> Result<T> {
        let limit = limit.min(PAGE_SIZE).to_string();
        self.read(path, &[query, &[("limit", &limit), ("cursor", cursor)]].concat()).await
    }

    async fn control<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &[&str],
        body: Option<Value>,
    ) -> Result<T, Failure> {
        self.courier.client.control(method, &self.in_project(path), body).await
    }

    fn in_project<'a>(&'a self, path: &[&'a str]) -> Vec<&'a str> {
        [&[self.courier.project.as_str()], path].concat()
    }
}

/// Whether an error of a [`Ledger`] is a refusal with this code, such as `session_not_found`.
pub(crate) fn has_code(error: &anyhow::Error, code: &str) -> bool {
    error.downcast_ref::<Failure>().is_some_and(|failure| failure.has_code(code))
}

/// One page of a route's list.
pub(crate) trait Page: DeserializeOwned {
    fn len(&self) -> usize;

    fn next_cursor(&self) -> Option<String>;

    /// Takes the items of the page that follows, and its cursor.
    fn append(&mut self, next: Self);
}

/// Implements [`Page`] for each type, given the name of its field of items.
macro_rules! impl_page {
    ($($page:ty: $items:ident),+) => {$(
        impl Page for $page {
            fn len(&self) -> usize {
                self.$items.len()
            }

            fn next_cursor(&self) -> Option<String> {
                self.next.as_ref().map(ToString::to_string)
            }

            fn append(&mut self, next: Self) {
                self.$items.extend(next.$items);
                self.next = next.next;
            }
        }
    )+};
}

impl_page!(RunPage: items, RequestPage: items, ToolCallPage: items, SessionPage: sessions, Spend: groups);
