//! Reads a request's body: first into a JSON tree of bounded size, then into typed values, noting every broken rule.

mod error;
mod json;
mod read;
mod values;

pub use error::{Fault, ReportError, Violation, Violations};
pub(crate) use json::{Json, or_empty_object, parse};
pub(crate) use read::{Node, Read, RulesBetweenFields, read, read_stream};
pub(crate) use values::read_as_text;
