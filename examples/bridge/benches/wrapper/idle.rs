//! What a follower takes while nothing changes, and how soon it then tells of a request. It needs Linux.

use std::{
    fs,
    process::{Child, Stdio},
    thread::sleep,
    time::{Duration, Instant, SystemTime},
};

use anyhow::{Context, Result, ensure};
use loupe_runs::{
    insight::{GroupBy, SpendQuery},
    value::Timestamp,
};
use serde_json::json;
use uuid::Uuid;

use crate::Bench;

const FILES: usize = 10_000;
const IDLE_FOR: Duration = Duration::from_secs(60);
const REQUESTS: usize = 9;

pub(crate) fn run(bench: &Bench) -> Result<()> {
    let projects = bench.folder.path().join("claude/projects");
    let yesterday = SystemTime::now() - Duration::from_secs(86_400);
    for nth in 0..FILES {
        let path = projects.join(format!("folder-{}/{}.jsonl", nth % 100, Uuid::new_v4()));
        fs::create_dir_all(path.parent().unwrap_or(&projects))?;
        fs::write(&path, prompt_and_request(yesterday, "end_turn")?)?;
        fs::File::open(&path)?.set_modified(yesterday)?;
    }
    bench.time("$WRAPPER import --claude claude")?;

    let mut follower = bench.shell("exec $WRAPPER import --follow --claude claude").stderr(Stdio::null()).spawn()?;
    let measured = measure(bench, &follower);
    follower.kill()?;
    follower.wait()?;
    measured
}

fn measure(bench: &Bench, follower: &Child) -> Result<()> {
    // The follower's start is not measured.
    sleep(Duration::from_secs(10));
    let cpu_before = cpu_seconds(follower)?;
    sleep(IDLE_FOR);
    let percent = (cpu_seconds(follower)? - cpu_before) / IDLE_FOR.as_secs_f64() * 100.0;
    let status = fs::read_to_string(format!("/proc/{}/status", follower.id()))?;
    let resident = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).context("the follower has ended")?;
    let mebibytes = resident.trim_end_matches("kB").trim().parse::<f64>()? / 1024.0;
    println!("an idle follower of {FILES} files: {percent:.3}% of a core, {mebibytes:.1} MiB");

    let mut longest = Duration::ZERO;
    for nth in 0..REQUESTS {
        sleep(Duration::from_millis(fastrand::u64(..2000)));
        let path = bench.folder.path().join(format!("claude/projects/folder-0/{}.jsonl", Uuid::new_v4()));
        let began = Instant::now();
        fs::write(path, prompt_and_request(SystemTime::now(), "tool_use")?)?;
        // Each session has one token of input, so the sum counts the sessions that have arrived.
        while tokens_on_the_server(bench)? <= FILES + nth {
            ensure!(began.elapsed() < IDLE_FOR, "the request has not arrived");
            sleep(Duration::from_millis(50));
        }
        longest = longest.max(began.elapsed());
    }
    println!("a request is on the server after {:.1} s at most, of {REQUESTS}", longest.as_secs_f64());
    Ok(())
}

/// A made-up session whose one request has one token of input.
fn prompt_and_request(at: SystemTime, stop_reason: &str) -> Result<String> {
    let at = Timestamp::from_unix_seconds(at.duration_since(SystemTime::UNIX_EPOCH)?.as_secs().try_into()?);
    let prompt = json!({ "type": "user", "uuid": Uuid::new_v4(), "timestamp": at, "message": { "content": "Go on" } });
    let message = json!({
        "id": Uuid::new_v4(), "model": "claude-haiku-4-5", "usage": { "input_tokens": 1, "output_tokens": 1 },
        "content": [], "stop_reason": stop_reason,
    });
    Ok(format!("{prompt}\n{}\n", json!({ "type": "assistant", "timestamp": at, "message": message })))
}

fn tokens_on_the_server(bench: &Bench) -> Result<usize> {
    let spend = tokio::runtime::Handle::current().block_on(async {
        // A fold copies the changed runs into the view, from which sums are answered.
        bench.runs.fold().await?;
        bench.runs.spend(&bench.project, &SpendQuery::new(GroupBy::Model)).await
    })?;
    Ok(spend.total.tokens.input.get().try_into()?)
}

/// The processor time of all threads of a process.
fn cpu_seconds(process: &Child) -> Result<f64> {
    let mut nanoseconds = 0.0;
    for thread in fs::read_dir(format!("/proc/{}/task", process.id()))? {
        let figures = fs::read_to_string(thread?.path().join("schedstat"))?;
        nanoseconds += figures.split(' ').next().unwrap_or_default().parse::<f64>()?;
    }
    Ok(nanoseconds / 1e9)
}
