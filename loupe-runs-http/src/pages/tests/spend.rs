//! Spend and experiments.

use super::*;

/// A run of a card of its own in the experiment `model`. Its one model is named [`MARKUP`].
pub(super) async fn priced_run(site: &Site, variant: &str, dollars: f64) {
    let tokens =
        json!({ "inputTokens": 1, "outputTokens": 1, "cacheReadTokens": 0, "cacheWriteTokens": 0, "costUsd": dollars });
    let report = json!({
        "bridgeId": site.bridge, "state": "succeeded", "at": site.runs.now(), "endedAt": site.runs.now(), "exitCode": 0,
        "output": "", "subjectType": "card", "subjectId": SubjectId::random(), "cardNumber": 1, "experiment": "model",
        "startedAt": site.runs.now(),
        "variant": variant, "requestedModel": MARKUP, "usage": { "source": "reported", "models": { MARKUP: tokens } },
    });
    let report = StateReport::from_json(report.to_string().as_bytes()).unwrap();
    site.runs.report_state(&site.project, RunKey::random(), &report).await.unwrap();
}

/// The target of the first link after `marker` in `page`.
fn link_after(page: &str, marker: &str) -> String {
    let (_, rest) = page.split_once(marker).unwrap();
    let (_, rest) = rest.split_once("href=\"").unwrap();
    let (link, _) = rest.split_once('"').unwrap();
    link.replace("&#38;", "&").replace("#breakdown", "")
}

#[tokio::test]
async fn the_spend_page_sums_its_period_and_marks_a_lower_bound() {
    let site = Site::new().await;
    priced_run(&site, "a", 1.25).await;
    site.clock.advance_seconds(10 * 86_400);
    priced_run(&site, "a", 2.5).await;
    let page = site.page("/spend").await.body;
    assert!(page.contains("$3.75") && !page.contains("lower bound:") && !page.contains("<script>"));
    assert!(!site.page("/spend?days=7").await.body.contains("$3.75"));

    site.failed_run("").await;
    assert!(site.page("/spend").await.body.contains("A lower bound: 1 run with no usage"));
    assert_eq!(site.get("owner", "/spend?days=0", &[]).await.status, StatusCode::UNPROCESSABLE_ENTITY);
}

#[tokio::test]
async fn every_group_of_spend_can_be_reached_and_leads_to_its_runs() {
    let site = Site::new().await;
    for _ in 0..21 {
        priced_run(&site, "a", 1.25).await;
        site.clock.advance_seconds(40 * 86_400);
    }
    site.failed_run("").await;
    let first = site.page("/spend?days=all&groupBy=month,model&variant=a").await.body;
    assert!(first.contains("Cost by month</h2>") && first.contains("21 in all"));
    let last = site.page(&format!("/spend{}", link_after(&first, "rel=\"next\""))).await.body;
    let runs = link_after(&last, "<table class=\"shares\">");
    let runs = site.page(&runs[runs.find("/worker-runs").unwrap()..]).await.body;
    assert_eq!(runs.matches("class=\"run-link\"").count(), 1);

    assert_eq!(site.page("/spend?days=all&groupBy=month&variant=a&format=csv").await.body.lines().count(), 22);
    assert!(site.page("/spend?days=all&projects=all").await.body.contains("Spend across 1 project"));
}

#[tokio::test]
async fn a_comparison_names_a_winner_only_from_five_cards_an_arm() {
    let site = Site::new().await;
    for cards in 1..=5 {
        priced_run(&site, "cheap", 1.0).await;
        priced_run(&site, "dear", 9.0).await;
        let page = site.page("/experiments/model").await.body.to_lowercase();
        assert_eq!(page.matches("not enough evidence").count(), if cards < 5 { 4 } else { 3 }, "of four metrics");
        assert!(!page.contains("<script>"));
    }
    assert!(site.page("/experiments").await.body.contains(&format!("{}/experiments/model", site.base)));
    assert_eq!(site.get("owner", "/experiments/other", &[]).await.status, StatusCode::NOT_FOUND);
}

#[tokio::test]
async fn the_first_screen_has_the_cost_of_the_browsers_day_and_month_against_the_budget() {
    let site = Site::new().await;
    let budget = loupe_runs::record::Budget::from_json(br#"{"limitUsd": 10, "period": "month"}"#).unwrap();
    site.runs.set_budget(&site.project, "Monthly".parse().unwrap(), budget).await.unwrap();
    priced_run(&site, "a", 1.25).await;
    site.clock.advance_seconds(6 * 3600);
    priced_run(&site, "a", 2.5).await;
    for (zone, today) in [("UTC", "$3.75"), ("Asia/Tokyo", "$2.50"), ("Mars", "$3.75")] {
        let page = site.get("owner", "/worker-runs", &[("cookie", &format!("loupe_runs_zone={zone}"))]).await.body;
        let figures: Vec<_> =
            page.split("tile-value").skip(1).filter_map(|rest| rest.split(['>', '<']).nth(1)).collect();
        assert_eq!(figures, ["0", "0", today, "$3.75"]);
        assert!(page.contains("37% of the budget of $10.00"));
    }
}

#[tokio::test]
async fn a_wrong_zone_is_named_and_the_form_is_kept() {
    let page = Site::new().await.get("owner", "/spend?timeZone=Mars&from=2026-09-01&label=repo:site", &[]).await;
    assert_eq!((page.status, page.body.contains("IANA name")), (StatusCode::UNPROCESSABLE_ENTITY, true));
    assert!(
        ["Mars", "2026-09-01", "repo:site"].iter().all(|typed| page.attributes("value").contains(&(*typed).into()))
    );
}

#[tokio::test]
async fn with_three_variants_the_pairs_that_overlap_are_named() {
    let site = Site::new().await;
    for dollars in [1.0, 1.1, 1.2, 1.3, 1.4] {
        priced_run(&site, "a", dollars).await;
        priced_run(&site, "b", dollars + 0.01).await;
        priced_run(&site, "c", dollars + 50.0).await;
    }
    assert!(site.page("/experiments/model").await.body.contains("The intervals of a and b overlap"));
}
