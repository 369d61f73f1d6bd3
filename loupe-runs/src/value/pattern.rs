//! The patterns that names follow, as a check and as a regular expression.

/// A name's pattern: one character of the class `first`, then any that are of the class `rest` or in `punctuation`.
pub(super) struct Pattern {
    pub(super) first: CharClass,
    pub(super) rest: CharClass,
    /// A hyphen must come last, since only there does a regular expression read it literally.
    pub(super) punctuation: &'static str,
    pub(super) max_length: usize,
}

/// A class of ASCII characters.
#[derive(Clone, Copy)]
pub(super) enum CharClass {
    Lower,
    LowerOrDigit,
    LetterOrDigit,
}

impl Pattern {
    pub(super) fn matches(&self, text: &str) -> bool {
        let Some((&first, rest)) = text.as_bytes().split_first() else { return false };
        text.len() <= self.max_length
            && self.first.contains(first)
            && rest.iter().all(|byte| self.rest.contains(*byte) || self.punctuation.as_bytes().contains(byte))
    }

    pub(super) fn regex(&self) -> String {
        format!("^[{}][{}{}]{{0,{}}}$", self.first.ranges(), self.rest.ranges(), self.punctuation, self.max_length - 1)
    }
}

impl CharClass {
    fn contains(self, byte: u8) -> bool {
        match self {
            Self::Lower => byte.is_ascii_lowercase(),
            Self::LowerOrDigit => byte.is_ascii_lowercase() || byte.is_ascii_digit(),
            Self::LetterOrDigit => byte.is_ascii_alphanumeric(),
        }
    }

    /// The class as it is written between the brackets of a regular expression.
    fn ranges(self) -> &'static str {
        match self {
            Self::Lower => "a-z",
            Self::LowerOrDigit => "a-z0-9",
            Self::LetterOrDigit => "A-Za-z0-9",
        }
    }
}
