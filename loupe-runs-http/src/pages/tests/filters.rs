//! A search or a filter finds what is there, and means the same to each reader.

use loupe_runs::report::OutputReport;

use super::*;

fn row_count(page: &Answer) -> usize {
    page.attributes("data-state").len()
}

#[tokio::test]
async fn a_search_offers_the_logs_and_finds_a_phrase_in_them() {
    let site = Site::new().await;
    let (_, key) = site.run(site.report(State::Running)).await;
    site.failed_run("other words").await;
    // The phrase lies across two pages of the log.
    let text = format!("{}Disk  full\n", "x".repeat((256 << 10) - 3));
    site.runs.report_output(&site.project, key, &OutputReport::new(site.bridge, 0, text)).await.unwrap();

    let page = site.page("/worker-runs?search=%22disk+full%22").await;
    assert!(row_count(&page) == 0 && page.body.contains("inLogs=true"));
    assert_eq!(row_count(&site.page("/worker-runs?search=%22disk+full%22&inLogs=true").await), 1);
    assert_eq!(row_count(&site.page("/worker-runs?search=disk+empty&inLogs=true").await), 0);
    assert_eq!(row_count(&site.page("/worker-runs?search=disk&inLogs=true&state=failed").await), 0);
}

#[tokio::test]
async fn a_filter_by_dates_gets_its_zone_into_the_address() {
    let site = Site::new().await;
    let zone = [("cookie", "loupe_runs_zone=Asia/Tokyo")];
    let sent = site.get("owner", "/worker-runs?endedAfter=2026-09-13&timeZone=", &zone).await;
    assert!(sent.header(header::LOCATION).ends_with("/worker-runs?endedAfter=2026-09-13&timeZone=Asia%2FTokyo"));
    assert_eq!(site.get("owner", "/worker-runs?state=failed&timeZone=", &zone).await.status, StatusCode::OK);
}

#[tokio::test]
async fn until_a_day_takes_that_day_and_a_reversed_period_is_named_by_its_field() {
    let site = Site::new().await;
    site.failed_run("").await;
    assert_eq!(row_count(&site.page("/worker-runs?receivedAfter=2026-09-13&receivedBefore=2026-09-13").await), 1);
    assert_eq!(row_count(&site.page("/worker-runs?endedBefore=2026-09-12").await), 0);
    for path in ["/spend?from=2026-09-13&to=2026-09-13", "/worker-runs?endedAfter=2026-09-13&endedBefore=2026-09-12"] {
        let page = site.get("owner", path, &[]).await;
        assert_eq!(page.status, StatusCode::UNPROCESSABLE_ENTITY);
        assert!(page.body.contains("This must be later than the start of its period.</small>"), "{path}");
    }
}

#[tokio::test]
async fn a_page_about_cost_names_each_mistake_once() {
    let site = Site::new().await;
    for (path, mistake) in [
        ("/spend?cardNumber=seven", "cardNumber must be an integer"),
        ("/sessions?timeZone=Mars", "timeZone is &#34;Mars&#34;"),
        ("/savings?from=today", "from is &#34;today&#34;"),
    ] {
        assert_eq!(site.get("owner", path, &[]).await.body.matches(mistake).count(), 1, "{path}");
    }
}

#[tokio::test]
async fn a_label_and_a_cause_are_found_as_the_page_shows_them() {
    let site = Site::new().await;
    let mut labels = Labels::new();
    labels.insert("repo".parse().unwrap(), "site".parse().unwrap()).unwrap();
    site.run(site.report(State::Stopped).labels(&labels).cause(Cause::usage_limit())).await;
    let page = site.page("/worker-runs?label=repo%3A+site&cause=Usage+limit&state=Stopped").await;
    assert!(row_count(&page) == 1 && page.body.contains("?label=repo%3Asite"));
}

#[tokio::test]
async fn a_list_whose_runs_are_swept_says_so() {
    let site = Site::new().await;
    site.failed_run("").await;
    site.clock.advance_seconds(400 * 86_400);
    site.runs.purge_expired(drop).await.unwrap();
    assert!(site.page("/worker-runs?state=failed").await.body.contains("1 run that cannot be listed"));
    assert!(site.page("/worker-runs?state=lost").await.body.contains("No run matches"));
}

#[tokio::test]
async fn spend_has_this_week_and_a_split_by_day_within_a_group() {
    let site = Site::new().await;
    site.failed_run("").await;
    let links = site.page("/spend?groupBy=state").await.attributes("href").concat();
    assert!(links.contains("from=2026-09-07&#38;to=2026-09-14") && links.contains("groupBy=state%2Cday"), "{links}");
    let file = site.page("/spend?groupBy=label:repo,day&format=csv").await;
    assert!(file.header(header::CONTENT_DISPOSITION).contains("spend-by-repo-day-2026-09-13.csv"));
    assert!(file.body.starts_with('\u{feff}'));
}
