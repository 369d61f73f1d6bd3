//! The list, a run, a card and the bridges.

use super::*;

#[tokio::test]
async fn text_from_users_is_text_and_nothing_is_inline() {
    let site = Site::new().await;
    let (run, key) = site.failed_run(&format!("\u{1b}[31m{MARKUP}")).await;
    let call = ToolCall::new(1.try_into().unwrap(), MARKUP.parse().unwrap(), site.runs.now());
    site.runs.reports().tool_calls(&site.project, key, ToolCallBatch::new(vec![call])).await.unwrap();
    let text: String = form_urlencoded::byte_serialize(MARKUP.as_bytes()).collect();
    for path in site.pages(run).into_iter().chain([format!("/worker-runs?search={text}&model={text}")]) {
        let page = site.page(&path).await;
        for banned in ["<script>", "<style", " style=", "\u{1b}"] {
            assert!(!page.body.contains(banned), "{path} holds {banned:?}");
        }
        assert!(page.header(header::CONTENT_SECURITY_POLICY).starts_with("default-src 'none'"));
    }
    let escaped = "<pre id=\"output\">&#34;&#39;&#62;&#60;script&#62;alert(1)";
    assert!(site.page(&format!("/worker-runs/{run}")).await.body.contains(escaped));
}

#[tokio::test]
async fn a_run_without_a_card_is_known_by_its_title_labels_and_cause() {
    let site = Site::new().await;
    let job = Subject::new("job".parse().unwrap(), SubjectId::random(), None).unwrap();
    let mut labels = Labels::new();
    for (key, value) in [("job", "nightly"), ("repo", MARKUP)] {
        labels.insert(key.parse().unwrap(), value.parse().unwrap()).unwrap();
    }
    let report = StateReport::builder(site.bridge, job, State::Stopped, site.runs.now()).labels(&labels);
    let cause = Cause::usage_limit().with_message(MARKUP);
    let (run, _) = site.run(report.title(format!("Mend {MARKUP}").parse().unwrap()).cause(cause)).await;
    let (other, _) = site.failed_run("").await;

    let page = site.page(&format!("/worker-runs/{run}")).await;
    for page in [&page, &site.page("/worker-runs").await] {
        assert!(
            page.body.contains(">Mend &#34;") && page.body.contains("Usage limit") && !page.body.contains("<script>")
        );
    }
    let by_label: Vec<_> = page.attributes("href").into_iter().filter(|link| link.contains("?label=")).collect();
    assert_eq!(by_label.len(), 2);
    for link in by_label {
        let list = site.send(Request::get(link), "owner", "").await.body;
        assert!(list.contains(&run.to_string()) && !list.contains(&other.to_string()));
    }
    assert!(site.page("/spend").await.body.contains(">nightly</a>"));
}

#[tokio::test]
async fn every_link_asset_and_form_stays_under_the_prefix_and_works() {
    let site = Site::new().await;
    let (run, _) = site.run(site.report(State::Running)).await;
    for path in site.pages(run) {
        let page = site.page(&path).await;
        let links = [page.attributes("href"), page.attributes("src")].concat();
        for link in links.iter().filter(|link| link.starts_with('/') && *link != "/") {
            assert_eq!(site.send(Request::get(link), "owner", "").await.status, StatusCode::OK, "{link}");
        }
        assert!(!page.attributes("action").is_empty(), "{path}");
        for action in page.attributes("action") {
            let answer = site.send(Request::post(&action), "owner", "_csrf_token=csrf-owner").await;
            assert!(answer.header(header::LOCATION).starts_with(&site.base), "{action}");
        }
    }
}

#[tokio::test]
async fn a_page_needs_a_person_who_may_view_the_project() {
    let site = Site::new().await;
    let (run, _) = site.run(site.report(State::Running)).await;
    for path in site.pages(run) {
        let signed_out = site.get("nobody", &path, &[]).await;
        assert_eq!(signed_out.header(header::LOCATION), format!("/login#{}{path}", site.base));
        assert_eq!(site.get("stranger", &path, &[]).await.status, StatusCode::NOT_FOUND);

        let viewed = site.get("viewer", &path, &[]).await;
        assert_eq!((viewed.status, viewed.attributes("action")), (StatusCode::OK, vec![]));

        let failing = site.get("failing", &path, &[]).await;
        assert_eq!((failing.status, failing.body.contains("locked")), (StatusCode::SERVICE_UNAVAILABLE, false));
    }
}

