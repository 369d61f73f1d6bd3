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

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Gains {
    /// The last figure of each session.
    figures: HashMap<String, Noted>,
    gains: Vec<Noted>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Noted {
    at: Timestamp,
    cost: MicroUsd,
}

/// Notes a session's `figure`, and returns what all sessions have gained `since` then.
pub(super) fn note(
    state: &StateDir,
    session: &str,
    figure: Option<MicroUsd>,
    since: Timestamp,
) -> io::Result<MicroUsd> {
    let mut file = state.lock_file("status-gains.json")?;
    file.lock()?;
    let before = read(&mut file)?;
    let (mut after, now) = (before.clone(), now());
    if let Some(cost) = figure {
        let last = after.figures.get(session).map(|last| last.cost);
        if last != Some(cost) {
            after.figures.insert(session.to_owned(), Noted { at: now, cost });
            after
                .gains
                .push(Noted { at: now, cost: MicroUsd::new(cost.get().saturating_sub(last.unwrap_or(cost).get())) });
        }
    }
    after.gains.retain(|gain| gain.at > since);
    after.figures.retain(|_, last| last.at > now.plus_seconds(-FORGET_AFTER_SECONDS));
    if after != before {
        file.set_len(0)?;
        file.write_all(&serde_json::to_vec(&after)?)?;
    }
    Ok(after.gains.iter().fold(MicroUsd::default(), |sum, gain| sum + gain.cost))
}

/// A kill can leave it empty or cut, which costs a few seconds of gains.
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
        let (before, after) = (now().plus_seconds(-60), now().plus_seconds(60));
        assert_eq!([gained("a", 900, before), gained("a", 950, before), gained("a", 950, before)], [0, 50, 50]);
        assert_eq!([gained("b", 0, before), gained("b", 7, before), gained("b", 7, after)], [50, 57, 0]);
    }
}
