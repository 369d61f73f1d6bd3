//! Going from the local store to a team's server.

use std::{fs, net::TcpListener, os::unix::fs::PermissionsExt, thread};

use axum::{Json, Router, extract::Request, http::StatusCode, routing::post};
use loupe_runs::store::MemoryStore;
use loupe_runs_server::personal::Personal;
use serde_json::{Value, json};

use crate::support::*;

/// Starts a server with no runs, and returns the options that lead to it. It takes the invitation `good`.
fn start_server() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let options = format!("--url http://{} --project team --token made-up", listener.local_addr().unwrap());
    let serve = async move {
        let service = Personal::new(MemoryStore::new(), Default::default());
        let welcome = json!({
            "name": "intern", "projectId": service.project().id, "project": "team", "mayReport": true,
            "token": "made-up-saved", "pagesToken": "made-up-for-pages",
        });
        let redeem = async move |Json(body): Json<Value>| match body["code"].as_str() {
            Some("good") => (StatusCode::OK, Json(welcome)),
            _ => (StatusCode::NOT_FOUND, Json(json!({ "code": "invitation_not_found" }))),
        };
        let routes = Router::new()
            .route("/api/invitations/redeem", post(redeem))
            .fallback(async move |request: Request| service.answer(request).await);
        axum::serve(tokio::net::TcpListener::from_std(listener).unwrap(), routes).await.unwrap();
    };
    thread::spawn(|| tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(serve));
    options
}

#[test]
fn an_import_brings_the_older_history_once_and_without_titles() {
    let home = Home::new();
    let team = start_server();
    home.add_turn(1, 0, 90);
    home.add_turn(2, 0, 1);
    // A wrapped agent, whose session is deleted too.
    let file = home.session_file(3);
    fs::write(home.path("turn"), turn(3, 0, 0, "end_turn")).unwrap();
    let result = json!({ "type": "system", "subtype": "init", "session_id": session_id(3) });
    fs::write(home.path("claude"), format!("#!/bin/sh\necho '{result}'; cat turn >> {}", file.display())).unwrap();
    fs::set_permissions(home.path("claude"), fs::Permissions::from_mode(0o755)).unwrap();
    home.run("run --job review -- ./claude -p Secret --output-format stream-json").expect_success();
    assert_eq!((home.total(""), home.total("--label job:review")), ((3, 3 * TURN_COST), (1, TURN_COST)));
    fs::rename(home.session_file(1), home.path("1")).unwrap();
    fs::rename(&file, home.path("3")).unwrap();

    assert_has(&home.run(&format!("import {team} --within /elsewhere")).stderr, &["found no run"]);
    assert_has(&home.run(&format!("import {team}")).stderr, &["3 runs new"]);
    assert_eq!(home.total(&team), (3, 3 * TURN_COST));
    assert!(!home.run(&format!("import {team}")).stderr.contains(" run"));
    assert_eq!(home.json(&format!("session 00000001 {team}"))["requests"], 1);
    assert!(!home.run(&format!("ps --all --json {team}")).expect_success().contains("Secret"));

    // Copies of the deleted files turn up on another machine.
    fs::rename(home.path("1"), home.session_file(1)).unwrap();
    fs::rename(home.path("3"), &file).unwrap();
    home.run(&format!("import {team} --state-dir another")).expect_success();
    assert_eq!(home.total(&team), (3, 3 * TURN_COST));
}

#[test]
fn a_login_leads_to_its_server_unless_local_is_asked_for() {
    let home = Home::new();
    let team = start_server();
    home.add_turn(1, 0, 0);
    home.run(&format!("login {team}")).expect_success();
    assert_has(home.run("").expect_success(), &["Nothing was spent", "Read from the server at http://127.0.0.1"]);
    assert!(!home.path(STORE).exists());
    assert_has(home.run("--local").expect_success(), &["$0.10", "Read from the local store"]);
    assert_eq!(home.total(""), (0, 0));

    fs::write(home.path(STORE), "damaged").unwrap();
    home.run("import").assert_failed(&["older runs are not all sent", "1 run new"]);
}

/// An invitation with this `code` to the server that `options` lead to.
fn invitation(options: &str, code: &str) -> String {
    format!("{}/#{code}", options.split(' ').nth(1).unwrap())
}

/// Runs the program with a `systemctl` that only notes its arguments, and exits with `code`.
fn with_systemctl(home: &Home, code: u8, arguments: &str) -> Finished {
    fs::create_dir_all(home.path("bin")).unwrap();
    let script =
        format!("printf '#!/bin/sh\\necho \"$*\" >> asked; exit {code}' > bin/systemctl; chmod +x bin/systemctl");
    home.shell(&format!("{script}; PATH=$PWD/bin:$PATH; $PROGRAM {arguments}"))
}

