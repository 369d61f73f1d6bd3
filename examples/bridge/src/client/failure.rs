//! Why a call failed, in words that say what to do about it.

use std::time::Duration;

use reqwest::{Response, StatusCode, header::RETRY_AFTER};
use serde_json::Value;

use super::Address;

/// The longest `Retry-After` that is obeyed, in seconds.
const MAX_RETRY_AFTER_SECONDS: u64 = 60;
const MAX_BACKOFF: Duration = Duration::from_secs(5);
/// The wait after a failure that will not pass by itself.
const RETRY_DELAY_AFTER_REFUSAL: Duration = Duration::from_secs(30);

/// How long to keep trying at a rate limit, which passes within a minute.
pub(crate) const RATE_LIMIT_TIMEOUT: Duration = Duration::from_secs(130);

/// A call of a [`Client`](super::Client) failed.
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum Failure {
    /// No answer came. The request may have been taken all the same.
    #[error("no answer from {address} ({cause}): {}", advice_on_tls(cause).unwrap_or("check that the server runs, and --url"))]
    #[non_exhaustive]
    Unreachable {
        /// The server.
        address: String,
        /// What the system said.
        cause: String,
    },
    /// The server answered 408, 429 or 5xx.
    #[error("{}: it answered {status}", if *status == 429 { "the token is over the server's rate limit" } else { "the server is busy or failing" })]
    #[non_exhaustive]
    Busy {
        /// The HTTP status.
        status: u16,
        /// How long it asks to be left alone, up to a minute.
        retry_after: Duration,
    },
    /// The server would refuse it again, until the token, the project or the server's settings change.
    #[error("{message}")]
    #[non_exhaustive]
    Refused {
        /// The HTTP status.
        status: u16,
        /// The name of the error, such as `project_not_found`.
        code: Option<String>,
        /// The cause.
        message: String,
    },
    /// Something answered 2xx, but not as the ledger does.
    #[error("the answer is not that of a loupe-runs server: check --url")]
    NoLedger,
    /// The [local store](crate::local) cannot be used.
    #[error("{message}")]
    #[non_exhaustive]
    Local {
        /// The cause, and what to do about it.
        message: String,
    },
}

impl Failure {
    /// Whether the same call may succeed later, with nobody's help.
    pub fn is_transient(&self) -> bool {
        matches!(self, Self::Unreachable { .. } | Self::Busy { .. })
    }

    /// Whether the fault is in this one report, so that no setting would make the server take it.
    pub(crate) fn is_fault_of_report(&self) -> bool {
        matches!(self, Self::Refused { status: 422, .. })
            || self.has_code("run_not_found")
            || self.has_code("command_not_found")
    }

    pub(crate) fn is_tls_error(&self) -> bool {
        matches!(self, Self::Unreachable { cause, .. } if advice_on_tls(cause).is_some())
    }

    /// Whether the server has refused the call with this code, such as `run_not_found`.
    pub(crate) fn has_code(&self, expected: &str) -> bool {
        matches!(self, Self::Refused { code: Some(code), .. } if code == expected)
    }

    /// How long the server has asked to be left alone.
    pub(crate) fn retry_after(&self) -> Duration {
        match self {
            Self::Busy { retry_after, .. } => *retry_after,
            _ => Duration::ZERO,
        }
    }

    /// How long to wait before the next try. For a transient failure it doubles from a quarter of a second up to
    /// [`MAX_BACKOFF`], unless the server asks for more.
    pub(crate) fn retry_delay(&self, earlier_failures: u32) -> Duration {
        if !self.is_transient() {
            return RETRY_DELAY_AFTER_REFUSAL;
        }
        let backoff = Duration::from_millis(250 << earlier_failures.min(5)).min(MAX_BACKOFF);
        backoff.max(self.retry_after())
    }

    /// Rewords a refusal for a route that needs `scope`. The usual words are for the routes of a bridge.
    pub(super) fn for_scope(mut self, scope: &str) -> Self {
        if let Self::Refused { code, message, .. } = &mut self {
            match code.as_deref() {
                Some("insufficient_scope") => {
                    *message =
                        format!("the token lacks the scope `{scope}` (403): set LOUPE_RUNS_TOKEN to one that has it");
                }
                Some("project_not_found") => {
                    *message = "the token reaches no such project (404): check --project".into()
                }
                _ => {}
            }
        }
        self
    }

