//! An account's export as a zip, written as it is read.

use std::{
    cell::Cell,
    io::{self, BufWriter, Seek, Write},
    mem,
};

use anyhow::Result;
use axum::body::{Body, Bytes};
use futures_util::{StreamExt, TryStreamExt, stream};
use loupe_runs::{Export, ExportPart};
use tokio::{
    runtime::Handle,
    sync::{OwnedSemaphorePermit, mpsc},
    task::{JoinHandle, spawn_blocking},
};
use tokio_util::io::{ReaderStream, SyncIoBridge};
use zip::{ZipWriter, write::SimpleFileOptions};

const BUFFER_BYTES: usize = 64 * 1024;
/// The zip library's default, 6, takes several times as long for a zip that is a little smaller.
const COMPRESSION_LEVEL: i64 = 2;

/// Reads the export on one thread, and compresses it into `sink` on another.
///
/// After a failure, what was written does not open as a zip.
pub(crate) fn spawn_zip_writer(export: Export, sink: impl Write + Send + 'static) -> JoinHandle<Result<()>> {
    let (sender, mut parts) = mpsc::channel(4);
    let reader = spawn_blocking(move || Handle::current().block_on(send_parts(export, sender)));
    spawn_blocking(move || {
        let has_failed = Cell::new(false);
        let sink = AbortableWriter { inner: BufWriter::with_capacity(BUFFER_BYTES, sink), is_aborted: &has_failed };
        let mut zip = ZipWriter::new_stream(sink);
        if let Err(cause) = write_parts(&mut zip, &mut parts, reader) {
            has_failed.set(true);
            return Err(cause);
        }
        zip.finish()?.flush()?;
        Ok(())
    })
}

/// The zip as a response's body, which holds `permit` until its end.
///
/// If the store fails midway, the body breaks off, so that no client takes a part for the whole.
pub(crate) fn body(export: Export, permit: OwnedSemaphorePermit) -> Body {
    let (reader, writer) = tokio::io::duplex(BUFFER_BYTES);
    let zip_writer = spawn_zip_writer(export, SyncIoBridge::new(writer));
    let end = stream::once(async move {
        let _permit = permit;
        zip_writer.await??;
        anyhow::Ok(Bytes::new())
    });
    let end = end.inspect_err(|cause| tracing::warn!(%cause, "an export broke off"));
    Body::from_stream(ReaderStream::new(reader).err_into().chain(end))
}

/// Sends the parts of `export`, with its rows joined into larger texts. It stops when the receiver is gone.
async fn send_parts(mut export: Export, parts: mpsc::Sender<ExportPart>) -> Result<()> {
    let mut rows = String::new();
    while let Some(part) = export.next_part().await? {
        match part {
            ExportPart::Text(text) => {
                rows.push_str(&text);
                if rows.len() >= BUFFER_BYTES {
                    parts.send(ExportPart::Text(mem::take(&mut rows))).await?;
                }
            }
            ExportPart::File(name) => {
                if !rows.is_empty() {
                    parts.send(ExportPart::Text(mem::take(&mut rows))).await?;
                }
                parts.send(ExportPart::File(name)).await?;
            }
        }
    }
    parts.send(ExportPart::Text(rows)).await?;
    Ok(())
}

/// Writes all `parts` to `zip`. It fails if their `reader` has failed, since some are then missing.
fn write_parts(
    zip: &mut ZipWriter<impl Write + Seek>,
    parts: &mut mpsc::Receiver<ExportPart>,
    reader: JoinHandle<Result<()>>,
) -> Result<()> {
    let options = SimpleFileOptions::default().large_file(true).compression_level(Some(COMPRESSION_LEVEL));
    while let Some(part) = parts.blocking_recv() {
        match part {
            ExportPart::File(name) => zip.start_file(name, options)?,
            ExportPart::Text(text) => zip.write_all(text.as_bytes())?,
        }
    }
    Handle::current().block_on(reader)?
}

/// A writer that discards all bytes once it is aborted.
///
/// A zip that is dropped finishes itself. Its directory would make a part of an export look like the whole.
struct AbortableWriter<'a, W> {
    inner: W,
    is_aborted: &'a Cell<bool>,
}

impl<W: Write> Write for AbortableWriter<'_, W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.is_aborted.get() { Ok(bytes.len()) } else { self.inner.write(bytes) }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}

#[cfg(test)]
mod tests {
    use loupe_runs::{
        Project, Runs,
        store::{Key, MemoryStore, Scan, Snapshot, SnapshotReader, Store, StoreError, Stored},
        value::{AccountId, ProjectId},
    };

    use super::*;

    /// A store that fails to scan the bridges, which an export reads after the runs.
    struct FailingStore(MemoryStore);

    #[loupe_runs::async_trait]
    impl SnapshotReader for FailingStore {
        async fn get(&self, keys: &[Key]) -> Result<Vec<Option<Stored>>, StoreError> {
            self.0.get(keys).await
        }

        async fn scan(&self, scan: &Scan) -> Result<Vec<Stored>, StoreError> {
            let fails = scan.index().table().name() == "bridges";
            if fails { Err(StoreError::unavailable("down")) } else { self.0.scan(scan).await }
        }
    }

    #[tokio::test]
    async fn an_export_that_breaks_off_does_not_open_as_a_zip() {
        let account = AccountId::random();
        let file = tempfile::NamedTempFile::new().unwrap();
        let runs = Runs::new(Snapshot::new(FailingStore(MemoryStore::new())));
        let export = runs.export(account, vec![Project::new(ProjectId::random(), account, "Demo")]);

        assert!(spawn_zip_writer(export, file.reopen().unwrap()).await.unwrap().is_err());
        assert!(std::fs::read(&file).unwrap().starts_with(b"PK"));
        assert!(zip::ZipArchive::new(file).is_err());
    }
}
