//! Sending a server the runs of the local store whose files the agents have deleted.

use std::collections::HashSet;

use anyhow::Result;
use loupe_runs::{
    answer::{ListedRun, RequestPage, RunPage, ToolCallPage},
    record::{Extent, Timing},
    report::{ImportedRun, StateReport},
    value::{ExitCode, Output, ProjectId, RunKey, Subject},
};

use super::{Import, batches};
use crate::{
    client::courier::card_id,
    ledger::{Ledger, Page},
    notice,
    state::StateDir,
};

/// The local store, as a source of older runs.
pub(crate) struct LocalHistory {
    pub(crate) ledger: Ledger,
    /// Its folder, with the notes of which turns each wrapped run has recorded.
    pub(crate) notes: StateDir,
}

impl Import<'_> {
    /// Sends each run of the local store that has spent, and of which this machine has sent the server nothing. Call it
    /// after a pass, which has sent all that files still hold. Returns whether all were sent: a fault of the local store
    /// must not keep a follower from its work.
    pub(crate) async fn send_history(&mut self, history: &LocalHistory) -> bool {
        let sent = self.try_to_send_history(&history.ledger, &history.notes).await;
        if let Err(why) = &sent {
            notice::warn(format_args!("the local store's older runs are not all sent: {why:#}"));
        }
        sent.is_ok()
    }

    async fn try_to_send_history(&mut self, local: &Ledger, notes: &StateDir) -> Result<()> {
        let Some(courier) = self.courier else { return Ok(()) };
        let (server, project) = (courier.client.address(), courier.project_id().await?);
        let mut sent: HashSet<_> = self.tally.keys().collect();
        if !self.scope.is_anew {
            sent.extend(self.state.imported_turns(server));
            sent.extend(self.state.wrapped_turns(server));
        }

        let mut cursor = Some(String::new());
        while let Some(at) = cursor {
            let page: RunPage = local.page(&["worker-runs"], &[], usize::MAX, &at).await?;
            for run in &page.items {
                let turns = turns_of(run, notes);
                let has_spent = run.usage.is_some() && run.state.is_closed() && run.ended_at >= Some(self.scope.since);
                // Under the key of its first turn, a wrapped run counts once also where a copy of its files turns up.
                let Some(&key) = turns.first() else { continue };
                if !has_spent || turns.iter().any(|turn| sent.contains(turn)) {
                    continue;
                }
                match imported(run, key, project, self.scope.has_titles) {
                    Ok(bare) => {
                        let whole = with_details(bare, run, local).await?;
                        self.tally.add(&whole);
                        batches::add(&mut self.unsent, whole, Extent::Whole);
                    }
                    Err(why) => notice::warn(format_args!("the local run {} is left out: {why:#}", run.id)),
                }
                if self.unsent.len() > 1 {
                    self.send().await?;
                }
            }
            cursor = page.next_cursor();
        }
        self.send().await
    }
}

/// The keys that an import of its files would give a run's work.
fn turns_of(run: &ListedRun, notes: &StateDir) -> Vec<RunKey> {
    let Some(key) = run.key else { return Vec::new() };
    let covered = if run.bridge == Some(ImportedRun::BRIDGE) { Vec::new() } else { notes.turns_of_run(key) };
    if covered.is_empty() { vec![key] } else { covered }
}

/// It has no output, and names no reader, so that any import of its files holds over it.
fn imported(run: &ListedRun, key: RunKey, project: ProjectId, has_title: bool) -> Result<ImportedRun> {
    let ended_at = run.ended_at.unwrap_or(run.received_at);
    let subject = match run.subject.card_number() {
        Some(number) => Subject::card(card_id(project, number), number),
        None => run.subject.clone(),
    };
    let report = StateReport::builder(ImportedRun::BRIDGE, subject, run.state, ended_at)
        .maybe_work_kind(run.work.kind.as_ref().and_then(|kind| kind.parse().ok()))
        .maybe_title(run.title.clone().filter(|_| has_title))
        .labels(&run.labels)
        .maybe_harness(run.harness.name.clone())
        .maybe_harness_session(run.harness.session.clone())
        .maybe_model(run.harness.model.clone())
        .maybe_started_at(run.started_at)
        .ended_at(ended_at)
        .exit_code(run.outcome.exit_code.unwrap_or(ExitCode::SUCCESS))
        .output(Output::default())
        .maybe_cause(run.cause.clone())
        .maybe_usage(run.usage.clone())
        .maybe_peak_context_tokens(run.metrics.peak_context_tokens);
    Ok(ImportedRun::new(key, report.build()?)?)
}

async fn with_details(imported: ImportedRun, run: &ListedRun, local: &Ledger) -> Result<ImportedRun> {
    let id = run.id.to_string();
    let requests: RequestPage = local.pages(&["worker-runs", &id, "requests"], &[], usize::MAX).await?;
    let requests = requests.items.into_iter().map(|priced| priced.request).collect();
    let calls: ToolCallPage = local.pages(&["worker-runs", &id, "tool-calls"], &[], usize::MAX).await?;
    let mut timing = Timing::default();
    timing.tool_time_ms = run.metrics.tool_time_ms;
    timing.idle_gap_ms = run.metrics.idle_gap_ms;
    let timing = Some(timing).filter(|timing| *timing != Timing::default());
    Ok(imported.with_requests(requests).with_tool_calls(calls.items, timing))
}
