//! Edits of the config, and reloads of it.

use std::{fs, os::unix::fs::PermissionsExt};

use reqwest::Method;
use serde_json::json;

use crate::support::*;

const CONFIG: &str = "loupe-runs.toml";

#[tokio::test]
async fn a_teammate_is_added_and_revoked_while_the_server_runs() {
    let folder = Folder::with_config(config(""));
    let server = folder.serve(&[]).await;
    folder.run(&["project", "add", "site"]);
    let token = folder.new_token("--name intern --scope agent,read,web --project site --label user=intern");
    let run = format!("/api/projects/site/worker-runs/{CARD}");
    let mut report = report("succeeded");
    report["labels"] = json!({ "user": "owner", "repo": "site" });
    let send =
        async |path: &str| answer(server.anonymous(Method::PUT, path).bearer_auth(&token).json(&report)).await.status;
    // The token works only after a reload, and only in its project. Its label wins over the report's.
    assert_eq!(send(&run).await, 401);

    server.reload().await;
    assert_eq!(send(&run).await, 201);
    assert_eq!(send(&run_path(CARD)).await, 404);
    assert_eq!(server.get(&run).await.body["labels"], json!({ "user": "intern", "repo": "site" }));
    let cookie = server.sign_in(&token).await.cookie;
    assert!(!server.page("/projects", &cookie).await.text().await.unwrap().contains(PROJECT));
    assert_eq!(server.page(&format!("/projects/{PROJECT}/worker-runs"), &cookie).await.status(), 404);
    let listed = folder.run(&["token", "list"]);
    assert!(listed.contains("user=intern") && !listed.contains(&token), "{listed}");

    folder.run(&["token", "revoke", "intern"]);
    server.reload().await;
    assert_eq!(send(&run).await, 401);
    assert_eq!(server.page("/projects", &cookie).await.status(), 303);
}

#[tokio::test]
async fn a_token_that_is_limited_to_projects_is_no_admin() {
    let folder = Folder::with_config(config("projects = ['demo']"));
    assert_eq!(folder.serve(&[]).await.get("/admin/backup").await.status, 403);
}

#[test]
fn an_edit_keeps_the_rest_of_the_file_and_one_that_fails_keeps_all() {
    let commented = config("# The end").replace("[[tokens]]", "# Ask before you revoke\n[[tokens]]");
    for text in [commented.clone(), commented.replace('\n', "\r\n")] {
        let folder = Folder::with_config(&text);
        let read = || fs::read_to_string(folder.join(CONFIG)).unwrap();
        fs::set_permissions(folder.join(CONFIG), PermissionsExt::from_mode(0o640)).unwrap();
        folder.new_token("--name \"ci\" --scope agent");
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

        let listed = folder.run(&["token", "list"]);
        let first_row = listed.lines().nth(1).unwrap();
        let unnamed = first_row.split_whitespace().next().unwrap();
        for name in [unnamed, "\"ci\""] {
            folder.run(&["token", "revoke", name]);
        }
        let left = read();
        assert!(left.contains("# Ask before you revoke") && left.contains("# The end"), "{left}");
        assert!(!left.contains("sha256"), "{left}");
    }
}

#[tokio::test]
async fn a_hundred_reloads_drop_no_request_and_a_wrong_config_changes_nothing() {
    let folder = Folder::with_config(config(NO_LIMITS));
    let server = folder.serve(&[]).await;
    let load = Load::start(&server);
    for _ in 0..100 {
        server.reload().await;
        load.wait_for_reports(1).await;
    }
    fs::write(folder.join(CONFIG), "[[tokens").unwrap();
    server.reload().await;
    load.wait_for_reports(20).await;
    assert_eq!(load.failures(), 0);
    load.verify(&server).await;
    assert!(server.metrics().await.contains("loupe_runs_last_reload_succeeded 0"));
}
