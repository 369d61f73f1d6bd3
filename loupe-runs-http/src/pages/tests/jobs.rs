//! The page of jobs.

use loupe_runs::record::Schedule;

use super::*;

#[tokio::test]
async fn a_missed_job_is_on_the_first_page_until_it_is_removed() {
    let site = Site::new().await;
    let schedule = Schedule::new("@daily".parse().unwrap());
    site.runs.jobs().expect(&site.project, "<b>nightly".parse().unwrap(), schedule).await.unwrap();
    assert!(!site.page("/worker-runs").await.body.contains("missed-jobs"));

    let in_two_days = site.runs.now().plus_seconds(2 * 86_400);
    site.runs.clone().with_clock(in_two_days).jobs().check().await.unwrap();
    for (page, words) in [("/worker-runs", "1 job missed"), ("/jobs", ">Missed<")] {
        let body = site.page(page).await.body;
        assert!(body.contains(words) && body.contains("nightly") && !body.contains("<b>nightly"), "{body}");
    }

    let remove = |who: &str| format!("_csrf_token=csrf-{who}&name=%3Cb%3Enightly");
    assert_eq!(site.post("viewer", "/jobs/remove", &remove("viewer")).await.status, StatusCode::FORBIDDEN);
    assert_eq!(site.post("owner", "/jobs/remove", &remove("owner")).await.status, StatusCode::SEE_OTHER);
    assert!(site.page("/jobs").await.body.contains("No jobs yet"));
}
