//! The time and memory of `export`, `copy`, `backup` and `restore` as history grows.

use std::{
    fs,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};

use crate::{
    Stages, show,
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
    let (account, store) = (ACCOUNT.to_string(), stage.store.as_str());
    let commands: [&[&str]; 4] = [
        &["backup", "--store", store, "backup"],
        &["export", &account, "--store", store, "made"],
        &["copy", "--from", store, "--to", "made"],
        &["restore", "backup", "--store", "made"],
    ];
    let mut backup_time = None;
    for arguments in commands {
        let (mut process, began, mut mib) = (
            Process(stage.command(arguments).stderr(fs::File::create(stage.file("log"))?).spawn()?),
            Instant::now(),
            0.0,
        );
        while process.0.try_wait()?.is_none() {
            mib = process.peak_mib().unwrap_or(mib);
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        ensure!(process.0.wait()?.success(), "{}", fs::read_to_string(stage.file("log"))?);
        let time = began.elapsed();
        let ratio = time.div_duration_f64(*backup_time.get_or_insert(time));
        let figures = format_args!("{mib:.0} MiB; {} runs in {time:.1?} = {ratio:.1} × a backup", stage.runs);
        show(&stage, arguments[0], figures);
        if arguments[0] != "backup" {
            fs::remove_file(stage.file("made"))?;
        }
    }
    Ok(fs::remove_file(stage.file("backup"))?)
}
