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
    unistd::{Pid, dup2_stdin, dup2_stdout},
};

use super::{capture::Capture, intake::Intake};
use crate::{
    job::{
        Event, EventSender,
        process::{
            self, Redirects, has_event,
            terminal::{self, ProcessedBy},
        },
    },
    notice,
};

const BUFFER_BYTES: usize = 128 << 10;
/// The most that a pipe can hold. So once this much is read after a job's end, nothing of the job's is left.
const PIPE_CAPACITY: usize = 1 << 20;
/// How long the output of a process that the job has left, such as a `tee`, is waited for.
const DRAIN_TIMEOUT: Duration = Duration::from_millis(100);
/// After this long a silence, a line that reads as a question is logged without its end.
const QUESTION_TIMEOUT: Duration = Duration::from_secs(1);

/// All that lies between a job and the wrapper's own stdout and stderr.
pub(in crate::job) struct Outputs {
    /// The streams that must be passed on, with that of stdout first.
    pub(in crate::job) streams: Vec<Stream>,
    pub(in crate::job) job_ends: JobEnds,
}

/// The descriptors that a job gets as its stdout and stderr.
pub(in crate::job) struct JobEnds {
    pub(in crate::job) stdout: OwnedFd,
    pub(in crate::job) stderr: OwnedFd,
}

impl Outputs {
    /// If the job `is_attended` by a person, its stdout gets a terminal that takes over from the real one.
    pub(in crate::job) fn open(is_attended: bool) -> io::Result<Self> {
        let mut streams = Vec::new();
        let job_stdout = connect(stdout().as_fd(), StreamKind::Stdout, is_attended, &mut streams)?;
        // Only in one stream do the two keep their order.
        let job_stderr = if is_same_file(stdout().as_fd(), stderr().as_fd())? {
            job_stdout.try_clone()?
        } else {
            connect(stderr().as_fd(), StreamKind::Stderr, is_attended, &mut streams)?
        };
        Ok(Self { streams, job_ends: JobEnds { stdout: job_stdout, stderr: job_stderr } })
    }
}

/// A pipe or a pseudo-terminal between the job and one of the wrapper's own streams.
pub(in crate::job) struct Stream {
    /// The wrapper's end of the pipe or the pseudo-terminal.
    pub(in crate::job) source: File,
    /// The wrapper's own stdout or stderr.
    pub(in crate::job) sink: OwnedFd,
    kind: StreamKind,
    is_sink_a_pipe: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum StreamKind {
    Stdout,
    Stderr,
}

/// What a wait on a stream has found.
struct Readiness {
    has_output: bool,
    is_reader_gone: bool,
    has_job_ended: bool,
}

/// The reading that goes on after a job's end.
struct Drain {
    deadline: Instant,
    bytes_read: usize,
}

impl Drain {
    /// Whether all that the job itself wrote has been read, and the wait for more is over.
    fn is_over(&self, ready: &Readiness) -> bool {
        Instant::now() >= self.deadline && (!ready.has_output || self.bytes_read >= PIPE_CAPACITY)
    }
}

impl Stream {
    /// Passes the stream on in a thread, which sends [`Event::Drained`] at last. `job_ended` closes at the job's end.
    pub(in crate::job) fn start_forwarding(
        self,
        capture: Arc<Capture>,
        job_ended: PipeReader,
        events: EventSender,
    ) -> io::Result<()> {
        thread::Builder::new().spawn(move || {
            let is_stdout = self.kind == StreamKind::Stdout;
            let has_lost_output = self.forward(Intake::new(&capture), &job_ended);
            if is_stdout {
                release_stdout();
            }
            events.send(Event::Drained { has_lost_stdout: is_stdout && has_lost_output }).ok();
        })?;
        Ok(())
    }

    /// Copies the stream to its sink and to `intake`. Returns whether any of it could not be written.
    fn forward(mut self, mut intake: Intake<'_>, job_ended: &PipeReader) -> bool {
        let mut buffer = vec![0; BUFFER_BYTES];
        let mut has_lost_output = false;
        let mut drain: Option<Drain> = None;
        loop {
            let is_asking = intake.ends_in_a_question();
            let timeout = match &drain {
                Some(drain) => Some(drain.deadline.saturating_duration_since(Instant::now())),
                None if is_asking => Some(QUESTION_TIMEOUT),
                None => None,
            };
            let ready = self.wait(job_ended, timeout);

            if is_asking && !ready.has_output {
                intake.log_question();
            }
            // With its pipe closed, the job learns at its next write that the reader is gone.
            if ready.is_reader_gone && !ready.has_output {
                break;
            }
            match &drain {
                None if ready.has_job_ended => {
                    drain = Some(Drain { deadline: Instant::now() + DRAIN_TIMEOUT, bytes_read: 0 });
                }
                Some(drain) if drain.is_over(&ready) => {
                    self.hand_over_to_cat();
                    break;
                }
                _ => {}
            }
            if !ready.has_output {
                continue;
            }

            let bytes = match self.source.read(&mut buffer) {
                Err(cause) if cause.kind() == io::ErrorKind::Interrupted => continue,
                // A pseudo-terminal ends with an error.
                Ok(0) | Err(_) => break,
                Ok(length) => &buffer[..length],
            };
            if let Some(drain) = &mut drain {
                drain.bytes_read += bytes.len();
            }

            let written = write_all(self.sink.as_fd(), bytes);
            intake.push(bytes);
            match written {
                Ok(()) => {}
                Err(Errno::EPIPE) => break,
                Err(cause) => {
                    notice::warn(format_args!("some of the command's output cannot be written: {cause}"));
                    has_lost_output = true;
                }
            }
        }
        intake.finish();
        has_lost_output
    }

