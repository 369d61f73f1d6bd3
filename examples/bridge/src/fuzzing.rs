//! The private readers, for the fuzz targets. No other build has them.

use std::{fs, path::Path};

use loupe_runs::value::RunKey;

use crate::{
    client::spool::{Claim, Destination, Spool},
    secrets::Secrets,
    state::StateDir,
};

/// Masks `text` as the output of a command that has `secret` in its environment.
pub fn mask(secret: &str, text: &str) -> String {
    Secrets::among([("API_TOKEN".to_owned(), secret.to_owned())]).mask(text)
}

/// Takes over a journal with these bytes and adds a report. Returns how many waited before, and after a new read.
pub fn continue_journal(state: &Path, journal: &[u8]) -> std::io::Result<[usize; 2]> {
    let (spool, key) = (Spool::of(&StateDir { path: state.to_owned() }), RunKey::from(uuid::Uuid::nil()));
    fs::create_dir_all(&spool.folder)?;
    fs::write(spool.folder.join(format!("{key}.jsonl")), journal)?;
    let mut waiting = [0; 2];
    for waiting in &mut waiting {
        if let Claim::Taken(mut journal) = spool.claim(key)? {
            *waiting = journal.waiting();
            std::hint::black_box((journal.open_will(), journal.next().map(|report| report.state())));
            journal.post(&Destination::default(), crate::client::Route::State, &"new");
        }
    }
    Ok(waiting)
}
