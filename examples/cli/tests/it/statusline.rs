//! The command `statusline`.
//!
//! Each turn costs $0.10. `add_turn` takes the session, the turn's number in it, and how many days ago it was.

use std::net::TcpListener;

use serde_json::json;

use crate::support::*;

/// The line that is printed when Claude Code says that session 1 has cost so many `dollars`.
fn status_line(home: &Home, options: &str, dollars: f64) -> String {
    let input = json!({ "session_id": session_id(1), "cost": { "total_cost_usd": dollars }, "model": {} });
    home.shell(&format!("echo '{input}' | $PROGRAM statusline {options}")).expect_success().to_owned()
}

#[test]
fn it_shows_the_session_today_and_the_tightest_budget() {
    let home = Home::new();
    home.add_turn(1, 0, 1);
    home.add_turn(1, 1, 0);
    home.add_turn(2, 0, 0);
    home.run("budget set wide 100 --period day").expect_success();
    home.run("budget set tight 1 --period day").expect_success();
    // Claude Code's figure may count what the ledger does not, and that is none of today's.
    wait_until("the figures are there", || {
        status_line(&home, "", 9.0).starts_with("session $9.00 · today $0.20 · tight 20%")
    });
    // Where Claude Code states less than the ledger has for the session, the ledger's figure is shown.
    assert!(status_line(&home, "", 0.0).starts_with("session $0.20 · today $0.20"));

    home.add_turn(1, 2, 0);
    wait_until("it has gained", || status_line(&home, "", 0.1).contains("today $0.30 · tight 30%"));
    let confused = home.shell("echo nonsense | $PROGRAM statusline");
    assert!(confused.expect_success().starts_with("today $0."), "{confused:?}");
    assert_has(&confused.stderr, &["not Claude Code's JSON"]);
}

#[test]
fn it_does_not_wait_for_a_server_that_hangs() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let options = format!("--url http://{} --project demo --token made-up", silent.local_addr().unwrap());
    assert_eq!(status_line(&Home::new(), &options, 1.5), "session $1.50 · today unknown\n");
}
