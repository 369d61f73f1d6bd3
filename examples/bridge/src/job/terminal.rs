//! A pseudo-terminal that stands in for the real one, so that the job has a terminal and its output is still seen.

use std::{
    fs::{File, TryLockError},
    io::{self, IsTerminal, PipeReader, Write, stdin, stdout},
    os::fd::{AsFd, BorrowedFd, OwnedFd},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    thread,
    time::Duration,
};

use nix::{
    errno::Errno,
    fcntl::{FcntlArg, FdFlag, OFlag, fcntl, open},
    poll::{PollFd, PollFlags, PollTimeout, poll},
    pty::openpty,
    sys::{signal::Signal, stat::Mode, termios::*},
    unistd::{Pid, getpgrp, getsid, read, tcgetpgrp, ttyname},
};

use super::{Event, Events, system::copy_size};
use crate::notice;

/// A pseudo-terminal with the size and the modes of `real`: the wrapper's end, and the job's.
///
/// Unless it `takes_over`, it leaves the bytes as they are, for the real terminal to process.
pub(super) fn open_like(real: BorrowedFd<'_>, takes_over: bool) -> io::Result<(OwnedFd, OwnedFd)> {
    let mut modes = tcgetattr(real)?;
    if !takes_over {
        modes.output_flags -= OutputFlags::OPOST;
    }
    let ends = openpty(None, &modes)?;
    for end in [&ends.master, &ends.slave] {
        fcntl(end, FcntlArg::F_SETFD(FdFlag::FD_CLOEXEC))?;
    }
    copy_size(real, ends.master.as_fd());
    Ok((ends.master, ends.slave))
}

pub(super) fn is_controlling(terminal: BorrowedFd<'_>) -> bool {
    tcgetsid(terminal).ok().is_some_and(|session| getsid(None) == Ok(session))
}

/// The right to the keyboard, for as long as it is kept.
pub(super) struct Claim {
    _lock: Option<File>,
}

/// `None` unless a person's keys would reach the job and its output their screen, and no other wrapper has them.
pub(super) fn claim() -> Option<Claim> {
    (stdout().is_terminal() && is_in_foreground()).then_some(())?;
    // `/dev/tty` is one file for every terminal.
    let name = [ttyname(stdin()), ttyname(stdout())].into_iter().flatten().find(|name| name.as_os_str() != "/dev/tty");
    // After `su` the terminal's file is another user's.
    let flags = OFlag::O_RDONLY | OFlag::O_NOCTTY | OFlag::O_CLOEXEC;
    let file = name.and_then(|name| open(&name, flags, Mode::empty()).ok()).map(File::from);
    let is_taken = file.as_ref().is_some_and(|file| matches!(file.try_lock(), Err(TryLockError::WouldBlock)));
    (!is_taken).then_some(Claim { _lock: file })
}

/// The whole lines that were typed ahead. Once the terminal is raw, a Ctrl-D among them would read as a NUL.
pub(super) fn typed_ahead() -> Vec<u8> {
    let (real, mut keys, mut line) = (stdin(), Vec::new(), [0; 4096]);
    let Some(modes) = tcgetattr(&real).ok().filter(|modes| modes.local_flags.contains(LocalFlags::ICANON)) else {
        return keys;
    };
    while keys.len() < line.len()
        && poll(&mut [PollFd::new(real.as_fd(), PollFlags::POLLIN)], PollTimeout::ZERO) == Ok(1)
        && let Ok(length) = read(&real, &mut line)
    {
        keys.extend(&line[..length]);
        keys.extend(
            (!line[..length].ends_with(b"\n")).then_some(modes.control_chars[SpecialCharacterIndices::VEOF as usize]),
        );
    }
    keys
}

fn is_in_foreground() -> bool {
    tcgetpgrp(stdin()) == Ok(getpgrp())
}

/// Passes every key to the job's terminal, for which the real one is raw while the wrapper is in the foreground.
#[derive(Clone)]
pub(super) struct Keyboard(Arc<Mutex<Hold>>);

enum Hold {
    /// In the background, or not yet.
    Waiting,
    /// With the modes to put back.
    Raw(Termios),
    Ended,
}

