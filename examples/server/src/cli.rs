//! The command line. The comments on its items are the text of `--help`.

use std::path::{Path, PathBuf};

use clap::{
    Args, CommandFactory, FromArgMatches, Parser, Subcommand, ValueEnum, builder::BoolishValueParser,
    parser::ValueSource,
};
use loupe_runs::value::{LabelKey, LabelValue};
use loupe_runs_agents::prices::LITELLM_URL;
use reqwest::Url;

use crate::config::token::SCOPES;

pub(crate) const DEFAULT_ADDRESS: &str = "127.0.0.1:8080";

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

impl Cli {
    /// Parses the process's arguments, or exits with a usage message.
    ///
    /// An option beats a variable: `--store` is not overruled by the `LOUPE_RUNS_URL` that is set for a wrapper in the
    /// same shell.
    pub(crate) fn read() -> Self {
        let mut command = Self::command();
        if let Some(name) = subcommand_given_a_store(&command) {
            command = command.mut_subcommand(name, |subcommand| subcommand.mut_args(ignore_url_variable));
        }
        Self::from_arg_matches(&command.get_matches()).unwrap_or_else(|error| error.exit())
    }
}

/// The name of the subcommand, if the command line itself gives it a `--store`.
fn subcommand_given_a_store(command: &clap::Command) -> Option<String> {
    let matches = command.clone().ignore_errors(true).try_get_matches().ok()?;
    let (name, options) = matches.subcommand()?;
    let takes_a_store = options.try_contains_id("store").is_ok();
    if takes_a_store && options.value_source("store") == Some(ValueSource::CommandLine) {
        return Some(name.to_owned());
    }
    None
}

fn ignore_url_variable(option: clap::Arg) -> clap::Arg {
    if option.get_id() == "url" { option.env(None) } else { option }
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
    /// Find the expected jobs that are missed, by the clock alone
    CheckJobs(Target),
    /// Recompute the concurrent runs, host values and bucket times of every run
    RebuildRunFacts(Target),
    /// Price again each request that has no price or an estimate, by the present table
    Reprice(Target),
    /// Keep the table of prices up to date
    #[command(subcommand)]
    Prices(PricesCommand),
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
    /// Copy every record into an empty store, to move between redb and Postgres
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
    /// Save one moment of the whole store in a file, while reports flow
    ///
    /// A running server holds its redb file, so go through it with --url and --token. Keep the config too.
    Backup {
        /// The file to write, which must not exist
        file: PathBuf,
        #[command(flatten)]
        target: Target,
    },
    /// Fill an empty store of either kind from a backup
    Restore {
        /// The backup
        file: PathBuf,
        /// A new redb file, or the postgres:// URL of an empty database
        #[arg(long, env = "LOUPE_RUNS_STORE", default_value = "loupe-runs.redb", hide_env_values = true)]
        store: String,
    },
    /// Read the config and name its first mistake, as before a reload
    CheckConfig(ConfigFile),
    /// Add, list and remove the people of a team
    #[command(subcommand)]
    Person(PersonCommand),
    /// Make, list and revoke tokens
    #[command(subcommand)]
    Token(TokenCommand),
    /// Add projects
    #[command(subcommand)]
    Project(ProjectCommand),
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
}

#[derive(Subcommand)]
pub(crate) enum PricesCommand {
    /// Install a newer table beside the config. A running server takes it within seconds, and reprices
    Update {
        /// A table in LiteLLM's format
        #[arg(value_name = "URL_OR_FILE", default_value = LITELLM_URL)]
        source: String,
        #[command(flatten)]
        config: ConfigFile,
    },
}

#[derive(Subcommand)]
pub(crate) enum PersonCommand {
    /// Give a person an account of their own and a role in a project, and print their invitation
    Add(NewPerson),
    /// Show each person with their roles and tokens
    List(ConfigFile),
    /// Take a person out of the config, with their tokens and invitations. Their runs stay
    Remove {
        /// Their name, as `person list` shows it
        name: String,
        #[command(flatten)]
        config: ConfigFile,
    },
}

