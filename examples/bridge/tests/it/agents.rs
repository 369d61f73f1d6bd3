//! An agent's run, from its process to the ledger. The agent is a script that does what Claude Code does.
//!
//! The script makes one request, with 1,000 tokens of input, which costs $2. It quotes the secret `hunter22` in its
//! prompt, its answer and a `git push`, and ends once the file `go` exists. The wrapper exits with 124 if a limit stops
//! the job, and with 125 if it does not start it.

use std::fs;

use loupe_runs::{
    query::PageRequest,
    record::{Budget, BudgetAction, BudgetPeriod, Control, Run, UsageSource},
    value::{MicroUsd, RunKind, State::*},
};
use nix::sys::signal::Signal;

use crate::support::*;

/// Waits until the running `job` shows this cost.
async fn wait_for_cost(server: &Server, job: &str, expected: f64) -> Run {
    eventually("progress has come", async || {
        Some(server.wait_for_run(job, Running).await).filter(|run| dollars(run) == Some(expected))
    })
    .await
}

#[tokio::test]
async fn a_run_shows_its_cost_while_it_goes_and_keeps_it_when_it_is_stopped() {
    let server = server_with_agent().await;
    let wrapper = wrap_agent(&server, "a", "--titles -- env A=1 ./claude");
    let run = wait_for_cost(&server, "a", 2.0).await;
    assert_eq!(
        (run.detail.title.as_deref(), run.detail.activity.as_deref()),
        (Some("Deploy with [masked]"), Some("git push"))
    );
    server.runs.control(&server.project, run.id, Control::Stop).await.unwrap();
    wrapper.wait().await;

    let run = server.wait_for_run("a", Stopped).await;
    assert_eq!((run.kind, dollars(&run), run.detail.output.as_str()), (RunKind::Worker, Some(2.0), "I used [masked]"));
    assert_eq!(
        (run.session.unwrap().to_string(), run.metrics().peak_context_tokens.unwrap().get()),
        (SESSION.to_owned(), 1000)
    );
    let harness = [run.harness.name.as_deref(), run.harness.model.as_deref(), run.harness.session.as_deref()];
    assert_eq!(harness, ["claude-code", "made-up", SESSION].map(Some));
    let calls =
        server.runs.questions().tool_calls(&server.project, run.id, PageRequest::default()).await.unwrap().items;
    assert_eq!(
        calls.iter().map(|call| (&*call.tool, &*call.signatures[0])).collect::<Vec<_>>(),
        [("Bash", "git push")]
    );
    assert!(!server.received().contains("hunter22"));
}

#[tokio::test]
async fn a_killed_wrapper_is_closed_with_its_own_usage_and_a_resume_continues_it() {
    let server = server_with_agent().await;
    // Reports of progress are refused, so the usage must come from the session's file.
    server.intercept(|body| if body["seq"].is_number() { Handling::Reject(503) } else { Handling::Serve });
    let killed = wrap_agent(&server, "a", "--titles -- ./claude");
    eventually("its model is known", async || server.wait_for_run("a", Running).await.facts.harness.model).await;
    killed.signal_group(Signal::SIGKILL);
    killed.wait().await;

    fs::write(server.path("go"), "").unwrap();
    wrap_agent(&server, "b", &format!("-- ./claude --resume {SESSION}"))
        .wait()
        .await
        .assert_stderr_has("succeeded, $2.0000");
    let first = server.wait_for_run("a", Failed).await;
    let second = server.wait_for_run("b", Succeeded).await;
    assert_eq!(
        (dollars(&first), cause(&first), first.detail.title.as_deref()),
        (Some(2.0), Some("killed"), Some("Deploy with [masked]"))
    );
    assert_eq!(
        (first.usage.clone().unwrap().source(), dollars(&second), second.detail.continues),
        (UsageSource::Estimated, Some(2.0), Some(first.id))
    );
}

#[tokio::test]
async fn a_script_adds_up_its_own_sessions_and_no_others() {
    let server = server_with_agent().await;
    // This starts the agent in a session whose id differs in its last digit.
    let other = |number: u8| format!("SESSION={}{number} ./claude", &SESSION[..35]);
    let outside = wrap_agent(&server, "outside", "-- ./claude");
    let script = format!("{} & {} & wait", other(1), other(2));
    let wrapper = wrap_agent(&server, "script", &format!("--agent claude-code -- sh -c '{script}'"));
    wait_for_cost(&server, "script", 4.0).await;
    fs::write(server.path("go"), "").unwrap();
    tokio::join!(outside.wait(), wrapper.wait());
    assert_eq!(
        [
            dollars(&server.wait_for_run("script", Succeeded).await),
            dollars(&server.wait_for_run("outside", Succeeded).await)
        ],
        [Some(4.0), Some(2.0)]
    );
}

