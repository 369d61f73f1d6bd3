//! Sessions, and why they cost what they did. A session is the runs that have one
//! [name](crate::record::Facts::session_name).

pub(super) mod answer;
mod figures;
mod ledger;
mod profile;
pub(super) mod query;
mod repricing;
mod savings;
mod scope;
mod stretches;
pub(super) mod timeline;
mod wording;

pub(crate) use figures::Figures;
pub(crate) use ledger::SessionLedger;
pub(crate) use profile::{Profile, Profiles};
pub(crate) use repricing::RatesBySize;
pub(crate) use savings::SavingsBuilder;
pub(crate) use scope::Scope;
pub(crate) use timeline::RunRequest;
