//! The command's processes and what they print.

use std::{
    collections::VecDeque,
    ffi::OsString,
    io::{self, Read, Write},
    os::unix::process::CommandExt,
    process::{Command, ExitStatus, Stdio},
    sync::{Arc, Mutex, PoisonError},
    thread,
};

use loupe_runs::value::Output;
use nix::{
    sys::signal::{Signal, killpg},
    unistd::Pid,
};
use tokio::sync::watch;

const OUTPUT_BYTES: usize = 4000 * 4;

/// A command in a process group of its own, so that a stop also reaches whatever it started.
pub(crate) struct Worker {
    group: Pid,
    status: watch::Receiver<Option<ExitStatus>>,
    tail: Arc<Mutex<VecDeque<u8>>>,
    /// Each thread that copies output holds a receiver.
    copying: watch::Sender<()>,
}

impl Worker {
    pub(crate) fn start(command: &[OsString]) -> io::Result<Self> {
        let (program, arguments) = command.split_first().ok_or(io::ErrorKind::InvalidInput)?;
        let (stdout, stdout_end) = io::pipe()?;
        let (stderr, stderr_end) = io::pipe()?;
        // Outside the terminal's foreground group, a read from the terminal would suspend it.
        let mut child = Command::new(program)
            .args(arguments)
            .process_group(0)
            .stdin(Stdio::null())
            .stdout(stdout_end)
            .stderr(stderr_end)
            .spawn()?;

        let group = Pid::from_raw(child.id().cast_signed());
        let (exited, status) = watch::channel(None);
        thread::spawn(move || exited.send(child.wait().ok()));
        let worker = Self { group, status, tail: Arc::default(), copying: watch::Sender::new(()) };
        worker.copy(stdout, io::stdout());
        worker.copy(stderr, io::stderr());
        Ok(worker)
    }

    /// Waits for the command's own process.
    pub(crate) async fn exit(&self) -> anyhow::Result<ExitStatus> {
        let status = self.status.clone().wait_for(Option::is_some).await.ok().and_then(|status| *status);
        status.ok_or_else(|| anyhow::anyhow!("cannot learn how the command ended"))
    }

    /// Waits until no process is left that could print.
    pub(crate) async fn silence(&self) {
        self.copying.closed().await;
    }

    pub(crate) fn signal(&self, signal: Signal) {
        // It fails where the group has ended already.
        killpg(self.group, signal).ok();
    }

    /// The end of what it printed, on both streams.
    pub(crate) fn output(&self) -> Output {
        Output::tail(&String::from_utf8_lossy(
            self.tail.lock().unwrap_or_else(PoisonError::into_inner).make_contiguous(),
        ))
    }

    fn copy(&self, mut from: io::PipeReader, mut to: impl Write + Send + 'static) {
        let (tail, copying) = (Arc::clone(&self.tail), self.copying.subscribe());
        thread::spawn(move || {
            let mut buffer = [0; 8192];
            while let Ok(length @ 1..) = from.read(&mut buffer) {
                let mut kept = tail.lock().unwrap_or_else(PoisonError::into_inner);
                kept.extend(&buffer[..length]);
                let excess = kept.len().saturating_sub(OUTPUT_BYTES);
                kept.drain(..excess);
                drop(kept);
                // The run goes on, and is reported, where nobody reads the bridge's own output.
                to.write_all(&buffer[..length]).and_then(|()| to.flush()).ok();
            }
            drop(copying);
        });
    }
}
