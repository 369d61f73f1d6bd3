//! The commands other than `serve`.

use std::{collections::BTreeMap, fs, io::read_to_string, process::Command};

use loupe_runs_pg::testkit::TestDatabase;
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::*;

/// Sends one of everything that a bridge reports.
async fn fill(server: &Server) {
    server.put("/admin/feature-flags", &json!({ "bridge.host_sampling_enabled": true })).await;
    let now = jiff::Timestamp::now().to_string();
    let sample = json!({ "sampledAt": now, "cpuPct": [12.5], "memUsed": 1, "memTotal": 2, "swapUsed": 0 });
    let tokens =
        json!({ "inputTokens": 1, "outputTokens": 2, "cacheReadTokens": 3, "cacheWriteTokens": 4, "costUsd": 0.5 });
    let mut outcome = report("succeeded");
    outcome["usage"] = json!({ "source": "reported", "models": { "opus": tokens } });
    let call = json!({ "seq": 1, "tool": "Bash", "startedAt": now, "durationMs": 5, "inSubagent": false, "signatures": ["ls"] });
    for (path, body) in [
        (
            format!("/api/bridges/{BRIDGE}/heartbeat"),
            json!({ "projects": [PROJECT], "cliVersion": "1", "hostSamples": [sample] }),
        ),
        (run_path(CARD), outcome),
        (format!("{RUNS}/{CARD}/tool-calls"), json!({ "calls": [call] })),
        (run_path(BRIDGE), report("queued")),
        (
            format!("/api/projects/demo/experiments/x/pins/{CARD}"),
            json!({ "candidate": "a", "variants": ["a"], "weights": [1] }),
        ),
    ] {
        let answer = server.put(&path, &body).await;
        assert!(answer.status < 300, "{path}: {answer:?}");
    }
}

/// Exports the account to the zip `name`, and returns the JSON of each file in it.
fn export(folder: &Folder, name: &str, options: &[&str]) -> BTreeMap<String, Value> {
    folder.run(&[&["export", ACCOUNT, name], options].concat());
    let mut zip = zip::ZipArchive::new(fs::File::open(folder.join(name)).expect("it is written")).expect("a zip");
    let mut files = BTreeMap::new();
    for index in 0..11 {
        let file = zip.by_index(index).expect("eleven files");
        let name = file.enclosed_name().expect("a plain name").display().to_string();
        files.insert(name, serde_json::from_str(&read_to_string(file).expect("text")).expect("JSON"));
    }
    files
}

#[tokio::test]
async fn a_copy_to_postgres_and_back_gives_the_same_export() {
    let Some(database) = TestDatabase::create().await else { return };
    let folder = Folder::with_config(config(""));
    let server = folder.serve(&[]).await;
    fill(&server).await;
    let served = export(&folder, "served.zip", &["--url", &server.origin, "--token", TOKEN]);
    drop(server);
    assert_eq!(served.values().filter(|rows| rows != &&json!([])).count(), 9, "all but holds and commands: {served:?}");

    let copied = folder.run(&["copy", "--from", "loupe-runs.redb", "--to", database.url()]);
    assert_eq!(folder.run(&["copy", "--from", database.url(), "--to", "back.redb"]), copied);
    for (name, store) in [("1.zip", "loupe-runs.redb"), ("2.zip", database.url()), ("3.zip", "back.redb")] {
        assert_eq!(export(&folder, name, &["--store", store]), served, "{store}");
    }
    assert!(folder.refusal(&["copy", "--from", database.url(), "--to", "back.redb"]).contains("not empty"));
    assert!(folder.refusal(&["export", ACCOUNT, "1.zip"]).contains("exists already"));
}

#[tokio::test]
async fn a_pass_runs_through_the_server_that_holds_the_file_or_on_the_file_itself() {
    let folder = Folder::with_config(config(""));
    assert!(folder.refusal(&["rebuild-run-facts"]).contains("no store at loupe-runs.redb"));
    let server = folder.serve(&[]).await;
    fill(&server).await;

    assert!(folder.refusal(&["rebuild-run-facts"]).contains("--url"));
    assert!(folder.refusal(&["rebuild-run-facts", "--url", &server.origin, "--token", "wrong"]).contains("--token"));
    assert_eq!(folder.run(&["rebuild-run-facts", "--url", &server.origin, "--token", TOKEN]), "runs rebuilt: 2\n");
    drop(server);
    for (command, printed) in [
        ("rebuild-run-facts", "runs rebuilt: 2\n"),
        ("time-out-worker-runs", "runs timed out: 0\n"),
        ("purge-worker-runs", "runs deleted: 0\n"),
        ("expire-commands", "commands expired: 0\n"),
    ] {
        assert_eq!(folder.run(&[command]), printed);
    }
}

