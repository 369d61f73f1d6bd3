//! What a service manager says to the server, and hears from it.

#[cfg(not(unix))]
pub(crate) use elsewhere::*;
#[cfg(unix)]
pub(crate) use unix::*;

#[cfg(unix)]
mod unix {
    use std::io;

    use futures_util::{Stream, stream};
    use sd_notify::NotifyState;
    use tokio::signal::unix::{SignalKind, signal};

    /// Resolves at SIGTERM or Ctrl-C.
    pub(crate) fn stop() -> io::Result<impl Future<Output = ()>> {
        let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
        Ok(async move {
            tokio::select! {
                _ = terminate.recv() => {}
                _ = interrupt.recv() => {}
            }
            tell(NotifyState::Stopping);
        })
    }

    /// One for each SIGHUP from now on.
    pub(crate) fn reloads() -> io::Result<impl Stream<Item = ()> + Unpin> {
        let mut hang_up = signal(SignalKind::hangup())?;
        Ok(stream::poll_fn(move |context| hang_up.poll_recv(context)))
    }

    /// At a limit on the size of files, a write then fails as on a full disk, and does not end the process.
    pub(crate) fn survive_file_size_limit() {
        /// The same on Linux, macOS and the BSDs.
        const SIGXFSZ: i32 = 25;
        // The handler stays for the life of the process.
        drop(signal(SignalKind::from_raw(SIGXFSZ)));
    }

    pub(crate) fn say_ready() {
        tell(NotifyState::Ready);
    }

    fn tell(state: NotifyState<'_>) {
        if let Err(cause) = sd_notify::notify(&[state]) {
            tracing::warn!(%cause, "systemd cannot be told");
        }
    }
}

#[cfg(not(unix))]
mod elsewhere {
    use std::io;

    use futures_util::{Stream, stream};

    pub(crate) fn stop() -> io::Result<impl Future<Output = ()>> {
        Ok(async { drop(tokio::signal::ctrl_c().await) })
    }

    pub(crate) fn reloads() -> io::Result<impl Stream<Item = ()> + Unpin> {
        Ok(stream::pending())
    }

    pub(crate) fn survive_file_size_limit() {}

    pub(crate) fn say_ready() {}
}
