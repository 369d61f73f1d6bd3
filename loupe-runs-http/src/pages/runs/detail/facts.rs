//! The side panels of a run's page. An unknown fact is left out, and so is a panel with no facts.

use loupe_runs::answer::{ListedRun, Metrics};

use crate::pages::{format, runs::row::Row, visit::Visit};

pub(super) struct Panel {
    pub(super) heading: &'static str,
    pub(super) facts: Vec<Fact>,
}

pub(super) struct Fact {
    pub(super) name: &'static str,
    pub(super) value: String,
    pub(super) link: Option<String>,
    /// Whether the value is an id, which is shown as code.
    pub(super) is_id: bool,
}

pub(super) fn panels(visit: &Visit, row: &Row) -> Vec<Panel> {
    let mut panels = vec![outcome(&row.run), setup(visit, row), metrics(&row.run.metrics), ids(visit, &row.run)];
    panels.retain(|panel| !panel.facts.is_empty());
    panels
}

fn outcome(run: &ListedRun) -> Panel {
    let outcome = &run.outcome;
    let facts = [
        fact("Exit code", outcome.exit_code),
        fact("Gave a result", outcome.has_result.map(yes_or_no)),
        fact("Status", outcome.result_status),
        fact("Reason", outcome.result_reason),
        fact("Not resumed because", outcome.resume_skipped.as_ref()),
    ];
    panel("Outcome", facts)
}

fn setup(visit: &Visit, row: &Row) -> Panel {
    let run = &row.run;
    let placement = &run.placement;
    let bridge_link = run.bridge.map(|bridge| format!("{}/agents#agent-connection-{bridge}", visit.base));
    let experiment_link = placement.experiment.as_ref().map(|name| format!("{}/experiments/{name}", visit.base));
    let facts = [
        with_link(fact("Bridge", row.bridge.as_ref().map(format::bridge_name)), bridge_link),
        fact("Worker pool", run.pool.as_ref()),
        fact("Agent", run.harness.name.as_ref()),
        fact("Agent account", run.harness.account.as_ref()),
        fact("Model", run.harness.model.as_ref()),
        fact("Rule", run.work.rule.as_ref()),
        with_link(fact("Experiment", placement.experiment.as_ref()), experiment_link),
        fact("Variant", placement.variant.as_ref()),
        fact("Requested model", placement.requested_model.as_ref()),
        fact("Switched from", placement.switched_from.as_ref()),
    ];
    panel("Setup", facts)
}

fn metrics(metrics: &Metrics) -> Panel {
    let facts = [
        fact("Tool time", metrics.tool_time_ms.map(format::millis)),
        fact("Idle time", metrics.idle_gap_ms.map(format::millis)),
        fact("Longest call", metrics.longest_call_ms.map(format::millis)),
        fact("In subagents", metrics.subagent_ms.map(format::millis)),
        fact("Peak context", metrics.peak_context_tokens.map(|tokens| format::plural(tokens.get(), "token"))),
        fact("Runs at once", metrics.concurrent_runs),
        fact("Mean CPU", metrics.mean_cpu_pct.map(|share| format!("{share:.0}%"))),
        fact("Peak memory", metrics.peak_mem_bytes.map(format::bytes)),
        fact("Peak swap", metrics.peak_swap_bytes.map(format::bytes)),
        fact("On battery", metrics.on_battery.map(yes_or_no)),
        fact("Host samples", metrics.host_samples.map(format::count)),
    ];
    panel("Metrics", facts)
}

fn ids(visit: &Visit, run: &ListedRun) -> Panel {
    let session_link = run.session.map(|session| format!("{}/worker-runs?sessionId={session}", visit.base));
    let harness_session_link = run.harness.session.as_ref().map(|id| visit.session_page(id));
    let facts = [
        id("Run", Some(run.id)),
        id("Run key", run.key),
        with_link(id("Worker session", run.session), session_link),
        with_link(id("Agent session", run.harness.session.as_ref()), harness_session_link),
        id("Subject", Some(run.subject.id())),
        id("Work request", run.work.request),
        id("Bridge", run.bridge),
    ];
    panel("Ids", facts)
}

/// A panel of those `facts` that are known.
fn panel(heading: &'static str, facts: impl IntoIterator<Item = Option<Fact>>) -> Panel {
    Panel { heading, facts: facts.into_iter().flatten().collect() }
}

fn fact(name: &'static str, value: Option<impl ToString>) -> Option<Fact> {
    Some(Fact { name, value: value?.to_string(), link: None, is_id: false })
}

fn id(name: &'static str, value: Option<impl ToString>) -> Option<Fact> {
    Some(Fact { is_id: true, ..fact(name, value)? })
}

fn with_link(fact: Option<Fact>, link: Option<String>) -> Option<Fact> {
    Some(Fact { link, ..fact? })
}

fn yes_or_no(value: bool) -> &'static str {
    if value { "Yes" } else { "No" }
}