#[tokio::test]
async fn a_control_needs_a_manager_and_their_own_csrf_token() {
    let site = Site::new().await;
    let (run, _) = site.run(site.report(State::Running)).await;
    let stop = format!("/worker-runs/{run}/stop");
    let oversized = format!("_csrf_token=csrf-owner&padding={}", "x".repeat(20_000));
    for (person, form) in [
        ("nobody", "_csrf_token=csrf-nobody"),
        ("stranger", "_csrf_token=csrf-stranger"),
        ("viewer", "_csrf_token=csrf-viewer"),
        ("owner", "_csrf_token=csrf-manager"),
        ("owner", "_csrf_token="),
        ("owner", &oversized),
    ] {
        assert_eq!(site.post(person, &stop, form).await.status, StatusCode::FORBIDDEN, "{person} {form:.30}");
    }
    let in_the_url = site.post("owner", &format!("{stop}?_csrf_token=csrf-owner"), "").await;
    assert_eq!(in_the_url.status, StatusCode::FORBIDDEN);
    assert!(!site.has_pending_command(run).await);

    let answer = site.post("manager", &stop, "_csrf_token=csrf-manager").await;
    assert_eq!(answer.header(header::LOCATION), format!("{}/worker-runs?search={run}", site.base));
    assert!(site.has_pending_command(run).await);
}

#[tokio::test]
async fn a_refusal_is_shown_once_and_a_refresh_does_not_use_it_up() {
    let site = Site::new().await;
    let (run, _) = site.failed_run("").await;
    let refused = site.post("owner", &format!("/worker-runs/{run}/stop"), "_csrf_token=csrf-owner").await;
    let cookie = format!("other=1; {}", refused.header(header::SET_COOKIE).split(';').next().unwrap());

    let refresh = site.get("owner", "/worker-runs", &[("cookie", &cookie), ("loupe-refresh", "1")]).await;
    assert!(!refresh.body.contains("role=\"alert\"") && !refresh.headers.contains_key(header::SET_COOKIE));

    let page = site.get("owner", "/worker-runs", &[("cookie", &cookie)]).await;
    assert!(page.body.contains("role=\"alert\">Only a queued or running run can stop"));
    assert!(page.header(header::SET_COOKIE).contains("Max-Age=0"));

    let forged = site.get("owner", "/worker-runs", &[("cookie", "loupe_runs_notice=call-this-number")]).await;
    assert!(!forged.body.contains("role=\"alert\""));
}

#[tokio::test]
async fn a_page_answers_304_until_it_changes() {
    let site = Site::new().await;
    site.run(site.report(State::Running)).await;
    let first = site.page("/worker-runs").await;
    let weakened = format!("W/{}", first.header(header::ETAG));
    let cached = [("if-none-match", weakened.as_str())];

    site.clock.advance_seconds(30);
    let same = site.get("owner", "/worker-runs", &cached).await;
    assert_eq!((same.status, same.body.as_str()), (StatusCode::NOT_MODIFIED, ""));

    site.run(site.report(State::Queued)).await;
    assert_eq!(site.get("owner", "/worker-runs", &cached).await.status, StatusCode::OK);
}

#[tokio::test]
async fn a_state_that_depends_on_the_bridge_says_so() {
    let site = Site::new().await;
    site.run(site.report(State::Queued)).await;
    assert!(!site.page("/worker-runs").await.body.contains("Waiting: bridge paused"));
    site.heartbeat(true).await;
    assert!(site.page("/worker-runs").await.body.contains("Waiting: bridge paused"));

    site.clock.advance_seconds(600);
    site.runs.time_out_runs().await.unwrap();
    let page = site.page("/worker-runs").await.body;
    assert!(page.contains("may still be running. Last heartbeat <time") && page.contains("10 min ago"));
}

#[tokio::test]
async fn unknown_usage_never_reads_as_free() {
    let site = Site::new().await;
    let (run, _) = site.failed_run("").await;
    for path in &site.pages(run)[..3] {
        let page = site.page(path).await.body;
        assert!(page.contains("Unknown") && !page.contains("$0.00"), "{path}");
    }
}

#[tokio::test]
async fn a_figure_that_was_not_reported_is_unknown_and_one_that_is_yet_to_come_is_a_dash() {
    let site = Site::new().await;
    let (timed_out, _) = site.run(site.report(State::Running)).await;
    site.clock.advance_seconds(600);
    site.runs.time_out_runs().await.unwrap();
    let (queued, _) = site.run(site.report(State::Queued)).await;
    for (run, figure) in [(timed_out, "Unknown"), (queued, "–")] {
        let page = site.page(&format!("/worker-runs/{run}")).await.body;
        assert_eq!(page.matches(&format!("tile-value\">{figure}<")).count(), 4, "{figure}");
    }
}

#[tokio::test]
async fn the_button_that_cancels_a_command_names_it() {
    let site = Site::new().await;
    let (run, _) = site.run(site.report(State::Running)).await;
    site.runs.control(&site.project, run, loupe_runs::record::Control::Stop).await.unwrap();
    assert!(site.page("/worker-runs").await.body.contains(">Cancel stop</button>"));
}

#[tokio::test]
async fn a_member_without_runs_is_told_how_to_start_though_others_have_runs() {
    let site = Site::new().await;
    site.failed_run("").await;
    let page = site.get("member", "/worker-runs", &[]).await.body;
    assert!(page.contains("No runs of yours yet") && page.contains("loupe-runs run --"));
}

