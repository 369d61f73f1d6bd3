//! Access to private parsers for the fuzz targets. No other build has this module.

use std::{fs, path::Path};

use loupe_runs::value::RunKey;

use crate::{
    client::spool::{Claim, Destination, Spool},
    secrets::Secrets,
    state::StateDir,
};

/// Masks `text` as the output of a command that has `secret` in its environment.
pub fn mask(secret: &str, text: &str) -> String {
    Secrets::from_variables([("API_TOKEN".to_owned(), secret.to_owned())]).mask(text)
}

/// Takes over a journal with these bytes and adds a report. Returns how many reports were pending before that, and how
/// many are once the journal is read again.
pub fn continue_journal(state: &Path, journal: &[u8]) -> std::io::Result<[usize; 2]> {
    let spool = Spool::of(&StateDir { path: state.to_owned() });
    let key = RunKey::from(uuid::Uuid::nil());
    fs::create_dir_all(&spool.folder)?;
    fs::write(spool.folder.join(format!("{key}.jsonl")), journal)?;

    let mut counts = [0; 2];
    for count in &mut counts {
        if let Claim::Taken(mut journal) = spool.claim(key)? {
            *count = journal.pending_count();
            std::hint::black_box((journal.recovery_note(), journal.next_pending().map(|report| report.state())));
            journal.enqueue(&Destination::default(), crate::client::Route::State, &"new");
        }
    }
    Ok(counts)
}
