//! The program `loupe-runs-bridge`: the wrapper, with the built-in agents.

/// An import frees on one thread what another has allocated, which the system's allocator is slow at.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    loupe_runs_bridge::main(loupe_runs_bridge::agents::known)
}
