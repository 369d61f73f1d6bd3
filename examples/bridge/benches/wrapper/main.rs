//! What the wrapper costs its job, beside the same work without it. `docs/performance.md` has the method.

use std::{
    net::TcpListener,
    process::{Command, Stdio},
    time::Instant,
};

use anyhow::{Result, ensure};
use loupe_runs::{
    Project, Runs,
    value::{AccountId, ProjectId},
};
use loupe_runs_http::{Access, Api, Grant, Handle, HostError, Projects, Role, Tokens, async_trait};
use loupe_runs_redb::RedbStore;
use tempfile::TempDir;

/// Each is the source of 1 GB, with the wrapper's options for it.
const OUTPUTS: [(&str, &str, &str); 4] = [
    ("bytes without a line feed", "", "cat /dev/zero"),
    ("lines of text", "", "yes 'Compiling a crate whose name is rather long v0.1.0 (/work/crates/it)'"),
    (
        "lines of text, from an agent",
        "--agent codex",
        "yes 'Compiling a crate whose name is rather long v0.1.0 (/work/crates/it)'",
    ),
    ("JSON lines of 4 KB, from an agent", "--agent claude-code", r#"yes "$TOOL_RESULT""#),
];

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

struct Bench {
    folder: TempDir,
    url: String,
    project: ProjectId,
}

impl Bench {
    /// The seconds that a script takes, and what it printed on stdout.
    fn time(&self, script: &str) -> Result<(f64, String)> {
        let result = serde_json::json!({
            "type": "user", "session_id": "0199a0e2-0000-7000-8000-00000000000a",
            "message": { "content": [{ "type": "tool_result", "tool_use_id": "a", "content": "a line of a file\n".repeat(220) }] },
        });
        let mut shell = Command::new("sh");
        shell
            .args(["-c", script])
            .env("WRAPPER", env!("CARGO_BIN_EXE_loupe-runs-bridge"))
            .env("TOOL_RESULT", result.to_string());
        shell.env("LOUPE_RUNS_URL", &self.url).env("LOUPE_RUNS_PROJECT", self.project.to_string());
        shell.env("LOUPE_RUNS_TOKEN", ProjectId::random().to_string()).env("LOUPE_RUNS_STATE_DIR", "state");
        let began = Instant::now();
        let ended = shell.current_dir(&self.folder).stdin(Stdio::null()).output()?;
        let seconds = began.elapsed().as_secs_f64();
        ensure!(ended.status.success(), "{script}: {}", String::from_utf8_lossy(&ended.stderr));
        ensure!(
            self.folder.path().join("state/spool").read_dir().into_iter().flatten().count() == 0,
            "a report is undelivered"
        );
        Ok((seconds, String::from_utf8(ended.stdout)?))
    }

    /// The median seconds of each script, which take turns.
    fn race(&self, rounds: usize, scripts: [&str; 2]) -> Result<[f64; 2]> {
        let mut times = [Vec::new(), Vec::new()];
        for turn in 0..2 * rounds {
            times[turn % 2].push(self.time(scripts[turn % 2])?.0);
        }
        Ok(times.map(|mut times| *times.select_nth_unstable_by(rounds / 2, f64::total_cmp).1))
    }
}

fn main() -> Result<()> {
    let (folder, listener) = (TempDir::new()?, TcpListener::bind("127.0.0.1:0")?);
    let project = Project::new(ProjectId::random(), AccountId::random(), "Bench");
    let bench = Bench { url: format!("http://{}", listener.local_addr()?), project: project.id, folder };
    let runtime = tokio::runtime::Runtime::new()?;
    let _entered = runtime.enter();
    let runs = Runs::new(RedbStore::open(bench.folder.path().join("runs.redb"))?);
    let routes = Api::new(runs, Host(project.clone()), Host(project)).bridge_routes();
    listener.set_nonblocking(true)?;
    runtime.spawn(axum::serve(tokio::net::TcpListener::from_std(listener)?, routes).into_future());

    let [bare, wrapped] = bench.race(101, ["exec env true", "exec $WRAPPER run -- true"])?.map(|seconds| seconds * 1e3);
    println!("{:<42} {:.1} ms more than {bare:.1} ms ({:.0} times)", "around `true`", wrapped - bare, wrapped / bare);

    for (what, options, source) in OUTPUTS {
        let job = format!("{source} | head -c 1000000000");
        std::fs::write(bench.folder.path().join("job"), format!("{job}; grep VmHWM /proc/$PPID/status > peak"))?;
        let wrapped = format!("$WRAPPER run {options} -- sh job | cat > /dev/null");
        let [cat, wrapped] = bench.race(5, ["sh job | cat | cat > /dev/null", &wrapped])?;
        let peak = bench.time("tr -dc 0-9 < peak")?.1.parse::<f64>()? / 1024.0;
        println!(
            "{:<42} {:.2} of `cat`'s {:.0} MB/s, in {peak:.1} MiB",
            format!("1 GB of {what}"),
            cat / wrapped,
            1e3 / cat
        );
    }
    Ok(())
}
