//! Compiles and runs the examples in the README and the docs, which a published crate cannot reach.

#![cfg(doctest)]

#[doc = include_str!("../../../README.md")]
struct Readme;

#[doc = include_str!("../../../docs/embedding/host.md")]
struct Embedding;

#[doc = include_str!("../../../docs/embedding/passes.md")]
struct Passes;

#[cfg(unix)]
#[doc = include_str!("../../../docs/embedding/adding-an-agent.md")]
struct AddingAnAgent;

#[doc = include_str!("../../../docs/embedding/writing-a-store.md")]
struct WritingAStore;