#[tokio::test]
async fn output_that_no_reader_knows_passes_whole_and_leaves_the_cost_unknown() {
    let server = Server::start().await;
    let script = r#"printf '{"type": "new"}\n\377\n'; head -c 20000000 /dev/zero; echo; echo end"#;
    let ended = server.wrap("a", &["--agent=codex", "--prices=missing"], script).wait().await;
    for warning in ["a line of over 4 MiB", "found no usage of codex", "the prices in missing are not used"] {
        ended.assert_stderr_has(warning);
    }
    // The script prints 16 + 2 bytes, then 20,000,000, and then 1 + 4.
    assert_eq!((ended.status.code(), ended.stdout.len()), (Some(0), 20_000_023));
    let run = server.wait_for_run("a", Succeeded).await;
    assert!(run.usage.is_none() && run.detail.output.ends_with("\nend\n"));
}

async fn set_blocking_budget(server: &Server, dollars: f64) {
    let mut budget = Budget::new(MicroUsd::from_dollars(dollars).unwrap(), BudgetPeriod::Month).unwrap();
    budget.action = BudgetAction::Block;
    server.runs.set_budget(&server.project, "cap".parse().unwrap(), budget).await.unwrap();
}

#[tokio::test]
async fn max_cost_stops_an_agent_whose_log_tells_what_it_said_and_did() {
    let server = server_with_agent().await;
    assert_eq!(wrap_agent(&server, "a", "--max-cost 1.50 -- ./claude").wait().await.status.code(), Some(124));
    let run = server.wait_for_run("a", Stopped).await;
    assert_eq!((cause(&run), dollars(&run)), (Some("budget"), Some(2.0)));
    assert_eq!(server.log(&run).await, "I used [masked]\n› git push (no result)\n");
}

#[tokio::test]
async fn a_blocking_budget_stops_one_run_and_lets_no_other_start() {
    let server = server_with_agent().await;
    set_blocking_budget(&server, 1.0).await;
    assert_eq!(wrap_agent(&server, "a", "-- ./claude").wait().await.status.code(), Some(124));
    assert_eq!(cause(&server.wait_for_run("a", Stopped).await), Some("budget"));

    let refused = server.wrap("b", &[], "touch ran").wait().await;
    refused.assert_stderr_has("The budget \"cap\" is used up");
    assert_eq!((refused.status.code(), server.path("ran").exists()), (Some(125), false));
    assert_eq!(cause(&server.wait_for_run("b", Skipped).await), Some("budget"));
    assert_eq!(server.runs.questions().summary(&server.project).await.unwrap().needs_attention, 2);

    // A budget does not hold back a command that is no agent.
    let backup = server.wrap("c", &["--agent", "none"], "sleep 3").wait().await;
    assert_eq!(backup.status.code(), Some(0));
}

