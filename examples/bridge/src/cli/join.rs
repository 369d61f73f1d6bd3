//! `join` and `leave`.

use std::{
    io::{self, IsTerminal, Write},
    path::PathBuf,
};

use anyhow::{Context, Result, bail, ensure};

use super::{Agents, connection, import, login};
use crate::{
    client::{Address, Client, Failure},
    job::Exit,
    joining::Joined,
    notice,
    state::Login,
    table::{harmless, print},
};

/// Join a team: log in by an invitation, send this machine's history, and keep sending
///
/// It installs a follower as a service of your user, or where there is no service manager a hook for each agent.
#[derive(clap::Args)]
#[group(id = "join")]
pub(super) struct Options {
    /// What `loupe-runs-server person add` has printed: an address, a # and a code
    #[arg(value_name = "INVITATION")]
    invitation: String,

    /// Send only what is done in or below this folder, now and later. Repeat the option for more
    #[arg(long, value_name = "FOLDER")]
    only: Vec<PathBuf>,

    /// Install nothing. Runs then arrive only by `import` and `run`
    #[arg(long)]
    no_service: bool,
}

pub(super) async fn join(options: Options, connection: &connection::Options, agents: Agents) -> Result<Exit> {
    let (address, code) = read_invitation(&options.invitation)?;
    let state = connection.state();
    let earlier = Joined::load(&state)?;
    let is_first = earlier.is_none();
    let mut joined = earlier.unwrap_or_default();
    if !options.only.is_empty() {
        let found = |folder: &PathBuf| folder.canonicalize().with_context(|| format!("--only {}", folder.display()));
        joined.only = options.only.iter().map(found).collect::<Result<_>>()?;
    }
    // The code works once, so whatever can fail without it comes first.
    state.draft("").with_context(|| format!("cannot write in {}", state.path.display()))?;
    login::warn_if_in_clear(&address);
    say_what_leaves(&address, &joined);
    ensure!(is_agreed()?, "nothing was sent, and the invitation is still good");

    let welcome = Client::new(address.clone(), "none")?.redeem(code).await.map_err(explain)?;
    let token = harmless(&welcome.pages_token);
    print(&format!("Sign in at {address}/ with this token. It is shown only now, and not saved:\n\n  {token}\n\n"))?;
    joined.save(&state)?;
    if is_first {
        state.set_login_aside()?;
    }
    let login = Login { url: address.to_string(), project: welcome.project_id, token: welcome.token };
    state.save_login(&login).with_context(|| format!("cannot save the login in {}", state.path.display()))?;
    notice::say(format_args!("joined {} as {}", welcome.project, welcome.name));
    // Only now, since the token must be saved whatever fails.
    joined.uninstall(&state)?;
    if !welcome.may_report {
        notice::say("you may only read there, so this machine sends nothing");
        return Ok(Exit::Code(0));
    }

    // What is installed tries again where this import fails.
    let imported = import::import(import::Options::default(), &connection.by_login_alone(), agents).await;
    if !options.no_service {
        joined.install(&state, &agents())?;
    }
    imported
}

pub(super) fn leave(connection: &connection::Options) -> Result<Exit> {
    let state = connection.state();
    let Some(mut joined) = Joined::load(&state)? else {
        notice::say("this machine has joined no team");
        return Ok(Exit::Code(0));
    };
    joined.uninstall(&state)?;
    state.put_login_back().with_context(|| format!("cannot remove the login from {}", state.path.display()))?;
    Joined::forget(&state)?;
    notice::say("left: this machine sends nothing more. What it has sent stays on the server");
    Ok(Exit::Code(0))
}

/// No message quotes it, since it is a secret.
fn read_invitation(text: &str) -> Result<(Address, &str)> {
    let text = text.trim().trim_start_matches("loupe-runs join").trim_matches([' ', '<', '>', '"', '\'', '`', '.']);
    match text.split_once('#') {
        Some((address, code)) if !code.is_empty() => Ok((address.parse()?, code)),
        _ => bail!("an invitation is an address, a # and a code. If your shell has cut it at the #, put it in quotes"),
    }
}

fn say_what_leaves(address: &Address, joined: &Joined) {
    let folders: Vec<_> = joined.only.iter().map(|folder| folder.display().to_string()).collect();
    let place = if folders.is_empty() { "on this machine".to_owned() } else { format!("in {}", folders.join(", ")) };
    notice::say(format_args!("of each agent's session {place}, past and future, this will go to {address}:"));
    notice::say("times, models, tokens and costs; the repo, branch and host; the names of tools and programs; errors");
    notice::say("prompts, answers, files and the output of tools stay here");
}

fn is_agreed() -> io::Result<bool> {
    if !io::stdin().is_terminal() {
        return Ok(true);
    }
    io::stderr().write_all(b"Go on? [Y/n] ")?;
    let mut answer = String::new();
    let has_answered = io::stdin().read_line(&mut answer)? > 0;
    Ok(has_answered && ["", "y", "yes"].contains(&answer.trim().to_lowercase().as_str()))
}

fn explain(failure: Failure) -> anyhow::Error {
    match failure {
        _ if failure.is("invitation_not_found") => {
            anyhow::anyhow!("the invitation is used, expired or mistyped: ask for a new one")
        }
        Failure::Busy { status: 429, .. } => {
            anyhow::anyhow!("the server has had too many wrong invitations: wait a minute")
        }
        Failure::Refused { status: 404 | 405, .. } => {
            anyhow::anyhow!("the server at that address takes no invitations")
        }
        _ => failure.into(),
    }
}
