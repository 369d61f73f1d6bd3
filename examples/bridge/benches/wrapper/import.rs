//! What `import` takes, beside ccusage and `grep` on the same files.

use std::path::Path;

use anyhow::{Context, Result};
use loupe_runs_bridge::agents::known;

use crate::{Bench, histories, median_by};

const ROUNDS: usize = 5;

/// What one command took: seconds on the clock, seconds of the processor, and its peak of memory.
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
    let [ccusage, grep, dry] = medians(bench, commands)?;
    let first = measure(bench, "$WRAPPER import")?;
    let again = measure(bench, "$WRAPPER import")?;
    for (what, Cost { wall, cpu, mib }) in
        [("ccusage", ccusage), ("grep", grep), ("--dry-run", dry), ("into a server", first), ("again", again)]
    {
        let ratio = ccusage.cpu / cpu;
        println!("{what:<14} {wall:>6.2} s; CPU {cpu:>6.2} s, {ratio:>5.1} times less than ccusage; {mib:.0} MiB");
    }
    Ok(())
}

/// Measures `import --dry-run` for each agent but Claude Code and Codex, on a history of its own.
pub(crate) fn run_for_other_agents(bench: &Bench, ccusage: &Path) -> Result<()> {
    let home = bench.folder.path().join("home");
    let ccusage = format!("{} daily --json --offline", shlex::try_quote(&ccusage.to_string_lossy())?);
    for agent in known().iter().filter(|agent| !agent.spec().shows_its_sessions) {
        histories::write(&**agent, &home)?;
        let [theirs, ours] = medians(bench, [&ccusage, "$WRAPPER import --dry-run"])?;
        let name = agent.spec().name;
        let ratio = theirs.cpu / ours.cpu;
        print!("{name:<12} CPU {:.2} s, {ratio:.1} times less than ccusage's {:.2} s; ", ours.cpu, theirs.cpu);
        println!("{:.0} MiB, and ccusage {:.0}", ours.mib, theirs.mib);
        std::fs::remove_dir_all(&home)?;
    }
    Ok(())
}

/// The cost of each command in the round with its median processor time. The commands take turns.
fn medians<const N: usize>(bench: &Bench, commands: [&str; N]) -> Result<[Cost; N]> {
    let mut costs = commands.map(|_| Vec::new());
    for _ in 0..ROUNDS {
        for (command, costs) in commands.iter().zip(&mut costs) {
            costs.push(measure(bench, command)?);
        }
    }
    Ok(costs.map(|costs| median_by(costs, |cost| cost.cpu)))
}

fn measure(bench: &Bench, command: &str) -> Result<Cost> {
    let homes = "-u CLAUDE_CONFIG_DIR -u CODEX_HOME -u XDG_DATA_HOME HOME=$PWD/home";
    // GNU time writes the seconds in user mode and in the kernel, and the peak of memory in KiB.
    let timed = bench.time(&format!("env {homes} time -o taken -f '%U %S %M' {command} > found && cat taken"))?;
    let figures = timed.stdout.split_whitespace().map(str::parse).collect::<Result<Vec<f64>, _>>()?;
    let &[user, system, kib] = figures.as_array().context("`time` is not GNU's")?;
    Ok(Cost { wall: timed.seconds, cpu: user + system, mib: kib / 1024.0 })
}
