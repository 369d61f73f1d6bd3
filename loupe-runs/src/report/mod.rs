//! What a bridge reports.
//!
//! A report comes either from a request's body, through its `from_json`, or from Rust, through its constructor or
//! builder. The rules of its values hold either way, and `from_json` lists every broken rule at once. Only `from_json`
//! limits the length of a list, such as to 500 tool calls, and the size of a pool.
//!
//! A bridge in Rust builds its reports the same way, and sends them as JSON: each one's serde form is its body.

mod admission;
mod budget;
mod command_answer;
mod fields;
mod heartbeat;
mod import;
mod interactive;
mod inventory;
mod one_time;
mod origin;
mod output;
mod pin;
mod progress;
mod requests;
mod schedule;
mod session_usage;
mod state;
mod telemetry;
mod tool_calls;
mod usage;

pub use admission::AdmissionRequest;
pub use command_answer::CommandAnswer;
pub use heartbeat::Heartbeat;
pub use import::{Completeness, CoverReport, ImportBatch, ImportedRun, OwnRun};
pub use interactive::InteractiveReport;
pub use inventory::Inventory;
pub use one_time::OneTimeReport;
pub(crate) use origin::Origin;
pub use output::OutputReport;
pub use pin::PinRequest;
pub use progress::ProgressReport;
pub use requests::RequestBatch;
pub use session_usage::SessionUsage;
pub use state::{StateReport, StateReportBuilder};
pub use telemetry::{TelemetryEvent, TelemetryKind};
pub use tool_calls::ToolCallBatch;

pub use crate::body::{Fault, ReportError, Violation, Violations};
