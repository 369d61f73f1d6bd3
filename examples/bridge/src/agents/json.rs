//! Reading JSON whose shape may change, so that one odd field does not cost its line.

use std::{collections::BTreeSet, fmt};

use serde::{Deserialize, Deserializer, de::Visitor};
use serde_json::value::RawValue;

/// A field that counts as missing where it is no `T`.
#[derive(Debug, Clone, Copy)]
pub(super) struct Maybe<T>(pub(super) Option<T>);

impl<T> Default for Maybe<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Maybe<T> {
    fn deserialize<D: Deserializer<'de>>(field: D) -> Result<Self, D::Error> {
        Ok(Self(serde_json::from_str(<&RawValue>::deserialize(field)?.get()).ok()))
    }
}

impl Maybe<Text> {
    pub(super) fn text(&self) -> Option<&str> {
        self.0.as_ref().map(|text| text.0.as_str())
    }
}

impl Maybe<bool> {
    pub(super) fn is_true(self) -> bool {
        self.0 == Some(true)
    }
}

/// A string that may hold half of a surrogate pair, as one does that JavaScript has cut.
#[derive(Debug, Clone)]
pub(super) struct Text(pub(super) String);

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(field: D) -> Result<Self, D::Error> {
        struct Lossy;

        impl Visitor<'_> for Lossy {
            type Value = Text;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a string")
            }

            fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Text, E> {
                Ok(Text(String::from_utf8_lossy(bytes).into_owned()))
            }
        }
        field.deserialize_bytes(Lossy)
    }
}

/// The lines that a reader could not make sense of.
#[derive(Debug, Default)]
pub(super) struct Unread {
    pub(super) warnings: BTreeSet<String>,
}

impl Unread {
    /// `line` as a `T`. Otherwise it notes that `what` has another shape, without quoting any of it.
    pub(super) fn parse<'a, T: Deserialize<'a>>(&mut self, line: &'a str, what: impl fmt::Display) -> Option<T> {
        let error = match serde_json::from_str(line) {
            Ok(parsed) => return Some(parsed),
            Err(error) => error,
        };
        let message = error.to_string();
        let why = match message.split_once(" at line ") {
            Some((missing, _)) if missing.starts_with("missing field") => missing,
            _ if error.is_data() => "a field has another type",
            _ => "it is not JSON",
        };
        self.note(format!("{what} cannot be read: {why}"));
        None
    }

    pub(super) fn note(&mut self, warning: String) {
        if self.warnings.len() < 10 {
            self.warnings.insert(warning);
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.warnings.is_empty()
    }
}
