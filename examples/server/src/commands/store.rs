//! The commands that move or check a store's data: `export`, `backup`, `restore`, `copy` and `check`.

use std::{
    io::{self, Write},
    path::Path,
    pin::pin,
};

use anyhow::{Context, Result, anyhow, ensure};
use axum::body::Bytes;
use futures_util::{Stream, TryStreamExt};
use loupe_runs::{
    store::{self, CopyError, RestoreError},
    value::AccountId,
};
use reqwest::Method;
use tempfile::NamedTempFile;
use tokio_util::io::ReaderStream;

use super::output::spinner;
use crate::{
    cli::Target,
    export,
    monitoring::logging,
    storage::{self, Storage},
};

const READ_BUFFER_BYTES: usize = 256 << 10;

pub(super) async fn export(account: &str, file: &Path, target: Target) -> Result<()> {
    let draft = create_draft(file)?;
    let bar = spinner("{bytes} written");
    let mut sink = bar.wrap_write(draft.reopen()?);

    if let Some(server) = target.server() {
        let account: AccountId = account.trim().parse().context("with --url, the account is given by its id")?;
        let mut response = server.call(Method::GET, &format!("accounts/{account}/export")).await?;
        while let Some(chunk) = response.chunk().await.context("the export broke off; see the server's log")? {
            sink.write_all(&chunk)?;
        }
    } else {
        let app = target.open_app(Storage::open_snapshot).await?;
        let account = app.config().account(account)?;
        export::spawn_zip_writer(app.export(account).await?, sink).await??;
    }

    bar.finish_and_clear();
    publish(draft, file)
}

pub(super) async fn backup(file: &Path, target: Target) -> Result<()> {
    let draft = create_draft(file)?;
    let bar = spinner("{bytes} written");
    write_backup(&target, bar.wrap_write(draft.reopen()?), file).await?;

    // A proxy can end an answer early, or send its own.
    let count = store::verify_backup(read_chunks(draft.path()).await?).await.context("what arrived is not kept")?;
    bar.finish_and_clear();

    let source = match target.server() {
        Some(server) => format!("the server at {}", server.url.origin().ascii_serialization()),
        None => storage::describe(&target.data.store),
    };
    ensure!(count > 0, "{source} holds no records, so no backup is written; check --store, LOUPE_RUNS_STORE and --url");
    publish(draft, file)?;
    println!("records saved: {count}, from {source}");
    Ok(())
}

pub(super) async fn restore(file: &Path, location: &str) -> Result<()> {
    let bar = spinner("{human_pos} records restored");
    let not_restored = || format!("{} is not restored", file.display());

    // The file is verified before the store is created, so that a bad file leaves nothing behind.
    store::verify_backup(read_chunks(file).await?).await.with_context(not_restored)?;
    let target = Storage::open(location).await?;
    let count = match store::restore(read_chunks(file).await?, &*target.store, |count| bar.set_position(count)).await {
        Ok(count) => count,
        Err(RestoreError::Target(error)) => return Err(with_advice(error)),
        Err(error) => return Err(error).with_context(not_restored),
    };

    bar.finish_and_clear();
    println!("records restored: {count}");
    Ok(())
}

pub(super) async fn copy(from: &str, to: &str) -> Result<()> {
    let from = Storage::open_snapshot(from).await?;
    let to = Storage::open(to).await?;
    let bar = spinner("{human_pos} records copied");
    let count = store::copy(&*from.store, &*to.store, |count| bar.set_position(count)).await.map_err(with_advice)?;
    bar.finish_and_clear();
    println!("records copied: {count}");
    Ok(())
}

pub(super) async fn check(location: &str) -> Result<()> {
    let storage = Storage::open_snapshot(location).await?;
    let bar = spinner("{human_pos} records checked");
    let mut faults = 0_u64;
    let on_fault = |fault| {
        faults += 1;
        bar.suspend(|| eprintln!("{}", logging::one_line(&anyhow::Error::from(fault))));
    };
    let count = store::check(&*storage.store, on_fault, |count| bar.set_position(count)).await?;
    bar.finish_and_clear();

    ensure!(faults == 0, "the store is damaged (faults: {faults}, sound records: {count}); restore it from a backup");
    println!("records checked: {count}; the store is sound");
    Ok(())
}

/// Writes a backup of `target` to `sink`. An error of the sink names `file`.
async fn write_backup(target: &Target, mut sink: impl Write, file: &Path) -> Result<()> {
    let cannot_write = || format!("cannot write {}", file.display());
    if let Some(server) = target.server() {
        let mut response = server.call(Method::GET, "backup").await?;
        while let Some(chunk) = response.chunk().await.context("the backup broke off; see the server's log")? {
            sink.write_all(&chunk).with_context(cannot_write)?;
        }
    } else {
        let storage = target.open_storage(Storage::open_snapshot).await?;
        let mut chunks = pin!(store::backup(&*storage.store).await?);
        while let Some(chunk) = chunks.try_next().await? {
            sink.write_all(&chunk).with_context(cannot_write)?;
        }
    }
    Ok(())
}

async fn read_chunks(file: &Path) -> Result<impl Stream<Item = io::Result<Bytes>> + use<>> {
    let opened = tokio::fs::File::open(file).await.with_context(|| format!("cannot read {}", file.display()))?;
    Ok(ReaderStream::with_capacity(opened, READ_BUFFER_BYTES))
}

/// A temporary file beside `file`, which only its user can read. It is removed unless it is [published](publish).
fn create_draft(file: &Path) -> Result<NamedTempFile> {
    let name = file.display();
    ensure!(!file.exists(), "{name} exists already; choose another name");
    let folder = file.parent().unwrap_or(Path::new(""));
    NamedTempFile::new_in(folder).map_err(|cause| anyhow!("cannot write {name}: {}", cause.kind()))
}

/// Flushes a complete draft, and gives it the name `file`.
fn publish(draft: NamedTempFile, file: &Path) -> Result<()> {
    let name = file.display();
    draft.as_file().sync_all().with_context(|| format!("cannot write {name}"))?;
    draft.persist_noclobber(file).with_context(|| format!("cannot write {name}"))?;
    println!("wrote {name}");
    Ok(())
}

/// The error of a failed copy or restore, with what to do about its target.
fn with_advice(error: CopyError) -> anyhow::Error {
    match error {
        CopyError::TargetNotEmpty(_) => anyhow!("{error}; give a new file or an empty database"),
        _ => anyhow!("{error}; the target holds only a part and will not open, so delete it before you try again"),
    }
}
