//! The address of a server.

use std::{fmt, str::FromStr};

use url::{Host, Url};

/// A server's `http` or `https` address, with any prefix under which it serves `/api`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Address(Url);

/// A text is no [`Address`]. The message does not quote it, since it may hold a password.
#[derive(Debug, thiserror::Error)]
#[error("the URL {0}")]
pub struct InvalidAddress(&'static str);

impl Address {
    pub(crate) fn is_https(&self) -> bool {
        self.0.scheme() == "https"
    }

    pub(crate) fn is_loopback(&self) -> bool {
        match self.0.host() {
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            name => name == Some(Host::Domain("localhost")),
        }
    }

    /// The URL of the route whose segments after `/api` are `path`.
    pub(super) fn api(&self, path: &[&str]) -> Url {
        let mut url = self.0.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().push("api").extend(path);
        }
        url
    }
}

impl FromStr for Address {
    type Err = InvalidAddress;

    fn from_str(text: &str) -> Result<Self, InvalidAddress> {
        let mut url = match Url::parse(text) {
            Ok(url) if matches!(url.scheme(), "http" | "https") => url,
            _ => return Err(InvalidAddress("must be an address such as http://127.0.0.1:8080")),
        };
        if !url.username().is_empty() || url.password().is_some() || url.query().is_some() {
            return Err(InvalidAddress("must have no user, password or query"));
        }
        let prefix = url.path().trim_end_matches('/').to_owned();
        url.set_path(&prefix);
        url.set_fragment(None);
        Ok(Self(url))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.as_str().trim_end_matches('/'))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_the_same_however_it_is_typed_and_a_project_stays_one_segment() {
        for typed in ["https://host/ledger", " HTTPS://Host:443/ledger// ", "https://host/ledger/#runs"] {
            let address: Address = typed.parse().unwrap();
            assert_eq!(address.to_string(), "https://host/ledger");
            assert_eq!(address.api(&["projects", "a/b?c"]).path(), "/ledger/api/projects/a%2Fb%3Fc");
        }
        for refused in ["localhost:8080", "ftp://host", "http://me:hunter2@host", "http://host/?token=hunter2"] {
            assert!(!refused.parse::<Address>().unwrap_err().to_string().contains("hunter2"));
        }
    }
}
