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
mod schedule;
mod serve;
mod small_body;
mod storage;
mod task;
mod telemetry;
mod token;
mod web;
mod webhook;

use std::process::ExitCode;

use clap::Parser;
use cli::{Cli, Command, TokenCommand};
use task::Task;

/// It takes about a tenth more reports a second than the system's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[tokio::main]
async fn main() -> ExitCode {
    // By default it keeps what was freed for a second, in which a few large requests can pile up.
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, 10);
    let Cli { command, serve } = Cli::parse();
    telemetry::start_logging();
    let outcome = match command.unwrap_or(Command::Serve(serve)) {
        Command::Serve(options) => serve::run(options).await,
        Command::TimeOutWorkerRuns(target) => console::run_task(Task::TimeOut, target).await,
        Command::PurgeWorkerRuns(target) => console::run_task(Task::Purge, target).await,
        Command::ExpireCommands(target) => console::run_task(Task::ExpireCommands, target).await,
        Command::RebuildRunFacts(target) => console::run_task(Task::RebuildFacts, target).await,
        Command::Export { account, file, target } => console::export(&account, &file, target).await,
        Command::Copy { from, to } => console::copy(&from, &to).await,
        Command::Check { store } => console::check(&store).await,
        Command::Token(TokenCommand::New { scopes, account, config }) => {
            console::new_token(&scopes, account.as_deref(), &config)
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
