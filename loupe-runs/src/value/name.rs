//! Names that must follow a pattern.

use serde::{Deserialize, Serialize};

use super::{
    InvalidValue, inline_schema,
    macros::text_conversions,
    pattern::{
        CharClass::{LetterOrDigit, Lower, LowerOrDigit},
        Pattern,
    },
};

/// Declares name types. Each has its rule in words, and the pattern that checks it.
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

const EXPERIMENT_NAME: Pattern = Pattern { first: LowerOrDigit, rest: LowerOrDigit, punctuation: "_-", max_length: 64 };

names! {
    /// A subject type, work kind, worker pool, harness or capability, such as `claude-code`.
    Slug("must be 1 to 40 lower-case letters, digits and hyphens, and start with a letter")
        = Pattern { first: Lower, rest: LowerOrDigit, punctuation: "-", max_length: 40 };
    /// The workflow rule that opened a work request, such as `implement-on-entry`.
    RuleId("must be 1 to 100 lower-case letters, digits, dots, underscores and hyphens, and start with a letter or digit")
        = Pattern { first: LowerOrDigit, rest: LowerOrDigit, punctuation: "._-", max_length: 100 };
    /// The name of an experiment, such as `impl-model`.
    ExperimentName("must be 1 to 64 lower-case letters, digits, underscores and hyphens, and start with a letter or digit")
        = EXPERIMENT_NAME;
    /// The name of one variant of an experiment, such as `opus`.
    VariantName("must be 1 to 64 lower-case letters, digits, underscores and hyphens, and start with a letter or digit")
        = EXPERIMENT_NAME;
    /// A metric that an experiment wants compared, such as `merge-rate`.
    MetricKey("must be 1 to 64 lower-case letters, digits, colons and hyphens, and start with a letter")
        = Pattern { first: Lower, rest: LowerOrDigit, punctuation: ":-", max_length: 64 };
    /// The short name of the harness account that a worker uses: never a path or a key.
    HarnessAccount("must be 1 to 64 letters, digits, dots, underscores and hyphens, and start with a letter or digit")
        = Pattern { first: LetterOrDigit, rest: LetterOrDigit, punctuation: "._-", max_length: 64 };
    /// A harness's own id of a session, such as a Codex thread id.
    HarnessSessionId("must be 1 to 100 letters, digits, dots, colons, underscores and hyphens, and start with a letter or digit")
        = Pattern { first: LetterOrDigit, rest: LetterOrDigit, punctuation: ".:_-", max_length: 100 };
    /// The name of one of a run's [`Labels`](super::Labels), such as `repo`.
    LabelKey("must be 1 to 40 lower-case letters, digits, dots, underscores and hyphens, and start with a letter")
        = Pattern { first: Lower, rest: LowerOrDigit, punctuation: "._-", max_length: 40 };
}

impl Slug {
    /// A slug that is written in this crate's code, and so needs no check.
    pub(super) fn known(slug: &'static str) -> Self {
        Self(slug.to_owned())
    }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_matches_the_whole_text() {
        // A slug has 1 to 40 lower-case letters, digits and hyphens, and starts with a letter.
        for bad in ["", "Fix", "1st", "a_b", "fix\n", "é", &"a".repeat(41)] {
            assert!(bad.parse::<Slug>().is_err(), "{bad:?}");
        }
        assert!("a".repeat(40).parse::<Slug>().is_ok());
    }
}
