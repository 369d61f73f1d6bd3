//! A run's log, and deleting it with the run.

use loupe_runs::report::OutputReport;

use super::*;

async fn write(site: &Site, key: RunKey, offset: usize, text: &str) {
    site.runs.report_output(&site.project, key, &OutputReport::new(site.bridge, offset as u64, text)).await.unwrap();
}

#[tokio::test]
async fn a_page_has_the_end_of_a_log_and_following_it_sends_only_what_is_new() {
    let site = Site::new().await;
    let (run, key) = site.run(site.report(State::Running)).await;
    let lines = "the first line\n".to_owned() + &"filler\n".repeat(5_000);
    write(&site, key, 0, &lines).await;
    write(&site, key, lines.len(), &lines.replace("first", "later")).await;
    let path = format!("/worker-runs/{run}");
    let page = site.page(&path).await;
    assert!(page.body.contains("the later line") && !page.body.contains("the first line"));
    assert!(site.page(&format!("{path}?logFrom=0")).await.body.contains("the first line"));

    write(&site, key, 2 * lines.len(), &format!("\u{1b}[1m{MARKUP}\r\n")).await;
    assert!(!site.page(&path).await.body.contains("<script>"));
    assert!(!site.get("owner", &path, &[("loupe-refresh", "1")]).await.body.contains("filler"));
    let more = site.page(&format!("{path}/log?offset={}", page.attributes("data-next")[0])).await;
    assert_eq!(serde_json::from_str::<serde_json::Value>(&more.body).unwrap()["text"], format!("␛[1m{MARKUP}\n"));
}

#[tokio::test]
async fn only_a_manager_deletes_a_run_and_a_second_click_is_no_error() {
    let site = Site::new().await;
    let (run, _) = site.failed_run("a leaked secret").await;
    let path = format!("/worker-runs/{run}");
    assert!(!site.get("viewer", &path, &[]).await.body.contains("/delete"));
    assert_eq!(
        site.post("viewer", &format!("{path}/delete"), "_csrf_token=csrf-viewer").await.status,
        StatusCode::FORBIDDEN
    );
    for _click in 0..2 {
        let answer = site.post("manager", &format!("{path}/delete"), "_csrf_token=csrf-manager").await;
        assert_eq!(answer.header(header::LOCATION), format!("{}/worker-runs", site.base));
    }
    assert_eq!(site.get("owner", &path, &[]).await.status, StatusCode::NOT_FOUND);
}
