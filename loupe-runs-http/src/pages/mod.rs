//! The web pages and their controls.
