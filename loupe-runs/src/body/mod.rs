//! Reading a request's body: a JSON tree of bounded size, and typed values from it with every broken rule noted.

mod error;
mod json;
mod read;

pub use error::{Fault, ReportError, Violation, Violations};
pub(crate) use json::{Json, or_empty_object, parse};
pub(crate) use read::{Between, Node, Read, read, read_as_text, read_stream};
