//! The signatures of a shell script: each command's program and subcommand.
//!
//! Any other word can be a password or a file's content, so what is not plainly a program is left out.

use std::borrow::Cow;

use super::tokenizer::{Tokenizer, is_command_prefix, unquoted};

/// The most signatures that one tool call keeps.
const MAX_SIGNATURES: usize = 20;

/// The signatures of the commands that one tool call ran.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Signatures {
    /// Each signature with a line feed after it. A history has very many, so they share one allocation.
    lines: String,
    count: usize,
}

impl Signatures {
    /// Adds the signatures of a script's commands, until there are [`MAX_SIGNATURES`].
    pub(crate) fn add_script(&mut self, script: &str) {
        let mut tokenizer = Tokenizer::new(script);
        let mut words = Vec::with_capacity(16);
        while self.count < MAX_SIGNATURES && tokenizer.read_command(&mut words) {
            if write_signature(words.iter().filter_map(|word| unquoted(word)), &mut self.lines) {
                self.lines.push('\n');
                self.count += 1;
            }
        }
    }

    pub(crate) fn to_vec(&self) -> Vec<&str> {
        let mut signatures = Vec::with_capacity(self.count);
        signatures.extend(self.lines.split_terminator('\n'));
        signatures
    }
}

/// The signature of the command that has these words: its program, with the subcommand of a well-known program.
pub fn signature_of_words(words: &[String]) -> Option<String> {
    let mut signature = String::new();
    if write_signature(words.iter().map(Cow::from), &mut signature) { Some(signature) } else { None }
}

/// Appends the signature of the command that has these words to `text`. Returns whether it has one.
fn write_signature<'a>(mut words: impl Iterator<Item = Cow<'a, str>>, text: &mut String) -> bool {
    let Some(path) = words.find(|word| !is_command_prefix(word)) else { return false };
    let program = path.rsplit('/').next().unwrap_or_default();
    if !is_program_name(program) || begins_no_command(program) {
        return false;
    }

    text.push_str(program);
    if has_subcommands(program)
        && let Some(subcommand) = words.next().filter(|word| is_subcommand(word))
    {
        text.push(' ');
        text.push_str(&subcommand);
    }
    true
}

/// Whether a word is a keyword that begins something other than a command.
fn begins_no_command(word: &str) -> bool {
    matches!(word, "for" | "case" | "select" | "function" | "fi" | "done" | "esac" | "}")
}

/// Whether a program's first argument is one of a few fixed words.
fn has_subcommands(program: &str) -> bool {
    matches!(program, "git" | "gh" | "npm" | "cargo" | "go" | "docker" | "pnpm" | "yarn" | "bun" | "deno")
        || matches!(program, "make" | "just" | "uv" | "pip" | "poetry" | "kubectl" | "terraform" | "dotnet" | "codex")
}

fn is_program_name(word: &str) -> bool {
    word.len() <= 60
        && word.starts_with(|first: char| first.is_alphanumeric() || first == '_')
        && word.chars().all(|letter| letter.is_alphanumeric() || matches!(letter, '.' | '_' | '+' | '-'))
}

fn is_subcommand(word: &str) -> bool {
    word.len() <= 24
        && word.starts_with(|first: char| first.is_ascii_lowercase())
        && word.bytes().all(|letter| letter.is_ascii_lowercase() || letter == b'-')
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of_script(script: &str) -> String {
        let mut signatures = Signatures::default();
        signatures.add_script(script);
        signatures.to_vec().join(", ")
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
            assert_eq!(of_script(script), signatures);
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
            assert_eq!(of_script(script), signatures);
        }
    }
}
