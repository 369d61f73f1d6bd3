//! The budgets' page and its form.

use super::{spend::priced_run, *};

const DAILY: &str = "_csrf_token=csrf-owner&name=Daily&limitUsd=%242.00&period=day&timeZone=UTC&labels=&action=block";

#[tokio::test]
async fn a_budget_is_set_shows_what_is_spent_and_is_removed() {
    let site = Site::new().await;
    assert_eq!(site.post("owner", "/budgets", DAILY).await.status, StatusCode::SEE_OTHER);
    priced_run(&site, "a", 1.7).await;
    assert!(site.page("/budgets").await.body.contains("Nearly used up"));
    priced_run(&site, "a", 0.3).await;
    assert!(site.page("/budgets").await.body.contains("Used up: stops runs"));

    let as_viewer = site.post("viewer", "/budgets/remove", "_csrf_token=csrf-viewer&name=Daily").await;
    assert_eq!(as_viewer.status, StatusCode::FORBIDDEN);
    for _click in 0..2 {
        assert_eq!(
            site.post("owner", "/budgets/remove", "_csrf_token=csrf-owner&name=Daily").await.status,
            StatusCode::SEE_OTHER
        );
    }
    assert!(site.runs.budgets(&site.project).await.unwrap().is_empty());
}

#[tokio::test]
async fn each_mistake_in_a_budget_is_named_and_what_was_typed_is_kept() {
    let site = Site::new().await;
    let form = DAILY.replace("%242.00", "0").replace("UTC", "Mars%2F%3Cb%3E");
    let page = site.post("owner", "/budgets", &form).await;
    assert_eq!(page.status, StatusCode::UNPROCESSABLE_ENTITY);
    for words in ["The limit ", "The time zone ", "value=\"Daily\"", "Mars/"] {
        assert!(page.body.contains(words), "{words}");
    }
    assert!(!page.body.contains("Mars/<b>"));
    assert!(site.runs.budgets(&site.project).await.unwrap().is_empty());
}
