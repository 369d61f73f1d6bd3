//! Why a turn has failed, from what its provider said.

use std::sync::LazyLock;

use loupe_runs::value::Cause;
use regex::Regex;

/// An HTTP status of failure, as the providers' libraries put one into a message.
static STATUS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?-u)(?:^|error:? |status:? ?|http |code\\?": ?)([45][0-9][0-9])\b"#).expect("it is a valid pattern")
});

const NETWORK_WORDS: [&str; 9] = [
    "connection",
    "disconnected",
    "cannot connect",
    "unable to connect",
    "error sending request",
    "fetch failed",
    "timed out",
    "econn",
    "enotfound",
];

/// The kind of failure that a provider's HTTP status stands for.
pub(crate) fn cause_of_status(status: u16) -> Cause {
    match status {
        401 | 403 => Cause::auth(),
        402 | 429 => Cause::usage_limit(),
        _ => Cause::provider(),
    }
}

/// The cause of a turn that a person or a signal has cut short.
pub(crate) fn interrupted(agent: &str) -> Cause {
    Cause::killed().with_message(&format!("{agent} was interrupted"))
}

/// The cause of an error, by its HTTP status if that is given or is in the message, and else by the message's words.
pub(crate) fn cause_of_error(status: Option<u16>, message: &str) -> Cause {
    let lowercase = message.to_lowercase();
    let mentions = |phrases: &[&str]| phrases.iter().any(|phrase| lowercase.contains(phrase));

    // Google answers a wrong key with 400, so these words come before the status.
    let cause = if mentions(&["api key not valid", "api_key_invalid"]) {
        Cause::auth()
    } else if let Some(status) = status.or_else(|| status_in(&lowercase)) {
        cause_of_status(status)
    } else if mentions(&["usage limit", "rate limit", "quota"]) {
        Cause::usage_limit()
    } else if mentions(&["missing environment variable", "api key", "log in", "sign in"]) {
        Cause::auth()
    } else if mentions(&NETWORK_WORDS) {
        Cause::network()
    } else {
        Cause::provider()
    };
    cause.with_message(message)
}

/// The cause of a request that was answered with an HTTP `status`, or not at all. It is for telemetry, and leaves the
/// provider's own message out, since that may quote the request.
pub(crate) fn cause_of_failure(status: Option<u16>) -> Cause {
    match status {
        Some(status) => cause_of_status(status).with_message(&format!("The API answered {status}")),
        None => Cause::network().with_message("The API gave no whole answer"),
    }
}

fn status_in(lowercase_message: &str) -> Option<u16> {
    STATUS.captures(lowercase_message)?[1].parse().ok()
}
