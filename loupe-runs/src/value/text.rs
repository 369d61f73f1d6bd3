//! Names that follow a pattern, and free text of a bounded length. A length counts Unicode code points.

use std::{borrow::Cow, fmt, ops::Deref, str::FromStr};

use serde::{Deserialize, Serialize};

use super::InvalidValue;

/// The conversions that all text types share. Each type supplies `TryFrom<String>`, which holds its rule.
macro_rules! text_conversions {
    ([$($generics:tt)*] $type:ty) => {
        impl<$($generics)*> $type {
            /// The text.
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl<$($generics)*> FromStr for $type {
            type Err = InvalidValue;

            fn from_str(text: &str) -> Result<Self, InvalidValue> {
                text.to_owned().try_into()
            }
        }

        impl<$($generics)*> Deref for $type {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl<$($generics)*> From<$type> for String {
            fn from(text: $type) -> String {
                text.0
            }
        }

        impl<$($generics)*> fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }
    };
}

macro_rules! names {
    ($($(#[$doc:meta])* $name:ident($rule:literal) = $holds:expr;)+) => {$(
        $(#[$doc])*
        #[doc = concat!("\n\nIt ", $rule, ".")]
        #[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(try_from = "String")]
        pub struct $name(String);

        impl TryFrom<String> for $name {
            type Error = InvalidValue;

            fn try_from(text: String) -> Result<Self, InvalidValue> {
                if $holds(&text) { Ok(Self(text)) } else { Err(InvalidValue::new($rule)) }
            }
        }

        text_conversions!([] $name);
    )+};
}

names! {
    /// A subject type, work kind, worker pool, harness or capability, such as `claude-code`.
    Slug("must be 1 to 40 lower-case letters, digits and hyphens, and start with a letter")
        = pattern(u8::is_ascii_lowercase, lower_or_digit, "-", 40);
    /// The workflow rule that opened a work request, such as `implement-on-entry`.
    RuleId("must be 1 to 100 lower-case letters, digits, dots, underscores and hyphens, and start with a letter or digit")
        = pattern(lower_or_digit, lower_or_digit, "._-", 100);
    /// The name of an experiment or of one of its variants, such as `impl-model`.
    Label("must be 1 to 64 lower-case letters, digits, underscores and hyphens, and start with a letter or digit")
        = pattern(lower_or_digit, lower_or_digit, "_-", 64);
    /// A metric that an experiment wants compared, such as `merge-rate`.
    MetricKey("must be 1 to 64 lower-case letters, digits, colons and hyphens, and start with a letter")
        = pattern(u8::is_ascii_lowercase, lower_or_digit, ":-", 64);
    /// The short name of the harness account that a worker uses: never a path or a key.
    HarnessAccount("must be 1 to 64 letters, digits, dots, underscores and hyphens, and start with a letter or digit")
        = pattern(u8::is_ascii_alphanumeric, u8::is_ascii_alphanumeric, "._-", 64);
    /// A harness's own id of a session, such as a Codex thread id.
    HarnessSessionId("must be 1 to 100 letters, digits, dots, colons, underscores and hyphens, and start with a letter or digit")
        = pattern(u8::is_ascii_alphanumeric, u8::is_ascii_alphanumeric, ".:_-", 100);
    /// The model that a harness runs or that a variant asks for.
    ModelName("must be 1 to 100 characters, not blank, with no control character")
        = |text: &str| !text.trim().is_empty() && text.chars().count() <= 100 && !text.contains(char::is_control);
}

impl Slug {
    pub(super) fn card() -> Self {
        Self("card".to_owned())
    }
}

/// Free text of `MIN` to `MAX` characters. A NUL, which Postgres cannot hold, becomes U+FFFD.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Text<const MAX: usize, const MIN: usize = 0>(String);

impl<const MAX: usize> Text<MAX> {
    /// The last `MAX` characters of `text`: the end of an output is what says how the work went.
    pub fn tail(text: &str) -> Self {
        let excess = text.chars().count().saturating_sub(MAX);
        Self(without_nul(text.chars().skip(excess).collect()))
    }
}

impl<const MAX: usize> Default for Text<MAX> {
    fn default() -> Self {
        Self(String::new())
    }
}

impl<const MAX: usize, const MIN: usize> TryFrom<String> for Text<MAX, MIN> {
    type Error = InvalidValue;

    fn try_from(text: String) -> Result<Self, InvalidValue> {
        match text.chars().count() {
            length if (MIN..=MAX).contains(&length) => Ok(Self(without_nul(text))),
            _ if MIN == 0 => Err(InvalidValue::new(format!("must be at most {MAX} characters"))),
            _ => Err(InvalidValue::new(format!("must be {MIN} to {MAX} characters"))),
        }
    }
}

text_conversions!([const MAX: usize, const MIN: usize] Text<MAX, MIN>);

/// Free text that has 1 to `MAX` characters once the white space around it is gone. A NUL becomes U+FFFD.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Trimmed<const MAX: usize>(String);

impl<const MAX: usize> TryFrom<String> for Trimmed<MAX> {
    type Error = InvalidValue;

    fn try_from(text: String) -> Result<Self, InvalidValue> {
        text.trim().parse::<Text<MAX, 1>>().map(|text| Self(text.0))
    }
}

text_conversions!([const MAX: usize] Trimmed<MAX>);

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

fn pattern(first: fn(&u8) -> bool, rest: fn(&u8) -> bool, signs: &str, max: usize) -> impl Fn(&str) -> bool {
    move |text| {
        text.len() <= max
            && text.as_bytes().first().is_some_and(first)
            && text.bytes().all(|byte| rest(&byte) || signs.as_bytes().contains(&byte))
    }
}

fn lower_or_digit(byte: &u8) -> bool {
    byte.is_ascii_lowercase() || byte.is_ascii_digit()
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
        assert_eq!("é\0é".parse::<Text<3>>().unwrap().as_str(), "é\u{fffd}é");
        assert!("éééé".parse::<Text<3>>().is_err());
        assert_eq!(Text::<3>::tail("abcdé").as_str(), "cdé");
    }

    #[test]
    fn trimmed_text_is_measured_after_trimming() {
        assert_eq!("  abc\n".parse::<Trimmed<3>>().unwrap().as_str(), "abc");
        assert!(" \t".parse::<Trimmed<3>>().is_err());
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
