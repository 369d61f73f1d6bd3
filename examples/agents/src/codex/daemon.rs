//! The daemon that does the work of Codex at a keyboard.
//!
//! All terminals share it, and it goes on with a turn when its terminal is killed. So a wrapped run is started with
//! `--no-daemon`. The daemon keeps a thread for a minute after its last use, and until then no other process may write
//! it.
//!
//! A *thread* is one conversation, and a *rollout* is its file.

use std::{
    cmp::Reverse,
    fs::{self, File, TryLockError},
    path::Path,
};

use super::{SPEC, meta_of, thread_of};
use crate::{Asked, Launch, Process, Session, files::json_lines_below, shell::options};

/// The subcommands that open no conversation at the keyboard.
const BATCH_COMMANDS: [&str; 27] = [
    "exec",
    "e",
    "review",
    "login",
    "logout",
    "mcp",
    "mcp-server",
    "plugin",
    "app-server",
    "remote-control",
    "completion",
    "update",
    "doctor",
    "sandbox",
    "debug",
    "apply",
    "archive",
    "unarchive",
    "delete",
    "cloud",
    "exec-server",
    "features",
    "agents",
    "help",
    "queue",
    "migrate-rollouts",
    "migrate-nfs-db",
];
const OPTIONS_WITH_A_VALUE: [&str; 18] = [
    "-c",
    "--config",
    "-m",
    "--model",
    "-p",
    "--profile",
    "-s",
    "--sandbox",
    "-a",
    "--ask-for-approval",
    "-C",
    "--cd",
    "-i",
    "--image",
    "--enable",
    "--disable",
    "--add-dir",
    "--local-provider",
];
pub(super) const NO_DAEMON: &str = "--no-daemon";
/// The socket that exists in Codex's home while the daemon is up.
const DAEMON_SOCKET: &str = "app-server-control/app-server-control.sock";
/// The folder in Codex's home with a file for each thread, which the thread's writer has locked.
const LOCKS: &str = "thread-writer-locks";

/// Whether the subcommand in Codex's arguments is one of [`BATCH_COMMANDS`].
pub(super) fn is_batch(arguments: &[String]) -> bool {
    let mut words = arguments.iter().map(String::as_str);
    while let Some(word) = words.next() {
        if word == "--" {
            break;
        }
        if OPTIONS_WITH_A_VALUE.contains(&word) {
            words.next();
        } else if !word.starts_with('-') {
            return BATCH_COMMANDS.contains(&word);
        }
    }
    false
}

/// Whether Codex uses the daemon with these arguments, if that is up.
pub(super) fn may_be_used(arguments: &[String]) -> bool {
    !is_batch(arguments) && !options::has(arguments, &[NO_DAEMON, "--remote", "--help", "-h", "--version", "-V"])
}

/// Whether `process` is Codex, and has the daemon or a remote server do its work.
pub(super) fn works_for(process: &Process) -> bool {
    let Some(arguments) = process.arguments_of(&SPEC) else { return false };
    if options::value(arguments, &["--remote"]).is_some() {
        return true;
    }
    may_be_used(arguments) && SPEC.current_home(&process.variables).is_some_and(|home| is_up(&home))
}

/// The thread that `codex resume` names, or that its `--last` stands for, if the daemon has it.
pub(super) fn held_session(launch: &Launch, asked: &Asked, folder: &Path) -> Option<Session> {
    let has = |word: &str| launch.arguments.iter().any(|argument| argument == word);
    let home = SPEC.current_home(&launch.variables)?;
    if !has("resume") || !is_up(&home) {
        return None;
    }

    let id = match &asked.resumes {
        Some(id) => id.clone(),
        None if has("--last") && has("--all") => latest_thread(&home, None)?,
        None if has("--last") => latest_thread(&home, Some(folder))?,
        None => return None,
    };
    let lock = File::open(home.join(LOCKS).join(format!("{id}.lock"))).ok()?;
    // The lock is refused only while a writer has the thread.
    match lock.try_lock_shared() {
        Err(TryLockError::WouldBlock) => Some(Session { id, home, file: None }),
        _ => None,
    }
}

fn is_up(home: &Path) -> bool {
    home.join(DAEMON_SOCKET).exists()
}

/// The thread that a person has used last. If a `folder` is given, only the threads that work there count.
fn latest_thread(home: &Path, folder: Option<&Path>) -> Option<String> {
    let mut rollouts: Vec<_> = json_lines_below(&home.join("sessions")).collect();
    rollouts.sort_by_cached_key(|file| Reverse(fs::metadata(file).and_then(|metadata| metadata.modified()).ok()));
    for file in rollouts {
        if let Some(meta) = meta_of(&file)
            && meta.is_interactive()
            && folder.is_none_or(|folder| meta.cwd.text().map(Path::new) == Some(folder))
        {
            return thread_of(&file).map(str::to_owned);
        }
    }
    None
}
