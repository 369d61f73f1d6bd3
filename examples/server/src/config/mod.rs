//! The config file.

mod check;
pub(crate) mod edit;

use std::{fs, path::Path};

use anyhow::{Context, Result, anyhow, bail, ensure};
use croner::Cron;
use loupe_runs::{
    BucketRule, Role,
    record::EventType,
    value::{AccountId, Labels, ProjectId, Timestamp},
};
use loupe_runs_http::RateLimits;
use reqwest::Url;
use serde::Deserialize;

use crate::token::{Digest, KnownScope};

/// It has no `Debug`, so that the secret cannot reach a log.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Config {
    pub(crate) cookie_secret: String,
    /// Where people reach the server.
    pub(crate) public_url: Option<WebAddress>,
    #[serde(default)]
    pub(crate) rate_limit: RateLimits,
    #[serde(default)]
    pub(crate) schedule: Schedule,
    #[serde(default)]
    pub(crate) events: Events,
    #[serde(default)]
    pub(crate) alerts: Vec<Alerts>,
    #[serde(default)]
    pub(crate) accounts: Vec<Account>,
    #[serde(default)]
    pub(crate) projects: Vec<Project>,
    #[serde(default)]
    pub(crate) tokens: Vec<Token>,
    #[serde(default)]
    pub(crate) invitations: Vec<Invitation>,
    /// All that a reload leaves as it is.
    #[serde(skip)]
    pub(crate) fixed: toml::Table,
}

/// Cron expressions, in UTC.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Schedule {
    pub(crate) time_out: Option<Cron>,
    pub(crate) purge: Option<Cron>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Events {
    pub(crate) webhook: Option<WebAddress>,
    types: Option<Vec<EventType>>,
}

