//! The saved login, mistyped options, and `doctor`.

use std::{fs, io::Read, os::unix::fs::PermissionsExt};

use loupe_runs::value::State::*;

use crate::support::*;

/// The start of a script that has no variable of the wrapper's, and the server's address in `$url`.
const UNSET_VARIABLES: &str =
    "url=$LOUPE_RUNS_URL; unset LOUPE_RUNS_URL LOUPE_RUNS_TOKEN LOUPE_RUNS_PROJECT LOUPE_RUNS_STATE_DIR";
const LOGIN_FILE: &str = ".local/state/loupe-runs-bridge/login.json";

#[tokio::test]
async fn a_login_is_private_and_delivers_what_ran_before_it() {
    let server = Server::start().await;
    // The token is piped in with a byte order mark and a CR LF, as an editor may save it.
    let login = format!(r"printf '\357\273\277{TOKEN}\r\n' | $WRAPPER login --url $url/ --project demo");
    let script =
        format!("{UNSET_VARIABLES}; $WRAPPER run --job before -- true && {login} && $WRAPPER run --job after -- true");
    let ended = server.shell(&script).wait().await;
    ended.assert_stderr_has("there is no token: run `loupe-runs-bridge login`");
    assert!(ended.status.success() && !ended.stderr.contains(TOKEN));
    for job in ["before", "after"] {
        server.wait_for_run(job, Succeeded).await;
    }
    assert_eq!(fs::metadata(server.path(LOGIN_FILE)).unwrap().permissions().mode() & 0o777, 0o600);
}

#[tokio::test]
async fn a_login_that_would_not_work_is_not_saved() {
    let server = Server::start().await;
    for (token, project, error) in [
        ("wrong", "demo", "does not know the token"),
        ("", "demo", "the token is empty"),
        ("made-up-read", "demo", "lacks the scope `agent`"),
        (TOKEN, "other", "no such project"),
    ] {
        let ended = server
            .shell(&format!("{UNSET_VARIABLES}; echo {token} | $WRAPPER login --url $url --project {project}"))
            .wait()
            .await;
        ended.assert_stderr_has(error);
        assert_eq!((ended.status.code(), server.path(LOGIN_FILE).exists()), (Some(1), false));
    }
}

#[tokio::test]
async fn a_saved_token_goes_to_no_other_server() {
    let server = Server::start().await;
    let other = Server::start().await;
    let login = format!("{UNSET_VARIABLES}; echo {TOKEN} | $WRAPPER login --url $url --project demo");
    let ended = server.shell(&format!("{login}; $WRAPPER run --url {} -- true", other.url)).wait().await;
    ended.assert_stderr_has(&format!("is not sent to {}", other.url));
    assert_eq!((ended.status.code(), other.received().as_str()), (Some(0), ""));
}

#[tokio::test]
async fn a_mistyped_option_is_refused_and_a_subcommand_is_told_from_a_value() {
    let server = Server::start().await;
    for (words, error) in [
        (&["run", "--label", "Team=web", "--", "true"][..], "the key must be"),
        (&["--project", "demo", "run", "--linger", "soon", "--", "true"], "such as 30s"),
        (&["run", "--agent", "other", "--", "true"], "pi, qwen-code or none"),
        (&["run", "true"], "-- <COMMAND>"),
    ] {
        server.wrapper(words).wait().await.assert_stderr_has(error);
    }
    server.wrapper(&["run", "--job", "flush", "--", "true"]).wait().await;
    assert_eq!(server.all_runs().await.iter().map(|run| run.labels.get("job")).collect::<Vec<_>>(), [Some("flush")]);
}

#[tokio::test]
async fn the_doctor_names_what_is_wrong() {
    let server = Server::start().await;
    let failed_checks = async |options: &[&str]| {
        let ended = server.wrapper(&[&["doctor"], options].concat()).wait().await;
        let (code, table) = ended.code_and_stdout();
        let wrong: Vec<_> = table.lines().filter(|line| line.contains("WRONG")).collect();
        assert_eq!(code, Some(if wrong.is_empty() { 0 } else { 1 }));
        assert!(!table.contains(TOKEN));
        wrong.iter().filter_map(|line| line.split(' ').next()).collect::<String>()
    };
    assert_eq!(failed_checks(&[]).await, "");
    assert_eq!(failed_checks(&["--url", "http://127.0.0.1:1"]).await, "address");
    assert_eq!(failed_checks(&["--url", &server.url.replace("http:", "https:")]).await, "TLS");
    assert_eq!(failed_checks(&["--token", "made-up-read"]).await, "token");
    assert_eq!(failed_checks(&["--project", "another"]).await, "project");
    assert_eq!(failed_checks(&["--token", "unknown"]).await, "token");
    assert_eq!(failed_checks(&["--url", &format!("{}/elsewhere", server.url)]).await, "server");
    server.intercept(|_| Handling::Reject(502));
    assert_eq!(failed_checks(&[]).await, "server");
    server.intercept(|_| Handling::Serve);
    server.wrap("a", &["--token", "unknown"], "true").wait().await;
    fs::write(server.path(".codex"), "").unwrap();
    // Two checks fail: a report waits in the spool, and Codex's home is a file.
    assert_eq!(failed_checks(&[]).await, "spoolcodex");

    for folder in [".cursor", ".pi/agent/sessions"] {
        fs::create_dir_all(server.path(folder)).unwrap();
    }
    let ended = server.wrapper(&["doctor"]).wait().await;
    let (_, table) = ended.code_and_stdout();
    assert!(table.contains("no total has the spend of Cursor") && table.contains("0 session files in"), "{table}");
}

#[tokio::test]
async fn a_login_without_tls_warns_and_can_go_through_a_socks_proxy() {
    let server = Server::start().await;
    let proxy = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let variables = format!("NO_PROXY= no_proxy= ALL_PROXY=socks5h://{}", proxy.local_addr().unwrap());
    let version = std::thread::spawn(move || {
        let mut first = [0];
        proxy.accept().unwrap().0.read_exact(&mut first).unwrap();
        first[0]
    });
    let login =
        format!("{UNSET_VARIABLES}; echo {TOKEN} | {variables} $WRAPPER login --url http://runs.test --project demo");
    server.shell(&login).wait().await.assert_stderr_has("has no TLS");
    // A client of SOCKS 5 begins with that number.
    assert_eq!(version.join().unwrap(), 5);
}
