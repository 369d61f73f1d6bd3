//! The two encodings of OTLP/HTTP.
//!
//! A post is taken apart down to its records, and each is decoded alone. So a bad record does not spoil the others,
//! and only one decoded record is in memory at a time, where it can take 30 times its encoded size.

use axum::{
    Json,
    http::{
        HeaderMap, HeaderValue, StatusCode,
        header::{CONTENT_LENGTH, CONTENT_TYPE},
    },
    response::{IntoResponse, Response},
};
use opentelemetry_proto::tonic::{
    collector::logs::v1::{ExportLogsPartialSuccess, ExportLogsServiceResponse},
    resource::v1::Resource,
};
use prost::{
    DecodeError, Message,
    encoding::{DecodeContext, WireType, decode_key, decode_varint, skip_field},
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{json, value::RawValue};

use super::{record::LogRecord, rejected::Rejected};
use crate::{ApiError, memory::MIB, request::body::has_media_type};

const PROTOBUF: &str = "application/x-protobuf";
const MAX_RECORD_BYTES: usize = MIB;
/// The most records in a post. By default an exporter sends at most 512, and a collector 8,192.
const MAX_RECORDS: usize = 50_000;
/// A resource's attributes are cut to this number, since the decoder searches them again for each record.
const MAX_RESOURCE_ATTRIBUTES: usize = 256;

/// A callback that gets each record, or the reason why it cannot be read.
type OnRecord<'a> = dyn FnMut(Result<LogRecord<'_>, &'static str>) + 'a;

#[derive(Clone, Copy)]
pub(super) enum Encoding {
    Json,
    Protobuf,
}

/// `google.rpc.Status`, the body of a refusal.
#[derive(Message, Serialize)]
struct Status {
    #[prost(string, tag = "2")]
    message: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "an object")]
struct JsonRequest<'a> {
    #[serde(borrow)]
    resource_logs: Option<Vec<JsonResource<'a>>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct JsonResource<'a> {
    #[serde(borrow)]
    resource: Option<&'a RawValue>,
    #[serde(borrow)]
    scope_logs: Option<Vec<JsonScope<'a>>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct JsonScope<'a> {
    #[serde(borrow)]
    log_records: Option<Vec<&'a RawValue>>,
}

/// The numbers of the protobuf fields that lead to the records.
mod field {
    pub(super) const RESOURCE_LOGS: u32 = 1;
    pub(super) const RESOURCE: u32 = 1;
    pub(super) const SCOPE_LOGS: u32 = 2;
    pub(super) const LOG_RECORDS: u32 = 2;
}

impl Encoding {
    /// The encoding that the `Content-Type` names.
    pub(super) fn of(headers: &HeaderMap) -> Option<Self> {
        if has_media_type(headers, PROTOBUF) {
            Some(Self::Protobuf)
        } else if has_media_type(headers, "application/json") {
            Some(Self::Json)
        } else {
            None
        }
    }

    /// Calls `on_record` for each record of `body`. It fails if the structure around the records cannot be read, or if
    /// there are too many.
    pub(super) fn for_each_record(self, body: &[u8], on_record: &mut OnRecord<'_>) -> Result<(), ApiError> {
        let mut count = 0;
        let on_encoded_record = |resource: &Resource, bytes: &[u8]| {
            count += 1;
            if count > MAX_RECORDS {
                let detail = format!("the body has over {MAX_RECORDS} records");
                return Err(ApiError::problem(StatusCode::PAYLOAD_TOO_LARGE, detail));
            }
            on_record(self.decode(bytes).map(|record| LogRecord { record, resource }));
            Ok(())
        };

        match self {
            Self::Json => split_json(body, on_encoded_record),
            Self::Protobuf => split_protobuf(body, on_encoded_record),
        }
    }

    /// The response to a post that was taken, in whole or in part.
    pub(super) fn success(self, rejected: &Rejected) -> Response {
        let mut partial_success = None;
        if rejected.count > 0 {
            partial_success = Some(ExportLogsPartialSuccess {
                rejected_log_records: rejected.count.try_into().unwrap_or(i64::MAX),
                error_message: rejected.message.clone(),
            });
        }
        match (self, partial_success) {
            (Self::Json, None) => Json(json!({})).into_response(),
            (Self::Json, Some(partial_success)) => Json(json!({ "partialSuccess": partial_success })).into_response(),
            (Self::Protobuf, partial_success) => {
                let response = ExportLogsServiceResponse { partial_success };
                ([(CONTENT_TYPE, PROTOBUF)], response.encode_to_vec()).into_response()
            }
        }
    }

    /// The API's refusal with its status and headers, and with the body that OTLP asks for.
    pub(super) fn failure(self, error: ApiError) -> Response {
        let status = Status { message: error.to_string() };
        let (mut head, _) = error.into_response().into_parts();
        head.headers.remove(CONTENT_LENGTH);
        match self {
            Self::Json => (head, Json(status)).into_response(),
            Self::Protobuf => {
                head.headers.insert(CONTENT_TYPE, HeaderValue::from_static(PROTOBUF));
                (head, status.encode_to_vec()).into_response()
            }
        }
    }

    /// A resource only adds labels. So one that cannot be read counts as empty, and its records are still taken.
    fn decode_resource(self, bytes: Option<&[u8]>) -> Resource {
        let Some(bytes) = bytes else { return Resource::default() };
        let mut resource: Resource = self.decode(bytes).unwrap_or_default();
        resource.attributes.truncate(MAX_RESOURCE_ATTRIBUTES);
        resource
    }

    fn decode<T: Message + Default + DeserializeOwned>(self, bytes: &[u8]) -> Result<T, &'static str> {
        if bytes.len() > MAX_RECORD_BYTES {
            return Err("it is over 1 MiB");
        }
        let decoded = match self {
            Self::Json => serde_json::from_slice(bytes).ok(),
            Self::Protobuf => T::decode(bytes).ok(),
        };
        decoded.ok_or("it is no log record of OTLP")
    }
}

