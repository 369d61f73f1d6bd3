//! Many commands on one local store.

use std::{fs, thread, time::Duration};

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};

use crate::support::*;

#[test]
fn twenty_commands_beside_ui_and_a_run_with_some_killed_count_each_run_once() {
    let home = Home::new();
    let mut random = fastrand::Rng::with_seed(26);
    let (mut ui, _) = home.ui("--no-open");
    let job = home.command("run --job long -- sh -c").arg("while [ ! -e end ]; do echo on; sleep 0.2; done").spawn();
    let commands =
        ["spend", "sessions", "savings", "ps", "import", "", "budget set cap 500", "run --job short -- true"];
    let mut short_jobs = 0;

    for round in 0..2 {
        for session in 1..=30 {
            home.add_turn(session, round, 0);
        }
        let mut to_kill = Vec::new();
        let mut to_await = Vec::new();
        for &command in commands.iter().cycle().take(20) {
            let child = home.command(command).spawn().unwrap();
            let is_a_job = command.starts_with("run");
            if is_a_job {
                short_jobs += 1;
            }
            if !is_a_job && random.u8(..3) == 0 { to_kill.push(KillOnDrop(child)) } else { to_await.push(child) }
        }
        for child in to_kill {
            thread::sleep(Duration::from_millis(random.u64(..150)));
            drop(child);
        }
        for child in to_await {
            Finished::of(child.wait_with_output().unwrap()).expect_success();
        }
    }

    fs::write(home.path("end"), "").unwrap();
    Finished::of(job.unwrap().wait_with_output().unwrap()).expect_success();
    kill(Pid::from_raw(ui.0.id().cast_signed()), Signal::SIGTERM).unwrap();
    assert!(ui.0.wait().unwrap().success());
    // Each of the 30 sessions got a turn in both rounds. The other runs are the short jobs and the long one.
    assert_eq!(home.total("--label source:import"), (60, 60 * TURN_COST));
    let runs = home.json("ps --all -n 500")["runs"].take();
    assert_eq!(runs.as_array().unwrap().len(), 60 + short_jobs + 1);
    assert!(runs.as_array().unwrap().iter().all(|run| run["state"] == "succeeded"), "{runs}");
}
