//! The session of an older Gemini CLI: one JSON document, which was written anew for each message.

use std::{
    io::{self, Read},
    path::{Path, PathBuf},
};

use serde::Deserialize;
use serde_json::{json, value::RawValue};

use crate::{Line, LineSource, files::open, text_of};

const MAX_BYTES: u64 = 256 << 20;

/// Reads a document as the lines that a newer release would have written.
pub(super) struct Document {
    path: PathBuf,
    /// The file's length when it was read, or 0 until then.
    length: u64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Conversation<'a> {
    session_id: &'a str,
    kind: Option<&'a str>,
    #[serde(borrow)]
    messages: Vec<&'a RawValue>,
}

impl Document {
    pub(super) fn new(path: &Path) -> Self {
        Self { path: path.to_owned(), length: 0 }
    }
}

impl LineSource for Document {
    fn position(&self) -> u64 {
        self.length
    }

    fn is_stale(&self) -> io::Result<bool> {
        Ok(self.length > 0 && self.path.metadata()?.len() != self.length)
    }

    fn read(&mut self, until: u64, each: &mut dyn FnMut(Line<'_>)) -> io::Result<()> {
        let mut file = open(&self.path)?;
        let length = file.metadata()?.len();
        // A document is read once and whole, or not at all.
        if self.length > 0 || length > until {
            return Ok(());
        }
        if length > MAX_BYTES {
            return Err(io::Error::other("it is over 256 MiB long"));
        }

        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        let text = text_of(&bytes);
        // The parser's own message could quote a prompt.
        let conversation: Conversation<'_> =
            serde_json::from_str(&text).map_err(|cause| io::Error::other(crate::Unreadable::from(cause)))?;

        let header = json!({ "sessionId": conversation.session_id, "kind": conversation.kind });
        each(Line::Whole(header.to_string().as_bytes()));
        for message in conversation.messages {
            each(Line::Whole(message.get().as_bytes()));
        }
        self.length = bytes.len() as u64;
        Ok(())
    }
}
