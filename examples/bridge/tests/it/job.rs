//! The wrapper changes nothing that a command or its caller can see.

use std::{fs, os::unix::process::ExitStatusExt};

use loupe_runs::{
    query::{PageRequest, RunFilter},
    value::State::*,
};
use nix::sys::signal::Signal::*;

use crate::support::*;

#[tokio::test]
async fn stdin_arguments_and_both_streams_pass_as_they_are() {
    let server = Server::start().await;
    let script = r#"printf 'in\377\0' | $WRAPPER run -q --job a -- sh -c 'cat; printf %s "$0" >&2; exit 3' '$HOME; *'"#;
    let ended = server.shell(script).wait().await;
    assert_eq!((ended.status.code(), &*ended.stdout, &*ended.stderr), (Some(3), &b"in\xff\0"[..], "$HOME; *"));
    let run = server.wait_for_run("a", Failed).await;
    assert_eq!((history(&run), exit_code(&run), cause(&run)), (vec![Running, Failed], Some(3), None));
    assert!(run.detail.output.contains("$HOME; *"));
}

#[tokio::test]
async fn two_streams_into_one_keep_their_order_and_stdin_keeps_what_is_not_read() {
    let server = Server::start().await;
    let script =
        "seq 2 | { $WRAPPER run -q -- sh -c 'read x; for i in $(seq 500); do echo o; echo e >&2; done' 2>&1; cat; }";
    assert_eq!(server.shell(script).wait().await.code_and_stdout(), (Some(0), &*("o\ne\n".repeat(500) + "2\n")));
}

#[tokio::test]
async fn a_late_reader_gets_every_byte_and_one_that_leaves_ends_the_job() {
    let server = Server::start().await;
    let late = server.shell("$WRAPPER run -- head -c 100000 /dev/zero | { sleep 2; wc -c; }").wait().await;
    assert_eq!(late.stdout_text().trim(), "100000");
    server.shell("$WRAPPER run --job yes -- yes | head -n 1").wait().await;
    server.shell("$WRAPPER run --job late -- sh -c 'sleep 1; echo' | true").wait().await;
    // A death by a signal is stored as the signal's negative number.
    for job in ["yes", "late"] {
        assert_eq!(exit_code(&server.wait_for_run(job, Failed).await), Some(-(SIGPIPE as i16)));
    }
    let closes_early = "$WRAPPER run -- sh -c 'exec >&-; until [ -e seen ]; do sleep 0.1; done' | { cat; touch seen; }";
    assert!(server.shell(closes_early).wait().await.status.success());
}

