//! `loupe-runs`: the wrapper's commands, with the server's library and a redb file in place of a server.

mod local;
mod shared_store;

/// An import frees on one thread what another has allocated, which the system's allocator is slow at.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    loupe_runs_bridge::main_with_local_store(loupe_runs_bridge::agents::known, local::Local::make)
}
