//! The signatures of a shell script: each command's program and subcommand.
//!
//! Any other word can be a password or a file's content, so what is not plainly a program is left out.

use std::{iter::Peekable, mem::take, str::Chars};

/// The programs whose first argument is one of a few fixed words.
const WITH_SUBCOMMAND: [&str; 19] = [
    "git",
    "gh",
    "npm",
    "cargo",
    "go",
    "docker",
    "pnpm",
    "yarn",
    "bun",
    "deno",
    "make",
    "just",
    "uv",
    "pip",
    "poetry",
    "kubectl",
    "terraform",
    "dotnet",
    "codex",
];
/// What stands before a command without being one.
const LEADING: [&str; 15] =
    ["if", "then", "elif", "else", "while", "until", "do", "!", "{", "time", "exec", "env", "sudo", "nohup", "command"];
/// What begins words that are no command.
const NO_COMMAND: [&str; 8] = ["for", "case", "select", "function", "fi", "done", "esac", "}"];

pub(crate) fn of_script(script: &str) -> Vec<String> {
    commands_in(script).filter_map(|words| of_words(&words)).take(20).collect()
}

/// The words of each command of a script.
pub(crate) fn commands_in(script: &str) -> impl Iterator<Item = Vec<String>> {
    let mut reader = Reader { rest: script.chars().peekable(), here_documents: Vec::new() };
    std::iter::from_fn(move || reader.command())
}

/// Whether a word stands before a command's program.
pub(crate) fn is_leading(word: &str) -> bool {
    LEADING.contains(&word) || word.contains('=')
}

/// The signature of one command.
pub fn of_words(words: &[String]) -> Option<String> {
    let mut words = words.iter().skip_while(|word| is_leading(word));
    let program = words.next()?.rsplit('/').next().filter(|name| is_name(name) && !NO_COMMAND.contains(name))?;
    let subcommand = words.next().filter(|word| WITH_SUBCOMMAND.contains(&program) && is_subcommand(word));
    Some(subcommand.map_or_else(|| program.to_owned(), |subcommand| format!("{program} {subcommand}")))
}

fn is_name(word: &str) -> bool {
    word.len() <= 60
        && word.starts_with(|first: char| first.is_alphanumeric() || first == '_')
        && word.chars().all(|letter| letter.is_alphanumeric() || "._+-".contains(letter))
}

fn is_subcommand(word: &str) -> bool {
    word.len() <= 24
        && word.starts_with(|first: char| first.is_ascii_lowercase())
        && word.bytes().all(|letter| letter.is_ascii_lowercase() || letter == b'-')
}

struct Reader<'a> {
    rest: Peekable<Chars<'a>>,
    /// The words that end the here-documents which begin on the next line.
    here_documents: Vec<String>,
}

