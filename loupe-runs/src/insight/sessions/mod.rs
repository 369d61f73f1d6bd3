//! Sessions, and why they were dear. A session is the runs that have one [name](crate::record::Facts::session_name).

pub(crate) mod about;
pub(crate) mod answer;
pub(crate) mod figures;
pub(crate) mod ledger;
pub(crate) mod query;
pub(crate) mod repricing;
mod stretches;
pub(crate) mod timeline;
mod words;
