//! The commands `join` and `leave`, which connect a machine to a team's server and disconnect it.

use std::{
    io::{self, IsTerminal, Write},
    path::PathBuf,
};

use anyhow::{Context, Result, bail, ensure};

use super::{MakeAgents, connection::Connection, import, login};
use crate::{
    client::{Address, Client, Failure},
    display::{print, strip_escapes},
    exit::Exit,
    joining::Joined,
    notice,
    state::Login,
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

pub(super) async fn join(options: Options, connection: &Connection, agents: MakeAgents) -> Result<Exit> {
    let Invitation { address, code } = Invitation::parse(&options.invitation)?;
    let state = connection.state();
    let earlier = Joined::load(&state)?;
    let is_first_join = earlier.is_none();
    let mut joined = earlier.unwrap_or_default();
    if !options.only.is_empty() {
        let resolve = |folder: &PathBuf| folder.canonicalize().with_context(|| format!("--only {}", folder.display()));
        joined.only = options.only.iter().map(resolve).collect::<Result<_>>()?;
    }

    // The code works once, so whatever can fail without it comes first.
    state.check_writable().with_context(|| format!("cannot write in {}", state.path.display()))?;
    login::warn_if_in_clear(&address);
    describe_what_is_sent(&address, &joined);
    ensure!(ask_to_go_on()?, "nothing was sent, and the invitation is still good");

    let welcome = Client::new(address.clone(), "none")?.redeem(code).await.map_err(explain_failed_invitation)?;
    let token = strip_escapes(&welcome.pages_token);
    print(&format!("Sign in at {address}/ with this token. It is shown only now, and not saved:\n\n  {token}\n\n"))?;

    joined.save(&state)?;
    if is_first_join {
        state.set_login_aside()?;
    }
    let login = Login { url: address.to_string(), project: welcome.project_id, token: welcome.token };
    state.save_login(&login).with_context(|| format!("cannot save the login in {}", state.path.display()))?;
    notice::info(format_args!("joined {} as {}", welcome.project, welcome.name));

    // What an earlier join has installed goes only now, since the token must be saved whatever fails.
    joined.uninstall(&state)?;
    if !welcome.may_report {
        notice::info("you may only read there, so this machine sends nothing");
        return Ok(Exit::SUCCESS);
    }

    // The install follows also if this import fails, since what it installs will try again.
    let imported = import::import(import::Options::default(), &connection.by_login_alone(), agents).await;
    if !options.no_service {
        joined.install(&state, &agents())?;
    }
    imported
}

pub(super) fn leave(connection: &Connection) -> Result<Exit> {
    let state = connection.state();
    let Some(mut joined) = Joined::load(&state)? else {
        notice::info("this machine has joined no team");
        return Ok(Exit::SUCCESS);
    };
    joined.uninstall(&state)?;
    state.put_login_back().with_context(|| format!("cannot remove the login from {}", state.path.display()))?;
    Joined::forget(&state)?;
    notice::info("left: this machine sends nothing more. What it has sent stays on the server");
    Ok(Exit::SUCCESS)
}

/// An invitation to a server. No message quotes it, since its code is a secret.
struct Invitation<'a> {
    address: Address,
    code: &'a str,
}

impl<'a> Invitation<'a> {
    /// Takes an invitation as people paste it: also in quotes, or with the command before it.
    fn parse(text: &'a str) -> Result<Self> {
        let text = text.trim().trim_start_matches("loupe-runs join").trim_matches([' ', '<', '>', '"', '\'', '`', '.']);
        match text.split_once('#') {
            Some((address, code)) if !code.is_empty() => Ok(Self { address: address.parse()?, code }),
            _ => bail!(
                "an invitation is an address, a # and a code. If your shell has cut it at the #, put it in quotes"
            ),
        }
    }
}

fn describe_what_is_sent(address: &Address, joined: &Joined) {
    let folders: Vec<_> = joined.only.iter().map(|folder| folder.display().to_string()).collect();
    let place = if folders.is_empty() { "on this machine".to_owned() } else { format!("in {}", folders.join(", ")) };
    notice::info(format_args!("of each agent's session {place}, past and future, this will go to {address}:"));
    notice::info("times, models, tokens and costs; the repo, branch and host; the names of tools and programs; errors");
    notice::info("prompts, answers, files and the output of tools stay here");
}

/// Returns whether the user agrees. Without a terminal it does not ask.
fn ask_to_go_on() -> io::Result<bool> {
    if !io::stdin().is_terminal() {
        return Ok(true);
    }
    io::stderr().write_all(b"Go on? [Y/n] ")?;
    let mut answer = String::new();
    let has_answered = io::stdin().read_line(&mut answer)? > 0;
    Ok(has_answered && ["", "y", "yes"].contains(&answer.trim().to_lowercase().as_str()))
}

fn explain_failed_invitation(failure: Failure) -> anyhow::Error {
    match failure {
        _ if failure.has_code("invitation_not_found") => {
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