    /// Waits until there is output, or the reader has gone. It also stops at the `timeout`, or with none at the job's
    /// end.
    fn wait(&self, job_ended: &PipeReader, timeout: Option<Duration>) -> Readiness {
        // Only a pipe is watched for its reader. A terminal that has hung up always says so, and its job may well go
        // on. And macOS cannot poll every file. For those, the source fills the sink's place.
        let sink = if self.is_sink_a_pipe { self.sink.as_fd() } else { self.source.as_fd() };
        let mut fds = [
            PollFd::new(self.source.as_fd(), PollFlags::POLLIN),
            PollFd::new(sink, PollFlags::empty()),
            PollFd::new(job_ended.as_fd(), PollFlags::POLLIN),
        ];
        let (watched, timeout) = match timeout {
            Some(timeout) => (&mut fds[..2], PollTimeout::try_from(timeout).unwrap_or(PollTimeout::NONE)),
            None => (&mut fds[..], PollTimeout::NONE),
        };
        while poll(watched, timeout) == Err(Errno::EINTR) {}

        let [has_output, is_reader_gone, has_job_ended] = fds.each_ref().map(has_event);
        Readiness { has_output, is_reader_gone, has_job_ended }
    }

    /// Leaves the stream to a `cat`, so that what the job has left running can write on when the wrapper is gone.
    fn hand_over_to_cat(&self) {
        if self.start_cat().is_err() {
            notice::warn("cannot start `cat` for the output of what the command has left running");
        }
    }

    fn start_cat(&self) -> io::Result<Pid> {
        let null = File::create("/dev/null")?;
        let redirects =
            Redirects { stdin: Some(self.source.as_fd()), stdout: Some(self.sink.as_fd()), stderr: Some(null.as_fd()) };
        let environment = env::vars_os().filter(|(name, _)| name == "PATH").collect();
        // In a group of its own, it outlives whatever is sent to the wrapper's.
        let own_group = Some(Pid::from_raw(0));
        process::spawn(&["/bin/cat".into()], &environment, redirects, own_group)
            .or_else(|_| process::spawn(&["cat".into()], &environment, redirects, own_group))
    }
}

/// Puts `/dev/null` in the place of the wrapper's stdin, so that a pipeline sees the job's end as without the wrapper.
pub(in crate::job) fn release_stdin() {
    if let Ok(null) = open_null() {
        dup2_stdin(null).ok();
    }
}

/// Does for stdout what [`release_stdin`] does for stdin.
fn release_stdout() {
    if let Ok(null) = open_null() {
        dup2_stdout(null).ok();
    }
}

fn open_null() -> io::Result<File> {
    File::options().read(true).write(true).open("/dev/null")
}

/// Returns the descriptor that the job is to write to in place of `sink`, and adds any stream between them to
/// `streams`.
fn connect(
    sink: BorrowedFd<'_>,
    kind: StreamKind,
    is_attended: bool,
    streams: &mut Vec<Stream>,
) -> io::Result<OwnedFd> {
    // A pager reads its keys from where it writes, and only the real terminal has them.
    if !is_attended && terminal::is_controlling(sink) {
        return sink.try_clone_to_owned();
    }

    let (source, job_end): (OwnedFd, OwnedFd) = if sink.is_terminal() {
        let takes_over = is_attended && kind == StreamKind::Stdout;
        let output = if takes_over { ProcessedBy::PseudoTerminal } else { ProcessedBy::RealTerminal };
        let pseudo = terminal::open_like(sink, output)?;
        (pseudo.master, pseudo.slave)
    } else {
        let (reader, writer) = io::pipe()?;
        (reader.into(), writer.into())
    };
    let is_sink_a_pipe = SFlag::from_bits_truncate(fstat(sink)?.st_mode) & SFlag::S_IFMT == SFlag::S_IFIFO;
    streams.push(Stream { source: source.into(), sink: sink.try_clone_to_owned()?, kind, is_sink_a_pipe });
    Ok(job_end)
}

fn is_same_file(first: BorrowedFd<'_>, second: BorrowedFd<'_>) -> io::Result<bool> {
    let first = fstat(first)?;
    let second = fstat(second)?;
    Ok(first.st_dev == second.st_dev && first.st_ino == second.st_ino)
}

fn write_all(sink: BorrowedFd<'_>, mut bytes: &[u8]) -> Result<(), Errno> {
    while !bytes.is_empty() {
        match nix::unistd::write(sink, bytes) {
            Ok(written) => bytes = &bytes[written..],
            Err(Errno::EINTR) => {}
            // Node, for one, hands its children streams that do not block.
            Err(Errno::EAGAIN) => {
                poll(&mut [PollFd::new(sink, PollFlags::POLLOUT)], PollTimeout::NONE).ok();
            }
            Err(cause) => return Err(cause),
        }
    }
    Ok(())
}
