//! The part of a report's cost that no store and no transport can save: parsing it, and deciding what it changes.

#![expect(clippy::unwrap_used, reason = "a benchmark of a failure would mislead")]

use std::{hint::black_box, sync::Arc};

use async_trait::async_trait;
use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use loupe_runs::{
    Project, Runs,
    report::{StateReport, ToolCallBatch},
    store::{ChangeSet, Commit, Key, MemoryStore, Scan, Snapshot, Store, StoreError, Stored},
    value::{AccountId, ProjectId, RunKey},
};
use serde_json::{Value, json};

const STATES: [&str; 3] = ["queued", "running", "succeeded"];

/// The body of a typical report of `state`.
fn body(state: &str) -> Vec<u8> {
    let mut report = json!({
        "state": state, "at": "2026-09-13T10:00:00+00:00", "bridgeId": "0199a0e2-9d4c-7c5e-9f2a-3b1c6d7e8f90",
        "subjectType": "card", "subjectId": "0199a0e2-b1f3-7a44-9c11-2d3e4f506172", "cardNumber": 42,
        "workKind": "implement", "ruleId": "implement-on-entry", "harness": "claude-code", "model": "claude-opus-5-5",
    });
    if state != "queued" {
        report["sessionId"] = "5f0c2b1e-8d4a-4c3b-9e2f-1a0b3c4d5e6f".into();
        report["startedAt"] = "2026-09-13T10:00:00+00:00".into();
    }
    if state == "succeeded" {
        report["endedAt"] = "2026-09-13T10:05:00+00:00".into();
        report["exitCode"] = 0.into();
        report["output"] = "Implemented the card and opened a pull request. All checks pass.".into();
        report["usage"] = json!({"source": "reported", "models": {"claude-opus-5-5": {
            "inputTokens": 1200, "outputTokens": 340, "cacheReadTokens": 56000, "cacheWriteTokens": 7800,
            "costUsd": 0.4321,
        }}});
    }
    report.to_string().into_bytes()
}

/// Times the parsing of each state's report, and of a full batch of tool calls.
fn parse(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("parse");
    for state in STATES {
        let body = body(state);
        group.throughput(Throughput::Bytes(body.len() as u64));
        group.bench_function(state, |bencher| bencher.iter(|| StateReport::from_json(black_box(&body)).unwrap()));
    }

    let call = |seq| {
        json!({
            "seq": seq, "tool": "Bash", "kind": "shell", "startedAt": "2026-10-06T14:12:03.120Z", "durationMs": 840,
            "isError": false, "inSubagent": false, "signatures": ["git status"],
        })
    };
    let body = json!({"calls": (1..=500).map(call).collect::<Value>()}).to_string().into_bytes();
    group.throughput(Throughput::Bytes(body.len() as u64));
    group.bench_function("500 tool calls", |bencher| {
        bencher.iter(|| ToolCallBatch::from_json(black_box(&body)).unwrap())
    });
}

/// Times the decision on each report of a run's life. Each report meets the run as the reports before it left it.
fn decide(criterion: &mut Criterion) {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    let project = Project::new(ProjectId::random(), AccountId::random(), "Website");
    let key = RunKey::random();
    let memory = Arc::new(MemoryStore::new());
    let writing = Runs::new(memory.clone());
    let frozen = Runs::new(Frozen(memory));

    let mut group = criterion.benchmark_group("decide");
    let cases = [("queued", "queued"), ("running", "running"), ("succeeded", "succeeded"), ("a repeat", "succeeded")];
    for (name, state) in cases {
        let report = StateReport::from_json(&body(state)).unwrap();
        let send = |runs: &Runs| runtime.block_on(runs.report_state(&project, key, black_box(&report))).unwrap();
        group.bench_function(name, |bencher| bencher.iter(|| send(&frozen)));
        // Only this send is stored, which moves the run on for the next case.
        send(&writing);
    }
}

/// Reads a store and drops all writes, so that the same decision can be made again and again.
struct Frozen<S>(S);

#[async_trait]
impl<S: Store> Store for Frozen<S> {
    async fn get(&self, keys: &[Key]) -> Result<Vec<Option<Stored>>, StoreError> {
        self.0.get(keys).await
    }

    async fn scan(&self, scan: &Scan) -> Result<Vec<Stored>, StoreError> {
        self.0.scan(scan).await
    }

    async fn commit(&self, changes: ChangeSet) -> Result<Commit, StoreError> {
        black_box(changes);
        Ok(Commit::Applied)
    }

    async fn snapshot(&self) -> Result<Snapshot, StoreError> {
        self.0.snapshot().await
    }

    async fn erase_deleted(&self) -> Result<(), StoreError> {
        Ok(())
    }
}

criterion_group!(benches, parse, decide);
criterion_main!(benches);
