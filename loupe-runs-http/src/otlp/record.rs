//! One log record, as a host's decoder sees it.

use std::{borrow::Cow, fmt};

use loupe_runs::value::Timestamp;
use opentelemetry_proto::tonic::{common::v1::any_value::Value, logs::v1 as logs, resource::v1::Resource};

/// One log record, with the resource that has sent it.
pub struct LogRecord<'a> {
    pub(super) record: logs::LogRecord,
    pub(super) resource: &'a Resource,
}

impl LogRecord<'_> {
    /// An attribute of the record, else of its resource. A number or a boolean is given as text, since exporters differ
    /// in the type that they give one attribute. A list, a map and bytes count as absent.
    pub fn attribute(&self, name: &str) -> Option<Cow<'_, str>> {
        let mut attributes = self.record.attributes.iter().chain(&self.resource.attributes);
        let attribute = attributes.find(|attribute| attribute.key == name)?;
        match attribute.value.as_ref()?.value.as_ref()? {
            Value::StringValue(text) => Some(text.into()),
            Value::IntValue(number) => Some(number.to_string().into()),
            Value::DoubleValue(number) => Some(number.to_string().into()),
            Value::BoolValue(boolean) => Some(boolean.to_string().into()),
            _ => None,
        }
    }

    /// When the record's event happened, or else when the exporter saw it.
    pub fn logged_at(&self) -> Option<Timestamp> {
        // A time of 0 is unknown.
        let times = [self.record.time_unix_nano, self.record.observed_time_unix_nano];
        let nanos = times.into_iter().find(|&nanos| nanos > 0)?;
        Some(Timestamp::from_unix_millis((nanos / 1_000_000).cast_signed()))
    }
}

/// Shows no attribute, since one may hold a prompt.
impl fmt::Debug for LogRecord<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LogRecord").field("logged_at", &self.logged_at()).finish_non_exhaustive()
    }
}
