//! A request body as a JSON tree whose size is bounded.
//!
//! `serde_json::Value` would let 80 MiB of `[{"":0},…]` take gigabytes. This tree counts its values and its text,
//! and borrows its strings from the body.

use std::{borrow::Cow, cell::Cell, fmt, io, sync::Arc};

use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::{Number, Value};

use super::ReportError;

/// The most values in a tree. The largest valid body, a heartbeat with 720 samples of 1024 cores, has three quarters as
/// many.
const MAX_VALUES: usize = 1_000_000;

/// The most memory that a tree's values and their texts may take. The largest valid batch of tool calls takes 45 MiB.
const MAX_BYTES: usize = 48 << 20;
/// What each value counts towards [`MAX_BYTES`], besides its text.
const BYTES_PER_VALUE: usize = 48;

/// The longest string or number. The parser holds a string with escapes three times over, and no field takes one nearly
/// as long.
const MAX_TOKEN_BYTES: usize = 8 << 20;

/// A JSON value.
#[derive(Debug)]
pub(crate) enum Json<'a> {
    Null,
    Bool(bool),
    Number(Number),
    /// A string that is borrowed from the body.
    String(&'a str),
    /// A string that had to be copied, since it was written with escapes or comes from a stream.
    Copied(Arc<str>),
    List(Box<[Json<'a>]>),
    Object(Box<[(Cow<'a, str>, Json<'a>)]>),
}

/// Parses `body`, and hands its tree to `read`. A byte order mark names the encoding, which is UTF-8 without one.
pub(crate) fn parse<T>(body: &[u8], read: impl FnOnce(&Json<'_>) -> Result<T, ReportError>) -> Result<T, ReportError> {
    let (text, encoding, is_malformed) = encoding_rs::UTF_8.decode(body);
    if is_malformed {
        return Err(ReportError::Malformed(format!("the body is not valid {}", encoding.name())));
    }
    // A shorter body cannot hold too long a string or number, and is spared the scan.
    if text.len() > MAX_TOKEN_BYTES {
        TokenLengthCheck::default().scan(text.as_bytes()).map_err(malformed)?;
    }
    read(&build_tree(serde_json::Deserializer::from_str(&text))?)
}

/// Like [`parse`], for a body that is read as it arrives, so that only the tree is in memory.
pub(crate) fn parse_stream<T>(
    body: &mut dyn io::Read,
    read: impl FnOnce(&Json<'_>) -> Result<T, ReportError>,
) -> Result<T, ReportError> {
    // Malformed UTF-8 is passed on as it is, so that the parser refuses it.
    let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(body);
    let checked = CheckedReader { inner: text, check: TokenLengthCheck::default() };
    read(&build_tree(serde_json::Deserializer::from_reader(io::BufReader::new(checked)))?)
}

/// Returns the body, or `{}` if it is empty.
pub(crate) fn or_empty_object(body: &[u8]) -> &[u8] {
    if body.is_empty() { b"{}" } else { body }
}

impl Json<'_> {
    /// The value of an object's field. `null` is the same as missing, and of two fields with one name the last counts.
    pub(crate) fn field(&self, name: &str) -> Option<&Self> {
        let Self::Object(fields) = self else { return None };
        match fields.iter().rfind(|(key, _)| key == name)? {
            (_, Self::Null) => None,
            (_, value) => Some(value),
        }
    }

    pub(crate) fn as_str(&self) -> Option<&str> {
        match self {
            Self::String(text) => Some(text),
            Self::Copied(text) => Some(text),
            _ => None,
        }
    }

    pub(crate) fn as_i64(&self) -> Option<i64> {
        if let Self::Number(number) = self { number.as_i64() } else { None }
    }

    pub(crate) fn as_f64(&self) -> Option<f64> {
        if let Self::Number(number) = self { number.as_f64() } else { None }
    }

    pub(crate) fn as_list(&self) -> Option<&[Self]> {
        if let Self::List(items) = self { Some(items) } else { None }
    }

    /// The entries of an object whose keys are data. An empty list has none, since PHP writes an empty map so.
    pub(crate) fn as_map(&self) -> Option<&[(Cow<'_, str>, Json<'_>)]> {
        match self {
            Self::Object(entries) => Some(entries),
            Self::List(items) if items.is_empty() => Some(&[]),
            _ => None,
        }
    }

    pub(crate) fn to_value(&self) -> Value {
        match self {
            Self::Null => Value::Null,
            Self::Bool(value) => (*value).into(),
            Self::Number(number) => number.clone().into(),
            Self::String(_) | Self::Copied(_) => self.as_str().into(),
            Self::List(items) => items.iter().map(Self::to_value).collect(),
            Self::Object(fields) => fields.iter().map(|(key, value)| (key.as_ref(), value.to_value())).collect(),
        }
    }
}

fn build_tree<'a>(
    mut parser: serde_json::Deserializer<impl serde_json::de::Read<'a>>,
) -> Result<Json<'a>, ReportError> {
    let builder = TreeBuilder { values: &Cell::new(0), bytes: &Cell::new(0) };
    let tree = builder.deserialize(&mut parser).map_err(malformed)?;
    parser.end().map_err(malformed)?;
    Ok(tree)
}

fn malformed(cause: impl fmt::Display) -> ReportError {
    ReportError::Malformed(format!("the body cannot be read as JSON: {cause}"))
}

/// Builds a tree, and fails once that has too many values or takes too much memory. Its copies share the two counts.
#[derive(Clone, Copy)]
struct TreeBuilder<'a> {
    values: &'a Cell<usize>,
    bytes: &'a Cell<usize>,
}

