//! Taking an agent's own telemetry.
//!
//! The rules are in [`engine::telemetry`](crate::engine::telemetry). This module finds the session that a post's events
//! belong to, [`prompt_runs`] writes the runs of that session's prompts, and [`claims`] makes those give way to other
//! runs. A session's *log* lists its prompts, and its *claims*: the stretches that other runs have recorded.

mod claims;
mod prompt_runs;

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use futures_util::{StreamExt, TryStreamExt, stream};

use super::Reports;
use crate::{
    Error, Project, Result,
    answer::TelemetryReceipt,
    engine::telemetry::run::{self, SessionInfo},
    query::{PageRequest, RunFilter},
    record::SessionLog,
    report::{TelemetryEvent, TelemetryKind},
    service::{
        CONCURRENCY,
        tx::{Abort, Tx},
    },
    store::Key,
    value::{HarnessSessionId, Labels, SessionId},
};

/// How many levels a subagent may be below the session that has the prompts.
const MAX_SUBAGENT_DEPTH: usize = 16;
/// An agent posts an event within this time, and before it exits. A later one has waited in a queue.
const USUAL_DELAY: Duration = Duration::from_secs(10);

impl Reports<'_> {
    /// Takes events of agents' own telemetry, in any order and however often. Each prompt becomes a run with its
    /// requests. That run closes when the next prompt of its session comes, or after 5 minutes with no request. It
    /// never times out.
    ///
    /// **Each request counts once.** A prompt gives way to any other run of its session that spans its time and knows a
    /// cost, such as an import or a wrapper's run, whichever of the two comes first.
    ///
    /// ```
    /// # use loupe_runs::{Project, Runs, query::*, record::*, report::*, store::MemoryStore, value::*};
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let (runs, project) = (Runs::new(MemoryStore::new()), Project::new(ProjectId::random(), AccountId::random(), "Demo"));
    /// let request = Request::new(1.try_into()?, runs.now(), "opus".parse()?, TokenCounts::new(1200, 340));
    /// let event = TelemetryEvent::new("codex".parse()?, "thread-1".parse()?, request.at, TelemetryKind::Request(request));
    /// runs.reports().telemetry(&project, vec![event.clone(), event]).await?;
    ///
    /// let page = runs.list(&project, &RunFilter::new(), PageRequest::default()).await?;
    /// assert_eq!(page.items[0].metrics.tokens_in, Some(1200.into()));
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// [`Error::ProjectDeleted`], or the store failed. Each session is a commit of its own, so some may be stored by
    /// then.
    pub async fn telemetry(self, project: &Project, events: Vec<TelemetryEvent>) -> Result<TelemetryReceipt> {
        project.check_report()?;
        let mut by_session = BTreeMap::<SessionId, Vec<TelemetryEvent>>::new();
        for event in events {
            by_session.entry(event.session.to_session_id()).or_default().push(event);
        }

        let sessions = stream::iter(by_session.into_values()).map(|events| self.take_or_refuse(project, events));
        let refused: Vec<usize> = sessions.buffer_unordered(CONCURRENCY).try_collect().await?;
        Ok(TelemetryReceipt { refused: refused.into_iter().sum() })
    }

    /// Takes all events of one session or none, and returns how many it has refused.
    async fn take_or_refuse(self, project: &Project, events: Vec<TelemetryEvent>) -> Result<usize> {
        match self.runs.retry(|| self.take_session(project, events.clone())).await {
            Ok(()) => Ok(0),
            // The session is another sender's, or its chain of parents has no end.
            Err(Error::SessionNotFound) => Ok(events.len()),
            Err(error) => Err(error),
        }
    }

    /// One attempt at the events of one session. Those of a subagent go up to the session that has the prompts.
    async fn take_session(self, project: &Project, mut events: Vec<TelemetryEvent>) -> Result<(), Abort> {
        let Some(mut info) = session_info(&events) else { return Ok(()) };
        let mut tx = self.runs.begin_report(project)?;

        let mut log = tx.log_to_post_to(project, &info.session, &events).await?;
        let mut subagents = BTreeSet::new();
        while let Some(parent) = log.parent.clone() {
            subagents.insert(log.session);
            // A cycle of parents, or too long a chain, never reaches a session that has prompts.
            if subagents.contains(&parent.to_session_id()) || subagents.len() > MAX_SUBAGENT_DEPTH {
                return Err(Error::SessionNotFound.into());
            }
            events = tx.events_for_parent(&mut log, &info, events).await?;
            tx.put(log);
            info.session = parent;
            log = tx.log_to_post_to(project, &info.session, &events).await?;
        }

        // A bridge's run writes its claim only into a log that exists. If the session's first post is late, such a run
        // may have closed before there was one.
        let is_late = events.iter().any(|event| tx.now.since(event.at) > USUAL_DELAY);
        if log.prompts.is_empty() && is_late {
            self.add_claims_of_bridges(project, &mut log).await?;
        }
        tx.add_to_prompt_runs(project, &mut log, &info, events).await?;
        tx.put(log);
        tx.commit(()).await
    }

    /// Adds the claims of the runs that a bridge has reported before the session had a log.
    async fn add_claims_of_bridges(self, project: &Project, log: &mut SessionLog) -> Result<()> {
        let filter = RunFilter { session: Some(log.session), ..RunFilter::default() };
        for listed in self.runs.list(project, &filter, PageRequest::default()).await?.items {
            if let Some(run) = self.runs.run_by_id(project.id, listed.id).await?
                && let Some(of_run) = run.record.claim()
                && !log.claims.contains(&of_run.claim)
            {
                log.add_claim(&of_run.claim, self.runs.this_second());
            }
        }
        Ok(())
    }
}