#[tokio::test]
async fn what_the_job_leaves_running_neither_holds_up_the_wrapper_nor_loses_its_output() {
    let server = Server::start().await;
    let daemon = "(until [ -e go ]; do sleep 0.1; done; echo late) & echo early";
    let ended = server.shell(&format!("$WRAPPER run -- sh -c '{daemon}'; echo ended; touch go")).wait().await;
    assert_eq!(ended.stdout_text(), "early\nended\nlate\n");
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn output_that_cannot_be_written_is_named_and_fails_the_caller_but_not_the_job() {
    let server = Server::start().await;
    let ended = server.shell("$WRAPPER run -- sh -c 'seq 100000; echo > done' > /dev/full").wait().await;
    ended.assert_stderr_has("No space left on device");
    assert_eq!((ended.status.code(), server.path("done").exists()), (Some(1), true));
}

#[tokio::test]
async fn a_death_by_signal_and_a_program_that_cannot_start_end_the_wrapper_as_in_a_shell() {
    let server = Server::start().await;
    assert_eq!(server.wrap("killed", &[], "kill -9 $$").wait().await.status.signal(), Some(9));
    let run = server.wait_for_run("killed", Failed).await;
    assert_eq!((exit_code(&run), cause(&run)), (Some(-9), Some("killed")));

    // A shell gives 127 for a missing program, and 126 for one that may not be run. It runs a file with no `#!` line as
    // a script.
    let script = "echo 'exit 7' > bare; for i in missing bare; do $WRAPPER run --job $i -- ./$i; echo $?; done
        chmod +x bare; $WRAPPER run -- ./bare";
    assert_eq!(server.shell(script).wait().await.code_and_stdout(), (Some(7), "127\n126\n"));
    assert!(
        server
            .wait_for_run("missing", NotStarted)
            .await
            .reason()
            .unwrap()
            .starts_with("cannot start ./missing: No such file")
    );
}

#[tokio::test]
async fn a_signal_reaches_the_job_once_whether_it_is_sent_to_the_wrapper_or_its_group() {
    let server = Server::start().await;
    let script = "trap 'echo >> count' USR1; trap 'echo > marked' USR2; echo > ready; while :; do sleep 0.05; done";
    let wrapper = server.wrap("a", &[], script);
    server.wait_for_line("ready").await;
    for (round, send) in [Process::signal, Process::signal_group, Process::signal].into_iter().enumerate() {
        send(&wrapper, SIGUSR1);
        server.wait_for_line("count").await;
        // Signals are passed on in order, so a second one would have come before this.
        wrapper.signal(SIGUSR2);
        server.wait_for_line("marked").await;
        assert_eq!(fs::read_to_string(server.path("count")).unwrap(), "\n", "round {round}");
        for file in ["count", "marked"] {
            fs::remove_file(server.path(file)).unwrap();
        }
    }
    wrapper.signal(SIGTERM);
    assert_eq!(wrapper.wait().await.status.signal(), Some(SIGTERM as i32));
    assert_eq!(cause(&server.wait_for_run("a", Stopped).await), Some("terminated"));
}

#[tokio::test]
async fn a_job_under_nohup_outlives_a_hangup() {
    let server = Server::start().await;
    let job = "echo > ready; until [ -e go ]; do sleep 0.05; done; exit 3";
    let wrapper = server.shell(&format!("exec nohup $WRAPPER run --job a -- sh -c '{job}'"));
    server.wait_for_line("ready").await;
    wrapper.signal_group(SIGHUP);
    fs::write(server.path("go"), "").unwrap();
    assert_eq!(wrapper.wait().await.status.code(), Some(3));
    assert_eq!(exit_code(&server.wait_for_run("a", Failed).await), Some(3));
}

#[tokio::test]
async fn the_environment_gains_the_run_and_loses_the_token() {
    let server = Server::start().await;
    let ended =
        server.wrap("a", &[], r#"echo "$LOUPE_RUNS_RUN_ID ${LOUPE_RUNS_TOKEN-none} $LOUPE_RUNS_PROJECT""#).wait().await;
    let key = server.wait_for_run("a", Succeeded).await.detail.key.unwrap();
    assert_eq!(ended.code_and_stdout(), (Some(0), &*format!("{key} none demo\n")));
}

#[tokio::test]
async fn no_secret_and_no_argument_leaves_the_machine_or_enters_the_spool() {
    let server = Server::start().await;
    server.intercept(|_| Handling::Reject(401));
    let job = format!(r#"sh -c 'echo "$DB_PASSWORD $B_KEY {TOKEN} http://me:pw-in-url@host"' pw-argument"#);
    let options = "--title 'Use pw-of-env' --label note=pw-of-env";
    let ended =
        server.shell(&format!("DB_PASSWORD=pw-of-env $WRAPPER run {options} -- env B_KEY=pw-given {job}")).wait().await;
    assert_eq!(ended.stdout_text(), format!("pw-of-env pw-given {TOKEN} http://me:pw-in-url@host\n"));
    let spooled = fs::read_to_string(&server.files_in("state/spool")[0]).unwrap();

    server.intercept(|_| Handling::Serve);
    server.wrapper(&["flush"]).wait().await;
    let run = server.all_runs().await.remove(0);
    assert_eq!(run.detail.output.as_str(), "[masked] [masked] [masked] http://me:[masked]@host\n");
    assert_eq!((run.detail.title.as_deref(), run.labels.get("note")), (Some("Use [masked]"), Some("[masked]")));
    server.shell("LOUPE_RUNS_CARD= $WRAPPER run -- 'mysql -ppw-1'; $WRAPPER run -- env -S 'true -ppw-2'").wait().await;
    assert_eq!(server.all_runs().await.len(), 3);
    for text in [spooled, server.received()] {
        assert!(!text.contains("pw-") && !text.contains(TOKEN), "{text}");
    }
}

#[tokio::test]
async fn only_a_later_run_of_the_same_command_clears_a_failure() {
    let server = Server::start().await;
    let mut filter = RunFilter::default();
    filter.needs_attention = true;
    let needing =
        async || server.runs.list(&server.project, &filter, PageRequest::default()).await.unwrap().items.len();
    for (script, expected) in [
        ("$WRAPPER run -- test -e there", 1),
        // Neither other arguments nor the same ones in another folder make the same command.
        ("sleep 1; $WRAPPER run -- test -e .; mkdir -p sub/there; cd sub; $WRAPPER run -- test -e there", 1),
        ("touch there; $WRAPPER run -- test -e there", 0),
    ] {
        server.shell(script).wait().await;
        assert_eq!(needing().await, expected, "{script}");
    }
}

#[tokio::test]
async fn a_run_is_named_by_its_program_and_labelled_with_its_surroundings() {
    let server = Server::start().await;
    let script = "mkdir -p site/.git; cd site; echo 'ref: refs/heads/main' > .git/HEAD; echo > make; chmod +x make
        USER=someone $WRAPPER run --label team=web --label host= -- ./make deploy hunter2";
    server.shell(script).wait().await.assert_stderr_has("succeeded");
    let run = server.all_runs().await.remove(0);
    let labels = ["repo", "branch", "user", "team", "host"].map(|key| run.labels.get(key).unwrap_or("-"));
    assert_eq!((run.detail.title.as_deref(), labels), (Some("make deploy"), ["site", "main", "someone", "web", "-"]));
    assert!(run.labels.get("job").unwrap().starts_with("make-") && run.subject.kind().as_str() == "job");
}

#[tokio::test]
async fn a_link_is_printed_only_where_the_server_has_pages() {
    let server = Server::with_pages().await;
    let ended = server.wrapper(&["run", "--", "true"]).wait().await;
    let run = server.all_runs().await.remove(0);
    ended
        .assert_stderr_has(&format!("succeeded: {}/projects/{}/worker-runs/{}", server.url, server.project.id, run.id));

    let ended = Server::start().await.wrapper(&["run", "--", "true"]).wait().await;
    assert!(ended.stderr.ends_with("succeeded\n"), "{}", ended.stderr);
}

#[tokio::test]
async fn a_command_line_without_run_starts_nothing_and_is_shown_the_right_line() {
    let server = Server::start().await;
    let ended = server.wrapper(&["--token", TOKEN, "--job", "my job", "--", "touch", "started"]).wait().await;
    ended.assert_stderr_has("loupe-runs-bridge run --token '[masked]' --job 'my job' -- touch started");
    assert_eq!((ended.status.code(), server.path("started").exists()), (Some(2), false));
}
