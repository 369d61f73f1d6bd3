//! Request events a second that the receiver of OpenTelemetry takes, against state reports on the same server.

use std::time::Instant;

use anyhow::Result;
use futures_util::future::try_join_all;
use loupe_runs::value::Timestamp;
use opentelemetry_proto::tonic::{
    collector::logs::v1::ExportLogsServiceRequest,
    common::v1::{AnyValue, KeyValue, any_value::Value},
    logs::v1::{LogRecord, ResourceLogs, ScopeLogs},
};
use prost::Message;
use uuid::Uuid;

use crate::{
    Bench, Stages,
    client::Client,
    figures::{median, show},
    reporting::report,
    stage::Stage,
    traffic::{BRIDGES, PROJECTS, project, token},
};

const REQUESTS_IN_A_PROMPT: usize = 20;
const PROMPTS_IN_A_SESSION: usize = 10;
/// The placeholder in a post that a session's id replaces before the post is sent. It is as long as a UUID.
const SESSION_PLACEHOLDER: &str = "SESSION-SESSION-SESSION-SESSION-SESS";

/// A post of Claude Code: for each request it has three other records.
#[derive(Clone, Copy)]
struct Shape {
    name: &'static str,
    is_json: bool,
    requests: usize,
}

/// The agent posts every 5 s, which is one request as a rule. A collector gathers more.
const SHAPES: [Shape; 3] = [
    Shape { name: "protobuf, 1 request", is_json: false, requests: 1 },
    Shape { name: "JSON, 1 request", is_json: true, requests: 1 },
    Shape { name: "protobuf, 4 requests", is_json: false, requests: 4 },
];

pub(crate) async fn run(bench: &Bench, stages: &mut [Stages]) -> Result<()> {
    for Stages { usual, .. } in stages {
        for shape in SHAPES {
            let posts = posts_of_a_session(shape)?;
            let mut rates = Vec::new();
            let mut ratios = Vec::new();
            for _ in 0..bench.rounds {
                let reports = report(usual, BRIDGES, bench.period).await?.per_second;
                let requests = posts_per_second(bench, usual, shape, &posts).await? * shape.requests as f64;
                rates.push(requests);
                ratios.push(requests / reports);
            }
            let what = format!("requests/s: {}, {} bytes", shape.name, posts[1].len());
            show(&usual, &what, format_args!("{:.0} = {:.2} × reports", median(rates), median(ratios)));
        }
    }
    Ok(())
}

async fn posts_per_second(bench: &Bench, stage: &Stage, shape: Shape, posts: &[Vec<u8>]) -> Result<f64> {
    let placeholders: Vec<Vec<usize>> =
        posts.iter().map(|post| memchr::memmem::find_iter(post, SESSION_PLACEHOLDER).collect()).collect();
    let began = Instant::now();
    let send = async |number: u8| {
        let mut client = Client::connect(stage.address, token(number)).await?;
        client.headers = format!("Loupe-Project: {}\r\n", project(number % PROJECTS));
        client.format = if shape.is_json { "json" } else { "x-protobuf" };
        let mut count = 0;
        loop {
            let session = Uuid::new_v4().to_string();
            for (post, offsets) in posts.iter().zip(&placeholders) {
                if began.elapsed() >= bench.period {
                    return anyhow::Ok(count);
                }
                let mut body = post.clone();
                for &offset in offsets {
                    body[offset..offset + SESSION_PLACEHOLDER.len()].copy_from_slice(session.as_bytes());
                }
                let status = client.send("POST", "/v1/logs", &body).await?;
                // An answer that rejects no record is empty, or `{}`.
                anyhow::ensure!(status == 200 && client.text().len() <= 2, "{status} {}", client.text());
                count += 1;
            }
        }
    };
    let counts: Vec<u32> = try_join_all((0..BRIDGES).map(send)).await?;
    Ok(f64::from(counts.iter().sum::<u32>()) / began.elapsed().as_secs_f64())
}

fn posts_of_a_session(shape: Shape) -> Result<Vec<Vec<u8>>> {
    let mut posts = Vec::new();
    let mut records = Vec::new();
    for nth in 0..PROMPTS_IN_A_SESSION * REQUESTS_IN_A_PROMPT {
        if nth % REQUESTS_IN_A_PROMPT == 0 {
            records.push(record("user_prompt", nth, &[("message.uuid", Uuid::new_v4().to_string())]));
        }
        let counts = [
            ("request_id", format!("req_{nth:024}")),
            ("model", "claude-haiku-4-5".to_owned()),
            ("input_tokens", "40".to_owned()),
            ("output_tokens", "150".to_owned()),
            ("cache_read_tokens", (15_000 + nth * 500).to_string()),
            ("cache_creation_tokens", "500".to_owned()),
            ("cost_usd_micros", "3000".to_owned()),
        ];
        records.push(record("api_request", nth, &counts));
        records.extend(["assistant_response", "tool_decision", "tool_result"].map(|name| record(name, nth, &[])));

        if (nth + 1) % shape.requests == 0 {
            let scope = ScopeLogs { log_records: std::mem::take(&mut records), ..ScopeLogs::default() };
            let resource_logs = vec![ResourceLogs { scope_logs: vec![scope], ..ResourceLogs::default() }];
            let post = ExportLogsServiceRequest { resource_logs };
            posts.push(if shape.is_json { serde_json::to_vec(&post)? } else { post.encode_to_vec() });
        }
    }
    Ok(posts)
}

/// A record of the event `name` for the `nth` request. It has as many attributes as the agent's,
/// most of which nobody reads.
fn record(name: &str, nth: usize, own: &[(&str, String)]) -> LogRecord {
    let mut attributes = vec![
        attribute("event.name", name),
        attribute("session.id", SESSION_PLACEHOLDER),
        attribute("prompt.id", &format!("prompt-{:029}", nth / REQUESTS_IN_A_PROMPT)),
        attribute("event.timestamp", &Timestamp::from_unix_seconds(1_790_000_000 + 5 * nth as i64).to_string()),
    ];
    attributes.extend(own.iter().map(|(key, value)| attribute(key, value)));
    attributes.extend((0..15).map(|index| attribute(&format!("other.attribute.{index}"), "a made-up value")));
    LogRecord { attributes, ..LogRecord::default() }
}

fn attribute(key: &str, text: &str) -> KeyValue {
    let value = AnyValue { value: Some(Value::StringValue(text.to_owned())) };
    KeyValue { key: key.to_owned(), value: Some(value), ..KeyValue::default() }
}
