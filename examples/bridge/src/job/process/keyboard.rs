//! Passing what a person types to the job's pseudo-terminal.

use std::{
    fs::{File, TryLockError},
    io::{self, IsTerminal, PipeReader, Write, stdin, stdout},
    os::fd::{AsFd, OwnedFd},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    thread,
    time::Duration,
};

use nix::{
    errno::Errno,
    fcntl::{OFlag, open},
    poll::{PollFd, PollFlags, PollTimeout, poll},
    sys::{
        signal::Signal,
        stat::Mode,
        termios::{LocalFlags, SetArg, SpecialCharacterIndices, Termios, cfmakeraw, tcgetattr, tcsetattr},
    },
    unistd::{Pid, getpgrp, read, tcgetpgrp, ttyname},
};

use super::has_event;
use crate::{
    job::{Event, EventSender},
    notice,
};

const BUFFER_BYTES: usize = 4096;
/// How long a wait for keys lasts before the wrapper checks again that it is in the foreground.
const POLL_TIMEOUT_MILLIS: u8 = 100;
const PAUSE_IN_BACKGROUND: Duration = Duration::from_millis(50);

/// The keys that send a signal which ends a job: Ctrl-C and Ctrl-\.
const SIGNAL_KEYS: [(SpecialCharacterIndices, Signal); 2] =
    [(SpecialCharacterIndices::VINTR, Signal::SIGINT), (SpecialCharacterIndices::VQUIT, Signal::SIGQUIT)];

/// The right to the keyboard, which one wrapper at a time has, until it drops this.
pub(in crate::job) struct KeyboardLock {
    /// The terminal's file, which is locked. It is `None` if that cannot be opened.
    _terminal: Option<File>,
}

impl KeyboardLock {
    /// Succeeds if a person's keys would reach the job and its output their screen, and no other wrapper has them.
    pub(in crate::job) fn acquire() -> Option<Self> {
        if !stdout().is_terminal() || !is_in_foreground() {
            return None;
        }
        let terminal = open_terminal_file();
        if let Some(file) = &terminal
            && matches!(file.try_lock(), Err(TryLockError::WouldBlock))
        {
            return None;
        }
        Some(Self { _terminal: terminal })
    }
}

/// The real terminal's input. The terminal is raw while the wrapper is in the foreground, so that every key passes.
#[derive(Clone)]
pub(in crate::job) struct Keyboard(Arc<Mutex<TerminalMode>>);

impl Keyboard {
    /// Makes the real terminal raw.
    pub(in crate::job) fn take() -> Self {
        let keyboard = Self(Arc::new(Mutex::new(TerminalMode::Normal)));
        keyboard.retake();
        keyboard
    }

    /// Starts a thread that writes `typed_ahead` to the `pseudo` terminal, and then all keys until `job_ended` closes.
    pub(in crate::job) fn start_forwarding(
        &self,
        typed_ahead: Vec<u8>,
        pseudo: OwnedFd,
        job_group: Pid,
        job_ended: PipeReader,
        events: EventSender,
    ) -> io::Result<()> {
        let forwarder = KeyForwarder { keyboard: self.clone(), pseudo: pseudo.into(), job_group, job_ended, events };
        thread::Builder::new().spawn(move || forwarder.run(&typed_ahead))?;
        Ok(())
    }

    /// Makes the terminal raw again, as is due after a shell has had it.
    pub(in crate::job) fn retake(&self) {
        self.mode().make_raw();
    }

    /// Gives the terminal back for as long as `work` takes.
    pub(in crate::job) fn release_during(&self, work: impl FnOnce()) {
        let mut mode = self.mode();
        mode.restore();
        work();
        mode.make_raw();
    }

    /// Gives the terminal back for good.
    pub(in crate::job) fn release(&self) {
        let mut mode = self.mode();
        mode.restore();
        *mode = TerminalMode::Released;
    }

    /// Makes the terminal raw if it is not yet. Returns whether it is raw, with the wrapper in the foreground.
    fn ensure_raw(&self) -> bool {
        let mut mode = self.mode();
        if matches!(*mode, TerminalMode::Normal) {
            mode.make_raw();
        }
        matches!(*mode, TerminalMode::Raw { .. }) && is_in_foreground()
    }

