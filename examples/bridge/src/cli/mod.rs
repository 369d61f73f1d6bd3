//! The command line.

mod connection;
mod doctor;
mod flush;
mod import;
mod login;
mod logs;
mod prices;
mod ps;
mod run;
mod stop;

use std::{
    env,
    ffi::OsString,
    io::{self, Write},
    path::PathBuf,
    process::ExitCode,
};

use anyhow::Context;
use clap::{Arg, CommandFactory, FromArgMatches, Parser, Subcommand, error::ErrorKind};

use crate::{
    agents::{Agent, Invocation},
    job::{Exit, OWN_FAILURE, kill_abandoned_job, monitor},
    notice,
    prices::Prices,
    reports::{budget, digest, overview, savings, session, sessions, spend},
};

type Agents = fn() -> Vec<Box<dyn Agent>>;

/// Records what Claude Code, Codex or any other command did and cost, in a loupe-runs server.
///
/// Log in once, then put `loupe-runs-bridge run --` before the command.
#[derive(Parser)]
#[command(name = "loupe-runs-bridge", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,

    #[command(flatten)]
    connection: connection::Options,
}

#[derive(Subcommand)]
enum Command {
    /// Check a token, and save it with the server's address and the project
    ///
    /// It asks for the token, or reads it from stdin.
    Login,
    Run(Box<run::Options>),
    Import(import::Options),
    Flush(flush::Options),
    Ps(ps::Options),
    Logs(logs::Options),
    Stop(stop::Options),
    Overview(overview::Options),
    Spend(spend::Options),
    Sessions(sessions::Options),
    Session(session::Options),
    Savings(savings::Options),
    Digest(digest::Options),
    /// List, set and remove budgets
    #[command(subcommand)]
    Budget(budget::Command),
    /// Keep the table of prices up to date
    #[command(subcommand)]
    Prices(prices::Command),
    /// Say why runs do not arrive
    ///
    /// It checks the address, TLS, the clock, the token, the project, the spool, the prices and the agents' folders, and exits with 1
    /// if any is wrong.
    Doctor,
    /// Print the completions for a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Write the man pages
    Man {
        /// The folder to write them to
        folder: PathBuf,
    },
    #[command(hide = true)]
    KillJob {
        #[arg(value_parser = clap::value_parser!(i32).range(2..))]
        process: i32,
        run: loupe_runs::value::RunKey,
    },
    #[command(name = monitor::SUBCOMMAND, hide = true)]
    Monitor {
        #[arg(last = true, required = true)]
        command: Vec<OsString>,
    },
}

/// The whole program, with the readers that `agents` makes.
///
/// Call it first in `main`: it takes over the process's arguments, signals and children, and may start the program
/// again for a job at a terminal. It does not return where the job was ended by a signal.
pub fn main(agents: fn() -> Vec<Box<dyn Agent>>) -> ExitCode {
    let Cli { command, connection } = parse(env::args_os().collect());
    let on_failure = if matches!(command, Command::Run(_)) { OWN_FAILURE } else { 1 };
    let ended = match command {
        Command::Login => block_on(login::login(connection)),
        Command::Run(options) => block_on(run::run(*options, connection, agents)),
        Command::Import(options) => block_on(import::import(options, connection, agents)),
        Command::Flush(options) => block_on(flush::flush(options, connection, agents)),
        Command::Ps(options) => block_on(async { ps::ps(options, connection.ledger()?).await }),
        Command::Logs(options) => block_on(async { logs::logs(options, connection.ledger()?).await }),
        Command::Stop(options) => block_on(async { stop::stop(options, connection.ledger()?).await }),
        Command::Overview(options) => block_on(async { overview::overview(options, &connection.ledger()?, "").await }),
        Command::Spend(options) => block_on(async { spend::spend(options, &connection.ledger()?).await }),
        Command::Sessions(options) => block_on(async { sessions::sessions(options, &connection.ledger()?).await }),
        Command::Session(options) => block_on(async { session::session(options, &connection.ledger()?).await }),
        Command::Savings(options) => block_on(async { savings::savings(options, &connection.ledger()?).await }),
        Command::Digest(options) => block_on(async { digest::digest(options, &connection.ledger()?).await }),
        Command::Budget(command) => block_on(async { budget::budget(command, &connection.ledger()?).await }),
        Command::Prices(command) => block_on(prices::prices(command, connection)),
        Command::Doctor => block_on(doctor::doctor(connection, agents)),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), env!("CARGO_PKG_NAME"), &mut script);
            io::stdout().write_all(&script).map(|()| Exit::Code(0)).map_err(Into::into)
        }
        Command::Man { folder } => (clap_mangen::generate_to(Cli::command(), &folder).map(|()| Exit::Code(0)))
            .with_context(|| format!("cannot write in {}", folder.display())),
        Command::KillJob { process, run } => {
            kill_abandoned_job(process, run);
            Ok(Exit::Code(0))
        }
        Command::Monitor { command } => monitor::run(&command),
    };
    let exit = ended.unwrap_or_else(|error| {
        notice::error(format_args!("{error:#}"));
        Exit::Code(on_failure)
    });
    exit.perform()
}

fn parse(words: Vec<OsString>) -> Cli {
    let matches = command().try_get_matches_from(&words).unwrap_or_else(|error| match with_run(&words) {
        Some(line) => {
            command().error(ErrorKind::MissingSubcommand, format!("`run` is missing. Write:\n\n  {line}")).exit()
        }
        None => error.exit(),
    });
    Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit())
}

/// The command line with `run` put in, as a shell takes it, if that is all that it lacks. Secrets are masked.
fn with_run(words: &[OsString]) -> Option<String> {
    let mut words = words.to_vec();
    words.insert(words.len().min(1), "run".into());
    let cli = Cli::from_arg_matches(&command().try_get_matches_from(&words).ok()?).ok()?;
    let Command::Run(options) = &cli.command else { return None };
    let secrets =
        cli.connection.setting(Invocation::of(&options.command).variables, Prices::default(), Vec::new).secrets;
    let words: Vec<_> = words.iter().map(|word| secrets.mask(&word.to_string_lossy())).collect();
    shlex::try_join(words.iter().map(AsRef::as_ref)).ok()
}

/// An empty variable is none, as CI gives for one that is not set.
fn command() -> clap::Command {
    let is_empty = |option: &Arg| option.get_env().and_then(env::var_os).is_some_and(|value| value.is_empty());
    Cli::command().mut_subcommands(|it| it.mut_args(|option| if is_empty(&option) { option.env(None) } else { option }))
}

fn block_on(work: impl Future<Output = anyhow::Result<Exit>>) -> anyhow::Result<Exit> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let ended = runtime.block_on(work);
    // The lookup of a name may hang for minutes.
    runtime.shutdown_background();
    ended
}
