//! Passing on a job's stdout and stderr, byte for byte.

use std::{
    env,
    fs::File,
    io::{self, IsTerminal, PipeReader, Read, stderr, stdout},
    os::fd::{AsFd, BorrowedFd, OwnedFd},
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use nix::{
    errno::Errno,
    poll::{PollFd, PollFlags, PollTimeout, poll},
    sys::stat::{SFlag, fstat},
    unistd::Pid,
};

use super::{
    Event, Events,
    capture::{Capture, Intake},
    process, terminal,
};
use crate::notice;

/// The most that a pipe can hold. So once this much is read after a job's end, nothing of the job's is left.
const PIPE_CAPACITY: usize = 1 << 20;
/// How long a process that the job has left, such as a `tee`, is waited for.
const LAST_WORDS: Duration = Duration::from_millis(100);
/// After this long a silence, a line that reads as a question is logged without its end.
const WAIT_FOR_AN_ANSWER: Duration = Duration::from_secs(1);

/// A pipe or a pseudo-terminal between the job and one of the wrapper's own streams.
pub(super) struct Stream {
    pub(super) from: File,
    pub(super) to: OwnedFd,
    is_stdout: bool,
    is_to_a_pipe: bool,
}

/// The streams, stdout first, and the job's ends for its stdout and stderr. `is_attended` gives stdout a terminal that
/// takes over from the real one.
pub(super) fn open(is_attended: bool) -> io::Result<(Vec<Stream>, [OwnedFd; 2])> {
    let mut streams = Vec::new();
    let mut open = |to: BorrowedFd<'_>, is_stdout| {
        // A pager reads its keys from there, and only the real terminal has them.
        if !is_attended && terminal::is_controlling(to) {
            return to.try_clone_to_owned();
        }
        let pipe = || io::pipe().map(|(from, its)| (from.into(), its.into()));
        let (from, its) = if to.is_terminal() { terminal::open_like(to, is_attended && is_stdout)? } else { pipe()? };
        let is_to_a_pipe = SFlag::from_bits_truncate(fstat(to)?.st_mode) & SFlag::S_IFMT == SFlag::S_IFIFO;
        streams.push(Stream { from: from.into(), to: to.try_clone_to_owned()?, is_stdout, is_to_a_pipe });
        Ok(its)
    };
    let (its_stdout, out, err) = (open(stdout().as_fd(), true)?, fstat(stdout())?, fstat(stderr())?);
    // Only in one stream do the two keep their order.
    let is_one = (out.st_dev, out.st_ino) == (err.st_dev, err.st_ino);
    let its_stderr = if is_one { its_stdout.try_clone()? } else { open(stderr().as_fd(), false)? };
    Ok((streams, [its_stdout, its_stderr]))
}

/// Puts `/dev/null` in the place of the wrapper's stdin or stdout, so that a pipeline sees its end as without it.
pub(super) fn let_go(replace: fn(File) -> nix::Result<()>) {
    File::options().read(true).write(true).open("/dev/null").map(replace).ok();
}

impl Stream {
    /// Passes it on in a thread, which sends [`Event::Drained`] in the end. `ended` closes when the job has ended.
    pub(super) fn pump(self, capture: Arc<Capture>, ended: PipeReader, events: Events) -> io::Result<()> {
        let pump = move || {
            let is_stdout = self.is_stdout;
            let has_lost_stdout = is_stdout & self.pass_on(Intake::new(&capture), &ended);
            if is_stdout {
                let_go(nix::unistd::dup2_stdout);
            }
            events.send(Event::Drained { has_lost_stdout }).ok();
        };
        thread::Builder::new().spawn(pump).map(drop)
    }

