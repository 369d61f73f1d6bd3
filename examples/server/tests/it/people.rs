//! The people of a team, and what their tokens open.

use std::fs;

use reqwest::Method;
use serde_json::json;

use crate::{
    support::*,
    team::new_token,
    web::{page, sign_in_with},
};

#[tokio::test]
async fn a_person_is_added_given_another_role_and_removed() {
    let text = config("# The end");
    let folder = Folder::with_config(&text);
    let read = || fs::read_to_string(folder.join("loupe-runs.toml")).unwrap();
    let line = folder.run(&["person", "add", "intern", "--project", "demo"]);
    let code = line.trim().strip_prefix("loupe-runs join http://127.0.0.1:8080#").unwrap();
    assert!(code.len() == 64 && !read().contains(code));
    let token = new_token(&folder, "--account intern --scope agent,read,control");

    let server = folder.serve(&[]).await;
    let send =
        async |method, path: &str, body| answer(server.anonymous(method, path).bearer_auth(&token).json(&body)).await.0;
    let (budget, limit) = ("/api/projects/demo/budgets/cap", json!({ "limitUsd": 5, "period": "day" }));
    let (owners_run, own_run) = (format!("{RUNS}/{CARD}"), format!("{RUNS}/{BRIDGE}"));
    server.put(&owners_run, &report("succeeded")).await;
    assert_eq!(send(Method::PUT, &own_run, report("succeeded")).await, 201);
    assert_eq!(server.get(&own_run).await.1["labels"], json!({ "user": "intern" }));
    assert_eq!(
        [send(Method::GET, &owners_run, json!({})).await, send(Method::PUT, budget, limit.clone()).await],
        [404, 403]
    );

    folder.run(&["person", "add", "intern", "--project", "demo", "--role", "manager"]);
    assert!(folder.run(&["person", "list"]).contains("demo:manager"));
    assert_eq!(read().matches("[[invitations]]").count(), 1);
    server.reload().await;
    assert_eq!(
        [send(Method::PUT, budget, limit).await, send(Method::PUT, &own_run, report("succeeded")).await],
        [200, 200]
    );
    assert_eq!(server.get("/api/projects/demo/audit").await.1["entries"][0]["actor"], "intern");

    assert!(folder.refusal(&["person", "remove", "Owner"]).contains("owns the project demo"));
    assert!(folder.refusal(&["person", "add", "intern", "--project", "nowhere"]).contains("no project"));
    folder.run(&["person", "remove", "intern"]);
    server.reload().await;
    assert_eq!([send(Method::GET, &own_run, json!({})).await, server.get(&own_run).await.0], [401, 200]);
    assert!(!read().contains("intern") && read().contains("# The end"), "{}", read());
}

#[tokio::test]
async fn a_token_for_a_user_has_none_of_the_owners_rights() {
    let folder = Folder::with_config(config(""));
    let token = new_token(&folder, "--project demo --label user=teammate --scope agent,read,web");
    let server = folder.serve(&[]).await;
    let id = server.put(&format!("{RUNS}/{CARD}"), &report("succeeded")).await.1["id"].take();

    let (cookie, _) = sign_in_with(&server, &token).await;
    let runs = format!("/projects/{PROJECT}/worker-runs");
    assert_eq!(page(&server, &format!("{runs}/{}", id.as_str().unwrap()), &cookie).await.status(), 404);
    assert!(page(&server, &runs, &cookie).await.text().await.unwrap().contains("Read&nbsp;only"));
}

#[tokio::test]
async fn the_first_bridge_token_cannot_lift_a_budget() {
    let folder = Folder::empty();
    let server = folder.serve(&[]).await;
    let welcome = server.output();
    let token = welcome.split_whitespace().find(|word| word.starts_with("lr_")).unwrap();
    let removal = server.anonymous(Method::DELETE, "/api/projects/demo/budgets/cap").bearer_auth(token);
    assert_eq!(answer(removal).await.1["code"], "insufficient_scope");
}

