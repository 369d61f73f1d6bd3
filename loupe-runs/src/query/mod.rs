//! What a reader asks for.

mod filter;
mod group_by;
mod page;
mod run_ref;

pub use filter::{Order, RunFilter};
pub use group_by::GroupBy;
pub(crate) use page::NOT_A_CURSOR;
pub use page::{Cursor, PageRequest};
pub use run_ref::RunRef;
