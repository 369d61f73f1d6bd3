//! Whatever the server or the disk does, the job runs and its reports arrive.
//!
//! Reports wait in the *spool*, a folder with one file for each run. The wrapper *lingers* after its job to deliver
//! them.

use std::{collections::HashSet, fs};

use loupe_runs::value::State::*;
use nix::sys::signal::Signal;

use crate::support::*;

const SHORT_LINGER: &[&str] = &["--linger=300ms"];

/// Runs `flush`, and returns whether it has succeeded.
async fn flush(server: &Server) -> bool {
    server.wrapper(&["flush"]).wait().await.status.success()
}

#[tokio::test]
async fn the_job_runs_whatever_the_server_does_and_its_reports_wait() {
    for (handling, warning) in [
        (Handling::Hang, "timed out"),
        (Handling::Reject(503), "busy or failing: it answered 503"),
        (Handling::Reject(401), "does not know the token"),
        (Handling::Reject(404), "404 Not Found: check --url"),
        (Handling::Reject(302), "302 Found: check --url"),
    ] {
        let server = Server::start().await;
        server.intercept(move |_| handling);
        let ended = server.wrap("a", &["--linger=300ms", "--card=7", "--no-log"], "echo ran; exit 3").wait().await;
        assert_eq!(ended.code_and_stdout(), (Some(3), "ran\n"));
        ended.assert_stderr_has(warning);
        ended.assert_stderr_has("delivers 2 reports from state/spool");

        server.intercept(|_| Handling::Serve);
        server.wrap("next", &[], "true").wait().await;
        assert_eq!(history(&server.wait_for_run("a", Failed).await), [Running, Failed]);
        assert_eq!(server.files_in("state/spool").len(), 0);
    }
}

#[tokio::test]
async fn a_bad_setting_is_named_and_keeps_only_a_job_that_requires_the_server_from_running() {
    let server = Server::start().await;
    let hangs_up = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let hangs_up_url = format!("--url=http://{}", hangs_up.local_addr().unwrap());
    tokio::spawn(async move { while hangs_up.accept().await.is_ok() {} });
    for (option, warning) in [
        ("--token=s3cret", "does not know the token"),
        ("--token=s3cret\u{1}s", "control character"),
        ("--token=", "there is no token"),
        ("--token=made-up-read", "lacks the scope `agent`"),
        ("--project=other", "reports to no such project"),
        ("--project=", "there is no project"),
        ("--url=localhost:8080", "such as http://"),
        (&hangs_up_url, "check that the server runs"),
    ] {
        // With `--require-server` the wrapper starts nothing and exits with 125. Otherwise the job runs, and its
        // reports wait in the spool.
        for (mode, expected) in [("--require-server", (Some(125), "")), (SHORT_LINGER[0], (Some(0), "ran\n"))] {
            let waiting = server.files_in("state/spool").len();
            let ended = server.wrap("a", &[option, mode], "echo ran").wait().await;
            ended.assert_stderr_has(warning);
            assert_eq!((ended.code_and_stdout(), ended.stderr.contains("s3cret")), (expected, false));
            assert_eq!(server.files_in("state/spool").len() - waiting, usize::from(mode == SHORT_LINGER[0]));
        }
    }
    // Of the eight runs that wait, two are for another project or address. Those go only where a person says.
    let ended = server.wrapper(&["flush"]).wait().await;
    ended.assert_stderr_has("flush --redirect");
    assert_eq!((ended.status.code(), server.all_runs().await.len()), (Some(1), 6));
    assert!(server.wrapper(&["flush", "--redirect"]).wait().await.status.success());
    assert_eq!(server.all_runs().await.len(), 8);
}

#[tokio::test]
async fn plain_http_needs_no_certificate_and_this_machine_no_proxy() {
    let server = Server::start().await;
    let script = "SSL_CERT_FILE=/dev/null SSL_CERT_DIR=state http_proxy=http://127.0.0.1:1 $WRAPPER run --require-server -- true";
    assert_eq!(server.shell(script).wait().await.status.code(), Some(0));
    assert_eq!(history(&server.all_runs().await[0]), [Queued, Running, Succeeded]);
}

