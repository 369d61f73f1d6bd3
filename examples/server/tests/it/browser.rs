//! A person in a real browser, a bridge and the server, together.

use loupe_runs::{
    record::CommandKind,
    report::{CommandAnswer, Heartbeat, ProgressReport, StateReport},
    value::*,
};
use loupe_runs_bridge::client::Client;
use serde_json::json;

use crate::{
    support::{Folder, PROJECT, TOKEN, config, eventually},
    webdriver::Browser,
};

const SCRIPT: &str = "<script>document.title = 'ran'</script>";

#[tokio::test]
async fn a_person_signs_in_and_stops_a_running_command() {
    let Some(browser) = Browser::start().await else { return };
    let folder = Folder::with_config(config(""));
    let server = folder.serve(&[]).await;
    let bridge = run_until_stopped(Client::new(server.origin.parse().unwrap(), TOKEN).unwrap());

    let person = async {
        browser.open(&format!("{}/projects/{PROJECT}/worker-runs", server.origin)).await;
        browser.type_into("[name=token]", TOKEN).await;
        browser.click("button").await;

        browser.find("tr[data-state=running]").await;
        browser.evaluate("window.isTheSamePage = true").await;
        browser.click("form[action$='/stop'] button").await;
        browser.find("tr[data-state=stopped]").await;
        assert_eq!(browser.evaluate("window.isTheSamePage").await, true);

        browser.click("a.run-link").await;
        browser.find("pre").await;
        assert!(browser.evaluate("document.querySelector('pre').innerText").await.as_str().unwrap().contains(SCRIPT));
        assert_ne!(browser.evaluate("document.title").await, "ran");
        assert_eq!(browser.complaints().await, json!([]));
    };
    tokio::join!(bridge, person);
}

async fn run_until_stopped(client: Client) {
    let (bridge, key, now) = (BridgeId::random(), RunKey::random(), Timestamp::from(std::time::SystemTime::now()));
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
    assert_eq!((stop.kind, stop.run_key), (Some(CommandKind::StopRun), Some(key)));
    client.answer_command(bridge, stop.id, &CommandAnswer::done(None)).await.unwrap();
    client.report_state("demo", key, &report(State::Stopped)).await.unwrap();
}
