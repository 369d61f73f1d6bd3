//! A stage is one server under test: its process, its folder and its own store.

use std::{
    fmt::{self, Write},
    fs,
    net::SocketAddr,
    path::PathBuf,
    process::{Child, Command, Stdio},
    sync::Arc,
    time::{Duration, SystemTime},
};

use anyhow::{Context, Result, ensure};
use loupe_runs::{Runs, store::Store, value::Timestamp};
use loupe_runs_pg::PgStore;
use sha2::{Digest, Sha256};
use sqlx::{AssertSqlSafe, Executor, PgPool};
use tempfile::TempDir;
use uuid::Uuid;

use crate::{
    Bench,
    client::Client,
    seed,
    traffic::{self, ACCOUNT, BRIDGES, Bridge, PROJECTS},
};

/// The token of an account that is a member of every project.
pub(crate) const MEMBER_TOKEN: &str = "member";

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub(crate) enum Backend {
    Redb,
    Postgres,
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Redb => "redb",
            Self::Postgres => "Postgres",
        })
    }
}

pub(crate) struct Stage {
    pub(crate) backend: Backend,
    pub(crate) address: SocketAddr,
    pub(crate) bridges: Vec<Bridge>,
    /// How many runs the store holds by now.
    pub(crate) runs: usize,
    /// When the seeded history ends.
    pub(crate) seeded_at: Timestamp,
    /// The value of `--store`.
    pub(crate) store: String,
    /// The server's program. By default it is this build.
    pub(crate) program: PathBuf,
    seeded_runs: usize,
    server: Option<Process>,
    folder: TempDir,
}

impl Stage {
    /// Starts a server on a new store that holds `runs` runs, with its rate limits off.
    pub(crate) async fn start(bench: &Bench, backend: Backend, runs: usize) -> Result<Self> {
        let mut stage = Self::without_server(bench, backend, runs).await?;
        let store = stage.open().await?;
        stage.bridges = seed::fill(&store, runs, stage.seeded_at).await?;
        // The fold copies the runs into the view, from which questions are answered.
        Runs::new(store).fold().await?;
        if runs > 0 {
            stage.vacuum().await?;
        }
        stage.restart().await?;
        Ok(stage)
    }

    /// A stage whose store is still empty. The caller is to give it `runs` runs.
    pub(crate) async fn without_server(bench: &Bench, backend: Backend, runs: usize) -> Result<Self> {
        let folder = TempDir::new()?;
        let seeded_at = Timestamp::from(SystemTime::now());
        let store = match backend {
            Backend::Redb => folder.path().join("runs.redb").display().to_string(),
            Backend::Postgres => create_database(bench).await?,
        };
        Ok(Self {
            backend,
            address: ([127, 0, 0, 1], 0).into(),
            bridges: Vec::new(),
            runs,
            seeded_at,
            store,
            program: env!("CARGO_BIN_EXE_loupe-runs-server").into(),
            seeded_runs: runs,
            server: None,
            folder,
        })
    }

    /// A stage of this build on a copy of the store, byte for byte. No server may be running.
    pub(crate) async fn copy(&self, bench: &Bench) -> Result<Self> {
        let copy = Self::without_server(bench, self.backend, self.runs).await?;
        match self.backend {
            Backend::Redb => {
                fs::copy(&self.store, &copy.store)?;
            }
            Backend::Postgres => {
                let from = database_name(&self.store)?;
                let to = database_name(&copy.store)?;
                let pool = PgPool::connect(bench.postgres.url()).await?;
                pool.execute(AssertSqlSafe(format!("DROP DATABASE {to}"))).await?;
                pool.execute(AssertSqlSafe(format!("CREATE DATABASE {to} TEMPLATE {from}"))).await?;
            }
        }
        Ok(copy)
    }

    pub(crate) async fn open(&self) -> Result<Arc<dyn Store>> {
        Ok(match self.backend {
            Backend::Redb => Arc::new(loupe_runs_redb::Options::new().cache_bytes(2 << 30).open(&self.store)?),
            Backend::Postgres => Arc::new(PgStore::open(PgPool::connect(&self.store).await?).await?),
        })
    }

    /// Does what Postgres would have done over the time that the runs took.
    pub(crate) async fn vacuum(&self) -> Result<()> {
        if self.backend == Backend::Postgres {
            let pool = PgPool::connect(&self.store).await?;
            pool.execute("VACUUM ANALYZE").await?;
            pool.execute("CHECKPOINT").await?;
            pool.close().await;
        }
        Ok(())
    }

    /// Ends the server with `kill -9`, and starts one with no limit on reports.
    pub(crate) async fn restart(&mut self) -> Result<()> {
        self.restart_with(0, "").await
    }

