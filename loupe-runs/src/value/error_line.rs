//! Finds the line of an output that tells what went wrong.

use super::{Output, without_escapes};

/// Words that show for sure that a line is an error.
const ERROR_MARKERS: &[&str] = &["error:", "error[", "fatal", "exception:", "panicked at", "err!"];
/// Words that only suggest it.
const ERROR_HINTS: &[&str] = &["error", "fail", "denied", "not found", "cannot", "refused", "no such"];

/// Words that show that a line is not an error, whatever else it says. Each begins a word of the line.
const ERROR_DENIALS: &[&str] = &[" 0 error", " 0 fail", " no error", " no fail"];

impl Output {
    /// The [end](Self::tail) of what a failed process has printed. If the line with its error came before that end, the
    /// output starts with that line.
    pub fn of_failure(text: &str) -> Self {
        let tail = Self::tail(text);
        let plain = without_escapes(text);
        let Some(error) = error_line(&plain) else { return tail };
        if tail.plain().contains(error) {
            return tail;
        }

        // The error takes the place of as many characters at the start of the tail.
        let mut output = format!("{:.300}\n[…]\n", error.trim());
        let replaced_chars = output.chars().count();
        output.extend(tail.chars().skip(replaced_chars));
        Self::tail(&output)
    }
}

/// The last line that states an error, else the last that hints at one.
pub(crate) fn error_line(output: &str) -> Option<&str> {
    last_error_with(ERROR_MARKERS, output).or_else(|| last_error_with(ERROR_HINTS, output))
}

/// The lines of an output. A carriage return ends a line too, since a progress bar uses one to draw over itself.
pub(crate) fn output_lines(output: &str) -> impl DoubleEndedIterator<Item = &str> {
    output.split(['\n', '\r'])
}

/// The last line that has one of `words`, in any letter case, and does not deny an error.
fn last_error_with<'a>(words: &[&str], output: &'a str) -> Option<&'a str> {
    output_lines(output).rfind(|line| {
        // The space lets a denial match at the start of the line.
        let line = format!(" {}", line.to_lowercase());
        let has_any = |words: &[&str]| words.iter().any(|word| line.contains(word));
        has_any(words) && !has_any(ERROR_DENIALS)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_before_a_long_end_leads_the_output() {
        let output = Output::of_failure(&format!("error: no space left\n{}cleaning up\n", "  at frame\n".repeat(500)));
        assert_eq!(error_line(&output), Some("error: no space left"));
        // An output has at most 4000 characters.
        assert!(output.ends_with("cleaning up\n") && output.chars().count() == 4000);
        assert_eq!(Output::of_failure("error: short\nbye").as_str(), "error: short\nbye");
    }
}
