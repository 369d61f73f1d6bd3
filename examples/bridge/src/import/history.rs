//! Sending a server the runs of the local store whose files the agents have deleted.

use std::collections::HashSet;

use anyhow::Result;
use loupe_runs::{
    answer::{ListedRun, RequestPage, RunPage, ToolCallPage},
    record::{Extent, Timing},
    report::{ImportedRun, StateReport},
    value::{ExitCode, Output, ProjectId, RunKey, Subject},
};

use super::{Import, Scope};
use crate::{
    client::courier::card_id,
    ledger::{Ledger, Page},
    notice,
    state::StateDir,
    turns::batches,
};

/// The local store, as a source of older runs.
pub(crate) struct LocalHistory {
    pub(crate) ledger: Ledger,
    /// The store's folder, with the notes of which turns each wrapped run has recorded.
    pub(crate) notes: StateDir,
}

impl Import<'_> {
    /// Sends each run of the local store that has spent, and of which this machine has sent the server nothing. Call it
    /// after a pass, which has sent all that files still hold. Returns whether all were sent: a fault of the local
    /// store must not keep a follower from its work.
    pub(crate) async fn send_history(&mut self, history: &LocalHistory) -> bool {
        let result = self.try_send_history(history).await;
        if let Err(why) = &result {
            notice::warn(format_args!("the local store's older runs are not all sent: {why:#}"));
        }
        result.is_ok()
    }

    async fn try_send_history(&mut self, history: &LocalHistory) -> Result<()> {
        let Some(courier) = self.courier else { return Ok(()) };
        let project = courier.project_id().await?;
        let mut sent_turns: HashSet<_> = self.tally.keys().collect();
        if !self.scope.sends_again {
            let server = courier.client.address();
            sent_turns.extend(self.app.state.imported_turns(server));
            sent_turns.extend(self.app.state.wrapped_turns(server));
        }

        let mut next_cursor = Some(String::new());
        while let Some(cursor) = next_cursor {
            let page: RunPage = history.ledger.read_page(&["worker-runs"], &[], usize::MAX, &cursor).await?;
            for run in &page.items {
                let turns = turns_of(run, &history.notes);
                // Under the key of its first turn, a wrapped run counts once also where a copy of its files turns up.
                let Some(&key) = turns.first() else { continue };
                let has_spent = run.usage.is_some() && run.state.is_closed() && run.ended_at >= Some(self.scope.since);
                if !has_spent || turns.iter().any(|turn| sent_turns.contains(turn)) {
                    continue;
                }

                match to_imported_run(run, key, project, self.scope) {
                    Ok(imported) => {
                        let imported = with_details(imported, run, &history.ledger).await?;
                        self.tally.add(&imported);
                        batches::add(&mut self.outbox.batches, imported, Extent::Whole);
                    }
                    Err(why) => notice::warn(format_args!("the local run {} is left out: {why:#}", run.id)),
                }
                if self.outbox.batches.len() > 1 {
                    self.send_outbox().await?;
                }
            }
            next_cursor = page.next_cursor();
        }
        self.send_outbox().await
    }
}

/// The keys that an import of the agent's files would give a run's work.
fn turns_of(run: &ListedRun, notes: &StateDir) -> Vec<RunKey> {
    let Some(key) = run.key else { return Vec::new() };
    if run.bridge == Some(ImportedRun::BRIDGE) {
        return vec![key];
    }
    let covered_turns = notes.turns_of_run(key);
    if covered_turns.is_empty() { vec![key] } else { covered_turns }
}

/// Makes an import of a local run. It has no output, and names no reader, so that any import of its files replaces it.
fn to_imported_run(run: &ListedRun, key: RunKey, project: ProjectId, scope: &Scope) -> Result<ImportedRun> {
    let title = if scope.sends_titles { run.title.clone() } else { None };
    let ended_at = run.ended_at.unwrap_or(run.received_at);
    let subject = match run.subject.card_number() {
        Some(number) => Subject::card(card_id(project, number), number),
        None => run.subject.clone(),
    };
    let report = StateReport::builder(ImportedRun::BRIDGE, subject, run.state, ended_at)
        .maybe_work_kind(run.work.kind.as_ref().and_then(|kind| kind.parse().ok()))
        .maybe_title(title)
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

/// Adds the requests and the tool calls that the `local` store has of a run.
async fn with_details(imported: ImportedRun, run: &ListedRun, local: &Ledger) -> Result<ImportedRun> {
    let id = run.id.to_string();
    let requests: RequestPage = local.read_pages(&["worker-runs", &id, "requests"], &[], usize::MAX).await?;
    let requests = requests.items.into_iter().map(|priced| priced.request).collect();
    let calls: ToolCallPage = local.read_pages(&["worker-runs", &id, "tool-calls"], &[], usize::MAX).await?;

    let mut timing = Timing::default();
    timing.tool_time_ms = run.metrics.tool_time_ms;
    timing.idle_gap_ms = run.metrics.idle_gap_ms;
    let timing = if timing == Timing::default() { None } else { Some(timing) };
    Ok(imported.with_requests(requests).with_tool_calls(calls.items, timing))
}
