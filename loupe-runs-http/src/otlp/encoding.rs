//! The two encodings of OTLP/HTTP.
//!
//! A post is taken apart down to its records, and each is decoded alone. So a bad one costs only itself, and no more than
//! one is in memory, where it can take 30 times its bytes.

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

use super::{LogRecord, Refused};
use crate::{ApiError, body::has_media_type, room::MIB};

const PROTOBUF: &str = "application/x-protobuf";
const LARGEST_RECORD: usize = MIB;
/// An exporter sends 512 at most by default, and a collector 8,192.
const MOST_RECORDS: usize = 50_000;
/// Each record's decoder looks through its resource's attributes.
const MOST_ATTRIBUTES_OF_A_RESOURCE: usize = 256;

/// Gets each record, or why it cannot be read.
type Visit<'a> = dyn FnMut(Result<LogRecord<'_>, &'static str>) + 'a;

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

/// The numbers of the fields of protobuf that lead to the records.
mod field {
    pub(super) const RESOURCE_LOGS: u32 = 1;
    pub(super) const RESOURCE: u32 = 1;
    pub(super) const SCOPE_LOGS: u32 = 2;
    pub(super) const LOG_RECORDS: u32 = 2;
}

impl Encoding {
    pub(super) fn of(headers: &HeaderMap) -> Option<Self> {
        if has_media_type(headers, PROTOBUF) {
            Some(Self::Protobuf)
        } else if has_media_type(headers, "application/json") {
            Some(Self::Json)
        } else {
            None
        }
    }

    pub(super) fn for_each_record(self, body: &[u8], visit: &mut Visit<'_>) -> Result<(), ApiError> {
        let mut count = 0;
        let mut take = |resource: &Resource, record: &[u8]| {
            count += 1;
            if count > MOST_RECORDS {
                let detail = format!("the body has over {MOST_RECORDS} records");
                return Err(ApiError::problem(StatusCode::PAYLOAD_TOO_LARGE, detail));
            }
            visit(self.decode(record).map(|record| LogRecord { record, resource }));
            Ok(())
        };

        match self {
            Self::Json => {
                let text = String::from_utf8_lossy(body);
                let request: JsonRequest<'_> = serde_json::from_str(&text).map_err(not_json)?;
                for logs in request.resource_logs.unwrap_or_default() {
                    let resource = self.resource(logs.resource.map(|raw| raw.get().as_bytes()));
                    for scope in logs.scope_logs.unwrap_or_default() {
                        for record in scope.log_records.unwrap_or_default() {
                            take(&resource, record.get().as_bytes())?;
                        }
                    }
                }
            }
            Self::Protobuf => {
                let mut request = body;
                while let Some(mut logs) = next_field(&mut request, field::RESOURCE_LOGS)? {
                    let resource = self.resource(next_field(&mut &*logs, field::RESOURCE)?);
                    while let Some(mut scope) = next_field(&mut logs, field::SCOPE_LOGS)? {
                        while let Some(record) = next_field(&mut scope, field::LOG_RECORDS)? {
                            take(&resource, record)?;
                        }
                    }
                }
            }
        }
        Ok(())
    }

    /// A resource only adds labels, so records count also where it cannot be read.
    fn resource(self, bytes: Option<&[u8]>) -> Resource {
        let mut resource: Resource = bytes.and_then(|bytes| self.decode(bytes).ok()).unwrap_or_default();
        resource.attributes.truncate(MOST_ATTRIBUTES_OF_A_RESOURCE);
        resource
    }

    fn decode<T: Message + Default + DeserializeOwned>(self, bytes: &[u8]) -> Result<T, &'static str> {
        if bytes.len() > LARGEST_RECORD {
            return Err("it is over 1 MiB");
        }
        let decoded = match self {
            Self::Json => serde_json::from_slice(bytes).ok(),
            Self::Protobuf => T::decode(bytes).ok(),
        };
        decoded.ok_or("it is no log record of OTLP")
    }

    pub(super) fn success(self, refused: &Refused) -> Response {
        let partial = (refused.count > 0).then(|| ExportLogsPartialSuccess {
            rejected_log_records: refused.count.try_into().unwrap_or(i64::MAX),
            error_message: refused.reason.clone(),
        });
        match (self, partial) {
            (Self::Json, None) => Json(json!({})).into_response(),
            (Self::Json, Some(partial)) => Json(json!({ "partialSuccess": partial })).into_response(),
            (Self::Protobuf, partial_success) => {
                let answer = ExportLogsServiceResponse { partial_success };
                ([(CONTENT_TYPE, PROTOBUF)], answer.encode_to_vec()).into_response()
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
}

/// Moves `message` past its next field with this number, which must hold a message, and returns that.
fn next_field<'a>(message: &mut &'a [u8], number: u32) -> Result<Option<&'a [u8]>, ApiError> {
    while !message.is_empty() {
        let (found, wire_type) = decode_key(message).map_err(not_protobuf)?;
        let mut field = *message;
        skip_field(wire_type, found, message, DecodeContext::default()).map_err(not_protobuf)?;
        if found == number {
            prost::encoding::check_wire_type(WireType::LengthDelimited, wire_type).map_err(not_protobuf)?;
            decode_varint(&mut field).map_err(not_protobuf)?;
            return Ok(Some(&field[..field.len() - message.len()]));
        }
    }
    Ok(None)
}

fn not_protobuf(cause: DecodeError) -> ApiError {
    ApiError::problem(StatusCode::BAD_REQUEST, format!("the body is no request of OTLP: {cause}"))
}

/// The parser's own message may quote the body.
fn not_json(cause: serde_json::Error) -> ApiError {
    let fault = if cause.is_data() { "has another shape" } else { "is not JSON" };
    let place = format!("line {}, column {}", cause.line(), cause.column());
    ApiError::problem(StatusCode::BAD_REQUEST, format!("the body is no request of OTLP: it {fault} at {place}"))
}
