//! A person in a real browser, a bridge and the server, together.

use loupe_runs::{
    record::CommandKind,
    report::{CommandAnswer, Heartbeat, OutputReport, ProgressReport, StateReport},
    value::*,
};
use loupe_runs_bridge::client::Client;
use serde_json::json;

use crate::support::{
    BRIDGE, Browser, Folder, PROJECT, Server, TOKEN, config, eventually, now, report, run_path, wait_until,
};

const SCRIPT: &str = "<script>document.title = 'ran'</script>";

#[tokio::test]
async fn a_person_signs_in_stops_a_command_and_deletes_it_with_the_keyboard_in_a_narrow_window() {
    let Some(browser) = Browser::start().await else { return };
    let folder = Folder::with_config(config(""));
    let server = folder.serve(&[]).await;
    let bridge = run_until_stopped(Client::new(server.origin.parse().unwrap(), TOKEN).unwrap());

    let person = async {
        browser.narrow().await;
        browser.open(&format!("{}/projects/{PROJECT}/worker-runs", server.origin)).await;
        browser.type_into("[name=token]", TOKEN).await;
        browser.tab_to_and_enter("button").await;

        browser.find("[data-zone='Asia/Tokyo']").await;
        browser.find("tr[data-state=running]").await;
        browser.evaluate("window.isTheSamePage = true").await;
        browser.tab_to_and_enter("form[action$='/stop'] button").await;
        browser.find("tr[data-state=stopped]").await;
        assert_eq!(browser.evaluate("window.isTheSamePage").await, true);

        browser.tab_to_and_enter("a.run-link").await;
        browser.find("pre").await;
        assert!(browser.evaluate("document.querySelector('pre').innerText").await.as_str().unwrap().contains(SCRIPT));
        assert_ne!(browser.evaluate("document.title").await, "ran");

        browser.tab_to_and_enter("#delete > button").await;
        browser.tab_to_and_enter(":popover-open .danger").await;
        browser.find("#list .empty").await;
        assert_eq!(browser.console_warnings().await, json!([]));
    };
    tokio::join!(bridge, person);
}

#[tokio::test]
async fn no_page_scrolls_sideways_in_a_narrow_window() {
    let Some(browser) = Browser::start().await else { return };
    let folder = Folder::with_config(config(""));
    let server = folder.serve(&["--demo"]).await;
    let long_name = "w".repeat(60);
    let budget = json!({ "limitUsd": 1, "period": "day", "labels": { "repo": long_name } });
    assert_eq!(server.put(&format!("/api/projects/demo/budgets/{long_name}"), &budget).await.status, 200);
    browser.narrow().await;
    sign_in(&browser, &server, "").await;

    let project = format!("{}/projects/{PROJECT}", server.origin);
    let tabs = browser.evaluate("[...document.querySelectorAll('.tabs a')].map(tab => tab.href)").await;
    let mut pages: Vec<String> = serde_json::from_value(tabs).unwrap();
    pages.push(format!("{project}/digest"));
    for (list, link) in
        [("worker-runs?order=cost", ".run-link"), ("sessions", ".run-link"), ("experiments", "footer a")]
    {
        browser.open(&format!("{project}/{list}")).await;
        let first = browser.evaluate(&format!("document.querySelector('{link}').href")).await;
        pages.push(first.as_str().unwrap().to_owned());
    }

    for page in pages {
        browser.open(&page).await;
        browser.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)").await;
        let overflow = "document.documentElement.scrollWidth - document.documentElement.clientWidth";
        assert_eq!(browser.evaluate(overflow).await, 0, "{page}");
    }
    assert_eq!(browser.console_warnings().await, json!([]));
}

#[tokio::test]
async fn removing_a_schedule_does_not_leave_the_focus_on_the_button_of_another_job() {
    let Some(browser) = Browser::start().await else { return };
    let folder = Folder::with_config(config(""));
    let server = folder.serve(&[]).await;
    for job in ["first", "second"] {
        server.put(&format!("/api/projects/demo/jobs/{job}"), &json!({ "cron": "@daily" })).await;
    }
    sign_in(&browser, &server, "").await;

    browser.tab_to_and_enter(".tabs [href$=jobs]").await;
    browser.tab_to_and_enter("#job-first td > button").await;
    browser.tab_to_and_enter(":popover-open .danger").await;
    browser.wait_until("!document.getElementById('job-first') && document.activeElement.id == 'jobs'").await;
    browser.find("#job-second td > button").await;
}

#[tokio::test]
async fn a_log_grows_in_place_and_scrolls_only_for_a_reader_at_its_end() {
    let Some(browser) = Browser::start().await else { return };
    let folder = Folder::with_config(config(""));
    let server = folder.serve(&[]).await;
    let client = Client::new(server.origin.parse().unwrap(), TOKEN).unwrap();
    let bridge = BridgeId::random();
    let key = RunKey::random();
    let now = now();
    let job = Subject::new("job".parse().unwrap(), SubjectId::random(), None).unwrap();
    let report = StateReport::builder(bridge, job, State::Running, now).command_run().started_at(now).build().unwrap();
    let run = client.report_state("demo", key, &report).await.unwrap();
    browser.open(&format!("{}/projects/{PROJECT}/worker-runs/{run}", server.origin)).await;
    browser.type_into("[name=token]", TOKEN).await;
    browser.click("button").await;
    browser.find("#content[data-refresh]").await;

    let mut log = String::new();
    // Appends to the log, waits until the page shows that, and says whether the page is scrolled to the log's end.
    let mut append = async |text: &str| {
        client.report_output("demo", key, &OutputReport::new(bridge, log.len() as u64, text)).await.unwrap();
        log += text;
        let shown = "document.getElementById('log')?.textContent";
        wait_until(async || browser.evaluate(shown).await == log).await;
        browser.evaluate("log.scrollHeight - log.scrollTop - log.clientHeight < 8").await
    };
    assert_eq!(append(&format!("{SCRIPT}\n").repeat(200)).await, true);
    assert_eq!(append(&"more\n".repeat(50)).await, true);
    browser.evaluate("log.scrollTop = 0").await;
    assert_eq!(append("the end\n").await, false);
    assert_eq!(browser.console_warnings().await, json!([]));
}

