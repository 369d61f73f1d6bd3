//! `import`, on made-up sessions of Claude Code.

use std::{fs, io::Write, os::unix::fs::symlink};

use loupe_runs::value::{State::*, Timestamp};
use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::support::*;

const FILE: &str = ".claude/projects/here/0199a0e2-0000-7000-8000-00000000000a.jsonl";

/// The lines of the `nth` turn, which reads 1000 tokens.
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

async fn import(server: &Server, options: &str) -> Ended {
    server.shell(&format!("API_KEY=hunter22 $WRAPPER import {options}")).end().await
}

async fn input(server: &Server) -> Value {
    let spend = server.wrapper(&["spend", "--days", "36500", "--json", "--token", "made-up-read"]).end().await;
    serde_json::from_slice::<Value>(&spend.stdout).unwrap()["total"]["tokensIn"].take()
}

#[tokio::test]
async fn nothing_counts_twice_and_no_prompt_leaves_unasked() {
    let server = Server::start().await;
    append(&server, FILE, &turns(0..2));
    import(&server, "").await.assert_said("2 runs new");
    import(&server, "").await.assert_said("1 session unchanged");
    server.shell("cp -R .claude copy").end().await;
    import(&server, "--claude copy --state-dir another").await.assert_said("2 runs imported before");
    append(&server, FILE, &turns(2..3));
    import(&server, "").await.assert_said("1 run new; 2 runs imported before");
    assert!(!server.heard.lock().unwrap().contains("Secret"));

    import(&server, "--titles").await.assert_said("3 runs brought up to date");
    let run = server.all().await.remove(0);
    assert_eq!((run.state, run.detail.title.as_deref()), (Succeeded, Some("Secret plan 2 with [masked]")));
    assert_eq!(["source", "repo", "branch"].map(|key| run.labels.get(key)), ["import", "site", "main"].map(Some));

    let a_year_on = server.runs.clone().with_clock(server.runs.now().plus_seconds(365 * 86_400));
    assert_eq!(a_year_on.purge_expired(|_| ()).await.unwrap(), 3);
    import(&server, "--again").await.assert_said("3 runs imported before");
    assert_eq!(input(&server).await, 3000);
}

#[tokio::test]
async fn bad_input_is_counted_or_named_and_the_rest_is_found_without_a_server() {
    let server = Server::start().await;
    let huge = format!("{{\"type\":\"user\",\"text\":\"{}\"}}\n", "x".repeat(5 << 20));
    let text =
        ["\u{feff}", &turns(0..2).replace('\n', "\r\n"), "not JSON\n\n", &huge, &turns(2..3), "{\"type\":\"assis"];
    append(&server, FILE, &text.concat());
    symlink("..", server.path(".claude/projects/here/loop")).unwrap();
    server.shell("mkfifo .claude/projects/here/pipe.jsonl").end().await;

    let ended = import(&server, "--claude .claude --codex missing --dry-run --json --url http://127.0.0.1:1").await;
    for words in ["skipped 3 lines of", "loop", "pipe.jsonl: it is no plain file", "cannot read missing"] {
        ended.assert_said(words);
    }
    let counts = json!({
        "inputTokens": 3000, "outputTokens": 0, "cacheReadTokens": 0, "cacheWriteTokens": 0, "costUsd": 0.003,
    });
    let found = json!({ "runs": 3, "models": { "claude-haiku-4-5": counts }, "skippedLines": 3 });
    assert_eq!(ended.code_and_stdout(), (Some(0), format!("{found}\n").as_str()));
    import(&server, "--dry-run --since 2026-05-30").await.assert_said("1 run found");
    assert_eq!(import(&server, "--claude missing").await.status.code(), Some(1));
}

#[tokio::test]
async fn an_import_that_breaks_off_goes_on_from_there() {
    let server = Server::start().await;
    for nth in 0..3 {
        append(&server, &format!(".claude/projects/here/{nth}.jsonl"), &turns(nth * 250..(nth + 1) * 250));
    }
    let mut fates = [Fate::Unconfirmed, Fate::Served, Fate::Answered(403)].into_iter();
    server.decide(move |body| fates.by_ref().take(body["runs"].is_array().into()).next().unwrap_or(Fate::Served));
    assert_eq!(import(&server, "").await.status.code(), Some(1));
    import(&server, "").await.assert_said("500 runs new; 1 session unchanged");
    assert_eq!(input(&server).await, 750_000);
}

#[tokio::test]
async fn following_records_a_turn_once_it_has_ended() {
    let server = Server::start().await;
    append(&server, FILE, &(turns(0..1) + &turn(1, "tool_use")));
    let following = server.wrapper(&["import", "--follow", "--json"]);
    let has =
        async |count| eventually("it has come", async || Some(server.all().await).filter(|it| it.len() == count)).await;
    has(1).await;
    append(&server, FILE, turn(1, "end_turn").replace("m1", "last").split_inclusive('\n').next_back().unwrap());
    assert_eq!(has(2).await[0].state, Succeeded);
    following.signal(Signal::SIGTERM);
    let ended = following.end().await;
    ended.assert_said("1 run still under way");
    assert_eq!((ended.status.code(), input(&server).await), (Some(0), json!(3000)));
}