#[tokio::test]
async fn a_new_token_works_once_its_lines_are_in_the_config() {
    let printed = Folder::with_config(config("")).run(&["token", "new", "--scope", "read,mcp"]);
    let token = printed.lines().find(|line| line.starts_with("lr_")).unwrap();
    let folder = Folder::with_config(config(&printed[printed.find("[[tokens]]").unwrap()..]));
    let server = folder.serve(&[]).await;

    assert_eq!(answer(server.anonymous(Method::GET, RUNS).bearer_auth(token)).await.status, 200);
    assert_eq!(answer(server.anonymous(Method::GET, "/metrics").bearer_auth(token)).await.status, 403);
}

#[tokio::test]
async fn one_flipped_bit_fails_the_check_the_copy_and_the_start() {
    let folder = Folder::with_config(config(""));
    let mut server = folder.serve(&[]).await;
    let mut outcome = report("succeeded");
    outcome["output"] = "paid 100 dollars".into();
    server.put(&run_path(CARD), &outcome).await;
    server.stop().await;
    assert!(folder.run(&["check"]).contains("the store is sound"));

    let mut bytes = fs::read(folder.join("loupe-runs.redb")).unwrap();
    while let Some(offset) = bytes.windows(8).position(|window| window == b"paid 100") {
        bytes[offset + 5] = b'9';
    }
    fs::write(folder.join("loupe-runs.redb"), bytes).unwrap();
    let copy = ["copy", "--from", "loupe-runs.redb", "--to", "copy.redb"];
    for command in [&["check"][..], &copy, &["--listen", "127.0.0.1:0"]] {
        assert!(folder.refusal(command).contains("damaged"), "{command:?}");
    }
    assert!(!folder.join("copy.redb").exists());
}

#[test]
fn a_mistyped_store_is_never_created_and_shows_no_password() {
    let folder = Folder::with_config(config(""));
    assert!(folder.refusal(&["check", "--store", "typo.redb"]).contains("no store at typo.redb"));
    let refusal = folder.refusal(&["--listen", "127.0.0.1:0", "--store", "host=127.0.0.1 password=made-up"]);
    assert!(refusal.contains("postgres://") && !refusal.contains("made-up"), "{refusal}");
    assert_eq!(fs::read_dir(folder.join("")).unwrap().count(), 1);
}

#[tokio::test]
async fn a_project_that_left_the_config_is_exported_and_deleted_with_its_owner() {
    let folder = Folder::with_config(config(""));
    let mut outcome = report("succeeded");
    outcome["output"] = "a-text-to-erase".into();
    folder.serve(&[]).await.put(&run_path(CARD), &outcome).await;
    fs::write(folder.join("loupe-runs.toml"), config("").replace(PROJECT, BRIDGE)).unwrap();

    assert!(json!(export(&folder, "all.zip", &[])).to_string().contains("a-text-to-erase"));
    let server = folder.serve(&[]).await;
    assert_eq!(answer(server.request(Method::DELETE, &format!("/admin/accounts/{ACCOUNT}"))).await.status, 204);
    let file = fs::read(folder.join("loupe-runs.redb")).unwrap();
    assert!(!file.windows(15).any(|window| window == b"a-text-to-erase"));
}

#[test]
fn the_program_has_completions_and_man_pages() {
    let folder = Folder::empty();
    assert!(folder.run(&["completions", "bash"]).contains("revoke"));
    folder.run(&["man", "new/man1"]);
    let page = fs::read_to_string(folder.join("new/man1/loupe-runs-server-backup.1")).unwrap();
    assert!(page.contains("while reports flow"));
}

#[test]
fn bash_completes_the_options_of_a_command() {
    let folder = Folder::empty();
    let press_tab = r#"
        COMP_WORDS=(loupe-runs-server check-config --co) COMP_CWORD=2
        _loupe__runs__server loupe-runs-server --co check-config
        echo "${COMPREPLY[@]}"
    "#;
    fs::write(folder.join("tab.bash"), folder.run(&["completions", "bash"]) + press_tab).unwrap();
    let output = Command::new("bash").arg(folder.join("tab.bash")).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stdout), "--config\n");
}
