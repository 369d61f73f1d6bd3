//! Opening and creating the store's file. Each error is a message for the user.

use std::{fs, io, path::Path};

use loupe_runs_redb::{OpenErrorKind, Options, RedbStore};

const CACHE_BYTES: usize = 16 << 20;

pub(super) const ADVICE_IF_DAMAGED: &str = "Nothing was deleted. The file may hold history that the agents no longer have, \
                                            so keep it. To begin anew from their files, move it away";

/// Opens the store at `path`, and creates it if there is none. The caller must hold the file's lock.
pub(super) fn open_or_create(path: &Path) -> Result<RedbStore, String> {
    match path.metadata() {
        Ok(file) if file.len() == 0 => return Err(format!("{} has been emptied. {ADVICE_IF_DAMAGED}", path.display())),
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => create(path)?,
        _ => {}
    }
    open(path)
}

/// Creates a store. It gets its name only once it is whole, so that a kill leaves nothing that looks like a damaged
/// one.
fn create(path: &Path) -> Result<(), String> {
    let temporary = path.with_added_extension("new");
    fs::remove_file(&temporary).ok();
    // Opening makes the empty store, which is closed again before it is renamed.
    drop(open(&temporary)?);
    fs::rename(&temporary, path).map_err(|cause| format!("cannot make {}: {cause}", path.display()))
}

fn open(path: &Path) -> Result<RedbStore, String> {
    // To check every page at each opening would take longer than a report. Each record has a checksum of its own.
    let options = Options::new().quick_repair(true).cache_bytes(CACHE_BYTES);
    options.open(path).map_err(|error| match error.kind() {
        OpenErrorKind::Damaged | OpenErrorKind::Foreign => format!("{error}. {ADVICE_IF_DAMAGED}"),
        _ => error.to_string(),
    })
}
