//! Keeping the runs of prompts that are under way up to date, so that they are in `ps` and in budgets while they spend.
//!
//! Nothing here is spooled or must arrive: the import of a turn, once it is over, says all of it again.

use std::{collections::HashMap, time::Duration};

use loupe_runs::{
    record::Request,
    report::{ImportedRun, ProgressReport, StateReport},
    value::{Count, RunKey},
};
use tokio::time::Instant;

use crate::{
    client::{Failure, courier::Courier, request_feed::RequestFeed},
    notice, now,
};

/// Well within the quiet period, after which the server would time the run out.
const SIGN_OF_LIFE_EVERY: Duration = Duration::from_secs(20);

/// A prompt that is under way.
#[derive(Clone, PartialEq)]
pub(crate) struct OpenTurn {
    pub(crate) key: RunKey,
    pub(super) running: StateReport,
    pub(crate) progress: ProgressReport,
    pub(super) requests: Vec<Request>,
}

/// What the server has been told of each open turn.
#[derive(Default)]
pub(crate) struct Live(HashMap<RunKey, Told>);

#[derive(Default)]
struct Told {
    last: Option<(OpenTurn, Instant)>,
    requests: RequestFeed,
}

impl Live {
    /// Sends what is new of all turns that are `open`, and a sign of life where nothing is.
    pub(crate) async fn tell(&mut self, courier: &Courier, open: &HashMap<RunKey, OpenTurn>) {
        self.0.retain(|key, _| open.contains_key(key));
        for turn in open.values() {
            let told = self.0.entry(turn.key).or_default();
            if told.last.as_ref().is_some_and(|(last, at)| last == turn && at.elapsed() < SIGN_OF_LIFE_EVERY) {
                continue;
            }
            match told.send(courier, turn).await {
                Err(failure) if failure.is_passing() => return,
                // A wrapper has recorded the turn.
                Err(failure) if failure.is("run_not_found") => {}
                Err(failure) => notice::warn(format_args!("a prompt shows only at its end, since {failure}")),
                Ok(()) => {}
            }
            told.last = Some((turn.clone(), Instant::now()));
        }
    }
}

impl Told {
    async fn send(&mut self, courier: &Courier, turn: &OpenTurn) -> Result<(), Failure> {
        // After a sleep the run may have timed out, which only a report of its state undoes.
        let is_known =
            |(last, at): &(OpenTurn, Instant)| last.running == turn.running && at.elapsed() < SIGN_OF_LIFE_EVERY;
        if !self.last.as_ref().is_some_and(is_known) {
            courier.report_state(turn.key, &turn.running).await?;
        }
        let mut progress = turn.progress.clone();
        // It must also rise over a restart, and between two followers.
        progress.seq = Count::new(now().unix_millis().unsigned_abs());
        courier.client.report_progress(&courier.project, turn.key, &progress).await?;
        self.requests.send(courier, ImportedRun::BRIDGE, turn.key, turn.requests.clone()).await
    }
}
