//! Tokens and their scopes. The config keeps only a token's digest.

use std::fmt;

use anyhow::{Context, Result};
use serde::Deserialize;
use sha2::{Digest as _, Sha256};
use toml_edit::{Array, Table, value};

/// The scopes that this server knows.
pub(crate) const SCOPES: [&str; 7] = ["agent", "read", "control", "mcp", "web", "metrics", "admin"];
/// The scopes that are about the whole server, and so about all projects at once.
pub(crate) const SERVER_SCOPES: [&str; 2] = ["metrics", "admin"];

/// One of the [`SCOPES`].
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct KnownScope(pub(crate) String);

impl TryFrom<String> for KnownScope {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if !SCOPES.contains(&text.as_str()) {
            return Err(format!("there is no scope {text:?}; the scopes are {}", SCOPES.join(", ")));
        }
        Ok(Self(text))
    }
}

/// The SHA-256 of a token's text. A token is random, so it needs no salt and no slow hash.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Digest([u8; 32]);

impl Digest {
    pub(crate) fn of(token: &str) -> Self {
        Self(Sha256::digest(token).into())
    }
}

impl TryFrom<String> for Digest {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let bytes = hex::FromHex::from_hex(text.trim());
        bytes.map(Self).map_err(|_| "must be the token's SHA-256 as 64 hex digits, which `token new` prints")
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}

/// A token that was just made.
pub(crate) struct GeneratedToken {
    /// The token itself, which its holder sends.
    pub(crate) secret: String,
    /// Its entry for the config's `[[tokens]]`.
    pub(crate) entry: Table,
}

pub(crate) fn generate(
    name: Option<&str>,
    account: impl fmt::Display,
    scopes: &[impl AsRef<str>],
) -> Result<GeneratedToken> {
    // The prefix keeps a token from being taken for its digest.
    let secret = format!("lr_{}", random_hex()?);

    let mut entry = Table::new();
    if let Some(name) = name {
        entry["name"] = value(name);
    }
    entry["sha256"] = value(Digest::of(&secret).to_string());
    entry["account"] = value(account.to_string());
    entry["scopes"] = value(scopes.iter().map(AsRef::as_ref).collect::<Array>());
    Ok(GeneratedToken { secret, entry })
}

/// 256 random bits of the system's, as hex digits.
pub(crate) fn random_hex() -> Result<String> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).ok().context("the system gives no random numbers")?;
    Ok(hex::encode(bytes))
}
