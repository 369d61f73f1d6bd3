//! The descriptions of the routes that a bridge calls.

use loupe_runs::{answer::*, report::*};

use super::{Operation, failures::Failure, parameters::*};
use crate::Scope;

pub(super) fn all() -> Vec<Operation> {
    vec![
        Operation::new(Scope::Agent, "project_get", "get", "A project's id and name")
            .also_for(Scope::Read)
            .description(
                "With the scope `agent` it is for the owner, and with `read` for any viewer. It has no rate limit, \
                 and is served with push off.",
            )
            .answers::<ProjectName>(200, "The project."),
        rate_limited("one_time_report", "post /worker-runs", "Report a whole run, as an old bridge does")
            .description("A run is identified by its card and its start.")
            .body::<OneTimeReport>("OneTimeReport")
            .answers::<Receipt>(200, "The server had this already.")
            .answers::<Receipt>(201, "It is new, and stored."),
        rate_limited("state_report", "put /worker-runs/{runId}", "Report a state of a run")
            .description("Any report creates the run. Reports may come in any order, and a repeat changes nothing.")
            .parameters::<ReportedRunPath>()
            .body::<StateReport>("StateReport")
            .answers::<Receipt>(200, "The server had this already.")
            .answers::<Receipt>(201, "It is new, and stored."),
        rate_limited("tool_call_report", "put /worker-runs/{runId}/tool-calls", "Report tool calls of a run")
            .description("A `seq` that is stored already is skipped. The body may reach 80 MiB.")
            .parameters::<ReportedRunPath>()
            .body::<ToolCallBatch>("ToolCallBatch")
            .answers::<CallsReceipt>(200, "How many calls were new."),
        rate_limited(
            "progress_report",
            "put /worker-runs/{runId}/progress",
            "Report that a run is alive, and what it has spent so far",
        )
        .description(
            "A run whose progress came within the quiet period is not timed out. Progress that is late or \
                 repeated, or of a run that its bridge has closed, changes nothing. The run of another bridge is \
                 `run_not_found`. It has a rate limit of its own.",
        )
        .parameters::<ReportedRunPath>()
        .body::<ProgressReport>("ProgressReport")
        .answers::<ProgressAnswer>(200, "The commands that wait on this run, and why it must stop if it must."),
        rate_limited(
            "session_usage_report",
            "put /worker-runs/sessions/{sessionId}/usage",
            "Report what the processes of a session spent",
        )
        .parameters::<ReportedSessionPath>()
        .body::<SessionUsage>("SessionUsage")
        .answers::<UsageReceipt>(200, "The session's runs, and how many took the usage.")
        .fails_with(Failure::Mismatch),
        rate_limited(
            "interactive_report",
            "put /interactive-runs/{sessionId}",
            "Report the launch of an interactive session",
        )
        .parameters::<ReportedSessionPath>()
        .body::<InteractiveReport>("InteractiveReport")
        .answers::<Receipt>(200, "The server had this already.")
        .answers::<Receipt>(201, "It is new, and stored."),
        rate_limited(
            "pin_resolve",
            "put /experiments/{experiment}/pins/{cardId}",
            "Resolve the variant that a card runs with",
        )
        .description("A card keeps its first variant for as long as the rule offers it.")
        .parameters::<PinPath>()
        .body::<PinRequest>("PinRequest")
        .answers::<PinnedVariant>(200, "The card's variant, and the one that it had to give up."),
        rate_limited("inventory_report", "put /api/bridges/{bridgeId}/runs", "List the open runs that a bridge holds")
            .description("An open run that the list lacks is lost, and a timed-out one that it names is open again.")
            .parameters::<BridgePath>()
            .body::<Inventory>("Inventory")
            .answers_204("The runs match the list."),
        rate_limited(
            "heartbeat",
            "put /api/bridges/{bridgeId}/heartbeat",
            "Say that a bridge is alive, and fetch its commands",
        )
        .description("The body may reach 8 MiB.")
        .parameters::<BridgePath>()
        .body::<Heartbeat>("Heartbeat")
        .answers::<HeartbeatAnswer>(200, "The pause that a person asked for, and the pending commands, oldest first."),
        rate_limited("command_answer", "put /api/bridges/{bridgeId}/commands/{commandId}", "Answer a command")
            .parameters::<BridgePath>()
            .parameters::<CommandPath>()
            .body::<CommandAnswer>("CommandAnswer")
            .answers::<CommandReceipt>(200, "The stored state. A settled command keeps its own."),
        rate_limited("card_hold_list", "get /api/card-holds", "The cards whose agents are paused")
            .answers::<HoldList>(200, "The holds in all of the account's projects, oldest first."),
        rate_limited("request_report", "put /worker-runs/{runId}/requests", "Report paid requests of a run")
            .description(
                "A later send of a `seq` replaces it, and a run keeps those up to 50,000. One with no `costUsd` is \
                 priced by the server. A reported usage stays the run's total; with none, or only an older estimate, \
                 the requests' sum is. The run of another bridge is `run_not_found`. It shares the rate limit of \
                 progress.",
            )
            .parameters::<ReportedRunPath>()
            .body::<RequestBatch>("RequestBatch")
            .answers::<RequestsReceipt>(200, "How many requests were new or changed."),
        rate_limited("output_report", "put /worker-runs/{runId}/output", "Add to a run's output")
            .description(
                "The text is added only where `offset` is the stored length in bytes of UTF-8, up to 8 MiB a run. The \
                 body may reach 4 MiB. The run of another bridge is `run_not_found`. It shares the rate limit of \
                 progress.",
            )
            .parameters::<ReportedRunPath>()
            .body::<OutputReport>("OutputReport")
            .answers::<OutputReceipt>(200, "How much is stored, whether or not this was added."),
        rate_limited("runs_import", "post /imports", "Import runs that have ended")
            .description(
                "A `runId` names one run of the project for good, whoever sends it. Of two imports of it, the one \
                 with more tokens holds. A run that ended over an hour ago raises no event and needs no attention. \
                 The body has at most 4 MiB, and counts as one report.",
            )
            .body::<ImportBatch>("ImportBatch")
            .answers::<ImportAnswer>(
                200,
                "An answer for each run, in their order. For `covered`, the id is that of the run which has recorded \
                 the work.",
            ),
        rate_limited(
            "covers_report",
            "put /worker-runs/{runId}/covers",
            "Name the imports whose work a run has recorded",
        )
        .description(
            "They are then not taken, and one that came first gives up its usage. It shares the rate limit of \
                 progress.",
        )
        .parameters::<ReportedRunPath>()
        .body::<CoverReport>("CoverReport")
        .answers_204("They are noted."),
        rate_limited("admission_ask", "post /admission", "Ask whether a budget would stop a new run")
            .description("It stores nothing, and shares the rate limit of progress.")
            .body::<AdmissionRequest>("AdmissionRequest")
            .answers::<AdmissionAnswer>(200, "Why a run with these labels should not start, if there is a reason."),
    ]
}

/// A bridge's route that has a rate limit.
fn rate_limited(id: &'static str, route: &'static str, summary: &'static str) -> Operation {
    Operation::new(Scope::Agent, id, route, summary).fails_with(Failure::RateLimited)
}