/// Starts a server with a bridge that takes commands, and signs the browser in to its list of runs.
async fn open_the_list(browser: &Browser, folder: &Folder, query: &str) -> Server {
    let server = folder.serve(&[]).await;
    let beat = json!({ "projects": [PROJECT], "cliVersion": "1", "capabilities": ["commands"] });
    server.put(&format!("/api/bridges/{BRIDGE}/heartbeat"), &beat).await;
    sign_in(browser, &server, query).await;
    server
}

/// Signs the browser in to the list of runs, and waits until the page has reloaded in the browser's time zone.
async fn sign_in(browser: &Browser, server: &Server, query: &str) {
    browser.open(&format!("{}/projects/{PROJECT}/worker-runs{query}", server.origin)).await;
    browser.type_into("[name=token]", &format!("{TOKEN}\n")).await;
    browser.find("[data-zone='Asia/Tokyo']").await;
}

/// Reports a running run, and returns its id.
async fn start_a_run(server: &Server) -> String {
    let receipt = server.put(&run_path(RunKey::random()), &report("running")).await.body;
    receipt["id"].as_str().unwrap().to_owned()
}

#[tokio::test]
async fn rows_hold_still_under_the_pointer_and_a_double_click_counts_once() {
    let Some(browser) = Browser::start().await else { return };
    let folder = Folder::with_config(config(""));
    let server = open_the_list(&browser, &folder, "").await;
    let run = start_a_run(&server).await;
    let row = format!("#run-{run}");
    let stop = format!("{row} button");
    browser.point_at(&stop, &[]).await;
    let top = format!("Math.round(document.querySelector('{stop}').getBoundingClientRect().top)");
    let before = browser.evaluate(&top).await;

    let newer = start_a_run(&server).await;
    browser.wait_until("arrivals.textContent == 'Show 1 new'").await;
    assert_eq!(browser.evaluate(&top).await, before);
    browser.point_at(&stop, &[350, 1000]).await;
    browser.find(&format!("{row} [action$=cancel-command]")).await;
    let commands = server.get(&run_path(&run)).await.body["commands"].take();
    assert_eq!(commands.as_array().unwrap().len(), 1);
    assert_eq!(commands[0]["state"], "pending");

    browser.click("#arrivals button").await;
    browser.find(&format!("#run-{newer}")).await;
    assert_eq!(browser.console_warnings().await, json!([]));
}

#[tokio::test]
async fn the_focus_the_filter_and_a_chosen_zone_are_kept() {
    let Some(browser) = Browser::start().await else { return };
    let folder = Folder::with_config(config(""));
    let server = open_the_list(&browser, &folder, "?state=running&limit=1").await;
    let link = format!("#run-{} a.run-link", start_a_run(&server).await);
    // Typing a key that does nothing gives the link the keyboard's focus.
    browser.type_into(&link, "x").await;
    start_a_run(&server).await;
    browser.find("[data-stale]").await;
    assert_eq!(browser.evaluate(&format!("document.activeElement.matches('{link}')")).await, true);

    browser.type_into(&link, "\n").await;
    browser.find("#back[href$='?state=running&limit=1']").await;

    let spend = format!("{}/projects/{PROJECT}/spend", server.origin);
    browser.open(&format!("{spend}?timeZone=Asia/Kathmandu")).await;
    browser.find("[data-zone='Asia/Kathmandu']").await;
    browser.open(&spend).await;
    browser.find("[data-zone]:not([data-zone='Asia/Kathmandu'])").await;

    browser.click(".filters summary").await;
    browser.evaluate("document.getElementById('zone').value = ''").await;
    browser.type_into("#zone", "Europe/Berlin\n").await;
    browser.wait_until("document.cookie.includes('Berlin')").await;
    browser.open(&spend).await;
    browser.find("[data-zone='Europe/Berlin']").await;
}

/// Plays a bridge whose command runs until it is told to stop.
async fn run_until_stopped(client: Client) {
    let bridge = BridgeId::random();
    let key = RunKey::random();
    let now = now();
    let mut beat = Heartbeat::new(vec![client.project_id("demo").await.unwrap()], "1".parse().unwrap());
    beat.capabilities = Some(vec!["commands".parse().unwrap()]);
    client.heartbeat(bridge, &beat).await.unwrap();
    let job = Subject::new("job".parse().unwrap(), SubjectId::random(), None).unwrap();
    let report = |state| {
        let report = StateReport::builder(bridge, job.clone(), state, now).command_run().started_at(now);
        report.title(SCRIPT.parse().unwrap()).output(SCRIPT.parse().unwrap()).build().unwrap()
    };
    client.report_state("demo", key, &report(State::Running)).await.unwrap();

    let progress = ProgressReport::new(bridge, 1.into());
    let stop = eventually(async || client.report_progress("demo", key, &progress).await.unwrap().commands.pop()).await;
    assert_eq!((stop.kind, stop.run_key), (CommandKind::StopRun, Some(key)));
    client.answer_command(bridge, stop.id, &CommandAnswer::done(None)).await.unwrap();
    client.report_state("demo", key, &report(State::Stopped)).await.unwrap();
}
