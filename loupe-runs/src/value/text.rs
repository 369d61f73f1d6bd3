//! Free text of a bounded length. A length counts Unicode code points.

use std::{borrow::Cow, convert::identity, ops::RangeInclusive, sync::Arc};

use serde::{Deserialize, Serialize, Serializer};

use super::{InvalidValue, inline_schema, macros::text_conversions};

/// Declares text types. Each names the function that cleans its text up, and the lengths that the result may have.
macro_rules! free_texts {
    ($($(#[$doc:meta])* $vis:vis $name:ident = $clean_up:expr, $min:literal ..= $max:literal;)+) => {$(
        $(#[$doc])*
        #[doc = concat!("\n\nIt has ", $min, " to ", $max, " characters. A NUL becomes U+FFFD.")]
        #[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(try_from = "String")]
        $vis struct $name(String);

        impl TryFrom<String> for $name {
            type Error = InvalidValue;

            fn try_from(text: String) -> Result<Self, InvalidValue> {
                check_length($clean_up(text), $min..=$max).map(Self)
            }
        }

        text_conversions!($vis $name);
        inline_schema!($name, { "type": "string", "minLength": $min, "maxLength": $max });
    )+};
}

free_texts! {
    /// What a process printed.
    #[derive(Default)]
    pub Output = identity, 0..=4000;
    /// Why a process never started, or what a bridge says of a command. It is trimmed.
    pub Reason = trimmed, 1..=1000;
    /// Why a bridge did not resume a run, such as `card_moved`.
    pub SkipReason = identity, 0..=50;
    /// The question that a session waits on. It is checked, and not kept.
    pub(crate) AskId = identity, 0..=100;
    /// What an interactive session is for. It is trimmed.
    pub Purpose = trimmed, 1..=100;
    /// The name that a bridge gave itself. It is trimmed.
    pub BridgeName = trimmed, 1..=40;
    /// The version of a bridge's program. It is trimmed.
    pub CliVersion = trimmed, 1..=100;
    /// A line that says what a run is about, or what it is doing. Control characters become spaces, and it is trimmed.
    pub Title = on_one_line, 1..=200;
    /// The value of one of a run's [`Labels`](super::Labels). It is trimmed.
    pub LabelValue = trimmed, 1..=100;
    /// The name of a budget. Control characters become spaces, and it is trimmed.
    pub BudgetName = on_one_line, 1..=64;
    /// A tool, such as `Bash`.
    pub ToolName = identity, 1..=64;
    /// A harness's id of a background task.
    pub BackgroundId = identity, 0..=64;
    /// A command's program and subcommand, such as `git status`.
    pub Signature = identity, 0..=120;
    /// A model, as a usage names it.
    pub UsageModel = identity, 1..=100;
    /// A provider's id of a paid request.
    pub RequestId = identity, 1..=200;
    /// What tells one subagent of a run from another.
    pub ThreadId = identity, 1..=100;
    /// A provider's name of a service tier or a region, such as `fast` or `us`.
    pub ServiceName = identity, 1..=40;
}

/// The whole input of a tool call.
///
/// It has 0 to 20000 characters. A NUL becomes U+FFFD. Clones share the text, since a batch holds up to 40 MB of it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(try_from = "String")]
pub struct ToolInput(Arc<str>);

impl ToolInput {
    /// Checks `text`, and shares it unless a NUL in it had to be replaced.
    pub(crate) fn shared(text: &Arc<str>) -> Result<Self, InvalidValue> {
        let checked: Self = text.parse()?;
        Ok(if checked.0 == *text { Self(Arc::clone(text)) } else { checked })
    }
}

impl TryFrom<String> for ToolInput {
    type Error = InvalidValue;

    fn try_from(text: String) -> Result<Self, InvalidValue> {
        check_length(text, 0..=20_000).map(|text| Self(text.into()))
    }
}

impl Serialize for ToolInput {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self)
    }
}

text_conversions!(pub ToolInput);
inline_schema!(ToolInput, { "type": "string", "maxLength": 20_000 });

