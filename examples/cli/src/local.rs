//! The server's service for one person, as the wrapper's commands call it.

use std::{fs, sync::Arc, thread};

use anyhow::{Context, Result, anyhow};
use async_trait::async_trait;
use axum::{
    body::{Body, to_bytes},
    http::{Request, Response},
};
use loupe_runs_bridge::{
    local::{LocalStore, Source},
    prices::Prices,
};
use loupe_runs_server::personal::Personal;
use tokio::sync::{OnceCell, oneshot};

use crate::shared_store::SharedStore;

/// Fewer changed runs than this are quicker to read whole than to fold into the view.
const WORTH_FOLDING: u64 = 32;

#[derive(Debug)]
pub(crate) struct Local {
    /// `None` for the demo.
    file: Option<LocalFile>,
    service: OnceCell<Personal>,
}

#[derive(Debug)]
struct LocalFile {
    store: SharedStore,
    prices: Prices,
}

impl Local {
    pub(crate) fn make(source: Source) -> Arc<dyn LocalStore> {
        let file = match source {
            Source::File { path, prices } => Some(LocalFile { store: SharedStore::at(path), prices }),
            Source::Demo => None,
        };
        Arc::new(Self { file, service: OnceCell::new() })
    }

    async fn service(&self) -> Result<&Personal> {
        let start = async || match &self.file {
            Some(file) => {
                loupe_runs_server::survive_faults_of_the_store();
                Ok(Personal::new(file.store.clone(), file.prices.clone()))
            }
            None => Personal::demo().await,
        };
        self.service.get_or_try_init(start).await
    }

    /// The store's own words for its last failure, which say what to do. The routes keep those to themselves.
    fn explain(&self, failure: anyhow::Error) -> anyhow::Error {
        match self.file.as_ref().and_then(|file| file.store.take_failure()) {
            Some(words) => anyhow!(words),
            None => failure,
        }
    }

    /// Computes the derived view anew where it is damaged, and returns whether it was.
    async fn mend_view(&self) -> Result<bool> {
        if !self.file.as_ref().is_some_and(|file| file.store.take_damage_of_view()) {
            return Ok(false);
        }
        let service = self.service().await?;
        let rebuilt = service.runs().upkeep().rebuild_facts(service.project(), drop).await;
        rebuilt.map(|_| true).map_err(|failure| self.explain(failure.into()))
    }

    async fn run_passes(&self, file: &LocalFile) -> Result<()> {
        let service = self.service().await?;
        let runs = service.runs();
        // An import prices anew only the sessions whose files are still there.
        let (note, edition) = (file.store.path().with_extension("priced-by"), file.prices.edition());
        if fs::read_to_string(&note).ok().as_ref() != Some(&edition) {
            if note.exists() {
                runs.upkeep().reprice(service.project(), drop).await?;
            }
            fs::write(&note, edition).with_context(|| format!("cannot write {}", note.display()))?;
        }
        runs.time_out_runs().await?;
        runs.expire_commands().await?;
        runs.jobs().check().await?;
        if runs.upkeep().fold_lag().await? >= WORTH_FOLDING {
            runs.fold().await?;
        }
        Ok(())
    }
}

#[async_trait]
impl LocalStore for Local {
    async fn answer(&self, request: Request<Vec<u8>>) -> Result<Response<Vec<u8>>> {
        let service = self.service().await?;
        let mut response = service.answer(request.clone().map(Body::from)).await;
        if response.status().is_server_error() && self.mend_view().await? {
            response = service.answer(request.map(Body::from)).await;
        }
        let (head, body) = response.into_parts();
        let body = to_bytes(body, usize::MAX).await.map_err(|cause| self.explain(cause.into()))?;
        if head.status.is_server_error() {
            return Err(self.explain(anyhow!("the local store has failed: {}", String::from_utf8_lossy(&body))));
        }
        Ok(Response::from_parts(head, body.into()))
    }

    async fn tidy(&self) -> Result<()> {
        let Some(file) = &self.file else { return Ok(()) };
        let mut passed = self.run_passes(file).await;
        if passed.is_err() && self.mend_view().await? {
            passed = self.run_passes(file).await;
        }
        passed.map_err(|failure| self.explain(failure))
    }

    async fn sweep(&self, days: u32) -> Result<u64> {
        let runs = self.service().await?.runs();
        let sweep = async {
            runs.upkeep().update_flags(|flags| flags.run_retention_days = days.into()).await?;
            runs.purge_expired(drop).await
        };
        sweep.await.map_err(|failure| self.explain(failure.into()))
    }

    /// They have a thread of their own, so that no page waits for an import.
    async fn serve_pages(&self, port: u16) -> Result<[String; 2]> {
        let service = self.service().await?.clone();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let (tell, told) = oneshot::channel();
        let serve = async move {
            match service.pages(port).await {
                Ok(pages) => {
                    tell.send(Ok([pages.link(), pages.link()])).ok();
                    pages.serve().await;
                }
                Err(cause) => drop(tell.send(Err(cause))),
            }
        };
        thread::Builder::new().name("pages".to_owned()).spawn(move || runtime.block_on(serve))?;
        told.await?
            .map_err(|cause| anyhow!("cannot listen on 127.0.0.1:{port}: {cause}; choose another --port, or none"))
    }

    fn close(&self) {
        if let Some(file) = &self.file {
            file.store.close();
        }
    }
}
