//! The side panels of a run's page. What is unknown is left out, and so is a panel with nothing to say.

use loupe_runs::answer::Metrics;

use super::{Visit, format, row, row::Row};

pub(super) struct Fact {
    pub(super) name: &'static str,
    pub(super) value: String,
    pub(super) link: Option<String>,
    pub(super) is_id: bool,
}

fn fact(name: &'static str, value: Option<impl ToString>) -> Option<Fact> {
    Some(Fact { name, value: value?.to_string(), link: None, is_id: false })
}

fn id(name: &'static str, value: Option<impl ToString>) -> Option<Fact> {
    Some(Fact { is_id: true, ..fact(name, value)? })
}

/// Each panel's heading and facts.
pub(super) fn of(visit: &Visit, row: &Row, metrics: &Metrics) -> Vec<(&'static str, Vec<Fact>)> {
    let (run, base) = (&row.run, &visit.base);
    let (outcome, placement) = (&run.outcome, &run.placement);
    let linked = |fact: Option<Fact>, link: Option<String>| Some(Fact { link, ..fact? });
    let yes_or_no = |yes| if yes { "Yes" } else { "No" };

    let result = vec![
        fact("Exit code", outcome.exit_code),
        fact("Gave a result", outcome.has_result.map(yes_or_no)),
        fact("Status", outcome.result_status),
        fact("Reason", outcome.result_reason),
        fact("Not resumed because", outcome.resume_skipped.as_ref()),
    ];
    let agent = vec![
        linked(
            fact("Bridge", row.bridge.as_ref().map(row::bridge_name)),
            run.bridge.map(|bridge| format!("{base}/agents#agent-connection-{bridge}")),
        ),
        fact("Worker pool", run.pool.as_ref()),
        fact("Harness", run.harness.name.as_ref()),
        fact("Account", run.harness.account.as_ref()),
        fact("Model", run.harness.model.as_ref()),
        fact("Rule", run.work.rule.as_ref()),
        linked(
            fact("Experiment", placement.experiment.as_ref()),
            placement.experiment.as_ref().map(|name| format!("{base}/experiments/{name}")),
        ),
        fact("Variant", placement.variant.as_ref()),
        fact("Requested model", placement.requested_model.as_ref()),
        fact("Switched from", placement.switched_from.as_ref()),
    ];
    let measures = vec![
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
    let ids = vec![
        id("Run", Some(run.id)),
        id("Run key", run.key),
        linked(
            id("Session", run.session),
            run.session.map(|session| format!("{base}/worker-runs?sessionId={session}")),
        ),
        linked(
            id("Harness", run.harness.session.as_ref()),
            run.harness.session.as_ref().map(|id| visit.session_page(id)),
        ),
        id("Subject", Some(run.subject.id())),
        id("Request", run.work.request),
        id("Bridge", run.bridge),
    ];
    let panels = [("Outcome", result), ("Agent", agent), ("Metrics", measures), ("Ids", ids)];
    let known = panels.map(|(heading, facts)| (heading, facts.into_iter().flatten().collect::<Vec<_>>()));
    known.into_iter().filter(|(_, facts)| !facts.is_empty()).collect()
}
