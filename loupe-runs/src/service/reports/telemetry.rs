//! Taking an agent's own telemetry.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use futures_util::{StreamExt, TryStreamExt, stream};

use super::{Reports, state::Found};
use crate::service::{
    CONCURRENCY,
    tx::{Abort, Tx},
};
use crate::{
    Error, Project, Result,
    answer::TelemetryReceipt,
    engine::telemetry::{
        claims::{RunClaim, may_be_one_person},
        run::{self, About, Told},
    },
    query::{PageRequest, RunFilter},
    record::{FailedRequest, Identity, PromptStart, Request, Run, SessionLog},
    report::{TelemetryEvent, TelemetryKind},
    store::{Key, StoreError},
    value::{HarnessSessionId, Labels, RunKey, SessionId},
};

/// How far a subagent may be below the session that has the prompts.
const DEEPEST_SUBAGENT: usize = 16;
/// An agent posts an event within this time, and before it exits. A later one has waited in a queue.
const USUAL_DELAY: Duration = Duration::from_secs(10);

impl Reports<'_> {
    /// Takes events of agents' own telemetry, in any order and however often. Each prompt becomes a run with its requests.
    /// That run closes when the next prompt of its session comes, or after 5 minutes with no request. It never times out.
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
    /// [`Error::ProjectDeleted`], or the store failed. Each session is a commit of its own, so some may be stored by then.
    pub async fn telemetry(self, project: &Project, events: Vec<TelemetryEvent>) -> Result<TelemetryReceipt> {
        project.check_report()?;
        let mut by_session = BTreeMap::<SessionId, Vec<TelemetryEvent>>::new();
        for event in events {
            by_session.entry(event.session.to_session_id()).or_default().push(event);
        }
        let refusals = stream::iter(by_session.into_values()).map(|events| async move {
            match self.runs.retry(|| self.take_session(project, events.clone())).await {
                Ok(()) => Ok(0),
                Err(Error::SessionNotFound) => Ok(events.len()),
                Err(error) => Err(error),
            }
        });
        let refused: Vec<usize> = refusals.buffer_unordered(CONCURRENCY).try_collect().await?;
        Ok(TelemetryReceipt { refused: refused.into_iter().sum() })
    }

    /// Takes the events of one session. Those of a subagent go up to the session that has the prompts.
    async fn take_session(self, project: &Project, mut events: Vec<TelemetryEvent>) -> Result<(), Abort> {
        let Some(first) = events.first() else { return Ok(()) };
        let mut about = About { harness: first.harness.clone(), session: first.session.clone(), labels: Labels::new() };
        for event in &events {
            about.labels.insert_what_fits(event.labels.clone());
        }

        let mut tx = self.runs.begin_report(project)?;
        let mut subagents = BTreeSet::new();
        loop {
            let mut log = tx.log_to_send_to(project, about.session.to_session_id()).await?;
            log.parent = log.parent.take().or_else(|| parent_among(&events));
            let Some(parent) = log.parent.clone() else {
                if log.prompts.is_empty() && events.iter().any(|event| tx.now.since(event.at) > USUAL_DELAY) {
                    self.take_claims_of_bridges(project, &mut log).await?;
                }
                tx.take_events(project, &mut log, &about, events).await?;
                tx.put(log);
                return tx.commit(()).await;
            };
            subagents.insert(log.session);
            if subagents.contains(&parent.to_session_id()) || subagents.len() > DEEPEST_SUBAGENT {
                return Err(Error::SessionNotFound.into());
            }
            events = tx.events_for_parent(&mut log, &about, events).await?;
            tx.put(log);
            about.session = parent;
        }
    }

    /// Adds the claims of the runs that a bridge has reported before any telemetry of their session came.
    async fn take_claims_of_bridges(self, project: &Project, log: &mut SessionLog) -> Result<()> {
        let filter = RunFilter { session: Some(log.session), ..RunFilter::default() };
        for listed in self.runs.list(project, &filter, PageRequest::default()).await?.items {
            let found = self.runs.run_by_id(project.id, listed.id).await?;
            if let Some(RunClaim { claim, .. }) = found.and_then(|run| run.record.claim()) {
                log.take_claim(&claim);
            }
        }
        Ok(())
    }
}

