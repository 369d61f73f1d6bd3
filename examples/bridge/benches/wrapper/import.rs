//! What `import` takes, beside ccusage and `grep` on the same files.

use std::path::Path;

use anyhow::{Context, Result};

use crate::Bench;

const ROUNDS: usize = 5;

/// What one command took.
#[derive(Clone, Copy)]
struct Cost {
    wall: f64,
    cpu: f64,
    mib: f64,
}

pub(crate) fn run(bench: &Bench, home: &Path, ccusage: &Path) -> Result<()> {
    std::os::unix::fs::symlink(home.canonicalize()?, bench.folder.path().join("home"))?;
    let ccusage = format!("{} daily --json --offline", shlex::try_quote(&ccusage.to_string_lossy())?);
    let commands = [&ccusage, "grep -rcF usage home/.claude home/.codex", "$WRAPPER import --dry-run"];
    let mut rounds = Vec::new();
    for _ in 0..ROUNDS {
        rounds.push(commands.iter().map(|command| measure(bench, command)).collect::<Result<Vec<_>>>()?);
    }
    let [ccusage, grep, dry] = [0, 1, 2].map(|nth| {
        rounds.sort_by(|left, right| left[nth].cpu.total_cmp(&right[nth].cpu));
        rounds[ROUNDS / 2][nth]
    });
    let (first, again) = (measure(bench, "$WRAPPER import")?, measure(bench, "$WRAPPER import")?);
    for (what, Cost { wall, cpu, mib }) in
        [("ccusage", ccusage), ("grep", grep), ("--dry-run", dry), ("into a server", first), ("again", again)]
    {
        let ratio = ccusage.cpu / cpu;
        println!("{what:<14} {wall:>6.2} s; CPU {cpu:>6.2} s, {ratio:>5.1} times less than ccusage; {mib:.0} MiB");
    }
    Ok(())
}

fn measure(bench: &Bench, command: &str) -> Result<Cost> {
    let homes = "CLAUDE_CONFIG_DIR=$PWD/home/.claude CODEX_HOME=$PWD/home/.codex";
    let (wall, taken) =
        bench.time(&format!("env {homes} time -o taken -f '%U %S %M' {command} > found && cat taken"))?;
    let figures = taken.split_whitespace().map(str::parse).collect::<Result<Vec<f64>, _>>()?;
    let &[user, system, kib] = figures.as_array().context("`time` is not GNU's")?;
    Ok(Cost { wall, cpu: user + system, mib: kib / 1024.0 })
}
