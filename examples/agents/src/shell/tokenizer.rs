//! Cutting a shell script into commands and words.

use std::{borrow::Cow, mem::take};

/// The words of each command of a script.
pub(super) fn commands_in(script: &str) -> impl Iterator<Item = Vec<String>> {
    let mut tokenizer = Tokenizer::new(script);
    let mut words = Vec::new();
    std::iter::from_fn(move || {
        if !tokenizer.read_command(&mut words) {
            return None;
        }
        Some(words.iter().filter_map(|word| unquoted(word)).map(Cow::into_owned).collect())
    })
}

/// A word as the shell passes it on, or `None` if that is empty. A word with broken quoting stays as it is.
pub(super) fn unquoted(word: &str) -> Option<Cow<'_, str>> {
    if !word.bytes().any(|byte| matches!(byte, b'\'' | b'"' | b'\\')) {
        return Some(word.into());
    }
    let Some(parts) = shlex::split(word) else { return Some(word.into()) };
    let plain = parts.join(" ");
    if plain.is_empty() { None } else { Some(plain.into()) }
}

/// Whether a word may stand before a command's program, as a keyword or an assignment does.
pub(super) fn is_command_prefix(word: &str) -> bool {
    let is_keyword = matches!(word, "if" | "then" | "elif" | "else" | "while" | "until" | "do" | "!" | "{" | "time");
    let runs_another = matches!(word, "exec" | "env" | "sudo" | "nohup" | "command");
    is_keyword || runs_another || word.contains('=')
}

/// Cuts a script into commands and words. It only ever cuts beside an ASCII byte, and so never within a character.
pub(super) struct Tokenizer<'a> {
    script: &'a str,
    /// The offset of the next byte.
    at: usize,
    /// The words that end the here-documents which begin on the next line.
    here_documents: Vec<Cow<'a, str>>,
}

impl<'a> Tokenizer<'a> {
    pub(super) fn new(script: &'a str) -> Self {
        Self { script, at: 0, here_documents: Vec::new() }
    }

    /// Puts the words of the next command into `words`, with their quotes and without its redirections. Returns whether
    /// there is one.
    pub(super) fn read_command(&mut self, words: &mut Vec<&'a str>) -> bool {
        words.clear();
        if self.peek().is_none() {
            return false;
        }
        while let Some(next) = self.peek() {
            match next {
                b'#' => {
                    self.take_while(|byte| byte != b'\n');
                }
                b'<' | b'>' => self.skip_redirection(),
                b';' | b'&' | b'|' | b'(' | b')' | b'\n' => {
                    self.at += 1;
                    if next == b'\n' {
                        self.skip_here_documents();
                    }
                    break;
                }
                _ if next.is_ascii_whitespace() => self.at += 1,
                _ => {
                    let word = self.read_word();
                    // The `2` of `2>file` is part of the redirection.
                    let is_file_descriptor = matches!(self.peek(), Some(b'<' | b'>')) && word.parse::<u8>().is_ok();
                    if !is_file_descriptor {
                        words.push(word);
                    }
                }
            }
        }
        true
    }

    /// Reads one word, with any substitution or list of values in it.
    fn read_word(&mut self) -> &'a str {
        let start = self.at;
        let mut nesting = Nesting::default();
        while let Some(next) = self.peek() {
            if is_plain(next) {
                self.take_while(is_plain);
                continue;
            }

            // A parenthesis is part of the word in `$(…)`, in `NAME=(…)`, and within either.
            let opens_parenthesis = next == b'('
                && (matches!(self.script.as_bytes()[start..self.at], [.., b'$' | b'='])
                    || nesting.innermost == Some(b')'));
            if nesting.innermost.is_none() && !opens_parenthesis && ends_a_word(next) {
                break;
            }

            self.at += 1;
            match (next, nesting.innermost) {
                _ if nesting.innermost == Some(next) => nesting.close(),
                // Nothing is special within single quotes, and a single quote is not special within double ones.
                (_, Some(b'\'')) | (b'\'', Some(b'"')) => {}
                (b'\\', _) if self.peek().is_some() => self.at += 1,
                (b'(', _) if opens_parenthesis => nesting.open(b')'),
                (b'<', Some(b')')) if self.peek() == Some(b'<') => self.note_here_document_in_substitution(),
                (b'\n', Some(b')')) => self.skip_here_documents(),
                (b'\'' | b'"' | b'`', _) => nesting.open(next),
                _ => {}
            }
        }
        self.text_since(start)
    }

    /// Skips a redirection and its target, and notes a here-document that it announces.
    fn skip_redirection(&mut self) {
        let operator = self.take_while(|byte| b"<>&-".contains(&byte));
        self.take_while(|byte| byte == b' ' || byte == b'\t');
        let target = self.read_word();
        if operator == "<<" || operator == "<<-" {
            self.here_documents.push(unquoted(target).unwrap_or_default());
        }
    }

    /// Reads the rest of `<<WORD` after its first `<`. It does not use [`read_word`](Self::read_word), so that no input
    /// can cause deep recursion.
    fn note_here_document_in_substitution(&mut self) {
        let operator = self.take_while(|byte| b"<- '\"".contains(&byte));
        // With one more `<`, it is a here-string.
        if operator.matches('<').count() == 1 {
            let end = self.take_while(|byte| byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii());
            self.take_while(|byte| b"'\"".contains(&byte));
            self.here_documents.push(end.into());
        }
    }

    /// Skips the lines of each here-document that the last line has announced.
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

    fn take_while(&mut self, predicate: impl Fn(u8) -> bool) -> &'a str {
        let start = self.at;
        self.at += self.script.as_bytes()[start..].iter().take_while(|&&byte| predicate(byte)).count();
        self.text_since(start)
    }

    fn text_since(&self, start: usize) -> &'a str {
        self.script.get(start..self.at).unwrap_or_default()
    }
}

/// The quotes and parentheses that are open within a word, each as the byte that closes it.
#[derive(Default)]
struct Nesting {
    /// It is kept apart from the others, so that a single pair of quotes needs no allocation.
    innermost: Option<u8>,
    outer: Vec<u8>,
}

impl Nesting {
    fn open(&mut self, closing_byte: u8) {
        if let Some(enclosing) = self.innermost.replace(closing_byte) {
            self.outer.push(enclosing);
        }
    }

    fn close(&mut self) {
        self.innermost = self.outer.pop();
    }
}

/// Whether each byte is [plain](is_plain). Most bytes of a script are, and a table is the quickest test.
const PLAIN_BYTES: [bool; 256] = {
    let mut table = [false; 256];
    let mut index = 0;
    while index < table.len() {
        let byte = index as u8;
        table[index] = !ends_a_word(byte) && !matches!(byte, b'\'' | b'"' | b'`' | b'\\');
        index += 1;
    }
    table
};

/// Whether a byte neither ends a word, nor quotes or escapes anything.
fn is_plain(byte: u8) -> bool {
    PLAIN_BYTES[usize::from(byte)]
}

const fn ends_a_word(byte: u8) -> bool {
    byte.is_ascii_whitespace() || matches!(byte, b';' | b'&' | b'|' | b'(' | b')' | b'<' | b'>')
}
