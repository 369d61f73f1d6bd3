//! The descriptions of the JSON reads. An agent reads them too, as the descriptions of its MCP tools.

use loupe_runs::{
    answer::*,
    insight::{
        Comparison, DayComparison, Digest, ExperimentList, JobList, People, Savings, SessionDetail, SessionPage, Spend,
        SpendAcrossProjects, ToolList,
    },
};

use super::{Operation, failures::Failure, parameters::*};
use crate::Scope;

pub(crate) fn all() -> Vec<Operation> {
    vec![
        read("worker_run_list", "get /worker-runs", "A page of runs")
            .description(
                "Lists the project's coding-agent runs, latest first, each with its title, labels and state, the \
                 `cause` and `reason` why it ended, its usage and its metrics. All filters combine. For what is \
                 running now, set `state` to `open`; for what died and was not retried, set `needsAttention`; for the \
                 dearest runs, set `order` to `cost`. Null means unknown, never zero, and 1000000 `costMicroUsd` is \
                 one US dollar. `timed-out` is a guess (the bridge went quiet) and `lost` a fact (it came back \
                 without the run).",
            )
            .parameters::<ListFilters>()
            .parameters::<Filters>()
            .parameters::<Period>()
            .parameters::<Zone>()
            .parameters::<Paging>()
            .parameters::<Format>()
            .answers::<RunPage>(200, "A page of runs.")
            .also_a_tool(),
        read("worker_run_get", "get /worker-runs/{runId}", "One run")
            .description(
                "Gives one run with all that the list shows, plus the end of its `output`, its `history` of states, \
                 its `series` (the ids of its chain of resumes), `bucketTimes` (milliseconds of tool calls by \
                 category) and the `commands` sent about it. Use it to learn why a run failed.",
            )
            .parameters::<RunPath>()
            .answers::<RunDetail>(200, "One run.")
            .also_a_tool(),
        read("worker_run_tool_calls", "get /worker-runs/{runId}/tool-calls", "A page of a run's tool calls")
            .description(
                "Lists the tool calls of one run in the order of `seq`, each with its tool, start, `durationMs`, \
                 `isError` and `signatures` (for a shell call, its programs). `fullText` is null unless the project \
                 collects it. Use it to see where a run's time went, or which call failed.",
            )
            .parameters::<RunPath>()
            .parameters::<Paging>()
            .answers::<ToolCallPage>(200, "A page of a run's tool calls.")
            .also_a_tool(),
        read("worker_run_requests", "get /worker-runs/{runId}/requests", "A page of a run's paid requests")
            .description(
                "Lists the paid model requests of one run in the order of `seq`, each with its time, model, `lane`, \
                 tokens and `costMicroUsd`. `restMicroUsd` is the part of the run's cost that no request explains. Use \
                 it to see why a run was dear: a large `cacheReadTokens` is a long context, and a large \
                 `cacheWriteTokens` after the first request is a cache that was paid for again.",
            )
            .parameters::<RunPath>()
            .parameters::<Paging>()
            .answers::<RequestPage>(200, "A page of a run's paid requests.")
            .also_a_tool(),
        read("worker_run_output", "get /worker-runs/{runId}/output", "What a run has printed so far")
            .description(
                "Reads up to 256 KiB of the log that a run sends while it goes. Ask again from `next` until it equals \
                 `length`; an open run adds more. For the end of a long log, give a large `offset` first to learn its \
                 `length`.",
            )
            .parameters::<RunPath>()
            .parameters::<Offset>()
            .answers::<OutputPage>(200, "The text from `offset` on.")
            .also_a_tool(),
        read("summary_get", "get /summary", "How many runs are open, and how many need attention")
            .description(
                "Counts the runs that are under way, and those that died and were not retried. Both counts are exact.",
            )
            .answers::<Summary>(200, "The counts.")
            .also_a_tool(),
        read("budget_list", "get /budgets", "How each budget stands")
            .description(
                "Lists the project's budgets by name, each with its limit and what the present day, week or month has \
                 cost, and `forecastMicroUsd` for its end. One with `per` holds for each of its `values`. An exceeded \
                 one whose `action` is `block` stops the runs that it covers.",
            )
            .answers::<BudgetList>(200, "The budgets.")
            .also_a_tool(),
        read("spend_get", "get /spend", "What the project spent")
            .description(
                "Sums the cost and tokens of the project's runs, as a `total` and in `groups`, dearest first (periods \
                 in order). It covers runs that are closed or have usage, also those past retention. Cost counts when \
                 its requests were paid, where they or progress tell that. A run counts once, with the rest of its \
                 cost, at its end. 1000000 `costMicroUsd` is one US dollar. The cost is a lower bound where \
                 `unpricedRuns` or `unknownRuns` is above 0, and partly an estimate where `estimatedRuns` is. \
                 `failedCostMicroUsd` is what the failures cost.",
            )
            .parameters::<Grouping>()
            .parameters::<Filters>()
            .parameters::<Period>()
            .parameters::<Zone>()
            .parameters::<UsedModel>()
            .parameters::<Format>()
            .answers::<Spend>(200, "What the project spent.")
            .also_a_tool(),
        read("spend_across_projects", "get /api/spend", "What all projects spent")
            .description(
                "As `spend_get`, over every project that the token may read, which `projects` lists. Group by \
                 `project` to compare them.",
            )
            .parameters::<Grouping>()
            .parameters::<Filters>()
            .parameters::<Period>()
            .parameters::<Zone>()
            .parameters::<UsedModel>()
            .parameters::<Format>()
            .answers::<SpendAcrossProjects>(200, "What they spent.")
            .also_a_tool(),
        read("spend_day_get", "get /spend/day", "How one day differs from a usual one")
            .description(
                "Compares the day that `at` is in with the median of the days of its kind in the four weeks before, as \
                 a whole and for each person, repo and model. Use it to learn why a day was dear, and then \
                 `session_list` for that day.",
            )
            .parameters::<Moment>()
            .parameters::<Zone>()
            .parameters::<Filters>()
            .parameters::<UsedModel>()
            .answers::<DayComparison>(200, "The day against a usual one.")
            .also_a_tool(),
        read("digest_get", "get /digest", "Last week against the week before")
            .description(
                "Compares the last whole week with the one before it, by person, repo and model, with its dearest \
                 finding.",
            )
            .parameters::<Moment>()
            .parameters::<Zone>()
            .answers::<Digest>(200, "The two weeks.")
            .also_a_tool(),
        read("session_list", "get /sessions", "A page of sessions")
            .description(
                "Lists the sessions, dearest first, each with its title, labels, cost and a `diagnosis` of one \
                 sentence. A session is the runs of one `harnessSessionId`, else of one `sessionId`. Its figures are \
                 of the period and the runs that the filters keep.",
            )
            .parameters::<SessionPaging>()
            .parameters::<Filters>()
            .parameters::<Period>()
            .parameters::<Zone>()
            .parameters::<UsedModel>()
            .parameters::<Format>()
            .answers::<SessionPage>(200, "A page of sessions.")
            .also_a_tool(),
        read("session_get", "get /sessions/{id}", "Why one session cost what it did")
            .description(
                "Gives one session with its cost by `parts` and by `lanes`, its `findings`, its runs in `runList`, and \
                 a `timeline` of its context and cost with `marks` for compactions, model switches and cache \
                 rebuilds.",
            )
            .parameters::<SessionPath>()
            .parameters::<Zone>()
            .answers::<SessionDetail>(200, "One session.")
            .also_a_tool(),
        read("savings_get", "get /savings", "Where the money went, and what would save some")
            .description(
                "Splits spend into `parts` by the kind of token and into `lanes`, each of which adds up to \
                 `costMicroUsd`. `findings` are costs that could have been avoided, the dearest first, each with \
                 `advice` and its dearest sessions. Findings overlap, so never add them up.",
            )
            .parameters::<AsModel>()
            .parameters::<Filters>()
            .parameters::<Period>()
            .parameters::<Zone>()
            .parameters::<UsedModel>()
            .parameters::<Format>()
            .answers::<Savings>(200, "The parts and the findings.")
            .also_a_tool(),
        read("people_list", "get /people", "Who reports, and who has gone silent")
            .description(
                "Lists each value of the label `user`, with their machines, when they were last heard, and what they \
                 have spent in the period. The spend of one who is `silent` may be missing.",
            )
            .parameters::<Filters>()
            .parameters::<Period>()
            .parameters::<Zone>()
            .parameters::<UsedModel>()
            .answers::<People>(200, "The people, the dearest first.")
            .also_a_tool(),
        read("job_list", "get /jobs", "How each scheduled or repeated job stands")
            .description(
                "Lists the jobs, each of which is the runs with one value of the label `job`. `status` is `missed` \
                 where no run started in time for a due time, else `running`, `failing` or `ok`. Use it to learn \
                 whether a nightly agent has come, how it ended and what it cost.",
            )
            .answers::<JobList>(200, "The jobs, by name.")
            .also_a_tool(),
        read("tool_stats_get", "get /tool-stats", "Which tools take the time")
            .description(
                "Sums the tool calls of the project's runs for each tool, the most time first, with the period and \
                 the filters of spend. It covers runs past retention too.",
            )
            .parameters::<Filters>()
            .parameters::<Period>()
            .parameters::<Zone>()
            .parameters::<UsedModel>()
            .answers::<ToolList>(200, "Every tool that was called.")
            .also_a_tool(),
        read("audit_list", "get /audit", "Who did what")
            .description(
                "Lists each control, deletion and change of a budget that was carried out, latest first. It is for the \
                 owner and the managers.",
            )
            .parameters::<Paging>()
            .answers::<AuditPage>(200, "A page of entries."),
        read("experiment_list", "get /experiments", "The project's experiments")
            .answers::<ExperimentList>(200, "The project's experiments."),
        read("experiment_get", "get /experiments/{name}", "The comparison of an experiment's variants")
            .description(
                "Compares the variants of one experiment, card by card. For each metric, each of the `arms` has a \
                 `value` in the metric's `unit` and its 95% interval from `low` to `high`; `leftOut` counts the cards \
                 whose value is unknown. Call a variant better only where `verdict` is `winner`: `overlap`, \
                 `too-few-cards` (under 5 in an arm), `missing-values` and `too-few-variants` mean not enough \
                 evidence.",
            )
            .parameters::<ExperimentPath>()
            .answers::<Comparison>(200, "The comparison of an experiment's variants.")
            .also_a_tool(),
        read("bridge_list", "get /bridges", "The project's bridges")
            .description(
                "Lists the bridges (the programs that start agents on people's machines) that follow the project. \
                 `live` says whether the last heartbeat is recent, `pauseRequested` whether a person asked for a \
                 pause, `paused` whether the bridge has paused, and `workerPools` how many slots are in use and how \
                 many runs wait. Use it to learn why runs stay queued or time out.",
            )
            .answers::<BridgeList>(200, "The project's bridges.")
            .also_a_tool(),
    ]
}

fn read(id: &'static str, route: &'static str, summary: &'static str) -> Operation {
    Operation::new(Scope::Read, id, route, summary).fails_with(Failure::Invalid)
}