#[tokio::test]
async fn a_model_with_no_price_is_not_free_to_a_budget_however_short_its_run() {
    let server = server_with_agent().await;
    set_blocking_budget(&server, 100.0).await;
    // These prices lack the agent's model.
    fs::write(server.path("prices"), r#"{"other": {"input_cost_per_token": 0, "output_cost_per_token": 0}}"#).unwrap();
    fs::write(server.path("go"), "").unwrap();
    wrap_agent(&server, "a", "-- ./claude").wait().await.assert_stderr_has("progress and limits count it as");
    assert_eq!(dollars(&server.wait_for_run("a", Succeeded).await), None);
    assert!(server.runs.budgets(&server.project).await.unwrap()[0].spent.get() > 0);
}

#[tokio::test]
async fn a_run_keeps_its_log_and_its_cost_so_far_when_its_wrapper_is_killed() {
    let server = server_with_agent().await;
    let killed = wrap_agent(&server, "a", "-- ./claude");
    wait_until("its cost is known", async || dollars(&server.wait_for_run("a", Running).await).is_some()).await;
    let run = server.wait_for_run("a", Running).await;
    wait_until("its log has come", async || server.log(&run).await.contains("I used [masked]")).await;
    killed.signal_group(Signal::SIGKILL);
    killed.wait().await;
    assert_eq!(dollars(&server.wait_for_run("a", Running).await), Some(2.0));

    assert!(server.wrapper(&["flush", "--prices", "prices"]).wait().await.status.success());
    let run = server.wait_for_run("a", Failed).await;
    assert_eq!((dollars(&run), cause(&run)), (Some(2.0), Some("killed")));
    assert_eq!(server.log(&run).await.matches("I used [masked]").count(), 1);
}

#[tokio::test]
async fn an_import_leaves_out_what_a_wrapper_has_recorded() {
    let server = server_with_agent().await;
    fs::write(server.path("go"), "").unwrap();
    wrap_agent(&server, "a", "-- ./claude").wait().await;
    // Another state folder knows nothing of the run, so only the server can tell that it is recorded.
    let import = "touch -t 202601010000 .claude/projects/here/*; $WRAPPER import --state-dir another";
    server.shell(import).wait().await.assert_stderr_has("1 run recorded by the wrapper");
    assert_eq!(server.all_runs().await.len(), 1);
}

#[tokio::test]
async fn no_prompt_leaves_the_machine_unless_it_is_asked_for() {
    let server = server_with_agent().await;
    fs::write(server.path("go"), "").unwrap();
    wrap_agent(&server, "a", "-- ./claude Deploy").wait().await;
    assert_eq!(server.wait_for_run("a", Succeeded).await.detail.title.as_deref(), Some("claude"));
    assert!(!server.received().contains("Deploy"));
}

#[tokio::test]
async fn what_codex_echoes_is_passed_on_and_not_reported() {
    let server = Server::start().await;
    // Codex's plain output shows the prompt, the commands and their output on stderr.
    let echo = format!(
        r"OpenAI Codex v0.1\nsession id: {SESSION}\nuser\nA private prompt\nexec\ntail old.log .env\ntokens used\n7\na private line\n"
    );
    let script = format!("printf '{echo}' >&2; sleep 1; echo The answer; echo The script goes on");
    server.wrap("a", &["--agent=codex"], &script).wait().await.assert_stderr_has("a private line");

    let run = server.wait_for_run("a", Succeeded).await;
    let log = server.log(&run).await;
    let mut lines: Vec<_> = log.lines().collect();
    lines.sort_unstable();
    assert_eq!(lines, ["The answer", "The script goes on"]);
    assert!(!server.received().contains("private"));
}

#[tokio::test]
async fn an_agent_in_a_shells_argument_is_counted_without_being_named() {
    let server = server_with_agent().await;
    fs::write(server.path("go"), "").unwrap();
    wrap_agent(&server, "a", "-- sh -c 'cd . && ./claude -p'").wait().await;
    let run = server.wait_for_run("a", Succeeded).await;
    assert_eq!((run.kind, dollars(&run)), (RunKind::Worker, Some(2.0)));
}

#[tokio::test]
async fn requests_arrive_while_a_run_goes_and_its_repo_is_that_of_its_session() {
    let server = server_with_agent().await;
    fs::write(server.path("claude"), CLAUDE.replace(r#""uuid""#, r#""cwd":"$HOME/other","uuid""#)).unwrap();
    server.shell("mkdir -p .git other/.git").wait().await;
    let wrapper = wrap_agent(&server, "a", "-- ./claude");
    wait_until("a request has come", async || server.wait_for_run("a", Running).await.request_count() == 1).await;
    fs::write(server.path("go"), "").unwrap();
    wrapper.wait().await;
    let run = server.wait_for_run("a", Succeeded).await;
    assert_eq!((run.request_count(), run.labels.get("repo")), (1, Some("other")));
}

#[tokio::test]
async fn the_agent_of_a_shell_script_is_the_runs_own() {
    let server = server_with_agent().await;
    server
        .shell("touch go; printf '#!/usr/bin/env sh\\nset -e\\n./claude\\n' > nightly; chmod +x nightly")
        .wait()
        .await;
    for (job, command) in [("a", "-- ./nightly"), ("b", "-- sh -e nightly")] {
        wrap_agent(&server, job, command).wait().await;
        assert_eq!(dollars(&server.wait_for_run(job, Succeeded).await), Some(2.0));
    }
}
