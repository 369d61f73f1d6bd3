//! The people of a team, and what their tokens open.

use std::fs;

use reqwest::Method;
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn a_person_is_added_given_another_role_and_removed() {
    let text = config("# The end");
    let folder = Folder::with_config(&text);
    let read = || fs::read_to_string(folder.join("loupe-runs.toml")).unwrap();
    let line = folder.run(&["person", "add", "intern", "--project", "demo"]);
    let code = line.trim().strip_prefix("loupe-runs join http://127.0.0.1:8080#").unwrap();
    assert!(code.len() == 64 && !read().contains(code));
    let token = folder.new_token("--account intern --scope agent,read,control");

    let server = folder.serve(&[]).await;
    let send = async |method, path: &str, body| {
        answer(server.anonymous(method, path).bearer_auth(&token).json(&body)).await.status
    };
    let budget = "/api/projects/demo/budgets/cap";
    let limit = json!({ "limitUsd": 5, "period": "day" });
    let owners_run = run_path(CARD);
    let own_run = run_path(BRIDGE);
    server.put(&owners_run, &report("succeeded")).await;
    assert_eq!(send(Method::PUT, &own_run, report("succeeded")).await, 201);
    assert_eq!(server.get(&own_run).await.body["labels"], json!({ "user": "intern" }));
    // A member neither sees another's run nor sets a budget.
    assert_eq!(send(Method::GET, &owners_run, json!({})).await, 404);
    assert_eq!(send(Method::PUT, budget, limit.clone()).await, 403);

    folder.run(&["person", "add", "intern", "--project", "demo", "--role", "manager"]);
    assert!(folder.run(&["person", "list"]).contains("demo:manager"));
    assert_eq!(read().matches("[[invitations]]").count(), 1);
    server.reload().await;
    assert_eq!(send(Method::PUT, budget, limit).await, 200);
    assert_eq!(send(Method::PUT, &own_run, report("succeeded")).await, 200);
    assert_eq!(server.get("/api/projects/demo/audit").await.body["entries"][0]["actor"], "intern");

    assert!(folder.refusal(&["person", "remove", "Owner"]).contains("owns the project demo"));
    assert!(folder.refusal(&["person", "add", "intern", "--project", "nowhere"]).contains("no project"));
    folder.run(&["person", "remove", "intern"]);
    server.reload().await;
    assert_eq!(send(Method::GET, &own_run, json!({})).await, 401);
    assert_eq!(server.get(&own_run).await.status, 200);
    assert!(!read().contains("intern") && read().contains("# The end"), "{}", read());
}

#[tokio::test]
async fn a_token_for_a_user_has_none_of_the_owners_rights() {
    let folder = Folder::with_config(config(""));
    let token = folder.new_token("--project demo --label user=teammate --scope agent,read,web");
    let server = folder.serve(&[]).await;
    let id = server.put(&run_path(CARD), &report("succeeded")).await.body["id"].take();

    let cookie = server.sign_in(&token).await.cookie;
    let runs = format!("/projects/{PROJECT}/worker-runs");
    assert_eq!(server.page(&format!("{runs}/{}", id.as_str().unwrap()), &cookie).await.status(), 404);
    assert!(server.page(&runs, &cookie).await.text().await.unwrap().contains("Read&nbsp;only"));
}

#[tokio::test]
async fn the_first_bridge_token_cannot_lift_a_budget() {
    let folder = Folder::empty();
    let server = folder.serve(&[]).await;
    let welcome = server.output();
    let token = welcome.split_whitespace().find(|word| word.starts_with("lr_")).unwrap();
    let removal = server.anonymous(Method::DELETE, "/api/projects/demo/budgets/cap").bearer_auth(token);
    assert_eq!(answer(removal).await.body["code"], "insufficient_scope");
}