impl TreeBuilder<'_> {
    fn count_value<E: Error>(self) -> Result<(), E> {
        self.values.update(|before| before + 1);
        if self.values.get() > MAX_VALUES {
            return Err(E::custom(format_args!("more than {MAX_VALUES} values")));
        }
        self.count_bytes(BYTES_PER_VALUE)
    }

    fn count_bytes<E: Error>(self, bytes: usize) -> Result<(), E> {
        self.bytes.update(|before| before + bytes);
        if self.bytes.get() > MAX_BYTES {
            return Err(E::custom("more than 48 MiB of values and text"));
        }
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for TreeBuilder<'_> {
    type Value = Json<'de>;

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<Json<'de>, D::Error> {
        self.count_value()?;
        parser.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for TreeBuilder<'_> {
    type Value = Json<'de>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Json<'de>, E> {
        Ok(Json::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Json<'de>, E> {
        Ok(Json::Bool(value))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Json<'de>, E> {
        Ok(Json::Number(value.into()))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Json<'de>, E> {
        Ok(Json::Number(value.into()))
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<Json<'de>, E> {
        Number::from_f64(value).map(Json::Number).ok_or_else(|| E::custom("a number is out of range"))
    }

    fn visit_borrowed_str<E: Error>(self, text: &'de str) -> Result<Json<'de>, E> {
        self.count_bytes(text.len())?;
        Ok(Json::String(text))
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Json<'de>, E> {
        self.count_bytes(text.len())?;
        Ok(Json::Copied(text.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Json<'de>, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = list.next_element_seed(self)? {
            items.push(item);
        }
        Ok(Json::List(items.into()))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<Json<'de>, A::Error> {
        let mut fields = Vec::new();
        while let Some((key, value)) = object.next_entry_seed(self, self)? {
            match key {
                Json::String(key) => fields.push((Cow::Borrowed(key), value)),
                Json::Copied(key) => fields.push((Cow::Owned(String::from(&*key)), value)),
                // In JSON every key is a string.
                _ => {}
            }
        }
        Ok(Json::Object(fields.into()))
    }
}

/// Finds a string or a number of over [`MAX_TOKEN_BYTES`], before the parser has copied it.
#[derive(Default)]
struct TokenLengthCheck {
    is_in_string: bool,
    /// Whether the last byte was a backslash that escapes the next one.
    is_escaped: bool,
    /// The length of the present string or run of digits so far.
    length: usize,
}

impl TokenLengthCheck {
    /// Takes the next bytes of the JSON text.
    fn scan(&mut self, json: &[u8]) -> io::Result<()> {
        for &byte in json {
            if byte == b'"' && !self.is_escaped {
                self.is_in_string = !self.is_in_string;
            }
            self.is_escaped = byte == b'\\' && !self.is_escaped;
            self.length = if self.is_in_string || byte.is_ascii_digit() { self.length + 1 } else { 0 };
            if self.length > MAX_TOKEN_BYTES {
                return Err(io::Error::other("it holds a text of over 8 MiB"));
            }
        }
        Ok(())
    }
}

/// A reader whose bytes pass a [`TokenLengthCheck`].
struct CheckedReader<R> {
    inner: R,
    check: TokenLengthCheck,
}

impl<R: io::Read> io::Read for CheckedReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.inner.read(buffer)?;
        self.check.scan(&buffer[..length])?;
        Ok(length)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Parses `body` both whole and as a stream, and checks that the two agree.
    fn value_of(body: &[u8]) -> Result<Value, String> {
        let whole = parse(body, |tree| Ok(tree.to_value()));
        assert_eq!(parse_stream(&mut &*body, |tree| Ok(tree.to_value())).ok().as_ref(), whole.as_ref().ok());
        whole.map_err(|error| error.to_string())
    }

    #[test]
    fn a_byte_order_mark_is_honoured() {
        let utf16: Vec<u8> = "\u{feff}[\"é\"]".encode_utf16().flat_map(u16::to_le_bytes).collect();
        for body in ["\u{feff}[\"é\"]\r\n".as_bytes(), &utf16] {
            assert_eq!(value_of(body), Ok(serde_json::json!(["é"])));
        }
    }

    #[test]
    fn a_name_may_have_escapes() {
        assert_eq!(value_of(br#"{"\u0061":1,"b":2}"#), Ok(serde_json::json!({ "a": 1, "b": 2 })));
    }

    #[test]
    fn white_space_is_no_text() {
        let space = " ".repeat(MAX_TOKEN_BYTES + 1);
        let body = format!(r#"["\\",{space}"\""]{space}"#);
        assert_eq!(value_of(body.as_bytes()), Ok(serde_json::json!(["\\", "\""])));
    }

    #[test]
    fn each_refusal_names_its_cause() {
        let many = format!("[{}0]", "0,".repeat(MAX_VALUES));
        // Seven texts of 7 MiB: each is within the limit for one, and together they pass that for all.
        let long = format!("[{}0]", format!("\"{}\",", "a".repeat(7 << 20)).repeat(7));
        for (body, cause) in [
            (long.as_bytes(), "more than 48 MiB"),
            (&b"\"\xff\""[..], "UTF-8"),
            (b"", "EOF"),
            (b"{} x", "trailing"),
            // Half of a surrogate pair.
            (br#""\ud83d""#, "escape"),
            ("[".repeat(200).as_bytes(), "recursion limit"),
            (format!("\"{}\"", r#"\""#.repeat(MAX_TOKEN_BYTES / 2)).as_bytes(), "a text of over 8 MiB"),
            (format!("0.{}1", "0".repeat(MAX_TOKEN_BYTES)).as_bytes(), "a text of over 8 MiB"),
            (many.as_bytes(), "more than 1000000 values"),
        ] {
            let refusal = value_of(body).unwrap_err();
            assert!(refusal.contains(cause), "{refusal}");
        }
    }
}
