//! An agent's run, from its process to the ledger. The agent is a script that does what Claude Code does.

use std::{fs, os::unix::fs::PermissionsExt};

use loupe_runs::{
    query::PageRequest,
    record::{Budget, BudgetAction, BudgetPeriod, Control, Run, UsageSource},
    value::{MicroUsd, RunKind, State::*},
};
use nix::sys::signal::Signal;

use crate::support::*;

const SESSION: &str = "0199a0e2-0000-7000-8000-00000000000a";

/// It spends 1000 and 10 tokens in one message with one call, and ends when told to.
pub(crate) const CLAUDE: &str = r#"#!/bin/sh
mkdir -p ~/.claude/sessions ~/.claude/projects/here
echo "{\"sessionId\": \"$SESSION\"}" > ~/.claude/sessions/$$.json
sleep 1
now=$(date -u +%Y-%m-%dT%H:%M:%SZ)
cat >> ~/.claude/projects/here/$SESSION.jsonl <<END
{"type":"user","uuid":"u$$","timestamp":"$now","message":{"content":"Deploy with $API_KEY\nand more"}}
{"type":"assistant","timestamp":"$now","message":{"id":"$$","model":"made-up","usage":{"input_tokens":1000,"output_tokens":10,"cache_read_input_tokens":0,"cache_creation_input_tokens":0},"content":[{"text":"I used $API_KEY"},{"id":"t$$","name":"Bash","input":{"command":"git push $API_KEY"}}]}}
END
until [ -e go ]; do sleep 0.1; done
"#;

