//! The reports, on the local store.
//!
//! Each turn costs $0.10. `add_turn` takes the session, the turn's number in it, and how many days ago it was.

use std::{fs, os::unix::fs::PermissionsExt};

use loupe_runs::{report::StateReport, value::*};
use loupe_runs_redb::RedbStore;
use loupe_runs_server::personal::Personal;

use crate::support::*;

#[test]
fn the_first_command_shows_the_totals_and_keeps_them_when_the_agent_deletes_its_files() {
    let home = Home::new();
    home.add_turn(1, 0, 40);
    home.add_turn(2, 0, 2);
    home.add_turn(2, 1, 0);
    // The first report compares the last 30 days, which have two turns, with the 30 before, which have one.
    let first = home.run("");
    assert_has(
        first.expect_success(),
        &["$0.20 in 2 runs, 100% above the $0.10", "claude-haiku-4-5", "Secret plan 2", "the local store"],
    );
    assert_eq!(fs::metadata(home.path(STORE)).unwrap().permissions().mode() & 0o777, 0o600);

    home.add_turn(2, 2, 0);
    assert_eq!(home.total(""), (4, 4 * TURN_COST));
    fs::remove_dir_all(home.path(".claude")).unwrap();
    assert_eq!(home.total(""), (4, 4 * TURN_COST));
    assert_eq!(home.json("--days 1")["total"]["runs"], 2);
    assert_eq!(home.json("session 00000001")["requests"], 1);
}

#[test]
fn only_sweep_drops_old_runs() {
    let home = Home::new();
    home.add_turn(1, 0, 0);
    home.run("").expect_success();
    let report_long_ago = async {
        let service = Personal::new(RedbStore::open(home.path(STORE)).unwrap(), Default::default());
        let runs = service.runs().clone().with_clock(service.runs().now().plus_seconds(-400 * 86_400));
        let card = Subject::card(SubjectId::random(), 1.try_into().unwrap());
        let report = StateReport::builder(BridgeId::named("old"), card, State::Stopped, runs.now()).build().unwrap();
        runs.report_state(service.project(), RunKey::random(), &report).await.unwrap();
    };
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(report_long_ago);

    let count = || home.json("ps --all")["runs"].as_array().unwrap().len();
    // The old run is still there after a command has run, since none sweeps by itself.
    assert_eq!((count(), count()), (2, 2));
    assert_has(&home.run("sweep --older-than 30").stderr, &["swept 1 run"]);
    // The swept run is no longer listed, but still counts in the sums.
    assert_eq!((count(), home.total("")), (1, (2, TURN_COST)));
}

#[test]
fn a_prompt_that_is_under_way_counts_already_and_once() {
    let home = Home::new();
    home.append(1, &turn(1, 0, 0, "tool_use"));
    assert_eq!(home.total(""), (1, TURN_COST));
    assert_has(home.run("ps").expect_success(), &["running", "Secret plan 1"]);
    home.add_turn(1, 1, 0);
    assert_eq!(home.total(""), (2, 2 * TURN_COST));
    assert_eq!(home.json("ps")["runs"].as_array().unwrap().len(), 0);
}

#[test]
fn every_report_fits_the_terminal_and_has_no_escape_code_in_a_pipe() {
    let home = Home::new();
    for session in 1..5 {
        home.add_turn(session, 0, session.into());
    }
    home.run("budget set monthly $1,000 --period week").expect_success();
    let reports =
        ["", "spend --by day,session,repo", "sessions", "session 00000002", "savings", "digest", "budget list"];
    for (report, columns) in reports.into_iter().flat_map(|report| [(report, 60), (report, 80), (report, 200)]) {
        let shown = Finished::of(home.command(report).env("COLUMNS", columns.to_string()).output().unwrap());
        assert!(shown.expect_success().lines().all(|line| line.chars().count() <= columns), "{}", shown.stdout);
        assert!(!shown.stdout.contains('\u{1b}') && shown.stdout.contains("local store"), "{}", shown.stdout);
    }
    let coloured = |no_colour| {
        let mut command = home.command("spend");
        command.env("CLICOLOR_FORCE", "1").env("NO_COLOR", no_colour).output().unwrap().stdout.contains(&0x1b)
    };
    assert_eq!([coloured(""), coloured("1")], [true, false]);
}

