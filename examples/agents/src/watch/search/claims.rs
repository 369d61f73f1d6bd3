//! The folder in which the wrappers of one machine note the prompts that they have taken, with one empty file for each.

use std::{fs, io, path::Path, time::Duration};

use crate::key_of_turn;

const CLAIM_LIFETIME: Duration = Duration::from_secs(24 * 3600);

/// Claims a turn, and returns false if it was claimed before. If the folder cannot be written, every claim succeeds.
pub(super) fn try_claim(folder: &Path, harness: &str, turn: &str) -> bool {
    remove_expired(folder);
    fs::create_dir(folder).ok();
    match fs::File::create_new(folder.join(key_of_turn(harness, turn).to_string())) {
        Ok(_) => true,
        Err(cause) => cause.kind() != io::ErrorKind::AlreadyExists,
    }
}

fn remove_expired(folder: &Path) {
    let Ok(entries) = fs::read_dir(folder) else { return };
    for entry in entries.flatten() {
        if let Ok(claimed_at) = entry.metadata().and_then(|metadata| metadata.modified())
            && let Ok(age) = claimed_at.elapsed()
            && age > CLAIM_LIFETIME
        {
            fs::remove_file(entry.path()).ok();
        }
    }
}