    /// As [`Self::restart`], with a limit on reports and one more line of config. A limit of 0 is none.
    pub(crate) async fn restart_with(&mut self, reports_per_minute: u32, setting: &str) -> Result<()> {
        self.kill();
        fs::write(self.file("loupe-runs.toml"), format!("{setting}\n{}", config(reports_per_minute)?))?;
        let (server, address) = self.start_server().await?;
        self.server = Some(server);
        self.address = address;
        Ok(())
    }

    /// Starts one more server on the store, and waits until it listens.
    pub(crate) async fn start_server(&self) -> Result<(Process, SocketAddr)> {
        let mut command = self.command(&["serve", "--listen", "127.0.0.1:0", "--no-schedule", "--store", &self.store]);
        let mut server = Process(command.stderr(fs::File::create(self.file("log"))?).spawn()?);
        loop {
            let log = fs::read_to_string(self.file("log"))?;
            ensure!(server.0.try_wait()?.is_none(), "the server ended: {log}");
            if let Some((_, rest)) = log.split_once("listening on http://")
                && let Some((address, _)) = rest.split_once('\n')
            {
                return Ok((server, address.parse()?));
            }
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    }

    pub(crate) fn kill(&mut self) {
        self.server = None;
    }

    pub(crate) fn server(&self) -> Result<&Process> {
        self.server.as_ref().context("the server is not running")
    }

    pub(crate) async fn client(&self) -> Result<Client> {
        Client::connect(self.address, traffic::token(0)).await
    }

    pub(crate) fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(&self.program);
        command.current_dir(&self.folder).env_clear().args(arguments).stdout(Stdio::null());
        // By default the allocator reserves a GiB at its start, which would count against a cap.
        command.env("MIMALLOC_ARENA_RESERVE", "32MiB");
        command
    }

    pub(crate) fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, {} runs", self.backend, self.seeded_runs)
    }
}

/// A child process. Dropping it is a `kill -9`.
pub(crate) struct Process(pub(crate) Child);

impl Process {
    pub(crate) fn cap_memory(&self, bytes: u64) -> Result<()> {
        let capped =
            Command::new("prlimit").args([format!("--pid={}", self.0.id()), format!("--data={bytes}")]).status();
        ensure!(capped?.success(), "prlimit failed");
        Ok(())
    }

    /// The most memory that it has held so far, in MiB.
    pub(crate) fn peak_mib(&self) -> Result<f64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.0.id()))?;
        let kib = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
        Ok(kib.context("the process has ended")?.trim().parse::<f64>()? / 1024.0)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if self.0.kill().is_ok() {
            let _ = self.0.wait();
        }
    }
}

/// Creates an empty database, and returns its URL.
pub(crate) async fn create_database(bench: &Bench) -> Result<String> {
    let name = format!("bench_{}", Uuid::new_v4().simple());
    PgPool::connect(bench.postgres.url()).await?.execute(AssertSqlSafe(format!("CREATE DATABASE {name}"))).await?;
    let mut url = reqwest::Url::parse(bench.postgres.url())?;
    url.set_path(&name);
    Ok(url.into())
}

fn database_name(url: &str) -> Result<&str> {
    url.split(['/', '?']).find(|part| part.starts_with("bench_")).context("a database has no name")
}

fn config(reports_per_minute: u32) -> Result<String> {
    const SCOPES: [&str; 6] = ["agent", "read", "control", "admin", "mcp", "web"];
    const MEMBER: Uuid = Uuid::from_u128(0x3e3b);
    let mut text = format!("cookie_secret = '{:064}'\nrate_limit.worker_runs_per_minute = {reports_per_minute}\n", 0);
    writeln!(text, "[[accounts]]\nid = '{ACCOUNT}'\nname = 'Bench'")?;
    writeln!(text, "[[accounts]]\nid = '{MEMBER}'\nname = 'Member'")?;
    let digest = hex::encode(Sha256::digest(MEMBER_TOKEN));
    writeln!(text, "[[tokens]]\nsha256 = '{digest}'\naccount = '{MEMBER}'\nscopes = {SCOPES:?}")?;
    for id in (0..PROJECTS).map(traffic::project) {
        writeln!(text, "[[projects]]\nid = '{id}'\nslug = 'p{id}'\nname = 'Bench'\nowner = '{ACCOUNT}'")?;
        writeln!(
            text,
            "members = ['{MEMBER}']\ncollect_full_text = true\nbuckets = [{{ glob = 'git *', bucket = 'git' }}]"
        )?;
    }
    for digest in (0..BRIDGES).map(|bridge| hex::encode(Sha256::digest(traffic::token(bridge)))) {
        writeln!(text, "[[tokens]]\nsha256 = '{digest}'\naccount = '{ACCOUNT}'\nscopes = {SCOPES:?}")?;
    }
    Ok(text)
}