    /// Returns whether any of it could not be written.
    fn pass_on(mut self, mut intake: Intake<'_>, ended: &PipeReader) -> bool {
        let (mut buffer, mut has_lost) = (vec![0; 128 << 10], false);
        // The end of the wait for more, and how much has been read, since the job ended.
        let mut since_end: Option<(Instant, usize)> = None;
        loop {
            let wait = since_end.map(|(until, _)| until.saturating_duration_since(Instant::now()));
            let is_asking = intake.ends_in_a_question();
            let [has_more, is_unread, has_ended] = self.wait(ended, wait.or(is_asking.then_some(WAIT_FOR_AN_ANSWER)));
            if is_asking && !has_more {
                intake.log_question();
            }
            // With its pipe closed, the job learns of it at its next write.
            if is_unread && !has_more {
                break;
            }
            match since_end {
                None if has_ended => since_end = Some((Instant::now() + LAST_WORDS, 0)),
                Some((until, read)) if Instant::now() >= until && (!has_more || read >= PIPE_CAPACITY) => {
                    self.hand_over();
                    break;
                }
                _ => {}
            }
            if !has_more {
                continue;
            }
            let bytes = match self.from.read(&mut buffer) {
                Err(cause) if cause.kind() == io::ErrorKind::Interrupted => continue,
                // A pseudo-terminal ends with an error.
                Ok(0) | Err(_) => break,
                Ok(length) => &buffer[..length],
            };
            since_end.iter_mut().for_each(|(_, read)| *read += bytes.len());
            let written = write_all(self.to.as_fd(), bytes);
            intake.take(bytes);
            match written {
                Ok(()) => {}
                Err(Errno::EPIPE) => break,
                Err(cause) => {
                    notice::warn(format_args!("some of the command's output cannot be written: {cause}"));
                    has_lost = true;
                }
            }
        }
        intake.finish();
        has_lost
    }

    /// What the job has left running must be able to write on when the wrapper is gone, and whatever is sent to its
    /// group.
    fn hand_over(&self) {
        let started = File::create("/dev/null").and_then(|nowhere| {
            let stdio = [self.from.as_fd(), self.to.as_fd(), nowhere.as_fd()].map(Some);
            let path = env::vars_os().filter(|(name, _)| name == "PATH").collect();
            ["/bin/cat", "cat"]
                .iter()
                .map(|cat| process::spawn(&[cat.into()], &path, stdio, Some(Pid::from_raw(0))))
                .find(Result::is_ok)
                .transpose()
        });
        if !matches!(started, Ok(Some(_))) {
            notice::warn("cannot start `cat` for the output of what the command has left running");
        }
    }

    /// Waits until there is more, the reader has left or the job has ended, and says which. After its end, only for `wait`.
    fn wait(&self, ended: &PipeReader, wait: Option<Duration>) -> [bool; 3] {
        let mut fds = [
            PollFd::new(self.from.as_fd(), PollFlags::POLLIN),
            PollFd::new(self.to.as_fd(), PollFlags::empty()),
            PollFd::new(ended.as_fd(), PollFlags::POLLIN),
        ];
        let watched = if wait.is_some() { 2 } else { 3 };
        let wait = wait.and_then(|wait| PollTimeout::try_from(wait).ok()).unwrap_or(PollTimeout::NONE);
        // A terminal that has hung up always says so, and its job may well go on. macOS cannot poll every file.
        if !self.is_to_a_pipe {
            fds[1] = PollFd::new(self.from.as_fd(), PollFlags::empty());
        }
        while poll(&mut fds[..watched], wait) == Err(Errno::EINTR) {}
        fds.map(|fd| fd.any().unwrap_or(true))
    }
}

fn write_all(to: BorrowedFd<'_>, mut bytes: &[u8]) -> Result<(), Errno> {
    while !bytes.is_empty() {
        match nix::unistd::write(to, bytes) {
            Ok(written) => bytes = &bytes[written..],
            Err(Errno::EINTR) => {}
            // Node, for one, hands its children streams that do not block.
            Err(Errno::EAGAIN) => drop(poll(&mut [PollFd::new(to, PollFlags::POLLOUT)], PollTimeout::NONE)),
            Err(cause) => return Err(cause),
        }
    }
    Ok(())
}