    fn mode(&self) -> MutexGuard<'_, TerminalMode> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Reads the whole lines that were typed ahead. Once the terminal is raw, a Ctrl-D among them would read as a NUL.
pub(in crate::job) fn read_typed_ahead() -> Vec<u8> {
    let terminal = stdin();
    let modes = match tcgetattr(&terminal) {
        Ok(modes) if modes.local_flags.contains(LocalFlags::ICANON) => modes,
        _ => return Vec::new(),
    };

    let mut keys = Vec::new();
    let mut buffer = [0; BUFFER_BYTES];
    while keys.len() < BUFFER_BYTES
        && poll(&mut [PollFd::new(terminal.as_fd(), PollFlags::POLLIN)], PollTimeout::ZERO) == Ok(1)
        && let Ok(length) = read(&terminal, &mut buffer)
    {
        let line = &buffer[..length];
        keys.extend(line);
        // A line with no line feed was ended by Ctrl-D.
        if !line.ends_with(b"\n") {
            keys.push(modes.control_chars[SpecialCharacterIndices::VEOF as usize]);
        }
    }
    keys
}

/// What the wrapper has made of the real terminal.
enum TerminalMode {
    /// It is not raw: not yet, or since the wrapper is in the background.
    Normal,
    Raw {
        /// The modes to put back.
        original: Termios,
    },
    /// It is given back for good.
    Released,
}

impl TerminalMode {
    /// Makes the terminal raw, if the wrapper is in the foreground.
    fn make_raw(&mut self) {
        let original = match self {
            Self::Normal => match tcgetattr(stdin()) {
                Ok(modes) => modes,
                Err(_) => return,
            },
            Self::Raw { original } => original.clone(),
            Self::Released => return,
        };
        if !is_in_foreground() {
            return;
        }

        let mut raw = original.clone();
        cfmakeraw(&mut raw);
        notice::start_buffering();
        tcsetattr(stdin(), SetArg::TCSANOW, &raw).ok();
        *self = Self::Raw { original };
    }

    fn restore(&mut self) {
        let Self::Raw { original } = self else { return };
        if is_in_foreground() {
            tcsetattr(stdin(), SetArg::TCSANOW, original).ok();
        }
        notice::stop_buffering();
        *self = Self::Normal;
    }
}

/// The thread that passes keys on.
struct KeyForwarder {
    keyboard: Keyboard,
    pseudo: File,
    job_group: Pid,
    job_ended: PipeReader,
    events: EventSender,
}

impl KeyForwarder {
    fn run(mut self, typed_ahead: &[u8]) -> io::Result<()> {
        self.pseudo.write_all(typed_ahead)?;

        let terminal = stdin();
        let mut buffer = [0; BUFFER_BYTES];
        loop {
            let mut fds = [
                PollFd::new(self.job_ended.as_fd(), PollFlags::POLLIN),
                PollFd::new(terminal.as_fd(), PollFlags::POLLIN),
            ];
            poll(&mut fds, POLL_TIMEOUT_MILLIS).ok();
            let [has_job_ended, has_keys] = fds.each_ref().map(has_event);
            if has_job_ended {
                return Ok(());
            }
            if !self.keyboard.ensure_raw() {
                // What is typed now is the shell's.
                thread::sleep(PAUSE_IN_BACKGROUND);
                continue;
            }
            if !has_keys {
                continue;
            }

            let keys = match read(&terminal, &mut buffer) {
                Ok(0) => return Ok(()),
                Ok(length) => &buffer[..length],
                Err(Errno::EINTR) => continue,
                Err(cause) => return Err(cause.into()),
            };
            if let Some(signal) = self.signal_sent_by(keys) {
                self.events.send(Event::Typed(signal)).ok();
            }
            self.pseudo.write_all(keys)?;
        }
    }

    /// The signal that one of `keys` will send the job, and that without the wrapper its caller would get too.
    fn signal_sent_by(&self, keys: &[u8]) -> Option<Signal> {
        let modes = tcgetattr(&self.pseudo).ok()?;
        if !modes.local_flags.contains(LocalFlags::ISIG) {
            return None;
        }
        let (_, signal) = SIGNAL_KEYS.into_iter().find(|&(index, _)| {
            let key = modes.control_chars[index as usize];
            // A key that is 0 is turned off.
            key != 0 && keys.contains(&key)
        })?;
        if tcgetpgrp(&self.pseudo) == Ok(self.job_group) { Some(signal) } else { None }
    }
}

fn is_in_foreground() -> bool {
    tcgetpgrp(stdin()) == Ok(getpgrp())
}

/// Opens the real terminal by its own name. That fails after `su`, when the file is another user's.
fn open_terminal_file() -> Option<File> {
    let names = [ttyname(stdin()), ttyname(stdout())];
    // `/dev/tty` is one file for every terminal.
    let name = names.into_iter().flatten().find(|name| name.as_os_str() != "/dev/tty")?;
    let flags = OFlag::O_RDONLY | OFlag::O_NOCTTY | OFlag::O_CLOEXEC;
    open(&name, flags, Mode::empty()).ok().map(File::from)
}
