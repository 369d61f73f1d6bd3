//! The description of the JSON routes.