#[tokio::test]
async fn only_the_scope_admin_opens_the_operating_routes_and_metrics_opens_one() {
    let folder = Folder::with_config(config(""));
    let scopes = ["agent", "read", "control", "mcp", "web", "metrics"];
    let tokens = scopes.map(|scope| new_token(&folder, &format!("--scope {scope}")));
    let server = folder.serve(&[]).await;
    let document = server.get("/openapi.json").await.1;
    let paths = document["paths"].as_object().unwrap();
    let mut tried = 0;
    for (path, operations) in paths.iter().filter(|(path, _)| path.starts_with("/admin") || *path == "/metrics") {
        let path = path.replace("{id}", ACCOUNT).replace("{task}", "reprice");
        for method in operations.as_object().unwrap().keys() {
            for (scope, token) in scopes.iter().zip(&tokens) {
                let request = server.anonymous(method.to_uppercase().parse().unwrap(), &path).bearer_auth(token);
                let expected = if *scope == "metrics" && path == "/metrics" { 200 } else { 403 };
                assert_eq!(answer(request).await.0, expected, "{method} {path} with {scope}");
            }
            tried += 1;
        }
    }
    assert!(tried >= 7, "{tried}");
}

#[test]
fn a_check_of_the_config_names_a_mistyped_scope_with_its_line() {
    Folder::with_config(config("")).run(&["check-config"]);
    let refusal = Folder::with_config(config("").replace("\"read\"", "\"reed\"")).refusal(&["check-config"]);
    assert!(refusal.contains("line 14: there is no scope \"reed\""), "{refusal}");
}

fn invite(folder: &Folder, name: &str, role: &str) -> String {
    let line = folder.run(&["person", "add", name, "--project", "demo", "--role", role]);
    line.trim().split_once('#').unwrap().1.to_owned()
}

async fn redeem(server: &Server, code: &str) -> (u16, serde_json::Value) {
    answer(server.anonymous(Method::POST, "/api/invitations/redeem").json(&json!({ "code": code }))).await
}

#[tokio::test]
async fn an_invitation_gives_tokens_once_and_needs_no_reload() {
    let folder = Folder::with_config(config(""));
    let server = folder.serve(&[]).await;
    let code = invite(&folder, "intern", "manager");
    let (first, second) = tokio::join!(redeem(&server, &code), redeem(&server, &code));
    let (welcome, refusal) = if first.0 == 200 { (first, second) } else { (second, first) };
    assert_eq!((welcome.0, refusal.0, &refusal.1["code"]), (200, 404, &json!("invitation_not_found")));

    let [saved, for_pages] = ["token", "pagesToken"].map(|key| welcome.1[key].as_str().unwrap());
    let put = async |token: &str, path: &str, body| {
        answer(server.anonymous(Method::PUT, path).bearer_auth(token).json(&body)).await.0
    };
    let (budget, limit) = ("/api/projects/demo/budgets/cap", json!({ "limitUsd": 5, "period": "day" }));
    assert_eq!(put(saved, &format!("{RUNS}/{CARD}"), report("succeeded")).await, 201);
    assert_eq!([put(saved, budget, limit.clone()).await, put(for_pages, budget, limit).await], [403, 200]);
    assert_eq!(server.get("/api/projects/demo/people").await.1["people"][0]["name"], "intern");
    let kept = fs::read_to_string(folder.join("loupe-runs.toml")).unwrap() + &server.output();
    assert!([saved, for_pages, &code].iter().all(|secret| !kept.contains(secret)));

    assert_eq!(redeem(&server, &invite(&folder, "intern", "member")).await.1["mayReport"], true);
    assert!(folder.run(&["token", "list"]).contains("intern-machine-2"));
    let viewer = redeem(&server, &invite(&folder, "auditor", "viewer")).await.1;
    assert_eq!(viewer["mayReport"], false);
    assert_eq!(put(viewer["token"].as_str().unwrap(), &format!("{RUNS}/{BRIDGE}"), report("queued")).await, 403);
}

#[tokio::test]
async fn an_expired_invitation_is_refused_and_guesses_are_limited() {
    let folder = Folder::with_config(config(""));
    let [expired, good] = ["late", "timely"].map(|name| invite(&folder, name, "member"));
    let file = folder.join("loupe-runs.toml");
    fs::write(&file, fs::read_to_string(&file).unwrap().replacen("expires_at = \"2", "expires_at = \"1", 1)).unwrap();
    let server = folder.serve(&[]).await;
    assert_eq!(redeem(&server, &expired).await.0, 404);
    for guess in 1..60 {
        assert_eq!(redeem(&server, &guess.to_string()).await.0, 404);
    }
    assert_eq!(redeem(&server, &good).await.0, 429);
}
