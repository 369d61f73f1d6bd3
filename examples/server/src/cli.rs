//! The command line. The comments on its items are the text of `--help`.

use std::path::{Path, PathBuf};

use clap::{Args, Parser, Subcommand, builder::BoolishValueParser};
use reqwest::Url;

use crate::token::SCOPES;

/// Keeps the truth about coding-agent runs: what runs, what died and why, and what it cost.
///
/// With no command it serves. The first start in a folder writes a config and prints its tokens.
#[derive(Parser)]
#[command(name = "loupe-runs-server", version, args_conflicts_with_subcommands = true)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Option<Command>,
    #[command(flatten)]
    pub(crate) serve: Serve,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Serve the API, the pages and the MCP tools (the default)
    Serve(Serve),
    /// Mark as timed out the open runs whose bridge is quiet, up to 500
    TimeOutWorkerRuns(Target),
    /// Delete the runs, pins and host samples that are past the retention window; spend stays
    PurgeWorkerRuns(Target),
    /// Mark as expired the commands that no bridge answered in time
    ExpireCommands(Target),
    /// Recompute the concurrent runs, host values and bucket times of every run
    RebuildRunFacts(Target),
    /// Write all data of an account to a zip of JSON files
    Export {
        /// The account's id; without --url also its name
        account: String,
        /// The file to write, which must not exist
        #[arg(value_name = "FILE.zip")]
        file: PathBuf,
        #[command(flatten)]
        target: Target,
    },
    /// Copy every record into an empty store, as a backup or to move between redb and Postgres
    ///
    /// It copies one moment of the source, and never changes it. A server may go on using a Postgres source, but
    /// holds a redb file for itself.
    Copy {
        /// The store to read: a redb file or a postgres:// URL
        #[arg(long, env = "LOUPE_RUNS_FROM", value_name = "STORE", hide_env_values = true)]
        from: String,
        /// The empty store to fill: a new redb file or a postgres:// URL
        #[arg(long, env = "LOUPE_RUNS_TO", value_name = "STORE", hide_env_values = true)]
        to: String,
    },
    /// Read a whole store and name its damage, without changing it
    Check {
        /// A redb file that no server holds, or a postgres:// URL
        #[arg(long, env = "LOUPE_RUNS_STORE", default_value = "loupe-runs.redb", hide_env_values = true)]
        store: String,
    },
    /// Make tokens
    #[command(subcommand)]
    Token(TokenCommand),
}

#[derive(Subcommand)]
pub(crate) enum TokenCommand {
    /// Print a new token, and the lines to add to the config
    New {
        /// What it opens: the bridge routes, the JSON reads, the JSON controls, /mcp, the pages, the operating routes.
        /// Repeat the option or use commas
        #[arg(long = "scope", env = "LOUPE_RUNS_SCOPE", value_name = "SCOPE", required = true)]
        #[arg(value_delimiter = ',', value_parser = SCOPES)]
        scopes: Vec<String>,
        /// The id or name of its account [default: the config's only account]
        #[arg(long, env = "LOUPE_RUNS_ACCOUNT")]
        account: Option<String>,
        #[command(flatten)]
        config: ConfigFile,
    },
}

#[derive(Args)]
pub(crate) struct Serve {
    #[command(flatten)]
    pub(crate) data: Data,
    /// The address to listen on
    #[arg(long, env = "LOUPE_RUNS_LISTEN", value_name = "HOST:PORT", default_value = "127.0.0.1:8080")]
    pub(crate) listen: String,
    /// Run no timed pass, since your own cron does. Budgets are still checked, and events delivered
    #[arg(long, env = "LOUPE_RUNS_NO_SCHEDULE", value_parser = BoolishValueParser::new())]
    pub(crate) no_schedule: bool,
    /// Fill an empty store with a few weeks of made-up runs, in the project `demo`
    #[arg(long, env = "LOUPE_RUNS_DEMO", value_parser = BoolishValueParser::new())]
    pub(crate) demo: bool,
}

#[derive(Args)]
pub(crate) struct Data {
    /// Where the runs are kept: a redb file or a postgres:// URL
    #[arg(long, env = "LOUPE_RUNS_STORE", default_value = "loupe-runs.redb", hide_env_values = true)]
    pub(crate) store: String,
    #[command(flatten)]
    pub(crate) config: ConfigFile,
}

#[derive(Args)]
pub(crate) struct ConfigFile {
    /// The config file [default: loupe-runs.toml]
    #[arg(long, env = "LOUPE_RUNS_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
}

impl ConfigFile {
    pub(crate) fn path(&self) -> &Path {
        self.config.as_deref().unwrap_or(Path::new("loupe-runs.toml"))
    }

    /// Only at the default path is a missing file no mistake.
    pub(crate) fn is_yet_to_be_written(&self) -> bool {
        self.config.is_none() && !self.path().exists()
    }
}

/// What a console command works on.
#[derive(Args)]
pub(crate) struct Target {
    #[command(flatten)]
    pub(crate) data: Data,
    /// Go through the server at this address in place of opening the store, which a server on redb holds
    #[arg(long, env = "LOUPE_RUNS_URL", requires = "token")]
    pub(crate) url: Option<Url>,
    /// A token with the scope `admin`, for --url
    #[arg(long, env = "LOUPE_RUNS_TOKEN", hide_env_values = true)]
    pub(crate) token: Option<String>,
}