#[tokio::test]
async fn only_the_scope_admin_opens_the_operating_routes_and_metrics_opens_one() {
    let folder = Folder::with_config(config(""));
    let scopes = ["agent", "read", "control", "mcp", "web", "metrics"];
    let tokens = scopes.map(|scope| folder.new_token(&format!("--scope {scope}")));
    let server = folder.serve(&[]).await;
    let document = server.get("/openapi.json").await.body;
    let paths = document["paths"].as_object().unwrap();
    let mut tried = 0;
    for (path, operations) in paths.iter().filter(|(path, _)| path.starts_with("/admin") || *path == "/metrics") {
        let path = path.replace("{id}", ACCOUNT).replace("{task}", "reprice");
        for method in operations.as_object().unwrap().keys() {
            for (scope, token) in scopes.iter().zip(&tokens) {
                let request = server.anonymous(method.to_uppercase().parse().unwrap(), &path).bearer_auth(token);
                let expected = if *scope == "metrics" && path == "/metrics" { 200 } else { 403 };
                assert_eq!(answer(request).await.status, expected, "{method} {path} with {scope}");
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

#[tokio::test]
async fn an_invitation_has_the_public_url_or_else_the_address_that_the_server_listens_on() {
    let folder = Folder::with_config(config(""));
    let add = || {
        let output = folder.command(&["person", "add", "intern", "--project", "demo"]).output().unwrap();
        (String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap())
    };

    let mut server = folder.serve(&[]).await;
    let (line, warnings) = add();
    assert!(line.starts_with(&format!("loupe-runs join {}#", server.origin)), "{line}");
    assert!(warnings.contains("works only on this machine"), "{warnings}");
    server.stop().await;

    // This is the marker of a server that listens on every interface.
    let marker_file = folder.join("loupe-runs.toml.store");
    let marker = fs::read_to_string(&marker_file).unwrap();
    fs::write(&marker_file, marker.replace("127.0.0.1:", "0.0.0.0:")).unwrap();
    let (line, _) = add();
    assert!(line.starts_with(&format!("loupe-runs join {}#", server.origin)), "{line}");

    let text = format!("public_url = \"https://example.com/runs\"\n{}", config(""));
    fs::write(folder.join("loupe-runs.toml"), text).unwrap();
    let (line, warnings) = add();
    assert!(line.starts_with("loupe-runs join https://example.com/runs#"), "{line}");
    assert!(!warnings.contains("warning"), "{warnings}");
}

/// Adds a person, and returns the code of their invitation.
fn invite(folder: &Folder, name: &str, role: &str) -> String {
    let line = folder.run(&["person", "add", name, "--project", "demo", "--role", role]);
    let (_, code) = line.trim().split_once('#').unwrap();
    code.to_owned()
}

async fn redeem(server: &Server, code: &str) -> Answer {
    answer(server.anonymous(Method::POST, "/api/invitations/redeem").json(&json!({ "code": code }))).await
}

#[tokio::test]
async fn an_invitation_gives_tokens_once_and_needs_no_reload() {
    let folder = Folder::with_config(config(""));
    let server = folder.serve(&[]).await;
    let code = invite(&folder, "intern", "manager");
    let (first, second) = tokio::join!(redeem(&server, &code), redeem(&server, &code));
    let (welcome, refusal) = if first.status == 200 { (first, second) } else { (second, first) };
    assert_eq!(welcome.status, 200);
    assert_eq!(refusal.status, 404);
    assert_eq!(refusal.body["code"], "invitation_not_found");

    let [saved, for_pages] = ["token", "pagesToken"].map(|key| welcome.body[key].as_str().unwrap());
    let put = async |token: &str, path: &str, body| {
        answer(server.anonymous(Method::PUT, path).bearer_auth(token).json(&body)).await.status
    };
    let budget = "/api/projects/demo/budgets/cap";
    let limit = json!({ "limitUsd": 5, "period": "day" });
    assert_eq!(put(saved, &run_path(CARD), report("succeeded")).await, 201);
    // The token that a machine saves may only report and read. The one for the pages has the person's role.
    assert_eq!(put(saved, budget, limit.clone()).await, 403);
    assert_eq!(put(for_pages, budget, limit).await, 200);
    assert_eq!(server.get("/api/projects/demo/people").await.body["people"][0]["name"], "intern");
    let kept = fs::read_to_string(folder.join("loupe-runs.toml")).unwrap() + &server.output();
    assert!([saved, for_pages, &code].iter().all(|secret| !kept.contains(secret)));

    assert_eq!(redeem(&server, &invite(&folder, "intern", "member")).await.body["mayReport"], true);
    assert!(folder.run(&["token", "list"]).contains("intern-machine-2"));
    let viewer = redeem(&server, &invite(&folder, "auditor", "viewer")).await.body;
    assert_eq!(viewer["mayReport"], false);
    assert_eq!(put(viewer["token"].as_str().unwrap(), &run_path(BRIDGE), report("queued")).await, 403);
}

#[tokio::test]
async fn an_expired_invitation_is_refused_and_guesses_are_limited() {
    let folder = Folder::with_config(config(""));
    let [expired, good] = ["late", "timely"].map(|name| invite(&folder, name, "member"));
    let file = folder.join("loupe-runs.toml");
    // The first invitation's expiry moves back a thousand years.
    fs::write(&file, fs::read_to_string(&file).unwrap().replacen("expires_at = \"2", "expires_at = \"1", 1)).unwrap();
    let server = folder.serve(&[]).await;
    assert_eq!(redeem(&server, &expired).await.status, 404);
    // After 60 wrong codes in a minute, of which the expired one was the first, even a good one is refused.
    for guess in 1..60 {
        assert_eq!(redeem(&server, &guess.to_string()).await.status, 404);
    }
    assert_eq!(redeem(&server, &good).await.status, 429);
}
