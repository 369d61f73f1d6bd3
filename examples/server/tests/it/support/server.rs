//! A server process, and requests to it.

use std::{
    fs::{self, File},
    process::{Child, Command, ExitStatus},
};

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use reqwest::{Client, Method, RequestBuilder, Response, header};
use serde_json::Value;

use super::{Answer, TOKEN, answer, client, eventually, wait_until};

/// A running server. Dropping it is a `kill -9`.
pub(crate) struct Server {
    process: Child,
    /// Where it listens, such as `http://127.0.0.1:40000`.
    pub(crate) origin: String,
    output: tempfile::NamedTempFile,
    client: Client,
}

/// What a browser holds after it has signed in.
pub(crate) struct Session {
    /// The value for the header `Cookie`.
    pub(crate) cookie: String,
    pub(crate) csrf_token: String,
}

impl Server {
    /// Runs `command`, and waits until it listens.
    pub(crate) async fn start(mut command: Command) -> Self {
        let output = tempfile::NamedTempFile::new().expect("a file for the log");
        let sink = || File::options().append(true).open(&output).expect("the log opens");
        let process = command.stdout(sink()).stderr(sink()).spawn().expect("the binary runs");
        let mut server = Self { process, origin: String::new(), output, client: client() };
        server.origin = eventually(async || {
            let output = server.output();
            assert!(matches!(server.process.try_wait(), Ok(None)), "the server ended: {output}");
            let (_, rest) = output.split_once("listening on ")?;
            let (origin, _) = rest.split_once('\n')?;
            Some(origin.to_owned())
        })
        .await;
        server
    }

    /// All that the server has printed and logged.
    pub(crate) fn output(&self) -> String {
        fs::read_to_string(&self.output).expect("the log is text")
    }

    pub(crate) fn pid(&self) -> Pid {
        Pid::from_raw(self.process.id().cast_signed())
    }

    /// A request with no token.
    pub(crate) fn anonymous(&self, method: Method, path: &str) -> RequestBuilder {
        self.client.request(method, format!("{}{path}", self.origin))
    }

    /// A request with the owner's token.
    pub(crate) fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.anonymous(method, path).bearer_auth(TOKEN)
    }

    pub(crate) async fn get(&self, path: &str) -> Answer {
        answer(self.request(Method::GET, path)).await
    }

    pub(crate) async fn put(&self, path: &str, body: &Value) -> Answer {
        answer(self.request(Method::PUT, path).json(body)).await
    }

    pub(crate) async fn metrics(&self) -> String {
        self.request(Method::GET, "/metrics").send().await.unwrap().text().await.unwrap()
    }

    /// Gets a page as a browser does, with a cookie and no token.
    pub(crate) async fn page(&self, path: &str, cookie: &str) -> Response {
        self.anonymous(Method::GET, path).header(header::COOKIE, cookie).send().await.unwrap()
    }

    /// Posts a form as a browser does.
    pub(crate) async fn post_form(&self, path: &str, cookie: &str, form: String) -> Response {
        let request = self.anonymous(Method::POST, path).header(header::COOKIE, cookie);
        request.header(header::CONTENT_TYPE, "application/x-www-form-urlencoded").body(form).send().await.unwrap()
    }

    /// Signs in with `token`, pasted with white space around it, and checks the redirect and the cookie.
    pub(crate) async fn sign_in(&self, token: &str) -> Session {
        let response = self.post_form("/sign-in", "", format!("token=+{token}%0D%0A&next=/spend")).await;
        assert_eq!(response.status(), 303);
        assert_eq!(response.headers()[header::LOCATION], "/spend");
        let (cookie, attributes) = response.headers()[header::SET_COOKIE].to_str().unwrap().split_once(';').unwrap();
        assert!(attributes.contains("HttpOnly") && attributes.contains("SameSite") && !cookie.contains(TOKEN));

        let home = self.page("/projects", cookie).await.text().await.unwrap();
        let (_, rest) = home.split_once(r#"name="csrf-token" content=""#).unwrap();
        let (csrf_token, _) = rest.split_once('"').unwrap();
        Session { cookie: cookie.to_owned(), csrf_token: csrf_token.to_owned() }
    }

    /// Sends SIGHUP, and waits until the server has read the config.
    pub(crate) async fn reload(&self) {
        let count = || ["reloaded the", "the old config stays"].map(|words| self.output().matches(words).count());
        let before = count();
        kill(self.pid(), Signal::SIGHUP).expect("the server runs");
        wait_until(async || count() != before).await;
    }

    /// Sends SIGTERM, and waits for the end.
    pub(crate) async fn stop(&mut self) -> ExitStatus {
        kill(self.pid(), Signal::SIGTERM).expect("the server runs");
        eventually(async || self.process.try_wait().expect("the server is our child")).await
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
        if std::thread::panicking() {
            eprintln!("the server's log:\n{}", fs::read_to_string(&self.output).unwrap_or_default());
        }
    }
}
