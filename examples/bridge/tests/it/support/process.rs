//! The processes that a test starts.

use std::{
    os::unix::process::CommandExt,
    process::{Child, Command, ExitStatus, Output},
    time::Duration,
};

use nix::{
    sys::signal::{Signal, kill, killpg},
    unistd::Pid,
};

use super::wait_until;

/// A process that leads a group of its own. The group is killed if the test does not wait for the process.
pub(crate) struct Process {
    child: Option<Child>,
    pid: Pid,
}

impl Process {
    pub(crate) fn spawn(command: &mut Command) -> Self {
        Self::of(command.process_group(0).spawn().unwrap())
    }

    /// Takes a child that makes its own group.
    pub(crate) fn of(child: Child) -> Self {
        Self { pid: Pid::from_raw(child.id().cast_signed()), child: Some(child) }
    }

    pub(crate) fn signal(&self, signal: Signal) {
        kill(self.pid, signal).unwrap();
    }

    pub(crate) fn signal_group(&self, signal: Signal) {
        killpg(self.pid, signal).unwrap();
    }

    pub(crate) async fn wait(mut self) -> Finished {
        let child = self.child.take().unwrap();
        let waiting = tokio::task::spawn_blocking(|| child.wait_with_output().unwrap());
        let Ok(output) = tokio::time::timeout(Duration::from_secs(100), waiting).await else {
            self.signal_group(Signal::SIGKILL);
            panic!("it has not ended");
        };
        let Output { status, stdout, stderr } = output.unwrap();
        Finished { status, stdout, stderr: String::from_utf8_lossy(&stderr).into_owned() }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if self.child.is_some() {
            killpg(self.pid, Signal::SIGKILL).ok();
        }
    }
}

/// How a process has ended, and what it has printed.
pub(crate) struct Finished {
    pub(crate) status: ExitStatus,
    pub(crate) stdout: Vec<u8>,
    pub(crate) stderr: String,
}

impl Finished {
    pub(crate) fn stdout_text(&self) -> &str {
        str::from_utf8(&self.stdout).unwrap()
    }

    pub(crate) fn code_and_stdout(&self) -> (Option<i32>, &str) {
        (self.status.code(), self.stdout_text())
    }

    #[track_caller]
    pub(crate) fn assert_stderr_has(&self, words: &str) {
        assert!(self.stderr.contains(words), "no {words:?} in: {}", self.stderr);
    }
}

/// Waits until the process `pid` has ended. It may still be a zombie.
pub(crate) async fn wait_until_gone(pid: &str) {
    let is_gone = async || {
        let state = Command::new("ps").args(["-o", "stat=", "-p", pid]).output().unwrap().stdout;
        matches!(state.trim_ascii().first(), None | Some(b'Z'))
    };
    wait_until(&format!("{pid} is gone"), is_gone).await;
}