#[tokio::test]
async fn a_report_is_sent_again_after_408_429_and_503_and_set_aside_after_422() {
    let server = Server::start().await;
    // The statuses are taken from the end: `running` gets the 422, and `succeeded` the other three.
    let mut statuses = vec![503, 429, 408, 422];
    server.intercept(move |body| {
        if body["state"].is_string()
            && let Some(status) = statuses.pop()
        {
            return Handling::Reject(status);
        }
        Handling::Serve
    });
    let ended = server.wrap("a", &[], "true").wait().await;
    assert_eq!(history(&server.wait_for_run("a", Succeeded).await), [Succeeded]);
    let [aside] = &server.files_in("state/rejected")[..] else { panic!() };
    ended.assert_stderr_has(aside.strip_prefix(server.path("")).unwrap().to_str().unwrap());
    assert!(fs::read_to_string(aside).unwrap().contains(r#""state": "running""#) && flush(&server).await);
}

#[tokio::test]
async fn a_first_run_lingers_until_the_server_is_back_or_a_signal_comes() {
    let server = Server::start().await;
    server.intercept(|_| Handling::Reject(503));
    let [patient, interrupted] = ["a", "b"]
        .map(|job| server.shell(&format!("exec $WRAPPER run --job {job} --state-dir new-{job} -- true 2> {job}.log")));
    for log in ["a.log", "b.log"] {
        wait_until("it lingers", async || server.wait_for_line(log).await.contains("waiting up to 4m")).await;
    }
    interrupted.signal(Signal::SIGINT);
    assert_eq!(interrupted.wait().await.status.code(), Some(0));
    server.intercept(|_| Handling::Serve);
    patient.wait().await;
    assert_eq!([server.all_runs().await.len(), server.files_in("new-b/spool").len()], [1, 1]);
}

#[tokio::test]
async fn damage_in_the_spool_costs_only_what_is_damaged() {
    let server = Server::start().await;
    server.intercept(|_| Handling::Reject(401));
    for job in ["torn", "whole", "endless"] {
        server.wrap(job, &[], "true").wait().await;
    }
    assert!(!flush(&server).await);
    // The first run loses its report of `running`, and ends in a torn line. The last loses its report of the end.
    let first = server.files_in("state/spool").into_iter().min().unwrap();
    let lines = fs::read_to_string(&first).unwrap().replace(r#""state":"running""#, "\0\0");
    fs::write(&first, [lines.as_bytes(), b"\xff{\"rep"].concat()).unwrap();
    let last = server.files_in("state/spool").into_iter().max().unwrap();
    fs::write(&last, fs::read_to_string(&last).unwrap().replace(r#""succeeded""#, "?")).unwrap();
    fs::write(server.path("state/spool/stray"), "?").unwrap();

    server.intercept(|_| Handling::Serve);
    let ended = server.wrapper(&["flush"]).wait().await;
    ended.assert_stderr_has("has damaged lines, and is set aside as state/rejected/");
    assert_eq!((ended.status.code(), server.files_in("state/rejected").len()), (Some(0), 3));
    assert_eq!(cause(&server.wait_for_run("endless", Failed).await), Some("unknown"));
    assert_eq!(history(&server.wait_for_run("torn", Succeeded).await), [Succeeded]);
    assert_eq!(history(&server.wait_for_run("whole", Succeeded).await), [Running, Succeeded]);
}

#[tokio::test]
async fn a_disk_that_takes_nothing_costs_a_warning() {
    let server = Server::start().await;
    for (job, before) in [("full", "ulimit -f 0"), ("no-folder", "LOUPE_RUNS_STATE_DIR=/dev/null/state")] {
        let ended = server.shell(&format!("{before}; $WRAPPER run --job {job} -- echo ran")).wait().await;
        ended.assert_stderr_has("cannot write to the spool");
        assert_eq!(ended.code_and_stdout(), (Some(0), "ran\n"));
        assert_eq!(history(&server.wait_for_run(job, Succeeded).await), [Running, Succeeded]);
    }
}

#[tokio::test]
async fn a_killed_wrapper_takes_its_job_along_and_only_its_own_spool_closes_the_run() {
    let server = Server::start().await;
    let wrapper = server.wrap("a", &[], "echo $$ > pid; exec sleep 100");
    let job = server.wait_for_line("pid").await;
    server.wait_for_run("a", Running).await;
    // While the wrapper lives, neither its spool nor a copy of it closes the run.
    let flush_both = "$WRAPPER flush && cp -r state copy && $WRAPPER flush --state-dir copy";
    assert!(server.shell(flush_both).wait().await.status.success());
    assert_eq!(server.all_runs().await[0].state, Running);

    wrapper.signal(Signal::SIGKILL);
    wrapper.wait().await;
    wait_until_gone(&job).await;
    server.wrap("next", &[], "true").wait().await;
    assert_eq!(cause(&server.wait_for_run("a", Failed).await), Some("killed"));
}

#[tokio::test(flavor = "multi_thread")]
async fn fifty_jobs_on_one_token_run_once_and_are_closed_once_through_an_outage() {
    let server = Server::start().await;
    let mut random = fastrand::Rng::with_seed(1);
    // The outage begins with the 80th request. From then on, one request in eight is stored but its answer is lost.
    let mut requests = 0;
    server.intercept(move |_| {
        requests += 1;
        if requests < 80 {
            Handling::Serve
        } else if random.u8(..8) == 0 {
            Handling::LoseAnswer
        } else {
            Handling::Reject(503)
        }
    });
    let wrappers: Vec<_> =
        (0..50).map(|job| server.wrap(&job.to_string(), SHORT_LINGER, &format!("echo {job} >> ran"))).collect();
    for wrapper in wrappers {
        assert!(wrapper.wait().await.status.success());
    }
    assert_ne!(server.files_in("state/spool").len(), 0);

    server.intercept(|_| Handling::Serve);
    assert_eq!(tokio::join!(flush(&server), flush(&server)), (true, true));
    let ran = fs::read_to_string(server.path("ran")).unwrap();
    let runs = server.all_runs().await;
    assert_eq!([ran.lines().count(), ran.lines().collect::<HashSet<_>>().len(), runs.len()], [50; 3]);
    assert!(runs.iter().all(|run| history(run) == [Running, Succeeded] && run.bridge == runs[0].bridge));
}

#[tokio::test]
async fn a_log_goes_on_after_a_gap_where_the_server_has_lost_its_end() {
    let server = Server::start().await;
    let script =
        "echo first; until [ -e go ]; do sleep 0.1; done; seq 100; until [ -e on ]; do sleep 0.1; done; echo last";
    let wrapper = server.wrap("restored", &[], script);
    let run = server.wait_for_run("restored", Running).await;
    wait_until("the log begins", async || server.log(&run).await == "first\n").await;

    // The piece after the 6 bytes of "first\n" is lost.
    server.intercept(|body| if body["offset"] == 6 { Handling::LoseLogPiece } else { Handling::Serve });
    fs::write(server.path("go"), "").unwrap();
    wait_until("a piece is lost", async || server.received().contains("99\\n100")).await;
    server.intercept(|_| Handling::Serve);
    fs::write(server.path("on"), "").unwrap();
    wrapper.wait().await;
    assert_eq!(server.log(&run).await, "first\n[… the server has lost some of this log …]\nlast\n");
}

#[tokio::test]
async fn the_state_folder_follows_xdg_unless_the_usual_one_exists() {
    let server = Server::start().await;
    let login = "unset LOUPE_RUNS_STATE_DIR; XDG_STATE_HOME=$HOME/xdg $WRAPPER login";
    server.shell(login).wait().await.assert_stderr_has("xdg/loupe-runs-bridge/login.json");
    fs::create_dir_all(server.path(".local/state/loupe-runs-bridge")).unwrap();
    server.shell(login).wait().await.assert_stderr_has(".local/state/loupe-runs-bridge/login.json");
}

#[tokio::test]
async fn a_question_with_no_line_feed_is_in_the_log_while_it_waits() {
    let server = Server::start().await;
    let wrapper = server.wrap("asks", &[], "printf 'Continue? '; until [ -e go ]; do sleep 0.1; done; echo yes");
    let run = server.wait_for_run("asks", Running).await;
    wait_until("it is logged", async || server.log(&run).await == "Continue? ").await;
    fs::write(server.path("go"), "").unwrap();
    wrapper.wait().await;
    assert_eq!(server.log(&run).await, "Continue? yes\n");
}

#[tokio::test]
async fn a_log_that_is_cut_is_marked_so_also_where_its_colours_took_the_room() {
    let server = Server::start().await;
    let script = r#"yes "$(printf '\033[31m\033[1m\033[4mred\033[0m')" | head -n 570000 > lines; cat lines"#;
    server.wrap("colours", &["--linger", "90s"], script).wait().await;
    let run = server.wait_for_run("colours", Succeeded).await;
    let end = server.runs.output(&server.project, run.id, u64::MAX).await.unwrap();
    // On a slow machine the wrapper keeps up, and then has room for all. Without its colours, a line has 4 bytes.
    assert!(end.is_capped || end.length == 570_000 * 4, "{end:?}");
}
