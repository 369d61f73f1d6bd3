//! The commands that make, list and revoke the config's tokens.

use std::io::{Write, stdout};

use anyhow::{Context, Result, ensure};
use loupe_runs::value::{AccountId, LabelValue};
use toml_edit::{Array, InlineTable, Table, value};

use crate::{
    cli::{ConfigFile, GivenRole, NewToken},
    config::{
        Config, Token,
        edit::{Document, edit},
    },
    people::{self, RELOAD},
    token::{self, SERVER_SCOPES},
};

pub(crate) fn new_token(new: &NewToken) -> Result<()> {
    let (file, mut out) = (new.config.path(), stdout());
    if let Some(scope) = new.server_scope() {
        ensure!(
            new.projects.is_empty(),
            "the scope `{scope}` is for the whole server, so it does not go with --project"
        );
    }
    if new.write {
        let token = edit(file, |config, document| {
            let account = account_of(new, config, Some(document))?;
            let (token, entry) = generate(new, account.to_string(), own_user(config, account))?;
            document.push("tokens", entry);
            Ok(token)
        })?;
        write!(out, "The token, which is not kept anywhere:\n\n{token}\n\n")?;
        return Ok(writeln!(out, "Its digest is in {}. {RELOAD}", file.display())?);
    }
    let (token, entry) = match &new.account {
        Some(id) if id.parse::<uuid::Uuid>().is_ok() && !file.exists() => generate(new, id.clone(), None)?,
        None if new.config.is_yet_to_be_written() => generate(new, "<the id of an account>".to_owned(), None)?,
        named => {
            let config = Config::load(file)?;
            let id = named.as_ref().and_then(|id| id.parse().ok());
            let account = id.map_or_else(|| account_of(new, &config, None), Ok)?;
            generate(new, account.to_string(), own_user(&config, account))?
        }
    };
    write!(out, "The token, which is not kept anywhere:\n\n{token}\n\n")?;
    Ok(write!(out, "Add these lines to {}, as --write would have:\n\n[[tokens]]\n{entry}", file.display())?)
}

impl NewToken {
    fn server_scope(&self) -> Option<&str> {
        self.scopes.iter().map(String::as_str).find(|scope| SERVER_SCOPES.contains(scope))
    }

    fn user(&self) -> Option<&LabelValue> {
        self.labels.iter().rfind(|(key, _)| key.as_str() == "user").map(|(_, user)| user)
    }
}

/// A token for a user is of that person's own account, so that it has none of the owner's rights. Given the `document`,
/// they become a member of each of its projects in which they have no role yet.
fn account_of(new: &NewToken, config: &Config, document: Option<&mut Document>) -> Result<AccountId> {
    let owner = || config.account_or_default(new.account.as_deref(), new.projects.first().map(String::as_str));
    let Some(user) = new.user().filter(|_| new.account.is_none() && new.server_scope().is_none()) else {
        return owner();
    };
    let Some(document) = document else {
        return config
            .account(user)
            .context("a person has an account of their own; add --write, or say which with --account");
    };
    let is_known = config.accounts.iter().any(|account| account.name == user.as_str());
    let account = people::find_or_add(user, config, document)?;
    for (place, project) in config.projects.iter().enumerate() {
        let is_named =
            new.projects.iter().any(|handle| config.project(handle.trim()).is_some_and(|it| it.id == project.id));
        let is_meant = is_named || (new.projects.is_empty() && !is_known && project.owner == owner()?);
        if is_meant && project.role_of(account).is_none() {
            people::set_role(document, place, account, Some(GivenRole::Member));
        }
    }
    Ok(account)
}

/// The `user` that the tokens of an account stamp by default: its name, unless it owns a project.
fn own_user(config: &Config, account: AccountId) -> Option<LabelValue> {
    LabelValue::cut(config.name_of(account)).filter(|_| config.projects_of(account).next().is_none())
}

fn generate(new: &NewToken, account: String, own_user: Option<LabelValue>) -> Result<(String, Table)> {
    let (token, mut entry) = token::generate(new.name.as_deref().map(str::trim), account, &new.scopes)?;
    if !new.projects.is_empty() {
        entry["projects"] = value(new.projects.iter().map(|project| project.trim()).collect::<Array>());
    }
    let given = new.labels.iter().map(|(key, value)| (&**key, &**value));
    let labels: InlineTable = own_user.as_deref().map(|user| ("user", user)).into_iter().chain(given).collect();
    if !labels.is_empty() {
        entry["labels"] = value(labels);
    }
    Ok((token, entry))
}

pub(crate) fn list_tokens(file: &ConfigFile) -> Result<()> {
    let config = Config::load(file.path())?;
    let row = |token: &Token| {
        [
            token.handle(),
            config.name_of(token.account).to_owned(),
            token.scopes.iter().map(|scope| scope.0.as_str()).collect::<Vec<_>>().join(","),
            token.projects.as_ref().map_or_else(|| "(all)".to_owned(), |projects| projects.join(",")),
            token.labels.iter().map(|(key, value)| format!("{key}={value}")).collect::<Vec<_>>().join(","),
        ]
    };
    people::print_table(["NAME", "ACCOUNT", "SCOPES", "PROJECTS", "LABELS"], config.tokens.iter().map(row))
}

pub(crate) fn revoke_token(name: &str, file: &ConfigFile) -> Result<()> {
    edit(file.path(), |config, document| {
        let place = config.tokens.iter().map(Token::handle).position(|handle| handle == name.trim());
        document.remove("tokens", place.with_context(|| format!("no token is named {name:?}; see `token list`"))?);
        Ok(())
    })?;
    Ok(writeln!(stdout(), "The token has left {}. {RELOAD}", file.path().display())?)
}
