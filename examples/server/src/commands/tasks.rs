//! The commands that run one maintenance task, such as `purge-worker-runs`.

use anyhow::{Context, Result};
use reqwest::Method;
use serde_json::Value;

use super::{output::spinner, target::AdminClient};
use crate::{cli::Target, storage::Storage, task::Task};

pub(super) async fn run(task: Task, target: Target) -> Result<()> {
    let count = match target.server() {
        Some(server) => run_on_server(task, &server).await?,
        None => run_on_store(task, &target).await?,
    };
    println!("{}: {count}", task.count_label());
    Ok(())
}

async fn run_on_server(task: Task, server: &AdminClient<'_>) -> Result<u64> {
    let _bar = spinner("waiting for the server");
    let response = server.call(Method::POST, &format!("tasks/{}", task.name())).await?;
    let answer: Value = response.json().await?;
    answer["count"].as_u64().context("the answer holds no count; is --url a loupe-runs server?")
}

async fn run_on_store(task: Task, target: &Target) -> Result<u64> {
    let app = target.open_app(Storage::open_existing).await?;
    if task == Task::Reprice {
        app.load_prices()?;
    }
    let bar = spinner(&format!("{{human_pos}} {}", task.count_label()));
    Ok(task.run(&app, |count| bar.set_position(count)).await?)
}
