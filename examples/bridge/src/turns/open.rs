//! Keeping the runs of open turns up to date, so that they are in `ps` and in budgets while they spend.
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

/// How often an unchanged turn is sent again. It is well within the quiet period, after which the server would time the
/// run out.
const KEEPALIVE_INTERVAL: Duration = Duration::from_secs(20);

/// The reports of a turn that is under way.
#[derive(Clone, PartialEq)]
pub(crate) struct OpenTurn {
    pub(crate) key: RunKey,
    pub(super) state: StateReport,
    pub(crate) progress: ProgressReport,
    pub(super) requests: Vec<Request>,
}

/// Sends open turns, and remembers what the server has of each.
#[derive(Default)]
pub(crate) struct OpenTurnSender {
    feeds: HashMap<RunKey, TurnFeed>,
}

impl OpenTurnSender {
    /// Sends each of the `open` turns that has changed, or that is due for a keepalive.
    pub(crate) async fn send(&mut self, courier: &Courier, open: &HashMap<RunKey, OpenTurn>) {
        self.feeds.retain(|key, _| open.contains_key(key));
        for turn in open.values() {
            let feed = self.feeds.entry(turn.key).or_default();
            if feed.recently_sent() == Some(turn) {
                continue;
            }
            match feed.send(courier, turn).await {
                Ok(()) => {}
                Err(failure) if failure.is_transient() => return,
                // A wrapper has recorded the turn.
                Err(failure) if failure.has_code("run_not_found") => {}
                Err(failure) => notice::warn(format_args!("a prompt shows only at its end, since {failure}")),
            }
            feed.last = Some(SentTurn { turn: turn.clone(), at: Instant::now() });
        }
    }
}

/// What was sent of one open turn.
#[derive(Default)]
struct TurnFeed {
    last: Option<SentTurn>,
    requests: RequestFeed,
}

struct SentTurn {
    turn: OpenTurn,
    at: Instant,
}

impl TurnFeed {
    /// The turn as it was last sent, unless a keepalive is due.
    fn recently_sent(&self) -> Option<&OpenTurn> {
        let last = self.last.as_ref()?;
        if last.at.elapsed() < KEEPALIVE_INTERVAL { Some(&last.turn) } else { None }
    }

    async fn send(&mut self, courier: &Courier, turn: &OpenTurn) -> Result<(), Failure> {
        // After a sleep the run may have timed out, which only a report of its state undoes.
        let has_state = self.recently_sent().is_some_and(|sent| sent.state == turn.state);
        if !has_state {
            courier.report_state(turn.key, &turn.state).await?;
        }

        let mut progress = turn.progress.clone();
        // The time serves as the sequence, which must also rise over a restart, and between two followers.
        progress.seq = Count::new(now().unix_millis().unsigned_abs());
        courier.client.report_progress(&courier.project, turn.key, &progress).await?;

        self.requests.send(courier, ImportedRun::BRIDGE, turn.key, turn.requests.clone()).await
    }
}
