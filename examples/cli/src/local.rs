//! The local store: the server's service for one person, as the wrapper's commands call it.
//!
//! Its *view* is a copy of the runs in columns, which makes sums fast. A *fold* copies the changed runs into it.

use std::{fs, sync::Arc, thread};

use anyhow::{Context, Result, anyhow};
use async_trait::async_trait;
use axum::{
    body::{Body, to_bytes},
    http::{Request, Response},
};
use loupe_runs_bridge::{
    local::{LocalStore, SignInLinks, Source},
    prices::Prices,
};
use loupe_runs_server::personal::Personal;
use tokio::sync::{OnceCell, oneshot};

use crate::shared_store::SharedStore;

/// Fewer changed runs than this are quicker to read whole than to fold into the view.
const MIN_RUNS_TO_FOLD: u64 = 32;

#[derive(Debug)]
pub(crate) struct Local {
    /// It is `None` for the demo.
    file: Option<LocalFile>,
    /// The service, which is started by the first call.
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
                loupe_runs_server::turn_store_faults_into_errors();
                Ok(Personal::new(file.store.clone(), file.prices.clone()))
            }
            None => Personal::demo().await,
        };
        self.service.get_or_try_init(start).await
    }

    /// Replaces a failure with the store's own message for it, which says what to do. The routes keep that to
    /// themselves.
    fn explain(&self, failure: anyhow::Error) -> anyhow::Error {
        match self.file.as_ref().and_then(|file| file.store.take_failure()) {
            Some(message) => anyhow!(message),
            None => failure,
        }
    }

    /// Computes the derived view anew if a call has found it damaged. Returns whether it did.
    async fn rebuild_view_if_damaged(&self) -> Result<bool> {
        let Some(file) = &self.file else { return Ok(false) };
        if !file.store.take_view_damage() {
            return Ok(false);
        }
        let service = self.service().await?;
        match service.runs().upkeep().rebuild_facts(service.project(), |_progress| ()).await {
            Ok(_) => Ok(true),
            Err(failure) => Err(self.explain(failure.into())),
        }
    }

    /// Does once what a server's background tasks do, except for the sweep, which deletes the detail of old runs.
    async fn run_upkeep(&self, file: &LocalFile) -> Result<()> {
        let service = self.service().await?;
        file.reprice_if_prices_changed(service).await?;

        let runs = service.runs();
        runs.time_out_runs().await?;
        runs.expire_commands().await?;
        runs.jobs().check().await?;
        if runs.upkeep().fold_lag().await? >= MIN_RUNS_TO_FOLD {
            runs.fold().await?;
        }
        Ok(())
    }
}

impl LocalFile {
    /// Prices the stored runs anew if the prices are not those of the last time, which a file beside the store names.
    /// An import would do so only for the sessions whose files are still there.
    async fn reprice_if_prices_changed(&self, service: &Personal) -> Result<()> {
        let note = self.store.path().with_extension("priced-by");
        let edition = self.prices.edition();
        if fs::read_to_string(&note).is_ok_and(|noted| noted == edition) {
            return Ok(());
        }
        // Without a note, no earlier prices are known that could differ from these.
        if note.exists() {
            service.runs().upkeep().reprice(service.project(), |_progress| ()).await?;
        }
        fs::write(&note, edition).with_context(|| format!("cannot write {}", note.display()))
    }
}

#[async_trait]
impl LocalStore for Local {
    async fn answer(&self, request: Request<Vec<u8>>) -> Result<Response<Vec<u8>>> {
        let service = self.service().await?;
        let mut response = service.answer(request.clone().map(Body::from)).await;
        if response.status().is_server_error() && self.rebuild_view_if_damaged().await? {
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
        let mut result = self.run_upkeep(file).await;
        if result.is_err() && self.rebuild_view_if_damaged().await? {
            result = self.run_upkeep(file).await;
        }
        result.map_err(|failure| self.explain(failure))
    }

    /// Stores how long runs are kept, deletes the detail of the older ones, and returns how many those were.
    async fn sweep(&self, retention_days: u32) -> Result<u64> {
        let runs = self.service().await?.runs();
        let attempt = async {
            runs.upkeep().update_flags(|flags| flags.run_retention_days = retention_days.into()).await?;
            runs.purge_expired(|_swept_so_far| ()).await
        };
        attempt.await.map_err(|failure| self.explain(failure.into()))
    }

    /// The pages have a thread of their own, so that none waits for an import.
    async fn serve_pages(&self, port: u16) -> Result<SignInLinks> {
        let service = self.service().await?.clone();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let (sender, receiver) = oneshot::channel();
        let serve = async move {
            match service.pages(port).await {
                Ok(pages) => {
                    sender.send(Ok(SignInLinks { to_print: pages.link(), to_open: pages.link() })).ok();
                    pages.serve().await;
                }
                Err(cause) => {
                    sender.send(Err(cause)).ok();
                }
            }
        };
        thread::Builder::new().name("pages".to_owned()).spawn(move || runtime.block_on(serve))?;
        receiver
            .await?
            .map_err(|cause| anyhow!("cannot listen on 127.0.0.1:{port}: {cause}; choose another --port, or none"))
    }

    fn close(&self) {
        if let Some(file) = &self.file {
            file.store.close();
        }
    }
}
