//! Reading JSON whose shape may change, so that one odd field does not cost its line.

use std::fmt;

use serde::{Deserialize, Deserializer, de::Visitor};
use serde_json::value::RawValue;

/// A field that counts as missing where it is no `T`.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Maybe<T>(pub(crate) Option<T>);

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
    pub(crate) fn text(&self) -> Option<&str> {
        self.0.as_ref().map(|text| text.0.as_str())
    }
}

impl Maybe<bool> {
    pub(crate) fn is_true(self) -> bool {
        self.0 == Some(true)
    }
}

/// A string that may hold half of a surrogate pair, as one does that JavaScript has cut.
#[derive(Debug, Clone)]
pub(crate) struct Text(pub(crate) String);

impl Text {
    pub(crate) fn lossy(bytes: &[u8]) -> Self {
        Self(crate::text_of(bytes).into_owned())
    }
}

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(field: D) -> Result<Self, D::Error> {
        struct Lossy;

        impl Visitor<'_> for Lossy {
            type Value = Text;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a string")
            }

            fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Text, E> {
                Ok(Text::lossy(bytes))
            }
        }
        field.deserialize_bytes(Lossy)
    }
}
