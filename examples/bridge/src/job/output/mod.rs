//! A job's stdout and stderr.
//!
//! Each [`stream`] is passed on byte for byte, and then handed to its [`intake`]. That sorts it into the [`capture`],
//! which all streams share, and which holds the output's end, the [`log`], and the reader of the job's agent.

pub(super) mod capture;
mod intake;
pub(super) mod log;
pub(super) mod stream;
