//! The command line: its grammar, and one module for each command that is no report.

mod connection;
mod doctor;
mod flush;
mod import;
mod join;
mod local;
mod login;
mod logs;
mod price_table;
mod prices;
mod program;
mod ps;
mod run;
mod setup;
mod status;
mod statusline;
mod stop;
mod sweep;
mod ui;

use std::{
    env,
    ffi::OsString,
    fs, io,
    os::unix::process::CommandExt,
    path::PathBuf,
    process::{self, Child, ExitCode, Stdio},
};

use anyhow::Context;
use clap::{Parser, Subcommand};
use connection::Connection;
use program::Program;

use crate::{
    agents::Agent,
    app::MakeAgents,
    display::print,
    exit::Exit,
    job::{EXIT_WRAPPER_FAILED, kill_abandoned_job, monitor},
    local::MakeLocalStore,
    notice,
    reports::{budget, digest, jobs, overview, savings, session, sessions, spend},
};

// The name and the description are those of the `Program`.
#[derive(Parser)]
#[command(version)]
struct Cli {
    #[command(subcommand)]
    command: Command,

    #[command(flatten)]
    connection: Connection,
}

#[derive(Subcommand)]
enum Command {
    Overview(overview::Options),
    Spend(spend::Options),
    Sessions(sessions::Options),
    Session(session::Options),
    Savings(savings::Options),
    Digest(digest::Options),
    Ui(ui::Options),
    Statusline(statusline::Options),
    /// List, set and remove budgets
    #[command(subcommand)]
    Budget(budget::Command),
    Jobs(jobs::Options),
    Run(Box<run::Options>),
    Import(import::Options),
    Flush(flush::Options),
    Ps(ps::Options),
    Logs(logs::Options),
    Stop(stop::Options),
    Join(join::Options),
    /// Undo `join`: remove the follower or the hooks, and the login
    Leave,
    Setup(setup::Options),
    /// Check a token, and save it with the server's address and the project
    ///
    /// It asks for the token, or reads it from stdin.
    Login,
    Sweep(sweep::Options),
    /// Keep the table of prices up to date
    #[command(subcommand)]
    Prices(prices::Command),
    /// Say why runs do not arrive
    ///
    /// It checks the address, TLS, the clock, the token, the project, the spool, the prices and the agents' folders,
    /// and exits with 1 if any is wrong.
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

/// Runs the whole program `loupe-runs-bridge`, with the readers that `agents` makes.
///
/// Call it first in `main`: it takes over the process's arguments, signals and children, and may start the program
/// again for a job at a terminal. It does not return where the job was ended by a signal.
pub fn main(agents: fn() -> Vec<Box<dyn Agent>>) -> ExitCode {
    main_of(Program::Bridge, agents)
}

/// Like [`main`], for the program `loupe-runs`, whose commands go to a local store where no server is named.
pub fn main_with_local_store(agents: fn() -> Vec<Box<dyn Agent>>, store: MakeLocalStore) -> ExitCode {
    main_of(Program::WithLocalStore(store), agents)
}

fn main_of(program: Program, agents: MakeAgents) -> ExitCode {
    let Cli { command, connection } = program.parse(env::args_os().collect());
    let on_failure = if matches!(command, Command::Run(_)) { Exit::Code(EXIT_WRAPPER_FAILED) } else { Exit::FAILURE };
    let result = block_on(dispatch(command, &connection, program, agents));
    crate::local::close();

    let exit = match result {
        Ok(exit) => exit,
        Err(error) => {
            notice::error(format_args!("{error:#}"));
            on_failure
        }
    };
    exit.raise_or_exit_code()
}

async fn dispatch(
    command: Command,
    connection: &Connection,
    program: Program,
    agents: MakeAgents,
) -> anyhow::Result<Exit> {
    let ledger = || local::up_to_date_ledger(connection, agents);
    match command {
        Command::Overview(options) => {
            let hint = program.hint(connection);
            overview::overview(options, &ledger().await?, &hint).await
        }
        Command::Spend(options) => spend::spend(options, &ledger().await?).await,
        Command::Sessions(options) => sessions::sessions(options, &ledger().await?).await,
        Command::Session(options) => session::session(options, &ledger().await?).await,
        Command::Savings(options) => savings::savings(options, &ledger().await?).await,
        Command::Digest(options) => digest::digest(options, &ledger().await?).await,
        Command::Ui(options) => ui::ui(options, connection, agents).await,
        Command::Statusline(options) => statusline::statusline(options, connection, agents).await,
        Command::Budget(command) => {
            let result = budget::budget(command, &ledger().await?).await;
            status::invalidate(connection);
            result
        }
        Command::Jobs(options) => jobs::jobs(options, &ledger().await?).await,
        Command::Run(options) => run::run(*options, connection, agents).await,
        Command::Import(options) => import::import(options, connection, agents).await,
        Command::Flush(options) => flush::flush(options, connection, agents).await,
        Command::Ps(options) => ps::ps(options, ledger().await?).await,
        Command::Logs(options) => logs::logs(options, ledger().await?).await,
        Command::Stop(options) => stop::stop(options, ledger().await?).await,
        Command::Join(options) => join::join(options, connection, agents).await,
        Command::Leave => join::leave(connection),
        Command::Setup(options) => setup::setup(&options, connection, agents),
        Command::Login => login::login(connection).await,
        Command::Sweep(options) => sweep::sweep(options, connection).await,
        Command::Prices(command) => prices::prices(command, connection).await,
        Command::Doctor => doctor::doctor(connection, agents).await,
        Command::Completions { shell } => {
            print(&program.completions(shell))?;
            Ok(Exit::SUCCESS)
        }
        Command::Man { folder } => {
            fs::create_dir_all(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
            let written = clap_mangen::generate_to(program.grammar(), &folder);
            written.with_context(|| format!("cannot write in {}", folder.display()))?;
            Ok(Exit::SUCCESS)
        }
        Command::KillJob { process, run } => {
            kill_abandoned_job(process, run);
            Ok(Exit::SUCCESS)
        }
        Command::Monitor { command } => monitor::run(&command),
    }
}

/// Starts this command line again with one more `option`. It has a process group of its own, since an agent ends that
/// of a hook or a status line.
fn start_again_in_background(option: &str) -> io::Result<Child> {
    let mut command = process::Command::new(env::current_exe()?);
    command.args(env::args_os().skip(1)).arg(option).process_group(0);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()
}

fn block_on(work: impl Future<Output = anyhow::Result<Exit>>) -> anyhow::Result<Exit> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(work);
    // The runtime's threads are not waited for, since the lookup of a name may hang for minutes.
    runtime.shutdown_background();
    result
}
