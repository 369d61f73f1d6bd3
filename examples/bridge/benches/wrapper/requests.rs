//! The room that a stored request takes, with its part of the run's tally (its sums) and of the view (the copy of the
//! runs in columns).

use std::{fs, os::unix::fs::MetadataExt};

use anyhow::Result;
use loupe_runs::{
    Project, Runs,
    record::{Request, TokenCounts},
    report::{ImportBatch, ImportedRun, StateReport},
    store,
    value::{AccountId, Count, MicroUsd, ProjectId, RunKey, State, Subject, SubjectId, Timestamp},
};
use loupe_runs_redb::RedbStore;

use crate::Bench;

const REQUESTS: u32 = 240_000;

pub(crate) async fn run(bench: &Bench) -> Result<()> {
    for in_a_run in [12, 100, 1000] {
        let runs = REQUESTS / in_a_run;
        let bytes = stored_bytes(bench, runs, in_a_run).await?.saturating_sub(stored_bytes(bench, runs, 0).await?);
        println!("a request, in runs of {in_a_run}: {} bytes of a redb file", bytes / u64::from(REQUESTS));
    }
    Ok(())
}

/// The size of a redb file with `count` runs of `in_a_run` requests each. The file is a copy, since one that took the
/// reports would have free pages.
async fn stored_bytes(bench: &Bench, count: u32, in_a_run: u32) -> Result<u64> {
    let memory = std::sync::Arc::new(store::MemoryStore::new());
    let runs = Runs::new(std::sync::Arc::clone(&memory));
    let project = Project::new(ProjectId::random(), AccountId::random(), "Requests");
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..count {
        runs.reports().import(&project, &ImportBatch::new([made_up_run(&mut random, in_a_run)?])).await?;
    }
    // The fold writes the view.
    runs.fold().await?;

    let path = bench.folder.path().join("requests.redb");
    store::copy(&*memory, &RedbStore::open(&path)?, |_progress| ()).await?;
    // Only the blocks that are in use count. Each has 512 bytes.
    let bytes = fs::metadata(&path)?.blocks() * 512;
    fs::remove_file(path)?;
    Ok(bytes)
}

/// A run of `count` requests, which come every 2 to 30 seconds, with ids like Anthropic's.
fn made_up_run(random: &mut fastrand::Rng, count: u32) -> Result<ImportedRun> {
    let mut millis = 1_780_000_000_000 + random.i64(0..86_400_000);
    let mut context = 20_000;
    let mut requests = Vec::new();
    for seq in 1..=count {
        millis += random.i64(2000..30_000);
        let written = random.u64(100..3000);
        let tokens = TokenCounts::new(random.u64(1..40), random.u64(20..1500)).cache_read(context).cache_write(written);
        context = (context + written) % 400_000;
        let mut request =
            Request::new(seq.try_into()?, Timestamp::from_unix_millis(millis), "claude-opus-5-5".parse()?, tokens);
        let id: String = std::iter::repeat_with(|| random.alphanumeric()).take(20).collect();
        request.id = Some(format!("req_011C{id}").parse()?);
        request.cache_write_1h = Count::new(written);
        request.cost = Some(MicroUsd::new(random.u64(5000..300_000)));
        requests.push(request);
    }
    let session = Subject::new("session".parse()?, SubjectId::random(), None)?;
    let report =
        StateReport::builder(ImportedRun::BRIDGE, session, State::Stopped, Timestamp::from_unix_millis(millis));
    Ok(ImportedRun::new(RunKey::random(), report.build()?)?.with_requests(requests))
}