#[tokio::test]
async fn totals_that_fall_short_of_the_messages_add_nothing_to_them() {
    let server = Server::start().await;
    let counts =
        json!({ "inputTokens": 2900, "outputTokens": 0, "cacheReadInputTokens": 0, "cacheCreationInputTokens": 0 });
    let totals = json!({ "type": "cost-state", "modelUsage": { "claude-haiku-4-5": counts } });
    append(&server, FILE, &format!("{}{totals}\n", turns(0..3)));
    let ended = import(&server, "--dry-run --json").await;
    let found: Value = serde_json::from_slice(&ended.stdout).unwrap();
    assert_eq!([&found["models"]["claude-haiku-4-5"]["inputTokens"], &found["skippedLines"]], [3000, 0]);
}

/// The main file of a process whose turns each read 1000 tokens, and the file of each turn's subagent, which reads 200.
/// Its totals have 5 more, which are in no message.
fn delegating(statuses: &[Option<&str>]) -> (String, Vec<(String, String)>) {
    let (mut main, mut subagents) = (String::new(), Vec::new());
    for (nth, status) in (0..).zip(statuses) {
        main += &turn(nth, "end_turn");
        let Some(status) = status else { continue };
        let result = format!(r#""toolUseResult":{{"status":"{status}","agentId":"a{nth}"}}"#);
        main += &format!("{{\"type\":\"user\",\"message\":{{\"content\":[{{\"tool_use_id\":\"t\"}}]}},{result}}}\n");
        // One in the background ends during the next turn.
        let answers =
            [("tool_use", nth), ("end_turn", nth + i64::from(*status != "completed"))].map(|(reason, day)| {
                let mut answer: Value = serde_json::from_str(turn(day, reason).lines().last().unwrap()).unwrap();
                answer["isSidechain"] = true.into();
                answer["message"]["id"] = format!("{reason}{nth}").into();
                answer["message"]["usage"]["input_tokens"] = 100.into();
                format!("{answer}\n")
            });
        subagents.push((FILE.replace(".jsonl", &format!("/subagents/agent-a{nth}.jsonl")), answers.concat()));
    }
    let input = 1000 * statuses.len() + 200 * subagents.len() + 5;
    let counts =
        json!({ "inputTokens": input, "outputTokens": 0, "cacheReadInputTokens": 0, "cacheCreationInputTokens": 0 });
    (format!("{main}{}\n", json!({ "type": "cost-state", "modelUsage": { "claude-haiku-4-5": counts } })), subagents)
}

#[tokio::test]
async fn a_copy_that_lacks_files_counts_nothing_again() {
    let (over, background) = (Some("completed"), Some("async_launched"));
    for (statuses, damage, alone, whole) in [
        ([over, None], "rm */*/agent-a0.jsonl", 2205, 2205),
        ([over, over], "rm */*/agent-a1.jsonl", 2405, 2405),
        ([over, over], "rm */*/agent-a0.jsonl", 2200, 2405),
        ([over, over], "for it in */*/agent-a0.jsonl; do head -n 1 $it >cut; mv cut $it; done", 2300, 2405),
        ([background, None], "rm */*/agent-a0.jsonl", 2000, 2205),
        ([over, None], "rm *.jsonl", 0, 2205),
    ] {
        let (server, (main, subagents)) = (Server::start().await, delegating(&statuses));
        append(&server, FILE, &main);
        subagents.iter().for_each(|(file, text)| append(&server, file, text));
        server.shell(&format!("cp -R .claude copy; cd copy/projects/here; {damage}")).end().await;

        import(&server, "--claude copy").await.assert_said("a session lacks 1 file");
        assert_eq!(input(&server).await, alone, "{statuses:?} {damage}");
        for options in ["--state-dir second", "--claude copy --state-dir third"] {
            import(&server, options).await;
            assert_eq!(input(&server).await, whole, "{statuses:?} {damage}");
        }
    }
}

#[tokio::test]
async fn the_first_import_mends_what_an_earlier_reader_has_stored() {
    use loupe_runs::report::ImportBatch;
    use loupe_runs_bridge::agents::key_of_turn;

    let server = Server::start().await;
    let at = Timestamp::from_unix_seconds(1_780_000_001);
    let notification =
        json!({ "type": "user", "uuid": "n", "timestamp": at, "message": { "content": "<task-notification>" } });
    append(
        &server,
        FILE,
        &format!("{}{notification}\n", turn(0, "").replace(r#""stop_reason":"""#, r#""stop_reason":null"#)),
    );
    append(&server, FILE, &turn(1, "end_turn"));
    let stopped = |id, input| {
        let counts = json!({ "inputTokens": input, "outputTokens": 0, "cacheReadTokens": 0, "cacheWriteTokens": 0 });
        json!({
            "runId": key_of_turn("claude-code", id), "state": "stopped", "at": at, "subjectType": "session",
            "subjectId": key_of_turn("any", "session"), "cause": { "kind": "killed" },
            "usage": { "source": "estimated", "models": { "claude-haiku-4-5": counts } },
        })
    };
    let earlier = json!({ "runs": [stopped("u0", 5000), stopped("n", 7)] }).to_string();
    server.runs.reports().import(&server.project, &ImportBatch::from_json(earlier.as_bytes()).unwrap()).await.unwrap();

    import(&server, "").await.assert_said("1 run new; 1 run brought up to date");
    let runs = server.all().await;
    assert_eq!(runs.iter().map(|run| (run.state, cause(run))).collect::<Vec<_>>(), [(Succeeded, None); 2]);
    assert_eq!(input(&server).await, 2000);
}
