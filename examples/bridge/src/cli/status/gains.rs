//! What Claude Code's sessions have spent since the status was asked for, by the figures that it gives its status line.
//!
//! Only a figure's growth counts. The figure itself may be of earlier days, or count otherwise than the ledger does.

use std::{
    collections::HashMap,
    fs::File,
    io::{self, Read, Write},
};

use loupe_runs::value::{MicroUsd, Timestamp};
use serde::{Deserialize, Serialize};

use crate::{now, state::StateDir};

const FORGET_AFTER_SECONDS: i64 = 86_400;

/// The contents of the file that all status lines share.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Gains {
    /// The last figure of each session, by the session's id.
    figures: HashMap<String, DatedCost>,
    /// Each growth of a figure.
    gains: Vec<DatedCost>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
struct DatedCost {
    at: Timestamp,
    cost: MicroUsd,
}

/// Notes a session's `figure`, and returns what all sessions have gained after the time `since`.
pub(in crate::cli) fn note(
    state: &StateDir,
    session: &str,
    figure: Option<MicroUsd>,
    since: Timestamp,
) -> io::Result<MicroUsd> {
    let mut file = state.open_lock_file("status-gains.json")?;
    file.lock()?;
    let before = read(&mut file)?;

    let now = now();
    let mut after = before.clone();
    if let Some(figure) = figure {
        after.add_figure(session, figure, now);
    }
    after.gains.retain(|gain| gain.at > since);
    after.figures.retain(|_, figure| figure.at > now.plus_seconds(-FORGET_AFTER_SECONDS));

    if after != before {
        file.set_len(0)?;
        file.write_all(&serde_json::to_vec(&after)?)?;
    }
    Ok(after.gains.iter().map(|gain| gain.cost).sum())
}

impl Gains {
    fn add_figure(&mut self, session: &str, figure: MicroUsd, at: Timestamp) {
        let growth = match self.figures.get(session) {
            Some(last) if last.cost == figure => return,
            Some(last) => figure.get().saturating_sub(last.cost.get()),
            // A session's first figure is only the base for the next.
            None => 0,
        };
        self.figures.insert(session.to_owned(), DatedCost { at, cost: figure });
        self.gains.push(DatedCost { at, cost: MicroUsd::new(growth) });
    }
}

/// Reads the file. A kill can leave it empty or cut, which costs a few seconds of gains.
fn read(file: &mut File) -> io::Result<Gains> {
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    Ok(serde_json::from_slice(&bytes).unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_growth_counts_also_after_its_session_is_cleared_and_until_the_next_status() {
        let folder = tempfile::tempdir().unwrap();
        let state = StateDir { path: folder.path().into() };
        let gained = |session, micros, since| note(&state, session, Some(MicroUsd::new(micros)), since).unwrap().get();
        let before = now().plus_seconds(-60);
        let after = now().plus_seconds(60);
        assert_eq!([gained("a", 900, before), gained("a", 950, before), gained("a", 950, before)], [0, 50, 50]);
        assert_eq!([gained("b", 0, before), gained("b", 7, before), gained("b", 7, after)], [50, 57, 0]);
    }
}
