//! The forms in which formats 1 and 2 stored the records that have another form now. They are only ever read.
//!
//! Each becomes today's record as it is decoded, so that an old store, snapshot or backup reads like a new one. Only
//! some runs of format 1 need more than their own bytes for that: they decode as [`Unmigrated`], and the
//! [migration](crate::store::migration) rewrites them.

mod bridge;
mod event;
mod parts;
mod run;

pub(super) use bridge::{OldBridge, OldBridgeSample, OldCommand};
pub(super) use event::{OldBudgets, OldQueuedAlert, OldQueuedEvent};
pub(crate) use run::Unmigrated;
pub(super) use run::{OldFacts, OldProgress, OldRun};
