//! Measures the wrapper against a server in this process. `docs/performance.md` has the method.

mod follow;
mod histories;
mod idle;
mod import;
mod overhead;
mod requests;

use std::{
    net::TcpListener,
    path::PathBuf,
    process::{Command, Stdio},
    time::Instant,
};

use anyhow::{Result, ensure};
use clap::Parser;
use loupe_runs::{
    Project, Runs,
    value::{AccountId, ProjectId},
};
use loupe_runs_http::{Access, Api, Grant, Handle, HostError, Projects, Role, Tokens, async_trait};
use loupe_runs_redb::RedbStore;
use tempfile::TempDir;

/// It needs Linux.
#[derive(Parser)]
struct Options {
    /// Measure `import` in place of `run`, on the .claude and .codex in this folder. It needs GNU time
    #[arg(long, value_name = "FOLDER")]
    history: Option<PathBuf>,
    /// Measure `import` on a made-up history of each other agent
    #[arg(long)]
    other_agents: bool,
    /// The ccusage to compare `import` with
    #[arg(long, value_name = "PROGRAM", default_value = "ccusage")]
    ccusage: PathBuf,
    /// Measure an idle follower in place of `run`
    #[arg(long)]
    idle: bool,
    /// Cargo passes it
    #[arg(long, hide = true)]
    bench: bool,
}

/// A host with one project, which takes any token.
#[derive(Clone)]
struct Host(Project);

#[async_trait]
impl Tokens for Host {
    /// Each token has its own rate limit.
    async fn grant(&self, token: &str) -> Result<Option<Grant>, HostError> {
        Ok(Some(Grant::new(token, self.0.owner, ["agent"])))
    }
}

#[async_trait]
impl Projects for Host {
    async fn find(&self, _: AccountId, _: Handle<'_>) -> Result<Option<Access>, HostError> {
        Ok(Some(Access::new(self.0.clone(), Role::Owner)))
    }

    async fn owned_by(&self, _: AccountId) -> Result<Vec<ProjectId>, HostError> {
        Ok(vec![self.0.id])
    }
}

/// The server that is reported to, and the folder in which the scripts run.
struct Bench {
    folder: TempDir,
    url: String,
    runs: Runs,
    project: Project,
}

/// A script that has run.
struct Timed {
    seconds: f64,
    stdout: String,
}

impl Bench {
    /// A script in which `$WRAPPER` reports to the server.
    fn shell(&self, script: &str) -> Command {
        // This is the line of about 4 KB that a script can print as `$TOOL_RESULT`.
        let result = serde_json::json!({
            "type": "user", "session_id": "0199a0e2-0000-7000-8000-00000000000a",
            "message": { "content": [{ "type": "tool_result", "tool_use_id": "a", "content": "a line of a file\n".repeat(220) }] },
        });
        let mut shell = Command::new("sh");
        shell
            .args(["-c", script])
            .env("WRAPPER", env!("CARGO_BIN_EXE_loupe-runs-bridge"))
            .env("TOOL_RESULT", result.to_string());
        shell.env("LOUPE_RUNS_URL", &self.url).env("LOUPE_RUNS_PROJECT", self.project.id.to_string());
        shell.env("LOUPE_RUNS_TOKEN", ProjectId::random().to_string()).env("LOUPE_RUNS_STATE_DIR", "state");
        shell.current_dir(&self.folder).stdin(Stdio::null());
        shell
    }

    /// Runs a script, which must succeed and leave the spool empty.
    fn time(&self, script: &str) -> Result<Timed> {
        let mut shell = self.shell(script);
        let began = Instant::now();
        let ended = shell.output()?;
        let seconds = began.elapsed().as_secs_f64();
        ensure!(ended.status.success(), "{script}: {}", String::from_utf8_lossy(&ended.stderr));
        ensure!(
            self.folder.path().join("state/spool").read_dir().into_iter().flatten().count() == 0,
            "a report is undelivered"
        );
        Ok(Timed { seconds, stdout: String::from_utf8(ended.stdout)? })
    }

    /// The median seconds of each script, which take turns.
    fn race(&self, rounds: usize, scripts: [&str; 2]) -> Result<[f64; 2]> {
        let mut times = [Vec::new(), Vec::new()];
        for _ in 0..rounds {
            for (script, times) in scripts.iter().zip(&mut times) {
                times.push(self.time(script)?.seconds);
            }
        }
        Ok(times.map(|times| median_by(times, |&seconds| seconds)))
    }
}

/// The value whose `key` is the median. There must be at least one value.
fn median_by<T>(mut values: Vec<T>, key: impl Fn(&T) -> f64) -> T {
    values.sort_by(|left, right| key(left).total_cmp(&key(right)));
    values.swap_remove(values.len() / 2)
}

fn main() -> Result<()> {
    let options = Options::parse();
    let folder = TempDir::new()?;
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let project = Project::new(ProjectId::random(), AccountId::random(), "Bench");
    let runtime = tokio::runtime::Runtime::new()?;
    let _entered = runtime.enter();
    let runs = Runs::new(RedbStore::open(folder.path().join("runs.redb"))?);
    let routes = Api::new(runs.clone(), Host(project.clone()), Host(project.clone())).bridge_routes();
    let bench = Bench { url: format!("http://{}", listener.local_addr()?), runs, project, folder };
    listener.set_nonblocking(true)?;
    runtime.spawn(axum::serve(tokio::net::TcpListener::from_std(listener)?, routes).into_future());

    match options.history {
        Some(home) => import::run(&bench, &home, &options.ccusage),
        None if options.other_agents => import::run_for_other_agents(&bench, &options.ccusage),
        None if options.idle => idle::run(&bench),
        None => {
            follow::run(&bench)?;
            runtime.block_on(requests::run(&bench))?;
            overhead::run(&bench)
        }
    }
}
