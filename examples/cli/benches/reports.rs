//! Times `loupe-runs` beside ccusage on the same histories. `docs/performance.md` has the method.

use std::{
    fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::Instant,
};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use tempfile::TempDir;

const PROGRAM: &str = env!("CARGO_BIN_EXE_loupe-runs");

/// It needs GNU time.
#[derive(Parser)]
struct Options {
    /// Folders that each have a .claude and a .codex
    #[arg(value_name = "FOLDER")]
    histories: Vec<PathBuf>,
    /// The ccusage to compare with
    #[arg(long, value_name = "PROGRAM", default_value = "ccusage")]
    ccusage: PathBuf,
    /// How often the commands take turns
    #[arg(long, default_value_t = 5)]
    rounds: usize,
    /// Cargo passes it
    #[arg(long, hide = true)]
    bench: bool,
}

/// What one command took.
#[derive(Clone, Copy)]
struct Cost {
    seconds: f64,
    mib: f64,
}

fn main() -> Result<()> {
    let options = Options::parse();
    ensure!(!options.histories.is_empty() || !options.bench, "name a folder that has a .claude or a .codex");
    let ours = Path::new(PROGRAM);
    let commands: [(&str, &Path, &[&str]); 7] = [
        ("ccusage daily", &options.ccusage, &["daily", "--offline"]),
        ("the first report", ours, &[]),
        ("a later one", ours, &[]),
        ("spend", ours, &["spend", "--all"]),
        ("savings", ours, &["savings", "--all"]),
        ("the first statusline", ours, &["statusline"]),
        ("a later statusline", ours, &["statusline"]),
    ];
    for history in &options.histories {
        let mut costs = vec![Vec::new(); commands.len()];
        for _ in 0..options.rounds {
            let home = TempDir::new()?;
            for ((_, program, arguments), costs) in commands.iter().zip(&mut costs) {
                costs.push(measure(program, arguments, home.path(), &history.canonicalize()?)?);
            }
        }
        println!("{}", history.display());
        // The first command is ccusage.
        let baseline = median(&mut costs[0]).seconds;
        for ((what, ..), costs) in commands.iter().zip(&mut costs) {
            let Cost { seconds, mib } = median(costs);
            println!(
                "  {what:<21} {:>6.0} ms, {:>6.2} × as fast, {mib:>4.0} MiB",
                seconds * 1000.0,
                baseline / seconds
            );
        }
    }
    Ok(())
}

fn median(costs: &mut [Cost]) -> Cost {
    costs.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
    costs[costs.len() / 2]
}

fn measure(program: &Path, arguments: &[&str], home: &Path, history: &Path) -> Result<Cost> {
    let taken = home.join("taken");
    let mut command = Command::new("time");
    command.env_clear().env("PATH", std::env::var_os("PATH").unwrap_or_default()).env("HOME", home);
    command.env("CLAUDE_CONFIG_DIR", history.join(".claude")).env("CODEX_HOME", history.join(".codex"));
    // `%M` is the peak of the memory, in KiB.
    command.args(["-f", "%M", "-o"]).arg(&taken).arg(program).args(arguments).stdin(Stdio::null());
    let began = Instant::now();
    let ended = command.output().context("cannot start GNU time")?;
    let seconds = began.elapsed().as_secs_f64();
    ensure!(ended.status.success(), "{}: {}", program.display(), String::from_utf8_lossy(&ended.stderr));
    let kib: f64 = fs::read_to_string(taken)?.trim().parse()?;
    Ok(Cost { seconds, mib: kib / 1024.0 })
}