#[derive(Args)]
pub(crate) struct NewPerson {
    /// Their name, which is the `user` of their runs. If the config has them already, their role is changed
    pub(crate) name: LabelValue,
    /// The project
    #[arg(long, value_name = "SLUG_OR_ID")]
    pub(crate) project: String,
    /// What they may do there
    #[arg(long, value_enum, default_value_t = GivenRole::Member, ignore_case = true)]
    pub(crate) role: GivenRole,
    #[command(flatten)]
    pub(crate) config: ConfigFile,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum GivenRole {
    /// Reports, reads and controls their own runs, and sees what the project spends
    Member,
    /// Reads all runs, and reports none
    Viewer,
    /// Is a member, and also reads and controls all runs, and sets budgets
    Manager,
}

#[derive(Subcommand)]
pub(crate) enum TokenCommand {
    /// Make a token. The config holds only its digest
    New(NewToken),
    /// Show the config's tokens
    List(ConfigFile),
    /// Take a token out of the config
    Revoke {
        /// Its name, as `token list` shows it
        name: String,
        #[command(flatten)]
        config: ConfigFile,
    },
}

#[derive(Args)]
pub(crate) struct NewToken {
    /// What it opens: the bridge routes, the JSON reads, the controls, /mcp, the pages, /metrics, the operating routes.
    /// Repeat the option or use commas
    #[arg(long = "scope", env = "LOUPE_RUNS_SCOPE", value_name = "SCOPE", required = true)]
    #[arg(value_delimiter = ',', value_parser = SCOPES)]
    pub(crate) scopes: Vec<String>,
    /// The name to list and revoke it by, such as its holder's
    #[arg(long)]
    pub(crate) name: Option<String>,
    /// Limit it to this project. Repeat the option or use commas
    #[arg(long = "project", value_name = "SLUG_OR_ID", value_delimiter = ',')]
    pub(crate) projects: Vec<String>,
    /// A label for each run that it reports, which overrides the run's own. Repeat the option for more
    #[arg(long = "label", value_name = "KEY=VALUE", value_parser = parse_label)]
    pub(crate) labels: Vec<(LabelKey, LabelValue)>,
    /// The id or name of its account [default: with --label user=NAME that person's own, which --write adds as a
    /// member; else the owner of its project]
    #[arg(long, env = "LOUPE_RUNS_ACCOUNT")]
    pub(crate) account: Option<String>,
    /// Add it to the config, in place of printing the lines for that
    #[arg(long)]
    pub(crate) write: bool,
    #[command(flatten)]
    pub(crate) config: ConfigFile,
}

fn parse_label(text: &str) -> Result<(LabelKey, LabelValue), String> {
    let (key, value) = text.split_once(['=', ':']).ok_or("it must be KEY=VALUE, such as user=ci")?;
    let key = key.trim().parse().map_err(|rule| format!("its key {rule}"))?;
    let value = value.parse().map_err(|rule| format!("its value {rule}"))?;
    Ok((key, value))
}

#[derive(Subcommand)]
pub(crate) enum ProjectCommand {
    /// Add a project to the config
    Add {
        /// The word that names it in addresses and for the wrapper
        slug: String,
        /// The name that pages show [default: the slug]
        #[arg(long)]
        name: Option<String>,
        /// The id or name of its owner [default: the config's only account]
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
    #[arg(long, env = "LOUPE_RUNS_LISTEN", value_name = "HOST:PORT", default_value = DEFAULT_ADDRESS)]
    pub(crate) listen: String,
    /// Leave the time-outs, the expiry of commands and the sweep to your own cron. The server still folds runs into
    /// the view, checks budgets and jobs, and delivers events and alerts
    #[arg(long, env = "LOUPE_RUNS_NO_SCHEDULE", value_parser = BoolishValueParser::new())]
    pub(crate) no_schedule: bool,
    /// Serve this store though the config has served another, or lists none of its projects
    #[arg(long)]
    pub(crate) accept_store: bool,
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

    /// Whether this is a first start: no config is named, and there is none at the default path.
    pub(crate) fn is_yet_to_be_written(&self) -> bool {
        self.config.is_none() && !self.path().exists()
    }
}

/// What a command works on: a store, or the running server that holds it.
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
