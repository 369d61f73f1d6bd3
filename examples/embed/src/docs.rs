//! Compiles and runs the examples in the README and the docs, which a published crate cannot reach.

#![cfg(doctest)]

#[doc = include_str!("../../../README.md")]
struct Readme;

#[doc = include_str!("../../../docs/embedding.md")]
struct Embedding;

#[cfg(unix)]
#[doc = include_str!("../../../docs/adding-an-agent.md")]
struct AddingAnAgent;
