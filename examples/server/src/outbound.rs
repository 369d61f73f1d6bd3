//! Connections that the server and its commands make.

use reqwest::{Certificate, Client, ClientBuilder, Url, redirect::Policy};

/// A client for `url`. It follows no redirect, which would turn a `POST` into a `GET` or carry a token elsewhere.
pub(crate) fn http_client(url: &Url) -> ClientBuilder {
    // It fails only where a provider is installed already.
    #[allow(deprecated, reason = "the other provider takes minutes to build, and sqlx brings this one")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let name = concat!("loupe-runs-server/", env!("CARGO_PKG_VERSION"));
    let client = Client::builder().redirect(Policy::none()).user_agent(name);
    // A bare container has no certificates of its own.
    let built_in = webpki_root_certs::TLS_SERVER_ROOT_CERTS.iter().flat_map(|root| Certificate::from_der(root));
    let client = if url.scheme() == "http" { client.tls_certs_only([]) } else { client.tls_certs_merge(built_in) };
    if url.host_str().is_some_and(is_this_machine) { client.no_proxy() } else { client }
}

pub(crate) fn is_this_machine(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<std::net::IpAddr>();
    host.eq_ignore_ascii_case("localhost")
        || address.is_ok_and(|it| it.to_canonical().is_loopback() || it.is_unspecified())
}
