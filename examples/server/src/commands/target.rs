//! Reaches what a command works on: a store that it opens itself, or a running server.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use loupe_runs_redb::{OpenError, OpenErrorKind};
use reqwest::{Method, Response, StatusCode, Url};
use serde_json::Value;

use crate::{app::App, cli::Target, config::Config, net::outbound, storage::Storage};

/// The operating routes of a running server.
pub(super) struct AdminClient<'a> {
    pub(super) url: &'a Url,
    token: &'a str,
}

impl Target {
    /// The server to go through, if `--url` names one.
    pub(super) fn server(&self) -> Option<AdminClient<'_>> {
        let url = self.url.as_ref()?;
        Some(AdminClient { url, token: self.token.as_deref().unwrap_or_default().trim() })
    }

    /// Loads the config, and opens the store with `open`.
    pub(super) async fn open_app(&self, open: impl AsyncFn(&str) -> Result<Storage>) -> Result<Arc<App>> {
        let config_file = self.data.config.path();
        let config = Config::load(config_file)?;
        let storage = self.open_storage(open).await?;
        Ok(App::new(config, config_file, &storage))
    }

    /// Opens the store with `open`. If a server holds it, the error says how to go through that server.
    pub(super) async fn open_storage(&self, open: impl AsyncFn(&str) -> Result<Storage>) -> Result<Storage> {
        open(&self.data.store).await.map_err(|cause| match cause.downcast_ref().map(OpenError::kind) {
            Some(OpenErrorKind::Held) => anyhow!("{cause}, or go through it with --url and --token"),
            _ => cause,
        })
    }
}

impl AdminClient<'_> {
    /// Calls `/admin/{route}`. Any status but 200 is an error.
    pub(super) async fn call(&self, method: Method, route: &str) -> Result<Response> {
        ensure!(["http", "https"].contains(&self.url.scheme()), "--url must start with http:// or https://");
        let address = format!("{}/admin/{route}", self.url.as_str().trim_end_matches('/'));
        let request = outbound::http_client(self.url).build()?.request(method, address).bearer_auth(self.token);
        let response =
            request.send().await.map_err(reqwest::Error::without_url).context("no server answers at --url")?;

        match response.status() {
            StatusCode::OK => Ok(response),
            StatusCode::UNAUTHORIZED => bail!("the server does not know the token; check --token"),
            StatusCode::FORBIDDEN => bail!(
                "the token lacks the scope `admin`, or is limited to projects; make one with `token new --scope admin`"
            ),
            status => {
                let problem: Value = response.json().await.unwrap_or_default();
                bail!("the server answered {status}: {}", problem["detail"].as_str().unwrap_or("check --url"))
            }
        }
    }
}