#[test]
fn json_and_csv_have_every_page_and_filters_hold() {
    let home = Home::new();
    // These are more sessions than a page has by default. The CSV also has a header.
    for session in 1..=210 {
        home.add_turn(session, 0, 1);
    }
    assert_eq!(home.json("spend --by session")["groups"].as_array().unwrap().len(), 210);
    assert_eq!(home.run("spend --by session --csv").expect_success().lines().count(), 211);
    assert_eq!(home.json("sessions --top 205")["sessions"].as_array().unwrap().len(), 205);
    assert_eq!(home.total("--label branch:main --agent claude").0, 210);
    assert_eq!(home.total("--agent codex").0, 0);
    assert_eq!(home.json("spend --from yesterday --to yesterday")["total"]["runs"], 210);
    assert_eq!(home.json("spend --from today")["total"]["runs"], 0);
    assert!(
        home.json("savings --as-model claude-haiku-4-5:claude-opus-4-5")["repricedMicroUsd"].as_u64()
            > Some(210 * TURN_COST)
    );
    // The ids of many sessions begin like this.
    home.run("session 000000").assert_failed(&["more of"]);

    let piped = home.shell("$PROGRAM spend --by session | true; $PROGRAM spend --csv --by session | true");
    assert!(!piped.stderr.contains("error") && !piped.stderr.contains("panicked"), "{piped:?}");
}

#[test]
fn a_job_is_recorded_followed_stopped_and_held_back_by_a_budget() {
    let home = Home::new();
    let mut job = KillOnDrop(home.command("run --job nap -- sh -c").arg("echo begun; sleep 100").spawn().unwrap());
    let id = eventually("it is open", || Some(home.json("ps")["runs"][0]["id"].as_str()?.to_owned()));
    wait_until("its log has come", || home.run(&format!("logs {id}")).expect_success() == "begun\n");
    wait_until("its bridge takes a stop", || home.run(&format!("stop {id}")).code == Some(0));
    // The code is 128 + SIGTERM.
    assert_eq!(job.0.wait().unwrap().code(), Some(143));
    assert_has(home.run("ps --all").expect_success(), &["stopped (killed)"]);

    home.add_turn(1, 0, 0);
    assert_has(home.run("budget set cap 0.05 --period day --block").expect_success(), &["used up"]);
    // A job that is held back exits with 125. On a busy machine the store may not answer in time, which holds no job
    // back.
    wait_until("it is held back", || home.run("run -- true").code == Some(125));
    home.run("budget remove cap").expect_success();
    home.run("run -- true").expect_success();
}

#[test]
fn the_demo_says_that_it_is_made_up_and_keeps_nothing() {
    let home = Home::new();
    assert_has(home.run("--demo").expect_success(), &["made-up data", "demo-large", "What could have been saved"]);
    home.run("run --demo -- true").assert_failed(&["keeps nothing"]);
    assert_eq!(fs::read_dir(home.path("")).unwrap().count(), 0);
}

#[test]
fn completions_and_man_pages_are_those_of_this_program() {
    let home = Home::new();
    assert_has(home.run("completions bash").expect_success(), &["statusline", " loupe-runs\n"]);
    for shell in ["bash", "zsh", "fish"] {
        let completions = home.run(&format!("completions {shell}"));
        assert_has(completions.expect_success(), &["sweep", "state-dir", "version"]);
        assert!(!completions.expect_success().contains("kill-job"), "{shell} offers a hidden command");
    }
    home.run("man new/man1").expect_success();
    assert_has(&fs::read_to_string(home.path("new/man1/loupe-runs-savings.1")).unwrap(), &["as\\-model"]);
}

#[test]
fn bash_completes_the_options_of_a_command() {
    let home = Home::new();
    let press_tab = r#"
        COMP_WORDS=(loupe-runs budget set --bl) COMP_CWORD=3
        _loupe__runs loupe-runs --bl set
        echo "${COMPREPLY[@]}"
    "#;
    let completions = home.run("completions bash");
    fs::write(home.path("tab.bash"), format!("{}{press_tab}", completions.expect_success())).unwrap();
    assert_eq!(home.shell("bash tab.bash").expect_success(), "--block\n");
}

#[test]
fn a_file_of_prices_holds_for_as_long_as_it_is_named() {
    let home = Home::new();
    home.add_turn(1, 0, 0);
    let copied = r#"{"litellm_provider": "anthropic", "input_cost_per_token": 3e-6, "output_cost_per_token": 0}"#;
    fs::write(home.path("prices.json"), format!(r#"{{"claude-haiku-4-5": {copied}}}"#)).unwrap();
    assert_eq!(home.total(""), (1, TURN_COST));
    // The turn's 100,000 tokens of input cost $0.30 by the file.
    assert_has(home.shell("LOUPE_RUNS_PRICES=prices.json $PROGRAM").expect_success(), &["$0.30 in 1 run"]);
    assert_eq!(home.total(""), (1, TURN_COST));
}
