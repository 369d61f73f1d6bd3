//! The two programs that have these commands, and how each reads its command line.

use std::{env, ffi::OsString};

use clap::{Arg, CommandFactory, FromArgMatches, error::ErrorKind};

use super::{Cli, Command, connection};
use crate::{agents::Invocation, local::MakeLocalStore, prices::Prices};

#[derive(Clone, Copy)]
pub(super) enum Program {
    Bridge,
    WithLocalStore(MakeLocalStore),
}

impl Program {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Bridge => "loupe-runs-bridge",
            Self::WithLocalStore(_) => "loupe-runs",
        }
    }

    pub(super) fn grammar(self) -> clap::Command {
        // An empty variable is none, as CI gives for one that is not set.
        let is_empty = |option: &Arg| option.get_env().and_then(env::var_os).is_some_and(|value| value.is_empty());
        let without_empty = |option| if is_empty(&option) { option.env(None) } else { option };
        let grammar = Cli::command().name(self.name()).mut_subcommands(|command| command.mut_args(without_empty));
        match self {
            Self::Bridge => grammar
                .about(
                    "Records what Claude Code, Codex or any other command did and cost, in a loupe-runs server. Log in \
                     once, then put `loupe-runs-bridge run --` before the command.",
                )
                .mut_arg("local", |option| option.hide(true))
                .mut_arg("demo", |option| option.hide(true))
                .mut_subcommand("sweep", |command| command.hide(true)),
            Self::WithLocalStore(_) => grammar.about(
                "Shows what your coding agents have cost, and why. With no command, it is `overview`. It keeps their \
                 sessions in a store on this machine, and sends nothing until you log in to a team's server.",
            ),
        }
    }

    /// Ends the process where `words` are wrong, or ask for help.
    pub(super) fn parse(self, words: Vec<OsString>) -> Cli {
        let mut cli = match self.read(&words) {
            Ok(cli) => cli,
            Err(error) => self.read_without_command(&words, error),
        };
        let refuse = |why: &str| self.grammar().error(ErrorKind::ArgumentConflict, why).exit();
        match self {
            Self::WithLocalStore(make) => cli.connection.make_local_store = Some(make),
            Self::Bridge if cli.connection.local || cli.connection.demo => {
                refuse("this program has no local store: use the program `loupe-runs`")
            }
            Self::Bridge => {}
        }
        let records = matches!(cli.command, Command::Run(_) | Command::Import(_) | Command::Flush(_));
        if cli.connection.demo && records {
            refuse("--demo keeps nothing, so nothing can be recorded with it")
        }
        cli
    }

    /// What to type after the overview.
    pub(super) fn hint(self, connection: &connection::Options) -> String {
        let source = match connection {
            connection::Options { demo: true, .. } => " --demo",
            connection::Options { local: true, .. } => " --local",
            _ => "",
        };
        format!("Next: `{}{source} session ID`, or `savings`, `spend --by repo`, `ui`, `--help`.", self.name())
    }

    fn read(self, words: &[OsString]) -> Result<Cli, clap::Error> {
        Cli::from_arg_matches(&self.grammar().try_get_matches_from(words)?)
    }

    /// Takes `words`, which have given `error`, as those of `overview`, or says that they lack `run`.
    fn read_without_command(self, words: &[OsString], error: clap::Error) -> Cli {
        if let Some(line) = self.with_run(words) {
            self.grammar().error(ErrorKind::MissingSubcommand, format!("`run` is missing. Write:\n\n  {line}")).exit()
        }
        let lacks_command = matches!(
            error.kind(),
            ErrorKind::MissingSubcommand
                | ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand
                | ErrorKind::UnknownArgument
        );
        let grammar = self.grammar();
        let names_command = words.iter().skip(1).any(|word| grammar.find_subcommand(word).is_some());
        if matches!(self, Self::Bridge) || !lacks_command || names_command {
            error.exit()
        }
        self.read(&with_command("overview", words)).unwrap_or_else(|error| error.exit())
    }

    /// The command line with `run` put in, as a shell takes it, if that is all that it lacks. Secrets are masked.
    fn with_run(self, words: &[OsString]) -> Option<String> {
        let words = with_command("run", words);
        let cli = self.read(&words).ok()?;
        let Command::Run(options) = &cli.command else { return None };
        let variables = Invocation::of(&options.command).variables;
        let secrets = cli.connection.setting(variables, Prices::default(), Vec::new).secrets;
        let words: Vec<_> = words.iter().map(|word| secrets.mask(&word.to_string_lossy())).collect();
        shlex::try_join(words.iter().map(AsRef::as_ref)).ok()
    }
}

fn with_command(command: &str, words: &[OsString]) -> Vec<OsString> {
    let mut words = words.to_vec();
    words.insert(words.len().min(1), command.into());
    words
}
