//! What runs cost, and which variant of an experiment is better.
