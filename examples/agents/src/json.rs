//! Reading JSON whose shape may change, so that one odd field does not cost its line.

use std::{borrow::Cow, fmt};

use serde::{Deserialize, Deserializer, de::Visitor};
use serde_json::value::RawValue;

/// No id, name or time is longer.
const LONGEST_KEPT_STRING: usize = 256;

/// `line` with its long strings emptied, for a line of which no text is read.
///
/// Most bytes of a session are the output of tools. A parser stops at each escape in them, and this only at quotes.
pub(crate) fn without_long_strings(line: &str) -> Cow<'_, str> {
    let bytes = line.as_bytes();
    let (mut kept, mut copied, mut opened_at) = (String::new(), 0, None);
    for quote in memchr::memchr_iter(b'"', bytes) {
        let backslashes = bytes[..quote].iter().rev().take_while(|&&byte| byte == b'\\').count();
        if backslashes % 2 == 1 {
            continue;
        }
        match opened_at.take() {
            None => opened_at = Some(quote),
            Some(start) if quote - start > LONGEST_KEPT_STRING => {
                kept.reserve(1024);
                kept.push_str(&line[copied..=start]);
                copied = quote;
            }
            Some(_) => {}
        }
    }
    if copied == 0 { Cow::Borrowed(line) } else { Cow::Owned(kept + &line[copied..]) }
}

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

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn long_strings_are_emptied_whatever_they_hold_and_a_cut_line_stays_broken() {
        let short = "a \"b\" \\";
        for ending in ["é", "\"", "\\", "\\\"", "\",\"id\":\"other"] {
            let long = "line\n".repeat(100) + ending;
            let line = json!({ "a": long, "id": short, "z": [long, 1] }).to_string();
            let read: Value = serde_json::from_str(&without_long_strings(&line)).unwrap();
            assert_eq!(read, json!({ "a": "", "id": short, "z": ["", 1] }));
            assert!(serde_json::from_str::<Value>(&without_long_strings(&line[..line.len() - 100])).is_err());
        }
    }
}
