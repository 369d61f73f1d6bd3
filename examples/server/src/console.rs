//! The commands other than `serve`: on a store, or through a running server.

use std::{
    io::{self, Write},
    path::Path,
    pin::pin,
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use futures_util::{Stream, TryStreamExt};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use loupe_runs::{
    store::{self, CopyError, RestoreError},
    value::AccountId,
};
use loupe_runs_redb::{OpenError, OpenErrorKind};
use reqwest::{Method, Response, StatusCode, Url};
use serde_json::Value;
use tempfile::NamedTempFile;
use tokio_util::io::ReaderStream;

use crate::{
    app::App,
    cli::Target,
    config::Config,
    export, outbound,
    storage::{self, Storage},
    task::Task,
};

pub(crate) async fn run_task(task: Task, target: Target) -> Result<()> {
    let count = match &target.url {
        Some(url) => {
            let _bar = progress("{spinner} waiting for the server, {elapsed}");
            let answer: Value =
                ask(&target, url, Method::POST, &format!("tasks/{}", task.name())).await?.json().await?;
            answer["count"].as_u64().context("the answer holds no count; is --url a loupe-runs server?")?
        }
        None => {
            let app = open(&target, Storage::open_existing).await?;
            if task == Task::Reprice {
                app.use_installed_prices()?;
            }
            let bar = progress(&format!("{{spinner}} {{human_pos}} {}, {{elapsed}}", task.counted()));
            task.run(&app, |count| bar.set_position(count)).await?
        }
    };
    println!("{}: {count}", task.counted());
    Ok(())
}

pub(crate) async fn export(account: &str, file: &Path, target: Target) -> Result<()> {
    let (draft, bar) = (draft_of(file)?, progress("{spinner} {bytes} written, {elapsed}"));
    let mut sink = bar.wrap_write(draft.reopen()?);
    if let Some(url) = &target.url {
        let account: AccountId = account.trim().parse().context("with --url, the account is given by its id")?;
        let mut answer = ask(&target, url, Method::GET, &format!("accounts/{account}/export")).await?;
        while let Some(chunk) = answer.chunk().await.context("the export broke off; see the server's log")? {
            sink.write_all(&chunk)?;
        }
    } else {
        let app = open(&target, Storage::read).await?;
        export::write(app.export(app.config().account(account)?).await?, sink).await??;
    }
    bar.finish_and_clear();
    publish(draft, file)
}

pub(crate) async fn backup(file: &Path, target: Target) -> Result<()> {
    let (draft, bar) = (draft_of(file)?, progress("{spinner} {bytes} written, {elapsed}"));
    let mut sink = bar.wrap_write(draft.reopen()?);
    let mut save = |bytes: &[u8]| sink.write_all(bytes).with_context(|| format!("cannot write {}", file.display()));
    if let Some(url) = &target.url {
        let mut answer = ask(&target, url, Method::GET, "backup").await?;
        while let Some(chunk) = answer.chunk().await.context("the backup broke off; see the server's log")? {
            save(&chunk)?;
        }
    } else {
        let storage = Storage::read(&target.data.store).await.map_err(with_a_way_around)?;
        let mut chunks = pin!(store::backup(&*storage.store).await?);
        while let Some(chunk) = chunks.try_next().await? {
            save(&chunk)?;
        }
    }
    // A proxy can end an answer early, or send its own.
    let count = store::verify_backup(read(draft.path()).await?).await.context("what arrived is not kept")?;
    bar.finish_and_clear();
    let source = match &target.url {
        Some(url) => format!("the server at {}", url.origin().ascii_serialization()),
        None => storage::describe(&target.data.store),
    };
    ensure!(count > 0, "{source} holds no records, so no backup is written; check --store, LOUPE_RUNS_STORE and --url");
    publish(draft, file)?;
    println!("records saved: {count}, from {source}");
    Ok(())
}

pub(crate) async fn restore(file: &Path, store: &str) -> Result<()> {
    let bar = progress("{spinner} {human_pos} records restored, {elapsed}");
    let refused = || format!("{} is not restored", file.display());
    // Before the store is made, so that a bad file leaves nothing behind.
    store::verify_backup(read(file).await?).await.with_context(refused)?;
    let to = Storage::open(store).await?;
    let count = match store::restore(read(file).await?, &*to.store, |count| bar.set_position(count)).await {
        Err(RestoreError::Target(error)) => return Err(with_advice(error)),
        other => other.with_context(refused)?,
    };
    bar.finish_and_clear();
    println!("records restored: {count}");
    Ok(())
}

async fn read(file: &Path) -> Result<impl Stream<Item = io::Result<axum::body::Bytes>> + use<>> {
    let opened = tokio::fs::File::open(file).await.with_context(|| format!("cannot read {}", file.display()))?;
    Ok(ReaderStream::with_capacity(opened, 256 << 10))
}

/// A file that only its user can read, and that gets its name when it is whole.
fn draft_of(file: &Path) -> Result<NamedTempFile> {
    let (name, folder) = (file.display(), file.parent().unwrap_or(Path::new("")));
    ensure!(!file.exists(), "{name} exists already; choose another name");
    NamedTempFile::new_in(folder).map_err(|cause| anyhow!("cannot write {name}: {}", cause.kind()))
}

fn publish(draft: NamedTempFile, file: &Path) -> Result<()> {
    let name = file.display();
    draft.as_file().sync_all().with_context(|| format!("cannot write {name}"))?;
    draft.persist_noclobber(file).with_context(|| format!("cannot write {name}"))?;
    println!("wrote {name}");
    Ok(())
}

fn with_advice(error: CopyError) -> anyhow::Error {
    match error {
        CopyError::TargetNotEmpty(_) => anyhow!("{error}; give a new file or an empty database"),
        _ => anyhow!("{error}; the target holds only a part and will not open, so delete it before you try again"),
    }
}

pub(crate) async fn copy(from: &str, to: &str) -> Result<()> {
    let (from, to) = (Storage::read(from).await?, Storage::open(to).await?);
    let bar = progress("{spinner} {human_pos} records copied, {elapsed}");
    let count = store::copy(&*from.store, &*to.store, |count| bar.set_position(count)).await.map_err(with_advice)?;
    bar.finish_and_clear();
    println!("records copied: {count}");
    Ok(())
}

pub(crate) async fn check(store: &str) -> Result<()> {
    let storage = Storage::read(store).await?;
    let (bar, mut faults) = (progress("{spinner} {human_pos} records checked, {elapsed}"), 0_u64);
    let damage = |fault| {
        faults += 1;
        bar.suspend(|| eprintln!("{}", crate::telemetry::one_line(&anyhow::Error::from(fault))));
    };
    let count = store::check(&*storage.store, damage, |count| bar.set_position(count)).await?;
    bar.finish_and_clear();
    ensure!(faults == 0, "the store is damaged (faults: {faults}, sound records: {count}); restore it from a backup");
    println!("records checked: {count}; the store is sound");
    Ok(())
}

async fn open(target: &Target, how: impl AsyncFn(&str) -> Result<Storage>) -> Result<Arc<App>> {
    let config = Config::load(target.data.config.path())?;
    Ok(App::new(config, &target.data.config, &how(&target.data.store).await.map_err(with_a_way_around)?))
}

fn with_a_way_around(cause: anyhow::Error) -> anyhow::Error {
    match cause.downcast_ref().map(OpenError::kind) {
        Some(OpenErrorKind::Held) => anyhow!("{cause}, or go through it with --url and --token"),
        _ => cause,
    }
}

/// Calls the operating route `/admin/{route}`.
async fn ask(target: &Target, url: &Url, method: Method, route: &str) -> Result<Response> {
    ensure!(["http", "https"].contains(&url.scheme()), "--url must start with http:// or https://");
    let address = format!("{}/admin/{route}", url.as_str().trim_end_matches('/'));
    let token = target.token.as_deref().unwrap_or_default().trim();
    let request = outbound::http_client(url).build()?.request(method, address).bearer_auth(token);
    let answer = request.send().await.map_err(reqwest::Error::without_url).context("no server answers at --url")?;
    match answer.status() {
        StatusCode::OK => Ok(answer),
        StatusCode::UNAUTHORIZED => bail!("the server does not know the token; check --token"),
        StatusCode::FORBIDDEN => bail!(
            "the token lacks the scope `admin`, or is limited to projects; make one with `token new --scope admin`"
        ),
        status => {
            let problem: Value = answer.json().await.unwrap_or_default();
            bail!("the server answered {status}: {}", problem["detail"].as_str().unwrap_or("check --url"))
        }
    }
}

/// A live count on a terminal, and nothing elsewhere. A store keeps no totals, so there is no percentage.
fn progress(template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the templates are fixed");
    let bar = ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear);
    bar.enable_steady_tick(Duration::from_millis(100));
    bar
}
