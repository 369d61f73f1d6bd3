//! JSON lists that are serialized item by item as they are sent.

use std::{convert::Infallible, iter};

use axum::{
    body::Body,
    http::header::CONTENT_TYPE,
    response::{IntoResponse, Response},
};
use futures_util::stream;
use loupe_runs::answer::ToolCallPage;
use serde::Serialize;
use serde_json::json;

/// A page of tool calls. It is streamed, since escapes can make the JSON six times as large as the calls.
pub(crate) fn tool_calls_as_json(page: ToolCallPage) -> Response {
    let start = r#"{"calls":["#.to_owned();
    let calls = page.items.into_iter().enumerate().map(|(index, call)| list_item(index, &call));
    let end = format!(r#"],"next":{}}}"#, json!(page.next));

    let chunks = iter::once(start).chain(calls).chain([end]).map(Ok::<_, Infallible>);
    response(Body::from_stream(stream::iter(chunks)))
}

/// The item at `index` of a list, with the comma that goes before it.
pub(super) fn list_item(index: usize, item: &impl Serialize) -> String {
    let item = serde_json::to_string(item).expect("the keys of an answer are text");
    if index == 0 { item } else { format!(",{item}") }
}

pub(super) fn response(body: Body) -> Response {
    ([(CONTENT_TYPE, "application/json")], body).into_response()
}