impl Keyboard {
    /// Makes the real terminal raw.
    pub(super) fn take() -> Self {
        let keyboard = Self(Arc::new(Mutex::new(Hold::Waiting)));
        keyboard.retake();
        keyboard
    }

    /// Passes `first` on, and then all keys until `ended` closes. `job` is the job's process group.
    pub(super) fn connect(
        &self,
        first: Vec<u8>,
        pseudo: OwnedFd,
        job: Pid,
        ended: PipeReader,
        events: Events,
    ) -> io::Result<()> {
        let (keyboard, mut pseudo) = (self.clone(), File::from(pseudo));
        let pass = move || -> io::Result<()> {
            let (real, mut keys) = (stdin(), [0; 4096]);
            pseudo.write_all(&first)?;
            loop {
                let mut ready =
                    [PollFd::new(ended.as_fd(), PollFlags::POLLIN), PollFd::new(real.as_fd(), PollFlags::POLLIN)];
                poll(&mut ready, 100_u8).ok();
                match ready.map(|fd| fd.any().unwrap_or(true)) {
                    [true, _] => return Ok(()),
                    // What is typed now is the shell's.
                    _ if !keyboard.ensure_raw() => thread::sleep(Duration::from_millis(50)),
                    [_, false] => {}
                    [_, true] => {
                        let length = match read(&real, &mut keys) {
                            Ok(0) => return Ok(()),
                            Err(Errno::EINTR) => continue,
                            length => length?,
                        };
                        signal_in(&keys[..length], &pseudo, job).map(|signal| events.send(Event::Typed(signal)));
                        pseudo.write_all(&keys[..length])?;
                    }
                }
            }
        };
        thread::Builder::new().spawn(pass).map(drop)
    }

    /// Makes the terminal raw again, as is due after a shell has had it.
    pub(super) fn retake(&self) {
        self.hold().make_raw();
    }

    /// Gives the terminal back for as long as `during` takes.
    pub(super) fn lend(&self, during: impl FnOnce()) {
        let mut hold = self.hold();
        hold.restore();
        during();
        hold.make_raw();
    }

    /// Gives the terminal back for good.
    pub(super) fn release(&self) {
        let mut hold = self.hold();
        hold.restore();
        *hold = Hold::Ended;
    }

    fn ensure_raw(&self) -> bool {
        let mut hold = self.hold();
        if matches!(*hold, Hold::Waiting) {
            hold.make_raw();
        }
        matches!(*hold, Hold::Raw(_)) && is_in_foreground()
    }

    fn hold(&self) -> MutexGuard<'_, Hold> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Hold {
    fn make_raw(&mut self) {
        let modes = match self {
            Self::Waiting => tcgetattr(stdin()).ok(),
            Self::Raw(modes) => Some(modes.clone()),
            Self::Ended => None,
        };
        if let Some(modes) = modes.filter(|_| is_in_foreground()) {
            let mut raw = modes.clone();
            cfmakeraw(&mut raw);
            notice::hold();
            tcsetattr(stdin(), SetArg::TCSANOW, &raw).ok();
            *self = Self::Raw(modes);
        }
    }

    fn restore(&mut self) {
        if let Self::Raw(modes) = self {
            if is_in_foreground() {
                tcsetattr(stdin(), SetArg::TCSANOW, modes).ok();
            }
            notice::release();
            *self = Self::Waiting;
        }
    }
}

/// The signal that one of `keys` will send the job, and that without the wrapper its caller would get too.
fn signal_in(keys: &[u8], pseudo: &File, job: Pid) -> Option<Signal> {
    let modes = tcgetattr(pseudo).ok().filter(|modes| modes.local_flags.contains(LocalFlags::ISIG))?;
    let is_typed =
        |&(code, _): &_| keys.contains(&modes.control_chars[code as usize]) && modes.control_chars[code as usize] != 0;
    let signals = [(SpecialCharacterIndices::VINTR, Signal::SIGINT), (SpecialCharacterIndices::VQUIT, Signal::SIGQUIT)];
    let (_, signal) = signals.into_iter().find(is_typed)?;
    (tcgetpgrp(pseudo).ok()? == job).then_some(signal)
}
