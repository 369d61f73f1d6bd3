//! `import`, on made-up sessions of Claude Code.

use std::{fs, io::Write, os::unix::fs::symlink};

use loupe_runs::{
    query::PageRequest,
    value::{State::*, Timestamp},
};
use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::support::*;

const SESSION_FILE: &str = ".claude/projects/here/0199a0e2-0000-7000-8000-00000000000a.jsonl";

/// The lines of the `nth` turn, which has 1000 tokens of input and costs $0.001. It is `nth` days after 28 May 2026.
fn turn(nth: i64, stop_reason: &str) -> String {
    let at = Timestamp::from_unix_seconds(1_780_000_000 + nth * 86_400);
    let prompt = json!({
        "type": "user", "uuid": format!("u{nth}"), "timestamp": at, "cwd": "/gone/site", "gitBranch": "main",
        "message": { "content": format!("Secret plan {nth} with hunter22\nand more") },
    });
    let message = json!({
        "id": format!("m{nth}"), "model": "claude-haiku-4-5", "stop_reason": stop_reason,
        "usage": { "input_tokens": 1000, "output_tokens": 0 }, "content": [{ "text": "Secret answer" }],
    });
    format!("{prompt}\n{}\n", json!({ "type": "assistant", "timestamp": at, "message": message }))
}

fn turns(nths: std::ops::Range<i64>) -> String {
    nths.map(|nth| turn(nth, "end_turn")).collect()
}

fn append(server: &Server, file: &str, text: &str) {
    let path = server.path(file);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::File::options().append(true).create(true).open(path).unwrap().write_all(text.as_bytes()).unwrap();
}

async fn import(server: &Server, options: &str) -> Finished {
    server.shell(&format!("API_KEY=hunter22 $WRAPPER import {options}")).wait().await
}

/// The input tokens of all runs on the server.
async fn input_tokens(server: &Server) -> Value {
    let spend = server.wrapper(&["spend", "--days", "36500", "--json", "--token", "made-up-read"]).wait().await;
    serde_json::from_slice::<Value>(&spend.stdout).unwrap()["total"]["tokensIn"].take()
}

#[tokio::test]
async fn nothing_counts_twice_and_no_prompt_leaves_unasked() {
    let server = Server::start().await;
    append(&server, SESSION_FILE, &turns(0..2));
    import(&server, "").await.assert_stderr_has("2 runs new");
    import(&server, "").await.assert_stderr_has("1 session unchanged");
    server.shell("cp -R .claude copy").wait().await;
    import(&server, "--claude copy --state-dir another").await.assert_stderr_has("2 runs imported before");
    append(&server, SESSION_FILE, &turns(2..3));
    import(&server, "").await.assert_stderr_has("1 run new; 2 runs imported before");
    assert!(!server.received().contains("Secret"));

    import(&server, "--titles").await.assert_stderr_has("3 runs brought up to date");
    let run = server.all_runs().await.remove(0);
    assert_eq!((run.state, run.detail.title.as_deref()), (Succeeded, Some("Secret plan 2 with [masked]")));
    assert_eq!(["source", "repo", "branch"].map(|key| run.labels.get(key)), [Some("import"), None, Some("main")]);

    // The sweep deletes the detail of the three runs. Even then an import does not count them again.
    let a_year_on = server.runs.clone().with_clock(server.runs.now().plus_seconds(365 * 86_400));
    assert_eq!(a_year_on.purge_expired(|_| ()).await.unwrap(), 3);
    import(&server, "--again").await.assert_stderr_has("3 runs imported before");
    assert_eq!(input_tokens(&server).await, 3000);
}

