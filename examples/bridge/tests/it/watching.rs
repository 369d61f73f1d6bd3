//! A run's log, its limit of time, and the commands that show and stop runs.

use std::fs;

use loupe_runs::value::State::*;
use serde_json::Value;

use crate::support::*;

fn ask(server: &Server, arguments: &[&str]) -> Started {
    Started::new(server.command(WRAPPER).env("LOUPE_RUNS_TOKEN", "made-up-read+control").args(arguments))
}

#[tokio::test]
async fn a_run_is_listed_followed_and_stopped_from_a_terminal() {
    let server = Server::start().await;
    let script =
        r#"printf '\033[31mone\033[0m %s\n' "$MY_TOKEN"; trap 'echo two >&2; exit 143' TERM; sleep 100 & wait"#;
    let job = Started::new(
        server.command(WRAPPER).env("MY_TOKEN", "hunter22").args(["run", "--job", "a", "--", "sh", "-c", script]),
    );
    let run = server.run("a", Running).await;
    eventually("the log has come", async || Some(server.log(&run).await).filter(|log| log == "one [masked]\n")).await;

    let (id, table) = (run.id.to_string(), ask(&server, &["ps"]).end().await);
    let words: Vec<_> = table.code_and_stdout().1.lines().nth(1).unwrap().split_whitespace().collect();
    assert_eq!([words[0], words[1], words[3], words[4]], [&id[28..], "running", "-", "a"]);
    let follower = ask(&server, &["logs", "-f", &id[..18]]);
    server.wrapper(&["stop", &id]).end().await.assert_said("lacks the scope `control`");
    assert!(ask(&server, &["stop", &id[28..].to_uppercase()]).end().await.status.success());
    assert_eq!(job.end().await.status.code(), Some(143));
    assert_eq!(follower.end().await.code_and_stdout(), (Some(0), "one [masked]\ntwo\n"));

    ask(&server, &["stop", &id]).end().await.assert_said("Only a queued or running run can stop");
    ask(&server, &["logs", "00000000"]).end().await.assert_said("no run of the project");
    ask(&server, &["logs", "abc"]).end().await.assert_said("8 or more characters");
    for (arguments, list, count) in [
        (&["ps", "--json"][..], "runs", 0),
        (&["ps", "--all", "--json"], "runs", 1),
        (&["spend", "--json"], "groups", 1),
    ] {
        let answer: Value = serde_json::from_slice(&ask(&server, arguments).end().await.stdout).unwrap();
        assert_eq!(answer[list].as_array().unwrap().len(), count, "{arguments:?}");
    }
    let table = ask(&server, &["spend", "--by", "label:job,state"]).end().await;
    assert!(table.code_and_stdout().1.lines().nth(3).unwrap().split_whitespace().take(3).eq(["a", "stopped", "$0.00"]));
    ask(&server, &["spend", "--by", "colour"]).end().await.assert_said("no key colour");
}

#[tokio::test]
async fn a_timeout_stops_a_job_with_no_server_and_its_log_arrives_later() {
    let server = Server::start().await;
    server.decide(|_| Fate::Answered(503));
    let ended = server.wrap("a", &["--timeout=1s", "--linger=0"], "echo begun; printf half; sleep 100").end().await;
    assert_eq!(ended.status.code(), Some(124));
    server.decide(|_| Fate::Served);
    assert!(server.wrapper(&["flush"]).end().await.status.success());
    let run = server.run("a", Stopped).await;
    assert_eq!((cause(&run), server.log(&run).await), (Some("timeout"), "begun\nhalf\n".to_owned()));
}

#[tokio::test]
async fn a_log_that_is_refused_or_not_wanted_costs_nothing_else() {
    let server = Server::start().await;
    server.wrap("unwanted", &["--no-log"], "echo text").end().await;
    server.decide(|body| if body["offset"].is_u64() { Fate::Answered(413) } else { Fate::Served });
    server.wrap("refused", &[], "echo text").end().await.assert_said("log or progress is left out");
    for job in ["unwanted", "refused"] {
        let run = server.run(job, Succeeded).await;
        assert_eq!(server.log(&run).await, "");
        assert_eq!(ask(&server, &["logs", &run.id.to_string()]).end().await.code_and_stdout(), (Some(0), "text\n"));
    }
    assert_eq!(server.files_in("state/spool"), [] as [std::path::PathBuf; 0]);
}

#[tokio::test]
async fn a_log_is_whole_up_to_its_cap() {
    let server = Server::start().await;
    server.wrap("a", &["--linger=90s"], "seq 1500000").end().await;
    let run = server.run("a", Succeeded).await;
    let end = server.runs.output(&server.project, run.id, (8 << 20) - 16).await.unwrap();
    let expected: String = (1..1_200_000).map(|number| format!("{number}\n")).collect();
    assert_eq!((end.is_capped, end.text.as_str()), (true, &expected[(8 << 20) - 16..8 << 20]));
    assert!(fs::read_dir(server.path("state/spool")).unwrap().next().is_none());
}
