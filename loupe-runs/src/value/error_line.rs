//! Finding the line of an output that tells what went wrong.

use super::{Output, without_escapes};

const STATES_AN_ERROR: &[&str] = &["error:", "error[", "fatal", "exception:", "panicked at", "err!"];
const HINTS_AT_AN_ERROR: &[&str] = &["error", "fail", "denied", "not found", "cannot", "refused", "no such"];

impl Output {
    /// The [end](Self::tail) of what a process that failed has printed. Where its error came before that end, that line
    /// leads.
    pub fn of_failure(text: &str) -> Self {
        let tail = Self::tail(text);
        let plain = without_escapes(text);
        let Some(error) = error_line(&plain).filter(|error| !tail.plain().contains(error)) else { return tail };
        let head = format!("{:.300}\n[…]\n", error.trim());
        Self::tail(&head.chars().chain(tail.chars().skip(head.chars().count())).collect::<String>())
    }
}

/// The last line that states an error, else the last that hints at one.
pub(crate) fn error_line(output: &str) -> Option<&str> {
    let last_with = |words| lines(output).rfind(|line| tells_of_an_error(line, words));
    last_with(STATES_AN_ERROR).or_else(|| last_with(HINTS_AT_AN_ERROR))
}

/// A progress bar draws each state over the last, behind a carriage return, so that ends a line too.
pub(crate) fn lines(output: &str) -> impl DoubleEndedIterator<Item = &str> {
    output.split(['\n', '\r'])
}

fn tells_of_an_error(line: &str, words: &[&str]) -> bool {
    const DENIES_AN_ERROR: [&str; 4] = [" 0 error", " 0 fail", " no error", " no fail"];

    let line = format!(" {}", line.to_lowercase());
    words.iter().any(|word| line.contains(word)) && !DENIES_AN_ERROR.iter().any(|denial| line.contains(denial))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_before_a_long_end_leads_the_output() {
        let output = Output::of_failure(&format!("error: no space left\n{}cleaning up\n", "  at frame\n".repeat(500)));
        assert_eq!(error_line(&output), Some("error: no space left"));
        assert!(output.ends_with("cleaning up\n") && output.chars().count() == 4000);
        assert_eq!(Output::of_failure("error: short\nbye").as_str(), "error: short\nbye");
    }
}
