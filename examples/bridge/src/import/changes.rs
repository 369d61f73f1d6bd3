//! Learning from the system that a session's file has changed, so that an idle follower looks at none.

use std::{
    collections::HashMap,
    fs,
    os::unix::fs::MetadataExt,
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use notify::{Event, RecommendedWatcher, RecursiveMode, Watcher};

use super::survey::Source;

/// Watches the agents' folders.
pub(super) struct ChangeWatcher {
    /// It is `None` where the system cannot watch, as past its limit of watches. Anything may have changed then.
    watcher: Option<RecommendedWatcher>,
    has_changed: Arc<AtomicBool>,
    /// The inode of each folder that is watched, since one that is replaced needs a new watch.
    watched: HashMap<PathBuf, u64>,
}

impl ChangeWatcher {
    pub(super) fn new() -> Self {
        let has_changed = Arc::new(AtomicBool::new(true));
        let flag = Arc::clone(&has_changed);
        let on_event = move |event: notify::Result<Event>| match event {
            // The follower's own reading is an access.
            Ok(event) if event.kind.is_access() => {}
            _ => flag.store(true, Relaxed),
        };
        Self { watcher: notify::recommended_watcher(on_event).ok(), has_changed, watched: HashMap::new() }
    }

    /// Returns whether a file of `sources` may have changed since the last call. It begins to watch each new folder.
    pub(super) fn take_changes(&mut self, sources: &[Source]) -> bool {
        let Some(watcher) = &mut self.watcher else { return true };
        let mut has_new_folder = false;
        for source in sources {
            let is_flat = source.agent.spec().folders.is_empty();
            let depth = if is_flat { RecursiveMode::NonRecursive } else { RecursiveMode::Recursive };
            for mut folder in source.folders() {
                // A database grows in the log beside it.
                if folder.is_file() {
                    folder.pop();
                }
                let Ok(inode) = fs::metadata(&folder).map(|metadata| metadata.ino()) else { continue };
                if self.watched.get(&folder) == Some(&inode) {
                    continue;
                }
                if watcher.watch(&folder, depth).is_err() {
                    self.watcher = None;
                    return true;
                }
                self.watched.insert(folder, inode);
                has_new_folder = true;
            }
        }
        self.has_changed.swap(false, Relaxed) || has_new_folder
    }
}
