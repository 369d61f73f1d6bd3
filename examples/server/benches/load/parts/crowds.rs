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
    figures::{ms_since, show},
    stage::{Backend, MEMBER_TOKEN, Stage},
    traffic::{api, project},
};

const SMALL: usize = 500;
const LARGE: usize = 5000;
const CLIENTS: usize = 20;
/// Long enough for two folds. A fold copies the changed runs into the view, from which lists are answered.
const TWO_FOLDS: Duration = Duration::from_secs(4);

pub(crate) async fn run(bench: &Bench, stores: &[Backend]) -> Result<()> {
    for &backend in stores {
        let at_small = times(&Stage::start(bench, backend, 0).await?, SMALL).await?;
        let at_large = times(&Stage::start(bench, backend, 0).await?, LARGE).await?;
        for ((what, small), (_, large)) in at_small.into_iter().zip(at_large) {
            let figure = format_args!("{large:.1} ms = {:.1} × that at {SMALL}", large / small);
            show(format_args!("{backend}, {LARGE} runs"), what, figure);
        }
    }
    Ok(())
}

/// The name and the milliseconds of each measurement, with `size` runs that overlap, all of one job and one bridge.
async fn times(stage: &Stage, size: usize) -> Result<Vec<(&'static str, f64)>> {
    let keys: Vec<_> = (0..size).map(|_| Uuid::new_v4()).collect();
    let mut owner = stage.client().await?;
    let mut member = Client::connect(stage.address, MEMBER_TOKEN.to_owned()).await?;
    owner.sign_in().await?;
    let mut times = Vec::new();

    report_all(stage, &keys, Moment::Start).await?;
    let page = format!("/projects/{}/worker-runs", project(0));
    times.push(("the list page, with all of them open", owner.get(&page).await?));
    tokio::time::sleep(TWO_FOLDS).await;
    times.push(("its refresh", read(&mut owner, &page).await?));
    times.push(("a refresh, filtered to the open ones", read(&mut owner, &format!("{page}?state=open")).await?));

    let began = Instant::now();
    report_all(stage, &keys, Moment::End).await?;
    times.push(("closing all of them", ms_since(began)));

    tokio::time::sleep(TWO_FOLDS).await;
    let api = api();
    times.push(("the summary, with every other one failed", read(&mut owner, &format!("{api}/summary")).await?));
    times.push(("the owner's list", read(&mut owner, &format!("{api}/worker-runs")).await?));
    times.push(("the list of the member whose they are", read(&mut member, &format!("{api}/worker-runs")).await?));
    Ok(times)
}

/// The median milliseconds of 21 reads of `path`.
async fn read(client: &mut Client, path: &str) -> Result<f64> {
    client.median_ms("GET", path, "", 21).await
}

#[derive(Clone, Copy, PartialEq)]
enum Moment {
    Start,
    End,
}

/// Reports the start or the end of each run, as the member. Every other run fails.
async fn report_all(stage: &Stage, keys: &[Uuid], moment: Moment) -> Result<()> {
    let send = async |keys: &[Uuid]| {
        let mut client = Client::connect(stage.address, MEMBER_TOKEN.to_owned()).await?;
        for (index, key) in keys.iter().enumerate() {
            let mut report = json!({
                "bridgeId": Uuid::max(), "subjectType": "job", "subjectId": Uuid::max(), "sessionId": key,
                "state": "running", "at": stage.seeded_at, "startedAt": stage.seeded_at, "title": "Nightly review",
            });
            if moment == Moment::End {
                let has_failed = index % 2 == 0;
                report["state"] = json!(if has_failed { "failed" } else { "succeeded" });
                report["exitCode"] = json!(u8::from(has_failed));
                report["endedAt"] = json!(stage.seeded_at.plus_seconds(60));
                report["output"] = json!("");
            }
            let path = format!("/api/projects/{}/worker-runs/{key}", project(0));
            client.time("PUT", &path, &report.to_string(), 201).await?;
        }
        anyhow::Ok(())
    };
    try_join_all(keys.chunks(keys.len().div_ceil(CLIENTS)).map(send)).await?;
    Ok(())
}
