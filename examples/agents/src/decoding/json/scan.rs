//! Fast checks and cuts on the bytes of a JSON line, before it is parsed.
//!
//! A quote is *bare* if it is not escaped, and so begins or ends a string.

use std::borrow::Cow;

use memchr::memmem::Finder;

/// The length up to which a string is always kept. No id, name or time is longer.
const MAX_KEPT_STRING: usize = 256;
/// The number of bytes that are tested for a bare quote at once.
const BLOCK: usize = 64;
/// The number of bytes before a block that this test needs, to see the backslashes before a quote.
const LOOKBEHIND: usize = 2;

/// Whether a line begins with one of these texts, and is not cut short. It spares parsing a line that does not matter.
pub(crate) fn begins_with_any(line: &[u8], starts: &[&str]) -> bool {
    line.ends_with(b"}") && starts.iter().any(|start| line.starts_with(start.as_bytes()))
}

/// Whether the first `max_bytes` of a line contain `text`.
pub(crate) fn has_near_start(line: &[u8], max_bytes: usize, text: &Finder<'_>) -> bool {
    text.find(&line[..line.len().min(max_bytes)]).is_some()
}

/// The string that follows `opening`, which ends with that string's first quote, if `opening` is in the first `max_bytes`
/// of a line. It is for names, which have no escapes.
pub(crate) fn text_near_start<'a>(line: &'a [u8], max_bytes: usize, opening: &Finder<'_>) -> Option<&'a [u8]> {
    let start = opening.find(&line[..line.len().min(max_bytes)])? + opening.needle().len();
    line[start..].split(|&byte| byte == b'"').next()
}

/// Empties the long strings in the fields of a line whose texts are not needed. Strings in lists stay, and so do those
/// of a field `command`, which say what a tool call ran.
///
/// Most bytes of a session are the output of tools. A parser stops at each escape in them, and this function does not.
pub(crate) fn without_long_strings(bytes: &[u8]) -> Cow<'_, [u8]> {
    let mut kept = Vec::with_capacity(bytes.len().min(2000));
    // The bytes before this offset have been copied to `kept`, or dropped.
    let mut copied = 0;
    let mut from = 0;

    // A long string spans a whole block with no bare quote, while the rest of a line has one every few bytes.
    while let Some(block) = bytes.get(from..from + LOOKBEHIND + BLOCK) {
        if may_have_bare_quote(block) {
            from += BLOCK;
            continue;
        }

        // The block has no bare quote, so the nearest ones on both sides may enclose a long string.
        let start = memchr::memrchr_iter(b'"', &bytes[..from + LOOKBEHIND]).find(|&quote| is_bare(bytes, quote));
        let Some(end) = next_bare_quote(bytes, from + LOOKBEHIND + BLOCK) else { break };
        if let Some(start) = start
            && can_be_emptied(bytes, start, end)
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

/// Whether the string between the quotes at `start` and `end` is long, and the value of a field other than `command`.
fn can_be_emptied(bytes: &[u8], start: usize, end: usize) -> bool {
    end - start > MAX_KEPT_STRING
        && bytes[..start].ends_with(b"\":")
        && !bytes[..start].ends_with(b"\"command\":")
        && matches!(bytes.get(end + 1), Some(b',' | b'}'))
}

/// The offset of the first bare quote at or after `from`, which must be at least [`LOOKBEHIND`].
fn next_bare_quote(bytes: &[u8], mut from: usize) -> Option<usize> {
    while from < bytes.len() {
        let end = bytes.len().min(from + BLOCK);
        if bytes.get(from - LOOKBEHIND..from + BLOCK).is_none_or(may_have_bare_quote) {
            let mut quotes = memchr::memchr_iter(b'"', &bytes[from..end]).map(|quote| from + quote);
            if let Some(quote) = quotes.find(|&quote| is_bare(bytes, quote)) {
                return Some(quote);
            }
        }
        from = end;
    }
    None
}

/// Whether the quote at this offset has an even number of backslashes before it.
fn is_bare(bytes: &[u8], quote: usize) -> bool {
    bytes[..quote].iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 0
}

/// Whether a block has a quote with anything but exactly one backslash before it. `bytes` are the [`LOOKBEHIND`] and
/// then the block.
///
/// The loop has no branch on purpose, so that the compiler can test many bytes at once.
fn may_have_bare_quote(bytes: &[u8]) -> bool {
    let Some(bytes) = bytes.first_chunk::<{ LOOKBEHIND + BLOCK }>() else { return true };
    let mut found = 0;
    for at in 0..BLOCK {
        found |= u8::from(bytes[at + 2] == b'"') & (u8::from(bytes[at + 1] != b'\\') | u8::from(bytes[at] == b'\\'));
    }
    found != 0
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
            // The cut falls within the last long string.
            assert!(
                serde_json::from_slice::<Value>(&without_long_strings(&line.as_bytes()[..line.len() - 100])).is_err()
            );
        }
    }
}