fn parent_among(events: &[TelemetryEvent]) -> Option<HarnessSessionId> {
    events.iter().find_map(|event| match &event.kind {
        TelemetryKind::SubagentOf(parent) => Some(parent.clone()),
        _ => None,
    })
}

/// The run of a prompt, as the store has it.
struct Held {
    found: Found,
    requests: Vec<Request>,
}

impl Tx<'_> {
    /// The log of a session, unless another person has sent its telemetry.
    async fn log_to_send_to(&mut self, project: &Project, session: SessionId) -> Result<SessionLog> {
        let held = self.get::<SessionLog>(Key::session_log(project.id, session)).await?;
        let mut log = held.unwrap_or_else(|| SessionLog::new(project.id, session));
        let sender = project.reporter().personal_name();
        if log.prompts.is_empty() && log.parent.is_none() {
            log.sender = sender;
        } else if !may_be_one_person(log.sender.as_ref(), sender.as_ref()) {
            return Err(Error::SessionNotFound);
        }
        Ok(log)
    }

    /// The requests of a subagent: those among `events`, and those that came before its parent was known, whose runs go.
    async fn events_for_parent(
        &mut self,
        log: &mut SessionLog,
        about: &About,
        events: Vec<TelemetryEvent>,
    ) -> Result<Vec<TelemetryEvent>, Abort> {
        let mut requests = Vec::new();
        for key in log.outlines().into_keys() {
            let identity = Identity::new(log.project, key, TelemetryEvent::BRIDGE);
            requests.append(&mut self.held(identity).await?.requests);
            self.withdraw_if(identity, |_| true).await?;
        }
        log.prompts.clear();
        for event in events {
            if let TelemetryKind::Request(request) = event.kind
                && !log.is_claimed_at(request.at)
            {
                requests.push(request);
            }
        }

        let mut for_parent = Vec::new();
        for mut request in requests {
            run::hand_to_parent(&mut request, &about.session);
            let About { harness, session, .. } = about;
            for_parent.push(TelemetryEvent::new(
                harness.clone(),
                session.clone(),
                request.at,
                TelemetryKind::Request(request),
            ));
        }
        Ok(for_parent)
    }

    /// Adds events to the runs of a session. A prompt that comes late also takes its requests from the run that had them.
    async fn take_events(
        &mut self,
        project: &Project,
        log: &mut SessionLog,
        about: &About,
        events: Vec<TelemetryEvent>,
    ) -> Result<(), Abort> {
        let before = log.outlines();
        let new = place(log, events);

        let mut unread: BTreeSet<RunKey> = new.keys().copied().collect();
        let placed = log.outlines();
        unread.extend(before.keys().chain(placed.keys()).filter(|key| before.get(key) != placed.get(key)));
        let mut held = BTreeMap::new();
        let mut told = BTreeMap::<RunKey, Told>::new();
        while let Some(key) = unread.pop_first() {
            let run = self.held(Identity::new(log.project, key, TelemetryEvent::BRIDGE)).await?;
            place_again(log, key, &run, &mut told);
            held.insert(key, run);
            unread.extend(told.keys().filter(|key| !held.contains_key(key)));
        }
        // Of two tellings of a request the first holds, so the new ones come last.
        for (key, new) in new {
            let told = told.entry(key).or_default();
            told.requests.extend(new.requests);
            if let Some(failure) = new.failure {
                told.add_failure(failure);
            }
        }

        let after = log.outlines();
        for (key, Held { found, requests }) in held {
            let Some(outline) = after.get(&key) else {
                self.withdraw_if(Identity::new(log.project, key, TelemetryEvent::BRIDGE), |_| true).await?;
                continue;
            };
            let mut told = told.remove(&key).unwrap_or_default();
            let mut run = match found {
                Found::Live(run) => *run,
                Found::Nothing if outline.is_prompted || !told.is_empty() => {
                    run::create(project, key, about, outline, self.now)
                }
                // A swept run has no requests by which a repeat could be known.
                Found::Nothing | Found::Swept(_) => continue,
            };
            told.put_in_order();
            if told.requests != requests {
                self.replace_requests(&mut run, &told.requests).await?;
            }
            run::settle(&mut run, outline, &told, told.requests.len() > requests.len(), self.now);
            if project.is_callers(&run) {
                run.facts.labels.insert_what_fits(about.labels.clone());
                project.stamp_on(&mut run.facts.labels);
            }
            self.put_unless_history(run);
        }
        Ok(())
    }

    /// Takes from the run `key` the requests that a claim holds, and takes the run back where its prompt has given way.
    pub(super) async fn give_way(&mut self, log: &mut SessionLog, key: RunKey) -> Result<(), Abort> {
        let identity = Identity::new(log.project, key, TelemetryEvent::BRIDGE);
        let Held { found, requests } = self.held(identity).await?;
        let mut told = Told { requests: requests.clone(), failure: None };
        log.keep_unclaimed(key, &mut told.requests);
        match (log.outlines().get(&key), found) {
            (None, _) => drop(self.withdraw_if(identity, |_| true).await?),
            (Some(outline), Found::Live(mut run)) if told.requests != requests || !outline.is_prompted => {
                told.failure = failure_of(&run).cloned();
                told.put_in_order();
                self.replace_requests(&mut run, &told.requests).await?;
                run::settle(&mut run, outline, &told, false, self.now);
                self.put_unless_history(*run);
            }
            (Some(_), _) => {}
        }
        Ok(())
    }

    async fn held(&mut self, identity: Identity) -> Result<Held, StoreError> {
        let found = self.find(identity).await?;
        let mut requests = Vec::new();
        if let Found::Live(run) = &found {
            for tally in &run.requests {
                let chunk = self.request_chunk(run, tally.chunk).await?;
                requests.extend(chunk.requests.into_iter().map(|priced| priced.request));
            }
        }
        Ok(Held { found, requests })
    }
}

