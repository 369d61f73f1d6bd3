//! Headless Chromium, through the few WebDriver commands that the tests need.

use std::{
    env, fs,
    io::{self, Write},
    os::unix::process::CommandExt,
    process::{Child, Command},
};

use nix::{
    sys::signal::{Signal, killpg},
    unistd::{Pid, Uid},
};
use reqwest::Client;
use serde_json::{Value, json};

use crate::support::{Folder, answer, client, eventually};

const MISSING: &str = "there is no `chromedriver` on PATH. Install it with `apt install chromium chromium-driver`";

pub(crate) struct Browser {
    driver: Child,
    client: Client,
    /// The URL of the session.
    url: String,
    folder: Folder,
}

impl Browser {
    /// Without a browser it says so and returns `None`, or fails under `CI`.
    pub(crate) async fn start() -> Option<Self> {
        let folder = Folder::empty();
        let mut command = Command::new("chromedriver");
        command.arg("--port=0").env("TMPDIR", folder.join("")).env("TZ", "Asia/Tokyo").process_group(0);
        let Ok(driver) = command.stdout(fs::File::create(folder.join("log")).unwrap()).spawn() else {
            assert!(env::var_os("CI").is_none(), "{MISSING}");
            // The test harness would hide what `eprintln!` writes.
            let _ = writeln!(io::stderr(), "\n*** SKIPPING THE BROWSER TEST: {MISSING}. ***\n");
            return None;
        };
        let mut browser = Self { driver, client: client(), url: String::new(), folder };
        browser.url = eventually(async || {
            let log = fs::read_to_string(browser.folder.join("log")).unwrap();
            Some(format!("http://127.0.0.1:{}", log.split_once("successfully on port ")?.1.split_once('.')?.0))
        })
        .await;

        let mut args =
            vec!["--headless", "--disable-gpu", "--disable-dev-shm-usage", "--disable-quic", "--no-first-run"];
        args.extend(["--disable-background-networking", "--disable-component-update", "--disable-sync"]);
        args.push("--window-size=1280,900");
        // Chromium cannot have its sandbox as root.
        args.extend(Uid::effective().is_root().then_some("--no-sandbox"));
        let wanted = json!({
            "goog:chromeOptions": { "args": args },
            "goog:loggingPrefs": { "browser": "WARNING" },
            "timeouts": { "implicit": 60_000 },
        });
        let session = browser.post("session", json!({ "capabilities": { "alwaysMatch": wanted } })).await;
        browser.url += &format!("/session/{}", session["sessionId"].as_str().unwrap());
        Some(browser)
    }

    pub(crate) async fn open(&self, url: &str) {
        self.post("url", json!({ "url": url })).await;
    }

    /// Waits for an element that matches the CSS selector, and returns its path.
    pub(crate) async fn find(&self, selector: &str) -> String {
        let found = self.post("element", json!({ "using": "css selector", "value": selector })).await;
        format!("element/{}", found.as_object().unwrap().values().find_map(Value::as_str).unwrap())
    }

    pub(crate) async fn click(&self, selector: &str) {
        self.post(&format!("{}/click", self.find(selector).await), json!({})).await;
    }

    /// Moves the mouse to the middle of an element, and clicks there with each of `pauses` after it, in milliseconds.
    pub(crate) async fn point_at(&self, selector: &str, pauses: &[u32]) {
        self.find(selector).await;
        let middle = "(it => [it.x + it.width / 2, it.y + it.height / 2].map(Math.round))";
        let place =
            self.evaluate(&format!("{middle}(document.querySelector({selector:?}).getBoundingClientRect())")).await;
        let click = |pause| {
            let press = ["pointerDown", "pointerUp"].map(|kind| json!({ "type": kind, "button": 0 }));
            press.into_iter().chain([json!({ "type": "pause", "duration": pause })])
        };
        let moved = json!({ "type": "pointerMove", "x": place[0], "y": place[1] });
        let actions: Value = [moved].into_iter().chain(pauses.iter().flat_map(click)).collect();
        self.post("actions", json!({ "actions": [{ "type": "pointer", "id": "mouse", "actions": actions }] })).await;
    }

    pub(crate) async fn wait_until(&self, expression: &str) {
        eventually(async || (self.evaluate(expression).await == true).then_some(())).await;
    }

    pub(crate) async fn type_into(&self, selector: &str, text: &str) {
        self.post(&format!("{}/value", self.find(selector).await), json!({ "text": text })).await;
    }

    pub(crate) async fn evaluate(&self, expression: &str) -> Value {
        self.post("execute/sync", json!({ "script": format!("return {expression}"), "args": [] })).await
    }

    /// The warnings and errors on the console.
    pub(crate) async fn complaints(&self) -> Value {
        self.post("se/log", json!({ "type": "browser" })).await
    }

    async fn post(&self, path: &str, body: Value) -> Value {
        let (status, mut answer) = answer(self.client.post(format!("{}/{path}", self.url)).json(&body)).await;
        assert_eq!(status, 200, "{path} {body}: {}", answer["value"]["message"]);
        answer["value"].take()
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let _ = killpg(Pid::from_raw(self.driver.id().cast_signed()), Signal::SIGKILL);
        let _ = self.driver.wait();
    }
}
