//! `loupe-runs`: the wrapper's commands, with the server's library and a redb file in place of a server.

mod local;
mod shared_store;

fn main() -> std::process::ExitCode {
    loupe_runs_bridge::main_with_local_store(loupe_runs_bridge::agents::known, local::Local::make)
}
