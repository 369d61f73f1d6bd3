//! Prompts that are runs of their own: those that a person types, and those of an agent that a plain command starts.
//!
//! The wrapper exits with 124 if a limit stops the job.

use std::{fs, os::unix::fs::PermissionsExt};

use loupe_runs::{
    record::Run,
    value::{RunKind, State::*},
};
use nix::sys::signal::Signal;

use crate::support::*;

/// Starts a server whose agent gets two prompts: one on `main` that ends, and one on `fix` that is under way until the
/// agent is told to end. Each costs $2.
async fn server_with_two_prompts() -> Server {
    let server = server_with_agent().await;
    let (head, rest) = CLAUDE.split_once("<<END\n").unwrap();
    let (turn, tail) = rest.split_once("END\n").unwrap();
    let on = |branch: &str| {
        let turn = turn.replace(r#""timestamp""#, &format!(r#""entrypoint":"cli","gitBranch":"{branch}","timestamp""#));
        turn.replace("$$", &format!("$${branch}"))
    };
    let ended = on("main").replace(r#""model""#, r#""stop_reason":"end_turn","model""#);
    fs::write(server.path("claude"), format!("{head}<<END\n{ended}{}END\n{tail}", on("fix"))).unwrap();
    server
}

/// Waits until the prompt on `branch` is in `state`, with its request.
async fn wait_for_prompt(server: &Server, branch: &str, state: loupe_runs::value::State) -> Run {
    let is_it = |run: &Run| run.labels.get("branch") == Some(branch) && run.state == state && run.request_count() == 1;
    eventually("the prompt has come", async || server.all_runs().await.into_iter().find(is_it)).await
}

#[tokio::test]
async fn each_typed_prompt_is_a_run_at_once_with_no_text_and_an_import_adds_nothing() {
    let server = server_with_two_prompts().await;
    let wrapper = wrap_agent(&server, "a", "--card 7 -- ./claude");
    let first = wait_for_prompt(&server, "main", Succeeded).await;
    assert_eq!(dollars(&wait_for_prompt(&server, "fix", Running).await), Some(2.0));
    assert_eq!((first.labels.get("job"), first.subject.card_number().unwrap().get()), (Some("a"), 7));
    assert!(!first.subject.id().to_uuid().is_nil());

    fs::write(server.path("go"), "").unwrap();
    wrapper.wait().await.assert_stderr_has("succeeded, $4.0000");
    server.shell("$WRAPPER import --prices prices --state-dir another").wait().await;
    let runs = server.all_runs().await;
    assert_eq!(Vec::from_iter(runs.iter().map(dollars)), [Some(2.0); 2]);
    assert!(runs.iter().all(|run| run.state.is_closed() && run.subject == first.subject));
    let received = server.received();
    assert!(!received.contains("Deploy") && !received.contains("I used"));
}

#[tokio::test]
async fn a_limit_is_for_all_prompts_together_and_is_the_cause_of_the_one_that_it_stops() {
    let totals =
        r#"'echo "{\"type\":\"cost-state\",\"modelUsage\":{}}" >> ~/.claude/projects/here/$SESSION.jsonl; exit 143'"#;
    // On SIGTERM the agent either just dies, or first writes its totals. Its two prompts cost $4, which is over $3.
    for at_its_end in ["-", totals] {
        let server = server_with_two_prompts().await;
        let script = fs::read_to_string(server.path("claude")).unwrap();
        fs::write(server.path("claude"), script.replace("sleep 1\n", &format!("trap {at_its_end} TERM\nsleep 1\n")))
            .unwrap();
        assert_eq!(wrap_agent(&server, "a", "--max-cost 3 -- ./claude").wait().await.status.code(), Some(124));
        assert_eq!(cause(&wait_for_prompt(&server, "fix", Stopped).await), Some("budget"));
        assert_eq!(server.all_runs().await.len(), 2);
    }
}

#[tokio::test]
async fn the_prompts_of_a_killed_wrapper_are_closed_by_the_next() {
    let server = server_with_two_prompts().await;
    let wrapper = wrap_agent(&server, "a", "-- ./claude");
    wait_for_prompt(&server, "fix", Running).await;
    wrapper.signal(Signal::SIGKILL);
    wrapper.wait().await;
    server.wrapper(&["flush", "--prices", "prices"]).wait().await;
    assert_eq!(cause(&wait_for_prompt(&server, "fix", Failed).await), Some("killed"));
    assert_eq!(Vec::from_iter(server.all_runs().await.iter().map(dollars)), [Some(2.0); 2]);
}

#[tokio::test]
async fn an_agent_that_no_command_line_names_is_found_by_its_process_or_its_output() {
    let printed =
        r#"echo "{\"type\":\"system\",\"subtype\":\"init\",\"session_id\":\"$SESSION\",\"cwd\":\"Private\"}""#;
    // The agent shows itself either by the name of its process, or by a line that it prints.
    for (says, starts) in [("", "exec -a claude bash hidden"), (printed, "exec bash hidden")] {
        let server = server_with_agent().await;
        fs::write(server.path("hidden"), CLAUDE.replace("sleep 1\n", &format!("{says}\nsleep 1\n"))).unwrap();
        fs::write(server.path("starter"), format!("#!/bin/bash\necho Starting\nsleep 0.2\neval '{starts}'\n")).unwrap();
        fs::set_permissions(server.path("starter"), PermissionsExt::from_mode(0o755)).unwrap();
        assert_eq!(wrap_agent(&server, "a", "--max-cost 1 -- ./starter").wait().await.status.code(), Some(124));

        let runs = server.all_runs().await;
        let figures = Vec::from_iter(runs.iter().map(|run| (run.kind, run.state, dollars(run))));
        assert_eq!(figures, [(RunKind::Worker, Stopped, Some(2.0)), (RunKind::Command, Stopped, None)]);
        assert_eq!(server.log(&runs[1]).await.lines().next(), Some("Starting"));
        assert!(!server.received().contains("Private"));
    }
}

#[tokio::test]
async fn a_limit_that_cannot_reach_a_shared_server_stops_the_job_at_once() {
    let server = Server::start().await;
    // With this file, Codex's daemon seems to be up. The daemon's work is in none of the job's processes.
    server
        .shell("mkdir -p .codex/app-server-control; touch .codex/app-server-control/app-server-control.sock")
        .wait()
        .await;
    let ended =
        server.wrapper(&["run", "--max-cost", "1", "--", "bash", "-c", "eval 'exec -a codex sleep 30'"]).wait().await;
    ended.assert_stderr_has("--max-cost cannot hold");
    assert_eq!(ended.status.code(), Some(124));
}
