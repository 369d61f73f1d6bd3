//! Whatever the server or the disk does, the job runs and its reports arrive.

use std::{collections::HashSet, fs};

use loupe_runs::value::State::*;
use nix::sys::signal::Signal;

use crate::support::*;

const BRIEF: &[&str] = &["--linger=300ms"];

async fn flush(server: &Server) -> bool {
    server.wrapper(&["flush"]).end().await.status.success()
}

#[tokio::test]
async fn the_job_runs_whatever_the_server_does_and_its_reports_wait() {
    for (fate, warning) in [
        (Fate::Hangs, "timed out"),
        (Fate::Answered(503), "busy or failing: it answered 503"),
        (Fate::Answered(401), "does not know the token"),
        (Fate::Answered(404), "404 Not Found: check --url"),
        (Fate::Answered(302), "302 Found: check --url"),
    ] {
        let server = Server::start().await;
        server.decide(move |_| fate);
        let ended = server.wrap("a", &["--linger=300ms", "--card=7", "--no-log"], "echo ran; exit 3").end().await;
        assert_eq!(ended.code_and_stdout(), (Some(3), "ran\n"));
        ended.assert_said(warning);
        ended.assert_said("delivers 2 reports from state/spool");

        server.decide(|_| Fate::Served);
        server.wrap("next", &[], "true").end().await;
        assert_eq!(history(&server.run("a", Failed).await), [Running, Failed]);
        assert_eq!(server.files_in("state/spool").len(), 0);
    }
}

#[tokio::test]
async fn a_bad_setting_is_named_and_keeps_only_a_job_that_requires_the_server_from_running() {
    let server = Server::start().await;
    let rude = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let rude_url = format!("--url=http://{}", rude.local_addr().unwrap());
    tokio::spawn(async move { while rude.accept().await.is_ok() {} });
    for (option, warning) in [
        ("--token=s3cret", "does not know the token"),
        ("--token=s3cret\u{1}s", "control character"),
        ("--token=", "there is no token"),
        ("--token=made-up-read", "lacks the scope `agent`"),
        ("--project=other", "reports to no such project"),
        ("--project=", "there is no project"),
        ("--url=localhost:8080", "such as http://"),
        (&rude_url, "check that the server runs"),
    ] {
        for (mode, expected) in [("--require-server", (Some(125), "")), (BRIEF[0], (Some(0), "ran\n"))] {
            let waiting = server.files_in("state/spool").len();
            let ended = server.wrap("a", &[option, mode], "echo ran").end().await;
            ended.assert_said(warning);
            assert_eq!((ended.code_and_stdout(), ended.said.contains("s3cret")), (expected, false));
            assert_eq!(server.files_in("state/spool").len() - waiting, usize::from(mode == BRIEF[0]));
        }
    }
    // Those for another project or address go only where a person says.
    let ended = server.wrapper(&["flush"]).end().await;
    ended.assert_said("flush --redirect");
    assert_eq!((ended.status.code(), server.all().await.len()), (Some(1), 6));
    assert!(server.wrapper(&["flush", "--redirect"]).end().await.status.success());
    assert_eq!(server.all().await.len(), 8);
}

#[tokio::test]
async fn plain_http_needs_no_certificate_and_this_machine_no_proxy() {
    let server = Server::start().await;
    let script = "SSL_CERT_FILE=/dev/null SSL_CERT_DIR=state http_proxy=http://127.0.0.1:1 $WRAPPER run --require-server -- true";
    assert_eq!(server.shell(script).end().await.status.code(), Some(0));
    assert_eq!(history(&server.all().await[0]), [Queued, Running, Succeeded]);
}

