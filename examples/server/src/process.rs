//! The process and its surroundings: signals, notifications to systemd, and faults that would end it.

#[cfg(not(unix))]
pub(crate) use elsewhere::*;
#[cfg(unix)]
pub(crate) use unix::*;

/// Turns two faults into plain errors of the store: a damaged page of a redb file, which would also print a panic, and a
/// limit on the size of files, which would end the process.
///
/// This changes the whole process, and needs a Tokio runtime.
pub fn turn_store_faults_into_errors() {
    survive_file_size_limit();
    let previous_hook = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| match panic.location() {
        Some(location) if location.file().contains("/redb-") => tracing::debug!("{panic}"),
        _ => previous_hook(panic),
    }));
}

#[cfg(unix)]
mod unix {
    use std::io;

    use futures_util::{Stream, stream};
    use sd_notify::NotifyState;
    use tokio::signal::unix::{SignalKind, signal};

    /// A future that resolves at SIGTERM or Ctrl-C, and then tells systemd that the process is stopping.
    pub(crate) fn stop_signal() -> io::Result<impl Future<Output = ()>> {
        let mut terminate = signal(SignalKind::terminate())?;
        let mut interrupt = signal(SignalKind::interrupt())?;
        Ok(async move {
            tokio::select! {
                _ = terminate.recv() => {}
                _ = interrupt.recv() => {}
            }
            notify_systemd(NotifyState::Stopping);
        })
    }

    /// A stream with one item for each SIGHUP from now on.
    pub(crate) fn reload_signals() -> io::Result<impl Stream<Item = ()> + Unpin> {
        let mut hang_up = signal(SignalKind::hangup())?;
        Ok(stream::poll_fn(move |context| hang_up.poll_recv(context)))
    }

    /// Makes a write beyond the limit on the size of files fail as on a full disk. By default it ends the process.
    pub(crate) fn survive_file_size_limit() {
        /// The signal's number is the same on Linux, macOS and the BSDs.
        const SIGXFSZ: i32 = 25;
        // The handler stays for the life of the process.
        drop(signal(SignalKind::from_raw(SIGXFSZ)));
    }

    pub(crate) fn notify_ready() {
        notify_systemd(NotifyState::Ready);
    }

    fn notify_systemd(state: NotifyState<'_>) {
        if let Err(cause) = sd_notify::notify(&[state]) {
            tracing::warn!(%cause, "systemd cannot be told");
        }
    }
}

#[cfg(not(unix))]
mod elsewhere {
    use std::io;

    use futures_util::{Stream, stream};

    pub(crate) fn stop_signal() -> io::Result<impl Future<Output = ()>> {
        Ok(async { drop(tokio::signal::ctrl_c().await) })
    }

    pub(crate) fn reload_signals() -> io::Result<impl Stream<Item = ()> + Unpin> {
        Ok(stream::pending())
    }

    pub(crate) fn survive_file_size_limit() {}

    pub(crate) fn notify_ready() {}
}