pub(crate) async fn with_agent() -> Server {
    let server = Server::start().await;
    fs::write(server.path("claude"), CLAUDE).unwrap();
    fs::set_permissions(server.path("claude"), PermissionsExt::from_mode(0o755)).unwrap();
    fs::write(server.path("prices"), r#"{"made-up": {"input_cost_per_token": 1.9e-3, "output_cost_per_token": 0.01}}"#)
        .unwrap();
    server
}

pub(crate) fn start(server: &Server, job: &str, rest: &str) -> Started {
    server.shell(&format!(
        "export API_KEY=hunter22 SESSION={SESSION} LOUPE_RUNS_PRICES=prices; exec $WRAPPER run --label job={job} {rest}"
    ))
}

pub(crate) fn dollars(run: &Run) -> Option<f64> {
    Some(run.usage.as_ref()?.cost()?.to_dollars())
}

async fn has_spent(server: &Server, job: &str, expected: f64) -> Run {
    eventually("progress has come", async || {
        Some(server.run(job, Running).await).filter(|run| dollars(run) == Some(expected))
    })
    .await
}

#[tokio::test]
async fn a_run_shows_its_cost_while_it_goes_and_keeps_it_when_it_is_stopped() {
    let server = with_agent().await;
    let wrapper = start(&server, "a", "--titles -- env A=1 ./claude");
    let run = has_spent(&server, "a", 2.0).await;
    assert_eq!(
        (run.detail.title.as_deref(), run.detail.activity.as_deref()),
        (Some("Deploy with [masked]"), Some("git push"))
    );
    server.runs.control(&server.project, run.id, Control::Stop).await.unwrap();
    wrapper.end().await;

    let run = server.run("a", Stopped).await;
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
    assert!(!server.heard.lock().unwrap().contains("hunter22"));
}

#[tokio::test]
async fn a_killed_wrapper_is_closed_with_its_own_usage_and_a_resume_continues_it() {
    let server = with_agent().await;
    server.decide(|body| if body["seq"].is_number() { Fate::Answered(503) } else { Fate::Served });
    let killed = start(&server, "a", "--titles -- ./claude");
    eventually("its model is known", async || server.run("a", Running).await.facts.harness.model).await;
    killed.signal_group(Signal::SIGKILL);
    killed.end().await;

    fs::write(server.path("go"), "").unwrap();
    start(&server, "b", &format!("-- ./claude --resume {SESSION}")).end().await.assert_said("succeeded, $2.0000");
    let (first, second) = (server.run("a", Failed).await, server.run("b", Succeeded).await);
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
    let server = with_agent().await;
    let other = |number: u8| format!("SESSION={}{number} ./claude", &SESSION[..35]);
    let outside = start(&server, "outside", "-- ./claude");
    let script = format!("{} & {} & wait", other(1), other(2));
    let wrapper = start(&server, "script", &format!("--agent claude-code -- sh -c '{script}'"));
    has_spent(&server, "script", 4.0).await;
    fs::write(server.path("go"), "").unwrap();
    tokio::join!(outside.end(), wrapper.end());
    assert_eq!(
        [dollars(&server.run("script", Succeeded).await), dollars(&server.run("outside", Succeeded).await)],
        [Some(4.0), Some(2.0)]
    );
}

#[tokio::test]
async fn output_that_no_reader_knows_passes_whole_and_leaves_the_cost_unknown() {
    let server = Server::start().await;
    let script = r#"printf '{"type": "new"}\n\377\n'; head -c 20000000 /dev/zero; echo; echo end"#;
    let ended = server.wrap("a", &["--agent=codex", "--prices=missing"], script).end().await;
    for warning in ["a line of over 4 MiB", "found no usage of codex", "the prices in missing are not used"] {
        ended.assert_said(warning);
    }
    assert_eq!((ended.status.code(), ended.stdout.len()), (Some(0), 20_000_023));
    let run = server.run("a", Succeeded).await;
    assert!(run.usage.is_none() && run.detail.output.ends_with("\nend\n"));
}

async fn set_blocking_budget(server: &Server, dollars: f64) {
    let mut budget = Budget::new(MicroUsd::from_dollars(dollars).unwrap(), BudgetPeriod::Month).unwrap();
    budget.action = BudgetAction::Block;
    server.runs.set_budget(&server.project, "cap".parse().unwrap(), budget).await.unwrap();
}

#[tokio::test]
async fn max_cost_stops_an_agent_whose_log_tells_what_it_said_and_did() {
    let server = with_agent().await;
    assert_eq!(start(&server, "a", "--max-cost 1.50 -- ./claude").end().await.status.code(), Some(124));
    let run = server.run("a", Stopped).await;
    assert_eq!((cause(&run), dollars(&run)), (Some("budget"), Some(2.0)));
    assert_eq!(server.log(&run).await, "I used [masked]\n› git push (no result)\n");
}

#[tokio::test]
async fn a_blocking_budget_stops_one_run_and_lets_no_other_start() {
    let server = with_agent().await;
    set_blocking_budget(&server, 1.0).await;
    assert_eq!(start(&server, "a", "-- ./claude").end().await.status.code(), Some(124));
    assert_eq!(cause(&server.run("a", Stopped).await), Some("budget"));

    let refused = server.wrap("b", &[], "touch ran").end().await;
    refused.assert_said("The budget \"cap\" is used up");
    assert_eq!((refused.status.code(), server.path("ran").exists()), (Some(125), false));
    assert_eq!(cause(&server.run("b", Skipped).await), Some("budget"));
    assert_eq!(server.runs.questions().summary(&server.project).await.unwrap().needs_attention, 2);

    let backup = server.wrap("c", &["--agent", "none"], "sleep 3").end().await;
    assert_eq!(backup.status.code(), Some(0));
}

#[tokio::test]
async fn a_model_with_no_price_is_not_free_to_a_budget_however_short_its_run() {
    let server = with_agent().await;
    set_blocking_budget(&server, 100.0).await;
    fs::write(server.path("prices"), r#"{"other": {"input_cost_per_token": 0, "output_cost_per_token": 0}}"#).unwrap();
    fs::write(server.path("go"), "").unwrap();
    start(&server, "a", "-- ./claude").end().await.assert_said("progress and limits count it as");
    assert_eq!(dollars(&server.run("a", Succeeded).await), None);
    assert!(server.runs.budgets(&server.project).await.unwrap()[0].spent.get() > 0);
}

#[tokio::test]
async fn a_run_keeps_its_log_and_its_cost_so_far_when_its_wrapper_is_killed() {
    let server = with_agent().await;
    let killed = start(&server, "a", "-- ./claude");
    let run = eventually("its cost is known", async || {
        Some(server.run("a", Running).await).filter(|run| dollars(run).is_some())
    })
    .await;
    eventually("its log has come", async || server.log(&run).await.contains("I used [masked]").then_some(())).await;
    killed.signal_group(Signal::SIGKILL);
    killed.end().await;
    assert_eq!(dollars(&server.run("a", Running).await), Some(2.0));

    assert!(server.wrapper(&["flush", "--prices", "prices"]).end().await.status.success());
    let run = server.run("a", Failed).await;
    assert_eq!((dollars(&run), cause(&run)), (Some(2.0), Some("killed")));
    assert_eq!(server.log(&run).await.matches("I used [masked]").count(), 1);
}

#[tokio::test]
async fn an_import_leaves_out_what_a_wrapper_has_recorded() {
    let server = with_agent().await;
    fs::write(server.path("go"), "").unwrap();
    start(&server, "a", "-- ./claude").end().await;
    let import = "touch -t 202601010000 .claude/projects/here/*; $WRAPPER import --state-dir another";
    server.shell(import).end().await.assert_said("1 run recorded by the wrapper");
    assert_eq!(server.all().await.len(), 1);
}

#[tokio::test]
async fn no_prompt_leaves_the_machine_unless_it_is_asked_for() {
    let server = with_agent().await;
    fs::write(server.path("go"), "").unwrap();
    start(&server, "a", "-- ./claude Deploy").end().await;
    assert_eq!(server.run("a", Succeeded).await.detail.title.as_deref(), Some("claude"));
    assert!(!server.heard.lock().unwrap().contains("Deploy"));
}

#[tokio::test]
async fn what_codex_echoes_is_passed_on_and_not_reported() {
    let server = Server::start().await;
    let echo = format!(
        r"OpenAI Codex v0.1\nsession id: {SESSION}\nuser\nA private prompt\nexec\ntail old.log .env\ntokens used\n7\na private line\n"
    );
    let script = format!("printf '{echo}' >&2; sleep 1; echo The answer; echo The script goes on");
    server.wrap("a", &["--agent=codex"], &script).end().await.assert_said("a private line");

    let run = server.run("a", Succeeded).await;
    let log = server.log(&run).await;
    let mut lines: Vec<_> = log.lines().collect();
    lines.sort_unstable();
    assert_eq!(lines, ["The answer", "The script goes on"]);
    assert!(!server.heard.lock().unwrap().contains("private"));
}

#[tokio::test]
async fn an_agent_in_a_shells_argument_is_counted_without_being_named() {
    let server = with_agent().await;
    fs::write(server.path("go"), "").unwrap();
    start(&server, "a", "-- sh -c 'cd . && ./claude -p'").end().await;
    let run = server.run("a", Succeeded).await;
    assert_eq!((run.kind, dollars(&run)), (RunKind::Worker, Some(2.0)));
}

#[tokio::test]
async fn requests_arrive_while_a_run_goes_and_its_repo_is_that_of_its_session() {
    let server = with_agent().await;
    fs::write(server.path("claude"), CLAUDE.replace(r#""uuid""#, r#""cwd":"$HOME/other","uuid""#)).unwrap();
    server.shell("mkdir -p .git other/.git").end().await;
    let wrapper = start(&server, "a", "-- ./claude");
    eventually("a request has come", async || (server.run("a", Running).await.request_count() == 1).then_some(()))
        .await;
    fs::write(server.path("go"), "").unwrap();
    wrapper.end().await;
    let run = server.run("a", Succeeded).await;
    assert_eq!((run.request_count(), run.labels.get("repo")), (1, Some("other")));
}

#[tokio::test]
async fn the_agent_of_a_shell_script_is_the_runs_own() {
    let server = with_agent().await;
    server.shell("touch go; printf '#!/usr/bin/env sh\\nset -e\\n./claude\\n' > nightly; chmod +x nightly").end().await;
    for (job, command) in [("a", "-- ./nightly"), ("b", "-- sh -e nightly")] {
        start(&server, job, command).end().await;
        assert_eq!(dollars(&server.run(job, Succeeded).await), Some(2.0));
    }
}
