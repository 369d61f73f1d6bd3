//! The rules of a config that its types do not state.

use std::{collections::HashSet, fmt::Display, hash::Hash};

use anyhow::{Result, bail, ensure};
use croner::Cron;
use loupe_runs::value::AccountId;

use super::{Config, Invitation};

const MIN_COOKIE_SECRET_CHARS: usize = 64;
/// The first segments of the server's own routes, with which the path of `public_url` must not begin.
const RESERVED_SEGMENTS: [&str; 7] = ["", "api", "admin", "projects", "loupe-runs", "mcp", "metrics"];

/// Fails with the first rule that `config` breaks.
pub(super) fn validate(config: &Config) -> Result<()> {
    ensure!(
        config.cookie_secret.chars().count() >= MIN_COOKIE_SECRET_CHARS,
        "`cookie_secret` must have 64 or more random characters, such as `openssl rand -hex 32` prints"
    );
    check_cron("time_out", config.schedule.time_out.as_ref())?;
    check_cron("purge", config.schedule.purge.as_ref())?;
    check_public_url(config)?;
    check_alerts(config)?;

    check_unique("accounts have the id", config.accounts.iter().map(|account| account.id))?;
    check_unique("projects have the id", config.projects.iter().map(|project| project.id))?;
    check_unique("projects have the slug", config.projects.iter().map(|project| &project.slug))?;
    check_unique("tokens have the digest", config.tokens.iter().map(|token| token.sha256))?;
    check_unique("tokens have the name", config.tokens.iter().filter_map(|token| token.name.as_ref()))?;
    check_tokens(config)?;

    let accounts: HashSet<_> = config.accounts.iter().map(|account| account.id).collect();
    check_projects(config, &accounts)?;
    check_invitations(config, &accounts)?;
    for account in config.tokens.iter().map(|token| token.account) {
        ensure!(accounts.contains(&account), "a token names the account {account}; add it to [[accounts]]");
    }
    Ok(())
}

fn check_cron(key: &str, cron: Option<&Cron>) -> Result<()> {
    let Some(cron) = cron else { return Ok(()) };
    let any_past_time = jiff::civil::date(2000, 1, 1).at(0, 0, 0, 0);
    ensure!(cron.find_next_occurrence(&any_past_time, true).is_ok(), "`schedule.{key}` names a time that never comes");
    Ok(())
}

fn check_public_url(config: &Config) -> Result<()> {
    if let Some(first_segment) = config.root().split('/').nth(1) {
        ensure!(
            !RESERVED_SEGMENTS.contains(&first_segment),
            "the path of `public_url` begins as the server's own routes do; choose another, such as /runs"
        );
    }
    Ok(())
}

fn check_alerts(config: &Config) -> Result<()> {
    let webhooks: HashSet<_> = config.alerts.iter().map(|alerts| &alerts.webhook.0).collect();
    ensure!(
        webhooks.len() == config.alerts.len(),
        "two `[[alerts]]` have the same webhook; give one all of their `projects`"
    );
    for alerts in &config.alerts {
        for handle in alerts.projects.iter().flatten() {
            ensure!(
                config.project(handle).is_some(),
                "an `[[alerts]]` names the project {handle:?}, which is not in [[projects]]"
            );
        }
    }
    Ok(())
}

fn check_tokens(config: &Config) -> Result<()> {
    for token in &config.tokens {
        let name = token.display_name();
        ensure!(
            !name.is_empty() && name.trim() == name && !name.contains(char::is_control),
            "the token's name {name:?} is empty, has a space at an end, or has a control character"
        );
        for handle in token.projects.iter().flatten() {
            ensure!(
                config.project(handle).is_some(),
                "the token {name:?} names the project {handle:?}, which is not in [[projects]]"
            );
        }
    }
    Ok(())
}

fn check_projects(config: &Config, accounts: &HashSet<AccountId>) -> Result<()> {
    for project in &config.projects {
        let slug = &project.slug;
        ensure!(is_path_segment(slug), "the slug {slug:?} cannot stand in a path; use a word such as \"my-project\"");

        let people =
            [&project.owner].into_iter().chain(&project.managers).chain(&project.viewers).chain(&project.members);
        for account in people {
            ensure!(
                accounts.contains(account),
                "the project {slug:?} names the account {account}; add it to [[accounts]]"
            );
        }
    }
    Ok(())
}

fn is_path_segment(slug: &str) -> bool {
    !slug.is_empty() && !slug.contains(|letter: char| letter.is_whitespace() || letter.is_control() || letter == '/')
}

fn check_invitations(config: &Config, accounts: &HashSet<AccountId>) -> Result<()> {
    check_unique("invitations have the digest", config.invitations.iter().map(|invitation| invitation.sha256))?;
    for Invitation { account, project, .. } in &config.invitations {
        ensure!(accounts.contains(account), "an invitation names the account {account}; add it to [[accounts]]");
        ensure!(
            config.project(project).is_some(),
            "an invitation names the project {project:?}, which is not in [[projects]]"
        );
    }
    Ok(())
}

/// `what` completes the message, as in "two *projects have the slug* `demo`".
fn check_unique<T: Copy + Eq + Hash + Display>(what: &str, values: impl Iterator<Item = T>) -> Result<()> {
    let mut seen = HashSet::new();
    for value in values {
        if !seen.insert(value) {
            bail!("two {what} `{value}`; remove or change one");
        }
    }
    Ok(())
}