/// Notes the prompts among `events`, and returns the other events by the run that they belong to.
fn place(log: &mut SessionLog, mut events: Vec<TelemetryEvent>) -> BTreeMap<RunKey, Told> {
    events.sort_by_key(|event| event.at);
    for event in &events {
        let id = event.prompt.as_deref();
        match event.kind {
            TelemetryKind::Prompt { import_key } => log.begin(id, event.at, PromptStart::Seen, import_key),
            TelemetryKind::Continuation if id.is_some() => log.begin(id, event.at, PromptStart::Continuation, None),
            _ => {}
        }
    }
    log.join_continuations();

    let mut told = BTreeMap::<RunKey, Told>::new();
    for TelemetryEvent { at, kind, prompt, .. } in events {
        match kind {
            TelemetryKind::Request(request) => {
                if let Some(key) = log.run_for(prompt.as_deref(), request.at) {
                    told.entry(key).or_default().requests.push(request);
                }
            }
            TelemetryKind::Failure(cause) => {
                if let Some(key) = log.run_for(prompt.as_deref(), at) {
                    told.entry(key).or_default().add_failure(FailedRequest { at, cause });
                }
            }
            _ => {}
        }
    }
    told
}

/// Adds what the run `key` holds to what is `told` of the runs that it belongs to now.
fn place_again(log: &mut SessionLog, key: RunKey, held: &Held, told: &mut BTreeMap<RunKey, Told>) {
    for request in &held.requests {
        if let Some(home) = log.run_for_held(key, request.at) {
            told.entry(home).or_default().requests.push(request.clone());
        }
    }
    if let Found::Live(run) = &held.found
        && let Some(failure) = failure_of(run)
        && let Some(home) = log.run_for_held(key, failure.at)
    {
        told.entry(home).or_default().add_failure(failure.clone());
    }
}

fn failure_of(run: &Run) -> Option<&FailedRequest> {
    run.detail.last_heard.as_ref()?.failure.as_ref()
}
