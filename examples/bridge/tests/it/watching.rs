//! A run's log, its limit of time, and the commands that show and stop runs.

use std::fs;

use loupe_runs::value::State::*;
use serde_json::Value;

use crate::support::*;

/// Starts the wrapper with a token that may read and control runs.
fn as_operator(server: &Server, arguments: &[&str]) -> Process {
    Process::spawn(server.command(WRAPPER).env("LOUPE_RUNS_TOKEN", "made-up-read+control").args(arguments))
}

#[tokio::test]
async fn a_run_is_listed_followed_and_stopped_from_a_terminal() {
    let server = Server::start().await;
    let script =
        r#"printf '\033[31mone\033[0m %s\n' "$MY_TOKEN"; trap 'echo two >&2; exit 143' TERM; sleep 100 & wait"#;
    let job = Process::spawn(
        server.command(WRAPPER).env("MY_TOKEN", "hunter22").args(["run", "--job", "a", "--", "sh", "-c", script]),
    );
    let run = server.wait_for_run("a", Running).await;
    wait_until("the log has come", async || server.log(&run).await == "one [masked]\n").await;

    let id = run.id.to_string();
    let table = as_operator(&server, &["ps"]).wait().await;
    let words: Vec<_> = table.stdout_text().lines().nth(1).unwrap().split_whitespace().collect();
    // The table has the last 8 of the id's 36 characters.
    assert_eq!([words[0], words[1], words[3], words[4]], [&id[28..], "running", "-", "a"]);
    let follower = as_operator(&server, &["logs", "-f", &id[..18]]);
    server.wrapper(&["stop", &id]).wait().await.assert_stderr_has("lacks the scope `control`");
    assert!(as_operator(&server, &["stop", &id[28..].to_uppercase()]).wait().await.status.success());
    assert_eq!(job.wait().await.status.code(), Some(143));
    assert_eq!(follower.wait().await.code_and_stdout(), (Some(0), "one [masked]\ntwo\n"));

    as_operator(&server, &["stop", &id]).wait().await.assert_stderr_has("Only a queued or running run can stop");
    as_operator(&server, &["logs", "00000000"]).wait().await.assert_stderr_has("no run of the project");
    as_operator(&server, &["logs", "abc"]).wait().await.assert_stderr_has("8 or more characters");
    for (arguments, list, count) in [
        (&["ps", "--json"][..], "runs", 0),
        (&["ps", "--all", "--json"], "runs", 1),
        (&["spend", "--json"], "groups", 1),
    ] {
        let answer: Value = serde_json::from_slice(&as_operator(&server, arguments).wait().await.stdout).unwrap();
        assert_eq!(answer[list].as_array().unwrap().len(), count, "{arguments:?}");
    }
    let table = as_operator(&server, &["spend", "--by", "label:job,state"]).wait().await;
    assert!(table.stdout_text().lines().nth(3).unwrap().split_whitespace().take(3).eq(["a", "stopped", "$0.00"]));
    as_operator(&server, &["spend", "--by", "colour"]).wait().await.assert_stderr_has("no key colour");
}

#[tokio::test]
async fn a_timeout_stops_a_job_with_no_server_and_its_log_arrives_later() {
    let server = Server::start().await;
    server.intercept(|_| Handling::Reject(503));
    let ended = server.wrap("a", &["--timeout=1s", "--linger=0"], "echo begun; printf half; sleep 100").wait().await;
    // This is the wrapper's code for a job that a limit has stopped.
    assert_eq!(ended.status.code(), Some(124));
    server.intercept(|_| Handling::Serve);
    assert!(server.wrapper(&["flush"]).wait().await.status.success());
    let run = server.wait_for_run("a", Stopped).await;
    assert_eq!((cause(&run), server.log(&run).await), (Some("timeout"), "begun\nhalf\n".to_owned()));
}

#[tokio::test]
async fn a_log_that_is_refused_or_not_wanted_costs_nothing_else() {
    let server = Server::start().await;
    server.wrap("unwanted", &["--no-log"], "echo text").wait().await;
    // Only a piece of a log has an offset.
    server.intercept(|body| if body["offset"].is_u64() { Handling::Reject(413) } else { Handling::Serve });
    server.wrap("refused", &[], "echo text").wait().await.assert_stderr_has("log or progress is left out");
    for job in ["unwanted", "refused"] {
        let run = server.wait_for_run(job, Succeeded).await;
        assert_eq!(server.log(&run).await, "");
        // For a run with no log, `logs` prints the output that came with its end.
        assert_eq!(
            as_operator(&server, &["logs", &run.id.to_string()]).wait().await.code_and_stdout(),
            (Some(0), "text\n")
        );
    }
    assert_eq!(server.files_in("state/spool"), [] as [std::path::PathBuf; 0]);
}

#[tokio::test]
async fn a_log_is_whole_up_to_its_cap() {
    let server = Server::start().await;
    server.wrap("a", &["--linger=90s"], "seq 1500000").wait().await;
    let run = server.wait_for_run("a", Succeeded).await;
    // A log is capped at 8 MiB. The job prints more, and this reads the last 16 bytes below the cap.
    let end = server.runs.output(&server.project, run.id, (8 << 20) - 16).await.unwrap();
    let expected: String = (1..1_200_000).map(|number| format!("{number}\n")).collect();
    assert_eq!((end.is_capped, end.text.as_str()), (true, &expected[(8 << 20) - 16..8 << 20]));
    assert!(fs::read_dir(server.path("state/spool")).unwrap().next().is_none());
}
