//! Reading JSON whose shape may change, so that one odd field does not cost its line.

use std::{borrow::Cow, cell::Cell, fmt, marker::PhantomData};

use memchr::memmem::Finder;
use serde::{
    Deserialize, Deserializer,
    de::{SeqAccess, Visitor, value::SeqAccessDeserializer},
};
use serde_json::value::RawValue;

/// No id, name or time is longer.
const LONGEST_KEPT_STRING: usize = 256;
const BLOCK: usize = 64;

thread_local! {
    /// Whether [`parse`] is at its second try.
    static IS_LENIENT: Cell<bool> = const { Cell::new(false) };
}

/// Reads JSON that has [`Maybe`]s in it. As a rule each has its type, and one pass does. Only otherwise is it read again
/// with each of them on its own, which passes over a field once for each `Maybe` around it.
pub(crate) fn parse<'a, T: Deserialize<'a>>(text: &'a str) -> serde_json::Result<T> {
    serde_json::from_str(text).or_else(|_| {
        let was_lenient = IS_LENIENT.replace(true);
        let parsed = serde_json::from_str(text);
        IS_LENIENT.set(was_lenient);
        parsed
    })
}

/// Whether a line is whole and begins with one of these texts. It spares parsing a line that does not matter.
pub(crate) fn begins_with_any(line: &[u8], starts: &[&str]) -> bool {
    line.ends_with(b"}") && starts.iter().any(|start| line.starts_with(start.as_bytes()))
}

/// Whether the first `most` bytes of a line hold `text`.
pub(crate) fn has_near_start(line: &[u8], most: usize, text: &Finder<'_>) -> bool {
    text.find(&line[..line.len().min(most)]).is_some()
}

/// A line with the long strings of its fields emptied, for one of which no text is read. Those in lists stay, and those
/// of a field `command`, which tell what a tool call ran.
///
/// Most bytes of a session are the output of tools. A parser stops at each escape in them, and this does not.
pub(crate) fn without_long_strings(bytes: &[u8]) -> Cow<'_, [u8]> {
    let mut kept = Vec::with_capacity(bytes.len().min(2000));
    let mut copied = 0;
    let mut from = 0;
    // Such a string has a whole block with no bare quote, while the rest of a line has one every few bytes.
    while let Some(block) = bytes.get(from..from + BLOCK + 2) {
        if may_have_bare_quote(block) {
            from += BLOCK;
            continue;
        }
        let start = memchr::memrchr_iter(b'"', &bytes[..from + 2]).find(|&quote| is_bare(bytes, quote));
        let Some(end) = next_bare_quote(bytes, from + BLOCK + 2) else { break };
        if let Some(start) = start
            && end - start > LONGEST_KEPT_STRING
            && bytes[..start].ends_with(b"\":")
            && !bytes[..start].ends_with(b"\"command\":")
            && matches!(bytes.get(end + 1), Some(b',' | b'}'))
        {
            kept.extend_from_slice(&bytes[copied..=start]);
            copied = end;
        }
        from = end;
    }
    if copied == 0 {
        return bytes.into();
    }
    kept.extend_from_slice(&bytes[copied..]);
    kept.into()
}

/// The first quote from the byte `from` on, which is at least 2, that begins or ends a string.
fn next_bare_quote(bytes: &[u8], mut from: usize) -> Option<usize> {
    while from < bytes.len() {
        let end = bytes.len().min(from + BLOCK);
        if bytes.get(from - 2..from + BLOCK).is_none_or(may_have_bare_quote) {
            let mut quotes = memchr::memchr_iter(b'"', &bytes[from..end]).map(|quote| from + quote);
            if let Some(quote) = quotes.find(|&quote| is_bare(bytes, quote)) {
                return Some(quote);
            }
        }
        from = end;
    }
    None
}

fn is_bare(bytes: &[u8], quote: usize) -> bool {
    bytes[..quote].iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 0
}

/// Whether a quote among the last [`BLOCK`] bytes has anything but exactly one backslash before it. It has no branch, so
/// that the compiler looks at many bytes at once.
fn may_have_bare_quote(bytes: &[u8]) -> bool {
    let Some(bytes) = bytes.first_chunk::<{ BLOCK + 2 }>() else { return true };
    let mut found = 0;
    for at in 0..BLOCK {
        found |= u8::from(bytes[at + 2] == b'"') & (u8::from(bytes[at + 1] != b'\\') | u8::from(bytes[at] == b'\\'));
    }
    found != 0
}

/// A field that counts as missing where it is no `T`. What holds one must be read with [`parse`].
#[derive(Debug, Clone, Copy)]
pub(crate) struct Maybe<T>(pub(crate) Option<T>);

impl<T> Default for Maybe<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Maybe<T> {
    fn deserialize<D: Deserializer<'de>>(field: D) -> Result<Self, D::Error> {
        if !IS_LENIENT.get() {
            return Option::deserialize(field).map(Self);
        }
        Ok(Self(serde_json::from_str(<&RawValue>::deserialize(field)?.get()).ok()))
    }
}

impl Maybe<Text> {
    pub(crate) fn text(&self) -> Option<&str> {
        self.0.as_ref().map(|text| text.0.as_str())
    }

    pub(crate) fn into_text(self) -> Option<String> {
        self.0.map(|text| text.0)
    }
}

impl Maybe<bool> {
    pub(crate) fn is_true(self) -> bool {
        self.0 == Some(true)
    }
}

/// The parts of a message. A string in their place stands for one part of text.
pub(crate) struct Content<P>(pub(crate) Vec<P>);

/// One part of a message's [`Content`].
pub(crate) trait ContentPart {
    fn of_text(text: Text) -> Self;

    fn text(&self) -> Option<&str>;
}

impl<P> Default for Content<P> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<P: ContentPart> Content<P> {
    /// The texts of its parts, with a line feed between them.
    pub(crate) fn text(&self) -> String {
        self.0.iter().filter_map(P::text).collect::<Vec<_>>().join("\n")
    }
}

impl<'de, P: Deserialize<'de> + ContentPart> Deserialize<'de> for Content<P> {
    fn deserialize<D: Deserializer<'de>>(field: D) -> Result<Self, D::Error> {
        struct Either<P>(PhantomData<P>);

        impl<'de, P: Deserialize<'de> + ContentPart> Visitor<'de> for Either<P> {
            type Value = Vec<P>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a string or a list")
            }

            fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Self::Value, E> {
                Ok(vec![P::of_text(Text::lossy(bytes))])
            }

            fn visit_seq<A: SeqAccess<'de>>(self, parts: A) -> Result<Self::Value, A::Error> {
                Vec::deserialize(SeqAccessDeserializer::new(parts))
            }
        }
        field.deserialize_bytes(Either(PhantomData)).map(Self)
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
            let line = json!({ "a": long, "id": short, "y": [long], "z": long }).to_string();
            let read: Value = serde_json::from_slice(&without_long_strings(line.as_bytes())).unwrap();
            assert_eq!(read, json!({ "a": "", "id": short, "y": [long], "z": "" }));
            assert!(
                serde_json::from_slice::<Value>(&without_long_strings(&line.as_bytes()[..line.len() - 100])).is_err()
            );
        }
    }
}
