//! The smallest real host of loupe-runs: its accounts, projects and tokens come from one config file.

mod admin;
mod alerts;
mod app;
mod cli;
mod config;
mod console;
mod demo;
mod directory;
mod export;
mod first_start;
mod listen;
mod openapi;
mod outbound;
mod pairing;
mod people;
mod prices;
mod schedule;
mod serve;
mod service;
mod small_body;
mod storage;
mod task;
mod telemetry;
mod token;
mod tokens;
mod web;
mod webhook;

use std::{io::Write, process::ExitCode};

use anyhow::Context;
use clap::CommandFactory;
use cli::{Cli, Command, PersonCommand, PricesCommand, ProjectCommand, TokenCommand};
use task::Task;

/// It takes about a tenth more reports a second than the system's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[tokio::main]
async fn main() -> ExitCode {
    give_memory_back_promptly();
    let Cli { command, serve } = Cli::read();
    telemetry::start_logging();
    service::survive_file_size_limit();
    let outcome = match command.unwrap_or(Command::Serve(serve)) {
        Command::Serve(options) => serve::run(options).await,
        Command::TimeOutWorkerRuns(target) => console::run_task(Task::TimeOut, target).await,
        Command::PurgeWorkerRuns(target) => console::run_task(Task::Purge, target).await,
        Command::ExpireCommands(target) => console::run_task(Task::ExpireCommands, target).await,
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

/// By default the allocator keeps what was freed for seconds, and what another thread freed for longer. Large requests
/// would pile up in that time.
fn give_memory_back_promptly() {
    use mimalloc::{option_set, sys::*};
    option_set(mi_option_purge_delay, 10);
    option_set(mi_option_arena_purge_mult, 1);
    option_set(mi_option_generic_collect, 100);
    option_set(mi_option_page_reclaim_on_free, -1);
    // In KiB. With less, a search spends its time on page faults.
    option_set(mi_option_arena_purge_immediate_size, 4096);
}
