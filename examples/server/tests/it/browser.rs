//! A person in a real browser, the example bridge and the server, together.

use clap::Parser;
use serde_json::json;

use crate::{
    support::{Folder, PROJECT, TOKEN, config},
    webdriver::Browser,
};

const SCRIPT: &str = "<script>document.title = 'ran'</script>";

#[tokio::test]
async fn a_person_signs_in_and_stops_a_running_command() {
    let Some(browser) = Browser::start().await else { return };
    let folder = Folder::with_config(config(""));
    let server = folder.serve(&[]).await;
    let state_dir = folder.join("bridge");
    let options = ["bridge", "--url", &server.origin, "--token", TOKEN, "--project", PROJECT, "--heartbeat", "2"];
    let command =
        ["--state-dir", state_dir.to_str().unwrap(), "--", "sh", "-c", r#"echo "$0"; exec sleep 120"#, SCRIPT];
    let bridge = loupe_runs_bridge::run(Parser::parse_from(options.into_iter().chain(command)));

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
    let (exit_code, ()) = tokio::join!(bridge, person);
    assert_eq!(exit_code.unwrap(), 128 + 15, "the command ends by SIGTERM");
}
