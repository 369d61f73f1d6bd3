//! Tokens for people, edits of the config, reloads, and the server as a service.

use std::{
    fs,
    os::unix::{fs::PermissionsExt, net::UnixDatagram},
};

use reqwest::Method;
use serde_json::json;

use crate::{
    load::{Load, NO_LIMITS},
    support::*,
    web::{page, sign_in_with},
};

const CONFIG: &str = "loupe-runs.toml";

pub(crate) fn new_token(folder: &Folder, options: &str) -> String {
    let printed = folder.run(&["token", "new", "--write"].into_iter().chain(options.split(' ')).collect::<Vec<_>>());
    printed.lines().find(|line| line.starts_with("lr_")).unwrap().to_owned()
}

#[tokio::test]
async fn a_teammate_is_added_and_revoked_while_the_server_runs() {
    let folder = Folder::with_config(config(""));
    let server = folder.serve(&[]).await;
    folder.run(&["project", "add", "site"]);
    let token = new_token(&folder, "--name intern --scope agent,read,web --project site --label user=intern");
    let (run, mut report) = (format!("/api/projects/site/worker-runs/{CARD}"), report("succeeded"));
    report["labels"] = json!({ "user": "owner", "repo": "site" });
    let send = async |path: &str| answer(server.anonymous(Method::PUT, path).bearer_auth(&token).json(&report)).await.0;
    assert_eq!(send(&run).await, 401);

    server.reload().await;
    assert_eq!((send(&run).await, send(&format!("{RUNS}/{CARD}")).await), (201, 404));
    assert_eq!(server.get(&run).await.1["labels"], json!({ "user": "intern", "repo": "site" }));
    let (cookie, _) = sign_in_with(&server, &token).await;
    assert!(!page(&server, "/projects", &cookie).await.text().await.unwrap().contains(PROJECT));
    assert_eq!(page(&server, &format!("/projects/{PROJECT}/worker-runs"), &cookie).await.status(), 404);
    let listed = folder.run(&["token", "list"]);
    assert!(listed.contains("user=intern") && !listed.contains(&token), "{listed}");

    folder.run(&["token", "revoke", "intern"]);
    server.reload().await;
    assert_eq!((send(&run).await, page(&server, "/projects", &cookie).await.status().as_u16()), (401, 303));
}

#[tokio::test]
async fn a_token_that_is_limited_to_projects_is_no_admin() {
    let folder = Folder::with_config(config("projects = ['demo']"));
    assert_eq!(folder.serve(&[]).await.get("/admin/backup").await.0, 403);
}

#[test]
fn an_edit_keeps_the_rest_of_the_file_and_one_that_fails_keeps_all() {
    let commented = config("# The end").replace("[[tokens]]", "# Ask before you revoke\n[[tokens]]");
    for text in [commented.clone(), commented.replace('\n', "\r\n")] {
        let folder = Folder::with_config(&text);
        let read = || fs::read_to_string(folder.join(CONFIG)).unwrap();
        fs::set_permissions(folder.join(CONFIG), PermissionsExt::from_mode(0o640)).unwrap();
        new_token(&folder, "--name \"ci\" --scope agent");
        folder.run(&["project", "add", "site"]);
        let edited = read();
        assert!(edited.starts_with(&text), "{edited}");
        assert_eq!(fs::metadata(folder.join(CONFIG)).unwrap().permissions().mode() & 0o777, 0o640);

        for (command, why) in [
            ("project add site", "two projects have the slug"),
            ("project add a/b", "cannot stand in a path"),
            ("token new --write --scope agent --name \"ci\"", "two tokens have the name"),
            ("token new --write --scope agent --project nowhere", "not in [[projects]]"),
            ("token revoke nobody", "no token is named"),
        ] {
            let refusal = folder.refusal(&command.split(' ').collect::<Vec<_>>());
            assert!(refusal.contains(why) && read() == edited, "{refusal}");
        }
        let unnamed =
            folder.run(&["token", "list"]).lines().nth(1).unwrap().split_whitespace().next().unwrap().to_owned();
        for name in [&unnamed, "\"ci\""] {
            folder.run(&["token", "revoke", name]);
        }
        assert!(
            ["# Ask before you revoke", "# The end"].iter().all(|it| read().contains(it)) && !read().contains("sha256")
        );
    }
}

#[tokio::test]
async fn a_hundred_reloads_drop_no_request_and_a_wrong_config_changes_nothing() {
    let folder = Folder::with_config(config(NO_LIMITS));
    let server = folder.serve(&[]).await;
    let load = Load::on(&server);
    for _ in 0..100 {
        server.reload().await;
        load.progress(1).await;
    }
    fs::write(folder.join(CONFIG), "[[tokens").unwrap();
    server.reload().await;
    load.progress(20).await;
    assert_eq!(load.failures(), 0);
    load.verify(&server).await;
    assert!(metrics(&server).await.contains("loupe_runs_last_reload_succeeded 0"));
}

pub(crate) async fn metrics(server: &Server) -> String {
    server.request(Method::GET, "/metrics").send().await.unwrap().text().await.unwrap()
}

#[tokio::test]
async fn the_metrics_have_what_an_operator_alerts_on() {
    let folder = Folder::with_config(config(""));
    let (server, mut failed) = (folder.serve(&[]).await, report("failed"));
    failed["exitCode"] = json!(1);
    server.put(&format!("{RUNS}/{CARD}"), &failed).await;
    let budget = "/api/projects/demo/budgets/a%22b%5C%5Cc";
    server.put(budget, &json!({ "limitUsd": 5, "period": "day" })).await;
    let text = metrics(&server).await;
    for line in [
        r#"runs_needing_attention{project="demo"} 1"#,
        r#"budget_limit_usd{project="demo",budget="a\"b\\\\c"} 5"#,
        r#"budget_spent_usd{project="demo",budget="a\"b\\\\c"} 0"#,
        "fold_lag_runs ",
        "oldest_undelivered_alert_age_seconds 0",
        "last_backup_timestamp_seconds 0",
        "store_up 1",
    ] {
        assert!(text.contains(&format!("\nloupe_runs_{line}")), "{line}: {text}");
    }
    answer(server.request(Method::DELETE, budget)).await;
    assert!(!metrics(&server).await.contains("budget_limit"));
}

#[tokio::test]
async fn systemd_hears_when_it_is_ready_and_when_it_stops() {
    let folder = Folder::with_config(config(""));
    let (socket, mut command) =
        (UnixDatagram::bind(folder.join("notify")).unwrap(), folder.command(&["--listen", "127.0.0.1:0"]));
    command.env("NOTIFY_SOCKET", folder.join("notify"));
    assert!(Server::start(command).await.stop().await.success());
    socket.set_nonblocking(true).unwrap();
    for expected in ["READY=1\n", "STOPPING=1\n"] {
        let mut heard = [0; 64];
        let length = socket.recv(&mut heard).unwrap();
        assert_eq!(&heard[..length], expected.as_bytes());
    }
}

#[test]
fn it_has_completions_and_man_pages() {
    let folder = Folder::empty();
    assert!(folder.run(&["completions", "bash"]).contains("revoke"));
    folder.run(&["man", "."]);
    assert!(fs::read_to_string(folder.join("loupe-runs-server-backup.1")).unwrap().contains("while reports flow"));
}