#[test]
#[cfg(target_os = "linux")]
fn join_imports_and_installs_a_follower_that_keeps_to_its_folders() {
    let home = Home::new();
    let team = start_server();
    fs::create_dir(home.path("work")).unwrap();
    let at_work = |nth| turn(1, nth, 0, "end_turn").replace("/gone/site", home.path("work").to_str().unwrap());
    home.append(1, &at_work(0));
    home.add_turn(2, 0, 0);
    assert_eq!(home.total(""), (2, 2 * TURN_COST));

    with_systemctl(&home, 0, &format!("join '{}'", invitation(&team, "bad"))).assert_failed(&["used, expired"]);
    let joined = with_systemctl(&home, 0, &format!("join '{}' --only work", invitation(&team, "good")));
    assert_has(joined.expect_success(), &["made-up-for-pages"]);
    // The token for the pages is printed, but saved in no file.
    assert_eq!(home.shell("grep -r made-up-for-pages .").code, Some(1));
    // The server gets only the session that worked in the folder `work`.
    assert_eq!(home.total(""), (1, TURN_COST));
    assert_has(with_systemctl(&home, 0, "doctor").expect_success(), &["the follower runs; the server last heard"]);
    assert_has(&with_systemctl(&home, 3, "doctor").stdout, &["the follower does not run"]);

    let unit_file = home.path(".config/systemd/user/loupe-runs-follower.service");
    let unit = fs::read_to_string(&unit_file).unwrap();
    let command = unit.lines().find_map(|line| line.strip_prefix("ExecStart=:")).unwrap();
    let follower = KillOnDrop(home.any_program("sh").args(["-c", &format!("exec {command}")]).spawn().unwrap());
    for nth in 1..=2 {
        home.add_turn(2, nth, 0);
        home.append(1, &at_work(nth));
        wait_until("the turn has come", || home.total("").0 > nth.into());
    }
    assert_eq!(home.total(""), (3, 3 * TURN_COST));
    drop(follower);

    with_systemctl(&home, 0, "leave").expect_success();
    let asked = fs::read_to_string(home.path("asked")).unwrap();
    assert_has(&asked, &["--user enable --now loupe-runs-follower", "--user disable --now loupe-runs-follower"]);
    assert!(!unit_file.exists());
    // Back on the local store, all six turns of the two sessions count.
    assert_has(home.run("").expect_success(), &["$0.60", "the local store"]);
}

#[test]
#[cfg(target_os = "linux")]
fn with_no_service_manager_join_installs_hooks_and_leave_gives_the_settings_back() {
    let home = Home::new();
    let team = start_server();
    home.add_turn(1, 0, 60);
    home.run("").expect_success();
    fs::remove_file(home.session_file(1)).unwrap();
    let settings = "{ \"model\":\"opus\" }";
    let broken = "model = = 1";
    fs::write(home.path("dotfile"), settings).unwrap();
    std::os::unix::fs::symlink(home.path("dotfile"), home.path(".claude/settings.json")).unwrap();
    fs::create_dir(home.path(".codex")).unwrap();
    fs::write(home.path(".codex/config.toml"), broken).unwrap();
    let read = |file| fs::read_to_string(home.path(file)).unwrap();

    for _ in 0..2 {
        let joined = with_systemctl(&home, 1, &format!("join '{}'", invitation(&team, "good")));
        joined.expect_success();
        assert_has(&joined.stderr, &["Codex gets no hook", "config.toml cannot be parsed"]);
    }
    assert_eq!(home.total(""), (1, TURN_COST));
    let hooks = serde_json::from_str::<Value>(&read("dotfile")).unwrap()["hooks"]["SessionEnd"].take();
    assert_eq!(hooks.as_array().unwrap().len(), 1);
    home.add_turn(2, 0, 0);
    home.shell(hooks[0]["hooks"][0]["command"].as_str().unwrap()).expect_success();
    wait_until("the hook has imported", || home.total("") == (2, 2 * TURN_COST));

    home.run("leave").expect_success();
    assert_eq!([read(".claude/settings.json"), read(".codex/config.toml")], [settings, broken]);
    assert!(home.path(".claude/settings.json").is_symlink());
    assert_eq!(home.shell("grep -r made-up-saved .").code, Some(1));
}

#[test]
fn setup_prints_an_agents_settings_and_keeps_a_persons_token_out_of_a_teams() {
    let home = Home::new();
    let team = start_server();
    home.run("setup codex").assert_failed(&["the settings need a server"]);
    home.run(&format!("login {team}")).expect_success();
    home.run("setup vim").assert_failed(&["claude-code or codex"]);

    let endpoint = format!("{}/v1/logs", team.split(' ').nth(1).unwrap());
    let own: Value = serde_json::from_str(home.run("setup claude-code").expect_success()).unwrap();
    assert_eq!(own["env"]["OTEL_EXPORTER_OTLP_LOGS_ENDPOINT"], endpoint);
    assert_has(own["env"]["OTEL_EXPORTER_OTLP_LOGS_HEADERS"].as_str().unwrap(), &["Bearer made-up,Loupe-Project="]);
    let managed = home.run("setup codex --managed");
    assert_has(managed.expect_success(), &[&endpoint, "Bearer PASTE-THE-TOKEN-HERE"]);
    assert_has(&managed.stderr, &["/etc/codex/managed_config.toml", "token new"]);
    assert_has(home.run("setup codex --managed --token shared").expect_success(), &[r#""Bearer shared""#]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_second_join_keeps_its_token_where_the_first_ones_service_cannot_be_removed() {
    let home = Home::new();
    let team = start_server();
    let join = format!("join '{}'", invitation(&team, "good"));
    with_systemctl(&home, 0, &join).expect_success();
    // The saved token is changed, so that the last line finds only one that the second join has saved.
    home.shell("sed -i s/made-up-saved/stale/ $(grep -rl made-up-saved .)").expect_success();
    let unit_file = home.path(".config/systemd/user/loupe-runs-follower.service");
    // A folder in the file's place cannot be removed as a file.
    fs::remove_file(&unit_file).unwrap();
    fs::create_dir(&unit_file).unwrap();
    with_systemctl(&home, 0, &join).assert_failed(&["loupe-runs-follower.service"]);
    assert_eq!(home.shell("grep -r made-up-saved .").code, Some(0));
}
