//! Reading JSON whose shape may change, so that one odd field does not make its whole line unreadable.

mod scan;

use std::{cell::Cell, fmt, marker::PhantomData};

pub(crate) use scan::{begins_with_any, has_near_start, text_near_start, without_long_strings};
use serde::{
    Deserialize, Deserializer,
    de::{SeqAccess, Visitor, value::SeqAccessDeserializer},
};
use serde_json::value::RawValue;

thread_local! {
/// Whether [`parse`] is in its second, lenient pass.
    static IS_LENIENT: Cell<bool> = const { Cell::new(false) };
}

/// Parses JSON into a type that has [`Maybe`] fields.
///
/// Usually each such field has its expected type, and one strict pass is enough. Only if that fails is the text parsed
/// again, with each `Maybe` tried on its own. That is slower, since it scans a field once for each `Maybe` around it.
pub(crate) fn parse<'a, T: Deserialize<'a>>(text: &'a str) -> serde_json::Result<T> {
    serde_json::from_str(text).or_else(|_| parse_leniently(text))
}

fn parse_leniently<'a, T: Deserialize<'a>>(text: &'a str) -> serde_json::Result<T> {
    let was_lenient = IS_LENIENT.replace(true);
    let parsed = serde_json::from_str(text);
    IS_LENIENT.set(was_lenient);
    parsed
}

/// A field that counts as missing if it is not a `T`. A type that has one must be read with [`parse`].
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
    /// The part that a plain string stands for.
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

/// A string that may hold half of a surrogate pair, as happens when JavaScript cuts one short.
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
