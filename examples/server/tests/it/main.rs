//! The server as its users meet it: a process, a config file and HTTP.

#![cfg(unix)]

mod console;
mod operating;
mod starting;
mod support;
