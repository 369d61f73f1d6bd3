//! The daemon that does the work of Codex at a keyboard.
//!
//! All terminals share it, and it goes on with a turn when its terminal is killed. So a wrapped run is started with
//! `--no-daemon`. The daemon keeps a thread for a minute after its last use, and until then no other process may write it.

use std::{
    cmp::Reverse,
    fs::{self, File, TryLockError},
    path::Path,
};

use super::{SPEC, meta_of, thread_of};
use crate::{Asked, Launch, Process, Session, command_line, files::json_lines_below};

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
/// In its home, while the daemon is up.
const DAEMON_SOCKET: &str = "app-server-control/app-server-control.sock";
/// In its home, a file for each thread, which the thread's writer has locked.
const LOCKS: &str = "thread-writer-locks";

/// Whether its subcommand is one of [`BATCH_COMMANDS`].
pub(super) fn is_batch(arguments: &[String]) -> bool {
    let mut words = arguments.iter().map(String::as_str);
    while let Some(word) = words.next().filter(|&word| word != "--") {
        if OPTIONS_WITH_A_VALUE.contains(&word) {
            words.next();
        } else if !word.starts_with('-') {
            return BATCH_COMMANDS.contains(&word);
        }
    }
    false
}

pub(super) fn may_be_used(arguments: &[String]) -> bool {
    let rules_it_out = |option: &str| [NO_DAEMON, "--remote", "--help", "-h", "--version", "-V"].contains(&option);
    !is_batch(arguments) && !arguments.iter().any(|word| rules_it_out(word.split('=').next().unwrap_or(word)))
}

pub(super) fn works_for(process: &Process) -> bool {
    let Some(arguments) = process.arguments_of(&SPEC) else { return false };
    let is_up = || SPEC.homes_in(&process.variables).first().is_some_and(|home| home.join(DAEMON_SOCKET).exists());
    command_line::option(arguments, &["--remote"]).is_some() || (may_be_used(arguments) && is_up())
}

/// The thread that `codex resume` names, or that its `--last` stands for, if the daemon has it.
pub(super) fn held_session(launch: &Launch, asked: &Asked, folder: &Path) -> Option<Session> {
    let has = |word: &str| launch.arguments.iter().any(|argument| argument == word);
    let home = SPEC.homes_in(&launch.variables).into_iter().next()?;
    if !has("resume") || !home.join(DAEMON_SOCKET).exists() {
        return None;
    }
    let id = match &asked.resumes {
        Some(id) => id.clone(),
        None if has("--last") => latest_thread(&home, (!has("--all")).then_some(folder))?,
        None => return None,
    };
    let lock = File::open(home.join(LOCKS).join(format!("{id}.lock"))).ok()?;
    matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock)).then_some(Session { id, home, file: None })
}

/// The one that a person has used last, in `folder` if there is one.
fn latest_thread(home: &Path, folder: Option<&Path>) -> Option<String> {
    let mut rollouts: Vec<_> = json_lines_below(&home.join("sessions")).collect();
    rollouts.sort_by_cached_key(|file| Reverse(fs::metadata(file).and_then(|about| about.modified()).ok()));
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
