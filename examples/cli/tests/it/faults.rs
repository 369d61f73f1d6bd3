//! Bad input, and a local store that cannot be used.

use std::fs;

use crate::support::*;

#[test]
fn with_no_sessions_it_says_where_it_looked() {
    let home = Home::new();
    let first = home.run("");
    assert_has(first.expect_success(), &["Nothing was spent"]);
    assert_has(&first.stderr, &[home.path(".claude").to_str().unwrap(), ".codex", "--demo"]);
}

#[test]
fn a_mistyped_date_or_command_is_named() {
    let home = Home::new();
    home.run("--from 03/04/2026").assert_failed(&["--from", "year first"]);
    home.run("spend --from 2026-05-02 --to 2026-05-01").assert_failed(&["is after"]);
    home.run("spned").assert_failed(&["spend"]);
    home.run("-- claude -p hello").assert_failed(&["`run` is missing"]);
}

#[test]
fn a_damaged_store_is_named_and_left_as_it_is() {
    let home = Home::new();
    home.add_turn(1, 0, 0);
    home.run("").expect_success();
    let intact = fs::read(home.path(STORE)).unwrap();
    for damaged in [intact[..intact.len() / 3].to_vec(), vec![b'x'; 9000], Vec::new()] {
        fs::write(home.path(STORE), &damaged).unwrap();
        home.run("").assert_failed(&["runs.redb", "move it away"]);
        assert!(fs::read(home.path(STORE)).unwrap() == damaged);
    }
    // The job comes first, and its reports wait.
    assert_eq!(home.run("run -- echo done").expect_success(), "done\n");
    fs::write(home.path(STORE), intact).unwrap();
    assert_eq!(home.json("ps --all")["runs"].as_array().unwrap().len(), 2);

    // A new store has only what the agent's files hold.
    fs::rename(home.path(STORE), home.path("kept")).unwrap();
    assert_eq!(home.total(""), (1, TURN_COST));
}

#[test]
fn a_home_that_cannot_be_written_or_is_full_loses_nothing() {
    let home = Home::new();
    home.add_turn(1, 0, 0);
    fs::write(home.path("file"), "").unwrap();
    home.run("--local --state-dir file/state").assert_failed(&["cannot write in file/state", "--state-dir"]);

    assert_eq!(home.total(""), (1, TURN_COST));
    fs::remove_file(home.session_file(1)).unwrap();
    home.add_turn(2, 0, 0);
    // A limit on the size of files stands in for a full disk.
    home.shell("ulimit -f 8; $PROGRAM").assert_failed(&["runs.redb", "room"]);
    assert_eq!(home.total(""), (2, 2 * TURN_COST));
}

#[test]
fn damage_in_the_derived_view_is_mended() {
    let home = Home::new();
    // The view is a copy of the runs in columns. It is written only once 32 runs have changed.
    for session in 1..=40 {
        home.add_turn(session, 0, 0);
    }
    home.run("").expect_success();
    fs::remove_dir_all(home.path(".claude")).unwrap();
    // Only the view writes a label so.
    let mut bytes = fs::read(home.path(STORE)).unwrap();
    let label = b"source\0import";
    let places: Vec<_> = (0..bytes.len()).filter(|&place| bytes[place..].starts_with(label)).collect();
    assert!(!places.is_empty());
    for place in places {
        bytes[place] = b'x';
    }
    fs::write(home.path(STORE), bytes).unwrap();
    assert_eq!(home.total("--label source:import"), (40, 40 * TURN_COST));
}

#[test]
fn a_report_says_that_it_lacks_what_cannot_be_read() {
    let home = Home::new();
    home.add_turn(1, 0, 0);
    std::os::unix::fs::symlink("nowhere", home.session_file(2)).unwrap();
    assert_has(home.run("").expect_success(), &["$0.10", "lacks the sessions that could not be read"]);
}
