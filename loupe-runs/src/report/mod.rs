//! What a bridge reports.
//!
//! Each report comes either from a request body, through its `from_json`, which lists every broken rule at once, or
//! from Rust, through its constructor or builder. The rules of its values hold either way. The limits on the length
//! of a list, such as 500 tool calls, and on the size of a pool are those of a request, so only `from_json` has them.
//!
//! A bridge in Rust builds its reports the same way, and sends them as JSON: each one's serde form is its body.

mod answer;
mod budget;
mod heartbeat;
mod import;
mod interactive;
mod inventory;
mod one_time;
mod origin;
mod output;
mod parts;
mod pin;
mod progress;
mod requests;
mod schedule;
mod session_usage;
mod state;
mod state_body;
mod state_builder;
mod state_rules;
mod telemetry;
mod tool_calls;

pub use answer::CommandAnswer;
pub use budget::AdmissionRequest;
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
pub(crate) use state::Ending;
pub use state::StateReport;
pub use state_builder::StateReportBuilder;
pub use telemetry::{TelemetryEvent, TelemetryKind};
pub use tool_calls::ToolCallBatch;

pub use crate::body::{Fault, ReportError, Violation, Violations};
