//! The patterns that names follow, as a check and as a regular expression.

/// A character of one class, then any of another class or of some signs.
pub(super) struct Pattern {
    pub(super) first: Class,
    pub(super) rest: Class,
    /// A hyphen must come last, where a regular expression takes it for itself.
    pub(super) signs: &'static str,
    pub(super) longest: usize,
}

/// Some ASCII characters.
#[derive(Clone, Copy)]
pub(super) enum Class {
    Lower,
    LowerOrDigit,
    LetterOrDigit,
}

impl Pattern {
    pub(super) fn matches(&self, text: &str) -> bool {
        let Some((&first, rest)) = text.as_bytes().split_first() else { return false };
        text.len() <= self.longest
            && self.first.has(first)
            && rest.iter().all(|byte| self.rest.has(*byte) || self.signs.as_bytes().contains(byte))
    }

    pub(super) fn regex(&self) -> String {
        format!("^[{}][{}{}]{{0,{}}}$", self.first.ranges(), self.rest.ranges(), self.signs, self.longest - 1)
    }
}

impl Class {
    fn has(self, byte: u8) -> bool {
        match self {
            Self::Lower => byte.is_ascii_lowercase(),
            Self::LowerOrDigit => byte.is_ascii_lowercase() || byte.is_ascii_digit(),
            Self::LetterOrDigit => byte.is_ascii_alphanumeric(),
        }
    }

    fn ranges(self) -> &'static str {
        match self {
            Self::Lower => "a-z",
            Self::LowerOrDigit => "a-z0-9",
            Self::LetterOrDigit => "A-Za-z0-9",
        }
    }
}
