//! Connections that the server and its commands make.

use std::net::IpAddr;

use reqwest::{Certificate, Client, ClientBuilder, Url, redirect::Policy};

/// A client for `url`. It follows no redirect, which would turn a `POST` into a `GET` or carry a token elsewhere.
pub(crate) fn http_client(url: &Url) -> ClientBuilder {
    // This fails only if a provider is installed already.
    #[allow(deprecated, reason = "the other provider takes minutes to build, and sqlx brings this one")]
    let _ = rustls::crypto::ring::default_provider().install_default();

    let user_agent = concat!("loupe-runs-server/", env!("CARGO_PKG_VERSION"));
    let mut client = Client::builder().redirect(Policy::none()).user_agent(user_agent);
    if url.scheme() == "http" {
        client = client.tls_certs_only([]);
    } else {
        // A bare container has no certificates of its own.
        let built_in = webpki_root_certs::TLS_SERVER_ROOT_CERTS.iter().flat_map(|root| Certificate::from_der(root));
        client = client.tls_certs_merge(built_in);
    }
    if url.host_str().is_some_and(is_this_machine) {
        client = client.no_proxy();
    }
    client
}

/// Whether `host` is `localhost`, a loopback address or an unspecified address such as `0.0.0.0`.
pub(crate) fn is_this_machine(host: &str) -> bool {
    match host.trim_matches(['[', ']']).parse::<IpAddr>() {
        Ok(address) => address.to_canonical().is_loopback() || address.is_unspecified(),
        Err(_) => host.eq_ignore_ascii_case("localhost"),
    }
}
