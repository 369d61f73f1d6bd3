//! The write-ahead log `FILE.wal`, which makes commits durable while the store is busy.
//!
//! A durable commit of redb writes every page that it touched, and flushes twice. So a busy writer commits in memory
//! alone, and appends the commit's requests to the log, with one flush. A *checkpoint* is a durable commit of redb,
//! which holds all before it. The log is then written over from its start.
//!
//! The log has a fixed length, so that a copy which was cut short is noticed. It begins with a random id of 8 bytes.
//! Frames follow, in big-endian order:
//!
//! | Bytes | What |
//! |---|---|
//! | 8 | The log's id |
//! | 8 | The frame's number. They count up from 0, across checkpoints |
//! | 4 | The length of the body |
//! | | The body: the requests of one commit, as MessagePack |
//! | 4 | A CRC-32 of all of these |
//!
//! A frame that has been flushed is followed by one with no body, which the next frame overwrites. So each frame shows
//! that all with lower numbers were whole, and damage is not taken for a write that never ended. Only where the whole
//! end of the log is overwritten does no frame show that.
//!
//! The store holds a [`LogPosition`] for as long as it needs its log, so a log that is missing or foreign is noticed.

use std::collections::BTreeMap;

use redb::{Database, Durability, ReadableDatabase, ReadableTable, StorageBackend, WriteTransaction};

use crate::{
    disk::{Disk, FileKind, OpenFile, read_all},
    error::{Fault, Reason},
    format::{META, META_LOG_ID, META_LOG_NEXT},
    request::{self, Request},
    transaction,
};

/// The length of every log. A start after a kill replays at most this much, in about a tenth of a second.
const LOG_BYTES: usize = 8 << 20;
const ID_BYTES: usize = 8;
const FRAME_HEADER_BYTES: usize = 20;

/// A log, and the number of its first frame that the store does not hold.
#[derive(Clone, Copy)]
pub(crate) struct LogPosition {
    id: i64,
    next: i64,
}

impl LogPosition {
    /// The position that the store holds; `None` where it needs no log.
    fn load(database: &Database) -> Result<Option<Self>, Fault> {
        let meta = database.begin_read()?.open_table(META)?;
        let (Some(id), Some(next)) = (meta.get(META_LOG_ID)?, meta.get(META_LOG_NEXT)?) else { return Ok(None) };
        Ok(Some(Self { id: id.value(), next: next.value() }))
    }

    /// Writes the position into the store, or with `None` that it needs no log. Every commit does this, since any may
    /// become durable.
    pub(crate) fn store(position: Option<Self>, write: &WriteTransaction) -> Result<(), Fault> {
        let mut meta = write.open_table(META)?;
        if let Some(Self { id, next }) = position {
            meta.insert(META_LOG_ID, id)?;
            meta.insert(META_LOG_NEXT, next)?;
        } else {
            // The id stays, to tell the store's own spent log from that of another store.
            meta.remove(META_LOG_NEXT)?;
        }
        Ok(())
    }
}

/// The log of an open store, as the writer appends to it.
pub(crate) struct Log {
    file: OpenFile,
    position: LogPosition,
    /// The offset at which the next frame goes.
    end: usize,
}

impl Log {
    /// Creates an empty log with a new id, in place of any other.
    pub(crate) fn create(disk: &dyn Disk) -> Result<Self, Fault> {
        let (high, low) = uuid::Uuid::new_v4().as_u64_pair();
        let id = (high ^ low).cast_signed();

        let file = disk.create(FileKind::Log)?;
        file.set_len(LOG_BYTES as u64).map_err(redb::StorageError::from)?;
        file.write(0, &id.to_be_bytes()).map_err(redb::StorageError::from)?;
        file.sync_data().map_err(redb::StorageError::from)?;
        Ok(Self { file, position: LogPosition { id, next: 0 }, end: ID_BYTES })
    }

    pub(crate) fn position(&self) -> LogPosition {
        self.position
    }

    pub(crate) fn position_after_next_frame(&self) -> LogPosition {
        LogPosition { next: self.position.next + 1, ..self.position }
    }

    /// Whether `requests` go into the log. A large commit is better off as a checkpoint, which writes it only once.
    pub(crate) fn has_room_for(&self, requests: &[Request]) -> bool {
        let bytes: usize = requests.iter().map(Request::bytes).sum();
        bytes <= LOG_BYTES / 4 && self.end + bytes <= LOG_BYTES
    }

