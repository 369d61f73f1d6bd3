//! Work that must not grow faster than its job, at one size and at ten times that: runs that are open at once, runs of
//! one job, and a member's list.

use std::time::{Duration, Instant};

use anyhow::Result;
use futures_util::future::try_join_all;
use serde_json::json;
use uuid::Uuid;

use crate::{
    Bench,
    client::Client,
    median, show,
    stage::{Backend, MEMBERS_TOKEN, Stage},
    traffic::{project, token},
};

const SIZES: [usize; 2] = [500, 5000];
const CLIENTS: usize = 20;
const TWO_FOLDS: Duration = Duration::from_secs(4);

pub(crate) async fn run(bench: &Bench, stores: &[Backend]) -> Result<()> {
    for &backend in stores {
        let mut at_each_size = Vec::new();
        for size in SIZES {
            at_each_size.push(times(&Stage::start(bench, backend, 0).await?, size).await?);
        }
        let store = if backend == Backend::Redb { "redb" } else { "Postgres" };
        for ((what, small), (_, large)) in at_each_size[0].iter().zip(&at_each_size[1]) {
            let figure = format_args!("{large:.1} ms = {:.1} × that at {}", large / small, SIZES[0]);
            show(format_args!("{store}, {} runs", SIZES[1]), what, figure);
        }
    }
    Ok(())
}

/// In milliseconds. All runs are of one job and one bridge, and overlap.
async fn times(stage: &Stage, size: usize) -> Result<Vec<(&'static str, f64)>> {
    let (api, pages) = (format!("/api/projects/{}", project(0)), format!("/projects/{}", project(0)));
    let keys: Vec<_> = (0..size).map(|_| Uuid::new_v4()).collect();
    let mut owner = stage.client().await?;
    let mut member = Client::connect(stage.address, MEMBERS_TOKEN.to_owned()).await?;
    owner.time("POST", "/sign-in", &format!("token={}", token(0)), 303).await?;
    let mut times = Vec::new();

    report_all(stage, &keys, false).await?;
    let list = format!("{pages}/worker-runs");
    times.push(("the list page, with all of them open", owner.time("GET", &list, "", 200).await?));
    tokio::time::sleep(TWO_FOLDS).await;
    times.push(("its refresh", read(&mut owner, &list).await?));
    let open = format!("{pages}/worker-runs?state=open");
    times.push(("a refresh, filtered to the open ones", read(&mut owner, &open).await?));
    let began = Instant::now();
    report_all(stage, &keys, true).await?;
    times.push(("closing all of them", began.elapsed().as_secs_f64() * 1000.0));

    tokio::time::sleep(TWO_FOLDS).await;
    times.push(("the summary, with every other one failed", read(&mut owner, &format!("{api}/summary")).await?));
    times.push(("the owner's list", read(&mut owner, &format!("{api}/worker-runs")).await?));
    times.push(("the list of the member whose they are", read(&mut member, &format!("{api}/worker-runs")).await?));
    Ok(times)
}

async fn read(client: &mut Client, path: &str) -> Result<f64> {
    let mut times = Vec::new();
    for _ in 0..21 {
        times.push(client.time("GET", path, "", 200).await?);
    }
    Ok(median(times))
}

/// Reports the start of each run as the member, or its end.
async fn report_all(stage: &Stage, keys: &[Uuid], has_ended: bool) -> Result<()> {
    let send = async |keys: &[Uuid]| {
        let mut client = Client::connect(stage.address, MEMBERS_TOKEN.to_owned()).await?;
        for (place, key) in keys.iter().enumerate() {
            let mut report = json!({
                "bridgeId": Uuid::max(), "subjectType": "job", "subjectId": Uuid::max(), "sessionId": key,
                "state": "running", "at": stage.seeded_at, "startedAt": stage.seeded_at, "title": "Nightly review",
            });
            if has_ended {
                report["state"] = json!(["failed", "succeeded"][place % 2]);
                report["exitCode"] = json!(1 - place % 2);
                report["endedAt"] = json!(stage.seeded_at.plus_seconds(60));
                report["output"] = json!("");
            }
            let path = format!("/api/projects/{}/worker-runs/{key}", project(0));
            client.time("PUT", &path, &report.to_string(), 201).await?;
        }
        anyhow::Ok(())
    };
    try_join_all(keys.chunks(keys.len().div_ceil(CLIENTS)).map(send)).await.map(drop)
}
