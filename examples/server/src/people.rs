//! The commands that edit the config's people and projects.

use std::{
    io::{Write, stdout},
    time::SystemTime,
};

use anyhow::{Context, Result, bail, ensure};
use loupe_runs::value::{AccountId, ProjectId, Timestamp};
use tabled::{builder::Builder, settings::Style};
use toml_edit::Table;

use crate::{
    cli::{ConfigFile, DEFAULT_ADDRESS, GivenRole, NewPerson},
    config::{
        Account, Config,
        edit::{Document, edit},
    },
    token::{self, Digest},
};

pub(crate) const RELOAD: &str = "A running server goes by the old config until SIGHUP, which `systemctl reload` sends.";
const INVITATION_SECONDS: i64 = 7 * 86_400;

pub(crate) fn add_person(new: &NewPerson) -> Result<()> {
    let (code, now) = (token::random_hex()?, Timestamp::from(SystemTime::now()));
    let url = edit(new.config.path(), |config, document| {
        let project = config.project(new.project.trim());
        let project = project.with_context(|| format!("the config has no project {:?}", new.project))?;
        let account = find_or_add(&new.name, config, document)?;
        if config.accounts.iter().any(|known| known.id == account) {
            eprintln!("{} had an account already. {RELOAD}", new.name);
        }
        ensure!(account != project.owner, "{} owns the project, and needs no other role in it", new.name);
        let place = config.projects.iter().take_while(|other| other.id != project.id).count();
        set_role(document, place, account, Some(new.role));

        let outdated = config.invitations.iter().map(|invitation| {
            invitation.expires_at <= now || (invitation.account == account && invitation.project == project.slug)
        });
        document.remove_each("invitations", outdated);
        let invitation = [
            ("sha256", Digest::of(&code).to_string()),
            ("account", account.to_string()),
            ("project", project.slug.clone()),
            ("expires_at", now.plus_seconds(INVITATION_SECONDS).to_string()),
        ];
        document.push("invitations", Table::from_iter(invitation));
        Ok(config.public_url.as_ref().map_or_else(|| format!("http://{DEFAULT_ADDRESS}"), |url| url.0.to_string()))
    })?;
    eprintln!("Pass this line on to {}. It works once, for a week.", new.name);
    Ok(writeln!(stdout(), "loupe-runs join {}#{code}", url.trim_end_matches('/'))?)
}

pub(crate) fn list_people(file: &ConfigFile) -> Result<()> {
    let config = Config::load(file.path())?;
    let row = |account: &Account| {
        let mut roles = Vec::new();
        for project in &config.projects {
            roles.extend(project.role_of(account.id).map(|role| format!("{}:{role}", project.slug)));
        }
        let tokens = config.tokens.iter().filter(|token| token.account == account.id).count();
        [account.name.clone(), roles.join(","), tokens.to_string(), account.id.to_string()]
    };
    print_table(["NAME", "ROLES", "TOKENS", "ACCOUNT"], config.accounts.iter().map(row))
}

pub(crate) fn remove_person(name: &str, file: &ConfigFile) -> Result<()> {
    let account = edit(file.path(), |config, document| {
        let account = config.account(name.trim())?;
        if let Some(project) = config.projects_of(account).next() {
            bail!("{name} owns the project {}; give that another owner first", project.slug);
        }
        for place in 0..config.projects.len() {
            set_role(document, place, account, None);
        }
        document.remove_each("tokens", config.tokens.iter().map(|token| token.account == account));
        document.remove_each("invitations", config.invitations.iter().map(|invitation| invitation.account == account));
        document.remove_each("accounts", config.accounts.iter().map(|listed| listed.id == account));
        Ok(account)
    })?;
    Ok(writeln!(stdout(), "The account {account} has left {}. Its runs stay. {RELOAD}", file.path().display())?)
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

/// The account that has this name, which is added where the config has none.
pub(crate) fn find_or_add(name: &str, config: &Config, document: &mut Document) -> Result<AccountId> {
    if config.accounts.iter().any(|account| account.name == name) {
        return config.account(name);
    }
    let id = AccountId::random();
    document.push("accounts", Table::from_iter([("id", id.to_string().as_str()), ("name", name)]));
    Ok(id)
}

/// Gives an account this role, or none, in the project at `place`.
pub(crate) fn set_role(document: &mut Document, place: usize, account: AccountId, role: Option<GivenRole>) {
    document.set_listed(place, "members", account, matches!(role, Some(GivenRole::Member | GivenRole::Manager)));
    document.set_listed(place, "viewers", account, role == Some(GivenRole::Viewer));
    document.set_listed(place, "managers", account, role == Some(GivenRole::Manager));
}

pub(crate) fn print_table<const N: usize>(headings: [&str; N], rows: impl Iterator<Item = [String; N]>) -> Result<()> {
    let mut table = Builder::default();
    table.push_record(headings);
    for row in rows {
        table.push_record(row.map(|cell| cell.replace(char::is_control, " ")));
    }
    Ok(writeln!(stdout(), "{}", table.build().with(Style::empty()))?)
}
