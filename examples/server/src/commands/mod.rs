//! The program `loupe-runs-server`: it reads the command line, and hands each command to its module.

mod output;
mod people;
mod prices;
mod projects;
mod store;
mod target;
mod tasks;
mod tokens;

use std::{fs, io::Write, path::Path, process::ExitCode};

use anyhow::{Context, Result};
use clap::CommandFactory;

use crate::{
    cli::{Cli, Command, ConfigFile, PersonCommand, PricesCommand, ProjectCommand, TokenCommand},
    config::Config,
    monitoring::logging,
    process, serve,
    task::Task,
};

/// The whole program. It takes over the process's arguments, its log and its metrics.
#[tokio::main]
pub async fn main() -> ExitCode {
    let Cli { command, serve } = Cli::read();
    logging::init();
    process::turn_store_faults_into_errors();

    match run(command.unwrap_or(Command::Serve(serve))).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {}", logging::one_line(&error));
            ExitCode::FAILURE
        }
    }
}

async fn run(command: Command) -> Result<()> {
    match command {
        Command::Serve(options) => serve::run(options).await,

        Command::TimeOutWorkerRuns(target) => tasks::run(Task::TimeOut, target).await,
        Command::PurgeWorkerRuns(target) => tasks::run(Task::Purge, target).await,
        Command::ExpireCommands(target) => tasks::run(Task::ExpireCommands, target).await,
        Command::CheckJobs(target) => tasks::run(Task::CheckJobs, target).await,
        Command::RebuildRunFacts(target) => tasks::run(Task::RebuildFacts, target).await,
        Command::Reprice(target) => tasks::run(Task::Reprice, target).await,
        Command::Prices(PricesCommand::Update { source, config }) => prices::update(&source, &config).await,

        Command::Export { account, file, target } => cancel_at_signal(store::export(&account, &file, target)).await,
        Command::Backup { file, target } => cancel_at_signal(store::backup(&file, target)).await,
        Command::Restore { file, store } => store::restore(&file, &store).await,
        Command::Copy { from, to } => store::copy(&from, &to).await,
        Command::Check { store } => store::check(&store).await,

        Command::CheckConfig(config) => check_config(&config),
        Command::Token(TokenCommand::New(options)) => tokens::create(&options),
        Command::Token(TokenCommand::List(config)) => tokens::list(&config),
        Command::Token(TokenCommand::Revoke { name, config }) => tokens::revoke(&name, &config),
        Command::Person(PersonCommand::Add(person)) => people::add(&person),
        Command::Person(PersonCommand::List(config)) => people::list(&config),
        Command::Person(PersonCommand::Remove { name, config }) => people::remove(&name, &config),
        Command::Project(ProjectCommand::Add { slug, name, account, config }) => {
            projects::add(&slug, name.as_deref(), account.as_deref(), &config)
        }

        Command::Completions { shell } => print_completions(shell),
        Command::Man { folder } => write_man_pages(&folder),
    }
}

/// Drops `command` at SIGTERM or Ctrl-C, which removes the draft of its file, and then ends the process.
async fn cancel_at_signal(command: impl Future<Output = Result<()>>) -> Result<()> {
    tokio::select! {
        outcome = command => return outcome,
        () = process::stop_signal()? => {}
    }
    eprintln!("error: stopped before the end, so no file was written");
    // On a return, the runtime would wait for a thread that still writes.
    std::process::exit(1)
}

fn check_config(file: &ConfigFile) -> Result<()> {
    Config::load(file.path())?;
    println!("the config is sound");
    Ok(())
}

fn print_completions(shell: clap_complete::Shell) -> Result<()> {
    let name = env!("CARGO_PKG_NAME");
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), name, &mut script);
    // For bash, clap_complete spells the hyphens of a program's name in two ways. Its script then completes nothing
    // after a subcommand.
    let script = String::from_utf8_lossy(&script).replace(&name.replace('-', "__subcmd__"), &name.replace('-', "__"));
    std::io::stdout().write_all(script.as_bytes())?;
    Ok(())
}

fn write_man_pages(folder: &Path) -> Result<()> {
    fs::create_dir_all(folder).with_context(|| format!("cannot create {folder:?}"))?;
    clap_mangen::generate_to(Cli::command(), folder).with_context(|| format!("cannot write in {folder:?}"))
}