impl Reader<'_> {
    /// The words of the next command, without its redirections.
    fn command(&mut self) -> Option<Vec<String>> {
        self.rest.peek()?;
        let mut words = Vec::new();
        while let Some(&next) = self.rest.peek() {
            match next {
                '#' => drop(self.take_while(|letter| letter != '\n')),
                '<' | '>' => self.redirection(),
                ';' | '&' | '|' | '(' | ')' | '\n' => {
                    self.rest.next();
                    if next == '\n' {
                        self.skip_here_documents();
                    }
                    break;
                }
                _ if next.is_whitespace() => drop(self.rest.next()),
                _ => {
                    let word = self.word();
                    let names_a_stream = matches!(self.rest.peek(), Some('<' | '>')) && word.parse::<u8>().is_ok();
                    words.extend((!word.is_empty() && !names_a_stream).then_some(word));
                }
            }
        }
        Some(words)
    }

    /// One word without its quotes. A substitution or a list of values in it is passed over.
    fn word(&mut self) -> String {
        let (mut word, mut open) = (String::new(), Vec::new());
        while let Some(&next) = self.rest.peek() {
            let opens = next == '(' && (word.ends_with(['$', '=']) || open.last() == Some(&')'));
            if open.is_empty() && !opens && (next.is_whitespace() || ";&|()<>".contains(next)) {
                break;
            }
            self.rest.next();
            match (next, open.last()) {
                (_, Some(&closing)) if next == closing => drop(open.pop()),
                (_, Some('\'')) => word.push(next),
                ('\\', _) => word.extend(self.rest.next().filter(|&escaped| escaped != '\n')),
                ('(', _) if opens => open.push(')'),
                ('<', Some(')')) if self.rest.peek() == Some(&'<') => self.here_document_in_substitution(),
                ('\n', Some(')')) => self.skip_here_documents(),
                ('\'', Some('"')) => word.push(next),
                ('\'' | '"' | '`', _) => open.push(next),
                _ => word.push(next),
            }
        }
        word
    }

    fn redirection(&mut self) {
        let operator = self.take_while(|letter| "<>&-".contains(letter));
        self.take_while(|letter| letter == ' ' || letter == '\t');
        let target = self.word();
        if operator == "<<" || operator == "<<-" {
            self.here_documents.push(target);
        }
    }

    /// Reads the rest of `<<WORD` without [`word`](Self::word), so that no input makes the two call each other deeply.
    fn here_document_in_substitution(&mut self) {
        if matches!(self.take_while(|letter| "<- '\"".contains(letter)).matches('<').count(), 1) {
            let end = self.take_while(|letter| letter.is_alphanumeric() || letter == '_');
            self.take_while(|letter| "'\"".contains(letter));
            self.here_documents.push(end);
        }
    }

    fn skip_here_documents(&mut self) {
        for end in take(&mut self.here_documents) {
            while self.take_while(|letter| letter != '\n').trim() != end && self.rest.next().is_some() {}
        }
    }

    fn take_while(&mut self, holds: impl Fn(char) -> bool) -> String {
        std::iter::from_fn(|| self.rest.next_if(|&letter| holds(letter))).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_command_gives_its_program_and_a_known_program_its_subcommand() {
        for (script, signatures) in [
            ("sleep 1; git status", "sleep, git status"),
            ("cd x && RUST_LOG=1 /usr/bin/cargo test -q 2>&1 | tail -n 5", "cd, cargo test, tail"),
            ("for f in a b; do (wc -l $f) || true; done", "wc, true"),
            ("if git diff --quiet; then echo same; fi # rm all", "git diff, echo"),
            (
                "docker cherry-pick; _tool 1 <in; 2>out ls; ca\\\nrgo te\\st",
                "docker cherry-pick, _tool, ls, cargo test",
            ),
            ("cat>out; '' ls; echo '\\'; wc \"(\"; echo $(sort <in\n); pwd", "cat, ls, echo, wc, echo, pwd"),
            ("git -C x \\\n  log\nnpm run build &> out", "git, npm run"),
        ] {
            assert_eq!(of_script(script).join(", "), signatures);
        }
    }

    #[test]
    fn no_argument_and_no_content_passes_for_a_program() {
        for (script, signatures) in [
            ("mysql hunter2", "mysql"),
            ("echo 'a; hunter2' \"it's\nhunter2\" `x; hunter2` <<< hunter2", "echo"),
            ("cat > .env <<'EOF'\nhunter2\nit's\nEOF\nls", "cat, ls"),
            ("git commit -m \"$(cat <<'EOF'\nA \"quote\n\nhunter2 (it's\nEOF\n)\" && git push", "git commit, git push"),
            ("KEYS=(hunter2 b) TOKEN=$(cat x; hunter2) curl x", "curl"),
            ("make hunter2; go Hunter; go -hunter; go a-secret-of-many-plain-words; .hunter2", "make, go, go, go"),
            ("ls # first; hunter2\necho $( (a); hunter2 ) $(cat <<END\n); hunter2\nEND\n)", "ls, echo"),
            ("$SECRET --now; 'never closed; hunter2", ""),
        ] {
            assert_eq!(of_script(script).join(", "), signatures);
        }
    }
}
