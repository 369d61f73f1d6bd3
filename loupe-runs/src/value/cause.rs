//! Why a run failed or was stopped.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Reason, Slug};

/// Why a run failed or was stopped.
///
/// ```
/// use loupe_runs::value::Cause;
///
/// let cause = Cause::usage_limit().with_message("The limit resets at noon.");
/// assert_eq!(cause.kind.as_str(), "usage-limit");
/// ```
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Cause {
    /// What runs are grouped by. The known kinds are `usage-limit`, `auth`, `network`, `provider`, `max-turns`,
    /// `killed`, `timeout`, `budget`, `stalled` and `terminated`. A bridge may send any other.
    pub kind: Slug,
    /// What happened, in words. The retention sweep deletes it.
    pub message: Option<Reason>,
}

/// Declares a constructor for each known kind of cause.
macro_rules! known_causes {
    ($($(#[$doc:meta])* $name:ident = $kind:literal,)+) => {$(
        #[doc = concat!("`", $kind, "`:")]
        $(#[$doc])*
        pub fn $name() -> Self {
            Self::new(Slug::known($kind))
        }
    )+};
}

impl Cause {
    /// A cause with no message.
    pub fn new(kind: Slug) -> Self {
        Self { kind, message: None }
    }

    /// Sets the message, cut to 1000 characters.
    #[must_use]
    pub fn with_message(self, message: &str) -> Self {
        Self { message: Reason::cut(message), ..self }
    }

    known_causes! {
        /// the account's allowance or rate limit is used up.
        usage_limit = "usage-limit",
        /// the model's provider refused the key or the login.
        auth = "auth",
        /// the provider could not be reached.
        network = "network",
        /// the provider answered with an error.
        provider = "provider",
        /// the agent reached its limit of turns.
        max_turns = "max-turns",
        /// a signal ended the process.
        killed = "killed",
        /// the run took longer than it was allowed.
        timeout = "timeout",
        /// the run, or its project, cost more than it was allowed.
        budget = "budget",
        /// the run showed no sign of work for too long.
        stalled = "stalled",
        /// a program, such as a service manager, ended the run with a signal.
        terminated = "terminated",
    }
}
