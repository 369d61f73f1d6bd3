//! Finding the programs that a command line starts, behind launchers and within scripts.

use std::{ffi::OsString, iter::Peekable, path::Path};

use super::tokenizer::{commands_in, is_command_prefix};
use crate::files;

/// Programs that only start another.
const LAUNCHERS: [&str; 12] =
    ["env", "npx", "bunx", "pnpx", "npm", "pnpm", "yarn", "nice", "nohup", "stdbuf", "time", "timeout"];

/// The launchers that start another program only with one of [`EXEC_SUBCOMMANDS`].
const PACKAGE_MANAGERS: [&str; 3] = ["npm", "pnpm", "yarn"];
const EXEC_SUBCOMMANDS: [&str; 3] = ["exec", "dlx", "x"];

const SHELLS: [&str; 4] = ["sh", "bash", "dash", "zsh"];

/// How many levels of scripts and of programs such as `flock` are searched for a program.
const MAX_NESTING: usize = 4;
/// How many commands of each level are looked at. A script may call itself on every line.
const MAX_COMMANDS: usize = 1000;
/// How much of a script's file is read.
const MAX_SCRIPT_BYTES: u64 = 64 << 10;

/// A command, seen through the launchers before it.
#[derive(Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Invocation {
    /// The variables that `env` sets.
    pub variables: Vec<(String, String)>,
    /// The name of the program or the npm package, without its folder or version, followed by its arguments.
    pub words: Vec<String>,
    /// The program as it was written.
    program: String,
}

impl Invocation {
    /// What `command` starts, behind any launchers.
    pub fn of(command: &[OsString]) -> Self {
        let mut rest = command.iter().map(|word| word.to_string_lossy().into_owned()).peekable();
        let mut variables = Vec::new();
        let mut name = String::new();
        let mut program = String::new();

        while let Some(word) = rest.next() {
            name = name_of(&word);
            program = word;
            if !LAUNCHERS.contains(&name.as_str()) {
                break;
            }
            if PACKAGE_MANAGERS.contains(&name.as_str()) {
                let subcommand = rest.next_if(|word| EXEC_SUBCOMMANDS.contains(&word.as_str()));
                if subcommand.is_none() {
                    break;
                }
            }
            variables.extend(take_launcher_arguments(&name, &mut rest));
        }
        Self { variables, words: std::iter::once(name).chain(rest).collect(), program }
    }

    /// The command's program, and the programs that its arguments tell it to start, as with `sh -c` or `flock`. If it
    /// runs the file of a shell script, the programs of that script are included.
    pub fn programs(&self) -> Vec<String> {
        let mut programs = Vec::from_iter(self.words.first().cloned());
        let mut commands = self.inner_commands();
        for _ in 0..MAX_NESTING {
            for command in std::mem::take(&mut commands).into_iter().take(MAX_COMMANDS) {
                let command: Vec<_> =
                    command.iter().skip_while(|word| is_command_prefix(word)).map(OsString::from).collect();
                let inner = Self::of(&command);
                programs.extend(inner.words.first().cloned());
                commands.extend(inner.inner_commands());
            }
        }
        programs
    }

    /// The words of each command that this one starts directly.
    fn inner_commands(&self) -> Vec<Vec<String>> {
        match self.script_file() {
            Some(script) => commands_in(&script).collect(),
            None => commands_in_arguments(&self.words),
        }
    }

    /// The text of the shell script that the command runs from a file, as in `sh FILE` or `./FILE`.
    fn script_file(&self) -> Option<String> {
        let (name, arguments) = self.words.split_first()?;
        if SHELLS.contains(&name.as_str()) {
            let file = arguments.iter().find(|word| !word.starts_with('-'))?;
            return files::read_start(Path::new(file), MAX_SCRIPT_BYTES);
        }
        if self.program.contains('/') {
            return files::read_start(Path::new(&self.program), MAX_SCRIPT_BYTES)
                .filter(|text| has_shell_shebang(text));
        }
        None
    }
}

/// The program in a word that may be a whole command line, as after `env -S` or a slip with quotes.
pub fn program_in(word: &str) -> &str {
    if Path::new(word).exists() { word } else { word.split_whitespace().next().unwrap_or_default() }
}

/// Consumes the arguments that belong to a launcher itself, and returns the variables that they set.
fn take_launcher_arguments(launcher: &str, rest: &mut Peekable<impl Iterator<Item = String>>) -> Vec<(String, String)> {
    let mut variables = Vec::new();
    while let Some(word) = rest.next_if(|word| is_option_or_number(word) || word.contains('=')) {
        if let Some((name, value)) = word.split_once('=') {
            variables.push((name.to_owned(), value.to_owned()));
        } else if takes_a_value(launcher, &word) {
            rest.next();
        }
    }
    variables
}

