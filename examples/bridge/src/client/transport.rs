//! Sending a request over HTTP or to the local store, and reading its answer.

use reqwest::{Certificate, RequestBuilder, Response};
use serde::{Serialize, de::DeserializeOwned};

use super::{Client, Failure};

const MAX_ANSWER_BYTES: usize = 16 << 20;

/// What an HTTP client must know of the host that it will call.
pub(crate) struct HttpTarget {
    /// Whether the client needs root certificates.
    pub(crate) uses_tls: bool,
    /// Whether the host is this machine, which is never reached through a proxy.
    pub(crate) is_loopback: bool,
}

impl HttpTarget {
    pub(crate) fn client_builder(self) -> reqwest::ClientBuilder {
        // It fails only where the process has chosen a provider already.
        #[allow(deprecated, reason = "the other provider takes minutes to build, and sqlx brings this one")]
        rustls::crypto::ring::default_provider().install_default().ok();

        let mut builder = reqwest::Client::builder();
        if self.uses_tls {
            // A bare container has no certificates of its own.
            let built_in = webpki_root_certs::TLS_SERVER_ROOT_CERTS.iter().flat_map(|root| Certificate::from_der(root));
            builder = builder.tls_certs_merge(built_in);
        } else {
            builder = builder.tls_certs_only([]);
        }
        if self.is_loopback {
            builder = builder.no_proxy();
        }
        builder
    }
}

impl Client {
    pub(super) async fn get<T: DeserializeOwned>(&self, path: &[&str]) -> Result<T, Failure> {
        self.fetch_json(self.http.get(self.address.api(path))).await
    }

    pub(super) async fn put<T: DeserializeOwned>(&self, path: &[&str], body: &impl Serialize) -> Result<T, Failure> {
        self.fetch_json(self.http.put(self.address.api(path)).json(body)).await
    }

    pub(super) async fn post<T: DeserializeOwned>(&self, path: &[&str], body: &impl Serialize) -> Result<T, Failure> {
        self.fetch_json(self.http.post(self.address.api(path)).json(body)).await
    }

    /// Sends a request with the token, and parses its answer. An empty answer reads as `{}`.
    pub(super) async fn fetch_json<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T, Failure> {
        let mut answer = self.fetch(request).await?;
        let body = self.read_body(&mut answer).await?;
        let json: &[u8] = if body.is_empty() { b"{}" } else { &body };
        // A sign-in page answers 200 too, and has stored nothing.
        serde_json::from_slice(json).map_err(|_| Failure::NoLedger)
    }

    /// Sends a request with the token, and fails unless the answer is 2xx.
    pub(super) async fn fetch(&self, request: RequestBuilder) -> Result<Response, Failure> {
        let mut answer = self.exchange(request.header("authorization", &self.authorization)).await?;
        if answer.status().is_success() {
            return Ok(answer);
        }
        let body = self.read_body(&mut answer).await?;
        let source = if self.local.is_some() { "the local store" } else { "the server" };
        Err(Failure::from_answer(source, &answer, &body))
    }

    /// Sends a request as it is, and returns the answer whatever its status. Every call passes through here.
    pub(super) async fn exchange(&self, request: RequestBuilder) -> Result<Response, Failure> {
        let unreachable = |error| Failure::unreachable(&self.address, error);
        let Some(store) = &self.local else { return request.send().await.map_err(unreachable) };

        let request = request.build().and_then(http::Request::<reqwest::Body>::try_from).map_err(unreachable)?;
        let request = request.map(|body| body.as_bytes().unwrap_or_default().to_vec());
        match store.answer(request).await {
            Ok(answer) => Ok(Response::from(answer)),
            Err(cause) => Err(Failure::Local { message: format!("{cause:#}") }),
        }
    }

    /// Reads an answer's body, and stops once it has more than [`MAX_ANSWER_BYTES`].
    async fn read_body(&self, answer: &mut Response) -> Result<Vec<u8>, Failure> {
        let mut body = Vec::new();
        while body.len() <= MAX_ANSWER_BYTES
            && let Some(chunk) = answer.chunk().await.map_err(|error| Failure::unreachable(&self.address, error))?
        {
            body.extend_from_slice(&chunk);
        }
        Ok(body)
    }
}
