//! The calls that only the wrapper's own commands make.

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use loupe_runs::{
    report::{ImportBatch, Violations},
    value::ProjectId,
};
use reqwest::{Method, RequestBuilder, Response};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};
use uuid::Uuid;

use super::{Client, Failure};
use crate::local::LocalStore;

/// The address that stands for the local store in the spool. It is never looked up.
const LOCAL_ADDRESS: &str = "http://local.invalid";
const DOWNLOAD_TIMEOUT: Duration = Duration::from_secs(3600);

/// The part of an [`Imported`](loupe_runs::answer::Imported) that an import needs. The result is text, so that one
/// which is newer than this crate can be read too.
#[derive(Debug, Deserialize)]
pub(crate) struct ImportResult {
    pub(crate) result: String,
    #[serde(default)]
    pub(crate) violations: Violations,
}

/// What the example server gives in exchange for an invitation.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Welcome {
    pub(crate) name: String,
    pub(crate) project_id: ProjectId,
    pub(crate) project: String,
    pub(crate) may_report: bool,
    pub(crate) token: String,
    pub(crate) pages_token: String,
}

impl Client {
    /// A client whose calls are all answered by `store`.
    pub(crate) fn of_local_store(store: Arc<dyn LocalStore>) -> anyhow::Result<Self> {
        Ok(Self { local: Some(store), ..Self::new(LOCAL_ADDRESS.parse()?, "")? })
    }

    pub(crate) fn local_store(&self) -> Option<&dyn LocalStore> {
        self.local.as_deref()
    }

    /// The failure of a call that its caller has stopped waiting for.
    pub(crate) fn timeout_failure(&self) -> Failure {
        match self.local {
            Some(_) => Failure::Local { message: "another command holds the local store".to_owned() },
            None => Failure::timed_out(&self.address),
        }
    }

    /// The server's time, from the `Date` header of whatever it answers to a request with no token.
    pub(crate) async fn server_time(&self) -> Result<Option<SystemTime>, Failure> {
        let answer = self.exchange(self.http.get(self.address.api(&["card-holds"]))).await?;
        Ok(header(&answer, "date").and_then(|date| httpdate::parse_http_date(date).ok()))
    }

    /// Whether the server has the library's pages at its address. A host may serve only the routes.
    pub(crate) async fn has_pages(&self) -> Result<bool, Failure> {
        let answer = self.exchange(self.http.head(format!("{}/loupe-runs/assets/icon.svg", self.address))).await?;
        Ok(answer.status().is_success())
    }

    /// The id of the store that holds a project, or `None` if the server does not say.
    pub(crate) async fn store_id(&self, project: &str) -> Result<Option<Uuid>, Failure> {
        let request = self.http.get(self.address.api(&["projects", project]));
        let answer = self.exchange(request.header("authorization", &self.authorization)).await?;
        Ok(header(&answer, "loupe-store").and_then(|id| id.parse().ok()))
    }

    /// Exchanges an invitation's code for tokens. Unlike the other calls, it works only once.
    pub(crate) async fn redeem(&self, code: &str) -> Result<Welcome, Failure> {
        self.post(&["invitations", "redeem"], &json!({ "code": code })).await
    }

    /// Imports up to 500 closed runs, and returns a result for each.
    pub(crate) async fn import(&self, project: &str, batch: &ImportBatch) -> Result<Vec<ImportResult>, Failure> {
        #[derive(Deserialize)]
        struct Results {
            runs: Vec<ImportResult>,
        }
        let answer: Results = self.post(&["projects", project, "imports"], batch).await?;
        Ok(answer.runs)
    }

    /// Calls a route that needs the scope `read`. `path` begins with the project.
    pub(crate) async fn read<T: DeserializeOwned>(&self, path: &[&str], query: &[(&str, &str)]) -> Result<T, Failure> {
        self.fetch_json(self.read_request(path, query)).await.map_err(|failure| failure.for_scope("read"))
    }

    /// Like [`read`](Self::read), for an answer of any length. The caller reads its body.
    pub(crate) async fn download(&self, path: &[&str], query: &[(&str, &str)]) -> Result<Response, Failure> {
        let request = self.read_request(path, query).timeout(DOWNLOAD_TIMEOUT);
        self.fetch(request).await.map_err(|failure| failure.for_scope("read"))
    }

    /// Calls a route that needs the scope `control`. `path` begins with the project.
    pub(crate) async fn control<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &[&str],
        body: Option<Value>,
    ) -> Result<T, Failure> {
        let mut request = self.http.request(method, self.address.api(&[&["projects"], path].concat()));
        if let Some(body) = &body {
            request = request.json(body);
        }
        self.fetch_json(request).await.map_err(|failure| failure.for_scope("control"))
    }

    fn read_request(&self, path: &[&str], query: &[(&str, &str)]) -> RequestBuilder {
        let mut url = self.address.api(&[&["projects"], path].concat());
        url.query_pairs_mut().extend_pairs(query);
        self.http.get(url)
    }
}

fn header<'a>(answer: &'a Response, name: &str) -> Option<&'a str> {
    answer.headers().get(name)?.to_str().ok()
}
