//! Jobs that are expected, and runs that stall.

use loupe_runs::value::State::*;
use serde_json::Value;

use crate::support::*;

/// The list that `jobs --json` prints.
async fn jobs(server: &Server) -> Value {
    let listed = server.shell("$WRAPPER jobs --json --token made-up-read").wait().await;
    serde_json::from_str::<Value>(listed.stdout_text()).unwrap()["jobs"].take()
}

#[tokio::test]
async fn a_run_declares_its_job_in_the_machines_zone_also_through_the_spool() {
    let server = Server::start().await;
    server.intercept(|_| Handling::Reject(503));
    let run = "TZ=EST5 CRON_TZ=Asia/Tokyo $WRAPPER run --linger 0 --job 'docs/nightly 1' --expect '0  3 * * mon-fri' --late 1h -- true";
    assert!(server.shell(run).wait().await.status.success());
    server.intercept(|_| Handling::Serve);
    assert!(server.wrapper(&["flush"]).wait().await.status.success());

    let job = &jobs(&server).await[0];
    assert_eq!([&job["name"], &job["cron"], &job["timeZone"]], ["docs/nightly 1", "0 3 * * mon-fri", "Asia/Tokyo"]);
    assert_eq!((&job["lateSeconds"], &job["lastRun"]["state"]), (&3600.into(), &"succeeded".into()));
    let table = server.shell("$WRAPPER jobs --token made-up-read").wait().await;
    assert!(table.stdout_text().contains("docs/nightly 1  ok"));

    let removal = server.shell("$WRAPPER jobs --remove 'docs/nightly 1' --token made-up-control").wait().await;
    assert!(removal.status.success());
    assert_eq!(jobs(&server).await[0]["cron"], Value::Null);
}

#[tokio::test]
async fn a_job_runs_whatever_is_wrong_with_its_schedule() {
    let server = Server::start().await;
    server.intercept(|body| if body["cron"].is_string() { Handling::Reject(404) } else { Handling::Serve });
    for (options, words) in [
        (&["--expect", "0 3 * *"][..], "--expect must be five fields"),
        (&["--expect", "-5 3 * * *"], "--expect must be five fields"),
        (&["--expect", "0 0 30 2 *"], "never fires"),
        (&["--expect", "@daily", "--late", "soon"], "--late must be a time"),
        (&["--late", "5m"], "--late needs --expect"),
        (&["--expect", "@daily"], "schedule is not taken"),
    ] {
        let ended = server.wrap("a", options, "echo ran").wait().await;
        ended.assert_stderr_has(words);
        assert_eq!(ended.code_and_stdout(), (Some(0), "ran\n"));
    }
    server.shell("TZ=EST5 $WRAPPER run --job a --expect @daily -- true").wait().await.assert_stderr_has("--time-zone");
    // All seven jobs have run, and no refused schedule is left in the spool.
    assert_eq!((server.all_runs().await.len(), server.files_in("state/spool").len()), (7, 0));
    assert_eq!(jobs(&server).await[0]["cron"], Value::Null);
}

#[tokio::test]
async fn a_job_stalls_only_once_it_falls_silent() {
    let server = Server::start().await;
    // The job prints for 3 s, which is longer than its limit of silence. At that limit the wrapper exits with 124.
    let script = "for step in $(seq 30); do echo . >&2; sleep 0.1; done; touch worked; sleep 100";
    let ended = server.wrap("a", &["--idle-timeout=2s"], script).wait().await;
    assert_eq!(ended.status.code(), Some(124));
    assert!(server.path("worked").exists());
    assert_eq!(cause(&server.wait_for_run("a", Stopped).await), Some("stalled"));
    assert_eq!(jobs(&server).await[0]["status"], "failing");
}