    /// Appends a frame, and returns once it is on the disk. `body` is from [`request::to_bytes`].
    pub(crate) fn append(&mut self, body: &[u8]) -> Result<(), Fault> {
        let frame = self.frame(body);
        self.write(&frame)?;
        self.file.sync_data().map_err(redb::StorageError::from)?;
        self.end += frame.len();
        self.position.next += 1;

        // The empty frame shows that the one before it was whole.
        self.write(&self.frame(&[]))
    }

    /// Makes the next frame overwrite the first. A checkpoint must have taken over all frames.
    pub(crate) fn rewind(&mut self) {
        self.end = ID_BYTES;
    }

    /// Writes a frame at the end, without flushing it and without moving the end.
    fn write(&self, frame: &[u8]) -> Result<(), Fault> {
        Ok(self.file.write(self.end as u64, frame).map_err(redb::StorageError::from)?)
    }

    /// The bytes of the next frame.
    fn frame(&self, body: &[u8]) -> Vec<u8> {
        let mut frame = Vec::with_capacity(FRAME_HEADER_BYTES + body.len() + 4);
        frame.extend(self.position.id.to_be_bytes());
        frame.extend(self.position.next.to_be_bytes());
        frame.extend((body.len() as u32).to_be_bytes());
        frame.extend(body);
        frame.extend(crc32fast::hash(&frame).to_be_bytes());
        frame
    }
}

/// Replays, in memory, the commits that only `log` holds. Returns whether the store needs a log, which it then does
/// until its next checkpoint.
pub(crate) fn replay(database: &Database, log: Option<&dyn StorageBackend>) -> Result<bool, Reason> {
    let Some(position) = LogPosition::load(database)? else { return Ok(false) };
    let bytes = read_all(log.ok_or(Reason::LogMissing)?).map_err(redb::StorageError::from)?;
    let bodies = bodies_from(position, &bytes)?;
    let after_the_last = LogPosition { next: position.next + bodies.len() as i64, ..position };

    let mut write = database.begin_write()?;
    write.set_durability(Durability::None)?;
    transaction::replay(database, &write, bodies.into_iter().map(request::from_bytes))?;
    LogPosition::store(Some(after_the_last), &write)?;
    write.commit()?;
    Ok(true)
}

/// Whether `log` holds commits, and was not written for `database`.
pub(crate) fn is_of_another_store(log: &dyn StorageBackend, database: &Database) -> Result<bool, Fault> {
    let own_id = database.begin_read()?.open_table(META)?.get(META_LOG_ID)?.map(|id| id.value());
    let bytes = read_all(log).map_err(redb::StorageError::from)?;
    let Some((id, frames)) = bytes.split_first_chunk() else { return Ok(false) };
    Ok(Some(i64::from_be_bytes(*id)) != own_id && Frame::parse(frames).is_some())
}

/// The bodies of the frames from `position` on, in order, given all `bytes` of a log.
fn bodies_from(position: LogPosition, bytes: &[u8]) -> Result<Vec<&[u8]>, Reason> {
    let id = position.id.to_be_bytes();
    // An empty file is an operator's word that the log is lost.
    if !bytes.is_empty() {
        if !bytes.starts_with(&id) {
            return Err(Reason::LogMissing);
        }
        if bytes.len() < LOG_BYTES {
            return Err(Reason::Damaged("its log is cut short".to_owned()));
        }
    }

    // Frames are found by the id with which each begins, so that those beyond a damaged one are found too.
    let mut by_number = BTreeMap::new();
    let mut highest_number = 0;
    for start in memchr::memmem::find_iter(bytes, &id) {
        let Some(Frame { number, body }) = Frame::parse(&bytes[start..]) else { continue };
        highest_number = highest_number.max(number);
        if !body.is_empty() {
            by_number.insert(number, body);
        }
    }

    let mut bodies = Vec::new();
    let mut next = position.next;
    while let Some(&body) = by_number.get(&next) {
        bodies.push(body);
        next += 1;
    }
    if next < highest_number {
        return Err(Reason::Damaged(format!("its log lacks the commit {next}")));
    }
    Ok(bodies)
}

struct Frame<'a> {
    number: i64,
    body: &'a [u8],
}

impl<'a> Frame<'a> {
    /// The frame with which `bytes` begin, if it is whole.
    fn parse(bytes: &'a [u8]) -> Option<Self> {
        let (number, rest) = bytes.get(ID_BYTES..)?.split_first_chunk()?;
        let (length, rest) = rest.split_first_chunk()?;
        let (body, rest) = rest.split_at_checked(u32::from_be_bytes(*length) as usize)?;
        let sum = u32::from_be_bytes(*rest.first_chunk()?);
        if sum != crc32fast::hash(&bytes[..FRAME_HEADER_BYTES + body.len()]) {
            return None;
        }
        Some(Self { number: i64::from_be_bytes(*number), body })
    }
}
