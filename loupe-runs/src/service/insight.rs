//! Spend and experiments, folded from facts.
