//! What the server posts to webhooks: events for programs, and alerts for people.

pub(crate) mod alerts;
pub(crate) mod events;
mod webhook;
