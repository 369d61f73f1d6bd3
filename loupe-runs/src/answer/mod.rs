//! What calls answer with. Each type's serde form is its JSON in the API, and its [schema](schemars) is the one in the
//! OpenAPI document, so a server and its clients share the types.
//!
//! Every key is present, and is null where its value is unknown. The answers about spend, tools and experiments are in
//! [`insight`](crate::insight).

mod bridge;
mod lists;
mod metrics;
mod problem;
mod receipt;
mod run;

pub use bridge::{BridgeStatus, CardHold, CommandStatus, HeartbeatAnswer, ProgressAnswer};
pub(crate) use lists::list_types;
pub use lists::{AuditPage, BridgeList, BudgetList, HoldList, ImportAnswer, ProjectName};
pub use metrics::Metrics;
pub use problem::{ErrorCode, Problem};
pub use receipt::{
    AdmissionAnswer, CallsReceipt, CommandReceipt, Imported, OutputReceipt, PinnedVariant, Receipt, RequestsReceipt,
    TelemetryReceipt, UsageReceipt,
};
pub use run::{ListedRun, OutputPage, RequestPage, RunDetail, RunPage, Summary, ToolCallPage};
