//! Responses of any length, which are sent as they are read from the store.
//!
//! If the store fails midway, the body breaks off, so that no client takes a part for the whole.

mod chunks;
mod csv;
mod json;
mod runs;
mod savings;
mod sessions;
mod spend;

pub(crate) use self::{
    json::tool_calls_as_json,
    runs::{Extent, runs_as_csv},
    savings::savings_as_csv,
    sessions::sessions_as_csv,
    spend::{spend_as_csv, spend_as_json},
};
