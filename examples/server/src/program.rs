//! The program's commands, each handed to its module.

use std::{io::Write, process::ExitCode};

use anyhow::Context;
use clap::CommandFactory;

use crate::{
    cli::{Cli, Command, PersonCommand, PricesCommand, ProjectCommand, TokenCommand},
    config, console, people, prices, serve, service,
    task::Task,
    telemetry, tokens,
};

/// The whole program. It takes over the process's arguments, its log and its metrics.
#[tokio::main]
pub async fn main() -> ExitCode {
    let Cli { command, serve } = Cli::read();
    telemetry::start_logging();
    survive_faults_of_the_store();
    let outcome = match command.unwrap_or(Command::Serve(serve)) {
        Command::Serve(options) => serve::run(options).await,
        Command::TimeOutWorkerRuns(target) => console::run_task(Task::TimeOut, target).await,
        Command::PurgeWorkerRuns(target) => console::run_task(Task::Purge, target).await,
        Command::ExpireCommands(target) => console::run_task(Task::ExpireCommands, target).await,
        Command::CheckJobs(target) => console::run_task(Task::CheckJobs, target).await,
        Command::RebuildRunFacts(target) => console::run_task(Task::RebuildFacts, target).await,
        Command::Reprice(target) => console::run_task(Task::Reprice, target).await,
        Command::Prices(PricesCommand::Update { source, config }) => prices::update(&source, &config).await,
        Command::Export { account, file, target } => unless_stopped(console::export(&account, &file, target)).await,
        Command::Copy { from, to } => console::copy(&from, &to).await,
        Command::Check { store } => console::check(&store).await,
        Command::Backup { file, target } => unless_stopped(console::backup(&file, target)).await,
        Command::Restore { file, store } => console::restore(&file, &store).await,
        Command::Token(TokenCommand::New(new)) => tokens::new_token(&new),
        Command::Token(TokenCommand::List(config)) => tokens::list_tokens(&config),
        Command::Token(TokenCommand::Revoke { name, config }) => tokens::revoke_token(&name, &config),
        Command::CheckConfig(config) => config::Config::load(config.path()).map(|_| println!("the config is sound")),
        Command::Person(PersonCommand::Add(new)) => people::add_person(&new),
        Command::Person(PersonCommand::List(config)) => people::list_people(&config),
        Command::Person(PersonCommand::Remove { name, config }) => people::remove_person(&name, &config),
        Command::Project(ProjectCommand::Add { slug, name, account, config }) => {
            people::add_project(&slug, name.as_deref(), account.as_deref(), &config)
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), env!("CARGO_PKG_NAME"), &mut script);
            std::io::stdout().write_all(&script).map_err(Into::into)
        }
        Command::Man { folder } => {
            clap_mangen::generate_to(Cli::command(), &folder).with_context(|| format!("cannot write in {folder:?}"))
        }
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {}", telemetry::one_line(&error));
            ExitCode::FAILURE
        }
    }
}

/// Lets a damaged page of a redb file, and a limit on the size of files, be plain errors of the store. The first would
/// also print a panic, and the second would end the process. It changes the whole process, and needs a runtime.
pub fn survive_faults_of_the_store() {
    service::survive_file_size_limit();
    let usual = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| match panic.location() {
        Some(place) if place.file().contains("/redb-") => tracing::debug!("{panic}"),
        _ => usual(panic),
    }));
}

/// Drops the work at SIGTERM or Ctrl-C, which removes the draft of its file.
async fn unless_stopped(work: impl Future<Output = anyhow::Result<()>>) -> anyhow::Result<()> {
    tokio::select! {
        done = work => return done,
        () = service::stop()? => {}
    }
    eprintln!("error: stopped before the end, so no file was written");
    // The runtime would wait for a thread that still writes.
    std::process::exit(1)
}