#[tokio::test]
async fn a_bad_filter_is_named_and_what_was_typed_is_kept() {
    let site = Site::new().await;
    let path = "/worker-runs?cardNumber=seven&search=flaky";
    let page = site.get("owner", path, &[]).await;
    let refreshed = site.get("owner", path, &[("if-none-match", page.header(header::ETAG))]).await;
    assert_eq!(refreshed.status, StatusCode::NOT_MODIFIED);
    assert_eq!(page.status, StatusCode::UNPROCESSABLE_ENTITY);
    assert!(page.body.contains("cardNumber must be an integer"));
    assert!(["seven", "flaky"].iter().all(|typed| page.attributes("value").contains(&(*typed).to_owned())));
}

#[tokio::test]
async fn a_run_behind_thousands_is_on_the_first_page_of_its_search() {
    let site = Site::new().await;
    let (run, _) = site.failed_run("a needle").await;
    for _ in 0..4100 {
        site.run(site.report(State::Replaced)).await;
    }
    let row = format!("id=\"run-{run}\"");
    for search in [&run.to_string(), "needle"] {
        assert!(site.page(&format!("/worker-runs?search={search}")).await.body.contains(&row));
    }
}

#[tokio::test]
async fn the_chart_of_very_many_calls_is_bounded_and_leads_on() {
    let site = Site::new().await;
    let (run, key) = site.failed_run("").await;
    let call =
        |seq| ToolCall::new(i64::try_into(seq).unwrap(), "Bash".parse().unwrap(), site.runs.now().plus_seconds(seq));
    for batch in 0..5 {
        let calls = (1..=500).map(|seq| call(batch * 500 + seq)).collect();
        site.runs.reports().tool_calls(&site.project, key, ToolCallBatch::new(calls)).await.unwrap();
    }
    let first = site.page(&format!("/worker-runs/{run}")).await;
    assert!(first.body.contains("Calls 1 to 2000") && first.body.len() < 30_000);
    let next_page = first.attributes("href").into_iter().find(|link| link.contains("cursor=")).unwrap();
    assert!(site.page(&format!("/worker-runs/{run}{next_page}")).await.body.contains("Calls 2001 to 2500"));
}

#[tokio::test]
async fn a_command_that_fails_and_a_control_that_is_not_offered_say_why() {
    let site = Site::new().await;
    let (run, key) = site.failed_run("error: no such crate\nSummary: 0 errors fixed\nCleaning up").await;
    let page = format!("/worker-runs/{run}");
    assert!(site.page("/worker-runs").await.attributes("title").contains(&"error: no such crate".to_owned()));
    assert!(site.get("viewer", &page, &[]).await.body.contains("is not offered. That needs the scope"));

    let resume = site.runs.control(&site.project, run, loupe_runs::record::Control::Resume).await.unwrap();
    let refusal = loupe_runs::report::CommandAnswer::refused(Some("Its folder is gone".parse().unwrap()));
    site.runs.bridges().answer_command(site.project.owner, site.bridge, resume.id, &refusal).await.unwrap();
    for path in [&page, "/worker-runs"] {
        let body = site.page(path).await.body;
        assert!(body.contains("Resume did not happen.") && body.contains("refused: Its folder is gone"), "{path}");
    }
    let (successor, _) = site.run(site.report(State::Running).continues(key)).await;
    let body = site.page(&page).await.body;
    assert!(body.contains(&format!("{successor}\">Open the run that continues it")) && !body.contains("/resume"));
}

#[tokio::test]
async fn a_bridge_that_lives_as_long_as_its_runs_is_not_online_without_one() {
    let site = Site::new().await;
    let mut heartbeat = Heartbeat::new(vec![site.project.id], "1".parse().unwrap());
    heartbeat.capabilities = Some(vec!["per-run".parse().unwrap()]);
    site.runs.bridges().heartbeat(site.project.owner, site.bridge, &heartbeat, &[site.project.id]).await.unwrap();
    assert!(!site.page("/agents").await.body.contains("Online"));
    site.run(site.report(State::Running)).await;
    assert!(site.page("/agents").await.body.contains("Online"));
}

#[tokio::test]
async fn a_runs_page_shows_its_dearest_requests_as_text_and_pages_through_the_others() {
    use loupe_runs::{
        record::{Request, TokenCounts},
        report::RequestBatch,
        value::MicroUsd,
    };

    let site = Site::new().await;
    let (run, key) = site.failed_run("").await;
    let requests = (1..=2501).map(|seq: u32| {
        let mut request =
            Request::new(seq.try_into().unwrap(), site.runs.now(), "<b>".parse().unwrap(), TokenCounts::new(1, 1));
        request.cost = Some(MicroUsd::new(if seq == 77 { 5_000_000 } else { 10 }));
        request
    });
    site.runs
        .reports()
        .requests(&site.project, key, &RequestBatch::new(site.bridge, requests.collect()))
        .await
        .unwrap();

    let path = format!("/worker-runs/{run}");
    let page = site.page(&path).await.body;
    assert!(
        page.contains("1 to 2500 of 2,501 requests") && page.contains("Request 77: $5.00") && !page.contains("<b>")
    );
    assert!(page.contains("?requestsFrom=c9c4#requests"));
    assert!(site.page(&format!("{path}?requestsFrom=c9c4")).await.body.contains(r#"id="request-2501""#));
}