#[tokio::test]
async fn bad_input_is_counted_or_named_and_the_rest_is_found_without_a_server() {
    let server = Server::start().await;
    // Three lines are skipped: one that is no JSON, one of over 4 MiB, and the last, which is cut short.
    let huge = format!("{{\"type\":\"user\",\"text\":\"{}\"}}\n", "x".repeat(5 << 20));
    let text =
        ["\u{feff}", &turns(0..2).replace('\n', "\r\n"), "not JSON\n\n", &huge, &turns(2..3), "{\"type\":\"assis"];
    append(&server, SESSION_FILE, &text.concat());
    symlink("..", server.path(".claude/projects/here/loop")).unwrap();
    server.shell("mkfifo .claude/projects/here/pipe.jsonl").wait().await;

    let ended = import(&server, "--claude .claude --codex missing --dry-run --json --url http://127.0.0.1:1").await;
    for words in ["skipped 3 lines of", "loop", "pipe.jsonl: it is no plain file", "cannot read missing"] {
        ended.assert_stderr_has(words);
    }
    let counts = json!({
        "inputTokens": 3000, "outputTokens": 0, "cacheReadTokens": 0, "cacheWriteTokens": 0, "costUsd": 0.003,
    });
    let found = json!({ "runs": 3, "models": { "claude-haiku-4-5": counts }, "skippedLines": 3 });
    assert_eq!(ended.code_and_stdout(), (Some(0), format!("{found}\n").as_str()));
    import(&server, "--dry-run --since 2026-05-30").await.assert_stderr_has("1 run found");
    assert_eq!(import(&server, "--claude missing").await.status.code(), Some(1));
}

#[tokio::test]
async fn an_import_that_breaks_off_goes_on_from_there() {
    let server = Server::start().await;
    for nth in 0..3 {
        append(&server, &format!(".claude/projects/here/{nth}.jsonl"), &turns(nth * 250..(nth + 1) * 250));
    }
    // The first batch is stored but its answer is lost, the next try succeeds, and the one after it is refused.
    let mut handlings = [Handling::LoseAnswer, Handling::Serve, Handling::Reject(403)].into_iter();
    server.intercept(move |body| {
        let is_import = body["runs"].is_array();
        if is_import { handlings.next().unwrap_or(Handling::Serve) } else { Handling::Serve }
    });
    assert_eq!(import(&server, "").await.status.code(), Some(1));
    import(&server, "").await.assert_stderr_has("runs imported before");
    import(&server, "").await.assert_stderr_has("3 sessions unchanged");
    // Each of the 3 × 250 turns counts once.
    assert_eq!(input_tokens(&server).await, 750_000);
}

#[tokio::test]
async fn a_followed_prompt_spends_while_it_goes_and_closes_when_it_ends() {
    let server = Server::start().await;
    append(&server, SESSION_FILE, &(turns(0..1) + &turn(1, "tool_use")));
    let following = server.wrapper(&["import", "--follow", "--json"]);
    let wait_until_latest_is = async |state, requests| {
        wait_until("it has come", async || {
            let runs = server.all_runs().await;
            runs.len() == 2 && runs[0].state == state && runs[0].request_count() == requests
        })
        .await;
    };
    wait_until_latest_is(Running, 1).await;
    assert_eq!(input_tokens(&server).await, 2000);

    let answer = |id, stop_reason| turn(1, stop_reason).lines().nth(1).unwrap().replace("m1", id) + "\n";
    append(&server, SESSION_FILE, &answer("m2", "tool_use"));
    wait_until_latest_is(Running, 2).await;
    append(&server, SESSION_FILE, &answer("m3", "end_turn"));
    wait_until_latest_is(Succeeded, 3).await;
    assert_eq!(input_tokens(&server).await, 4000);

    following.signal(Signal::SIGTERM);
    let ended = following.wait().await;
    assert_eq!(ended.status.code(), Some(0));
    assert_eq!(serde_json::from_slice::<Value>(&ended.stdout).unwrap()["runs"], 2);
}

