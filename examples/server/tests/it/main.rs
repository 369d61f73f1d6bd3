//! The server as its users meet it: a process, a config file and HTTP.

#![cfg(unix)]
#![allow(clippy::unwrap_used, reason = "the helpers are test code too")]

mod alerts;
mod backup;
mod browser;
mod commands;
mod config;
mod events;
mod faults;
mod formats;
mod migration;
mod operating;
mod otlp;
mod pairing;
mod people;
mod prices;
mod proxy;
mod replicas;
mod starting;
mod support;
mod web;
