//! The commands `token new`, `token list` and `token revoke`.

use std::{
    fmt::Display,
    io::{Write, stdout},
};

use anyhow::{Context, Result, bail};
use loupe_runs::value::{AccountId, LabelValue};
use toml_edit::{Array, InlineTable, value};

use super::{
    output::{RELOAD_HINT, print_table},
    people,
};
use crate::{
    cli::{ConfigFile, GivenRole, NewToken},
    config::{
        Config, Token,
        edit::{Document, edit},
        token::{self, GeneratedToken, SERVER_SCOPES},
    },
};

pub(super) fn create(options: &NewToken) -> Result<()> {
    if let Some(scope) = options.server_scope()
        && !options.projects.is_empty()
    {
        bail!("the scope `{scope}` is for the whole server, so it does not go with --project");
    }

    let file = options.config.path().display();
    if options.write {
        print_secret(&add_to_config(options)?)?;
        writeln!(stdout(), "Its digest is in {file}. {RELOAD_HINT}")?;
    } else {
        let GeneratedToken { secret, entry } = generate_without_writing(options)?;
        print_secret(&secret)?;
        write!(stdout(), "Add these lines to {file}, as --write would have:\n\n[[tokens]]\n{entry}")?;
    }
    Ok(())
}

pub(super) fn list(file: &ConfigFile) -> Result<()> {
    let config = Config::load(file.path())?;
    let rows = config.tokens.iter().map(|token| table_row(token, &config));
    print_table(["NAME", "ACCOUNT", "SCOPES", "PROJECTS", "LABELS"], rows)
}

pub(super) fn revoke(name: &str, file: &ConfigFile) -> Result<()> {
    edit(file.path(), |config, document| {
        let Some(index) = config.tokens.iter().position(|token| token.display_name() == name.trim()) else {
            bail!("no token is named {name:?}; see `token list`");
        };
        document.remove("tokens", index);
        Ok(())
    })?;
    writeln!(stdout(), "The token has left {}. {RELOAD_HINT}", file.path().display())?;
    Ok(())
}

impl NewToken {
    /// The first of its scopes that is about the whole server.
    fn server_scope(&self) -> Option<&str> {
        self.scopes.iter().map(String::as_str).find(|scope| SERVER_SCOPES.contains(scope))
    }

    /// The person whom `--label user=NAME` names, if the token is to belong to their own account. That keeps the owner's
    /// rights from it.
    fn person(&self) -> Option<&LabelValue> {
        if self.account.is_some() || self.server_scope().is_some() {
            return None;
        }
        let (_, user) = self.labels.iter().rfind(|(key, _)| key.as_str() == "user")?;
        Some(user)
    }

    /// The account that `--account` names, or else the owner of the token's first project, or the config's default.
    fn account_or_owner(&self, config: &Config) -> Result<AccountId> {
        config.account_or_default(self.account.as_deref(), self.projects.first().map(String::as_str))
    }
}

/// Adds a new token to the config file, and returns its secret.
fn add_to_config(options: &NewToken) -> Result<String> {
    edit(options.config.path(), |config, document| {
        let account = match options.person() {
            Some(person) => add_as_member(person, options, config, document)?,
            None => options.account_or_owner(config)?,
        };
        let GeneratedToken { secret, entry } = generate(options, account, default_user(config, account))?;
        document.push("tokens", entry);
        Ok(secret)
    })
}

/// Finds or adds the account of `person`, and makes it a member of each of the token's projects in which it has no role.
///
/// If the token names no project, only a new person becomes a member, of all projects of the default owner.
fn add_as_member(person: &str, options: &NewToken, config: &Config, document: &mut Document) -> Result<AccountId> {
    let is_new_person = !config.has_account_named(person);
    let account = people::find_or_add_account(person, config, document)?;

    for (index, project) in config.projects.iter().enumerate() {
        let should_join = if options.projects.is_empty() {
            is_new_person && project.owner == options.account_or_owner(config)?
        } else {
            options.projects.iter().any(|handle| config.project_index(handle.trim()) == Some(index))
        };
        if should_join && project.role_of(account).is_none() {
            people::set_role(document, index, account, Some(GivenRole::Member));
        }
    }
    Ok(account)
}

/// A new token for the user to add to the config by hand. The config need not exist yet.
fn generate_without_writing(options: &NewToken) -> Result<GeneratedToken> {
    let file = options.config.path();
    match &options.account {
        Some(id) if id.parse::<uuid::Uuid>().is_ok() && !file.exists() => generate(options, id, None),
        None if options.config.is_yet_to_be_written() => generate(options, "<the id of an account>", None),
        _ => {
            let config = Config::load(file)?;
            let account = account_without_writing(options, &config)?;
            generate(options, account, default_user(&config, account))
        }
    }
}

/// The account of a token that is only printed. An id is taken as it is, even if the config does not list it.
fn account_without_writing(options: &NewToken, config: &Config) -> Result<AccountId> {
    if let Some(account) = &options.account
        && let Ok(id) = account.parse()
    {
        return Ok(id);
    }
    match options.person() {
        Some(person) => config
            .account(person)
            .context("a person has an account of their own; add --write, or say which with --account"),
        None => options.account_or_owner(config),
    }
}

/// The label `user` that the tokens of an account get by default: the account's name, unless it owns a project.
fn default_user(config: &Config, account: AccountId) -> Option<LabelValue> {
    let owns_a_project = config.projects_of(account).next().is_some();
    if owns_a_project { None } else { LabelValue::cut(config.name_of(account)) }
}

fn generate(options: &NewToken, account: impl Display, default_user: Option<LabelValue>) -> Result<GeneratedToken> {
    let mut token = token::generate(options.name.as_deref().map(str::trim), account, &options.scopes)?;
    if !options.projects.is_empty() {
        token.entry["projects"] = value(options.projects.iter().map(|project| project.trim()).collect::<Array>());
    }

    let mut labels = InlineTable::new();
    if let Some(user) = default_user {
        labels.extend([("user", user.as_str())]);
    }
    labels.extend(options.labels.iter().map(|(key, value)| (key.as_str(), value.as_str())));
    if !labels.is_empty() {
        token.entry["labels"] = value(labels);
    }
    Ok(token)
}

fn print_secret(secret: &str) -> Result<()> {
    write!(stdout(), "The token, which is not kept anywhere:\n\n{secret}\n\n")?;
    Ok(())
}

fn table_row(token: &Token, config: &Config) -> [String; 5] {
    let scopes: Vec<_> = token.scopes.iter().map(|scope| scope.0.as_str()).collect();
    let projects = match &token.projects {
        Some(projects) => projects.join(","),
        None => "(all)".to_owned(),
    };
    let labels: Vec<_> = token.labels.iter().map(|(key, value)| format!("{key}={value}")).collect();
    [token.display_name(), config.name_of(token.account).to_owned(), scopes.join(","), projects, labels.join(",")]
}
