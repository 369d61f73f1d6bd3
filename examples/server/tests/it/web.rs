//! Signing in and out, and the form of the feature flags.

use reqwest::{Method, Response, header};

use crate::support::{ACCOUNT, Folder, PROJECT, Server, TOKEN, config, report};

const FLAGS: &str = "/admin/feature-flags";

async fn post(server: &Server, path: &str, cookie: &str, form: String) -> Response {
    let request = server.anonymous(Method::POST, path).header(header::COOKIE, cookie);
    request.header(header::CONTENT_TYPE, "application/x-www-form-urlencoded").body(form).send().await.unwrap()
}

pub(crate) async fn page(server: &Server, path: &str, cookie: &str) -> Response {
    server.anonymous(Method::GET, path).header(header::COOKIE, cookie).send().await.unwrap()
}

/// The cookie and the CSRF token of a new session.
async fn sign_in(server: &Server) -> (String, String) {
    sign_in_with(server, TOKEN).await
}

pub(crate) async fn sign_in_with(server: &Server, token: &str) -> (String, String) {
    let answer = post(server, "/sign-in", "", format!("token=+{token}%0D%0A&next=/spend")).await;
    assert_eq!((answer.status().as_u16(), &answer.headers()[header::LOCATION]), (303, &"/spend".parse().unwrap()));
    let (cookie, attributes) = answer.headers()[header::SET_COOKIE].to_str().unwrap().split_once(';').unwrap();
    assert!(attributes.contains("HttpOnly") && attributes.contains("SameSite") && !cookie.contains(TOKEN));
    let home = page(server, "/projects", cookie).await.text().await.unwrap();
    let csrf_token = home.split_once(r#"name="csrf-token" content=""#).unwrap().1.split('"').next().unwrap();
    (cookie.to_owned(), csrf_token.to_owned())
}

#[tokio::test]
async fn a_session_outlives_a_restart_but_not_its_token() {
    let folder = Folder::with_config(config(""));
    let server = folder.serve(&[]).await;
    assert_eq!(post(&server, "/sign-in", "", "token=wrong".into()).await.status(), 403);
    let (cookie, csrf_token) = sign_in(&server).await;
    drop(server);

    let server = folder.serve(&[]).await;
    assert_eq!(page(&server, "/projects", &cookie).await.status(), 200);
    assert_eq!(page(&server, "/projects", &format!("{cookie}0")).await.status(), 303);
    assert_eq!(post(&server, "/sign-out", &cookie, String::new()).await.status(), 403);
    let signed_out = post(&server, "/sign-out", &cookie, format!("_csrf_token={csrf_token}")).await;
    assert!(signed_out.headers()[header::SET_COOKIE].to_str().unwrap().contains("Max-Age=0"));

    let without_the_scope = Folder::with_config(config("").replace(r#""web", "#, ""));
    assert_eq!(page(&without_the_scope.serve(&[]).await, "/projects", &cookie).await.status(), 303);
}

#[tokio::test]
async fn an_admin_changes_the_flags_in_a_form() {
    let folder = Folder::with_config(config(""));
    let server = folder.serve(&[]).await;
    let (cookie, csrf_token) = sign_in(&server).await;
    let form = |csrf_token: &str, days: &str| {
        format!(
            "_csrf_token={csrf_token}&bridge.run_retention_days={days}&bridge.heartbeat_interval_seconds=60\
             &bridge.command_ttl_minutes=15&insights.subcommand_programs=%22%3E%3Cb%3E"
        )
    };
    assert_eq!(post(&server, FLAGS, &cookie, form("wrong", "30")).await.status(), 403);
    for days in ["soon", "0", "-1"] {
        assert_eq!(post(&server, FLAGS, &cookie, form(&csrf_token, days)).await.status(), 422);
    }
    assert_eq!(server.get(FLAGS).await.1["bridge.run_retention_days"], 180);

    assert_eq!(post(&server, FLAGS, &cookie, form(&csrf_token, "+30")).await.status(), 303);
    let (_, flags) = server.get(FLAGS).await;
    assert_eq!((&flags["bridge.run_retention_days"], &flags["agent.push.enabled"]), (&30.into(), &false.into()));
    assert!(!page(&server, FLAGS, &cookie).await.text().await.unwrap().contains("<b>"));

    // A form that was shown at 180 days, and left alone there.
    let stale = form(&csrf_token, "180") + r#"&_shown={"bridge.run_retention_days":180}"#;
    assert_eq!(post(&server, FLAGS, &cookie, stale).await.status(), 303);
    assert_eq!(server.get(FLAGS).await.1["bridge.run_retention_days"], 30);
}

#[tokio::test]
async fn a_form_over_64_kib_is_refused() {
    let folder = Folder::with_config(config(""));
    let server = folder.serve(&[]).await;
    assert_eq!(post(&server, "/sign-in", "", format!("token={}", "x".repeat(64 * 1024))).await.status(), 413);
}

#[tokio::test]
async fn a_copy_of_the_cookie_ends_with_the_sign_out_also_across_a_restart() {
    let folder = Folder::with_config(config(""));
    let server = folder.serve(&[]).await;
    let ((cookie, csrf_token), (other, _)) = (sign_in(&server).await, sign_in(&server).await);
    post(&server, "/sign-out", &cookie, format!("_csrf_token={csrf_token}")).await;
    drop(server);

    let server = folder.serve(&[]).await;
    assert_eq!(page(&server, "/projects", &cookie).await.status(), 303);
    assert_eq!(page(&server, "/projects", &other).await.status(), 200);
}

#[tokio::test]
async fn two_servers_on_one_host_name_their_cookies_differently() {
    let mut names = Vec::new();
    for secret in ["ssss", "tttt"] {
        let folder = Folder::with_config(config("").replace("ssss", secret));
        names.push(sign_in(&folder.serve(&[]).await).await.0.split('=').next().unwrap().to_owned());
    }
    assert_ne!(names[0], names[1]);
}

#[tokio::test]
async fn the_form_asks_before_a_shorter_retention_deletes_runs() {
    use loupe_runs::{Project, Runs, report::StateReport, value::RunKey};
    let folder = Folder::with_config(config(""));
    let runs = Runs::new(loupe_runs_redb::RedbStore::open(folder.join("loupe-runs.redb")).unwrap());
    let project = Project::new(PROJECT.parse().unwrap(), ACCOUNT.parse().unwrap(), "Demo");
    let (then, report) = (runs.now().plus_seconds(-40 * 86_400), report("succeeded").to_string());
    let report = StateReport::from_json(report.as_bytes()).unwrap();
    runs.with_clock(then).report_state(&project, RunKey::random(), &report).await.unwrap();

    let server = folder.serve(&[]).await;
    let (cookie, csrf_token) = sign_in(&server).await;
    for (fields, status, days) in
        [("50", 303, 50), ("30", 409, 50), ("3&_delete_after=30", 409, 50), ("30&_delete_after=30", 303, 30)]
    {
        let others = "bridge.heartbeat_interval_seconds=60&bridge.command_ttl_minutes=15";
        let form = format!("_csrf_token={csrf_token}&{others}&bridge.run_retention_days={fields}");
        assert_eq!(post(&server, FLAGS, &cookie, form).await.status(), status, "{fields}");
        assert_eq!(server.get(FLAGS).await.1["bridge.run_retention_days"], days);
    }
}

#[tokio::test]
async fn a_browser_gets_a_page_for_a_wrong_address_and_its_only_project_at_the_door() {
    let folder = Folder::with_config(config(""));
    let server = folder.serve(&[]).await;
    let lost = server.anonymous(Method::GET, "/nowhere").header(header::ACCEPT, "text/html").send().await.unwrap();
    assert_eq!(lost.status(), 404);
    assert!(lost.text().await.unwrap().contains("Go to the home page"));
    let door = page(&server, "/", &sign_in(&server).await.0).await;
    assert_eq!(door.headers()[header::LOCATION], format!("/projects/{PROJECT}/worker-runs"));
}
