//! The time and memory of `export`, `copy`, `backup` and `restore` as history grows.

use std::{
    fs,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};

use crate::{
    Stages,
    figures::show,
    stage::{Process, Stage},
    traffic::ACCOUNT,
};

pub(crate) async fn run(stages: &mut [Stages]) -> Result<()> {
    for stage in stages.iter_mut().flat_map(Stages::all) {
        transfer(stage).await?;
    }
    Ok(())
}

async fn transfer(stage: &mut Stage) -> Result<()> {
    stage.kill();
    let store = stage.store.as_str();
    let backup = measure(stage, &["backup", "--store", store, "backup"]).await?;
    show_cost(stage, "backup", &backup, &backup);

    let account = ACCOUNT.to_string();
    let commands: [&[&str]; 3] = [
        &["export", &account, "--store", store, "made"],
        &["copy", "--from", store, "--to", "made"],
        &["restore", "backup", "--store", "made"],
    ];
    for arguments in commands {
        let cost = measure(stage, arguments).await?;
        show_cost(stage, arguments[0], &cost, &backup);
        fs::remove_file(stage.file("made"))?;
    }
    fs::remove_file(stage.file("backup"))?;
    Ok(())
}

/// What one command has taken.
struct Cost {
    time: Duration,
    peak_mib: f64,
}

async fn measure(stage: &Stage, arguments: &[&str]) -> Result<Cost> {
    let mut process = Process(stage.command(arguments).stderr(fs::File::create(stage.file("log"))?).spawn()?);
    let began = Instant::now();
    let mut peak_mib = 0.0;
    while process.0.try_wait()?.is_none() {
        peak_mib = process.peak_mib().unwrap_or(peak_mib);
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    ensure!(process.0.wait()?.success(), "{}", fs::read_to_string(stage.file("log"))?);
    Ok(Cost { time: began.elapsed(), peak_mib })
}

fn show_cost(stage: &Stage, command: &str, Cost { time, peak_mib }: &Cost, backup: &Cost) {
    let ratio = time.div_duration_f64(backup.time);
    show(stage, command, format_args!("{peak_mib:.0} MiB; {} runs in {time:.1?} = {ratio:.1} × a backup", stage.runs));
}
