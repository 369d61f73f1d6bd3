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

use super::{Answer, Folder, answer, client, eventually, wait_until};

const MISSING: &str = "there is no `chromedriver` on PATH. Install it with `apt install chromium chromium-driver`";

/// WebDriver's codes for two keys.
const TAB: char = '\u{e004}';
const ENTER: char = '\u{e007}';
/// No page of the tests has more stops for the Tab key than this.
const MAX_TAB_STOPS: usize = 200;

pub(crate) struct Browser {
    driver: Child,
    client: Client,
    /// The URL of the session.
    url: String,
    folder: Folder,
}

impl Browser {
    /// Starts a browser. If none is installed, it says so and returns `None`, or fails under `CI`.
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
            let (_, rest) = log.split_once("successfully on port ")?;
            let (port, _) = rest.split_once('.')?;
            Some(format!("http://127.0.0.1:{port}"))
        })
        .await;

        let wanted = json!({
            "goog:chromeOptions": { "args": chromium_arguments() },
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

    /// Moves the mouse to the middle of an element, and clicks there once before each of `pauses_ms`.
    pub(crate) async fn point_at(&self, selector: &str, pauses_ms: &[u32]) {
        self.find(selector).await;
        let middle_of = "(it => [it.x + it.width / 2, it.y + it.height / 2].map(Math.round))";
        let middle =
            self.evaluate(&format!("{middle_of}(document.querySelector({selector:?}).getBoundingClientRect())")).await;

        let mut actions = vec![json!({ "type": "pointerMove", "x": middle[0], "y": middle[1] })];
        for pause in pauses_ms {
            actions.push(json!({ "type": "pointerDown", "button": 0 }));
            actions.push(json!({ "type": "pointerUp", "button": 0 }));
            actions.push(json!({ "type": "pause", "duration": pause }));
        }
        self.post("actions", json!({ "actions": [{ "type": "pointer", "id": "mouse", "actions": actions }] })).await;
    }

    /// Makes the pages as narrow as a phone's. A window cannot be made that narrow.
    pub(crate) async fn narrow(&self) {
        let screen = json!({ "width": 375, "height": 800, "deviceScaleFactor": 1, "mobile": false });
        self.post("goog/cdp/execute", json!({ "cmd": "Emulation.setDeviceMetricsOverride", "params": screen })).await;
    }

    /// Presses Tab until an element that matches the CSS selector shows that it has the focus, and then presses Enter.
    pub(crate) async fn tab_to_and_enter(&self, selector: &str) {
        self.find(selector).await;
        let has_focus = format!("document.activeElement.matches({selector:?})");
        for _ in 0..MAX_TAB_STOPS {
            if self.evaluate(&has_focus).await == true {
                assert_eq!(self.evaluate("getComputedStyle(document.activeElement).outlineStyle").await, "solid");
                self.press(ENTER).await;
                return;
            }
            self.press(TAB).await;
        }
        panic!("Tab does not reach {selector}");
    }

    pub(crate) async fn wait_until(&self, expression: &str) {
        wait_until(async || self.evaluate(expression).await == true).await;
    }

    pub(crate) async fn type_into(&self, selector: &str, text: &str) {
        self.post(&format!("{}/value", self.find(selector).await), json!({ "text": text })).await;
    }

    pub(crate) async fn evaluate(&self, expression: &str) -> Value {
        self.post("execute/sync", json!({ "script": format!("return {expression}"), "args": [] })).await
    }

    /// The warnings and errors on the console.
    pub(crate) async fn console_warnings(&self) -> Value {
        self.post("se/log", json!({ "type": "browser" })).await
    }

    async fn press(&self, key: char) {
        let actions = json!([{ "type": "keyDown", "value": key }, { "type": "keyUp", "value": key }]);
        self.post("actions", json!({ "actions": [{ "type": "key", "id": "keyboard", "actions": actions }] })).await;
    }

    async fn post(&self, path: &str, body: Value) -> Value {
        let request = self.client.post(format!("{}/{path}", self.url)).json(&body);
        let Answer { status, body: mut reply } = answer(request).await;
        assert_eq!(status, 200, "{path} {body}: {}", reply["value"]["message"]);
        reply["value"].take()
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let _ = killpg(Pid::from_raw(self.driver.id().cast_signed()), Signal::SIGKILL);
        let _ = self.driver.wait();
    }
}

fn chromium_arguments() -> Vec<&'static str> {
    let mut arguments = vec![
        "--headless",
        "--disable-gpu",
        "--disable-dev-shm-usage",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--window-size=1280,900",
    ];
    // Chromium cannot have its sandbox as root.
    if Uid::effective().is_root() {
        arguments.push("--no-sandbox");
    }
    arguments
}