    pub(super) fn timed_out(address: &Address) -> Self {
        Self::Unreachable { address: address.to_string(), cause: "timed out".to_owned() }
    }

    pub(super) fn unreachable(address: &Address, error: reqwest::Error) -> Self {
        if error.is_timeout() {
            return Self::timed_out(address);
        }
        Self::Unreachable { address: address.to_string(), cause: root_cause(error) }
    }

    /// The failure that an answer other than 2xx stands for. `source` is who has answered, such as `the server`.
    pub(super) fn from_answer(source: &str, answer: &Response, body: &[u8]) -> Self {
        let status = answer.status().as_u16();
        if matches!(status, 408 | 429 | 500..) {
            let seconds = answer.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
            let retry_after = Duration::from_secs(seconds.unwrap_or(0).min(MAX_RETRY_AFTER_SECONDS));
            return Self::Busy { status, retry_after };
        }

        let body: Value = serde_json::from_slice(body).unwrap_or_default();
        let code = body["error"].as_str().or(body["code"].as_str());
        let message = refusal_message(source, answer.status(), code, &body);
        Self::Refused { status, code: code.map(str::to_owned), message }
    }
}

fn refusal_message(source: &str, status: StatusCode, code: Option<&str>, body: &Value) -> String {
    match (status.as_u16(), code) {
        (401, _) => "the server does not know the token (401): log in again, or check LOUPE_RUNS_TOKEN".to_owned(),
        (403, Some("insufficient_scope")) => "the token lacks the scope `agent` (403)".to_owned(),
        (403, Some("forbidden")) => "the token's account has no role in the project that allows this (403)".to_owned(),
        (404, Some("project_not_found")) => {
            "the token's account reports to no such project (404): check --project".to_owned()
        }
        (404, Some("run_not_found")) => "the project has no such run (404)".to_owned(),
        (409 | 422, _) if body["detail"].is_string() => {
            format!("{source} answered {status}: {:.500}", body["detail"].as_str().unwrap_or_default())
        }
        (300..=399 | 404 | 405, None) => {
            let advice = "check --url, that the flag agent.push.enabled is on, and that the server is up to date";
            format!("{source} answered {status}: {advice}")
        }
        _ if body.is_null() => format!("{source} answered {status}"),
        _ => format!("{source} answered {status}: {:.500}", body.to_string()),
    }
}

/// What to do about the fault of TLS that `cause` describes. It is `None` for any other fault.
fn advice_on_tls(cause: &str) -> Option<&'static str> {
    let advice = [
        (
            "CaUsedAsEndEntity",
            "its certificate is marked as an authority's, so make one with basicConstraints=CA:FALSE",
        ),
        ("UnknownIssuer", "to trust your own authority or a self-signed certificate, name its file in SSL_CERT_FILE"),
        ("certificate", "check the host name in --url, the certificate's dates, and this machine's clock"),
        ("corrupt message", "check that it speaks HTTPS"),
        ("alert", "check that it speaks HTTPS"),
    ];
    advice.into_iter().find(|(keyword, _)| cause.contains(keyword)).map(|(_, advice)| advice)
}

pub(super) fn root_cause(error: reqwest::Error) -> String {
    anyhow::Error::from(error).root_cause().to_string()
}

#[cfg(test)]
mod tests {
    use rustls::{CertificateError, Error};

    use super::*;

    #[test]
    fn a_certificate_that_does_not_verify_is_not_taken_for_a_server_that_is_down() {
        for (fault, advice) in
            [(CertificateError::UnknownIssuer, "SSL_CERT_FILE"), (CertificateError::Expired, "dates")]
        {
            let failure = Failure::Unreachable { address: String::new(), cause: Error::from(fault).to_string() };
            assert!(failure.to_string().contains(advice), "{failure}");
        }
    }
}
