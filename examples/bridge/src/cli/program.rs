//! The two programs that have these commands, and how each reads its command line.

use std::{env, ffi::OsString};

use clap::{Arg, CommandFactory, FromArgMatches, error::ErrorKind};

use super::{Cli, Command, connection::Connection};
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

    /// The command line's definition, with this program's name and description.
    pub(super) fn grammar(self) -> clap::Command {
        let grammar =
            Cli::command().name(self.name()).mut_subcommands(|command| command.mut_args(ignore_empty_variable));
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

    /// The script that completes this program's command line in `shell`.
    pub(super) fn completions(self, shell: clap_complete::Shell) -> String {
        let name = self.name();
        let grammar = self.grammar();
        // clap_complete would also offer the hidden commands, which are not for people to type.
        let mut public_grammar = clap::Command::new(name)
            .version(env!("CARGO_PKG_VERSION"))
            .args(grammar.get_arguments())
            .subcommands(grammar.get_subcommands().filter(|command| !command.is_hide_set()));

        let mut script = Vec::new();
        clap_complete::generate(shell, &mut public_grammar, name, &mut script);
        // For bash, clap_complete spells the hyphens of a program's name in two ways. Its script then completes nothing
        // after a subcommand.
        String::from_utf8_lossy(&script).replace(&name.replace('-', "__subcmd__"), &name.replace('-', "__"))
    }

    /// Parses the command line. It ends the process if `words` are wrong, or ask for help.
    pub(super) fn parse(self, words: Vec<OsString>) -> Cli {
        let mut cli = match self.try_parse(&words) {
            Ok(cli) => cli,
            Err(error) => self.parse_without_command(&words, error),
        };
        let refuse = |why: &str| self.grammar().error(ErrorKind::ArgumentConflict, why).exit();
        match self {
            Self::WithLocalStore(make) => cli.connection.make_local_store = Some(make),
            Self::Bridge if cli.connection.local || cli.connection.demo => {
                refuse("this program has no local store: use the program `loupe-runs`")
            }
            Self::Bridge => {}
        }

        let records_runs = matches!(cli.command, Command::Run(_) | Command::Import(_) | Command::Flush(_));
        if cli.connection.demo && records_runs {
            refuse("--demo keeps nothing, so nothing can be recorded with it")
        }
        cli
    }

    /// The line that says what to type after the overview.
    pub(super) fn hint(self, connection: &Connection) -> String {
        let source = match connection {
            Connection { demo: true, .. } => " --demo",
            Connection { local: true, .. } => " --local",
            _ => "",
        };
        format!("Next: `{}{source} session ID`, or `savings`, `spend --by repo`, `ui`, `--help`.", self.name())
    }

    fn try_parse(self, words: &[OsString]) -> Result<Cli, clap::Error> {
        Cli::from_arg_matches(&self.grammar().try_get_matches_from(words)?)
    }

    /// Deals with a command line that has given `error`, and may only lack its command. It takes it for that of
    /// `overview` where it can. Otherwise it ends the process, with a hint if `run` is what is missing.
    fn parse_without_command(self, words: &[OsString], error: clap::Error) -> Cli {
        if let Some(line) = self.suggest_run(words) {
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
        self.try_parse(&with_command("overview", words)).unwrap_or_else(|error| error.exit())
    }

    /// The command line with `run` put in, as a shell takes it, if that is all that it lacks. Secrets are masked.
    fn suggest_run(self, words: &[OsString]) -> Option<String> {
        let words = with_command("run", words);
        let cli = self.try_parse(&words).ok()?;
        let Command::Run(options) = &cli.command else { return None };
        let variables = Invocation::of(&options.command).variables;
        let secrets = cli.connection.app_context(variables, Prices::default(), Vec::new).secrets;
        let words: Vec<_> = words.iter().map(|word| secrets.mask(&word.to_string_lossy())).collect();
        shlex::try_join(words.iter().map(AsRef::as_ref)).ok()
    }
}

/// Has an option pass over its variable if that is empty, as CI gives one that is not set.
fn ignore_empty_variable(option: Arg) -> Arg {
    match option.get_env().and_then(env::var_os) {
        Some(value) if value.is_empty() => option.env(None),
        _ => option,
    }
}

/// The command line with `command` put in after the program's name.
fn with_command(command: &str, words: &[OsString]) -> Vec<OsString> {
    let mut words = words.to_vec();
    words.insert(words.len().min(1), command.into());
    words
}
