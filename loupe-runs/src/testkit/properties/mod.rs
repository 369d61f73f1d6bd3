//! Property tests that compare a store with an oracle.