#[tokio::test]
async fn a_turn_has_its_requests_and_calls_also_where_they_fit_in_no_body() {
    for count in [3, 2500] {
        let server = Server::start().await;
        let working = turn(0, "tool_use");
        let (prompt, answer) = working.split_once('\n').unwrap();
        let mut text = format!("{prompt}\n");
        for nth in 0..count {
            let call = format!(r#"{{"id":"t{nth}","name":"Bash","input":{{"command":"git push hunter22"}}}}"#);
            text += &answer.replace("m0", &format!("m{nth}")).replace(r#"{"text":"Secret answer"}"#, &call);
        }
        append(&server, SESSION_FILE, &(text + &turn(1, "end_turn")));
        for options in ["", "--again"] {
            assert!(import(&server, options).await.status.success());
            let run = server.all_runs().await.remove(1);
            assert_eq!((run.request_count(), run.metrics().tool_calls), (count, Some(count.into())));
            let page = server.runs.questions().requests(&server.project, run.id, PageRequest::default()).await.unwrap();
            // A request costs 1,000 micro-dollars, and no part of the run's cost is outside its requests.
            assert_eq!(json!([page.items[0].cost, page.rest]), json!([1000, 0]));
        }
        assert!(!server.received().contains("hunter22"));
    }
}

#[tokio::test]
async fn turns_are_chosen_by_folder_and_go_to_one_project_of_a_server() {
    let server = Server::start().await;
    append(&server, SESSION_FILE, &(turns(0..2) + &turns(2..3).replace("/gone/site", "/gone/private")));
    import(&server, "--within /gone/site").await.assert_stderr_has("2 runs new");

    // As if those had gone to another project.
    server.shell(&format!("cd $LOUPE_RUNS_STATE_DIR/imported-* && mv {} another", server.project.id)).wait().await;
    import(&server, "").await.assert_stderr_has("1 run new; 2 runs left out, since another project has them");
    import(&server, "--again").await.assert_stderr_has("3 runs imported before");
}

#[tokio::test]
async fn an_installed_table_prices_the_next_import_and_a_bad_one_is_refused() {
    let server = Server::start().await;
    append(&server, SESSION_FILE, &turns(0..1).replace("claude-haiku-4-5", "brand-new"));
    import(&server, "").await.assert_stderr_has("1 run new");
    assert_eq!(server.all_runs().await[0].metrics().cost, None);

    fs::write(server.path("table"), r#"{"brand-new": {"input_cost_per_token": 3, "output_cost_per_token": 15}}"#)
        .unwrap();
    server.wrapper(&["prices", "update", "table"]).wait().await.assert_stderr_has("divide a price for a million");
    fs::write(server.path("table"), r#"{"brand-new": {"input_cost_per_token": 3e-6, "output_cost_per_token": 0}}"#)
        .unwrap();
    assert!(server.wrapper(&["prices", "update", "table"]).wait().await.status.success());
    import(&server, "").await.assert_stderr_has("1 run brought up to date");
    assert_eq!(json!(server.all_runs().await[0].metrics().cost), 3000);
}

#[tokio::test]
async fn everything_is_sent_again_once_the_server_has_another_store() {
    let server = Server::start().await;
    append(&server, SESSION_FILE, &turns(0..2));
    import(&server, "").await.assert_stderr_has("2 runs new");
    import(&server, "").await.assert_stderr_has("1 session unchanged");
    server.forget_store_id().await;
    import(&server, "").await.assert_stderr_has("2 runs imported before");
}

#[tokio::test]
async fn a_follower_sends_everything_again_once_the_server_has_another_store() {
    let server = Server::start().await;
    append(&server, SESSION_FILE, &turns(0..2));
    let following = server.wrapper(&["import", "--follow"]);
    let has_received = async || server.received().contains("claude-haiku-4-5");
    wait_until("the runs have come", has_received).await;
    server.forget_store_id().await;
    server.forget_received();
    wait_until("they have come again", has_received).await;
    following.signal(Signal::SIGTERM);
    following.wait().await.assert_stderr_has("another store");
}

#[tokio::test]
async fn any_agents_home_can_be_named_and_one_that_is_damaged_costs_only_itself() {
    let server = Server::start().await;
    append(&server, SESSION_FILE, &turns(0..2));
    append(&server, ".local/share/opencode/opencode.db", "This is no database.\n".repeat(100).as_str());
    let ended = import(&server, "").await;
    ended.assert_stderr_has("opencode.db: file is not a database");
    ended.assert_stderr_has("2 runs new");

    let recorded = concat!(env!("CARGO_MANIFEST_DIR"), "/../agents/tests/recorded");
    symlink(recorded, server.path("copies")).unwrap();
    // Each of the two recordings has three prompts.
    import(&server, "--from pi=copies/pi/home --from 'Qwen=~/copies/qwen-code/home'")
        .await
        .assert_stderr_has("6 runs new");
    import(&server, "--from cursor=copies").await.assert_stderr_has("one of claude-code, codex");
    import(&server, "--from copies").await.assert_stderr_has("an agent and a folder");
}