impl Events {
    /// Events that nothing would deliver are not written.
    pub(crate) fn wanted(&self) -> &[EventType] {
        if self.webhook.is_some() { self.types.as_deref().unwrap_or(EventType::ALL) } else { &[] }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Alerts {
    pub(crate) webhook: WebAddress,
    /// Slugs or ids; without them, every project.
    pub(crate) projects: Option<Vec<String>>,
    pub(crate) digest: Option<DigestPeriod>,
    /// That of the digest's weeks, and of the days that a message names.
    #[serde(default)]
    pub(crate) time_zone: loupe_runs::value::TimeZone,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum DigestPeriod {
    Weekly,
}

/// An `http` or `https` URL. Its error does not quote it, since a webhook's is often a secret.
#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct WebAddress(pub(crate) Url);

impl TryFrom<String> for WebAddress {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let url = Url::parse(&text).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        url.map(Self).ok_or("a `webhook` or `public_url` must be an http:// or https:// URL")
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Account {
    pub(crate) id: AccountId,
    pub(crate) name: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Project {
    pub(crate) id: ProjectId,
    pub(crate) slug: String,
    pub(crate) name: String,
    pub(crate) owner: AccountId,
    #[serde(default)]
    pub(crate) managers: Vec<AccountId>,
    #[serde(default)]
    pub(crate) viewers: Vec<AccountId>,
    #[serde(default)]
    pub(crate) members: Vec<AccountId>,
    #[serde(default)]
    open_runs: bool,
    #[serde(default)]
    collect_full_text: bool,
    #[serde(default)]
    buckets: Vec<BucketRule>,
}

impl Project {
    /// The highest role that `account` has in it.
    pub(crate) fn role_of(&self, account: AccountId) -> Option<Role> {
        if self.owner == account {
            Some(Role::Owner)
        } else if self.managers.contains(&account) {
            Some(Role::Manager)
        } else if self.viewers.contains(&account) {
            Some(Role::Viewer)
        } else {
            self.members.contains(&account).then_some(Role::Member)
        }
    }
}

impl From<&Project> for loupe_runs::Project {
    fn from(listed: &Project) -> Self {
        let mut project = Self::new(listed.id, listed.owner, &listed.name);
        project.members.clone_from(&listed.members);
        project.open_runs = listed.open_runs;
        project.collect_full_text = listed.collect_full_text;
        project.buckets.clone_from(&listed.buckets);
        project
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Token {
    pub(crate) name: Option<String>,
    pub(crate) sha256: Digest,
    pub(crate) account: AccountId,
    pub(crate) scopes: Vec<KnownScope>,
    /// Slugs or ids; without them, all that its account reaches.
    pub(crate) projects: Option<Vec<String>>,
    #[serde(default)]
    pub(crate) labels: Labels,
}

impl Token {
    /// Its name, else the beginning of its digest.
    pub(crate) fn handle(&self) -> String {
        self.name.clone().unwrap_or_else(|| format!("{:.12}", self.sha256.to_string()))
    }
}

/// A code that gets a person their tokens.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Invitation {
    pub(crate) sha256: Digest,
    pub(crate) account: AccountId,
    /// Its slug or id.
    pub(crate) project: String,
    pub(crate) expires_at: Timestamp,
}

impl Config {
    pub(crate) fn load(path: &Path) -> Result<Self> {
        let name = path.display();
        let bytes = fs::read(path).map_err(|cause| {
            anyhow!("cannot read the config {name}: {cause}; check --config, or run `serve` without it to write one")
        })?;
        Self::parse(&bytes).with_context(|| format!("the config {name} needs mending"))
    }

    pub(crate) fn parse(bytes: &[u8]) -> Result<Self> {
        let (text, encoding, malformed) = encoding_rs::UTF_8.decode(bytes);
        ensure!(!malformed, "it is not valid {}; save it as UTF-8", encoding.name());
        // The parser's own message quotes the line, which can hold the secret.
        let mut config: Self = toml::from_str(&text).map_err(|error| {
            let start = error.span().map_or(0, |span| span.start);
            let line = 1 + text.bytes().take(start).filter(|&byte| byte == b'\n').count();
            anyhow!("line {line}: {}", error.message())
        })?;
        check::all(&config)?;
        config.fixed = toml::from_str(&text)?;
        config.fixed.retain(|key, _| !["accounts", "projects", "tokens", "invitations"].contains(&key));
        Ok(config)
    }

    /// The path below which people reach the server, with no slash at its end.
    pub(crate) fn root(&self) -> &str {
        self.public_url.as_ref().map_or("", |url| url.0.path().trim_end_matches('/'))
    }

    /// The account that a person names. Otherwise the owner of the project with the slug or id `project`, or the only
    /// account, or the owner of all projects.
    pub(crate) fn account_or_default(&self, named: Option<&str>, project: Option<&str>) -> Result<AccountId> {
        match (named, project.and_then(|project| self.project(project)), &self.accounts[..]) {
            (Some(named), ..) => self.account(named),
            (_, Some(project), _) => Ok(project.owner),
            (.., [only]) => Ok(only.id),
            _ => match &self.projects[..] {
                [first, others @ ..] if others.iter().all(|other| other.owner == first.owner) => Ok(first.owner),
                _ => bail!("the config has several accounts; say which with --account"),
            },
        }
    }

    /// The account that a person names by its id or its name.
    pub(crate) fn account(&self, id_or_name: &str) -> Result<AccountId> {
        let is_named = |account: &&Account| id_or_name.trim().parse() == Ok(account.id) || account.name == id_or_name;
        match self.accounts.iter().filter(is_named).collect::<Vec<_>>()[..] {
            [account] => Ok(account.id),
            [] => bail!("the config has no account with the id or name {id_or_name:?}"),
            _ => bail!("several accounts are named {id_or_name:?}; give the id"),
        }
    }

    pub(crate) fn name_of(&self, account: AccountId) -> &str {
        self.accounts.iter().find(|listed| listed.id == account).map_or("", |listed| &listed.name)
    }

    /// The project with this slug or id.
    pub(crate) fn project(&self, handle: &str) -> Option<&Project> {
        self.projects.iter().find(|project| project.slug == handle || handle.parse() == Ok(project.id))
    }

    pub(crate) fn projects_of(&self, owner: AccountId) -> impl Iterator<Item = &Project> {
        self.projects.iter().filter(move |project| project.owner == owner)
    }
}
