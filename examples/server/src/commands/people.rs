//! The commands `person add`, `person list` and `person remove`.

use std::{
    io::{Write, stdout},
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    time::SystemTime,
};

use anyhow::{Context, Result, bail, ensure};
use loupe_runs::value::{AccountId, Timestamp};
use toml_edit::Table;

use super::output::{RELOAD_HINT, print_table};
use crate::{
    cli::{ConfigFile, DEFAULT_ADDRESS, GivenRole, NewPerson},
    config::{
        Account, Config, Project,
        edit::{Document, edit},
        token::{self, Digest},
    },
    serve,
};

const INVITATION_LIFETIME_SECONDS: i64 = 7 * 86_400;

pub(super) fn add(person: &NewPerson) -> Result<()> {
    let NewPerson { name, project: handle, role, config: file } = person;
    let code = token::random_hex()?;

    let public_url = edit(file.path(), |config, document| {
        let index = config.project_index(handle.trim());
        let index = index.with_context(|| format!("the config has no project {handle:?}"))?;
        let project = &config.projects[index];

        let account = find_or_add_account(name, config, document)?;
        if config.account_by_id(account).is_some() {
            eprintln!("{name} had an account already. {RELOAD_HINT}");
        }
        ensure!(account != project.owner, "{name} owns the project, and needs no other role in it");

        set_role(document, index, account, Some(*role));
        invite(account, project, &code, config, document);
        Ok(config.public_url.as_ref().map(|url| url.0.to_string()))
    })?;

    let server_url = match public_url {
        Some(url) => url,
        None => {
            let address = direct_address(file)?;
            if address.ip().is_loopback() {
                eprintln!("warning: the config has no `public_url`, so this line works only on this machine");
            }
            format!("http://{address}")
        }
    };
    eprintln!("Pass this line on to {name}. It works once, for a week.");
    writeln!(stdout(), "loupe-runs join {}#{code}", server_url.trim_end_matches('/'))?;
    Ok(())
}

pub(super) fn list(file: &ConfigFile) -> Result<()> {
    let config = Config::load(file.path())?;
    let rows = config.accounts.iter().map(|account| table_row(account, &config));
    print_table(["NAME", "ROLES", "TOKENS", "ACCOUNT"], rows)
}

pub(super) fn remove(name: &str, file: &ConfigFile) -> Result<()> {
    let account = edit(file.path(), |config, document| {
        let account = config.account(name.trim())?;
        if let Some(project) = config.projects_of(account).next() {
            bail!("{name} owns the project {}; give that another owner first", project.slug);
        }
        for index in 0..config.projects.len() {
            set_role(document, index, account, None);
        }
        document.remove_where("tokens", &config.tokens, |token| token.account == account);
        document.remove_where("invitations", &config.invitations, |invitation| invitation.account == account);
        document.remove_where("accounts", &config.accounts, |listed| listed.id == account);
        Ok(account)
    })?;
    writeln!(stdout(), "The account {account} has left {}. Its runs stay. {RELOAD_HINT}", file.path().display())?;
    Ok(())
}

/// The account that has this name. If the config has none, one is added to `document`.
pub(super) fn find_or_add_account(name: &str, config: &Config, document: &mut Document) -> Result<AccountId> {
    if config.has_account_named(name) {
        return config.account(name);
    }
    let id = AccountId::random();
    document.push("accounts", Table::from_iter([("id", id.to_string().as_str()), ("name", name)]));
    Ok(id)
}

/// Gives an account `role`, or no role, in the project at `project_index`.
pub(super) fn set_role(document: &mut Document, project_index: usize, account: AccountId, role: Option<GivenRole>) {
    let lists: &[&str] = match role {
        Some(GivenRole::Member) => &["members"],
        Some(GivenRole::Viewer) => &["viewers"],
        Some(GivenRole::Manager) => &["members", "managers"],
        None => &[],
    };
    for list in ["members", "viewers", "managers"] {
        if lists.contains(&list) {
            document.add_to_project(project_index, list, account);
        } else {
            document.remove_from_project(project_index, list, account);
        }
    }
}

/// The address that reaches the server without a proxy: the one on which it last listened, or else the default.
fn direct_address(file: &ConfigFile) -> Result<SocketAddr> {
    let Some(mut address) = serve::last_address(file.path()) else {
        return Ok(DEFAULT_ADDRESS.parse()?);
    };
    // A server can listen on 0.0.0.0 or ::, but a client needs the address of one interface.
    if address.ip().is_unspecified() {
        match address {
            SocketAddr::V4(_) => address.set_ip(Ipv4Addr::LOCALHOST.into()),
            SocketAddr::V6(_) => address.set_ip(Ipv6Addr::LOCALHOST.into()),
        }
    }
    Ok(address)
}

/// Adds an invitation with `code`. It replaces the account's earlier ones to the project, and all that have expired.
fn invite(account: AccountId, project: &Project, code: &str, config: &Config, document: &mut Document) {
    let now = Timestamp::from(SystemTime::now());
    document.remove_where("invitations", &config.invitations, |earlier| {
        earlier.expires_at <= now || (earlier.account == account && earlier.project == project.slug)
    });
    let invitation = [
        ("sha256", Digest::of(code).to_string()),
        ("account", account.to_string()),
        ("project", project.slug.clone()),
        ("expires_at", now.plus_seconds(INVITATION_LIFETIME_SECONDS).to_string()),
    ];
    document.push("invitations", Table::from_iter(invitation));
}

fn table_row(account: &Account, config: &Config) -> [String; 4] {
    let mut roles = Vec::new();
    for project in &config.projects {
        if let Some(role) = project.role_of(account.id) {
            roles.push(format!("{}:{role}", project.slug));
        }
    }
    let tokens = config.tokens.iter().filter(|token| token.account == account.id).count();
    [account.name.clone(), roles.join(","), tokens.to_string(), account.id.to_string()]
}
