//! The sessions in OpenCode's database, and the rows of each as lines.
//!
//! The first line of a session is `{"session": …}`. Each message is `{"id": …, "message": …}`, and its parts follow as
//! they are stored. A row that has changed is emitted again, and a part always comes after its message.

use std::{
    collections::HashMap,
    io,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use rusqlite::{Connection, OptionalExtension, Row};
use serde_json::json;

use super::database;
use crate::{Line, LineSource, SessionFile};

/// How far down a subagent of a subagent is followed. The limit also ends a cycle of sessions that name each other.
const MAX_DEPTH: u8 = 16;
/// The typical size of a message with its parts.
const BYTES_OF_A_MESSAGE: u64 = 8 << 10;

/// For each session: the id of its root, its own id, when it last changed, the time of its last message, and the number
/// of its messages. A session whose parent was deleted is a root.
const SESSIONS: &str = "
    WITH RECURSIVE family (root, id, time_updated, depth) AS (
        SELECT id, id, time_updated, 0 FROM session
        WHERE parent_id IS NULL OR parent_id NOT IN (SELECT id FROM session)
        UNION ALL
        SELECT root, session.id, session.time_updated, depth + 1 FROM session JOIN family ON parent_id = family.id
        WHERE depth < ?1
    )
    SELECT root, family.id, max(family.time_updated, coalesce(last.time_updated, 0)), coalesce(last.time_created, 0),
        (SELECT count(*) FROM message WHERE session_id = family.id)
    FROM family LEFT JOIN message AS last ON last.rowid = (
        SELECT rowid FROM message WHERE session_id = family.id ORDER BY time_created DESC, id DESC LIMIT 1
    )
    ORDER BY root, depth, family.id";

/// The ids of a session and of all its subagents.
const FAMILY: &str = "
    WITH RECURSIVE family (id, depth) AS (
        SELECT id, 0 FROM session WHERE id = ?1
        UNION ALL
        SELECT session.id, depth + 1 FROM session JOIN family ON parent_id = family.id WHERE depth < ?2
    )
    SELECT id FROM family";

const MESSAGES: &str = "
    SELECT id, time_updated, data, time_created FROM message
    WHERE session_id = ?1 AND time_created BETWEEN ?2 AND ?3 ORDER BY time_created, id";

const PARTS: &str = "SELECT id, time_updated, data FROM part WHERE message_id = ?1 ORDER BY id";

/// Every session in the database at `path`. The [end](SessionFile::end) of each is the time of its last message.
pub(super) fn sessions_in(path: &Path) -> io::Result<Vec<SessionFile>> {
    let file_of = |row: &Row<'_>| {
        let number = |column: usize| row.get::<_, i64>(column).map(i64::unsigned_abs);
        Ok(SessionFile {
            path: path_of(path, &row.get::<_, String>(0)?, &row.get::<_, String>(1)?),
            written_at: SystemTime::UNIX_EPOCH + Duration::from_millis(number(2)?),
            end: number(3)?,
            bytes: number(4)? * BYTES_OF_A_MESSAGE,
        })
    };
    database::read(path, |database| database.prepare_cached(SESSIONS)?.query_map([MAX_DEPTH], file_of)?.collect())
}

/// The paths of the session `root` and of its subagents.
pub(super) fn family_of(path: &Path, root: &str) -> io::Result<Vec<PathBuf>> {
    let path_of = |row: &Row<'_>| Ok(path_of(path, root, &row.get::<_, String>(0)?));
    database::read(path, |database| database.prepare_cached(FAMILY)?.query_map((root, MAX_DEPTH), path_of)?.collect())
}

/// The path that stands for a session. An id must stay one part of it, so that the path leads back to the database.
fn path_of(database: &Path, root: &str, session: &str) -> PathBuf {
    let part = |id: &str| if id.is_empty() || id.contains(['/', '.']) { "unknown".to_owned() } else { id.to_owned() };
    database.join(part(root)).join(part(session))
}

/// The [`LineSource`] of one session.
pub(super) struct Rows {
    database: PathBuf,
    session: String,
    has_emitted_header: bool,
    /// The time of the latest message that was emitted.
    position: i64,
    /// The time of the latest answer. OpenCode makes one request at a time, so no earlier message changes in a way that
    /// matters.
    settled_before: i64,
    /// For each row from that time on, by its id, the version that was emitted.
    emitted: HashMap<String, Version>,
}

