//! The board and the runs together, on a real Postgres.

use std::time::Duration;

use axum::{
    Router,
    body::{Body, to_bytes},
    http::{Request, header},
};
use loupe_runs_pg::{PgStore, testkit::TestDatabase};
use serde_json::{Value, json};
use tower::ServiceExt;
use uuid::Uuid;

use crate::{App, directory, migrate};

const PROJECT: &str = "/agents/api/projects/demo";

/// Calls the router with both a token and a cookie, and expects success.
struct Client {
    router: Router,
    token: String,
}

impl Client {
    async fn text(&self, method: &str, path: &str, body: Value) -> String {
        let request = Request::builder()
            .method(method)
            .uri(path)
            .header(header::AUTHORIZATION, format!("Bearer {}", self.token))
            .header(header::COOKIE, format!("token={}", self.token))
            .header(header::CONTENT_TYPE, "application/json");
        let response = self.router.clone().oneshot(request.body(Body::from(body.to_string())).unwrap()).await.unwrap();
        let status = response.status();
        let text = String::from_utf8(to_bytes(response.into_body(), usize::MAX).await.unwrap().into()).unwrap();
        assert!(status.is_success(), "{method} {path}: {status} {text}");
        text
    }

    async fn json(&self, method: &str, path: &str, body: Value) -> Value {
        serde_json::from_str(&self.text(method, path, body).await).unwrap_or_default()
    }
}

async fn wait_for_comment(app: &App) -> String {
    loop {
        let query = sqlx::query_scalar("SELECT body FROM fix_comments");
        if let Some(comment) = query.fetch_optional(&app.pool).await.unwrap() {
            return comment;
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}

async fn a_card_is_fixed_and_merged(app: App) {
    let (project, token) = directory::sign_up(&app.pool).await.unwrap();
    let client = Client { router: app.router(), token };
    tokio::spawn(app.passes().run());

    let card = client.json("POST", "/boards/demo/cards", Value::Null).await;
    let card = card.as_str().unwrap();
    let rule = json!({ "candidate": "a", "variants": ["a"], "weights": [1], "metrics": ["merge-rate", "fix-rounds"] });
    client.json("PUT", &format!("{PROJECT}/experiments/model/pins/{card}"), rule).await;
    let report = json!({
        "bridgeId": Uuid::new_v4(), "state": "running", "at": "2026-09-13T10:00:00Z", "subjectType": "card",
        "subjectId": card, "cardNumber": 1, "workKind": "fix", "sessionId": Uuid::new_v4(),
        "startedAt": "2026-09-13T10:00:00Z", "experiment": "model", "variant": "a",
    });
    let fix = client.json("PUT", &format!("{PROJECT}/worker-runs/{}", Uuid::new_v4()), report.clone()).await;
    let session = client.json("PUT", &format!("{PROJECT}/interactive-runs/{}", Uuid::new_v4()), report).await;
    let fix = fix["id"].as_str().unwrap();
    let session = session["id"].as_str().unwrap();

    let comment = tokio::time::timeout(Duration::from_secs(60), wait_for_comment(&app));
    assert!(comment.await.expect("the event is delivered").contains(fix));

    client.json("PUT", &format!("/boards/demo/cards/{card}"), json!("merged")).await;
    assert_eq!(client.json("GET", &format!("{PROJECT}/worker-runs/{session}"), Value::Null).await["state"], "closed");
    let comparison = client.json("GET", &format!("{PROJECT}/experiments/model"), Value::Null).await;
    assert_eq!([0, 1].map(|nth| comparison["metrics"][nth]["arms"][0]["value"].clone()), [1.0, 1.0]);

    let page = format!("/agents/projects/{project}/worker-runs");
    assert!(client.text("GET", &page, Value::Null).await.contains(&format!("href=\"{page}/{fix}\"")));
}

#[tokio::test]
async fn the_host_migrates_first() {
    let Some(database) = TestDatabase::create().await else { return };
    migrate(&database.pool()).await.unwrap();
    a_card_is_fixed_and_merged(App::new(database.pool()).await.unwrap()).await;
    // sqlx refuses a migration table that holds another's rows.
    migrate(&database.pool()).await.unwrap();
}

#[tokio::test]
async fn the_library_migrates_first() {
    let Some(database) = TestDatabase::create().await else { return };
    PgStore::migrate(&database.pool()).await.unwrap();
    migrate(&database.pool()).await.unwrap();
    a_card_is_fixed_and_merged(App::new(database.pool()).await.unwrap()).await;
}
