//! The rules of telemetry at their edges, one decision at a time. The conformance suite has whole sessions.

mod claims;
mod prompts;
mod run;

use crate::{
    engine::fixtures::at,
    record::{Claim, SessionLog},
    value::{ProjectId, RunKey, SessionId},
};

fn empty_log() -> SessionLog {
    SessionLog::new(ProjectId::random(), SessionId::random())
}

/// The claim of a closed run: it has recorded the session's work between two seconds.
fn claim(from: i64, until: i64) -> Claim {
    Claim { key: RunKey::random(), from: at(from), until: Some(at(until)), by: None }
}

/// A log with one claim, which arrived at its end.
fn log_claimed(from: i64, until: i64) -> SessionLog {
    let mut log = empty_log();
    log.add_claim(&claim(from, until), at(until));
    log
}