/// What shows that a row has changed.
#[derive(PartialEq, Clone, Copy)]
struct Version {
    updated_at: i64,
    length: usize,
}

impl Rows {
    pub(super) fn new(database: &Path, session: String) -> Self {
        let database = database.to_owned();
        Self { database, session, has_emitted_header: false, position: 0, settled_before: 0, emitted: HashMap::new() }
    }

    fn emit_header(&mut self, database: &Connection, each: &mut dyn FnMut(Line<'_>)) -> rusqlite::Result<()> {
        let mut query = database.prepare_cached("SELECT time_created, directory FROM session WHERE id = ?1")?;
        let read = |row: &Row<'_>| Ok((row.get::<_, i64>(0)?, row.get::<_, String>(1)?));
        if let Some((created, folder)) = query.query_row([&self.session], read).optional()? {
            let is_newer = has_newer_messages(database, &self.session)?;
            let header = json!({ "session": { "created": created, "folder": folder, "isNewer": is_newer } });
            each(Line::Whole(header.to_string().as_bytes()));
            self.has_emitted_header = true;
        }
        Ok(())
    }

    fn emit_rows(&mut self, database: &Connection, until: i64, each: &mut dyn FnMut(Line<'_>)) -> rusqlite::Result<()> {
        let mut messages_query = database.prepare_cached(MESSAGES)?;
        let mut parts_query = database.prepare_cached(PARTS)?;

        let mut messages = messages_query.query((&self.session, self.settled_before, until))?;
        while let Some(message) = messages.next()? {
            let id = message.get_ref(0)?.as_str()?;
            let data = message.get_ref(2)?.as_bytes()?;
            let created_at: i64 = message.get(3)?;
            self.position = self.position.max(created_at);
            // Once a later answer has begun, the rows before it need not be read again.
            if created_at > self.settled_before && memchr::memmem::find(data, br#""role":"assistant""#).is_some() {
                self.settled_before = created_at;
                self.emitted.clear();
            }

            let line = [br#"{"id":"#, json!(id).to_string().as_bytes(), br#","message":"#, data, b"}"].concat();
            // A message is emitted if it has changed, or else before the first of its parts that has.
            let mut is_message_emitted = self.note_version(message)?;
            if is_message_emitted {
                each(Line::Whole(&line));
            }
            let mut parts = parts_query.query([id])?;
            while let Some(part) = parts.next()? {
                if !self.note_version(part)? {
                    continue;
                }
                if !is_message_emitted {
                    each(Line::Whole(&line));
                    is_message_emitted = true;
                }
                each(Line::Whole(part.get_ref(2)?.as_bytes()?));
            }
        }
        Ok(())
    }

    /// Notes the version of a message or a part. Returns whether that differs from the version which was emitted last.
    fn note_version(&mut self, row: &Row<'_>) -> rusqlite::Result<bool> {
        let version = Version { updated_at: row.get(1)?, length: row.get_ref(2)?.as_bytes()?.len() };
        Ok(self.emitted.insert(row.get(0)?, version) != Some(version))
    }
}

impl LineSource for Rows {
    fn position(&self) -> u64 {
        self.position.unsigned_abs()
    }

    fn read(&mut self, until: u64, each: &mut dyn FnMut(Line<'_>)) -> io::Result<()> {
        let path = self.database.clone();
        database::read(&path, |database| {
            if !self.has_emitted_header {
                self.emit_header(database, each)?;
            }
            self.emit_rows(database, until.try_into().unwrap_or(i64::MAX), each)
        })
    }
}

/// Whether the session goes on in `session_message`, a table that OpenCode has made ready for a later release. A
/// release that writes both tables does so within a minute.
fn has_newer_messages(database: &Connection, session: &str) -> rusqlite::Result<bool> {
    let query = "SELECT EXISTS (
        SELECT 1 FROM session_message WHERE session_id = ?1 AND type = 'assistant'
        AND time_created - 60000 > (SELECT coalesce(max(time_updated), 0) FROM message WHERE session_id = ?1)
    )";
    if !database.table_exists(None::<&str>, "session_message")? {
        return Ok(false);
    }
    database.prepare_cached(query)?.query_row([session], |row| row.get(0))
}
