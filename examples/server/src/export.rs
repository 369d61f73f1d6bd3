//! An account's export as a zip, written as it is read.

use std::{
    cell::Cell,
    io::{self, BufWriter, Write},
    mem,
};

use anyhow::Result;
use axum::body::Body;
use futures_util::{StreamExt, TryStreamExt, stream};
use loupe_runs::{Export, ExportPart};
use tokio::{
    runtime::Handle,
    sync::{OwnedSemaphorePermit, mpsc},
    task::JoinHandle,
};
use tokio_util::io::{ReaderStream, SyncIoBridge};
use zip::{ZipWriter, write::SimpleFileOptions};

const BUFFER: usize = 64 * 1024;
/// The library's default, 6, takes several times as long for a zip that is a little smaller.
const COMPRESSION_LEVEL: i64 = 2;

/// Reads the export on one thread, and compresses it on another. After a failure, what is written does not open.
pub(crate) fn write(export: Export, sink: impl Write + Send + 'static) -> JoinHandle<Result<()>> {
    let (sender, mut parts) = mpsc::channel(4);
    let reading = tokio::task::spawn_blocking(move || Handle::current().block_on(read(export, sender)));
    tokio::task::spawn_blocking(move || {
        let has_failed = Cell::new(false);
        let mut zip =
            ZipWriter::new_stream(Fuse { sink: BufWriter::with_capacity(BUFFER, sink), is_blown: &has_failed });
        let options = SimpleFileOptions::default().large_file(true).compression_level(Some(COMPRESSION_LEVEL));
        let fill = || {
            while let Some(part) = parts.blocking_recv() {
                match part {
                    ExportPart::File(name) => zip.start_file(name, options)?,
                    ExportPart::Text(text) => zip.write_all(text.as_bytes())?,
                }
            }
            Handle::current().block_on(reading)?
        };
        fill().inspect_err(|_| has_failed.set(true))?;
        Ok(zip.finish()?.flush()?)
    })
}

/// Sends the parts of `export`, with its rows joined into larger texts. It stops when nobody takes them.
async fn read(mut export: Export, parts: mpsc::Sender<ExportPart>) -> Result<()> {
    let mut rows = String::new();
    while let Some(part) = export.next_part().await? {
        match part {
            ExportPart::Text(text) => {
                rows.push_str(&text);
                if rows.len() >= BUFFER {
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
    Ok(parts.send(ExportPart::Text(rows)).await?)
}

/// A zip that is dropped finishes itself. Once blown, this swallows the directory that would make a part look whole.
struct Fuse<'a, W> {
    sink: W,
    is_blown: &'a Cell<bool>,
}

impl<W: Write> Write for Fuse<'_, W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.is_blown.get() { Ok(bytes.len()) } else { self.sink.write(bytes) }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.sink.flush()
    }
}

/// The zip as a body. If the store fails midway the body breaks off, so no client takes a part for the whole.
pub(crate) fn body(export: Export, turn: OwnedSemaphorePermit) -> Body {
    let (reader, writer) = tokio::io::duplex(BUFFER);
    let written = write(export, SyncIoBridge::new(writer));
    let end = stream::once(async move {
        let _turn = turn;
        written.await?.map(|()| Default::default())
    });
    let end = end.inspect_err(|cause| tracing::warn!(%cause, "an export broke off"));
    Body::from_stream(ReaderStream::new(reader).err_into().chain(end))
}

#[cfg(test)]
mod tests {
    use loupe_runs::{
        Project, Runs,
        store::{Key, MemoryStore, Scan, Snapshot, SnapshotReader, Store, StoreError, Stored},
        value::{AccountId, ProjectId},
    };

    use super::*;

    /// It fails at the bridges, which come behind the runs.
    struct Failing(MemoryStore);

    #[loupe_runs::async_trait]
    impl SnapshotReader for Failing {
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
        let (account, file) = (AccountId::random(), tempfile::NamedTempFile::new().unwrap());
        let runs = Runs::new(Snapshot::new(Failing(MemoryStore::new())));
        let export = runs.export(account, vec![Project::new(ProjectId::random(), account, "Demo")]);

        assert!(write(export, file.reopen().unwrap()).await.unwrap().is_err());
        assert!(std::fs::read(&file).unwrap().starts_with(b"PK"));
        assert!(zip::ZipArchive::new(file).is_err());
    }
}
