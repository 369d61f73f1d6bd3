//! Names that follow a pattern, and free text of a bounded length. A length counts Unicode code points.

use std::{
    borrow::Cow,
    convert::identity,
    fmt,
    ops::{Deref, RangeInclusive},
    str::FromStr,
    sync::Arc,
};

use serde::{Deserialize, Serialize, Serializer};

use super::{
    InvalidValue, inline_schema,
    pattern::{Class::*, Pattern},
};

/// The conversions that all text types share. Each type supplies `TryFrom<String>`, which holds its rule.
macro_rules! text_conversions {
    ($vis:vis $type:ident) => {
        impl $type {
            /// The text.
            $vis fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl FromStr for $type {
            type Err = InvalidValue;

            fn from_str(text: &str) -> Result<Self, InvalidValue> {
                text.to_owned().try_into()
            }
        }

        impl Deref for $type {
            type Target = str;

            fn deref(&self) -> &str {
                self.as_str()
            }
        }

        impl From<$type> for String {
            fn from(text: $type) -> String {
                text.as_str().to_owned()
            }
        }

        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }
    };
}

macro_rules! names {
    ($($(#[$doc:meta])* $name:ident($rule:literal) = $pattern:expr;)+) => {$(
        $(#[$doc])*
        #[doc = concat!("\n\nIt ", $rule, ".")]
        #[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(try_from = "String")]
        pub struct $name(String);

        impl TryFrom<String> for $name {
            type Error = InvalidValue;

            fn try_from(text: String) -> Result<Self, InvalidValue> {
                if $pattern.matches(&text) { Ok(Self(text)) } else { Err(InvalidValue::new($rule)) }
            }
        }

        text_conversions!(pub $name);
        inline_schema!($name, { "type": "string", "pattern": ($pattern.regex()) });
    )+};
}

const EXPERIMENT_NAME: Pattern = Pattern { first: LowerOrDigit, rest: LowerOrDigit, signs: "_-", longest: 64 };

names! {
    /// A subject type, work kind, worker pool, harness or capability, such as `claude-code`.
    Slug("must be 1 to 40 lower-case letters, digits and hyphens, and start with a letter")
        = Pattern { first: Lower, rest: LowerOrDigit, signs: "-", longest: 40 };
    /// The workflow rule that opened a work request, such as `implement-on-entry`.
    RuleId("must be 1 to 100 lower-case letters, digits, dots, underscores and hyphens, and start with a letter or digit")
        = Pattern { first: LowerOrDigit, rest: LowerOrDigit, signs: "._-", longest: 100 };
    /// The name of an experiment, such as `impl-model`.
    ExperimentName("must be 1 to 64 lower-case letters, digits, underscores and hyphens, and start with a letter or digit")
        = EXPERIMENT_NAME;
    /// The name of one variant of an experiment, such as `opus`.
    VariantName("must be 1 to 64 lower-case letters, digits, underscores and hyphens, and start with a letter or digit")
        = EXPERIMENT_NAME;
    /// A metric that an experiment wants compared, such as `merge-rate`.
    MetricKey("must be 1 to 64 lower-case letters, digits, colons and hyphens, and start with a letter")
        = Pattern { first: Lower, rest: LowerOrDigit, signs: ":-", longest: 64 };
    /// The short name of the harness account that a worker uses: never a path or a key.
    HarnessAccount("must be 1 to 64 letters, digits, dots, underscores and hyphens, and start with a letter or digit")
        = Pattern { first: LetterOrDigit, rest: LetterOrDigit, signs: "._-", longest: 64 };
    /// A harness's own id of a session, such as a Codex thread id.
    HarnessSessionId("must be 1 to 100 letters, digits, dots, colons, underscores and hyphens, and start with a letter or digit")
        = Pattern { first: LetterOrDigit, rest: LetterOrDigit, signs: ".:_-", longest: 100 };
    /// The name of one of a run's [`Labels`](super::Labels), such as `repo`.
    LabelKey("must be 1 to 40 lower-case letters, digits, dots, underscores and hyphens, and start with a letter")
        = Pattern { first: Lower, rest: LowerOrDigit, signs: "._-", longest: 40 };
}

/// The model that a harness runs or that a variant asks for.
///
/// It must be 1 to 100 characters, not blank, with no control character.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct ModelName(String);

impl TryFrom<String> for ModelName {
    type Error = InvalidValue;

    fn try_from(text: String) -> Result<Self, InvalidValue> {
        if text.trim().is_empty() || text.chars().count() > 100 || text.contains(char::is_control) {
            return Err(InvalidValue::new("must be 1 to 100 characters, not blank, with no control character"));
        }
        Ok(Self(text))
    }
}

text_conversions!(pub ModelName);
inline_schema!(ModelName, { "type": "string", "minLength": 1, "maxLength": 100, "pattern": "\\S" });

impl Slug {
    pub(super) fn known(slug: &'static str) -> Self {
        Self(slug.to_owned())
    }
}

macro_rules! free_texts {
    ($($(#[$doc:meta])* $vis:vis $name:ident = $trim:expr, $min:literal ..= $max:literal;)+) => {$(
        $(#[$doc])*
        #[doc = concat!("\n\nIt has ", $min, " to ", $max, " characters. A NUL becomes U+FFFD.")]
        #[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(try_from = "String")]
        $vis struct $name(String);

        impl TryFrom<String> for $name {
            type Error = InvalidValue;

            fn try_from(text: String) -> Result<Self, InvalidValue> {
                bounded($trim(text), $min..=$max).map(Self)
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
    pub Title = flattened, 1..=200;
    /// The value of one of a run's [`Labels`](super::Labels). It is trimmed.
    pub LabelValue = trimmed, 1..=100;
    /// The name of a budget. Control characters become spaces, and it is trimmed.
    pub BudgetName = flattened, 1..=64;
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
    pub(crate) fn shared(text: &Arc<str>) -> Result<Self, InvalidValue> {
        let checked: Self = text.parse()?;
        Ok(if checked.0 == *text { Self(Arc::clone(text)) } else { checked })
    }
}

impl TryFrom<String> for ToolInput {
    type Error = InvalidValue;

    fn try_from(text: String) -> Result<Self, InvalidValue> {
        bounded(text, 0..=20_000).map(|text| Self(text.into()))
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
        text.split(['\n', '\r']).find_map(|line| head(line, 200).parse().ok())
    }
}

impl LabelValue {
    /// `text`, cut to 100 characters, unless it is blank.
    pub fn cut(text: &str) -> Option<Self> {
        head(text, 100).parse().ok()
    }
}

impl Reason {
    /// `text`, cut to 1000 characters, unless it is blank.
    pub fn cut(text: &str) -> Option<Self> {
        head(text, 1000).parse().ok()
    }
}

/// The first `length` characters after any white space.
fn head(text: &str, length: usize) -> &str {
    let text = text.trim_start();
    &text[..text.char_indices().nth(length).map_or(text.len(), |(end, _)| end)]
}

fn flattened(text: String) -> String {
    trimmed(without_nul(text).replace(char::is_control, " "))
}

fn trimmed(text: String) -> String {
    text.trim().to_owned()
}

/// Postgres cannot hold a NUL.
fn bounded(text: String, lengths: RangeInclusive<usize>) -> Result<String, InvalidValue> {
    match (lengths.start(), lengths.end()) {
        _ if lengths.contains(&text.chars().count()) => Ok(without_nul(text)),
        (0, most) => Err(InvalidValue::new(format!("must be at most {most} characters"))),
        (least, most) => Err(InvalidValue::new(format!("must be {least} to {most} characters"))),
    }
}

pub(crate) fn without_nul(text: String) -> String {
    if text.contains('\0') { text.replace('\0', "\u{fffd}") } else { text }
}

pub(crate) fn without_escapes(text: &str) -> Cow<'_, str> {
    if text.contains('\x1b') { anstream::adapter::strip_str(text).collect() } else { text.into() }
}

/// The form in which texts that differ only in letter case are equal.
pub(crate) fn folded(text: &str) -> String {
    if text.is_ascii() { text.to_ascii_lowercase() } else { caseless::default_case_fold_str(text) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_matches_the_whole_text() {
        for bad in ["", "Fix", "1st", "a_b", "fix\n", "é", &"a".repeat(41)] {
            assert!(bad.parse::<Slug>().is_err(), "{bad:?}");
        }
        assert!("a".repeat(40).parse::<Slug>().is_ok());
    }

    #[test]
    fn a_length_counts_code_points_and_a_nul_is_replaced() {
        assert_eq!("é\0é".parse::<ToolName>().unwrap().as_str(), "é\u{fffd}é");
        assert_eq!([64, 65].map(|length| "é".repeat(length).parse::<ToolName>().is_ok()), [true, false]);
        let end = "é".repeat(4000);
        assert_eq!(Output::tail(&format!("start {end}")).as_str(), end);
    }

    #[test]
    fn trimmed_text_is_measured_after_trimming() {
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
        assert_eq!(folded("STRASSE ΟΔΟΣ"), folded("Straße οδος"));
    }
}
