//! What the pass of jobs costs with many jobs that are not due, and their page with a long history.

use anyhow::Result;
use futures_util::future::try_join_all;
use loupe_runs::value::Timestamp;
use serde_json::json;
use uuid::Uuid;

use crate::{
    Bench,
    client::Client,
    median, show,
    stage::{Backend, Stage},
    traffic::{BRIDGES, project, token},
};

const JOBS_WITH_RUNS: usize = 10;

pub(crate) async fn run(bench: &Bench, stores: &[Backend]) -> Result<()> {
    for &backend in stores {
        let stage = Stage::start(bench, backend, 0).await?;
        let mut client = Client::connect(stage.address, token(0)).await?;

        let mut passes = Vec::new();
        for jobs in [0..100, 100..10_000] {
            for nth in jobs {
                let path = format!("/api/projects/{}/jobs/job-{nth}", project(1));
                client.time("PUT", &path, r#"{"cron": "0 3 29 2 *"}"#, 200).await?;
            }
            passes.push(usual_time(&mut client, "POST", "/admin/tasks/check-jobs").await?);
        }
        let ratio = passes[1] / passes[0];
        show(&stage, "the pass at 10,000 jobs, ms", format_args!("{:.2} = {ratio:.2} × that at 100", passes[1]));

        let mut pages = Vec::new();
        for runs in [0..1000, 1000..100_000] {
            report_runs(&stage, runs).await?;
            // The fold runs every 2 s.
            tokio::time::sleep(std::time::Duration::from_secs(10)).await;
            // The server has closed the first connection meanwhile.
            let mut client = Client::connect(stage.address, token(0)).await?;
            client.send("POST", "/sign-in", &format!("token={}", token(0))).await?;
            pages.push(usual_time(&mut client, "GET", &format!("/projects/{}/jobs", project(0))).await?);
        }
        let ratio = pages[1] / pages[0];
        show(&stage, "the page at 100,000 runs, ms", format_args!("{:.2} = {ratio:.2} × that at 1,000", pages[1]));
    }
    Ok(())
}

async fn usual_time(client: &mut Client, method: &str, path: &str) -> Result<f64> {
    let mut times = Vec::new();
    for _ in 0..51 {
        times.push(client.time(method, path, "", 200).await?);
    }
    Ok(median(times))
}

async fn report_runs(stage: &Stage, runs: std::ops::Range<usize>) -> Result<()> {
    let report = async |bridge: u8| {
        let mut client = Client::connect(stage.address, token(bridge)).await?;
        for nth in runs.clone().skip(bridge.into()).step_by(BRIDGES.into()) {
            let at = Timestamp::from_unix_seconds(1_700_000_000 + 600 * nth as i64);
            let body = json!({
                "bridgeId": Uuid::from_u128(bridge.into()), "state": "succeeded", "at": at, "startedAt": at, "endedAt": at,
                "exitCode": 0, "output": "", "subjectType": "job", "subjectId": Uuid::from_u128(1),
                "labels": { "job": format!("job-{}", nth % JOBS_WITH_RUNS) },
            });
            let path = format!("/api/projects/{}/worker-runs/{}", project(0), Uuid::new_v4());
            client.time("PUT", &path, &body.to_string(), 201).await?;
        }
        anyhow::Ok(())
    };
    try_join_all((0..BRIDGES).map(report)).await.map(drop)
}
