//! Local stores that an earlier release wrote. See `tests/formats/README.md`.

use std::{collections::BTreeMap, fs, os::unix::fs::symlink, path::Path};

use serde_json::Value;

use crate::support::*;

/// A home that has the store of format 3, and no file of an agent.
fn home_with_old_store() -> Home {
    let home = Home::new();
    let store = home.path(STORE);
    fs::create_dir_all(store.parent().unwrap()).unwrap();
    fs::write(store, include_bytes!("../formats/3.redb")).unwrap();
    home
}

#[test]
fn a_local_store_of_format_3_gives_the_answers_that_it_gave() {
    let home = home_with_old_store();
    let answers: BTreeMap<String, Value> = serde_json::from_str(include_str!("../formats/3.answers.json")).unwrap();
    for (command, expected) in answers {
        let finished = Finished::of(home.command(&command).arg("--json").env("TZ", "UTC").output().unwrap());
        assert_eq!(finished.expect_success().parse::<Value>().unwrap(), expected, "{command}");
    }

    // What a budget has spent depends on the month in which the test runs.
    let budget = home.json("budget list")["budgets"][0].take();
    assert_eq!(budget["name"], "monthly");
    assert_eq!(budget["limitUsd"], 200.0);
}

#[test]
fn the_sessions_in_a_local_store_of_format_3_do_not_count_again_when_their_files_are_read() {
    let home = home_with_old_store();
    let before = home.json("spend --all")["total"].take();

    let recorded = Path::new(env!("CARGO_MANIFEST_DIR")).join("../agents/tests/recorded");
    symlink(recorded.join("claude-code/home"), home.path(".claude")).unwrap();
    symlink(recorded.join("codex/home"), home.path(".codex")).unwrap();
    assert_eq!(home.json("import --dry-run")["runs"], 6);

    // The cost is left out, since a later release may have other prices.
    let after = home.json("spend --all")["total"].take();
    for count in ["runs", "tokensIn", "tokensOut", "tokensCacheRead", "tokensCacheWrite"] {
        assert_eq!(after[count].as_u64().unwrap(), before[count], "{count}");
    }
}