fn is_option_or_number(word: &str) -> bool {
    word.starts_with(|first: char| first == '-' || first.is_ascii_digit())
}

fn has_shell_shebang(script: &str) -> bool {
    let interpreter = script.lines().next().and_then(|line| line.strip_prefix("#!")).unwrap_or_default();
    interpreter.split([' ', '/']).any(|word| SHELLS.contains(&word))
}

/// The commands that stand in the arguments of a program which runs others.
fn commands_in_arguments(words: &[String]) -> Vec<Vec<String>> {
    let Some((program, arguments)) = words.split_first() else { return Vec::new() };
    let option_count = arguments.iter().take_while(|word| is_option_or_number(word)).count();
    match (program.as_str(), &arguments[option_count..]) {
        ("flock", [_lock, option, script]) if option == "-c" || option == "--command" => commands_in(script).collect(),
        ("flock", [_lock, command @ ..]) => vec![command.to_vec()],
        ("setsid" | "ionice" | "chrt" | "taskset" | "sudo" | "xargs", command) => vec![command.to_vec()],
        (shell, _) if SHELLS.contains(&shell) => match inline_script(arguments) {
            Some(script) => commands_in(script).collect(),
            None => Vec::new(),
        },
        _ => Vec::new(),
    }
}

/// The script that follows a shell's `-c`, which may be joined with other options, as in `-lc`.
fn inline_script(arguments: &[String]) -> Option<&String> {
    let option =
        arguments.iter().position(|word| word.starts_with('-') && !word.starts_with("--") && word.contains('c'))?;
    arguments.get(option + 1)
}

fn takes_a_value(launcher: &str, option: &str) -> bool {
    match launcher {
        "env" => ["-u", "--unset", "-C", "--chdir"].contains(&option),
        "timeout" => ["-s", "--signal"].contains(&option),
        "time" => ["-f", "-o"].contains(&option),
        _ => ["-p", "--package"].contains(&option),
    }
}

/// The name of a program without its folder and its `@version`. An npm package keeps its `@scope/`.
fn name_of(word: &str) -> String {
    let word = program_in(word);
    let name = if word.starts_with('@') { word } else { word.rsplit('/').next().unwrap_or(word) };
    match name.rsplit_once('@') {
        Some((package, _version)) if !package.is_empty() => package.to_owned(),
        _ => name.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> Vec<String> {
        line.split(' ').map(str::to_owned).collect()
    }

    #[test]
    fn the_program_is_found_behind_its_launchers() {
        for (line, found) in [
            ("/opt/bin/claude -p x", "claude -p x"),
            ("env -u X A=1 npx -y @anthropic-ai/claude-code@2.1 -p x", "@anthropic-ai/claude-code -p x"),
            ("timeout -k 5 30m nice -n 10 pnpm dlx @openai/codex exec", "@openai/codex exec"),
            ("npx -p @openai/codex@latest -- codex exec", "codex exec"),
            ("timeout -s KILL 5 time -o times claude", "claude"),
            ("npm run claude", "npm run claude"),
            ("echo claude", "echo claude"),
            ("env", "env"),
            ("env -S mysql\t-pa/hunter2", "mysql"),
        ] {
            let command: Vec<_> = line.split(' ').map(OsString::from).collect();
            assert_eq!(Invocation::of(&command).words, words(found));
        }
    }

    #[test]
    fn a_program_is_found_in_a_script_and_behind_a_lock_but_not_among_arguments() {
        for (command, starts_claude) in [
            (&["flock", "-w", "5", "lock", "claude", "-p"][..], true),
            (&["flock", "lock", "-c", "claude -p x"], true),
            (&["setsid", "ionice", "-c", "3", "nice", "/bin/claude"], true),
            (&["bash", "-lc", "cd here && A=1 exec timeout 5 claude -p 'a b' | tee log"], true),
            (&["sh", "-c", "flock lock sh -c 'claude -p x'"], true),
            (&["sh", "-c", "git commit -m claude; echo 'claude'"], false),
            (&["sh", "build.sh", "claude"], false),
            (&["flock", "claude", "make"], false),
            (&["flock"], false),
        ] {
            let command: Vec<_> = command.iter().map(OsString::from).collect();
            let programs = Invocation::of(&command).programs();
            assert_eq!(programs.contains(&"claude".to_owned()), starts_claude, "{command:?}");
        }
    }
}
