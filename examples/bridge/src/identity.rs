//! Which bridge this process is.

use std::{
    fs::{self, File, TryLockError},
    io::{self, Read, Seek, Write},
    path::Path,
};

use loupe_runs::value::BridgeId;

/// A bridge id that no other living process has.
///
/// An inventory marks as lost every open run of its bridge that it does not name, so two processes must never share an
/// id. Yet the id must outlive a process, or nobody would ever tell the server that a killed one's run is gone. So ids
/// are kept in numbered files, and a process takes the first that it can lock.
pub(crate) struct Identity {
    pub(crate) id: BridgeId,
    pub(crate) name: String,
    _lock: File,
}

impl Identity {
    pub(crate) fn claim(folder: &Path) -> io::Result<Self> {
        fs::create_dir_all(folder)?;
        let mut number = 0_u32;
        loop {
            number += 1;
            let path = folder.join(format!("bridge-{number}.id"));
            let mut file = File::options().read(true).write(true).create(true).truncate(false).open(path)?;
            match file.try_lock() {
                Ok(()) => {
                    let id = read_or_create_id(&mut file)?;
                    return Ok(Self { id, name: format!("example bridge {number}"), _lock: file });
                }
                Err(TryLockError::WouldBlock) => {}
                Err(TryLockError::Error(error)) => return Err(error),
            }
        }
    }
}

fn read_or_create_id(file: &mut File) -> io::Result<BridgeId> {
    let mut held = Vec::new();
    file.read_to_end(&mut held)?;
    if let Ok(id) = String::from_utf8_lossy(&held).trim().parse() {
        return Ok(id);
    }
    let id = BridgeId::random();
    file.set_len(0)?;
    file.rewind()?;
    writeln!(file, "{id}")?;
    Ok(id)
}
