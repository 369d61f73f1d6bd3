//! Going from the local store to a team's server.

use std::{fs, net::TcpListener, os::unix::fs::PermissionsExt, thread};

use axum::{Router, extract::Request};
use loupe_runs::store::MemoryStore;
use loupe_runs_server::personal::Personal;

use crate::support::*;

/// Starts a server with no runs, and returns the options that lead to it.
fn server() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let options = format!("--url http://{} --project team --token made-up", listener.local_addr().unwrap());
    let serve = async move {
        let service = Personal::new(MemoryStore::new(), Default::default());
        let routes = Router::new().fallback(async move |request: Request| service.answer(request).await);
        axum::serve(tokio::net::TcpListener::from_std(listener).unwrap(), routes).await.unwrap();
    };
    thread::spawn(|| tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(serve));
    options
}

#[test]
fn an_import_brings_the_older_history_once_and_without_titles() {
    let (home, team) = (Home::new(), server());
    home.add_turn(1, 0, 90);
    home.add_turn(2, 0, 1);
    // A wrapped agent, whose session is deleted too.
    let file = home.session_file(3);
    fs::write(home.path("turn"), turn(3, 0, 0, "end_turn")).unwrap();
    let result = serde_json::json!({ "type": "system", "subtype": "init", "session_id": session_id(3) });
    fs::write(home.path("claude"), format!("#!/bin/sh\necho '{result}'; cat turn >> {}", file.display())).unwrap();
    fs::set_permissions(home.path("claude"), fs::Permissions::from_mode(0o755)).unwrap();
    home.run("run --job review -- ./claude -p Secret --output-format stream-json").out();
    assert_eq!((home.total(""), home.total("--label job:review")), ((3, 3 * TURN), (1, TURN)));
    fs::rename(home.session_file(1), home.path("1")).unwrap();
    fs::rename(&file, home.path("3")).unwrap();

    assert_has(&home.run(&format!("import {team} --within /elsewhere")).stderr, &["found no run"]);
    assert_has(&home.run(&format!("import {team}")).stderr, &["3 runs new"]);
    assert_eq!(home.total(&team), (3, 3 * TURN));
    assert!(!home.run(&format!("import {team}")).stderr.contains(" run"));
    assert_eq!(home.json(&format!("session 00000001 {team}"))["requests"], 1);
    assert!(!home.run(&format!("ps --all --json {team}")).out().contains("Secret"));

    // Copies of the deleted files turn up on another machine.
    fs::rename(home.path("1"), home.session_file(1)).unwrap();
    fs::rename(home.path("3"), &file).unwrap();
    home.run(&format!("import {team} --state-dir another")).out();
    assert_eq!(home.total(&team), (3, 3 * TURN));
}

#[test]
fn a_login_leads_to_its_server_unless_local_is_asked_for() {
    let (home, team) = (Home::new(), server());
    home.add_turn(1, 0, 0);
    home.run(&format!("login {team}")).out();
    assert_has(home.run("").out(), &["Nothing was spent", "Read from the server at http://127.0.0.1"]);
    assert!(!home.path(STORE).exists());
    assert_has(home.run("--local").out(), &["$0.10", "Read from the local store"]);
    assert_eq!(home.total(""), (0, 0));
}
