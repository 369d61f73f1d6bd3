//! Searching the logs of runs. No index has them, so each log is read.

use super::Questions;
use crate::{
    Error, Project, Result,
    answer::RunPage,
    query::{PageRequest, RunFilter},
    value::RunId,
    view::TextSearch,
};

impl Questions<'_> {
    /// The runs whose logs hold every word and phrase of the filter's search.
    ///
    /// It takes one page of the runs that the rest of `filter` keeps, and drops those whose logs do not match. So a
    /// page may be empty and still have a next one. It reads up to 8 MiB for each run of the page.
    ///
    /// # Errors
    /// [`Error::ProjectDeleted`], or the store failed.
    pub async fn search_logs(self, project: &Project, filter: &RunFilter, page: PageRequest) -> Result<RunPage> {
        let search = filter.search.as_deref().unwrap_or_default();
        let candidates = self.runs.list(project, &RunFilter { search: None, ..filter.clone() }, page).await?;
        let mut items = Vec::new();
        for run in candidates.items {
            match self.log_matches(project, run.id, search).await {
                Ok(true) => items.push(run),
                Ok(false) | Err(Error::RunNotFound) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(RunPage { items, next: candidates.next })
    }

    async fn log_matches(self, project: &Project, run: RunId, search: &str) -> Result<bool> {
        let mut search = TextSearch::new(search);
        let mut offset = 0;
        loop {
            let page = self.runs.output(project, run, offset).await?;
            search.feed(&page.text);
            if search.has_found_all() || page.text.is_empty() || page.next >= page.length {
                return Ok(search.has_found_all());
            }
            offset = page.next;
            // A store may answer without ever waiting, and a long log must not keep other tasks from running.
            tokio::task::yield_now().await;
        }
    }
}