#[tokio::test]
async fn a_report_is_sent_again_after_408_429_and_503_and_set_aside_after_422() {
    let server = Server::start().await;
    let mut statuses = vec![503, 429, 408, 422];
    server.decide(move |body| statuses.pop_if(|_| body["state"].is_string()).map_or(Fate::Served, Fate::Answered));
    let ended = server.wrap("a", &[], "true").end().await;
    assert_eq!(history(&server.run("a", Succeeded).await), [Succeeded]);
    let [aside] = &server.files_in("state/rejected")[..] else { panic!() };
    ended.assert_said(aside.strip_prefix(server.path("")).unwrap().to_str().unwrap());
    assert!(fs::read_to_string(aside).unwrap().contains(r#""state": "running""#) && flush(&server).await);
}

#[tokio::test]
async fn a_first_run_lingers_until_the_server_is_back_or_a_signal_comes() {
    let server = Server::start().await;
    server.decide(|_| Fate::Answered(503));
    let [patient, interrupted] = ["a", "b"]
        .map(|job| server.shell(&format!("exec $WRAPPER run --job {job} --state-dir new-{job} -- true 2> {job}.log")));
    for log in ["a.log", "b.log"] {
        eventually("it lingers", async || server.line_in(log).await.contains("waiting up to 4m").then_some(())).await;
    }
    interrupted.signal(Signal::SIGINT);
    assert_eq!(interrupted.end().await.status.code(), Some(0));
    server.decide(|_| Fate::Served);
    patient.end().await;
    assert_eq!([server.all().await.len(), server.files_in("new-b/spool").len()], [1, 1]);
}

#[tokio::test]
async fn damage_in_the_spool_costs_only_what_is_damaged() {
    let server = Server::start().await;
    server.decide(|_| Fate::Answered(401));
    for job in ["torn", "whole", "endless"] {
        server.wrap(job, &[], "true").end().await;
    }
    assert!(!flush(&server).await);
    let first = server.files_in("state/spool").into_iter().min().unwrap();
    let lines = fs::read_to_string(&first).unwrap().replace(r#""state":"running""#, "\0\0");
    fs::write(&first, [lines.as_bytes(), b"\xff{\"rep"].concat()).unwrap();
    let last = server.files_in("state/spool").into_iter().max().unwrap();
    fs::write(&last, fs::read_to_string(&last).unwrap().replace(r#""succeeded""#, "?")).unwrap();
    fs::write(server.path("state/spool/stray"), "?").unwrap();

    server.decide(|_| Fate::Served);
    let ended = server.wrapper(&["flush"]).end().await;
    ended.assert_said("has damaged lines, and is set aside as state/rejected/");
    assert_eq!((ended.status.code(), server.files_in("state/rejected").len()), (Some(0), 3));
    assert_eq!(cause(&server.run("endless", Failed).await), Some("unknown"));
    assert_eq!(history(&server.run("torn", Succeeded).await), [Succeeded]);
    assert_eq!(history(&server.run("whole", Succeeded).await), [Running, Succeeded]);
}

#[tokio::test]
async fn a_disk_that_takes_nothing_costs_a_warning() {
    let server = Server::start().await;
    for (job, before) in [("full", "ulimit -f 0"), ("no-folder", "LOUPE_RUNS_STATE_DIR=/dev/null/state")] {
        let ended = server.shell(&format!("{before}; $WRAPPER run --job {job} -- echo ran")).end().await;
        ended.assert_said("cannot write to the spool");
        assert_eq!(ended.code_and_stdout(), (Some(0), "ran\n"));
        assert_eq!(history(&server.run(job, Succeeded).await), [Running, Succeeded]);
    }
}

#[tokio::test]
async fn a_killed_wrapper_takes_its_job_along_and_only_its_own_spool_closes_the_run() {
    let server = Server::start().await;
    let wrapper = server.wrap("a", &[], "echo $$ > pid; exec sleep 100");
    let (job, _) = (server.line_in("pid").await, server.run("a", Running).await);
    assert!(
        server
            .shell("$WRAPPER flush && cp -r state copy && $WRAPPER flush --state-dir copy")
            .end()
            .await
            .status
            .success()
    );
    assert_eq!(server.all().await[0].state, Running);

    wrapper.signal(Signal::SIGKILL);
    wrapper.end().await;
    gone(&job).await;
    server.wrap("next", &[], "true").end().await;
    assert_eq!(cause(&server.run("a", Failed).await), Some("killed"));
}

#[tokio::test(flavor = "multi_thread")]
async fn fifty_jobs_on_one_token_run_once_and_are_closed_once_through_an_outage() {
    let server = Server::start().await;
    let (mut random, mut requests) = (fastrand::Rng::with_seed(1), 0);
    server.decide(move |_| {
        requests += 1;
        if requests < 80 {
            Fate::Served
        } else {
            [Fate::Unconfirmed, Fate::Answered(503)][usize::from(random.u8(..8) > 0)]
        }
    });
    let wrappers: Vec<_> =
        (0..50).map(|job| server.wrap(&job.to_string(), BRIEF, &format!("echo {job} >> ran"))).collect();
    for wrapper in wrappers {
        assert!(wrapper.end().await.status.success());
    }
    assert_ne!(server.files_in("state/spool").len(), 0);

    server.decide(|_| Fate::Served);
    assert_eq!(tokio::join!(flush(&server), flush(&server)), (true, true));
    let (ran, runs) = (fs::read_to_string(server.path("ran")).unwrap(), server.all().await);
    assert_eq!([ran.lines().count(), ran.lines().collect::<HashSet<_>>().len(), runs.len()], [50; 3]);
    assert!(runs.iter().all(|run| history(run) == [Running, Succeeded] && run.bridge == runs[0].bridge));
}

#[tokio::test]
async fn a_log_goes_on_after_a_gap_where_the_server_has_lost_its_end() {
    let server = Server::start().await;
    let script =
        "echo first; until [ -e go ]; do sleep 0.1; done; seq 100; until [ -e on ]; do sleep 0.1; done; echo last";
    let wrapper = server.wrap("restored", &[], script);
    let run = server.run("restored", Running).await;
    eventually("the log begins", async || (server.log(&run).await == "first\n").then_some(())).await;

    server.decide(|body| if body["offset"] == 6 { Fate::Forgotten } else { Fate::Served });
    std::fs::write(server.path("go"), "").unwrap();
    eventually("a piece is lost", async || server.heard.lock().unwrap().contains("99\\n100").then_some(())).await;
    server.decide(|_| Fate::Served);
    std::fs::write(server.path("on"), "").unwrap();
    wrapper.end().await;
    assert_eq!(server.log(&run).await, "first\n[… the server has lost some of this log …]\nlast\n");
}

#[tokio::test]
async fn the_state_folder_follows_xdg_unless_the_usual_one_exists() {
    let server = Server::start().await;
    let login = "unset LOUPE_RUNS_STATE_DIR; XDG_STATE_HOME=$HOME/xdg $WRAPPER login";
    server.shell(login).end().await.assert_said("xdg/loupe-runs-bridge/login.json");
    std::fs::create_dir_all(server.path(".local/state/loupe-runs-bridge")).unwrap();
    server.shell(login).end().await.assert_said(".local/state/loupe-runs-bridge/login.json");
}

#[tokio::test]
async fn a_question_with_no_line_feed_is_in_the_log_while_it_waits() {
    let server = Server::start().await;
    let wrapper = server.wrap("asks", &[], "printf 'Continue? '; until [ -e go ]; do sleep 0.1; done; echo yes");
    let run = server.run("asks", Running).await;
    eventually("it is logged", async || (server.log(&run).await == "Continue? ").then_some(())).await;
    std::fs::write(server.path("go"), "").unwrap();
    wrapper.end().await;
    assert_eq!(server.log(&run).await, "Continue? yes\n");
}

#[tokio::test]
async fn a_log_that_is_cut_is_marked_so_also_where_its_colours_took_the_room() {
    let server = Server::start().await;
    let script = r#"yes "$(printf '\033[31m\033[1m\033[4mred\033[0m')" | head -n 570000 > lines; cat lines"#;
    server.wrap("colours", &["--linger", "90s"], script).end().await;
    let run = server.run("colours", Succeeded).await;
    let end = server.runs.output(&server.project, run.id, u64::MAX).await.unwrap();
    // On a slow machine the wrapper keeps up, and then has room for all.
    assert!(end.is_capped || end.length == 570_000 * 4, "{end:?}");
}
