//! What a token may be used for.

use std::fmt;

/// What a token may be used for. Any text converts to one, so a host can keep its scopes as names.
///
/// ```
/// use loupe_runs_http::Scope;
///
/// assert_eq!(Scope::from("read"), Scope::Read);
/// assert_eq!(Scope::from("billing").as_str(), "billing");
/// ```
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Scope {
    /// `agent`: the routes that bridges call.
    Agent,
    /// `read`: the JSON reads.
    Read,
    /// `control`: the JSON controls.
    Control,
    /// `mcp`: the MCP tools.
    Mcp,
    /// A scope of the host's own, which opens none of these routers. It is made with `From`.
    #[non_exhaustive]
    Host(String),
}

impl Scope {
    /// The name of the scope.
    pub fn as_str(&self) -> &str {
        match self {
            Self::Agent => "agent",
            Self::Read => "read",
            Self::Control => "control",
            Self::Mcp => "mcp",
            Self::Host(name) => name,
        }
    }
}

impl<T: AsRef<str>> From<T> for Scope {
    fn from(name: T) -> Self {
        let name = name.as_ref();
        for scope in [Self::Agent, Self::Read, Self::Control, Self::Mcp] {
            if scope.as_str() == name {
                return scope;
            }
        }
        Self::Host(name.to_owned())
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}
