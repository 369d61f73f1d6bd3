//! Reading command lines and shell scripts, without running them.

pub(crate) mod invocation;
pub(crate) mod options;
pub(crate) mod signature;
mod tokenizer;
