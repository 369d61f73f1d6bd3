//! The pages about runs: the list, the runs of one card, and one run.

pub(crate) mod card;
pub(crate) mod detail;
mod glance;
pub(crate) mod list;
mod list_form;
mod row;
pub(crate) mod wording;
