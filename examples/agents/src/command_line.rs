//! What a command line tells of the agent that it starts.

use std::ffi::OsString;

use crate::signature::{commands_in, is_leading};

/// Programs that only start another.
const LAUNCHERS: [&str; 12] =
    ["env", "npx", "bunx", "pnpx", "npm", "pnpm", "yarn", "nice", "nohup", "stdbuf", "time", "timeout"];

const SHELLS: [&str; 4] = ["sh", "bash", "dash", "zsh"];

/// How deep in scripts and locks a program is looked for.
const MOST_NESTING: usize = 4;
/// How many commands of each depth are looked at. A script may call itself on every line.
const MOST_COMMANDS: usize = 1000;

/// A command, seen through the launchers before it.
#[derive(Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Invocation {
    /// What `env` sets.
    pub variables: Vec<(String, String)>,
    /// The program, without its folder or version, or an npm package. Then its arguments.
    pub words: Vec<String>,
    /// The program as it was written.
    program: String,
}

impl Invocation {
    /// What `command` starts, behind any launchers.
    pub fn of(command: &[OsString]) -> Self {
        let mut rest = command.iter().map(|word| word.to_string_lossy().into_owned()).peekable();
        let (mut variables, mut program) = (Vec::new(), String::new());
        let mut written = String::new();
        while let Some(word) = rest.next() {
            program = name_of(&word);
            written = word;
            let is_package_manager = ["npm", "pnpm", "yarn"].contains(&program.as_str());
            if !LAUNCHERS.contains(&program.as_str())
                || (is_package_manager && rest.next_if(|word| ["exec", "dlx", "x"].contains(&word.as_str())).is_none())
            {
                break;
            }
            let is_the_launchers = |word: &String| {
                word.starts_with(|first: char| first == '-' || first.is_ascii_digit()) || word.contains('=')
            };
            while let Some(word) = rest.next_if(is_the_launchers) {
                match word.split_once('=') {
                    Some((name, value)) => variables.push((name.to_owned(), value.to_owned())),
                    None if takes_a_value(&program, &word) => drop(rest.next()),
                    None => {}
                }
            }
        }
        Self { variables, words: std::iter::once(program).chain(rest).collect(), program: written }
    }

    /// Its program, and those that its arguments tell it to start, as with `sh -c` or `flock`. If it runs the file
    /// of a shell script, those of that too.
    pub fn programs(&self) -> Vec<String> {
        let mut programs = Vec::from_iter(self.words.first().cloned());
        let mut commands = self.inner_commands();
        for _ in 0..MOST_NESTING {
            for command in std::mem::take(&mut commands).into_iter().take(MOST_COMMANDS) {
                let command: Vec<_> = command.iter().skip_while(|word| is_leading(word)).map(OsString::from).collect();
                let inner = Self::of(&command);
                programs.extend(inner.words.first().cloned());
                commands.extend(inner.inner_commands());
            }
        }
        programs
    }

    fn inner_commands(&self) -> Vec<Vec<String>> {
        let file = match &self.words[..] {
            [shell, arguments @ ..] if SHELLS.contains(&shell.as_str()) => {
                arguments.iter().find(|word| !word.starts_with('-')).and_then(|file| start_of(file))
            }
            _ if self.program.contains('/') => start_of(&self.program).filter(|text| is_for_a_shell(text)),
            _ => None,
        };
        match file {
            Some(script) => commands_in(&script).collect(),
            None => commands_in_arguments(&self.words),
        }
    }
}

/// The first 64 KiB of a plain file.
fn start_of(file: &str) -> Option<String> {
    crate::cursor::start_of(file.as_ref(), 64 << 10)
}

fn is_for_a_shell(script: &str) -> bool {
    let interpreter = script.lines().next().and_then(|line| line.strip_prefix("#!")).unwrap_or_default();
    interpreter.split([' ', '/']).any(|word| SHELLS.contains(&word))
}

