//! A Postgres server of one's own.

use std::{
    env, fs,
    io::{self, Write},
    os::unix::{
        fs::{PermissionsExt, chown},
        process::CommandExt,
    },
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    sync::Once,
};

use nix::unistd::{Uid, User};
use url::Url;

const MISSING: &str = "there is no Postgres. Install it (`apt install postgresql`, `dnf install postgresql-server` or \
    `brew install postgresql`) with `initdb` on PATH, or set DATABASE_URL to a server where tests may create databases";

/// A shell script that stops and removes the cluster once its input closes, which happens however this process ends.
const WATCHDOG: &str = r#"read -r _; "$0" stop --pgdata "$1/data" --mode immediate; rm -rf "$1""#;

/// Whether a [`Cluster`] waits for the disk.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[expect(clippy::exhaustive_enums, reason = "it does or it does not")]
pub enum Fsync {
    /// As in production. For benchmarks.
    On,
    /// Faster. Commits survive a crash of Postgres, but not one of the machine.
    Off,
}

/// A private server, run from the machine's own Postgres programs, in a temporary folder.
///
/// It listens only on a socket in that folder. It is stopped and removed when this value is dropped or the process
/// ends, also by `kill -9`. All methods block.
#[derive(Debug)]
pub struct Cluster {
    home: Home,
    url: String,
    watchdog: Child,
}

impl Cluster {
    /// Creates and starts one. Under root, which Postgres refuses, it runs as `nobody`.
    ///
    /// # Panics
    /// See the [module](super).
    pub fn start(fsync: Fsync) -> Option<Self> {
        let Some(programs) = find_programs() else {
            assert!(env::var_os("CI").is_none(), "{MISSING}");
            static WARNING: Once = Once::new();
            // The test harness would hide what `eprintln!` writes.
            WARNING.call_once(|| drop(writeln!(io::stderr(), "\n*** SKIPPING THE POSTGRES TESTS: {MISSING}. ***\n")));
            return None;
        };
        Some(Self::create(programs, fsync).unwrap_or_else(|error| panic!("Postgres could not be started: {error}")))
    }

    /// The URL of its database `postgres`, as a superuser. It stays the same across restarts.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The path of a program that came with it, such as `pgbench`.
    pub fn program(&self, name: &str) -> PathBuf {
        self.home.programs.join(name)
    }

    /// Stops it as a crash would: connections are cut, and the next start recovers from the log.
    ///
    /// # Panics
    /// If it is not running.
    pub fn stop(&self) {
        self.home.control("stop").unwrap_or_else(|error| panic!("Postgres could not be stopped: {error}"));
    }

    /// Starts it again on the same data, after a [stop](Self::stop) if it is running, and waits until it is ready.
    ///
    /// # Panics
    /// If it does not come up.
    pub fn restart(&self) {
        self.home.control("restart").unwrap_or_else(|error| panic!("Postgres could not be restarted: {error}"));
    }

    fn create(programs: PathBuf, fsync: Fsync) -> io::Result<Self> {
        let private = fs::Permissions::from_mode(0o700);
        let folder = tempfile::Builder::new().prefix("loupe-runs-pg-").permissions(private).tempdir()?;
        let user = if Uid::effective().is_root() { User::from_name("nobody")? } else { None };
        if let Some(user) = &user {
            chown(&folder, Some(user.uid.as_raw()), Some(user.gid.as_raw()))?;
        }
        let home = Home { programs, folder: folder.keep(), user };

        let mut watchdog = home.command(Path::new("/bin/sh"));
        watchdog.args(["-c", WATCHDOG]).arg(home.programs.join("pg_ctl")).arg(&home.folder);
        // In a group of its own, it outlives a Ctrl-C.
        watchdog.process_group(0).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let socket = home.folder.display().to_string();
        let url = Url::parse_with_params("postgres://postgres@localhost:5432/postgres", [("host", &socket)]);
        let cluster = Self { url: url.map_err(io::Error::other)?.into(), watchdog: watchdog.spawn()?, home };

        let options = ["data", "--username=postgres", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync"];
        cluster.home.run("initdb", &options)?;
        let mut config = fs::OpenOptions::new().append(true).open(cluster.home.folder.join("data/postgresql.conf"))?;
        let socket = socket.replace('\'', "''");
        let fsync = fsync == Fsync::On;
        writeln!(config, "listen_addresses = ''\nport = 5432\nunix_socket_directories = '{socket}'")?;
        writeln!(config, "fsync = {fsync}\nmax_connections = 300")?;
        cluster.home.control("start")?;
        Ok(cluster)
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        // Waiting closes the watchdog's input first.
        let _ = self.watchdog.wait();
    }
}

/// Where a cluster's programs are, and where and as whom they run.
#[derive(Debug)]
struct Home {
    programs: PathBuf,
    folder: PathBuf,
    user: Option<User>,
}

impl Home {
    fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.folder);
        if let Some(user) = &self.user {
            command.uid(user.uid.as_raw()).gid(user.gid.as_raw());
        }
        command
    }

    fn control(&self, action: &str) -> io::Result<()> {
        self.run("pg_ctl", &[action, "--pgdata=data", "--log=log", "--mode=immediate", "--wait"])
    }

    fn run(&self, program: &str, arguments: &[&str]) -> io::Result<()> {
        let output = self.command(&self.programs.join(program)).args(arguments).output()?;
        if output.status.success() {
            return Ok(());
        }
        let log = fs::read_to_string(self.folder.join("log")).unwrap_or_default();
        Err(io::Error::other(format!("{program} failed: {}{log}", String::from_utf8_lossy(&output.stderr))))
    }
}

/// The folder of the server's programs: on `PATH`, or else the newest in the place where Debian hides them.
fn find_programs() -> Option<PathBuf> {
    let mut versions: Vec<_> = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten().collect();
    versions.sort_by_key(|version| version.file_name().to_str().and_then(|name| name.parse::<u32>().ok()));
    let path = env::var_os("PATH").unwrap_or_default();
    let mut folders = env::split_paths(&path).chain(versions.iter().rev().map(|version| version.path().join("bin")));
    // A folder on `PATH` may hold links to only some of the programs.
    let initdb = folders.find_map(|folder| folder.join("initdb").canonicalize().ok())?;
    initdb.parent().map(Path::to_path_buf)
}
