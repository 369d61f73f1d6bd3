//! An account's export as a zip, written as it is read.

use std::io::{BufWriter, Write};

use anyhow::Result;
use axum::body::Body;
use futures_util::{StreamExt, TryStreamExt, stream};
use loupe_runs::{ExportPart, value::AccountId};
use tokio::{runtime::Handle, task::JoinHandle};
use tokio_util::io::{ReaderStream, SyncIoBridge};
use zip::{ZipWriter, write::SimpleFileOptions};

use crate::app::App;

const BUFFER: usize = 64 * 1024;

/// Writes the zip on a thread of its own, since compressing blocks.
pub(crate) fn write(app: &App, account: AccountId, sink: impl Write + Send + 'static) -> JoinHandle<Result<()>> {
    let mut export = app.runs.export(account, app.config.projects_of(account).map(Into::into).collect());
    tokio::task::spawn_blocking(move || {
        let mut zip = ZipWriter::new_stream(BufWriter::with_capacity(BUFFER, sink));
        while let Some(part) = Handle::current().block_on(export.next_part())? {
            match part {
                ExportPart::File(name) => zip.start_file(name, SimpleFileOptions::default().large_file(true))?,
                ExportPart::Text(text) => zip.write_all(text.as_bytes())?,
            }
        }
        Ok(zip.finish()?.flush()?)
    })
}

/// The zip as a body. If the store fails midway the body breaks off, so no client takes a part for the whole.
pub(crate) fn body(app: &App, account: AccountId) -> Body {
    let (reader, writer) = tokio::io::duplex(BUFFER);
    let written = write(app, account, SyncIoBridge::new(writer));
    let end = stream::once(async { written.await?.map(|()| Default::default()) });
    let end = end.inspect_err(|cause| tracing::warn!(%cause, "an export broke off"));
    Body::from_stream(ReaderStream::new(reader).err_into().chain(end))
}