/// The commands that stand in the arguments of a program which runs others.
fn commands_in_arguments(words: &[String]) -> Vec<Vec<String>> {
    let Some((program, arguments)) = words.split_first() else { return Vec::new() };
    let is_option_or_number = |word: &&String| word.starts_with(|first: char| first == '-' || first.is_ascii_digit());
    let operands = &arguments[arguments.iter().take_while(is_option_or_number).count()..];
    match (program.as_str(), operands) {
        ("flock", [_lock, option, script]) if option == "-c" || option == "--command" => commands_in(script).collect(),
        ("flock", [_lock, command @ ..]) => vec![command.to_vec()],
        ("setsid" | "ionice" | "chrt" | "taskset" | "sudo" | "xargs", command) => vec![command.to_vec()],
        (shell, _) if SHELLS.contains(&shell) => {
            let takes_a_script = |word: &str| word.starts_with('-') && !word.starts_with("--") && word.contains('c');
            let script = arguments.iter().skip_while(|word| !takes_a_script(word)).nth(1);
            script.into_iter().flat_map(|script| commands_in(script)).collect()
        }
        _ => Vec::new(),
    }
}

fn takes_a_value(launcher: &str, option: &str) -> bool {
    match launcher {
        "env" => ["-u", "--unset", "-C", "--chdir"].contains(&option),
        "timeout" => ["-s", "--signal"].contains(&option),
        "time" => ["-f", "-o"].contains(&option),
        _ => ["-p", "--package"].contains(&option),
    }
}

/// The program in a word that may be a whole command line, as after `env -S` or a slip with quotes.
pub fn program_in(word: &str) -> &str {
    if std::path::Path::new(word).exists() { word } else { word.split_whitespace().next().unwrap_or_default() }
}

fn name_of(word: &str) -> String {
    let word = program_in(word);
    let name = if word.starts_with('@') { word } else { word.rsplit('/').next().unwrap_or(word) };
    name.rfind('@').filter(|&version| version > 0).map_or(name, |version| &name[..version]).to_owned()
}

/// The value of an option that has any of these names.
pub(crate) fn option<'a>(arguments: &'a [String], names: &[&str]) -> Option<&'a str> {
    arguments.iter().enumerate().rev().find_map(|(place, word)| match word.split_once('=') {
        Some((name, value)) if names.contains(&name) => Some(value),
        _ => arguments.get(place + 1).filter(|_| names.contains(&word.as_str())).map(String::as_str),
    })
}

/// Whether an option has any of these names, with or without a value.
pub(crate) fn has(arguments: &[String], names: &[&str]) -> bool {
    arguments.iter().any(|word| names.contains(&word.split('=').next().unwrap_or(word)))
}

/// The value of an option that has any of these names, if that is a UUID.
pub(crate) fn uuid_option(arguments: &[String], names: &[&str]) -> Option<String> {
    option(arguments, names).filter(|id| uuid::Uuid::try_parse(id).is_ok()).map(str::to_owned)
}

/// The argument that surely is the prompt: it follows nothing that could take it as a value. `switches` take none.
pub(crate) fn prompt<'a>(arguments: &'a [String], switches: &[&str]) -> Option<&'a str> {
    let is_free = |place: usize| place.checked_sub(1).is_none_or(|before| switches.contains(&&*arguments[before]));
    let mut words = arguments.iter().enumerate();
    let found = words.find(|&(place, word)| is_free(place) && !word.starts_with('-') && !switches.contains(&&**word));
    found.map(|(_, word)| word.as_str())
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

    #[test]
    fn the_value_of_an_option_is_never_taken_for_the_prompt() {
        for (line, found) in
            [("-p Look --model m", Some("Look")), ("Look -p", Some("Look")), ("-p --settings hunter2", None)]
        {
            assert_eq!(prompt(&words(line), &["-p"]), found);
        }
        assert_eq!(option(&words("-m a exec --model=b --color=never"), &["-m", "--model"]), Some("b"));
    }
}
