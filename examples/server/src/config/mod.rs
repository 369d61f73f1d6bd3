//! The config file: its contents as types, and lookups in them.

mod check;
pub(crate) mod edit;
pub(crate) mod token;

use std::{fs, path::Path};

use anyhow::{Context, Result, anyhow, bail, ensure};
use croner::Cron;
use loupe_runs::{
    BucketRule, Role,
    record::EventType,
    value::{AccountId, Labels, ProjectId, Timestamp},
};
use loupe_runs_agents::prices::InstalledPrices;
use loupe_runs_http::RateLimits;
use reqwest::Url;
use serde::Deserialize;
use token::{Digest, KnownScope};

/// The keys of the config that a reload applies.
const RELOADABLE_KEYS: [&str; 4] = ["accounts", "projects", "tokens", "invitations"];

/// A valid config. It has no `Debug`, so that the cookie's secret cannot reach a log.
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
    /// The settings that only a restart applies, as they stand in the file.
    #[serde(skip)]
    pub(crate) startup_settings: toml::Table,
}

/// When the timed passes run, as cron expressions in UTC.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Schedule {
    pub(crate) time_out: Option<Cron>,
    pub(crate) purge: Option<Cron>,
}

/// Where events are posted, and which types of them.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Events {
    pub(crate) webhook: Option<WebAddress>,
    types: Option<Vec<EventType>>,
}

impl Events {
    /// The types of event to write to the store. Without a webhook there are none, since nothing would deliver them.
    pub(crate) fn wanted(&self) -> &[EventType] {
        if self.webhook.is_none() {
            return &[];
        }
        self.types.as_deref().unwrap_or(EventType::ALL)
    }
}

/// A chat's webhook, and what is posted to it.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Alerts {
    pub(crate) webhook: WebAddress,
    /// The slugs or ids of the projects to alert about. `None` stands for all.
    pub(crate) projects: Option<Vec<String>>,
    pub(crate) digest: Option<DigestPeriod>,
    /// The time zone of the digest's weeks, and of the days that a message names.
    #[serde(default)]
    pub(crate) time_zone: loupe_runs::value::TimeZone,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum DigestPeriod {
    Weekly,
}

/// An `http` or `https` URL. An error never quotes it, since a webhook's URL is often a secret.
#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct WebAddress(pub(crate) Url);

impl TryFrom<String> for WebAddress {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        match Url::parse(&text) {
            Ok(url) if ["http", "https"].contains(&url.scheme()) => Ok(Self(url)),
            _ => Err("a `webhook` or `public_url` must be an http:// or https:// URL"),
        }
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
    /// The highest role that `account` has in the project.
    pub(crate) fn role_of(&self, account: AccountId) -> Option<Role> {
        if self.owner == account {
            Some(Role::Owner)
        } else if self.managers.contains(&account) {
            Some(Role::Manager)
        } else if self.viewers.contains(&account) {
            Some(Role::Viewer)
        } else if self.members.contains(&account) {
            Some(Role::Member)
        } else {
            None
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
    /// The slugs or ids of the projects that the token is limited to. `None` stands for all that its account reaches.
    pub(crate) projects: Option<Vec<String>>,
    #[serde(default)]
    pub(crate) labels: Labels,
}

impl Token {
    /// The token's name, or else the beginning of its digest.
    pub(crate) fn display_name(&self) -> String {
        match &self.name {
            Some(name) => name.clone(),
            None => format!("{:.12}", self.sha256.to_string()),
        }
    }
}

/// A code that a person can exchange for their tokens, once.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Invitation {
    pub(crate) sha256: Digest,
    pub(crate) account: AccountId,
    /// The project's slug or id.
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

        let mut config: Self = toml::from_str(&text).map_err(|error| without_quoted_line(&error, &text))?;
        check::validate(&config)?;

        config.startup_settings = toml::from_str(&text)?;
        config.startup_settings.retain(|key, _| !RELOADABLE_KEYS.contains(&key));
        Ok(config)
    }

    /// The path below which people reach the server, with no slash at its end.
    pub(crate) fn root(&self) -> &str {
        match &self.public_url {
            Some(url) => url.0.path().trim_end_matches('/'),
            None => "",
        }
    }

    /// The account with this id or name.
    pub(crate) fn account(&self, id_or_name: &str) -> Result<AccountId> {
        let id = id_or_name.trim().parse().ok();
        let matches: Vec<_> =
            self.accounts.iter().filter(|account| Some(account.id) == id || account.name == id_or_name).collect();
        match matches[..] {
            [account] => Ok(account.id),
            [] => bail!("the config has no account with the id or name {id_or_name:?}"),
            _ => bail!("several accounts are named {id_or_name:?}; give the id"),
        }
    }

    /// The account that a command means. That is the first there is of: the one with `id_or_name`, the owner of
    /// `project`, the only account, and the owner of all projects.
    pub(crate) fn account_or_default(&self, id_or_name: Option<&str>, project: Option<&str>) -> Result<AccountId> {
        if let Some(id_or_name) = id_or_name {
            return self.account(id_or_name);
        }
        if let Some(handle) = project
            && let Some(project) = self.project(handle)
        {
            return Ok(project.owner);
        }
        if let [only] = &self.accounts[..] {
            return Ok(only.id);
        }
        if let [first, others @ ..] = &self.projects[..]
            && others.iter().all(|other| other.owner == first.owner)
        {
            return Ok(first.owner);
        }
        bail!("the config has several accounts; say which with --account")
    }

    pub(crate) fn account_by_id(&self, id: AccountId) -> Option<&Account> {
        self.accounts.iter().find(|account| account.id == id)
    }

    pub(crate) fn has_account_named(&self, name: &str) -> bool {
        self.accounts.iter().any(|account| account.name == name)
    }

    /// An account's name, which is empty if the config does not list the account.
    pub(crate) fn name_of(&self, account: AccountId) -> &str {
        match self.account_by_id(account) {
            Some(account) => &account.name,
            None => "",
        }
    }

    /// The project whose slug or id is `handle`.
    pub(crate) fn project(&self, handle: &str) -> Option<&Project> {
        self.projects.get(self.project_index(handle)?)
    }

    /// The position in the file of the project whose slug or id is `handle`.
    pub(crate) fn project_index(&self, handle: &str) -> Option<usize> {
        self.projects.iter().position(|project| project.slug == handle || handle.parse() == Ok(project.id))
    }

    /// The ids of the projects with these slugs or ids.
    pub(crate) fn project_ids(&self, handles: &[String]) -> Vec<ProjectId> {
        handles.iter().filter_map(|handle| self.project(handle)).map(|project| project.id).collect()
    }

    pub(crate) fn projects_of(&self, owner: AccountId) -> impl Iterator<Item = &Project> {
        self.projects.iter().filter(move |project| project.owner == owner)
    }
}

/// The table of prices that lies beside a config. That of `loupe-runs.toml` is `loupe-runs.prices.json`.
pub(crate) fn installed_prices(config_file: &Path) -> InstalledPrices {
    InstalledPrices::at(config_file.with_extension("prices.json"))
}

/// A parser's error with only the number of its line. Its own message quotes the line, which can hold the secret.
fn without_quoted_line(error: &toml::de::Error, text: &str) -> anyhow::Error {
    let offset = error.span().map_or(0, |span| span.start);
    let line = 1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
    anyhow!("line {line}: {}", error.message())
}