/// Calls `on_record` with the resource and the undecoded bytes of each record of a JSON body.
fn split_json(
    body: &[u8],
    mut on_record: impl FnMut(&Resource, &[u8]) -> Result<(), ApiError>,
) -> Result<(), ApiError> {
    let text = String::from_utf8_lossy(body);
    let request: JsonRequest<'_> = serde_json::from_str(&text).map_err(not_json)?;
    for logs in request.resource_logs.unwrap_or_default() {
        let resource = Encoding::Json.decode_resource(logs.resource.map(|raw| raw.get().as_bytes()));
        for scope in logs.scope_logs.unwrap_or_default() {
            for record in scope.log_records.unwrap_or_default() {
                on_record(&resource, record.get().as_bytes())?;
            }
        }
    }
    Ok(())
}

/// Calls `on_record` with the resource and the undecoded bytes of each record of a protobuf body.
fn split_protobuf(
    mut body: &[u8],
    mut on_record: impl FnMut(&Resource, &[u8]) -> Result<(), ApiError>,
) -> Result<(), ApiError> {
    while let Some(mut logs) = next_field(&mut body, field::RESOURCE_LOGS)? {
        // Fields come in any order, so the search for the resource must not move `logs` on.
        let mut lookahead = logs;
        let resource = Encoding::Protobuf.decode_resource(next_field(&mut lookahead, field::RESOURCE)?);
        while let Some(mut scope) = next_field(&mut logs, field::SCOPE_LOGS)? {
            while let Some(record) = next_field(&mut scope, field::LOG_RECORDS)? {
                on_record(&resource, record)?;
            }
        }
    }
    Ok(())
}

/// Finds the next field of `message` with this `number`, which must hold a nested message. It returns the bytes of the
/// nested message, and moves `message` past them.
fn next_field<'a>(message: &mut &'a [u8], number: u32) -> Result<Option<&'a [u8]>, ApiError> {
    while !message.is_empty() {
        let (field_number, wire_type) = decode_key(message).map_err(not_protobuf)?;
        let mut value = *message;
        skip_field(wire_type, field_number, message, DecodeContext::default()).map_err(not_protobuf)?;
        if field_number == number {
            prost::encoding::check_wire_type(WireType::LengthDelimited, wire_type).map_err(not_protobuf)?;
            // This skips the length that comes before the nested message.
            decode_varint(&mut value).map_err(not_protobuf)?;
            return Ok(Some(&value[..value.len() - message.len()]));
        }
    }
    Ok(None)
}

fn not_protobuf(cause: DecodeError) -> ApiError {
    ApiError::problem(StatusCode::BAD_REQUEST, format!("the body is no request of OTLP: {cause}"))
}

/// The parser's own message is left out, since it may quote the body.
fn not_json(cause: serde_json::Error) -> ApiError {
    let fault = if cause.is_data() { "has another shape" } else { "is not JSON" };
    let place = format!("line {}, column {}", cause.line(), cause.column());
    ApiError::problem(StatusCode::BAD_REQUEST, format!("the body is no request of OTLP: it {fault} at {place}"))
}
