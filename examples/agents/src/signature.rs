//! The signatures of a shell script: each command's program and subcommand.
//!
//! Any other word can be a password or a file's content, so what is not plainly a program is left out.

use std::{borrow::Cow, mem::take};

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

/// Adds the signatures of a script, up to 20 in all.
pub(crate) fn add_those_of(script: &str, signatures: &mut Vec<String>) {
    let mut reader = Reader::new(script);
    let mut words = Vec::with_capacity(16);
    while signatures.len() < 20 && reader.read_command(&mut words) {
        signatures.extend(of_command(words.iter().filter_map(|word| unquoted(word))));
    }
}

/// The words of each command of a script.
pub(crate) fn commands_in(script: &str) -> impl Iterator<Item = Vec<String>> {
    let mut reader = Reader::new(script);
    let mut words = Vec::new();
    std::iter::from_fn(move || {
        reader
            .read_command(&mut words)
            .then(|| words.iter().filter_map(|word| unquoted(word)).map(Cow::into_owned).collect())
    })
}

/// A word as the shell hands it on; `None` where that is empty. One that cannot be read stays as it is.
fn unquoted(word: &str) -> Option<Cow<'_, str>> {
    if !word.bytes().any(|byte| matches!(byte, b'\'' | b'"' | b'\\')) {
        return Some(word.into());
    }
    let plain = shlex::split(word).map_or(word.into(), |parts| Cow::Owned(parts.join(" ")));
    (!plain.is_empty()).then_some(plain)
}

/// Whether a word stands before a command's program.
pub(crate) fn is_leading(word: &str) -> bool {
    LEADING.contains(&word) || word.contains('=')
}

/// The signature of one command.
pub fn of_words(words: &[String]) -> Option<String> {
    of_command(words.iter().map(Cow::from))
}

fn of_command<'a>(mut words: impl Iterator<Item = Cow<'a, str>>) -> Option<String> {
    let path = words.find(|word| !is_leading(word))?;
    let program = path.rsplit('/').next().filter(|name| is_name(name) && !NO_COMMAND.contains(name))?;
    if WITH_SUBCOMMAND.contains(&program)
        && let Some(subcommand) = words.next().filter(|word| is_subcommand(word))
    {
        return Some(format!("{program} {subcommand}"));
    }
    Some(program.to_owned())
}

fn is_name(word: &str) -> bool {
    word.len() <= 60
        && word.starts_with(|first: char| first.is_alphanumeric() || first == '_')
        && word.chars().all(|letter| letter.is_alphanumeric() || matches!(letter, '.' | '_' | '+' | '-'))
}

fn is_subcommand(word: &str) -> bool {
    word.len() <= 24
        && word.starts_with(|first: char| first.is_ascii_lowercase())
        && word.bytes().all(|letter| letter.is_ascii_lowercase() || letter == b'-')
}

/// Whether a byte means nothing to a shell.
fn is_plain(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || !byte.is_ascii()
}

/// Cuts a script into commands and words. It only ever cuts beside an ASCII byte, and so never within a character.
struct Reader<'a> {
    script: &'a str,
    /// The offset of the next byte.
    at: usize,
    /// The words that end the here-documents which begin on the next line.
    here_documents: Vec<Cow<'a, str>>,
}

impl<'a> Reader<'a> {
    fn new(script: &'a str) -> Self {
        Self { script, at: 0, here_documents: Vec::new() }
    }

    /// Puts the words of the next command into `words`, with their quotes and without its redirections. Returns whether
    /// there is one.
    fn read_command(&mut self, words: &mut Vec<&'a str>) -> bool {
        words.clear();
        if self.peek().is_none() {
            return false;
        }
        while let Some(next) = self.peek() {
            match next {
                b'#' => drop(self.take_while(|byte| byte != b'\n')),
                b'<' | b'>' => self.redirection(),
                b';' | b'&' | b'|' | b'(' | b')' | b'\n' => {
                    self.at += 1;
                    if next == b'\n' {
                        self.skip_here_documents();
                    }
                    break;
                }
                _ if next.is_ascii_whitespace() => self.at += 1,
                _ => {
                    let word = self.word();
                    let names_a_stream = matches!(self.peek(), Some(b'<' | b'>')) && word.parse::<u8>().is_ok();
                    if !names_a_stream {
                        words.push(word);
                    }
                }
            }
        }
        true
    }

    /// One word, with any substitution or list of values in it.
    fn word(&mut self) -> &'a str {
        let start = self.at;
        // The bytes that close what is open: the innermost, and those around it.
        let mut closing = None;
        let mut outer = Vec::new();
        while let Some(next) = self.peek() {
            if is_plain(next) {
                self.take_while(is_plain);
                continue;
            }
            let follows_its_sign = || matches!(self.script.as_bytes()[start..self.at], [.., b'$' | b'=']);
            let opens = next == b'(' && (follows_its_sign() || closing == Some(b')'));
            let ends_a_word =
                next.is_ascii_whitespace() || matches!(next, b';' | b'&' | b'|' | b'(' | b')' | b'<' | b'>');
            if closing.is_none() && !opens && ends_a_word {
                break;
            }
            self.at += 1;
            match (next, closing) {
                _ if closing == Some(next) => closing = outer.pop(),
                (_, Some(b'\'')) | (b'\'', Some(b'"')) => {}
                (b'\\', _) => self.at += usize::from(self.peek().is_some()),
                (b'(', _) if opens => outer.extend(closing.replace(b')')),
                (b'<', Some(b')')) if self.peek() == Some(b'<') => self.here_document_in_substitution(),
                (b'\n', Some(b')')) => self.skip_here_documents(),
                (b'\'' | b'"' | b'`', _) => outer.extend(closing.replace(next)),
                _ => {}
            }
        }
        self.since(start)
    }

    fn redirection(&mut self) {
        let operator = self.take_while(|byte| b"<>&-".contains(&byte));
        self.take_while(|byte| byte == b' ' || byte == b'\t');
        let target = self.word();
        if operator == "<<" || operator == "<<-" {
            self.here_documents.push(unquoted(target).unwrap_or_default());
        }
    }

    /// Reads the rest of `<<WORD` without [`word`](Self::word), so that no input makes the two call each other deeply.
    fn here_document_in_substitution(&mut self) {
        if self.take_while(|byte| b"<- '\"".contains(&byte)).matches('<').count() == 1 {
            let end = self.take_while(|byte| byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii());
            self.take_while(|byte| b"'\"".contains(&byte));
            self.here_documents.push(end.into());
        }
    }

    fn skip_here_documents(&mut self) {
        for end in take(&mut self.here_documents) {
            while self.take_while(|byte| byte != b'\n').trim() != end && self.peek().is_some() {
                self.at += 1;
            }
        }
    }

    fn peek(&self) -> Option<u8> {
        self.script.as_bytes().get(self.at).copied()
    }

    fn take_while(&mut self, holds: impl Fn(u8) -> bool) -> &'a str {
        let start = self.at;
        self.at += self.script.as_bytes()[start..].iter().take_while(|&&byte| holds(byte)).count();
        self.since(start)
    }

    fn since(&self, start: usize) -> &'a str {
        self.script.get(start..self.at).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of_script(script: &str) -> Vec<String> {
        let mut signatures = Vec::new();
        add_those_of(script, &mut signatures);
        signatures
    }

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
