//! What the periodic pass that looks for missed jobs costs with many jobs that are not due, and what their page costs
//! with a long history.

use std::{ops::Range, time::Duration};

use anyhow::Result;
use futures_util::future::try_join_all;
use loupe_runs::value::Timestamp;
use serde_json::json;
use uuid::Uuid;

use crate::{
    Bench,
    client::Client,
    figures::show,
    stage::{Backend, Stage},
    traffic::{BRIDGES, project, token},
};

const ROUNDS: usize = 51;
const JOBS_WITH_RUNS: usize = 10;

pub(crate) async fn run(bench: &Bench, stores: &[Backend]) -> Result<()> {
    for &backend in stores {
        let stage = Stage::start(bench, backend, 0).await?;
        let mut client = stage.client().await?;

        let at_few = time_pass(&mut client, 0..100).await?;
        let at_many = time_pass(&mut client, 100..10_000).await?;
        let ratio = at_many / at_few;
        show(&stage, "the pass at 10,000 jobs, ms", format_args!("{at_many:.2} = {ratio:.2} × that at 100"));

        let at_few = time_page(&stage, 0..1000).await?;
        let at_many = time_page(&stage, 1000..100_000).await?;
        let ratio = at_many / at_few;
        show(&stage, "the page at 100,000 runs, ms", format_args!("{at_many:.2} = {ratio:.2} × that at 1,000"));
    }
    Ok(())
}

/// Adds the jobs with these numbers, and returns the milliseconds that the pass then takes.
async fn time_pass(client: &mut Client, new_jobs: Range<usize>) -> Result<f64> {
    for nth in new_jobs {
        let path = format!("/api/projects/{}/jobs/job-{nth}", project(1));
        // The job is due only on 29 February.
        client.time("PUT", &path, r#"{"cron": "0 3 29 2 *"}"#, 200).await?;
    }
    client.median_ms("POST", "/admin/tasks/check-jobs", "", ROUNDS).await
}

/// Adds the runs with these numbers, and returns the milliseconds that the page of jobs then takes.
async fn time_page(stage: &Stage, new_runs: Range<usize>) -> Result<f64> {
    report_runs(stage, new_runs).await?;
    // The fold, which copies changed runs into the view that the page reads, runs every 2 s.
    tokio::time::sleep(Duration::from_secs(10)).await;
    // This takes a new connection, since the server has closed an idle one meanwhile.
    let mut client = stage.client().await?;
    client.sign_in().await?;
    client.median_ms("GET", &format!("/projects/{}/jobs", project(0)), "", ROUNDS).await
}

async fn report_runs(stage: &Stage, runs: Range<usize>) -> Result<()> {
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
    try_join_all((0..BRIDGES).map(report)).await?;
    Ok(())
}
