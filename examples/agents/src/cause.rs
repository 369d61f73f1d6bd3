//! Why a turn has failed, from what its provider said.

use std::sync::LazyLock;

use loupe_runs::value::Cause;
use regex::Regex;

/// An HTTP status of failure, as the providers' libraries put one into a message.
static STATUS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?-u)(?:^|error:? |status:? ?|http |code\\?": ?)([45][0-9][0-9])\b"#).expect("it is a valid pattern")
});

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

/// The cause of an error, by its status if that is known, and else by its words.
pub(crate) fn cause_of_error(status: Option<u16>, message: &str) -> Cause {
    let words = message.to_lowercase();
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| words.contains(phrase));
    let named_status = || STATUS.captures(&words)?[1].parse().ok();
    let cause = match status.or_else(named_status) {
        // Google answers a wrong key with 400.
        _ if says(&["api key not valid", "api_key_invalid"]) => Cause::auth(),
        Some(status) => cause_of_status(status),
        None if says(&["usage limit", "rate limit", "quota"]) => Cause::usage_limit(),
        None if says(&["missing environment variable", "api key", "log in", "sign in"]) => Cause::auth(),
        None if says(&NETWORK_WORDS) => Cause::network(),
        None => Cause::provider(),
    };
    cause.with_message(message)
}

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
