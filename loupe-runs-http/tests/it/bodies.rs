//! Bodies as people save them, and bodies that are too large, too deep or too slow.

use std::{
    convert::Infallible,
    pin::Pin,
    task::{Context, Poll},
    time::Duration,
};

use axum::body::{Body, Bytes, HttpBody};
use futures_util::{StreamExt, stream};
use hyper::body::{Frame, SizeHint};
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::host::{Host, RUN, report, request};

const MIB: usize = 1 << 20;

/// A body that states its length and must not be read.
struct LengthOnly(usize);

impl HttpBody for LengthOnly {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        panic!("the body was read")
    }

    fn size_hint(&self) -> SizeHint {
        SizeHint::with_exact(self.0 as u64)
    }
}

/// A body that never ends: `bytes` of white space at once, and again after each `pause`.
fn endless(bytes: usize, pause: Duration) -> Body {
    let chunk = Bytes::from(vec![b' '; bytes]);
    let pauses = stream::iter([Duration::ZERO]).chain(stream::repeat(pause)).then(sleep);
    Body::from_stream(pauses.map(move |()| Ok::<_, Infallible>(chunk.clone())))
}

#[tokio::test]
async fn a_body_gives_the_same_run_however_it_was_saved() {
    let clean = serde_json::to_string_pretty(&report("succeeded")).unwrap();
    let windows_style = format!("\u{feff}{}\r\n", clean.replace('\n', "\r\n"));
    let mut stored = Vec::new();
    for body in [
        clean.clone().into_bytes(),
        windows_style.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        windows_style.into_bytes(),
        clean.replace("2026-09-13T10:00:00Z", "2026-09-13 12:00:00.999+0200").into_bytes(),
        clean.replace("0199a0e2", "0199A0E2").into_bytes(),
    ] {
        let host = Host::new();
        assert_eq!(host.send(request("PUT", RUN, "owner"), body).await.status, 201);
        let mut run = host.get(RUN).await.1;
        for random_key in ["id", "series", "projectId"] {
            run[random_key] = Value::Null;
        }
        stored.push(run);
    }
    assert_eq!(stored[0]["output"], "Готово 完了");
    assert!(stored.iter().all(|run| *run == stored[0]), "{stored:#?}");
}

#[tokio::test]
async fn a_body_that_cannot_be_read_names_the_cause() {
    let host = Host::new();
    for (body, cause) in [
        (b"{\"output\": \"caf\xe9\"}".to_vec(), "UTF-8"),
        (b"{\"a\": 1,}".to_vec(), "trailing comma"),
        (format!("{{\"a\":{}", "[".repeat(100_000)).into_bytes(), "recursion limit"),
    ] {
        let answer = host.send(request("PUT", RUN, "owner"), body).await;
        assert!(answer.status == 400 && answer.json["detail"].as_str().unwrap().contains(cause), "{}", answer.json);
    }
}

#[tokio::test]
async fn no_body_is_read_for_a_wrong_token_or_past_its_limit() {
    let host = Host::new();
    let calls = format!("{RUN}/tool-calls");
    let heartbeat = format!("/api/bridges/{}/heartbeat", crate::host::ID);
    for (path, token, bytes, status) in [
        (&*calls, "unknown", 10, 401),
        // Each of these is one byte over its route's limit.
        (RUN, "owner", MIB + 1, 413),
        (&heartbeat, "owner", 8 * MIB + 1, 413),
        (&calls, "owner", 80 * MIB + 1, 413),
    ] {
        assert_eq!(host.send(request("PUT", path, token), Body::new(LengthOnly(bytes))).await.status, status, "{path}");
    }
    assert_eq!(host.send(request("PUT", RUN, "owner"), endless(MIB / 2, Duration::ZERO)).await.status, 413);
}

#[tokio::test(start_paused = true)]
async fn a_body_that_trickles_is_a_408() {
    let answer = Host::new().send(request("PUT", RUN, "owner"), endless(1, Duration::from_secs(1)));
    assert_eq!(answer.await.status, 408);
}

#[tokio::test(start_paused = true)]
async fn a_second_large_body_waits_for_memory_while_reports_get_through() {
    let host = Host::new();
    let calls = format!("{RUN}/tool-calls");
    // Memory is budgeted by classes of size, so a report does not wait behind a batch. A request that has waited 10 s
    // for its memory gets 503.
    let large = || host.send(request("PUT", &calls, "owner"), endless(2 * MIB, Duration::from_secs(20)));
    let first = tokio::spawn(large());
    sleep(Duration::from_secs(1)).await;

    assert_eq!(host.put(RUN, report("queued")).await.0, 201);
    assert_eq!(large().await.status, 503);

    first.abort();
    let padded = format!("{}{}", json!({ "calls": [] }), " ".repeat(2 * MIB));
    assert_eq!(host.send(request("PUT", &calls, "owner"), padded).await.status, 200);
}

#[tokio::test(start_paused = true)]
async fn one_token_cannot_take_the_memory_of_another() {
    let host = Host::new();
    let stalled = || host.send(request("PUT", RUN, "owner"), endless(1, Duration::from_secs(1)));
    let _flood: Vec<_> = (0..500).map(|_| tokio::spawn(stalled())).collect();
    sleep(Duration::from_secs(1)).await;
    let began = tokio::time::Instant::now();
    assert_eq!(host.send(request("PUT", RUN, "second"), report("queued").to_string()).await.status, 201);
    assert_eq!(began.elapsed(), Duration::ZERO);
}

#[tokio::test]
async fn a_batch_that_is_parsed_as_it_comes_gets_the_same_answers() {
    let host = Host::new();
    let path = format!("{RUN}/tool-calls");
    host.put(RUN, report("queued")).await;
    let call = r#"{"seq":1,"tool":"é\n","startedAt":"2026-09-13T10:00:00Z","inSubagent":false,"signatures":[]}"#;
    // The body is `start`, so many MiB of spaces, and then `end` one byte at a time.
    let send = async |start: &str, padding_mib: usize, end: &str| {
        let mut chunks = vec![Bytes::from(start.to_owned())];
        chunks.extend(vec![Bytes::from(" ".repeat(MIB)); padding_mib]);
        chunks.extend(end.bytes().map(|byte| Bytes::from(vec![byte])));
        let body = Body::from_stream(stream::iter(chunks).map(Ok::<_, Infallible>));
        let answer = host.send(request("PUT", &path, "owner"), body).await;
        (answer.status, answer.json["stored"].as_u64())
    };
    // A batch of over 4 MiB is parsed as it comes.
    assert_eq!(send("\u{feff}{", 5, &format!(r#""calls":[{call}]}}"#)).await, (200, Some(1)));
    assert_eq!(host.get(&path).await.1["calls"][0]["tool"], "é\n");
    assert_eq!(send("{", 5, "}").await, (422, None));
    assert_eq!(send("{", 5, "").await, (400, None));
    // A body that is both broken and over the limit of 80 MiB is refused for its length.
    assert_eq!(send("]", 80, "").await, (413, None));
}
