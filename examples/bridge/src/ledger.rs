//! Asking the server about runs, for someone at a terminal.

use anyhow::{Context, Result, bail, ensure};
use loupe_runs::{
    answer::{OutputPage, RequestPage, RunDetail, RunPage, ToolCallPage},
    insight::{SessionPage, Spend},
    record::{Budget, BudgetStatus},
    value::RunKey,
};
use reqwest::Method;
use serde::de::{DeserializeOwned, IgnoredAny};

use crate::{client::courier::Courier, table::print};

const PAGE: usize = 500;

/// One project of one server.
pub(crate) struct Ledger {
    pub(crate) courier: Courier,
    /// What a report says that it has read, such as `the server at https://runs.example`.
    pub(crate) source: String,
}

type Query<'a> = [(&'a str, &'a str)];

impl Ledger {
    pub(crate) fn of_server(courier: Courier) -> Self {
        Self { source: format!("the server at {}", courier.client.address()), courier }
    }

    pub(crate) async fn run(&self, run: &str) -> Result<RunDetail> {
        self.read(&["worker-runs", run], &[]).await
    }

    pub(crate) async fn output(&self, run: &str, offset: u64) -> Result<OutputPage> {
        self.read(&["worker-runs", run, "output"], &[("offset", &offset.to_string())]).await
    }

    pub(crate) async fn stop(&self, run: &str) -> Result<RunDetail> {
        Ok(self
            .courier
            .client
            .control(Method::POST, &[&self.courier.project, "worker-runs", run, "stop"], None)
            .await?)
    }

    pub(crate) async fn set_budget(&self, name: &str, budget: &Budget) -> Result<BudgetStatus> {
        let body = Some(serde_json::to_value(budget)?);
        Ok(self.courier.client.control(Method::PUT, &[&self.courier.project, "budgets", name], body).await?)
    }

    pub(crate) async fn remove_budget(&self, name: &str) -> Result<()> {
        self.remove("budgets", name, "budget_not_found", &format!("has no budget {name}: see `budget list`")).await
    }

    pub(crate) async fn remove_job(&self, name: &str) -> Result<()> {
        self.remove("jobs", name, "job_not_found", &format!("expects no job {name}: see `jobs`")).await
    }

    /// Where the server answers with the code `not_found`, the error says that the ledger `lacks_it`.
    async fn remove(&self, route: &str, name: &str, not_found: &str, lacks_it: &str) -> Result<()> {
        match self.courier.client.control(Method::DELETE, &[&self.courier.project, route, name], None).await {
            Ok(IgnoredAny) => Ok(()),
            Err(failure) if failure.is(not_found) => bail!("{} {lacks_it}", self.source),
            Err(failure) => Err(failure.into()),
        }
    }

    /// Up to `most` sessions, as one page.
    pub(crate) async fn sessions(&self, query: &Query<'_>, most: usize) -> Result<SessionPage> {
        self.pages(&["sessions"], query, most).await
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
            if !print(&text.replace(|letter: char| letter.is_control() && !"\r\n\t".contains(letter), " "))? {
                break;
            }
        }
        Ok(())
    }

    /// Up to `most` runs, as one page.
    pub(crate) async fn runs(&self, query: &Query<'_>, most: usize) -> Result<RunPage> {
        self.pages(&["worker-runs"], query, most).await
    }

    /// All groups, as one page.
    pub(crate) async fn spend(&self, query: &Query<'_>) -> Result<Spend> {
        self.pages(&["spend"], query, usize::MAX).await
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
        let found = self.runs(&[("search", &name)], 4 * PAGE).await?;
        let mut ids: Vec<_> = found.items.iter().map(|run| run.id.to_string()).collect();
        ids.retain(|id| id.starts_with(&name) || id.ends_with(&name));
        match ids.len() {
            1 => Ok(ids.remove(0)),
            0 => bail!("no run of the project has an id that begins or ends with {name}"),
            count => bail!("{count} runs have an id that begins or ends with {name}: give its end, as `ps` prints it"),
        }
    }

    /// Up to `most` items of a list, as one page.
    pub(crate) async fn pages<T: Page>(&self, path: &[&str], query: &Query<'_>, most: usize) -> Result<T> {
        let mut all: T = self.page(path, query, most, "").await?;
        while all.len() < most
            && let Some(cursor) = all.next_cursor()
        {
            all.append(self.page(path, query, most - all.len(), &cursor).await?);
        }
        Ok(all)
    }

    pub(crate) async fn page<T: Page>(&self, path: &[&str], query: &Query<'_>, most: usize, cursor: &str) -> Result<T> {
        let limit = most.min(PAGE).to_string();
        self.read(path, &[query, &[("limit", &limit), ("cursor", cursor)]].concat()).await
    }

    pub(crate) async fn read<T: DeserializeOwned>(&self, path: &[&str], query: &Query<'_>) -> Result<T> {
        Ok(self.courier.client.read(&[&[self.courier.project.as_str()], path].concat(), query).await?)
    }
}

/// One page of a route's list.
pub(crate) trait Page: DeserializeOwned {
    fn len(&self) -> usize;

    fn next_cursor(&self) -> Option<String>;

    /// Takes the items of the page that follows, and its cursor.
    fn append(&mut self, next: Self);
}

macro_rules! pages {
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

pages!(RunPage: items, RequestPage: items, ToolCallPage: items, SessionPage: sessions, Spend: groups);
