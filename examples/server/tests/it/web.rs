//! Signing in and out, and the form of the feature flags.

use loupe_runs::{Runs, report::StateReport, value::RunKey};
use reqwest::{Method, header};

use crate::support::*;

const FLAGS: &str = "/admin/feature-flags";

#[tokio::test]
async fn a_session_outlives_a_restart_but_not_its_token() {
    let folder = Folder::with_config(config(""));
    let server = folder.serve(&[]).await;
    assert_eq!(server.post_form("/sign-in", "", "token=wrong".into()).await.status(), 403);
    let Session { cookie, csrf_token } = server.sign_in(TOKEN).await;
    drop(server);

    let server = folder.serve(&[]).await;
    assert_eq!(server.page("/projects", &cookie).await.status(), 200);
    assert_eq!(server.page("/projects", &format!("{cookie}0")).await.status(), 303);
    assert_eq!(server.post_form("/sign-out", &cookie, String::new()).await.status(), 403);
    let signed_out = server.post_form("/sign-out", &cookie, format!("_csrf_token={csrf_token}")).await;
    assert!(signed_out.headers()[header::SET_COOKIE].to_str().unwrap().contains("Max-Age=0"));

    let without_the_scope = Folder::with_config(config("").replace(r#""web", "#, ""));
    assert_eq!(without_the_scope.serve(&[]).await.page("/projects", &cookie).await.status(), 303);
}

#[tokio::test]
async fn an_admin_changes_the_flags_in_a_form() {
    let folder = Folder::with_config(config(""));
    let server = folder.serve(&[]).await;
    let Session { cookie, csrf_token } = server.sign_in(TOKEN).await;
    let form = |csrf_token: &str, days: &str| {
        format!(
            "_csrf_token={csrf_token}&bridge.run_retention_days={days}&bridge.heartbeat_interval_seconds=60\
             &bridge.command_ttl_minutes=15&insights.subcommand_programs=%22%3E%3Cb%3E"
        )
    };
    assert_eq!(server.post_form(FLAGS, &cookie, form("wrong", "30")).await.status(), 403);
    for days in ["soon", "0", "-1"] {
        assert_eq!(server.post_form(FLAGS, &cookie, form(&csrf_token, days)).await.status(), 422);
    }
    assert_eq!(server.get(FLAGS).await.body["bridge.run_retention_days"], 180);

    assert_eq!(server.post_form(FLAGS, &cookie, form(&csrf_token, "+30")).await.status(), 303);
    let flags = server.get(FLAGS).await.body;
    assert_eq!(flags["bridge.run_retention_days"], 30);
    assert_eq!(flags["agent.push.enabled"], false);
    assert!(!server.page(FLAGS, &cookie).await.text().await.unwrap().contains("<b>"));

    // This form was shown with 180 days, and nobody has edited that field.
    let stale = form(&csrf_token, "180") + r#"&_shown={"bridge.run_retention_days":180}"#;
    assert_eq!(server.post_form(FLAGS, &cookie, stale).await.status(), 303);
    assert_eq!(server.get(FLAGS).await.body["bridge.run_retention_days"], 30);
}

#[tokio::test]
async fn a_form_over_64_kib_is_refused() {
    let folder = Folder::with_config(config(""));
    let server = folder.serve(&[]).await;
    assert_eq!(server.post_form("/sign-in", "", format!("token={}", "x".repeat(64 * 1024))).await.status(), 413);
}

#[tokio::test]
async fn a_copy_of_the_cookie_ends_with_the_sign_out_also_across_a_restart() {
    let folder = Folder::with_config(config(""));
    let server = folder.serve(&[]).await;
    let Session { cookie, csrf_token } = server.sign_in(TOKEN).await;
    let other = server.sign_in(TOKEN).await.cookie;
    server.post_form("/sign-out", &cookie, format!("_csrf_token={csrf_token}")).await;
    drop(server);

    let server = folder.serve(&[]).await;
    assert_eq!(server.page("/projects", &cookie).await.status(), 303);
    assert_eq!(server.page("/projects", &other).await.status(), 200);
}

#[tokio::test]
async fn two_servers_on_one_host_name_their_cookies_differently() {
    let mut names = Vec::new();
    for secret in ["ssss", "tttt"] {
        let folder = Folder::with_config(config("").replace("ssss", secret));
        let cookie = folder.serve(&[]).await.sign_in(TOKEN).await.cookie;
        let (name, _) = cookie.split_once('=').unwrap();
        names.push(name.to_owned());
    }
    assert_ne!(names[0], names[1]);
}

#[tokio::test]
async fn the_form_asks_before_a_shorter_retention_deletes_runs() {
    let folder = Folder::with_config(config(""));
    let runs = Runs::new(loupe_runs_redb::RedbStore::open(folder.join("loupe-runs.redb")).unwrap());
    let project = demo_project();
    let then = runs.now().plus_seconds(-40 * 86_400);
    let report = StateReport::from_json(report("succeeded").to_string().as_bytes()).unwrap();
    runs.with_clock(then).report_state(&project, RunKey::random(), &report).await.unwrap();

    let server = folder.serve(&[]).await;
    let Session { cookie, csrf_token } = server.sign_in(TOKEN).await;
    for (fields, status, days) in
        [("50", 303, 50), ("30", 409, 50), ("3&_delete_after=30", 409, 50), ("30&_delete_after=30", 303, 30)]
    {
        let others = "bridge.heartbeat_interval_seconds=60&bridge.command_ttl_minutes=15";
        let form = format!("_csrf_token={csrf_token}&{others}&bridge.run_retention_days={fields}");
        assert_eq!(server.post_form(FLAGS, &cookie, form).await.status(), status, "{fields}");
        assert_eq!(server.get(FLAGS).await.body["bridge.run_retention_days"], days);
    }
}

#[tokio::test]
async fn a_browser_gets_a_page_for_a_wrong_address_and_its_only_project_at_the_root() {
    let folder = Folder::with_config(config(""));
    let server = folder.serve(&[]).await;
    let lost = server.anonymous(Method::GET, "/nowhere").header(header::ACCEPT, "text/html").send().await.unwrap();
    assert_eq!(lost.status(), 404);
    assert!(lost.text().await.unwrap().contains("Go to the home page"));
    let cookie = server.sign_in(TOKEN).await.cookie;
    let root = server.page("/", &cookie).await;
    assert_eq!(root.headers()[header::LOCATION], format!("/projects/{PROJECT}/worker-runs"));
}
