//! Runs the server's binary in a folder of its own.

use std::{
    fs,
    path::{Path, PathBuf},
    process::{Command, Output, Stdio},
};

use tempfile::TempDir;

use super::Server;

/// The working folder of servers and commands.
pub(crate) struct Folder(TempDir);

impl Folder {
    pub(crate) fn empty() -> Self {
        Self(TempDir::new().expect("a temporary folder"))
    }

    pub(crate) fn with_config(text: impl AsRef<[u8]>) -> Self {
        let folder = Self::empty();
        fs::write(folder.join("loupe-runs.toml"), text).expect("the config is written");
        folder
    }

    pub(crate) fn join(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_loupe-runs-server"));
        command.current_dir(&self.0).env_clear().stdin(Stdio::null()).args(arguments);
        command
    }

    /// Runs a command that must succeed, and returns what it printed.
    pub(crate) fn run(&self, arguments: &[&str]) -> String {
        let Output { status, stdout, stderr } = self.command(arguments).output().expect("the binary runs");
        assert!(status.success(), "{arguments:?}: {}", String::from_utf8_lossy(&stderr));
        String::from_utf8_lossy(&stdout).into_owned()
    }

    /// Runs a command that must fail with one line, and returns that line.
    pub(crate) fn refusal(&self, arguments: &[&str]) -> String {
        let Output { status, stderr, .. } = self.command(arguments).output().expect("the binary runs");
        let line = String::from_utf8_lossy(&stderr).into_owned();
        assert_eq!((status.code(), line.lines().count()), (Some(1), 1), "{arguments:?}: {line}");
        line
    }

    /// Adds a token to the config, and returns it. `options` are those of `token new`, with spaces between them.
    pub(crate) fn new_token(&self, options: &str) -> String {
        let mut arguments = vec!["token", "new", "--write"];
        arguments.extend(options.split(' '));
        self.run(&arguments).lines().find(|line| line.starts_with("lr_")).unwrap().to_owned()
    }

    /// Starts a server on a free port, with these options too.
    pub(crate) async fn serve(&self, options: &[&str]) -> Server {
        Server::start(self.command(&[&["serve", "--listen", "127.0.0.1:0"], options].concat())).await
    }
}
