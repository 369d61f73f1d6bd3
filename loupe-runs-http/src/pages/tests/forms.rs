//! A form keeps what was typed, and a page does not contradict itself about what happened.

use loupe_runs::record::Control;

use super::*;

const BUDGET: &str = "_csrf_token=csrf-owner&limitUsd=5&period=day&action=alert&timeZone=UTC";

async fn budget_names(site: &Site) -> Vec<String> {
    site.runs.budgets(&site.project).await.unwrap().iter().map(|status| status.name.to_string()).collect()
}

#[tokio::test]
async fn a_budget_with_two_values_of_a_label_is_refused_and_one_that_matches_nothing_is_marked() {
    let site = Site::new().await;
    let refused = site.post("owner", "/budgets", &format!("{BUDGET}&name=a&labels=repo:x%0Arepo:y")).await;
    assert!(refused.body.contains("autofocus><strong>Nothing was saved.</strong> A run has only one repo"));
    assert_eq!(budget_names(&site).await, [""; 0]);

    site.post("owner", "/budgets", &format!("{BUDGET}&name=a&labels=repo:+x")).await;
    assert!(site.page("/budgets").await.body.contains("No run has had these labels"));
}

#[tokio::test]
async fn a_renamed_budget_stays_one_and_the_next_page_confirms_it_once() {
    let site = Site::new().await;
    site.post("owner", "/budgets", &format!("{BUDGET}&name=old")).await;
    let saved = site.post("owner", "/budgets", &format!("{BUDGET}&name=new&formerName=old")).await;
    assert_eq!(budget_names(&site).await, ["new"]);

    let cookie = saved.header(header::SET_COOKIE).split(';').next().unwrap();
    let page = site.get("owner", "/budgets", &[("cookie", cookie)]).await;
    assert_eq!(page.body.matches("The budget is saved.").count(), 1);
    assert!(page.header(header::SET_COOKIE).contains("Max-Age=0"));
    assert!(site.page("/audit").await.body.contains("the budget old"));
}

#[tokio::test]
async fn a_dismissal_leads_back_to_its_list_and_never_off_the_project() {
    let site = Site::new().await;
    let (run, _) = site.failed_run("").await;
    let list = format!("{}/worker-runs?needsAttention=true", site.base);
    let by_id = format!("{}/worker-runs?search={run}", site.base);
    for (referrer, target) in [(format!("http://runs.test{list}"), list), ("http://other.test/x".into(), by_id)] {
        let request = Request::post(format!("{}/worker-runs/{run}/dismiss", site.base)).header("referer", referrer);
        assert_eq!(site.send(request, "owner", "_csrf_token=csrf-owner").await.header(header::LOCATION), target);
    }
}

#[tokio::test]
async fn a_run_whose_wrapper_was_killed_reads_as_failed_and_not_as_timed_out() {
    let site = Site::new().await;
    let failed = site.report(State::Failed).exit_code(1.try_into().unwrap()).ended_at(site.runs.now());
    let (run, key) = site.run(site.report(State::Running)).await;
    site.runs.control(&site.project, run, Control::Stop).await.unwrap();
    site.clock.advance_seconds(300);
    site.runs.time_out_runs().await.unwrap();
    site.runs.report_state(&site.project, key, &failed.output("".parse().unwrap()).build().unwrap()).await.unwrap();

    let page = site.page(&format!("/worker-runs/{run}")).await.body;
    assert!(!page.contains("Timed out") && !page.contains("id=\"pending\""));
    assert!(page.contains("The run ended first"));
    assert!(page.find("Its bridge went quiet").unwrap() < page.rfind("<strong>Failed").unwrap());
}

#[tokio::test]
async fn a_wrapper_is_asked_for_no_resume() {
    let site = Site::new().await;
    let mut heartbeat = Heartbeat::new(vec![site.project.id], "1".parse().unwrap());
    heartbeat.capabilities = Some(vec!["commands".parse().unwrap(), "per-run".parse().unwrap()]);
    site.runs.bridges().heartbeat(site.project.owner, site.bridge, &heartbeat, &[site.project.id]).await.unwrap();
    let (run, _) = site.run(site.report(State::Stopped).cause(Cause::budget())).await;

    let page = site.page(&format!("/worker-runs/{run}")).await.body;
    assert!(
        page.contains("A wrapper lives only as long as its run")
            && page.contains("/dismiss")
            && !page.contains("/resume")
    );
}

#[tokio::test]
async fn alerts_that_do_not_arrive_are_named_to_those_who_can_act() {
    let site = Site::new().await;
    // The setting is shared with every clone of the service.
    let _ = site.runs.clone().with_alerts(["chat"]);
    site.failed_run("").await;
    assert!(!site.page("/worker-runs").await.body.contains("Alerts do not arrive"));
    site.clock.advance_seconds(120);
    assert!(site.page("/worker-runs").await.body.contains("Alerts do not arrive"));
    assert!(!site.get("viewer", "/worker-runs", &[]).await.body.contains("Alerts do not arrive"));
}
