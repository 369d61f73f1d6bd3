//! Reading and writing the runs of a session's prompts.
//!
//! The session's *log* decides which run an event belongs to. It gives an *outline* of each prompt that has a run: its
//! start, and that of the next prompt. A run whose prompt has lost its outline is withdrawn.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    Project,
    engine::telemetry::{
        prompts::Outline,
        run::{self, RunEvents, SessionInfo},
    },
    record::{FailedRequest, Identity, PromptStart, Request, Run, SessionLog},
    report::{TelemetryEvent, TelemetryKind},
    service::tx::{Abort, Found, Tx},
    store::StoreError,
    value::{RunKey, Timestamp},
};

/// The run of a prompt, as the store has it.
pub(super) struct PromptRun {
    pub(super) found: Found,
    pub(super) requests: Vec<Request>,
}

/// Events, by the key of the run that they belong to.
type EventsByRun = BTreeMap<RunKey, RunEvents>;

impl Tx<'_> {
    /// Adds events to the runs of a session. A prompt that comes late also takes its requests from the run that had
    /// them.
    pub(super) async fn add_to_prompt_runs(
        &mut self,
        project: &Project,
        log: &mut SessionLog,
        info: &SessionInfo,
        events: Vec<TelemetryEvent>,
    ) -> Result<(), Abort> {
        let outlines_before = log.outlines();
        let new_events = assign_new_events(log, events, self.now);
        let mut unread = changed_keys(&outlines_before, &log.outlines());
        unread.extend(new_events.keys());

        // Read each affected run and assign its events afresh, which may affect further runs.
        let mut affected = BTreeMap::new();
        let mut by_run = EventsByRun::new();
        while let Some(key) = unread.pop_first() {
            let stored = self.prompt_run(log, key).await?;
            reassign_stored_events(log, key, &stored, &mut by_run);
            affected.insert(key, stored);
            unread.extend(by_run.keys().filter(|key| !affected.contains_key(key)));
        }
        // Of two copies of a request the first is kept, so the new events come last.
        for (key, events) in new_events {
            by_run.entry(key).or_default().append(events);
        }

        let outlines = log.outlines();
        for (key, stored) in affected {
            match outlines.get(&key) {
                Some(outline) => {
                    let events = by_run.remove(&key).unwrap_or_default();
                    self.write_prompt_run(project, info, key, outline, stored, events).await?;
                }
                None => self.withdraw_prompt_run(log, key).await?,
            }
        }
        Ok(())
    }

    /// Reads the run of the prompt `key` with all of its requests.
    pub(super) async fn prompt_run(&mut self, log: &SessionLog, key: RunKey) -> Result<PromptRun, StoreError> {
        let found = self.find(identity_of(log, key)).await?;
        let mut requests = Vec::new();
        if let Found::Live(run) = &found {
            for tally in &run.requests {
                let chunk = self.request_chunk(run, tally.chunk).await?;
                requests.extend(chunk.requests.into_iter().map(|priced| priced.request));
            }
        }
        Ok(PromptRun { found, requests })
    }

    pub(super) async fn withdraw_prompt_run(&mut self, log: &SessionLog, key: RunKey) -> Result<(), Abort> {
        self.withdraw_if(identity_of(log, key), |_facts| true).await
    }

    /// Creates or updates the run of the prompt `key`, so that it has exactly these `events`.
    async fn write_prompt_run(
        &mut self,
        project: &Project,
        info: &SessionInfo,
        key: RunKey,
        outline: &Outline,
        stored: PromptRun,
        mut events: RunEvents,
    ) -> Result<(), StoreError> {
        let mut run = match stored.found {
            Found::Live(run) => *run,
            Found::Nothing if outline.is_prompted || !events.is_empty() => {
                run::create(project, key, info, outline, self.now)
            }
            Found::Nothing => return Ok(()),
            // The retention sweep has deleted the run's requests, so a repeat could not be told from a new one.
            Found::Swept(_) => return Ok(()),
        };

        events.put_in_order();
        if events.requests != stored.requests {
            self.replace_requests(&mut run, &events.requests).await?;
        }
        let has_new_requests = events.requests.len() > stored.requests.len();
        run::settle(&mut run, outline, &events, has_new_requests, self.now);

        if project.is_callers_run(&run) {
            run.facts.labels.insert_what_fits(info.labels.clone());
            project.stamp_labels(&mut run.facts.labels);
        }
        self.put_quietly_if_old(run);
        Ok(())
    }
}

pub(super) fn last_failure_of(run: &Run) -> Option<&FailedRequest> {
    run.detail.last_heard.as_ref()?.failure.as_ref()
}

fn identity_of(log: &SessionLog, key: RunKey) -> Identity {
    Identity::new(log.project, key, TelemetryEvent::BRIDGE)
}

/// The keys of the runs whose outline is new, gone or different.
fn changed_keys(before: &BTreeMap<RunKey, Outline>, after: &BTreeMap<RunKey, Outline>) -> BTreeSet<RunKey> {
    before.keys().chain(after.keys()).filter(|key| before.get(key) != after.get(key)).copied().collect()
}

/// Adds the prompts among `events` to the log, and returns the other events by the run that they belong to.
fn assign_new_events(log: &mut SessionLog, mut events: Vec<TelemetryEvent>, now: Timestamp) -> EventsByRun {
    events.sort_by_key(|event| event.at);
    // All prompts go into the log first, so that each request finds its own, in whatever order they were sent.
    for event in &events {
        let id = event.prompt.as_deref();
        match event.kind {
            TelemetryKind::Prompt { import_key } => log.begin(id, event.at, PromptStart::Seen, import_key),
            TelemetryKind::Continuation if id.is_some() => log.begin(id, event.at, PromptStart::Continuation, None),
            _ => {}
        }
    }
    log.join_continuations(now);

    let mut by_run = EventsByRun::new();
    for TelemetryEvent { at, kind, prompt, .. } in events {
        match kind {
            TelemetryKind::Request(request) => {
                if let Some(key) = log.run_for(prompt.as_deref(), request.at) {
                    by_run.entry(key).or_default().requests.push(request);
                }
            }
            TelemetryKind::Failure(cause) => {
                if let Some(key) = log.run_for(prompt.as_deref(), at) {
                    by_run.entry(key).or_default().add_failure(FailedRequest { at, cause });
                }
            }
            _ => {}
        }
    }
    by_run
}

/// Adds each event that is stored in the run `key` to `by_run`, under the run that it belongs to now.
fn reassign_stored_events(log: &mut SessionLog, key: RunKey, stored: &PromptRun, by_run: &mut EventsByRun) {
    for request in &stored.requests {
        if let Some(new_key) = log.run_for_stored(key, request.at) {
            by_run.entry(new_key).or_default().requests.push(request.clone());
        }
    }
    if let Found::Live(run) = &stored.found
        && let Some(failure) = last_failure_of(run)
        && let Some(new_key) = log.run_for_stored(key, failure.at)
    {
        by_run.entry(new_key).or_default().add_failure(failure.clone());
    }
}