impl Tx<'_> {
    /// The log of a session, with the parent that `events` may name. A session is not found for anyone but its first
    /// sender. A token that stamps no user is a sender like any other, since every user of a machine may be able to
    /// read it.
    async fn log_to_post_to(
        &mut self,
        project: &Project,
        session: &HarnessSessionId,
        events: &[TelemetryEvent],
    ) -> Result<SessionLog> {
        let session = session.to_session_id();
        let stored = self.get::<SessionLog>(Key::session_log(project.id, session)).await?;
        let mut log = stored.unwrap_or_else(|| SessionLog::new(project.id, session));

        let sender = project.reporter().personal_name();
        let is_first_post = log.prompts.is_empty() && log.parent.is_none();
        if is_first_post {
            log.sender = sender;
        } else if log.sender != sender {
            return Err(Error::SessionNotFound);
        }

        if log.parent.is_none() {
            log.parent = parent_among(events);
        }
        Ok(log)
    }

    /// The requests of a subagent, as events for its parent. They are those among `events`, and those that came before
    /// the parent was known, whose runs are withdrawn.
    async fn events_for_parent(
        &mut self,
        log: &mut SessionLog,
        subagent: &SessionInfo,
        events: Vec<TelemetryEvent>,
    ) -> Result<Vec<TelemetryEvent>, Abort> {
        let mut requests = Vec::new();
        for key in log.outlines().into_keys() {
            requests.extend(self.prompt_run(log, key).await?.requests);
            self.withdraw_prompt_run(log, key).await?;
        }
        log.prompts.clear();
        for event in events {
            if let TelemetryKind::Request(request) = event.kind
                && !log.is_claimed_at(request.at)
            {
                requests.push(request);
            }
        }

        let SessionInfo { harness, session, .. } = subagent;
        let mut for_parent = Vec::new();
        for mut request in requests {
            run::hand_to_parent(&mut request, session);
            let at = request.at;
            for_parent.push(TelemetryEvent::new(harness.clone(), session.clone(), at, TelemetryKind::Request(request)));
        }
        Ok(for_parent)
    }
}

/// What the events of one session say of it; `None` where there is no event.
fn session_info(events: &[TelemetryEvent]) -> Option<SessionInfo> {
    let first = events.first()?;
    let mut labels = Labels::new();
    for event in events {
        labels.insert_what_fits(event.labels.clone());
    }
    Some(SessionInfo { harness: first.harness.clone(), session: first.session.clone(), labels })
}

fn parent_among(events: &[TelemetryEvent]) -> Option<HarnessSessionId> {
    events.iter().find_map(|event| match &event.kind {
        TelemetryKind::SubagentOf(parent) => Some(parent.clone()),
        _ => None,
    })
}
