//! The commands that edit the config: tokens and projects.

use std::io::{Write, stdout};

use anyhow::{Context, Result, ensure};
use loupe_runs::value::ProjectId;
use tabled::{builder::Builder, settings::Style};
use toml_edit::{Array, InlineTable, Table, value};

use crate::{
    cli::{ConfigFile, NewToken},
    config::{Config, Token, edit::edit},
    token,
};

const RELOAD: &str = "A running server goes by the old config until SIGHUP, which `systemctl reload` sends.";

pub(crate) fn new_token(new: &NewToken) -> Result<()> {
    let (file, mut out) = (new.config.path(), stdout());
    ensure!(
        new.projects.is_empty() || new.scopes.iter().all(|scope| scope != "admin"),
        "the scope `admin` is for the whole server, so it does not go with --project"
    );
    let account = |config: &Config| {
        let first = new.projects.first().map(String::as_str);
        config.account_or_default(new.account.as_deref(), first).map(|account| account.to_string())
    };
    if new.write {
        let token = edit(file, |config, document| {
            let (token, entry) = generate(new, account(config)?)?;
            document.push("tokens", entry);
            Ok(token)
        })?;
        write!(out, "The token, which is not kept anywhere:\n\n{token}\n\n")?;
        return Ok(writeln!(out, "Its digest is in {}. {RELOAD}", file.display())?);
    }
    let account = match &new.account {
        Some(id) if id.parse::<uuid::Uuid>().is_ok() => id.clone(),
        None if new.config.is_yet_to_be_written() => "<the id of an account>".to_owned(),
        _ => account(&Config::load(file)?)?,
    };
    let (token, entry) = generate(new, account)?;
    write!(out, "The token, which is not kept anywhere:\n\n{token}\n\n")?;
    Ok(write!(out, "Add these lines to {}, as --write would have:\n\n[[tokens]]\n{entry}", file.display())?)
}

fn generate(new: &NewToken, account: String) -> Result<(String, Table)> {
    let (token, mut entry) = token::generate(new.name.as_deref().map(str::trim), account, &new.scopes)?;
    if !new.projects.is_empty() {
        entry["projects"] = value(new.projects.iter().map(|project| project.trim()).collect::<Array>());
    }
    if !new.labels.is_empty() {
        entry["labels"] = value(new.labels.iter().map(|(key, value)| (&**key, &**value)).collect::<InlineTable>());
    }
    Ok((token, entry))
}

pub(crate) fn list_tokens(file: &ConfigFile) -> Result<()> {
    let (config, mut table) = (Config::load(file.path())?, Builder::default());
    table.push_record(["NAME", "ACCOUNT", "SCOPES", "PROJECTS", "LABELS"]);
    for token in &config.tokens {
        let account = config.accounts.iter().find(|account| account.id == token.account);
        let cells = [
            token.handle(),
            account.map(|account| account.name.clone()).unwrap_or_default(),
            token.scopes.join(","),
            token.projects.as_ref().map_or_else(|| "(all)".to_owned(), |projects| projects.join(",")),
            token.labels.iter().map(|(key, value)| format!("{key}={value}")).collect::<Vec<_>>().join(","),
        ];
        table.push_record(cells.map(|cell| cell.replace(char::is_control, " ")));
    }
    Ok(writeln!(stdout(), "{}", table.build().with(Style::empty()))?)
}

pub(crate) fn revoke_token(name: &str, file: &ConfigFile) -> Result<()> {
    edit(file.path(), |config, document| {
        let place = config.tokens.iter().map(Token::handle).position(|handle| handle == name.trim());
        document.remove("tokens", place.with_context(|| format!("no token is named {name:?}; see `token list`"))?);
        Ok(())
    })?;
    Ok(writeln!(stdout(), "The token has left {}. {RELOAD}", file.path().display())?)
}

pub(crate) fn add_project(slug: &str, name: Option<&str>, owner: Option<&str>, file: &ConfigFile) -> Result<()> {
    let (id, slug) = (ProjectId::random().to_string(), slug.trim());
    edit(file.path(), |config, document| {
        let owner = config.account_or_default(owner, None)?.to_string();
        let entry = [("id", &*id), ("slug", slug), ("name", name.unwrap_or(slug)), ("owner", &owner)];
        document.push("projects", Table::from_iter(entry));
        Ok(())
    })?;
    Ok(writeln!(stdout(), "The project {slug} has the id {id}. {RELOAD}")?)
}