impl Output {
    /// The text without ANSI escapes.
    pub fn plain(&self) -> Cow<'_, str> {
        without_escapes(self)
    }

    /// The last 4000 characters of `text`: the end of an output is what says how the work went.
    pub fn tail(text: &str) -> Self {
        let excess = text.chars().count().saturating_sub(4000);
        Self(without_nul(text.chars().skip(excess).collect()))
    }
}

impl Title {
    /// The first line of `text` that is not blank, cut to 200 characters.
    pub fn cut(text: &str) -> Option<Self> {
        let text = without_escapes(text);
        text.split(['\n', '\r']).find_map(|line| first_chars(line, 200).parse().ok())
    }
}

impl LabelValue {
    /// `text`, cut to 100 characters, unless it is blank.
    pub fn cut(text: &str) -> Option<Self> {
        first_chars(text, 100).parse().ok()
    }
}

impl Reason {
    /// `text`, cut to 1000 characters, unless it is blank.
    pub fn cut(text: &str) -> Option<Self> {
        first_chars(text, 1000).parse().ok()
    }
}

/// Replaces each NUL with U+FFFD, since Postgres cannot hold one.
pub(crate) fn without_nul(text: String) -> String {
    if text.contains('\0') { text.replace('\0', "\u{fffd}") } else { text }
}

/// Removes ANSI escapes.
pub(crate) fn without_escapes(text: &str) -> Cow<'_, str> {
    if text.contains('\x1b') { anstream::adapter::strip_str(text).collect() } else { text.into() }
}

/// The form in which texts that differ only in letter case are equal.
pub(crate) fn case_folded(text: &str) -> String {
    if text.is_ascii() { text.to_ascii_lowercase() } else { caseless::default_case_fold_str(text) }
}

/// The first `count` characters after any leading white space.
fn first_chars(text: &str, count: usize) -> &str {
    let text = text.trim_start();
    match text.char_indices().nth(count) {
        Some((end, _)) => &text[..end],
        None => text,
    }
}

/// Replaces control characters with spaces, and trims.
fn on_one_line(text: String) -> String {
    trimmed(without_nul(text).replace(char::is_control, " "))
}

fn trimmed(text: String) -> String {
    text.trim().to_owned()
}

/// Checks that the number of characters in `text` is in `lengths`, and replaces each NUL.
fn check_length(text: String, lengths: RangeInclusive<usize>) -> Result<String, InvalidValue> {
    if lengths.contains(&text.chars().count()) {
        return Ok(without_nul(text));
    }
    let rule = match lengths.into_inner() {
        (0, max) => format!("must be at most {max} characters"),
        (min, max) => format!("must be {min} to {max} characters"),
    };
    Err(InvalidValue::new(rule))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_length_counts_code_points_and_a_nul_is_replaced() {
        assert_eq!("é\0é".parse::<ToolName>().unwrap().as_str(), "é\u{fffd}é");
        // A tool's name has at most 64 characters, and an output 4000. Each `é` takes two bytes.
        assert_eq!([64, 65].map(|length| "é".repeat(length).parse::<ToolName>().is_ok()), [true, false]);
        let end = "é".repeat(4000);
        assert_eq!(Output::tail(&format!("start {end}")).as_str(), end);
    }

    #[test]
    fn trimmed_text_is_measured_after_trimming() {
        // This is the longest name that a bridge may have.
        let name = "a".repeat(40);
        assert_eq!(format!("  {name}\n").parse::<BridgeName>().unwrap().as_str(), name);
        assert!(" \t".parse::<BridgeName>().is_err());
    }

    #[test]
    fn escapes_go_and_white_space_stays() {
        assert_eq!(without_escapes("\x1b[31mé\tred\x1b[0m\n"), "é\tred\n");
    }

    #[test]
    fn folding_reaches_beyond_ascii() {
        assert_eq!(case_folded("STRASSE ΟΔΟΣ"), case_folded("Straße οδος"));
    }
}
