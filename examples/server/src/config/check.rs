//! The rules of a config that its types do not state.

use std::{collections::HashSet, fmt::Display, hash::Hash};

use anyhow::{Result, bail, ensure};

use super::{Config, Invitation};

pub(super) fn all(config: &Config) -> Result<()> {
    let Config { cookie_secret, schedule, alerts, accounts, projects, tokens, .. } = config;
    ensure!(
        cookie_secret.chars().count() >= 64,
        "`cookie_secret` must have 64 or more random characters, such as `openssl rand -hex 32` prints"
    );
    for (key, cron) in [("time_out", &schedule.time_out), ("purge", &schedule.purge)] {
        let comes = |cron: &croner::Cron| {
            cron.find_next_occurrence(&jiff::civil::date(2000, 1, 1).at(0, 0, 0, 0), true).is_ok()
        };
        ensure!(cron.as_ref().is_none_or(comes), "`schedule.{key}` names a time that never comes");
    }
    let first = config.root().split('/').nth(1);
    ensure!(
        first.is_none_or(|first| !["", "api", "admin", "projects", "loupe-runs", "mcp", "metrics"].contains(&first)),
        "the path of `public_url` begins as the server's own routes do; choose another, such as /runs"
    );
    let webhooks: HashSet<_> = alerts.iter().map(|alerts| &alerts.webhook.0).collect();
    ensure!(webhooks.len() == alerts.len(), "two `[[alerts]]` have the same webhook; give one all of their `projects`");
    for handle in alerts.iter().flat_map(|alerts| alerts.projects.iter().flatten()) {
        ensure!(
            config.project(handle).is_some(),
            "an `[[alerts]]` names the project {handle:?}, which is not in [[projects]]"
        );
    }

    unique("accounts have the id", accounts.iter().map(|account| account.id))?;
    unique("projects have the id", projects.iter().map(|project| project.id))?;
    unique("projects have the slug", projects.iter().map(|project| &project.slug))?;
    unique("tokens have the digest", tokens.iter().map(|token| token.sha256))?;
    unique("tokens have the name", tokens.iter().filter_map(|token| token.name.as_ref()))?;
    for token in tokens {
        let name = token.handle();
        ensure!(
            !name.is_empty() && name.trim() == name && !name.contains(char::is_control),
            "the token's name {name:?} is empty, has a space at an end, or has a control character"
        );
        if let Some(handle) = token.projects.iter().flatten().find(|handle| config.project(handle).is_none()) {
            bail!("the token {name:?} names the project {handle:?}, which is not in [[projects]]");
        }
    }

    let known: HashSet<_> = accounts.iter().map(|account| account.id).collect();
    for project in projects {
        let slug = &project.slug;
        ensure!(
            !slug.is_empty()
                && slug.chars().all(|letter| !letter.is_whitespace() && !letter.is_control() && letter != '/'),
            "the slug {slug:?} cannot stand in a path; use a word such as \"my-project\""
        );
        for account in
            [&project.owner].into_iter().chain(&project.managers).chain(&project.viewers).chain(&project.members)
        {
            ensure!(
                known.contains(account),
                "the project {slug:?} names the account {account}; add it to [[accounts]]"
            );
        }
    }
    unique("invitations have the digest", config.invitations.iter().map(|invitation| invitation.sha256))?;
    for Invitation { account, project, .. } in &config.invitations {
        ensure!(known.contains(account), "an invitation names the account {account}; add it to [[accounts]]");
        ensure!(
            config.project(project).is_some(),
            "an invitation names the project {project:?}, which is not in [[projects]]"
        );
    }
    for account in tokens.iter().map(|token| token.account) {
        ensure!(known.contains(&account), "a token names the account {account}; add it to [[accounts]]");
    }
    Ok(())
}

fn unique<T: Copy + Eq + Hash + Display>(what: &str, mut values: impl Iterator<Item = T>) -> Result<()> {
    let mut seen = HashSet::new();
    match values.find(|&value| !seen.insert(value)) {
        Some(twice) => bail!("two {what} `{twice}`; remove or change one"),
        None => Ok(()),
    }
}
